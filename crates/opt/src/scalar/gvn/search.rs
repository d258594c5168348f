//! The search backwards from a load for what the memory holds. A budget keeps each search to constant time.

use rustc_hash::FxHashMap;
use tinsmith_ir::{Block, Op, Type, Value};

use super::{Numbering, copied_constant};
use crate::analysis::address::{Address, Base, Term};
use crate::analysis::alias::Location;
use crate::analysis::effects::BulkAccess;
use crate::edit::is_whole_bytes;

/// How many accesses and edges one search may look at.
pub const BUDGET: usize = 300;

/// An access that shows the wanted bytes, `offset` bytes in.
#[derive(Clone, Copy)]
pub struct Source {
    pub inst: Value,
    pub offset: u64,
}

/// What a location holds at the end of a run of instructions.
#[derive(Clone, Copy)]
pub enum Contents {
    Known(Source),
    Unknown,
    /// Whatever it held before them.
    Inherited,
}

/// The blocks that a search visited.
#[derive(Default)]
pub struct Region {
    /// For the end of each block: the address as it is written there, and the contents.
    ends: FxHashMap<Block, (Address, Contents)>,
    /// The blocks at whose start the contents are unknown on some path.
    tainted: rustc_hash::FxHashSet<Block>,
    /// A value for the edge from this block to the load's, which overrides the search.
    pub edge_value: Option<(Block, Value)>,
}

impl Region {
    /// `None` for an unreachable block.
    pub fn contents(&self, block: Block) -> Option<Contents> {
        self.ends.get(&block).map(|&(_, contents)| contents)
    }

    pub fn is_unknown(&self, block: Block) -> bool {
        self.tainted.contains(&block)
    }

    pub fn is_unknown_at_end(&self, block: Block) -> bool {
        match self.contents(block) {
            Some(Contents::Unknown) => true,
            Some(Contents::Inherited) => self.is_unknown(block),
            _ => false,
        }
    }
}

