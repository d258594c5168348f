//! Lays out the fields that a variable still needs, each as narrow as its values allow.
//!
//! They stay together, so that one address still reaches them all. Only many bytes that start as zero are split from
//! the rest, since they then need no image in read-only memory.

use tinsmith_ir::{
    Align, BinaryOp, Body, Builder, CastOp, Constant, ConstantKind, Diagnostic, Global, GlobalId, GlobalKind,
    IntPredicate, Module, Op, Type, Value, View,
};

use super::debug::{self, Placement};
use super::{initializer, stored_constant};
use crate::analysis::fold;
use crate::edit::remove_if_dead;
use crate::ipo::accesses::{Access, Field};
use crate::ipo::edit_body;

/// The fewest bytes of zeros that are worth a variable, and so an address, of their own.
const SPLIT_MINIMUM: u64 = 16;
/// How many instructions deep the bound of a stored value is sought.
const DEPTH_LIMIT: u32 = 3;
/// The longest field whose first contents are copied byte by byte.
const BYTE_LIMIT: u64 = 1024;

/// How a field is held.
#[derive(Clone)]
pub enum Form {
    Same,
    /// As an unsigned integer of this type.
    Narrow(Type),
    /// As a byte that says which of these two values it has.
    Flag([Constant; 2]),
}

struct Member<'a> {
    field: &'a Field,
    form: Form,
    contents: Constant,
    align: Align,
}

/// The distinct values of `field`, its first one first, if they are all known and no more than two.
pub fn values(module: &Module, id: GlobalId, field: &Field) -> Option<Vec<Constant>> {
    let mut values = vec![fold::read(&module.types, initializer(module, id), field.bytes.start, field.scalar_type()?)?];
    for access in field.writes() {
        let value = stored_constant(module, access)?;
        if !values.contains(&value) {
            (values.len() < 2).then(|| values.push(value))?;
        }
    }
    values.iter().all(|value| !matches!(value.kind, ConstantKind::Undef | ConstantKind::Poison)).then_some(values)
}

/// A bound on `value` as an unsigned number.
fn bound(body: &Body, value: Value, depth: u32) -> Option<u64> {
    let inner = |value| bound(body, value, depth.checked_sub(1)?);
    match body.view(value) {
        View::Int(number) => Some(number),
        View::Cast { op: CastOp::ZExt, value } => Some(u64::MAX >> 64u32.checked_sub(body.ty(value).int_bits()?)?),
        View::Binary { op: BinaryOp::And, rhs, .. } => body.as_int(rhs),
        View::Select { if_true, if_false, .. } => Some(inner(if_true)?.max(inner(if_false)?)),
        View::Phi { values, .. } if values.len() <= 4 => {
            values.iter().try_fold(0, |most, &it| Some(most.max(inner(it)?)))
        }
        _ => None,
    }
}

fn form_of(module: &Module, id: GlobalId, field: &Field) -> Option<(Form, Constant)> {
    let ty = field.scalar_type().filter(|ty| ty.is_int() && (2..=8).contains(&field.size()))?;
    let is_only_compared = |access: &Access| {
        module.body(access.function).is_ok_and(|body| {
            body.users(access.inst)
                .all(|user| matches!(body.view(user), View::ICmp { rhs, .. } if body.op(rhs).is_constant()))
        })
    };
    if let Some(Ok(pair)) = values(module, id, field).map(<[Constant; 2]>::try_from)
        && pair.iter().all(|value| value.as_int().is_some())
        && field.reads().all(is_only_compared)
    {
        return Some((Form::Flag(pair), Constant::zero(Type::I8)));
    }
    let first = fold::read(&module.types, initializer(module, id), field.bytes.start, ty)?.as_int()?;
    let most = field.writes().try_fold(first, |most, access| {
        let body = module.body(access.function).ok()?;
        Some(most.max(bound(&body, body.operands(access.inst)[0], DEPTH_LIMIT)?))
    })?;
    let bits = [8, 16, 32].into_iter().find(|&bits| most >> bits == 0 && Some(bits) < ty.int_bits())?;
    Some((Form::Narrow(Type::int(bits)), Constant::int(Type::int(bits), first)))
}

fn member<'a>(module: &Module, id: GlobalId, field: &'a Field) -> Option<Member<'a>> {
    let (types, first) = (&module.types, initializer(module, id));
    if let Some((form, contents)) = form_of(module, id, field) {
        return Some(Member { field, form, align: types.abi_align(contents.ty), contents });
    }
    let align = field.accesses.iter().map(|access| access.align).max()?;
    // Each access must be as aligned in the new place as it says.
    if !field.bytes.start.is_multiple_of(align.bytes()) {
        return None;
    }
    let contents = match field.scalar_type().filter(|&ty| types.alloc_size(ty) == field.size()) {
        Some(ty) => fold::read(types, first, field.bytes.start, ty)?,
        None if first.kind == ConstantKind::Zero => Constant::zero(types.array(Type::I8, field.size())),
        None if field.size() > BYTE_LIMIT => return None,
        None => Constant::bytes(
            types,
            &field.bytes.clone().map(|at| fold::byte_at(types, first, at)).collect::<Option<Vec<_>>>()?,
        ),
    };
    Some(Member { field, form: Form::Same, contents, align })
}

