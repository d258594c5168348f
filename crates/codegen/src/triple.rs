//! Target triples.

use std::fmt;

use target_lexicon::{Environment, OperatingSystem};

/// A target triple. The architecture stays text, because only a target knows all of its spellings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Triple {
    /// The first field, such as `thumbv7em`.
    pub architecture: String,
    /// The other fields.
    system: String,
}

impl Triple {
    /// Splits `text` into its fields.
    pub fn new(text: &str) -> Self {
        let (architecture, system) = text.split_once('-').unwrap_or((text, ""));
        Self { architecture: architecture.into(), system: system.into() }
    }

    /// The operating system.
    pub fn operating_system(&self) -> OperatingSystem {
        self.field().unwrap_or(OperatingSystem::Unknown)
    }

    /// The environment, which names the ABI.
    pub fn environment(&self) -> Environment {
        self.field().unwrap_or(Environment::Unknown)
    }

    /// Producers disagree on the order of the fields and on which are there, so each is recognised by its name.
    fn field<T: std::str::FromStr>(&self) -> Option<T> {
        self.system.rsplit('-').filter(|&field| field != "unknown").find_map(|field| field.parse().ok())
    }
}

impl fmt::Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.architecture, if self.system.is_empty() { "" } else { "-" }, self.system)
    }
}
