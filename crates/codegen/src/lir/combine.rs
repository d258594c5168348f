//! The combiner: one forward pass that rebuilds each node through the folding builder, now that its users are known.
//!
//! It merges equal values, drops work on bits that nobody demands, and applies the rules that pay only when an operand
//! has one use. Known bits are derived afresh from the rewritten operands, since undemanded bits may have changed.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::BinaryOp::{self, AShr, Add, And, LShr, Mul, Or, Sub, Xor};
use tinsmith_ir::collections::sized;
use tinsmith_ir::known_bits::{KnownBits, low_bits};
use tinsmith_ir::rules::{self, Graph, evaluate};
use tinsmith_ir::sign_extend;

use super::build::Numbering;
use super::demanded::demanded_bits;
use super::idioms::idiom;
use super::{Function, Memory, Op, Ty, Unary, Value};

/// Runs the combiner on `function`.
pub fn combine(function: &mut Function) {
    let demanded = demanded_bits(function);
    extend_in_loads(function, &demanded);
    let structure = function.structure();
    let latest = FxHashMap::with_capacity_and_hasher(function.value_count() / 2, Default::default());
    function.cursor.numbering = Some(Numbering { structure, latest });

    let mut combiner =
        Combiner { replacements: sized(function.value_count()), function, demanded, has_folded_branch: false };
    let mut insts = Vec::new();
    for index in 0..combiner.function.machine.layout.len() {
        let block = combiner.function.machine.layout[index];
        combiner.function.cursor.block = block;
        insts.clear();
        insts.append(&mut combiner.function.blocks[block].insts);
        insts.iter().for_each(|&value| combiner.rebuild(value));
    }
    let Combiner { replacements, has_folded_branch, demanded, .. } = combiner;
    if let Some(trail) = &function.machine.trail {
        // A value whose undemanded bits may have changed no longer stands for a variable.
        function.followed.retain_mut(|(part, value)| {
            let Some(new) = replacements[*value].expand() else { return true };
            let is_exact =
                low_bits(trail.parts[*part].bits) & !demanded[*value] == 0 || function.nodes[*value].arg_count == 0;
            *value = new;
            is_exact
        });
    }
    function.cursor.numbering = None;

    for index in 0..function.machine.layout.len() {
        for phi in function.phis(function.machine.layout[index]).collect::<SmallVec<[Value; 8]>>() {
            function.args_mut(phi).iter_mut().for_each(|arg| *arg = replacements[*arg].expand().unwrap_or(*arg));
        }
    }
    if has_folded_branch {
        function.remove_unreachable_blocks(true);
    }
    function.remove_dead_code();
}

/// Makes a narrow load extend the sign if some user wants that and none wants zeros.
fn extend_in_loads(function: &mut Function, demanded: &SecondaryMap<Value, u64>) {
    for &value in function.machine.layout.iter().flat_map(|&block| &function.blocks[block].insts) {
        if let Op::Unary(Unary::SignExtend(bits)) = function.op(value)
            && let load = function.arg(value, 0)
            && let Op::Load(memory) = function.op(load)
            && memory.bits() == bits.into()
            && function.capabilities.signed_loads
            && demanded[load] <= low_bits(bits.into())
            && demanded[value] > low_bits(bits.into())
        {
            let op = Op::Load(Memory { signed: true, ..memory });
            function.nodes[load].known = function.infer(op, function.ty(load), &[]);
            function.nodes[load].op = op;
        }
    }
}

struct Combiner<'a> {
    function: &'a mut Function,
    demanded: SecondaryMap<Value, u64>,
    /// What each visited value became, which may be itself.
    replacements: SecondaryMap<Value, PackedOption<Value>>,
    has_folded_branch: bool,
}

