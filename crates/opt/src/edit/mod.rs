//! Edits that several passes make.

pub mod carriers;
pub mod clone;
pub mod edges;
pub mod pads;
pub mod promote;
pub mod scopes;

use std::hash::{Hash, Hasher};

use smallvec::{SmallVec, smallvec};
use tinsmith_ir::{
    Align, Attachment, Attr, Attribute, Block, Body, Builder, Intrinsic, Metadata, MetadataId, MetadataKind,
    MetadataNode, Module, Op, Type, Value, View,
};

use crate::analysis::effects;

/// A copy of a list of values, to iterate over while editing.
pub type Values = SmallVec<[Value; 8]>;

/// The first instruction of `block` that others may be put before.
pub fn insertion_point(body: &Body, block: Block) -> Value {
    body.insts(block).find(|&inst| !matches!(body.op(inst), Op::Phi(_) | Op::LandingPad { .. })).expect("a terminator")
}

/// In the debug records before `inst`, replaces each value whose block `is_stale` by its `heir`, or by poison.
pub fn redirect_debug_records(
    body: &mut Body,
    inst: Value,
    is_stale: impl Fn(Block) -> bool,
    heir: impl Fn(Value) -> Option<Value>,
) {
    let mentioned = body.debug_records(inst).flat_map(|record| record.values.iter().copied());
    for old in mentioned.filter(|&value| body.block_of(value).is_some_and(&is_stale)).collect::<Values>() {
        let new = heir(old).unwrap_or_else(|| body.poison(body.ty(old)));
        body.replace_in_debug_records_before(inst, old, new);
    }
}

/// Adds a phi without incoming values to `block`.
pub fn new_phi(body: &mut Body, block: Block, ty: Type) -> Value {
    let blocks = body.block_list(&[]);
    let phi = body.create(Op::Phi(blocks), ty, &[]);
    body.prepend(block, phi);
    phi
}

/// Adds a stack slot to the entry block.
pub fn new_slot(module: &Module, body: &mut Body, ty: Type, align: Align) -> Value {
    let first = insertion_point(body, body.entry());
    Builder::before(module, body, first).alloca(ty, align)
}

/// Moves `inst` to just before `anchor`.
pub fn move_before(body: &mut Body, inst: Value, anchor: Value) {
    body.detach(inst);
    body.insert_before(anchor, inst);
}

/// Deletes `value` if it is an instruction that nothing needs, and then its operands in turn. Returns how many went.
pub fn remove_if_dead(module: &Module, body: &mut Body, value: Value) -> usize {
    let (mut pending, mut removed): (Values, _) = (smallvec![value], 0);
    while let Some(inst) = pending.pop() {
        if body.block_of(inst).is_some() && body.is_unused(inst) && effects::is_removable(module, body, inst) {
            pending.extend_from_slice(body.operands(inst));
            body.salvage(module, inst);
            body.remove(inst);
            removed += 1;
        }
    }
    removed
}

/// Deletes `inst` whatever it does, and the instructions that only it needed. Its users get poison.
pub fn erase(module: &Module, body: &mut Body, inst: Value) {
    let operands = Values::from_slice(body.operands(inst));
    if !body.is_unused(inst) {
        let poison = body.poison(body.ty(inst));
        body.replace_uses(inst, poison);
    }
    body.remove(inst);
    for operand in operands {
        remove_if_dead(module, body, operand);
    }
}

/// The `!llvm.loop` metadata on the terminator of `block`, unless it only says where the loop is in the source. `-g` adds
/// that, so no decision may follow from it.
pub fn loop_properties(module: &Module, body: &Body, block: Block) -> Option<MetadataId> {
    let id = body.attachment(body.terminator(block), MetadataKind::LOOP)?;
    let is_property = |entry: &Metadata| {
        entry.as_node().and_then(|node| module.metadata(node).ok()).is_some_and(|node| *node.kind != *"DILocation")
    };
    module.metadata(id).ok()?.operands.iter().skip(1).any(is_property).then_some(id)
}

/// New `!llvm.loop` metadata with these `entries`.
pub fn new_loop_properties(module: &Module, entries: Vec<Metadata>) -> MetadataId {
    module.add_cyclic_metadata(|id| MetadataNode {
        distinct: true,
        ..MetadataNode::tuple([Metadata::Node(id)].into_iter().chain(entries).collect())
    })
}

