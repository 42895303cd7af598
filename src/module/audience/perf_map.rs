//! The file from which `perf report` takes the names of generated functions.

use std::io::Write;

use super::{Piece, unwritable};
use crate::runtime::ModuleError;
use crate::runtime::host::files;

pub(super) fn append(pieces: &[Piece]) -> Result<(), ModuleError> {
    let line = |Piece { addresses, name }: &Piece| {
        format!("{:x} {:x} {name}\n", addresses.start, addresses.len())
    };
    let lines: String = pieces.iter().map(line).collect();
    // `perf` fixes the path.
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let file = files::append_in_shared_directory(&path);
    file.and_then(|mut file| file.write_all(lines.as_bytes()))
        .map_err(|error| unwritable(&path, &error))
}
