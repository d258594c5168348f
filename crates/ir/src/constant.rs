//! Constants: the initialisers of globals, and the operands that do not fit in a body's node.
//!
//! A constant is an owned tree, at most [`MAX_NESTING`](crate::MAX_NESTING) deep, so it needs no shared table. Each
//! scalar has one form: zero integers and floats are `Int(0)` and `Float(0)`, never `Zero`.

use crate::{BinaryOp, CastOp, Flags, GepStep, GlobalId, Metadata, Type, Types};

/// Sign-extends the low `bits` (1 to 64) of `value`.
pub const fn sign_extend(value: u64, bits: u32) -> i64 {
    ((value << (64 - bits)) as i64) >> (64 - bits)
}

/// Clears all but the low `bits` (1 to 64) of `value`.
pub const fn truncate(value: u64, bits: u32) -> u64 {
    value & (u64::MAX >> (64 - bits))
}

/// A typed constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// Its type.
    pub ty: Type,
    /// Its value.
    pub kind: ConstantKind,
}

/// The value of a [`Constant`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields of each variant go by their names")]
pub enum ConstantKind {
    /// An integer of at most 64 bits, zero-extended.
    Int(u64),
    /// The bits of a floating-point number of at most 64 bits.
    Float(u64),
    /// The bits of a wider integer or float: `ceil(width / 64)` words, least significant first, zero-extended.
    Wide(Box<[u64]>),
    /// `null`, `none` or the `zeroinitializer` of a vector or aggregate.
    Zero,
    /// `undef`
    Undef,
    /// `poison`
    Poison,
    /// The address of a global.
    Global(GlobalId),
    /// The contents of an array of `i8`.
    Bytes(Box<[u8]>),
    /// Every member of a struct, array or vector.
    Aggregate(Box<[Constant]>),
    /// The address of the block `body.labels()[label]` of `function`.
    BlockAddress { function: GlobalId, label: u32 },
    /// A value that only the linker can compute.
    Expr(Box<ConstantExpr>),
    /// The callee of an inline assembly statement.
    InlineAsm(Box<InlineAsm>),
    /// An argument of type `metadata`.
    Metadata(Box<Metadata>),
}

/// A constant expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields of each variant go by their names")]
pub enum ConstantExpr {
    /// Integer arithmetic.
    Binary { op: BinaryOp, flags: Flags, lhs: Constant, rhs: Constant },
    /// A conversion to the constant's own type.
    Cast { op: CastOp, value: Constant },
    /// `getelementptr`
    Gep { source: Type, flags: Flags, base: Constant, indices: Box<[Constant]> },
}

/// An inline assembly statement.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    /// The text, with `$N` for operands.
    pub template: String,
    /// One constraint for each operand and clobber, separated by commas.
    pub constraints: String,
    /// `sideeffect`
    pub side_effects: bool,
    /// `alignstack`
    pub align_stack: bool,
    /// `inteldialect`
    pub intel_dialect: bool,
    /// `unwind`
    pub can_unwind: bool,
}

impl Constant {
    /// The constant of `ty` whose bits are all zero.
    pub fn zero(ty: Type) -> Constant {
        if ty.is_int() || ty.is_float() {
            Constant::from_words(ty, &[])
        } else {
            Constant { ty, kind: ConstantKind::Zero }
        }
    }

    /// `value`, truncated or zero-extended to the integer type `ty`.
    pub fn int(ty: Type, value: u64) -> Constant {
        Constant::from_words(ty, &[value])
    }

    /// The integer or float of type `ty` with these bits, least significant word first, truncated or zero-extended.
    ///
    /// # Panics
    /// If `ty` is neither an integer nor a floating-point type.
    pub fn from_words(ty: Type, words: &[u64]) -> Constant {
        let bits = ty.int_bits().or(ty.float_kind().map(|kind| kind.bits())).expect("a numeric type");
        let word = |index: u32| truncate(words.get(index as usize).copied().unwrap_or(0), (bits - 64 * index).min(64));
        let kind = match bits {
            65.. => ConstantKind::Wide((0..bits.div_ceil(64)).map(word).collect()),
            _ if ty.is_int() => ConstantKind::Int(word(0)),
            _ => ConstantKind::Float(word(0)),
        };
        Constant { ty, kind }
    }

    /// The address of `global`, in address space 0.
    pub fn global(global: GlobalId) -> Constant {
        Constant { ty: Type::PTR, kind: ConstantKind::Global(global) }
    }

    /// An `i8` array.
    pub fn bytes(types: &Types, bytes: &[u8]) -> Constant {
        Constant { ty: types.array(Type::I8, bytes.len() as u64), kind: ConstantKind::Bytes(bytes.into()) }
    }

    /// The zero-extended value of an integer of at most 64 bits.
    pub fn as_int(&self) -> Option<u64> {
        match self.kind {
            ConstantKind::Int(value) => Some(value),
            _ => None,
        }
    }

