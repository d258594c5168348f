//! Loads and stores of vectors.

use tinsmith_codegen::lir::{Layout, Memory, Op, Ty, Value, VectorAccess};
use tinsmith_ir::model::{Lane, VectorOp};
use tinsmith_mir::Operand::{self, Def, EarlyDef, Imm, Tied, Use};
use tinsmith_mir::{Inst, MemoryRef, Opcode, Reg};

use super::integer::add_immediate;
use super::vectors::{Registers, tie_members};
use super::{Thumb2, word_constant};
use crate::isa::vector::{DataType, Family};
use crate::isa::{self, mve, neon, op, reg};

/// The data type of an access whose lanes have `bits`. Only a load that widens has a sign.
fn data_type(opcode: Opcode, bits: u32, signed: bool) -> Operand {
    let data = DataType::new(if signed { Family::Signed } else { Family::Unsigned }, bits);
    Imm(isa::row(opcode).data_types().and_then(|set| set.suiting(data)).map_or(0, DataType::number))
}

/// MVE's load and store of lanes that have only `bits` in memory.
fn resizing(bits: u32) -> [Opcode; 2] {
    if bits == 8 { [mve::VLDRB_T, mve::VSTRB_T] } else { [mve::VLDRH_T, mve::VSTRH_T] }
}

impl Thumb2<'_, '_> {
    pub(super) fn vector_access(&mut self, value: Value, access: VectorAccess) {
        let (args, stores) = (self.lir.args(value), matches!(self.lir.op(value), Op::StoreVector(_)));
        let mask = args.last().copied().filter(|&last| self.lir.ty(last) == Ty::Mask);
        let data = &args[1 + usize::from(access.is_scattered())..args.len() - usize::from(mask.is_some())];
        let memory = access.memory;
        let touched = if access.is_scattered() {
            MemoryRef::UNKNOWN
        } else {
            self.s.memory_ref(args[0], memory.offset.into(), memory.bytes.into())
        };
        let (insts, members) = match (access.layout, self.is_mve()) {
            (Layout::Interleaved(count), _) => {
                let members = if stores { self.tuple_of(data) } else { self.new_tuple(access.ty(), count.into()) };
                (self.interleaved(args[0], access, &members, stores), if stores { Registers::new() } else { members })
            }
            (_, is_mve) => {
                let data = if stores { Use(self.vector_reg(data[0])) } else { Def(self.s.reg(value)) };
                let inst = match access.layout {
                    Layout::Scattered { bits, is_scaled } => self.scattered(data, args, access, bits.into(), is_scaled),
                    _ if is_mve => self.mve_access(data, args[0], access, mask.is_some()),
                    _ => self.neon_access(data, args[0], access),
                };
                (vec![inst], Registers::new())
            }
        };
        for mut inst in insts {
            inst.operands.extend(mask.map(|mask| self.s.read(mask)));
            self.s.emit(inst.with(self.s.access_flags(memory)).touching(touched));
        }
        self.take_apart(value, &members);
    }

    /// A register that holds `address` plus `offset`.
    fn base_register(&mut self, address: Value, offset: i32) -> Reg {
        match self.lir.op(address) {
            Op::Slot(slot, start) => self.in_temporary(Ty::I32, |_, to| {
                Inst::new(op::ADD_RI, &[Def(to), Operand::Slot(slot), Imm(start.wrapping_add(offset))])
            }),
            _ if offset == 0 => self.s.reg(address),
            _ => {
                let base = self.s.reg(address);
                self.in_temporary(Ty::I32, |this, to| {
                    add_immediate(to, base, offset).unwrap_or_else(|| {
                        let offset = this.in_temporary(Ty::I32, |_, to| word_constant(to, offset));
                        Inst::new(op::ADD_RR, &[Def(to), Use(base), Use(offset)])
                    })
                })
            }
        }
    }

