//! What the stores and modules of one engine share.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::{CompiledModule, ModuleError, ModuleErrorKind};
use crate::runtime::{FuncType, TypeRegistry};
use crate::vm::{CodeSettings, Signature, Stubs};

pub struct EngineCore {
    pub settings: CodeSettings,
    pub options: RuntimeOptions,
    pub stubs: Stubs,
    pub types: Arc<TypeRegistry>,
    pub generator: Arc<dyn CodeGenerator>,
}

/// The choices that do not shape generated code.
#[derive(Clone, Copy, Debug)]
pub struct RuntimeOptions {
    pub max_wasm_stack: usize,
    pub stress_gc: bool,
    pub verify_heap: bool,
}

impl Default for RuntimeOptions {
    fn default() -> Self {
        Self { max_wasm_stack: 1 << 20, stress_gc: false, verify_heap: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AdapterKind {
    /// Through which the host calls a function.
    Entry,
    /// The code of a host function.
    Host,
}

/// How the runtime asks for code that does not exist yet.
pub trait CodeGenerator: Send + Sync {
    /// Fails if this machine cannot run the engine's code, so that none of it is ever entered.
    fn adapter(&self, kind: AdapterKind, signature: &Signature) -> Result<usize, ModuleError>;

    /// Compiles a function unless another thread has, fills its code cell and returns its code.
    fn compile_lazily(&self, module: &CompiledModule, function: u32) -> Result<usize, ModuleError>;

    /// The offset in the binary of the operator that a compiled function's code came from.
    fn wasm_offset(&self, module: &CompiledModule, function: u32, code_offset: u32) -> u64;
}

impl EngineCore {
    #[inline]
    pub fn entry_adapter(&self, ty: &FuncType) -> Result<usize, ModuleError> {
        self.adapter(AdapterKind::Entry, ty)
    }

    #[inline]
    pub fn host_adapter(&self, ty: &FuncType) -> Result<usize, ModuleError> {
        self.adapter(AdapterKind::Host, ty)
    }

    #[inline]
    fn adapter(&self, kind: AdapterKind, ty: &FuncType) -> Result<usize, ModuleError> {
        match ty.0.record().adapters[kind as usize].load(Acquire) {
            address if address != 0 && ty.belongs_to(self) => Ok(address),
            _ => self.first_adapter(kind, ty),
        }
    }

    #[cold]
    fn first_adapter(&self, kind: AdapterKind, ty: &FuncType) -> Result<usize, ModuleError> {
        if !ty.belongs_to(self) {
            let message = format_args!("the type {ty} belongs to another engine");
            return Err(ModuleError::new(ModuleErrorKind::System, message));
        }
        let address = self.generator.adapter(kind, ty.signature())?;
        ty.0.record().adapters[kind as usize].store(address, Release);
        Ok(address)
    }
}