    /// The bits of an integer or a float, least significant word first.
    pub fn as_words(&self) -> Option<&[u64]> {
        match &self.kind {
            ConstantKind::Int(word) | ConstantKind::Float(word) => Some(std::slice::from_ref(word)),
            ConstantKind::Wide(words) => Some(words),
            _ => None,
        }
    }

    /// The value as an index of `getelementptr`: a sign-extended integer, or a vector that repeats one.
    pub fn as_index(&self) -> Option<i64> {
        match &self.kind {
            ConstantKind::Int(value) => Some(sign_extend(*value, self.ty.int_bits()?)),
            ConstantKind::Wide(words) => Some(words[0] as i64),
            ConstantKind::Zero => Some(0),
            ConstantKind::Aggregate(lanes) if lanes.iter().all(|lane| *lane == lanes[0]) => lanes.first()?.as_index(),
            _ => None,
        }
    }

    /// Whether every bit is known to be zero.
    pub fn is_zero(&self) -> bool {
        match &self.kind {
            ConstantKind::Zero => true,
            ConstantKind::Bytes(bytes) => bytes.iter().all(|&byte| byte == 0),
            ConstantKind::Aggregate(members) => members.iter().all(Constant::is_zero),
            _ => self.as_words().is_some_and(|words| words.iter().all(|&word| word == 0)),
        }
    }

    /// Field or element `index` of a struct, array or vector that is not an expression.
    pub fn member(&self, types: &Types, index: u64) -> Option<Constant> {
        let ty = types.member(self.ty, index).filter(|_| index < types.member_count(self.ty))?;
        match &self.kind {
            ConstantKind::Zero => Some(Constant::zero(ty)),
            ConstantKind::Undef | ConstantKind::Poison => Some(Constant { ty, kind: self.kind.clone() }),
            ConstantKind::Bytes(bytes) => Some(Constant::int(ty, bytes[index as usize].into())),
            ConstantKind::Aggregate(members) => Some(members[index as usize].clone()),
            _ => None,
        }
    }

    /// The value of a pointer, or an integer as wide as one, as an optional global plus a byte offset.
    pub fn as_address(&self, types: &Types) -> Option<(Option<GlobalId>, i64)> {
        match &self.kind {
            ConstantKind::Global(global) => Some((Some(*global), 0)),
            ConstantKind::Zero if self.ty.is_pointer() => Some((None, 0)),
            ConstantKind::Int(_) => Some((None, self.as_index()?)),
            ConstantKind::Expr(expr) if self.ty.is_scalar() => match &**expr {
                ConstantExpr::Cast { op: CastOp::IntToPtr | CastOp::PtrToInt | CastOp::PtrToAddr, value } => {
                    let (from, to) = (types.size_in_bits(value.ty), types.size_in_bits(self.ty));
                    match value.as_address(types)? {
                        address if from == to => Some(address),
                        (None, number) if to <= 64 => {
                            Some((None, sign_extend(truncate(number as u64, from as u32), to as u32)))
                        }
                        _ => None,
                    }
                }
                ConstantExpr::Binary { op, lhs, rhs, .. } => match (op, lhs.as_address(types)?, rhs.as_address(types)?)
                {
                    (BinaryOp::Add, (base, a), (None, b)) | (BinaryOp::Add, (None, a), (base, b)) => {
                        Some((base, a.wrapping_add(b)))
                    }
                    (BinaryOp::Sub, (base, a), (None, b)) => Some((base, a.wrapping_sub(b))),
                    _ => None,
                },
                ConstantExpr::Gep { source, base, indices, .. } => {
                    let mut steps = types.gep_steps(*source, indices.iter().map(|index| ((), index.as_index())));
                    steps.try_fold(base.as_address(types)?, |(base, offset), step| match step {
                        GepStep::Offset(bytes) => Some((base, offset.wrapping_add(bytes))),
                        GepStep::Scaled { .. } => None,
                    })
                }
                ConstantExpr::Cast { .. } => None,
            },
            _ => None,
        }
    }

    /// Calls `visit` on this constant and on every constant inside it.
    pub fn walk(&self, visit: &mut impl FnMut(&Constant)) {
        visit(self);
        match &self.kind {
            ConstantKind::Aggregate(members) => members.iter().for_each(|member| member.walk(visit)),
            ConstantKind::Expr(expr) => match &**expr {
                ConstantExpr::Binary { lhs, rhs, .. } => [lhs, rhs].into_iter().for_each(|side| side.walk(visit)),
                ConstantExpr::Cast { value, .. } => value.walk(visit),
                ConstantExpr::Gep { base, indices, .. } => {
                    base.walk(visit);
                    indices.iter().for_each(|index| index.walk(visit));
                }
            },
            _ => {}
        }
    }
}
