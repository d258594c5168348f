//! Function bodies: blocks, and the names of local values.
//!
//! A value that is used before its definition gets its node at once, and the definition later fills that node in, so
//! no operand is ever patched.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;
use tinsmith_ir::{AttributeSet, Block, Body, DebugRecord, Flags, GlobalId, Op, Position, Type, Value};

use super::lexer::{Kind, Token};
use super::parser::Parser;
use super::{DeferredBody, Result};

#[derive(Clone, Copy, Default)]
enum Local {
    #[default]
    Unknown,
    Value(Value),
    Block(Block),
}

/// A [`Parser`] inside a body.
pub struct FunctionParser<'a> {
    parser: Parser<'a>,
    pub body: Body,
    pub result: Type,
    /// The parts of the instruction being read.
    pub operands: Vec<Value>,
    pub targets: Vec<Block>,
    pub arg_attributes: Vec<AttributeSet>,
    /// Debug records waiting for the next instruction.
    pub records: Vec<DebugRecord>,
    numbered: Vec<Local>,
    /// Numbers from here on are looked up by name, so that a huge one cannot demand a huge table.
    dense_limit: u64,
    named: FxHashMap<Cow<'a, str>, Local>,
    next_number: u64,
    forward_references: Vec<(Local, Token)>,
}

/// What reading an instruction yields besides its operands.
pub struct Parsed {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
}

impl<'a> Deref for FunctionParser<'a> {
    type Target = Parser<'a>;

    fn deref(&self) -> &Parser<'a> {
        &self.parser
    }
}

impl DerefMut for FunctionParser<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.parser
    }
}

pub fn parse(parser: Parser<'_>, function: GlobalId, deferred: &DeferredBody) -> Result<Body> {
    const BYTES_PER_INSTRUCTION: usize = 48;
    let signature = parser.module.types.signature(parser.module[function].value_type);
    let estimate = deferred.braces.len() / BYTES_PER_INSTRUCTION + 2;
    let mut this = FunctionParser {
        parser,
        body: Body::with_capacity(&signature.params, estimate),
        result: signature.result,
        operands: Vec::with_capacity(8),
        targets: Vec::with_capacity(8),
        arg_attributes: Vec::new(),
        records: Vec::new(),
        numbered: vec![Local::Unknown; estimate + signature.params.len()],
        dense_limit: (deferred.braces.len() + signature.params.len()) as u64,
        named: FxHashMap::default(),
        next_number: 0,
        forward_references: Vec::with_capacity(estimate / 4),
    };
    for (&name, argument) in deferred.params.iter().zip(this.body.arguments()) {
        let name = this.defining_name(name)?;
        match std::mem::replace(this.local(name)?, Local::Value(argument)) {
            Local::Unknown => this.keep_name(name, Local::Value(argument)),
            _ => return Err(this.redefinition(name)),
        }
    }
    this.expect(Kind::LeftBrace)?;
    if this.at(Kind::RightBrace) {
        return Err(this.error("function body requires at least one basic block"));
    }
    while !this.at(Kind::RightBrace) && !this.word().starts_with("uselistorder") {
        this.basic_block()?;
    }
    for &token in this.input.names.labels.get(&function).into_iter().flatten() {
        let block = this.block_named(token)?;
        this.body.add_label(block);
    }
    match this.forward_references.iter().find(|(local, _)| !this.is_defined(*local)) {
        Some(&(_, token)) => Err(this.undefined("value", token)),
        None => Ok(this.body),
    }
}

impl<'a> FunctionParser<'a> {
    #[inline]
    fn local(&mut self, name: Token) -> Result<&mut Local> {
        if !matches!(name.kind, Kind::NumberedLocal | Kind::NumberedLabel) {
            let name = self.name_of(name)?;
            return Ok(self.named.entry(name).or_default());
        }
        if name.number >= self.numbered.len() as u64 {
            if name.number >= self.dense_limit {
                return Ok(self.named.entry(format!("\0{}", name.number).into()).or_default());
            }
            self.numbered.resize((2 * name.number + 1).min(self.dense_limit) as usize, Local::Unknown);
        }
        Ok(&mut self.numbered[name.number as usize])
    }

