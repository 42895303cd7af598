//! The figures of `--stats`, which are totals over every module of the run.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::compiler::Compiler;
use crate::output;
use crate::stop::Stop;

/// Writes JSON to `file`, or without one a table to standard error.
pub fn report(compiler: &Compiler, running: Duration, file: Option<&Path>) -> Result<(), Stop> {
    let counts = compiler.statistics();
    let figures: [(&str, Value); _] = [
        ("compile_seconds", compiler.times().compiling.as_secs_f64().into()),
        ("run_seconds", running.as_secs_f64().into()),
        ("code_section_bytes", counts.code_section_bytes.into()),
        ("machine_code_bytes", counts.machine_code_bytes.into()),
        ("functions_compiled", counts.functions_compiled.into()),
        ("spills", counts.spills.into()),
        ("fills", counts.fills.into()),
    ];
    let Some(file) = file else {
        for (name, value) in figures {
            let seconds = value.as_f64().filter(|_| value.is_f64());
            let value =
                seconds.map_or_else(|| value.to_string(), |seconds| format!("{seconds:.6}"));
            output::message(format_args!("{name:<20}{value:>12}"));
        }
        return Ok(());
    };
    let object: Map<_, _> =
        figures.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    fs::write(file, format!("{:#}\n", Value::Object(object)))
        .map_err(|error| Stop::error(format_args!("--stats={}", output::path(file)), error))
}
