//! Makes a module of a file that this build wrote for such an engine, with nothing validated.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use wasmparser::{Chunk, Parser, Payload};

use super::envelope::{FORMAT_VERSION, Opened, damaged};
use super::{code_start, key};
use crate::module::Generator;
use crate::module::generator::too_much_code;
use crate::module::sections::Description;
use crate::runtime::{
    Binary, CodeIndex, CodeMemory, CompiledModule, EngineCore, MachineCode, ModuleError,
    PlacedFunction,
};
use crate::vm::{CallSite, FrameMetadata, Span, StackMapNode};

/// The part of a file after its key.
pub struct StoredCode<'a> {
    generator: &'a Generator,
    file: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Opened<'a> {
    /// The file's code, if it is what `generator` would make.
    pub fn code_for(&self, generator: &'a Generator) -> Option<StoredCode<'a>> {
        let rest = self.file[self.module().end..].strip_prefix(key(generator).as_bytes())?;
        (self.version == FORMAT_VERSION).then_some(StoredCode { generator, file: self.file, rest })
    }
}

impl<'a> StoredCode<'a> {
    /// # Safety
    /// The file must be as it was written. `binary` must be the module in it, `engine` the generator's,
    /// and `source` a file with its offset in that, which must then never change.
    pub unsafe fn load(
        mut self,
        engine: &Arc<EngineCore>,
        binary: Binary,
        source: Option<(&File, usize)>,
    ) -> Result<Arc<CompiledModule>, ModuleError> {
        let Description { info, mut declarations, types, .. } = self.describe(engine, &binary)?;
        let code_bytes = self.word()? as usize;
        let limit = self.generator.code_limit(declarations.code_section_bytes);
        if code_bytes > limit {
            return Err(too_much_code(limit));
        }
        let functions = self.rows()?;
        declarations.bodies =
            functions.clone().map(|[start, end, _]| Span { start, end }).collect();
        let placed = functions.zip(info.imported_functions..);
        let placed = placed.map(|([.., start], function)| PlacedFunction { start, function });
        let site = |[return_offset, handler_offset, stack_map]: [u32; 3]| CallSite {
            return_offset,
            handler_offset,
            stack_map,
        };
        let node = |[offset, next]: [u32; 2]| StackMapNode { frame_offset: offset as i32, next };
        let frames = FrameMetadata {
            call_sites: self.rows()?.map(site).collect(),
            stack_map_nodes: self.rows()?.map(node).collect(),
        };
        let index = CodeIndex::new(placed.collect(), frames);

        let start = code_start(self.file.len() - self.rest.len(), code_bytes);
        let code = self.file.get(start..).filter(|code| code.len() == code_bytes);
        let (code, count) = (code.ok_or_else(inconsistent)?, index.functions().len());
        // SAFETY: the caller vouches for the file, and so for all that has been read from it.
        let module = Arc::new(unsafe {
            // A small module's code is not at a page, and a mount can forbid running what is mapped.
            let mapped = source.and_then(|(file, offset)| {
                CodeMemory::mapped(count, file, offset + start, code_bytes).ok()
            });
            let memory = mapped.map_or_else(|| CodeMemory::copied(count, code), Ok);
            let memory = memory.map_err(ModuleError::no_code_memory)?;
            for (cell, placed) in memory.cells().iter().zip(index.functions()) {
                cell.store(memory.range().start + placed.start as usize, Relaxed);
            }
            let code = MachineCode::stored(memory.into(), index);
            CompiledModule::new(engine.clone(), binary, info, declarations, types, code)
        });
        self.generator.announce(&module)?;
        Ok(module)
    }

    /// Reads every section but the code.
    fn describe(&self, engine: &EngineCore, binary: &[u8]) -> Result<Description, ModuleError> {
        let (mut parser, mut description) = (Parser::new(0), Description::default());
        parser.set_features(self.generator.flags);
        let invalid = |error| ModuleError::invalid(&error);
        loop {
            let rest = &binary[parser.offset() as usize..];
            let Chunk::Parsed { payload, .. } = parser.parse(rest, true).map_err(invalid)? else {
                unreachable!("the parser knows that no more is to come")
            };
            match payload {
                Payload::TypeSection(types) => description.add_types(types, &engine.types)?,
                Payload::CodeSectionStart { unchecked_range: range, .. } => {
                    description.declarations.code_section_bytes =
                        (range.end - range.start) as usize;
                    parser.skip_section();
                }
                Payload::End(_) => break,
                payload => description.add_section(payload, binary).map_err(invalid)?,
            }
        }
        description.lay_out_context();
        Ok(description)
    }

    fn take(&mut self, bytes: usize) -> Result<&'a [u8], ModuleError> {
        self.rest.split_off(..bytes).ok_or_else(inconsistent)
    }

    fn word(&mut self) -> Result<u32, ModuleError> {
        Ok(u32::from_le_bytes(self.take(4)?.as_chunks().0[0]))
    }

    fn rows<const N: usize>(
        &mut self,
    ) -> Result<impl Iterator<Item = [u32; N]> + Clone + use<'a, N>, ModuleError> {
        let count = self.word()? as usize;
        let words = self.take(count.saturating_mul(N * 4))?.as_chunks().0;
        Ok(words.as_chunks().0.iter().map(|row: &[_; N]| row.map(u32::from_le_bytes)))
    }
}

fn inconsistent() -> ModuleError {
    damaged("damaged: its parts do not add up")
}
