//! Reads the words, numbers and punctuation of one statement.

use std::borrow::Cow;

use super::{Fault, Result};

/// A position in a statement. Blanks before each thing that is read are skipped.
#[derive(Clone, Debug)]
pub struct Scanner<'t> {
    text: &'t str,
    start: usize,
    at: usize,
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.' | '$')
}

impl<'t> Scanner<'t> {
    /// Starts at the beginning of `text`.
    pub fn new(text: &'t str) -> Self {
        Self { text, start: 0, at: 0 }
    }

    /// Makes this position the start of the statement proper, after its labels.
    pub(super) fn commit(&mut self) {
        self.start = self.at;
    }

    pub(super) fn restarted(&self) -> Self {
        Self { at: self.start, ..self.clone() }
    }

    /// What has not been read.
    pub fn rest(&self) -> &'t str {
        self.text[self.at..].trim_start()
    }

    /// Reads everything that is left.
    pub fn take_rest(&mut self) -> &'t str {
        self.take(self.rest().len()).trim_end()
    }

    fn take(&mut self, bytes: usize) -> &'t str {
        let rest = self.rest();
        self.at = self.text.len() - rest.len() + bytes;
        &rest[..bytes]
    }

    /// Reads the longest run of characters that satisfy `accept`.
    pub fn take_while(&mut self, accept: impl Fn(char) -> bool) -> &'t str {
        let rest = self.rest();
        self.take(rest.find(|character| !accept(character)).unwrap_or(rest.len()))
    }

    /// A mistake at this position.
    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault { column: self.text.len() - self.rest().len(), message: message.into() }
    }

    /// Fails at this position.
    pub fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(self.fault(message))
    }

    /// Reads `token` if it comes next, and is not just the start of a longer name.
    pub fn eat(&mut self, token: &str) -> bool {
        let after = self.rest().strip_prefix(token);
        let is_whole =
            after.is_some_and(|after| !(token.ends_with(is_name_character) && after.starts_with(is_name_character)));
        if is_whole {
            self.take(token.len());
        }
        is_whole
    }

    /// Reads `token`.
    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.fail(format!("expected '{token}'")) }
    }

    /// Checks that nothing is left.
    pub fn expect_end(&self) -> Result<()> {
        if self.rest().is_empty() { Ok(()) } else { self.fail("expected the end of the statement") }
    }

    /// Reads a run of letters, digits, `_`, `.` and `$`, which may be empty.
    pub fn word(&mut self) -> &'t str {
        self.take_while(is_name_character)
    }

    /// Reads a name, plain or quoted, if one comes next.
    pub fn name(&mut self) -> Option<Cow<'t, str>> {
        match self.rest().chars().next()? {
            '"' => String::from_utf8(self.string().ok()?).ok().map(Cow::Owned),
            first if is_name_character(first) && !first.is_ascii_digit() => Some(self.word().into()),
            _ => None,
        }
    }

    /// Reads a name.
    pub fn expect_name(&mut self) -> Result<Cow<'t, str>> {
        let fault = self.fault("expected a name");
        self.name().ok_or(fault)
    }

    /// The name in `name = value`, and the position of the value.
    pub(super) fn assigned_name(mut self) -> Option<(Cow<'t, str>, Self)> {
        let name = self.name()?;
        self.eat("=").then_some((name, self))
    }

    /// Reads a string in double quotes.
    pub fn string(&mut self) -> Result<Vec<u8>> {
        let unterminated = self.fault("the string is not closed");
        self.expect("\"")?;
        let mut bytes = Vec::new();
        loop {
            match self.text.as_bytes().get(self.at) {
                None => return Err(unterminated),
                Some(b'"') => break self.at += 1,
                Some(_) => bytes.push(self.character()),
            }
        }
        Ok(bytes)
    }

    /// Reads one byte of a string or of a character constant, which may be an escape.
    pub(super) fn character(&mut self) -> u8 {
        let rest = &self.text.as_bytes()[self.at..];
        let digits = |from: usize, radix: u32, most: usize| {
            let values = rest[from..].iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
            values.fold((0_u8, from), |(value, length), digit| {
                (value.wrapping_mul(radix as u8).wrapping_add(digit as u8), length + 1)
            })
        };
        let (byte, length) = match *rest {
            [b'\\', b'0'..=b'7', ..] => digits(1, 8, 3),
            [b'\\', b'x' | b'X', ..] => digits(2, 16, usize::MAX),
            [b'\\', letter, ..] if letter.is_ascii() => {
                (b"bfnrt".iter().position(|&each| each == letter).map_or(letter, |index| b"\x08\x0c\n\r\t"[index]), 2)
            }
            [byte, ..] => (byte, 1),
            [] => (0, 0),
        };
        self.at += length;
        byte
    }
}
