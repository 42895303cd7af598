//! [`Component`], and the ways to load one.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use super::error::{ComponentError, printable};
use super::item_type::ComponentItem;
use super::load::{Loaded, load};
use crate::{Engine, Error, Module, Result};

/// As for a module.
const MAX_BYTES: usize = 1 << 30;

/// A valid component, ready to be instantiated any number of times, on any thread. Clones share it.
#[derive(Clone)]
pub struct Component(pub(super) Arc<Loaded>);

impl Component {
    /// Loads a copy of a binary or, with the `wat` feature, a component in the text format.
    pub fn new(engine: &Engine, bytes: impl AsRef<[u8]>) -> Result<Self> {
        Self::from_vec(engine, to_binary(bytes.as_ref().to_vec(), "<anon>")?)
    }

    /// Loads a copy of a binary, and never takes it for text.
    pub fn from_binary(engine: &Engine, binary: &[u8]) -> Result<Self> {
        Self::from_vec(engine, binary.to_vec())
    }

    /// Loads a binary, and keeps it without copying it.
    pub fn from_vec(engine: &Engine, binary: Vec<u8>) -> Result<Self> {
        if binary.len() > MAX_BYTES {
            return Err(ComponentError::Limit(format!("{MAX_BYTES} bytes")).into());
        }
        let binary = Arc::new(binary);
        let loaded = load(engine, &binary, &mut |range| {
            if range.end > binary.len() {
                let cause = format!("it is truncated after {} bytes", binary.len());
                return Err(ComponentError::Invalid(cause).into());
            }
            let place = format!("in the core module at offset {:#x}", range.start);
            let module = Module::from_shared(engine, &binary, range.clone());
            Ok((module.map_err(|error| error.with_detail(place))?, range.len()))
        });
        Ok(Self(loaded?.into()))
    }

    /// Loads a file, in either format as for [`Component::new`].
    pub fn from_file(engine: &Engine, path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let read = File::open(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.map_err(|error| unreadable(path, &error))?;
        Self::from_vec(engine, to_binary(bytes, &path.to_string_lossy())?)
    }

    /// Whether `bytes` start as a component's binary does, and not as a module's. Eight are enough.
    pub fn is_binary(bytes: &[u8]) -> bool {
        bytes.starts_with(b"\0asm") && bytes.get(6..8) == Some(&[1, 0])
    }

    /// The engine that loaded it.
    pub fn engine(&self) -> &Engine {
        &self.0.engine
    }

    /// The name and the type of each import.
    pub fn imports(&self) -> impl ExactSizeIterator<Item = (&str, &ComponentItem)> {
        self.0.imports.iter()
    }

    /// The name and the type of each export.
    pub fn exports(&self) -> impl ExactSizeIterator<Item = (&str, &ComponentItem)> {
        self.0.exports.iter()
    }

    /// The core modules that it defines, those of nested components too.
    pub fn core_modules(&self) -> &[Module] {
        &self.0.modules
    }
}

impl fmt::Debug for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Component").finish_non_exhaustive()
    }
}

pub(super) fn unreadable(path: &Path, error: &io::Error) -> Error {
    let message = format!("cannot read {}: {error}", printable(&path.to_string_lossy()));
    io::Error::new(error.kind(), message).into()
}

#[cfg(feature = "wat")]
fn to_binary(bytes: Vec<u8>, name: &str) -> Result<Vec<u8>> {
    let plain = |cited: String| cited.lines().map(printable).collect::<Vec<_>>().join("\n");
    Ok(crate::text::to_binary(bytes, name).map_err(plain).map_err(ComponentError::Invalid)?)
}

#[cfg(not(feature = "wat"))]
fn to_binary(bytes: Vec<u8>, _: &str) -> Result<Vec<u8>> {
    Ok(bytes)
}
