//! Constants.

use num_bigint::{BigInt, BigUint, Sign};
use tinsmith_ir::{
    BinaryOp, CastOp, Constant, ConstantExpr, ConstantKind, Flags, InlineAsm, IntPredicate, Type, TypeView,
};

use super::Result;
use super::lexer::{Kind, Token};
use super::parser::Parser;
use crate::limits::is_storable;
use crate::upgrade;

/// Each lane of a splat is kept, so a few words of text could otherwise ask for gigabytes.
const MOST_SPLAT_BITS: u64 = 1 << 23;

impl Parser<'_> {
    pub fn typed_constant(&mut self) -> Result<Constant> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    /// A constant that must have type `ty`.
    pub fn constant(&mut self, ty: Type) -> Result<Constant> {
        let start = self.token;
        let constant = match start.kind {
            _ if ty == Type::METADATA => {
                Some(Constant { ty, kind: ConstantKind::Metadata(Box::new(self.nested(Self::metadata)?)) })
            }
            Kind::Integer if ty.int_bits().is_some_and(|bits| bits <= 64) => {
                Some(Constant::int(ty, self.take().number))
            }
            Kind::Integer | Kind::Number => self.number(ty),
            Kind::Global | Kind::NumberedGlobal => {
                let kind = ConstantKind::Global(self.global()?);
                ty.is_pointer().then_some(Constant { ty, kind })
            }
            Kind::LeftBrace | Kind::LeftBracket | Kind::Less => self.nested(|parser| parser.aggregate(ty))?,
            Kind::Word => self.nested(|parser| parser.named_constant(ty))?,
            _ => return Err(self.expected("a value")),
        };
        let mismatch = || self.error_at(start, format!("this constant is not valid for type '{}'", self.show(ty)));
        constant.filter(|constant| constant.ty == ty).ok_or_else(mismatch)
    }

    fn number(&mut self, ty: Type) -> Option<Constant> {
        let text = self.take().text(self.text);
        match ty.int_bits() {
            Some(bits) => Some(Constant::from_words(ty, &twos_complement(integer(text)?, bits))),
            None => {
                let has_payload = text.ends_with("nan") && self.eat(Kind::LeftParen);
                let payload = has_payload.then(|| self.take().text(self.text));
                let bits = super::floats::bits(text, payload, ty.float_kind()?)?;
                (!has_payload || self.eat(Kind::RightParen)).then(|| Constant::from_words(ty, &bits))
            }
        }
    }

    fn aggregate(&mut self, ty: Type) -> Result<Option<Constant>> {
        let types = &self.module.types;
        let packed = self.at(Kind::Less) && self.at_struct() && self.eat(Kind::Less);
        let close = match (self.take().kind, types.view(ty)) {
            (Kind::LeftBrace, TypeView::Struct { packed: expected, .. }) if packed == expected => Kind::RightBrace,
            (Kind::LeftBracket, TypeView::Array { .. }) => Kind::RightBracket,
            (Kind::Less, TypeView::Vector { scalable: false, .. }) => Kind::Greater,
            _ => return Ok(None),
        };
        let mut members = Vec::new();
        self.list(close, |parser| {
            let (start, member) = (parser.token, parser.typed_constant()?);
            match types.member(ty, members.len() as u64) {
                Some(expected) if expected != member.ty => {
                    return Err(
                        parser.error_at(start, format!("expected a member of type '{}'", parser.show(expected)))
                    );
                }
                _ => members.push(member),
            }
            Ok(())
        })?;
        if packed {
            self.expect(Kind::Greater)?;
        }
        let complete = members.len() as u64 == types.member_count(ty);
        Ok(complete.then(|| Constant { ty, kind: ConstantKind::Aggregate(members.into()) }))
    }

    fn named_constant(&mut self, ty: Type) -> Result<Option<Constant>> {
        let word = self.word();
        if ["u0x", "s0x", "f0x"].iter().any(|prefix| word.starts_with(prefix)) {
            return Ok(self.number(ty));
        }
        let start = self.take();
        let (valid, kind) = match word {
            "null" => (ty.is_pointer(), ConstantKind::Zero),
            "none" => (ty == Type::TOKEN, ConstantKind::Zero),
            "true" | "false" => (ty == Type::I1, ConstantKind::Int((word == "true").into())),
            "undef" => (true, ConstantKind::Undef),
            "poison" => (true, ConstantKind::Poison),
            "zeroinitializer" => return Ok(is_storable(ty).then(|| Constant::zero(ty))),
            "c" => {
                let bytes = self.bytes()?;
                let expected = TypeView::Array { element: Type::I8, len: bytes.len() as u64 };
                (self.module.types.view(ty) == expected, ConstantKind::Bytes(bytes))
            }
            "splat" => {
                let lane = self.parenthesized(Self::typed_constant)?;
                let len = self
                    .module
                    .types
                    .as_vector(ty)
                    .filter(|(element, _)| *element == lane.ty)
                    .map_or(0, |(_, len)| len);
                if self.module.types.size_in_bits(lane.ty) * u64::from(len) > MOST_SPLAT_BITS {
                    return Err(
                        self.error_at(start, format!("the splat is wider than the limit of {MOST_SPLAT_BITS} bits"))
                    );
                }
                (len > 0, ConstantKind::Aggregate(vec![lane; len as usize].into()))
            }
            "blockaddress" => (ty.is_pointer(), self.parenthesized(Self::block_address)?),
            "dso_local_equivalent" | "no_cfi" => (ty.is_pointer(), ConstantKind::Global(self.global()?)),
            "getelementptr" => return self.gep_expression().map(Some),
            _ => return self.operator_expression(start).map(Some),
        };
        Ok(valid.then_some(Constant { ty, kind }))
    }

    fn block_address(&mut self) -> Result<ConstantKind> {
        let function = self.global()?;
        self.expect(Kind::Comma)?;
        let token = self.take();
        match self.input.names.label_numbers.get(&(function, token.text(self.text).into())) {
            Some(&label) => Ok(ConstantKind::BlockAddress { function, label }),
            None => Err(self.error_at(token, "expected a block of a function that this module defines")),
        }
    }

    fn gep_expression(&mut self) -> Result<Constant> {
        let flags = self.flags(Flags::GEP);
        if self.eat_word("inrange") {
            self.skip_parentheses()?;
        }
        self.parenthesized(|parser| {
            let source = parser.storable_type()?;
            parser.expect(Kind::Comma)?;
            let base = parser.typed_constant()?;
            let mut indices = Vec::new();
            while parser.eat(Kind::Comma) {
                parser.eat_word("inrange");
                indices.push(parser.typed_constant()?);
            }
            let ty = parser.module.types.gep_result(base.ty, indices.iter().map(|index| index.ty));
            Ok(expression(ty, ConstantExpr::Gep { source, flags, base, indices: indices.into() }))
        })
    }

    fn operator_expression(&mut self, operator: Token) -> Result<Constant> {
        let word = operator.text(self.text);
        match (BinaryOp::from_keyword(word), CastOp::from_keyword(word)) {
            (Some(op), _) => {
                let flags = self.flags(op.allowed_flags());
                self.parenthesized(|parser| {
                    let lhs = parser.typed_constant()?;
                    parser.expect(Kind::Comma)?;
                    let rhs = parser.typed_constant()?;
                    Ok(expression(lhs.ty, ConstantExpr::Binary { op, flags, lhs, rhs }))
                })
            }
            (_, Some(op)) => self.parenthesized(|parser| {
                let value = parser.typed_constant()?;
                parser.expect_word("to")?;
                let ty = parser.ty()?;
                Ok(upgrade::cast(op, value, ty))
            }),
            _ if matches!(word, "icmp" | "select") => {
                let (predicate, mut operands) = (self.eat_keyword(IntPredicate::from_keyword), Vec::new());
                self.expect(Kind::LeftParen)?;
                self.list(Kind::RightParen, |parser| parser.typed_constant().map(|operand| operands.push(operand)))?;
                let types = &self.module.types;
                let upgraded = match predicate {
                    Some(predicate) => {
                        operands.try_into().ok().and_then(|[a, b]: [_; 2]| upgrade::compare(types, predicate, a, b))
                    }
                    None => operands.try_into().ok().and_then(|[c, a, b]: [_; 3]| upgrade::select(types, c, a, b)),
                };
                upgraded.ok_or_else(|| self.error_at(operator, format!("this constant '{word}' is not supported")))
            }
            _ if self.at(Kind::LeftParen) => {
                Err(self.error_at(operator, format!("'{word}' constant expressions are not supported")))
            }
            _ => Err(self.error_at(operator, "expected a value")),
        }
    }

    /// What follows `asm`.
    pub fn inline_asm(&mut self) -> Result<Constant> {
        let mut asm = InlineAsm {
            side_effects: self.eat_word("sideeffect"),
            align_stack: self.eat_word("alignstack"),
            intel_dialect: self.eat_word("inteldialect"),
            can_unwind: self.eat_word("unwind"),
            template: self.string()?,
            constraints: String::new(),
        };
        self.expect(Kind::Comma)?;
        asm.constraints = self.string()?;
        Ok(Constant { ty: Type::PTR, kind: ConstantKind::InlineAsm(Box::new(asm)) })
    }
}

