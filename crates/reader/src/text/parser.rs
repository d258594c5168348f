//! The cursor that every part of the grammar shares: one token of lookahead, and errors that point at it.

use std::borrow::Cow;

use tinsmith_ir::{Align, Diagnostic, Flags, GlobalId, MAX_NESTING, Module, Type, print};

use super::lexer::{self, Kind, Token};
use super::{Input, Result};

pub struct Parser<'a> {
    pub input: &'a Input,
    pub module: &'a Module,
    pub text: &'a str,
    /// The next token, not yet consumed.
    pub token: Token,
    depth: u32,
}

impl<'a> Parser<'a> {
    pub fn new(input: &'a Input, module: &'a Module, offset: u32) -> Self {
        Parser { input, module, text: &input.text, token: lexer::next(input.text.as_bytes(), offset), depth: 0 }
    }

    /// Consumes the next token.
    #[inline(never)]
    pub fn advance(&mut self) {
        match lexer::next_plain(self.text.as_bytes(), self.token.end) {
            Ok(token) => self.token = token,
            Err(_) => self.advance_by_search(),
        }
    }

    #[inline(never)]
    fn advance_by_search(&mut self) {
        self.token = self.peek();
    }

    /// Whether the text after the next token starts with `spelled`.
    #[inline]
    pub fn is_followed_by(&self, spelled: &str) -> bool {
        self.text.as_bytes()[self.token.end as usize..].starts_with(spelled.as_bytes())
    }

    /// Consumes the next token and `spelled`, if the text goes on with just that. It spares the lexer the commonest
    /// phrases; `spelled` must end where a token does.
    #[inline]
    pub fn skip_with(&mut self, spelled: &str) -> bool {
        let found = self.is_followed_by(spelled);
        if found {
            self.token.end += spelled.len() as u32;
            self.advance();
        }
        found
    }

    /// Consumes a comma, `spelled` and a number, if the text goes on with just those and `meaning` accepts the number.
    /// Most instructions end in such phrases.
    #[inline(always)]
    pub fn eat_numbered<T>(&mut self, spelled: &str, meaning: impl FnOnce(u64) -> Option<T>) -> Option<T> {
        if !self.at(Kind::Comma) || !self.is_followed_by(spelled) {
            return None;
        }
        let (text, start) = (self.text.as_bytes(), self.token.end as usize + spelled.len());
        let (end, number) = lexer::digits(text, start);
        let is_whole = (1..lexer::MAX_DIGITS).contains(&(end - start)) && matches!(text.get(end), Some(b',' | b'\n'));
        let found = is_whole.then_some(number).and_then(meaning)?;
        self.token.end = end as u32;
        // A comma is by far the likeliest token, and is known without the lexer.
        if text[end] == b',' {
            (self.token.start, self.token.end) = (end as u32, end as u32 + 1);
        } else {
            self.advance();
        }
        Some(found)
    }

    /// Consumes and returns the next token.
    #[inline]
    pub fn take(&mut self) -> Token {
        let token = self.token;
        self.advance();
        token
    }

    /// The token after the next one.
    pub fn peek(&self) -> Token {
        lexer::next(self.text.as_bytes(), self.token.end)
    }

    #[inline]
    pub fn at(&self, kind: Kind) -> bool {
        self.token.kind == kind
    }

