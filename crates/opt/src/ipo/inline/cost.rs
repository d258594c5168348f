//! The inliner's cost model: what is left of a callee once the call's constant arguments are folded into it.
//!
//! For speed, costs are in the units of [`effects::cost`], about one machine instruction. For size they are in bytes.

use rustc_hash::{FxHashMap, FxHashSet};
use tinsmith_ir::model::Capabilities;
use tinsmith_ir::profile::Heat;
use tinsmith_ir::{Attr, Block, Body, Call, Constant, GlobalId, Intrinsic, Module, Op, TailKind, Value, View};
use tinsmith_pass::ir::FunctionUnit;

use crate::analysis::address::{Address, Base, is_static_alloca};
use crate::analysis::{effects, fold, size};

const DEFAULT: i32 = 45;
const HINTED: i32 = 65;
const COLD: i32 = 9;
/// For a call that a profile finds hot.
const HOT: i32 = 400;
/// What an `optsize` function gives for the time that a call takes, in bytes.
const FOR_SIZE: i32 = 16;
/// Likewise, for a callee that the source calls `inline`.
const FOR_SIZE_HINTED: i32 = 32;
/// Likewise, for a call in a loop.
pub const FOR_SIZE_IN_LOOP: i32 = 24;
/// What a `minsize` function gives for a call, and for one in a loop. They cost no bytes on the whole, since inlined code goes on to fold.
const FOR_MIN_SIZE: i32 = 2;
pub const FOR_MIN_SIZE_IN_LOOP: i32 = 8;
/// Inlining the only call of a private function removes the function.
const ONLY_CALL: i32 = 3000;
/// A chain of such calls is cut this often, since each link copies and optimises all those below it again.
pub const CHAIN_LIMIT: u32 = 32;
/// What a call costs beyond its own instructions: registers that must be saved, and facts that are lost.
const CALL_PENALTY: i32 = 5;
/// A function's own entry and return.
const FRAME: i32 = 2;
/// A callee's stack is live for the whole of its caller, so large frames stay apart unless that removes the callee.
const STACK_LIMIT: u64 = 1024;
/// How many uses of a slot are searched for one that keeps it in memory.
const USE_LIMIT: usize = 32;

/// How much a call may grow by being inlined.
#[derive(Clone, Copy)]
pub struct Allowance {
    growth: i32,
    call_penalty: i32,
    in_bytes: bool,
    is_only_call: bool,
}

impl Allowance {
    pub const UNLIMITED: Allowance =
        Allowance { growth: i32::MAX / 2, call_penalty: 0, in_bytes: false, is_only_call: false };
    /// For the only call of a private function.
    pub const ONLY_CALL: Allowance =
        Allowance { growth: ONLY_CALL, call_penalty: CALL_PENALTY, in_bytes: false, is_only_call: true };

    pub fn bytes(growth: i32) -> Allowance {
        Allowance { growth, call_penalty: 0, in_bytes: true, is_only_call: false }
    }

    /// `is_original` says that the call is one of those counted by the unit's reference counts.
    pub fn for_call(
        unit: &FunctionUnit<'_>,
        inst: Value,
        heat: Heat,
        callee: GlobalId,
        is_original: bool,
        is_crowded: bool,
    ) -> Allowance {
        let (body, caller, attributes) =
            (&*unit.body, &unit.function().attributes, &unit.module.function(callee).attributes);
        let is_dead_end =
            body.block_of(inst).is_some_and(|block| matches!(body.op(body.terminator(block)), Op::Unreachable));
        let count = unit.reference_count(callee).filter(|_| is_original && unit.module[callee].linkage.is_local());
        if count == Some(1) && !unit.chain_length(callee).is_multiple_of(CHAIN_LIMIT) {
            return Allowance::ONLY_CALL;
        }
        let is_cold = attributes.has(Attr::Cold) || heat == Heat::Cold;
        // What is gained when a callee with several calls goes is left to `plan-inlining`, which sees them all.
        if unit.function().optimizes_for_size() {
            return Allowance::bytes(match () {
                () if is_dead_end || is_crowded || is_cold => 0,
                () if caller.has(Attr::MinSize) => FOR_MIN_SIZE,
                () if heat == Heat::Hot => FOR_SIZE_IN_LOOP,
                () if attributes.has(Attr::InlineHint) => FOR_SIZE_HINTED,
                () => FOR_SIZE,
            });
        }
        let growth = match () {
            () if is_dead_end || is_crowded => 0,
            () if is_cold => COLD,
            () if heat == Heat::Hot => HOT,
            () if attributes.has(Attr::InlineHint) => HINTED,
            () => DEFAULT,
        };
        // If every call is inlined the callee goes, which pays for a share of each copy.
        let call = effects::cost(unit.module, unit.capabilities, body, inst) as i32 + CALL_PENALTY + FRAME;
        let share = count.filter(|&count| count > 1).map_or(0, |count| call / (count as i32 - 1));
        Allowance { growth: growth.max(share), call_penalty: CALL_PENALTY, in_bytes: false, is_only_call: false }
    }
}