    #[inline]
    fn lookup(&mut self, name: Token) -> Result<Local> {
        self.local(name).copied()
    }

    fn is_defined(&self, local: Local) -> bool {
        match local {
            Local::Unknown => false,
            Local::Value(value) => {
                self.body.block_of(value).is_some() || matches!(self.body.op(value), Op::Argument(_))
            }
            Local::Block(block) => self.body.contains_block(block),
        }
    }

    /// The name of something being defined: the one that was written, or else the next number.
    #[inline]
    fn defining_name(&mut self, written: Option<Token>) -> Result<Token> {
        let name = written.unwrap_or(Token { kind: Kind::NumberedLocal, number: self.next_number, ..self.token });
        if matches!(name.kind, Kind::NumberedLocal | Kind::NumberedLabel) {
            if name.number < self.next_number {
                return Err(self.error_at(name, format!("expected to be numbered '%{}' or greater", self.next_number)));
            }
            self.next_number = name.number + 1;
        }
        Ok(name)
    }

    #[inline]
    fn keep_name(&mut self, name: Token, local: Local) {
        if matches!(name.kind, Kind::Local | Kind::Label) && !self.input.options.discard_names {
            match (name.name(self.text), local) {
                (Some(name), Local::Value(value)) => self.body.set_name(value, &name),
                (Some(name), Local::Block(block)) => self.body.set_block_name(block, &name),
                _ => {}
            }
        }
    }

    #[cold]
    fn redefinition(&self, name: Token) -> tinsmith_ir::Diagnostic {
        let shown = match name.kind {
            Kind::Local | Kind::Label => name.name(self.text).unwrap_or_default(),
            _ => name.number.to_string().into(),
        };
        self.error_at(name, format!("'%{shown}' is defined twice, or used both as a value and as a block"))
    }

    #[cold]
    fn type_mismatch(&self, name: Token, actual: Type, expected: Type) -> tinsmith_ir::Diagnostic {
        let (actual, expected) = (self.show(actual), self.show(expected));
        self.error_at(
            name,
            format!("'{}' defined with type '{actual}' but expected '{expected}'", name.text(self.text)),
        )
    }

    fn basic_block(&mut self) -> Result<()> {
        let label = matches!(self.token.kind, Kind::Label | Kind::NumberedLabel).then(|| self.take());
        let name = self.defining_name(label)?;
        let block = match self.lookup(name)? {
            Local::Unknown => self.body.create_block(),
            Local::Block(block) if !self.body.contains_block(block) => block,
            _ => return Err(self.redefinition(name)),
        };
        *self.local(name)? = Local::Block(block);
        self.keep_name(name, Local::Block(block));
        self.body.append_block(block);
        while !self.statement(block)? {}
        Ok(())
    }

    /// Reads an instruction or a debug record, and returns whether it ends the block.
    fn statement(&mut self, block: Block) -> Result<bool> {
        let start = self.token;
        let name = match start.kind {
            Kind::Record => return self.debug_record().map(|()| false),
            Kind::Local | Kind::NumberedLocal => self.skip_assignment().map(|()| Some(start))?,
            _ => None,
        };
        self.operands.clear();
        self.targets.clear();
        let Some(Parsed { op, ty, flags }) = self.instruction()? else { return Ok(false) };
        let inst = match name {
            None if ty.is_void() => self.body.create(op, ty, &self.operands),
            Some(name) if ty.is_void() => {
                return Err(self.error_at(name, "instructions returning void cannot have a name"));
            }
            _ => self.define_value(name, op, ty)?,
        };
        self.body.set_flags(inst, flags);
        self.body.set_position(inst, Position(start.start));
        self.body.append(block, inst);
        let names = &self.input.names;
        if let Some(location) = self.eat_numbered(" !dbg !", |number| names.metadata_id(number)) {
            self.body.set_debug_location(inst, Some(location));
        }
        // The comma before the first attachment may have been taken in the search for more operands.
        while self.eat(Kind::Comma) || self.at(Kind::MetadataName) {
            let attachment = self.attachment()?;
            self.body.attach(inst, attachment);
        }
        if !self.records.is_empty() {
            self.records.drain(..).for_each(|record| self.body.add_debug_record(inst, record));
        }
        Ok(op.is_terminator())
    }

