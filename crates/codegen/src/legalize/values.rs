//! The parts of IR values: how types flatten, how constants become parts, and access to members of aggregates.

use smallvec::{SmallVec, smallvec};
use tinsmith_ir::rules::Graph;
use tinsmith_ir::{self as ir, BinaryOp, Constant, ConstantExpr, ConstantKind, GepStep, GlobalId, Type, Types, View};
use tinsmith_mir::SymbolTarget;

use super::{Legalizer, Result};
use crate::Unsupported;
use crate::lir::{Op, Value};

/// The most parts that one value may have.
pub(super) const MOST_PARTS: u64 = 1 << 14;

/// A value of no more parts keeps them to the end, for a debugger to show.
const FEW_PARTS: u32 = 16;

pub type Parts = SmallVec<[Value; 4]>;

/// An integer, pointer or float.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub parts: Parts,
    pub width: u32,
}

impl Scalar {
    #[inline]
    pub fn single(value: Value, width: u32) -> Self {
        Self { parts: smallvec![value], width }
    }

    /// An `i1`.
    #[inline]
    pub fn truth(value: Value) -> Self {
        Self::single(value, 1)
    }

    #[inline]
    pub fn low(&self) -> Value {
        self.parts[0]
    }

    #[inline]
    pub fn top(&self) -> Value {
        self.parts[self.parts.len() - 1]
    }

    pub fn with_top(&self, top: Value) -> Self {
        let mut changed = self.clone();
        changed.parts[self.parts.len() - 1] = top;
        changed
    }
}

/// Calls `visit` on the type and byte offset of each scalar in `ty`, in order.
pub fn for_each_scalar(types: &Types, ty: Type, offset: u64, visit: &mut impl FnMut(Type, u64)) {
    if ty.is_scalar() {
        return visit(ty, offset);
    }
    // An array of empty members may be astronomically long.
    let count = if types.size_in_bits(ty) == 0 { 0 } else { types.member_count(ty) };
    for (at, member) in (0..count).filter_map(|index| types.member_offset(ty, index)) {
        for_each_scalar(types, member, offset + at, visit);
    }
}

