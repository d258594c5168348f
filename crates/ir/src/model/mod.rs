//! The model of a subtarget: what is legal, how memory is addressed, what things cost, and what a verifier needs.
//!
//! The optimiser, the legaliser, the passes over the low-level IR and machine passes all read this one description, so
//! they cannot disagree about a function. It is plain data, which a subtarget derives from its features.

mod addressing;
mod intrinsics;
mod legality;
mod policies;
mod ty;
mod vectors;

pub use self::addressing::{AccessKind, Addressing, AddressingModes, Increments};
pub use self::intrinsics::{Effects, IntrinsicRow, IntrinsicTable, Pattern};
pub use self::legality::{Action, Costs, Legality, Operation};
pub use self::policies::Policies;
pub use self::ty::Ty;
pub use self::vectors::{Lane, LaneKind, Shape, VectorOp, VectorUnit};
use crate::{Align, FloatKind, Type, Types};

/// More lanes than this cost no more, which keeps sums of costs from overflowing.
const MOST_LANES: u32 = 64;

/// What one subtarget can do. The legaliser builds everything else from that.
#[derive(Clone, Debug)]
pub struct Capabilities {
    /// The type of pointers and of the parts of wide integers.
    pub word: Ty,
    /// The type that holds integers of at most 32 bits, and truth values.
    pub narrow: Ty,
    /// How each operation is done on each type.
    pub legality: Legality,
    /// What each way of doing one costs.
    pub costs: Costs,
    /// What each kind of access can add to its address.
    pub addressing: AddressingModes,
    /// The vector registers and their operations, if there are any.
    pub vectors: Option<&'static VectorUnit>,
    /// What code must keep to so that a verifier accepts it.
    pub policies: Policies,
    /// Whether the most significant byte comes first in memory.
    pub big_endian: bool,
    /// The alignment of the stack pointer at a call.
    pub stack_align: Align,
    /// Whether an integer access may be less aligned than its size.
    pub unaligned_access: bool,
    /// Whether stack objects with disjoint lifetimes get one slot. Otherwise the target overlaps their slots itself, by
    /// the order of the IR, so no access may then move past a write to another slot.
    pub share_slots: bool,
    /// Whether a call reaches any symbol. Otherwise its address goes through a register.
    pub direct_calls: bool,
    /// Whether a call of a small constant address takes it as an immediate.
    pub numbered_calls: bool,
    /// Whether a function can jump to another. Otherwise something else must bound the depth of calls, for even a
    /// `musttail` call is an ordinary one.
    pub tail_calls: bool,
    /// Whether the address of a block is a small number, which `indirectbr` compares. Otherwise `Op::Indirect` is legal.
    pub numbered_labels: bool,
    /// `Special::Allocate`, `Special::StackSave` and `Special::StackRestore`.
    pub dynamic_stack: bool,
    /// Whether there is a C library. Otherwise calls of its block functions are done in line.
    pub has_library: bool,
    /// `Special::LoadAcquire` and `Special::StoreRelease`.
    pub ordered_access: bool,
    /// Whether a narrow load can extend the sign.
    pub signed_loads: bool,
    /// The most words that `Special::CopyWords` copies; 0 if it is not legal.
    pub copy_words: u8,
    /// The alignment that `Special::LoadPair` and `Special::StorePair` need, if they are legal.
    pub pair_align: Option<Align>,
    /// Whether a fused multiply-add is no slower than its two steps, so that it is used wherever the IR allows.
    pub prefers_fused: bool,
    /// Whether `Unary::ToInt` gives the nearest integer for what is out of range, and zero for a NaN.
    pub saturating_conversions: bool,
    /// `Op::Table`.
    pub jump_tables: bool,
    /// Whether constant data may hold the address of a global, which something must then relocate.
    pub address_tables: bool,
}

impl Capabilities {
    /// A little-endian machine with integer registers of type `word`, and only what every machine has.
    pub const fn minimal(word: Ty) -> Self {
        Self {
            word,
            narrow: word,
            legality: Legality::minimal(word),
            costs: Costs::TYPICAL,
            addressing: AddressingModes::uniform(Addressing::NONE),
            vectors: None,
            policies: Policies::empty(),
            big_endian: false,
            stack_align: Align::from_log2(3),
            unaligned_access: false,
            share_slots: true,
            direct_calls: true,
            numbered_calls: false,
            tail_calls: true,
            numbered_labels: false,
            dynamic_stack: true,
            has_library: true,
            ordered_access: false,
            signed_loads: false,
            copy_words: 0,
            pair_align: None,
            prefers_fused: false,
            saturating_conversions: false,
            jump_tables: false,
            address_tables: true,
        }
    }

