//! The choices that an engine is made with.

use std::fmt;

use crate::module::{Feature, GeneratorOptions, MAX_MODULE_BYTES};
use crate::runtime::RuntimeOptions;

/// How an [`Engine`](crate::Engine) compiles and runs modules.
///
/// ```
/// use updraft::{Config, Engine, Feature};
///
/// let engine = Engine::new(Config::new().consume_fuel(true).wasm_feature(Feature::Threads, false))?;
/// # Ok::<(), updraft::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Config {
    pub(crate) cpu: Option<String>,
    pub(crate) is_eager: bool,
    pub(crate) generator: GeneratorOptions,
    pub(crate) runtime: RuntimeOptions,
}

impl Config {
    /// Every feature on, lazy compilation for this CPU, and everything else off.
    pub fn new() -> Self {
        Self::default()
    }

    /// Turns a feature on or off. A module that needs one that is off, or one that builds on it,
    /// is refused with the feature's name.
    pub fn wasm_feature(&mut self, feature: Feature, enable: bool) -> &mut Self {
        self.generator.features.set(feature, enable);
        self
    }

    /// Generates code for a named CPU instead of using all that this one has: `x86-64-v2` or
    /// `x86-64-v3`; `armv8-a`, `armv8.1-a` or `armv8.4-a`; `rv64gc`, `rv64gcv` or `rva23`; `armv7-a`,
    /// `armv7-a+fp`, `armv7-a+simd` or `armv7ve+simd`. Making the engine fails if this one lacks it.
    pub fn cpu(&mut self, name: &str) -> &mut Self {
        self.cpu = Some(name.to_owned());
        self
    }

    /// Whether a function is compiled at its first call, as by default, or when its module loads.
    /// The whole module is validated when it loads either way.
    pub fn lazy_compilation(&mut self, enable: bool) -> &mut Self {
        self.is_eager = !enable;
        self
    }

    /// The most threads that validate and compile one module, the calling thread included. Zero,
    /// the default, means one for each core. A small module never starts a thread.
    pub fn compile_threads(&mut self, threads: usize) -> &mut Self {
        self.generator.threads = threads;
        self
    }

    /// Makes guests count the operators that they run, and trap when their store's fuel is gone.
    pub fn consume_fuel(&mut self, enable: bool) -> &mut Self {
        self.generator.settings.fuel = enable;
        self
    }

    /// Makes code check for an interruption every few thousand operators, so that another thread
    /// can stop any guest.
    pub fn interruptible(&mut self, enable: bool) -> &mut Self {
        self.generator.settings.interruptible = enable;
        self
    }

    /// The most stack, in bytes, that one call into a guest may use before it traps; 1 MiB by
    /// default. A guest never gets more than its thread has left.
    pub fn max_wasm_stack(&mut self, bytes: usize) -> &mut Self {
        self.runtime.max_wasm_stack = bytes;
        self
    }

    /// The size in bytes of the stack that each async call gets; 2 MiB by default. Sync host functions
    /// run in what the guest leaves of it. It is made larger if it cannot hold
    /// [`max_wasm_stack`](Self::max_wasm_stack) and a reserve.
    #[cfg(feature = "async")]
    pub fn async_stack_size(&mut self, bytes: usize) -> &mut Self {
        self.runtime.async_stack_size = bytes;
        self
    }

    /// Refuses a module of more bytes than this, in either format; 1 GiB by default, and at most.
    pub fn max_module_size(&mut self, bytes: usize) -> &mut Self {
        self.generator.limits.module_bytes = bytes.min(MAX_MODULE_BYTES);
        self
    }

    /// Limits each module's machine code to this many bytes. A lazy module meets the limit, rounded
    /// up to a page, at the first call of the function that passes it.
    pub fn max_code_size(&mut self, bytes: usize) -> &mut Self {
        self.generator.limits.code_bytes = bytes;
        self
    }

    /// Compares each memory access with the memory's size instead of relying on guard pages. Code
    /// is slower, but memories reserve little address space and no signal handler is installed.
    ///
    /// It is always on where guard pages do not work: on 32-bit Arm, and on a RISC-V core that may
    /// leave misaligned accesses to software.
    pub fn explicit_bounds_checks(&mut self, enable: bool) -> &mut Self {
        self.generator.settings.explicit_bounds_checks = enable;
        self
    }

    /// Makes every NaN that arithmetic produces the canonical one, the same on every CPU.
    pub fn canonicalize_nans(&mut self, enable: bool) -> &mut Self {
        self.generator.settings.canonicalize_nans = enable;
        self
    }

    /// Appends each module's functions to `/tmp/perf-PID.map`, so that `perf report` names them.
    /// Compilation is then eager.
    pub fn perf_map(&mut self, enable: bool) -> &mut Self {
        self.generator.audience.perf_map = enable;
        self
    }

    /// Writes each module's code to `jit-PID.dump` in the working directory, for `perf inject --jit` and
    /// then `perf annotate`. Compilation is then eager.
    #[cfg(feature = "debug")]
    pub fn jitdump(&mut self, enable: bool) -> &mut Self {
        self.generator.audience.jitdump = enable;
        self
    }

    /// Tells gdb or LLDB, if one is attached to this process, the names of the guests' functions and how
    /// to unwind their frames. Compilation is then eager, and inlines nothing.
    #[cfg(feature = "debug")]
    pub fn debug_info(&mut self, enable: bool) -> &mut Self {
        (self.generator.audience.native_debugger, self.generator.settings.never_inlines) =
            (enable, enable);
        self
    }

    /// For finding faults in Updraft: checks the compiler's state after every operator.
    pub fn slow_asserts(&mut self, enable: bool) -> &mut Self {
        self.generator.settings.slow_asserts = enable;
        self
    }

    /// For finding faults in Updraft: compiles with the fewest registers that will do, picked
    /// pseudo-randomly from this seed.
    pub fn stress_registers(&mut self, seed: Option<u64>) -> &mut Self {
        self.generator.settings.stress_registers = seed;
        self
    }

    /// For finding faults in Updraft: collects garbage at every allocation.
    pub fn stress_gc(&mut self, enable: bool) -> &mut Self {
        self.runtime.stress_gc = enable;
        self
    }

    /// For finding faults in Updraft: checks every object and root at every collection.
    pub fn verify_heap(&mut self, enable: bool) -> &mut Self {
        self.runtime.verify_heap = enable;
        self
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("cpu", &self.cpu)
            .field("lazy_compilation", &!self.is_eager)
            .field("compile_threads", &self.generator.threads)
            .field("code", &self.generator.settings)
            .field("limits", &self.generator.limits)
            .field("runtime", &self.runtime)
            .finish_non_exhaustive()
    }
}

/// Why no engine can be made from a [`Config`] on this machine.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }
}
