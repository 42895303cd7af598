//! The modules that a debugger knows, and how a user names a place in them.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use updraft::diagnostics::{self, Breakpoints};
use updraft::{Frame, Module};
use wasmparser::Operator;

use super::lock;
use crate::command::Word;
use crate::evaluate::number;

#[derive(Default)]
pub struct Program {
    pub breakpoints: Arc<Breakpoints>,
    modules: Mutex<Vec<Module>>,
    is_interrupted: AtomicBool,
}

impl Program {
    pub fn add(&self, module: &Module) {
        lock(&self.modules).push(module.clone());
    }

    /// Asks guests to pause at their next operator. Fails if none has since the last request.
    pub fn interrupt(&self) -> bool {
        let is_new = !self.is_interrupted.swap(true, Relaxed);
        self.breakpoints.set_stepping(true);
        is_new
    }

    pub fn take_interrupt(&self) -> bool {
        self.is_interrupted.swap(false, Relaxed)
    }

    /// A request that is still open needs stepping too.
    pub fn set_stepping(&self, is_on: bool) {
        self.breakpoints.set_stepping(is_on || self.is_interrupted.load(Relaxed));
    }

    pub fn modules(&self) -> Vec<Module> {
        lock(&self.modules).clone()
    }

    pub fn module(&self, number: usize) -> Option<Module> {
        lock(&self.modules).get(number).cloned()
    }

    /// A frame's module, with its number.
    pub fn module_of(&self, frame: &Frame) -> Option<(usize, Module)> {
        let modules = lock(&self.modules);
        let number = modules.iter().rposition(|module| diagnostics::is_frame_of(frame, module))?;
        Some((number, modules[number].clone()))
    }
}

/// The operators of a function, each with its offset.
pub fn operators(module: &Module, function: u32) -> impl Iterator<Item = (Operator<'_>, u64)> {
    let reader =
        diagnostics::body_of(module, function).and_then(|body| body.get_operators_reader().ok());
    reader.into_iter().flat_map(|reader| reader.into_iter_with_offsets()).map_while(Result::ok)
}

/// The first operator at or after an offset in a function's body: its function, and its own offset.
pub fn operator_from(module: &Module, offset: u64) -> Option<(u32, u64)> {
    let has_it = |&function: &u32| {
        diagnostics::body_of(module, function).is_some_and(|body| body.range().contains(&offset))
    };
    let function = diagnostics::defined_functions(module).find(has_it)?;
    Some((function, operators(module, function).find(|&(_, at)| at >= offset)?.1))
}

/// The operators before which a guest is to pause for `0xOFFSET`, `FILE:LINE`, or a function's name or index.
pub fn resolve(module: &Module, place: &str) -> Vec<u64> {
    if place.starts_with("0x")
        && let Ok(offset) = number(Word(place))
    {
        return Vec::from_iter(operator_from(module, offset).map(|(_, offset)| offset));
    }
    let of_line = place
        .rsplit_once(':')
        .and_then(|(file, line)| Some(at_line(module, file, line.parse().ok()?)));
    let named = diagnostics::exported_function(module, place).or_else(|| place.parse().ok());
    let functions = diagnostics::defined_functions(module).filter(|&function| {
        Some(function) == named
            || diagnostics::function_name(module, function)
                .is_some_and(|name| is_called(name, place))
    });
    functions
        .filter_map(|function| Some(operators(module, function).next()?.1))
        .chain(of_line.unwrap_or_default())
        .collect()
}

/// A name may be given without its parameters, and without the first parts of its path.
fn is_called(name: &str, wanted: &str) -> bool {
    let (readable, wanted) = (diagnostics::demangle(name), wanted.trim_start_matches('$'));
    let bare = readable.split_once('(').map_or(&*readable, |(bare, _)| bare);
    name == wanted
        || readable == wanted
        || bare.strip_suffix(wanted).is_some_and(|path| path.is_empty() || path.ends_with("::"))
}

/// Where the line first has code in each function.
fn at_line(module: &Module, file: &str, line: u32) -> Vec<u64> {
    let offsets =
        diagnostics::offsets_of_line(module, &|path| Path::new(path).ends_with(file), line);
    let mut places: Vec<_> =
        offsets.into_iter().filter_map(|offset| operator_from(module, offset)).collect();
    places.dedup_by_key(|&mut (function, _)| function);
    places.into_iter().map(|(_, offset)| offset).collect()
}
