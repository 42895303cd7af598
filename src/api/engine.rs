//! The engine, and the types that are registered with one.

use std::fmt;
use std::sync::Arc;

use super::{Config, ConfigError, InterruptHandle, Result};
use crate::isa::Target;
use crate::module::{Generator, Loader, Stop, Timing};
use crate::runtime::{ArrayType, EngineCore, FieldType, FuncType, StructType, ValType, host};
use crate::vm::{HostCpu, TRANSFER_VALUES};

/// Compiles modules, and holds what their stores share. Make one, and clone it freely: clones are
/// the same engine, and any thread may use them.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Parts>);

/// Behind one count, since every store takes a handle.
#[derive(Clone)]
pub(crate) struct Parts {
    pub core: Arc<EngineCore>,
    pub generator: Arc<Generator>,
    pub timing: Timing,
    /// What stops the loading that this handle does.
    pub stop: Stop,
}

impl Engine {
    /// Makes an engine. It fails if this CPU is too old, or lacks what the configuration asks for.
    pub fn new(config: &Config) -> Result<Self> {
        let host = host::describe_cpu();
        let target =
            Target::select(None, config.cpu.as_deref(), &host).map_err(ConfigError::new)?;
        target.check_host(&host).map_err(ConfigError::new)?;
        Self::for_target(config, target, &host)
    }

    /// Whether two handles are the same engine.
    pub fn same(a: &Self, b: &Self) -> bool {
        Arc::ptr_eq(&a.0.core, &b.0.core)
    }

    /// The same engine, but loading a module through this handle fails with
    /// [`Trap::Interrupted`](crate::Trap::Interrupted) while `interrupt` has a request pending. That
    /// is noticed between functions, and the request stays until it is cleared.
    ///
    /// ```
    /// # use updraft::*;
    /// # let engine = Engine::default();
    /// let deadline = InterruptHandle::default();
    /// deadline.interrupt();
    /// let error = Module::new(&engine.interrupted_by(&deadline), "(module)").unwrap_err();
    /// assert_eq!(error.trap(), Some(Trap::Interrupted));
    /// ```
    #[must_use]
    pub fn interrupted_by(&self, interrupt: &InterruptHandle) -> Self {
        Self(Arc::new(Parts { stop: Stop::at(interrupt.0.clone()), ..Parts::clone(&self.0) }))
    }

    /// Whether the engine was made with [`Config::interruptible`].
    pub fn is_interruptible(&self) -> bool {
        self.0.core.settings.interruptible
    }

    /// See [`Config::max_wasm_stack`]. A thread that runs guests needs more stack than this.
    pub fn max_wasm_stack(&self) -> usize {
        self.0.core.options.max_wasm_stack
    }

    pub(crate) fn for_target(config: &Config, target: Target, host: &HostCpu) -> Result<Self> {
        let mut options = config.generator.clone();
        options.settings.explicit_bounds_checks |= !target.can_rely_on_guards(host);
        if !target.has_simd() {
            options.features.rule_out_simd();
        }
        let settings = options.settings;
        let (generator, stubs) = Generator::new(target, options).map_err(ConfigError::new)?;
        let generator = Arc::new(generator);
        // SAFETY: the generator has just been made with these settings, and has written the stubs.
        let core = unsafe { EngineCore::new((generator.clone(), stubs), settings, config.runtime) }
            .map_err(|error| {
                ConfigError::new(format_args!("cannot map memory for the engine's types: {error}"))
            })?;
        let is_eager = config.is_eager || config.generator.audience.needs_eager_code();
        let timing = if is_eager { Timing::Eager } else { Timing::Lazy };
        Ok(Self(Arc::new(Parts { core, generator, timing, stop: Stop::default() })))
    }

    pub(crate) fn loader(&self, timing: Timing) -> Loader {
        Loader::new(self.0.core.clone(), self.0.generator.clone(), timing, self.0.stop.clone())
    }
}

impl Default for Engine {
    /// An engine with the default [`Config`].
    ///
    /// # Panics
    /// Where [`Engine::new`] would fail.
    fn default() -> Self {
        Self::new(&Config::new()).unwrap_or_else(|error| panic!("cannot make an engine: {error}"))
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("target", &self.0.generator.target).finish_non_exhaustive()
    }
}

impl FuncType {
    /// Whether stores and modules of `engine` can use it.
    pub fn is_of(&self, engine: &Engine) -> bool {
        self.belongs_to(&engine.0.core)
    }

    /// The type that a module writes as `(type (func (param ...) (result ...)))`.
    ///
    /// # Panics
    /// With over 1,000 parameters or results, or one whose type belongs to another engine.
    pub fn new(
        engine: &Engine,
        params: impl IntoIterator<Item = ValType>,
        results: impl IntoIterator<Item = ValType>,
    ) -> Self {
        let (params, results) = (Vec::from_iter(params), Vec::from_iter(results));
        assert!(
            params.len().max(results.len()) <= TRANSFER_VALUES,
            "a function has at most {TRANSFER_VALUES} parameters and as many results"
        );
        engine.0.core.types.func_type(params, results)
    }
}

impl StructType {
    /// The type that a module writes as `(type (struct (field ...)))`.
    ///
    /// # Panics
    /// With over 10,000 fields, or one whose type belongs to another engine.
    pub fn new(engine: &Engine, fields: impl IntoIterator<Item = FieldType>) -> Self {
        const MAX_FIELDS: usize = 10_000;
        let fields = Vec::from_iter(fields);
        assert!(fields.len() <= MAX_FIELDS, "a struct has at most {MAX_FIELDS} fields");
        engine.0.core.types.struct_type(fields)
    }
}

impl ArrayType {
    /// The type that a module writes as `(type (array ...))`.
    ///
    /// # Panics
    /// If the element's type belongs to another engine.
    pub fn new(engine: &Engine, element: FieldType) -> Self {
        engine.0.core.types.array_type(element)
    }
}
