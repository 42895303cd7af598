//! The syntax of `-e` and the prompt: where a command ends, and the short form `name(a, b)`.

use std::mem;

use wast::lexer::{LexError, TokenKind};
use wast::parser::{self, ParseBuffer};

use crate::stop::Stop;
use crate::text;

#[derive(Debug, PartialEq)]
pub enum Command<'a> {
    /// White space and comments.
    Nothing,
    /// Commands of the script format.
    Script,
    /// A name alone.
    Name(Word<'a>),
    Call(Word<'a>, Vec<Word<'a>>),
}

/// A name or an argument, as it was typed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Word<'a>(pub &'a str);

impl AsRef<str> for Word<'_> {
    fn as_ref(&self) -> &str {
        self.0
    }
}

impl Word<'_> {
    /// The word without its quotes. Between double quotes the text format's escapes apply.
    pub fn unquoted(self) -> String {
        let string = ParseBuffer::new_with_lexer(text::lexer(self.0))
            .and_then(|buffer| parser::parse::<String>(&buffer));
        let single_quoted = self.0.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        string.unwrap_or_else(|_| single_quoted.unwrap_or(self.0).to_owned())
    }
}

pub fn parse(source: &str) -> Result<Command<'_>, Stop> {
    let start = match text::tokens(source).next() {
        None => return Ok(Command::Nothing),
        Some(Ok(token)) if token.kind == TokenKind::LParen => return Ok(Command::Script),
        Some(Err(_)) if source.trim_start().starts_with('(') => return Ok(Command::Script),
        Some(Ok(token)) => token.offset,
        Some(Err(_)) => 0,
    };
    let source = &source[start..];
    // A semicolon starts a comment, or ends the statement of someone used to JavaScript.
    let source = source[..unquoted(source, ';').next().unwrap_or(source.len())].trim();
    let Some(open) = unquoted(source, '(').next() else { return Ok(Command::Name(Word(source))) };
    let Some(inside) = source[open + 1..].strip_suffix(')') else {
        return Err(Stop::Error(format!("expected `)` at the end of {source:?}")));
    };
    let mut arguments = Vec::new();
    if !inside.trim().is_empty() {
        let mut from = 0;
        for to in unquoted(inside, ',').chain([inside.len()]) {
            arguments.push(Word(inside[from..to].trim()));
            from = to + 1;
        }
    }
    Ok(Command::Call(Word(source[..open].trim()), arguments))
}

/// Where `wanted` stands outside quotes.
fn unquoted(source: &str, wanted: char) -> impl Iterator<Item = usize> {
    let (mut quote, mut is_escaped) = (None, false);
    source.char_indices().filter_map(move |(at, c)| {
        match (quote, c) {
            _ if mem::take(&mut is_escaped) => {}
            (Some('"'), '\\') => is_escaped = true,
            (Some(open), _) if c == open => quote = None,
            (None, '"' | '\'') => quote = Some(c),
            (None, _) if c == wanted => return Some(at),
            _ => {}
        }
        None
    })
}

/// Whether the text has a `(module ...)` or a `load(...)`.
pub fn loads_module(source: &str) -> bool {
    text::tokens(source).map_while(Result::ok).any(|token| match token.src(source) {
        "module" | "func" => true,
        "load" => source[token.offset..].contains(['"', '\'']),
        _ => false,
    })
}

/// Gathers lines until their parentheses close.
#[derive(Default)]
pub struct Gatherer {
    text: String,
    /// How far the parentheses have been counted, so that a long module is read once.
    position: usize,
    depth: isize,
}

impl Gatherer {
    /// Adds a line, and gives the command if it is now whole.
    pub fn push(&mut self, line: &str) -> Option<String> {
        self.text.extend([line, "\n"]);
        let lexer = text::lexer(&self.text);
        loop {
            match lexer.parse(&mut self.position) {
                Ok(Some(token)) if token.kind == TokenKind::LParen => self.depth += 1,
                Ok(Some(token)) if token.kind == TokenKind::RParen => self.depth -= 1,
                Ok(Some(_)) => {}
                Ok(None) if self.depth > 0 => return None,
                Err(error) if error.lex_error() == Some(&LexError::DanglingBlockComment) => {
                    self.position = error.span().offset();
                    return None;
                }
                // A lexical error stays one however the text goes on.
                Ok(None) | Err(_) => return Some(mem::take(self).text),
            }
        }
    }

    /// What is left at the end of the input.
    pub fn finish(self) -> Option<String> {
        (!self.text.is_empty()).then_some(self.text)
    }
}
