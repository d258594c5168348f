//! Constants. Records may refer to later ones, so they are kept as they are and built when something uses them.

use std::cell::Cell;

use tinsmith_ir::{
    BinaryOp, CastOp, Constant, ConstantExpr, ConstantKind, Flags, FloatKind, InlineAsm, IntPredicate, MAX_NESTING,
    Module, Type, TypeView,
};

use super::stream::{Fields, Record, signed, text};
use super::{Fault, Input, Result, entry};
use crate::limits::is_storable;
use crate::upgrade;

const SET_TYPE: u64 = 1;
pub const BLOCK_ADDRESS: u64 = 21;
/// Bitcode shares equal parts, so a small file can describe a huge constant.
const PART_LIMIT: u64 = 1 << 23;

#[derive(Debug)]
struct Entry {
    ty: Type,
    code: u64,
    fields: std::ops::Range<usize>,
}

/// The constants of a module or of one function.
#[derive(Debug, Default)]
pub struct Table {
    entries: Vec<Entry>,
    fields: Vec<u64>,
    current_type: Option<Type>,
}

impl Table {
    pub fn add(&mut self, types: &[Type], record: &Record) -> Result<()> {
        if record.code == SET_TYPE {
            self.current_type = Some(*entry(types, Fields(&record.fields).next()?)?);
        } else {
            let fields = self.fields.len()..self.fields.len() + record.fields.len();
            self.fields.extend_from_slice(&record.fields);
            self.entries.push(Entry { ty: self.current_type.unwrap_or(Type::I32), code: record.code, fields });
        }
        Ok(())
    }

    pub fn len(&self) -> u64 {
        self.entries.len() as u64
    }
}

/// Builds constants by value number.
pub struct Constants<'a> {
    input: &'a Input,
    module: &'a Module,
    /// A function's constants, and the number of the first.
    local: Option<(&'a Table, u64)>,
    parts_left: Cell<u64>,
}

pub fn binary_op(code: u64) -> Result<BinaryOp> {
    entry(BinaryOp::ALL, code).copied().map_err(|_| Fault::Unsupported("operator", code))
}

pub fn cast_op(code: u64) -> Result<CastOp> {
    use CastOp::*;
    const OPS: [CastOp; 14] = [
        Trunc,
        ZExt,
        SExt,
        FpToUi,
        FpToSi,
        UiToFp,
        SiToFp,
        FpTrunc,
        FpExt,
        PtrToInt,
        IntToPtr,
        Bitcast,
        AddrSpaceCast,
        PtrToAddr,
    ];
    entry(&OPS, code).copied().map_err(|_| Fault::Unsupported("conversion", code))
}

/// The flags that `bits` stand for on an instruction that may have `allowed`.
pub fn flags(allowed: Flags, bits: u64) -> Flags {
    let meanings: &[Flags] = match allowed {
        Flags::FAST => &[
            Flags::FAST,
            Flags::NNAN,
            Flags::NINF,
            Flags::NSZ,
            Flags::ARCP,
            Flags::CONTRACT,
            Flags::AFN,
            Flags::REASSOC,
        ],
        Flags::NO_WRAP => &[Flags::NUW, Flags::NSW],
        // `inbounds` implies `nusw`, which is then not spelled out.
        Flags::GEP if bits & 1 != 0 => &[Flags::INBOUNDS, Flags::INBOUNDS, Flags::NUW],
        Flags::GEP => &[Flags::INBOUNDS, Flags::NUSW, Flags::NUW],
        _ => &[allowed],
    };
    meanings.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0).map(|(_, flag)| *flag).collect()
}

