//! Modules stored with their machine code.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use memmap2::{Mmap, MmapOptions};

use super::module::unreadable;
use super::{Engine, Module, Result};
use crate::module::stored::{self, Opened};
use crate::runtime::Binary;

impl Module {
    /// The module together with the machine code of all its functions, which this compiles. The same
    /// module and configuration always give the same bytes.
    ///
    /// ```
    /// # use updraft::*;
    /// # let engine = Engine::default();
    /// let stored = Module::new(&engine, r#"(func (export "run"))"#)?.serialize()?;
    /// // SAFETY: we have just made these bytes ourselves.
    /// let module = unsafe { Module::deserialize(&engine, &stored) }?;
    /// assert!(module.get_export("run").is_some() && module.has_stored_code());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn serialize(&self) -> Result<Vec<u8>> {
        Ok(stored::write(&self.engine.0.generator, &self.compiled, &self.engine.0.stop)?)
    }

    /// Whether `bytes` start as those of [`Module::serialize`] do. Eight are enough to tell.
    pub fn is_serialized(bytes: &[u8]) -> bool {
        bytes.starts_with(crate::module::STORED_MAGIC)
    }

    /// Loads a copy of what [`Module::serialize`] gave, and neither validates nor compiles it.
    ///
    /// If another release wrote it, or one with another CPU or configuration, the module in it is loaded
    /// as any other is. Bytes that are truncated or damaged are an error.
    ///
    /// # Safety
    /// The bytes must come from `serialize`. The checksum finds accidents, but whoever can choose the
    /// bytes can run any code.
    pub unsafe fn deserialize(engine: &Engine, bytes: impl AsRef<[u8]>) -> Result<Self> {
        let bytes = bytes.as_ref();
        // SAFETY: the caller's promise.
        unsafe { Self::open(engine, bytes, None, |range| bytes[range].to_vec().into()) }
    }

    /// As [`Module::deserialize`], but maps the file in place of copying it.
    ///
    /// # Safety
    /// As for that. And nothing may write to the file while the module lives; it may be renamed,
    /// replaced by another or deleted.
    pub unsafe fn deserialize_file(engine: &Engine, path: impl AsRef<Path>) -> Result<Self> {
        let unreadable = |error| unreadable(path.as_ref(), &error);
        let file = File::open(&path).map_err(unreadable)?;
        // SAFETY: the caller's promise.
        unsafe { Self::open_mapped(engine, &file, Mmap::map(&file).map_err(unreadable)?, 0) }
    }

    /// As [`Module::deserialize_file`], for a part of a larger file. The code is mapped if the part
    /// starts at a multiple of 64 KiB, and may be copied if not.
    ///
    /// # Safety
    /// As for that, and the file must have the whole range.
    pub unsafe fn deserialize_file_range(
        engine: &Engine,
        file: &File,
        range: Range<usize>,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let mapped =
                MmapOptions::new().offset(range.start as u64).len(range.len()).map(file)?;
            Self::open_mapped(engine, file, mapped, range.start)
        }
    }

    unsafe fn open_mapped(engine: &Engine, file: &File, bytes: Mmap, start: usize) -> Result<Self> {
        let bytes = Arc::new(bytes);
        let keep = |range| Binary::shared(bytes.clone(), range);
        // SAFETY: the caller's promise.
        unsafe { Self::open(engine, &bytes, Some((file, start)), keep) }
    }

    /// Whether the module runs code that was stored. If it was deserialized and does not, storing it
    /// again makes the next load faster.
    pub fn has_stored_code(&self) -> bool {
        self.compiled.machine_code.is_stored
    }

    /// `keep` gives a range of `bytes` for as long as the module needs it.
    unsafe fn open(
        engine: &Engine,
        bytes: &[u8],
        file: Option<(&File, usize)>,
        keep: impl FnOnce(Range<usize>) -> Binary,
    ) -> Result<Self> {
        let opened = Opened::new(&engine.0.generator, bytes)?;
        let Some(code) = opened.code_for(&engine.0.generator) else {
            return Self::from_binary(engine, &bytes[opened.module()]);
        };
        // SAFETY: the caller vouches for the bytes, which were made for an engine like this one.
        let compiled = unsafe { code.load(&engine.0.core, keep(opened.module()), file) }?;
        Ok(Self { engine: engine.clone(), compiled })
    }
}
