//! Splits a text into statements, and takes the labels off them.

use super::{Error, Fault, Scanner};

#[derive(Clone, Debug)]
pub struct Statement {
    pub line: u32,
    pub text: String,
}

impl Statement {
    pub fn error(&self, fault: Fault) -> Error {
        Error { line: self.line, statement: self.text.clone(), fault }
    }

    pub fn first_word(&self) -> String {
        let mut line = Scanner::new(&self.text);
        while take_label(&mut line).is_some() {}
        line.word().to_ascii_lowercase()
    }
}

pub fn take_label(line: &mut Scanner<'_>) -> Option<String> {
    let mut after = line.clone();
    let name = after.name().unwrap_or_else(|| after.take_while(|digit| digit.is_ascii_digit()).into());
    (!name.is_empty() && after.eat(":")).then(|| {
        *line = after;
        name.into_owned()
    })
}

/// The statements of `text`, without comments.
pub fn split(text: &str, comment: &str) -> Vec<Statement> {
    let (mut statements, mut current, mut line, mut rest) = (Vec::new(), String::new(), 1, text);
    while let Some(next) = rest.chars().next() {
        let starts_line = current.trim().is_empty();
        let length = if rest.starts_with("/*") {
            current.push(' ');
            rest.find("*/").map_or(rest.len(), |end| end + 2)
        } else if (rest.starts_with(comment) && !is_in_word(&current))
            || rest.starts_with("//")
            || (next == '#' && starts_line)
        {
            rest.find('\n').unwrap_or(rest.len())
        } else if next == '\n' || next == ';' {
            statements.extend((!starts_line).then(|| Statement { line, text: current.trim_end().to_owned() }));
            current.clear();
            1
        } else {
            let length = literal_length(rest).unwrap_or(next.len_utf8());
            current.push_str(&rest[..length]);
            length
        };
        line += rest[..length].matches('\n').count() as u32;
        rest = &rest[length..];
    }
    statements.extend((!current.trim().is_empty()).then(|| Statement { line, text: current.trim_end().to_owned() }));
    statements
}

/// Whether what would start a comment after `statement` is part of a versioned name, or is a macro's counter.
fn is_in_word(statement: &str) -> bool {
    statement.ends_with('\\')
        || (statement.trim_start().starts_with(".symver") && !statement.ends_with(char::is_whitespace))
}

/// The length of the string or character constant that `text` starts with.
fn literal_length(text: &str) -> Option<usize> {
    let mut after = Scanner::new(text);
    match text.as_bytes() {
        [b'\'', _, b'\'', ..] => Some(3),
        [b'"', ..] => after.string().ok().map(|_| text[..text.len() - after.rest().len()].trim_end().len()),
        _ => None,
    }
}
