//! The one context in which the files, the `-e` texts and the prompt run.

use std::ffi::OsStr;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::{env, mem};

use updraft::script::Runner;
use updraft::wasi::{self, WasiCtx, WasiCtxBuilder};
use updraft::{Instance, Linker, Module, Store};

use crate::compiler::Compiler;
use crate::flags::{Flags, Step};
use crate::input::{self, Input};
use crate::scripts::Tally;
use crate::stop::Stop;
use crate::watchdog::Watchdog;
use crate::{command, evaluate, output, stats, text};

pub struct Shell {
    pub flags: Flags,
    pub compiler: Compiler,
    pub watchdog: Watchdog,
    pub runner: Runner<WasiCtx>,
    /// Every assertion so far. A failure here makes the exit status 1.
    pub tally: Tally,
    /// A script has run, so the tally is to be printed.
    owes_tally: bool,
}

impl Shell {
    pub fn new(flags: Flags, compiler: Compiler) -> Result<Self, Stop> {
        let watchdog = Watchdog::new(compiler.clone(), &flags.limits);
        if flags.shows_prompt() {
            if compiler.only_compiles {
                return Err(Stop::Usage(
                    "the prompt cannot run without running code; name a file".into(),
                ));
            }
            watchdog.catch_ctrl_c()?;
        }
        let mut linker = Linker::new(&compiler.engine);
        wasi::add_to_linker(&mut linker, |wasi| wasi)?;
        let program = flags.last_file().map_or(Path::new("updraft"), |path| path);
        let mut runner = watchdog.runner(wasi_context(&flags, program)?, linker);
        runner.print_with(|text| output::line(text));
        let owes_tally = flags.test && !compiler.only_compiles;
        Ok(Self { flags, compiler, watchdog, runner, tally: Tally::default(), owes_tally })
    }

    /// Does all that the command line asks, and gives the exit status.
    pub fn run(&mut self) -> i32 {
        let mut stop = self.run_steps().err();
        output::clear_progress();
        stop.iter().for_each(Stop::report);
        if self.owes_tally {
            output::line(self.tally);
        }
        if self.flags.shows_prompt() && !matches!(stop, Some(Stop::Quit(_))) {
            stop = self.prompt().err().inspect(Stop::report);
        }
        let mut status = stop.map_or(0, |stop| stop.status());
        if let Some(file) = &self.flags.inspection.stats
            && let Err(stop) = stats::report(&self.compiler, self.watchdog.running, file.as_deref())
        {
            stop.report();
            status = if status == 0 { stop.status() } else { status };
        }
        if status == 0 && self.tally.failed > 0 { 1 } else { status }
    }

    fn run_steps(&mut self) -> Result<(), Stop> {
        let steps = self.plan()?;
        let last_file = steps.iter().rposition(|step| matches!(step, Step::File(_)));
        for (index, step) in steps.iter().enumerate() {
            let result = match step {
                Step::Eval(source) if self.compiler.only_compiles => {
                    self.compile_script("-e", source)
                }
                Step::Eval(source) => self.evaluate_all("-e", source),
                Step::File(path) => {
                    let invoke = self.flags.invoke.clone().filter(|_| Some(index) == last_file);
                    self.run_file(path, invoke.as_deref(), (index + 1, steps.len()))
                }
            };
            match result {
                // The program is over, and all went well: on to the next.
                Ok(()) | Err(Stop::Exit(0)) => {}
                Err(stop) => return Err(stop),
            }
        }
        Ok(())
    }

    /// The steps in the order in which they run, with directories replaced by their scripts.
    fn plan(&self) -> Result<Vec<Step>, Stop> {
        let mut steps = Vec::new();
        for step in &self.flags.steps {
            match step {
                Step::File(path) if self.flags.test && path.is_dir() => {
                    steps.extend(input::scripts_under(path)?.into_iter().map(Step::File));
                }
                _ => steps.push(step.clone()),
            }
        }
        // In `-e 'fib(30)' fib.wat`, the call can only be meant for after the file.
        let is_early =
            |step: &&Step| matches!(step, Step::Eval(text) if !command::loads_module(text));
        let early = steps.iter().take_while(is_early).count();
        let files = steps[early..].iter().take_while(|step| matches!(step, Step::File(_))).count();
        steps[..early + files].rotate_left(early);
        Ok(steps)
    }

    fn run_file(
        &mut self,
        path: &Path,
        invoke: Option<&str>,
        (step, steps): (usize, usize),
    ) -> Result<(), Stop> {
        let label = input::label(path);
        let is_test =
            (self.flags.test || input::has_script_name(path)) && !self.compiler.only_compiles;
        if is_test && steps > 1 {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            output::progress(format_args!("[{step}/{steps}] {name:.40}: {} so far", self.tally));
        }
        let result = self.load(path, invoke).inspect_err(|_| output::clear_progress());
        let tally = match result {
            Ok(tally) => tally,
            Err(Stop::Exit(0)) => None,
            // One bad file among the tests does not keep the others from running.
            Err(stop @ Stop::Error(_)) if is_test => {
                stop.report();
                Some(Tally { passed: 0, failed: 1 })
            }
            Err(stop) => {
                if self.flags.test {
                    let tally = Tally { passed: 0, failed: 1 };
                    tally.report(&label);
                    self.tally += tally;
                }
                return Err(stop);
            }
        };
        self.owes_tally |= tally.is_some();
        self.tally += tally.unwrap_or_default();
        if self.flags.test && is_test {
            tally.unwrap_or_default().report(&label);
        }
        Ok(())
    }

