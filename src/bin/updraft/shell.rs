//! The one context in which the files, the `-e` texts and the prompt run, and their order.

use std::path::Path;

use updraft::Linker;
use updraft::script::Runner;
use updraft::wasi::{self, WasiCtx};

use crate::compiler::{Compiler, Loaded};
use crate::flags::Flags;
use crate::input::{self, Input};
use crate::js::JavaScript;
use crate::plan::{File, Task};
use crate::scripts::Tally;
use crate::stop::Stop;
use crate::watchdog::Watchdog;
use crate::{components, output, program, stats};

pub struct Shell {
    pub flags: Flags,
    pub compiler: Compiler,
    pub watchdog: Watchdog,
    pub runner: Runner<WasiCtx>,
    /// There is a context if the command line speaks JavaScript.
    pub javascript: Option<JavaScript>,
    /// Every assertion so far. A failure here makes the exit status 1.
    pub tally: Tally,
    /// A file was run as a test, so the tally is to be printed after the last.
    owes_tally: bool,
}

impl Shell {
    pub fn new(flags: Flags, compiler: Compiler) -> Result<Self, Stop> {
        let watchdog = Watchdog::new(compiler.clone(), &flags);
        if flags.shows_prompt() && compiler.only_compiles {
            return Err(Stop::Usage("name a file to compile: the prompt runs code".into()));
        }
        let is_observed = flags.debugging.prof.is_some() || compiler.console().is_some();
        if flags.shows_prompt() || is_observed && !flags.is_serve {
            watchdog.catch_ctrl_c()?;
        }
        let mut linker = Linker::new(&compiler.engine);
        wasi::add_to_linker(&mut linker, |wasi| wasi)?;
        let program = flags.files.last().map_or(Path::new("updraft"), |path| path);
        let mut runner = watchdog.runner(program::wasi_context(&flags, program)?, linker);
        components::add_wasi(runner.component_linker_mut())?;
        runner.print_with(|text| output::line(text));
        let owes_tally = flags.test && !compiler.only_compiles;
        if flags.speaks_javascript() && compiler.only_compiles {
            return Err(Stop::Usage(
                "JavaScript has to run to compile anything; name the module itself".into(),
            ));
        }
        let start = || JavaScript::new(&flags, &compiler, watchdog.store(&compiler.engine, ()));
        let javascript = flags.speaks_javascript().then(start).transpose()?;
        Ok(Self {
            flags,
            compiler,
            watchdog,
            runner,
            javascript,
            tally: Tally::default(),
            owes_tally,
        })
    }

    /// Does all that the command line asks, and gives the exit status.
    pub fn run(&mut self) -> i32 {
        let mut stop = self.run_steps().err();
        // The guest may have filled the terminal, and the timeout holds for our own words too.
        if let Some(stop) = &stop
            && !(self.watchdog.has_timed_out && output::messages_are_stuck())
        {
            stop.report();
        }
        if let Some(usage @ Stop::Usage(_)) = &stop {
            return usage.status();
        }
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
        let status = statuses.find(|&status| status != 0).unwrap_or((self.tally.failed > 0).into());
        self.compiler.debugger.iter().for_each(|debugger| debugger.finish(status));
        status
    }

    fn run_steps(&mut self) -> Result<(), Stop> {
        let tasks = self.plan()?;
        let all = tasks.len();
        for (done, task) in (1..).zip(tasks) {
            let result = match task {
                Task::Eval(text) if self.compiler.only_compiles => {
                    self.compiler.script("-e", &text)
                }
                Task::Eval(text) if self.javascript.is_some() => {
                    self.in_javascript(|script| script.run_script("-e", &text, false))
                }
                Task::Eval(text) => self.evaluate("-e", 0, &text),
                Task::Preload(name, path) => self.preload(&name, &path),
                Task::File(file) if self.flags.is_compile => self.write_stored(&file.path),
                #[cfg(feature = "wasi-http")]
                Task::File(file) if self.flags.is_serve => self.serve(&file.path),
                Task::File(file) => {
                    if self.is_test(&file.path) && all > 1 {
                        let (name, tally) = (input::stem(&file.path), self.tally);
                        output::progress(format_args!("[{done}/{all}] {name:.32} ({tally})"));
                    }
                    self.run_file(file)
                }
            };
            result.or_else(Stop::unless_success)?;
        }
        if self.flags.shows_prompt() { Ok(()) } else { self.in_javascript(JavaScript::finish) }
    }

