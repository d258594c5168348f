//! The selection framework: walks a function from its last node to its first, and asks the target for the instructions
//! of each node that has an effect or whose register some later instruction asked for.
//!
//! A target covers several nodes with one instruction simply by not asking for the inner nodes' registers. Whatever
//! follows from the convention alone (phis, parameters, calls, returns) is done here.

mod assembly;
mod memory;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use tinsmith_ir::collections::sized;
use tinsmith_ir::model::Policies;
use tinsmith_ir::{Block, Module};
use tinsmith_mir::trail::{Holder, Place};
use tinsmith_mir::{
    Inst, InstFlags, MachineFunction, Opcode, Operand, PhysReg, Reg, SizeMode, Slot, SlotKind, SymbolTarget, Units,
    VReg,
};

use crate::lir::{CallInfoId, Function, Memory, Op, Special, Ty, Value};
use crate::{Lowering, Unsupported};

/// What a target sees while it selects.
pub struct Selector<'a> {
    /// The function being selected. Its machine function has moved to [`Self::machine`].
    pub lir: &'a Function,
    /// The function being built.
    pub machine: MachineFunction,
    /// The module, for facts about symbols.
    pub module: &'a Module,
    target: &'a dyn Lowering,
    registers: SecondaryMap<Value, PackedOption<VReg>>,
    /// The register of each wanted result of an operation that has several.
    results: FxHashMap<(Value, u32), VReg>,
    is_wanted: SecondaryMap<Value, bool>,
    /// How many integer loads and stores have each value as their whole address.
    accesses: SecondaryMap<Value, u32>,
    /// The operands of comparisons, where a verifier learns from those.
    tested: EntitySet<Value>,
    scratch: Option<Slot>,
    block: Block,
    origin: u32,
    /// The instructions of this block from the last backwards, and then those of the current node in order.
    emitted: Vec<Inst>,
}

/// Selects instructions for `function`. An error comes with the origin of the node that caused it.
pub fn select(
    mut function: Function,
    module: &Module,
    target: &dyn Lowering,
) -> Result<MachineFunction, (u32, Unsupported)> {
    let empty = MachineFunction::new(function.machine.target.clone(), function.machine.size_mode);
    let machine = std::mem::replace(&mut function.machine, empty);
    let (mut accesses, mut tested) = (sized(function.value_count()), EntitySet::new());
    let is_verified = function.capabilities.requires(Policies::TEST_USED_VALUES);
    for &value in machine.layout.iter().flat_map(|&block| &function.blocks[block].insts) {
        if let Op::Load(Memory { offset: 0, .. }) | Op::Store(Memory { offset: 0, .. }) = function.op(value) {
            let data = function.args(value).get(1).copied().unwrap_or(value);
            accesses[function.arg(value, 0)] += u32::from(!function.ty(data).is_float());
        } else if is_verified && function.op(value).is_comparison() {
            tested.extend(function.args(value).iter().copied());
        }
    }
    let mut selector = Selector {
        lir: &function,
        block: machine.entry(),
        machine,
        module,
        target,
        registers: sized(function.value_count()),
        results: FxHashMap::default(),
        is_wanted: sized(function.value_count()),
        accesses,
        tested,
        scratch: None,
        origin: Inst::NO_ORIGIN,
        emitted: Vec::new(),
    };
    selector.machine.classes.reserve(function.value_count());
    let edge_constants = selector.select_phis();
    for index in (0..selector.machine.layout.len()).rev() {
        let block = selector.machine.layout[index];
        selector.block = block;
        for (position, &value) in function.blocks[block].insts.iter().rev().enumerate() {
            selector.origin = function.origin(value);
            let start = selector.emitted.len();
            // Ahead of the comparison that a branch may need, where they cannot be in the way of the flags.
            for &(register, constant) in edge_constants[block].iter().filter(|_| position == 0) {
                selector.materialize(register.into(), constant);
            }
            if selector.is_wanted[value] || function.op(value).has_effect() {
                selector.select_node(value).map_err(|construct| (selector.origin, construct))?;
            }
            selector.emitted[start..].reverse();
        }
        // With room for the copies and the spill code that are usually added.
        selector.machine[block].insts.reserve_exact(selector.emitted.len() + 2);
        selector.machine[block].insts.extend(selector.emitted.drain(..).rev());
    }
    if let Some(mut trail) = selector.machine.trail.take() {
        for &(part, value) in &function.followed {
            trail.parts[part].holder = match function.op(value) {
                Op::Const(bits) => Holder::Fixed(Place::Constant(bits)),
                Op::Symbol(symbol) => {
                    Place::of_symbol(&selector.machine, symbol).map_or(Holder::Nothing, Holder::Fixed)
                }
                Op::Slot(slot, offset) => Holder::Fixed(Place::Address(slot, offset)),
                Op::Load(Memory { invariant: true, offset: 0, .. })
                    if let Op::Slot(slot, 0) = function.op(function.arg(value, 0)) =>
                {
                    Holder::Fixed(Place::Spilled(slot))
                }
                _ => selector.registers[value].expand().map_or(Holder::Nothing, Holder::Register),
            };
        }
        selector.machine.trail = Some(trail);
    }
    Ok(selector.machine)
}

