//! What is done with an object whose address is only used to load, store, copy and fill, and the fields that this
//! divides it into.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use tinsmith_ir::{Align, Body, GepStep, GlobalId, Module, Type, Use, Value, View};

use crate::analysis::effects::BulkAccess;

/// An instruction that reads or writes the object.
#[derive(Clone, Debug)]
pub struct Access {
    pub function: GlobalId,
    pub inst: Value,
    /// Which of its operands is the address.
    pub operand: usize,
    pub is_write: bool,
    /// The type of a load or a store; `None` for a copy or a fill.
    pub ty: Option<Type>,
    /// The bytes of the object that it touches, if they are always the same.
    pub bytes: Option<Range<u64>>,
    pub align: Align,
}

/// Adds the accesses through `pointer`, which is `offset` bytes into the object. Fails if it has any other use.
pub fn collect(
    module: &Module,
    function: GlobalId,
    body: &Body,
    pointer: Value,
    offset: i64,
    accesses: &mut Vec<Access>,
) -> Option<()> {
    let mut pending: SmallVec<[_; 8]> = smallvec![(pointer, Some(offset))];
    while let Some((pointer, offset)) = pending.pop() {
        for Use { user, index } in body.uses(pointer) {
            let sized = |ty| (Some(ty), Some(module.types.store_size(ty)));
            let (is_write, (ty, size), align) = match (body.view(user), index) {
                (View::Load { access, .. }, _) if access.is_plain() => (false, sized(body.ty(user)), access.align),
                (View::Store { value, access, .. }, 1) if access.is_plain() => {
                    (true, sized(body.ty(value)), access.align)
                }
                (View::Gep { source, indices, .. }, 0) if body.ty(user).is_pointer() => {
                    let advance = |offset: Option<i64>, step| match step {
                        GepStep::Offset(bytes) => offset?.checked_add(bytes),
                        GepStep::Scaled { .. } => None,
                    };
                    pending.push((user, body.gep_steps(&module.types, source, indices).fold(offset, advance)));
                    continue;
                }
                (_, 1 | 2) => {
                    let bulk = BulkAccess::of(body, user)?;
                    let align = if index == 1 { bulk.destination_align } else { bulk.source_align };
                    (index == 1, (None, body.as_int(bulk.length)), align)
                }
                _ => return None,
            };
            let start = offset.and_then(|offset| u64::try_from(offset).ok());
            let bytes = start.zip(size).and_then(|(start, size)| Some(start..start.checked_add(size)?));
            let bytes = bytes.filter(|bytes| !bytes.is_empty());
            accesses.push(Access { function, inst: user, operand: index, is_write, ty, bytes, align });
        }
    }
    Some(())
}

/// Bytes of an object that are accessed together, and apart from all others.
pub struct Field {
    pub bytes: Range<u64>,
    pub accesses: Vec<Access>,
}

impl Field {
    pub fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    pub fn reads(&self) -> impl Iterator<Item = &Access> + Clone {
        self.accesses.iter().filter(|access| !access.is_write)
    }

    pub fn writes(&self) -> impl Iterator<Item = &Access> + Clone {
        self.accesses.iter().filter(|access| access.is_write)
    }

    /// Whether `access` touches every byte.
    pub fn is_covered_by(&self, access: &Access) -> bool {
        access.bytes.as_ref() == Some(&self.bytes)
    }

    /// The scalar type that every access loads or stores, if there is one.
    pub fn scalar_type(&self) -> Option<Type> {
        let ty = self.accesses[0].ty.filter(|ty| ty.is_scalar())?;
        self.accesses.iter().all(|access| access.ty == Some(ty) && self.is_covered_by(access)).then_some(ty)
    }
}

/// The fields that `accesses` make, in the order of their addresses. `None` if one does not say which bytes it touches.
pub fn fields(mut accesses: Vec<Access>) -> Option<Vec<Field>> {
    accesses.sort_by_key(|access| access.bytes.as_ref().map(|bytes| bytes.start));
    let mut fields = Vec::<Field>::new();
    for access in accesses {
        let bytes = access.bytes.clone()?;
        match fields.last_mut().filter(|last| bytes.start < last.bytes.end) {
            Some(last) => {
                last.bytes.end = last.bytes.end.max(bytes.end);
                last.accesses.push(access);
            }
            None => fields.push(Field { bytes, accesses: vec![access] }),
        }
    }
    Some(fields)
}
