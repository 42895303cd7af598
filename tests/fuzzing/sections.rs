//! Copies a valid module section by section.

use wasm_encoder::{Module, RawSection, Section};
use wasmparser::Parser;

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
