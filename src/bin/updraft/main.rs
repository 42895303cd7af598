//! `updraft`: runs WebAssembly modules, components, scripts and JavaScript, with a shell in the manner of V8's `d8`.
//!
//! It uses the library's public API, `updraft::diagnostics` and `updraft::text`, and nothing else of it.

mod call;
mod command;
mod compiler;
mod components;
mod debug;
mod evaluate;
mod exit;
mod flags;
mod input;
mod inspect;
#[cfg_attr(not(feature = "js"), path = "no_js.rs")]
mod js;
mod output;
mod plan;
mod profile;
mod program;
mod prompt;
mod scripts;
#[cfg(feature = "wasi-http")]
mod serve;
mod shell;
mod stats;
mod stop;
mod stored;
mod text;
mod threads;
mod watchdog;

use std::{env, thread};

use crate::compiler::Compiler;
use crate::flags::Flags;
use crate::shell::Shell;
use crate::stop::Stop;

fn main() {
    let flags = Flags::parse(env::args_os().skip(1)).unwrap_or_else(|stop| fail(&stop));
    // The main thread's stack cannot be made larger, and it would cap the guest's.
    let Some(guest_stack) = flags.limits.stack_bytes() else { run(flags) };
    let thread = thread::Builder::new().stack_size(flags.whole_stack(guest_stack));
    match thread.spawn(|| run(flags)) {
        Ok(thread) => {
            let Err(panic) = thread.join();
            std::panic::resume_unwind(panic)
        }
        Err(error) => fail(&Stop::error("cannot map a stack as large as the flags ask", error)),
    }
}

/// Ends the process without dropping anything: the kernel frees code and memories sooner.
fn run(flags: Flags) -> ! {
    let compiler = Compiler::new(&flags).unwrap_or_else(|stop| fail(&stop));
    if flags.version {
        output::line(compiler.version());
        exit::now(0);
    }
    let mut shell = Shell::new(flags, compiler).unwrap_or_else(|stop| fail(&stop));
    exit::now(shell.run())
}

fn fail(stop: &Stop) -> ! {
    stop.report();
    exit::now(stop.status())
}
