//! Instruction records. Each arm is headed by the name that `LLVMBitCodes.h` gives its code.

use smallvec::{SmallVec, smallvec};
use tinsmith_ir::{
    Access, AtomicOrdering, BinaryOp, Block, CallInfo, CallingConvention, ConstantKind, Flags, FloatOp, FloatPredicate,
    IntPredicate, Op, RmwOp, Span, SyncScope, TailKind, Type,
};

use super::constants::{binary_op, cast_op, flags};
use super::function::{BodyReader, Operand};
use super::globals::alignment;
use super::stream::{Fields, signed};
use super::{Fault, Result, entry, optional_entry};
use crate::limits::is_storable;
use crate::upgrade;

type Operands = SmallVec<[Operand; 4]>;

const INVOKE: u64 = 13;
const CALL: u64 = 34;
const CALL_BRANCH: u64 = 57;

fn ordering(code: u64) -> Result<Option<AtomicOrdering>> {
    Ok(optional_entry(AtomicOrdering::ALL, code)?.copied())
}

fn access(align: u64, volatile: u64, order: u64, scope: u64) -> Result<Access> {
    let ordering = ordering(order)?;
    let scope = if ordering.is_some() && scope == 0 { SyncScope::SingleThread } else { SyncScope::System };
    Ok(Access { align: alignment(align)?.unwrap_or_default(), volatile: volatile != 0, ordering, scope })
}

fn rmw_op(code: u64) -> Result<RmwOp> {
    use RmwOp::*;
    #[rustfmt::skip]
    const OPS: [RmwOp; 21] = [
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin, FAdd, FSub, FMax, FMin, UIncWrap, UDecWrap, USubCond,
        USubSat, FMaximum, FMinimum,
    ];
    entry(&OPS, code).copied().map_err(|_| Fault::Unsupported("atomic operation", code))
}

