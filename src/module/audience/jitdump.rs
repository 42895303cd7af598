//! `jit-PID.dump`, from which `perf inject --jit` makes files that `perf annotate` can read. Linux has
//! the format in `tools/perf/Documentation/jitdump-specification.txt`.

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::{process, slice};

use memmap2::{Mmap, MmapOptions};

use super::{Piece, unwritable};
use crate::runtime::ModuleError;
use crate::runtime::host::{self, sampler::monotonic_nanoseconds};

struct Dump {
    file: File,
    /// `perf record` learns of the file from an executable mapping of it.
    _mapping: Mmap,
    records: u64,
}

fn words(narrow: &[u32], wide: &[u64]) -> Vec<u8> {
    narrow
        .iter()
        .flat_map(|word| word.to_ne_bytes())
        .chain(wide.iter().flat_map(|word| word.to_ne_bytes()))
        .collect()
}

impl Dump {
    fn create(path: &str) -> io::Result<Self> {
        const MAGIC: u32 = 0x4a69_5444;
        // What is there is of an earlier process, and may be a link.
        _ = std::fs::remove_file(path);
        let mut file = File::options().read(true).write(true).create_new(true).open(path)?;
        file.write_all(&words(
            &[MAGIC, 1, 40, host::ELF_MACHINE.into(), 0, process::id()],
            &[monotonic_nanoseconds(), 0],
        ))?;
        // SAFETY: nothing reads or runs the mapping.
        Ok(Self { _mapping: unsafe { MmapOptions::new().map_exec(&file) }?, file, records: 0 })
    }
}

/// # Safety
/// The pieces must be readable.
pub(super) unsafe fn append(pieces: &[Piece]) -> Result<(), ModuleError> {
    const CODE_LOAD: u32 = 0;
    const FIXED_BYTES: usize = 56;
    static DUMP: Mutex<Option<Dump>> = Mutex::new(None);
    let (path, mut dump) = (
        format!("jit-{}.dump", process::id()),
        DUMP.lock().unwrap_or_else(PoisonError::into_inner),
    );
    let dump = match &mut *dump {
        Some(dump) => dump,
        none => none.insert(Dump::create(&path).map_err(|error| unwritable(&path, &error))?),
    };
    let mut records = Vec::new();
    for Piece { addresses, name } in pieces {
        let (start, length) = (addresses.start as u64, addresses.len());
        dump.records += 1;
        records.extend(words(
            &[CODE_LOAD, (FIXED_BYTES + name.len() + 1 + length) as u32],
            &[monotonic_nanoseconds()],
        ));
        records.extend(words(&[process::id(); 2], &[start, start, length as u64, dump.records]));
        records.extend(name.bytes().chain([0]));
        // SAFETY: the caller's promise.
        records.extend(unsafe { slice::from_raw_parts(addresses.start as *const u8, length) });
    }
    dump.file.write_all(&records).map_err(|error| unwritable(&path, &error))
}
