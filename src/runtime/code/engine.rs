//! What the stores and modules of one engine share.

use std::sync::Arc;

use super::{CodeCursor, CodeMemory, CompiledModule, ModuleError, ModuleErrorKind, PlacedFunction};
use crate::runtime::pool::Pool;
use crate::runtime::{FuncType, TypeRegistry};
use crate::vm::{CodeSettings, FrameMetadata, Location, Signature, Stubs};

pub struct EngineCore {
    pub settings: CodeSettings,
    pub options: RuntimeOptions,
    pub stubs: Stubs,
    pub types: Arc<TypeRegistry>,
    pub(in crate::runtime) pool: Arc<Pool>,
    pub(in crate::runtime) generator: Arc<dyn CodeGenerator>,
}

/// The address of an adapter. It is good for as long as the type that it was asked for lives.
#[derive(Clone, Copy, Debug)]
pub struct CodeAddress(usize);

impl CodeAddress {
    #[inline]
    pub fn get(self) -> usize {
        self.0
    }
}

/// A piece of code that keeps its memory mapped.
pub struct Adapter {
    pub address: usize,
    pub _memory: Arc<CodeMemory>,
}

/// The choices that do not shape generated code.
#[derive(Clone, Copy, Debug)]
pub struct RuntimeOptions {
    pub max_wasm_stack: usize,
    #[cfg(feature = "async")]
    pub async_stack_size: usize,
    pub stress_gc: bool,
    pub verify_heap: bool,
}

impl Default for RuntimeOptions {
    fn default() -> Self {
        Self {
            max_wasm_stack: 1 << 20,
            #[cfg(feature = "async")]
            async_stack_size: 2 << 20,
            stress_gc: false,
            verify_heap: false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum AdapterKind {
    /// Through which the host calls a function.
    Entry,
    /// The code of a host function.
    Host,
}

/// How the runtime asks for code that does not exist yet.
///
/// # Safety
/// The runtime runs what it is given, so that must be the code that it asked for.
pub unsafe trait CodeGenerator: Send + Sync {
    /// Fails if this machine cannot run the engine's code, so that none of it is ever entered.
    fn adapter(&self, kind: AdapterKind, signature: &Signature) -> Result<Adapter, ModuleError>;

    /// Writes a function's code at the cursor, and tells `record` where that is.
    fn compile(
        &self,
        module: &CompiledModule,
        function: u32,
        cursor: &mut CodeCursor,
        record: &mut dyn FnMut(PlacedFunction, &FrameMetadata),
    ) -> Result<(), ModuleError>;

    /// For each offset in a compiled function's code: the operator that it came from, then each
    /// inlined call around that.
    fn locate(
        &self,
        module: &CompiledModule,
        function: u32,
        code_offsets: &[u32],
    ) -> Vec<Vec<Location>>;

    /// It is empty unless the code can pause before that operator.
    #[cfg(feature = "debug")]
    fn frame_layout(&self, module: &CompiledModule, at: Location)
    -> Option<crate::vm::FrameLayout>;
}

impl EngineCore {
    /// # Safety
    /// The generator must follow `settings`, and must have written `stubs`, which it keeps mapped.
    pub unsafe fn new(
        (generator, stubs): (Arc<dyn CodeGenerator>, Stubs),
        settings: CodeSettings,
        options: RuntimeOptions,
    ) -> std::io::Result<Arc<Self>> {
        let (types, pool) = (TypeRegistry::new()?, Arc::default());
        Ok(Arc::new(Self { settings, options, stubs, types, pool, generator }))
    }

    #[inline]
    pub fn entry_adapter(&self, ty: &FuncType) -> Result<CodeAddress, ModuleError> {
        self.adapter(AdapterKind::Entry, ty)
    }

    #[inline]
    pub fn host_adapter(&self, ty: &FuncType) -> Result<CodeAddress, ModuleError> {
        self.adapter(AdapterKind::Host, ty)
    }

    #[inline]
    fn adapter(&self, kind: AdapterKind, ty: &FuncType) -> Result<CodeAddress, ModuleError> {
        match ty.0.record().adapters[kind as usize].get() {
            Some(adapter) if ty.belongs_to(self) => Ok(CodeAddress(adapter.address)),
            _ => self.first_adapter(kind, ty),
        }
    }

    #[cold]
    fn first_adapter(&self, kind: AdapterKind, ty: &FuncType) -> Result<CodeAddress, ModuleError> {
        if !ty.belongs_to(self) {
            let message = format_args!("the type {ty} belongs to another engine");
            return Err(ModuleError::new(ModuleErrorKind::System, message));
        }
        let adapter = self.generator.adapter(kind, ty.signature())?;
        Ok(CodeAddress(ty.0.record().adapters[kind as usize].get_or_init(|| adapter).address))
    }
}
