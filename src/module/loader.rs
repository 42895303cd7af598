//! Reads a module as its bytes arrive. A whole module is a stream of one chunk.

use std::sync::Arc;

use wasmparser::{Chunk, Encoding, FunctionBody, Parser, Payload, Validator};

use super::bodies::Bodies;
use super::sections::Description;
use super::{Generator, Statistics, Stop, tuning};
use crate::compiler;
use crate::runtime::{
    Binary, CompiledModule, EngineCore, MachineCode, ModuleError, ModuleErrorKind,
};

/// The start of a module that is stored with its machine code.
pub const STORED_MAGIC: &[u8; 8] = b"\0updraft";

/// When functions are compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// At their first call. Loading only validates them.
    Lazy,
    /// As their bodies arrive.
    Eager,
}

/// After an error, it must not be used again.
pub struct Loader {
    engine: Arc<EngineCore>,
    generator: Arc<Generator>,
    timing: Timing,
    stop: Stop,
    parser: Parser,
    validator: Validator,
    description: Description,
    /// In all the bodies so far.
    declared_locals: u64,
    /// From the start of the code section until its last body is done.
    bodies: Option<Bodies>,
    /// An eager module's code, or the limit that it met. That error waits until the end, because a
    /// later fault would come first if the module were loaded lazily.
    eager_code: Option<Result<MachineCode, ModuleError>>,
}

/// Why parsing stopped.
enum Fault {
    Invalid(wasmparser::Error),
    Explained(ModuleError),
}

impl From<wasmparser::Error> for Fault {
    fn from(error: wasmparser::Error) -> Self {
        Self::Invalid(error)
    }
}

impl From<ModuleError> for Fault {
    fn from(error: ModuleError) -> Self {
        Self::Explained(error)
    }
}

impl Loader {
    pub fn new(
        engine: Arc<EngineCore>,
        generator: Arc<Generator>,
        timing: Timing,
        stop: Stop,
    ) -> Self {
        let mut parser = Parser::new(0);
        parser.set_features(generator.flags);
        Self {
            validator: Validator::new_with_features(generator.flags),
            engine,
            generator,
            timing,
            stop,
            parser,
            description: Description::default(),
            declared_locals: 0,
            bodies: None,
            eager_code: None,
        }
    }

    /// Deals with everything that is complete in `binary`, which must extend the last call's.
    pub fn advance(&mut self, binary: &[u8], is_whole: bool) -> Result<(), ModuleError> {
        let limits = self.generator.options.limits;
        if binary.len() > limits.module_bytes {
            self.advance(&binary[..limits.module_bytes], false)?;
            return limits.check_module(binary.len());
        }
        check_magic(binary, is_whole)?;
        self.description.info.is_streamed |= !is_whole && self.timing == Timing::Eager;
        let parsed = self.parse(binary, is_whole);
        // The bodies lie before whatever stopped the parser, so a fault in them comes first.
        if let Some(bodies) = &mut self.bodies {
            bodies.process(&self.generator, &self.description, binary, &self.stop)?;
        }
        parsed.map_err(|fault| match fault {
            Fault::Invalid(error) => self.generator.options.features.explain(&error, binary),
            Fault::Explained(error) => error,
        })?;
        let (info, spans) = (&self.description.info, &self.description.declarations.bodies);
        let has_all_bodies = info.imported_functions as usize + spans.len() == info.functions.len();
        if let Some(bodies) = self.bodies.take_if(|_| has_all_bodies) {
            self.eager_code = bodies.finish(&self.generator, info);
        }
        Ok(())
    }

    pub fn finish(mut self, binary: Binary) -> Result<Arc<CompiledModule>, ModuleError> {
        self.advance(&binary, true)?;
        let code = match self.eager_code.take() {
            Some(code) => code?,
            None => {
                let functions = self.description.declarations.bodies.len();
                let limit = self.generator.code_limit(self.code_section_bytes());
                let capacity = limit.max(1).next_multiple_of(region::page::size());
                MachineCode::uncompiled(&self.engine, functions, capacity)
                    .map_err(ModuleError::no_code_memory)?
            }
        };
        let code_section_bytes = self.code_section_bytes() as u64;
        self.generator.count(Statistics { code_section_bytes, ..Statistics::default() });
        let Description { info, declarations, types, .. } = self.description;
        // SAFETY: all of it comes from validating and compiling this binary.
        let module = Arc::new(unsafe {
            CompiledModule::new(self.engine, binary, info, declarations, types, code)
        });
        self.generator.announce(&module)?;
        Ok(module)
    }

