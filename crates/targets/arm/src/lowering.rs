//! What the shared legaliser and selector are told about an ARM subtarget.

use tinsmith_codegen::lir::{self, Ty, Value};
use tinsmith_codegen::runtime::{Helper, Routine};
use tinsmith_codegen::select::Selector;
use tinsmith_codegen::{
    Abi, Arguments, AsmPlace, AtomicRequest, Convention, CustomLowering, InlineAssembly, InstructionSelection,
    IntrinsicCall, Locations, Param, RuntimeLibrary, Shuffle, Unsupported, exceptions,
};
use tinsmith_ir::{
    AtomicOrdering, Attr, BinaryOp, CallingConvention, Function, Global, GlobalId, Linkage, Module, TlsModel, Type,
    Types, runtime_names,
};
use tinsmith_mir::{Inst, Operand, Reg, RegClass, Units};

use crate::isa::{Mode, op, reg};
use crate::select::Thumb2;
use crate::templates::{self, Parts, atomics, secure_call};
use crate::{Features, Subtarget, assembler, model, protection, runtime};

impl Abi for Subtarget {
    fn assign_arguments(
        &self,
        types: &Types,
        convention: Convention,
        params: &[Param],
    ) -> Result<Arguments, Unsupported> {
        self.place_arguments(types, model::value_parts(self), convention, params)
    }

    fn assign_result(&self, types: &Types, convention: Convention, ty: Type) -> Result<Option<Locations>, Unsupported> {
        self.place_result(types, model::value_parts(self), convention, ty)
    }

    fn passed_vector(&self, types: &Types, vector: Type) -> Option<Type> {
        self.whole_vector(types, vector)
    }

    /// A linker turns a call of a missing weak function into nothing, but need not do so for a jump.
    fn allows_tail_call(&self, caller: &Function, callee: Option<&Global>) -> bool {
        // A signature takes r12 until the jump, so that can hold neither the callee nor a static chain.
        let has_chain = |callee: &Function| callee.param_attributes.iter().any(|param| param.has(Attr::Nest));
        let may_need_ip =
            || self.has(Features::LONG_CALLS) || callee.and_then(Global::as_function).is_none_or(has_chain);
        self.mode() != Mode::Thumb1
            && !(caller.attributes.is_on(protection::SIGNS) && may_need_ip())
            && ["interrupt", "cmse_nonsecure_entry", "stackrealign"]
                .iter()
                .all(|name| caller.attributes.string(name).is_none())
            && caller.attributes.align_stack().is_none()
            && callee.is_none_or(|callee| callee.linkage != Linkage::ExternWeak)
    }

    /// Thumb-1 has no branch that reaches far enough.
    fn tail_call_scratch(&self) -> Units {
        if self.mode() == Mode::Thumb1 { reg::units(reg::IP) } else { Units::NONE }
    }

    fn callee_pops(&self, convention: Convention) -> bool {
        let is_guaranteed = self.guarantees_tail_calls && convention.id == CallingConvention::FAST;
        !convention.variadic
            && (is_guaranteed || matches!(convention.id, CallingConvention::TAIL | CallingConvention::SWIFT_TAIL))
    }

    fn has_untrusted_callers(&self, function: &Function) -> bool {
        function.attributes.string("cmse_nonsecure_entry").is_some()
    }

    fn is_guarded_call(&self, call: &tinsmith_ir::Call<'_>) -> bool {
        call.attributes.string(secure_call::ATTRIBUTE).is_some()
    }

    fn guarded_call(
        &self,
        lir: &mut lir::Function,
        info: &lir::CallInfo,
        values: &[Value],
    ) -> Result<Parts, Unsupported> {
        secure_call::lower(self, lir, info, values)
    }
}

impl RuntimeLibrary for Subtarget {
    fn helper(&self, routine: Routine) -> Option<Helper> {
        runtime::helper(self, routine).inspect(|helper| debug_assert!(runtime_names::is_runtime_name(helper.name)))
    }

    fn thread_pointer(&self, lir: &mut lir::Function) -> Option<Value> {
        templates::thread_pointer(self, lir)
    }

    fn is_found_by_call(&self, module: &Module, thread_local: GlobalId) -> bool {
        matches!(tls_model(*self, module, thread_local), TlsModel::GeneralDynamic | TlsModel::LocalDynamic)
    }

