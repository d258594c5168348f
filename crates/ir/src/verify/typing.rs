//! The rules that each instruction obeys on its own.

use super::constants::{self, check_cast, check_gep};
use super::{Check, intrinsics, require};
use crate::{
    Access, AtomicOrdering, Attr, AttributeSet, Body, Call, ConstantKind, GlobalId, Module, Op, RmwOp, TailKind, Type,
    Types, Value, View,
};

/// A broken rule, and the instruction that breaks it.
pub type Failure = (Option<Value>, &'static str);

pub fn check(module: &Module, function: GlobalId, has_personality: bool, body: &Body) -> Result<(), Failure> {
    let signature = module.types.signature(module[function].value_type);
    let arguments_match = body.arguments().map(|argument| body.ty(argument)).eq(signature.params.iter().copied());
    require(arguments_match, "the arguments do not match the function's type").map_err(|rule| (None, rule))?;
    let checker = Checker { module, types: &module.types, has_personality, body, result: signature.result };
    body.all_insts().try_for_each(|inst| checker.instruction(inst).map_err(|rule| (Some(inst), rule)))
}

pub fn check_attributes(types: &Types, set: &AttributeSet, ty: Type) -> Check {
    let (zero, sign) = (set.has(Attr::ZeroExt), set.has(Attr::SignExt));
    require(!(zero || sign) || zero != sign && types.scalar_of(ty).is_int(), "zeroext or signext is misplaced")?;
    match set.byval().or(set.sret()) {
        Some(pointee) => {
            require(ty.is_pointer() && types.is_sized(pointee), "byval and sret need a pointer and a sized type")
        }
        None => Ok(()),
    }
}

struct Checker<'a> {
    module: &'a Module,
    types: &'a Types,
    has_personality: bool,
    body: &'a Body,
    result: Type,
}

