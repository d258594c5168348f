//! Conversions.

use tinsmith_ir::BinaryOp::{AShr, Add, And, LShr, Mul, Or, Shl, Sub, Xor};
use tinsmith_ir::CastOp::{self, Bitcast, FpExt, FpTrunc, IntToPtr, PtrToInt, SExt, Trunc, ZExt};
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::rules::{Graph, Shape};
use tinsmith_ir::{Flags, Op, Type, Value, View};

use super::Combiner;

/// How many operations deep an expression is recomputed in a narrower type.
const NARROWING_DEPTH: u32 = 6;

impl Combiner<'_> {
    pub(super) fn cast(&mut self, op: CastOp, value: Value, ty: Type) -> Value {
        self.build(|builder| builder.cast(op, value, ty))
    }

    pub(super) fn resize(&mut self, extension: CastOp, value: Value, ty: Type) -> Value {
        self.build(|builder| builder.resize(extension, value, ty))
    }

    pub(super) fn as_cast(&self, value: Value) -> Option<(CastOp, Value)> {
        if let View::Cast { op, value } = self.body.view(value) { Some((op, value)) } else { None }
    }

    pub(super) fn visit_cast(&mut self, op: CastOp, value: Value) -> Option<Value> {
        let (from, to) = (self.body.ty(value), self.ty());
        if from == to {
            return Some(value);
        }
        if !from.is_scalar() || !to.is_scalar() {
            return self
                .as_cast(value)
                .filter(|&(inner, _)| op == Bitcast && inner == Bitcast)
                .map(|(_, source)| self.cast(Bitcast, source, to));
        }
        if let Some(merged) = self.as_cast(value).and_then(|(inner, source)| self.merge_casts(op, value, inner, source))
        {
            return Some(merged);
        }
        if let Some(folded) = self.fold_into_phi(value).or_else(|| self.fold_into_select(value)) {
            return Some(folded);
        }
        match op {
            SExt if self.is_narrow(value) && self.known_bits(value).is_non_negative() => {
                Some(self.cast(ZExt, value, to))
            }
            Trunc if self.is_narrow(value) => self.truncate(value),
            FpTrunc => self.narrow_float(value),
            Bitcast | IntToPtr | PtrToInt => self.retype_load(value),
            _ => None,
        }
    }

    pub(super) fn visit_freeze(&mut self, value: Value) -> Option<Value> {
        if self.is_well_defined(value) {
            return Some(value);
        }
        // Known bits stop at a `freeze`, so an extension is better outside it.
        let (op @ (ZExt | SExt), source) = self.as_cast(value).filter(|_| self.has_one_use(value))? else {
            return None;
        };
        let (from, to) = (self.body.ty(source), self.ty());
        let frozen = self.builder().insert(Op::Freeze, from, &[source]);
        Some(self.cast(op, frozen, to))
    }

    fn merge_casts(&mut self, op: CastOp, middle: Value, inner: CastOp, source: Value) -> Option<Value> {
        let (types, ty) = (&self.module.types, self.ty());
        let [source_bits, middle_bits] = [source, middle].map(|value| types.size_in_bits(self.body.ty(value)) as u32);
        let returns = self.body.ty(source) == ty;
        Some(match (inner, op) {
            (ZExt, ZExt | SExt) | (SExt, SExt) | (Trunc, Trunc) | (FpExt, FpExt) | (Bitcast, Bitcast) => {
                self.cast(inner, source, ty)
            }
            (ZExt | SExt, Trunc) => self.resize(inner, source, ty),
            (FpExt, FpTrunc) if returns => source,
            (PtrToInt, IntToPtr) | (IntToPtr, PtrToInt) if returns && middle_bits >= source_bits => source,
            (SExt, CastOp::SiToFp) | (ZExt, CastOp::UiToFp) if middle_bits > 32 && source_bits == 32 => {
                self.cast(op, source, ty)
            }
            (Trunc, ZExt | SExt) if self.is_narrow(source) && self.is_narrow(self.current) => {
                let known = self.known_bits(source);
                let flags = self.body.flags(middle);
                let is_lossless = match op {
                    ZExt => known.max() <= low_bits(middle_bits) || flags.contains(Flags::NUW),
                    _ => known.sign_bits() > source_bits - middle_bits || flags.contains(Flags::NSW),
                };
                match op {
                    _ if is_lossless => self.resize(op, source, ty),
                    ZExt if returns => self.binary_constant(And, source, low_bits(middle_bits)),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    fn truncate(&mut self, value: Value) -> Option<Value> {
        let (ty, bits) = (self.ty(), self.ty().int_bits()?);
        if let Some(simpler) = self.only_bits(value, low_bits(bits)) {
            return Some(self.cast(Trunc, simpler, ty));
        }
        if bits == 1 {
            let low = self.binary_constant(And, value, 1);
            return Some(self.compare_constant(tinsmith_ir::IntPredicate::Ne, low, 0));
        }
        if bits == 16
            && let Some(swapped) = self.swapped_halfword(value)
        {
            return Some(swapped);
        }
        // Arithmetic on less than a word is no cheaper, so it stays as the source wrote it.
        (bits == 32
            && matches!(self.shape(value), Shape::Binary(..) | Shape::Select(..))
            && self.narrowing_cost(value, bits, NARROWING_DEPTH) <= 2
            && self.has_one_use(value)
            && self.is_narrowable(value, bits))
        .then(|| self.narrowed(value, ty, NARROWING_DEPTH))
    }

    /// Whether the low `bits` of `value` can be computed from those of its operands.
    fn is_narrowable(&self, value: Value, bits: u32) -> bool {
        match self.shape(value) {
            Shape::Binary(Add | Sub | Mul | And | Or | Xor, ..) | Shape::Select(..) => true,
            Shape::Binary(Shl, _, amount) => self.known_bits(amount).max() < bits.into(),
            Shape::Binary(LShr, source, amount) => {
                self.known_bits(amount).max() < bits.into() && self.known_bits(source).max() <= low_bits(bits)
            }
            Shape::Binary(AShr, source, amount) => {
                let known = self.known_bits(source);
                self.known_bits(amount).max() < bits.into() && known.sign_bits() > known.width() - bits
            }
            _ => false,
        }
    }

    fn descends(&self, value: Value, bits: u32, depth: u32) -> bool {
        depth > 0 && self.has_one_use(value) && self.is_narrowable(value, bits)
    }

    /// How many truncations recomputing `value` in `bits` leaves.
    fn narrowing_cost(&self, value: Value, bits: u32, depth: u32) -> u32 {
        match self.shape(value) {
            Shape::Binary(_, a, b) | Shape::Select(_, a, b) if self.descends(value, bits, depth) => {
                self.narrowing_cost(a, bits, depth - 1) + self.narrowing_cost(b, bits, depth - 1)
            }
            _ => u32::from(!matches!(self.body.op(value), Op::Int(_) | Op::Cast(ZExt | SExt))),
        }
    }

    fn narrowed(&mut self, value: Value, ty: Type, depth: u32) -> Value {
        let shape = if self.descends(value, ty.int_bits().unwrap_or_default(), depth) {
            self.shape(value)
        } else {
            Shape::Other
        };
        let (Shape::Binary(_, a, b) | Shape::Select(_, a, b)) = shape else { return self.cast(Trunc, value, ty) };
        let (a, b) = (self.narrowed(a, ty, depth - 1), self.narrowed(b, ty, depth - 1));
        match shape {
            Shape::Binary(op, ..) => self.binary(op, a, b),
            _ => self.select(self.body.operands(value)[0], a, b),
        }
    }

    /// A load that is only reinterpreted loads the other type instead.
    fn retype_load(&mut self, load: Value) -> Option<Value> {
        let View::Load { address, access } = self.body.view(load) else { return None };
        let (types, ty) = (&self.module.types, self.ty());
        let gains = ty.is_pointer() || matches!(self.body.op(self.current), Op::Cast(Bitcast));
        if !gains
            || !access.is_plain()
            || !self.has_one_use(load)
            || types.size_in_bits(ty) != types.size_in_bits(self.body.ty(load))
        {
            return None;
        }
        let retyped = tinsmith_ir::Builder::before(self.module, self.body, load).load(ty, address, access.align);
        let tag = self.body.attachments(load).find(|attachment| attachment.kind == tinsmith_ir::MetadataKind::TBAA);
        tag.into_iter().for_each(|tag| self.body.attach(retyped, tag));
        Some(retyped)
    }
}
