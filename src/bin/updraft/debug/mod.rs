//! What `--debug`, `--break`, `--gdb-remote` and `--trace-wasm` do when a guest pauses.

mod calls;
mod console;
mod program;
mod remote;
mod target;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use updraft::{Module, Store, diagnostics};

use self::calls::CallTracer;
pub use self::console::Console;
use self::program::Program;
use self::remote::Remote;
use crate::flags::Debugging;
use crate::stop::Stop;

pub struct Debugger {
    program: Arc<Program>,
    front: Front,
}

/// Threads take turns at it. The others run on until they pause too.
enum Front {
    Console(Box<Mutex<Console>>),
    Remote(Remote),
    Calls(Mutex<CallTracer>),
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Debugger {
    pub fn new(flags: &Debugging, shows_prompt: bool) -> Result<Option<Arc<Self>>, Stop> {
        let program = Arc::<Program>::default();
        let front = if let Some(port) = flags.gdb_remote {
            Front::Remote(Remote::listen(port, Arc::clone(&program))?)
        } else if flags.trace_wasm {
            Front::Calls(Mutex::default())
        } else if flags.debug || !flags.breakpoints.is_empty() {
            Front::Console(Box::new(
                Console::new(Arc::clone(&program), &flags.breakpoints, shows_prompt)?.into(),
            ))
        } else {
            return Ok(None);
        };
        program.breakpoints.set_stepping(flags.breakpoints.is_empty());
        Ok(Some(Arc::new(Self { program, front })))
    }

    pub fn add_module(&self, module: &Module) {
        self.program.add(module);
        match &self.front {
            Front::Console(console) => lock(console).place_breakpoints(module),
            // The client learns of it at the next pause.
            Front::Remote(remote) if remote.is_wanted() => {
                self.program.breakpoints.set_stepping(true)
            }
            _ => {}
        }
    }

    pub fn attach<T>(self: &Arc<Self>, store: &mut Store<T>) {
        let this = Arc::clone(self);
        diagnostics::attach_debugger(store, Arc::clone(&self.program.breakpoints), move |pause| {
            match &this.front {
                Front::Console(console) => return lock(console).paused(pause),
                Front::Remote(remote) => remote.paused(pause),
                Front::Calls(tracer) => lock(tracer).paused(&this.program, pause),
            }
            Ok(())
        });
    }

    pub fn console(&self) -> Option<MutexGuard<'_, Console>> {
        if let Front::Console(console) = &self.front { Some(lock(console)) } else { None }
    }

    /// Has a running guest come to the prompt. Fails if there is none, or if the guest did not the last time.
    pub fn interrupt(&self) -> bool {
        matches!(self.front, Front::Console(_)) && self.program.interrupt()
    }

    /// The shell is about to end with this status.
    pub fn finish(&self, status: i32) {
        match &self.front {
            Front::Console(console) => lock(console).warn_of_unused(),
            Front::Remote(remote) => remote.exited(status),
            Front::Calls(_) => {}
        }
    }
}