    /// Does `work` within the limits, if there is JavaScript.
    pub fn in_javascript(
        &mut self,
        work: impl FnOnce(&JavaScript) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let watch = |script| self.watchdog.watch_script(script, || work(script));
        self.javascript.as_ref().map_or(Ok(()), watch)
    }

    fn run_javascript(&mut self, path: &Path, source: &str) -> Result<(), Stop> {
        let (is_module, is_test) = (self.flags.is_es_module(path), self.flags.test);
        output::clear_progress();
        self.in_javascript(|script| {
            match is_module {
                true => script.run_module(path, source)?,
                false => script.run_script(&input::label(path), source, false)?,
            }
            // A test answers for its own timers and rejections.
            if is_test { script.finish() } else { Ok(()) }
        })
    }

    /// Whether the file counts as a test, even if it turns out to be unreadable or a module.
    fn is_test(&self, path: &Path) -> bool {
        (self.flags.test || input::has_script_name(path)) && !self.compiler.only_compiles
    }

    fn run_file(&mut self, file: File) -> Result<(), Stop> {
        let (path, invoke) = (&file.path, file.invoke.as_deref());
        let loaded = file.loaded.unwrap_or_else(|| self.load(path, invoke.is_some()));
        let (tally, result) = match loaded.and_then(|loaded| self.run_loaded(path, loaded, invoke))
        {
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

    /// Reads a file, and compiles it if it is a module. With `wants_module`, the file's name cannot
    /// make a script of it.
    pub fn load(&self, path: &Path, wants_module: bool) -> Result<Loaded, Stop> {
        if self.flags.is_javascript(path) {
            let source =
                input::read_text(path).map_err(|error| Stop::error(input::label(path), error));
            return source.map(Loaded::JavaScript);
        }
        self.compile(path, input::read(path)?, wants_module)
    }

    pub fn compile(&self, path: &Path, input: Input, wants_module: bool) -> Result<Loaded, Stop> {
        let label = input::label(path);
        let refused = |error| Stop::error(&label, error);
        let is_program = |source: &str| wants_module || source.contains("\"_start\"");
        let loaded = match input {
            Input::Binary(binary) => self.compiler.file(binary).map_err(refused)?,
            Input::Stream(bytes) => Loaded::Module(self.compiler.stream(bytes).map_err(refused)?),
            Input::Stored(stored) => self.load_stored(&label, &stored)?,
            // One module alone is also a script. The name decides, unless it is a program to run.
            Input::Text(source) if input::has_script_name(path) && !is_program(&source) => {
                Loaded::Script(source)
            }
            Input::Text(source) => self.compiler.text(&label, &source)?,
            Input::Script(source) => Loaded::Script(source),
        };
        self.compiler.introduce(path, &loaded);
        Ok(loaded)
    }

    /// Runs a module or a script, and gives the script's tally.
    pub fn run_loaded(
        &mut self,
        path: &Path,
        loaded: Loaded,
        invoke: Option<&str>,
    ) -> Result<Option<Tally>, Stop> {
        let label = input::label(path);
        match loaded {
            Loaded::Script(source) if self.compiler.only_compiles => {
                self.compiler.script(&label, &source)?;
            }
            Loaded::Script(source) => return Ok(Some(self.run_script(&label, &source))),
            Loaded::JavaScript(source) => {
                self.run_javascript(path, &source)?;
                return Ok(self.flags.test.then_some(Tally::ONE_PASS));
            }
            Loaded::Module(_) | Loaded::Component(_) if self.compiler.only_compiles => {}
            Loaded::Component(component) => {
                output::clear_progress();
                self.start_component(path, &component, invoke).map_err(|stop| stop.at(label))?;
            }
            Loaded::Module(module) => {
                output::clear_progress();
                self.start(path, &module, invoke).map_err(|stop| stop.at(label))?;
            }
        }
        Ok(None)
    }

    fn preload(&mut self, name: &str, path: &Path) -> Result<(), Stop> {
        let label = input::label(path);
        match self.load(path, true)? {
            Loaded::Script(_) | Loaded::JavaScript(_) => {
                Err(Stop::error(label, "--preload needs a module, not a script"))
            }
            Loaded::Component(_) => {
                Err(Stop::error(label, "--preload needs a module, not a component"))
            }
            Loaded::Module(_) if self.compiler.only_compiles => Ok(()),
            Loaded::Module(module) if program::spawns_threads(&module) => {
                Err(Stop::error(label, "--preload cannot take a module that starts threads"))
            }
            Loaded::Module(module) => {
                self.enter(name, &module, None).map_err(|stop| stop.at(label))
            }
        }
    }
}
