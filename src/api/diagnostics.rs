//! What the shell needs to show the compiler's work. None of it is promised to stay.

use std::ops::Range;
use std::sync::Arc;

#[cfg(feature = "debug")]
pub use super::debugging::*;
use super::{Config, ConfigError, Engine, Module, Result};
use crate::isa::Target;
pub use crate::module::{CompileTime, Statistics};
use crate::runtime::host;
use crate::vm::Entity;

/// An engine for any architecture and CPU. It compiles and lists modules, but calling a function
/// is an error unless this machine can run the code.
pub fn engine_for_target(config: &Config, architecture: Option<&str>) -> Result<Engine> {
    let host = host::describe_cpu();
    let target = Target::select(architecture, config.cpu.as_deref(), &host);
    Engine::for_target(config, target.map_err(ConfigError::new)?, &host)
}

/// The engine's architecture, and the extensions that its code may use.
pub fn describe_target(engine: &Engine) -> (&'static str, Vec<&'static str>) {
    let target = engine.0.generator.target;
    (target.architecture().name(), target.features())
}

/// What the engine has compiled so far.
pub fn statistics(engine: &Engine) -> Statistics {
    engine.0.generator.statistics()
}

/// Has engines made from `config` call `observer` after they compile each function.
pub fn trace_compile_times(
    config: &mut Config,
    observer: impl Fn(&CompileTime) + Send + Sync + 'static,
) {
    config.generator.observer = Some(Arc::new(observer));
}

/// The indices of the functions that have a body.
pub fn defined_functions(module: &Module) -> Range<u32> {
    let info = &module.compiled.info;
    info.imported_functions..info.functions.len() as u32
}

/// A function's name in the name section, as it stands there.
pub fn function_name(module: &Module, function: u32) -> Option<&str> {
    module.compiled.function_name(function)
}

/// The index of the function that is exported under `name`.
pub fn exported_function(module: &Module, name: &str) -> Option<u32> {
    match module.compiled.export(name)? {
        Entity::Function(function) => Some(function),
        _ => None,
    }
}

/// A function's instructions under the operators that they came from, as an eager module has them.
#[cfg(feature = "shell")]
pub fn listing(module: &Module, function: u32) -> Result<String> {
    Ok(crate::module::disassembly(&module.engine.0.generator, &module.compiled, function)?)
}

/// A function's operators, each with its spills and the value stack after it.
pub fn trace(module: &Module, function: u32) -> Result<String> {
    Ok(crate::module::trace(&module.engine.0.generator, &module.compiled, function)?)
}
