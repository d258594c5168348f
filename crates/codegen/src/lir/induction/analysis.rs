//! Finds the counters of each loop, the accesses that follow them, and the test that ends the loop.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::BinaryOp::{Add, Mul};
use tinsmith_ir::IntPredicate::{self, Ne, Sle, Slt, Ule, Ult};
use tinsmith_ir::collections::Grouped;
use tinsmith_ir::graph::Loop;
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::linear::Induction;
use tinsmith_ir::{Block, truncate};

use crate::lir::linear::{Linear, Terms};
use crate::lir::{Function, Op, Structure, Value};

/// The most counters of one loop that are looked at, and the most streams. There are not registers for more.
const MOST_COUNTERS: usize = 6;
const MOST_STREAMS: usize = 12;

pub type Counter = Induction<Value>;

/// A loop with one way in, one way back, and a counter.
pub struct CountedLoop {
    pub id: Loop,
    pub entry: Block,
    /// Which input of the header's phis comes from the entry.
    pub entry_index: usize,
    pub latch: Block,
    pub counters: SmallVec<[Counter; 2]>,
}

pub struct Access {
    pub node: Value,
    /// From the sum of its stream's terms.
    pub offset: i64,
}

/// The accesses near `base + factor * pitch * counter`, in the order of the layout.
pub struct Stream {
    pub counter: Value,
    pub base: Terms,
    pub factor: i64,
    /// A factor that is not a constant.
    pub pitch: Option<Value>,
    pub accesses: SmallVec<[Access; 2]>,
    /// The least and the greatest of their offsets.
    pub offsets: (i64, i64),
    /// The greatest offset that all of them can add.
    reach: u64,
}

/// A branch that leaves the loop exactly when a counter plus `offset` equals `bound`.
pub struct ExitTest {
    pub branch: Value,
    pub counter: Counter,
    pub offset: i64,
    pub bound: Value,
    pub stays_if_true: bool,
    pub exit: Block,
    /// Whether each way back to the header passes it.
    pub ends_every_iteration: bool,
}

/// An argument of a node, and the block in which it is read.
pub type Use = (Value, usize, Block);

pub struct LoopAnalysis<'a> {
    pub structure: &'a Structure,
    /// The blocks of each loop that are in no smaller one, in the order of the layout.
    own_blocks: Grouped<Block>,
    /// The uses outside its loop of each counter's phi and next value, by the phi.
    later_uses: FxHashMap<Value, SmallVec<[Use; 2]>>,
}

impl CountedLoop {
    /// Runs `build` at the end of the block that enters the loop.
    pub fn on_entry<T>(&self, function: &mut Function, build: impl FnOnce(&mut Function) -> T) -> T {
        let jump = function.blocks[self.entry].insts.pop();
        function.cursor.block = self.entry;
        let built = build(function);
        function.blocks[self.entry].insts.extend(jump);
        built
    }

    pub fn of(function: &Function, structure: &Structure, id: Loop) -> Option<Self> {
        let header = structure.loops.header(id);
        let sources: [Block; 2] = function.blocks[header].phi_sources[..].try_into().ok()?;
        let entry_index = sources.iter().position(|&source| !structure.loops.contains(id, source))?;
        let (entry, latch) = (sources[entry_index], sources[1 - entry_index]);
        let counter = |phi: Value| {
            let (start, next) = (function.arg(phi, entry_index), function.arg(phi, 1 - entry_index));
            let (base, step) = function.split_offset(next);
            let is_own = function.block_of(next).is_some_and(|block| structure.loops.innermost(block) == Some(id));
            let is_plain = function.ty(phi) == function.capabilities.word && !matches!(function.op(start), Op::Undef);
            Counter::new(phi, start, next, &Linear::offset(base, step))
                .filter(|_| is_own && is_plain && i16::try_from(step).is_ok())
        };
        let counters: SmallVec<_> = function.phis(header).filter_map(counter).take(MOST_COUNTERS).collect();
        let ends_in_jump = matches!(function.op(*function.blocks[entry].insts.last()?), Op::Jump(_));
        (ends_in_jump && !counters.is_empty()).then_some(Self { id, entry, entry_index, latch, counters })
    }
}

