//! Recognises a loop that updates a cyclic redundancy check a bit at a time, however it is spelled.
//!
//! The loop is run on symbolic bits. Its first eight iterations suggest a table, and the loop is accepted only if looking up
//! a byte at a time gives the same sums of bits as all its iterations did. That is a proof for every input.

mod affine;
mod execution;

use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::model::Capabilities;
use tinsmith_ir::{BinaryOp, Block, Body, Function, Op, Value};

use self::affine::{Affine, ONE};
use self::execution::Execution;

const MOST_BLOCKS: usize = 8;
const MOST_INSTRUCTIONS: usize = 48;

/// For each byte, `crc = (shifted by 8) & kept ^ table[(crc >> position ^ data >> its position) & 255]`.
pub struct Crc {
    /// The block that enters the loop.
    pub entry: Block,
    pub start: Value,
    pub shift: BinaryOp,
    pub kept: u64,
    pub position: u32,
    /// For each byte, the value that it is part of and its position there; nothing if it is in `start` already.
    pub bytes: Vec<Option<(Value, u32)>>,
    /// The entry for no bit, and what each bit of an index changes in that.
    base: u64,
    columns: [u64; 8],
    /// The values that leave the loop. Each is the result, truncated or with zeros above.
    pub results: Vec<Value>,
}

/// Whether a table is better than the loop. A verifier would have to follow the index.
pub fn wants_tables(function: &Function, capabilities: &Capabilities) -> bool {
    !function.optimizes_for_size() && capabilities.policies.is_empty()
}

/// Whether `inst` is a shift by one, of which every such loop has one.
pub fn is_single_shift(body: &Body, inst: Value) -> bool {
    matches!(body.op(inst), Op::Binary(BinaryOp::LShr | BinaryOp::Shl))
        && body.as_int(body.operands(inst)[1]) == Some(1)
}

/// The check that the loop of `blocks` computes, whose header is first.
pub fn recognise(body: &Body, blocks: &[Block]) -> Option<Crc> {
    let insts = || blocks.iter().flat_map(|&block| body.insts(block));
    if blocks.len() > MOST_BLOCKS
        || insts().nth(MOST_INSTRUCTIONS).is_some()
        || !insts().any(|inst| is_single_shift(body, inst))
        || !insts().any(|inst| matches!(body.op(inst), Op::Binary(BinaryOp::Xor)))
    {
        return None;
    }
    let mut entries = body.targets(body.phis(blocks[0]).next()?).iter().filter(|from| !blocks.contains(from));
    let entry = *entries.next().filter(|_| entries.next().is_none())?;
    let run = Execution::of(body, blocks, entry).filter(|run| run.carried.len().is_multiple_of(8))?;
    let leaves =
        |&inst: &Value| body.users(inst).any(|user| body.block_of(user).is_some_and(|it| !blocks.contains(&it)));
    let results: Vec<Value> = insts().filter(leaves).collect();

    body.phis(blocks[0]).find_map(|phi| {
        let (start, mut state) = run.inputs.iter().find(|input| Some(input.0) == body.incoming(phi, entry))?.clone();
        let mut crc = Crc::guess(entry, start, &state, run.carried.get(7)?.get(&phi)?)?;
        for after in run.carried.iter().skip(7).step_by(8).map(|phis| &phis[&phi]) {
            let data =
                run.inputs.iter().flat_map(|(value, bits)| (0..bits.width()).map(move |at| Some((*value, bits, at))));
            let byte = [None]
                .into_iter()
                .chain(data)
                .find(|byte| crc.update(&state, byte.map(|it| (it.1, it.2))) == *after)?;
            crc.bytes.push(byte.map(|(value, _, at)| (value, at)));
            state = after.clone();
        }
        let is_result = |value| run.last.get(value).is_some_and(|bits| *bits == state.resized(bits.width(), false));
        (!results.is_empty() && results.iter().all(is_result)).then(|| Crc { results: results.clone(), ..crc })
    })
}

impl Crc {
    /// The step that could take `before` to `after`, as far as the bits of the check itself go.
    fn guess(entry: Block, start: Value, before: &Affine, after: &Affine) -> Option<Crc> {
        let (width, column) = (before.width(), |bit| after.column(before.bit(bit)));
        let moved =
            |shift, bit: u32| if shift == BinaryOp::LShr { 1 << bit >> 8 } else { 1 << bit << 8 } & low_bits(width);
        let places = (0..=width.checked_sub(8)?).rev().map(|position| (BinaryOp::Shl, position));
        let (shift, position) = [(BinaryOp::LShr, 0)].into_iter().chain(places).find(|&(shift, position)| {
            let is_index = |bit| (position..position + 8).contains(&bit);
            (0..width).all(|bit| is_index(bit) || column(bit) == 0 || column(bit) == moved(shift, bit))
        })?;
        let others = (0..width).filter(|bit| !(position..position + 8).contains(bit));
        let kept = others.fold(0, |kept, bit| kept | column(bit));
        let (base, columns) = (after.column(ONE), std::array::from_fn(|bit| column(position + bit as u32)));
        // A loop that only shifts is better left to fold.
        let (bytes, results) = (Vec::new(), Vec::new());
        (columns.iter().any(|column| column.count_ones() > 1)).then_some(Crc {
            entry,
            start,
            shift,
            kept,
            position,
            bytes,
            base,
            columns,
            results,
        })
    }

    fn update(&self, crc: &Affine, data: Option<(&Affine, u32)>) -> Affine {
        let index = |bit| crc.bit(self.position + bit) ^ data.map_or(0, |(bits, at)| bits.bit(at + bit));
        Affine::from_fn(crc.width(), |bit| {
            let only_if = |mask: u64, sum| if mask >> bit & 1 == 1 { sum } else { 0 };
            let shifted = crc.bit(if self.shift == BinaryOp::LShr { bit + 8 } else { bit.wrapping_sub(8) });
            let looked_up = (0..).zip(self.columns).map(|(at, column)| only_if(column, index(at)));
            looked_up.fold(only_if(self.kept, shifted) ^ only_if(self.base, ONE), |all, sum| all ^ sum)
        })
    }

    /// The entries of the table.
    pub fn table(&self) -> impl Iterator<Item = u64> {
        let entry =
            |index: u32| (0..8).filter(|bit| index >> bit & 1 == 1).fold(self.base, |all, bit| all ^ self.columns[bit]);
        (0..256).map(entry)
    }
}
