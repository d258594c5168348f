//! Errors that point into the input.

use std::fmt;

/// A byte offset into the text that a module was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position(pub u32);

impl Position {
    /// The position of something that was not read from text.
    pub const UNKNOWN: Position = Position(u32::MAX);
}

impl Default for Position {
    fn default() -> Self {
        Position::UNKNOWN
    }
}

/// A place in a file, with the text of its line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The name of the input.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, in characters.
    pub column: u32,
    /// The whole line, without its terminator.
    pub text: String,
}

impl Location {
    /// Finds `position` in the contents of `file`.
    pub fn find(file: &str, contents: &str, position: Position) -> Option<Location> {
        let before = contents.get(..position.0 as usize)?;
        let start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Some(Location {
            file: file.to_owned(),
            line: memchr::memchr_iter(b'\n', before.as_bytes()).count() as u32 + 1,
            column: before[start..].chars().count() as u32 + 1,
            text: contents[start..].lines().next().unwrap_or_default().to_owned(),
        })
    }
}

/// An error in the input. It displays as `file:line:column: error: message`, the line, and a caret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<(String, Option<Location>)>);

impl Diagnostic {
    /// An error at `location`.
    #[cold]
    pub fn new(message: impl Into<String>, location: Option<Location>) -> Diagnostic {
        Diagnostic(Box::new((message.into(), location)))
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.0
    }

    /// Where it is wrong.
    pub fn location(&self) -> Option<&Location> {
        self.0.1.as_ref()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// How many characters are shown on each side of the caret; initialisers make lines of megabytes.
        const CONTEXT: usize = 160;
        let Some(Location { file, line, column, text }) = self.location() else {
            return write!(f, "error: {}", self.message());
        };
        let hidden = (*column as usize - 1).saturating_sub(CONTEXT);
        let shown = || text.chars().skip(hidden).map(|c| if c.is_control() && c != '\t' { ' ' } else { c });
        let excerpt: String = shown().take(2 * CONTEXT).collect();
        let indent: String =
            shown().take(*column as usize - 1 - hidden).map(|c| if c == '\t' { c } else { ' ' }).collect();
        write!(f, "{file}:{line}:{column}: error: {}\n{excerpt}\n{indent}^", self.message())
    }
}

impl std::error::Error for Diagnostic {}