impl Stream {
    pub fn last(&self) -> &Access {
        &self.accesses[self.accesses.len() - 1]
    }
}

impl<'a> LoopAnalysis<'a> {
    pub fn new(function: &Function, structure: &'a Structure, counted_loops: &[CountedLoop]) -> Self {
        let loops = &structure.loops;
        let in_loops =
            function.machine.layout.iter().filter_map(|&block| Some((loops.innermost(block)?.as_u32(), block)));
        let own_blocks = Grouped::from_pairs(loops.len(), &in_loops.collect::<Vec<_>>());

        let mut owners = vec![None; function.value_count()];
        for (counted, counter) in
            counted_loops.iter().flat_map(|counted| counted.counters.iter().map(move |each| (counted, each)))
        {
            for value in [counter.phi, counter.next] {
                owners[value.index()] = Some((counted.id, counter.phi));
            }
        }
        let mut later_uses = FxHashMap::<Value, SmallVec<_>>::default();
        for &block in &function.machine.layout {
            for &user in &function.blocks[block].insts {
                for (index, arg) in function.args(user).iter().enumerate() {
                    let Some((id, phi)) = owners[arg.index()] else { continue };
                    let is_phi = matches!(function.op(user), Op::Phi);
                    let place = if is_phi { function.blocks[block].phi_sources[index] } else { block };
                    if !loops.contains(id, place) {
                        later_uses.entry(phi).or_default().push((user, index, place));
                    }
                }
            }
        }
        Self { structure, own_blocks, later_uses }
    }

    pub fn later_uses(&self, counter: &Counter) -> &[Use] {
        self.later_uses.get(&counter.phi).map_or(&[], |uses| uses)
    }

    pub fn is_inside(&self, function: &Function, counted: &CountedLoop, value: Value) -> bool {
        function.block_of(value).is_some_and(|block| self.structure.loops.contains(counted.id, block))
    }

    /// Whether `value` is computed on each way back to the header.
    pub fn is_in_every_iteration(&self, function: &Function, counted: &CountedLoop, value: Value) -> bool {
        function.block_of(value).is_some_and(|block| self.structure.dominators.dominates(block, counted.latch))
    }

    /// The streams of `counted`, and its last exit test.
    pub fn inspect(&self, function: &mut Function, counted: &CountedLoop) -> (Vec<Stream>, Option<ExitTest>) {
        let (mut streams, mut test) = (Vec::new(), None);
        for &block in &self.own_blocks[counted.id.index()] {
            for position in 0..function.blocks[block].insts.len() {
                let node = function.blocks[block].insts[position];
                match function.op(node) {
                    op if let Some(memory) = op.memory() => {
                        self.add_access(function, counted, node, memory.offset.into(), &mut streams);
                    }
                    Op::Branch { if_true, if_false, .. } => {
                        test = self.exit_test(function, counted, node, [if_false, if_true]).or(test);
                    }
                    _ => {}
                }
            }
        }
        (streams, test)
    }

