//! The generic passes on a small machine, which has a second predicate register and a slow multiplier.

use std::sync::Arc;

use tinsmith_ir::{GlobalId, Module, Type};
use tinsmith_mir::late::{self, IfShape};
use tinsmith_mir::text::{MirFile, SEPARATOR, print};
use tinsmith_mir::*;
use tinsmith_pass::Analyses;

const FLAGS: Units = Units::span(4, 1);
const MASK: Units = Units::span(5, 1);
const JUMP: Opcode = Opcode(Opcode::FIRST_TARGET);
const MOVE: Opcode = Opcode(Opcode::FIRST_TARGET + 1);
const STORE: Opcode = Opcode(Opcode::FIRST_TARGET + 2);
const LOAD: Opcode = Opcode(Opcode::FIRST_TARGET + 3);

const fn row(name: &'static str, props: Props) -> InstDesc {
    InstDesc::new(name, props.union(Props::PREDICABLE), 4)
}

static ISA: Isa = Isa {
    instructions: &InstDesc::table::<{ Opcode::FIRST_TARGET as usize + 10 }>(&[
        row("JUMP", Props::BRANCH),
        row("MOVE", Props::MOVE),
        row("STORE", Props::STORE),
        row("LOAD", Props::LOAD),
        row("RETURN", Props::RETURN),
        row("ADD", Props::empty()),
        InstDesc { latency: LatencyClass::Multiply, ..row("MULTIPLY", Props::empty()) },
        row("VADD", Props::MASKABLE),
        InstDesc { implicit_defs: FLAGS, ..row("COMPARE", Props::empty()) },
        InstDesc { implicit_defs: MASK, ..row("VCOMPARE", Props::empty()) },
    ]),
    registers: &RegInfo::each_one_unit(["r0", "r1", "r2", "r3", "flags", "mask"], RegClass(0)),
    classes: &[ClassInfo {
        name: "core",
        order: &[PhysReg(0), PhysReg(1), PhysReg(2), PhysReg(3)],
        spill_size: 4,
        members: &[],
    }],
    sub_registers: &[],
    flags: FLAGS,
    conditions: &[
        CondInfo { name: "eq", predicate: FLAGS, needs: Props::PREDICABLE },
        CondInfo { name: "ne", predicate: FLAGS, needs: Props::PREDICABLE },
        CondInfo { name: "any", predicate: MASK, needs: Props::PREDICABLE },
        CondInfo { name: "none", predicate: MASK, needs: Props::PREDICABLE },
        CondInfo { name: "lanes", predicate: MASK, needs: Props::MASKABLE },
    ],
};

struct Toy;

impl MachineTarget for Toy {
    fn capabilities(&self) -> tinsmith_ir::model::Capabilities {
        tinsmith_ir::model::Capabilities::GENERIC
    }

    fn isa(&self) -> &'static Isa {
        &ISA
    }

    fn reserved(&self, _: &MachineFunction) -> Units {
        Units::NONE
    }

    fn callee_saved(&self, _: &MachineFunction) -> Units {
        Units::NONE
    }

    fn move_register(&self, to: PhysReg, from: PhysReg) -> Inst {
        Inst::new(MOVE, &[Operand::write(to), Operand::read(from)])
    }

    fn spill(&self, slot: Slot, from: PhysReg) -> Inst {
        Inst::new(STORE, &[Operand::read(from), Operand::Slot(slot)])
    }

    fn reload(&self, to: PhysReg, slot: Slot) -> Inst {
        Inst::new(LOAD, &[Operand::write(to), Operand::Slot(slot)])
    }

    fn jump(&self, to: Block) -> Inst {
        Inst::new(JUMP, &[Operand::Block(to)])
    }

    fn timing(&self) -> &'static Timing {
        &const { Timing::SIMPLE.with(&[LatencyClass::Multiply], Timing::SIMPLE.of(LatencyClass::Load)) }
    }

    fn invert(&self, cond: Cond) -> Option<Cond> {
        (cond.0 < 4).then_some(Cond(cond.0 ^ 1))
    }

    fn predication_pays(&self, shape: &IfShape<'_>, _: SizeMode) -> bool {
        shape.exit.is_none()
    }
}

fn module() -> (Module, GlobalId) {
    let mut module = Module::new("late");
    let id = module.declare_function("f", module.types.function(Type::VOID, &[], false));
    (module, id)
}

/// The function with these `lines`, which are separated by `;`.
fn parse(lines: &str) -> MachineFunction {
    let ((module, id), mut function) = (module(), MachineFunction::new(Arc::new(Toy), SizeMode::Speed));
    let text = format!("\n{SEPARATOR}\nfunction @f\n{}\nend\n", lines.replace(';', "\n"));
    assert!(MirFile::new("late", &text).read(&mut function, &module, id).unwrap());
    function
}