impl BodyReader<'_> {
    fn targets(&mut self, numbers: impl IntoIterator<Item = u64>) -> Result<Span> {
        let blocks = numbers.into_iter().map(|number| self.block(number)).collect::<Result<SmallVec<[Block; 4]>>>()?;
        Ok(self.body.block_list(&blocks))
    }

    fn value_type(&self, fields: &mut Fields<'_>) -> Result<Type> {
        Some(self.input.ty(fields.next()?)?).filter(|&ty| is_storable(ty) || ty == Type::TOKEN).ok_or(Fault::WRONG_TYPE)
    }

    /// Two operands of one type.
    #[inline]
    fn pair(&self, fields: &mut Fields<'_>) -> Result<[Operand; 2]> {
        let first = self.typed(fields)?;
        Ok([first, self.untyped(fields, first.ty)?])
    }

    fn index_path(&mut self, aggregate: Type, fields: Fields<'_>) -> Result<(Span, Type)> {
        let path: SmallVec<[u32; 4]> = fields.0.iter().map(|&index| index as u32).collect();
        let member =
            self.module.types.member_at(aggregate, &path).filter(|_| !path.is_empty()).ok_or(Fault::WRONG_TYPE)?;
        Ok((self.body.index_list(&path), member))
    }

    pub fn instruction(&mut self, code: u64, mut fields: Fields<'_>) -> Result<()> {
        let (types, f) = (&self.module.types, &mut fields);
        let boolean = |shape: Type| types.with_scalar(shape, Type::I1);
        // The flags that a last field may give, if there is one.
        let mut allowed = Flags::empty();
        let (op, ty, operands): (Op, Type, Operands) = match code {
            // BINOP
            2 => {
                let ([lhs, rhs], op) = (self.pair(f)?, binary_op(f.next()?)?);
                let float = [
                    (BinaryOp::Add, FloatOp::Add),
                    (BinaryOp::Sub, FloatOp::Sub),
                    (BinaryOp::Mul, FloatOp::Mul),
                    (BinaryOp::SDiv, FloatOp::Div),
                    (BinaryOp::SRem, FloatOp::Rem),
                ];
                let float =
                    float.into_iter().filter(|_| types.scalar_of(lhs.ty).is_float()).find(|&(int, _)| int == op);
                allowed = float.map_or(op.allowed_flags(), |_| Flags::FAST);
                (float.map_or(Op::Binary(op), |(_, op)| Op::FloatBinary(op)), lhs.ty, smallvec![lhs, rhs])
            }
            // CAST
            3 => {
                let (value, ty, op) = (self.typed(f)?, self.value_type(f)?, cast_op(f.next()?)?);
                allowed = op.allowed_flags();
                (Op::Cast(op), ty, smallvec![value])
            }
            // EXTRACTELT
            6 => self.typed(f).and_then(|vector| {
                Ok((Op::ExtractElement, types.scalar_of(vector.ty), smallvec![vector, self.typed(f)?]))
            })?,
            // INSERTELT
            7 => {
                let vector = self.typed(f)?;
                (
                    Op::InsertElement,
                    vector.ty,
                    smallvec![vector, self.untyped(f, types.scalar_of(vector.ty))?, self.typed(f)?],
                )
            }
            // SHUFFLEVEC
            8 => {
                let ([lhs, rhs], mask) = (self.pair(f)?, self.constants().get(self.typed(f)?.number)?);
                let lane = |index| match mask.member(types, index)?.kind {
                    ConstantKind::Int(lane) => Some(lane as u32),
                    _ => Some(u32::MAX),
                };
                let lanes: Option<Vec<u32>> = (0..types.member_count(mask.ty)).map(lane).collect();
                let lanes = lanes.filter(|_| mask.ty.is_vector() && lhs.ty.is_vector()).ok_or(Fault::WRONG_TYPE)?;
                (
                    Op::ShuffleVector(self.body.index_list(&lanes)),
                    types.with_scalar(mask.ty, types.scalar_of(lhs.ty)),
                    smallvec![lhs, rhs],
                )
            }
            // RET
            10 => (Op::Ret, Type::VOID, if f.is_empty() { smallvec![] } else { smallvec![self.typed(f)?] }),
            // BR
            11 if f.0.len() == 1 => (Op::Jump(self.targets(f.array::<1>()?)?), Type::VOID, smallvec![]),
            11 => (Op::Branch(self.targets(f.array::<2>()?)?), Type::VOID, smallvec![self.untyped(f, Type::I1)?]),
            // SWITCH
            12 => {
                let ty = self.value_type(f)?;
                let (value, default, cases) = (self.untyped(f, ty)?, f.next()?, f.0.as_chunks().0);
                let targets = self.targets([default].into_iter().chain(cases.iter().map(|&[_, target]| target)))?;
                (
                    Op::Switch(targets),
                    Type::VOID,
                    [value].into_iter().chain(cases.iter().map(|&[number, _]| Operand { number, ty })).collect(),
                )
            }
            INVOKE | CALL | CALL_BRANCH => return self.call(code, fields),
            // UNREACHABLE
            15 => (Op::Unreachable, Type::VOID, smallvec![]),
            // PHI
            16 => {
                let (ty, next) = (self.value_type(f)?, self.next_number());
                let (incoming, rest) = f.0.as_chunks();
                (allowed, f.0) = (Flags::FAST, rest);
                let values = incoming
                    .iter()
                    .map(|&[distance, _]| Operand { number: next.wrapping_sub(signed(distance)), ty })
                    .collect();
                (Op::Phi(self.targets(incoming.iter().map(|&[_, from]| from))?), ty, values)
            }
            // ALLOCA
            19 => {
                let (allocated, count_type, [number, bits]) = (self.value_type(f)?, self.value_type(f)?, f.array()?);
                let align =
                    alignment(bits & 0x1f | (bits >> 8 & 7) << 5)?.unwrap_or_else(|| types.preferred_align(allocated));
                (
                    Op::Alloca(allocated, align),
                    Type::pointer(f.or_zero() as u32 & 0xff_ffff),
                    smallvec![Operand { number, ty: count_type }],
                )
            }
            // LOAD and LOADATOMIC
            20 | 41 => {
                let (address, ty, [align, volatile]) = (self.typed(f)?, self.value_type(f)?, f.array()?);
                (Op::Load(access(align, volatile, f.or_zero(), f.or_zero())?), ty, smallvec![address])
            }
            // VAARG
            23 => self
                .value_type(f)
                .and_then(|ty| Ok((self.untyped(f, ty)?, self.value_type(f)?)))
                .map(|(list, ty)| (Op::VaArg, ty, smallvec![list]))?,
            // EXTRACTVAL
            26 => {
                let aggregate = self.typed(f)?;
                self.index_path(aggregate.ty, *f)
                    .map(|(path, member)| (Op::ExtractValue(path), member, smallvec![aggregate]))?
            }
            // INSERTVAL
            27 => {
                let (aggregate, value) = (self.typed(f)?, self.typed(f)?);
                (Op::InsertValue(self.index_path(aggregate.ty, *f)?.0), aggregate.ty, smallvec![aggregate, value])
            }
            // CMP2
            28 => {
                let ([lhs, rhs], predicate) = (self.pair(f)?, f.next()?);
                let op = match predicate.checked_sub(32) {
                    Some(index) => Op::ICmp(*entry(IntPredicate::ALL, index)?),
                    None => Op::FCmp(*entry(FloatPredicate::ALL, predicate)?),
                };
                allowed = if matches!(op, Op::ICmp(_)) { Flags::SAMESIGN } else { Flags::FAST };
                (op, boolean(lhs.ty), smallvec![lhs, rhs])
            }
            // VSELECT
            29 => {
                let [if_true, if_false] = self.pair(f)?;
                allowed = Flags::FAST;
                (Op::Select, if_true.ty, smallvec![self.typed(f)?, if_true, if_false])
            }
            // INDIRECTBR
            31 => {
                let address = self.value_type(f).and_then(|ty| self.untyped(f, ty))?;
                (Op::IndirectBr(self.targets(f.0.iter().copied())?), Type::VOID, smallvec![address])
            }
            // FENCE
            36 => {
                let fence = f.array().and_then(|[order, scope]| access(0, 0, order, scope))?;
                (Op::Fence(fence.ordering.ok_or(Fault::BAD_REFERENCE)?, fence.scope), Type::VOID, smallvec![])
            }
            // RESUME
            39 => (Op::Resume, Type::VOID, smallvec![self.typed(f)?]),
            // GEP
            43 => {
                let (bits, source, mut operands) =
                    (f.next()?, self.value_type(f)?, Operands::from_slice(&[self.typed(f)?]));
                while !f.is_empty() {
                    operands.push(self.typed(f)?);
                }
                let ty = types.gep_result(operands[0].ty, operands[1..].iter().map(|index| index.ty));
                return self.emit(Op::Gep(source), ty, &operands, flags(Flags::GEP, bits));
            }
            // STORE and STOREATOMIC
            44 | 45 => {
                let (address, value, [align, volatile]) = (self.typed(f)?, self.typed(f)?, f.array()?);
                (Op::Store(access(align, volatile, f.or_zero(), f.or_zero())?), Type::VOID, smallvec![value, address])
            }
            // CMPXCHG
            46 => {
                let (address, [expected, new], [volatile, success, scope, failure, weak, align]) =
                    (self.typed(f)?, self.pair(f)?, f.array()?);
                let op = Op::CmpXchg {
                    access: access(align, volatile, success, scope)?,
                    failure: ordering(failure)?.ok_or(Fault::BAD_REFERENCE)?,
                    weak: weak != 0,
                };
                (
                    op,
                    types.structure(
                        &[Some(new.ty).filter(|ty| ty.is_scalar()).ok_or(Fault::WRONG_TYPE)?, Type::I1],
                        false,
                    ),
                    smallvec![address, expected, new],
                )
            }
            // LANDINGPAD
            47 => {
                let (ty, [cleanup, count]) = (self.value_type(f)?, f.array()?);
                (
                    Op::LandingPad { cleanup: cleanup != 0 },
                    ty,
                    (0..count).map(|_| f.next().and_then(|_| self.typed(f))).collect::<Result<_>>()?,
                )
            }
            // UNOP
            56 => {
                let (value, _) = (self.typed(f)?, f.next()?);
                allowed = Flags::FAST;
                (Op::FNeg, value.ty, smallvec![value])
            }
            // FREEZE
            58 => self.typed(f).map(|value| (Op::Freeze, value.ty, smallvec![value]))?,
            // ATOMICRMW
            59 => {
                let (address, value, [op, volatile, order, scope, align]) =
                    (self.typed(f)?, self.typed(f)?, f.array()?);
                (
                    Op::AtomicRmw(rmw_op(op)?, access(align, volatile, order, scope)?),
                    value.ty,
                    smallvec![address, value],
                )
            }
            _ => return Err(Fault::Unsupported("instruction record", code)),
        };
        let bits = f.or_zero();
        self.emit(op, ty, &operands, if bits == 0 { Flags::empty() } else { flags(allowed, bits) })
    }

    fn call(&mut self, code: u64, mut fields: Fields<'_>) -> Result<()> {
        let (input, f) = (self.input, &mut fields);
        let (list, bits) = (optional_entry(&input.attribute_lists, f.next()?)?, f.next()?);
        let has = |bit: u32| code == CALL && bits >> bit & 1 != 0;
        let fast_math = flags(Flags::FAST, if has(17) { f.next()? } else { 0 });
        let tail = [(14, TailKind::MustTail), (16, TailKind::NoTail), (0, TailKind::Tail)]
            .into_iter()
            .find(|&(bit, _)| has(bit))
            .map(|(_, kind)| kind);
        let convention = CallingConvention((bits >> u32::from(code != INVOKE)) as u16 & 0x3ff);
        let targets: SmallVec<[u64; 2]> = match code {
            INVOKE => f.take(2)?.into(),
            CALL_BRANCH => f.array().and_then(|[default, count]| Ok([&[default], f.take(count)?].concat().into()))?,
            _ => smallvec![],
        };
        let function_type = Some(input.ty(f.next()?)?).filter(|ty| ty.is_function()).ok_or(Fault::WRONG_TYPE)?;
        let (signature, callee) = (self.module.types.signature(function_type), self.typed(f)?);
        let mut operands: Operands = smallvec![callee];
        for &ty in &signature.params {
            operands.push(self.untyped(f, ty)?);
        }
        while !f.is_empty() {
            operands.push(self.typed(f)?);
        }

        let intrinsic =
            entry(&input.globals, callee.number).ok().and_then(|&id| self.module[id].as_function()?.intrinsic);
        if let Some(kind) = intrinsic.and_then(upgrade::debug_kind).filter(|_| code == CALL) {
            let record =
                self.describe(kind, &operands[1..].iter().map(|operand| operand.number).collect::<Vec<_>>(), None)?;
            self.waiting.push(record);
            return Ok(());
        }
        let mut arg_attributes: SmallVec<[_; 8]> =
            list.iter().flat_map(|list| &list.params).take(operands.len() - 1).cloned().collect();
        arg_attributes.resize(operands.len() - 1, Default::default());
        let bundles = self.bundles.drain(..).map(|(bundle, more)| (operands.extend(more), bundle).1).collect();
        let (attributes, result_attributes) =
            list.map(|list| (list.function.clone(), list.result.clone())).unwrap_or_default();
        let site = self.body.call_site(
            CallInfo { function_type, convention, tail, intrinsic, attributes, result_attributes, bundles },
            &arg_attributes,
        );
        let op = match code {
            INVOKE => Op::Invoke(site, self.targets(targets)?),
            CALL_BRANCH => Op::CallBr(site, self.targets(targets)?),
            _ => Op::Call(site),
        };
        self.emit(op, signature.result, &operands, fast_math)
    }
}
