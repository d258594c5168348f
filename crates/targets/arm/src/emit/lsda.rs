//! Lays out the language-specific data area (LSDA) of ARM's exception-handling ABI, which a personality routine reads.
//!
//! It holds a header, the call sites, the action records, the caught types in reverse, and the exception specifications.
//! Only calls that can throw matter, so one entry covers a run of them that have the same fate, whatever lies between.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tinsmith_codegen::exceptions::{Actions, TypeInfo};
use tinsmith_ir::Block;

const OMITTED: u8 = 0xff;
const ABSOLUTE: u8 = 0;
const ULEB128: u8 = 1;
/// The largest number that takes one byte.
const LARGEST_SHORT: u32 = 0x7f;

/// A call that may throw.
pub struct CallSite {
    /// The offsets of the call in its function.
    pub code: Range<u32>,
    pub outcome: Outcome,
}

/// What becomes of an exception from a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// It leaves the function.
    Passes,
    /// The unwinder resumes at `offset`, if the `landingpad` of the IR block `pad` wants it.
    Lands { offset: u32, pad: Block },
    /// The program ends, as it does for a call that no entry covers.
    Terminates,
}

/// The table for `sites`, which are in order: a whole number of words, and then the types, which have a word each.
pub fn lay_out(actions: &Actions, sites: &[CallSite]) -> (Vec<u8>, Vec<TypeInfo>) {
    let mut records = Records::default();
    let fate = |site: &CallSite| match site.outcome {
        Outcome::Passes => Some((0, 0)),
        Outcome::Lands { offset, pad } => Some((offset, records.add_chain(actions.chain(pad)))),
        Outcome::Terminates => None,
    };
    let fates: Vec<_> = sites.iter().map(fate).zip(sites).collect();
    let (mut entries, mut covered) = (Vec::new(), 0);
    for run in fates.chunk_by(|a, b| a.0 == b.0) {
        let (first, end) = (run[0].1.code.start, run[run.len() - 1].1.code.end);
        if let Some((landing, action)) = run[0].0 {
            // An entry may begin anywhere after the call before it.
            let spellings = [first, LARGEST_SHORT.clamp(covered, first)]
                .map(|start| numbers(&[start, end - start, landing, action]));
            entries.extend(spellings.into_iter().min_by_key(Vec::len).unwrap_or_default());
        }
        covered = end;
    }
    let rest = [&[ULEB128], &numbers(&[entries.len() as u32])[..], &entries, &records.bytes].concat();

    let selectors = || records.offsets.keys().map(|&(selector, _)| selector);
    let caught = &actions.types()[..selectors().max().unwrap_or(0).max(0) as usize];
    let filters = if selectors().any(i64::is_negative) { actions.filters() } else { &[] };
    let types: Vec<_> = caught.iter().rev().chain(filters).copied().collect();
    let mut bytes = match types.is_empty() {
        true => vec![OMITTED, OMITTED],
        false => [&[OMITTED, ABSOLUTE], &distance_to_types(rest.len(), caught.len())[..]].concat(),
    };
    bytes.extend(rest);
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    (bytes, types)
}

/// The field of the header that leads past `rest` bytes, padding and the `caught` types. The padding depends on the
/// length of the field, so that is chosen first and then filled.
fn distance_to_types(rest: usize, caught: usize) -> Vec<u8> {
    let distance = |length: usize| (2 + length + rest).next_multiple_of(4) - (2 + length) + 4 * caught;
    let length = (1..4).find(|&length| distance(length) >> (7 * length) == 0).unwrap_or(4);
    let byte = |index: usize| (distance(length) >> (7 * index)) as u8 & 0x7f | u8::from(index + 1 < length) << 7;
    (0..length).map(byte).collect()
}

/// The action records. Each is a selector and a link to the next, so chains that end alike share their ends.
#[derive(Default)]
struct Records {
    bytes: Vec<u8>,
    /// One more than the offset of each record, by its selector and the same number of the next.
    offsets: FxHashMap<(i64, u32), u32>,
}

impl Records {
    /// One more than the offset of the first record for `selectors`, or zero if there are none.
    fn add_chain(&mut self, selectors: &[i64]) -> u32 {
        selectors.iter().rfold(0, |next, &selector| {
            *self.offsets.entry((selector, next)).or_insert_with(|| {
                let own = self.bytes.len() as u32 + 1;
                leb128::write::signed(&mut self.bytes, selector).expect("a vector can be written");
                let link = if next == 0 { 0 } else { i64::from(next - 1) - self.bytes.len() as i64 };
                leb128::write::signed(&mut self.bytes, link).expect("a vector can be written");
                own
            })
        })
    }
}

fn numbers(numbers: &[u32]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for &number in numbers {
        leb128::write::unsigned(&mut bytes, number.into()).expect("a vector can be written");
    }
    bytes
}
