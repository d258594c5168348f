//! The bitstream container: nested blocks of records, which abbreviations may compress.
//!
//! A cursor can be set to any bit, which is what lets bodies and metadata be read on demand. Reading past the end gives
//! zeros, and is noticed once per record.

use std::ops::Range;
use std::sync::Arc;

use super::{Fault, Result};

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
pub const BLOCK_INFO: u64 = 0;
/// The bits that one load gives, wherever in a byte they start.
const WINDOW: u32 = 56;

#[derive(Clone, Copy, Debug)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Char6,
    /// Its elements are in the form of the next field, which is the last.
    Array,
    Blob,
}

type Abbreviation = Arc<[Field]>;

/// What it takes to read the records of one block.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    id_width: u32,
    abbreviations: Vec<Abbreviation>,
}

impl Scope {
    pub fn top_level() -> Scope {
        Scope { id_width: 2, abbreviations: Vec::new() }
    }
}

/// The abbreviations that every block of a kind starts with.
#[derive(Clone, Debug, Default)]
pub struct BlockInfo(Vec<(u64, Abbreviation)>);

/// The fields of a record after its code.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub code: u64,
    pub fields: Vec<u64>,
    /// Where in the file its blob is.
    pub blob: Range<usize>,
    /// The bit at which it starts.
    pub start: usize,
}

/// The header of a block whose contents the cursor is at.
pub struct Block {
    pub id: u64,
    id_width: u32,
    end: usize,
}

pub enum Item {
    Record,
    Block(Block),
    End,
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    pub position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], position: usize) -> Self {
        Cursor { bytes, position }
    }

    pub fn remaining(&self) -> usize {
        (8 * self.bytes.len()).saturating_sub(self.position)
    }

    /// At least the next [`WINDOW`] bits.
    #[inline(always)]
    fn window(&self) -> u64 {
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        word >> (self.position % 8)
    }

    /// Reads up to 32 bits.
    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        let value = self.window() & ((1 << width) - 1);
        self.position += width as usize;
        value
    }

    /// Reads a number in chunks of `width` bits, the highest of which says whether another chunk follows.
    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> u64 {
        if width > WINDOW / 4 {
            return self.long_variable(width);
        }
        // How long a number is cannot be predicted, so up to four chunks are read without a branch.
        let (window, payload) = (self.window(), width - 1);
        let ends = !window & (0..4).fold(0, |marks, chunk| marks | 1 << (chunk * width + payload));
        if ends == 0 {
            return self.long_variable(width);
        }
        self.position += ends.trailing_zeros() as usize + 1;
        let own = window & (ends ^ (ends - 1));
        (0..4).fold(0, |value, chunk| value | (own >> (chunk * width) & ((1 << payload) - 1)) << (chunk * payload))
    }

    #[inline(never)]
    fn long_variable(&mut self, width: u32) -> u64 {
        let (more, mut value, mut shift) = (1 << (width - 1), 0, 0u32);
        loop {
            let chunk = self.fixed(width);
            value |= (chunk & (more - 1)).unbounded_shl(shift);
            if chunk & more == 0 {
                return value;
            }
            shift = shift.saturating_add(width - 1);
        }
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    /// A count of things that each take at least one bit.
    #[inline]
    fn count(&mut self, width: u32) -> Result<usize> {
        usize::try_from(self.variable(width)).ok().filter(|&count| count <= self.remaining()).ok_or(Fault::TRUNCATED)
    }

    #[inline(always)]
    fn scalar(&mut self, field: Field) -> u64 {
        match field {
            Field::Literal(value) => value,
            Field::Fixed(width) => self.fixed(width),
            // Nearly all have this width, and the code is far shorter where that is known.
            Field::Variable(6) => self.variable(6),
            Field::Variable(width) => self.variable(width),
            _ => b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"[self.fixed(6) as usize].into(),
        }
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        let count = self.count(5)?;
        let field = |_| match (self.fixed(1) == 1).then(|| self.variable(8)) {
            Some(literal) => Ok(Field::Literal(literal)),
            None => match self.fixed(3) {
                kind @ (1 | 2) => match self.variable(5) {
                    0 => Ok(Field::Literal(0)),
                    width @ 1..=32 if kind == 1 => Ok(Field::Fixed(width as u32)),
                    width @ 2..=32 => Ok(Field::Variable(width as u32)),
                    _ => Err(Fault::Malformed("a field of an abbreviation has an invalid width")),
                },
                kind => [Field::Array, Field::Char6, Field::Blob]
                    .get(kind.wrapping_sub(3) as usize)
                    .copied()
                    .ok_or(Fault::Malformed("an abbreviation is invalid")),
            },
        };
        (0..count).map(field).collect()
    }

    #[inline]
    fn fields(&mut self, id: u64, scope: &Scope, record: &mut Record) -> Result<()> {
        record.fields.clear();
        if id == UNABBREVIATED {
            record.code = self.variable(6);
            let count = self.count(6)?;
            record.fields.extend((0..count).map(|_| self.variable(6)));
            return Ok(());
        }
        let abbreviation = scope.abbreviations.get(id.wrapping_sub(4) as usize).and_then(|fields| fields.split_first());
        let (&code, fields) = abbreviation.ok_or(Fault::Malformed("an abbreviation is not defined"))?;
        record.code = self.scalar(code);
        for &field in fields {
            match field {
                Field::Array => {
                    let (count, element) = (self.count(6)?, fields[fields.len() - 1]);
                    record.fields.extend((0..count).map(|_| self.scalar(element)));
                    break;
                }
                Field::Blob => {
                    let length = self.count(6)?;
                    self.align();
                    record.blob = self.position / 8..self.position / 8 + length;
                    self.position += 8 * length;
                    self.align();
                }
                _ => record.fields.push(self.scalar(field)),
            }
        }
        Ok(())
    }

    /// Reads the record that an earlier pass over its block found here.
    pub fn record(&mut self, scope: &Scope) -> Result<Record> {
        let (mut record, id) =
            (Record { fields: Vec::with_capacity(24), ..Record::default() }, self.fixed(scope.id_width));
        self.fields(id, scope, &mut record).map(|()| record)
    }

    /// Moves to the next record, which is put in `record`, or block.
    #[inline]
    pub fn next(&mut self, scope: &mut Scope, record: &mut Record) -> Result<Item> {
        loop {
            record.start = self.position;
            let item = match self.fixed(scope.id_width) {
                END_BLOCK => {
                    self.align();
                    Item::End
                }
                ENTER_BLOCK => {
                    let (id, id_width) = (self.variable(8), self.variable(4).clamp(2, 32) as u32);
                    self.align();
                    let words = self.fixed(32) as usize;
                    Item::Block(Block { id, id_width, end: self.position + 32 * words })
                }
                DEFINE_ABBREVIATION => {
                    scope.abbreviations.push(self.abbreviation()?);
                    continue;
                }
                id => self.fields(id, scope, record).map(|()| Item::Record)?,
            };
            return if self.position <= 8 * self.bytes.len() { Ok(item) } else { Err(Fault::TRUNCATED) };
        }
    }

    pub fn skip(&mut self, block: &Block) {
        self.position = block.end;
    }

    pub fn enter(block: &Block, info: &BlockInfo) -> Scope {
        let inherited = info.0.iter().filter(|(id, _)| *id == block.id).map(|(_, abbreviation)| abbreviation.clone());
        Scope { id_width: block.id_width, abbreviations: inherited.collect() }
    }

    /// Calls `visit` on each record of `block`, skipping any blocks in it. Returns the block's final scope.
    pub fn each_record(
        &mut self,
        block: &Block,
        info: &BlockInfo,
        mut visit: impl FnMut(&Record) -> Result<()>,
    ) -> Result<Scope> {
        let (mut scope, mut record) = (Cursor::enter(block, info), Record::default());
        loop {
            match self.next(&mut scope, &mut record)? {
                Item::Record => visit(&record)?,
                Item::Block(inner) => self.skip(&inner),
                Item::End => return Ok(scope),
            }
        }
    }

    /// Reads a `BLOCKINFO` block, whose abbreviations belong to the kind of block that the last record named.
    pub fn block_info(&mut self, block: &Block) -> Result<BlockInfo> {
        const SET_BLOCK: u64 = 1;
        let (mut info, mut owner, mut record) = (BlockInfo::default(), None, Record::default());
        let mut scope = Cursor::enter(block, &info);
        loop {
            let item = self.next(&mut scope, &mut record)?;
            info.0.extend(scope.abbreviations.drain(..).filter_map(|abbreviation| Some((owner?, abbreviation))));
            match item {
                Item::Record if record.code == SET_BLOCK => owner = record.fields.first().copied(),
                Item::Record => {}
                Item::Block(inner) => self.skip(&inner),
                Item::End => return Ok(info),
            }
        }
    }
}

