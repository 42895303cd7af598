//! From a script's text to its commands, and from a module in it to its binary form.

use wast::parser::{self, Parse, ParseBuffer, Parser};
use wast::token::Span;
use wast::{QuoteWat, WastDirective, WastExecute, kw};

use crate::text::{self, Source};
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

impl<'a> From<WastDirective<'a>> for Command<'a> {
    fn from(directive: WastDirective<'a>) -> Self {
        match directive {
            WastDirective::Invoke(call) => Self::Action(WastExecute::Invoke(call)),
            other => Self::Directive(other),
        }
    }
}

impl<'a> Parse<'a> for Command<'a> {
    fn parse(parser: Parser<'a>) -> parser::Result<Self> {
        if parser.peek::<kw::get>()? {
            parser.parse().map(Self::Action)
        } else {
            parser.parse::<WastDirective<'_>>().map(Self::from)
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

pub fn encode(source: &Source<'_>, module: &mut QuoteWat<'_>) -> Result<Vec<u8>> {
    text::encode(module).map_err(|error| Error::msg(source.cite(&error)))
}
