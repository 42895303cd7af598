//! The text format: assembling it, and showing an error at its place in the text.

use updraft::ErrorKind;
use updraft::text::{self, Source};
pub use updraft::text::{lexer, tokens};
use wasmparser::Payload;
use wast::core::{FuncKind, ModuleField, ModuleKind};
use wast::lexer::TokenKind;
use wast::parser::{self, ParseBuffer};
use wast::token::Span;
use wast::{Wast, WastDirective, Wat};

use crate::stop::Stop;

/// The first line that lost a character in decoding, unless that was only in comments.
pub fn first_damaged_line(source: &str) -> Option<usize> {
    let offset = tokens(source).find_map(|token| match token {
        Ok(token) => {
            token.src(source).contains(char::REPLACEMENT_CHARACTER).then_some(token.offset)
        }
        Err(error) => {
            let offset = error.span().offset();
            source.get(offset..)?.starts_with(char::REPLACEMENT_CHARACTER).then_some(offset)
        }
    })?;
    Some(Span::from_offset(offset).linecol_in(source).0 + 1)
}

/// Whether the text has a script command other than one module.
pub fn is_script(source: &str) -> bool {
    let (mut depth, mut modules) = (0_usize, 0);
    tokens(source).map_while(Result::ok).any(|token| {
        match token.kind {
            TokenKind::LParen => depth += 1,
            TokenKind::RParen => depth = depth.saturating_sub(1),
            TokenKind::Keyword if depth == 1 => match token.src(source) {
                "module" | "component" => modules += 1,
                "register" | "invoke" | "get" | "definition" | "instance" | "quote" | "thread" => {
                    return true;
                }
                keyword => return keyword.starts_with("assert_"),
            },
            _ => {}
        }
        modules > 1
    })
}

pub fn assemble(label: &str, source: &str) -> Result<Vec<u8>, Stop> {
    let source = Source::new(label, source);
    source.assemble().map_err(|error| Stop::Error(source.cite(&error)))
}

/// The modules that a script defines, each with its line, without those in assertions.
pub fn modules_of_script(label: &str, source: &str) -> Result<Vec<(usize, Vec<u8>)>, Stop> {
    let source = Source::new(label, source);
    let mut lines = source.lines();
    let assemble_all = |buffer: ParseBuffer<'_>| {
        let commands = parser::parse::<Wast<'_>>(&buffer)?.directives.into_iter();
        let modules = commands.filter_map(|command| match command {
            WastDirective::Module(mut module) | WastDirective::ModuleDefinition(mut module) => {
                let line = lines.at(module.span());
                Some(text::encode(&mut module).map(|binary| (line, binary)))
            }
            _ => None,
        });
        modules.collect()
    };
    source.tokenize().and_then(assemble_all).map_err(|error| Stop::Error(source.cite(&error)))
}

/// Shows a validation error at its instruction, if `source` is one module and the error has one.
pub fn cite_instruction(label: &str, source: &str, error: &updraft::Error) -> Option<Stop> {
    let ErrorKind::Module(error) = error.kind() else { return None };
    let (offset, message) = (error.offset()?, error.message());
    let source = Source::new(label, source);
    let mut buffer = source.tokenize().ok()?;
    buffer.track_instr_spans(true);
    let Wat::Module(mut module) = parser::parse(&buffer).ok()? else { return None };
    let (body, instruction) = find_instruction(&module.encode().ok()?, offset)?;

    let ModuleKind::Text(fields) = &module.kind else { return None };
    let mut bodies = fields.iter().filter_map(|field| match field {
        ModuleField::Func(function) => match &function.kind {
            FuncKind::Inline { expression, .. } => Some((function.span, expression)),
            FuncKind::Import(..) => None,
        },
        _ => None,
    });
    let (function, expression) = bodies.nth(body)?;
    // The `end` of a function is not written in the text.
    let span = *expression.instr_spans.as_ref()?.get(instruction).unwrap_or(&function);
    Some(Stop::Error(source.cite(&wast::Error::new(span, message.to_owned()))))
}

/// Which instruction of which body holds `offset`.
fn find_instruction(binary: &[u8], offset: u64) -> Option<(usize, usize)> {
    let payloads = wasmparser::Parser::new(0).parse_all(binary).map_while(Result::ok);
    let bodies = payloads.filter_map(|payload| match payload {
        Payload::CodeSectionEntry(body) => Some(body),
        _ => None,
    });
    let (index, body) = bodies.enumerate().find(|(_, body)| body.range().contains(&offset))?;
    let operators = body.get_operators_reader().ok()?.into_iter_with_offsets();
    let before = operators.map_while(Result::ok).take_while(|&(_, start)| start <= offset).count();
    Some((index, before.checked_sub(1)?))
}
