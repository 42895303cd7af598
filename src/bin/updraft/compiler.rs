//! The engine that the flags describe, and what they ask to see of each module it compiles.

use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use updraft::component::Component;
use updraft::{Config, Engine, Module, Store, StoreLimits, diagnostics};

use crate::debug::{Console, Debugger};
use crate::flags::Flags;
use crate::input::{Place, Stored};

use crate::stop::Stop;
use crate::{input, output, profile, program, text, threads};

#[derive(Clone)]
pub struct Compiler {
    pub engine: Engine,
    /// For programs that start threads, if `engine` is not interruptible. It is made on first use.
    threads_engine: Arc<OnceLock<Engine>>,
    config: Config,
    /// Modules are to be compiled and not run.
    pub only_compiles: bool,
    /// The architecture that `--target` names.
    target: Option<String>,
    prints_code: bool,
    traces: bool,
    only_function: Option<u32>,
    times: Arc<Mutex<Times>>,
    pub debugger: Option<Arc<Debugger>>,
}

/// A file that is ready to run.
pub enum Loaded {
    Module(Module),
    Component(Component),
    Script(String),
    JavaScript(String),
}

/// The totals over all modules so far.
#[derive(Clone, Copy, Default)]
pub struct Times {
    pub compiling: Duration,
    pub printing: Duration,
}

impl Compiler {
    pub fn new(flags: &Flags) -> Result<Self, Stop> {
        let only_function = flags.inspection.print_wasm_code_function_index;
        let traces = flags.inspection.trace_liftoff;
        let prints_code = flags.inspection.print_wasm_code || (only_function.is_some() && !traces);
        let mut config = config(flags, prints_code || traces);
        let debugger = Debugger::new(&flags.debugging, flags.shows_prompt())?;
        if debugger.is_some() {
            diagnostics::compile_for_debugging(&mut config);
        }
        if let Some(file) = &flags.debugging.prof {
            profile::start(&mut config, file.as_deref())?;
        }

        let (mut engine, mut only_compiles) = (None, flags.compile_only);
        if flags.compiling.target.is_some() || flags.compiling.cpu.is_some() {
            let chosen =
                diagnostics::engine_for_target(&config, flags.compiling.target.as_deref())?;
            let architecture = diagnostics::describe_target(&chosen).0;
            let is_foreign = architecture.replace('-', "_") != std::env::consts::ARCH;
            only_compiles |= is_foreign && (prints_code || traces);
            if only_compiles || (is_foreign && flags.version) {
                engine = Some(chosen);
            } else if is_foreign {
                return Err(Stop::Error(format!(
                    "code for {architecture} cannot run on this machine; \
                     `updraft compile` stores it, --compile-only compiles it and --print-wasm-code shows it"
                )));
            }
        }
        // Unlike `engine_for_target`, this checks that the CPU has what the code will use.
        let engine = engine.map_or_else(|| Engine::new(&config), Ok)?;
        Ok(Self {
            engine,
            threads_engine: Arc::default(),
            config,
            only_compiles,
            target: flags.compiling.target.clone(),
            prints_code,
            traces,
            only_function,
            times: Arc::default(),
            debugger,
        })
    }

    pub fn version(&self) -> String {
        let (architecture, features) = diagnostics::describe_target(&self.engine);
        let version = env!("CARGO_PKG_VERSION");
        format!("updraft {version}\ntarget: {architecture}\nCPU features: {}", features.join(" "))
    }

    /// A store whose guests pause for the debugger, if there is one.
    pub fn store<T>(&self, engine: &Engine, data: T, limits: StoreLimits) -> Store<T> {
        let mut store = Store::new(engine, data);
        store.set_limits(limits);
        self.debugger.iter().for_each(|debugger| debugger.attach(&mut store));
        store
    }

