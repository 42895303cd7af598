//! A function's instructions as text, under the operators that they came from.
//!
//! It shows offsets and labels and no addresses, so it is the same on every run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::Generator;
use super::listing::Subject;
use crate::compiler::{CodeRole, Disassembled};
use crate::isa::Target;
use crate::runtime::{CompiledModule, FunctionName, ModuleError};

const DATA_BYTES_PER_LINE: usize = 16;

pub fn disassembly(
    generator: &Generator,
    module: &CompiledModule,
    function: u32,
) -> Result<String, ModuleError> {
    let subject = Subject::new(generator, module, function, false)?;
    let (size, address) = (subject.recompiled.code.len(), Subject::address(module, function));
    let lines = decode(generator.target, &subject, address);
    // A call may start with room for a longer form.
    let line_of_call = |site: usize| {
        let first = lines.partition_point(|(offset, line)| offset + line.length <= site);
        lines[first..].iter().find(|(_, line)| line.text != "nop").map(|&(offset, _)| offset)
    };
    let calls = subject.recompiled.calls.iter();
    let callees: BTreeMap<_, _> =
        calls.filter_map(|call| Some((line_of_call(call.offset as usize)?, call.callee))).collect();
    let callee_at =
        |offset| callees.get(&offset).map(|&callee| format!("<{}>", FunctionName(module, callee)));
    let local_target = |line: &Disassembled| {
        (line.target? as usize).checked_sub(address).filter(|&offset| offset < size)
    };
    let branches = lines.iter().filter(|(offset, _)| !callees.contains_key(offset));
    let labels: BTreeSet<usize> = branches.filter_map(|(_, line)| local_target(line)).collect();
    let labels: Vec<usize> = labels.into_iter().collect();
    let label_at = |offset: usize| labels.binary_search(&offset).ok().map(|n| format!("L{n}"));

    let mut text = format!("{}: {size} bytes\n", subject.heading);
    let mut entries = subject.recompiled.listing.entries.iter().peekable();
    for (offset, line) in &lines {
        while let Some(entry) = entries.next_if(|entry| entry.code_offset as usize <= *offset) {
            write_comment(&mut text, &subject.describe(entry));
        }
        if let Some(label) = label_at(*offset) {
            _ = writeln!(text, "{label}:");
        }
        let name = callee_at(*offset).or_else(|| label_at(local_target(line)?));
        let instruction = match (line.target, name) {
            (Some(target), Some(name)) => line.text.replace(&format!("{target:#x}"), &name),
            (None, Some(name)) => format!("{}  {name}", line.text),
            (Some(target), None) => {
                let distance = target.wrapping_sub(address as u64).cast_signed();
                line.text.replace(&format!("{target:#x}"), &format!("start{distance:+}"))
            }
            (None, None) => line.text.clone(),
        };
        _ = writeln!(text, "{offset:8x}  {instruction}");
    }
    for entry in entries.filter(|entry| entry.role == CodeRole::Operator) {
        write_comment(&mut text, &subject.describe(entry));
    }
    Ok(text)
}

fn write_comment(text: &mut String, comment: &str) {
    if !comment.is_empty() {
        _ = writeln!(text, "  ;; {comment}");
    }
}

/// The instructions and the lines of data, each with its offset.
fn decode(target: Target, subject: &Subject, address: usize) -> Vec<(usize, Disassembled)> {
    let code = &subject.recompiled.code;
    let mut data = subject.recompiled.listing.data.clone();
    data.sort_by_key(|range| range.start);
    let mut data = data.iter().map(|range| range.start as usize..range.end as usize).peekable();
    let (mut lines, mut offset) = (Vec::new(), 0);
    while offset < code.len() {
        while data.next_if(|range| range.end <= offset).is_some() {}
        let line = match data.peek() {
            Some(range) if range.contains(&offset) => {
                let bytes = &code[offset..range.end.min(offset + DATA_BYTES_PER_LINE)];
                let text =
                    bytes.iter().fold(".data".to_owned(), |text, b| format!("{text} {b:02x}"));
                Disassembled { length: bytes.len(), text, target: None }
            }
            next => {
                let end = next.map_or(code.len(), |range| range.start);
                (target.architecture().disassemble)(&code[offset..end], (address + offset) as u64)
            }
        };
        let length = line.length.max(1);
        lines.push((offset, line));
        offset += length;
    }
    lines
}
