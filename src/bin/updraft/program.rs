//! Starts a module by WASI's conventions: `_initialize`, then `_start` or the `--invoke` export.

use std::env;
use std::io::{self, IsTerminal};
use std::path::Path;

use updraft::wasi::{THREAD_SPAWN, WasiCtx, WasiCtxBuilder};
use updraft::{FuncType, Instance, Module, Store};

use crate::flags::{Directory, Flags};
use crate::shell::Shell;
use crate::stop::Stop;
use crate::{call, input, output};

impl Shell {
    /// A program starts with its own name, and with no descriptor left open by an earlier one.
    pub fn renew_wasi(&mut self, path: &Path) -> Result<(), Stop> {
        let (new, wasi) = (wasi_context(&self.flags, path)?, self.runner.store_mut().data_mut());
        let earlier = std::mem::replace(wasi, new);
        wasi.take_resources(earlier);
        Ok(())
    }

    /// Instantiates a module under its file's stem, and runs it.
    pub fn start(
        &mut self,
        path: &Path,
        module: &Module,
        invoke: Option<&str>,
    ) -> Result<(), Stop> {
        let entry = self.entry(module, invoke);
        if spawns_threads(module) {
            let context = wasi_context(&self.flags, path)?;
            let arguments: Vec<_> = self.flags.arguments().into_iter().map(String::from).collect();
            return self.run_with_threads(module, context, |store, instance| {
                initialize_and_call(store, instance, entry, &arguments)
            });
        }
        if self.entry(module, None).is_some() {
            self.renew_wasi(path)?;
        }
        self.enter(&input::stem(path), module, entry)?;
        if entry.is_none() {
            self.note_nothing_ran(
                "the module has no _start; --invoke, -e or --shell calls an export",
            );
        }
        Ok(())
    }

    /// Tells a person why, if the file was all that the command line had.
    pub fn note_nothing_ran(&self, cause: &str) {
        let flags = &self.flags;
        let is_all = flags.steps.len() == 1 && !flags.shows_prompt() && !flags.test;
        if is_all && !self.compiler.prints() && io::stderr().is_terminal() {
            output::message(format_args!("note: {cause}"));
        }
    }

    /// The export with which a file starts. Under `run`, as in wasmtime, it may have no name.
    pub fn entry<'a>(&self, module: &Module, invoke: Option<&'a str>) -> Option<&'a str> {
        let mut defaults = self.flags.is_run.then_some("").into_iter().chain(["_start"]);
        invoke.or_else(|| defaults.find(|name| function_type(module, name).is_some()))
    }

    /// Instantiates and initializes a module under `name`, and calls `entry`.
    pub fn enter(&mut self, name: &str, module: &Module, entry: Option<&str>) -> Result<(), Stop> {
        let arguments = self.flags.arguments();
        self.watchdog.watch(&mut self.runner, |runner| {
            let instance = runner.instantiate(name, module)?;
            initialize_and_call(runner.store_mut(), instance, entry, &arguments)
        })
    }
}

pub fn spawns_threads(module: &Module) -> bool {
    module.imports().any(|import| (import.module(), import.name()) == THREAD_SPAWN)
}

fn initialize_and_call(
    store: &mut Store<WasiCtx>,
    instance: Instance,
    entry: Option<&str>,
    arguments: &[impl AsRef<str>],
) -> Result<(), Stop> {
    if entry != Some("_initialize") && instance.get_func(&mut *store, "_initialize").is_some() {
        call_export(store, instance, "_initialize", &arguments[..0])?;
    }
    entry.map_or(Ok(()), |name| call_export(store, instance, name, arguments))
}

pub fn function_type(module: &Module, export: &str) -> Option<FuncType> {
    module.get_export(export)?.func().cloned()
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
    let ty = function.ty(&*store);
    let arguments = if ty.params().len() == 0 { &[] } else { arguments };
    let arguments = call::parse_arguments(store, name, &ty, arguments)?;
    call::call_and_print(store, function, &arguments)
}

pub fn no_such_function(name: &str, module: &Module) -> Stop {
    let functions = module.exports().filter(|export| export.ty().func().is_some());
    no_function_among("module", name, functions.map(|export| export.name().to_owned()).collect())
}

pub fn no_function_among(kind: &str, name: &str, names: Vec<String>) -> Stop {
    const SHOWN: usize = 8;
    let names: Vec<_> = names.iter().map(|name| format!("{name:?}")).collect();
    let choices = match names.len() {
        0 => "none".to_owned(),
        1..=SHOWN => names.join(", "),
        count => format!("{} and {} more", names[..SHOWN].join(", "), count - SHOWN),
    };
    Stop::Error(format!("the {kind} exports no function named {name:?}; it exports {choices}"))
}

pub fn wasi_context(flags: &Flags, program: &Path) -> Result<WasiCtx, Stop> {
    Ok(wasi_builder(flags, program)?.build())
}

pub fn wasi_builder(flags: &Flags, program: &Path) -> Result<WasiCtxBuilder, Stop> {
    let mut wasi = WasiCtxBuilder::new();
    let name = flags.wasi.argv0.as_deref().or(program.file_name()).unwrap_or_default();
    wasi.inherit_stdio().arg(name).args(&flags.args);
    if flags.wasi.inherit_env {
        wasi.inherit_env();
    }
    for (name, value) in &flags.wasi.env {
        if let Some(value) = value.clone().or_else(|| env::var_os(name)) {
            wasi.env(name, value);
        }
    }
    for Directory { host, guest, is_read_only } in &flags.directories {
        let (flag, opened) = if *is_read_only {
            ("--read-only-dir", wasi.preopened_dir_read_only(host, guest))
        } else {
            ("--dir", wasi.preopened_dir(host, guest))
        };
        opened
            .map_err(|error| Stop::error(format_args!("{flag}={}", output::path(host)), error))?;
    }
    if let Some(seed) = flags.random_seed {
        wasi.random_seed(seed);
    }
    if flags.wasi.inherit_network {
        wasi.inherit_network();
    }
    flags.wasi.allow_connect.iter().cloned().fold(&mut wasi, WasiCtxBuilder::allow_connect);
    flags.wasi.allow_listen.iter().cloned().fold(&mut wasi, WasiCtxBuilder::allow_listen);
    Ok(wasi)
}