/// Gives the terminator of `block` this `!llvm.loop` metadata, or none.
pub fn set_loop_properties(body: &mut Body, block: Block, node: Option<MetadataId>) {
    let terminator = body.terminator(block);
    match node {
        _ if node == body.attachment(terminator, MetadataKind::LOOP) => {}
        Some(node) => body.attach(terminator, Attachment { kind: MetadataKind::LOOP, node }),
        None => body.retain_attachments(terminator, |attachment| attachment.kind != MetadataKind::LOOP),
    }
}

/// Drops the promises of `inst` that only held where it used to run.
pub fn forget_context(body: &mut Body, inst: Value) {
    body.retain_attachments(inst, |attachment| attachment.kind == MetadataKind::TBAA);
    if let Some(site) = body.op(inst).call_site() {
        let (info, arguments) = body.call_site_mut(site);
        // Breaking any other promise about a value only gives poison.
        for attributes in arguments.iter_mut().chain([&mut info.result_attributes]) {
            attributes.remove(Attr::NoUndef);
            attributes.retain(|attribute| {
                matches!(attribute, Attribute::Align(_) | Attribute::Range { .. } | Attribute::Type(..))
            });
        }
    }
}

/// Weakens `kept` so that it can stand for `dropped` as well.
pub fn merge_promises(body: &mut Body, kept: Value, dropped: Value) {
    body.set_flags(kept, body.flags(kept) & body.flags(dropped));
    let theirs: SmallVec<[_; 4]> = body.attachments(dropped).collect();
    body.retain_attachments(kept, |attachment| theirs.contains(&attachment));
}

/// Whether two instructions do the same to their operands, flags and hints aside.
pub fn same_operation(body: &Body, a: Value, b: Value) -> bool {
    body.ty(a) == body.ty(b)
        && body.operands(a).len() == body.operands(b).len()
        && match (body.view(a), body.view(b)) {
            (View::Call(first), View::Call(second)) => {
                let accessed_type = |call| body.attachment(call, MetadataKind::PRESERVE_ACCESS_INDEX);
                first.info == second.info
                    && first.arg_attributes == second.arg_attributes
                    && accessed_type(a) == accessed_type(b)
            }
            (View::ExtractValue { path: first, .. }, View::ExtractValue { path: second, .. })
            | (View::InsertValue { path: first, .. }, View::InsertValue { path: second, .. })
            | (View::ShuffleVector { mask: first, .. }, View::ShuffleVector { mask: second, .. }) => first == second,
            (View::Phi { blocks: first, .. }, View::Phi { blocks: second, .. }) => first == second,
            _ => body.op(a) == body.op(b),
        }
}

/// Whether two instructions do the same to the same operands.
pub fn same_expression(body: &Body, a: Value, b: Value) -> bool {
    let (first, second) = (body.operands(a), body.operands(b));
    let is_swapped = || matches!((first, second), ([w, x], [y, z]) if w == z && x == y);
    match (body.op(a), body.op(b)) {
        (Op::ICmp(p), Op::ICmp(q)) => p == q && first == second || p == q.swapped() && is_swapped(),
        (Op::Binary(p), Op::Binary(q)) => p == q && (first == second || p.is_commutative() && is_swapped()),
        _ => first == second && same_operation(body, a, b),
    }
}

/// A hash that is equal for instructions that are the [`same_expression`].
pub fn expression_hash(body: &Body, inst: Value) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    body.ty(inst).hash(&mut hasher);
    match (body.view(inst), body.operands(inst)) {
        (View::Binary { op, lhs, rhs }, _) if op.is_commutative() => (op, lhs.min(rhs), lhs.max(rhs)).hash(&mut hasher),
        (View::ICmp { predicate, lhs, rhs }, _) => {
            (predicate, lhs, rhs).min((predicate.swapped(), rhs, lhs)).hash(&mut hasher)
        }
        (
            View::ExtractValue { path, .. } | View::InsertValue { path, .. } | View::ShuffleVector { mask: path, .. },
            operands,
        ) => (path, operands).hash(&mut hasher),
        (View::Call(call), operands) => (call.intrinsic, operands).hash(&mut hasher),
        (View::Phi { blocks, .. }, operands) => (blocks, operands).hash(&mut hasher),
        (_, operands) => (body.op(inst), operands).hash(&mut hasher),
    }
    hasher.finish()
}

/// The one value other than itself that `phi` merges, if there is only one.
pub fn sole_input(body: &Body, phi: Value) -> Option<Value> {
    let mut inputs = body.operands(phi).iter().copied().filter(|&input| input != phi);
    let first = inputs.next()?;
    inputs.all(|input| input == first).then_some(first)
}

