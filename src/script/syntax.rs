//! From a script's text to its commands, and from a place in it back to a line.

use std::path::Path;

use wast::lexer::Lexer;
use wast::parser::{self, Parse, ParseBuffer, Parser};
use wast::token::Span;
use wast::{QuoteWat, WastDirective, WastExecute, kw};

use crate::{Error, Result};

pub enum Command<'a> {
    /// An `invoke` or a `get` outside an assertion. The `wast` crate has no directive for `get`.
    Action(WastExecute<'a>),
    Directive(WastDirective<'a>),
}

impl Command<'_> {
    pub fn span(&self) -> Span {
        match self {
            Self::Action(action) => action.span(),
            Self::Directive(directive) => directive.span(),
        }
    }
}

impl<'a> Parse<'a> for Command<'a> {
    fn parse(parser: Parser<'a>) -> parser::Result<Self> {
        if parser.peek::<kw::invoke>()? || parser.peek::<kw::get>()? {
            parser.parse().map(Self::Action)
        } else {
            parser.parse().map(Self::Directive)
        }
    }
}

struct Script<'a>(Vec<Command<'a>>);

impl<'a> Parse<'a> for Script<'a> {
    fn parse(parser: Parser<'a>) -> parser::Result<Self> {
        // A script may be the fields of one module, with nothing around them.
        if parser.step(|cursor| Ok((starts_with_field(cursor)?, cursor)))? {
            let module = WastDirective::Module(QuoteWat::Wat(parser.parse()?));
            return Ok(Self(vec![Command::Directive(module)]));
        }
        let mut commands = Vec::new();
        while !parser.is_empty() {
            commands.push(parser.parens(Command::parse)?);
        }
        Ok(Self(commands))
    }
}

fn starts_with_field(cursor: parser::Cursor<'_>) -> parser::Result<bool> {
    const FIELDS: [&str; 12] = [
        "type", "rec", "import", "func", "table", "memory", "global", "export", "start", "elem",
        "data", "tag",
    ];
    let Some(inside) = cursor.lparen()? else { return Ok(false) };
    Ok(inside.keyword()?.is_some_and(|(keyword, _)| FIELDS.contains(&keyword)))
}

pub fn parse<'a>(buffer: &'a ParseBuffer<'a>) -> parser::Result<Vec<Command<'a>>> {
    parser::parse(buffer).map(|Script(commands)| commands)
}

/// The script that is running, for errors to quote.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl<'a> Source<'a> {
    pub fn tokenize(self) -> parser::Result<ParseBuffer<'a>> {
        let mut lexer = Lexer::new(self.text);
        // The specification allows any character in a name, and its tests use them all.
        lexer.allow_confusing_unicode(true);
        ParseBuffer::new_with_lexer(lexer)
    }

    pub fn encode(self, module: &mut QuoteWat<'_>) -> Result<Vec<u8>> {
        module.encode().map_err(|error| match module {
            QuoteWat::Wat(_) => self.cite(&error),
            // The place is one in the quoted text, not in the script.
            _ => Error::msg(message(&error)),
        })
    }

    /// The error with its line, and a caret under its place.
    pub fn cite(self, error: &wast::Error) -> Error {
        let mut cited = wast::Error::new(error.span(), message(error));
        cited.set_path(Path::new(self.name));
        cited.set_text(self.text);
        Error::new(cited)
    }
}

/// The message can quote a name, in which any character may stand.
fn message(error: &wast::Error) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    error.message().chars().map(escape).collect()
}

/// Turns ascending places into line numbers, in one pass over the text.
pub struct LineCounter<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl<'a> LineCounter<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0, line: 1 }
    }

    pub fn line_at(&mut self, place: Span) -> usize {
        let passed = self.text.get(self.offset..place.offset()).unwrap_or_default();
        self.line += passed.matches('\n').count();
        self.offset += passed.len();
        self.line
    }
}