impl Numbering<'_> {
    /// What `location` holds after the first `count` accesses of `block`.
    pub(super) fn scan(
        &mut self,
        block: Block,
        count: usize,
        location: &Location,
        ty: Type,
        budget: &mut usize,
    ) -> Contents {
        let (module, body) = (self.module, &*self.body);
        // What later stores may have put there. They change nothing if the location held just that already.
        let mut rewritten = None;
        for &inst in self.accesses[block][..count].iter().rev() {
            let Some(left) = budget.checked_sub(1) else { return Contents::Unknown };
            *budget = left;
            if body.block_of(inst).is_none() {
                continue;
            }
            let found = match (body.op(inst), BulkAccess::of(body, inst)) {
                (op @ (Op::Load(access) | Op::Store(access)), _) if access.is_plain() => {
                    let value = if matches!(op, Op::Load(_)) { inst } else { body.operands(inst)[0] };
                    let held = body.ty(value);
                    let accessed = Location::of(module, body, inst).expect("a load or a store");
                    // Two such accesses overlap wholly or not at all.
                    let is_aligned = held == ty && Some(access.align.bytes()) >= location.size;
                    match accessed.offset_of(location) {
                        Some(_) if rewritten.is_some() => match is_aligned && rewritten == Some(value) {
                            true => return Contents::Known(Source { inst, offset: 0 }),
                            false => return Contents::Unknown,
                        },
                        Some(offset) if held == ty || is_whole_bytes(module, held) && is_whole_bytes(module, ty) => {
                            Some(offset)
                        }
                        _ if matches!(op, Op::Store(_)) && self.aliases.may_write(body, inst, location) => {
                            if !is_aligned || *rewritten.get_or_insert(value) != value {
                                return Contents::Unknown;
                            }
                            continue;
                        }
                        _ => continue,
                    }
                }
                (Op::Load(access), _) if access.ordering.is_none() && !self.is_same_object(inst, location) => continue,
                (_, Some(bulk)) => Location::new(module, body, bulk.destination, body.as_int(bulk.length))
                    .offset_of(location)
                    .filter(|&offset| {
                        if bulk.is_fill() {
                            is_whole_bytes(module, ty)
                        } else {
                            copied_constant(module, body, bulk, offset, ty).is_some()
                        }
                    }),
                _ => None,
            };
            match found {
                Some(_) if rewritten.is_some() => return Contents::Unknown,
                Some(offset) => return Contents::Known(Source { inst, offset }),
                None if self.aliases.may_write(body, inst, location) => return Contents::Unknown,
                None => {}
            }
        }
        if rewritten.is_some() { Contents::Unknown } else { Contents::Inherited }
    }

    /// Whether the volatile `load` reads the object that `location` is in, which hardware may change in response.
    fn is_same_object(&self, load: Value, location: &Location) -> bool {
        Address::of(self.module, self.body, self.body.operands(load)[0]).base == location.address.base
    }

    /// `location`, which is written in terms of `block`, in terms of its predecessor `from`.
    pub(super) fn translate(&self, location: &Location, block: Block, from: Block) -> Option<Location> {
        let body = &*self.body;
        let entering = |value| match body.block_of(value) == Some(block) {
            true => body.incoming(value, from).filter(|_| matches!(body.op(value), Op::Phi(_))),
            false => Some(value),
        };
        let mut address = match location.address.base {
            Base::Value(base) if entering(base)? != base => Address::of(self.module, body, entering(base)?),
            base => Address { base, offset: 0, terms: Default::default(), bits: location.address.bits },
        };
        let inner = std::mem::take(&mut address.terms);
        address.offset = address.offset.wrapping_add(location.address.offset);
        for &term in &location.address.terms {
            let index = entering(term.index)?;
            match term.bytes_at(body, index) {
                Some(bytes) => address.offset = address.offset.wrapping_add(bytes),
                None => address.terms.push(Term { index, ..term }),
            }
        }
        address.terms.extend(inner);
        address.offset = tinsmith_ir::sign_extend(address.offset as u64, address.bits);
        Some(Location { address, ..*location })
    }

    /// Searches every path into `start`; `None` if that finds nothing, costs too much or meets two spellings.
    pub(super) fn explore(&mut self, start: Block, location: &Location, ty: Type, mut budget: usize) -> Option<Region> {
        let (mut region, mut pending, mut tainted) = (Region::default(), vec![(start, location.clone())], Vec::new());
        let mut has_source = false;
        while let Some((block, location)) = pending.pop() {
            tainted.extend((block == self.cfg.entry()).then_some(block));
            for &from in self.cfg.predecessors(block).iter().filter(|&&from| self.cfg.is_reachable(from)) {
                budget = budget.checked_sub(1)?;
                let translated = self.translate(&location, block, from);
                let (address, contents) = match (region.ends.get(&from), translated) {
                    (Some((seen, contents)), Some(translated)) if *seen == translated.address => {
                        (translated.address, *contents)
                    }
                    (Some((seen, Contents::Unknown)), _) => (seen.clone(), Contents::Unknown),
                    (Some(_), _) => return None,
                    (None, None) => (location.address.clone(), Contents::Unknown),
                    (None, Some(translated)) => {
                        match self.scan(from, self.accesses[from].len(), &translated, ty, &mut budget) {
                            // Going round a loop to the load's own block must meet the load, or the address moves.
                            Contents::Inherited if from == start => (translated.address, Contents::Unknown),
                            Contents::Inherited => {
                                pending.push((from, translated.clone()));
                                (translated.address, Contents::Inherited)
                            }
                            contents => (translated.address, contents),
                        }
                    }
                };
                has_source |= matches!(contents, Contents::Known(_));
                tainted.extend(matches!(contents, Contents::Unknown).then_some(block));
                region.ends.insert(from, (address, contents));
            }
            // With one way in, nothing can be done about a path on which the contents are unknown.
            if !tainted.is_empty() && self.cfg.predecessors(start).len() < 2 {
                return None;
            }
        }
        while let Some(block) = tainted.pop() {
            if region.tainted.insert(block) && matches!(region.contents(block), Some(Contents::Inherited)) {
                tainted.extend(
                    self.cfg
                        .successors(block)
                        .iter()
                        .copied()
                        .filter(|&to| to == start || matches!(region.contents(to), Some(Contents::Inherited))),
                );
            }
        }
        has_source.then_some(region)
    }
}