    fn exception_registers(&self) -> Option<&'static [tinsmith_mir::PhysReg]> {
        Some(const { &[reg::r(0), reg::r(1)] })
    }

    fn resume_helper(&self, module: &Module, function: GlobalId) -> Option<Helper> {
        let name = if exceptions::is_cxx(module, function) { "__cxa_end_cleanup" } else { "_Unwind_Resume" };
        Some(Helper { name, convention: CallingConvention::C, form: tinsmith_codegen::runtime::Form::Standard })
    }

    /// The C++ runtime of the ABI keeps its own list of the cleanups that are under way.
    fn resumes_with_exception(&self, module: &Module, function: GlobalId) -> bool {
        !exceptions::is_cxx(module, function)
    }
}

impl CustomLowering for Subtarget {
    fn intrinsic(&self, call: IntrinsicCall<'_>) -> Result<Option<Parts>, Unsupported> {
        crate::intrinsics::lower(self, call)
    }

    fn saturating(
        &self,
        lir: &mut lir::Function,
        op: BinaryOp,
        signed: bool,
        width: u32,
        operands: [Value; 2],
    ) -> Option<Value> {
        crate::intrinsics::saturating(self, lir, op, signed, width, operands)
    }

    fn shuffle(&self, lir: &mut lir::Function, shuffle: &Shuffle<'_>) -> Option<Value> {
        crate::vector::shuffle(lir, shuffle)
    }

    fn atomic(&self, lir: &mut lir::Function, request: &AtomicRequest<'_>) -> Result<Option<Parts>, Unsupported> {
        atomics::lower(self, lir, request)
    }

    fn fence(&self, lir: &mut lir::Function, ordering: AtomicOrdering) {
        atomics::fence(self, lir, ordering);
    }
}

impl InlineAssembly for Subtarget {
    fn asm_place(&self, code: &str, ty: Type, constant: Option<i64>) -> Option<AsmPlace> {
        assembler::place(self, code, ty, constant)
    }

    fn asm_pair(&self, template: &str, taken: Units) -> Option<[tinsmith_mir::PhysReg; 2]> {
        assembler::pair(self, template, taken)
    }

    /// In Thumb-1, only an access of a word takes the stack pointer.
    fn asm_reaches_frame(&self, bits: u32) -> bool {
        self.mode() != Mode::Thumb1 || bits >= 32
    }

    fn asm_exit(&self, register: &str, number: usize, label: &str) -> Option<String> {
        Some(assembler::exit(register, number, label))
    }

    fn asm_clobber(&self, name: &str) -> Units {
        assembler::clobber(name)
    }
}

impl InstructionSelection for Subtarget {
    fn register_class(&self, ty: Ty) -> RegClass {
        match ty {
            Ty::F32 => reg::SPR,
            Ty::F64 | Ty::V64 => reg::DPR,
            Ty::V128 => reg::QPR,
            Ty::Mask => reg::PREDICATE,
            _ => reg::GPR,
        }
    }

    fn materialize(&self, selector: &mut Selector<'_>, to: Reg, value: Value) -> Inst {
        Thumb2::new(self, selector).constant(to, value)
    }

    fn call(&self, callee: Operand, is_tail: bool, landing: Option<lir::Landing>) -> Inst {
        let is_direct = matches!(callee, Operand::Symbol(_));
        if let Some(lir::Landing { pad, unwind, .. }) = landing {
            let operands = [callee, Operand::Pad(pad), Operand::Block(unwind)];
            return Inst::new(if is_direct { op::INVOKE } else { op::INVOKE_R }, &operands);
        }
        Inst::new([[op::BLX, op::BL], [op::TAIL_R, op::TAIL]][usize::from(is_tail)][usize::from(is_direct)], &[callee])
    }

    fn ret(&self) -> Inst {
        Inst::new(op::RET, &[])
    }

    fn select(&self, selector: &mut Selector<'_>, value: Value) -> Result<(), Unsupported> {
        Thumb2::new(self, selector).select(value)
    }

    fn finish_selection(&self, function: &mut tinsmith_mir::MachineFunction, module: &Module) {
        crate::fit::fit(*self, function, module);
    }
}

/// How code finds the thread-local `global`: the cheapest way that is possible, unless it asks for a cheaper one.
pub fn tls_model(subtarget: Subtarget, module: &Module, global: GlobalId) -> TlsModel {
    let is_library = subtarget.is_pic && module.flag("PIE Level").is_none();
    let possible =
        match (is_library, module[global].is_dso_local() || (!subtarget.is_pic && !module[global].is_declaration())) {
            (true, true) => TlsModel::LocalDynamic,
            (true, false) => TlsModel::GeneralDynamic,
            (false, true) => TlsModel::LocalExec,
            (false, false) if subtarget.has(Features::HAS_A32) || subtarget.is_pic => TlsModel::InitialExec,
            (false, false) => TlsModel::LocalExec,
        };
    possible.max(module[global].thread_local.unwrap_or(possible))
}
