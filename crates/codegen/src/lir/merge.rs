//! Merges narrow accesses to neighbouring bytes into one.
//!
//! Portable code reads and writes integers of a fixed byte order one byte at a time, and initialises small fields one
//! by one. Loads merge when they are only joined into one integer, and stores when they write constants or the pieces
//! of one integer. No other access may come between those that merge, so nothing is reordered.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use tinsmith_ir::BinaryOp::{AShr, Add, LShr, Or, Shl};
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::model::Operation;
use tinsmith_ir::rules::Graph;
use tinsmith_ir::{Align, Block};

use super::{Function, Memory, Op, Ty, Unary, Value};

/// The most stores that are considered together.
const LONGEST_RUN: usize = 32;

/// One narrow access.
#[derive(Clone, Copy)]
struct Piece {
    access: Value,
    memory: Memory,
    /// The address, as something that neighbours share and a distance from it.
    place: (Op, Option<Value>),
    offset: i64,
    /// The bit of the whole integer at which its own begin.
    shift: u32,
}

/// Runs the pass on `function`. It leaves work for the combiner.
pub fn merge_accesses(function: &mut Function) {
    // Loads with the same number have no effect between them.
    let mut epochs = SecondaryMap::<Value, u32>::new();
    let (mut epoch, mut has_changed) = (0, false);
    for index in 0..function.machine.layout.len() {
        let block = function.machine.layout[index];
        let is_narrow = |&&value: &&Value| match function.op(value) {
            Op::Load(memory) | Op::Store(memory) => u32::from(memory.bytes) < function.capabilities.word.bytes(),
            _ => false,
        };
        if function.blocks[block].insts.iter().filter(is_narrow).nth(1).is_none() {
            continue;
        }
        epochs.resize(function.value_count());
        for &value in &function.blocks[block].insts {
            epoch += u32::from(function.op(value).has_effect());
            epochs[value] = epoch;
        }
        has_changed |= merge_in_block(function, block, &epochs);
    }
    if has_changed {
        function.remove_dead_code();
    }
}

/// Returns whether any accesses were merged.
fn merge_in_block(function: &mut Function, block: Block, epochs: &SecondaryMap<Value, u32>) -> bool {
    let mut insts = std::mem::take(&mut function.blocks[block].insts);
    // From the end, so that the root of a tree is met before its parts.
    let mut swaps = SmallVec::<[(Value, Value, u32); 8]>::new();
    let mut has_changed = false;
    for &value in insts.iter().rev() {
        if let Some((load, reversed_bits)) = merge_loads(function, value, epochs) {
            swaps.extend(reversed_bits.map(|bits| (value, load, bits)));
            has_changed = true;
        }
    }
    function.cursor.block = block;
    let mut run = Vec::new();
    for value in insts.drain(..) {
        let piece = matches!(function.op(value), Op::Store(_)).then(|| piece_of(function, value, 0)).flatten();
        let continues =
            piece.is_some_and(|piece| run.len() < LONGEST_RUN && run.iter().all(|other| is_apart(other, &piece)));
        if !continues && !function.op(value).is_pure() {
            has_changed |= flush_stores(function, &mut run);
        }
        function.cursor.origin = function.origin(value);
        if swaps.last().is_some_and(|swap| swap.0 == value)
            && let Some((_, load, bits)) = swaps.pop()
        {
            let swapped = reverse_bytes(function, load, bits);
            function.args_mut(value)[0] = swapped;
        }
        run.extend(piece);
        function.blocks[block].insts.push(value);
    }
    has_changed
}

fn is_apart(a: &Piece, b: &Piece) -> bool {
    a.place == b.place
        && (a.offset + i64::from(a.memory.bytes) <= b.offset || b.offset + i64::from(b.memory.bytes) <= a.offset)
}

