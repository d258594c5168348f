//! Finds the runs of tokens that repeat, and takes the most profitable first.
//!
//! The places where equal runs of one length start are split by their next token, until none is shared. Runs have a
//! greatest length, so this is linear.

use std::collections::BinaryHeap;
use std::hash::{Hash, Hasher};

use super::copies::{Forest, Home, Plan};
use super::survival::Roots;
use super::tokens::{Ending, Token};
use super::{Outlining, Position};
use crate::{Block, Inst, MachineTarget, Symbol};

const LONGEST_RUN: u32 = 48;
/// A run that did not pay by itself may once others have been chosen.
const ROUNDS: usize = 2;
/// Smaller gains, in bytes, are rounding error.
const LEAST_GAIN: f32 = 0.01;

/// The bytes of the instructions that link a site and a copy.
#[derive(Clone, Copy)]
pub struct Sizes {
    call: u32,
    ret: u32,
    jump: u32,
}

impl Sizes {
    pub fn of(target: &dyn MachineTarget, hooks: Outlining) -> Self {
        let size = |inst: Inst| target.likely_size(&inst);
        let (call, jump) = (size((hooks.call)(Symbol::from_u32(0))), size(target.jump(Block::from_u32(0))));
        Self { call, ret: size((hooks.ret)()), jump }
    }
}

/// Equal runs.
struct Repeat {
    starts: Vec<u32>,
    length: u32,
    /// The one function that they are in, if a linker must not come between them and their copy.
    owner: Option<usize>,
}

struct Chooser<'a> {
    tokens: &'a [Token],
    /// For each function.
    roots: &'a [Roots],
    is_taken: Vec<bool>,
    sizes: Sizes,
    forest: Forest,
}

/// The copies to make, each with the runs that it replaces.
pub fn choose(tokens: &[Token], roots: &[Roots], sizes: Sizes) -> Forest {
    let mut chooser = Chooser { tokens, roots, is_taken: vec![false; tokens.len()], sizes, forest: Forest::default() };
    let mut found = find(tokens, sizes.call);
    for _ in 0..ROUNDS {
        let gains = found.iter_mut().enumerate().filter_map(|(index, repeat)| Some((chooser.weigh(repeat)?.0, index)));
        let mut queue: BinaryHeap<_> = gains.collect();
        while let Some((promised, index)) = queue.pop() {
            match chooser.weigh(&mut found[index]) {
                Some((gain, _)) if gain < promised => queue.push((gain, index)),
                Some((_, plan)) => chooser.take(&found[index], plan),
                None => {}
            }
        }
    }
    chooser.forest
}

/// Every run that is longer than a call and occurs twice.
fn find(tokens: &[Token], call_size: u32) -> Vec<Repeat> {
    let mut found = Vec::new();
    let starts = (0..).zip(tokens).filter(|(_, token)| token.may_start).map(|(start, _)| start);
    let (mut pending, mut keyed) = (vec![(starts.collect::<Vec<u32>>(), 0, 0)], Vec::new());
    while let Some((mut starts, length, size)) = pending.pop() {
        let next = |start: &u32| &tokens[(start + length) as usize];
        // By number and then by start, in one word each, so that sorting reads no token.
        keyed.extend(
            starts.drain(..).filter_map(|start| Some(u64::from(next(&start).number?) << 32 | u64::from(start))),
        );
        keyed.sort_unstable();
        starts.extend(keyed.drain(..).map(|key| key as u32));
        for alike in starts.chunk_by(|a, b| next(a).number == next(b).number).filter(|alike| alike.len() > 1) {
            let (last, length) = (next(&alike[0]), length + 1);
            if length < LONGEST_RUN && last.ending == Ending::Plain {
                pending.push((alike.to_vec(), length, size + last.size));
            }
            if size + last.size <= call_size {
                continue;
            }
            let (first, function) =
                (|start: &u32| &tokens[*start as usize], |start: &u32| tokens[*start as usize].place().0);
            let anywhere = alike.iter().copied().filter(|start| first(start).may_cross_sections).collect();
            found.push(Repeat { starts: anywhere, length, owner: None });
            for own in alike.chunk_by(|a, b| function(a) == function(b)).filter(|own| own.len() > 1) {
                if own.iter().any(|start| !first(start).may_cross_sections) {
                    found.push(Repeat { starts: own.to_vec(), length, owner: Some(function(&own[0])) });
                }
            }
        }
    }
    found
}

