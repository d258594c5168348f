//! Metadata. Every string, node and debug location of the file gets an id in the first pass, and is decoded on demand.
//!
//! A function numbers its own metadata on from the module's, so a number means something only with its function.

use cranelift_entity::EntityRef;
use tinsmith_ir::debug::SourceLocation;
use tinsmith_ir::{Field, Metadata, MetadataId, MetadataNode, Module, sign_extend};

use super::constants::Constants;
use super::debug_fields::{self, Form, Presence, number};
use super::stream::{Cursor, Fields, Record, Scope, signed};
use super::{Fault, Input, Result, entry};

pub const VALUE: u64 = 2;
const NODE: u64 = 3;
const DISTINCT_NODE: u64 = 5;
const LOCATION: u64 = 7;
const ENUMERATOR: u64 = 14;
const NAMESPACE: u64 = 24;
const EXPRESSION: u64 = 29;
const STRINGS: u64 = 35;
pub const ARGUMENT_LIST: u64 = 46;
/// Stands for the `DEBUG_LOC` record of a function's block.
pub const INSTRUCTION_LOCATION: u64 = 255;

#[derive(Clone, Copy, Debug)]
enum Entry {
    String { start: u32, length: u32 },
    Record { code: u8, bit: u32, scope: u32 },
}

/// A block that holds metadata, and the function that it is in.
#[derive(Debug)]
struct Home {
    scope: Scope,
    function: Option<u32>,
}

#[derive(Debug, Default)]
pub struct Table {
    entries: Vec<Entry>,
    homes: Vec<Home>,
    /// How many entries belong to the module; those come first.
    pub module_count: u32,
}

impl Table {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_instruction_location(&self, index: usize) -> bool {
        matches!(self.entries[index], Entry::Record { code, .. } if u64::from(code) == INSTRUCTION_LOCATION)
    }

    /// Notes a record of the block that the next [`close_block`](Self::close_block) is about.
    pub fn add(&mut self, code: u64, bit: usize) {
        self.entries.push(Entry::Record {
            code: code.try_into().unwrap_or(0),
            bit: bit as u32,
            scope: self.homes.len() as u32,
        });
    }

    pub fn close_block(&mut self, scope: Scope, function: Option<u32>) {
        self.homes.push(Home { scope, function });
    }

    /// Notes what a record of a metadata block defines.
    pub fn define(&mut self, bytes: &[u8], record: &Record) -> Result<()> {
        if record.code != STRINGS {
            self.add(record.code, record.start);
            return Ok(());
        }
        // The blob holds every length, and then all the characters.
        let [count, offset] = Fields(&record.fields).array()?;
        let (mut lengths, mut start) =
            (Cursor::new(bytes, 8 * record.blob.start), (record.blob.start as u64).saturating_add(offset));
        for _ in 0..count.min(2 * record.blob.len() as u64) {
            let length = lengths.variable(6);
            let end = start.checked_add(length).filter(|&end| end <= record.blob.end as u64).ok_or(Fault::TRUNCATED)?;
            self.entries.push(Entry::String { start: start as u32, length: length as u32 });
            start = end;
        }
        Ok(())
    }
}

impl Input {
    /// The id of the metadata that `function`, or the module, calls `number`.
    #[inline]
    pub(super) fn metadata_id(&self, function: Option<u32>, number: u64) -> Result<MetadataId> {
        let Some(own) = number.checked_sub(self.metadata.module_count.into()) else {
            return Ok(MetadataId::new(number as usize));
        };
        let body = function.map(|key| &self.bodies[key as usize]).filter(|body| own < body.metadata_count.into());
        Ok(MetadataId::new(body.ok_or(Fault::BAD_REFERENCE)?.first_metadata as usize + own as usize))
    }

    /// The record of `index` and its function; `None` for a string.
    pub(super) fn metadata_record(&self, index: usize) -> Result<Option<(Record, Option<u32>)>> {
        let Entry::Record { code, bit, scope } = self.metadata.entries[index] else { return Ok(None) };
        let home = entry(&self.metadata.homes, scope.into())?;
        let record = Cursor::new(&self.bytes, bit as usize).record(&home.scope)?;
        Ok(Some((
            if u64::from(code) == INSTRUCTION_LOCATION {
                Record { code: INSTRUCTION_LOCATION, ..record }
            } else {
                record
            },
            home.function,
        )))
    }

    /// A reference to `id`. Strings, constants and expressions stand in place, as they do in text.
    pub(super) fn operand(&self, module: &Module, id: MetadataId) -> Result<Metadata> {
        match self.metadata.entries[id.index()] {
            Entry::String { start, length } => {
                Ok(Metadata::String(self.bytes[start as usize..][..length as usize].into()))
            }
            Entry::Record { code, .. } if u64::from(code) == EXPRESSION => {
                Ok(Metadata::Inline(Box::new(self.node(module, id.index())?)))
            }
            Entry::Record { code, .. } if u64::from(code) == VALUE => {
                let (record, _) = self.metadata_record(id.index())?.ok_or(Fault::BAD_REFERENCE)?;
                Ok(Metadata::Constant(Constants::new(self, module, None).get(Fields(&record.fields).array::<2>()?[1])?))
            }
            Entry::Record { .. } => Ok(Metadata::Node(id)),
        }
    }

