//! The target-independent intrinsics: which expansion each one gets.

use tinsmith_ir::BinaryOp::{self, Add, And, Mul, Shl, Sub, UDiv};
use tinsmith_ir::IntPredicate::{Sgt, Slt, Ugt, Ult};
use tinsmith_ir::Intrinsic::{self, *};
use tinsmith_ir::runtime_names::TRAP_FUNCTION;
use tinsmith_ir::{self as ir, Access, Align, Call, CallingConvention, FloatKind, Type};

use super::copy::{Area, Manner};
use super::float::kind_of;
use super::values::{Parts, Scalar};
use super::{Legalizer, Result};
use crate::lir::{Op, Special, Ty, Value};
use crate::runtime::Helper;
use crate::{IntrinsicCall, Unsupported};

/// The deepest frame that `llvm.frameaddress` and `llvm.returnaddress` walk to.
const DEEPEST_FRAME: u64 = 256;

impl Legalizer<'_> {
    pub fn intrinsic(&mut self, inst: ir::Value, intrinsic: Intrinsic, call: &Call<'_>) -> Result<Parts> {
        if intrinsic == Intrinsic::FakeUse && self.optimize && self.capabilities.policies.is_empty() {
            let kept: Vec<_> = call
                .args
                .iter()
                .filter(|&&it| self.body.ty(it).is_scalar())
                .map(|&it| self.parts_of(it))
                .collect::<Result<_>>()?;
            for part in kept.into_iter().flatten().filter(|&part| !self.lir.op(part).is_floating()).collect::<Parts>() {
                self.lir.append(Op::Special(crate::lir::Special::Barrier), Ty::None, &[part]);
            }
        }
        if intrinsic.is_marker() {
            return Ok(Parts::new());
        }
        let (ty, args, body) = (self.body.ty(inst), call.args, self.body);
        let immediate = |index: usize| args.get(index).and_then(|&arg| body.as_int(arg)).unwrap_or(0);
        let word = self.capabilities.word;
        Ok(match intrinsic {
            Intrinsic::EhTypeidFor => self.selector_of(args[0]),
            Expect
            | ExpectWithProbability
            | ThreadlocalAddress
            | SsaCopy
            | LaunderInvariantGroup
            | StripInvariantGroup
            | ArithmeticFence
            | Annotation
            | PtrAnnotation => self.parts_of(args[0])?,
            IsConstant => self.int(1, self.is_plain_constant(args[0]).into()).parts,
            Objectsize => self.int(self.capabilities.width_of(ty), if immediate(1) != 0 { 0 } else { -1 }).parts,
            AllowRuntimeCheck | AllowUbsanCheck => self.int(1, 1).parts,
            InvariantStart | GetDynamicAreaOffset => self.int(self.capabilities.width_of(ty), 0).parts,
            Memset if matches!(self.body.op(args[1]), ir::Op::Undef) && immediate(3) == 0 => Parts::new(),
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => {
                let area = |this: &mut Self, index: usize| {
                    Ok(Area {
                        address: this.address_of(args[index])?,
                        align: call.arg(index).align().unwrap_or(Align::ONE),
                    })
                };
                let must_inline = matches!(intrinsic, MemcpyInline | MemsetInline);
                let manner = Manner { may_overlap: intrinsic == Memmove, volatile: immediate(3) != 0, must_inline };
                let (to, length) = (area(self, 0)?, self.word(args[2])?);
                // Every operand must be at hand first: the address of a thread-local variable may take a call too.
                let is_last = call.tail == Some(ir::TailKind::Tail) && self.may_jump_to(inst, call, None);
                if matches!(intrinsic, Memset | MemsetInline) {
                    let byte = self.scalar(args[1])?;
                    self.helper_is_last = is_last;
                    self.fill_block(to, &byte, length, manner)?;
                } else {
                    let from = area(self, 1)?;
                    self.helper_is_last = is_last;
                    self.copy_block(to, from, length, manner)?;
                }
                self.helper_is_last = false;
                Parts::new()
            }
            VaEnd => Parts::new(),
            EhUnwindInit => {
                self.lir.machine.frame.saves_all_registers = true;
                Parts::new()
            }
            VaStart | VaCopy => {
                let (list, access) = (self.single(args[0])?, Access::plain(self.module.types.abi_align(Type::PTR)));
                let next = match args.get(1) {
                    Some(&source) => self.single(source).and_then(|source| self.load(Type::PTR, source, access))?,
                    None => self.entry.variadic_arguments.into_iter().collect(),
                };
                self.store(Type::PTR, &next, list, access)?;
                Parts::new()
            }
            Stackaddress => self.special(Special::StackSave, word, &[]),
            Stacksave => self.save_stack(),
            Stackrestore => self.restore_stack(args[0])?,
            Returnaddress if immediate(0) == 0 => {
                self.lir.machine.frame.takes_return_address = true;
                self.special(Special::ReturnAddress, word, &[])
            }
            Frameaddress | Returnaddress if immediate(0) <= DEEPEST_FRAME => {
                self.lir.machine.frame.wants_frame_pointer = true;
                let own = self.special(Special::FrameAddress, word, &[]);
                let frame = (0..immediate(0)).fold(own, |frame, _| self.special(Special::CallerFrame, word, &frame));
                if intrinsic == Frameaddress { frame } else { self.special(Special::SavedReturnAddress, word, &frame) }
            }
            ThreadPointer => Parts::from_slice(&[self.thread_pointer()?]),
            Prefetch => {
                let address = self.single(args[0])?;
                self.special(
                    Special::Prefetch { write: immediate(1) != 0, data: immediate(3) != 0 },
                    Ty::None,
                    &[address],
                )
            }
            ClearCache => {
                let bounds = [(Type::PTR, self.scalar(args[0])?), (Type::PTR, self.scalar(args[1])?)];
                self.call_helper(Helper::c("__clear_cache"), &bounds, Type::VOID)?
            }
            Trap | Ubsantrap | Debugtrap
                if let Some(name) = call.attributes.string(TRAP_FUNCTION).filter(|name| !name.is_empty()) =>
            {
                let kind = args.first().map(|_| (Type::I32, self.int(32, immediate(0) as i64)));
                self.call_symbol(self.declared(name)?, CallingConvention::C, kind.as_slice(), Type::VOID)?
            }
            Trap | Ubsantrap => self.special(Special::Trap, Ty::None, &[]),
            Debugtrap => self.special(Special::DebugTrap, Ty::None, &[]),
            LoadRelative => {
                let (base, offset) = (self.scalar(args[0])?, self.scalar(args[1])?);
                let offset = self.resize(&offset, base.width, true);
                let entry = self.arithmetic(Add, &base, &offset).low();
                let distance =
                    Scalar { parts: self.load(Type::I32, entry, Access::plain(Align::from_log2(2)))?, width: 32 };
                let distance = self.resize(&distance, base.width, true);
                self.arithmetic(Add, &base, &distance).parts
            }
            SaddWithOverflow | UaddWithOverflow | SsubWithOverflow | UsubWithOverflow | SmulWithOverflow
            | UmulWithOverflow | Sincos | Frexp | Modf => self.intrinsic_with_two_results(ty, intrinsic, args)?,
            _ if (MaskedLoad..=MaskedCompressstore).contains(&intrinsic) => self.masked_access(intrinsic, call)?,
            _ if (VectorReduceAdd..=GetActiveLaneMask).contains(&intrinsic) => {
                self.across_lanes(ty, intrinsic, args)?
            }
            Ctpop if let Some(count) = self.count_true_lanes(args[0]) => count,
            Minnum | Maxnum if let Some(kind) = self.compares_inline(ty, body.flags(inst)) => {
                let may_be_nan = !body.flags(inst).contains(ir::Flags::NNAN);
                self.map_lanes(ty, args, |this, x| {
                    this.pick_float(intrinsic == Maxnum, may_be_nan, kind, &x[0], &x[1])
                })?
            }
            _ if intrinsic.is_pure() => {
                let (first, result) = (self.module.types.scalar_of(body.ty(args[0])), self.module.types.scalar_of(ty));
                self.map_lanes(ty, args, |this, x| this.scalar_intrinsic(intrinsic, first, result, x))?
            }
            _ => self.target_intrinsic(ty, intrinsic, call)?,
        })
    }

    /// Hands a call to the target, with each vector that can be packed in registers.
    fn target_intrinsic(&mut self, ty: Type, intrinsic: Intrinsic, call: &Call<'_>) -> Result<Parts> {
        let (body, types) = (self.body, &self.module.types);
        let name = call
            .direct
            .map_or_else(|| format!("llvm.{}", intrinsic.keyword()), |callee| self.module[callee].name.clone());
        let value_of = |&arg: &ir::Value| match body.ty(arg) {
            Type::METADATA => Ok(Parts::new()),
            ty if self.shape_of(ty).is_some() => self.registers(arg),
            _ => self.parts_of(arg),
        };
        let values = call.args.iter().map(value_of).collect::<Result<Vec<_>>>()?;
        self.part_count(ty)?;
        let members: Vec<Type> = match ty.is_struct() {
            true => (0..types.member_count(ty)).filter_map(|index| types.member(ty, index)).collect(),
            false => vec![ty],
        };
        let types_of = |&member: &Type| match self.packed_registers(member) {
            Some((ty, count)) => Ok((0..count).map(|_| ty).collect()),
            None => self.part_types(member),
        };
        let results = members.iter().map(types_of).collect::<Result<Vec<_>>>()?;
        let all: Vec<Ty> = results.iter().flatten().copied().collect();
        let site = IntrinsicCall {
            lir: &mut self.lir,
            source: (self.module, body),
            caller: self.module.function(self.id),
            name: &name,
            call,
            args: &values,
            results: &all,
        };
        let Some(returned) = self.target.intrinsic(site)? else {
            return Unsupported::error(format!("intrinsic '{name}'"));
        };
        let (mut rest, mut parts) = (&returned[..], Parts::new());
        for (member, types) in members.into_iter().zip(results) {
            let own;
            (own, rest) = rest.split_at(types.len().min(rest.len()));
            match (self.shape_of(member), self.current) {
                (Some(_), Some(inst)) if member == ty => self.define_packed(inst, own.into()),
                (Some(_), _) => parts.extend(self.loosen_registers(member, own)),
                (None, _) => parts.extend_from_slice(own),
            }
        }
        Ok(parts)
    }

    pub(super) fn special(&mut self, special: Special, ty: Ty, args: &[Value]) -> Parts {
        let value = self.lir.append(Op::Special(special), ty, args);
        (ty != Ty::None).then_some(value).into_iter().collect()
    }

    /// Whether `value` is a constant that does not depend on where anything is placed.
    fn is_plain_constant(&self, value: ir::Value) -> bool {
        let mut is_plain = true;
        let mut check = |part: &ir::Constant| {
            is_plain &= !matches!(part.kind, ir::ConstantKind::Global(_) | ir::ConstantKind::BlockAddress { .. })
        };
        self.body.to_constant(value).map(|constant| constant.walk(&mut check)).is_some() && is_plain
    }

    /// An intrinsic that works lane by lane. Its first operand has the scalar type `first`.
    pub fn scalar_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        first: Type,
        result: Type,
        x: &[Scalar],
    ) -> Result<Scalar> {
        let width = self.capabilities.width_of(result);
        let signed = matches!(
            intrinsic,
            SaddSat | SsubSat | SshlSat | SmulFix | SmulFixSat | SdivFix | SdivFixSat | Scmp | FptosiSat
        );
        let last = x.last().and_then(|last| self.constant_of(last)).unwrap_or(0);
        let value = match intrinsic {
            Abs => self.absolute(&x[0]),
            Smax => self.pick(Sgt, &x[0], &x[1]),
            Smin => self.pick(Slt, &x[0], &x[1]),
            Umax => self.pick(Ugt, &x[0], &x[1]),
            Umin => self.pick(Ult, &x[0], &x[1]),
            Scmp | Ucmp => self.three_way(signed, &x[0], &x[1], width),
            Bswap | Bitreverse => self.reverse(&x[0], intrinsic == Bitreverse),
            Ctpop => self.count_ones(&x[0]),
            Ctlz => self.leading_zeros(&x[0]),
            Cttz => self.trailing_zeros(&x[0]),
            Fshl | Fshr => self.funnel_shift(intrinsic == Fshl, &x[0], &x[1], &x[2])?,
            Clmul => self.check_product_width(Mul, 8 * width).map(|()| self.carryless_product(&x[0], &x[1]))?,
            SaddSat | UaddSat => self.saturating(Add, signed, &x[0], &x[1])?,
            SsubSat | UsubSat => self.saturating(Sub, signed, &x[0], &x[1])?,
            SshlSat | UshlSat => self.saturating(Shl, signed, &x[0], &x[1])?,
            SmulFix | UmulFix | SmulFixSat | UmulFixSat | SdivFix | UdivFix | SdivFixSat | UdivFixSat => {
                let saturates = matches!(intrinsic, SmulFixSat | UmulFixSat | SdivFixSat | UdivFixSat);
                self.fixed_point(
                    if intrinsic < SdivFix { Mul } else { UDiv },
                    signed,
                    saturates,
                    &x[0],
                    &x[1],
                    (last as u32).min(width),
                )?
            }
            Ptrmask => {
                let mask = self.resize(&x[1], width, true);
                self.arithmetic(And, &x[0], &mask)
            }
            IsFpclass => Scalar::truth(self.is_in_class(kind_of(first)?, &x[0], last)),
            FptosiSat | FptouiSat => self.float_to_int_saturating(kind_of(first)?, &x[0], width, signed)?,
            ConvertToFp16 => {
                let half = self.float_resize(kind_of(first)?, FloatKind::Half, &x[0])?;
                self.float_bits(&half)
            }
            ConvertFromFp16 => self.float_resize(FloatKind::Half, kind_of(result)?, &x[0])?,
            _ => self.math(intrinsic, kind_of(first)?, x, result)?,
        };
        Ok(self.finish(value))
    }

    fn intrinsic_with_two_results(&mut self, ty: Type, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<Parts> {
        let types = &self.module.types;
        let shape = self.body.ty(args[0]);
        let second_type = types.scalar_of(types.member(ty, 1).unwrap_or(Type::I1));
        let mut seconds = Parts::new();
        let mut firsts = self.map_lanes(shape, args, |this, x| {
            let arithmetic: Option<(BinaryOp, bool)> = match intrinsic {
                SaddWithOverflow | UaddWithOverflow => Some((Add, intrinsic == SaddWithOverflow)),
                SsubWithOverflow | UsubWithOverflow => Some((Sub, intrinsic == SsubWithOverflow)),
                SmulWithOverflow | UmulWithOverflow => Some((Mul, intrinsic == SmulWithOverflow)),
                _ => None,
            };
            let [first, second] = match arithmetic {
                Some((op, signed)) => {
                    this.with_overflow(op, signed, &x[0], &x[1]).map(|(result, flag)| [result, Scalar::truth(flag)])?
                }
                None => this.math_pair(intrinsic, kind_of(types.scalar_of(shape))?, &x[0], second_type)?,
            };
            seconds.extend(second.parts);
            Ok(first)
        })?;
        firsts.extend(seconds);
        Ok(firsts)
    }
}