/// What a call means for its callee.
#[derive(Default)]
pub struct Given {
    /// The parameters that are constants.
    pub known: FxHashMap<Value, Constant>,
    /// The parameters whose objects are likely to become registers.
    pub slots: FxHashSet<Value>,
    /// The cost of the call itself.
    pub saved: i32,
}

/// What is left of a callee for one call.
pub struct Live {
    /// The blocks that the call can reach.
    pub blocks: Vec<Block>,
    /// The values that fold. They decide which blocks those are, so the copy must use just these constants.
    pub constants: FxHashMap<Value, Constant>,
    /// How much the caller grows.
    pub growth: i32,
}

/// What is left of `callee` for `call`, if that can be inlined within `allowance`.
pub fn walk(
    module: &Module,
    capabilities: &Capabilities,
    caller: &Body,
    call: Call<'_>,
    id: GlobalId,
    callee: &Body,
    allowance: Allowance,
) -> Option<Live> {
    let arguments = || {
        callee
            .arguments()
            .zip(call.args)
            .enumerate()
            .filter(|(index, _)| call.arg(*index).byval().is_none())
            .map(|(_, (parameter, &argument))| (parameter, argument))
    };
    let known: FxHashMap<Value, Constant> =
        arguments().filter_map(|(parameter, argument)| Some((parameter, caller.to_constant(argument)?))).collect();
    // Pointers into the caller's stack slots, which are likely to become registers.
    let is_slot = |argument| {
        caller.ty(argument).is_pointer()
            && match Address::of(module, caller, argument) {
                Address { base: Base::Value(base), terms, .. } => {
                    terms.is_empty()
                        && is_static_alloca(caller, base)
                        && !(allowance.in_bytes && stays_in_memory(module, caller, base))
                }
                _ => false,
            }
    };
    let slots: FxHashSet<Value> =
        arguments().filter(|&(_, argument)| is_slot(argument)).map(|(parameter, _)| parameter).collect();

    let saved = match allowance.in_bytes {
        true => size::CALL + size::INSTRUCTION * call.args.len() as i32,
        false => 1 + call.args.len() as i32 + allowance.call_penalty,
    };
    remainder(module, capabilities, id, callee, Given { known, slots, saved }, allowance)
}

/// Whether `slot` has a use that no inlining will turn into one of a register.
fn stays_in_memory(module: &Module, body: &Body, slot: Value) -> bool {
    body.uses(slot).take(USE_LIMIT).any(|site| match body.view(site.user) {
        View::Gep { indices, .. } => indices.iter().any(|&index| !body.op(index).is_constant()),
        View::Call(call) | View::Invoke { call, .. } => {
            call.intrinsic.is_none() && call.direct.is_none_or(|callee| module[callee].is_declaration())
        }
        _ => false,
    })
}

