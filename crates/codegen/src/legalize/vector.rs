//! Vectors, as their lanes one after another.

use smallvec::SmallVec;
use tinsmith_ir::{self as ir, BinaryOp, Flags, IntPredicate, Type};

use super::values::{Parts, Scalar};
use super::{Legalizer, Result};
use crate::lir::{Op, Value};

impl Legalizer<'_> {
    /// Applies `operation` to each lane of `operands`, giving a value of `ty`. A scalar counts as every lane.
    #[inline]
    pub fn map_lanes(
        &mut self,
        ty: Type,
        operands: &[ir::Value],
        mut operation: impl FnMut(&mut Self, &[Scalar]) -> Result<Scalar>,
    ) -> Result<Parts> {
        if let (true, &[lhs, rhs]) = (ty.is_scalar(), operands) {
            let scalars = [self.scalar(lhs)?, self.scalar(rhs)?];
            return Ok(operation(self, &scalars)?.parts);
        }
        let operands = operands.iter().map(|&operand| Ok((self.body.ty(operand), self.parts_of(operand)?)));
        let operands: SmallVec<[(Type, Parts); 3]> = operands.collect::<Result<_>>()?;
        self.map_parts(ty, &operands, operation)
    }

    /// As [`Self::map_lanes`], for operands that are given by type and parts.
    pub fn map_parts(
        &mut self,
        ty: Type,
        operands: &[(Type, Parts)],
        mut operation: impl FnMut(&mut Self, &[Scalar]) -> Result<Scalar>,
    ) -> Result<Parts> {
        self.part_count(ty)?;
        let mut result = Parts::new();
        for lane in 0..self.lane_count(ty) {
            let scalars: SmallVec<[Scalar; 3]> =
                operands.iter().map(|(ty, parts)| self.lane(*ty, parts, lane)).collect();
            result.extend(operation(self, &scalars)?.parts);
        }
        Ok(result)
    }

    pub fn lane_count(&self, ty: Type) -> usize {
        self.module.types.as_vector(ty).map_or(1, |(_, lanes)| lanes as usize)
    }

    /// Lane `index` of the value of `ty` that has `parts`.
    #[inline]
    pub fn lane(&self, ty: Type, parts: &[Value], index: usize) -> Scalar {
        let element = self.module.types.scalar_of(ty);
        let skipped = if ty.is_vector() { index * self.capabilities.parts(element).1 as usize } else { 0 };
        self.take_scalar(element, &mut &parts[skipped..])
    }

    pub fn lanes_of(&mut self, vector: ir::Value) -> Result<Vec<Scalar>> {
        let (ty, parts) = (self.body.ty(vector), self.parts_of(vector)?);
        Ok((0..self.lane_count(ty)).map(|index| self.lane(ty, &parts, index)).collect())
    }

    /// Whether `index` is `lane`.
    fn is_lane(&mut self, index: &Scalar, lane: usize) -> Value {
        let index = self.resize(index, index.width.max(32), false);
        let lane = self.int(index.width, lane as i64);
        self.compare(IntPredicate::Eq, &index, &lane)
    }

    pub fn extract_element(&mut self, vector: ir::Value, index: ir::Value) -> Result<Parts> {
        let (ty, parts) = (self.body.ty(vector), self.parts_of(vector)?);
        let count = self.lane_count(ty);
        if let Some(index) = self.body.as_int(index) {
            return Ok(self.lane(ty, &parts, (index as usize).min(count - 1)).parts);
        }
        let index = self.scalar(index)?;
        let mut chosen = self.lane(ty, &parts, 0);
        for lane in 1..count {
            let is_wanted = self.is_lane(&index, lane);
            chosen = self.select(is_wanted, &self.lane(ty, &parts, lane), &chosen);
        }
        Ok(chosen.parts)
    }

    /// For an `index` that is not known to name a lane.
    pub fn insert_element(&mut self, vector: ir::Value, value: ir::Value, index: ir::Value) -> Result<Parts> {
        let (lanes, value, index) = (self.lanes_of(vector)?, self.scalar(value)?, self.scalar(index)?);
        let mut result = Parts::new();
        for (position, lane) in lanes.iter().enumerate() {
            let is_wanted = self.is_lane(&index, position);
            result.extend(self.select(is_wanted, &value, lane).parts);
        }
        Ok(result)
    }

    pub fn shuffle(&mut self, lhs: ir::Value, rhs: ir::Value, mask: &[u32]) -> Result<Parts> {
        let mut lanes = self.lanes_of(lhs)?;
        lanes.extend(self.lanes_of(rhs)?);
        let undefined = self.undefined_lane(&lanes[0]);
        Ok(mask.iter().flat_map(|&index| lanes.get(index as usize).unwrap_or(&undefined).parts.clone()).collect())
    }

    /// A lane like `like` that may be anything. A truth value must still be 0 or 1.
    fn undefined_lane(&mut self, like: &Scalar) -> Scalar {
        let undefined =
            |&part: &Value| if like.width == 1 { part } else { self.lir.floating(Op::Undef, self.lir.ty(part)) };
        Scalar { parts: like.parts.iter().map(undefined).collect(), width: like.width }
    }

    /// The bits of a vector or scalar as one integer, as they would lie in memory.
    pub fn pack(&mut self, ty: Type, parts: &[Value]) -> Result<Scalar> {
        let (count, width) = (self.lane_count(ty), self.module.types.size_in_bits(ty) as u32);
        if count == 1 {
            return Ok(self.float_bits(&self.lane(ty, parts, 0)));
        }
        let mut whole = self.int(width, 0);
        for index in 0..count {
            let lane = self.float_bits(&self.lane(ty, parts, index));
            let position = self.lane_position(count, index) * lane.width;
            let widened = self.resize(&lane, width, false);
            let placed = self.shift_by(BinaryOp::Shl, &widened, position);
            whole = self.binary(BinaryOp::Or, &whole, &placed, Flags::empty())?;
        }
        Ok(whole)
    }

    /// The inverse of [`Self::pack`].
    pub fn unpack(&mut self, ty: Type, whole: &Scalar) -> Parts {
        let (count, element) = (self.lane_count(ty), self.module.types.scalar_of(ty));
        let width = self.capabilities.width_of(element);
        let mut parts = Parts::new();
        for index in 0..count {
            let lowered = self.shift_by(BinaryOp::LShr, whole, self.lane_position(count, index) * width);
            let lane = self.resize(&lowered, width, false);
            parts.extend(self.bits_as(element, lane).parts);
        }
        parts
    }

    fn lane_position(&self, count: usize, index: usize) -> u32 {
        (if self.capabilities.big_endian { count - 1 - index } else { index }) as u32
    }
}