    /// What the optimiser assumes where there is no target: every scalar operation is an instruction.
    pub const GENERIC: Self = Self { narrow: Ty::I32, legality: Legality::NATIVE, ..Self::minimal(Ty::I64) };

    /// Whether `operation` on `ty` is an instruction.
    #[inline]
    pub fn is_native(&self, operation: Operation, ty: Ty) -> bool {
        self.legality.action(operation, ty) == Action::Native
    }

    /// Whether a choice between two values, or a truth value, can be had without a branch.
    #[inline]
    pub fn has_select(&self) -> bool {
        self.is_native(Operation::Select, self.word)
    }

    /// Whether code must keep to any of `policies`.
    #[inline]
    pub fn requires(&self, policies: Policies) -> bool {
        self.policies.intersects(policies)
    }

    /// The first step towards doing `operation` on the IR type `ty`.
    pub fn action(&self, operation: Operation, ty: Type) -> Action {
        let held = match (ty.float_kind(), self.width_of(ty)) {
            _ if ty.is_vector() => return Action::Split,
            (Some(FloatKind::Float), _) => Ty::F32,
            (Some(FloatKind::Double), _) => Ty::F64,
            (Some(FloatKind::Half | FloatKind::BFloat), _) => return Action::Widen,
            (Some(_), _) => return Action::Call,
            (None, 32) if self.narrow == Ty::I32 => Ty::I32,
            (None, 64) => Ty::I64,
            (None, ..64) => return Action::Widen,
            (None, _) => return Action::Split,
        };
        self.legality.action(operation, held)
    }

    /// Roughly how many instructions `operation` on the IR type `ty` becomes.
    pub fn cost(&self, types: &Types, operation: Operation, ty: Type) -> u32 {
        match self.action(operation, ty) {
            Action::Native => self.costs.of_instruction(operation),
            Action::Widen if ty.is_float() => self.cost(types, operation, Type::FLOAT),
            Action::Widen => {
                let (part, count) = self.parts(ty);
                self.cost(types, operation, Type::int(part.bits() * count))
            }
            Action::Split if ty.is_vector() => {
                (types.member_count(ty) as u32).min(MOST_LANES) * self.cost(types, operation, types.scalar_of(ty))
            }
            Action::Split => {
                self.parts(ty).1.min(MOST_LANES) * self.cost(types, operation, Type::int(self.word.bits()))
            }
            Action::Expand => self.costs.of_instruction(operation) + u32::from(self.costs.expansion),
            Action::Call => self.costs.call.into(),
        }
    }

    /// The type of floats of `kind`, if they have registers of their own. Otherwise they are held as integers.
    #[inline]
    pub fn float_ty(&self, kind: FloatKind) -> Option<Ty> {
        let ty = match kind {
            FloatKind::Float => Ty::F32,
            FloatKind::Double => Ty::F64,
            _ => return None,
        };
        self.is_native(Operation::FloatArithmetic, ty).then_some(ty)
    }

    /// Whether `kind` is `half`, and has instructions. Such a value is the low half of an `F32`, whose other bits are arbitrary.
    #[inline]
    pub fn has_half_arithmetic(&self, kind: FloatKind) -> bool {
        kind == FloatKind::Half && self.is_native(Operation::HalfArithmetic, Ty::F32)
    }

    /// The type and number of the parts of an integer of `width` bits.
    #[inline]
    pub fn int_parts(&self, width: u32) -> (Ty, u32) {
        if width <= 32 { (self.narrow, 1) } else { (self.word, width.div_ceil(self.word.bits())) }
    }

    /// The width of the scalar type `ty`.
    #[inline]
    pub fn width_of(&self, ty: Type) -> u32 {
        ty.int_bits().or(ty.float_kind().map(FloatKind::bits)).unwrap_or(self.word.bits())
    }

    /// The type and number of the parts of the scalar type `ty`.
    #[inline]
    pub fn parts(&self, ty: Type) -> (Ty, u32) {
        ty.float_kind()
            .and_then(|kind| self.float_ty(kind).or_else(|| self.has_half_arithmetic(kind).then_some(Ty::F32)))
            .map_or_else(|| self.int_parts(self.width_of(ty)), |ty| (ty, 1))
    }
}
