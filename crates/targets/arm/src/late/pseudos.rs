//! Expands pseudos. A constant that no short sequence can build stays, and final layout loads it from a pool.

use tinsmith_mir::Operand::{Def, Imm, Symbol, Tied, Use};
use tinsmith_mir::{
    Cond, FlagsLiveness, Inst, InstFlags, LatencyClass, MachineFunction, Opcode, Operand, Reg, SizeMode, Units,
};
use tinsmith_pass::{Analyses, Preserved};

use crate::emit::relocations::Reference;
use crate::isa::{self, ISA, Mode, op, reg};
use crate::{Features, Subtarget, frame};

struct Expander {
    subtarget: Subtarget,
    mode: Mode,
    /// The constants, in order, that are better loaded than built.
    pooled: Vec<i32>,
    /// Whether any other that one move cannot make is better built from halves.
    builds_constants: bool,
    /// How many places have been named for relative addresses.
    places: usize,
}

/// Expands the pseudos of `function`, and whatever else an old architecture cannot do with the registers that it has.
pub fn expand_pseudos(function: &mut MachineFunction, analyses: &mut Analyses) -> usize {
    let (subtarget, mode) = (Subtarget::of(function), Subtarget::of(function).mode());
    let may_pool =
        function.size_mode != SizeMode::Speed && mode == Mode::Thumb2 && !subtarget.has(Features::EXECUTE_ONLY);
    let pooled = if may_pool { worth_pooling(function) } else { Vec::new() };
    let builds_constants = function.size_mode == SizeMode::Speed && builds_constants(subtarget);
    let mut expander = Expander { subtarget, mode, pooled, builds_constants, places: 0 };
    let mended = super::multiplies::separate_factors(function, analyses);
    let block_count = function.blocks.len();
    if mode == Mode::Thumb1 {
        branch_round_conditions(function);
    }
    let prepared = mended + function.blocks.len() - block_count;
    analyses.invalidate(&Preserved::NONE.if_changed(prepared > 0));
    let flags = (mode == Mode::Thumb1).then(|| FlagsLiveness::of(function, analyses));
    let (mut expanded, mut sequence, mut longer) = (prepared, Vec::new(), Vec::new());
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        let mut live = flags.as_ref().map_or(reg::FLAGS, |flags| flags.live_out(function, block));
        let insts = &mut function[block].insts;
        for (index, inst) in insts.iter_mut().enumerate().rev() {
            expander.expand(&mut sequence, inst, !live.intersects(reg::FLAGS));
            live = if flags.is_some() { ISA.live_before(inst, live) } else { live };
            expanded += usize::from(!sequence.is_empty());
            for part in &mut sequence {
                (part.cond, part.origin, part.flags) = (inst.cond, inst.origin, part.flags | inst.flags);
            }
            if let Some(last) = sequence.pop() {
                *inst = last;
                longer.extend(sequence.drain(..).rev().map(|part| (index, part)));
            }
        }
        if !longer.is_empty() {
            for (index, inst) in std::mem::take(insts).into_iter().enumerate() {
                insts.extend(
                    std::iter::from_fn(|| longer.pop_if(|(at, _)| *at == index).map(|(_, part)| part)).chain([inst]),
                );
            }
        }
    }
    expanded
}

/// Only a branch has a condition in Thumb-1, so any other instruction that has one gets a block to itself.
fn branch_round_conditions(function: &mut MachineFunction) {
    let jump = |to| Inst::new(op::B, &[Operand::Block(to)]);
    for block in std::mem::take(&mut function.layout) {
        let mut pieces = Vec::new();
        while let Some(index) =
            function[block].insts.iter().rposition(|inst| inst.is_predicated() && inst.opcode != op::B)
        {
            let (rest, own) = (function.split_off(block, index + 1), function.split_off(block, index));
            let inst = &mut function[own].insts[0];
            let skip =
                jump(rest).when(isa::cond::invert(std::mem::replace(&mut inst.cond, Cond::ALWAYS))).at(inst.origin);
            function[own].insts.push(jump(rest));
            function[block].insts.extend([skip, jump(own)]);
            pieces.extend([rest, own]);
        }
        function.layout.extend([block].into_iter().chain(pieces.into_iter().rev()));
    }
}

