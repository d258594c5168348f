//! Vectors that a convention passes whole. Everywhere else a vector is its lanes, so at a call or a return its bits are
//! regrouped into a type that the target names.

use smallvec::SmallVec;
use tinsmith_ir::{Type, TypeView};

use super::values::MOST_PARTS;
use super::values::Parts;
use super::{Legalizer, Result};
use crate::lir::Value;

impl Legalizer<'_> {
    /// The type that the convention sees for a value of `ty`.
    #[inline]
    pub fn passed_type(&self, ty: Type) -> Type {
        if ty.is_vector() || ty.is_aggregate() { self.with_whole_vectors(ty) } else { ty }
    }

    fn with_whole_vectors(&self, ty: Type) -> Type {
        let types = &self.module.types;
        match types.view(ty) {
            // A short definition can give an empty type, or one too large to pass, any number of members.
            _ if !(1..=MOST_PARTS * 8).contains(&types.alloc_size(ty)) => ty,
            TypeView::Array { element, .. } => types.array(self.passed_type(element), types.member_count(ty)),
            TypeView::Struct { fields, packed } => {
                let passed: SmallVec<[Type; 4]> = fields.iter().map(|&field| self.passed_type(field)).collect();
                if passed[..] == *fields { ty } else { types.structure(&passed, packed) }
            }
            _ if ty.is_vector() => self.target.passed_vector(types, ty).unwrap_or(ty),
            _ => ty,
        }
    }

    /// The `parts` of a `from` as those of a `to`. One of the types is the [passed type](Self::passed_type) of the other.
    #[inline]
    pub fn regroup(&mut self, from: Type, to: Type, parts: Parts) -> Result<Parts> {
        if from == to { Ok(parts) } else { self.regroup_members(from, to, &parts) }
    }

    fn regroup_members(&mut self, from: Type, to: Type, mut parts: &[Value]) -> Result<Parts> {
        if !from.is_aggregate() {
            let whole = self.pack(from, parts)?;
            return Ok(self.unpack(to, &whole));
        }
        let (types, mut regrouped) = (&self.module.types, Parts::new());
        for (from, to) in
            (0..types.member_count(from)).filter_map(|index| types.member(from, index).zip(types.member(to, index)))
        {
            let own;
            (own, parts) = parts.split_at(self.part_count(from)?);
            regrouped.extend(self.regroup(from, to, own.into())?);
        }
        Ok(regrouped)
    }
}
