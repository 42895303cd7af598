//! Programs that start threads. Only their code is made interruptible unasked, so each runs in a
//! store of its own, which may be of another engine than the rest.

use std::io::{self, Read};

use updraft::wasi::{self, Threads, WasiCtx};
use updraft::{Instance, Linker, Module, Store};
use wasmparser::{Chunk, Parser, Payload};

use crate::shell::Shell;
use crate::stop::Stop;

impl Shell {
    /// Instantiates `module` and runs `main` as its first thread.
    pub fn run_with_threads(
        &mut self,
        module: &Module,
        context: WasiCtx,
        main: impl FnOnce(&mut Store<WasiCtx>, Instance) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let mut linker = Linker::new(module.engine());
        wasi::add_to_linker(&mut linker, |wasi| wasi)?;
        if self.flags.unknown_imports_trap {
            linker.define_unknown_imports_as_traps(module)?;
        }
        let mut threads = Threads::new(&linker, |wasi| wasi, |wasi| wasi);
        if let Some(count) = self.flags.limits.max_threads {
            threads = threads.max_threads(count);
        }
        let mut runner = self.watchdog.runner(context, linker);
        self.watchdog.watch(&mut runner, |runner| threads.run(runner.store_mut(), module, main))
    }
}

/// Tells before a binary module is compiled whether it starts threads. The module begins with
/// `head`, to which as much of `rest` is added as this takes. Errors are left for the compiler.
pub fn will_spawn(head: &mut Vec<u8>, rest: &mut impl Read) -> io::Result<bool> {
    let (mut parser, mut parsed) = (Parser::new(0), 0);
    loop {
        match parser.parse(&head[parsed..], false) {
            Ok(Chunk::NeedMoreData(bytes)) => {
                if rest.take(bytes as u64).read_to_end(head)? == 0 {
                    return Ok(false);
                }
            }
            Ok(Chunk::Parsed { payload: Payload::ImportSection(section), .. }) => {
                let mut imports = section.into_imports().map_while(Result::ok);
                return Ok(imports.any(|import| (import.module, import.name) == wasi::THREAD_SPAWN));
            }
            Ok(Chunk::Parsed {
                payload:
                    Payload::Version { .. } | Payload::TypeSection(_) | Payload::CustomSection(_),
                consumed,
            }) => parsed += consumed,
            _ => return Ok(false),
        }
    }
}
