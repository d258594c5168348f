//! What older producers wrote differently, in text or in bitcode. Typed pointers need no more than being read as `ptr`.

use tinsmith_ir::{
    Attribute, AttributeSet, CastOp, Constant, ConstantExpr, ConstantKind, DebugKind, Intrinsic, MemoryEffects, Type,
};

/// Applies one of the function attributes that came before `memory(...)`, or returns false if `word` is not one.
pub fn memory_attribute(set: &mut AttributeSet, word: &str) -> bool {
    let arguments = MemoryEffects::READ_ARGUMENTS | MemoryEffects::WRITE_ARGUMENTS;
    let allowed = match word {
        "readnone" => MemoryEffects::empty(),
        "readonly" => MemoryEffects::READ,
        "writeonly" => MemoryEffects::WRITE,
        "argmemonly" => arguments,
        "inaccessiblememonly" => MemoryEffects::INACCESSIBLE,
        "inaccessiblemem_or_argmemonly" => MemoryEffects::INACCESSIBLE | arguments,
        _ => return false,
    };
    set.set(Attribute::Memory(set.memory() & allowed));
    true
}

/// The kind of debug record that a call of `intrinsic` becomes.
pub fn debug_kind(intrinsic: Intrinsic) -> Option<DebugKind> {
    match intrinsic {
        Intrinsic::DbgValue => Some(DebugKind::Value),
        Intrinsic::DbgDeclare => Some(DebugKind::Declare),
        Intrinsic::DbgAssign => Some(DebugKind::Assign),
        Intrinsic::DbgLabel => Some(DebugKind::Label),
        _ => None,
    }
}

/// A constant conversion. One between typed pointers is no conversion any more.
pub fn cast(op: CastOp, value: Constant, ty: Type) -> Constant {
    if op == CastOp::Bitcast && ty == value.ty {
        value
    } else {
        Constant { ty, kind: ConstantKind::Expr(Box::new(ConstantExpr::Cast { op, value })) }
    }
}
