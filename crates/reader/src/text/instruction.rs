//! Instructions other than calls. Types are checked here only as far as finding the result's type needs; the rest is
//! the verifier's job.

use smallvec::SmallVec;
use tinsmith_ir::{
    Access, Align, AtomicOrdering, BinaryOp, CastOp, Flags, FloatOp, FloatPredicate, IntPredicate, Op, RmwOp, Span,
    SyncScope, Type,
};

use super::Result;
use super::function::{FunctionParser, Parsed};
use super::lexer::{Kind, Token};

impl FunctionParser<'_> {
    /// Reads an instruction after its name; `None` if it was a debug intrinsic, which becomes a record.
    #[inline(always)]
    pub fn instruction(&mut self) -> Result<Option<Parsed>> {
        let word = self.word();
        if matches!(word, "call" | "tail" | "musttail" | "notail" | "invoke" | "callbr") {
            return self.call();
        }
        let opcode = self.take();
        let mut flags = Flags::empty();
        let (op, ty) = match word {
            "br" => (self.branch()?, Type::VOID),
            "load" => self.load()?,
            "store" => (self.store()?, Type::VOID),
            "getelementptr" => {
                flags = self.flags(Flags::GEP);
                self.gep()?
            }
            "icmp" => {
                flags = self.flags(Flags::SAMESIGN);
                let predicate = self.keyword("an integer predicate", IntPredicate::from_keyword)?;
                (Op::ICmp(predicate), self.module.types.with_scalar(self.operand_pair()?, Type::I1))
            }
            "fcmp" => {
                flags = self.flags(Flags::FAST);
                let predicate = self.keyword("a floating-point predicate", FloatPredicate::from_keyword)?;
                (Op::FCmp(predicate), self.module.types.with_scalar(self.operand_pair()?, Type::I1))
            }
            "phi" => {
                flags = self.flags(Flags::FAST);
                self.phi()?
            }
            "select" => {
                flags = self.flags(Flags::FAST);
                (Op::Select, self.typed_operands::<3>()?[1])
            }
            "fneg" => {
                flags = self.flags(Flags::FAST);
                (Op::FNeg, self.typed_operand()?)
            }
            "ret" => {
                let (start, ty) = (self.token, self.any_type()?);
                if ty != self.result {
                    return Err(self.error_at(
                        start,
                        format!("value doesn't match function result type '{}'", self.show(self.result)),
                    ));
                }
                if !ty.is_void() {
                    self.operand(ty)?;
                }
                (Op::Ret, Type::VOID)
            }
            "alloca" => self.alloca()?,
            "unreachable" => (Op::Unreachable, Type::VOID),
            _ => {
                if let Some(op) = BinaryOp::from_keyword(word) {
                    flags = self.flags(op.allowed_flags());
                    (Op::Binary(op), self.operand_pair()?)
                } else if let Some(op) = CastOp::from_keyword(word) {
                    flags = self.flags(op.allowed_flags());
                    self.typed_operand()?;
                    self.expect_word("to")?;
                    (Op::Cast(op), self.ty()?)
                } else if let Some(op) = FloatOp::from_keyword(word) {
                    flags = self.flags(Flags::FAST);
                    (Op::FloatBinary(op), self.operand_pair()?)
                } else {
                    self.uncommon_instruction(opcode)?
                }
            }
        };
        Ok(Some(Parsed { op, ty, flags }))
    }

    fn uncommon_instruction(&mut self, opcode: Token) -> Result<(Op, Type)> {
        let types = &self.module.types;
        Ok(match opcode.text(self.text) {
            "switch" => (self.switch()?, Type::VOID),
            "freeze" => (Op::Freeze, self.typed_operand()?),
            "extractvalue" => {
                let aggregate = self.typed_operand()?;
                let (path, member) = self.index_path(aggregate)?;
                (Op::ExtractValue(path), member)
            }
            "insertvalue" => {
                let [aggregate, _] = self.typed_operands()?;
                (Op::InsertValue(self.index_path(aggregate)?.0), aggregate)
            }
            "extractelement" => (Op::ExtractElement, types.scalar_of(self.typed_operands::<2>()?[0])),
            "insertelement" => (Op::InsertElement, self.typed_operands::<3>()?[0]),
            "shufflevector" => self.shuffle()?,
            "atomicrmw" => {
                let volatile = self.eat_word("volatile");
                let op = self.keyword("an atomic operation", RmwOp::from_keyword)?;
                let [_, ty] = self.typed_operands()?;
                let (scope, ordering) = (self.scope()?, Some(self.ordering()?));
                (Op::AtomicRmw(op, Access { align: self.atomic_alignment(ty)?, volatile, ordering, scope }), ty)
            }
            "cmpxchg" => {
                let (weak, volatile) = (self.eat_word("weak"), self.eat_word("volatile"));
                let [_, ty, _] = self.typed_operands()?;
                let (scope, ordering, failure) = (self.scope()?, Some(self.ordering()?), self.ordering()?);
                let access = Access { align: self.atomic_alignment(ty)?, volatile, ordering, scope };
                (Op::CmpXchg { access, failure, weak }, types.structure(&[ty, Type::I1], false))
            }
            "fence" => {
                let scope = self.scope()?;
                (Op::Fence(self.ordering()?, scope), Type::VOID)
            }
            "va_arg" => {
                self.typed_operand()?;
                self.expect(Kind::Comma)?;
                (Op::VaArg, self.ty()?)
            }
            "indirectbr" => {
                self.typed_operand()?;
                self.expect(Kind::Comma)?;
                self.delimited(Kind::LeftBracket, Kind::RightBracket, Self::label)?;
                (Op::IndirectBr(self.target_list()), Type::VOID)
            }
            "landingpad" => {
                let (ty, cleanup) = (self.ty()?, self.eat_word("cleanup"));
                while self.eat_word("catch") || self.eat_word("filter") {
                    self.typed_operand()?;
                }
                (Op::LandingPad { cleanup }, ty)
            }
            "resume" => self.typed_operand().map(|_| (Op::Resume, Type::VOID))?,
            word @ ("catchswitch" | "catchpad" | "catchret" | "cleanuppad" | "cleanupret") => {
                return Err(self.error_at(opcode, format!("'{word}' is not supported: ELF targets use landing pads")));
            }
            _ => return Err(self.error_at(opcode, "expected instruction opcode")),
        })
    }

    pub fn target_list(&mut self) -> Span {
        self.body.block_list(&self.targets)
    }

    /// Whether a comma and something other than metadata follow. The comma is consumed, unless a location plainly follows.
    #[inline]
    fn more(&mut self) -> bool {
        !self.is_followed_by(" !dbg") && self.eat(Kind::Comma) && !self.at(Kind::MetadataName)
    }

    /// `type a, b`
    fn operand_pair(&mut self) -> Result<Type> {
        let ty = self.typed_operand()?;
        self.expect(Kind::Comma)?;
        self.operand(ty)?;
        Ok(ty)
    }

    /// `type a, type b, ...`
    fn typed_operands<const N: usize>(&mut self) -> Result<[Type; N]> {
        let mut types = [self.typed_operand()?; N];
        for ty in &mut types[1..] {
            self.expect(Kind::Comma)?;
            *ty = self.typed_operand()?;
        }
        Ok(types)
    }

    fn branch(&mut self) -> Result<Op> {
        if self.eat_word("label") {
            self.target()?;
            return Ok(Op::Jump(self.target_list()));
        }
        self.typed_operand()?;
        for _ in 0..2 {
            self.expect(Kind::Comma)?;
            self.label()?;
        }
        Ok(Op::Branch(self.target_list()))
    }

    fn switch(&mut self) -> Result<Op> {
        self.typed_operand()?;
        self.expect(Kind::Comma)?;
        self.label()?;
        self.expect(Kind::LeftBracket)?;
        while !self.eat(Kind::RightBracket) {
            self.typed_operand()?;
            self.expect(Kind::Comma)?;
            self.label()?;
        }
        Ok(Op::Switch(self.target_list()))
    }

    fn phi(&mut self) -> Result<(Op, Type)> {
        let ty = self.ty()?;
        let mut more = self.at(Kind::LeftBracket);
        while more {
            self.expect(Kind::LeftBracket)?;
            self.operand(ty)?;
            self.expect(Kind::Comma)?;
            self.target()?;
            self.expect(Kind::RightBracket)?;
            more = self.more();
        }
        Ok((Op::Phi(self.target_list()), ty))
    }

    fn gep(&mut self) -> Result<(Op, Type)> {
        let source = self.storable_type()?;
        let base = self.next_address()?;
        while self.more() {
            self.typed_operand()?;
        }
        let indices = self.operands[1..].iter().map(|&index| self.body.ty(index));
        Ok((Op::Gep(source), self.module.types.gep_result(base, indices)))
    }

    fn index_path(&mut self, aggregate: Type) -> Result<(Span, Type)> {
        let start = self.token;
        let mut path = SmallVec::<[u32; 4]>::new();
        while self.more() {
            path.push(self.unsigned()?);
        }
        let member = self.module.types.member_at(aggregate, &path).filter(|_| !path.is_empty());
        let member =
            member.ok_or_else(|| self.error_at(start, format!("invalid indices for '{}'", self.show(aggregate))))?;
        Ok((self.body.index_list(&path), member))
    }

    fn shuffle(&mut self) -> Result<(Op, Type)> {
        let types = &self.module.types;
        let [vector, _] = self.typed_operands()?;
        self.expect(Kind::Comma)?;
        let (start, mask) = (self.token, self.typed_constant()?);
        let lane = |index| match mask.member(types, index)?.kind {
            tinsmith_ir::ConstantKind::Int(lane) => Some(lane as u32).filter(|&lane| lane != u32::MAX),
            tinsmith_ir::ConstantKind::Undef | tinsmith_ir::ConstantKind::Poison => Some(u32::MAX),
            _ => None,
        };
        let lanes: Option<Vec<u32>> = match (types.as_vector(mask.ty), vector.is_vector()) {
            (Some((Type::I32, len)), true) => (0..len.into()).map(lane).collect(),
            _ => None,
        };
        let lanes = lanes.ok_or_else(|| self.error_at(start, "invalid shufflevector operands"))?;
        Ok((Op::ShuffleVector(self.body.index_list(&lanes)), types.with_scalar(mask.ty, types.scalar_of(vector))))
    }

    fn alloca(&mut self) -> Result<(Op, Type)> {
        while self.eat_word("inalloca") || self.eat_word("swifterror") {}
        let ty = self.storable_type()?;
        let (mut align, mut space) = (None, 0);
        while self.more() {
            match self.word() {
                "align" => align = self.expect_word("align").and_then(|()| self.alignment()).map(Some)?,
                "addrspace" => space = self.address_space()?,
                _ if self.operands.is_empty() => drop(self.typed_operand()?),
                _ => return Err(self.expected("'align' or metadata")),
            }
        }
        if self.operands.is_empty() {
            self.operands.push(self.body.int(Type::I32, 1));
        }
        Ok((Op::Alloca(ty, align.unwrap_or_else(|| self.module.types.preferred_align(ty))), Type::pointer(space)))
    }

    fn load(&mut self) -> Result<(Op, Type)> {
        let (atomic, volatile) = (self.eat_word("atomic"), self.eat_word("volatile"));
        let ty = self.ty()?;
        self.next_address()?;
        Ok((Op::Load(self.access(ty, atomic, volatile)?), ty))
    }

    fn store(&mut self) -> Result<Op> {
        let (atomic, volatile) = (self.eat_word("atomic"), self.eat_word("volatile"));
        let ty = self.typed_operand()?;
        self.next_address()?;
        Ok(Op::Store(self.access(ty, atomic, volatile)?))
    }

    #[inline]
    fn access(&mut self, ty: Type, atomic: bool, volatile: bool) -> Result<Access> {
        let (scope, ordering) = if atomic { (self.scope()?, Some(self.ordering()?)) } else { Default::default() };
        let align = self.optional_alignment()?.unwrap_or_else(|| self.module.types.abi_align(ty));
        Ok(Access { align, volatile, ordering, scope })
    }

    #[inline]
    fn optional_alignment(&mut self) -> Result<Option<Align>> {
        if let Some(align) = self.eat_numbered(" align ", Align::from_bytes) {
            return Ok(Some(align));
        } else if !self.more() {
            return Ok(None);
        }
        self.expect_word("align")?;
        self.alignment().map(Some)
    }

    fn atomic_alignment(&mut self, ty: Type) -> Result<Align> {
        Ok(self
            .optional_alignment()?
            .or_else(|| Align::from_bytes(self.module.types.store_size(ty)))
            .unwrap_or_default())
    }

    fn scope(&mut self) -> Result<SyncScope> {
        let single = self.eat_word("syncscope") && self.parenthesized(|parser| parser.string())? == "singlethread";
        Ok(if single { SyncScope::SingleThread } else { SyncScope::System })
    }

    fn ordering(&mut self) -> Result<AtomicOrdering> {
        self.keyword("an atomic ordering", AtomicOrdering::from_keyword)
    }
}