    pub(super) fn location(&self, index: usize) -> Result<Option<SourceLocation>> {
        let Some((record, function)) = self.metadata_record(index)? else { return Ok(None) };
        self.location_in(function, record.code, &record.fields)
    }

    /// The location that a record of `function`, or of the module, describes.
    #[inline]
    pub(super) fn location_in(
        &self,
        function: Option<u32>,
        code: u64,
        fields: &[u64],
    ) -> Result<Option<SourceLocation>> {
        let [line, column, scope, inlined_at] = match (code, fields) {
            (LOCATION, &[_, line, column, scope, inlined_at, ..]) => [line, column, scope, inlined_at],
            (INSTRUCTION_LOCATION, &[line, column, scope, inlined_at, ..]) => {
                [line, column, scope.wrapping_sub(1), inlined_at]
            }
            _ => return Ok(None),
        };
        let inlined_at = inlined_at.checked_sub(1).map(|number| self.metadata_id(function, number)).transpose()?;
        Ok(Some(SourceLocation {
            line: line as u32,
            column: column as u32,
            scope: self.metadata_id(function, scope)?,
            inlined_at,
        }))
    }

    /// The node `index`; an empty tuple for what is not a node.
    pub(super) fn node(&self, module: &Module, index: usize) -> Result<MetadataNode> {
        let Some((record, function)) = self.metadata_record(index)? else { return Ok(MetadataNode::default()) };
        let reference = |field: u64| {
            field
                .checked_sub(1)
                .map_or(Ok(Metadata::Null), |number| self.operand(module, self.metadata_id(function, number)?))
        };
        let mut fields = Fields(&record.fields);
        match record.code {
            VALUE | ARGUMENT_LIST => return Ok(MetadataNode::default()),
            NODE | DISTINCT_NODE => {
                let operands = fields.0.iter().map(|&field| reference(field)).collect::<Result<_>>()?;
                return Ok(MetadataNode { distinct: record.code == DISTINCT_NODE, ..MetadataNode::tuple(operands) });
            }
            _ => {}
        }
        let head = fields.next()?;
        let mut node =
            MetadataNode { distinct: head & 1 != 0 && record.code != INSTRUCTION_LOCATION, ..MetadataNode::default() };
        let kind = match record.code {
            LOCATION | INSTRUCTION_LOCATION => {
                let location = self.location(index)?.ok_or(Fault::SHORT_RECORD)?;
                node.add_field(Field::Line, number(location.line.into()));
                node.add_field(Field::Column, number(location.column.into()));
                node.add_field(Field::Scope, Metadata::Node(location.scope));
                location.inlined_at.into_iter().for_each(|call| node.add_field(Field::InlinedAt, Metadata::Node(call)));
                "DILocation"
            }
            EXPRESSION => {
                node.operands = debug_fields::expression(fields.0);
                "DIExpression"
            }
            ENUMERATOR => {
                let ([width, name], is_unsigned) = (fields.array()?, head & 2 != 0);
                let bits = fields.0.iter().take(2).rev().fold(0, |bits, &word| bits << 64 | u128::from(signed(word)));
                let spare = 128 - width.clamp(1, 128) as u32;
                let value = (bits << spare).cast_signed() >> spare;
                node.add_field(
                    Field::Name,
                    reference(name)
                        .map(|name| if name == Metadata::Null { Metadata::String([].into()) } else { name })?,
                );
                node.add_field(
                    Field::Value,
                    Metadata::number(if is_unsigned { bits } else { value.unsigned_abs() }, !is_unsigned && value < 0),
                );
                is_unsigned.then(|| node.add_field(Field::IsUnsigned, debug_fields::spell(Form::Bool, 1)));
                "DIEnumerator"
            }
            code => {
                let (kind, layout) = debug_fields::layout(code).ok_or(Fault::Unsupported("metadata record", code))?;
                let present = layout.iter().zip(fields.0).filter_map(|(&slot, &value)| {
                    slot.filter(|slot| value != 0 || slot.2 == Presence::Always)
                        .map(|(name, form, _)| (name, form, value))
                });
                node.operands.reserve_exact(present.clone().count());
                for (name, form, value) in present {
                    let value = match form {
                        Form::Reference
                            if value == 0 && matches!(name, Field::Name | Field::Filename | Field::Directory) =>
                        {
                            Metadata::String([].into())
                        }
                        Form::Reference => reference(value)?,
                        Form::Bound => bound(reference(value)?, true),
                        Form::Size(bit) if head & bit != 0 => bound(reference(value)?, false),
                        _ => debug_fields::spell(form, value),
                    };
                    if !matches!(form, Form::Size(_)) || value != number(0) {
                        node.add_field(name, value);
                    }
                }
                (code == NAMESPACE && head & 2 != 0)
                    .then(|| node.add_field(Field::ExportSymbols, debug_fields::spell(Form::Bool, 1)));
                kind
            }
        };
        Ok(MetadataNode { kind: kind.into(), ..node })
    }
}

/// `value` as a bare number if it is an integer constant.
fn bound(value: Metadata, is_signed: bool) -> Metadata {
    let Metadata::Constant(constant) = &value else { return value };
    match constant.as_int().zip(constant.ty.int_bits()).map(|(bits, width)| (bits, sign_extend(bits, width))) {
        Some((_, signed @ ..0)) if is_signed => Metadata::Number { magnitude: signed.unsigned_abs(), negative: true },
        Some((bits, _)) => number(bits),
        None => value,
    }
}
