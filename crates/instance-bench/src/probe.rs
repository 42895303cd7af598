//! Gives a program an export that is over at once, since its own would run for seconds.

use wasm_encoder::{Encode, ExportKind, Function, MemArg, MemArgTarget, Module, RawSection};
use wasmparser::{BinaryReader, Parser, Payload, TypeRef};

use crate::Result;

pub const NAME: &str = "probe";

/// Adds one to the word at address 0, and returns it. A fresh instance gives 1.
fn body() -> Function {
    let word = MemArg { offset: 0, align: 2, target: MemArgTarget::Memory(0), ordering: None };
    let mut body = Function::new([]);
    let mut code = body.instructions();
    code.i32_const(0).i32_const(0).i32_load(word).i32_const(1).i32_add().i32_store(word);
    code.i32_const(0).i32_load(word).end();
    body
}

/// The module must have functions and exports, and no recursion groups.
pub fn add_to(binary: &[u8]) -> Result<Vec<u8>> {
    let (mut module, mut types, mut functions) = (Module::new(), 0, 0);
    for payload in Parser::new(0).parse_all(binary) {
        let (payload, mut entry) = (payload?, Vec::new());
        let Some((id, range)) = payload.as_section() else { continue };
        match payload {
            Payload::TypeSection(section) => {
                types = section.count();
                entry.extend([0x60, 0, 1, 0x7f]);
            }
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    functions += u32::from(matches!(import?.ty, TypeRef::Func(_)));
                }
            }
            Payload::FunctionSection(section) => {
                functions += section.count();
                types.encode(&mut entry);
            }
            Payload::ExportSection(_) => {
                NAME.encode(&mut entry);
                ExportKind::Func.encode(&mut entry);
                functions.encode(&mut entry);
            }
            Payload::CodeSectionStart { .. } => body().encode(&mut entry),
            _ => {}
        }
        let mut old = BinaryReader::new(&binary[range.start as usize..range.end as usize], 0);
        let mut data = Vec::new();
        if !entry.is_empty() {
            (old.read_var_u32()? + 1).encode(&mut data);
        }
        data.extend(old.read_bytes(old.bytes_remaining())?);
        data.extend(entry);
        module.section(&RawSection { id, data: &data });
    }
    Ok(module.finish())
}
