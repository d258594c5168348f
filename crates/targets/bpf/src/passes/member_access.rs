//! `bpf-abstract-member-access`: turns each chain of `llvm.preserve.*.access.index` into one CO-RE relocation.
//!
//! Each call is one step into an array, struct or union. Steps chain while each one's type is the one that the step
//! before led to. A chain ends where its address is used in any other way, which may be a query about the field. Steps
//! that no relocation can describe, and all steps without debug information, become plain address arithmetic.

use tinsmith_ir::debug::{Node, Tag};
use tinsmith_ir::{
    Body, Builder, ConstantKind, Diagnostic, Field, Flags, GlobalId, Intrinsic, MetadataId, MetadataKind, Module, Op,
    Type, TypeAttr, Value,
};

use super::{declares, each_body, relocations, target_intrinsic};
use crate::co_re::{ACCESS_ATTRIBUTE, kind};

type Result<T> = std::result::Result<T, Diagnostic>;

/// One call of the chain.
#[derive(Clone, Copy)]
pub struct Step {
    intrinsic: Intrinsic,
    pub base: Value,
    /// The element, or the member as the debug type numbers them.
    index: u64,
    ty: Option<MetadataId>,
    /// The alignment of the struct that it steps into, in bytes.
    align: u64,
    /// The bytes from the start of that struct to its member; for a bit-field, to the storage that the IR accesses.
    offset: u64,
}

impl Step {
    pub fn of(module: &Module, body: &Body, inst: Value) -> Option<Self> {
        use Intrinsic::{PreserveArrayAccessIndex, PreserveStructAccessIndex, PreserveUnionAccessIndex};
        let call = body.as_call(inst)?;
        let intrinsic = call.intrinsic.filter(|found| {
            matches!(found, PreserveArrayAccessIndex | PreserveStructAccessIndex | PreserveUnionAccessIndex)
        })?;
        let outer = call.arg(0).type_of(TypeAttr::ElementType);
        let member = match (intrinsic, call.args) {
            (PreserveStructAccessIndex, &[_, field, _]) => outer.zip(body.as_int(field)),
            _ => None,
        };
        Some(Self {
            intrinsic,
            base: *call.args.first()?,
            index: body.as_int(*call.args.last()?)?,
            ty: body.attachment(inst, MetadataKind::PRESERVE_ACCESS_INDEX),
            align: outer.map_or(8, |ty| module.types.abi_align(ty).bytes()),
            offset: member.and_then(|(ty, field)| module.types.member_offset(ty, field)).map_or(0, |(bytes, _)| bytes),
        })
    }
}

/// The address that the step `inst` gives, as a `getelementptr` before it.
pub fn plain_address(module: &Module, body: &mut Body, inst: Value) -> Option<Value> {
    let call = body.as_call(inst)?;
    let (source, base) = (call.arg(0).type_of(TypeAttr::ElementType), call.args[0]);
    let (zeros, last) = match (call.intrinsic?, call.args) {
        (Intrinsic::PreserveArrayAccessIndex, &[_, dimensions, index]) => (body.as_int(dimensions)?.min(64), index),
        (Intrinsic::PreserveStructAccessIndex, &[_, field, _]) => (1, field),
        _ => return Some(base),
    };
    let indices: Vec<Value> = std::iter::repeat_n(body.int(Type::I32, 0), zeros as usize).chain([last]).collect();
    Some(Builder::before(module, body, inst).gep(source?, base, &indices, Flags::INBOUNDS | Flags::NUSW))
}

/// A relocation, before it is written.
struct Found {
    root: MetadataId,
    type_name: String,
    kind: u32,
    value: i128,
    access: String,
}

/// What the value of a relocation is added to, to give an address.
#[derive(Clone, Copy)]
struct Base {
    pointer: Value,
    offset: i64,
}

/// Where a loader takes the `width` bits at `start` to be, in bytes: in the least aligned unit that holds them all, and
/// has at least the `bytes` of their type.
fn unit_of_loader(start: u64, width: u64, bytes: u64) -> Option<u64> {
    let sizes = [1, 2, 4, 8].into_iter().filter(|&size| size >= bytes);
    sizes.filter(|size| start % (8 * size) + width <= 8 * size).map(|size| start / (8 * size) * size).next()
}

