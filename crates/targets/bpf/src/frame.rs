//! Places the stack slots below r10, and checks the frame against the kernel's limit.

use cranelift_entity::SecondaryMap;
use tinsmith_codegen::MachineUnit;
use tinsmith_ir::{Diagnostic, Value};
use tinsmith_mir::Operand::{self, Def, Imm, Tied};
use tinsmith_mir::{Inst, Slot, SlotKind};

use crate::Subtarget;
use crate::isa::{self, ADD, FP};
use crate::narrow_spills::narrow_spills;

/// How many objects the error for a frame that is too large names.
const LISTED_OBJECTS: usize = 4;
/// The alignment of r10.
const FRAME_ALIGN: u32 = 8;
/// That of `i128`, which no program asks for and no instruction needs. It is met relative to r10.
const LARGEST_ALIGN: u32 = 16;

pub fn lower(unit: &mut MachineUnit<'_>) -> Result<(), Diagnostic> {
    let function = &unit.function;
    let mut is_used = SecondaryMap::<Slot, bool>::new();
    for operand in function.layout.iter().flat_map(|&block| &function[block].insts).flat_map(|inst| &inst.operands) {
        if let Operand::Slot(slot) = *operand {
            is_used[slot] = true;
        }
    }
    let mut slots: Vec<_> =
        function.frame.slots.iter().filter(|&(slot, _)| is_used[slot]).map(|(slot, data)| (slot, *data)).collect();
    // The verifier tracks the stack in pieces of 8 bytes, and forgets least when objects start on them.
    slots.sort_by_key(|(_, data)| (std::cmp::Reverse(data.align.min(FRAME_ALIGN)), data.size));
    let (mut depths, mut depth) = (SecondaryMap::<Slot, i64>::new(), 0_u64);
    for &(slot, data) in &slots {
        if data.align > LARGEST_ALIGN {
            return Err(unit.error(
                Inst::NO_ORIGIN,
                format_args!(
                    "unsupported stack object aligned to {} bytes: r10 is aligned to {FRAME_ALIGN}",
                    data.align
                ),
            ));
        } else if matches!(data.kind, SlotKind::Incoming(_)) {
            return Err(unit.error(Inst::NO_ORIGIN, "unsupported variadic function"));
        }
        depth = (depth + u64::from(data.size)).next_multiple_of(data.align.into());
        depths[slot] = depth as i64;
    }
    let limit = Subtarget::of(function).stack_limit.min(i16::MAX as u32);
    if depth > limit.into() {
        if narrow_spills(&mut unit.function) {
            return lower(unit);
        }
        let largest = largest_objects(unit, &is_used);
        return Err(unit.error(Inst::NO_ORIGIN, format_args!("the stack frame needs {depth} bytes, and the limit is {limit} (-bpf-stack-size); the largest objects are {largest}")));
    }

    let function = &mut unit.function;
    function.frame.size = depth as u32;
    slots.iter().for_each(|&(slot, _)| function.frame.addresses[slot] = Some((FP, -depths[slot] as i32)));
    for &block in function.layout.iter().filter(|_| !slots.is_empty()) {
        let old = std::mem::take(&mut function.blocks[block].insts);
        let insts = &mut function.blocks[block].insts;
        insts.reserve(old.len() + 4);
        for mut inst in old {
            if let [first, Operand::Slot(slot), Imm(offset), ..] = inst.operands[..] {
                let offset = Imm((i64::from(offset) - depths[slot]) as i32);
                if let (isa::FRAME_ADDRESS, Def(to)) = (inst.opcode, first) {
                    insts.push(Inst::new(isa::COPY, &[first, Operand::read(FP)]).at(inst.origin));
                    inst = Inst::new(ADD.form(true, true), &[first, offset, Tied(to, 0)]).at(inst.origin);
                } else {
                    (inst.operands[1], inst.operands[2]) = (Operand::read(FP), offset);
                }
            }
            insts.push(inst);
        }
    }
    Ok(())
}

/// The largest things in the frame, by their names in the source where those are known.
fn largest_objects(unit: &MachineUnit<'_>, is_used: &SecondaryMap<Slot, bool>) -> String {
    let frame = &unit.function.frame;
    let named = frame
        .objects
        .iter()
        .filter(|&&(_, slot)| is_used[slot])
        .map(|&(alloca, slot)| (frame.slots[slot].size, Some(Value::from_u32(alloca))));
    let spills = frame
        .slots
        .iter()
        .filter(|&(slot, data)| is_used[slot] && data.kind == SlotKind::Spill)
        .map(|(_, data)| data.size)
        .sum();
    let mut objects: Vec<(u32, Option<Value>)> = named.chain([(spills, None)]).filter(|&(size, _)| size > 0).collect();
    objects.sort_by_key(|&(size, _)| std::cmp::Reverse(size));
    let describe = |&(size, alloca): &(u32, Option<Value>)| {
        format!("{} ({size} bytes)", alloca.map_or("spilled registers".into(), |alloca| name_of(unit, alloca)))
    };
    objects.iter().take(LISTED_OBJECTS).map(describe).collect::<Vec<_>>().join(", ")
}

fn name_of(unit: &MachineUnit<'_>, alloca: Value) -> String {
    let (module, body) = (unit.module, &*unit.body);
    let mut records = body.all_insts().flat_map(|inst| body.debug_records(inst));
    let describes = |record: &&tinsmith_ir::DebugRecord| match &record.assignment {
        Some(assignment) => assignment.1 == Some(alloca),
        None => record.values.first() == Some(&alloca),
    };
    let in_source =
        records.find(describes).and_then(|record| module.metadata(record.variable).ok()?.field("name")?.as_str());
    // Names of values may have been dropped while reading, but the input still has them.
    let in_input = || {
        Some(module.locate(body.position(alloca))?.text.split_whitespace().next()?.trim_start_matches('%').to_owned())
    };
    format!("'{}'", in_source.or(body.name(alloca)).map(str::to_owned).or_else(in_input).unwrap_or_else(|| "?".into()))
}