/// The fields of a record that have not been taken yet.
#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u64]);

impl<'a> Fields<'a> {
    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.0.split_off_first().copied().ok_or(Fault::SHORT_RECORD)
    }

    /// A field that older producers leave out.
    #[inline]
    pub fn or_zero(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u64; N]> {
        self.take(N as u64).map(|fields| std::array::from_fn(|index| fields[index]))
    }

    pub fn take(&mut self, count: u64) -> Result<&'a [u64]> {
        self.0.split_off(..count.try_into().unwrap_or(usize::MAX)).ok_or(Fault::SHORT_RECORD)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// A number whose sign is in its lowest bit. "Minus zero" is the least number.
pub fn signed(field: u64) -> u64 {
    match field {
        1 => 1 << 63,
        _ if field & 1 == 0 => field >> 1,
        _ => (field >> 1).wrapping_neg(),
    }
}

/// The text whose bytes are `fields`.
pub fn text(fields: &[u64]) -> Result<String> {
    String::from_utf8(fields.iter().map(|&byte| byte as u8).collect()).map_err(|_| Fault::NOT_UTF8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_reads_the_same_numbers() {
        let mut random = fastrand::Rng::with_seed(1);
        let bytes: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(500).collect();
        for (width, position) in (2..=32).flat_map(|width| (0..8 * bytes.len()).map(move |position| (width, position)))
        {
            let [mut short, mut long] = [Cursor::new(&bytes, position); 2];
            assert_eq!((short.variable(width), short.position), (long.long_variable(width), long.position));
        }
    }
}