/// The low `bits` of `value`, with their bytes reversed.
fn reverse_bytes(function: &mut Function, value: Value, bits: u32) -> Value {
    let reversed = function.unary(Unary::ReverseBytes, function.ty(value), value);
    function.binary_constant(LShr, reversed, (function.ty(value).bits() - bits).into())
}

fn piece_of(function: &Function, access: Value, shift: u32) -> Option<Piece> {
    let (Op::Load(memory) | Op::Store(memory)) = function.op(access) else { return None };
    let (base, offset) = function.split_offset(function.arg(access, 0));
    let (place, offset) = match function.op(base) {
        Op::Slot(slot, start) => ((Op::Slot(slot, 0), None), offset + i64::from(start)),
        _ => ((Op::Undef, Some(base)), offset),
    };
    let is_narrow = u32::from(memory.bytes) < function.capabilities.word.bytes()
        && !function.ty(*function.args(access).get(1).unwrap_or(&access)).is_float();
    (is_narrow && !memory.volatile && !memory.signed).then_some(Piece {
        access,
        memory,
        place,
        offset: offset + i64::from(memory.offset),
        shift,
    })
}

/// The one access that does the work of `pieces`, which are in order of address, if there is one.
fn joined(function: &Function, pieces: &[Piece]) -> Option<Memory> {
    let bytes: u32 = pieces.iter().map(|piece| u32::from(piece.memory.bytes)).sum();
    let is_contiguous = pieces.windows(2).all(|pair| {
        pair[0].place == pair[1].place && pair[0].offset + i64::from(pair[0].memory.bytes) == pair[1].offset
    });
    let align: Align = pieces[0].memory.align;
    let is_legal = bytes.is_power_of_two()
        && bytes <= function.capabilities.word.bytes()
        && (function.capabilities.unaligned_access || align.bytes() >= bytes.into());
    (pieces.len() > 1 && is_contiguous && is_legal).then_some(Memory { bytes: bytes as u8, ..pieces[0].memory })
}

/// Whether `pieces` lie in the opposite byte order to the machine's, and the bit at which the whole starts.
fn byte_order(function: &Function, pieces: &[Piece]) -> Option<(bool, u32)> {
    let rises = pieces.windows(2).all(|pair| pair[0].shift + pair[0].memory.bits() == pair[1].shift);
    let falls = pieces.windows(2).all(|pair| pair[1].shift + pair[1].memory.bits() == pair[0].shift);
    let is_native = if function.capabilities.big_endian { falls } else { rises };
    let can_reverse = function.capabilities.is_native(Operation::ReverseBytes, function.capabilities.word)
        && pieces.iter().all(|piece| piece.memory.bytes == 1);
    (is_native || ((rises || falls) && can_reverse))
        .then(|| (!is_native, pieces[0].shift.min(pieces[pieces.len() - 1].shift)))
}

/// If `root` joins loads into one integer, widens the last load and makes `root` a shift of it. Returns that load,
/// with its width if its bytes must be reversed as well.
fn merge_loads(
    function: &mut Function,
    root: Value,
    epochs: &SecondaryMap<Value, u32>,
) -> Option<(Value, Option<u32>)> {
    if !matches!(function.op(root), Op::Binary(Or | Add)) {
        return None;
    }
    let mut pieces = SmallVec::<[Piece; 8]>::new();
    let mut pending = SmallVec::<[(Value, u32); 8]>::from_iter(function.args(root).iter().map(|&arg| (arg, 0)));
    while let Some((value, shift)) = pending.pop() {
        if !function.has_one_use(value)
            || function.block_of(value) != function.block_of(root)
            || pieces.len() + pending.len() >= 8
        {
            return None;
        }
        match (function.op(value), function.as_binary_constant(value)) {
            (_, Some((Shl, input, amount @ ..64))) if shift < 64 => pending.push((input, shift + amount as u32)),
            (Op::Binary(Or | Add), _) => pending.extend(function.args(value).iter().map(|&arg| (arg, shift))),
            (Op::Load(_), _) => pieces.push(piece_of(function, value, shift)?),
            _ => return None,
        }
    }
    // Values are numbered in program order.
    let last = pieces.iter().map(|piece| piece.access).max()?;
    pieces.sort_unstable_by_key(|piece| piece.offset);
    let (memory, (is_reversed, shift), ty) =
        (joined(function, &pieces)?, byte_order(function, &pieces)?, function.ty(root));
    if shift + memory.bits() > ty.bits() || pieces.iter().any(|piece| epochs[piece.access] != epochs[last]) {
        return None;
    }
    let (address, amount) = (function.arg(pieces[0].access, 0), function.literal(ty, shift.into()));
    function.args_mut(last)[0] = address;
    function.nodes[last].op = Op::Load(memory);
    function.nodes[last].known = function.infer(Op::Load(memory), ty, &[]);
    function.nodes[root].op = Op::Binary(Shl);
    function.args_mut(root).copy_from_slice(&[last, amount]);
    // The parts of the tree are dead now, and must not be merged again.
    pieces.iter().for_each(|piece| function.uses[piece.access] = 0);
    Some((last, is_reversed.then_some(memory.bits())))
}

