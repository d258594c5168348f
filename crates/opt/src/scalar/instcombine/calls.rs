//! Intrinsics, and the C library functions whose results can be worked out.

use tinsmith_ir::rules::Graph;
use tinsmith_ir::runtime_names::defines_float_routine;
use tinsmith_ir::{Align, Attr, BinaryOp, CastOp, Flags, IntPredicate, Intrinsic, Op, Type, Value, View};

use super::Combiner;
use crate::analysis::address::{Address, Base};
use crate::analysis::effects::{BulkAccess, lifetime_object};
use crate::analysis::fold;
use crate::edit::{Values, bulk_access, repeat_byte};

/// The longest constant string that is looked at.
const STRING_LIMIT: u64 = 4096;

impl Combiner<'_> {
    pub(super) fn visit_call(&mut self) -> Option<Value> {
        let call = self.body.as_call(self.current)?;
        let args = Values::from_slice(call.args);
        if let Some(bulk) = BulkAccess::of(self.body, self.current) {
            return self.visit_bulk(bulk);
        }
        if let Some(object) = lifetime_object(self.body, self.current) {
            // Before LLVM 22 a marker may name a slot through a phi, and the slot's other markers rely on it.
            return if self.body.block_of(object).is_some() { None } else { self.delete() };
        }
        match call.intrinsic {
            Some(intrinsic) => self.visit_intrinsic(intrinsic, &args),
            None if call.has(self.module, Attr::NoBuiltin)
                || self.function.attributes.string("no-builtins").is_some() =>
            {
                None
            }
            None => {
                let callee = &self.module[call.direct?];
                let is_library = callee.is_declaration()
                    && call.function(self.module).is_some()
                    && call.bundles.is_empty()
                    && call.tail != Some(tinsmith_ir::TailKind::MustTail);
                let is_known = matches!(
                    &*callee.name,
                    "strlen"
                        | "strcmp"
                        | "strncmp"
                        | "memcmp"
                        | "strcpy"
                        | "memcpy"
                        | "memmove"
                        | "memset"
                        | "abs"
                        | "labs"
                        | "llabs"
                );
                if !is_library
                    || !is_known
                    || self.function.attributes.string(&format!("no-builtin-{}", callee.name)).is_some()
                {
                    return None;
                }
                self.visit_library_call(&callee.name, &args)
            }
        }
    }

    fn visit_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Option<Value> {
        use Intrinsic::*;
        let first = *args.first()?;
        let inner = self.body.as_call(first).filter(|call| call.intrinsic == Some(intrinsic));
        match intrinsic {
            Assume if self.body.as_int(first) == Some(1) && self.body.operands(self.current).len() == 2 => {
                self.delete()
            }
            Bswap | Bitreverse => inner.map(|call| call.args[0]),
            Fabs | Floor | Ceil | Trunc | Round => inner.map(|_| first),
            Pow | Powi if !defines_float_routine(self.module) => self.relax_power(first, args[1]),
            _ if !self.is_narrow(first) => None,
            Abs => self.known_bits(first).is_non_negative().then_some(first),
            Fshl | Fshr if self.as_constant(args[2])? % u64::from(self.known_bits(first).width()) == 0 => {
                Some(args[usize::from(intrinsic == Fshr)])
            }
            Smin | Smax | Umin | Umax => {
                let predicate = [(Smin, IntPredicate::Sle), (Smax, IntPredicate::Sge), (Umin, IntPredicate::Ule)]
                    .into_iter()
                    .find(|(kind, _)| *kind == intrinsic)
                    .map_or(IntPredicate::Uge, |(_, predicate)| predicate);
                let keeps_first = if first == args[1] {
                    true
                } else {
                    self.known_bits(first).compare(predicate, self.known_bits(args[1]))?
                };
                Some(if keeps_first { first } else { args[1] })
            }
            _ => None,
        }
    }

    fn visit_bulk(&mut self, bulk: BulkAccess) -> Option<Value> {
        let length = self.body.as_int(bulk.length);
        if length == Some(0) || bulk.destination == bulk.source || matches!(self.body.op(bulk.source), Op::Poison) {
            return self.delete();
        }
        let known_align = |pointer, stated: Align| {
            stated.max(Address::of(self.module, self.body, pointer).align(self.module, self.body))
        };
        let destination = (bulk.destination, known_align(bulk.destination, bulk.destination_align));
        let source =
            (bulk.source, if bulk.is_fill() { bulk.source_align } else { known_align(bulk.source, bulk.source_align) });
        if let Some(bytes @ (1 | 2 | 4 | 8)) =
            length.filter(|&bytes| bytes <= 4 || bulk.is_fill() || destination.1.min(source.1).bytes() >= 4)
        {
            let (ty, mut builder) = (Type::int(8 * bytes as u32), self.builder());
            let value = if bulk.is_fill() {
                repeat_byte(&mut builder, bulk.source, ty)
            } else {
                builder.load(ty, source.0, source.1)
            };
            builder.store(value, destination.0, destination.1);
            return self.delete();
        }
        let is_fixed = bulk.intrinsic == Intrinsic::Memmove
            && match Address::of(self.module, self.body, bulk.source).base {
                Base::Global(global) => fold::fixed_contents(self.module, global).is_some(),
                _ => false,
            };
        if !is_fixed && (destination.1, source.1) == (bulk.destination_align, bulk.source_align) {
            return None;
        }
        bulk_access(
            &mut self.builder(),
            if is_fixed { Intrinsic::Memcpy } else { bulk.intrinsic },
            [destination, source],
            bulk.length,
        );
        self.delete()
    }

    /// The bytes that `pointer` points to, if they are constant: `length` of them, or else up to a zero byte.
    fn constant_bytes(&self, pointer: Value, length: Option<u64>) -> Option<Vec<u8>> {
        let (global, start) = self.body.to_constant(pointer)?.as_address(&self.module.types)?;
        let (contents, start) = (fold::fixed_contents(self.module, global?)?, u64::try_from(start).ok()?);
        let mut bytes = Vec::new();
        for offset in start..self.module.types.store_size(contents.ty).min(start + STRING_LIMIT) {
            bytes.push(fold::byte_at(&self.module.types, contents, offset)?);
            if length.map_or(bytes.last() == Some(&0), |length| bytes.len() as u64 == length) {
                return Some(bytes);
            }
        }
        None
    }

    fn visit_library_call(&mut self, name: &str, args: &[Value]) -> Option<Value> {
        let ty = self.ty();
        let kinds: smallvec::SmallVec<[bool; 4]> =
            args.iter().map(|&argument| self.body.ty(argument).is_pointer()).collect();
        if !args.iter().all(|&argument| self.body.ty(argument).is_pointer() || self.is_narrow(argument)) {
            return None;
        }
        let copy = |this: &mut Self, intrinsic, source, length| {
            bulk_access(&mut this.builder(), intrinsic, [(args[0], Align::ONE), (source, Align::ONE)], length);
            Some(args[0])
        };
        let length = args.get(2).and_then(|&length| self.body.as_int(length));
        match (name, &*kinds, ty.is_pointer()) {
            ("memcpy", [true, true, false], true) => copy(self, Intrinsic::Memcpy, args[1], args[2]),
            ("memmove", [true, true, false], true) => copy(self, Intrinsic::Memmove, args[1], args[2]),
            ("memset", [true, false, false], true) => Some(self.resize(CastOp::ZExt, args[1], Type::I8))
                .and_then(|byte| copy(self, Intrinsic::Memset, byte, args[2])),
            ("strcpy", [true, true], true) => {
                let length = self
                    .body
                    .int(self.module.types.int_for_pointer(ty), self.constant_bytes(args[1], None)?.len() as u64);
                copy(self, Intrinsic::Memcpy, args[1], length)
            }
            _ if !self.is_narrow(self.current) || ty.int_bits() < Some(16) => None,
            ("abs" | "labs" | "llabs", [false], _) if self.body.ty(args[0]) == ty => {
                let poison_at_minimum = self.body.bool(true);
                Some(self.builder().intrinsic(Intrinsic::Abs, ty, &[args[0], poison_at_minimum]))
            }
            ("strlen", [true], _) => {
                Some(self.constant_bytes(args[0], None)?.len() as u64 - 1).map(|length| self.body.int(ty, length))
            }
            ("strcmp", [true, true], _) | ("strncmp" | "memcmp", [true, true, false], _) => {
                self.compare_memory(name, args[0], args[1], length)
            }
            _ => None,
        }
    }

    fn compare_memory(&mut self, name: &str, a: Value, b: Value, length: Option<u64>) -> Option<Value> {
        let ty = self.ty();
        if a == b || length == Some(0) {
            return Some(self.body.int(ty, 0));
        }
        if length == Some(1) {
            let [first, second] = [a, b].map(|pointer| {
                let byte = self.builder().load(Type::I8, pointer, Align::ONE);
                self.cast(CastOp::ZExt, byte, ty)
            });
            let difference = self.binary(BinaryOp::Sub, first, second);
            return Some(self.with_flags(difference, Flags::NSW));
        }
        let limit = if name == "strcmp" { STRING_LIMIT } else { length? };
        let contents = |pointer| {
            self.constant_bytes(pointer, length.filter(|_| name == "memcmp"))
                .map(|bytes| bytes.into_iter().take(limit as usize))
        };
        if let Some((first, second)) = contents(a).zip(contents(b)) {
            return Some(self.body.int(ty, first.cmp(second) as i64 as u64));
        }
        // A short `memcmp` that is only tested for equality compares two integers.
        let tests_equality = |user| match self.body.view(user) {
            View::ICmp { predicate, rhs, .. } => predicate.is_equality() && self.body.as_int(rhs) == Some(0),
            _ => false,
        };
        let bytes = length.filter(|bytes| {
            name == "memcmp" && matches!(bytes, 2 | 4) && self.body.users(self.current).all(tests_equality)
        })?;
        let [first, second] =
            [a, b].map(|pointer| self.builder().load(Type::int(8 * bytes as u32), pointer, Align::ONE));
        let differs = self.compare(IntPredicate::Ne, first, second);
        Some(self.cast(CastOp::ZExt, differs, ty))
    }
}
