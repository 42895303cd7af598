//! The visit that validates a body and records its hints.

use wasmparser::{
    BrTable, Catch, FrameKind, FrameStack, FuncValidator, Result, TryTable, ValidatorResources,
    VisitOperator, VisitSimdOperator,
};

use super::Hints;
use super::recorder::Then::{Continue, Stop};
use crate::compiler::Job;

pub type Validator<'a> = FuncValidator<&'a ValidatorResources>;

impl Hints {
    /// Reads the job's body. Without a validator, it must have been validated before.
    pub fn scan(&mut self, job: &Job<'_>, mut validator: Option<&mut Validator<'_>>) -> Result<()> {
        self.start_recording();
        for &kind in &job.module.function_signature(job.function).params {
            self.add_local(kind);
        }
        let mut reader = job.body.get_binary_reader();
        for _ in 0..reader.read_var_u32()? {
            let offset = reader.original_position();
            let (count, ty) = (reader.read()?, reader.read()?);
            if let Some(validator) = &mut validator {
                validator.define_locals(offset, count, ty)?;
            }
            let kind = job.module.kind_of(ty);
            (0..count).for_each(|_| self.add_local(kind));
        }
        self.first_operator = reader.current_position() as u32;

        if let Some(validator) = &validator {
            reader.set_features(*validator.features());
        }
        let mut scanner = Scanner { hints: self, validator, offset: 0 };
        while !reader.eof() {
            scanner.offset = reader.original_position();
            scanner.hints.recorder.position = reader.current_position() as u32;
            scanner.hints.recorder.run.operators += 1;
            reader.visit_operator(&mut scanner)??;
        }
        reader.finish_expression(&scanner)?;
        self.finish_recording();
        Ok(())
    }

    fn branch_table(&mut self, table: &BrTable<'_>) -> Result<()> {
        let mut previous = table.default();
        for depth in table.targets() {
            let depth = depth?;
            if depth != std::mem::replace(&mut previous, depth) {
                self.branch(depth, Continue);
            }
        }
        self.branch(table.default(), Stop);
        Ok(())
    }

    fn try_table(&mut self, table: &TryTable) {
        self.open(FrameKind::TryTable);
        for &(Catch::One { label, .. }
        | Catch::OneRef { label, .. }
        | Catch::All { label }
        | Catch::AllRef { label }) in &table.catches
        {
            self.catch_clause(label);
        }
    }
}

struct Scanner<'h, 'v, 'r> {
    hints: &'h mut Hints,
    validator: Option<&'v mut Validator<'r>>,
    offset: u64,
}

impl FrameStack for Scanner<'_, '_, '_> {
    #[inline(always)]
    fn current_frame(&self) -> Option<FrameKind> {
        self.hints.recorder.open.last().map(|block| block.kind)
    }
}

/// What each operator means for the hints. Most mean nothing.
#[rustfmt::skip]
macro_rules! record {
    ($hints:expr, LocalGet $local:ident) => { $hints.access($local, false) };
    ($hints:expr, LocalSet $local:ident) => { $hints.access($local, true) };
    ($hints:expr, LocalTee $local:ident) => { $hints.access($local, true) };
    ($hints:expr, Block $ty:ident) => { $hints.open(FrameKind::Block) };
    ($hints:expr, Loop $ty:ident) => { $hints.open(FrameKind::Loop) };
    ($hints:expr, If $ty:ident) => { $hints.open(FrameKind::If) };
    ($hints:expr, Try $ty:ident) => { $hints.open(FrameKind::LegacyTry) };
    ($hints:expr, TryTable $table:ident) => { $hints.try_table(&$table) };
    ($hints:expr, Else) => { $hints.alternative(FrameKind::Else) };
    ($hints:expr, Catch $tag:ident) => { $hints.alternative(FrameKind::LegacyCatch) };
    ($hints:expr, CatchAll) => { $hints.alternative(FrameKind::LegacyCatchAll) };
    ($hints:expr, End) => { $hints.close(0) };
    ($hints:expr, Delegate $depth:ident) => { $hints.close($depth) };
    ($hints:expr, Br $depth:ident) => { $hints.branch($depth, Stop) };
    ($hints:expr, BrIf $depth:ident) => { $hints.branch($depth, Continue) };
    ($hints:expr, BrOnNull $depth:ident) => { $hints.branch($depth, Continue) };
    ($hints:expr, BrOnNonNull $depth:ident) => { $hints.branch($depth, Continue) };
    ($hints:expr, BrOnCast $depth:ident $($ty:ident)*) => { $hints.branch($depth, Continue) };
    ($hints:expr, BrOnCastFail $depth:ident $($ty:ident)*) => { $hints.branch($depth, Continue) };
    ($hints:expr, BrTable $table:ident) => { $hints.branch_table(&$table)? };
    ($hints:expr, Return) => { $hints.leave() };
    ($hints:expr, Unreachable) => { $hints.leave() };
    ($hints:expr, Call $function:ident) => { $hints.call(Continue) };
    ($hints:expr, CallIndirect $ty:ident $table:ident) => { $hints.call(Continue) };
    ($hints:expr, CallRef $ty:ident) => { $hints.call(Continue) };
    ($hints:expr, ReturnCall $function:ident) => { $hints.tail_call() };
    ($hints:expr, ReturnCallIndirect $ty:ident $table:ident) => { $hints.tail_call() };
    ($hints:expr, ReturnCallRef $ty:ident) => { $hints.tail_call() };
    ($hints:expr, Throw $tag:ident) => { $hints.call(Stop) };
    ($hints:expr, ThrowRef) => { $hints.call(Stop) };
    ($hints:expr, Rethrow $depth:ident) => { $hints.rethrow($depth) };
    ($hints:expr, $($other:ident)*) => {};
}

/// Defines each visit as the validator's, followed by `record!`.
macro_rules! validate_and_record {
    ($(@$proposal:ident $op:ident $({ $($arg:ident: $ty:ty),* })? => $visit:ident $arity:tt)*) => {$(
        #[inline]
        fn $visit(&mut self $($(, $arg: $ty)*)?) -> Result<()> {
            if let Some(validator) = &mut self.validator {
                validator.simd_visitor(self.offset).$visit($($($arg.clone()),*)?)?;
            }
            record!(self.hints, $op $($($arg)*)?);
            Ok(())
        }
    )*};
}

impl<'a> VisitOperator<'a> for Scanner<'_, '_, '_> {
    type Output = Result<()>;

    fn simd_visitor(&mut self) -> Option<&mut dyn VisitSimdOperator<'a, Output = Self::Output>> {
        Some(self)
    }

    wasmparser::for_each_visit_operator!(validate_and_record);
}

impl<'a> VisitSimdOperator<'a> for Scanner<'_, '_, '_> {
    wasmparser::for_each_visit_simd_operator!(validate_and_record);
}