impl<'a> Chooser<'a> {
    fn run(&self, start: u32, length: u32) -> &'a [Token] {
        &self.tokens[start as usize..][..length as usize]
    }

    /// Drops the places where `repeat` cannot be outlined. Returns the best plan for the rest, and a rank by the bytes that it saves.
    fn weigh(&self, repeat: &mut Repeat) -> Option<(u32, Plan)> {
        let length = repeat.length as usize;
        repeat.starts.retain(|&start| {
            let own = self.run(start, repeat.length);
            let keeps_link = own[length - 1].needs_link || own.iter().any(|token| token.is_epilogue);
            !self.is_taken[start as usize..][..length].contains(&true)
                && (own[length - 1].ending == Ending::Return || !keeps_link)
        });
        let model = self.run(*repeat.starts.first()?, repeat.length);
        let gain = |plan: Plan| {
            let add = |(all, roots), (start, saved): (u32, f32)| {
                let own = self.roots_at(start);
                (all + saved * own.chance(), roots | own)
            };
            let (saved, roots) = self.sites(repeat, plan).fold((0.0, self.roots_of(plan.home)), add);
            let added =
                plan.join.map_or(plan.bytes as f32 * roots.chance(), |join| join.expected_growth(plan.bytes, roots));
            // Positive floats order like their bits.
            (saved > added + LEAST_GAIN).then(|| ((saved - added).to_bits(), plan))
        };
        self.plans(model, repeat.owner).filter_map(gain).max_by_key(|&(gain, _)| gain)
    }

    /// The places of `repeat` that do not overlap and are worth the time that `plan` takes, each with what it saves.
    fn sites(&self, repeat: &Repeat, plan: Plan) -> impl Iterator<Item = (u32, f32)> {
        let bytes = self.run(repeat.starts[0], repeat.length).iter().map(|token| token.size).sum::<u32>();
        let mut free_from = 0;
        repeat.starts.iter().filter_map(move |&start| {
            let price = plan.branches as f32 * self.tokens[start as usize].branch_price;
            let saved = (bytes - self.sizes.call) as f32 - price;
            (start >= free_from && saved > 0.0).then(|| {
                free_from = start + repeat.length;
                (start, saved)
            })
        })
    }

    /// The ways to copy `run`: into a new function or an old one, and before its callee or elsewhere.
    fn plans(&self, run: &[Token], owner: Option<usize>) -> impl Iterator<Item = Plan> {
        let bytes = |run: &[Token]| run.iter().map(|token| token.size + token.overhead).sum::<u32>();
        let (last, before) = run.split_last().expect("a run has a token");
        let kept = run.iter().filter(|token| token.keeps_much).fold(rustc_hash::FxHasher::default(), |mut all, it| {
            it.number.hash(&mut all);
            all
        });
        let (kept, apart) = (kept.finish(), owner.map_or(Position::Anywhere, Position::After));
        // Each with the bytes of a new copy, and the branches that a call of that adds.
        let ways = match last.ending {
            Ending::Plain => [Some((apart, bytes(run) + self.sizes.ret, 2)), None],
            Ending::Return => [Some((apart, bytes(run), 1)), None],
            Ending::Call { jump, callee } => [
                jump.map(|jump| (apart, bytes(before) + u32::from(jump.bytes), jump.insts.into())),
                callee
                    .filter(|_| owner.is_none() && !run.iter().any(|token| token.keeps_much))
                    .map(|callee| (Position::Before(callee as usize), bytes(before) + 1, 0)),
            ],
        };
        ways.into_iter().flatten().flat_map(move |(position, whole, branches)| {
            let home = Home { position, kept };
            let joined = self.forest.join(run, home).and_then(|join| {
                let bytes = bytes(&run[..join.own]) + if join.needs_jump { self.sizes.jump } else { 0 };
                join.has_room(bytes).then_some(Plan { home, join: Some(join), bytes, branches: branches + join.jumps })
            });
            joined.into_iter().chain(self.forest.is_free(position).then_some(Plan {
                home,
                join: None,
                bytes: whole,
                branches,
            }))
        })
    }

    fn take(&mut self, repeat: &Repeat, plan: Plan) {
        let sites: Vec<_> = self.sites(repeat, plan).map(|(start, _)| start).collect();
        for &start in &sites {
            self.is_taken[start as usize..][..repeat.length as usize].fill(true);
        }
        let roots = sites.iter().fold(self.roots_of(plan.home), |all, &start| all | self.roots_at(start));
        self.forest.add(self.run(sites[0], repeat.length), sites, roots, plan);
    }

    fn roots_at(&self, start: u32) -> Roots {
        self.roots[self.tokens[start as usize].place().0]
    }

    /// The roots that keep a copy alive whether or not it is used.
    fn roots_of(&self, home: Home) -> Roots {
        home.position.neighbour().map_or_else(Roots::default, |function| self.roots[function])
    }
}
