//! Writes what follows the envelope: the key, three tables of 32-bit words, and the code.

use super::compile::{Code, compile};
use super::{LARGEST_PAGE, code_start, envelope, key};
use crate::module::{Generator, Stop};
use crate::runtime::{CompiledModule, ModuleError};

pub fn write(
    generator: &Generator,
    module: &CompiledModule,
    stop: &Stop,
) -> Result<Vec<u8>, ModuleError> {
    let Code { bytes: code, index, .. } = compile(generator, module, stop)?;
    let (key, frames) = (key(generator), index.frames());
    let mut tables = Vec::new();
    tables.extend(key.as_bytes());
    tables.extend((code.len() as u32).to_le_bytes());
    let functions = module.declarations.bodies.iter().zip(index.functions());
    put_rows(&mut tables, functions.map(|(body, placed)| [body.start, body.end, placed.start]));
    let sites = frames.call_sites.iter();
    put_rows(&mut tables, sites.map(|s| [s.return_offset, s.handler_offset, s.stack_map]));
    let nodes = frames.stack_map_nodes.iter();
    put_rows(&mut tables, nodes.map(|node| [node.frame_offset as u32, node.next]));

    let mut file = envelope::begin(&module.binary, tables.len() + LARGEST_PAGE + code.len());
    file.extend(tables);
    file.resize(code_start(file.len(), code.len()), 0);
    file.extend(code);
    envelope::seal(generator, &mut file);
    Ok(file)
}

/// The number of rows, and then their words.
fn put_rows<const N: usize>(bytes: &mut Vec<u8>, rows: impl ExactSizeIterator<Item = [u32; N]>) {
    let words = [rows.len() as u32].into_iter().chain(rows.flatten());
    bytes.extend(words.flat_map(u32::to_le_bytes));
}
