//! Registers, virtual and physical, and the units that physical registers are made of.
//!
//! Two physical registers alias exactly when they share a unit, so a set of registers is one machine word.

use std::fmt;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not, Sub, SubAssign};

use cranelift_entity::entity_impl;

/// A physical register: an index into [`Isa::registers`](crate::Isa::registers).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PhysReg(pub u8);

/// A virtual register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VReg(u32);
entity_impl!(VReg, "%");

/// A kind of value that has its own registers: an index into [`Isa::classes`](crate::Isa::classes).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegClass(pub u8);

/// A physical or a virtual register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(u32);

impl Reg {
    const FIRST_VIRTUAL: u32 = 256;

    /// Wraps a physical register; the `const` form of `into`.
    pub const fn physical(register: PhysReg) -> Self {
        Self(register.0 as u32)
    }

    /// The physical register, if this is one.
    #[inline]
    pub fn as_physical(self) -> Option<PhysReg> {
        (self.0 < Self::FIRST_VIRTUAL).then_some(PhysReg(self.0 as u8))
    }

    /// The virtual register, if this is one.
    #[inline]
    pub fn as_virtual(self) -> Option<VReg> {
        self.0.checked_sub(Self::FIRST_VIRTUAL).map(VReg)
    }
}

impl From<PhysReg> for Reg {
    #[inline]
    fn from(register: PhysReg) -> Self {
        Self::physical(register)
    }
}

impl From<VReg> for Reg {
    #[inline]
    fn from(register: VReg) -> Self {
        Self(register.0 + Self::FIRST_VIRTUAL)
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_virtual() {
            Some(register) => write!(f, "{register}"),
            None => write!(f, "${}", self.0),
        }
    }
}

/// A set of register units. A target has at most [`Units::LIMIT`] of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Units(pub u64);

impl Units {
    /// How many units fit an operand.
    pub const LIMIT: usize = 56;
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// Every unit.
    pub const ALL: Self = Self((1 << Self::LIMIT) - 1);

    /// The `count` units that start at `first`.
    pub const fn span(first: u32, count: u32) -> Self {
        Self(((1 << count) - 1) << first)
    }

    /// The `const` form of `|`.
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether the set is empty.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether the sets share a unit.
    #[inline]
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether every unit of `other` is in this set.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    /// The number of units.
    pub const fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// The numbers of the units, in ascending order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = usize> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let unit = (rest != 0).then(|| rest.trailing_zeros() as usize);
            rest &= rest.wrapping_sub(1);
            unit
        })
    }
}

macro_rules! set_operator {
    ($trait:ident $method:ident $assign_trait:ident $assign_method:ident |$a:ident, $b:ident| $result:expr) => {
        impl $trait for Units {
            type Output = Self;
            #[inline]
            fn $method(self, other: Self) -> Self {
                let ($a, $b) = (self.0, other.0);
                Self($result)
            }
        }

        impl $assign_trait for Units {
            #[inline]
            fn $assign_method(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    };
}

set_operator!(BitOr bitor BitOrAssign bitor_assign |a, b| a | b);
set_operator!(BitAnd bitand BitAndAssign bitand_assign |a, b| a & b);
set_operator!(Sub sub SubAssign sub_assign |a, b| a & !b);

impl Not for Units {
    type Output = Self;
    #[inline]
    fn not(self) -> Self {
        Self::ALL - self
    }
}

/// [`Units`] in seven bytes, which keeps an [`Operand`](crate::Operand) at eight.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PackedUnits([u8; 7]);

impl PackedUnits {
    /// The set.
    #[inline]
    pub fn units(self) -> Units {
        let [a, b, c, d, e, f, g] = self.0;
        Units(u64::from_le_bytes([a, b, c, d, e, f, g, 0]))
    }
}

impl From<Units> for PackedUnits {
    #[inline]
    fn from(units: Units) -> Self {
        let [bytes @ .., _] = units.0.to_le_bytes();
        Self(bytes)
    }
}

impl fmt::Debug for PackedUnits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.units().iter()).finish()
    }
}