impl Expander {
    fn is_pooled(&self, inst: &Inst) -> bool {
        !self.pooled.is_empty() && long_constant(inst).is_some_and(|value| self.pooled.binary_search(&value).is_ok())
    }

    /// Appends what `inst` becomes, or nothing if it stays.
    fn expand(&mut self, out: &mut Vec<Inst>, inst: &Inst, may_clobber_flags: bool) {
        let is_execute_only = self.subtarget.has(Features::EXECUTE_ONLY);
        let float = |opcode, to, value| {
            isa::float_immediate(value)
                .filter(|_| self.subtarget.has(Features::VFP3))
                .map(|bits| Inst::new(opcode, &[to, Imm(bits)]))
        };
        match (inst.opcode, &inst.operands[..]) {
            (op::MOV_I, _) if inst.flags.is_empty() && self.is_pooled(inst) => {
                out.push(Inst { opcode: op::CONST, ..inst.clone() })
            }
            (op::CONST, &[Def(to), Imm(value), ..]) => {
                if self.mode == Mode::Thumb1 && may_clobber_flags {
                    short_constant(out, to, value);
                }
                match one_move(self.subtarget, value) {
                    _ if !out.is_empty() || self.is_pooled(inst) => {}
                    Some((opcode, value)) => out.push(Inst::new(opcode, &[Def(to), Imm(value)])),
                    None if is_execute_only || self.builds_constants => {
                        out.extend(halves(to, Imm(value & 0xffff), Imm(value >> 16 & 0xffff)))
                    }
                    None => {}
                }
            }
            // A normal half, with the exponent of a float. No other comes out in the range of an immediate.
            (op::CONST_S, &[to, Imm(half @ 0..=0xffff)])
                if self.subtarget.has(Features::FULL_FP16) && !inst.is_predicated() =>
            {
                let bits = (half >> 15) << 31 | ((half & 0x7fff) + ((127 - 15) << 10)) << 13;
                out.extend(float(op::VMOV_IH, to, f32::from_bits(bits as u32).into()))
            }
            (op::CONST_S, &[to, Imm(bits), ..]) => {
                out.extend(float(op::VMOV_IS, to, f32::from_bits(bits as u32).into()))
            }
            (op::CONST_D, &[to, Imm(low), Imm(high), ..]) => {
                out.extend(float(
                    op::VMOV_ID,
                    to,
                    f64::from_bits(u64::from(high as u32) << 32 | u64::from(low as u32)),
                ));
            }
            (op::ADDRESS, &[Def(to), symbol, ..]) if is_execute_only => out.extend(halves(to, symbol, symbol)),
            (op::ADDRESS, &[Def(to), symbol, ..]) if self.subtarget.is_pic => {
                self.relative(out, to, symbol, Reference::Direct)
            }
            (op::PC_ADDRESS, &[Def(to), symbol, ..]) => self.relative(out, to, symbol, Reference::Direct),
            (op::GOT_ADDRESS, &[Def(to), symbol @ Symbol(_), ..]) => self.relative(out, to, symbol, Reference::Got),
            (op::GOT_TLS_OFFSET, &[Def(to), symbol, ..]) => self.relative(out, to, symbol, Reference::GotTls),
            (op::TLS_DESCRIPTOR, &[Def(to), symbol, ..]) => self.relative(out, to, symbol, Reference::TlsDescriptor),
            _ if isa::row(inst.opcode).is_vector() => super::vector_pseudos::expand(out, inst),
            (op::COPY_WORDS, _) => copy_words(out, inst, self.mode),
            // Outside the M profile, Thumb-1 adds two low registers only if it sets the flags.
            (op::ADD_HI_N, &[Def(to), _, Use(from)])
                if self.mode == Mode::Thumb1
                    && self.subtarget.has(Features::HAS_A32)
                    && reg::LOW.contains(ISA.units(to) | ISA.units(from)) =>
            {
                add_low_registers(out, to, from, may_clobber_flags);
            }
            // Before Armv6, the only move between low registers sets the flags.
            (op::MOV_R, &[Def(to), Use(from)]) if self.mode == Mode::Thumb1 && !self.subtarget.has(Features::V6) => {
                let [to_units, from_units] = [to, from].map(|register| ISA.units(register));
                match reg::LOW.contains(to_units | from_units) {
                    true if may_clobber_flags => out.push(inst.clone().with(InstFlags::SETS_FLAGS)),
                    true => out.extend([frame::push(self.mode, from_units), frame::pop(self.mode, to_units)]),
                    false => {}
                }
            }
            _ => {}
        }
    }

