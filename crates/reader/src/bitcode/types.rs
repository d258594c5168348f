//! The type table.

use rustc_hash::FxHashMap;
use tinsmith_ir::{FloatKind, MAX_NESTING, TargetType, Type, Types};

use super::stream::{Fields, Record, text};
use super::{Fault, Result, entry};
use crate::limits::{is_storable, nesting};

#[derive(Default)]
pub struct TypeReader {
    pub table: Vec<Type>,
    /// The name for the next struct.
    name: String,
    depths: FxHashMap<Type, u32>,
}

impl TypeReader {
    fn list(&self, indices: &[u64], is_valid: fn(Type) -> bool) -> Result<Vec<Type>> {
        indices.iter().map(|&index| self.checked(index, is_valid)).collect()
    }

    fn checked(&self, index: u64, is_valid: fn(Type) -> bool) -> Result<Type> {
        Some(*entry(&self.table, index)?).filter(|&ty| is_valid(ty)).ok_or(Fault::WRONG_TYPE)
    }

    /// Only pointers refer to types that come later, and they no longer say what they point to.
    pub fn record(&mut self, types: &Types, record: &Record) -> Result<()> {
        let mut fields = Fields(&record.fields);
        let bounded = |what, value: u64, range: std::ops::RangeInclusive<u32>| {
            value.try_into().ok().filter(|value| range.contains(value)).ok_or(Fault::Limit(what, (*range.end()).into()))
        };
        let pointer = |space| bounded("an address space", space, 0..=0xff_ffff).map(Type::pointer);
        let ty = match record.code {
            1 => return Ok(()),
            2 => Type::VOID,
            3 => Type::FLOAT,
            4 => Type::DOUBLE,
            5 => Type::LABEL,
            7 => Type::int(bounded("an integer's width", fields.next()?, 1..=Type::MAX_INT_BITS)?),
            8 => pointer(record.fields.get(1).copied().unwrap_or(0))?,
            10 => Type::HALF,
            11 => {
                fields.array().and_then(|[len, element]| Ok(types.array(self.checked(element, is_storable)?, len)))?
            }
            12 => {
                let (len, element) = (
                    bounded("a vector's length", fields.next()?, 1..=Type::MAX_VECTOR_LEN)?,
                    self.checked(fields.next()?, Type::is_scalar)?,
                );
                if fields.or_zero() != 0 { types.scalable_vector(element, len) } else { types.vector(element, len) }
            }
            13 => Type::float(FloatKind::X86Fp80),
            14 => Type::float(FloatKind::Fp128),
            15 => Type::float(FloatKind::PpcFp128),
            16 => Type::METADATA,
            18 => {
                fields.next().and_then(|packed| Ok(types.structure(&self.list(fields.0, is_storable)?, packed != 0)))?
            }
            19 => return text(fields.0).map(|name| self.name = name),
            code @ (6 | 20) => {
                let name = Some(std::mem::take(&mut self.name))
                    .filter(|name| !name.is_empty())
                    .unwrap_or_else(|| self.table.len().to_string());
                let (ty, packed) = (types.named_struct(&name), fields.next()? != 0);
                if self.depths.contains_key(&ty) {
                    return Err(Fault::Malformed("a struct is defined twice"));
                }
                if code == 20 {
                    types.define_struct(ty, &self.list(fields.0, is_storable)?, packed);
                }
                ty
            }
            21 => {
                let (variadic, result) = (
                    fields.next()? != 0,
                    self.checked(fields.next()?, |ty| {
                        !ty.is_function() && !matches!(ty, Type::LABEL | Type::METADATA)
                    })?,
                );
                types.function(
                    result,
                    &self.list(fields.0, |ty| !ty.is_function() && !matches!(ty, Type::LABEL | Type::VOID))?,
                    variadic,
                )
            }
            22 => Type::TOKEN,
            23 => Type::float(FloatKind::BFloat),
            25 => pointer(fields.next()?)?,
            26 => {
                let parameters = fields.next().and_then(|count| self.list(fields.take(count)?, |_| true))?;
                let integers = fields.0.iter().map(|&integer| integer as u32).collect();
                types.target(TargetType { name: std::mem::take(&mut self.name), types: parameters, integers })
            }
            code => return Err(Fault::Unsupported("type record", code)),
        };
        let depth = nesting(types, ty, MAX_NESTING, &mut self.depths).ok_or(Fault::NESTING)?;
        self.depths.insert(ty, depth);
        self.table.push(ty);
        Ok(())
    }
}
