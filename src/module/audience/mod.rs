//! The tools that are told of each module's code: `perf`, a native debugger, and our own profiler.

#[cfg(feature = "debug")]
mod jitdump;
mod perf_map;
#[cfg(feature = "debug")]
mod symbol_file;

use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::Generator;
use crate::compiler::Listing;
use crate::runtime::{CodeMemory, CompiledModule, FunctionName, ModuleError, ModuleErrorKind};

#[derive(Clone, Default)]
pub struct Audience {
    pub perf_map: bool,
    pub jitdump: bool,
    pub native_debugger: bool,
    #[cfg(feature = "debug")]
    pub profiler: Option<Arc<crate::runtime::Profiler>>,
}

/// Code with one name.
struct Piece {
    addresses: Range<usize>,
    name: String,
}

impl Audience {
    /// Whether a tool reads the code when its module is loaded, so that all must be there.
    pub fn needs_eager_code(&self) -> bool {
        self.perf_map || self.jitdump || self.native_debugger
    }

    #[cfg_attr(not(feature = "debug"), expect(unused_variables))]
    pub(super) fn tell_of_stubs(&self, memory: &CodeMemory) {
        #[cfg(feature = "debug")]
        if self.native_debugger {
            symbol_file::register(
                memory,
                &[Piece { addresses: memory.range(), name: "wasm-stub".into() }],
            );
        }
    }
}

impl Generator {
    pub(super) fn announce(&self, module: &Arc<CompiledModule>) -> Result<(), ModuleError> {
        let audience = &self.options.audience;
        #[cfg(feature = "debug")]
        if let Some(profiler) = &audience.profiler {
            profiler.keep(module);
        }
        if !audience.needs_eager_code() {
            return Ok(());
        }
        let functions = module.machine_code.index().functions().to_vec();
        let pieces: Vec<_> =
            functions.iter().flat_map(|placed| self.pieces_of(module, placed.function)).collect();
        if audience.perf_map {
            perf_map::append(&pieces)?;
        }
        #[cfg(feature = "debug")]
        if audience.jitdump {
            // SAFETY: the pieces are of the module's code.
            unsafe { jitdump::append(&pieces) }?;
        }
        #[cfg(feature = "debug")]
        if audience.native_debugger {
            symbol_file::register(module.machine_code.memory(), &pieces);
        }
        Ok(())
    }

    /// A function's code, cut wherever an inlined callee's begins or ends.
    fn pieces_of(&self, module: &CompiledModule, function: u32) -> Vec<Piece> {
        let (start, recompiled) =
            (module.code(function), self.list_again(module, function, Listing::default()));
        let Listing { entries, origins, .. } = &recompiled.listing;
        let owner = |offset| origins.locate(function, offset)[0].function;
        let mut cuts: Vec<_> = entries
            .iter()
            .map(|entry| (entry.code_offset as usize, owner(entry.wasm_offset)))
            .collect();
        cuts.dedup_by_key(|&mut (_, owner)| owner);
        let ends = cuts.iter().skip(1).map(|cut| cut.0).chain([recompiled.code.len()]);
        let piece = |(&(from, owner), to): (&(usize, u32), usize)| Piece {
            addresses: start + from..start + to,
            name: FunctionName(module, owner).to_string(),
        };
        cuts.iter().zip(ends).map(piece).filter(|piece| !piece.addresses.is_empty()).collect()
    }
}

fn unwritable(path: &str, error: &io::Error) -> ModuleError {
    ModuleError::new(ModuleErrorKind::Io, format_args!("cannot write {path}: {error}"))
}
