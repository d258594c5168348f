//! Loads and stores of packed vectors: whole, widening, narrowing, interleaved, masked and scattered.

use tinsmith_ir::model::VectorOp::{Extract, Narrow, Select, Splat, Widen};
use tinsmith_ir::model::{Lane, Shape};
use tinsmith_ir::{self as ir, Access, Align, Call, CastOp, GepStep, Intrinsic, Type, View};

use super::super::values::Parts;
use super::super::{Legalizer, Result};
use super::Packed;
use crate::lir::{Layout, Memory, Op, Ty, Value, VectorAccess};

/// How far back a load may be for it to be done again in another form.
const FURTHEST_LOAD: usize = 64;

/// Where the registers of a vector are in memory: the address and the access of each.
type Places = smallvec::SmallVec<[(Value, VectorAccess); 2]>;

impl Legalizer<'_> {
    /// The accesses for a vector of `shape` whose lanes have `width` bits at `address`, in `count` interleaved copies.
    fn places(&mut self, address: Value, access: Access, shape: Shape, width: u32, count: u8) -> Places {
        let (align, bytes) =
            (self.alignment_of(address, access.align), shape.lanes_per_register() * width / 8 * u32::from(count));
        let layout = match count {
            1 if width == shape.bits => Layout::Whole,
            1 => Layout::Resized(width as u8),
            _ => Layout::Interleaved(count),
        };
        let place = |offset: u32| {
            let memory = Memory { volatile: access.volatile, ..Memory::plain(bytes, align.at_offset(offset.into())) };
            (self.lir.offset(address, offset.into()), VectorAccess { memory, lane_bits: shape.bits as u8, layout })
        };
        (0..shape.registers()).map(|index| index * bytes).map(place).collect()
    }

    /// Whether one instruction can move each register of `shape` from or to aligned lanes of `width`.
    fn moves_lanes(&self, shape: Shape, width: u32, align: Align) -> bool {
        self.unit().has_masks && shape.bits <= 32 && width >= 8 && 8 * align.bytes() >= width.into()
    }

    fn load_each(&mut self, like: &Packed, places: &Places, signed: bool) -> Packed {
        let load = |&(address, access): &(Value, VectorAccess)| {
            let signed = signed && access.layout != Layout::Whole;
            let op = Op::LoadVector(VectorAccess { memory: Memory { signed, ..access.memory }, ..access });
            self.lir.append(op, access.ty(), &[address])
        };
        Packed { extension: Some(signed), ..like.with(places.iter().map(load).collect()) }
    }

    fn store_each(&mut self, registers: &[Value], places: &Places) {
        for (&register, &(address, access)) in registers.iter().zip(places) {
            self.lir.append(Op::StoreVector(access), Ty::None, &[address, register]);
        }
    }

    /// Whether an `access` of `like` may be made in pieces. One that is short enough to be a single access stays so.
    fn is_divisible(like: &Packed, access: Access) -> bool {
        access.ordering.is_none() && like.width > 1 && !(access.volatile && like.shape.count * like.width <= 64)
    }

    pub(super) fn load_packed(
        &mut self,
        inst: ir::Value,
        address: ir::Value,
        access: Access,
    ) -> Result<Option<Packed>> {
        let (like, signed) = (self.in_registers(self.body.ty(inst), Parts::new()), self.prescan.sign_votes[inst] > 0);
        let (shape, width) = (like.shape, like.width);
        if !Self::is_divisible(&like, access) {
            return Ok(None);
        }
        let address = self.address_of(address)?;
        if !like.is_promoted() || self.moves_lanes(shape, width, access.align) {
            let places = self.places(address, access, shape, width, 1);
            return Ok(Some(self.load_each(&like, &places, signed)));
        } else if !self.unit().has_short_vectors {
            return Ok(None);
        }
        let whole = self.load(Type::int(shape.count * width), address, access)?;
        let mut register = self.lir.vector(Splat, Lane::int(shape.count * width, false), Ty::V64, &whole);
        for bits in [8, 16].into_iter().filter(|bits| (width..shape.bits).contains(bits)) {
            let wide = self.lir.vector(Widen, Lane::int(bits, signed), Ty::V128, &[register]);
            register = self.lir.half(wide, 0);
        }
        Ok(Some(Packed { extension: Some(signed), ..like.with(Parts::from_slice(&[register])) }))
    }

    /// The address and the access of `value`, if it is a plain load that would still give the same here.
    fn repeatable_load(&mut self, value: ir::Value) -> Result<Option<(Value, Access)>> {
        let (body, View::Load { address, access }) = (self.body, self.body.view(value)) else { return Ok(None) };
        let is_harmless = |&inst: &ir::Value| match body.view(inst) {
            View::Load { access, .. } => access.is_plain(),
            View::Call(call) => call.intrinsic.is_some_and(Intrinsic::is_pure),
            view => !matches!(
                view,
                View::Store { .. }
                    | View::AtomicRmw { .. }
                    | View::CmpXchg { .. }
                    | View::Fence { .. }
                    | View::VaArg { .. }
            ),
        };
        let between = std::iter::successors(Some(value), |&inst| body.next_inst(inst)).take(FURTHEST_LOAD);
        let is_repeatable = between.take_while(is_harmless).any(|inst| Some(inst) == self.current);
        Ok(if is_repeatable { Some((self.address_of(address)?, access)) } else { None })
    }

    /// `value` extended to the lanes of `like` by loading it again, if it would otherwise have to be split.
    pub(super) fn widening_load(&mut self, value: ir::Value, like: &Packed, signed: bool) -> Result<Option<Packed>> {
        let own = self.in_registers(self.body.ty(value), Parts::new());
        let load = if own.shape != like.shape && self.unit().has_masks { self.repeatable_load(value)? } else { None };
        let load = load.filter(|(_, access)| self.moves_lanes(like.shape, own.width, access.align));
        Ok(load.map(|(address, access)| {
            let places = self.places(address, access, like.shape, own.width, 1);
            self.load_each(like, &places, signed)
        }))
    }

    /// The shape of a vector of `ty`, if `count` of them can be interleaved by an access with `align`.
    fn interleaved_shape(&self, ty: Type, count: usize, align: Align) -> Option<Shape> {
        let (shape, width) = self.shape_of(ty).filter(|(shape, width)| shape.bits == *width && *width <= 32)?;
        let is_aligned =
            8 * align.bytes() >= width.into() || (self.capabilities.unaligned_access && !self.unit().has_masks);
        (count < 8 && self.unit().interleaves >> count & 1 == 1 && is_aligned).then_some(shape)
    }

    /// The shuffle of `loaded` by `mask`, if that is every so-manieth lane of a load.
    pub(super) fn interleaved_member(&mut self, ty: Type, loaded: ir::Value, mask: &[u32]) -> Result<Option<Packed>> {
        let (total, View::Load { access, .. }) = (self.lane_count(self.body.ty(loaded)), self.body.view(loaded)) else {
            return Ok(None);
        };
        let (count, first) = (total / mask.len(), mask[0] as usize);
        let is_strided = total % mask.len() == 0
            && first < count
            && (0..).zip(mask).all(|(index, &lane)| lane as usize == first + index * count);
        let Some(shape) = self.interleaved_shape(ty, count, access.align).filter(|_| is_strided) else {
            return Ok(None);
        };
        // Only within the load's block is it sure that the first of these comes before the others.
        if self.body.block_of(loaded) != self.current.and_then(|inst| self.body.block_of(inst)) {
            return Ok(None);
        } else if !self.packed.members.contains_key(&(loaded, count)) {
            let Some((address, access)) = self.repeatable_load(loaded)? else { return Ok(None) };
            let mut members = vec![Parts::new(); count];
            for (address, access) in self.places(address, access, shape, shape.bits, count as u8) {
                let whole = self.lir.append(Op::LoadVector(access), Ty::None, &[address]);
                (0..)
                    .zip(&mut members)
                    .for_each(|(index, member)| member.push(self.lir.append(Op::Part(index), shape.ty(), &[whole])));
            }
            self.packed.members.insert((loaded, count), members);
        }
        Ok(Some(self.in_registers(ty, self.packed.members[&(loaded, count)][first].clone())))
    }

    /// Stores `value` if it is a shuffle that interleaves runs of lanes.
    fn store_interleaved(&mut self, value: ir::Value, address: Value, access: Access) -> Result<bool> {
        let (types, View::ShuffleVector { mask, .. }) = (&self.module.types, self.body.view(value)) else {
            return Ok(false);
        };
        let (ty, is_interleaved) = (self.body.ty(value), |count: usize| {
            (count..mask.len()).all(|at| mask[at] == mask[at - count].wrapping_add(1))
        });
        let Some(count) = (2..=4).find(|&count| mask.len() % count == 0 && mask.len() > count && is_interleaved(count))
        else {
            return Ok(false);
        };
        let member_ty = types.vector(types.scalar_of(ty), (mask.len() / count) as u32);
        let Some(shape) = self.interleaved_shape(member_ty, count, access.align).filter(|_| access.is_plain()) else {
            return Ok(false);
        };
        let lanes = self.lanes_of(value)?;
        let member = |first: usize| {
            let parts: Parts = lanes[first..].iter().step_by(count).flat_map(|lane| lane.parts.clone()).collect();
            self.pack_lanes(member_ty, &parts).registers
        };
        let members: Vec<_> = (0..count).map(member).collect();
        for (index, (address, access)) in
            self.places(address, access, shape, shape.bits, count as u8).into_iter().enumerate()
        {
            let args: Parts = [address].into_iter().chain(members.iter().map(|member| member[index])).collect();
            self.lir.append(Op::StoreVector(access), Ty::None, &args);
        }
        Ok(true)
    }

    pub(super) fn store_packed(&mut self, value: ir::Value, address: ir::Value, access: Access) -> Result<bool> {
        let address = self.address_of(address)?;
        if self.store_interleaved(value, address, access)? {
            return Ok(true);
        }
        let Some((shape, width)) = self.shape_of(self.body.ty(value)) else { return Ok(false) };
        // A few lanes are stored as fast as they are packed.
        let is_loose = self.body.block_of(value).is_some() && !self.packed.values.contains_key(&value);
        if !Self::is_divisible(&self.in_registers(self.body.ty(value), Parts::new()), access)
            || (is_loose && self.are_computed_apart(value)?)
        {
            return Ok(false);
        }
        let packed = match self.body.view(value) {
            View::Cast { op: CastOp::Trunc, value: wide }
                if let Some(wide) = self.packed.values.get(&wide)
                    && self.moves_lanes(wide.shape, width, access.align)
                    && self
                        .packed
                        .values
                        .get(&value)
                        .is_some_and(|own| own.registers.iter().all(|&it| self.is_narrowed(it))) =>
            {
                wide.clone()
            }
            _ => self.packed(value)?,
        };
        if packed.shape.bits == width || self.moves_lanes(packed.shape, width, access.align) {
            let places = self.places(address, access, packed.shape, width, 1);
            self.store_each(&packed.registers, &places);
            return Ok(true);
        } else if !self.unit().has_short_vectors {
            return Ok(false);
        }
        let mut register = packed.registers[0];
        for bits in [32, 16].into_iter().filter(|bits| (width + 1..=shape.bits).contains(bits)) {
            let doubled = self.lir.concat(register, register);
            register = self.lir.vector(Narrow, Lane::int(bits, false), Ty::V64, &[doubled]);
        }
        let whole = self.lir.vector_with(Extract, Lane::int(shape.count * width, false), Ty::I32, register, 0);
        self.store(Type::int(shape.count * width), &[whole], address, access).map(|()| true)
    }

    /// Whether `register` was put together from wider lanes, rather than computed by an instruction that narrows.
    fn is_narrowed(&self, register: Value) -> bool {
        matches!(self.lir.as_vector(register), Some((tinsmith_ir::model::VectorOp::Concat, ..)))
    }

    /// Whether most lanes of the loose `value` are different scalars, which no register holds.
    fn are_computed_apart(&mut self, value: ir::Value) -> Result<bool> {
        let lanes = self.lanes_of(value)?;
        let first = |lane: &&crate::legalize::values::Scalar| {
            let part = lane.low();
            let part = if let Op::Part(_) = self.lir.op(part) {
                self.lir.args(self.lir.arg(part, 0)).first().copied().unwrap_or(part)
            } else {
                part
            };
            !self.lir.op(part).is_floating() && self.origin_of(part).is_none() && lane.low() != lanes[0].low()
        };
        Ok(2 * lanes.iter().filter(first).count() >= lanes.len())
    }

    /// The accesses of a masked `intrinsic` for `like` through `pointer`, each with the offsets that it needs.
    fn masked_places(
        &mut self,
        intrinsic: Intrinsic,
        like: &Packed,
        pointer: ir::Value,
        align: Align,
    ) -> Result<Option<(Places, Parts)>> {
        let (shape, width) = (like.shape, like.width);
        if matches!(intrinsic, Intrinsic::MaskedLoad | Intrinsic::MaskedStore) {
            let is_legal = self.unit().has_masks && (shape.bits == width || self.moves_lanes(shape, width, align));
            let address = self.address_of(pointer)?;
            return Ok(is_legal.then(|| (self.places(address, Access::plain(align), shape, width, 1), Parts::new())));
        } else if !self.moves_lanes(shape, width, align) {
            return Ok(None);
        }
        let (base, offsets, is_scaled) = match self.scattered_offsets(pointer, like)? {
            Some(found) => found,
            None if shape.bits == 32 && self.shape_of(self.body.ty(pointer)).is_some() => {
                (self.lir.literal(Ty::I32, 0), self.packed(pointer)?.registers, false)
            }
            None => return Ok(None),
        };
        let layout = Layout::Scattered { bits: width as u8, is_scaled };
        let access = VectorAccess {
            memory: Memory::plain(shape.lanes_per_register() * width / 8, align),
            lane_bits: shape.bits as u8,
            layout,
        };
        Ok(Some((offsets.iter().map(|_| (base, access)).collect(), offsets)))
    }

    /// `pointers` as one base and unsigned offsets in the shape of `like`, and whether those count elements.
    fn scattered_offsets(&mut self, pointers: ir::Value, like: &Packed) -> Result<Option<(Value, Parts, bool)>> {
        let View::Gep { source, base, indices } = self.body.view(pointers) else { return Ok(None) };
        let steps: Vec<_> = self
            .body
            .gep_steps(&self.module.types, source, indices)
            .filter(|step| !matches!(step, GepStep::Offset(0)))
            .collect();
        let [GepStep::Scaled { index, stride }] = steps[..] else { return Ok(None) };
        if self.body.ty(base) != Type::PTR
            || (stride != 1 && 8 * stride != like.width.into())
            || self.lane_of(self.body.ty(index), true).is_none()
        {
            return Ok(None);
        }
        let own = self.packed(index)?;
        let is_small = |register: &Value| {
            self.lir.vector_bits(*register).is_some_and(|bits| {
                bits & crate::lir::repeated(u64::MAX << like.shape.bits.min(own.width - 1), own.shape.bits) == 0
            })
        };
        let offsets = match self.packed.sources.get(&index).cloned() {
            Some((narrow, false)) if narrow.width <= like.shape.bits => {
                self.resized(narrow, like.shape, like.shape.bits, false)
            }
            _ if like.shape.bits == 32 || own.registers.iter().all(is_small) => {
                self.resized(own, like.shape, like.shape.bits, true)
            }
            _ => return Ok(None),
        };
        Ok(Some((self.single(base)?, offsets.registers, stride != 1)))
    }

    /// The alignment of argument `pointer` of a masked access. Before LLVM 22, it was the next argument.
    pub fn masked_align(&self, call: &Call<'_>, pointer: usize) -> Align {
        let stated = (call.args.len() == 4).then(|| self.body.as_int(call.args[pointer + 1])).flatten();
        let stated =
            stated.filter(|bytes| bytes.is_power_of_two()).map(|bytes| Align::from_log2(bytes.ilog2().min(32)));
        stated.or(call.arg(pointer).align()).unwrap_or(Align::ONE)
    }

    /// The registers of the mask `value` for `like`; none if it is always true.
    fn access_masks(&mut self, value: ir::Value, like: &Packed) -> Result<Parts> {
        if self.splat_of(value) == Some(1) { Ok(Parts::new()) } else { self.mask(value, like.shape) }
    }

    pub(super) fn masked_load(
        &mut self,
        inst: ir::Value,
        intrinsic: Intrinsic,
        call: &Call<'_>,
    ) -> Result<Option<Packed>> {
        let (like, &[pointer, .., mask, otherwise]) = (self.in_registers(self.body.ty(inst), Parts::new()), call.args)
        else {
            return Ok(None);
        };
        let Some((places, offsets)) = self.masked_places(intrinsic, &like, pointer, self.masked_align(call, 0))? else {
            return Ok(None);
        };
        let (masks, signed) =
            (self.access_masks(mask, &like)?, self.prescan.sign_votes[inst] > 0 && like.is_promoted());
        let load = |(index, &(address, access)): (usize, &(Value, VectorAccess))| {
            let args: Parts =
                [Some(&address), offsets.get(index), masks.get(index)].into_iter().flatten().copied().collect();
            self.lir.append(
                Op::LoadVector(VectorAccess { memory: Memory { signed, ..access.memory }, ..access }),
                Ty::V128,
                &args,
            )
        };
        let loaded = Packed { extension: Some(signed), ..like.with(places.iter().enumerate().map(load).collect()) };
        let otherwise = self.packed(otherwise)?;
        let is_zero =
            |&register: &Value| matches!(self.lir.op(register), Op::Undef) || self.lir.vector_bits(register) == Some(0);
        Ok(Some(if masks.is_empty() || otherwise.registers.iter().all(is_zero) {
            loaded
        } else {
            self.each_bit(Select, &[&like.with(masks), &loaded, &otherwise])
        }))
    }

    pub(super) fn masked_store(&mut self, intrinsic: Intrinsic, call: &Call<'_>) -> Result<bool> {
        let &[value, pointer, .., mask] = call.args else { return Ok(false) };
        if self.shape_of(self.body.ty(value)).is_none() {
            return Ok(false);
        }
        let like = self.in_registers(self.body.ty(value), Parts::new());
        let Some((places, offsets)) = self.masked_places(intrinsic, &like, pointer, self.masked_align(call, 1))? else {
            return Ok(false);
        };
        let (registers, masks) = (self.packed(value)?.registers, self.access_masks(mask, &like)?);
        for (index, &(address, access)) in places.iter().enumerate() {
            let args = [Some(&address), offsets.get(index), Some(&registers[index]), masks.get(index)];
            self.lir.append(Op::StoreVector(access), Ty::None, &args.into_iter().flatten().copied().collect::<Parts>());
        }
        Ok(true)
    }
}
