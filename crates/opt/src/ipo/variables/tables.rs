//! Narrows a constant table of integers, of which only whole entries are loaded, to the width that its values need.

use tinsmith_ir::{
    Builder, CastOp, Constant, ConstantKind, Diagnostic, Flags, GlobalId, GlobalKind, Module, Op, Type, sign_extend,
};

use super::{debug, exists, initializer};
use crate::analysis::address::{Address, Base};
use crate::analysis::{fold, size};
use crate::edit::erase;
use crate::ipo::accesses::Access;
use crate::ipo::edit_body;

/// Where `access` loads from, if that is a whole entry of `width` bytes of the table `id`.
fn entry_address(module: &Module, id: GlobalId, access: &Access, width: u64) -> Option<Address> {
    let body = module.body(access.function).ok()?;
    let pointer = body.operands(access.inst)[0];
    let address = Address::of(module, &body, pointer);
    // An index that wraps round the address space would not do so with a smaller stride.
    let mut steps = std::iter::successors(Some(pointer), |&step| body.operands(step).first().copied())
        .take_while(|&step| matches!(body.op(step), Op::Gep(_)));
    (address.base == Base::Global(id)
        && address.offset % width as i64 == 0
        && address.terms.iter().all(|term| term.stride.is_multiple_of(width) && body.ty(term.index).is_int())
        && steps.all(|step| body.flags(step).contains(Flags::INBOUNDS)))
    .then_some(address)
}

/// What a table becomes.
struct Plan {
    addresses: Vec<Address>,
    entries: Vec<u64>,
    /// The new type of an entry and its extension; `None` if all are equal.
    narrow: Option<(Type, CastOp)>,
}

fn plan(module: &Module, id: GlobalId, accesses: &[&Access]) -> Option<Plan> {
    let (types, ty) = (&module.types, accesses.first()?.ty?);
    let bits = ty.int_bits().filter(|bits| [8, 16, 32, 64].contains(bits))?;
    let (width, total) = (u64::from(bits / 8), types.alloc_size(module[id].value_type));
    let is_for_size = |access: &Access| module.function(access.function).optimizes_for_size();
    if !accesses.iter().all(|access| access.ty == Some(ty) && is_for_size(access)) || module[id].comdat.is_some() {
        return None;
    }
    let addresses: Vec<_> =
        accesses.iter().map(|access| entry_address(module, id, access, width)).collect::<Option<_>>()?;
    let entry = |index: u64| fold::read(types, initializer(module, id), index * width, ty)?.as_int();
    let entries: Vec<u64> = (0..total / width).map(entry).collect::<Option<_>>()?;
    if entries.iter().all(|&entry| entry == entries[0]) {
        return (!entries.is_empty()).then_some(Plan { addresses, entries, narrow: None });
    }
    let holds = |&(narrow, extension): &(u32, CastOp)| {
        // A load that extends the sign has fewer forms.
        let price = if extension == CastOp::SExt { size::INSTRUCTION as u64 * accesses.len() as u64 } else { 0 };
        narrow < bits
            && entries.len() as u64 * u64::from(bits - narrow) / 8 > price
            && entries.iter().all(|&entry| match extension {
                CastOp::SExt => sign_extend(entry, narrow) == sign_extend(entry, bits),
                _ => entry >> narrow == 0,
            })
    };
    let (narrow, extension) =
        [8, 16, 32].into_iter().flat_map(|it| [(it, CastOp::ZExt), (it, CastOp::SExt)]).find(holds)?;
    Some(Plan { addresses, entries, narrow: Some((Type::int(narrow), extension)) })
}

/// Narrows the constant `id`, which has no use but `accesses`, if it can be.
pub fn narrow(module: &mut Module, id: GlobalId, accesses: &[Access]) -> Result<bool, Diagnostic> {
    let accesses: Vec<&Access> = accesses.iter().filter(|access| exists(module, access)).collect();
    let Some(Plan { addresses, entries, narrow }) = plan(module, id, &accesses) else { return Ok(false) };
    let mut loaded = Vec::new();
    for (access, address) in accesses.iter().zip(addresses) {
        loaded.push(edit_body(module, access.function, |module, body| {
            let (wide, mut builder) = (body.ty(access.inst), Builder::before(module, body, access.inst));
            let Some((ty, extension)) = narrow else { return body.int(wide, entries[0]) };
            let (types, pointer) = (&module.types, module[id].pointer_type());
            let ratio = types.store_size(wide) / types.store_size(ty);
            let mut place =
                builder.body.constant(fold::address(types, pointer, Some(id), address.offset / ratio as i64));
            for term in address.terms {
                let extension = if term.is_unsigned { CastOp::ZExt } else { CastOp::SExt };
                let index = builder.resize(extension, term.index, types.int_for_pointer(pointer));
                place = builder.gep(types.array(Type::I8, term.stride / ratio), place, &[index], Flags::empty());
            }
            let entry = builder.load(ty, place, types.abi_align(ty));
            builder.cast(extension, entry, wide)
        })?);
    }
    // One load may be the index of another, so none goes until all are made.
    for (access, &value) in accesses.iter().zip(&loaded) {
        edit_body(module, access.function, |_, body| body.replace_uses(access.inst, value))?;
    }
    for access in accesses {
        if exists(module, access) {
            edit_body(module, access.function, |module, body| erase(module, body, access.inst))?;
        }
    }
    if let Some((ty, _)) = narrow {
        let table = module.types.array(ty, entries.len() as u64);
        let kind = match ty {
            Type::I8 => ConstantKind::Bytes(entries.iter().map(|&entry| entry as u8).collect()),
            _ => ConstantKind::Aggregate(entries.iter().map(|&entry| Constant::int(ty, entry)).collect()),
        };
        debug::relocate(module, id, &[])?;
        (module[id].value_type, module[id].align) = (table, Some(module.types.abi_align(ty)));
        if let GlobalKind::Variable(variable) = &mut module[id].kind {
            variable.initializer = Some(Constant { ty: table, kind });
        }
    }
    Ok(true)
}
