//! Tokens. A token is a kind and a range of the text; only numbers are decoded here.

use std::borrow::Cow;

use memchr::{memchr, memmem};

/// It fills a word, so that a [`Token`] has no padding: copying a byte along with its padding stalls the processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub enum Kind {
    End,
    Invalid,
    /// A keyword or another bare word.
    Word,
    /// `i32`; the width is in `number`.
    IntType,
    /// A decimal integer that fits in 64 bits, wrapped into `number`.
    Integer,
    /// Any other number: long, hexadecimal or floating-point.
    Number,
    String,
    /// `name:` or `"name":`
    Label,
    /// `12:`
    NumberedLabel,
    /// `%name`
    Local,
    /// `%12`
    NumberedLocal,
    /// `@name`
    Global,
    /// `@12`
    NumberedGlobal,
    /// `$name`
    Comdat,
    /// `!name`
    MetadataName,
    /// `!12`
    NumberedMetadata,
    /// `#12`
    AttributeGroup,
    /// `#dbg_value`
    Record,
    /// `^12`
    Summary,
    Exclaim,
    Comma,
    Equals,
    Star,
    Bar,
    LeftParen,
    RightParen,
    LeftBracket,
    RightBracket,
    LeftBrace,
    RightBrace,
    Less,
    Greater,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
    pub number: u64,
}

const IS_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
        byte += 1;
    }
    table
};

#[inline(always)]
fn byte_at(text: &[u8], offset: usize) -> u8 {
    text.get(offset).copied().unwrap_or(0)
}

/// How many of the bytes of `word`, from the lowest, are small letters.
#[inline(always)]
fn leading_letters(word: u64) -> usize {
    const EACH: u64 = u64::MAX / 0xff;
    // A sum sets the top bit of each byte that is at least `bound`.
    let reaches = |bound: u8| (word & (0x7f * EACH)) + u64::from(0x80 - bound) * EACH;
    let letters = reaches(b'a') & !reaches(b'z' + 1) & !word;
    (!letters & (0x80 * EACH)).trailing_zeros() as usize / 8
}

#[inline(always)]
fn name_end(text: &[u8], mut offset: usize) -> usize {
    // Where a word ends cannot be predicted, so its first letters are counted without a branch.
    if let Some(&bytes) = text.get(offset..).and_then(<[u8]>::first_chunk) {
        offset += leading_letters(u64::from_le_bytes(bytes));
    }
    while IS_NAME[byte_at(text, offset) as usize] {
        offset += 1;
    }
    offset
}

/// The end and the value of a run of digits. The value is right for up to 19 of them.
#[inline(always)]
pub fn digits(text: &[u8], mut offset: usize) -> (usize, u64) {
    let mut value = 0u64;
    while let digit @ 0..=9 = byte_at(text, offset).wrapping_sub(b'0') {
        value = value.wrapping_mul(10).wrapping_add(digit.into());
        offset += 1;
    }
    (offset, value)
}

/// What lies between two instructions.
const INDENTED_LINE: &[u8] = b"\n  ";
pub const MAX_DIGITS: usize = 19;

/// The offset after the string whose opening quote is at `offset`. Strings have no escaped quotes.
pub fn string_end(text: &[u8], offset: usize) -> Option<usize> {
    memchr(b'"', &text[offset + 1..]).map(|length| offset + length + 2)
}

/// The offset after the comment that starts at `offset`.
pub fn comment_end(text: &[u8], offset: usize) -> Option<usize> {
    match &text[offset..] {
        [b';', rest @ ..] => Some(memchr::memchr2(b'\n', b'\r', rest).map_or(text.len(), |length| offset + 1 + length)),
        [b'/', b'*', rest @ ..] => memmem::find(rest, b"*/").map(|length| offset + length + 4),
        _ => None,
    }
}

/// The start of something that takes a search: a token with a string whose opening quote is at its `end`, or a comment.
pub struct Unfinished(Token);