impl Selector<'_> {
    /// The block being selected.
    pub fn block(&self) -> Block {
        self.block
    }

    /// Appends an instruction to those of the current node.
    #[inline]
    pub fn emit(&mut self, inst: Inst) {
        self.emitted.push(inst.at(self.origin));
    }

    /// A fresh register for values of `ty`.
    #[inline]
    pub fn temporary(&mut self, ty: Ty) -> Reg {
        self.new_register(ty).into()
    }

    /// A slot for one vector, which the instructions of a node may use among themselves.
    pub fn scratch_slot(&mut self) -> Slot {
        *self.scratch.get_or_insert_with(|| self.machine.frame.add(SlotKind::Local, Ty::V128.bytes(), Ty::V64.bytes()))
    }

    fn new_register(&mut self, ty: Ty) -> VReg {
        self.machine.new_vreg(self.target.register_class(ty))
    }

    /// The register that holds `value`. A constant or an address is made in a fresh one, here and now.
    #[inline]
    pub fn reg(&mut self, value: Value) -> Reg {
        if let Some(register) = self.registers[value].expand() {
            return register.into();
        }
        let register = match self.lir.op(value) {
            op if op.is_floating() => {
                let register = self.temporary(self.lir.ty(value));
                self.materialize(register, value);
                return register;
            }
            Op::Part(index) => {
                let whole = self.lir.arg(value, 0);
                self.is_wanted[whole] = true;
                let (machine, class) = (&mut self.machine, self.target.register_class(self.lir.ty(value)));
                *self.results.entry((whole, index)).or_insert_with(|| machine.new_vreg(class))
            }
            _ => {
                self.is_wanted[value] = true;
                self.new_register(self.lir.ty(value))
            }
        };
        self.registers[value] = register.into();
        register.into()
    }

    /// An operand that reads `value`.
    #[inline]
    pub fn read(&mut self, value: Value) -> Operand {
        Operand::Use(self.reg(value))
    }

    /// The register of result `index` of the current node, if anything wants it.
    pub fn wanted_result(&self, whole: Value, index: u32) -> Option<Reg> {
        self.results.get(&(whole, index)).map(|&register| register.into())
    }

    /// The register of result `index` of the current node, which has the type `ty`.
    pub fn result(&mut self, whole: Value, index: u32, ty: Ty) -> Reg {
        self.wanted_result(whole, index).unwrap_or_else(|| self.temporary(ty))
    }

    /// Whether `value` is computed in this block for the current node alone, so that covering it saves its work.
    #[inline]
    pub fn can_cover(&self, value: Value) -> bool {
        self.lir.use_count(value) == 1 && self.lir.block_of(value) == Some(self.block)
    }

    /// Whether `value` serves only as the whole address of integer loads and stores.
    pub fn is_only_accessed(&self, value: Value) -> bool {
        self.accesses[value] == self.lir.use_count(value)
    }

    /// Whether a verifier may learn bounds of `value` that it does not know of what `value` was computed from.
    pub fn is_tested(&self, value: Value) -> bool {
        self.tested.contains(value)
    }

    /// Whether computing `value` again here would run no more often than it does where it is.
    pub fn is_as_cheap_here(&self, value: Value) -> bool {
        self.lir
            .block_of(value)
            .is_none_or(|home| self.machine[self.block].frequency <= 1.01 * self.machine[home].frequency)
    }

    /// The flags of an instruction that makes `memory`'s access.
    pub fn access_flags(&self, memory: Memory) -> InstFlags {
        let mut flags = InstFlags::empty();
        flags.set(InstFlags::VOLATILE, memory.volatile);
        flags.set(InstFlags::INVARIANT, memory.invariant);
        flags.set(InstFlags::WORD_ALIGNED, memory.align.bytes() >= self.lir.capabilities.word.bytes().into());
        flags
    }

    fn materialize(&mut self, to: Reg, value: Value) {
        let inst = match self.lir.op(value) {
            Op::Undef if to.as_virtual().is_none() && !self.lir.capabilities.requires(Policies::DEFINED_REGISTERS) => {
                return;
            }
            Op::Undef if !self.lir.capabilities.requires(Policies::DEFINED_REGISTERS) => {
                Inst::new(Opcode::UNDEF, &[Operand::Def(to)])
            }
            _ => self.target.materialize(self, to, value),
        };
        self.emit(inst);
    }

    /// Starts each block with its phis, and returns the constants that each block must make for those of others.
    fn select_phis(&mut self) -> SecondaryMap<Block, Vec<(VReg, Value)>> {
        let mut constants = SecondaryMap::<Block, Vec<_>>::new();
        for index in 0..self.machine.layout.len() {
            let (lir, block) = (self.lir, self.machine.layout[index]);
            for phi in lir.phis(block) {
                let mut inst = Inst::new(Opcode::PHI, &[Operand::Def(self.reg(phi))]).at(lir.origin(phi));
                for (&input, &source) in lir.args(phi).iter().zip(&lir.blocks[block].phi_sources) {
                    let register = if lir.op(input).is_floating() {
                        let register = self.new_register(lir.ty(input));
                        constants[source].push((register, input));
                        register.into()
                    } else {
                        self.reg(input)
                    };
                    inst.operands.extend([Operand::Use(register), Operand::Block(source)]);
                }
                self.machine[block].insts.push(inst);
            }
        }
        constants
    }

    fn select_node(&mut self, value: Value) -> Result<(), Unsupported> {
        let args = self.lir.args(value);
        match self.lir.op(value) {
            Op::Phi => {}
            // Ahead of whatever has been moved into the block, which might overwrite the register.
            Op::Param(register) if self.block != self.machine.entry() => {
                let copy = Inst::copy(self.reg(value), register).at(self.origin);
                let position = self.machine.phi_count(self.block);
                self.machine[self.block].insts.insert(position, copy);
            }
            Op::Param(register) => {
                if self.is_wanted[value] {
                    self.machine.read_on_entry |= self.machine.isa.units(register);
                }
                let to = self.reg(value);
                self.emit(Inst::copy(to, register));
            }
            Op::Call(info) | Op::TailCall(info) => self.select_call(value, info),
            Op::Return(info) => {
                let mut inst = self.target.ret();
                self.pass(&mut inst, info, args);
                self.emit(inst);
            }
            Op::Assembly(id) => self.select_assembly(value, &self.lir.assemblies[id]),
            Op::Jump(to) => self.emit(self.target.jump(to)),
            Op::Unreachable => self.emit(Inst::new(Opcode::UNREACHABLE, &[])),
            Op::Special(Special::Barrier) => {
                let operands: &[Operand] = match *args {
                    [input] if self.lir.ty(value) == Ty::None => &[self.read(input)],
                    [input] => &[Operand::Def(self.reg(value)), Operand::Tied(self.reg(input), 0)],
                    _ => &[],
                };
                self.emit(Inst::new(Opcode::BARRIER, operands));
            }
            _ => return self.target.select(self, value),
        }
        Ok(())
    }

    /// Puts `values` in the registers of `info`, and makes `inst` read those.
    fn pass(&mut self, inst: &mut Inst, info: CallInfoId, values: &[Value]) {
        let lir = self.lir;
        let inputs = || lir.call_infos[info].inputs.iter().copied().zip(values.iter().copied());
        let keeps_addresses = self.machine.size_mode != SizeMode::Speed && self.machine.target.has_long_addresses();
        let is_made_in_place =
            |value| lir.op(value).is_floating() && !(keeps_addresses && matches!(lir.op(value), Op::Symbol(_)));
        // Parameters that move up go first and from the top, so that none overwrites another. Constants come last, so that
        // their registers are free for as long as possible.
        let moves_up =
            |&(register, value): &(PhysReg, Value)| matches!(lir.op(value), Op::Param(from) if from.0 < register.0);
        let others = inputs().filter(|input| !moves_up(input) && !is_made_in_place(input.1));
        for (register, value) in inputs().rev().filter(moves_up).chain(others) {
            let from = self.reg(value);
            self.emit(Inst::copy(register, from));
        }
        for (register, value) in inputs().filter(|&(_, value)| is_made_in_place(value)) {
            self.materialize(register.into(), value);
        }
        let defined = inputs().filter(|&(_, value)| {
            !matches!(lir.op(value), Op::Undef) || lir.capabilities.requires(Policies::DEFINED_REGISTERS)
        });
        let popped = lir.call_infos[info].popped_bytes;
        inst.operands.extend((popped != 0).then_some(Operand::Imm(popped)));
        inst.add_uses(defined.fold(Units::NONE, |all, (register, _)| all | self.machine.isa.units(register)));
    }

    fn select_call(&mut self, call: Value, id: CallInfoId) {
        let (lir, args) = (self.lir, self.lir.args(call));
        let (info, is_tail) = (&lir.call_infos[id], matches!(lir.op(call), Op::TailCall(_)));
        let callee = match lir.op(args[0]) {
            Op::Symbol(symbol) if self.is_directly_callable(symbol) => Operand::Symbol(symbol),
            Op::Const(number) if lir.capabilities.numbered_calls && number <= i32::MAX as u64 => {
                Operand::Imm(number as i32)
            }
            _ => self.read(args[0]),
        };
        let mut inst = self.target.call(callee, is_tail, info.landing);
        self.pass(&mut inst, id, &args[1..]);
        inst.flags.set(InstFlags::UNIQUE, info.unique);
        if is_tail {
            return self.emit(inst);
        }
        inst.add_defs(info.clobbers);
        self.emit(inst);
        if let Some(landing) = info.landing {
            self.emit(self.target.jump(landing.normal));
        }
        for (index, &(register, _)) in (0..).zip(&info.outputs) {
            if let Some(to) = self.wanted_result(call, index) {
                self.emit(Inst::copy(to, register));
            }
        }
    }

    fn is_directly_callable(&self, symbol: tinsmith_mir::Symbol) -> bool {
        let symbol = self.machine.symbols()[symbol];
        let is_code = match symbol.target {
            SymbolTarget::Global(global) => self.module[global].as_variable().is_none(),
            SymbolTarget::Runtime(_) => true,
            SymbolTarget::BlockAddress(..) | SymbolTarget::Outlined(..) => false,
        };
        is_code && symbol.offset == 0 && self.lir.capabilities.direct_calls
    }
}
