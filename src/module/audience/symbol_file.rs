//! The ELF file that tells a native debugger the names in some code, and how to unwind its frames.

use super::Piece;
use crate::runtime::CodeMemory;
use crate::runtime::host::{self, native_debugger::Registration};

/// The bytes of an address, which decide the file's class and so the sizes of its parts.
const WORD: usize = size_of::<usize>();
const HEADER_BYTES: usize = 40 + 3 * WORD;
const SECTION_BYTES: usize = 16 + 6 * WORD;
const SYMBOL_BYTES: u64 = 8 + 2 * WORD as u64;

/// Appends numbers of so many bytes each.
fn put(file: &mut Vec<u8>, fields: &[(usize, u64)]) {
    fields.iter().for_each(|&(bytes, value)| file.extend(&value.to_le_bytes()[..bytes]));
}

/// One rule for all the code: the frame pointer points at the caller's and at the return address.
fn unwind_rules(start: u64, length: u64) -> Vec<u8> {
    const DEFINE_FRAME: u8 = 0x0c;
    const SAVED_AT: u8 = 0x80;
    let (frame_pointer, return_address) = host::DWARF_REGISTERS;
    let mut rules = Vec::new();
    put(&mut rules, &[(4, 20), (4, u32::MAX.into())]);
    // Version 1, no augmentation, and offsets in words downward.
    rules.extend([1, 0, 1, 0x80 - WORD as u8, return_address]);
    rules.extend([
        DEFINE_FRAME,
        frame_pointer,
        2 * WORD as u8,
        SAVED_AT | return_address,
        1,
        SAVED_AT | frame_pointer,
        2,
        0,
        0,
        0,
        0,
    ]);
    put(&mut rules, &[(4, 4 + 2 * WORD as u64), (4, 0), (WORD, start), (WORD, length)]);
    rules
}

pub(super) fn register(memory: &CodeMemory, pieces: &[Piece]) {
    const GLOBAL_FUNCTION: u64 = 0x12;
    const NO_BITS: u64 = 8;
    let (start, length) = (memory.range().start as u64, memory.range().len() as u64);
    let (mut names, mut symbols) =
        (b"\0.text\0.debug_frame\0.symtab\0.strtab\0".to_vec(), vec![0; SYMBOL_BYTES as usize]);
    for Piece { addresses, name } in pieces {
        let mut fields = [
            (2, GLOBAL_FUNCTION),
            (2, 1),
            (WORD, addresses.start as u64),
            (WORD, addresses.len() as u64),
        ];
        // The 32-bit class has the place first.
        fields.rotate_left(if WORD == 4 { 2 } else { 0 });
        put(&mut symbols, &[(4, names.len() as u64)]);
        put(&mut symbols, &fields);
        names.extend(name.bytes().chain([0]));
    }

    // Each section's name, type and contents.
    let sections = [
        (0, 0, vec![]),
        (1, NO_BITS, vec![]),
        (7, 1, unwind_rules(start, length)),
        (20, 2, symbols),
        (28, 3, names),
    ];
    let mut file = b"\x7fELF".to_vec();
    put(&mut file, &[(1, WORD as u64 / 4), (1, 1), (2, 1), (8, 0)]);
    put(
        &mut file,
        &[
            (2, 2),
            (2, host::ELF_MACHINE.into()),
            (4, 1),
            (WORD, 0),
            (WORD, 0),
            (WORD, HEADER_BYTES as u64),
            (4, 0),
        ],
    );
    put(
        &mut file,
        &[
            (2, HEADER_BYTES as u64),
            (4, 0),
            (2, SECTION_BYTES as u64),
            (2, sections.len() as u64),
            (2, 4),
        ],
    );
    let mut offset = (HEADER_BYTES + SECTION_BYTES * sections.len()) as u64;
    for (name, ty, contents) in &sections {
        let (flags, address, size) =
            if *ty == NO_BITS { (6, start, length) } else { (0, 0, contents.len() as u64) };
        let (strings, first_global, entry) =
            if *ty == 2 { (4, 1, SYMBOL_BYTES) } else { (0, 0, 0) };
        put(
            &mut file,
            &[(4, *name), (4, *ty), (WORD, flags), (WORD, address), (WORD, offset), (WORD, size)],
        );
        put(&mut file, &[(4, strings), (4, first_global), (WORD, 1), (WORD, entry)]);
        offset += contents.len() as u64;
    }
    file.extend(sections.into_iter().flat_map(|section| section.2));
    memory.registration.get_or_init(|| Registration::new(file));
}
