//! The syntax of `-e` and the prompt: where a command ends, and the short form `name(a, b)`.

use std::mem;

use wast::lexer::{LexError, TokenKind};
use wast::parser::{self, ParseBuffer};

use crate::stop::Stop;
use crate::text;

pub enum Command<'a> {
    /// Commands of the script format, and the number of lines before their text.
    Script(&'a str, usize),
    /// A name alone.
    Name(Word<'a>),
    Call(Word<'a>, Vec<Word<'a>>),
}

/// A name or an argument, as it was typed.
#[derive(Clone, Copy)]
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

/// Parses the first command of `source[*position..]`, and moves past it.
pub fn next<'a>(source: &'a str, position: &mut usize) -> Result<Option<Command<'a>>, Stop> {
    let (before, rest) = source.split_at(*position);
    let start = match text::tokens(rest).next() {
        None => return Ok(None),
        Some(Ok(token)) => token.offset,
        Some(Err(error)) => error.span().offset(),
    };
    if rest[start..].starts_with('(') {
        let length = script_length(rest);
        *position += length;
        return Ok(Some(Command::Script(&rest[..length], before.matches('\n').count())));
    }
    // The lexer stops inside a word that the text format would not allow, such as `größe`.
    let start = rest[..start].trim_end_matches(|c: char| !c.is_whitespace() && c != ')').len();
    let rest = &rest[start..];
    let length = short_form_length(rest);
    // A semicolon may end the command, as in JavaScript. Two start a comment.
    let has_semicolon = rest[length..].starts_with(';') && !rest[length..].starts_with(";;");
    *position += start + length + usize::from(has_semicolon);
    short_form(rest[..length].trim()).map(Some)
}

/// The bytes up to the first word that stands outside all parentheses.
fn script_length(source: &str) -> usize {
    let mut depth = 0;
    let word = text::tokens(source).map_while(Result::ok).find(|token| {
        depth += nesting(token.kind);
        depth == 0 && token.kind != TokenKind::RParen
    });
    word.map_or(source.len(), |word| word.offset)
}

/// The bytes up to a semicolon, or to the end of the line on which the parentheses are closed.
fn short_form_length(source: &str) -> usize {
    let mut depth = 0;
    let end = unquoted(source).find(|&(_, c)| {
        depth += isize::from(c == '(') - isize::from(c == ')');
        c == ';' || (c == '\n' && depth <= 0)
    });
    end.map_or(source.len(), |(at, _)| at)
}

fn nesting(token: TokenKind) -> isize {
    isize::from(token == TokenKind::LParen) - isize::from(token == TokenKind::RParen)
}

pub fn short_form(source: &str) -> Result<Command<'_>, Stop> {
    let Some((open, _)) = unquoted(source).find(|&(_, c)| c == '(') else {
        return Ok(Command::Name(Word(source)));
    };
    let Some(inside) = source[open + 1..].strip_suffix(')') else {
        return Err(Stop::Error(format!("expected `)` at the end of {source:?}")));
    };
    let mut arguments = Vec::new();
    if !inside.trim().is_empty() {
        let (mut from, mut depth) = (0, 0);
        let commas = unquoted(inside).filter_map(|(at, c)| {
            depth += isize::from("([{".contains(c)) - isize::from(")]}".contains(c));
            (c == ',' && depth == 0).then_some(at)
        });
        for to in commas.chain([inside.len()]) {
            arguments.push(Word(inside[from..to].trim()));
            from = to + 1;
        }
    }
    Ok(Command::Call(Word(source[..open].trim()), arguments))
}

/// The characters that stand outside quotes, with their offsets.
fn unquoted(source: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut quote, mut is_escaped) = (None, false);
    source.char_indices().filter(move |&(_, c)| {
        match (quote, c) {
            _ if mem::take(&mut is_escaped) => {}
            (Some('"'), '\\') => is_escaped = true,
            (Some(open), _) if c == open => quote = None,
            (None, '"' | '\'') => quote = Some(c),
            (None, _) => return true,
            _ => {}
        }
        false
    })
}

/// Whether the text has a `(module ...)` or a `load(...)`.
pub fn loads_module(source: &str) -> bool {
    loads_file(source) || has_token(source, &["module", "component", "func"])
}

/// Whether the text may start something that receives the guest's arguments.
pub fn takes_arguments(source: &str) -> bool {
    loads_file(source) || has_token(source, &["\"args_get\"", "\"args_sizes_get\""])
}

fn loads_file(source: &str) -> bool {
    let load = text::tokens(source).map_while(Result::ok).find(|token| token.src(source) == "load");
    load.is_some_and(|load| source[load.offset..].contains(['"', '\'']))
}

fn has_token(source: &str, wanted: &[&str]) -> bool {
    text::tokens(source).map_while(Result::ok).any(|token| wanted.contains(&token.src(source)))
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
                Ok(Some(token)) => self.depth += nesting(token.kind),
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