/// The offset of each of `members`, and their size.
fn offsets(module: &Module, members: &[Member<'_>]) -> (Vec<u64>, u64) {
    let mut end = 0u64;
    let place = |member: &Member<'_>| {
        let offset = end.next_multiple_of(member.align.bytes());
        end = offset + module.types.alloc_size(member.contents.ty);
        offset
    };
    (members.iter().map(place).collect(), end)
}

/// Replaces the variable `id`, all of whose accesses are in `fields`, if that saves memory.
pub fn shrink(module: &mut Module, id: GlobalId, fields: &[Field]) -> Result<bool, Diagnostic> {
    let is_ordinary = module[id].thread_local.is_none() && module[id].comdat.is_none() && !fields.is_empty();
    let members = is_ordinary.then(|| fields.iter().map(|field| member(module, id, field)).collect::<Option<Vec<_>>>());
    let Some(mut members) = members.flatten() else { return Ok(false) };
    let old = module.types.alloc_size(module[id].value_type);
    // Narrow members come first, since the offsets of narrow accesses reach least far.
    members.sort_by_key(|member| member.align);
    let zeros: u64 =
        members.iter().filter(|it| it.contents.is_zero()).map(|it| module.types.alloc_size(it.contents.ty)).sum();
    let is_split = zeros >= SPLIT_MINIMUM && members.iter().any(|member| !member.contents.is_zero());
    if !is_split && offsets(module, &members).1 >= old {
        return Ok(false);
    }
    let (apart, together): (Vec<_>, Vec<_>) = members.into_iter().partition(|it| is_split && it.contents.is_zero());
    let original = module[id].clone();
    for (members, home) in [(together, Some(id)), (apart, None)] {
        if !members.is_empty() {
            let home = home.unwrap_or_else(|| {
                module.add_global(Global { name: format!("{}.zeros", original.name), ..original.clone() })
            });
            rebuild(module, home, &members)?;
        }
    }
    Ok(true)
}

/// Makes `home`, which is the variable or a copy of it, hold just `members`.
fn rebuild(module: &mut Module, home: GlobalId, members: &[Member<'_>]) -> Result<(), Diagnostic> {
    let (types, (offsets, _), mut parts, mut end) = (&module.types, offsets(module, members), Vec::new(), 0);
    for (member, &offset) in members.iter().zip(&offsets) {
        parts.extend((offset > end).then(|| Constant::zero(types.array(Type::I8, offset - end))));
        parts.push(member.contents.clone());
        end = offset + types.alloc_size(member.contents.ty);
    }
    let ty = types.structure(&parts.iter().map(|part| part.ty).collect::<Vec<_>>(), true);
    let contents = match <[Constant; 1]>::try_from(parts) {
        Ok([only]) => only,
        Err(parts) if parts.iter().all(Constant::is_zero) => Constant::zero(ty),
        Err(parts) => Constant { ty, kind: ConstantKind::Aggregate(parts.into()) },
    };
    let placements = members.iter().zip(&offsets).map(|(it, &offset)| Placement {
        old: it.field.bytes.clone(),
        offset,
        form: &it.form,
    });
    debug::relocate(module, home, &placements.collect::<Vec<_>>())?;
    (module[home].value_type, module[home].align) = (contents.ty, members.iter().map(|member| member.align).max());
    if let GlobalKind::Variable(variable) = &mut module[home].kind {
        variable.initializer = Some(contents);
    }
    for (member, offset) in members.iter().zip(offsets) {
        for access in &member.field.accesses {
            let within = access.bytes.as_ref().map_or(0, |bytes| bytes.start - member.field.bytes.start);
            edit_body(module, access.function, |module, body| {
                let address =
                    fold::address(&module.types, module[home].pointer_type(), Some(home), (offset + within) as i64);
                let (old, address) = (body.operands(access.inst)[access.operand], body.constant(address));
                redirect(module, body, access, member, address);
                remove_if_dead(module, body, old);
            })?;
        }
    }
    Ok(())
}

/// Makes `access` use `address`, where `member` now is.
fn redirect(module: &Module, body: &mut Body, access: &Access, member: &Member<'_>, address: Value) {
    let (inst, narrow) = (access.inst, member.contents.ty);
    body.set_operand(inst, access.operand, address);
    if matches!(member.form, Form::Same) {
        return;
    }
    body.retain_attachments(inst, |_| false);
    let mut builder = Builder::before(module, body, inst);
    match (builder.body.view(inst), &member.form) {
        (View::Store { value, access, .. }, form) => {
            let value = match form {
                Form::Flag([first, _]) => {
                    builder.body.int(narrow, u64::from(builder.body.as_int(value) != first.as_int()))
                }
                _ => builder.cast(CastOp::Trunc, value, narrow),
            };
            body.redefine(
                inst,
                Op::Store(tinsmith_ir::Access { align: member.align, ..access }),
                Type::VOID,
                &[value, address],
            );
        }
        (_, form) => {
            let (loaded, wide) = (builder.load(narrow, address, member.align), builder.body.ty(inst));
            let value = match form {
                Form::Flag(pair) => {
                    let ([first, second], zero) =
                        (pair.clone().map(|it| builder.body.constant(it)), builder.body.int(narrow, 0));
                    let is_set = builder.icmp(IntPredicate::Ne, loaded, zero);
                    builder.select(is_set, second, first)
                }
                _ => builder.cast(CastOp::ZExt, loaded, wide),
            };
            body.replace(inst, value);
        }
    }
}
