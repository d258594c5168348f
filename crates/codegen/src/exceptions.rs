//! The tables that tell a personality routine what each `landingpad` of a function catches.
//!
//! An `invoke` is a call with two more results, the exception and its selector, followed by an ordinary branch on
//! whether the exception is null. The unwinder resumes just behind the call, so no pass needs to know of an edge that
//! leaves in the middle of a block.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tinsmith_ir::{Block, Body, Clause, Constant, GlobalId, Intrinsic, Module, Value, View};

/// The `type_info` object of a clause; `None` catches everything.
pub type TypeInfo = Option<GlobalId>;

/// A call that the unwinder may resume behind.
pub struct CallSite {
    /// The offsets of the call in its function.
    pub code: Range<u32>,
    /// The offset at which to resume.
    pub landing: u32,
    /// The IR block that starts with the `landingpad`.
    pub pad: Block,
}

/// The types and the actions of a function.
#[derive(Default)]
pub struct Actions {
    /// The selector of a type is its position plus one.
    types: Vec<TypeInfo>,
    /// The lists of the exception specifications, each ended by `None`.
    filters: Vec<TypeInfo>,
    records: Vec<u8>,
    /// One more than the offset in `records` of each pad that has clauses.
    first_record: FxHashMap<Block, u32>,
}

const OMITTED: u8 = 0xff;
const ABSOLUTE: u8 = 0;
const ULEB128: u8 = 1;

impl Actions {
    /// Reads the landing pads of `body`.
    pub fn of(module: &Module, body: &Body) -> Self {
        let (mut actions, mut chains) = (Self::default(), FxHashMap::default());
        for (block, inst) in body.blocks().flat_map(|block| body.insts(block).map(move |inst| (block, inst))) {
            match body.view(inst) {
                View::Call(call) if call.intrinsic == Some(Intrinsic::EhTypeidFor) => {
                    actions.selector(module, body, call.args[0]);
                }
                View::LandingPad { cleanup, clauses } if !clauses.is_empty() => {
                    let mut chain: Vec<_> =
                        clauses.iter().map(|&clause| actions.selector(module, body, clause)).collect();
                    chain.extend(cleanup.then_some(0));
                    let first = *chains.entry(chain).or_insert_with_key(|chain| actions.add_chain(chain));
                    actions.first_record.insert(block, first);
                }
                _ => {}
            }
        }
        actions
    }

    /// The selector that a landing pad receives when `clause` applies.
    pub fn selector(&mut self, module: &Module, body: &Body, clause: Value) -> i64 {
        let type_info = |constant: &Constant| constant.as_address(&module.types).and_then(|(global, _)| global);
        let Some(constant) = &body.to_constant(clause) else { return 0 };
        if matches!(Clause::of(body.ty(clause)), Clause::Filter) {
            let start = self.filters.len() as i64;
            let members = (0..).map_while(|index| constant.member(&module.types, index));
            self.filters.extend(members.map_while(|member| type_info(&member)).map(Some).chain([None]));
            return -1 - start;
        }
        let caught = type_info(constant);
        let position = self.types.iter().position(|&known| known == caught).unwrap_or_else(|| {
            self.types.push(caught);
            self.types.len() - 1
        });
        position as i64 + 1
    }

    fn add_chain(&mut self, chain: &[i64]) -> u32 {
        let first = self.records.len() as u32 + 1;
        for (index, &selector) in chain.iter().enumerate() {
            leb128::write::signed(&mut self.records, selector).expect("a vector can be written");
            self.records.push(u8::from(index + 1 < chain.len()));
        }
        first
    }

    /// The language-specific data of a function of `size` bytes, in the form of ARM's exception-handling ABI: a whole
    /// number of words, and then the types that have a word each.
    pub fn table(&self, sites: &[CallSite], size: u32) -> (Vec<u8>, Vec<TypeInfo>) {
        let (mut entries, mut covered) = (Vec::new(), 0);
        // An exception from a call that has no entry ends the program, so the gaps get entries too.
        let mut add = |code: Range<u32>, landing, action| {
            if !code.is_empty() {
                push_numbers(&mut entries, &[code.start, code.end - code.start, landing, action]);
            }
        };
        for site in sites {
            add(covered..site.code.start, 0, 0);
            add(site.code.clone(), site.landing, self.first_record.get(&site.pad).copied().unwrap_or(0));
            covered = site.code.end;
        }
        add(covered..size, 0, 0);

        let mut rest = vec![ULEB128];
        push_numbers(&mut rest, &[entries.len() as u32]);
        rest.extend(entries.iter().chain(&self.records));
        let types: Vec<_> = self.types.iter().rev().chain(&self.filters).copied().collect();
        let mut bytes = vec![OMITTED, if types.is_empty() { OMITTED } else { ABSOLUTE }];
        if !types.is_empty() {
            // The distance to the end of the caught types always takes four bytes, since the padding depends on it.
            let distance = (6 + rest.len()).next_multiple_of(4) - 6 + 4 * self.types.len();
            bytes.extend((0..4).map(|index| (distance >> (7 * index)) as u8 & 0x7f | if index < 3 { 0x80 } else { 0 }));
        }
        bytes.extend(rest);
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        (bytes, types)
    }
}

fn push_numbers(out: &mut Vec<u8>, numbers: &[u32]) {
    for &number in numbers {
        leb128::write::unsigned(out, number.into()).expect("a vector can be written");
    }
}
