//! The compiler for a target chosen at run time.

use super::target::Isa;
use super::{Target, aarch64, arm, riscv64, x64};
use crate::compiler::{
    self, CodeBuffer, CodeSpace, CompileError, Hints, Inliner, Job, Listing, MacroAssembler,
    Output, ScanError, Scanner, Validation, Workspace,
};
use crate::vm::{CodeSettings, Signature, Stubs};

const VALIDATED: &str = "the body has been validated";

/// A compiler with its buffers. Keep one for each thread, from function to function.
pub struct Backend {
    target: Target,
    settings: CodeSettings,
    scanner: Scanner,
    hints: Hints,
    inliner: Inliner,
    /// Whether the hints are those of the inliner's expansion.
    is_expanded: bool,
    workspace: Box<Workspace>,
    x64: x64::Buffers,
    aarch64: aarch64::Buffers,
    riscv64: riscv64::Buffers,
    arm: arm::Buffers,
}

/// Evaluates `$body` with `$masm` as the target's assembler, writing into `$space`.
macro_rules! with_assembler {
    ($backend:ident, $space:ident, |$masm:ident| $body:expr) => {
        match $backend.target.isa {
            Isa::X64 => with_assembler!(x64, $backend, $space, $masm, $body),
            Isa::Aarch64 => with_assembler!(aarch64, $backend, $space, $masm, $body),
            Isa::Riscv64 => with_assembler!(riscv64, $backend, $space, $masm, $body),
            Isa::Arm => with_assembler!(arm, $backend, $space, $masm, $body),
        }
    };
    ($isa:ident, $backend:ident, $space:ident, $masm:ident, $body:expr) => {{
        let (code, buffers) = (CodeBuffer::new($space), std::mem::take(&mut $backend.$isa));
        let extensions = $backend.target.extensions;
        let mut $masm = $isa::Assembler::new(code, extensions, $backend.settings, buffers);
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
            inliner: Inliner::default(),
            is_expanded: false,
            workspace: Box::default(),
            x64: x64::Buffers::default(),
            aarch64: aarch64::Buffers::default(),
            riscv64: riscv64::Buffers::default(),
            arm: arm::Buffers::default(),
        }
    }

    /// Reads the body for hints, and validates it in the same visit.
    pub fn scan(&mut self, job: &Job<'_>, validation: &Validation<'_>) -> Result<(), ScanError> {
        self.scanner.scan(job, Some(validation), &mut self.hints)?;
        // A callee that is not valid fails the module, so no code is kept that was compiled without it.
        self.inline(job, |scanner, callee| scanner.validate(callee, validation).is_ok());
        Ok(())
    }

    /// Reads the hints of a body in a module that has been validated.
    pub fn scan_again(&mut self, job: &Job<'_>) {
        self.scanner.scan(job, None, &mut self.hints).expect(VALIDATED);
        self.inline(job, |_, _| true);
    }

    /// If any calls of the body that has just been scanned are worth it, inlines them and scans again.
    #[inline]
    fn inline(&mut self, job: &Job<'_>, is_valid: impl Fn(&mut Scanner, &Job<'_>) -> bool) {
        let is_valid = &mut |callee: &Job<'_>| is_valid(&mut self.scanner, callee);
        self.is_expanded = self.inliner.expand((job, &self.hints), &self.settings, is_valid);
        if self.is_expanded {
            let expansion = &self.inliner.expansion;
            self.scanner.scan(&expansion.job(job), None, &mut self.hints).expect(VALIDATED);
            expansion.correct(&mut self.hints);
        }
    }

    /// Must come between the jobs of two modules.
    pub fn forget_module(&mut self) {
        self.inliner.forget_module();
    }

    /// What the address of the function that was scanned last must be a multiple of, for its loops
    /// to be aligned.
    pub fn alignment(&self) -> usize {
        let has_loops = self.hints.loops.len() > 1;
        if has_loops {
            self.target.architecture().looping_alignment
        } else {
            compiler::CODE_ALIGNMENT
        }
    }

    /// Compiles the function that was scanned last.
    pub fn compile(
        &mut self,
        job: &Job<'_>,
        space: CodeSpace<'_>,
        mut listing: Option<&mut Listing>,
    ) -> Result<&Output, CompileError> {
        let expansion = &self.inliner.expansion;
        let expanded = self.is_expanded.then(|| expansion.job(job));
        let limit = self.target.architecture().function_reach;
        let room = space.bytes.len().min(limit);
        let attempt = CodeSpace { bytes: &mut space.bytes[..room], address: space.address };
        let mut outcome = with_assembler!(self, attempt, |masm| {
            let input = (expanded.as_ref().unwrap_or(job), &self.hints);
            self.workspace.compile(&mut masm, input, self.settings, listing.as_deref_mut())
        });
        if room == limit && matches!(outcome, Err(CompileError::OutOfRoom)) {
            outcome = Err(CompileError::Limit { what: "the function's machine code", limit });
        }
        if self.is_expanded {
            // The function may be within the limit without its callees.
            if let Err(CompileError::Limit { .. }) = outcome
                && !self.settings.can_pause
            {
                self.is_expanded = false;
                self.scanner.scan(job, None, &mut self.hints).expect(VALIDATED);
                return self.compile(job, space, listing);
            }
            if let Some(listing) = listing {
                listing.origins = expansion.origins.clone();
            }
        }
        outcome.map(|()| &self.workspace.output)
    }

    /// Writes the stubs, and returns their addresses and their size.
    pub fn stubs(&mut self, space: CodeSpace<'_>) -> Result<(Stubs, usize), CompileError> {
        with_assembler!(self, space, |masm| {
            let stubs = compiler::write_stubs(&mut masm, self.settings);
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
