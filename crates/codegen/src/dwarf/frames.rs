//! Call frame information, found by running the prologue and the epilogues on symbolic values.

use cranelift_entity::SecondaryMap;
use gimli::Register;
use gimli::write::CallFrameInstruction;
use smallvec::{SmallVec, smallvec};
use tinsmith_ir::collections::sized;
use tinsmith_mir::trail::Place;
use tinsmith_mir::{Block, Inst, InstFlags, MachineFunction, PhysReg, Props, Units};

use super::DwarfTarget;

/// What an instruction of a prologue or an epilogue does.
#[derive(Clone, Debug)]
pub enum FrameStep {
    /// Pushes these registers, the first of which ends up lowest.
    Push(Vec<PhysReg>),
    /// Pops these registers, the first from lowest.
    Pop(Vec<PhysReg>),
    /// Sets the first register to the second plus a constant.
    Add(PhysReg, PhysReg, i32),
    /// Gives the register something that an unwinder must find, and knows by this number.
    Define(PhysReg, u16),
}

/// How a target keeps its stack, which grows downwards.
#[derive(Clone, Copy)]
pub struct CallFrames {
    /// The stack pointer.
    pub stack_pointer: PhysReg,
    /// The register in which a function gets its return address.
    pub return_address: PhysReg,
    /// What an instruction that has [`InstFlags::FRAME`] does, if it is not a move. Otherwise its results are unknown.
    pub step: fn(&MachineFunction, &Inst) -> Option<FrameStep>,
    /// The number or the address that an instruction gives its one result, if that is a constant.
    pub constant: fn(&MachineFunction, &Inst) -> Option<Place>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    /// What this register held on entry.
    Entry(PhysReg),
    /// The stack pointer on entry, plus this.
    Stack(i32),
    /// What DWARF has this number for, though it is no register.
    Numbered(u16),
    Unknown,
}

#[derive(Clone)]
struct State {
    /// The registers that no longer hold what they did on entry.
    contents: SmallVec<[(PhysReg, Content); 12]>,
    /// The register, and the offset from it, that give the stack pointer on entry.
    base: (PhysReg, i32),
    /// What is in the frame, the register that it returns to, and where it is.
    saved: SmallVec<[(Content, PhysReg, i32); 10]>,
}

impl State {
    fn content(&self, register: PhysReg) -> Content {
        self.contents.iter().find(|known| known.0 == register).map_or(Content::Entry(register), |known| known.1)
    }

    fn set(&mut self, register: PhysReg, content: Content) {
        self.contents.retain(|known| known.0 != register);
        self.contents.push((register, content));
    }

    fn add(&mut self, to: PhysReg, from: PhysReg, amount: i32) {
        match self.content(from) {
            Content::Stack(offset) => self.set(to, Content::Stack(offset.wrapping_add(amount))),
            same => self.set(to, if amount == 0 { same } else { Content::Unknown }),
        }
    }

    fn on_entry(sp: PhysReg) -> Self {
        Self { contents: smallvec![(sp, Content::Stack(0))], base: (sp, 0), saved: SmallVec::new() }
    }

    /// Carries out `inst`, which does `step`.
    fn run(
        &mut self,
        function: &MachineFunction,
        frames: CallFrames,
        [preserved, steady]: [Units; 2],
        inst: &Inst,
        step: Option<FrameStep>,
    ) {
        let (isa, sp) = (function.isa, frames.stack_pointer);
        let size = |register| isa.class(isa.register(register).class).spill_size as i32;
        match step {
            Some(FrameStep::Add(to, from, amount)) => self.add(to, from, amount),
            Some(FrameStep::Define(to, number)) => self.set(to, Content::Numbered(number)),
            Some(FrameStep::Push(registers)) => {
                for register in registers.into_iter().rev() {
                    self.add(sp, sp, -size(register));
                    let content = self.content(register);
                    let home = match content {
                        Content::Entry(it) if it == frames.return_address || preserved.contains(isa.units(it)) => it,
                        Content::Numbered(_) => register,
                        _ => continue,
                    };
                    if let Content::Stack(offset) = self.content(sp)
                        && self.saved.iter().all(|saved| saved.1 != home)
                    {
                        self.saved.push((content, home, offset));
                    }
                }
            }
            Some(FrameStep::Pop(registers)) => {
                for register in registers {
                    self.saved.retain(|saved| saved.1 != register);
                    self.set(register, Content::Unknown);
                    self.add(sp, sp, size(register));
                }
            }
            None => inst.defs().filter_map(|to| to.as_physical()).for_each(|to| self.set(to, Content::Unknown)),
        }
        let pointing = |&(register, content): &(PhysReg, Content)| match content {
            Content::Stack(offset) => Some((register, -offset)),
            _ => None,
        };
        let within =
            |units: Units| self.contents.iter().filter_map(pointing).find(|it| units.contains(isa.units(it.0)));
        self.base = within(steady).or(within(isa.units(sp))).unwrap_or(self.base);
    }
}

fn step_of(function: &MachineFunction, frames: CallFrames, inst: &Inst) -> Option<FrameStep> {
    let moved = || function.isa.as_move(&Inst { flags: InstFlags::empty(), ..inst.clone() });
    (frames.step)(function, inst).or_else(|| moved().map(|(to, from)| FrameStep::Add(to, from, 0)))
}