    fn add_access(
        &self,
        function: &mut Function,
        counted: &CountedLoop,
        node: Value,
        offset: i64,
        streams: &mut Vec<Stream>,
    ) -> Option<()> {
        let address = Some(function.arg(node, 0)).filter(|&address| matches!(function.op(address), Op::Binary(_)))?;
        let is_inside = |function: &Function, value| self.is_inside(function, counted, value);
        // Without indexed accesses to use them for, neighbouring fields are not worth a register each.
        let opens_fields = function.capabilities.addressing.word.index_shift.is_none();
        let may_open = |function: &Function, value| {
            is_inside(function, value) || (opens_fields && function.split_offset(value).1 != 0)
        };
        let Linear { terms, constant } = function.linear(address, may_open);
        let (varying, base): (Terms, Terms) = terms.into_iter().partition(|term| is_inside(function, term.0));
        let [(value, factor)] = varying[..] else { return None };
        let (counter, pitch) = match (function.op(value), function.args(value)) {
            (Op::Binary(Mul), &[counter, pitch] | &[pitch, counter]) if !is_inside(function, pitch) => {
                (counter, Some(pitch))
            }
            _ => (value, None),
        };
        let is_pointer_already = base.is_empty() && factor == 1 && pitch.is_none();
        counted.counters.iter().find(|each| each.phi == counter && !is_pointer_already)?;

        let access = Access { node, offset: constant.wrapping_add(offset) };
        let reach = u64::from(function.addressing(node).offsets.1.unsigned_abs());
        let widened = |(least, greatest): (i64, i64)| (least.min(access.offset), greatest.max(access.offset));
        let is_alike = |stream: &&mut Stream| {
            let (least, greatest) = widened(stream.offsets);
            (stream.counter, stream.factor, stream.pitch, &stream.base) == (counter, factor, pitch, &base)
                && greatest.abs_diff(least) <= reach.min(stream.reach)
        };
        let has_room = streams.len() < MOST_STREAMS;
        match streams.iter_mut().find(is_alike) {
            Some(stream) => {
                (stream.offsets, stream.reach) = (widened(stream.offsets), reach.min(stream.reach));
                stream.accesses.push(access);
            }
            None if has_room => {
                let offsets = (access.offset, access.offset);
                streams.push(Stream {
                    counter,
                    base,
                    factor,
                    pitch,
                    accesses: smallvec::smallvec![access],
                    offsets,
                    reach,
                });
            }
            None => {}
        }
        Some(())
    }

    /// `branch` as an exit test. It goes to `targets`, by the truth of its condition.
    fn exit_test(
        &self,
        function: &mut Function,
        counted: &CountedLoop,
        branch: Value,
        targets: [Block; 2],
    ) -> Option<ExitTest> {
        let [stays_if_false, stays_if_true] = targets.map(|to| self.structure.loops.contains(counted.id, to));
        let condition = function.arg(branch, 0);
        let (Op::Compare(predicate), &[lhs, rhs]) = (function.op(condition), function.args(condition)) else {
            return None;
        };
        let (predicate, tested, bound) = match [lhs, rhs].map(|side| self.is_inside(function, counted, side)) {
            _ if stays_if_false == stays_if_true => return None,
            [true, false] => (predicate, lhs, rhs),
            [false, true] => (predicate.swapped(), rhs, lhs),
            _ => return None,
        };
        let (phi, offset) =
            if matches!(function.op(tested), Op::Binary(Add)) { function.split_offset(tested) } else { (tested, 0) };
        let counter = *counted.counters.iter().find(|each| each.phi == phi)?;
        // A new counter steps where the old one does, which may come after some other sum of the phi.
        i16::try_from(offset).ok().filter(|_| offset != counter.step || tested == counter.next)?;
        let ends_every_iteration = self.is_in_every_iteration(function, counted, branch);
        let bound = match if stays_if_true { predicate } else { predicate.inverse() } {
            Ne => bound,
            stays if ends_every_iteration => first_failure(function, stays, counter, offset, bound)?,
            _ => return None,
        };
        let exit = targets[usize::from(stays_if_false)];
        Some(ExitTest { branch, counter, offset, bound, stays_if_true, exit, ends_every_iteration })
    }
}

/// The first value of `counter` plus `offset` for which `stays` fails against `bound`, if that is plain to see.
fn first_failure(
    function: &mut Function,
    stays: IntPredicate,
    counter: Counter,
    offset: i64,
    bound: Value,
) -> Option<Value> {
    let word = function.capabilities.word;
    let first = truncate(function.bits_of(counter.start)?.wrapping_add(offset as u64), word.bits());
    if (stays, first, counter.step) == (Ult, 0, 1) {
        return Some(bound);
    }
    // Among small numbers, signs make no difference and nothing wraps.
    let is_small = |&number: &u64| number <= low_bits(word.bits() - 2);
    let end = match stays {
        Ult | Slt => function.bits_of(bound).filter(is_small)?,
        Ule | Sle => function.bits_of(bound).filter(is_small)? + 1,
        _ => return None,
    };
    let distance = end.checked_sub(first)?.next_multiple_of(counter.step.try_into().ok()?);
    Some(function.literal(word, first + distance))
}