    fn code_section_bytes(&self) -> usize {
        self.description.declarations.code_section_bytes
    }

    /// Validates and records the sections, and only notes where the bodies are.
    fn parse(&mut self, binary: &[u8], is_whole: bool) -> Result<(), Fault> {
        loop {
            let rest = &binary[self.parser.offset() as usize..];
            match self.parser.parse(rest, false)? {
                Chunk::Parsed { payload: Payload::CodeSectionEntry(body), .. } => {
                    let function = self.validator.code_section_entry(&body)?;
                    self.count_locals(&body)?;
                    self.description.declarations.bodies.push(body.range().into());
                    let bodies = self.bodies.as_mut().expect("the code section has started");
                    bodies.resources.get_or_insert(function.resources);
                }
                Chunk::Parsed { payload, .. } => self.section(payload, binary)?,
                Chunk::NeedMoreData(_) if is_whole => return self.end(binary),
                Chunk::NeedMoreData(_) => return Ok(()),
            }
        }
    }

    /// What is wrong with a single body's locals is for its validation to report.
    fn count_locals(&mut self, body: &FunctionBody<'_>) -> Result<(), ModuleError> {
        let count = compiler::count_locals(body.as_bytes());
        self.declared_locals += count.min(tuning::MAX_LOCALS_IN_FUNCTION);
        let limit = tuning::locals_limit(self.code_section_bytes());
        if self.declared_locals > limit {
            let message = format!("the module's functions are over the limit of {limit} locals");
            return Err(ModuleError::new(ModuleErrorKind::Limit, message).at(body.range().start));
        }
        Ok(())
    }

    fn section(&mut self, payload: Payload<'_>, binary: &[u8]) -> Result<(), Fault> {
        if let Payload::Version { encoding: Encoding::Component, .. } = payload {
            let message = "this is a WebAssembly component; `component::Component` loads it";
            return Err(ModuleError::new(ModuleErrorKind::Component, message).into());
        }
        self.stop.check()?;
        self.validator.payload(&payload)?;
        match payload {
            Payload::TypeSection(types) => self.description.add_types(types, &self.engine.types)?,
            Payload::CodeSectionStart { count, unchecked_range: range, .. } => {
                let bytes = (range.end - range.start) as usize;
                self.description.declarations.code_section_bytes = bytes;
                self.description.lay_out_context();
                self.description.declarations.bodies.reserve_exact(count as usize);
                self.bodies =
                    Some(Bodies::new(&self.generator, self.timing, bytes, count as usize)?);
            }
            payload => self.description.add_section(payload, binary)?,
        }
        Ok(())
    }

    /// The parser wants more, and there is no more: the module must be complete.
    fn end(&mut self, binary: &[u8]) -> Result<(), Fault> {
        let offset = self.parser.offset();
        self.parser.parse(&binary[offset as usize..], true).map_err(|error| {
            let cause = format_args!("it is truncated after {} bytes", binary.len());
            ModuleError::invalid(&error).explained(ModuleErrorKind::Invalid, cause)
        })?;
        self.validator.end(offset)?;
        if self.code_section_bytes() == 0 {
            self.description.lay_out_context();
        }
        Ok(())
    }
}

/// Tells another kind of file from a damaged module, as soon as one byte is wrong.
fn check_magic(binary: &[u8], is_whole: bool) -> Result<(), ModuleError> {
    let cause = if binary.is_empty() && is_whole {
        "the input is empty"
    } else if binary.starts_with(STORED_MAGIC) {
        "this is a module stored with its machine code, which only deserializing loads"
    } else if binary.iter().zip(b"\0asm").any(|(byte, expected)| byte != expected) {
        "magic header not detected: this is not a WebAssembly binary"
    } else {
        return Ok(());
    };
    Err(ModuleError::new(ModuleErrorKind::Invalid, cause).at(0))
}
