//! How likely each function is to be in the program once a linker has dropped the sections that nothing refers to.
//!
//! A copy that is shared with a function which is then dropped has saved nothing, and one that holds the runs of such
//! functions beside others is a loss. A function stays if any *root* that reaches it does: a function that only other
//! modules could call.

use std::ops::BitOr;

use super::Linking;
use crate::{MachineFunction, Operand};

/// The chance that nothing calls a given root.
const UNUSED: f32 = 0.6;

/// A set of roots. In a large module several have the same bit.
#[derive(Clone, Copy, Default)]
pub struct Roots(u64);

impl Roots {
    const CERTAIN: Self = Self(u64::MAX);

    /// The chance that any of them stays.
    pub fn chance(self) -> f32 {
        1.0 - UNUSED.powi(self.0.count_ones() as i32)
    }
}

impl BitOr for Roots {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The roots that reach each of `functions`.
pub fn roots(functions: &[&mut MachineFunction], linking: &dyn Linking) -> Vec<Roots> {
    let named_by = |function: &&mut MachineFunction| {
        let named = |operand: &Operand| match *operand {
            Operand::Symbol(symbol) => linking.index_of(function.symbols()[symbol].target),
            _ => None,
        };
        function.insts().flat_map(|inst| &inst.operands).filter_map(named).collect()
    };
    let named: Vec<Vec<usize>> = functions.iter().map(named_by).collect();
    let (mut roots, mut next_root) = (vec![Roots::default(); functions.len()], 1u64);
    for members in tinsmith_ir::graph::components(named.len(), |index| named[index].iter().copied()).iter().rev() {
        let mut all = members.iter().fold(Roots::default(), |all, &member| all | roots[member]);
        if members.iter().any(|&member| linking.is_exported(member)) {
            (all, next_root) = (all | Roots(next_root), next_root.rotate_left(1));
        }
        // What is named by neither code nor another module is in a table, which is taken to stay.
        let all = if all.0 == 0 || !linking.drops_functions() { Roots::CERTAIN } else { all };
        for &reached in members.iter().flat_map(|member| named[*member].iter().chain([member])) {
            roots[reached] = roots[reached] | all;
        }
    }
    roots
}
