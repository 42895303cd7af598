//! Starts a module by WASI's conventions: `_initialize`, then `_start` or the `--invoke` export.

use std::env;
use std::io::{self, IsTerminal};
use std::path::Path;

use updraft::wasi::{WasiCtx, WasiCtxBuilder};
use updraft::{Instance, Module, Store};

use crate::flags::Flags;
use crate::shell::Shell;
use crate::stop::Stop;
use crate::{call, input, output};

impl Shell {
    /// Instantiates a module under its file's stem, and runs it.
    pub fn start(
        &mut self,
        path: &Path,
        module: &Module,
        invoke: Option<&str>,
    ) -> Result<(), Stop> {
        let has_function = |name| module.get_export(name).is_some_and(|ty| ty.func().is_some());
        // A misspelt name is reported before the start function has had any effect.
        if let Some(name) = invoke.filter(|name| !has_function(name)) {
            return Err(no_such_function(name, module));
        }
        if has_function("_start") {
            // A program starts with its own name, and with no file left open by an earlier one.
            *self.runner.store_mut().data_mut() = wasi_context(&self.flags, path)?;
        }
        let entry = invoke.or(has_function("_start").then_some("_start"));
        let arguments: Vec<_> = self.flags.args.iter().map(|word| word.to_string_lossy()).collect();
        self.watchdog.watch(&mut self.runner, |runner| {
            let instance = runner.instantiate(&input::stem(path), module)?;
            let store = runner.store_mut();
            if entry != Some("_initialize") && has_function("_initialize") {
                call_export(store, instance, "_initialize", &arguments[..0])?;
            }
            entry.map_or(Ok(()), |name| call_export(store, instance, name, &arguments))
        })?;

        let flags = &self.flags;
        let is_all = flags.steps.len() == 1 && !flags.shows_prompt() && !flags.test;
        if entry.is_none() && is_all && !self.compiler.prints() && io::stderr().is_terminal() {
            output::message(
                "note: the module has no _start; --invoke, -e or --shell calls an export",
            );
        }
        Ok(())
    }
}

/// The guest's arguments are the function's parameters, if it has any.
fn call_export(
    store: &mut Store<WasiCtx>,
    instance: Instance,
    name: &str,
    arguments: &[impl AsRef<str>],
) -> Result<(), Stop> {
    let Some(function) = instance.get_func(&mut *store, name) else {
        return Err(no_such_function(name, &instance.module(&*store)));
    };
    let arguments = if function.ty(&*store).params().len() == 0 { &[] } else { arguments };
    let arguments = call::parse_arguments(store, name, function, arguments)?;
    call::call_and_print(store, function, &arguments)
}

fn no_such_function(name: &str, module: &Module) -> Stop {
    const SHOWN: usize = 8;
    let functions = module.exports().filter(|export| export.ty().func().is_some());
    let names: Vec<_> = functions.map(|export| format!("{:?}", export.name())).collect();
    let choices = match names.len() {
        0 => "none".to_owned(),
        1..=SHOWN => names.join(", "),
        count => format!("{} and {} more", names[..SHOWN].join(", "), count - SHOWN),
    };
    Stop::Error(format!("the module exports no function named {name:?}; it exports {choices}"))
}

pub fn wasi_context(flags: &Flags, program: &Path) -> Result<WasiCtx, Stop> {
    let mut wasi = WasiCtxBuilder::new();
    let name = flags.wasi.argv0.as_deref().or(program.file_name()).unwrap_or_default();
    wasi.inherit_stdio().arg(name).args(&flags.args);
    for (name, value) in &flags.wasi.env {
        if let Some(value) = value.clone().or_else(|| env::var_os(name)) {
            wasi.env(name, value);
        }
    }
    for (host, guest) in &flags.wasi.dir {
        wasi.preopened_dir(host, guest.as_ref().unwrap_or(host).to_string_lossy()).map_err(
            |error| Stop::error(format_args!("--dir={}", output::path(host.as_ref())), error),
        )?;
    }
    if let Some(seed) = flags.random_seed {
        wasi.random_seed(seed);
    }
    Ok(wasi.build())
}
