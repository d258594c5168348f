//! The machine model of each kind of core.
//!
//! The Cortex-M0's and the Cortex-M4's figures are from their technical reference manuals. `cargo xtask cycles --check-model`
//! compares the others with `llvm-mca`, which has no Cortex-A7 and so gives only a rough check of the last. Floats are in single precision.

use tinsmith_mir::LatencyClass::*;
use tinsmith_mir::{Demand, Timing};

use crate::Features;

/// The cores that are timed alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Core {
    /// Also the Cortex-M0+, the M1 and the M23.
    CortexM0,
    /// Also the Cortex-M3 and the M33.
    CortexM4,
    /// Also the Cortex-M85, which issues in pairs too.
    CortexM7,
    /// Also the Cortex-M52.
    CortexM55,
    /// A core of the A or the R profile that issues in order, such as the Cortex-A7. It stands for the others too.
    Application,
}

impl Core {
    /// The kind of the CPU that has this name and these `features`.
    pub(crate) fn of(cpu: &str, features: Features) -> Core {
        match cpu {
            _ if !features.contains(Features::M_PROFILE) => Core::Application,
            _ if !features.contains(Features::THUMB2) => Core::CortexM0,
            "cortex-m7" | "cortex-m85" => Core::CortexM7,
            _ if features.contains(Features::V8_1M) => Core::CortexM55,
            _ if features.contains(Features::FP64) => Core::CortexM7,
            _ => Core::CortexM4,
        }
    }

    /// Its model.
    pub fn timing(self) -> &'static Timing {
        match self {
            Core::CortexM0 => &CORTEX_M0,
            Core::CortexM4 => &CORTEX_M4,
            Core::CortexM7 => &CORTEX_M7,
            Core::CortexM55 => &CORTEX_M55,
            Core::Application => &APPLICATION,
        }
    }

    /// Whether a store of several words takes longer than a store of each, as does a load that steps its base.
    pub(crate) fn has_slow_multiples(self) -> bool {
        self == Core::CortexM4
    }

    /// Whether `it` takes no cycle after a 16-bit instruction.
    pub(crate) fn folds_it(self) -> bool {
        self != Core::Application
    }
}

const fn takes(latency: u8, busy: u8, pipes: u8) -> Demand {
    Demand { latency, busy, pipes }
}

/// In a pipeline that holds everything else up meanwhile.
const fn blocks(cycles: u8) -> Demand {
    takes(cycles, cycles, 1)
}

const CORTEX_M0: Timing = Timing { taken_branch: 2.0, ..Timing::SIMPLE }
    .with(&[Load, Store], blocks(2))
    .with(&[LoadMultiple, StoreMultiple], blocks(3));

const CORTEX_M4: Timing = Timing { overlaps_loads: true, ..CORTEX_M0 }
    .with(&[Store], blocks(1))
    .with(&[Divide], blocks(7))
    .with(&[FloatLoad], blocks(2))
    .with(&[FloatAdd, FloatMultiply, FloatConvert], takes(2, 1, 1))
    .with(&[FloatMultiplyAdd], takes(4, 3, 1))
    .with(&[FloatDivide], takes(14, 14, 2));

const CORTEX_M7: Timing = {
    // The first arithmetic unit has the shifter and the operations on lanes.
    let (first, alus, multiplier, loads, store, float, branch) = (1, 3, 4, 8 | 16, 32, 64, 128);
    Timing { width: 2, predicts_branches: true, ..Timing::SIMPLE }
        .with(&[Alu, System], takes(1, 1, alus))
        .with(&[ShiftedAlu, Dsp], takes(2, 1, first))
        .with(&[Multiply, LongMultiply], takes(2, 1, multiplier))
        .with(&[Divide], takes(7, 1, alus))
        .with(&[Load, FloatLoad, VectorLoad], takes(2, 1, loads))
        .with(&[LoadMultiple], takes(3, 1, 8))
        .with(&[Store, StoreMultiple, VectorStore], takes(1, 1, store))
        .with(&[Branch], takes(1, 1, branch))
        .with(&[FloatMove, FloatTransfer, FloatAdd, FloatMultiply, FloatConvert], takes(3, 1, float))
        .with(&[FloatCompare], takes(1, 1, float))
        .with(&[FloatMultiplyAdd], takes(6, 1, float))
        .with(&[FloatDivide], takes(16, 1, float))
        .with(&[Vector, VectorMultiply], takes(2, 2, float))
};

/// A vector instruction takes two cycles in its own pipe, and one in another pipe can start beside its second.
const CORTEX_M55: Timing = {
    let (memory, integer, float) = (2, 4, 8);
    Timing { taken_branch: 2.0, ..Timing::SIMPLE }
        .with(&[Multiply, LongMultiply, Dsp], takes(2, 1, 1))
        .with(&[Divide], blocks(7))
        .with(&[Load, LoadMultiple, FloatLoad], takes(2, 1, memory))
        .with(&[Store, StoreMultiple], takes(1, 1, memory))
        .with(&[FloatAdd, FloatMultiply, FloatMultiplyAdd, FloatConvert], takes(2, 1, float))
        .with(&[FloatDivide], takes(14, 14, float))
        .with(&[Vector], takes(1, 2, integer))
        .with(&[VectorMultiply], takes(2, 2, float))
        .with(&[VectorLoad, VectorStore], takes(1, 2, memory))
};

const APPLICATION: Timing = {
    let (first, alus, memory, float, branch) = (1, 3, 4, 8, 16);
    Timing { width: 2, predicts_branches: true, ..Timing::SIMPLE }
        .with(&[Alu, System], takes(1, 1, alus))
        .with(&[ShiftedAlu, Dsp], takes(2, 1, first))
        .with(&[Multiply], takes(3, 1, first))
        .with(&[LongMultiply], takes(4, 2, first))
        .with(&[Divide], takes(8, 8, first))
        .with(&[Load, FloatLoad], takes(3, 1, memory))
        .with(&[LoadMultiple, VectorLoad], takes(4, 2, memory))
        .with(&[Store], takes(1, 1, memory))
        .with(&[StoreMultiple, VectorStore], takes(1, 2, memory))
        .with(&[Branch], takes(1, 1, branch))
        .with(&[FloatMove, FloatTransfer, FloatCompare], takes(2, 1, float))
        .with(&[FloatAdd, FloatMultiply, FloatConvert], takes(4, 1, float))
        .with(&[FloatMultiplyAdd], takes(8, 1, float))
        .with(&[FloatDivide], takes(15, 15, float))
        .with(&[Vector, VectorMultiply], takes(4, 2, float))
};
