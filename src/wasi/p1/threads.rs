//! `wasi-threads`. Each thread is an instance of the module in a store of its own, and they have
//! the memory, the descriptors and the fuel in common.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use super::crew::{Crew, Ending};
use crate::wasi::context::WasiCtx;
use crate::wasi::wait::SLICE;
use crate::{
    AsContextMut, Caller, Error, ErrorKind, ExternType, Instance, Linker, Memory, Module, Result,
    Store, Trap,
};

/// The module and the name under which a guest imports the function that starts a thread.
pub const THREAD_SPAWN: (&str, &str) = ("wasi", "thread-spawn");

const DEFAULT_MAX_THREADS: usize = 128;
const START_NAME: &str = "wasi_thread_start";
/// What `thread-spawn` gives in place of a thread's number. A C library makes `EAGAIN` of it.
const NO_THREAD: i32 = -1;
/// The stack that a thread has beside the guest's, for host functions and lazy compilation.
const HOST_STACK_BYTES: usize = 2 << 20;

/// Runs programs that start threads, such as those built for `wasm32-wasip1-threads`.
///
/// ```
/// use updraft::wasi::{self, I32Exit, Threads, WasiCtxBuilder};
/// use updraft::{Config, Engine, Linker, Module, Store};
///
/// let engine = Engine::new(Config::new().interruptible(true))?;
/// let module = Module::new(
///     &engine,
///     r#"(import "wasi" "thread-spawn" (func $spawn (param i32) (result i32)))
///        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
///        (memory (export "memory") (import "env" "memory") 1 1 shared)
///        (func (export "wasi_thread_start") (param $id i32) (param $argument i32)
///          (call $exit (local.get $argument)))
///        (func (export "_start") (drop (call $spawn (i32.const 7))) (loop (br 0)))"#,
/// )?;
/// let mut linker = Linker::new(&engine);
/// wasi::add_to_linker(&mut linker, |ctx| ctx)?;
/// let mut store = Store::new(&engine, WasiCtxBuilder::new().build());
///
/// let threads = Threads::new(&linker, |ctx| ctx, |ctx| ctx).max_threads(8);
/// let result = threads.run(&mut store, &module, |store, instance| {
///     instance.get_typed_func::<(), ()>(&mut *store, "_start")?.call(store, ())
/// });
/// assert_eq!(result.unwrap_err().downcast_ref(), Some(&I32Exit(7)));
/// # Ok::<(), updraft::Error>(())
/// ```
pub struct Threads<T> {
    linker: Linker<T>,
    get: fn(&mut T) -> &mut WasiCtx,
    make: Arc<dyn Fn(WasiCtx) -> T + Send + Sync>,
    max_threads: usize,
}

/// What the threads of one run have in common.
struct Program<T> {
    host: Threads<T>,
    module: Module,
    crew: Crew,
}

/// The shared memories that the module imports, as one store knows them, with their names.
type Memories = Vec<(String, String, Memory)>;

impl<T: Send + 'static> Threads<T> {
    /// Every thread takes its imports from `linker`. Beside host functions, it may hold only a
    /// shared memory.
    ///
    /// `get` finds the [`WasiCtx`] in a store's data, as for [`add_to_linker`](super::add_to_linker).
    /// `make` makes the data of a new thread's store, around that thread's context.
    pub fn new(
        linker: &Linker<T>,
        get: fn(&mut T) -> &mut WasiCtx,
        make: impl Fn(WasiCtx) -> T + Send + Sync + 'static,
    ) -> Self {
        let (linker, make) = (linker.clone(), Arc::new(make));
        Self { linker, get, make, max_threads: DEFAULT_MAX_THREADS }
    }

    /// The most threads that may run at once beside the first, 128 by default. Past that,
    /// `thread-spawn` fails and the guest goes on.
    #[must_use]
    pub fn max_threads(self, count: usize) -> Self {
        Self { max_threads: count, ..self }
    }

    /// Instantiates `module` in `store`, and runs `main` as the program's first thread. The module
    /// gets `thread-spawn`, and a new memory for each shared one that it imports and the linker
    /// lacks. When `main` returns, the other threads are stopped and waited for.
    ///
    /// # Errors
    ///
    /// If another thread traps or exits, `store` is interrupted, and that thread's error takes the
    /// place of what `main` returns. A panic on another thread is resumed here.
    ///
    /// A module that imports `thread-spawn` must import a shared memory and export
    /// `wasi_thread_start`. Its engine must be [interruptible](crate::Config::interruptible), or no
    /// thread could stop another.
    pub fn run<R, E: From<Error>>(
        &self,
        store: &mut Store<T>,
        module: &Module,
        main: impl FnOnce(&mut Store<T>, Instance) -> Result<R, E>,
    ) -> Result<R, E> {
        check(module)?;
        let memories = self.memories(store, module)?;
        let program = Arc::new(Program {
            host: self.clone(),
            module: module.clone(),
            crew: Crew::new(store.interrupt_handle(), self.max_threads),
        });
        let result = panic::catch_unwind(AssertUnwindSafe(|| {
            let instance = program.instantiate(&mut *store, memories)?;
            main(store, instance)
        }));
        match (result, program.crew.dismiss()) {
            (Err(panic), _) | (_, Some(Ending::Panic(panic))) => panic::resume_unwind(panic),
            (_, Some(Ending::Error(error))) => Err(error.into()),
            (Ok(result), None) => result,
        }
    }

    fn memories(&self, store: &mut Store<T>, module: &Module) -> Result<Memories> {
        let mut memories = Memories::new();
        for import in module.imports() {
            let (module, name) = (import.module(), import.name());
            let ExternType::Memory(ty) = import.ty() else { continue };
            if ty.is_shared()
                && !memories.iter().any(|known| (&*known.0, &*known.1) == (module, name))
            {
                let defined = self.linker.get(&mut *store, module, name);
                let memory = match defined.and_then(|item| item.into_memory()) {
                    Some(memory) => memory,
                    None => Memory::new(&mut *store, ty)?,
                };
                memories.push((module.to_owned(), name.to_owned(), memory));
            }
        }
        Ok(memories)
    }
}

