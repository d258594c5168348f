//! ARM's answers to the questions of the generic machine passes.

use std::ops::Range;

use tinsmith_mir::late::IfShape;
use tinsmith_mir::{
    Block, CompactForm, Cond, Inst, InstFlags, Isa, LatencyClass, MachineFunction, MachineTarget, Operand, PhysReg,
    SizeMode, Slot, Timing, Units,
};

use crate::frame::{self, Pointers};
use crate::isa::{self, Mode, cond, mve, neon, op, reg};
use crate::{Features, Subtarget, cost};

impl Subtarget {
    /// d16 to d31, if it has them.
    pub(crate) fn upper_doubles(&self) -> Units {
        if self.has(Features::FP_REGS | Features::D32) { reg::UPPER_DOUBLES } else { Units::NONE }
    }

    /// The load and the store that move `register` from and to the frame.
    fn slot_accesses(&self, register: PhysReg) -> [tinsmith_mir::Opcode; 2] {
        match reg::class(register) {
            reg::SPR => [op::VLDR_S, op::VSTR_S],
            reg::DPR => [op::VLDR_D, op::VSTR_D],
            reg::QPR if self.has(Features::MVE) => [mve::VLDRW, mve::VSTRW],
            reg::QPR => [neon::VLDR, neon::VSTR],
            reg::PREDICATE => [mve::VLDR_P0, mve::VSTR_P0],
            _ => [op::LDR_RI, op::STR_RI],
        }
    }

    /// Whether values may be in d16 to d31. No M-profile core has them, whatever its features say, and so neither its
    /// exception entry nor the security extension saves or clears them.
    pub(crate) fn allocates_upper_doubles(&self) -> bool {
        !self.upper_doubles().is_empty() && !self.has(Features::M_PROFILE)
    }
}

impl MachineTarget for Subtarget {
    fn capabilities(&self) -> tinsmith_codegen::Capabilities {
        crate::model::capabilities(self)
    }

