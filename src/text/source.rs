//! A text on its way to the parser, and the way back from a place that the parser names.

use std::path::Path;

use wast::parser::{self, ParseBuffer, Result};
use wast::token::Span;
use wast::{Error, QuoteWat, QuoteWatTest, Wat};

use super::lexer;
use super::unfold::{Unfolded, unfold};

/// A text that someone wrote. A [`Span`] from its parser is a place in the rewritten text, so it
/// means something only to [`Source::cite`] and [`Source::lines`].
pub struct Source<'a> {
    name: &'a str,
    text: &'a str,
    /// `None` if the parser can read the text as it is.
    unfolded: Result<Option<Unfolded>>,
}

impl<'a> Source<'a> {
    /// Errors cite the text as `name`.
    pub fn new(name: &'a str, text: &'a str) -> Self {
        Self { name, text, unfolded: unfold(text) }
    }

    /// The input for the `wast` crate's parser.
    pub fn tokenize(&self) -> Result<ParseBuffer<'_>> {
        let text = match &self.unfolded {
            Ok(unfolded) => unfolded.as_ref().map_or(self.text, Unfolded::text),
            Err(error) => return Err(Error::new(error.span(), error.message())),
        };
        ParseBuffer::new_with_lexer(lexer(text))
    }

    /// The binary form of a text that is one module.
    pub fn assemble(&self) -> Result<Vec<u8>> {
        parser::parse::<Wat<'_>>(&self.tokenize()?)?.encode()
    }

    /// The error with its line, and a caret under its place.
    pub fn cite(&self, error: &Error) -> String {
        // The message can quote a name, in which any character may stand.
        let escape =
            |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
        let message = error.message().chars().map(escape).collect();
        let mut cited = Error::new(Span::from_offset(self.offset(error.span())), message);
        cited.set_path(Path::new(self.name));
        cited.set_text(self.text);
        cited.to_string()
    }

    /// A counter of this text's lines.
    pub fn lines(&self) -> Lines<'_> {
        Lines { source: self, offset: 0, line: 1 }
    }

    fn offset(&self, place: Span) -> usize {
        match &self.unfolded {
            Ok(Some(unfolded)) => unfolded.origin(place.offset()),
            _ => place.offset(),
        }
    }
}

/// The binary form of a script's module. An error in quoted text is placed at its `quote`.
pub fn encode(module: &mut QuoteWat<'_>) -> Result<Vec<u8>> {
    let quoted = match module.to_test()? {
        QuoteWatTest::Binary(binary) => return Ok(binary),
        QuoteWatTest::Text(quoted) => quoted,
    };
    let at_quote = |message| Error::new(module.span(), message);
    let text = str::from_utf8(&quoted).map_err(|_| at_quote("malformed UTF-8 encoding".into()))?;
    Source::new("", text).assemble().map_err(|error| at_quote(error.message()))
}

/// Turns ascending places into line numbers, in one pass over the text.
#[derive(Clone)]
pub struct Lines<'a> {
    source: &'a Source<'a>,
    offset: usize,
    line: usize,
}

impl Lines<'_> {
    /// The line of `place`, counted from 1.
    pub fn at(&mut self, place: Span) -> usize {
        let passed =
            self.source.text.get(self.offset..self.source.offset(place)).unwrap_or_default();
        self.line += passed.matches('\n').count();
        self.offset += passed.len();
        self.line
    }
}

/// Assembles text, or cites its fault. Anything else is left for a loader to accept or to describe.
pub fn to_binary(bytes: Vec<u8>, name: &str) -> std::result::Result<Vec<u8>, String> {
    let is_text = bytes.first().is_some_and(|&byte| byte != 0);
    let text = is_text.then(|| str::from_utf8(&bytes).ok()).flatten();
    let Some(text) = text else { return Ok(bytes) };
    let source = Source::new(name, text.trim_start_matches('\u{feff}'));
    source.assemble().map_err(|error| source.cite(&error))
}
