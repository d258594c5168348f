//! Between lanes and registers: extraction, insertion, packing, and with that shuffles.

use smallvec::SmallVec;
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::model::VectorOp::{Build, Extract, Insert, Narrow, Splat, Widen};
use tinsmith_ir::model::{Lane, Shape};
use tinsmith_ir::{self as ir, Type};

use super::super::values::{Parts, Scalar};
use super::super::{Legalizer, Result};
use super::Packed;
use crate::Shuffle;
use crate::lir::{Op, Ty, Unary, Value};

/// For each lane of a result, the register and the lane that it comes from, unless it may be anything.
type Picks = SmallVec<[Option<(Value, u32)>; 16]>;

impl Legalizer<'_> {
    /// Lane `index` of `packed`, whose lanes are of the type `element`.
    pub(super) fn extract_lane(&mut self, element: Type, packed: &Packed, index: u32) -> Parts {
        let (shape, (part, count)) = (packed.shape, self.capabilities.parts(element));
        let (register, index) =
            (packed.registers[(index / shape.lanes_per_register()) as usize], index % shape.lanes_per_register());
        if matches!(self.lir.op(register), Op::Undef) && packed.width > 1 {
            return (0..count).map(|_| self.lir.floating(Op::Undef, part)).collect();
        } else if self.lir.ty(register) == Ty::Mask {
            return Parts::from_slice(&[self.mask_lane(register, shape, index)]);
        }
        let lane = match (part, packed.width) {
            (_, 64) => self.lir.vector_with(Extract, Lane::float(64), Ty::F64, register, index),
            (Ty::F32, 32) => self.lir.vector_with(Extract, Lane::float(32), part, register, index),
            _ => {
                let bits = shape.bits.min(32);
                self.lir.vector_with(Extract, Lane::int(bits, false), Ty::I32, register, index * shape.bits / bits)
            }
        };
        match count {
            2 => Parts::from_slice(&self.lir.parts::<2>(Op::Unpair, &[lane])),
            _ if packed.width == 1 => Parts::from_slice(&[self.lir.zero_extend(lane, 1)]),
            _ => Parts::from_slice(&[self.reinterpret(lane, part)]),
        }
    }

    /// The parts of the lanes of `packed`, which is a `ty`.
    pub(super) fn loosen(&mut self, ty: Type, packed: &Packed) -> Parts {
        let element = self.module.types.scalar_of(ty);
        (0..packed.shape.count).flat_map(|index| self.extract_lane(element, packed, index)).collect()
    }

    /// The parts of the value of `ty` that is in `registers`.
    pub fn loosen_registers(&mut self, ty: Type, registers: &[Value]) -> Parts {
        self.loosen(ty, &self.in_registers(ty, registers.into()))
    }

    /// `scalar` as one value that a lane of `bits` can take, unless it is undefined.
    fn lane_value(&mut self, scalar: &Scalar, bits: u32) -> Option<Value> {
        match scalar.parts[..] {
            _ if scalar.parts.iter().all(|&part| matches!(self.lir.op(part), Op::Undef)) => None,
            [low, high] => Some(self.lir.pure(Op::Pair, Ty::F64, &[low, high])),
            _ if bits < 32 => Some(self.reinterpret(scalar.low(), Ty::I32)),
            _ => Some(scalar.low()),
        }
    }

    /// The vector of `ty` whose lanes have `parts`.
    pub(super) fn pack_lanes(&mut self, ty: Type, parts: &[Value]) -> Packed {
        let (shape, width) = self.shape_of(ty).expect("it can be packed");
        if width == 1 {
            return self.pack_truths(shape, parts);
        }
        let scalars: SmallVec<[Scalar; 16]> =
            (0..shape.count as usize).map(|index| self.lane(ty, parts, index)).collect();
        let lanes: SmallVec<[_; 16]> = scalars.iter().map(|scalar| self.lane_value(scalar, shape.bits)).collect();
        Packed { shape, width, registers: self.pack_values(shape, width, &lanes), extension: None }
    }

    /// The registers of `shape` that have `lanes`, of which `width` bits count.
    pub(super) fn pack_values(&mut self, shape: Shape, width: u32, lanes: &[Option<Value>]) -> Parts {
        let mut pack = |own: &[Option<Value>]| match shape.bits {
            64 if width < 64 => {
                self.pack_register(shape.ty(), 32, &own.iter().flat_map(|&lane| [lane, None]).collect::<Vec<_>>())
            }
            bits => self.pack_register(shape.ty(), bits, own),
        };
        lanes.chunks(shape.lanes_per_register() as usize).map(&mut pack).collect()
    }

    /// The register that `value` was taken from, the bits of that lane and its index.
    pub(super) fn origin_of(&self, value: Value) -> Option<(Value, u32, u32)> {
        let value =
            if matches!(self.lir.op(value), Op::Unary(Unary::Bitcast)) { self.lir.arg(value, 0) } else { value };
        match self.lir.as_vector(value)? {
            (Extract, lane, &[register, index]) => Some((register, lane.bits(), self.lir.bits_of(index)? as u32)),
            _ => None,
        }
    }

    /// The register of `ty` whose lanes of `bits` are `lanes`.
    fn pack_register(&mut self, ty: Ty, bits: u32, lanes: &[Option<Value>]) -> Value {
        let defined = || (0..).zip(lanes).filter_map(|(index, lane)| Some((index, (*lane)?)));
        let Some((_, first)) = defined().next() else { return self.lir.floating(Op::Undef, ty) };
        if let Some(shuffled) = self.shuffled(ty, bits, lanes) {
            return shuffled;
        }
        let kind =
            |this: &Self, value| if this.lir.ty(value).is_float() { Lane::float(bits) } else { Lane::int(bits, false) };
        if defined().all(|(_, lane)| lane == first) {
            return self.lir.vector(Splat, kind(self, first), ty, &[first]);
        }
        // The start is whichever has the most lanes in place: a register, a constant or one value in every lane.
        let is_in_place = |this: &Self, start, (index, lane)| this.origin_of(lane) == Some((start, bits, index));
        let registers = defined()
            .filter_map(|(_, lane)| self.origin_of(lane))
            .map(|origin| origin.0)
            .filter(|&it| self.lir.ty(it) == ty);
        let kept =
            registers.map(|start| (defined().filter(|&lane| is_in_place(self, start, lane)).count(), start)).max();
        let constants: SmallVec<[_; 16]> =
            defined().filter_map(|(index, lane)| Some((index, self.lir.bits_of(lane)?))).collect();
        let commonest = defined().map(|(_, lane)| (defined().filter(|other| other.1 == lane).count(), lane)).max();
        let (repeats, commonest) = commonest.unwrap_or((1, first));
        let best = kept.map_or(0, |kept| kept.0).max(constants.len()).max(repeats - 1);
        let (mut register, rest): (Value, SmallVec<[_; 16]>) = match kept {
            _ if bits >= 32 && 2 * best < lanes.len() && defined().count() > 1 => {
                let all: Parts = lanes.iter().map(|lane| lane.unwrap_or(first)).collect();
                return self.lir.vector(Build, kind(self, first), ty, &all);
            }
            Some((count, start)) if count == best => {
                (start, defined().filter(|&lane| !is_in_place(self, start, lane)).collect())
            }
            _ if constants.len() == best && best > 0 => {
                let placed = constants.iter().map(|&(index, lane)| u128::from(lane & low_bits(bits)) << (index * bits));
                (
                    self.lir.vector_constant(ty, placed.sum()),
                    defined().filter(|lane| self.lir.bits_of(lane.1).is_none()).collect(),
                )
            }
            _ => (
                self.lir.vector(Splat, kind(self, commonest), ty, &[commonest]),
                defined().filter(|lane| lane.1 != commonest).collect(),
            ),
        };
        for (index, lane) in rest {
            register = self.insert_lane(register, bits, index, lane);
        }
        register
    }

    fn insert_lane(&mut self, register: Value, bits: u32, index: u32, mut value: Value) -> Value {
        // A word need not go through the core registers.
        if let Some((source, 32, from)) = self.origin_of(value).filter(|_| bits == 32) {
            value = self.lir.vector_with(Extract, Lane::float(32), Ty::F32, source, from);
        }
        let lane = if self.lir.ty(value).is_float() { Lane::float(bits) } else { Lane::int(bits, false) };
        let index = self.lir.literal(Ty::I32, index.into());
        self.lir.vector(Insert, lane, self.lir.ty(register), &[register, value, index])
    }

    /// The register with `lanes`, if they all come from other registers and few instructions put them in place.
    fn shuffled(&mut self, ty: Ty, bits: u32, lanes: &[Option<Value>]) -> Option<Value> {
        let origins = lanes.iter().map(|lane| lane.map_or(Some(None), |lane| self.origin_of(lane).map(Some)));
        let origins: SmallVec<[_; 16]> = origins.collect::<Option<_>>()?;
        // Only the low bits of a lane count where its source or its destination is wider.
        let least = origins.iter().flatten().map(|origin| origin.1).fold(bits, u32::min);
        let mut picks = Picks::from_elem(None, lanes.len() * (bits / least) as usize);
        for (index, origin) in origins.into_iter().enumerate() {
            if let Some((register, own, from)) = origin {
                for piece in 0..own.min(bits) / least {
                    picks[index * (bits / least) as usize + piece as usize] =
                        Some((register, from * (own / least) + piece));
                }
            }
        }
        self.permuted(ty, least, &picks)
    }

    fn permuted(&mut self, ty: Ty, bits: u32, picks: &[Option<(Value, u32)>]) -> Option<Value> {
        let defined = || (0..).zip(picks).filter_map(|(index, pick)| Some((index, (*pick)?)));
        let Some((_, (first, _))) = defined().next() else { return Some(self.lir.floating(Op::Undef, ty)) };
        let (count, per_half, lane) = (picks.len() as u32, 64 / bits, Lane::int(bits, false));
        if self.lir.ty(first) == ty && defined().all(|(index, pick)| pick == (first, index)) {
            return Some(first);
        }
        // The half of a register that holds `pick`.
        let half = |this: &mut Self, (register, index): (Value, u32)| match this.lir.ty(register) {
            Ty::V64 => register,
            _ => this.lir.half(register, index / per_half),
        };
        let is_half = |picks: &[Option<(Value, u32)>], stride: u32| {
            let mut defined = (0..).zip(picks).filter_map(|(index, pick)| Some((index, (*pick)?)));
            let start = defined.clone().next().map(|(_, (register, index))| (register, index / per_half * per_half));
            start.filter(|start| {
                defined.all(|(index, pick)| index % stride == 0 && pick == (start.0, start.1 + index / stride))
            })
        };
        let (low, high) = picks.split_at(per_half.min(count) as usize);
        match [low, high].map(|own| (is_half(own, 1), own.iter().all(Option::is_none))) {
            [(Some(low), _), _] if ty == Ty::V64 => return Some(half(self, low)),
            [(Some(only), _), (_, true)] | [(_, true), (Some(only), _)] => {
                let only = half(self, only);
                return Some(self.lir.concat(only, only));
            }
            [(Some(low), _), (Some(high), _)] => {
                let [low, high] = [low, high].map(|start| half(self, start));
                return Some(self.lir.concat(low, high));
            }
            _ if let Some(start) = is_half(picks, 2).filter(|_| ty == Ty::V128 && defined().count() > 1) => {
                let narrow = half(self, start);
                return Some(self.lir.vector(Widen, lane, ty, &[narrow]));
            }
            _ if ty == Ty::V64
                && self.lir.ty(first) == Ty::V128
                && defined().all(|(index, pick)| pick == (first, 2 * index)) =>
            {
                return Some(self.lir.vector(Narrow, lane.with_bits(2 * bits), ty, &[first]));
            }
            _ => {}
        }
        // The target is given sources of the result's own type.
        let (mut sources, mut indices) = (Parts::new(), SmallVec::<[Option<u8>; 16]>::new());
        let mut resized = SmallVec::<[((Value, u32), Value); 4]>::new();
        for &pick in picks {
            indices.push(pick.map(|(register, index)| {
                let key = (register, index / count);
                let source = resized.iter().position(|known| known.0 == key).unwrap_or_else(|| {
                    let source = match (self.lir.ty(register), ty) {
                        (Ty::V128, Ty::V64) => half(self, (register, index)),
                        (Ty::V64, Ty::V128) => self.lir.concat(register, register),
                        _ => register,
                    };
                    resized.push((key, source));
                    sources.push(source);
                    resized.len() - 1
                });
                (source as u32 * count + index % count) as u8
            }));
        }
        self.target.shuffle(&mut self.lir, &Shuffle { bits, sources: &sources, lanes: &indices })
    }

    pub(super) fn extract_packed(&mut self, inst: ir::Value, vector: ir::Value, index: ir::Value) -> bool {
        let packed = self.packed.values.get(&vector).filter(|_| self.places[vector].is_none()).cloned();
        let Some((packed, index)) = packed.zip(self.body.as_int(index)) else { return false };
        let parts = self.extract_lane(self.body.ty(inst), &packed, index.min((packed.shape.count - 1).into()) as u32);
        self.define(inst, &parts);
        true
    }

    /// Replaces one lane of a vector that is in registers. A loose one stays so, and is packed when it is complete.
    pub(super) fn insert_packed(
        &mut self,
        vector: ir::Value,
        value: ir::Value,
        index: ir::Value,
    ) -> Result<Option<Packed>> {
        let packed = self.packed.values.get(&vector).filter(|packed| packed.width > 1).cloned();
        let Some((packed, index)) = packed.zip(self.body.as_int(index)) else { return Ok(None) };
        let (shape, scalar, mut registers) = (packed.shape, self.scalar(value)?, packed.registers.clone());
        if let Some(value) = self.lane_value(&scalar, shape.bits).filter(|_| index < shape.count.into()) {
            let (per_register, bits) = (shape.lanes_per_register(), shape.bits.min(packed.width.max(32)));
            let register = &mut registers[index as usize / per_register as usize];
            *register = self.insert_lane(*register, bits, index as u32 % per_register * (shape.bits / bits), value);
        }
        Ok(Some(packed.with(registers)))
    }

    /// A shuffle is packed where it is, and keeps its lanes too, which then lead to where they first came from.
    pub(super) fn packed_shuffle(
        &mut self,
        inst: ir::Value,
        lhs: ir::Value,
        rhs: ir::Value,
        mask: &[u32],
    ) -> Result<Option<Packed>> {
        let ty = self.body.ty(inst);
        if let Some(member) = self.interleaved_member(ty, lhs, mask)? {
            return Ok(Some(member));
        }
        let parts = self.shuffle(lhs, rhs, mask)?;
        self.define(inst, &parts);
        Ok(Some(self.pack_lanes(ty, &parts)))
    }

    /// The parts of a `to` with the bits of the `from` that has `parts`, if both fill the same registers.
    pub fn recast_lanes(&mut self, from: Type, to: Type, parts: &[Value]) -> Option<Parts> {
        let is_full = |ty| self.shape_of(ty).is_some_and(|(shape, width)| shape.bits == width);
        let is_short = |ty: Type| ty.is_scalar() && self.capabilities.width_of(ty) == 64;
        let [from_bits, to_bits] = [from, to].map(|ty| self.module.types.size_in_bits(ty));
        let register = match (is_full(from), is_full(to)) {
            _ if from_bits != to_bits => return None,
            (true, true) => self.pack_lanes(from, parts).registers,
            (true, false) if is_short(to) => {
                let packed = self.pack_lanes(from, parts);
                return Some(self.extract_lane(
                    to,
                    &Packed { shape: Shape { count: 1, bits: 64 }, width: 64, ..packed },
                    0,
                ));
            }
            (false, true) if is_short(from) => {
                let lane = self.lane_value(&self.lane(from, parts, 0), 64);
                Parts::from_slice(&[self.pack_register(Ty::V64, 64, &[lane])])
            }
            _ => return None,
        };
        self.lir.use_vectors();
        Some(self.loosen_registers(to, &register))
    }
}