fn affects_frame(inst: &Inst) -> bool {
    // A conditional epilogue leaves the frame as it is for what follows.
    inst.flags.contains(InstFlags::FRAME) && !inst.is_predicated()
}

/// The instructions for `function`, each with the offset at which it takes effect.
pub fn describe(function: &MachineFunction, offsets: &[u32], target: DwarfTarget) -> Vec<(u32, CallFrameInstruction)> {
    let Some(frames) = target.call_frames else { return Vec::new() };
    let sp = frames.stack_pointer;
    let mut states = vec![State::on_entry(sp)];
    // A reserved register that points into the frame stays put while the stack pointer moves.
    let (preserved, steady) =
        (function.target.callee_saved(function), function.target.reserved(function) - function.isa.units(sp));
    let mut next = sized::<Block, Option<Block>>(function.blocks.len());
    function.layout.windows(2).for_each(|pair| next[pair[0]] = Some(pair[1]));

    // The state on entry to each block; those after its frame instructions follow from the second number on.
    let mut entries = SecondaryMap::<Block, Option<(usize, usize)>>::with_capacity(function.blocks.len());
    let mut pending = vec![(function.entry(), 0)];
    while let Some((block, mut current)) = pending.pop() {
        if entries[block].is_some() {
            continue;
        }
        entries[block] = Some((current, states.len()));
        let insts = &function[block].insts;
        for inst in insts.iter().filter(|inst| affects_frame(inst)) {
            let mut state = states[current].clone();
            state.run(function, frames, [preserved, steady], inst, step_of(function, frames, inst));
            current = states.len();
            states.push(state);
        }
        let following = next[block].filter(|_| function.falls_through(block));
        pending.extend(function.successors(block).chain(following).map(|successor| (successor, current)));
    }

    let (mut instructions, mut shown, mut offsets) = (Vec::new(), 0, offsets.iter());
    for &block in &function.layout {
        let mut reached = entries[block];
        for (inst, &offset) in function[block].insts.iter().zip(&mut offsets) {
            let Some((current, later)) = &mut reached else { continue };
            if *current != shown {
                instructions.extend(changes(&states[shown], &states[*current], target).map(|change| (offset, change)));
                shown = *current;
            }
            if affects_frame(inst) {
                (*current, *later) = (*later, *later + 1);
            }
        }
    }
    instructions
}

/// As [`describe`], for code that a pass has cut out of other functions, which only ever jumps forwards. It has no
/// prologue, but may end with their epilogue, so its frame is found by undoing that.
pub fn describe_backwards(
    function: &MachineFunction,
    offsets: &[u32],
    target: DwarfTarget,
) -> Vec<(u32, CallFrameInstruction)> {
    let Some(frames) = target.call_frames else { return Vec::new() };
    let (sp, isa) = (frames.stack_pointer, function.isa);
    let registers = [function.target.callee_saved(function), Units::ALL - isa.units(sp)];
    let (mut state, mut states) = (State::on_entry(sp), Vec::new());
    let (mut at_start, mut offsets) = (SecondaryMap::<Block, Option<State>>::new(), offsets.iter().rev());
    for &block in function.layout.iter().rev() {
        state = function.successors(block).find_map(|target| at_start[target].clone()).unwrap_or(state);
        for (inst, &offset) in function[block].insts.iter().rev().zip(&mut offsets) {
            let inverse = step_of(function, frames, inst).filter(|_| affects_frame(inst)).map(|step| match step {
                FrameStep::Pop(mut registers) => {
                    registers.extend(isa.is(inst, Props::RETURN).then_some(frames.return_address));
                    FrameStep::Push(registers)
                }
                FrameStep::Push(registers) => FrameStep::Pop(registers),
                FrameStep::Add(to, from, amount) => FrameStep::Add(from, to, amount.wrapping_neg()),
                FrameStep::Define(..) => step,
            });
            if inverse.is_some() {
                state.run(function, frames, registers, inst, inverse);
            }
            states.push((offset, state.clone()));
        }
        at_start[block] = Some(state.clone());
    }
    states.push((0, State::on_entry(sp)));
    let pairs = states.array_windows().rev();
    pairs.flat_map(|[(offset, new), (_, old)]| changes(old, new, target).map(|change| (*offset, change))).collect()
}

fn changes(old: &State, new: &State, target: DwarfTarget) -> impl Iterator<Item = CallFrameInstruction> {
    let number = move |register| Register((target.register)(register));
    let base = match new.base {
        (register, offset) if register != old.base.0 => Some(CallFrameInstruction::Cfa(number(register), offset)),
        (_, offset) => (offset != old.base.1).then_some(CallFrameInstruction::CfaOffset(offset)),
    };
    let restored = old.saved.iter().filter(|saved| !new.saved.contains(saved));
    let saved = new.saved.iter().filter(|saved| !old.saved.contains(saved));
    let column = move |content, home| if let Content::Numbered(own) = content { Register(own) } else { number(home) };
    base.into_iter()
        .chain(restored.map(move |&(content, home, _)| CallFrameInstruction::Restore(column(content, home))))
        .chain(saved.map(move |&(content, home, offset)| CallFrameInstruction::Offset(column(content, home), offset)))
}