    /// Loads the distance to `reference`, adds pc, and if that gives an entry of the global offset table loads it.
    fn relative(&mut self, out: &mut Vec<Inst>, to: Reg, symbol: Operand, reference: Reference) {
        let (tag, is_loaded) =
            (Imm(reference.tag(self.places)), matches!(reference, Reference::Got | Reference::GotTls));
        self.places += 1;
        let add = if is_loaded && self.mode == Mode::A32 { op::LDR_PC } else { op::ADD_PC };
        out.extend([
            Inst::new(op::RELATIVE, &[Def(to), symbol, tag]),
            Inst::new(add, &[Def(to), tag, Tied(to, 0)]).with(InstFlags::UNIQUE),
        ]);
        out.extend((is_loaded && add == op::ADD_PC).then(|| Inst::new(op::LDR_RI, &[Def(to), Use(to), Imm(0)])));
    }
}

fn add_low_registers(out: &mut Vec<Inst>, to: Reg, from: Reg, may_clobber_flags: bool) {
    let spare = reg::each(reg::LOW - ISA.units(to) - ISA.units(from)).next();
    let Some(spare) = spare.filter(|_| !may_clobber_flags) else {
        return out.push(Inst::new(op::ADD_RR_N, &[Def(to), Use(to), Use(from)]).with(InstFlags::SETS_FLAGS));
    };
    // The sum goes through r12, whose value waits in a third register.
    let (high, copy) = (Reg::from(reg::IP), |to, from| Inst::new(op::MOV_R_N, &[Def(to), Use(from)]));
    out.extend([frame::push(Mode::Thumb1, reg::units(spare)), copy(spare.into(), high), copy(high, from)]);
    out.push(Inst::new(op::ADD_HI_N, &[Def(to), Tied(to, 0), Use(high)]));
    out.extend([copy(high, spare.into()), frame::pop(Mode::Thumb1, reg::units(spare))]);
}

fn halves(to: Reg, low: Operand, high: Operand) -> [Inst; 2] {
    [Inst::new(op::MOVW, &[Def(to), low]), Inst::new(op::MOVT, &[Def(to), high, Tied(to, 0)])]
}

/// The opcode and the operand of a 32-bit move that makes `value`.
pub(super) fn one_move(subtarget: Subtarget, value: i32) -> Option<(Opcode, i32)> {
    let is_usable = |&(opcode, value): &(Opcode, i32)| {
        subtarget.has_instruction(opcode) && subtarget.mode().row(opcode).kind(1).accepts(value)
    };
    [(op::MOV_I, value), (op::MVN_I, !value), (op::MOVW, value)].into_iter().find(is_usable)
}

/// Whether the pseudo `inst` will most likely become a load from a pool.
pub fn is_literal_load(subtarget: Subtarget, inst: &Inst) -> bool {
    match (inst.opcode, &inst.operands[..]) {
        (op::CONST, &[_, Imm(value), ..]) => one_move(subtarget, value).is_none() && !builds_constants(subtarget),
        (opcode, _) => opcode == op::ADDRESS && !subtarget.has(Features::EXECUTE_ONLY),
    }
}

/// Whether `movw` and `movt` have a constant ready before a load would.
fn builds_constants(subtarget: Subtarget) -> bool {
    let latency = |class| subtarget.core.timing().of(class).latency;
    subtarget.has(Features::MOVE_WIDE) && 2 * latency(LatencyClass::Alu) < latency(LatencyClass::Load)
}

/// Whether two Thumb-1 instructions can build `value`.
pub(super) fn is_short_constant(value: i32) -> bool {
    (-256..=510).contains(&value) || (value as u32) >> value.trailing_zeros() < 256
}

