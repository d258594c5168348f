//! Calling conventions: where arguments and results go, and which calls may be jumps.

use smallvec::SmallVec;
use tinsmith_ir::{Align, Attr, Call, CallingConvention, Function, Global, Type, Types};
use tinsmith_mir::{PhysReg, Units};

use super::Unsupported;
use crate::lir::{self, Ty, Value};

/// A parameter, as a calling convention sees it.
#[derive(Clone, Copy, Debug)]
pub struct Param {
    /// Its IR type; for a `byval` parameter, the type that is copied.
    pub ty: Type,
    /// The alignment of the copy, if it is `byval`.
    pub byval: Option<Align>,
    /// Its `alignstack`.
    pub stack_align: Option<Align>,
    /// What it is for. A target sees a role other than the plain one only if it claims its attribute.
    pub role: Role,
}

/// What a parameter is for, if that gives it a register of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Nothing special.
    Plain,
    /// `nest`: the frame of the enclosing function.
    StaticChain,
    /// `swiftself`: the context.
    Context,
    /// `swifterror`. The IR has a pointer, but it is what that points at which is passed, and passed back.
    Error,
}

impl Role {
    /// The role of a parameter that `has` these attributes.
    pub fn of(has: impl Fn(Attr) -> bool) -> Self {
        let roles =
            [(Attr::Nest, Self::StaticChain), (Attr::SwiftSelf, Self::Context), (Attr::SwiftError, Self::Error)];
        roles.into_iter().find(|&(attr, _)| has(attr)).map_or(Self::Plain, |(_, role)| role)
    }
}

impl From<Type> for Param {
    fn from(ty: Type) -> Self {
        Self { ty, byval: None, stack_align: None, role: Role::Plain }
    }
}

/// The convention of one function or call.
#[derive(Clone, Copy, Debug)]
pub struct Convention {
    /// What the IR says.
    pub id: CallingConvention,
    /// Whether the function type ends in `...`.
    pub variadic: bool,
    /// Whether the function is local to the module, so that only this compiler needs to agree.
    pub is_internal: bool,
    /// Whether every call of it is a direct one in this module, from the same subtarget, so that any registers will do.
    pub is_private: bool,
}

/// Where one part of a value is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// In a register that holds this type. A part of another type is passed as its bits.
    Register(PhysReg, Ty),
    /// An `F64` in two integer registers, low half first.
    Pair(PhysReg, PhysReg),
    /// In a word-aligned stack slot at this offset.
    Stack(u32),
    /// The address of a `byval` copy that the caller makes, in this register.
    Reference(PhysReg),
    /// A `byval` copy: its first words in these registers, and the rest on the stack from this offset.
    Copy(&'static [PhysReg], u32),
}

/// One location for each part, in order.
pub type Locations = SmallVec<[Location; 8]>;

/// Where the arguments of a call go.
#[derive(Clone, Debug, Default)]
pub struct Arguments {
    /// One for each part of each parameter, and one for each `byval` parameter.
    pub locations: Locations,
    /// The size of the arguments on the stack.
    pub stack_bytes: u32,
    /// The integer registers in which further variadic arguments would come before the stack.
    pub spare_registers: &'static [PhysReg],
    /// What the call destroys.
    pub clobbers: Units,
    /// The register that passes the address of the stack arguments, where a callee cannot reach its caller's frame.
    pub stack_register: Option<PhysReg>,
}

/// The calling conventions of a subtarget.
pub trait Abi {
    /// Where the parameters go.
    fn assign_arguments(
        &self,
        types: &Types,
        convention: Convention,
        params: &[Param],
    ) -> Result<Arguments, Unsupported>;

    /// Where the result goes; `None` if it goes through a pointer that is passed as a first, hidden argument.
    fn assign_result(&self, types: &Types, convention: Convention, ty: Type) -> Result<Option<Locations>, Unsupported>;

    /// The type as which `vector` is passed whole, padded if that is larger. Otherwise each lane is passed on its own.
    fn passed_vector(&self, _: &Types, _vector: Type) -> Option<Type> {
        None
    }

    /// Whether a call of the function may be a jump from a function with these attributes.
    fn allows_tail_call(&self, _caller: &Function, _callee: Option<&Global>) -> bool {
        true
    }

    /// The registers that a jump to another function destroys on its way, and so cannot pass an argument in.
    fn tail_call_scratch(&self) -> Units {
        Units::NONE
    }

    /// Whether a callee removes its arguments from the stack, which is what lets every tail call be a jump.
    ///
    /// A call, a tail call or a return then has one more operand if it moves the stack pointer: an immediate, before the
    /// registers that it passes, that gives the [bytes](crate::lir::CallInfo::popped_bytes).
    fn callee_pops(&self, _: Convention) -> bool {
        false
    }

    /// Whether the callers of `function` are not trusted, so that it may neither rely on them nor leave them any secret.
    fn has_untrusted_callers(&self, _function: &Function) -> bool {
        false
    }

    /// Whether the callee of `call` is not trusted, so that it must be a [`Self::guarded_call`].
    fn is_guarded_call(&self, _call: &Call<'_>) -> bool {
        false
    }

    /// Builds such a call of `values[0]`, whose arguments are all in registers, and returns its outputs.
    fn guarded_call(
        &self,
        _: &mut lir::Function,
        _: &lir::CallInfo,
        _values: &[Value],
    ) -> Result<SmallVec<[Value; 4]>, Unsupported> {
        Unsupported::error("guarded call")
    }
}