fn expression(ty: Type, expr: ConstantExpr) -> Constant {
    Constant { ty, kind: ConstantKind::Expr(Box::new(expr)) }
}

/// A decimal, `u0x` or `s0x` integer. The sign of an `s0x` number is its highest set bit.
fn integer(text: &str) -> Option<BigInt> {
    match text.split_once("0x") {
        None if let Some(digits) = text.strip_prefix('-') => natural(digits, 10).map(|value| -value),
        None => natural(text.strip_prefix('+').unwrap_or(text), 10),
        Some(("u", digits)) => natural(digits, 16),
        Some(("s", digits)) => natural(digits, 16)
            .map(|value| if value.bits() == 0 { value } else { &value - (BigInt::from(1) << value.bits()) }),
        Some(_) => None,
    }
}

/// `BigInt`'s own conversion calls `log2`, for which every run of the command would load the C maths library.
fn natural(digits: &str, radix: u32) -> Option<BigInt> {
    let value = digits.chars().try_fold(BigInt::ZERO, |value, digit| Some(value * radix + digit.to_digit(radix)?));
    value.filter(|_| !digits.is_empty())
}

fn twos_complement(value: BigInt, bits: u32) -> Vec<u64> {
    match value.into_parts() {
        (Sign::Minus, magnitude) => {
            ((BigUint::from(1u8) << magnitude.bits().max(bits.into())) - magnitude).to_u64_digits()
        }
        (_, magnitude) => magnitude.to_u64_digits(),
    }
}
