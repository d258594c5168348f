//! The code of a run, with how often each instruction ran, as blocks and as functions.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::board::Config;
use crate::disassembly::{self, Instruction};
use crate::profile::{Executed, Profile, Run};

/// How many calls deep the cycles of a function are passed up to its callers.
const MOST_FOLDS: usize = 8;

pub struct Line {
    pub instruction: Instruction,
    pub executed: Executed,
}

/// Instructions that always ran together, from the first to the last.
#[derive(Clone, Copy)]
pub struct Block<'a>(pub &'a [Line]);

impl Block<'_> {
    pub fn address(self) -> u32 {
        self.0[0].instruction.address
    }

    pub fn runs(self) -> u64 {
        self.0[0].executed.runs
    }

    /// Of all its runs.
    pub fn cycles(self) -> u64 {
        self.0.iter().map(|line| line.executed.cycles).sum()
    }
}

/// The fewest of the `items` that have this `share` of their whole `weight`, heaviest first.
pub fn hottest<T>(mut items: Vec<T>, share: f64, weight: impl Fn(&T) -> u64) -> Vec<T> {
    items.sort_by_key(|item| std::cmp::Reverse(weight(item)));
    let (total, mut taken) = (items.iter().map(&weight).sum::<u64>(), 0);
    let is_needed = |item: &T| {
        let before = taken;
        taken += weight(item);
        (before as f64) < share * total as f64
    };
    items.into_iter().take_while(is_needed).collect()
}

pub struct Listing<'a> {
    pub profile: &'a Profile,
    /// In order of address.
    pub lines: Vec<Line>,
}

impl<'a> Listing<'a> {
    fn new(profile: &'a Profile, instructions: Vec<Instruction>) -> Self {
        let executed = |address| profile.executed.get(&address).copied().unwrap_or_default();
        let line = |instruction: Instruction| Line { executed: executed(instruction.address), instruction };
        let mut lines: Vec<Line> = instructions.into_iter().map(line).collect();
        lines.sort_by_key(|line| line.instruction.address);
        Listing { profile, lines }
    }

    pub fn of(run: &'a Run, config: Config) -> Result<Self> {
        let mut options = vec!["--disassemble".to_owned()];
        options.extend(config.cpu().map(|cpu| format!("--mcpu={cpu}")));
        // lld gives the image the attributes of the C library's first object, which rule these out.
        options.extend(config.is_linux().then(|| "--mattr=+neon,+vfp4,+hwdiv,+hwdiv-arm".to_owned()));
        Ok(Listing::new(&run.profile, disassembly::of(&run.file, &options)?))
    }

    pub fn function_of(&self, block: Block<'_>) -> &'a str {
        self.profile.image.function_at(block.address())
    }

    /// Those that ran.
    pub fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        let go_together = |Line { executed: first, .. }: &Line, Line { executed: second, .. }: &Line| {
            first.runs == second.runs && first.departures == 0 && second.arrivals == 0
        };
        self.lines.chunk_by(go_together).map(Block).filter(|block| block.runs() > 0)
    }

    /// The cycles that each function spends in its own code.
    pub fn functions(&self) -> BTreeMap<&'a str, f64> {
        let mut cycles = BTreeMap::new();
        for block in self.blocks() {
            *cycles.entry(self.function_of(block)).or_default() += block.cycles() as f64;
        }
        cycles
    }

    /// For each function, who called it directly and how often.
    fn callers(&self) -> BTreeMap<&'a str, Vec<(&'a str, f64)>> {
        let (image, mut callers) = (&self.profile.image, BTreeMap::<_, Vec<_>>::new());
        for Line { instruction, executed } in self.lines.iter().filter(|line| line.executed.departures > 0) {
            let Some(target) = instruction.target else { continue };
            let [caller, callee] = [instruction.address, target].map(|address| image.function_at(address));
            if caller != callee {
                callers.entry(callee).or_default().push((caller, executed.departures as f64));
            }
        }
        callers
    }

    /// The same as [`Self::functions`], but one that is not `shared` with another build counts towards its callers, in
    /// proportion to their calls. Builds that inline differently can then be compared.
    pub fn folded(&self, shared: &BTreeSet<&str>) -> BTreeMap<&'a str, f64> {
        let (mut cycles, callers) = (self.functions(), self.callers());
        for _ in 0..MOST_FOLDS {
            for (callee, calls) in callers.iter().filter(|(callee, _)| !shared.contains(*callee)) {
                let Some(own) = cycles.remove(callee) else { continue };
                let all: f64 = calls.iter().map(|call| call.1).sum();
                calls.iter().for_each(|&(caller, count)| *cycles.entry(caller).or_default() += own * count / all);
            }
        }
        cycles
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Image;
    use crate::profile;

    /// `f` calls `h` thrice in a loop, and `g` calls it once.
    const CODE: &str = "0: \tmovs r4, #3\n2: \tbl 0x20 <h>\n6: \tsubs r4, #1\n8: \tbne 0x2 <f+0x2>\na: \tudf #0\n\
                        10: \tb 0x20 <h>\n20: \tldr r0, [r0]\n22: \tbx lr\n";
    const COUNTS: &str = "0 1 1 1 0\n2 3 9 2 3\n6 3 3 3 0\n8 3 7 0 2\n16 1 3 1 1\n32 4 8 4 0\n34 4 12 0 4\n";

    fn example() -> Result<Profile> {
        let functions = [(0, "f"), (16, "g"), (32, "h.part.0")].map(|(at, name)| (at, name.to_owned())).into();
        Ok(Profile { image: Image { functions, ..Image::default() }, executed: profile::parse(COUNTS)? })
    }

    #[test]
    fn blocks_end_at_jumps_and_at_their_targets() -> Result<()> {
        let profile = example()?;
        let listing = Listing::new(&profile, disassembly::parse(CODE));
        let found: Vec<_> = listing.blocks().map(|block| (block.address(), block.runs(), block.cycles())).collect();
        assert_eq!(found, [(0, 1, 1), (2, 3, 9), (6, 3, 10), (16, 1, 3), (32, 4, 20)]);
        assert_eq!(hottest(found, 0.6, |block| block.2), [(32, 4, 20), (6, 3, 10)]);
        Ok(())
    }

    #[test]
    fn a_function_that_the_other_build_lacks_counts_towards_its_callers() -> Result<()> {
        let profile = example()?;
        let listing = Listing::new(&profile, disassembly::parse(CODE));
        assert_eq!(listing.folded(&["f", "g", "h"].into()), [("f", 20.0), ("g", 3.0), ("h", 20.0)].into());
        assert_eq!(listing.folded(&["f", "g"].into()), [("f", 35.0), ("g", 8.0)].into());
        Ok(())
    }
}