    /// Runs a module or a script, and gives the script's tally.
    pub fn load(&mut self, path: &Path, invoke: Option<&str>) -> Result<Option<Tally>, Stop> {
        let label = input::label(path);
        let module = match self.read(path, invoke)? {
            Input::Binary(binary) => {
                self.compiler.binary(binary).map_err(|e| Stop::error(&label, e))?
            }
            Input::Stream(bytes) => {
                self.compiler.stream(bytes).map_err(|e| Stop::error(&label, e))?
            }
            Input::Text(source) => self.compiler.text(&label, &source)?,
            Input::Script(source) if self.compiler.only_compiles => {
                return self.compile_script(&label, &source).map(|()| None);
            }
            Input::Script(_) if invoke.is_some() => {
                return Err(Stop::error(label, "--invoke needs a module, and this is a script"));
            }
            Input::Script(source) => return Ok(Some(self.run_script(&label, &source))),
        };
        if self.compiler.only_compiles {
            if self.flags.steps.len() == 1 && !self.flags.test {
                // The process is about to end, which frees the module sooner than dropping it.
                mem::forget(module);
            }
            return Ok(None);
        }
        output::clear_progress();
        self.start(path, &module, invoke).map_err(|stop| stop.at(label))?;
        Ok(None)
    }

    fn read(&self, path: &Path, invoke: Option<&str>) -> Result<Input, Stop> {
        match input::read(path) {
            // One module alone is also a script. The name decides, unless it is a program to run.
            Ok(Input::Text(source))
                if input::has_script_name(path)
                    && invoke.is_none()
                    && !source.contains("\"_start\"") =>
            {
                Ok(Input::Script(source))
            }
            Err(Stop::Error(message)) if self.may_be_guest_argument(path) => {
                Err(Stop::Error(format!("{message}\nArguments for the guest go after `--`.")))
            }
            other => other,
        }
    }

    fn may_be_guest_argument(&self, path: &Path) -> bool {
        let is_later_file = |step: &Step| matches!(step, Step::File(file) if file == path);
        let is_wasm = path.extension().is_some_and(|e| e == "wasm" || e == "wat" || e == "wast");
        !is_wasm && self.flags.args.is_empty() && self.flags.steps.iter().skip(1).any(is_later_file)
    }

    fn compile_script(&self, label: &str, source: &str) -> Result<(), Stop> {
        for (line, binary) in text::modules_of_script(label, source)? {
            self.compiler
                .binary(binary)
                .map_err(|e| Stop::error(format_args!("{label}:{line}"), e))?;
        }
        Ok(())
    }

    /// Instantiates a module under its file's stem, and calls what WASI or `--invoke` says to call.
    fn start(&mut self, path: &Path, module: &Module, invoke: Option<&str>) -> Result<(), Stop> {
        let has_function = |name| module.get_export(name).is_some_and(|ty| ty.func().is_some());
        let entry = invoke.or(has_function("_start").then_some("_start"));
        if let Some(name) = invoke.filter(|name| !has_function(name)) {
            return Err(evaluate::no_such_function(name, module));
        }
        if has_function("_start") {
            // A program starts with its own name, and with no file left open by an earlier one.
            *self.runner.store_mut().data_mut() = wasi_context(&self.flags, path)?;
        }
        let arguments: Vec<_> = self.flags.args.iter().map(|word| word.to_string_lossy()).collect();
        self.watchdog.watch(&mut self.runner, |runner| {
            let instance = runner.instantiate(&input::stem(path), module)?;
            let store = runner.store_mut();
            if entry != Some("_initialize") && has_function("_initialize") {
                call_entry(store, instance, "_initialize", &[""; 0])?;
            }
            entry.map_or(Ok(()), |name| call_entry(store, instance, name, &arguments))
        })?;

        let is_all = self.flags.steps.len() == 1 && !self.flags.shows_prompt() && !self.flags.test;
        if entry.is_none()
            && is_all
            && module.exports().next().is_some()
            && io::stderr().is_terminal()
        {
            output::message(
                "note: the module has no _start; --invoke, -e and --shell call its exports",
            );
        }
        Ok(())
    }
}

/// Calls an export with the guest's arguments as its parameters, if it has any.
fn call_entry(
    store: &mut Store<WasiCtx>,
    instance: Instance,
    name: &str,
    arguments: &[impl AsRef<str>],
) -> Result<(), Stop> {
    let function = instance.get_func(&mut *store, name);
    let function =
        function.ok_or_else(|| evaluate::no_such_function(name, &instance.module(&*store)))?;
    let arguments = if function.ty(&*store).params().len() == 0 { &[] } else { arguments };
    let arguments = evaluate::parse_arguments(store, name, function, arguments)?;
    evaluate::call_and_print(store, function, &arguments)
}

fn wasi_context(flags: &Flags, program: &Path) -> Result<WasiCtx, Stop> {
    let mut wasi = WasiCtxBuilder::new();
    let name = flags.wasi.argv0.as_deref().or(program.file_name()).unwrap_or(OsStr::new(""));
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