    fn isa(&self) -> &'static Isa {
        self.mode().isa()
    }

    fn reserved(&self, function: &MachineFunction) -> Units {
        let pointers = Pointers::of(&function.frame, *self);
        let only_if = |condition: bool, units: Units| if condition { units } else { Units::NONE };
        reg::units(reg::SP)
            | reg::units(reg::PC)
            | pointers.frame.map_or(Units::NONE, reg::units)
            | only_if(function.frame.reserves_frame_pointer, reg::units(frame::chain_register(*self)))
            | only_if(self.mode() == Mode::Thumb1, reg::CORE - reg::LOW)
            | only_if(pointers.has_base_pointer, reg::units(reg::BP))
            | only_if(self.has(Features::RESERVE_R9), reg::units(reg::r(9)))
            | only_if(!self.has(Features::FP_REGS), reg::VFP)
            | only_if(!self.allocates_upper_doubles(), reg::UPPER_DOUBLES)
    }

    fn callee_saved(&self, _function: &MachineFunction) -> Units {
        reg::CALLEE_SAVED | reg::units(reg::LR)
    }

    fn call_scratch(&self) -> Option<Units> {
        Some(reg::units(reg::LR) | reg::units(reg::IP) | reg::FLAGS | reg::units(reg::FPSCR))
    }

    fn move_register(&self, to: PhysReg, from: PhysReg) -> Inst {
        let opcode = match (reg::class(to), reg::class(from)) {
            (reg::GPR, reg::GPR) if from == reg::SP => return Inst::new(op::GET_SP, &[Operand::write(to)]),
            (reg::GPR, reg::GPR) if to == reg::SP => return Inst::new(op::SET_SP, &[Operand::read(from)]),
            (reg::GPR, reg::GPR) => op::MOV_R,
            (reg::QPR, _) if self.has(Features::MVE) => mve::VMOV,
            (reg::QPR, _) => neon::VMOV,
            (reg::DPR, _) if !self.has_instruction(op::VMOV_D) && self.has(Features::MVE) => mve::VMOV_D,
            (reg::GPR, _) => op::VMOV_RS,
            (_, reg::GPR) => op::VMOV_SR,
            (reg::SPR, _) => op::VMOV_S,
            _ => op::VMOV_D,
        };
        Inst::new(opcode, &[Operand::write(to), Operand::read(from)])
    }

    /// Thumb-1 has no exclusive or that leaves the flags alone.
    fn exchange(&self, a: PhysReg, b: PhysReg) -> Option<Vec<Inst>> {
        let mix = |(to, other)| Inst::new(op::EOR_RR, &[Operand::write(to), Operand::read(to), Operand::read(other)]);
        (reg::class(a) == reg::GPR && self.mode() != Mode::Thumb1).then(|| [(a, b), (b, a), (a, b)].map(mix).into())
    }

    fn spill(&self, slot: Slot, from: PhysReg) -> Inst {
        let [_, opcode] = self.slot_accesses(from);
        Inst::new(opcode, &[Operand::read(from), Operand::Slot(slot), Operand::Imm(0)]).with(InstFlags::WORD_ALIGNED)
    }

    fn reload(&self, to: PhysReg, slot: Slot) -> Inst {
        let [opcode, _] = self.slot_accesses(to);
        Inst::new(opcode, &[Operand::write(to), Operand::Slot(slot), Operand::Imm(0)]).with(InstFlags::WORD_ALIGNED)
    }

    fn jump(&self, to: Block) -> Inst {
        Inst::new(op::B, &[Operand::Block(to)])
    }

    fn likely_size(&self, inst: &Inst) -> u32 {
        cost::likely_size(self.mode(), inst)
    }

    fn timing(&self) -> &'static Timing {
        self.core.timing()
    }

    fn latency_class(&self, inst: &Inst) -> LatencyClass {
        if crate::late::is_literal_load(*self, inst) { LatencyClass::Load } else { self.isa().desc(inst).latency }
    }

    fn fixed_address(&self, inst: &Inst) -> Option<(PhysReg, Range<i32>)> {
        let bytes = match inst.opcode {
            op::LDRB_RI | op::LDRSB_RI | op::STRB_RI => 1,
            op::LDRH_RI | op::LDRSH_RI | op::STRH_RI => 2,
            op::LDR_RI | op::STR_RI | op::VLDR_S | op::VSTR_S => 4,
            op::VLDR_D | op::VSTR_D => 8,
            _ => return None,
        };
        let [_, Operand::Use(base), Operand::Imm(offset)] = inst.operands[..] else { return None };
        Some((base.as_physical()?, offset..offset + bytes))
    }

    fn invert(&self, cond: Cond) -> Option<Cond> {
        Some(cond::invert(cond))
    }

    fn predication_pays(&self, shape: &IfShape<'_>, mode: SizeMode) -> bool {
        cost::predication_pays(shape, mode, self)
    }

    fn implied_constant(&self, block: &[Inst], to: Block) -> Option<Inst> {
        let [.., compare, branch, jump] = block else { return None };
        let (op::CMP_RI, Cond::ALWAYS, op::B) = (compare.opcode, compare.cond, branch.opcode) else { return None };
        let if_equal = match branch.cond {
            cond::EQ => branch,
            cond::NE => jump,
            _ => return None,
        };
        let constant = [Operand::Def(compare.operands[0].reg()?), compare.operands[1]];
        (if_equal.operands[0] == Operand::Block(to))
            .then(|| Inst::new(if self.mode() == Mode::Thumb1 { op::CONST } else { op::MOV_I }, &constant))
    }

    fn has_long_addresses(&self) -> bool {
        self.is_pic
    }

    fn saves_registers_together(&self) -> bool {
        true
    }

    fn loop_start(&self, block: &[Inst]) -> Option<Block> {
        self.has(Features::LOB).then(|| crate::late::loop_start(block))?
    }

    fn check(&self, inst: &Inst) -> Result<(), String> {
        isa::check(inst, *self).and_then(|()| isa::check_registers(inst, *self))
    }

    fn check_finished(&self, inst: &Inst) -> Result<(), String> {
        isa::check_finished(inst, *self)
    }

    fn upgrade(&self, function: &mut MachineFunction, version: u32) {
        if version < 2 {
            crate::upgrade::from_version_1(function, *self);
        }
        if version < 3 {
            crate::upgrade::from_version_2(function, self.mode());
        }
    }

    fn outlining(&self) -> Option<tinsmith_mir::outline::Outlining> {
        let has_no_literals = self.is_pic || self.is_ropi || self.has(Features::EXECUTE_ONLY);
        let hooks = match self.mode() {
            Mode::Thumb1 if has_no_literals => crate::late::THUMB1_OUTLINING_WITHOUT_LITERALS,
            Mode::Thumb1 => crate::late::THUMB1_OUTLINING,
            Mode::Thumb2 | Mode::A32 => crate::late::OUTLINING,
        };
        (!self.has(Features::LONG_CALLS)).then_some(hooks)
    }

    fn compact_form(&self, inst: &Inst) -> Option<CompactForm> {
        (self.mode() == Mode::Thumb2).then(|| isa::compact_form(inst))?
    }
}
