//! A suite on one core at one level, named as in `libraries/m4f/Oz/lto`.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};

use super::suites::{Case, SUITES, Suite};
use crate::board::Config;

const LEVELS: [&str; 6] = ["O0", "O1", "O2", "O3", "Os", "Oz"];

pub struct Group {
    pub suite: &'static Suite,
    pub config: Config,
    pub level: String,
    pub is_lto: bool,
}

impl Group {
    pub fn parse(name: &str) -> Result<Group> {
        let (plain, is_lto) = name.strip_suffix("/lto").map_or((name, false), |plain| (plain, true));
        let [suite, config, level] = plain.split('/').collect::<Vec<_>>()[..] else {
            bail!("'{name}' is neither a suite nor SUITE/CONFIG/LEVEL")
        };
        ensure!(LEVELS.contains(&level), "'{level}' is none of the levels {}", LEVELS.join(", "));
        let suite = SUITES.iter().find(|it| it.name == suite).with_context(|| format!("no suite is '{suite}'"))?;
        Ok(Group { suite, config: Config::named(config)?, level: level.to_owned(), is_lto })
    }

    /// Each of the `words` is a group, or a suite that stands for its usual groups.
    pub fn parse_all(words: &str) -> Result<Vec<Group>> {
        let expand = |word: &str| match SUITES.iter().find(|suite| suite.name == word) {
            Some(suite) => suite.usual.split(' ').map(|variant| format!("{word}/{variant}")).collect(),
            None => vec![word.to_owned()],
        };
        words.split_whitespace().flat_map(expand).map(|name| Group::parse(&name)).collect()
    }

    /// Its cases whose names are `wanted`.
    pub fn cases(&self, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Case>> {
        let mut cases = (self.suite.cases)(self.config, wanted)?;
        cases.retain(|case| wanted(&case.name));
        Ok(cases)
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Group { suite, config, level, is_lto } = self;
        write!(f, "{}/{}/{level}{}", suite.name, config.name, if *is_lto { "/lto" } else { "" })
    }
}

#[test]
fn names_are_read_as_they_are_written() -> Result<()> {
    let names: Vec<String> = Group::parse_all("coremark/m3/Oz/lto loops")?.iter().map(Group::to_string).collect();
    assert_eq!(names, ["coremark/m3/Oz/lto", "loops/m55/O2", "loops/a7-neon/O2"]);
    assert!(SUITES.iter().all(|suite| Group::parse_all(suite.name).is_ok()));
    for wrong in ["core", "core/m0/O2", "dsp/m0", "dsp/m5/O2", "dsp/m0/2", "dsp/m0/O2/thin"] {
        assert!(Group::parse_all(wrong).is_err(), "{wrong}");
    }
    Ok(())
}