    #[inline]
    fn define_value(&mut self, name: Option<Token>, op: Op, ty: Type) -> Result<Value> {
        let name = self.defining_name(name)?;
        let value = match self.lookup(name)? {
            Local::Unknown => self.body.create(op, ty, &self.operands),
            Local::Value(value) if !self.is_defined(Local::Value(value)) => {
                if self.body.ty(value) != ty {
                    return Err(self.type_mismatch(name, ty, self.body.ty(value)));
                }
                self.body.redefine(value, op, ty, &self.operands);
                value
            }
            _ => return Err(self.redefinition(name)),
        };
        *self.local(name)? = Local::Value(value);
        self.keep_name(name, Local::Value(value));
        Ok(value)
    }

    /// A value that must have type `ty`.
    pub fn value(&mut self, ty: Type) -> Result<Value> {
        let token = self.token;
        match token.kind {
            Kind::Local | Kind::NumberedLocal => {
                self.advance();
                match self.lookup(token)? {
                    Local::Value(value) if self.body.ty(value) == ty => Ok(value),
                    Local::Value(value) => Err(self.type_mismatch(token, self.body.ty(value), ty)),
                    Local::Block(_) => Err(self.type_mismatch(token, Type::LABEL, ty)),
                    Local::Unknown => {
                        let value = self.body.create(Op::Unreachable, ty, &[]);
                        *self.local(token)? = Local::Value(value);
                        self.forward_references.push((Local::Value(value), token));
                        Ok(value)
                    }
                }
            }
            Kind::Integer if ty.int_bits().is_some_and(|bits| bits <= 64) => {
                self.advance();
                Ok(self.body.int(ty, token.number))
            }
            Kind::Global if ty.is_pointer() => self.global().map(|global| self.body.global(global, ty)),
            _ => self.constant(ty).map(|constant| self.body.constant(constant)),
        }
    }

    /// Reads a value of type `ty` into the operands.
    #[inline]
    pub fn operand(&mut self, ty: Type) -> Result<()> {
        self.value(ty).map(|value| self.operands.push(value))
    }

    /// Reads a type and a value into the operands, and returns the type.
    pub fn typed_operand(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.operand(ty)?;
        Ok(ty)
    }

    /// Reads a comma and a typed operand, which is most likely a numbered pointer.
    #[inline]
    pub fn next_address(&mut self) -> Result<Type> {
        let pointer = |number| match self.numbered.get(number as usize)? {
            &Local::Value(value) if self.body.ty(value) == Type::pointer(0) => Some(value),
            _ => None,
        };
        if let Some(value) = self.parser.eat_numbered(" ptr %", pointer) {
            self.operands.push(value);
            return Ok(Type::pointer(0));
        }
        self.expect(Kind::Comma)?;
        self.typed_operand()
    }

    fn block_named(&mut self, name: Token) -> Result<Block> {
        match self.lookup(name)? {
            Local::Block(block) => Ok(block),
            Local::Value(_) => Err(self.error_at(name, format!("'{}' is not a basic block", name.text(self.text)))),
            Local::Unknown => {
                let block = self.body.create_block();
                *self.local(name)? = Local::Block(block);
                self.forward_references.push((Local::Block(block), name));
                Ok(block)
            }
        }
    }

    /// Reads `%block` into the targets.
    pub fn target(&mut self) -> Result<()> {
        if !matches!(self.token.kind, Kind::Local | Kind::NumberedLocal) {
            return Err(self.expected("a basic block"));
        }
        let name = self.take();
        self.block_named(name).map(|block| self.targets.push(block))
    }

    /// Reads `label %block` into the targets.
    pub fn label(&mut self) -> Result<()> {
        self.expect_word("label")?;
        self.target()
    }

    /// Parses `open item, item, ... close`.
    #[inline]
    pub fn delimited(&mut self, open: Kind, close: Kind, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(open)?;
        let mut more = !self.at(close);
        while more {
            item(self)?;
            more = self.eat(Kind::Comma);
        }
        self.expect(close)
    }
}