    pub fn console(&self) -> Option<MutexGuard<'_, Console>> {
        self.debugger.as_ref()?.console()
    }

    pub fn prints(&self) -> bool {
        self.prints_code || self.traces
    }

    pub fn times(&self) -> Times {
        *self.times.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn statistics(&self) -> diagnostics::Statistics {
        let mut totals = diagnostics::statistics(&self.engine);
        totals += self.threads_engine.get().map(diagnostics::statistics).unwrap_or_default();
        totals
    }

    /// Compiles a module of a script, which shares a store with the others.
    pub fn binary(&self, binary: Vec<u8>) -> updraft::Result<Module> {
        let module = self.compile(|| Module::from_vec(&self.engine, binary))?;
        self.debugger.iter().for_each(|debugger| debugger.add_module(&module));
        Ok(module)
    }

    /// Gives the modules of a file their source maps, and shows them to the debugger.
    pub fn introduce(&self, path: &Path, loaded: &Loaded) {
        let modules = match loaded {
            Loaded::Module(module) => std::slice::from_ref(module),
            Loaded::Component(component) => component.core_modules(),
            Loaded::Script(_) | Loaded::JavaScript(_) => &[],
        };
        for module in modules {
            let map = input::source_map_beside(path, module.source_map_url());
            module.set_source_map(move || map.is_file().then(|| std::fs::read(map).ok())?);
            self.debugger.iter().for_each(|debugger| debugger.add_module(module));
        }
    }

    /// Compiles a module or a component that is a file of its own.
    pub fn file(&self, mut binary: Vec<u8>) -> updraft::Result<Loaded> {
        if Component::is_binary(&binary) {
            return self.component(|| Component::from_vec(&self.engine, binary));
        }
        self.compile(|| Module::from_vec(self.engine_for(&mut binary, &mut io::empty())?, binary))
            .map(Loaded::Module)
    }

    pub fn stream(&self, mut stream: impl Read) -> updraft::Result<Module> {
        self.compile(|| {
            let mut head = Vec::new();
            let engine = self.engine_for(&mut head, &mut stream)?;
            Module::from_reader(engine, Cursor::new(head).chain(stream))
        })
    }

    fn engine_for(&self, head: &mut Vec<u8>, rest: &mut impl Read) -> updraft::Result<&Engine> {
        if self.engine.is_interruptible() || !threads::will_spawn(head, rest)? {
            return Ok(&self.engine);
        }
        self.engine_for_threads()
    }

    fn engine_for_threads(&self) -> updraft::Result<&Engine> {
        let mut config = self.config.clone();
        let engine =
            diagnostics::engine_for_target(config.interruptible(true), self.target.as_deref())?;
        Ok(self.threads_engine.get_or_init(|| engine))
    }

    /// # Safety
    /// As for [`Module::deserialize_file`].
    pub unsafe fn stored(&self, stored: &Stored) -> updraft::Result<Loaded> {
        if stored.is_component {
            // SAFETY: the caller's promise.
            return self.component(|| unsafe {
                match &stored.place {
                    Place::File(path) => Component::deserialize_file(&self.engine, path),
                    Place::Bytes(bytes) => Component::deserialize(&self.engine, bytes),
                }
            });
        }
        // SAFETY: the caller's promise.
        let load = |engine| unsafe {
            match &stored.place {
                Place::File(path) => Module::deserialize_file(engine, path),
                Place::Bytes(bytes) => Module::deserialize(engine, bytes),
            }
        };
        self.compile(|| match load(&self.engine)? {
            module if self.engine.is_interruptible() || !program::spawns_threads(&module) => {
                Ok(module)
            }
            _ => load(self.engine_for_threads()?),
        })
        .map(Loaded::Module)
    }

    pub fn serialize(
        &self,
        serialize: impl FnOnce() -> updraft::Result<Vec<u8>>,
    ) -> updraft::Result<Vec<u8>> {
        let (start, bytes) = (Instant::now(), serialize());
        self.times.lock().unwrap_or_else(PoisonError::into_inner).compiling += start.elapsed();
        bytes
    }

    pub fn text(&self, label: &str, source: &str) -> Result<Loaded, Stop> {
        self.file(text::assemble(label, source)?).map_err(|error| {
            text::cite_instruction(label, source, &error)
                .unwrap_or_else(|| Stop::error(label, error))
        })
    }

    /// Compiles the modules that a script defines, in place of running it.
    pub fn script(&self, label: &str, source: &str) -> Result<(), Stop> {
        for (line, binary) in text::modules_of_script(label, source)? {
            let compiled = if Component::is_binary(&binary) {
                self.file(binary).map(drop)
            } else {
                self.binary(binary).map(drop)
            };
            compiled.map_err(|error| Stop::error(format_args!("{label}:{line}"), error))?;
        }
        Ok(())
    }

    fn compile(&self, load: impl FnOnce() -> updraft::Result<Module>) -> updraft::Result<Module> {
        self.time_and_print(load, std::slice::from_ref)
    }

    fn component(
        &self,
        load: impl FnOnce() -> updraft::Result<Component>,
    ) -> updraft::Result<Loaded> {
        self.time_and_print(load, Component::core_modules).map(Loaded::Component)
    }

    fn time_and_print<L>(
        &self,
        load: impl FnOnce() -> updraft::Result<L>,
        modules: fn(&L) -> &[Module],
    ) -> updraft::Result<L> {
        let start = Instant::now();
        let loaded = load();
        let compiled = Instant::now();
        let loaded = loaded.and_then(|loaded| {
            modules(&loaded).iter().try_for_each(|module| self.print(module)).map(|()| loaded)
        });
        let mut times = self.times.lock().unwrap_or_else(PoisonError::into_inner);
        times.compiling += compiled - start;
        times.printing += compiled.elapsed();
        loaded
    }

    fn print(&self, module: &Module) -> updraft::Result<()> {
        if !self.prints() {
            return Ok(());
        }
        let mut functions = diagnostics::defined_functions(module);
        if let Some(index) = self.only_function {
            if !functions.contains(&index) {
                let defined = match functions.clone().next_back() {
                    Some(last) => format!("functions {} to {last}", functions.start),
                    None => "no function".to_owned(),
                };
                output::message(format_args!(
                    "warning: function {index} has no code in this module, which defines {defined}"
                ));
                return Ok(());
            }
            functions = index..index + 1;
        }
        for function in functions {
            if self.traces {
                output::line(diagnostics::trace(module, function)? + "\n");
            }
            if self.prints_code {
                output::line(diagnostics::listing(module, function)? + "\n");
            }
        }
        Ok(())
    }
}