    /// The next token if it is a word, and otherwise the empty string.
    #[inline]
    pub fn word(&self) -> &'a str {
        if self.at(Kind::Word) { self.token.text(self.text) } else { "" }
    }

    #[inline]
    pub fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.word() == word && self.eat(Kind::Word)
    }

    /// Consumes the next token if it is a word that `lookup` knows.
    #[inline]
    pub fn eat_keyword<T>(&mut self, lookup: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let found = if self.at(Kind::Word) { lookup(self.word())? } else { return None };
        self.advance();
        Some(found)
    }

    #[inline]
    pub fn keyword<T>(&mut self, what: &str, lookup: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        self.eat_keyword(lookup).ok_or_else(|| self.expected(what))
    }

    #[inline]
    pub fn expect(&mut self, kind: Kind) -> Result<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.expected(describe(kind))) }
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_word(word)) }
    }

    #[cold]
    fn expected_word(&self, word: &str) -> Diagnostic {
        self.expected(&format!("'{word}'"))
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.input.error(self.token.start, message)
    }

    #[cold]
    pub fn error_at(&self, token: Token, message: impl Into<String>) -> Diagnostic {
        self.input.error(token.start, message)
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Diagnostic {
        self.error(format!("expected {what}"))
    }

    /// `ty` as text, for a message.
    #[cold]
    pub fn show(&self, ty: Type) -> String {
        print::type_name(&self.module.types, ty)
    }

    /// Runs `parse` one level deeper in the input's nesting.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self.error(format!("nesting is deeper than the limit of {MAX_NESTING}")));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Parses `item, item, ...` up to and including `close`.
    #[inline]
    pub fn list(&mut self, close: Kind, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if !self.at(close) {
            item(self)?;
            while self.eat(Kind::Comma) {
                item(self)?;
            }
        }
        self.expect(close)
    }

    pub fn parenthesized<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Kind::LeftParen)?;
        let inside = parse(self)?;
        self.expect(Kind::RightParen)?;
        Ok(inside)
    }

    /// Consumes a parenthesised group whatever it holds, and returns the offset after it.
    pub fn skip_parentheses(&mut self) -> Result<u32> {
        self.expect(Kind::LeftParen)?;
        let mut depth = 1;
        loop {
            match self.token.kind {
                Kind::End | Kind::Invalid | Kind::RightBrace => return Err(self.expected("')'")),
                Kind::RightParen if depth == 1 => return Ok(self.take().end),
                Kind::RightParen => depth -= 1,
                Kind::LeftParen => depth += 1,
                _ => {}
            }
            self.advance();
        }
    }

    /// A non-negative integer that fits in `T`.
    #[inline]
    pub fn unsigned<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let value = match self.token.kind {
            Kind::Integer if self.text.as_bytes()[self.token.start as usize] != b'-' => Some(self.token.number),
            Kind::Number => self.token.text(self.text).parse().ok(),
            _ if let Some(digits) = self.word().strip_prefix("u0x") => u64::from_str_radix(digits, 16).ok(),
            _ => return Err(self.expected("an unsigned integer")),
        };
        let value =
            value.and_then(|value| value.try_into().ok()).ok_or_else(|| self.error("the number is out of range"))?;
        self.advance();
        Ok(value)
    }

    #[inline]
    pub fn alignment(&mut self) -> Result<Align> {
        let token = self.token;
        Align::from_bytes(self.unsigned()?)
            .ok_or_else(|| self.error_at(token, "alignment is not a power of two up to 2^32"))
    }

    /// An optional `addrspace(N)`.
    #[inline]
    pub fn address_space(&mut self) -> Result<u32> {
        if !self.eat_word("addrspace") {
            return Ok(0);
        }
        self.parenthesized(|parser| match (parser.token, parser.eat(Kind::String)) {
            (_, true) => Ok(0),
            (token, false) => match parser.unsigned()? {
                space @ ..0x100_0000 => Ok(space),
                _ => Err(parser.error_at(token, "address space is not a 24-bit integer")),
            },
        })
    }

    /// Any of the `allowed` flags.
    #[inline]
    pub fn flags(&mut self, allowed: Flags) -> Flags {
        let mut flags = Flags::empty();
        // What follows the flags is most often this type.
        let lookup =
            |word: &str| (word != "ptr").then(|| Flags::from_keyword(word))?.filter(|it| allowed.contains(*it));
        while let Some(flag) = self.eat_keyword(lookup) {
            flags |= flag;
        }
        flags
    }

    /// The text of a name or string token.
    #[inline]
    pub fn name_of(&self, token: Token) -> Result<Cow<'a, str>> {
        token.name(self.text).ok_or_else(|| self.error_at(token, "names must be UTF-8"))
    }

    pub fn string(&mut self) -> Result<String> {
        let token = self.token;
        self.expect(Kind::String)?;
        Ok(self.name_of(token)?.into_owned())
    }

    pub fn bytes(&mut self) -> Result<Box<[u8]>> {
        let quoted = self.token.text(self.text);
        self.expect(Kind::String)?;
        Ok(lexer::unescape(&quoted[1..quoted.len() - 1]).into())
    }

    /// The global that `token` names.
    #[inline]
    pub fn find_global(&self, token: Token) -> Option<GlobalId> {
        match token.kind {
            Kind::Global => self.module.find(&token.name(self.text)?),
            Kind::NumberedGlobal => self.input.names.numbered_globals.get(&token.number).copied(),
            _ => None,
        }
    }

    #[inline]
    pub fn global(&mut self) -> Result<GlobalId> {
        let token = self.take();
        self.find_global(token).ok_or_else(|| match token.kind {
            Kind::Global | Kind::NumberedGlobal => self.undefined("value", token),
            _ => self.error_at(token, "expected a global"),
        })
    }

    #[cold]
    pub fn undefined(&self, what: &str, token: Token) -> Diagnostic {
        self.error_at(token, format!("use of undefined {what} '{}'", token.text(self.text)))
    }
}

fn describe(kind: Kind) -> &'static str {
    match kind {
        Kind::Comma => "','",
        Kind::Equals => "'='",
        Kind::Exclaim => "'!'",
        Kind::LeftParen => "'('",
        Kind::RightParen => "')'",
        Kind::LeftBracket => "'['",
        Kind::RightBracket => "']'",
        Kind::LeftBrace => "'{'",
        Kind::RightBrace => "'}'",
        Kind::Less => "'<'",
        Kind::Greater => "'>'",
        Kind::String => "a string",
        Kind::Comdat => "a comdat name",
        Kind::AttributeGroup => "an attribute group number",
        Kind::MetadataName => "a metadata name",
        _ => "another token",
    }
}