    /// `opcode` on `data`, with a base and an offset.
    fn offset_access(&mut self, opcode: Opcode, data: Operand, address: Value, offset: i32) -> Inst {
        let takes_slot = isa::row(opcode).kind(1).allowed().contains(reg::units(reg::SP));
        let [base, offset] = match self.lir.op(address) {
            Op::Slot(slot, start) if takes_slot => [Operand::Slot(slot), Imm(start.wrapping_add(offset))],
            Op::Slot(..) => [Use(self.base_register(address, offset)), Imm(0)],
            _ if isa::fits(opcode, 2, offset) => [self.s.read(address), Imm(offset)],
            _ => [Use(self.base_register(address, offset)), Imm(0)],
        };
        Inst::new(opcode, &[data, base, offset])
    }

    fn mve_access(&mut self, data: Operand, address: Value, access: VectorAccess, is_masked: bool) -> Inst {
        let (VectorAccess { memory, lane_bits, layout }, stores) = (access, usize::from(data.used().is_some()));
        if let Layout::Resized(bits) = layout {
            let mut inst = self.offset_access(resizing(bits.into())[stores], data, address, memory.offset.into());
            inst.operands.push(data_type(inst.opcode, lane_bits.into(), memory.signed));
            return inst;
        }
        // The size of the elements matters only to the alignment, the reach and the mask. The largest reach furthest.
        let most = if is_masked { u64::from(lane_bits / 8) } else { 4 };
        let size = memory.align.bytes().min(most).min(4).ilog2() as usize;
        let opcodes = [[mve::VLDRB, mve::VSTRB], [mve::VLDRH, mve::VSTRH], [mve::VLDRW, mve::VSTRW]];
        self.offset_access(opcodes[size][stores], data, address, memory.offset.into())
    }

    fn scattered(&mut self, data: Operand, args: &[Value], access: VectorAccess, bits: u32, is_scaled: bool) -> Inst {
        let (stores, offsets) = (usize::from(data.used().is_some()), self.s.read(args[1]));
        let data = data.defined().map_or(data, EarlyDef);
        if bits == 32 && !is_scaled && self.lir.bits_of(args[0]) == Some(0) {
            return Inst::new([mve::VLDRW_QI, mve::VSTRW_QI][stores], &[data, offsets, Imm(0)]);
        }
        let size = (bits / 8).ilog2();
        let opcode = [[mve::VLDRB_Q, mve::VSTRB_Q], [mve::VLDRH_Q, mve::VSTRH_Q], [mve::VLDRW_Q, mve::VSTRW_Q]]
            [size as usize][stores];
        let mut inst = Inst::new(
            opcode,
            &[data, self.s.read(args[0]), offsets, data_type(opcode, access.lane_bits.into(), access.memory.signed)],
        );
        inst.operands.extend((size > 0).then_some(Imm(if is_scaled { size as i32 } else { 0 })));
        inst
    }

    fn neon_access(&mut self, data: Operand, address: Value, access: VectorAccess) -> Inst {
        let (memory, stores, is_short) = (access.memory, usize::from(data.used().is_some()), access.ty() == Ty::V64);
        // The other form has no offset, but it can step a pointer.
        let is_apart = matches!(self.lir.op(address), Op::Slot(..))
            || (is_short && memory.offset != 0 && !matches!(self.lir.op(address), Op::Phi));
        if is_apart && memory.align.bytes() >= 4 {
            let opcodes = if is_short { [op::VLDR_D, op::VSTR_D] } else { [neon::VLDR, neon::VSTR] };
            return self.offset_access(opcodes[stores], data, address, memory.offset.into());
        }
        let (whole, base) = (data.reg().expect("it is a register"), self.base_register(address, memory.offset.into()));
        let (opcodes, members): (_, Registers) = match is_short {
            true => ([neon::VLD1_1, neon::VST1_1], [whole].into_iter().collect()),
            false => (
                [neon::VLD1_2, neon::VST1_2],
                reg::DOUBLE_PARTS[..2].iter().map(|&part| whole.with_part(Some(part))).collect(),
            ),
        };
        let bits = (8 * memory.align.bytes()).min(access.lane_bits.into()) as u32;
        structure(opcodes[stores], &members, bits, None, base, memory)
    }