pub fn run(module: &mut Module) -> Result<bool> {
    if !declares(module, &["llvm.preserve.array", "llvm.preserve.struct", "llvm.preserve.union", "llvm.bpf.preserve."])
    {
        return Ok(false);
    }
    let mut serial = 0;
    each_body(module, |module, id, body| {
        let is_query = |inst| target_intrinsic(module, body, inst).is_some_and(|name| name.starts_with("preserve."));
        let calls: Vec<Value> =
            body.all_insts().filter(|&inst| Step::of(module, body, inst).is_some() || is_query(inst)).collect();
        let mut plans = Vec::new();
        for &call in &calls {
            let context = Context { module, body, function: id, call };
            plans.extend(context.plan()?.map(|plan| (call, plan)));
        }
        // A chain that is both used and continued is relocated from its start each time, so nothing changes until now.
        let mut replacements = Vec::new();
        for (call, (found, base)) in plans {
            let Found { root, type_name, kind, value, access } = found;
            let ty = if base.is_some() { Type::I64 } else { body.ty(call) };
            let mut result = relocations::load(
                module,
                body,
                call,
                (format!("llvm.{type_name}:{kind}:{value}${access}"), ACCESS_ATTRIBUTE),
                root,
                ty,
            );
            if let Some(Base { pointer, .. }) = base {
                result = Builder::before(module, body, call).gep(Type::I8, pointer, &[result], Flags::empty());
            }
            result = relocations::pass_through(module, body, call, result, &mut serial);
            if let Some(Base { offset, .. }) = base.filter(|base| base.offset != 0) {
                result = Builder::before(module, body, call).offset(result, offset, Flags::empty());
            }
            replacements.push((call, result));
        }
        replacements.into_iter().for_each(|(call, result)| body.replace(call, result));
        for &call in calls.iter().rev() {
            if body.block_of(call).is_some() && body.is_unused(call) {
                body.remove(call);
            } else if let Some(address) = body.block_of(call).and_then(|_| plain_address(module, body, call)) {
                body.replace(call, address);
            }
        }
        Ok(!calls.is_empty())
    })
}

struct Context<'a> {
    module: &'a Module,
    body: &'a Body,
    function: GlobalId,
    call: Value,
}