fn config(flags: &Flags, prints: bool) -> Config {
    let Flags { limits, compiling, inspection, debugging, checks, .. } = flags;
    // `compile` makes the code as it stores it.
    let is_lazy = compiling.wasm_lazy_compilation
        || flags.is_compile
        || !(compiling.no_wasm_lazy_compilation || flags.compile_only);
    let mut config = Config::new();
    config
        .lazy_compilation(is_lazy && !prints)
        .compile_threads(compiling.compile_threads.unwrap_or(0).into())
        .canonicalize_nans(compiling.canonicalize_nans)
        .consume_fuel(limits.fuel.is_some())
        .interruptible(limits.timeout.is_some() || flags.shows_prompt() || flags.is_serve)
        .explicit_bounds_checks(limits.wasm_enforce_bounds_checks)
        .perf_map(debugging.perf_basic_prof)
        .jitdump(debugging.perf_prof)
        .debug_info(debugging.gdbjit)
        .slow_asserts(checks.enable_slow_asserts)
        .stress_registers(checks.stress_registers.then(|| flags.random_seed.unwrap_or(0)))
        .stress_gc(checks.stress_gc)
        .verify_heap(checks.verify_heap);
    if let Some(cpu) = &compiling.cpu {
        config.cpu(cpu);
    }
    if let Some(bytes) = limits.stack_bytes() {
        // JavaScript calls in from any depth. A limit at the stack's end is the same for all of those.
        config.max_wasm_stack(if flags.speaks_javascript() {
            flags.whole_stack(bytes)
        } else {
            bytes
        });
    }
    for &feature in &flags.disabled_features {
        config.wasm_feature(feature, false);
    }
    if inspection.trace_wasm_compilation_times {
        diagnostics::trace_compile_times(&mut config, |time| {
            output::line(format_args!(
                "compiled function {} in {:.1} us: {} bytes of wasm to {} bytes of code",
                time.function,
                time.duration.as_secs_f64() * 1e6,
                time.body_bytes,
                time.code_bytes
            ));
        });
    }
    config
}