    /// The instructions that move the `members` of a tuple.
    fn interleaved(&mut self, address: Value, access: VectorAccess, members: &[Reg], stores: bool) -> Vec<Inst> {
        let (count, bits, stores, memory) =
            (members.len(), u32::from(access.lane_bits), usize::from(stores), access.memory);
        let (base, tuple) = (self.base_register(address, memory.offset.into()), members[0].whole());
        // A load in several steps fills one new tuple after another.
        let earlier = |this: &mut Self| if stores == 1 { tuple } else { this.new_tuple(Ty::V128, count)[0].whole() };
        if self.is_mve() {
            let (opcode, mut previous) =
                (if count == 2 { [mve::VLD2, mve::VST2] } else { [mve::VLD4, mve::VST4] }[stores], None);
            let stage = |stage: usize| {
                let own = if stage + 1 == count { tuple } else { earlier(self) };
                let mut list =
                    members.iter().map(|member| own.with_part(member.part())).map(if stores == 1 { Use } else { Def });
                let mut inst = Inst::new(opcode, &[]);
                inst.operands.extend(
                    list.next()
                        .into_iter()
                        .chain([data_type(opcode, bits, false), Imm(stage as i32), Use(base), Imm(0)])
                        .chain(list),
                );
                if let Some(previous) = previous.replace(own) {
                    tie_members(&mut inst, previous);
                }
                inst
            };
            return (0..count).map(stage).collect();
        }
        let opcode = [[neon::VLD2, neon::VST2], [neon::VLD3, neon::VST3], [neon::VLD4, neon::VST4]][count - 2][stores];
        let doubles = |tuple: Reg, first: usize, stride: usize, count: usize| -> Registers {
            reg::DOUBLE_PARTS[first..]
                .iter()
                .step_by(stride)
                .take(count)
                .map(|&part| tuple.with_part(Some(part)))
                .collect()
        };
        match (access.ty(), count) {
            (Ty::V64, _) => vec![structure(opcode, members, bits, Some(1), base, memory)],
            (_, 2) => vec![structure(
                [neon::VLD2_4, neon::VST2_4][stores],
                &doubles(tuple, 0, 1, 4),
                bits,
                None,
                base,
                memory,
            )],
            _ => {
                let (start, next) = (earlier(self), self.s.temporary(Ty::I32));
                let mut low = structure(opcode, &doubles(start, 0, 2, count), bits, Some(2), base, memory);
                (low.operands[3], low.operands[5]) = (Tied(base, low.operands.len() as u8), Imm(1));
                low.operands.push(Def(next));
                let later = Memory { align: memory.align.at_offset(8 * count as u64), ..memory };
                let mut high = structure(opcode, &doubles(tuple, 1, 2, count), bits, Some(2), next, later);
                tie_members(&mut high, start);
                vec![low, high]
            }
        }
    }

