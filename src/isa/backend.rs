//! The compiler for a target chosen at run time.

use wasmparser::{FuncValidator, ValidatorResources};

use super::Target;
use crate::compiler::{CodeSpace, CompileError, Job, Listing, Output};
use crate::vm::{CodeSettings, Signature, Stubs};

/// A compiler with its buffers. Keep one for each thread, from function to function.
pub struct Backend {}

#[allow(unused_variables)]
impl Backend {
    pub fn new(target: Target, settings: CodeSettings) -> Self {
        todo!()
    }

    /// Reads the body for hints, and validates it in the same visit. Without a validator, the body
    /// must have been validated before.
    pub fn scan(
        &mut self,
        job: &Job<'_>,
        validator: Option<&mut FuncValidator<&ValidatorResources>>,
    ) -> wasmparser::Result<()> {
        todo!()
    }

    /// Compiles the function that was scanned last.
    pub fn compile(
        &mut self,
        job: &Job<'_>,
        space: CodeSpace<'_>,
        listing: Option<&mut Listing>,
    ) -> Result<&Output, CompileError> {
        todo!()
    }

    /// Writes the stubs, and returns their addresses and their size.
    pub fn stubs(&mut self, space: CodeSpace<'_>) -> Result<(Stubs, usize), CompileError> {
        todo!()
    }

    /// Writes the adapter through which [`Stubs::enter`] calls functions of this signature, and
    /// returns its size.
    pub fn entry_adapter(
        &mut self,
        signature: &Signature,
        space: CodeSpace<'_>,
    ) -> Result<usize, CompileError> {
        todo!()
    }

    /// Writes the code of every host function of this signature, and returns its size.
    pub fn host_adapter(
        &mut self,
        signature: &Signature,
        space: CodeSpace<'_>,
    ) -> Result<usize, CompileError> {
        todo!()
    }
}
