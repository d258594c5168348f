//! Pointers as a base plus a sum of scaled indices.

use smallvec::SmallVec;
use tinsmith_ir::{
    Align, BinaryOp, Body, CastOp, Flags, GepStep, GlobalId, Module, Op, Type, Value, View, sign_extend,
};

/// How many `getelementptr`s are looked through.
const DEPTH_LIMIT: usize = 8;

/// What an address is computed from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Base {
    Global(GlobalId),
    /// The address is a number.
    Null,
    Value(Value),
}

/// `base + offset + sum of index * stride`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    pub offset: i64,
    pub terms: SmallVec<[Term; 2]>,
    /// The width of the pointer, at which offsets wrap.
    pub bits: u32,
}

/// An index, extended to the width of an address, times a stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    pub index: Value,
    pub is_unsigned: bool,
    pub stride: u64,
}

impl Term {
    /// `index * stride` as a term and a number of bytes, so that `a[i]` and `a[i + 1]` share the term.
    fn split(body: &Body, index: Value, stride: u64, bits: u32) -> (Term, i64) {
        let (index, is_unsigned) = match body.view(index) {
            View::Cast { op: op @ (CastOp::ZExt | CastOp::SExt), value } => (value, op == CastOp::ZExt),
            _ => (index, false),
        };
        let term = Term { index, is_unsigned, stride };
        let is_exact = body.ty(index).int_bits() >= Some(bits)
            || body.flags(index).contains(if is_unsigned { Flags::NUW } else { Flags::NSW });
        match body.view(index) {
            View::Binary { op: BinaryOp::Add, lhs, rhs } if is_exact && let Some(bytes) = term.bytes_at(body, rhs) => {
                (Term { index: lhs, ..term }, bytes)
            }
            _ => (term, 0),
        }
    }

    /// What the term comes to if its index is `constant`.
    pub fn bytes_at(self, body: &Body, constant: Value) -> Option<i64> {
        let count = if self.is_unsigned { body.as_int(constant)? as i64 } else { body.as_signed(constant)? };
        Some(count.wrapping_mul(self.stride as i64))
    }
}

impl Address {
    /// Takes the scalar pointer `pointer` apart.
    pub fn of(module: &Module, body: &Body, mut pointer: Value) -> Address {
        let (mut offset, mut terms) = (0i64, SmallVec::new());
        let bits = module.types.data_layout().pointer_bits(body.ty(pointer).address_space().unwrap_or(0));
        for _ in 0..DEPTH_LIMIT {
            let (Op::Gep(source), &[base, ref indices @ ..]) = (body.op(pointer), body.operands(pointer)) else {
                break;
            };
            // The form that `instcombine` gives a constant offset.
            if let (Type::I8, &[index]) = (source, indices)
                && let Some(bytes) = body.as_signed(index)
            {
                (offset, pointer) = (offset.wrapping_add(bytes), base);
                continue;
            }
            for step in body.gep_steps(&module.types, source, indices) {
                match step {
                    GepStep::Offset(bytes) => offset = offset.wrapping_add(bytes),
                    GepStep::Scaled { index, stride } => {
                        let (term, bytes) = Term::split(body, index, stride, bits);
                        terms.push(term);
                        offset = offset.wrapping_add(bytes);
                    }
                }
            }
            pointer = base;
        }
        let constant = match body.view(pointer) {
            View::Global(global) => Some((Some(global), 0)),
            View::Zero => Some((None, 0)),
            View::Constant(constant) => constant.as_address(&module.types),
            _ => None,
        };
        let base = constant.map_or(Base::Value(pointer), |(global, _)| global.map_or(Base::Null, Base::Global));
        let offset = offset.wrapping_add(constant.map_or(0, |(_, bytes)| bytes));
        Address { base, offset: sign_extend(offset as u64, bits), terms, bits }
    }

    /// How many bytes after `other` this is, if that is a constant.
    pub fn distance_from(&self, other: &Address) -> Option<i64> {
        (self.base == other.base && self.terms == other.terms)
            .then(|| sign_extend(self.offset.wrapping_sub(other.offset) as u64, self.bits))
    }

    /// The alignment that is known.
    pub fn align(&self, module: &Module, body: &Body) -> Align {
        let base = self.base.extent(module, body).map_or(Align::ONE, |(_, align)| align);
        self.terms.iter().fold(base.at_offset(self.offset as u64), |align, term| align.at_offset(term.stride))
    }

    /// Whether `size` bytes here can always be read with alignment `align`.
    pub fn is_dereferenceable(&self, module: &Module, body: &Body, size: u64, align: Align) -> bool {
        let end = u64::try_from(self.offset).ok().and_then(|start| start.checked_add(size));
        let inside = self.base.extent(module, body).zip(end).is_some_and(|((total, _), end)| end <= total);
        inside && self.terms.is_empty() && self.align(module, body) >= align
    }
}

impl Base {
    /// The size and alignment, if this is a whole object that is known to exist.
    pub fn extent(self, module: &Module, body: &Body) -> Option<(u64, Align)> {
        let types = &module.types;
        match self {
            Base::Global(id) => {
                let global = &module[id];
                let exists = global.as_variable().is_some() && global.linkage != tinsmith_ir::Linkage::ExternWeak;
                exists.then(|| {
                    (
                        types.alloc_size(global.value_type),
                        global.align.unwrap_or_else(|| types.abi_align(global.value_type)),
                    )
                })
            }
            Base::Value(value) => match body.op(value) {
                Op::Alloca(ty, align) => {
                    Some((types.alloc_size(ty).checked_mul(body.as_int(body.operands(value)[0])?)?, align))
                }
                _ => None,
            },
            Base::Null => None,
        }
    }
}

/// Whether `inst` is an `alloca` of a constant size in the entry block.
pub fn is_static_alloca(body: &Body, inst: Value) -> bool {
    matches!(body.op(inst), Op::Alloca(..))
        && body.block_of(inst) == Some(body.entry())
        && body.as_int(body.operands(inst)[0]).is_some()
}