impl Combiner<'_> {
    fn rebuild(&mut self, value: Value) {
        let (op, ty) = (self.function.op(value), self.function.ty(value));
        self.function.cursor.origin = self.function.origin(value);
        let replacement = if matches!(op, Op::Phi) {
            self.rebuild_phi(value)
        } else {
            let replacements = &self.replacements;
            self.function.args_mut(value).iter_mut().for_each(|arg| *arg = replacements[*arg].expand().unwrap_or(*arg));
            let args = SmallVec::<[Value; 6]>::from_slice(self.function.args(value));
            self.rewrite(value, op, ty, &args).unwrap_or_else(|| {
                if op.is_pure() && !matches!(op, Op::Part(_) | Op::Load(_)) {
                    self.function.nodes[value].known = self.function.infer(op, ty, &args);
                }
                self.function.place(value)
            })
        };
        if replacement != value {
            // The counts only steer heuristics until they are taken again.
            let own_use = u32::from(self.function.args(value).contains(&replacement));
            let uses = &mut self.function.uses;
            uses[replacement] = (uses[replacement] + uses[value]).saturating_sub(own_use);
        }
        self.replacements[value] = replacement.into();
    }

    fn rebuild_phi(&mut self, phi: Value) -> Value {
        let function = &*self.function;
        // An input along a back edge has not been visited, so nothing is known about it yet.
        let visited =
            |&arg: &Value| if function.op(arg).is_floating() { Some(arg) } else { self.replacements[arg].expand() };
        let inputs: Option<SmallVec<[Value; 4]>> =
            function.args(phi).iter().filter(|&&arg| arg != phi).map(visited).collect();
        let (old, width) = (function.known(phi), function.ty(phi).bits());
        let known = match inputs.as_deref() {
            Some([only, rest @ ..]) if rest.iter().all(|other| other == only) => return self.function.freeze(*only),
            Some(inputs) => inputs.iter().map(|&input| function.known(input)).reduce(KnownBits::either).unwrap_or(old),
            None => old.restricted_to(self.demanded[phi] & low_bits(width)),
        };
        self.function.assume(phi, known);
        self.function.place(phi)
    }

    fn rewrite(&mut self, value: Value, op: Op, ty: Ty, args: &[Value]) -> Option<Value> {
        let demanded = self.demanded[value];
        let function = &mut *self.function;
        match (op, args) {
            (Op::Branch { if_true, if_false, taken }, &[condition]) => {
                self.has_folded_branch |= function.bits_of(condition).is_some();
                function.branch(condition, if_true, if_false, taken);
                Some(value)
            }
            (Op::Load(_) | Op::Store(_), _) => {
                let narrowed = idiom(function, op, ty, args, demanded);
                if narrowed.is_none() {
                    fold_offset(function, value);
                }
                narrowed
            }
            (Op::LoadVector(access) | Op::StoreVector(access), _) if !access.is_scattered() => {
                fold_offset(function, value);
                None
            }
            (Op::Part(0), &[whole]) if function.use_count(whole) == 1 => {
                let inputs = function.args(whole);
                let (lhs, rhs) = (*inputs.first()?, inputs[inputs.len() / 2]);
                match function.op(whole) {
                    Op::AddWide => Some(function.binary(Add, lhs, rhs)),
                    Op::SubWide => Some(function.binary(Sub, lhs, rhs)),
                    Op::MulWide { .. } => Some(function.binary(Mul, lhs, rhs)),
                    _ => function.simplify(op, ty, args),
                }
            }
            (Op::Unary(Unary::SignExtend(bits)), &[narrow]) if demanded <= low_bits(bits.into()) => Some(narrow),
            (Op::Binary(binary), &[lhs, rhs]) => ignore_undemanded(function, binary, lhs, rhs, demanded)
                .or_else(|| function.simplify(op, ty, args))
                .or_else(|| {
                    let chosen = choose_constants(function, binary, lhs, rhs)?;
                    let args = <[Value; 3]>::try_from(function.args(chosen))
                        .ok()
                        .filter(|_| matches!(function.op(chosen), Op::Select));
                    args.and_then(|args| idiom(function, Op::Select, ty, &args, demanded)).or(Some(chosen))
                })
                .or_else(|| subtract_before_constant(function, binary, lhs, rhs))
                .or_else(|| idiom(function, op, ty, args, demanded)),
            _ if op.is_pure() => function.simplify(op, ty, args).or_else(|| idiom(function, op, ty, args, demanded)),
            _ => None,
        }
    }
}