type Lexed = Result<Token, Unfinished>;

#[inline(always)]
fn unfinished(kind: Kind, start: usize, end: usize) -> Lexed {
    Err(Unfinished(Token { kind, start: start as u32, end: end as u32, number: 0 }))
}

/// The name or the number whose sigil is at `start`.
#[inline(always)]
fn after_sigil(text: &[u8], start: usize, named: Kind, numbered: Kind) -> Lexed {
    let token = |kind, end: usize, number| Ok(Token { kind, start: start as u32, end: end as u32, number });
    match byte_at(text, start + 1) {
        b'0'..=b'9' => {
            let (end, number) = digits(text, start + 1);
            token(if end - start > MAX_DIGITS { Kind::Invalid } else { numbered }, end, number)
        }
        b'"' => unfinished(named, start, start + 1),
        first if IS_NAME[first as usize] => token(named, name_end(text, start + 2), 0),
        _ => token(Kind::Invalid, start + 1, 0),
    }
}

/// The first token at or after `offset`.
pub fn next(text: &[u8], mut offset: u32) -> Token {
    loop {
        let token = match next_plain(text, offset) {
            Ok(token) => return token,
            Err(Unfinished(token)) => token,
        };
        let invalid = Token { kind: Kind::Invalid, end: token.start + 1, ..token };
        if byte_at(text, token.end as usize) == b'"' {
            let Some(end) = string_end(text, token.end as usize) else { return invalid };
            let is_label = token.kind == Kind::String && byte_at(text, end) == b':';
            let (kind, end) = if is_label { (Kind::Label, end + 1) } else { (token.kind, end) };
            return Token { kind, end: end as u32, ..token };
        }
        let Some(end) = comment_end(text, token.start as usize) else { return invalid };
        offset = end as u32;
    }
}

/// [`next`] without strings and comments, for the parser's hot path. It calls nothing, and so need save no register.
#[inline(always)]
pub fn next_plain(text: &[u8], offset: u32) -> Lexed {
    // One space is by far the commonest gap, and skipping it without a branch saves many a misprediction.
    let mut start = offset as usize + usize::from(byte_at(text, offset as usize) == b' ');
    if text.get(start..start + INDENTED_LINE.len()) == Some(INDENTED_LINE) {
        start += INDENTED_LINE.len();
    }
    loop {
        let token = |kind, end: usize, number| Ok(Token { kind, start: start as u32, end: end as u32, number });
        let single = |kind| token(kind, start + 1, 0);
        return match byte_at(text, start) {
            b' ' | b'\n' | b'\t' | b'\r' => {
                // A label is padded to the column of its comment.
                start += 1 + text[start + 1..].iter().take_while(|&&byte| byte == b' ').count();
                continue;
            }
            b';' | b'/' => unfinished(Kind::Invalid, start, start),
            first @ (b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.') => {
                let (digits_end, width) = if first == b'i' { digits(text, start + 1) } else { (start + 1, 0) };
                let end = name_end(text, digits_end);
                if byte_at(text, end) == b':' {
                    token(Kind::Label, end + 1, 0)
                } else if end == digits_end && (2..MAX_DIGITS).contains(&(end - start)) {
                    token(Kind::IntType, end, width)
                } else {
                    token(Kind::Word, end, 0)
                }
            }
            first @ (b'0'..=b'9' | b'-' | b'+') => {
                let first_digit = start + usize::from(!first.is_ascii_digit());
                let (end, value) = digits(text, first_digit);
                let short = (1..=MAX_DIGITS).contains(&(end - first_digit));
                match byte_at(text, end) {
                    b':' if short && first_digit == start => token(Kind::NumberedLabel, end + 1, value),
                    next if short && !IS_NAME[next as usize] => {
                        token(Kind::Integer, end, if first == b'-' { value.wrapping_neg() } else { value })
                    }
                    _ => match name_end(text, end) {
                        end if byte_at(text, end) == b':' => token(Kind::Label, end + 1, 0),
                        end if byte_at(text, end) == b'+' => token(Kind::Number, digits(text, end + 1).0, 0),
                        end => token(Kind::Number, end, 0),
                    },
                }
            }
            b'%' => after_sigil(text, start, Kind::Local, Kind::NumberedLocal),
            b'@' => after_sigil(text, start, Kind::Global, Kind::NumberedGlobal),
            b'#' => after_sigil(text, start, Kind::Record, Kind::AttributeGroup),
            b'^' => after_sigil(text, start, Kind::Invalid, Kind::Summary),
            b'$' => match name_end(text, start) {
                end if byte_at(text, end) == b':' => token(Kind::Label, end + 1, 0),
                _ => after_sigil(text, start, Kind::Comdat, Kind::Invalid),
            },
            b'!' if !IS_NAME[byte_at(text, start + 1) as usize] => single(Kind::Exclaim),
            b'!' => after_sigil(text, start, Kind::MetadataName, Kind::NumberedMetadata),
            b'"' => unfinished(Kind::String, start, start),
            b',' => single(Kind::Comma),
            b'=' => single(Kind::Equals),
            b'*' => single(Kind::Star),
            b'|' => single(Kind::Bar),
            b'(' => single(Kind::LeftParen),
            b')' => single(Kind::RightParen),
            b'[' => single(Kind::LeftBracket),
            b']' => single(Kind::RightBracket),
            b'{' => single(Kind::LeftBrace),
            b'}' => single(Kind::RightBrace),
            b'<' => single(Kind::Less),
            b'>' => single(Kind::Greater),
            _ if start >= text.len() => token(Kind::End, start, 0),
            _ => single(Kind::Invalid),
        };
    }
}