impl Legalizer<'_> {
    /// How many parts a value of `ty` has.
    #[inline]
    pub fn part_count(&self, ty: Type) -> Result<usize> {
        match self.count_parts(ty) {
            count @ ..=MOST_PARTS => Ok(count as usize),
            _ => Unsupported::error(format!("value that needs more than the limit of {MOST_PARTS} registers")),
        }
    }

    fn count_parts(&self, ty: Type) -> u64 {
        let types = &self.module.types;
        if ty.is_scalar() {
            self.capabilities.parts(ty).1.into()
        } else if types.size_in_bits(ty) == 0 {
            0
        } else if types.size_in_bits(ty) > 1024 * MOST_PARTS {
            u64::MAX
        } else if ty.is_struct() {
            let fields = (0..types.member_count(ty)).filter_map(|index| types.member(ty, index));
            fields.fold(0, |sum, field| sum.saturating_add(self.count_parts(field)))
        } else {
            types.member(ty, 0).map_or(0, |element| self.count_parts(element).saturating_mul(types.member_count(ty)))
        }
    }

    /// The type and offset of each scalar in `ty`.
    pub fn scalars_of(&self, ty: Type) -> Result<SmallVec<[(Type, u64); 4]>> {
        self.part_count(ty)?;
        let mut scalars = SmallVec::new();
        for_each_scalar(&self.module.types, ty, 0, &mut |scalar, offset| scalars.push((scalar, offset)));
        Ok(scalars)
    }

    /// Takes the parts of a scalar of `ty` off the front of `parts`.
    pub fn take_scalar(&self, ty: Type, parts: &mut &[Value]) -> Scalar {
        let own;
        (own, *parts) = parts.split_at(self.capabilities.parts(ty).1 as usize);
        Scalar { parts: Parts::from_slice(own), width: self.capabilities.width_of(ty) }
    }

    #[inline]
    pub fn define(&mut self, value: ir::Value, parts: &[Value]) {
        self.places[value] = Some((self.parts.len() as u32, parts.len() as u32));
        self.parts.extend_from_slice(parts);
    }

    #[inline]
    pub fn parts_of(&mut self, value: ir::Value) -> Result<Parts> {
        match self.places[value] {
            Some((first, 1)) => Ok(smallvec![self.parts[first as usize]]),
            Some((first, count)) => Ok(Parts::from_slice(&self.parts[first as usize..][..count as usize])),
            None => self.parts_of_constant(value),
        }
    }

    /// The part of `value`, if it has been given just one.
    #[inline]
    pub fn only_part(&self, value: ir::Value) -> Option<Value> {
        self.places[value].filter(|&(_, count)| count == 1).map(|(first, _)| self.parts[first as usize])
    }

    fn parts_of_constant(&mut self, value: ir::Value) -> Result<Parts> {
        if let Some(lanes) = self.loosened(value) {
            return Ok(lanes);
        }
        let mut parts = Parts::new();
        match (self.body.view(value), self.body.to_constant(value)) {
            (View::Constant(constant), _) => self.push_constant(constant, &mut parts)?,
            (_, Some(constant)) => self.push_constant(&constant, &mut parts)?,
            _ => return Unsupported::error("use of a value before its definition"),
        }
        // What took instructions to compute is at hand only in this block.
        if parts.iter().all(|&part| self.lir.op(part).is_floating()) {
            self.define(value, &parts);
        }
        Ok(parts)
    }

    /// The scalar `value`.
    #[inline]
    pub fn scalar(&mut self, value: ir::Value) -> Result<Scalar> {
        Ok(Scalar { parts: self.parts_of(value)?, width: self.capabilities.width_of(self.body.ty(value)) })
    }

    /// The one part of a pointer or a truth value.
    #[inline]
    pub fn single(&mut self, value: ir::Value) -> Result<Value> {
        Ok(self.parts_of(value)?[0])
    }

    /// The integer `value`, truncated or zero-extended to a word.
    pub fn word(&mut self, value: ir::Value) -> Result<Value> {
        let scalar = self.scalar(value)?;
        Ok(self.resize(&scalar, self.capabilities.word.bits(), false).low())
    }

    /// A word as a scalar.
    pub fn word_scalar(&self, value: Value) -> Scalar {
        Scalar::single(value, self.capabilities.word.bits())
    }

    pub fn push_constant(&mut self, constant: &Constant, parts: &mut Parts) -> Result<()> {
        let (ty, types) = (constant.ty, &self.module.types);
        self.part_count(ty)?;
        match &constant.kind {
            ConstantKind::Int(_) | ConstantKind::Float(_) | ConstantKind::Wide(_) => {
                let (words, (part, count)) = (constant.as_words().unwrap_or_default(), self.capabilities.parts(ty));
                let bits_at = |bit: u32| words[bit as usize / 64] >> (bit % 64);
                parts.extend((0..count).map(|index| self.lir.literal(part, bits_at(index * part.bits()))));
            }
            ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => {
                for (scalar, _) in self.scalars_of(ty)? {
                    let (part, count) = self.capabilities.parts(scalar);
                    let is_defined = constant.kind == ConstantKind::Zero || scalar == Type::I1;
                    let value = self.lir.floating(if is_defined { Op::Const(0) } else { Op::Undef }, part);
                    parts.extend(std::iter::repeat_n(value, count as usize));
                }
            }
            &ConstantKind::Global(global) => parts.push(self.global_address(global)?),
            &ConstantKind::BlockAddress { label, .. } if self.capabilities.numbered_labels => {
                parts.push(self.lir.literal(self.capabilities.word, super::label_number(label) as u64))
            }
            &ConstantKind::BlockAddress { function, label } => {
                parts.push(self.lir.symbol(SymbolTarget::BlockAddress(function, label), 0))
            }
            ConstantKind::Bytes(bytes) => {
                parts.extend(bytes.iter().map(|&byte| self.lir.literal(self.capabilities.narrow, byte.into())))
            }
            ConstantKind::Aggregate(members) => {
                members.iter().try_for_each(|member| self.push_constant(member, parts))?
            }
            ConstantKind::Expr(expression) => match &**expression {
                ConstantExpr::Cast { op, value } => {
                    let value_parts = self.constant_parts(value)?;
                    parts.extend(self.cast(*op, value.ty, ty, &value_parts)?);
                }
                ConstantExpr::Binary { op, flags, lhs, rhs } => {
                    let operands = [(ty, self.constant_parts(lhs)?), (ty, self.constant_parts(rhs)?)];
                    parts.extend(self.map_parts(ty, &operands, |this, x| this.binary(*op, &x[0], &x[1], *flags))?);
                }
                ConstantExpr::Gep { source, base, indices, .. } => {
                    let bases = self.constant_parts(base)?;
                    let mut addresses: Parts =
                        (0..self.lane_count(ty)).map(|lane| self.lane(base.ty, &bases, lane).low()).collect();
                    for step in types.gep_steps(*source, indices.iter().map(|index| (index, index.as_index()))) {
                        match step {
                            GepStep::Offset(bytes) => {
                                addresses.iter_mut().for_each(|it| *it = self.lir.offset(*it, bytes))
                            }
                            GepStep::Scaled { index, stride } => {
                                let lanes = self.constant_parts(index)?;
                                for (lane, address) in addresses.iter_mut().enumerate() {
                                    let scaled = self.scaled_index(&self.lane(index.ty, &lanes, lane), stride);
                                    *address = self.lir.binary(BinaryOp::Add, *address, scaled);
                                }
                            }
                        }
                    }
                    parts.extend(addresses);
                }
            },
            ConstantKind::InlineAsm(_) | ConstantKind::Metadata(_) => {
                return Unsupported::error("operand that is not a value");
            }
        }
        Ok(())
    }

    fn constant_parts(&mut self, constant: &Constant) -> Result<Parts> {
        let mut parts = Parts::new();
        self.push_constant(constant, &mut parts)?;
        Ok(parts)
    }

    fn global_address(&mut self, global: GlobalId) -> Result<Value> {
        if self.module[global].thread_local.is_some() {
            return self.thread_local_address(global);
        }
        let is_data = self.module[global].as_variable().is_some();
        Ok(if is_data { self.lir.data_symbol(global) } else { self.lir.symbol(SymbolTarget::Global(global), 0) })
    }

    /// Where the parts of the member at `path` lie among those of an aggregate of `ty`.
    fn member_parts(&self, mut ty: Type, path: &[u32]) -> Result<std::ops::Range<usize>> {
        let types = &self.module.types;
        let mut first = 0;
        for &index in path {
            let member = |index: u32| types.member(ty, index.into()).unwrap_or(Type::VOID);
            if ty.is_struct() {
                first += (0..index).map(|earlier| self.part_count(member(earlier))).sum::<Result<usize>>()?;
            } else {
                first += index as usize * self.part_count(member(0))?;
            }
            ty = member(index);
        }
        Ok(first..first + self.part_count(ty)?)
    }

    pub fn extract_value(&mut self, aggregate: ir::Value, path: &[u32]) -> Result<Parts> {
        let range = self.member_parts(self.body.ty(aggregate), path)?;
        Ok(Parts::from_slice(&self.parts_of(aggregate)?[range]))
    }

    /// Defines `inst` as `aggregate` with `value` at `path`.
    pub fn insert_value(
        &mut self,
        inst: ir::Value,
        aggregate: ir::Value,
        value: ir::Value,
        path: &[u32],
    ) -> Result<()> {
        let first = self.member_parts(self.body.ty(aggregate), path)?.start;
        self.replace_parts(inst, aggregate, first, value)
    }

    /// Defines `inst` as `whole` with the parts of `member` in place of its own from `first` on.
    ///
    /// A link in a chain of insertions takes over the list of the one before, so the chain takes linear time and room.
    pub fn replace_parts(&mut self, inst: ir::Value, whole: ir::Value, first: usize, member: ir::Value) -> Result<()> {
        let is_link = self.prescan.uses[whole] == 1
            && matches!(self.body.op(whole), ir::Op::InsertValue(_) | ir::Op::InsertElement);
        if is_link && self.places[whole].is_some_and(|(_, count)| count > FEW_PARTS) {
            self.places[inst] = self.places[whole].take();
        } else {
            let parts = self.parts_of(whole)?;
            self.define(inst, &parts);
        }
        let (member, start) = (self.parts_of(member)?, self.places[inst].map_or(0, |(start, _)| start as usize));
        self.parts[start + first..][..member.len()].copy_from_slice(&member);
        Ok(())
    }
}
