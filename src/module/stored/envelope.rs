//! The part of a stored file that never changes: a header, and the module's binary.

use std::ops::Range;

use twox_hash::XxHash3_64;

use crate::module::{Generator, STORED_MAGIC, threads};
use crate::runtime::{ModuleError, ModuleErrorKind};
use crate::vm::saturating_usize;

/// Of what follows the binary.
pub const FORMAT_VERSION: u32 = 1;

const VERSION: Range<usize> = 8..12;
const MODULE_LENGTH: Range<usize> = 12..16;
const FILE_LENGTH: Range<usize> = 16..24;
const CHECKSUM: Range<usize> = 24..32;
const HEADER_BYTES: usize = CHECKSUM.end;

/// The checksum takes the file in pieces of this size, which threads can share.
const PIECE_BYTES: usize = 2 << 20;

/// The start of a file for this binary, to be extended and then [sealed](seal).
pub fn begin(binary: &[u8], more_bytes: usize) -> Vec<u8> {
    let mut file = Vec::with_capacity(HEADER_BYTES + binary.len() + more_bytes);
    file.extend(STORED_MAGIC);
    file.resize(HEADER_BYTES, 0);
    file[VERSION].copy_from_slice(&FORMAT_VERSION.to_le_bytes());
    file[MODULE_LENGTH].copy_from_slice(&(binary.len() as u32).to_le_bytes());
    file.extend(binary);
    file
}

pub fn seal(generator: &Generator, file: &mut [u8]) {
    let length = file.len() as u64;
    file[FILE_LENGTH].copy_from_slice(&length.to_le_bytes());
    let checksum = checksum(generator, file);
    file[CHECKSUM].copy_from_slice(&checksum.to_le_bytes());
}

fn checksum(generator: &Generator, file: &[u8]) -> u64 {
    let pieces: Vec<_> = file[HEADER_BYTES..].chunks(PIECE_BYTES).collect();
    let hash = |piece: &&[u8]| XxHash3_64::oneshot(piece).to_le_bytes();
    let hashes = threads::map(generator.threads_for(file.len()), &pieces, hash);
    XxHash3_64::oneshot(&[&file[..CHECKSUM.start], hashes.as_flattened()].concat())
}

pub fn damaged(how: impl std::fmt::Display) -> ModuleError {
    ModuleError::new(ModuleErrorKind::Damaged, format_args!("the stored module is {how}"))
}

/// A file that is whole.
pub struct Opened<'a> {
    pub(super) file: &'a [u8],
    pub(super) version: u32,
    module_bytes: usize,
}

impl<'a> Opened<'a> {
    pub fn new(generator: &Generator, file: &'a [u8]) -> Result<Self, ModuleError> {
        if file.iter().zip(STORED_MAGIC).any(|(byte, expected)| byte != expected) {
            let message = "this is no stored module, or its start is damaged";
            return Err(ModuleError::new(ModuleErrorKind::Damaged, message));
        }
        let length = file.len() as u64;
        if file.len() < HEADER_BYTES {
            return Err(damaged(format_args!("truncated after {length} bytes")));
        }
        let number =
            |field: Range<usize>| file[field].iter().rfold(0, |n, &b| n << 8 | u64::from(b));
        let written = number(FILE_LENGTH);
        if written != length {
            let how = if length < written { "truncated or damaged" } else { "damaged" };
            return Err(damaged(format_args!(
                "{how}: it has {length} bytes in place of {written}"
            )));
        }
        let (version, module_bytes) =
            (number(VERSION) as u32, saturating_usize(number(MODULE_LENGTH)));
        if number(CHECKSUM) != checksum(generator, file) || module_bytes > file.len() - HEADER_BYTES
        {
            return Err(damaged("damaged: its checksum is wrong"));
        }
        generator.options.limits.check_module(module_bytes)?;
        Ok(Self { file, version, module_bytes })
    }

    /// Where the binary is.
    pub fn module(&self) -> Range<usize> {
        HEADER_BYTES..HEADER_BYTES + self.module_bytes
    }
}
