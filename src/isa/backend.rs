//! The compiler for a target chosen at run time.

use wasmparser::{FuncValidator, ValidatorResources};

use super::{Target, riscv64, x64};
use crate::compiler::{
    self, CodeBuffer, CodeSpace, CompileError, Hints, Job, Listing, MacroAssembler, Output,
    ScanError, Scanner, Workspace,
};
use crate::vm::{CodeSettings, Signature, Stubs};

/// A compiler with its buffers. Keep one for each thread, from function to function.
pub struct Backend {
    target: Target,
    settings: CodeSettings,
    scanner: Scanner,
    hints: Hints,
    workspace: Box<Workspace>,
    x64: x64::Buffers,
    riscv64: riscv64::Buffers,
}

/// Evaluates `$body` with `$masm` as the target's assembler, writing into `$space`.
macro_rules! with_assembler {
    ($backend:ident, $space:ident, |$masm:ident| $body:expr) => {
        match $backend.target {
            Target::X64(cpu) => with_assembler!(x64, cpu, $backend, $space, $masm, $body),
            Target::Riscv64(cpu) => with_assembler!(riscv64, cpu, $backend, $space, $masm, $body),
        }
    };
    ($isa:ident, $cpu:ident, $backend:ident, $space:ident, $masm:ident, $body:expr) => {{
        let (code, buffers) = (CodeBuffer::new($space), std::mem::take(&mut $backend.$isa));
        let mut $masm = $isa::Assembler::new(code, $cpu, $backend.settings, buffers);
        let result = $body;
        $backend.$isa = $masm.into_buffers();
        result
    }};
}

impl Backend {
    pub fn new(target: Target, settings: CodeSettings) -> Self {
        Self {
            target,
            settings,
            scanner: Scanner::default(),
            hints: Hints::default(),
            workspace: Box::default(),
            x64: x64::Buffers::default(),
            riscv64: riscv64::Buffers::default(),
        }
    }

    /// Reads the body for hints, and validates it in the same visit.
    pub fn scan(
        &mut self,
        job: &Job<'_>,
        validator: &mut FuncValidator<&ValidatorResources>,
    ) -> Result<(), ScanError> {
        self.scanner.scan(job, Some(validator), &mut self.hints)
    }

    /// Reads the hints of a body that has been validated before.
    pub fn scan_again(&mut self, job: &Job<'_>) {
        self.scanner.scan(job, None, &mut self.hints).expect("the body has been validated");
    }

    /// Compiles the function that was scanned last.
    pub fn compile(
        &mut self,
        job: &Job<'_>,
        space: CodeSpace<'_>,
        listing: Option<&mut Listing>,
    ) -> Result<&Output, CompileError> {
        with_assembler!(self, space, |masm| {
            self.workspace.compile(&mut masm, (job, &self.hints), self.settings, listing)
        })?;
        Ok(&self.workspace.output)
    }

    /// Writes the stubs, and returns their addresses and their size.
    pub fn stubs(&mut self, space: CodeSpace<'_>) -> Result<(Stubs, usize), CompileError> {
        with_assembler!(self, space, |masm| {
            let stubs = masm.write_stubs();
            masm.code().size().map(|size| (stubs, size))
        })
    }

    /// Writes the adapter through which [`Stubs::enter`] calls functions of this signature, and
    /// returns its size.
    pub fn entry_adapter(
        &mut self,
        signature: &Signature,
        space: CodeSpace<'_>,
    ) -> Result<usize, CompileError> {
        with_assembler!(self, space, |masm| compiler::entry_adapter(&mut masm, signature))
    }

    /// Writes the code of every host function of this signature, and returns its size.
    pub fn host_adapter(
        &mut self,
        signature: &Signature,
        space: CodeSpace<'_>,
    ) -> Result<usize, CompileError> {
        with_assembler!(self, space, |masm| compiler::host_adapter(&mut masm, signature))
    }
}
