//! The known bits of each scalar integer of at most 64 bits.
//!
//! Facts are computed in one step from those of the operands, so instructions are visited in reverse postorder. A fact
//! holds whenever the value is not poison.

use cranelift_entity::SecondaryMap;
use tinsmith_ir::known_bits::KnownBits;
use tinsmith_ir::model::{Capabilities, Policies};
use tinsmith_ir::{BinaryOp, Body, CastOp, Flags, Intrinsic, Module, Value, View};

/// The width of `value`, if it is a scalar integer of at most 64 bits.
#[inline]
pub fn width(body: &Body, value: Value) -> Option<u32> {
    body.ty(value).int_bits().filter(|&bits| bits <= 64)
}

/// The facts that have been computed so far.
pub struct Bits {
    facts: SecondaryMap<Value, Option<KnownBits>>,
    /// Whether a test must stay if only a division, a variable shift or a count of bits makes it redundant, as no verifier
    /// follows those.
    is_derivable_only: bool,
}

impl Bits {
    /// No facts yet.
    pub fn new(body: &Body, capabilities: &Capabilities) -> Bits {
        let mut facts = SecondaryMap::with_capacity(body.value_count() * 5 / 4);
        facts.resize(body.value_count());
        Bits { facts, is_derivable_only: capabilities.requires(Policies::DERIVABLE_BOUNDS) }
    }

    /// What is known of `value`, which must have a [`width`].
    #[inline]
    pub fn get(&self, body: &Body, value: Value) -> KnownBits {
        self.facts[value].unwrap_or_else(|| {
            let width = width(body, value).expect("a narrow integer");
            body.as_int(value).map_or(KnownBits::unknown(width), |constant| KnownBits::constant(width, constant))
        })
    }

    /// Computes the facts of `inst`, if it has a [`width`].
    pub fn update(&mut self, module: &Module, body: &Body, inst: Value) -> Option<KnownBits> {
        let known = self.transfer(module, body, inst, width(body, inst)?);
        self.facts[inst] = known;
        known
    }

    fn transfer(&self, module: &Module, body: &Body, inst: Value, bits: u32) -> Option<KnownBits> {
        let get = |value| width(body, value).map(|_| self.get(body, value));
        let non_negative = KnownBits::at_most(bits, (1 << (bits - 1)) - 1);
        let bounded = |(low, high): (u64, u64)| (low < high).then(|| KnownBits::at_most(bits, high - 1));
        match body.view(inst) {
            View::Binary { op, rhs, .. }
                if self.is_derivable_only && (op.is_division() || op.is_shift() && body.as_int(rhs).is_none()) =>
            {
                None
            }
            View::Binary { op, lhs, rhs } => {
                let (a, b) = (get(lhs)?, get(rhs)?);
                let known = a.binary(op, b);
                let keeps_sign = body.flags(inst).contains(Flags::NSW)
                    && op != BinaryOp::Sub
                    && (a.is_non_negative() && b.is_non_negative()
                        || op == BinaryOp::Mul && lhs == rhs && !self.is_derivable_only);
                Some(if keeps_sign { known.binary(BinaryOp::And, non_negative) } else { known })
            }
            View::Cast { op: CastOp::ZExt | CastOp::Trunc, value } => Some(get(value)?.zero_resized(bits)),
            View::Cast { op: CastOp::SExt, value } => Some(get(value)?.sign_resized(bits)),
            View::Select { if_true, if_false, .. } => Some(get(if_true)?.either(get(if_false)?)),
            View::Phi { values, .. } => {
                // A counter that only goes up by steps that cannot wrap keeps the sign that it starts with.
                let of_input = |&value: &Value| match body.view(value) {
                    View::Binary { op: BinaryOp::Add, lhs, rhs }
                        if lhs == inst
                            && body.flags(value).contains(Flags::NSW)
                            && self.get(body, rhs).is_non_negative() =>
                    {
                        non_negative
                    }
                    _ => self.get(body, value),
                };
                values.iter().map(of_input).reduce(KnownBits::either)
            }
            View::Load { .. } => bounded(module.value_range(body, inst)?),
            View::Call(call) => match call.intrinsic {
                Some(Intrinsic::Ctlz | Intrinsic::Cttz | Intrinsic::Ctpop) if self.is_derivable_only => None,
                Some(Intrinsic::Ctlz | Intrinsic::Cttz | Intrinsic::Ctpop) if bits > 1 => {
                    Some(KnownBits::at_most(bits, bits.into()))
                }
                Some(Intrinsic::Umin) => {
                    Some(KnownBits::at_most(bits, get(call.args[0])?.max().min(get(call.args[1])?.max())))
                }
                Some(Intrinsic::Umax | Intrinsic::Smin | Intrinsic::Smax) => {
                    Some(get(call.args[0])?.either(get(call.args[1])?))
                }
                Some(Intrinsic::Bswap) => Some(get(call.args[0])?.byte_swapped()),
                _ => bounded(call.result_attributes.range()?),
            },
            _ => None,
        }
    }
}
