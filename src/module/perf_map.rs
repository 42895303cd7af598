//! The file from which `perf report` takes the names of generated functions.

use std::fmt::Write as _;
use std::io::Write as _;

use super::listing::FunctionName;
use crate::runtime::host::files;
use crate::runtime::{CompiledModule, ModuleError, ModuleErrorKind};

/// Adds a line for each function of an eagerly compiled module.
pub fn append(module: &CompiledModule) -> Result<(), ModuleError> {
    let (index, code) = (module.machine_code.index(), module.machine_code.range());
    let starts = index.functions().iter().map(|placed| code.start + placed.start as usize);
    let ends = starts.clone().skip(1).chain([code.end]);
    let mut lines = String::new();
    for (placed, (start, end)) in index.functions().iter().zip(starts.zip(ends)) {
        let name = FunctionName(module, placed.function);
        _ = writeln!(lines, "{start:x} {:x} {name}", end - start);
    }

    // `perf` fixes the path.
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let file = files::append_in_shared_directory(&path);
    file.and_then(|mut file| file.write_all(lines.as_bytes())).map_err(|error| {
        ModuleError::new(ModuleErrorKind::Io, format_args!("cannot write {path}: {error}"))
    })
}
