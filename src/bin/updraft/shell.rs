//! The one context in which the files, the `-e` texts and the prompt run, and their order.

use std::path::Path;

use updraft::Linker;
use updraft::script::Runner;
use updraft::wasi::{self, WasiCtx};

use crate::compiler::Compiler;
use crate::flags::{Flags, Step};
use crate::input::{self, Input};
use crate::scripts::Tally;
use crate::stop::Stop;
use crate::watchdog::Watchdog;
use crate::{command, output, program, stats};

pub struct Shell {
    pub flags: Flags,
    pub compiler: Compiler,
    pub watchdog: Watchdog,
    pub runner: Runner<WasiCtx>,
    /// Every assertion so far. A failure here makes the exit status 1.
    pub tally: Tally,
    /// A file was run as a test, so the tally is to be printed after the last.
    owes_tally: bool,
}

impl Shell {
    pub fn new(flags: Flags, compiler: Compiler) -> Result<Self, Stop> {
        let watchdog = Watchdog::new(compiler.clone(), &flags.limits);
        if flags.shows_prompt() {
            if compiler.only_compiles {
                return Err(Stop::Usage("name a file to compile: the prompt runs code".into()));
            }
            watchdog.catch_ctrl_c()?;
        }
        let mut linker = Linker::new(&compiler.engine);
        wasi::add_to_linker(&mut linker, |wasi| wasi)?;
        let program = flags.files.last().map_or(Path::new("updraft"), |path| path);
        let mut runner = watchdog.runner(program::wasi_context(&flags, program)?, linker);
        runner.print_with(|text| output::line(text));
        let owes_tally = flags.test && !compiler.only_compiles;
        Ok(Self { flags, compiler, watchdog, runner, tally: Tally::default(), owes_tally })
    }

    /// Does all that the command line asks, and gives the exit status.
    pub fn run(&mut self) -> i32 {
        let mut stop = self.run_steps().err().inspect(Stop::report);
        output::clear_progress();
        if self.owes_tally {
            output::line(self.tally);
        }
        if self.flags.shows_prompt() && !matches!(stop, Some(Stop::Quit(_))) {
            stop = self.prompt().err().inspect(Stop::report);
        }
        let stats = self.flags.inspection.stats.as_ref().and_then(|file| {
            stats::report(&self.compiler, self.watchdog.running, file.as_deref()).err()
        });
        let mut statuses = stop.into_iter().chain(stats.inspect(Stop::report)).map(|s| s.status());
        statuses.find(|&status| status != 0).unwrap_or((self.tally.failed > 0).into())
    }

    fn run_steps(&mut self) -> Result<(), Stop> {
        let steps = plan(&self.flags)?;
        let last_file = steps.iter().rposition(|step| matches!(step, Step::File(_)));
        for (index, step) in steps.iter().enumerate() {
            let result = match step {
                Step::Eval(text) if self.compiler.only_compiles => self.compiler.script("-e", text),
                Step::Eval(text) => self.evaluate("-e", 0, text),
                Step::File(path) => {
                    if self.is_test(path) && steps.len() > 1 {
                        let (done, all, name) = (index + 1, steps.len(), input::stem(path));
                        output::progress(format_args!(
                            "[{done}/{all}] {name:.32} ({})",
                            self.tally
                        ));
                    }
                    let invoke = self.flags.invoke.clone().filter(|_| Some(index) == last_file);
                    self.run_file(path, invoke.as_deref())
                }
            };
            // After `proc_exit(0)` a program is over and all is well, so the next step runs.
            if !matches!(result, Err(Stop::Exit(0))) {
                result?;
            }
        }
        Ok(())
    }

    /// Whether the file counts as a test, even if it turns out to be unreadable or a module.
    fn is_test(&self, path: &Path) -> bool {
        (self.flags.test || input::has_script_name(path)) && !self.compiler.only_compiles
    }

    fn run_file(&mut self, path: &Path, invoke: Option<&str>) -> Result<(), Stop> {
        let (tally, result) = match self.load(path, invoke) {
            Ok(tally) => (tally, Ok(())),
            // One bad file among the tests does not keep the others from running.
            Err(stop @ Stop::Error(_)) if self.is_test(path) => {
                stop.report();
                (Some(Tally::ONE_FAILURE), Ok(()))
            }
            Err(stop) => {
                let has_failed = self.flags.test && stop.status() != 0;
                (has_failed.then_some(Tally::ONE_FAILURE), Err(stop))
            }
        };
        self.owes_tally |= tally.is_some();
        self.tally += tally.unwrap_or_default();
        if self.flags.test && self.is_test(path) {
            tally.unwrap_or_default().report(&input::label(path));
        }
        result
    }

    /// Runs a module or a script, and gives the script's tally.
    pub fn load(&mut self, path: &Path, invoke: Option<&str>) -> Result<Option<Tally>, Stop> {
        let label = input::label(path);
        let refused = |error| Stop::error(&label, error);
        let module = match self.read(path, invoke)? {
            Input::Binary(binary) => self.compiler.binary(binary).map_err(refused)?,
            Input::Stream(bytes) => self.compiler.stream(bytes).map_err(refused)?,
            Input::Text(source) => self.compiler.text(&label, &source)?,
            Input::Script(source) if self.compiler.only_compiles => {
                return self.compiler.script(&label, &source).map(|()| None);
            }
            Input::Script(_) if invoke.is_some() => {
                return Err(Stop::error(label, "--invoke needs a module, and this is a script"));
            }
            Input::Script(source) => return Ok(Some(self.run_script(&label, &source))),
        };
        if !self.compiler.only_compiles {
            output::clear_progress();
            self.start(path, &module, invoke).map_err(|stop| stop.at(label))?;
        }
        Ok(None)
    }

    fn read(&self, path: &Path, invoke: Option<&str>) -> Result<Input, Stop> {
        let is_program = |source: &str| invoke.is_some() || source.contains("\"_start\"");
        let is_later_file = self.flags.files.iter().skip(1).any(|file| file == path);
        match input::read(path) {
            // One module alone is also a script. The name decides, unless it is a program to run.
            Ok(Input::Text(source)) if input::has_script_name(path) && !is_program(&source) => {
                Ok(Input::Script(source))
            }
            // Other runtimes give the guest every word after the module.
            Err(Stop::Error(message)) if is_later_file && !input::has_wasm_name(path) => {
                Err(Stop::Error(format!("{message}\nArguments for the guest go after `--`.")))
            }
            other => other,
        }
    }
}

/// The steps in the order in which they run, with directories replaced by their scripts.
fn plan(flags: &Flags) -> Result<Vec<Step>, Stop> {
    let mut steps = Vec::new();
    for step in &flags.steps {
        match step {
            Step::File(path) if flags.test && path.is_dir() => {
                steps.extend(input::scripts_under(path)?.into_iter().map(Step::File));
            }
            _ => steps.push(step.clone()),
        }
    }
    // In `-e 'fib(30)' fib.wat`, the call can only be meant for after the file.
    let is_early = |step: &&Step| matches!(step, Step::Eval(text) if !command::loads_module(text));
    let early = steps.iter().take_while(is_early).count();
    let files = steps[early..].iter().take_while(|step| matches!(step, Step::File(_))).count();
    steps[..early + files].rotate_left(early);
    Ok(steps)
}