/// The instructions that `pass` makes of `lines`, in the same form.
fn after(pass: impl Fn(&mut MachineFunction, &mut Analyses) -> usize, lines: &str) -> String {
    let ((module, id), mut function) = (module(), parse(lines));
    pass(&mut function, &mut Analyses::default());
    assert_eq!(verify(&function, &module), Ok(()));
    let text = print(&function, &module, id);
    let body = text.lines().skip_while(|line| !line.starts_with("bb"));
    body.filter_map(|line| line.strip_prefix("  ")).collect::<Vec<_>>().join("; ")
}

#[test]
fn an_instruction_keeps_only_its_own_predicate_alive() {
    let lines = |last: &str| format!("bb0:; COMPARE r0; VCOMPARE r1; {last}; RETURN {{r0}}");
    let live = |last: &str| after(late::remove_dead_code, &lines(last));
    assert_eq!(live("VADD =r0, r1 if lanes"), "VCOMPARE r1; VADD =r0, r1 if lanes; RETURN {r0}");
    assert_eq!(live("VADD =r0, r1 if eq"), "COMPARE r0; VADD =r0, r1 if eq; RETURN {r0}");
}

#[test]
fn the_verifier_knows_each_predicate() {
    let verdict = |lines: &str| verify(&parse(&format!("bb0:; {lines}; RETURN")), &module().0);
    assert_eq!(verdict("VCOMPARE r1; VADD =r0, r1 if lanes"), Ok(()));
    assert!(verdict("COMPARE r1; VADD =r0, r1 if lanes").is_err_and(|fault| fault.contains("a predicate register")));
    assert!(verdict("VCOMPARE r1; ADD =r0, r1 if lanes").is_err_and(|fault| fault.contains("cannot have a condition")));
}

#[test]
fn an_arm_may_write_any_predicate_but_its_own() {
    let converted = |compare: &str| {
        let arm = format!("bb1:; {compare} r2; ADD =r0, r1; JUMP bb2");
        after(late::convert_ifs, &format!("bb0:; VCOMPARE r1; JUMP bb2 if any; JUMP bb1; {arm}; bb2:; RETURN {{r0}}"))
    };
    assert_eq!(converted("COMPARE"), "VCOMPARE r1; COMPARE r2 if none; ADD =r0, r1 if none; RETURN {r0}");
    assert!(converted("VCOMPARE").contains("JUMP bb2 if any"));
}

/// Whether the scheduler moves anything in `lines`.
fn is_reordered(lines: &str) -> bool {
    late::schedule(
        &mut parse(&format!("slot0 spill 4; slot1 local 8; bb0:; {lines}; RETURN")),
        &mut Analyses::default(),
    ) > 0
}

#[test]
fn only_a_slow_result_is_waited_for() {
    assert!(is_reordered("MULTIPLY =r0, r1; ADD =r0, r0; ADD =r2, r3"));
    assert!(!is_reordered("ADD =r0, r1; ADD =r0, r0; ADD =r2, r3"));
}

#[test]
fn a_load_passes_only_a_store_that_it_cannot_alias() {
    let passes = |stored: &str, loaded: &str| {
        is_reordered(&format!("LOAD =r0, r1; STORE r0, r1 {stored}; LOAD =r2, r3 {loaded}"))
    };
    assert!(passes("[program+0:4]", "[slot0+0:4]"));
    assert!(passes("[parameter1+0:4]", "[slot1+4:4]"));
    assert!(passes("[pointer1+0:4]", "[pointer1-4:4]"));
    assert!(!passes("[pointer1+0:4]", "[slot1+4:4]"));
    assert!(!passes("[parameter1+0:4]", "[parameter2+8:4]"));
    assert!(!passes("", "[slot0+0:4]"));
    assert!(!passes("!volatile [program+0:4]", "[slot0+0:4]"));
}

#[test]
fn a_merged_tail_touches_what_either_did() {
    let tail = |offset: u32| format!("STORE r0, r1 [pointer1+{offset}:4]; STORE r0, r2 [@f+0:{}]; RETURN", offset + 1);
    let lines = format!("bb0:; COMPARE r0; JUMP bb1 if eq; JUMP bb2; bb1:; {}; bb2:; {}", tail(0), tail(8));
    let merged = after(|function, _| late::fold_branches(function), &lines);
    assert_eq!(merged, "COMPARE r0; STORE r0, r1 [pointer1+0:12]; STORE r0, r2 [@f+0:9]; RETURN");
}

#[test]
fn every_kind_of_operand_survives_the_text_form() {
    let inst = "ADD =r0, r1'3, =r1*2, r2*2, pad:7, from:%9, from:variable, -1, {r0|r2-r3}, ={mask}";
    assert_eq!(after(|_, _| 0, &format!("bb0:; {inst}; RETURN")), format!("{inst}; RETURN"));
    let function = parse("bb0:; ADD r0'1, =r2*2; RETURN");
    assert_eq!(ISA.effects(function.insts().next().unwrap()), (Units::span(0, 1), Units::span(2, 2)));
}
