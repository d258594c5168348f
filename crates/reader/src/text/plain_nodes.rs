//! Reads metadata definitions that are spelled as LLVM prints them, without making tokens.
//!
//! With debug information they are most of a file. Anything unusual, every mistake included, gives `None`, and the general
//! reader starts the definition again.

use tinsmith_ir::debug::SourceLocation;
use tinsmith_ir::{Metadata, MetadataId, MetadataNode};

use super::Input;

/// Room for this many spares most debug nodes a second allocation.
const USUAL_FIELDS: usize = 7;

struct Cursor<'a> {
    input: &'a Input,
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    /// Starts at the node in the definition of `id`, and says whether that is distinct.
    #[inline(always)]
    fn of(input: &'a Input, id: MetadataId) -> Option<(Self, bool)> {
        let at = input.names.metadata[id.as_u32() as usize].1 as usize + 1;
        let mut cursor = Self { input, bytes: input.text.as_bytes(), at };
        cursor.number()?;
        cursor.expect(b" = ")?;
        let is_distinct = cursor.eat(b"distinct ");
        Some((cursor, is_distinct))
    }

    #[inline(always)]
    fn peek(&self) -> u8 {
        self.bytes.get(self.at).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn eat<const N: usize>(&mut self, text: &[u8; N]) -> bool {
        let is_next = self.bytes.get(self.at..).and_then(<[u8]>::first_chunk) == Some(text);
        self.at += if is_next { N } else { 0 };
        is_next
    }

    #[inline(always)]
    fn expect<const N: usize>(&mut self, text: &[u8; N]) -> Option<()> {
        self.eat(text).then_some(())
    }

    #[inline(always)]
    fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> Option<&'a str> {
        let start = self.at;
        self.at += self.bytes.get(start..)?.iter().position(|&byte| !accepts(byte))?;
        self.input.text.get(start..self.at)
    }

    #[inline(always)]
    fn number(&mut self) -> Option<u64> {
        let (start, mut value) = (self.at, 0_u64);
        while let digit @ 0..=9 = self.peek().wrapping_sub(b'0') {
            (self.at, value) = (self.at + 1, value.wrapping_mul(10).wrapping_add(digit.into()));
        }
        (1..=u64::MAX.ilog10() as usize).contains(&(self.at - start)).then_some(value)
    }

    #[inline(always)]
    fn reference(&mut self) -> Option<MetadataId> {
        self.expect(b"!")?;
        self.input.names.metadata_id(self.number()?)
    }

    #[inline(always)]
    fn word(&mut self) -> Option<&'a str> {
        self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    }

    #[inline(always)]
    fn field(&mut self) -> Option<Metadata> {
        let start = self.at;
        Some(match self.peek() {
            b'!' => Metadata::Node(self.reference()?),
            b'0'..=b'9' => Metadata::Number { magnitude: self.number()?.into(), negative: false },
            b'"' => {
                self.at += 1;
                let text = self.take_while(|byte| byte != b'"' && byte != b'\\')?;
                self.expect(b"\"").map(|()| Metadata::String(text.as_bytes().into()))?
            }
            b'A'..=b'Z' => {
                while !self.word()?.is_empty() && self.eat(b" | ") {}
                Metadata::Words(self.input.text.get(start..self.at).filter(|words| !words.ends_with(' '))?.into())
            }
            _ => match self.word()? {
                "null" => Metadata::Null,
                truth @ ("true" | "false") => Metadata::Words(truth.into()),
                _ => return None,
            },
        })
    }
}

/// The node `id`.
pub fn node(input: &Input, id: MetadataId) -> Option<MetadataNode> {
    let (mut cursor, distinct) = Cursor::of(input, id)?;
    let mut node = MetadataNode { distinct, ..MetadataNode::default() };
    if cursor.eat(b"!{") {
        while !cursor.eat(b"}") {
            (node.operands.is_empty() || cursor.eat(b", ")).then_some(())?;
            node.operands.push(if cursor.eat(b"null") { Metadata::Null } else { Metadata::Node(cursor.reference()?) });
        }
    } else {
        cursor.expect(b"!")?;
        node.kind = cursor.word().filter(|kind| kind.starts_with("DI"))?.into();
        (node.names, node.operands) = (Vec::with_capacity(USUAL_FIELDS), Vec::with_capacity(USUAL_FIELDS));
        cursor.expect(b"(")?;
        while !cursor.eat(b")") {
            (node.operands.is_empty() || cursor.eat(b", ")).then_some(())?;
            node.names
                .push(cursor.take_while(|byte| byte.is_ascii_alphabetic()).filter(|name| !name.is_empty())?.into());
            cursor.expect(b": ")?;
            node.operands.push(cursor.field()?);
        }
    }
    // The next definition follows, so nothing stray does.
    let next = input.names.metadata.get(id.as_u32() as usize + 1)?.1 as usize;
    (cursor.eat(b"\n") && cursor.at == next).then_some(node)
}

/// The `DILocation` `id`, without building its node.
pub fn location(input: &Input, id: MetadataId) -> Option<SourceLocation> {
    let (mut cursor, _) = Cursor::of(input, id)?;
    cursor.expect(b"!DILocation(line: ")?;
    let line = cursor.number()?.try_into().ok()?;
    let column = if cursor.eat(b", column: ") { cursor.number()?.try_into().ok()? } else { 0 };
    cursor.expect(b", scope: ")?;
    let scope = cursor.reference()?;
    let inlined_at = if cursor.eat(b", inlinedAt: ") { Some(cursor.reference()?) } else { None };
    (cursor.eat(b")") || cursor.eat(b", atomGroup: ")).then_some(SourceLocation { line, column, scope, inlined_at })
}