impl<'a> Constants<'a> {
    pub fn new(input: &'a Input, module: &'a Module, local: Option<(&'a Table, u64)>) -> Self {
        Constants { input, module, local, parts_left: Cell::new(PART_LIMIT.max(2 * input.bytes.len() as u64)) }
    }

    /// The table and index of the constant `number`, which is not a global.
    fn locate(&self, number: u64) -> Result<(&'a Table, &'a Entry)> {
        let (table, first) = self
            .local
            .filter(|&(_, first)| number >= first)
            .unwrap_or((&self.input.constants, self.input.globals.len() as u64));
        Ok((table, entry(&table.entries, number - first)?))
    }

    pub fn ty(&self, number: u64) -> Result<Type> {
        match entry(&self.input.globals, number) {
            Ok(&global) => Ok(self.module[global].pointer_type()),
            Err(_) => Ok(self.locate(number)?.1.ty),
        }
    }

    pub fn get(&self, number: u64) -> Result<Constant> {
        self.build(number, MAX_NESTING)
    }

    fn spend(&self, parts: u64) -> Result<()> {
        self.parts_left.set(
            self.parts_left
                .get()
                .checked_sub(parts)
                .ok_or(Fault::Limit("the number of parts of constants", PART_LIMIT))?,
        );
        Ok(())
    }

    fn build(&self, number: u64, depth: u32) -> Result<Constant> {
        if let Ok(&global) = entry(&self.input.globals, number) {
            return self
                .spend(1)
                .map(|()| Constant { ty: self.module[global].pointer_type(), kind: ConstantKind::Global(global) });
        }
        let (table, &Entry { ty, code, ref fields }) = self.locate(number)?;
        let (mut fields, types) = (Fields(&table.fields[fields.clone()]), &self.module.types);
        self.spend(1 + fields.0.len() as u64 / 8 + u64::from(ty.int_bits().unwrap_or(0) / 256))?;
        let inner = |number| self.build(number, depth.checked_sub(1).ok_or(Fault::NESTING)?);
        let checked = |is_valid: bool, kind| if is_valid { Ok(Constant { ty, kind }) } else { Err(Fault::WRONG_TYPE) };
        let aggregate = |members: Vec<Constant>| {
            let is_typed = members.iter().zip(0..).all(|(member, index)| types.member(ty, index) == Some(member.ty));
            checked(
                is_typed && !ty.is_scalar() && members.len() as u64 == types.member_count(ty),
                ConstantKind::Aggregate(members.into()),
            )
        };
        let bytes = |bytes: Vec<u8>| {
            checked(
                types.view(ty) == TypeView::Array { element: Type::I8, len: bytes.len() as u64 },
                ConstantKind::Bytes(bytes.into()),
            )
        };
        match code {
            2 if is_storable(ty) || ty == Type::TOKEN => Ok(Constant::zero(ty)),
            3 | 26 => checked(is_storable(ty), if code == 3 { ConstantKind::Undef } else { ConstantKind::Poison }),
            4..=6 => {
                let lane = number_of(types.scalar_of(ty), code, fields.0).ok_or(Fault::WRONG_TYPE)?;
                types.as_vector(ty).map_or(Ok(lane.clone()), |(_, len)| {
                    self.spend(len.into()).and_then(|()| aggregate(vec![lane; len as usize]))
                })
            }
            7 => aggregate(fields.0.iter().map(|&member| inner(member)).collect::<Result<_>>()?),
            8 | 9 => bytes(fields.0.iter().map(|&byte| byte as u8).chain((code == 9).then_some(0)).collect()),
            22 => {
                let element = types
                    .member(ty, 0)
                    .filter(|element| element.is_int() || element.is_float())
                    .ok_or(Fault::WRONG_TYPE)?;
                self.spend(fields.0.len() as u64 * (1 + types.size_in_bits(element) / 256))?;
                aggregate(fields.0.iter().map(|&bits| Constant::from_words(element, &[bits])).collect())
            }
            10 => {
                let (op, lhs, rhs) = (binary_op(fields.next()?)?, inner(fields.next()?)?, inner(fields.next()?)?);
                checked(
                    true,
                    ConstantKind::Expr(Box::new(ConstantExpr::Binary {
                        op,
                        flags: flags(op.allowed_flags(), fields.or_zero()),
                        lhs,
                        rhs,
                    })),
                )
            }
            11 => fields.array().and_then(|[op, _, value]| Ok(upgrade::cast(cast_op(op)?, inner(value)?, ty))),
            13 => {
                let [condition, if_true, if_false] = fields.array()?.map(inner);
                upgrade::select(types, condition?, if_true?, if_false?)
                    .filter(|chosen| chosen.ty == ty)
                    .ok_or(Fault::Unsupported("constant record", 13))
            }
            17 => {
                let [_, lhs, rhs, predicate] = fields.array()?;
                let (lhs, rhs, predicate) =
                    (inner(lhs)?, inner(rhs)?, entry(IntPredicate::ALL, predicate.wrapping_sub(32)).ok());
                let compared = predicate.and_then(|&predicate| upgrade::compare(types, predicate, lhs, rhs));
                compared.filter(|_| ty == Type::I1).ok_or(Fault::Unsupported("constant record", 17))
            }
            12 | 20 | 24 | 31 | 32 => {
                let source = self.input.ty(fields.next()?)?;
                let bits = if let 12 | 20 = code {
                    u64::from(code == 20)
                } else {
                    fields.next()? & if code == 24 { 1 } else { 7 }
                };
                if code == 31 {
                    fields.next().and_then(|width| super::attributes::range(&mut fields, width))?;
                }
                let mut operands = fields.0.as_chunks().0.iter().map(|&[_, operand]| inner(operand));
                let (base, indices) = (operands.next().ok_or(Fault::SHORT_RECORD)??, operands.collect::<Result<_>>()?);
                checked(
                    true,
                    ConstantKind::Expr(Box::new(ConstantExpr::Gep {
                        source,
                        flags: flags(Flags::GEP, bits),
                        base,
                        indices,
                    })),
                )
            }
            BLOCK_ADDRESS => {
                let [_, function, block] = fields.array()?;
                let label = *self.input.label_numbers.get(&(function, block)).ok_or(Fault::BAD_REFERENCE)?;
                let function = *entry(&self.input.globals, function)?;
                checked(
                    ty.is_pointer() && self.module[function].as_function().is_some(),
                    ConstantKind::BlockAddress { function, label },
                )
            }
            27 | 29 => fields.array().and_then(|[_, global]| inner(global)),
            28 | 30 => {
                let bits = fields.take(1 + u64::from(code == 30))?[usize::from(code == 30)];
                let mut string = || fields.next().and_then(|length| text(fields.take(length)?));
                let [side_effects, align_stack, intel_dialect, can_unwind] = [1, 2, 4, 8].map(|bit| bits & bit != 0);
                let asm = InlineAsm {
                    template: string()?,
                    constraints: string()?,
                    side_effects,
                    align_stack,
                    intel_dialect,
                    can_unwind,
                };
                checked(ty.is_pointer(), ConstantKind::InlineAsm(Box::new(asm)))
            }
            _ => Err(Fault::Unsupported("constant record", code)),
        }
        .and_then(|constant| if constant.ty == ty { Ok(constant) } else { Err(Fault::WRONG_TYPE) })
    }
}

/// The scalar that an integer, wide integer or float record describes.
fn number_of(ty: Type, code: u64, fields: &[u64]) -> Option<Constant> {
    match (code, ty.float_kind(), fields) {
        (4, None, &[value]) if ty.int_bits()? <= 64 => Some(Constant::int(ty, signed(value))),
        (5, None, _) if ty.is_int() => {
            Some(Constant::from_words(ty, &fields.iter().map(|&word| signed(word)).collect::<Vec<_>>()))
        }
        (6, Some(FloatKind::X86Fp80), &[high, low]) => {
            Some(Constant::from_words(ty, &[high << 16 | low & 0xffff, high >> 48]))
        }
        (6, Some(_), _) => Some(Constant::from_words(ty, fields)),
        _ => None,
    }
}