fn check(module: &Module) -> Result<()> {
    let is_shared = |ty| matches!(ty, ExternType::Memory(ty) if ty.is_shared());
    if module.imports().all(|import| (import.module(), import.name()) != THREAD_SPAWN) {
        Ok(())
    } else if !module.imports().any(|import| is_shared(import.ty())) {
        Err(Error::msg(
            "a module that starts threads must import a shared memory, or each would have its own",
        ))
    } else if !module.engine().is_interruptible() {
        Err(ErrorKind::Disabled("interruptible").into())
    } else if !matches!(module.get_export(START_NAME), Some(ExternType::Func(_))) {
        Err(ErrorKind::MissingExport(START_NAME.to_owned()).into())
    } else {
        Ok(())
    }
}

impl<T: Send + 'static> Program<T> {
    fn instantiate(
        self: &Arc<Self>,
        mut store: impl AsContextMut<Data = T>,
        memories: Memories,
    ) -> Result<Instance> {
        let mut linker = self.host.linker.clone();
        linker.allow_shadowing(true);
        for (module, name, memory) in &memories {
            linker.define(&store, module, name, *memory)?;
        }
        let program = Arc::clone(self);
        let spawn =
            move |caller: Caller<'_, T>, argument| program.spawn(caller, &memories, argument);
        linker.func_wrap(THREAD_SPAWN.0, THREAD_SPAWN.1, spawn)?;
        linker.instantiate(&mut store, &self.module)
    }

    /// `thread-spawn`. It returns once the new thread has its instance, so that the guest hears of
    /// a limit that refuses one.
    fn spawn(
        self: &Arc<Self>,
        mut caller: Caller<'_, T>,
        memories: &Memories,
        argument: i32,
    ) -> Result<i32> {
        let interrupt = caller.interrupt_handle();
        let check = || if interrupt.is_pending() { Err(Trap::Interrupted) } else { Ok(()) };
        check()?;
        let (store, memories) = self.new_store(&mut caller, memories)?;
        let Some(id) = self.crew.enlist(store.interrupt_handle()) else { return Ok(NO_THREAD) };

        let (program, (started, has_started)) = (Arc::clone(self), mpsc::sync_channel(1));
        let work = move || {
            let announce = || started.send(id).unwrap_or_default();
            let life = || program.live(store, memories, (id, argument), announce);
            let ending = match panic::catch_unwind(AssertUnwindSafe(life)) {
                Ok(result) => result.err().map(Ending::Error),
                Err(panic) => Some(Ending::Panic(panic)),
            };
            program.crew.leave(id, ending);
        };
        let stack = caller.engine().max_wasm_stack().saturating_add(HOST_STACK_BYTES);
        let thread = thread::Builder::new().name(format!("wasi-{id}")).stack_size(stack);
        if thread.spawn(work).is_err() {
            self.crew.leave(id, None);
        }
        loop {
            let answer = has_started.recv_timeout(SLICE);
            check()?;
            match answer {
                Ok(id) => return Ok(id),
                Err(RecvTimeoutError::Disconnected) => return Ok(NO_THREAD),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    fn new_store(
        &self,
        caller: &mut Caller<'_, T>,
        memories: &Memories,
    ) -> Result<(Store<T>, Memories)> {
        let context = (self.host.get)(caller.data_mut()).share();
        let mut store = Store::new(caller.engine(), (self.host.make)(context));
        store.share_limits_of(&*caller);
        if let Some(fuel) = caller.share_fuel() {
            store.draw_fuel_from(&fuel)?;
        }
        let mut theirs = memories.clone();
        for (_, _, memory) in &mut theirs {
            let shared = memory.shared(&*caller).expect("linking has checked that it is shared");
            *memory = Memory::from_shared(&mut store, &shared)?;
        }
        Ok((store, theirs))
    }

    /// All that a new thread does. An error ends the program.
    fn live(
        self: &Arc<Self>,
        mut store: Store<T>,
        memories: Memories,
        arguments: (i32, i32),
        announce: impl FnOnce(),
    ) -> Result<()> {
        let instance = match self.instantiate(&mut store, memories) {
            Err(error) if is_shortage(&error) => return Ok(()),
            instance => instance?,
        };
        let start = instance.get_typed_func(&mut store, START_NAME)?;
        announce();
        start.call(&mut store, arguments)
    }
}

fn is_shortage(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Limit(_) | ErrorKind::OutOfMemory { .. })
}

impl<T> Clone for Threads<T> {
    fn clone(&self) -> Self {
        Self { linker: self.linker.clone(), make: Arc::clone(&self.make), ..*self }
    }
}

impl<T> fmt::Debug for Threads<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Threads").field("max_threads", &self.max_threads).finish_non_exhaustive()
    }
}