    /// Emits a widening or a narrowing of MVE, if `value` is one. Only its accesses move lanes that far.
    pub(super) fn resize_in_memory(&mut self, to: Reg, value: Value) -> Option<()> {
        let narrowed = |value| match self.lir.as_vector(value)? {
            (VectorOp::Narrow, lane, &[wide]) => Some((lane, wide)),
            _ => None,
        };
        let (op, lane, args) = self.lir.as_vector(value).filter(|_| self.is_mve())?;
        let pieces = match op {
            VectorOp::Concat => vec![narrowed(args[0])?, narrowed(args[1])?],
            _ => narrowed(value).into_iter().collect(),
        };
        if pieces.first().map_or(2 * lane.bits(), |piece| piece.0.bits()) == 64
            || pieces.iter().any(|piece| piece.0.bits == 64)
        {
            return self.resize_words(to, op, lane, args);
        }
        let slot = self.s.scratch_slot();
        let touched = MemoryRef::in_slot(&self.s.machine.frame, slot, 0, 16);
        let base = self.in_temporary(Ty::I32, |_, to| Inst::new(op::ADD_RI, &[Def(to), Operand::Slot(slot), Imm(0)]));
        let access = |this: &mut Self, opcode, data, offset, ty: Option<Operand>| {
            let mut inst = Inst::new(opcode, &[data, Use(base), Imm(offset)]).touching(touched);
            inst.operands.extend(ty);
            this.s.emit(inst);
        };
        for (&(lane, wide), offset) in pieces.iter().zip([0, 8]) {
            let (opcode, data) = (resizing(lane.bits() / 2)[1], self.s.read(wide));
            access(self, opcode, data, offset, Some(data_type(opcode, lane.bits(), false)));
        }
        if op == VectorOp::Widen {
            let (opcode, data) = (resizing(lane.bits())[0], Use(self.vector_reg(args[0])));
            access(self, op::VSTR_D, data, 0, None);
            access(self, opcode, Def(to), 0, Some(data_type(opcode, 2 * lane.bits(), lane.is_signed())));
        } else {
            access(self, if op == VectorOp::Concat { mve::VLDRW } else { op::VLDR_D }, Def(to), 0, None);
        }
        Some(())
    }

    /// The same between words and lanes of 64 bits, which are singles and doubles.
    fn resize_words(&mut self, to: Reg, op: VectorOp, lane: Lane, args: &[Value]) -> Option<()> {
        let input = (op != VectorOp::Concat).then(|| self.s.reg(args[0]))?;
        let single = |register: Reg, index: usize| register.with_part(Some(reg::SINGLE_PARTS[index]));
        if op == VectorOp::Narrow {
            self.s.emit(Inst::parallel_copy([0, 1].map(|index| (single(to, index), single(input, 2 * index)))));
            return Some(());
        }
        let words = [0, 1].map(|_| self.s.temporary(Ty::I32));
        self.emit(op::VMOV_RRD, &[Def(words[0]), Def(words[1]), Use(input)]);
        let halves = words.map(|low| {
            let high = self.in_temporary(Ty::I32, |_, to| {
                if lane.is_signed() {
                    Inst::new(op::ASR_RI, &[Def(to), Use(low), Imm(31)])
                } else {
                    word_constant(to, 0)
                }
            });
            self.in_temporary(Ty::V64, |_, to| Inst::new(op::VMOV_DRR, &[Def(to), Use(low), Use(high)]))
        });
        self.s
            .emit(Inst::parallel_copy(reg::DOUBLE_PARTS.map(|part| to.with_part(Some(part))).into_iter().zip(halves)));
        Some(())
    }
}

/// NEON's access `opcode` of the doubles `members`, with the greatest promise of alignment that it can make.
fn structure(opcode: Opcode, members: &[Reg], bits: u32, stride: Option<i32>, base: Reg, memory: Memory) -> Inst {
    let row = isa::row(opcode);
    let mut list = members.iter().copied().map(if row.operands[0].is_def { Def } else { Use });
    let mut inst = Inst::new(opcode, &[]);
    inst.operands.extend(
        list.next().into_iter().chain([data_type(opcode, bits, false)]).chain(stride.map(Imm)).chain([
            Use(base),
            Imm(0),
            Imm(0),
        ]),
    );
    let index = inst.operands.len() - 2;
    for promise in [256, 128, 64, 0].into_iter().filter(|&bits| bits as u64 <= 8 * memory.align.bytes()) {
        inst.operands[index] = Imm(promise);
        if row.kind(index).operand_field(&inst.operands, index).is_some() {
            break;
        }
    }
    inst.operands.extend(list);
    inst
}
