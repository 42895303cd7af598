//! Modules, and what they import and export.

use std::fmt;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::{Engine, ModuleStream, Result};
use crate::module::{READ_BYTES, Timing};
use crate::runtime::{Binary, CompiledModule, ExternType, ModuleError, ModuleErrorKind};
use crate::vm::Printable;

/// A valid module, ready to be instantiated any number of times, on any thread. Clones share it,
/// and its code goes back to the system with the last clone and the last store that used it.
///
/// ```
/// use updraft::{Engine, Module};
///
/// let module = Module::new(&Engine::default(), r#"(module (func (export "run")))"#)?;
/// assert!(module.get_export("run").is_some_and(|ty| ty.func().is_some()));
/// # Ok::<(), updraft::Error>(())
/// ```
#[derive(Clone)]
pub struct Module {
    pub(crate) engine: Engine,
    pub(crate) compiled: Arc<CompiledModule>,
}

impl Module {
    /// Loads a copy of a binary or, with the `wat` feature, a module in the text format.
    pub fn new(engine: &Engine, bytes: impl AsRef<[u8]>) -> Result<Self> {
        engine.0.generator.options.limits.check_module(bytes.as_ref().len())?;
        Self::from_vec(engine, to_binary(bytes.as_ref().to_vec(), None)?)
    }

    /// Loads a copy of a binary, and never takes it for text.
    pub fn from_binary(engine: &Engine, binary: &[u8]) -> Result<Self> {
        engine.0.generator.options.limits.check_module(binary.len())?;
        Self::from_vec(engine, binary.to_vec())
    }

    /// Loads a binary, and keeps it without copying it.
    pub fn from_vec(engine: &Engine, binary: Vec<u8>) -> Result<Self> {
        Self::load(engine, binary.into())
    }

    /// Loads a binary that lies within a larger buffer, and keeps that without copying it.
    ///
    /// # Panics
    /// If the range is not within the buffer.
    pub fn from_shared(
        engine: &Engine,
        buffer: &Arc<Vec<u8>>,
        range: Range<usize>,
    ) -> Result<Self> {
        Self::load(engine, Binary::shared(buffer.clone(), range))
    }

    fn load(engine: &Engine, binary: Binary) -> Result<Self> {
        let compiled = engine.loader(engine.0.timing).finish(binary)?;
        Ok(Self { engine: engine.clone(), compiled })
    }

    /// Loads a file, in either format as for [`Module::new`].
    pub fn from_file(engine: &Engine, path: impl AsRef<Path>) -> Result<Self> {
        let (path, limits) = (path.as_ref(), engine.0.generator.options.limits);
        let bytes =
            read_file(path, limits.module_bytes).map_err(|error| unreadable(path, &error))?;
        limits.check_module(bytes.len())?;
        Self::from_vec(engine, to_binary(bytes, Some(path))?)
    }

    /// Compiles a binary while it is being read, as a [`ModuleStream`] does.
    pub fn from_reader(engine: &Engine, mut reader: impl Read) -> Result<Self> {
        let mut stream = ModuleStream::new(engine);
        let mut chunk = vec![0; 16 << 10];
        loop {
            let length = match reader.read(&mut chunk) {
                Ok(0) => return stream.finish(),
                Ok(length) => length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => {
                    let message = format_args!("cannot read the module: {error}");
                    return Err(ModuleError::new(ModuleErrorKind::Io, message).into());
                }
            };
            stream.push(&chunk[..length])?;
            // A source that is ahead of the compiler can keep more threads busy.
            if length == chunk.len() && length < READ_BYTES {
                chunk.resize(2 * length, 0);
            }
        }
    }

    /// Checks that a binary is a module that this engine accepts, and compiles nothing.
    pub fn validate(engine: &Engine, binary: &[u8]) -> Result<()> {
        Ok(engine.loader(Timing::Lazy).advance(binary, true)?)
    }

    /// The engine that loaded it.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The module in the binary format.
    pub fn binary(&self) -> &[u8] {
        &self.compiled.binary
    }

    /// The name in its name section.
    pub fn name(&self) -> Option<&str> {
        self.compiled.name()
    }

    /// What it imports, in the order in which an instance must be given them.
    pub fn imports(&self) -> impl ExactSizeIterator<Item = ImportType<'_>> {
        let compiled = &self.compiled;
        compiled.declarations.imports.iter().map(|import| ImportType {
            module: compiled.text(import.module),
            name: compiled.text(import.name),
            ty: compiled.extern_type(import.entity),
        })
    }

    /// What it exports.
    pub fn exports(&self) -> impl ExactSizeIterator<Item = ExportType<'_>> {
        let compiled = &self.compiled;
        compiled.declarations.exports.iter().map(|export| ExportType {
            name: compiled.text(export.name),
            ty: compiled.extern_type(export.entity),
        })
    }

    /// The type of the export with this name.
    pub fn get_export(&self, name: &str) -> Option<ExternType> {
        Some(self.compiled.extern_type(self.compiled.export(name)?))
    }

    /// The contents of each custom section with this name.
    pub fn custom_sections(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        self.compiled.custom_sections(name).map(|contents| self.compiled.bytes(contents))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("name", &self.name()).finish_non_exhaustive()
    }
}

pub(super) fn unreadable(path: &Path, error: &io::Error) -> ModuleError {
    let path = path.to_string_lossy();
    ModuleError::new(ModuleErrorKind::Io, format_args!("cannot read {}: {error}", Printable(&path)))
}

/// Reads just enough of an overlong or endless file to refuse it.
fn read_file(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let (file, most) = (std::fs::File::open(path)?, limit as u64 + 1);
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(file.metadata()?.len().min(most) as usize)?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(feature = "wat")]
fn to_binary(bytes: Vec<u8>, path: Option<&Path>) -> Result<Vec<u8>, ModuleError> {
    let name = path.map_or("<anon>".into(), Path::to_string_lossy);
    crate::text::to_binary(bytes, &name).map_err(|cited| {
        let lines: Vec<_> = cited.lines().map(|line| Printable(line).to_string()).collect();
        ModuleError::new(ModuleErrorKind::Text, lines.join("\n"))
    })
}

#[cfg(not(feature = "wat"))]
fn to_binary(bytes: Vec<u8>, _: Option<&Path>) -> Result<Vec<u8>, ModuleError> {
    Ok(bytes)
}

/// Something that a [`Module`] imports.
#[derive(Clone, Debug)]
pub struct ImportType<'module> {
    module: &'module str,
    name: &'module str,
    ty: ExternType,
}

impl<'module> ImportType<'module> {
    /// The name of the module that it comes from.
    pub fn module(&self) -> &'module str {
        self.module
    }

    /// Its name in that module.
    pub fn name(&self) -> &'module str {
        self.name
    }

    /// The type that it must match.
    pub fn ty(&self) -> ExternType {
        self.ty.clone()
    }
}

/// Something that a [`Module`] exports.
#[derive(Clone, Debug)]
pub struct ExportType<'module> {
    name: &'module str,
    ty: ExternType,
}

impl<'module> ExportType<'module> {
    /// Its name.
    pub fn name(&self) -> &'module str {
        self.name
    }

    /// Its type.
    pub fn ty(&self) -> ExternType {
        self.ty.clone()
    }
}
