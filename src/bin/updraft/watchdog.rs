//! Runs guests within the limits that the flags set, and stops them at `--timeout` or Ctrl-C.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use updraft::script::Runner;
use updraft::{Engine, InterruptHandle, Linker, Store, StoreLimits};

use crate::compiler::Compiler;
use crate::flags::{Flags, Limits};
use crate::js::JavaScript;
use crate::stop::Stop;
use crate::{exit, output};

/// How long a script has to answer the timeout by itself.
const PATIENCE: Duration = Duration::from_millis(200);

pub struct Watchdog {
    compiler: Compiler,
    fuel: Option<u64>,
    timeout: Option<Duration>,
    pub limits: StoreLimits,
    traps_unknown_imports: bool,
    shows_prompt: bool,
    /// The store that is running now.
    guest: Arc<Mutex<Option<InterruptHandle>>>,
    /// The time spent instantiating and running so far.
    pub running: Duration,
    /// The timeout stopped the guest that ran last.
    pub has_timed_out: bool,
}

impl Watchdog {
    pub fn new(compiler: Compiler, flags: &Flags) -> Self {
        let mut limits = StoreLimits::new();
        if let Some(bytes) = flags.limits.memory_bytes() {
            limits = limits.memory_size(bytes);
        }
        if let Some(elements) = flags.limits.wasm_max_table_size {
            limits = limits.table_elements(elements);
        }
        let Limits { fuel, timeout, .. } = flags.limits;
        Self {
            compiler,
            fuel,
            timeout,
            limits,
            traps_unknown_imports: flags.unknown_imports_trap,
            shows_prompt: flags.shows_prompt(),
            guest: Arc::default(),
            running: Duration::ZERO,
            has_timed_out: false,
        }
    }

    pub fn store<T>(&self, engine: &Engine, data: T) -> Store<T> {
        self.compiler.store(engine, data, self.limits)
    }

    /// A runner with a store of its own.
    pub fn runner<T: 'static>(&self, data: T, linker: Linker<T>) -> Runner<T> {
        let mut runner = Runner::new(self.store(linker.engine(), data), linker);
        runner.trap_unknown_imports(self.traps_unknown_imports);
        let (compiler, limits, fuel) = (self.compiler.clone(), self.limits, self.fuel);
        runner.allow_threads(move || {
            let mut store = compiler.store(&compiler.engine, (), limits);
            fuel.map_or(Ok(()), |fuel| store.set_fuel(fuel)).map(|()| store)
        });
        let compiler = self.compiler.clone();
        runner.compile_with(move |binary| compiler.binary(binary));
        runner
    }

    /// Makes Ctrl-C pause the guest for the debugger, or stop it for the prompt, or else end the process
    /// in good order.
    pub fn catch_ctrl_c(&self) -> Result<(), Stop> {
        let (guest, shows_prompt) = (Arc::clone(&self.guest), self.shows_prompt);
        let debugger = self.compiler.debugger.clone();
        let handler = move || match &*guest.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(_) if debugger.as_ref().is_some_and(|debugger| debugger.interrupt()) => {}
            Some(guest) if shows_prompt => guest.interrupt(),
            // The guest ended just in time, and the prompt is on its way.
            None if shows_prompt && io::stdin().is_terminal() => {}
            _ => exit::now(128 + libc::SIGINT),
        };
        ctrlc::set_handler(handler).map_err(|error| Stop::error("cannot catch Ctrl-C", error))
    }

    /// Does `work` with a new allowance of fuel and time.
    pub fn watch<T: 'static>(
        &mut self,
        runner: &mut Runner<T>,
        work: impl FnOnce(&mut Runner<T>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        if let Some(fuel) = self.fuel {
            runner.store_mut().set_fuel(fuel)?;
        }
        self.watch_guest(runner.store_mut().interrupt_handle(), false, || work(runner))
    }

    /// The same for JavaScript, which may be in a native function that looks for no request. Unless the
    /// prompt is to come back, the process then ends.
    pub fn watch_script(
        &mut self,
        script: &JavaScript,
        work: impl FnOnce() -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        self.watch_guest(script.prepare(self.fuel)?, !self.shows_prompt, work)
    }

    fn watch_guest(
        &mut self,
        guest: InterruptHandle,
        insists: bool,
        work: impl FnOnce() -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        guest.clear();
        let timer = self
            .timeout
            .map(|timeout| Timer::start(timeout, guest.clone(), insists))
            .transpose()?;
        self.set_guest(Some(guest));

        let (start, before) = (Instant::now(), self.compiler.times());
        let result = work();
        let after = self.compiler.times();
        let not_running = (after.compiling + after.printing) - (before.compiling + before.printing);
        self.running += start.elapsed().saturating_sub(not_running);

        self.set_guest(None);
        if let Some(mut console) = self.compiler.console() {
            console.call_has_ended();
        }
        let expired = timer.and_then(Timer::finish);
        self.has_timed_out = expired.is_some() && result.is_err();
        match (result, expired) {
            (Err(trap @ Stop::Trap(_)), Some(timeout)) => {
                Err(trap.at(format_args!("timeout after {timeout:?}")))
            }
            (result, _) => result,
        }
    }

    fn set_guest(&self, guest: Option<InterruptHandle>) {
        *self.guest.lock().unwrap_or_else(PoisonError::into_inner) = guest;
    }
}

struct Timer {
    cancel: mpsc::Sender<()>,
    thread: thread::JoinHandle<Option<Duration>>,
}

impl Timer {
    fn start(timeout: Duration, guest: InterruptHandle, insists: bool) -> Result<Self, Stop> {
        let (cancel, cancelled) = mpsc::channel();
        let wait = move || {
            let outlasts =
                |time| cancelled.recv_timeout(time) == Err(mpsc::RecvTimeoutError::Timeout);
            outlasts(timeout).then(|| guest.interrupt())?;
            if insists && outlasts(PATIENCE) {
                let stop = Stop::Trap(format!("timeout after {timeout:?}, in a native function"));
                if !output::messages_are_stuck() {
                    stop.report();
                }
                exit::now(stop.status());
            }
            Some(timeout)
        };
        let thread = thread::Builder::new().spawn(wait);
        Ok(Self { cancel, thread: thread.map_err(|error| Stop::error("--timeout", error))? })
    }

    /// Gives the timeout if it had expired. Afterwards the timer interrupts nothing.
    fn finish(self) -> Option<Duration> {
        drop(self.cancel);
        self.thread.join().ok().flatten()
    }
}