impl Checker<'_> {
    /// Whether `inst` has as many operands and targets as its operation takes, which decoding it assumes.
    fn has_its_shape(&self, inst: Value) -> bool {
        let counts = (self.body.operands(inst).len(), self.body.targets(inst).len());
        match self.body.op(inst) {
            Op::Fence(..) | Op::Unreachable => counts.0 == 0,
            Op::FNeg | Op::Cast(_) | Op::Freeze | Op::ExtractValue(_) | Op::Alloca(..) | Op::Load(_) => counts.0 == 1,
            Op::VaArg | Op::IndirectBr(_) | Op::Resume => counts.0 == 1,
            Op::Select | Op::InsertElement | Op::CmpXchg { .. } => counts.0 == 3,
            Op::Gep(_) | Op::Call(_) => counts.0 >= 1,
            Op::Invoke(..) => counts.0 >= 1 && counts.1 == 2,
            Op::CallBr(..) => counts.0 >= 1 && counts.1 >= 1,
            Op::Phi(_) => counts.0 == counts.1,
            Op::Switch(_) => counts.0 == counts.1 && counts.0 >= 1,
            Op::Jump(_) => counts == (0, 1),
            Op::Branch(_) => counts == (1, 2),
            Op::Ret => counts.0 <= 1,
            Op::LandingPad { .. } => true,
            _ => counts.0 == 2,
        }
    }

    fn operand(&self, inst: Value, index: usize, operand: Value) -> Check {
        let is_call = || self.body.op(inst).call_site().is_some();
        let ty = self.body.ty(operand);
        require(!ty.is_void() && (ty != Type::METADATA || is_call()), "an operand has no value")?;
        match self.body.op(operand) {
            Op::Global(id) if index == 0 && is_call() && self.module[id].as_function().is_some() => {
                require(!self.module.is_removed(id), "it calls a function that was removed")
            }
            Op::Global(id) => constants::check_global_reference(self.module, id, ty),
            Op::Constant(_) => match self.body.view(operand) {
                View::Constant(constant) if matches!(constant.kind, ConstantKind::InlineAsm(_)) => {
                    require(index == 0 && is_call(), "inline assembly can only be called")
                }
                View::Constant(constant) => constants::check(self.module, constant),
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn instruction(&self, inst: Value) -> Check {
        let (body, types) = (self.body, self.types);
        require(self.has_its_shape(inst), "it has the wrong number of operands or blocks")?;
        body.operands(inst).iter().enumerate().try_for_each(|(index, &operand)| self.operand(inst, index, operand))?;
        let result = body.ty(inst);
        require(result.is_scalar() || !result.is_aggregate() || types.is_sized(result), "its type is not sized")?;
        let ty = |value| body.ty(value);
        let scalar = |value| types.scalar_of(body.ty(value));
        let uniform = || body.operands(inst).iter().all(|&operand| ty(operand) == result);
        let compares = |lhs, rhs| ty(lhs) == ty(rhs) && result == types.with_scalar(ty(lhs), Type::I1);
        let address = |value| require(ty(value).is_pointer(), "the address must be a pointer");
        match body.view(inst) {
            View::Binary { .. } => require(uniform() && scalar(inst).is_int(), "operands must be integers of one type"),
            View::FloatBinary { .. } | View::FNeg(_) => {
                require(uniform() && scalar(inst).is_float(), "operands must be floating-point values of one type")
            }
            View::ICmp { lhs, rhs, .. } => require(
                compares(lhs, rhs) && (scalar(lhs).is_int() || scalar(lhs).is_pointer()),
                "operands must be integers or pointers of one type",
            ),
            View::FCmp { lhs, rhs, .. } => require(
                compares(lhs, rhs) && scalar(lhs).is_float(),
                "operands must be floating-point values of one type",
            ),
            View::Cast { op, value } => check_cast(types, op, ty(value), result),
            View::Select { condition, if_true, if_false } => {
                require(ty(if_true) == result && ty(if_false) == result, "both values must have one type")?;
                let valid = ty(condition) == Type::I1 || ty(condition) == types.with_scalar(result, Type::I1);
                require(valid, "the condition must be i1, or a vector of i1 as long as the values")
            }
            View::Freeze(_) | View::Phi { .. } => require(uniform(), "operands must have the result's type"),
            View::Gep { source, base, indices } => check_gep(
                types,
                source,
                ty(base),
                indices.iter().map(|&index| (ty(index), body.as_index(index))),
                result,
            ),
            View::ExtractValue { aggregate, path } => require(
                types.member_at(ty(aggregate), path) == Some(result),
                "the indices do not lead to the result's type",
            ),
            View::InsertValue { aggregate, value, path } => require(
                ty(aggregate) == result && types.member_at(result, path) == Some(ty(value)),
                "the indices do not lead to the value's type",
            ),
            View::ExtractElement { vector, index } => require(
                ty(vector).is_vector() && scalar(vector) == result && ty(index).is_int(),
                "it needs a vector and an integer",
            ),
            View::InsertElement { vector, value, index } => require(
                result.is_vector() && ty(vector) == result && scalar(vector) == ty(value) && ty(index).is_int(),
                "it needs a vector, one of its elements and an integer",
            ),
            View::ShuffleVector { lhs, rhs, mask } => {
                let (element, len) = types
                    .as_vector(ty(lhs))
                    .filter(|_| ty(lhs) == ty(rhs))
                    .ok_or("it needs two vectors of one type")?;
                require(
                    types.as_vector(result) == Some((element, mask.len() as u32)),
                    "the result does not match the mask",
                )?;
                require(mask.iter().all(|&lane| lane < 2 * len || lane == u32::MAX), "the mask is out of range")
            }
            View::Alloca { ty: allocated, count, .. } => require(
                types.is_sized(allocated) && ty(count).is_int() && result.is_pointer(),
                "it needs a sized type and an integer count",
            ),
            View::Load { address: pointer, access } => {
                require(
                    !matches!(access.ordering, Some(AtomicOrdering::Release | AtomicOrdering::AcqRel)),
                    "a load cannot release",
                )?;
                address(pointer).and(self.access(access, result))
            }
            View::Store { value, address: pointer, access } => {
                require(
                    !matches!(access.ordering, Some(AtomicOrdering::Acquire | AtomicOrdering::AcqRel)),
                    "a store cannot acquire",
                )?;
                address(pointer).and(self.access(access, ty(value)))
            }
            View::AtomicRmw { op, address: pointer, value, access } => {
                let is_float_op = (RmwOp::FAdd..=RmwOp::FMinimum).contains(&op);
                let valid = if is_float_op { scalar(value).is_float() } else { op == RmwOp::Xchg || result.is_int() };
                require(valid && ty(value) == result, "the value has the wrong type for the operation")?;
                require(access.ordering > Some(AtomicOrdering::Unordered), "it must be at least monotonic")?;
                address(pointer).and(self.access(access, result))
            }
            View::CmpXchg { address: pointer, expected, new, access, failure, .. } => {
                require(
                    ty(expected) == ty(new) && (ty(new).is_int() || ty(new).is_pointer()),
                    "values must be integers or pointers of one type",
                )?;
                let fails_validly =
                    matches!(failure, AtomicOrdering::Monotonic | AtomicOrdering::Acquire | AtomicOrdering::SeqCst);
                require(
                    access.ordering > Some(AtomicOrdering::Unordered) && fails_validly,
                    "the orderings are not valid",
                )?;
                address(pointer).and(self.access(access, ty(new)))
            }
            View::Fence { ordering, .. } => require(ordering >= AtomicOrdering::Acquire, "it must acquire or release"),
            View::VaArg { list: pointer } | View::IndirectBr { address: pointer, .. } => address(pointer),
            View::Call(call) | View::CallBr { call, .. } => self.call(inst, call),
            View::Invoke { call, .. } => self.call(inst, call).and(self.personality()),
            View::LandingPad { cleanup, clauses } => {
                require(cleanup || !clauses.is_empty(), "it needs a clause or 'cleanup'")?;
                require(clauses.iter().all(|&clause| body.op(clause).is_constant()), "clauses must be constants")?;
                self.personality()
            }
            View::Resume(_) => self.personality(),
            View::Ret(value) => require(
                value.map_or(Type::VOID, ty) == self.result,
                "the value does not have the function's result type",
            ),
            View::Branch { condition, .. } => require(ty(condition) == Type::I1, "the condition must be i1"),
            View::Switch { value, cases, .. } => {
                let is_number = |case| {
                    matches!(
                        body.view(case),
                        View::Int(_) | View::Constant(crate::Constant { kind: ConstantKind::Wide(_), .. })
                    )
                };
                let typed = ty(value).is_int() && cases.iter().all(|&case| ty(case) == ty(value) && is_number(case));
                require(typed, "cases must be integer constants of the value's type")?;
                let mut sorted = cases.to_vec();
                sorted.sort_unstable();
                require(sorted.array_windows().all(|[a, b]| a != b), "a case is repeated")
            }
            _ => Ok(()),
        }
    }

    fn personality(&self) -> Check {
        require(self.has_personality, "the function needs a personality")
    }

    fn access(&self, access: Access, ty: Type) -> Check {
        require(self.types.is_sized(ty), "the type must be sized")?;
        let is_atomic_type =
            || !ty.is_aggregate() && matches!(self.types.size_in_bits(ty), bits @ 8.. if bits.is_power_of_two());
        require(
            access.ordering.is_none() || is_atomic_type(),
            "an atomic access needs a scalar of a power-of-two number of bytes",
        )
    }

    fn call(&self, inst: Value, call: Call<'_>) -> Check {
        let body = self.body;
        require(
            body.ty(call.callee).is_pointer() && call.function_type.is_function(),
            "the callee must be a pointer to a function",
        )?;
        let signature = self.types.signature(call.function_type);
        let count_matches =
            call.args.len() == signature.params.len() || signature.variadic && call.args.len() > signature.params.len();
        require(count_matches, "the number of arguments does not match the function type")?;
        let types_match = call.args.iter().zip(&signature.params).all(|(&argument, &param)| body.ty(argument) == param);
        require(
            types_match && signature.result == body.ty(inst),
            "the arguments or result do not match the function type",
        )?;
        check_attributes(self.types, &call.result_attributes, signature.result)?;
        for (&argument, attributes) in call.args.iter().zip(call.arg_attributes) {
            check_attributes(self.types, attributes, body.ty(argument))?;
        }
        if call.tail == Some(TailKind::MustTail) {
            let returns =
                |next| matches!(body.op(next), Op::Ret) && body.operands(next).iter().all(|&value| value == inst);
            require(
                body.next_inst(inst).is_some_and(returns),
                "a musttail call must be followed by a return of its result",
            )?;
        }
        match call.intrinsic {
            Some(intrinsic) => intrinsics::check(self.types, body, intrinsic, call.args, signature.result),
            None => {
                let is_plain = |ty| !matches!(ty, Type::METADATA | Type::TOKEN);
                require(
                    call.args.iter().all(|&argument| is_plain(body.ty(argument))),
                    "only intrinsics take metadata or tokens",
                )
            }
        }
    }
}
