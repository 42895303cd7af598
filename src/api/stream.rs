//! Compiling a module while it arrives.

use std::fmt;

use super::{Engine, Module, Result};
use crate::module::{Loader, Timing};
use crate::runtime::{ModuleError, ModuleErrorKind};

/// Takes a binary in chunks of any size, and compiles each function when its last byte arrives,
/// even in an engine that is otherwise lazy: the time would be spent waiting anyway.
///
/// ```
/// use updraft::{Engine, ModuleStream};
///
/// let mut stream = ModuleStream::new(&Engine::default());
/// for chunk in b"\0asm\x01\0\0\0".chunks(3) {
///     stream.push(chunk)?;
/// }
/// assert_eq!(stream.finish()?.exports().len(), 0);
/// # Ok::<(), updraft::Error>(())
/// ```
pub struct ModuleStream {
    engine: Engine,
    binary: Vec<u8>,
    loader: Result<Loader, ModuleError>,
}

impl ModuleStream {
    /// A stream that has no bytes yet.
    pub fn new(engine: &Engine) -> Self {
        Self {
            engine: engine.clone(),
            binary: Vec::new(),
            loader: Ok(engine.loader(Timing::Eager)),
        }
    }

    /// Validates and compiles every section and function that `chunk` completes, on several threads
    /// if there is enough of them. Once it has failed, the stream gives that error from then on.
    pub fn push(&mut self, chunk: &[u8]) -> Result<()> {
        let loader = self.loader.as_mut().map_err(|error| error.clone())?;
        // One byte over the limit is enough for the loader to refuse the module.
        let limit = self.engine.0.generator.options.limits.module_bytes;
        let chunk = &chunk[..chunk.len().min(limit + 1 - self.binary.len())];
        let outcome = match self.binary.try_reserve(chunk.len()) {
            Ok(()) => {
                self.binary.extend_from_slice(chunk);
                loader.advance(&self.binary, false)
            }
            Err(error) => Err(ModuleError::new(ModuleErrorKind::System, error)),
        };
        Ok(outcome.inspect_err(|error| self.loader = Err(error.clone()))?)
    }

    /// Ends the stream. It fails if the module is not complete.
    pub fn finish(mut self) -> Result<Module> {
        self.binary.shrink_to_fit();
        Ok(Module { compiled: self.loader?.finish(self.binary.into())?, engine: self.engine })
    }
}

impl fmt::Debug for ModuleStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModuleStream").field("bytes", &self.binary.len()).finish_non_exhaustive()
    }
}
