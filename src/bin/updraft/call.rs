//! Calls a function with arguments that were typed, and prints its results.

use std::fmt::Display;

use updraft::wasi::WasiCtx;
use updraft::{Func, FuncType, Store, Val, script};

use crate::output;
use crate::stop::Stop;

/// Reads each argument as the type that the signature gives it.
pub fn parse_arguments<T: 'static>(
    store: &mut Store<T>,
    name: &str,
    ty: &FuncType,
    arguments: &[impl AsRef<str>],
) -> Result<Vec<Val>, Stop> {
    let name = output::name(name);
    if ty.params().len() != arguments.len() {
        return Err(wrong_count(&name, ty.params().len(), arguments.len(), ty));
    }
    let values = ty.params().zip(arguments).enumerate().map(|(index, (ty, text))| {
        script::parse_value(&mut *store, &ty, text.as_ref())
            .map_err(|error| Stop::error(format_args!("argument {} of {name}", index + 1), error))
    });
    values.collect()
}

pub fn wrong_count(name: &str, wanted: usize, given: usize, ty: impl Display) -> Stop {
    let plural = if wanted == 1 { "" } else { "s" };
    Stop::Error(format!("{name} takes {wanted} argument{plural}, not {given}: {ty}"))
}

/// Prints the results, one to a line.
pub fn call_and_print(
    store: &mut Store<WasiCtx>,
    function: Func,
    arguments: &[Val],
) -> Result<(), Stop> {
    let mut results = vec![Val::I32(0); function.ty(&*store).results().len()];
    function.call(&mut *store, arguments, &mut results)?;
    for result in &results {
        output::line(script::format_value(&*store, result));
    }
    Ok(())
}
