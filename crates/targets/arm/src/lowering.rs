//! What the shared legaliser and selector are told about an ARM subtarget.

use tinsmith_codegen::lir::{Ty, Value};
use tinsmith_codegen::runtime::{Helper, Routine};
use tinsmith_codegen::select::Selector;
use tinsmith_codegen::{Arguments, Capabilities, Convention, Locations, Lowering, Param, Unsupported};
use tinsmith_ir::{Function, Global, Linkage, Type, Types};
use tinsmith_mir::{Inst, Operand, Reg, RegClass};

use crate::isa::{op, reg};
use crate::select::Thumb2;
use crate::{Features, Subtarget, runtime};

impl Lowering for Subtarget {
    fn capabilities(&self) -> Capabilities {
        let float = self.has(Features::VFP2);
        Capabilities {
            unaligned_access: !self.has(Features::STRICT_ALIGN),
            offsets: (-255, 4095),
            direct_calls: !self.has(Features::LONG_CALLS),
            signed_loads: true,
            copy_words: 16,
            divide: self.has(Features::DIVIDE),
            carry: true,
            wide_multiply: true,
            shift_out: true,
            rotate: true,
            leading_zeros: true,
            reverse_bits: true,
            reverse_bytes: true,
            jump_tables: true,
            float,
            double: float && self.has(Features::FP64),
            half_conversions: float && self.has(Features::FP16),
            fused_multiply_add: self.has(Features::VFP4),
            float_rounding: self.has(Features::FPV5),
            ..Capabilities::minimal(Ty::I32)
        }
    }

    fn assign_arguments(
        &self,
        types: &Types,
        convention: Convention,
        params: &[Param],
    ) -> Result<Arguments, Unsupported> {
        self.place_arguments(types, self.capabilities(), convention, params)
    }

    fn assign_result(&self, types: &Types, convention: Convention, ty: Type) -> Result<Option<Locations>, Unsupported> {
        self.place_result(types, self.capabilities(), convention, ty)
    }

    /// A linker turns a call of a missing weak function into nothing, but need not do so for a jump.
    fn allows_tail_call(&self, caller: &Function, callee: Option<&Global>) -> bool {
        caller.attributes.string("interrupt").is_none()
            && callee.is_none_or(|callee| callee.linkage != Linkage::ExternWeak)
    }

    fn helper(&self, routine: Routine) -> Option<Helper> {
        runtime::helper(routine)
    }

    fn register_class(&self, ty: Ty) -> RegClass {
        match ty {
            Ty::F32 => reg::SPR,
            Ty::F64 => reg::DPR,
            _ => reg::GPR,
        }
    }

    fn materialize(&self, selector: &mut Selector<'_>, to: Reg, value: Value) -> Inst {
        Thumb2::new(self, selector).constant(to, value)
    }

    fn call(&self, callee: Operand, is_tail: bool) -> Inst {
        let is_direct = matches!(callee, Operand::Symbol(_));
        Inst::new([[op::BLX, op::BL], [op::TAIL_R, op::TAIL]][usize::from(is_tail)][usize::from(is_direct)], &[callee])
    }

    fn ret(&self) -> Inst {
        Inst::new(op::RET, &[])
    }

    fn select(&self, selector: &mut Selector<'_>, value: Value) -> Result<(), Unsupported> {
        Thumb2::new(self, selector).select(value)
    }
}