/// Ends `run`, whose stores do not overlap and are the last effects of the current block. Those that can be merged are
/// replaced by one at its end, and the others stay where they are. Returns whether there were any.
fn flush_stores(function: &mut Function, run: &mut Vec<Piece>) -> bool {
    let (Some(first), mut gone) = (run.first().map(|piece| piece.access), SmallVec::<[Value; 8]>::new()) else {
        return false;
    };
    run.sort_unstable_by_key(|piece| piece.offset);
    let mut rest = run.as_mut_slice();
    while rest.len() > 1 {
        let merged = (2..=rest.len().min(8)).rev().find(|&count| merge_stores(function, &mut rest[..count]).is_some());
        gone.extend(rest[..merged.unwrap_or(0)].iter().map(|piece| piece.access));
        rest = &mut rest[merged.unwrap_or(1)..];
    }
    run.clear();
    if !gone.is_empty() {
        let block = function.current_block();
        let insts = &mut function.blocks[block].insts;
        let start = insts.iter().rposition(|&inst| inst == first).expect("the run is in this block");
        insts.extract_if(start.., |inst| gone.contains(inst)).for_each(drop);
    }
    !gone.is_empty()
}

fn merge_stores(function: &mut Function, pieces: &mut [Piece]) -> Option<()> {
    let memory = joined(function, pieces)?;
    let (ty, address) = (function.capabilities.int_parts(memory.bits()).0, function.arg(pieces[0].access, 0));
    let data = |piece: &Piece| function.arg(piece.access, 1);
    let value = if pieces.iter().all(|piece| function.bits_of(data(piece)).is_some()) {
        let append = |whole: u64, piece: &Piece| {
            whole << piece.memory.bits() | function.bits_of(data(piece)).unwrap_or(0) & low_bits(piece.memory.bits())
        };
        let bits = if function.capabilities.big_endian {
            pieces.iter().fold(0, append)
        } else {
            pieces.iter().rev().fold(0, append)
        };
        function.literal(ty, bits)
    } else {
        let slice = |piece: &Piece| match function.as_binary_constant(data(piece)) {
            Some((LShr | AShr, whole, shift @ ..64)) => (whole, shift as u32),
            _ => (data(piece), 0),
        };
        let whole = slice(&pieces[0]).0;
        for piece in pieces.iter_mut() {
            piece.shift = Some(slice(piece)).filter(|&(from, _)| from == whole)?.1;
        }
        let (is_reversed, shift) =
            byte_order(function, pieces).filter(|&(_, shift)| shift + memory.bits() <= function.ty(whole).bits())?;
        let lowered = function.binary_constant(LShr, whole, shift.into());
        if is_reversed { reverse_bytes(function, lowered, memory.bits()) } else { lowered }
    };
    function.append(Op::Store(memory), Ty::None, &[address, value]);
    Some(())
}