/// What is left of `callee` with what it is `given`, if that is within `allowance`.
pub fn remainder(
    module: &Module,
    capabilities: &Capabilities,
    id: GlobalId,
    callee: &Body,
    given: Given,
    allowance: Allowance,
) -> Option<Live> {
    let (Given { mut known, mut slots, saved }, is_forced) = (given, allowance.growth == Allowance::UNLIMITED.growth);
    let (mut blocks, mut seen) = (vec![callee.entry()], FxHashSet::from_iter([callee.entry()]));
    let (mut cost, mut stack, mut next, mut pool) = (-saved, 0, 0, FxHashSet::default());
    while let Some(&block) = blocks.get(next) {
        next += 1;
        // Straight-line code merges with the caller's, and so gets half as much again.
        let limit = allowance.growth + if blocks.len() == 1 && !allowance.in_bytes { allowance.growth / 2 } else { 0 };
        for inst in callee.insts(block) {
            let constant = |value| callee.to_constant(value).or_else(|| known.get(&value).cloned());
            let mut targets = if callee.op(inst).is_terminator() { callee.targets(inst) } else { &[] };
            let price = match callee.view(inst) {
                View::Call(inner) | View::Invoke { call: inner, .. }
                    if !is_inlinable_call(module, inner, id, is_forced) =>
                {
                    return None;
                }
                View::IndirectBr { .. } => return None,
                // Its operands may be constants only once it is inlined.
                View::CallBr { .. } if !is_forced => return None,
                View::Alloca { .. } => {
                    stack += Base::Value(inst)
                        .extent(module, callee)
                        .filter(|_| block == callee.entry())
                        .map_or(u64::from(u32::MAX), |(size, _)| size.min(1 << 30));
                    0
                }
                _ if !known.is_empty()
                    && let Some(result) = fold::instruction(module, callee, inst, constant) =>
                {
                    known.insert(inst, result);
                    0
                }
                View::Branch { condition: value, .. } | View::Switch { value, .. }
                    if let Some(number) = constant(value).and_then(|value| value.as_int()) =>
                {
                    let case = callee.operands(inst)[1..].iter().position(|&case| callee.as_int(case) == Some(number));
                    let index = if matches!(callee.op(inst), Op::Branch(_)) {
                        usize::from(number == 0)
                    } else {
                        case.map_or(0, |case| case + 1)
                    };
                    targets = &targets[index..=index];
                    0
                }
                View::Gep { base, indices, .. } if indices.iter().all(|&index| constant(index).is_some()) => {
                    slots.extend(slots.contains(&base).then_some(inst));
                    0
                }
                View::Load { address, .. } | View::Store { address, .. } if slots.contains(&address) => 0,
                View::Ret(_) => 0,
                _ if allowance.in_bytes => {
                    let literals = size::literals(callee, inst).filter(|&literal| pool.insert(literal)).count();
                    size::of_instruction(module, capabilities, callee, inst) + size::LITERAL * literals as i32
                }
                // Assembly, or a service of the system at a fixed address, such as a BPF helper.
                View::Call(inner) if inner.direct.is_none() && callee.op(inner.callee).is_constant() => {
                    effects::cost(module, capabilities, callee, inst) as i32
                }
                View::Call(inner) if inner.intrinsic.is_none() => {
                    effects::cost(module, capabilities, callee, inst) as i32 + allowance.call_penalty
                }
                _ => effects::cost(module, capabilities, callee, inst) as i32,
            };
            cost += price;
            blocks.extend(targets.iter().filter(|&&to| seen.insert(to)));
            if cost > limit || !is_forced && stack > if allowance.is_only_call { 1 << 16 } else { STACK_LIMIT } {
                return None;
            }
        }
    }
    Some(Live { blocks, constants: known, growth: cost })
}

/// Whether `call`, in the function `owner`, keeps its meaning in another function.
pub fn is_inlinable_call(module: &Module, call: Call<'_>, owner: GlobalId, is_forced: bool) -> bool {
    use Intrinsic::*;
    let sees_frame =
        matches!(call.intrinsic, Some(Returnaddress | Frameaddress | Addressofreturnaddress | Sponentry | EhDwarfCfa));
    let owns_frame = matches!(call.intrinsic, Some(VaStart | EhSjljSetjmp | EhSjljLongjmp | EhReturn | EhUnwindInit))
        || call.tail == Some(TailKind::MustTail);
    call.direct != Some(owner)
        && !owns_frame
        && (is_forced || !sees_frame)
        && !call.has(module, Attr::ReturnsTwice)
        && !call.has(module, Attr::NoDuplicate)
}
