//! Attributes and calling conventions.

use tinsmith_ir::{Attr, Attribute, AttributeSet, CallingConvention, MemoryEffects, TypeAttr};

use super::Result;
use super::lexer::Kind;
use super::parser::Parser;
use crate::upgrade;

impl Parser<'_> {
    #[inline]
    pub fn calling_convention(&mut self) -> Result<CallingConvention> {
        if self.eat_word("cc") {
            return self.unsigned().map(CallingConvention);
        }
        let numbered = |word: &str| word.strip_prefix("cc")?.parse().ok().map(CallingConvention);
        Ok(self
            .eat_keyword(|word| CallingConvention::from_keyword(word).or_else(|| numbered(word)))
            .unwrap_or_default())
    }

    /// The attributes of a parameter, an argument or a result.
    #[inline]
    pub fn value_attributes(&mut self) -> Result<AttributeSet> {
        let mut set = AttributeSet::EMPTY;
        while matches!(self.token.kind, Kind::Word | Kind::String) && self.attribute(&mut set)? {}
        Ok(set)
    }

    /// The attributes of a function or a call, with references to groups.
    #[inline]
    pub fn function_attributes(&mut self) -> Result<AttributeSet> {
        let mut set = AttributeSet::EMPTY;
        loop {
            if self.at(Kind::AttributeGroup) {
                // LLVM reads a group that is never defined as empty.
                let group = self.input.names.attribute_groups.get(&self.take().number);
                set.merge(group.unwrap_or(&AttributeSet::EMPTY));
            } else if upgrade::memory_attribute(&mut set, self.word()) {
                self.advance();
            } else if self.word() == "align" && self.peek().kind != Kind::Equals
                || !matches!(self.token.kind, Kind::Word | Kind::String)
                || !self.attribute(&mut set)?
            {
                return Ok(set);
            }
        }
    }

    /// Adds the next attribute to `set`, or returns false if there is none.
    fn attribute(&mut self, set: &mut AttributeSet) -> Result<bool> {
        let start = self.token;
        let attribute = match self.word() {
            "" => {
                let key = self.string()?.into();
                Attribute::String { key, value: if self.eat(Kind::Equals) { self.string()?.into() } else { "".into() } }
            }
            "ptr" | "void" => return Ok(false),
            "align" => Attribute::Align(self.attribute_value(Self::alignment)?),
            "alignstack" => Attribute::AlignStack(self.attribute_value(Self::alignment)?),
            "dereferenceable" => Attribute::Dereferenceable(self.attribute_value(Self::unsigned)?),
            "memory" => Attribute::Memory(self.attribute_value(Self::memory_effects)?),
            "range" => match self.attribute_value(Self::range)? {
                Some(range) => range,
                None => return Ok(true),
            },
            "nocapture" | "uwtable" | "dead_on_return" if self.peek().kind != Kind::LeftParen => {
                set.insert(Attr::from_keyword(self.take().text(self.text)).unwrap_or(Attr::NoCapture));
                return Ok(true);
            }
            "captures"
            | "uwtable"
            | "dead_on_return"
            | "initializes"
            | "dereferenceable_or_null"
            | "nofpclass"
            | "allocsize"
            | "allockind"
            | "vscale_range" => {
                self.advance();
                let spelled = &self.text[start.start as usize..self.skip_parentheses()? as usize];
                match Attr::from_keyword(spelled) {
                    Some(attr) => {
                        set.insert(attr);
                        return Ok(true);
                    }
                    None => Attribute::Verbatim(spelled.into()),
                }
            }
            word => match (Attr::from_keyword(word), TypeAttr::from_keyword(word)) {
                (Some(attr), _) => {
                    self.advance();
                    set.insert(attr);
                    return Ok(true);
                }
                (_, Some(attr)) => Attribute::Type(attr, self.attribute_value(Self::any_type)?),
                _ => return Ok(false),
            },
        };
        set.set(attribute);
        Ok(true)
    }

    /// `name(value)`, `name=value` or `name value`.
    fn attribute_value<T>(&mut self, value: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.advance();
        if self.at(Kind::LeftParen) {
            return self.parenthesized(value);
        }
        self.eat(Kind::Equals);
        value(self)
    }

    /// `None` for a type wider than 64 bits: the hint is dropped.
    fn range(&mut self) -> Result<Option<Attribute>> {
        let low = self.typed_constant()?;
        self.expect(Kind::Comma)?;
        let (ty, high) = (low.ty, self.constant(low.ty)?);
        Ok(low.as_int().zip(high.as_int()).map(|(low, high)| Attribute::Range { ty, low, high }))
    }

    fn memory_effects(&mut self) -> Result<MemoryEffects> {
        let mut bits = 0;
        loop {
            let mut locations = MemoryEffects::READ.bits();
            if self.at(Kind::Label) {
                let name = self.name_of(self.token)?;
                // `target_mem` stands for all the locations that are numbered so.
                let named = |location: &str| location == name || name == "target_mem" && location.starts_with(&*name);
                let bit = |(index, location): (usize, &&str)| u16::from(named(location)) << (2 * index);
                locations = MemoryEffects::LOCATIONS.iter().enumerate().map(bit).sum();
                if locations == 0 {
                    return Err(self.expected("a memory location"));
                }
                self.advance();
            }
            let mode = self.keyword("'none', 'read', 'write' or 'readwrite'", |word| {
                MemoryEffects::MODES.iter().position(|mode| *mode == word)
            })?;
            bits = bits & !(locations * 3) | (locations * mode as u16);
            if !self.eat(Kind::Comma) {
                return Ok(MemoryEffects::from_bits_retain(bits));
            }
        }
    }
}
