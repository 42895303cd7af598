//! Copies a valid module section by section.

use wasm_encoder::{Encode, Module, RawSection, Section};
use wasmparser::{BinaryReader, Parser};

/// Each section's id and contents.
pub fn of(wasm: &[u8]) -> impl Iterator<Item = RawSection<'_>> {
    let sections =
        Parser::new(0).parse_all(wasm).filter_map(|payload| payload.unwrap().as_section());
    sections
        .map(|(id, range)| RawSection { id, data: &wasm[range.start as usize..range.end as usize] })
}

/// `wasm` with `new` in place of its section of that kind, and without its custom sections.
pub fn replace(wasm: &[u8], new: &impl Section) -> Vec<u8> {
    let mut module = Module::new();
    for section in of(wasm).filter(|section| section.id != 0) {
        if section.id == new.id() {
            module.section(new);
        } else {
            module.section(&section);
        }
    }
    module.finish()
}

/// `wasm` with the entries of `more` at the end of its section of that kind, and how many entries
/// come before them. `None` if it has no such section.
pub fn append(wasm: &[u8], more: &impl Section) -> Option<(Vec<u8>, u32)> {
    let RawSection { id, data } = of(wasm).find(|section| section.id == more.id())?;
    let mut encoded = Vec::new();
    more.encode(&mut encoded);
    let (_size, contents) = split_number(&encoded);
    let ((before, old), (added, new)) = (split_number(data), split_number(contents));

    let mut count = Vec::new();
    (before + added).encode(&mut count);
    Some((replace(wasm, &RawSection { id, data: &[&count, old, new].concat() }), before))
}

/// The number that `bytes` start with, and the rest.
fn split_number(bytes: &[u8]) -> (u32, &[u8]) {
    let mut reader = BinaryReader::new(bytes, 0);
    (reader.read_var_u32().unwrap(), &bytes[reader.current_position()..])
}
