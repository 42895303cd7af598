//! Source maps, and what the shell's debugger and profiler need. Only the first are promised to stay.

use std::sync::Arc;

use wasmparser::{BinaryReader, FunctionBody};

use super::context::Access;
use super::{AsContextMut, Config, Error, Frame, Module, Result};
pub use crate::runtime::debugger::{Breakpoints, Pause, Reason, Value};
pub use crate::runtime::symbols::demangle;
pub use crate::runtime::{Profile, Profiler, Sample};

impl Module {
    /// Where the module says that its source map is. Updraft opens no file that a module names.
    pub fn source_map_url(&self) -> Option<&str> {
        BinaryReader::new(self.custom_sections("sourceMappingURL").next()?, 0)
            .read_unlimited_string()
            .ok()
    }

    /// Supplies a source map for [`Frame::symbols`] to use where the module has no DWARF. `read` gives its
    /// JSON, and is called when that is first needed.
    pub fn set_source_map(&self, read: impl FnOnce() -> Option<Vec<u8>> + Send + 'static) {
        self.compiled.set_source_map(Box::new(read));
    }
}

/// Makes code that can pause between any two operators, with all its values in view.
pub fn compile_for_debugging(config: &mut Config) -> &mut Config {
    config.generator.settings.can_pause = true;
    config
}

/// Has `profiler` know the modules of the engines that are made from `config`.
pub fn profile(config: &mut Config, profiler: Arc<Profiler>) {
    config.generator.audience.profiler = Some(profiler);
}

/// Calls `handler` whenever a guest of the store pauses or traps. An error ends the guest's call.
pub fn attach_debugger(
    mut store: impl AsContextMut,
    breakpoints: Arc<Breakpoints>,
    mut handler: impl FnMut(&Pause<'_>) -> Result<()> + Send + 'static,
) {
    store.core_mut().set_debugger(
        breakpoints,
        Box::new(move |pause| handler(pause).map_err(Error::into_opaque_failure)),
    );
}

impl Breakpoints {
    /// Sets or removes the one before the operator at this offset.
    pub fn set(&self, module: &Module, offset: u64, is_set: bool) {
        self.change(&module.compiled, offset, is_set);
    }
}

/// Whether a frame is of one of the module's functions.
pub fn is_frame_of(frame: &Frame, module: &Module) -> bool {
    Arc::ptr_eq(&frame.module, &module.compiled)
}

/// The body of a function that the module defines.
pub fn body_of(module: &Module, function: u32) -> Option<FunctionBody<'_>> {
    let compiled = &module.compiled;
    let span = compiled
        .declarations
        .bodies
        .get(function.checked_sub(compiled.info.imported_functions)? as usize)?;
    Some(FunctionBody::new(BinaryReader::new(compiled.bytes(*span), span.start.into())))
}

/// How many parameters and results a function has.
pub fn arity(module: &Module, function: u32) -> (usize, usize) {
    let signature = module.compiled.info.function_signature(function);
    (signature.params.len(), signature.results.len())
}

/// The offsets at which code of this line begins, in a file that `is_wanted`, in order.
pub fn offsets_of_line(module: &Module, is_wanted: &dyn Fn(&str) -> bool, line: u32) -> Vec<u64> {
    module.compiled.offsets_of_line(is_wanted, line)
}

/// The text of the operator at this offset of the module, which is in `function`.
#[cfg(feature = "shell")]
pub fn operator_text(module: &Module, function: u32, offset: u64) -> Option<String> {
    crate::module::operators_by_offset(&body_of(module, function)?).remove(&offset)
}
