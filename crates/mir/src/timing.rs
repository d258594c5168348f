//! The machine model: what an instruction's row says about its timing, and what that comes to on one kind of core.
//!
//! Instructions of one [`LatencyClass`] take about as long as each other on any one core. Its [`Timing`] says how long, and
//! what may go on at once. Every pass that trades time asks that, instead of counting instructions.

use crate::Props;

/// The kind of work that an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LatencyClass {
    /// Moves, integer arithmetic, logic and comparisons.
    Alu,
    /// The same, with an operand that goes through a shifter first.
    ShiftedAlu,
    /// Saturating arithmetic, and arithmetic on lanes within an integer register.
    Dsp,
    /// A product of one register, perhaps accumulated.
    Multiply,
    /// A product of two.
    LongMultiply,
    /// An integer quotient or remainder.
    Divide,
    /// A load of one integer register.
    Load,
    /// A load of several.
    LoadMultiple,
    /// A store of one register.
    Store,
    /// A store of several.
    StoreMultiple,
    /// A branch, a call or a return.
    Branch,
    /// A load of a floating-point register.
    FloatLoad,
    /// A move within the floating-point registers, which may change the sign or choose between two.
    FloatMove,
    /// A move between those and the integer registers or the flags.
    FloatTransfer,
    /// A sum, a difference, a minimum or a maximum.
    FloatAdd,
    /// A product.
    FloatMultiply,
    /// A product that is accumulated.
    FloatMultiplyAdd,
    /// A quotient or a square root.
    FloatDivide,
    /// A conversion or a rounding.
    FloatConvert,
    /// A comparison.
    FloatCompare,
    /// An operation on vectors that is none of the following.
    Vector,
    /// A product of vectors, or a conversion of their lanes.
    VectorMultiply,
    /// A load of vectors.
    VectorLoad,
    /// A store of vectors.
    VectorStore,
    /// Barriers, atomic operations, assembly and whatever else nothing is scheduled across.
    System,
}

impl LatencyClass {
    /// How many there are.
    pub const COUNT: usize = Self::System as usize + 1;

    /// The class of a row that has `props` and names none.
    pub const fn implied_by(props: Props) -> Self {
        if props.intersects(Props::BRANCH.union(Props::CALL).union(Props::RETURN)) {
            Self::Branch
        } else if props.contains(Props::SIDE_EFFECT) {
            Self::System
        } else if props.contains(Props::LOAD) {
            Self::Load
        } else if props.contains(Props::STORE) {
            Self::Store
        } else {
            Self::Alu
        }
    }
}

/// What an instruction of one class asks of a core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Demand {
    /// The cycles from its start until another instruction can use its result.
    pub latency: u8,
    /// The cycles for which it keeps a pipe to itself.
    pub busy: u8,
    /// The pipes that can take it, one bit each.
    pub pipes: u8,
}

/// How a core that issues in order spends its cycles.
#[derive(Clone, Debug)]
pub struct Timing {
    /// By [`LatencyClass`].
    pub demands: [Demand; LatencyClass::COUNT],
    /// How many instructions can start in one cycle.
    pub width: u8,
    /// Whether a load saves a cycle by directly following another, unless its address needs that one.
    pub overlaps_loads: bool,
    /// The cycles that a taken branch costs beyond one that is not.
    pub taken_branch: f32,
    /// Whether branches are predicted, so that one which goes either way costs more than those of a loop.
    pub predicts_branches: bool,
}

impl Timing {
    /// One instruction in each cycle, and a result in the next, but for a load.
    pub const SIMPLE: Self = Self {
        demands: [Demand { latency: 1, busy: 1, pipes: 1 }; LatencyClass::COUNT],
        width: 1,
        overlaps_loads: false,
        taken_branch: 1.0,
        predicts_branches: false,
    }
    .with(&[LatencyClass::Load, LatencyClass::LoadMultiple], Demand { latency: 2, busy: 1, pipes: 1 });

    /// This model, but with `demand` for each of `classes`.
    #[must_use]
    pub const fn with(mut self, mut classes: &[LatencyClass], demand: Demand) -> Self {
        while let [class, rest @ ..] = classes {
            (self.demands[*class as usize], classes) = (demand, rest);
        }
        self
    }

    /// What an instruction of `class` asks.
    #[inline]
    pub const fn of(&self, class: LatencyClass) -> Demand {
        self.demands[class as usize]
    }

    /// The cycles of a jump, or of a branch that is taken.
    pub fn jump(&self) -> f32 {
        1.0 + self.taken_branch
    }
}