/// Emits a `memcpy`, `memmove` or `memset`, whose operands come with their alignments.
pub fn bulk_access(
    builder: &mut Builder<'_>,
    intrinsic: Intrinsic,
    operands: [(Value, Align); 2],
    length: Value,
) -> Value {
    let not_volatile = builder.body.bool(false);
    let inst = builder.intrinsic(intrinsic, Type::VOID, &[operands[0].0, operands[1].0, length, not_volatile]);
    let pointers = if intrinsic == Intrinsic::Memset { 1 } else { 2 };
    let (_, attributes) = builder.body.call_site_mut(builder.body.op(inst).call_site().expect("a call"));
    attributes.iter_mut().zip(operands).take(pointers).for_each(|(set, (_, align))| set.set(Attribute::Align(align)));
    inst
}

/// `value`, safe to be put in one integer with others. In memory, poison in one byte leaves those beside it alone.
pub fn contained(builder: &mut Builder<'_>, value: Value) -> Value {
    match builder.body.op(value) {
        Op::Int(_) | Op::Float(_) | Op::Zero | Op::Undef | Op::Global(_) | Op::Freeze => value,
        _ => builder.insert(Op::Freeze, builder.body.ty(value), &[value]),
    }
}

/// The bits of `value` as type `ty`, which has as many, as if through memory. Neither may be a vector of pointers or
/// an aggregate.
pub fn reinterpret(builder: &mut Builder<'_>, value: Value, ty: Type) -> Value {
    use tinsmith_ir::CastOp::{Bitcast, IntToPtr, PtrToInt};
    let from = builder.body.ty(value);
    let value = if from.is_vector() && from != ty { contained(builder, value) } else { value };
    if from == ty || !from.is_pointer() && !ty.is_pointer() {
        return builder.cast(Bitcast, value, ty);
    }
    let bits = builder.cast(
        if from.is_pointer() { PtrToInt } else { Bitcast },
        value,
        Type::int(builder.module.types.size_in_bits(ty) as u32),
    );
    builder.cast(if ty.is_pointer() { IntToPtr } else { Bitcast }, bits, ty)
}

/// Whether a value of `ty` is exactly its bytes in memory, and can be [`reinterpret`]ed as an integer.
pub fn is_whole_bytes(module: &Module, ty: Type) -> bool {
    let (types, lane) = (&module.types, module.types.scalar_of(ty));
    (ty.is_scalar() || ty.is_vector() && !lane.is_pointer())
        && types.size_in_bits(lane).is_multiple_of(8)
        && types.size_in_bits(ty) <= 1024
}

/// The bytes from `offset` of `value`, as type `ty`. Both types are [whole bytes](is_whole_bytes).
pub fn extract_bytes(builder: &mut Builder<'_>, value: Value, offset: u64, ty: Type) -> Value {
    let types = &builder.module.types;
    let (whole, part) = (types.store_size(builder.body.ty(value)), types.store_size(ty));
    if whole == part {
        return reinterpret(builder, value, ty);
    }
    let mut bits = reinterpret(builder, value, Type::int(8 * whole as u32));
    let shift = if types.data_layout().is_big_endian() { whole - part - offset } else { offset };
    if shift > 0 {
        bits = builder.binary_constant(tinsmith_ir::BinaryOp::LShr, bits, 8 * shift);
    }
    let bits = builder.cast(tinsmith_ir::CastOp::Trunc, bits, Type::int(8 * part as u32));
    reinterpret(builder, bits, ty)
}

/// The value of type `ty`, which is [whole bytes](is_whole_bytes), that has `byte` in each.
pub fn repeat_byte(builder: &mut Builder<'_>, byte: Value, ty: Type) -> Value {
    let size = builder.module.types.store_size(ty);
    let int = Type::int(8 * size as u32);
    let pattern = |byte: u64| {
        tinsmith_ir::Constant::from_words(int, &vec![byte * 0x0101_0101_0101_0101; size.div_ceil(8) as usize])
    };
    let bits = match builder.body.as_int(byte) {
        Some(0) => return builder.body.constant(tinsmith_ir::Constant::zero(ty)),
        Some(known) => builder.body.constant(pattern(known)),
        None => {
            let (wide, ones) = (builder.cast(tinsmith_ir::CastOp::ZExt, byte, int), builder.body.constant(pattern(1)));
            builder.binary(tinsmith_ir::BinaryOp::Mul, wide, ones)
        }
    };
    reinterpret(builder, bits, ty)
}