/// Resolves `\\` and `\XX` in the inside of a string.
pub fn unescape(text: &str) -> Cow<'_, [u8]> {
    let mut rest = text.as_bytes();
    let mut bytes = Vec::new();
    while let Some(backslash) = memchr(b'\\', rest) {
        bytes.reserve(rest.len());
        bytes.extend_from_slice(&rest[..backslash]);
        let digit = |index| char::from(byte_at(rest, backslash + index)).to_digit(16);
        let (byte, length) = match digit(1).zip(digit(2)) {
            Some((high, low)) => ((high << 4 | low) as u8, 3),
            None => (b'\\', 1 + usize::from(byte_at(rest, backslash + 1) == b'\\')),
        };
        bytes.push(byte);
        rest = &rest[backslash + length..];
    }
    if bytes.is_empty() {
        return rest.into();
    }
    bytes.extend_from_slice(rest);
    bytes.into()
}

impl Token {
    /// The token as it is spelled.
    #[inline]
    pub fn text(self, text: &str) -> &str {
        text.get(self.start as usize..self.end as usize).unwrap_or_default()
    }

    /// The name or string without its sigil, colon, quotes and escapes; `None` if that is not UTF-8.
    #[inline]
    pub fn name(self, text: &str) -> Option<Cow<'_, str>> {
        let spelled = self.text(text);
        let bare = match self.kind {
            Kind::String => spelled,
            Kind::Label | Kind::NumberedLabel => &spelled[..spelled.len() - 1],
            _ => &spelled[1..],
        };
        let Some(inside) = bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
            return Some(bare.into());
        };
        match unescape(inside) {
            Cow::Borrowed(_) => Some(inside.into()),
            Cow::Owned(bytes) => String::from_utf8(bytes).ok().map(Cow::Owned),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letters_are_counted_up_to_any_other_byte_in_any_place() {
        for (place, byte) in (0..8).flat_map(|place| (0..=u8::MAX).map(move |byte| (place, byte))) {
            let mut word = *b"azmzazaz";
            word[place] = byte;
            assert_eq!(leading_letters(u64::from_le_bytes(word)), if byte.is_ascii_lowercase() { 8 } else { place });
        }
    }
}
