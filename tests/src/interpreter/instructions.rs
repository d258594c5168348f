//! What each instruction other than a call or a phi does.

use tinsmith_ir::{
    Access, Body, CastOp, Constant, ConstantKind, Flags, GepStep, MemoryEffects, MetadataKind, Op, Type, Value, View,
};

use super::arithmetic::{self, mask, signed};
use super::datum::lanewise;
use super::{Datum, Interpreter, Result, Stop, memory, undefined};

impl Interpreter<'_> {
    /// The result of `inst`. For a terminator, this only checks that it may go on.
    pub(super) fn evaluate(&mut self, body: &Body, inst: Value, operands: &mut [Datum]) -> Result<Datum> {
        let (types, ty) = (&self.module.types, body.ty(inst));
        let source = body.operands(inst).first().map_or(Type::VOID, |&first| body.ty(first));
        let mut filler = |width| self.choices.choose(inst, width);
        match body.view(inst) {
            View::Jump(_) => Ok(Datum::NOTHING),
            View::Branch { .. } | View::Switch { .. } => operands[0].defined().map(|_| Datum::NOTHING),
            View::Resume(_) => Err(Stop::Throws(operands[0].members()[0].defined()?)),
            View::Unreachable => Err(undefined("it is reached")),
            View::Call(call) | View::Invoke { call, .. } => self.call_instruction(body, inst, call, operands),
            View::Cast { op: CastOp::Bitcast, .. } => {
                Ok(self.memory.reinterpret(&operands[0], source, ty, &mut filler))
            }
            View::Freeze(_) => Ok(self.frozen(&operands[0], ty, inst)),
            View::ExtractValue { path, .. } => Ok(operands[0].member_mut(path).clone()),
            View::InsertValue { path, .. } => Ok(with_member(&operands[0], path, &operands[1])),
            View::ShuffleVector { mask, .. } => {
                let lanes = [operands[0].members(), operands[1].members()].concat();
                Ok(Datum::Many(
                    mask.iter().map(|&lane| lanes.get(lane as usize).cloned().unwrap_or(Datum::Poison)).collect(),
                ))
            }
            View::ExtractElement { .. } | View::InsertElement { .. } => {
                let last = operands.len() - 1;
                self.choose_for_undef(body, inst, last, &mut operands[last]);
                match operands[last].scalar().filter(|&lane| lane < types.member_count(source).into()) {
                    None => self.poison(ty),
                    Some(lane) if last == 1 => Ok(operands[0].members()[lane as usize].clone()),
                    Some(lane) => Ok(with_member(&operands[0], &[lane as u32], &operands[1])),
                }
            }
            View::Select { .. } => {
                self.choose_for_undef(body, inst, 0, &mut operands[0]);
                let mut chosen = self.select(ty, operands)?;
                self.apply_fast_math(body.flags(inst), ty, &mut chosen);
                Ok(chosen)
            }
            View::Alloca { ty, align, .. } => {
                self.memory.allocate(types.alloc_size(ty) * operands[0].defined()? as u64, align, None).map(Datum::Bits)
            }
            View::Load { access, .. } => self.load(body, inst, body.ty(inst), &operands[0], access),
            View::Store { access, .. } => self.store(source, &operands[0], &operands[1], access),
            View::Fence { .. } => self.record("fence".to_owned(), Vec::new()).map(|()| Datum::NOTHING),
            View::Binary { op, .. } if op.is_division() && !operands[1].is_well_defined() => {
                Err(undefined("the divisor is poison or undef"))
            }
            _ => self.with_plain_operands(body, inst, operands, |this, operands| this.compute(body, inst, operands)),
        }
    }

    /// Calls `compute` on operands without `undef`, and holds them and the result to the fast-math flags of `inst`.
    pub(super) fn with_plain_operands(
        &mut self,
        body: &Body,
        inst: Value,
        operands: &mut [Datum],
        compute: impl FnOnce(&Self, &[Datum]) -> Result<Datum>,
    ) -> Result<Datum> {
        for (index, operand) in operands.iter_mut().enumerate() {
            self.choose_for_undef(body, inst, index, operand);
            self.apply_fast_math(body.flags(inst), body.ty(body.operands(inst)[index]), operand);
        }
        let mut result = compute(self, operands)?;
        self.apply_fast_math(body.flags(inst), body.ty(inst), &mut result);
        Ok(result)
    }

    fn choose_for_undef(&mut self, body: &Body, inst: Value, index: usize, operand: &mut Datum) {
        operand.each_scalar(&mut |scalar| {
            if *scalar == Datum::Undef {
                let width = self.width(body.ty(body.operands(inst)[index]));
                *scalar = Datum::Bits(self.choices.choose((inst, index), width));
            }
        });
    }

    fn apply_fast_math(&self, flags: Flags, ty: Type, datum: &mut Datum) {
        if flags.intersects(Flags::NNAN | Flags::NINF) && self.module.types.scalar_of(ty).is_float() {
            datum.restrict(|bits| {
                let real = arithmetic::to_double(bits, self.width(ty));
                !(flags.contains(Flags::NNAN) && real.is_nan() || flags.contains(Flags::NINF) && real.is_infinite())
            });
        }
    }

    fn poison(&self, ty: Type) -> Result<Datum> {
        self.constant(&Constant { ty, kind: ConstantKind::Poison })
    }

    fn frozen(&mut self, datum: &Datum, ty: Type, inst: Value) -> Datum {
        match datum {
            Datum::Bits(_) => datum.clone(),
            Datum::Undef | Datum::Poison => Datum::Bits(self.choices.choose(inst, self.width(ty))),
            Datum::Many(members) => {
                let types = &self.module.types;
                let freeze = |(index, member)| self.frozen(member, types.member(ty, index).expect("a member"), inst);
                Datum::Many((0..).zip(members).map(freeze).collect())
            }
        }
    }

    fn select(&self, ty: Type, operands: &[Datum]) -> Result<Datum> {
        let arm = |condition: &Datum| condition.scalar().map(|truth| &operands[2 - truth as usize]);
        match &operands[0] {
            Datum::Many(conditions) => {
                let pick =
                    |(lane, condition)| arm(condition).map_or(Datum::Poison, |arm| Datum::clone(&arm.members()[lane]));
                Ok(Datum::Many(conditions.iter().enumerate().map(pick).collect()))
            }
            condition => arm(condition).map_or_else(|| self.poison(ty), |arm| Ok(arm.clone())),
        }
    }

    /// The instructions that work lane by lane, and give poison for poison.
    fn compute(&self, body: &Body, inst: Value, operands: &[Datum]) -> Result<Datum> {
        let (op, flags) = (body.op(inst), body.flags(inst));
        let from = body.operands(inst).first().map_or(0, |&first| self.width(body.ty(first)));
        let to = self.width(body.ty(inst));
        // The dividend may be poison, which stands for the one value that overflows too.
        let overflows = |(dividend, divisor): (&Datum, &Datum)| {
            *dividend == Datum::Poison && *divisor == Datum::Bits(mask(u128::MAX, to))
        };
        if let Op::Binary(op) = op
            && op.is_division()
            && (operands[1].members().contains(&Datum::Bits(0))
                || arithmetic::is_signed_division(op)
                    && operands[0].members().iter().zip(operands[1].members()).any(overflows))
        {
            return Err(undefined("the division has no result"));
        }
        lanewise(operands, &|lanes| {
            Ok(match op {
                Op::Binary(op) => arithmetic::binary(op, flags, to, lanes[0], lanes[1])?,
                Op::FloatBinary(op) => Some(arithmetic::float_binary(op, to, lanes[0], lanes[1])),
                Op::FNeg => Some(lanes[0] ^ 1 << (to - 1)),
                Op::ICmp(predicate) => arithmetic::compare(predicate, flags, from, lanes[0], lanes[1]),
                Op::FCmp(predicate) => {
                    let [a, b] = [lanes[0], lanes[1]].map(|bits| arithmetic::to_double(bits, from));
                    Some(predicate.holds_for(a.partial_cmp(&b)).into())
                }
                Op::Cast(op) => arithmetic::cast(op, flags, from, to, lanes[0]),
                Op::Gep(source) => self.element_address(body, inst, source, lanes),
                _ => return Err(Stop::GaveUp(format!("the instruction '{}'", op.mnemonic()))),
            })
        })
    }

    /// A `getelementptr`, whose flags must hold at every step.
    fn element_address(&self, body: &Body, inst: Value, source: Type, lanes: &[u128]) -> Option<u128> {
        let (flags, width) = (body.flags(inst), self.width(body.ty(inst)));
        let indices = body.operands(inst)[1..].iter().zip(&lanes[1..]);
        let known = indices.map(|(&index, &bits)| ((), Some(signed(bits, self.width(body.ty(index))) as i64)));
        let (mut address, object) = (lanes[0], self.memory.object_at(lanes[0]));
        for step in self.module.types.gep_steps(source, known) {
            let GepStep::Offset(bytes) = step else { unreachable!("every index is known") };
            let (offset, wraps) = (mask(bytes as u128, width), |sum| sum != mask(sum, width));
            let wraps_signed =
                signed(offset, width) != bytes.into() || wraps(address.wrapping_add_signed(bytes.into()));
            let wraps_unsigned = wraps(address + offset);
            address = mask(address + offset, width);
            let is_outside = (lanes[0] == 0 || address == 0) && bytes != 0
                || object.is_some() && self.memory.object_at(address) != object;
            if flags.intersects(Flags::INBOUNDS | Flags::NUSW) && wraps_signed
                || flags.contains(Flags::NUW) && wraps_unsigned
                || flags.contains(Flags::INBOUNDS) && is_outside
            {
                return None;
            }
        }
        Some(address)
    }

    pub(super) fn load(
        &mut self,
        body: &Body,
        inst: Value,
        ty: Type,
        address: &Datum,
        access: Access,
    ) -> Result<Datum> {
        let address = memory::aligned(address, access.align)?;
        self.access(address, self.module.types.store_size(ty), MemoryEffects::READ, !access.is_plain(), None)?;
        let mut loaded = self.memory.load(address, ty, &mut |width| self.choices.choose(inst, width))?;
        self.apply_metadata(body, inst, &mut loaded)?;
        Ok(loaded)
    }

    pub(super) fn store(&mut self, ty: Type, datum: &Datum, address: &Datum, access: Access) -> Result<Datum> {
        let (address, is_seen) = (memory::aligned(address, access.align)?, !access.is_plain());
        let shown = (is_seen && !ty.is_pointer()).then(|| self.without_payloads(datum.clone(), ty));
        self.access(address, self.module.types.store_size(ty), MemoryEffects::WRITE, is_seen, shown)?;
        self.memory.store(address, ty, datum).map(|()| Datum::NOTHING)
    }

    /// Holds the result of a load or a call to its `!range`, `!nonnull` and `!noundef`.
    pub(super) fn apply_metadata(&self, body: &Body, inst: Value, result: &mut Datum) -> Result<()> {
        if let Some(bounds) = self.module.attached(body, inst, MetadataKind::RANGE) {
            let bounds: Vec<u64> = bounds.iter().filter_map(|bound| bound.as_int()).collect();
            let width = self.width(body.ty(inst));
            result.restrict(|bits| bounds.chunks(2).any(|pair| arithmetic::is_in_range(bits, width, pair[0], pair[1])));
        }
        if body.attachment(inst, MetadataKind::NONNULL).is_some() {
            result.restrict(|address| address != 0);
        }
        if body.attachment(inst, MetadataKind::NOUNDEF).is_some() && !result.is_well_defined() {
            return Err(undefined("a result with !noundef is poison or undef"));
        }
        Ok(())
    }
}

fn with_member(whole: &Datum, path: &[u32], member: &Datum) -> Datum {
    let mut whole = whole.clone();
    *whole.member_mut(path) = member.clone();
    whole
}