/// Moves a constant from the address of `access`, which is not placed yet, into the access. If it is too large,
/// accesses share its upper part.
pub(super) fn fold_offset(function: &mut Function, access: Value) {
    let address = function.arg(access, 0);
    let ((mut base, mut offset), (least, greatest)) =
        (function.split_offset(address), function.addressing(access).offsets);
    // The next value of a loop variable is needed anyway, and the old one should not outlive it.
    if offset == 0 || offset < least.into() || function.is_step_of_phi(address) {
        return;
    }
    if offset > greatest.into() {
        let upper = offset & !i64::from(greatest);
        (base, offset) = (function.offset(base, upper), offset - upper);
    }
    if let Some(memory) = function.nodes[access].op.memory_mut()
        && memory.offset == 0
    {
        memory.offset = offset as i16;
        function.args_mut(access)[0] = base;
        function.uses[base] += 1;
    }
}

/// Something simpler than `lhs op rhs` that agrees with it on the `demanded` bits.
fn ignore_undemanded(function: &mut Function, op: BinaryOp, lhs: Value, rhs: Value, demanded: u64) -> Option<Value> {
    if let Some(operand) = rules::demanded::sufficient_operand(function, op, lhs, rhs, demanded) {
        return Some(operand);
    }
    let (width, significant) = (function.ty(lhs).bits(), 64 - demanded.leading_zeros());
    let constant = function.bits_of(rhs)?;
    match op {
        AShr if u64::from(significant).saturating_add(constant) <= width.into() => {
            Some(function.binary(LShr, lhs, rhs))
        }
        // Of the constants that agree on the demanded bits, the one nearest zero is the cheapest.
        Add | And | Or | Xor | Mul if (2..width).contains(&significant) => {
            let nearest = sign_extend(constant, significant);
            let is_better =
                nearest.unsigned_abs() < sign_extend(constant, width).unsigned_abs() && (op == Add || constant > 0xff);
            is_better.then(|| function.binary_constant(op, lhs, nearest as u64))
        }
        _ => None,
    }
}

/// A difference is never an address, so a verifier does not mind in which order it is computed.
fn subtract_before_constant(function: &mut Function, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
    if op == Sub && !function.op(rhs).is_floating() { rules::constant_outwards(function, op, lhs, rhs) } else { None }
}

/// `lhs op rhs` as a choice between constants, if one is a constant and the other can have only two values.
fn choose_constants(function: &mut Function, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
    let (constant, mut other) =
        function.bits_of(lhs).map(|bits| (bits, rhs)).or(function.bits_of(rhs).map(|bits| (bits, lhs)))?;
    let (ty, is_left) = (function.ty(lhs), other == lhs);
    if !function.has_one_use(other) {
        return None;
    } else if matches!(function.op(other), Op::Unary(Unary::Resize)) {
        other = function.arg(other, 0);
    }
    let (condition, arms) = match (function.op(other), function.args(other)) {
        (Op::Select, &[condition, if_true, if_false]) if function.ty(other) == ty => {
            (condition, [function.bits_of(if_true)?, function.bits_of(if_false)?])
        }
        (test, _) if test.is_comparison() => (other, [1, 0]),
        _ => return None,
    };
    let [if_true, if_false] =
        arms.map(
            |arm| if is_left { evaluate(op, ty.bits(), arm, constant) } else { evaluate(op, ty.bits(), constant, arm) },
        );
    let [if_true, if_false] = [if_true?, if_false?].map(|bits| function.literal(ty, bits));
    Some(function.select(condition, if_true, if_false))
}
