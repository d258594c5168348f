//! Addresses, loads and stores of any type, as accesses that the subtarget has.

use smallvec::SmallVec;
use tinsmith_ir::BinaryOp::{Add, LShr, Mul, Or, Shl};
use tinsmith_ir::known_bits::KnownBits;
use tinsmith_ir::model::Policies;
use tinsmith_ir::rules::Graph;
use tinsmith_ir::{self as ir, Access, Align, GepStep, GlobalId, Type};
use tinsmith_mir::SymbolTarget;

use super::values::{Parts, Scalar};
use super::{Legalizer, Result};
use crate::lir::{Memory, Op, Special, Ty, Value};
use crate::runtime::{Helper, Routine};

/// One machine access that moves some bytes of an integer.
struct Chunk {
    /// The part that the bytes belong to, and how far up in it they are.
    part: usize,
    shift: u32,
    offset: i64,
    memory: Memory,
}

impl Legalizer<'_> {
    /// `index`, sign-extended or truncated to a word, times `stride`.
    pub fn scaled_index(&mut self, index: &Scalar, stride: u64) -> Value {
        let index = self.resize(index, self.capabilities.word.bits(), true).low();
        self.lir.binary_constant(Mul, index, stride)
    }

    pub fn element_address(&mut self, ty: Type, source: Type, base: ir::Value, indices: &[ir::Value]) -> Result<Parts> {
        let mut result = Parts::new();
        let bases = self.parts_of(base)?;
        for lane in 0..self.lane_count(ty) {
            let (mut address, mut offset) = (bases[lane.min(bases.len() - 1)], 0_i64);
            for step in self.body.gep_steps(&self.module.types, source, indices) {
                match step {
                    GepStep::Offset(bytes) => offset = offset.wrapping_add(bytes),
                    GepStep::Scaled { index, stride } => {
                        let parts = self.parts_of(index)?;
                        let scaled = self.scaled_index(&self.lane(self.body.ty(index), &parts, lane), stride);
                        address = self.lir.binary(Add, address, scaled);
                    }
                }
            }
            result.push(self.lir.offset(address, offset));
        }
        Ok(result)
    }

    pub fn thread_local_address(&mut self, global: GlobalId) -> Result<Value> {
        let symbol = self.lir.machine.intern_symbol(SymbolTarget::Global(global), 0);
        let (special, word) = (Op::Special(Special::ThreadOffset(symbol)), self.capabilities.word);
        if self.target.is_found_by_call(self.module, global) {
            let descriptor = self.lir.append(special, word, &[]);
            return Ok(self.call_helper(
                Helper::c("__tls_get_addr"),
                &[(Type::PTR, self.word_scalar(descriptor))],
                Type::PTR,
            )?[0]);
        }
        let pointer = self.thread_pointer()?;
        let offset = self.lir.append(special, word, &[]);
        Ok(self.lir.binary(Add, pointer, offset))
    }

    pub fn thread_pointer(&mut self) -> Result<Value> {
        match self.target.thread_pointer(&mut self.lir) {
            Some(pointer) => Ok(pointer),
            None => Ok(self.call_routine(Routine::ThreadPointer, &[], Type::PTR)?.0[0]),
        }
    }

    /// The greater of `claimed` and what is known of `address`.
    pub fn alignment_of(&self, address: Value, claimed: Align) -> Align {
        let known = match self.lir.op(address) {
            Op::Symbol(symbol) => match self.lir.machine.symbols()[symbol] {
                tinsmith_mir::SymbolData { target: SymbolTarget::Global(global), offset }
                    if self.module[global].as_variable().is_some() =>
                {
                    self.module[global].align.unwrap_or(Align::ONE).at_offset(offset as u64)
                }
                _ => Align::ONE,
            },
            _ => Align::from_log2(self.lir.known(address).trailing_zeros().min(16)),
        };
        claimed.max(known)
    }

    /// The widest access of at most `bytes` bytes that is legal at `align`.
    pub fn access_size(&self, bytes: u64, align: Align) -> u32 {
        let limit = if self.capabilities.unaligned_access { u64::MAX } else { align.bytes() };
        1 << bytes.min(limit).min(self.capabilities.word.bytes().into()).ilog2()
    }

    /// The accesses that move an integer of `width` bits, in order of address.
    fn chunks(&self, width: u32, access: Access) -> SmallVec<[Chunk; 2]> {
        let (total, part_bytes) = (width.div_ceil(8), self.capabilities.int_parts(width).0.bytes());
        let mut chunks = SmallVec::new();
        let mut offset = 0;
        while offset < total {
            let align = access.align.at_offset(offset.into());
            let in_part = if self.capabilities.big_endian {
                (total - offset - 1) % part_bytes + 1
            } else {
                part_bytes - offset % part_bytes
            };
            let bytes = self.access_size(in_part.min(total - offset).into(), align);
            let significance = if self.capabilities.big_endian { total - offset - bytes } else { offset };
            let memory = Memory { volatile: !access.is_plain(), ..Memory::plain(bytes, align) };
            chunks.push(Chunk {
                part: (significance / part_bytes) as usize,
                shift: 8 * (significance % part_bytes),
                offset: offset.into(),
                memory,
            });
            offset += bytes;
        }
        chunks
    }

    /// The access for a scalar of `ty` that is one machine access, which nearly all are.
    #[inline]
    fn whole_access(&self, ty: Type, access: Access) -> Option<Memory> {
        let (part, count) = self.capabilities.parts(ty);
        let bytes = self.capabilities.width_of(ty).div_ceil(8);
        let is_aligned = access.align.bytes() >= bytes.min(if part.is_float() { 4 } else { 8 }).into();
        let is_legal = count == 1
            && bytes.is_power_of_two()
            && (is_aligned || (self.capabilities.unaligned_access && !part.is_float()));
        is_legal.then(|| Memory { volatile: !access.is_plain(), ..Memory::plain(bytes, access.align) })
    }

    /// Whether a volatile access of two words can be one instruction, which a device or another core may rely on.
    fn is_paired(&self, width: u32, access: Access) -> bool {
        let is_aligned = self.capabilities.pair_align.is_some_and(|needed| access.align >= needed);
        access.volatile && width == 2 * self.capabilities.word.bits() && is_aligned
    }

    fn load_scalar(&mut self, ty: Type, address: Value, access: Access) -> Scalar {
        let width = self.capabilities.width_of(ty);
        if let Some(memory) = self.whole_access(ty, access) {
            let value = self.lir.append(Op::Load(memory), self.capabilities.parts(ty).0, &[address]);
            return self.finish(Scalar::single(value, width));
        }
        if self.is_paired(width, access) {
            let whole = self.lir.append(Op::Special(Special::LoadPair), Ty::None, &[address]);
            let parts =
                (0..2).map(|index| self.lir.append(Op::Part(index), self.capabilities.word, &[whole])).collect();
            return self.bits_as(ty, Scalar { parts, width });
        }
        let (mut bits, part_ty) = (self.int(width, 0), self.capabilities.int_parts(width).0);
        let mut pieces = SmallVec::<[_; 8]>::new();
        for chunk in self.chunks(width, access) {
            let at = self.lir.offset(address, chunk.offset);
            let loaded = self.lir.append(Op::Load(chunk.memory), part_ty, &[at]);
            pieces.extend((chunk.shift > 0 || u32::from(chunk.memory.bytes) < part_ty.bytes()).then_some((
                chunk.part,
                chunk.shift,
                chunk.memory.bytes,
                loaded,
            )));
            let placed = self.lir.binary_constant(Shl, loaded, chunk.shift.into());
            bits.parts[chunk.part] = self.lir.binary(Or, bits.parts[chunk.part], placed);
        }
        let block = self.lir.current_block();
        self.pieces.extend(
            pieces.into_iter().map(|(part, shift, bytes, loaded)| ((block, bits.parts[part], shift, bytes), loaded)),
        );
        self.bits_as(ty, bits)
    }

    fn store_scalar(&mut self, ty: Type, x: &Scalar, address: Value, access: Access) {
        // A float constant is cheaper to make in an integer register.
        let is_constant_float =
            self.lir.ty(x.low()).is_float() && self.lir.op(x.low()).is_floating() && access.is_plain();
        let x = if x.width.is_multiple_of(8) { x.clone() } else { self.extended(x, false) };
        if let Some(memory) = self.whole_access(ty, access).filter(|_| !is_constant_float) {
            return self.store_part(memory, address, x.low());
        }
        let bits = self.float_bits(&x);
        if self.is_paired(x.width, access) {
            self.lir.append(Op::Special(Special::StorePair), Ty::None, &[address, bits.low(), bits.top()]);
            return;
        }
        for chunk in self.chunks(x.width, access) {
            let at = self.lir.offset(address, chunk.offset);
            let piece = (self.lir.current_block(), bits.parts[chunk.part], chunk.shift, chunk.memory.bytes);
            let lowered = if let Some(&loaded) = self.pieces.get(&piece) {
                loaded
            } else if chunk.shift == 0 {
                bits.parts[chunk.part]
            } else {
                self.lir.binary_constant(LShr, bits.parts[chunk.part], chunk.shift.into())
            };
            self.store_part(chunk.memory, at, lowered);
        }
    }

    pub fn store_part(&mut self, memory: Memory, address: Value, value: Value) {
        if !matches!(self.lir.op(value), Op::Undef) || memory.volatile {
            self.lir.append(Op::Store(memory), Ty::None, &[address, value]);
        }
    }

    /// The pieces in which a value of `ty` is moved: its scalars, except that a vector is one piece if its lanes are
    /// odd, or if it is volatile and may fit one access.
    fn memory_pieces(&self, ty: Type, offset: u64, is_volatile: bool, pieces: &mut Vec<(Type, u64)>) {
        let types = &self.module.types;
        let is_packed = types.as_vector(ty).is_some_and(|(lane, _)| {
            types.size_in_bits(lane) != 8 * types.alloc_size(lane) || (is_volatile && types.size_in_bits(ty) <= 64)
        });
        if ty.is_scalar() || is_packed {
            pieces.push((ty, offset));
        } else if types.size_in_bits(ty) != 0 {
            for (at, member) in (0..types.member_count(ty)).filter_map(|index| types.member_offset(ty, index)) {
                self.memory_pieces(member, offset + at, is_volatile, pieces);
            }
        }
    }

    /// Each piece of `ty` with the integer or float type that it is moved as, its address and its access.
    fn locate_pieces(&mut self, ty: Type, address: Value, access: Access) -> Result<Vec<(Type, Type, Value, Access)>> {
        self.part_count(ty)?;
        let mut pieces = Vec::new();
        self.memory_pieces(ty, 0, access.volatile, &mut pieces);
        let locate = |(piece, offset): (Type, u64)| {
            let moved = if piece.is_scalar() { piece } else { Type::int(self.module.types.size_in_bits(piece) as u32) };
            (
                piece,
                moved,
                self.lir.offset(address, offset as i64),
                Access { align: access.align.at_offset(offset), ..access },
            )
        };
        Ok(pieces.into_iter().map(locate).collect())
    }

    pub fn load(&mut self, ty: Type, address: Value, access: Access) -> Result<Parts> {
        let access = Access { align: self.alignment_of(address, access.align), ..access };
        if ty.is_scalar() {
            self.part_count(ty)?;
            return Ok(self.load_scalar(ty, address, access).parts);
        }
        let mut parts = Parts::new();
        for (piece, moved, at, access) in self.locate_pieces(ty, address, access)? {
            let scalar = self.load_scalar(moved, at, access);
            parts.extend(if piece == moved { scalar.parts } else { self.unpack(piece, &scalar) });
        }
        Ok(parts)
    }

    pub fn store(&mut self, ty: Type, mut parts: &[Value], address: Value, access: Access) -> Result<()> {
        let access = Access { align: self.alignment_of(address, access.align), ..access };
        if ty.is_scalar() {
            let scalar = self.take_scalar(ty, &mut parts);
            self.store_scalar(ty, &scalar, address, access);
            return Ok(());
        }
        for (piece, moved, at, access) in self.locate_pieces(ty, address, access)? {
            let own;
            (own, parts) = parts.split_at(self.part_count(piece)?);
            let scalar = if piece == moved { self.lane(piece, own, 0) } else { self.pack(piece, own)? };
            self.store_scalar(moved, &scalar, at, access);
        }
        Ok(())
    }

    /// The address at which to access what `pointer` points to.
    #[inline]
    pub fn address_of(&mut self, pointer: ir::Value) -> Result<Value> {
        let address = self.single(pointer)?;
        let Some(space @ 1..) = self.body.ty(pointer).address_space() else { return Ok(address) };
        // Neighbouring accesses then share one conversion.
        let (base, offset) = self.lir.split_offset(address);
        let converted = self.target.cast_pointer(&mut self.lir, base, space, 0);
        Ok(self.lir.offset(converted, offset))
    }

    /// The access and its address, if it moves one aligned word. Most do, and the general way would cost them double.
    #[inline]
    pub fn word_access(&self, ty: Type, pointer: ir::Value, access: Access) -> Option<(Memory, Value)> {
        let (word, address) = (self.capabilities.word, self.only_part(pointer)?);
        let is_word = (ty == Type::PTR || ty.int_bits() == Some(word.bits()))
            && access.is_plain()
            && access.align.bytes() >= word.bytes().into()
            && self.body.ty(pointer) == Type::PTR;
        is_word.then(|| (Memory::plain(word.bytes(), self.alignment_of(address, access.align)), address))
    }

    pub fn load_instruction(&mut self, inst: ir::Value, address: ir::Value, access: Access) -> Result<Parts> {
        let (ty, address) = (self.body.ty(inst), self.address_of(address)?);
        if let Some(ordering) = access.ordering {
            return self.atomic_load(ty, address, access, ordering);
        }
        let greatest = match ty {
            // Only a store of an `i1` may have written it, and that writes 0 or 1.
            Type::I1 if !self.capabilities.requires(Policies::DERIVABLE_BOUNDS) => Some(1),
            Type::I8 => {
                self.module.value_range(self.body, inst).filter(|(low, high)| low < high).map(|(_, high)| high - 1)
            }
            _ => None,
        };
        let Some(greatest) = greatest.filter(|_| self.may_ignore_poison(inst)) else {
            return self.load(ty, address, access);
        };
        let byte = self.load(Type::I8, address, access)?;
        self.lir.assume(byte[0], KnownBits::at_most(self.capabilities.narrow.bits(), greatest));
        Ok(byte)
    }

    pub fn store_instruction(&mut self, value: ir::Value, address: ir::Value, access: Access) -> Result<()> {
        if let Some(((memory, address), word)) =
            self.word_access(self.body.ty(value), address, access).zip(self.only_part(value))
        {
            self.store_part(memory, address, word);
            return Ok(());
        }
        let address = self.address_of(address)?;
        if let Some(ordering) = access.ordering {
            return self.atomic_store(value, address, access, ordering);
        }
        let parts = self.parts_of(value)?;
        self.store(self.body.ty(value), &parts, address, access)
    }
}
