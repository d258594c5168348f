//! The outlined functions while they are being chosen. Each is a tree of tokens whose root is its exit.
//!
//! One child of a node lies directly before it, and the others jump to it.

use rustc_hash::FxHashMap;

use super::Position;
use super::survival::Roots;
use super::tokens::Token;

/// The shortest jump reaches across a function of this size, and so does the shortest load of a literal.
const MOST_BYTES: u32 = 900;
/// Entries are numbered by a byte.
const MOST_ENTRIES: u32 = 256;

/// Runs share a copy only if they agree on this.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Home {
    pub position: Position<usize>,
    /// Stands for the costly symbols that a run names, which another run must not keep alive.
    pub kept: u64,
}

/// An outlined function.
pub struct Copy {
    pub position: Position<usize>,
    pub exit: usize,
    /// The nodes that end a straight run with a jump.
    jumpers: Vec<usize>,
    bytes: u32,
    entries: u32,
    /// Those that keep it alive.
    roots: Roots,
}

/// One token of a copy.
pub struct Node {
    pub token: usize,
    pub next: Option<usize>,
    /// The node that falls into it.
    previous: Option<usize>,
    is_jumped_to: bool,
    copy: usize,
    /// The tokens from it to the exit, itself included.
    pub length: u32,
    /// The jumps between it and the exit.
    jumps: u32,
    /// The starts of the runs that become calls of it.
    pub sites: Vec<u32>,
}

impl Node {
    /// Whether it must start a block.
    pub fn is_entered(&self) -> bool {
        self.is_jumped_to || !self.sites.is_empty()
    }
}

/// A node that does what the end of a run does.
#[derive(Clone, Copy)]
pub struct Join {
    node: usize,
    /// How many tokens of the run come before it.
    pub own: usize,
    pub needs_jump: bool,
    /// The jumps that the run would then execute.
    pub jumps: u32,
    /// The size of the copy so far.
    bytes: u32,
    roots: Roots,
}

impl Join {
    /// Whether the copy can grow by `bytes`.
    pub fn has_room(&self, bytes: u32) -> bool {
        self.bytes + bytes <= MOST_BYTES
    }

    /// How many more bytes a program can expect to have if the copy grows by `bytes`, and `roots` keep it alive too.
    pub fn expected_growth(&self, bytes: u32, roots: Roots) -> f32 {
        (self.bytes + bytes) as f32 * (self.roots | roots).chance() - self.bytes as f32 * self.roots.chance()
    }
}

/// A way to give a run its copy.
#[derive(Clone, Copy)]
pub struct Plan {
    pub home: Home,
    /// None for a new copy.
    pub join: Option<Join>,
    /// What it adds to the copy.
    pub bytes: u32,
    /// How many more branches a site then executes.
    pub branches: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum End {
    Empty(Home),
    Numbered(usize),
}

#[derive(Default)]
pub struct Forest {
    pub copies: Vec<Copy>,
    pub nodes: Vec<Node>,
    /// From an end of a run and the token before it to the longer end, which is numbered by the first node to hold it.
    ends: FxHashMap<(End, u32), usize>,
    /// The functions that have a lead-in.
    led: rustc_hash::FxHashSet<usize>,
}

impl Forest {
    /// The longest end of `run` that a copy has, and its length.
    fn longest_end(&self, run: &[Token], home: Home) -> (End, usize) {
        let mut end = End::Empty(home);
        let longer = |token: &Token| self.ends.get(&(end, token.number?)).map(|&longer| end = End::Numbered(longer));
        let length = run.iter().rev().map_while(longer).count();
        (end, length)
    }

    /// Where `run` could go on in a copy that there is already.
    pub fn join(&self, run: &[Token], home: Home) -> Option<Join> {
        let (End::Numbered(node), length) = self.longest_end(run, home) else { return None };
        let (own, data) = (run.len() - length, &self.nodes[node]);
        let (copy, needs_jump) = (&self.copies[data.copy], own > 0 && data.previous.is_some());
        let (jumps, &Copy { bytes, roots, .. }) = (data.jumps + u32::from(needs_jump), copy);
        (copy.entries < MOST_ENTRIES).then_some(Join { node, own, needs_jump, jumps, bytes, roots })
    }

    /// Whether another copy could be at `position`.
    pub fn is_free(&self, position: Position<usize>) -> bool {
        !matches!(position, Position::Before(callee) if self.led.contains(&callee))
    }

    /// Adds `run`, which is at each of `sites` in functions that `roots` reach.
    pub fn add(&mut self, run: &[Token], mut sites: Vec<u32>, roots: Roots, Plan { home, join, bytes, .. }: Plan) {
        let (mut end, known) = self.longest_end(run, home);
        let copy = join.map_or(self.copies.len(), |join| self.nodes[join.node].copy);
        let (mut next, jumps) = (join.map(|join| join.node), join.map_or(0, |join| join.jumps));
        if join.is_none() {
            let Home { position, .. } = home;
            self.copies.push(Copy {
                position,
                exit: self.nodes.len(),
                jumpers: Vec::new(),
                bytes: 0,
                entries: 0,
                roots,
            });
            if let Position::Before(callee) = position {
                self.led.insert(callee);
            }
        }
        for index in (0..join.map_or(run.len(), |join| join.own)).rev() {
            let (node, length) = (self.nodes.len(), run.len() - index);
            match next.map(|next| &mut self.nodes[next]) {
                Some(next) if next.previous.is_some() => {
                    next.is_jumped_to = true;
                    self.copies[copy].jumpers.push(node);
                }
                Some(next) => next.previous = Some(node),
                None => {}
            }
            if let Some(number) = run[index].number.filter(|_| length > known) {
                self.ends.insert((std::mem::replace(&mut end, End::Numbered(node)), number), node);
            }
            self.nodes.push(Node {
                token: sites[0] as usize + index,
                next: next.replace(node),
                previous: None,
                is_jumped_to: false,
                copy,
                length: length as u32,
                jumps,
                sites: Vec::new(),
            });
        }
        let (entry, copy) = (&mut self.nodes[next.expect("a run has a token")], &mut self.copies[copy]);
        copy.entries += u32::from(entry.sites.is_empty());
        (copy.bytes, copy.roots) = (copy.bytes + bytes, copy.roots | roots);
        entry.sites.append(&mut sites);
    }

    /// The nodes of `copy` as they are laid out, with the exit last.
    pub fn in_order(&self, copy: &Copy) -> Vec<usize> {
        let backwards = |&last: &usize| std::iter::successors(Some(last), |&node| self.nodes[node].previous);
        let mut order: Vec<_> = [&copy.exit].into_iter().chain(&copy.jumpers).flat_map(backwards).collect();
        order.reverse();
        order
    }
}
