//! Splits a file into its top-level entities without parsing them.
//!
//! An entity starts at `name =` or at one of a few keywords, and runs to the start of the next. Braces and one-line
//! metadata definitions, which are most of a file, are skipped without being split into tokens.

use std::ops::Range;

use memchr::{memchr, memchr2, memchr3, memmem, memrchr};

use super::lexer::{self, Kind, Token};
use super::{Input, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntityKind {
    /// `target`, `source_filename` or `module asm`.
    Property,
    Type,
    Comdat,
    AttributeGroup,
    Variable,
    Function,
    NamedMetadata,
    /// Use-list orders and summaries, which mean nothing to code generation.
    Ignored,
}

#[derive(Clone, Debug)]
pub struct Entity {
    pub kind: EntityKind,
    pub start: u32,
    /// The offset of the first token after the entity.
    pub end: u32,
    /// The token that names it.
    pub name: Token,
    /// The last brace group: a definition's body.
    pub braces: Range<u32>,
}

#[derive(Debug, Default)]
pub struct Outline {
    pub entities: Vec<Entity>,
    /// The number and offset of each numbered metadata definition.
    pub metadata: Vec<(u32, u32)>,
    /// The longest run of those that is known to mention no global.
    pub without_globals: Range<usize>,
}

pub fn outline(input: &Input) -> Result<Outline> {
    let text = input.text.as_bytes();
    let mut outline = Outline::default();
    let mut open: Option<Entity> = None;
    let mut token = lexer::next(text, 0);
    if token.kind != Kind::End && classify(input, token).is_none() {
        return Err(input.error(token.start, "expected top-level entity"));
    }
    loop {
        let starts = classify(input, token);
        if (starts.is_some() || token.kind == Kind::End)
            && let Some(entity) = open.take()
        {
            outline.entities.push(Entity { end: token.start, ..entity });
        }
        let mut resume = token.end;
        match (token.kind, starts, &mut open) {
            (Kind::End, ..) => return Ok(outline),
            (Kind::Invalid, ..) if text[token.start as usize] == b'"' => {
                return Err(input.error(token.start, "end of file in string constant"));
            }
            (Kind::NumberedMetadata, Some(_), _) => {
                let number =
                    token.number.try_into().map_err(|_| input.error(token.start, "metadata number is too large"))?;
                outline.metadata.push((number, token.start));
                resume = lexer::next(text, token.end).end;
                let first = resume as usize;
                // Each definition that is plainly one whole line brings the next into view.
                while let Some(next) = next_metadata_line(text, resume as usize) {
                    let Some((number, after_equals)) = plain_definition(text, next) else {
                        resume = next as u32;
                        break;
                    };
                    outline.metadata.push((number, next as u32));
                    resume = after_equals as u32;
                }
                if resume as usize - first > outline.without_globals.len() {
                    outline.without_globals = first..resume as usize;
                }
            }
            (_, Some(kind), _) => open = Some(Entity { kind, start: token.start, end: 0, name: token, braces: 0..0 }),
            (Kind::LeftBrace, _, entity) => {
                let unclosed = || input.error(token.start, "this '{' is never closed");
                resume = closing_brace(text, token.end as usize).ok_or_else(unclosed)? as u32;
                entity.iter_mut().for_each(|entity| entity.braces = token.start..resume);
            }
            (Kind::Global | Kind::NumberedGlobal, _, Some(entity)) if entity.name.kind == Kind::Word => {
                entity.name = token
            }
            _ => {}
        }
        token = lexer::next(text, resume);
    }
}

/// The kind of entity that `token` starts, if it starts one.
pub fn classify(input: &Input, token: Token) -> Option<EntityKind> {
    let following = || lexer::next(input.text.as_bytes(), token.end).kind;
    let assigned = match token.kind {
        Kind::Word => {
            return match token.text(&input.text) {
                "define" | "declare" => Some(EntityKind::Function),
                "attributes" => Some(EntityKind::AttributeGroup),
                "source_filename" | "module" => Some(EntityKind::Property),
                "target" if following() == Kind::Word => Some(EntityKind::Property),
                "uselistorder" | "uselistorder_bb" => Some(EntityKind::Ignored),
                _ => None,
            };
        }
        Kind::Local | Kind::NumberedLocal => EntityKind::Type,
        Kind::Global | Kind::NumberedGlobal => EntityKind::Variable,
        Kind::Comdat => EntityKind::Comdat,
        Kind::MetadataName => EntityKind::NamedMetadata,
        Kind::NumberedMetadata | Kind::Summary => EntityKind::Ignored,
        _ => return None,
    };
    (following() == Kind::Equals).then_some(assigned)
}

/// Where the next line starts, if it starts with `!` and the rest of this one is plainly one whole node.
fn next_metadata_line(text: &[u8], offset: usize) -> Option<usize> {
    let rest = &text[offset..];
    let length = memchr3(b'\n', b'=', b'@', rest)?;
    matches!((rest[..length].trim_ascii_end(), &rest[length..]), ([.., b')' | b'}'], [b'\n', b'!', ..]))
        .then_some(offset + length + 1)
}

/// The number in `!12 =` at `offset`, and the offset after that.
fn plain_definition(text: &[u8], offset: usize) -> Option<(u32, usize)> {
    let (end, number) = lexer::digits(text, offset + 1);
    let is_plain = (1..u32::MAX.ilog10() as usize).contains(&(end - offset - 1)) && text[end..].starts_with(b" =");
    is_plain.then_some((number as u32, end + 2))
}

/// The offset after the `}` that closes a group whose contents start at `offset`.
pub fn closing_brace(text: &[u8], mut offset: usize) -> Option<usize> {
    let mut depth = 1;
    loop {
        let mut found = offset + memchr3(b'{', b'}', b'"', &text[offset..])?;
        found = memchr(b'/', &text[offset..found]).map_or(found, |slash| offset + slash);
        // Line comments are too frequent to stop at, so look back to see whether this is in one.
        if memchr::memrchr3(b';', b'\n', b'\r', &text[offset..found]).is_some_and(|mark| text[offset + mark] == b';') {
            offset = found + memchr2(b'\n', b'\r', &text[found..])?;
            continue;
        }
        offset = found + 1;
        match text[found] {
            b'"' => offset = lexer::string_end(text, found)?,
            b'/' => offset = lexer::comment_end(text, found).unwrap_or(offset),
            b'{' => depth += 1,
            _ if depth == 1 => return Some(offset),
            _ => depth -= 1,
        }
    }
}

/// The tokens that start with `prefix` and that `wanted` accepts, outside `skipped`, one-line strings and comments.
pub fn find_tokens(
    text: &[u8],
    skipped: &Range<usize>,
    prefix: &str,
    mut wanted: impl FnMut(Token) -> bool,
) -> Vec<Token> {
    let mut found = Vec::new();
    // Lexing has shown that no string or comment is open here.
    let mut clean = 0;
    let finder = memmem::Finder::new(prefix);
    let later = finder.find_iter(&text[skipped.end..]).map(|hit| skipped.end + hit);
    for hit in finder.find_iter(&text[..skipped.start]).chain(later) {
        if hit < clean || !wanted(lexer::next(text, hit as u32)) {
            continue;
        }
        let line = memrchr(b'\n', &text[clean..hit]).map_or(clean, |newline| clean + newline);
        let mut token = lexer::next(text, line as u32);
        while (token.end as usize) <= hit {
            token = lexer::next(text, token.end);
        }
        if token.start as usize == hit {
            found.push(token);
        }
        clean = token.start as usize;
    }
    found
}