/// Builds `value` in at most two Thumb-1 instructions, if that can be done.
fn short_constant(out: &mut Vec<Inst>, to: Reg, value: i32) {
    let shift = value.trailing_zeros();
    let (start, step) = match value {
        0..=255 => (value, None),
        -256..0 => (!value, Some(Inst::new(op::MVN_R_N, &[Def(to), Use(to)]))),
        _ if (value as u32) >> shift < 256 => {
            (((value as u32) >> shift) as i32, Some(Inst::new(op::LSL_RI_N, &[Def(to), Use(to), Imm(shift as i32)])))
        }
        256..=510 => (255, Some(Inst::new(op::ADD_RI8_N, &[Def(to), Tied(to, 0), Imm(value - 255)]))),
        _ => return,
    };
    out.extend(
        [Inst::new(op::MOV_I_N, &[Def(to), Imm(start)])]
            .into_iter()
            .chain(step)
            .map(|inst| inst.with(InstFlags::SETS_FLAGS)),
    );
}

/// The value of a constant that needs a 32-bit move, but whose register a 16-bit load can name.
fn long_constant(inst: &Inst) -> Option<i32> {
    let (op::CONST | op::MOV_I, &[Operand::Def(to), Operand::Imm(value), ..]) = (inst.opcode, &inst.operands[..])
    else {
        return None;
    };
    (reg::LOW.contains(isa::ISA.units(to)) && !(0..256).contains(&value)).then_some(value)
}

/// The constants, in order, that are made often enough for short loads of one literal to be smaller than moves.
fn worth_pooling(function: &MachineFunction) -> Vec<i32> {
    /// Each use saves two bytes, and the literal and its alignment cost five.
    const LEAST_USES: usize = 3;
    /// About as many instructions as a short load reaches over.
    const REACH: usize = 320;
    let mut uses: Vec<_> =
        function.insts().enumerate().filter_map(|(at, inst)| Some((long_constant(inst)?, at))).collect();
    uses.sort_unstable();
    let is_dense =
        |uses: &&[(i32, usize)]| uses.len() >= LEAST_USES * (1 + (uses[uses.len() - 1].1 - uses[0].1) / REACH);
    uses.chunk_by(|a, b| a.0 == b.0).filter(is_dense).map(|uses| uses[0].0).collect()
}

fn copy_words(out: &mut Vec<Inst>, copy: &Inst, mode: Mode) {
    let [Operand::Def(to), Operand::Def(from), Operand::Imm(words), ref rest @ ..] = copy.operands[..] else { return };
    let scratch =
        rest.iter().filter_map(|operand| operand.defined()).fold(Units::NONE, |set, r| set | isa::ISA.units(r));
    let flags = copy.flags | InstFlags::WORD_ALIGNED;
    // Only the short forms take a list of one register, and Thumb-1 has nothing else that steps a pointer.
    let (load, store) = if mode == Mode::Thumb1 { (op::LDM_WB_N, op::STM_WB_N) } else { (op::LDM_WB, op::STM_WB) };
    let mut left = words as usize;
    while left > 0 {
        let set = reg::each(scratch).take(left).fold(Units::NONE, |set, register| set | reg::units(register));
        left -= set.count() as usize;
        let pair = match reg::each(set).next().filter(|_| set.count() == 1 && mode != Mode::Thumb1) {
            Some(only) => [
                Inst::new(
                    op::LDR_POST,
                    &[Operand::write(only), Operand::Def(from), Operand::Imm(4), Operand::Tied(from, 1)],
                ),
                Inst::new(
                    op::STR_POST,
                    &[Operand::read(only), Operand::Def(to), Operand::Imm(4), Operand::Tied(to, 1)],
                ),
            ],
            None => [
                Inst::new(load, &[Operand::Def(from), Operand::defs(set), Operand::Tied(from, 0)]),
                Inst::new(store, &[Operand::Def(to), Operand::uses(set), Operand::Tied(to, 0)]),
            ],
        };
        out.extend(pair.map(|inst| inst.with(flags).at(copy.origin)));
    }
}
