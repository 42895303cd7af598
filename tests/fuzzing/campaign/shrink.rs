//! Makes a failing module smaller by editing its folded text, largest pieces first.

use wasmparser::Validator;

use crate::fuzzing::case::FEATURES;
use crate::fuzzing::sections;

const CONSTANTS: [&str; 5] =
    ["(i32.const 1)", "(i64.const 1)", "(f32.const 1)", "(f64.const 1)", "(v128.const i64x2 1 1)"];

/// Returns the text of the smallest valid module that it finds for which `fails` holds.
pub fn shrink(wasm: &[u8], mut fails: impl FnMut(Vec<u8>) -> bool) -> String {
    let mut text = print(wasm);
    let mut still_fails = |text: &str| assemble(text).is_some_and(&mut fails);
    loop {
        let before = text.len();
        let mut at = 0;
        while let Some(start) = next_list(&text, at + 1) {
            at = match edits(&text, start).into_iter().find(|edited| still_fails(edited)) {
                Some(edited) => {
                    text = edited;
                    start - 1
                }
                None => start,
            };
        }
        // Printing afresh folds what the edits left side by side.
        let printed = print(&assemble(&text).expect("only valid modules are kept"));
        if text.len() == before || printed.len() >= before {
            return printed;
        }
        text = printed;
    }
}

/// Names everything by its index, so that one item can be removed without renumbering the rest.
fn print(wasm: &[u8]) -> String {
    let mut unnamed = wasm_encoder::Module::new();
    for section in sections::of(wasm).filter(|section| section.id != 0) {
        unnamed.section(&section);
    }
    let print = |is_folded| {
        let mut text = String::new();
        let outcome = wasmprinter::Config::new()
            .fold_instructions(is_folded)
            .name_unnamed(true)
            .print(unnamed.as_slice(), &mut wasmprinter::PrintFmtWrite(&mut text));
        outcome.map(|()| text)
    };
    // The printer cannot fold legacy exceptions.
    print(true).or_else(|_| print(false)).unwrap().replace("$#", "$")
}

fn assemble(text: &str) -> Option<Vec<u8>> {
    let wasm = wat::parse_str(text).ok()?;
    Validator::new_with_features(FEATURES).validate_all(&wasm).is_ok().then_some(wasm)
}

/// The texts that simplify the list at `start`, the boldest first.
fn edits(text: &str, start: usize) -> Vec<String> {
    let following = siblings(text, start);
    let end = following[0].1;
    let replace = |end: usize, with: &str| [&text[..start], with, &text[end..]].concat();
    let mut edits = Vec::new();

    // Remove it, with as many of the lists after it as can go.
    let mut count = following.len();
    while count > 4 {
        edits.push(replace(following[count - 1].1, ""));
        count /= 4;
    }
    edits.extend(following.iter().take(4).rev().map(|&(_, end)| replace(end, "")));

    // Put something simpler in its place: a constant, what is inside it, or a part of that.
    let inside = operands(text, start, end);
    if !inside.is_empty() {
        let parts = inside.iter().rev().take(4);
        let simpler = (CONSTANTS.into_iter().chain([span(text, &inside)]))
            .chain(parts.clone().map(|&(from, to)| &text[from..to]))
            .chain(parts.map(|&(from, to)| span(text, &operands(text, from, to))));
        for with in simpler {
            edits.extend([replace(end, with), replace(end, &format!("(drop {with})"))]);
        }
    }
    // Only shorter texts, so that shrinking ends.
    edits.retain(|edited| edited.len() < text.len());
    edits
}

/// The places of the lists directly inside the one from `start` to `end`, but for its type.
fn operands(text: &str, start: usize, end: usize) -> Vec<(usize, usize)> {
    let first = next_list(text, start + 1).filter(|&first| first < end);
    let mut lists = first.map_or(Vec::new(), |first| siblings(text, first));
    let annotations = ["(type ", "(param ", "(result ", "(catch", "(;"];
    lists.retain(|&(from, _)| !annotations.iter().any(|word| text[from..].starts_with(word)));
    lists
}

fn span<'a>(text: &'a str, lists: &[(usize, usize)]) -> &'a str {
    lists.first().zip(lists.last()).map_or("", |(first, last)| &text[first.0..last.1])
}

/// The places of the list at `start` and of those after it in the same parent.
fn siblings(text: &str, start: usize) -> Vec<(usize, usize)> {
    let mut lists = Vec::new();
    let (mut depth, mut open) = (0, start);
    for (at, parenthesis) in parentheses(text, start) {
        match (parenthesis, depth) {
            (b'(', 0) => open = at,
            (b')', 0) => break,
            (b')', 1) => lists.push((open, at + 1)),
            _ => {}
        }
        depth += if parenthesis == b'(' { 1 } else { -1 };
    }
    lists
}

fn next_list(text: &str, from: usize) -> Option<usize> {
    parentheses(text, from).find(|&(_, parenthesis)| parenthesis == b'(').map(|(at, _)| at)
}

/// The parentheses from `from` on that are not in a string. The printer writes a quotation mark
/// within a string as a number.
fn parentheses(text: &str, from: usize) -> impl Iterator<Item = (usize, u8)> {
    let mut in_string = false;
    (from..).zip(text.as_bytes()[from..].iter().copied()).filter(move |&(_, byte)| {
        in_string ^= byte == b'"';
        !in_string && matches!(byte, b'(' | b')')
    })
}