fn strip(node: Option<Node<'_>>) -> Result<Option<Node<'_>>> {
    node.map_or(Ok(None), |node| node.skip(|tag| tag.is_alias() || tag == Tag::Member))
}

fn bytes_of(node: Option<Node<'_>>) -> Result<u64> {
    Ok(strip(node)?.map_or(0, |node| node.number(Field::Size) / 8))
}

/// How many elements one step along dimension `first - 1` of `array` passes.
fn elements_from(array: Node<'_>, first: usize) -> Result<u64> {
    Ok(array
        .list(Field::Elements)?
        .iter()
        .skip(first)
        .fold(1, |count, range| count.wrapping_mul(range.number(Field::Count))))
}

impl<'a> Context<'a> {
    fn fail<T>(&self, problem: &str) -> Result<T> {
        let message = format!("in function '{}': {problem}", self.module[self.function].name);
        Err(self.module.error_in(self.function, Some((self.body, self.call)), message))
    }

    fn node(&self, id: Option<MetadataId>) -> Result<Option<Node<'a>>> {
        id.map(|id| Node::new(self.module, id)).transpose()
    }

    fn flag(&self) -> Option<u64> {
        self.body.as_int(*self.body.operands(self.call).last()?)
    }

    /// The relocation that the call becomes, and the address that it is added to if it is an offset.
    fn plan(&self) -> Result<Option<(Found, Option<Base>)>> {
        let found = match target_intrinsic(self.module, self.body, self.call) {
            Some("preserve.type.info") => self.type_query()?,
            Some("preserve.enum.value") => self.enumerator_query()?,
            Some(_) => {
                let Some(kind) = self.flag().filter(|&kind| kind <= kind::RIGHT_SHIFT.into()) else {
                    return self.fail("unknown kind of field information");
                };
                let Some(found) = self.relocate(&self.chain_to(self.body.operands(self.call)[1])?, kind as u32)? else {
                    return self.fail("field information needs an access to a member of a struct or union, and debug information (-g)");
                };
                found
            }
            None if self.is_end_of_chain(self.call)? => {
                return Ok(self.address(&self.chain_to(self.call)?)?.map(|(found, base)| (found, Some(base))));
            }
            None => return Ok(None),
        };
        Ok(Some((found, None)))
    }

    /// Whether `inst` gives the address that it takes.
    fn is_transparent(&self, inst: Value) -> bool {
        match self.body.op(inst) {
            Op::Gep(_) => self.body.operands(inst)[1..].iter().all(|&index| self.body.as_index(index) == Some(0)),
            op => matches!(op, Op::Cast(tinsmith_ir::CastOp::Bitcast)),
        }
    }

    fn is_end_of_chain(&self, call: Value) -> Result<bool> {
        let (parent, mut pending) = (Step::of(self.module, self.body, call), vec![call]);
        while let Some(value) = pending.pop() {
            for user in self.body.users(value) {
                let is_query = target_intrinsic(self.module, self.body, user)
                    .is_some_and(|name| name.starts_with("preserve.field.info"));
                match parent.zip(Step::of(self.module, self.body, user)) {
                    Some((parent, child)) if self.continues(parent, child)? => {}
                    None if self.is_transparent(user) => pending.push(user),
                    _ if is_query => {}
                    _ => return Ok(true),
                }
            }
        }
        Ok(false)
    }

    /// The steps that lead to the address `value`, outermost first.
    fn chain_to(&self, mut value: Value) -> Result<Vec<Step>> {
        let mut chain: Vec<Step> = Vec::new();
        loop {
            while self.is_transparent(value) {
                value = self.body.operands(value)[0];
            }
            match Step::of(self.module, self.body, value).filter(|step| step.ty.is_some()) {
                Some(step) if chain.last().map_or(Ok(true), |&child| self.continues(step, child))? => {
                    chain.push(step);
                    value = step.base;
                }
                _ => return Ok(chain.into_iter().rev().collect()),
            }
        }
    }

    /// Whether `child` steps into the type that `parent` led to.
    fn continues(&self, parent: Step, child: Step) -> Result<bool> {
        let (Some(outer), Some(inner)) = (strip(self.node(parent.ty)?)?, strip(self.node(child.ty)?)?) else {
            return Ok(false);
        };
        let led_to = match (outer.tag(), inner.tag()) {
            (_, Tag::Pointer) => return Ok(false),
            // Each dimension of an array is a step with the whole array's type.
            (Tag::Array, Tag::Array) => return Ok(outer.id_of(Field::BaseType) == inner.id_of(Field::BaseType)),
            (Tag::Pointer | Tag::Array, _) => outer.child(Field::BaseType)?,
            _ => outer.list(Field::Elements)?.get(parent.index as usize).copied(),
        };
        Ok(strip(led_to)?.is_some_and(|ty| ty.id == inner.id))
    }

    /// The relocation for the address that `chain` gives.
    fn address(&self, chain: &[Step]) -> Result<Option<(Found, Base)>> {
        let Some((&last, outer)) = chain.split_last() else { return Ok(None) };
        let base = Base { pointer: chain[0].base, offset: 0 };
        let Some(field) = self.member(last)?.filter(|member| member.has_flag("DIFlagBitField")) else {
            return Ok(self.relocate(chain, kind::BYTE_OFFSET)?.map(|found| (found, base)));
        };
        // The IR accesses a bit-field from the start of a run of them, but a loader gives the offset of an aligned unit.
        let Some(path) = self.relocate(chain, kind::FIELD_EXISTS)? else { return Ok(None) };
        let record = self.relocate(outer, kind::BYTE_OFFSET)?.map_or(0, |found| found.value as u64);
        let start = field.number(Field::Offset).wrapping_add(8 * record);
        let Some(unit) = unit_of_loader(start, field.number(Field::Size), bytes_of(Some(field))?) else {
            return self.fail("a bit-field that crosses 8 aligned bytes cannot be relocated");
        };
        let offset = record.wrapping_add(last.offset).wrapping_sub(unit) as i64;
        Ok(Some((Found { kind: kind::BYTE_OFFSET, value: (unit as u32).into(), ..path }, Base { offset, ..base })))
    }

    /// The member that `step` leads to, if it is a step into a struct or union.
    fn member(&self, step: Step) -> Result<Option<Node<'a>>> {
        match strip(self.node(step.ty)?)? {
            Some(outer) if outer.tag() != Tag::Array => {
                Ok(outer.list(Field::Elements)?.get(step.index as usize).copied())
            }
            _ => Ok(None),
        }
    }

    /// The relocation of `kind` for the field that `chain` leads to.
    fn relocate(&self, chain: &[Step], kind: u32) -> Result<Option<Found>> {
        // Steps through arrays and pointers before the first struct or union only pick which of those it is.
        let (mut first_index, mut rest) = (0_u64, chain);
        let root = loop {
            let [step, later @ ..] = rest else { return Ok(None) };
            let named = self
                .node(step.ty)?
                .map(|node| node.skip(|tag| tag.is_alias() && tag != Tag::Typedef))
                .transpose()?
                .flatten();
            let Some(ty) = strip(named)? else { return Ok(None) };
            if step.intrinsic != Intrinsic::PreserveArrayAccessIndex {
                break named.unwrap_or(ty);
            }
            rest = later;
            let (element, is_array) = (strip(ty.child(Field::BaseType)?)?, ty.tag() == Tag::Array);
            let inner_array = element.filter(|element| !is_array && element.tag() == Tag::Array);
            let stride = if is_array {
                elements_from(ty, 1)?
            } else {
                inner_array.map_or(Ok(1), |array| elements_from(array, 0))?
            };
            first_index = first_index.wrapping_add(step.index.wrapping_mul(stride));
            let is_innermost = inner_array.is_none() && (!is_array || ty.list(Field::Elements)?.len() == 1);
            match element {
                Some(element) if is_innermost && matches!(element.tag(), Tag::Struct | Tag::Union) => break element,
                _ if is_innermost => return Ok(None),
                _ => {}
            }
        };
        let mut value = match kind {
            kind::BYTE_OFFSET => first_index.wrapping_mul(bytes_of(Some(root))?),
            kind::FIELD_EXISTS => 1,
            _ => bytes_of(Some(root))?,
        };
        let mut access = first_index.to_string();
        for (position, step) in rest.iter().enumerate() {
            access += &format!(":{}", step.index);
            if kind == kind::BYTE_OFFSET || (position + 1 == rest.len() && kind != kind::FIELD_EXISTS) {
                value = self.field_info(*step, kind)?.wrapping_add(if kind == kind::BYTE_OFFSET { value } else { 0 });
            }
        }
        let type_name = root.text(Field::Name).to_owned();
        Ok(Some(Found { root: root.id, type_name, kind, value: (value as u32).into(), access }))
    }

    /// What a relocation of `kind` says about the field that `step` leads to; for an offset, that step's share.
    fn field_info(&self, step: Step, kind: u32) -> Result<u64> {
        let Some(outer) = strip(self.node(step.ty)?)? else {
            return self.fail("an access to something that has no type");
        };
        let member = self.member(step)?;
        // The bits of the field, and those of the aligned unit that a program loads to read it.
        let (field, unit) = match member {
            None if outer.tag() != Tag::Array => return self.fail("an access to a member that its type does not have"),
            None => {
                let bits = 8 * elements_from(outer, 1)?.wrapping_mul(bytes_of(outer.child(Field::BaseType)?)?);
                ((step.index.wrapping_mul(bits), bits), (step.index.wrapping_mul(bits), bits))
            }
            Some(member) if member.has_flag("DIFlagBitField") => {
                let (field, bits) = ((member.number(Field::Offset), member.number(Field::Size)), 8 * step.align.min(8));
                if field.0 % bits + field.1 > bits {
                    return self.fail("a bit-field that crosses its unit of storage cannot be relocated");
                }
                (field, (field.0 - field.0 % bits, bits))
            }
            Some(member) => [(member.number(Field::Offset), member.number(Field::Size)); 2].into(),
        };
        Ok(match kind {
            kind::BYTE_OFFSET => unit.0 / 8,
            kind::BYTE_SIZE => unit.1 / 8,
            kind::FIELD_SIGNED => {
                let ty = strip(member.or(outer.child(Field::BaseType)?))?
                    .map(|ty| ty.skip(|tag| tag.is_alias() || tag == Tag::Enumeration))
                    .transpose()?
                    .flatten();
                let Some(ty) = ty.filter(|ty| ty.tag() == Tag::Base) else {
                    return self.fail("only an integer or enum field has a signedness");
                };
                ty.is_signed().into()
            }
            _ if unit.1 > 64 => return self.fail("a field of more than 64 bits cannot be shifted into place"),
            kind::RIGHT_SHIFT => 64 - field.1,
            kind::LEFT_SHIFT if self.module.types.data_layout().is_big_endian() => 64 - unit.1 + (field.0 - unit.0),
            _ => 64 - field.1 - (field.0 - unit.0),
        })
    }

    /// The type that a query is about, with its qualifiers dropped and its typedef kept, and then with neither.
    fn queried_type(&self) -> Result<(Node<'a>, Option<Node<'a>>)> {
        let node = self.node(self.body.attachment(self.call, MetadataKind::PRESERVE_ACCESS_INDEX))?;
        match node.map(|node| node.skip(|tag| tag.is_alias() && tag != Tag::Typedef)).transpose()?.flatten() {
            Some(named) => Ok((named, strip(Some(named))?)),
            None => self.fail("a question about a type needs debug information (-g)"),
        }
    }

    fn type_query(&self) -> Result<Found> {
        let (root, bare) = self.queried_type()?;
        let (kind, value) = match self.flag() {
            Some(0) => (kind::TYPE_EXISTS, 1),
            Some(1) => (kind::TYPE_SIZE, bytes_of(bare)?.into()),
            Some(2) => (kind::TYPE_MATCHES, 1),
            _ => return self.fail("unknown kind of type information"),
        };
        Ok(Found { root: root.id, type_name: root.text(Field::Name).to_owned(), kind, value, access: "0".into() })
    }

    fn enumerator_query(&self) -> Result<Found> {
        let (root, bare) = self.queried_type()?;
        // The call names the enumerator by a string, `NAME:VALUE`.
        let text = self
            .body
            .operands(self.call)
            .get(2)
            .and_then(|&text| self.body.to_constant(text)?.as_address(&self.module.types)?.0);
        let text = text.and_then(|global| match &self.module[global].as_variable()?.initializer.as_ref()?.kind {
            ConstantKind::Bytes(bytes) => std::str::from_utf8(bytes).ok()?.trim_end_matches('\0').split_once(':'),
            _ => None,
        });
        let enumerators = bare.map_or(Ok(Vec::new()), |bare| bare.list(Field::Elements))?;
        let found = text.and_then(|(name, value)| {
            Some((enumerators.iter().position(|each| each.text(Field::Name) == name)?, value.parse().ok()?))
        });
        let (kind, value, index) = match (found, self.flag()) {
            (Some((index, _)), Some(0)) => (kind::ENUMERATOR_EXISTS, 1, index),
            (Some((index, value)), Some(1)) => (kind::ENUMERATOR_VALUE, value, index),
            _ => return self.fail("a question about an enumerator that its type does not have"),
        };
        Ok(Found {
            root: root.id,
            type_name: root.text(Field::Name).to_owned(),
            kind,
            value,
            access: index.to_string(),
        })
    }
}
