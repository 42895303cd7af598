//! The first reading of a body, which validates it and records its hints.
//!
//! `wasmparser` is the validator, and reports every error. But nearly all bodies are plainly valid,
//! and a `shortcut` accepts those without it. The shortcut never rejects anything: where it is in
//! any doubt, `wasmparser` is given the whole body.

mod control;
mod cursor;
mod declared;
mod effects;
mod operands;
mod prefixed;
mod record;
mod references;
mod shortcut;
mod types;

use std::mem;

use wasmparser::{FuncToValidate, FuncValidatorAllocations, ValidatorResources, WasmFeatures};

use super::hints::Hints;
use super::opcode::{NULLABLE_TYPE, REFERENCE_TYPE};
use super::reader::Reader;
use super::{Job, ScanError, limits};
use crate::vm::ValueKind;
use cursor::Cursor;
pub use declared::DeclaredTypes;

type Result<T> = std::result::Result<T, ScanError>;

/// What the bodies of a module are validated against.
#[derive(Clone, Copy)]
pub struct Validation<'a> {
    pub features: WasmFeatures,
    pub types: &'a DeclaredTypes,
    pub resources: &'a ValidatorResources,
}

/// How many locals a body declares. It need not be valid: the count stops where it is malformed.
pub fn count_locals(body: &[u8]) -> u64 {
    let mut cursor = Cursor::new(body);
    let groups = 0..cursor.u32().unwrap_or(0);
    let counts = groups.map_while(|_| {
        let count = cursor.u32()?;
        if let REFERENCE_TYPE | NULLABLE_TYPE = cursor.byte()? {
            cursor.skip_i64()?;
        }
        Some(u64::from(count))
    });
    counts.sum()
}

/// The buffers that one body leaves to the next.
#[derive(Default)]
pub struct Scanner {
    shortcut: shortcut::Buffers,
    validator: FuncValidatorAllocations,
    kinds: Vec<ValueKind>,
}

impl Scanner {
    /// Validates a body.
    pub fn validate(&mut self, job: &Job<'_>, validation: &Validation<'_>) -> Result<()> {
        if self.shortcut.accepts(job, validation) {
            return Ok(());
        }
        self.ask_validator(job, validation)
    }

    /// Records a body's hints. Without a validation, the body must have been validated before.
    pub fn scan(
        &mut self,
        job: &Job<'_>,
        validation: Option<&Validation<'_>>,
        hints: &mut Hints,
    ) -> Result<()> {
        if let Some(validation) = validation {
            if self.shortcut.accepts_and_records(job, validation, &mut self.kinds, hints) {
                return Ok(());
            }
            self.ask_validator(job, validation)?;
        }
        let mut reader = Reader::new(job.body.as_bytes(), 0);
        record::read_locals(job, &mut reader, &mut self.kinds);
        hints.start_recording(&self.kinds, reader.position());
        record::operators(hints, reader);
        hints.finish_recording();
        Ok(())
    }

    #[cold]
    fn ask_validator(&mut self, job: &Job<'_>, validation: &Validation<'_>) -> Result<()> {
        let Validation { features, resources, .. } = *validation;
        let (index, ty) = (job.function, job.module.functions[job.function as usize]);
        let function = FuncToValidate { resources, index, ty, features };
        let mut validator = function.into_validator(mem::take(&mut self.validator));
        let mut reader = job.body.get_binary_reader();
        validator.read_locals(&mut reader)?;
        while !reader.eof() {
            reader.visit_operator(&mut validator.visitor(reader.original_position()))??;
            if validator.operand_stack_height() > limits::OPERANDS {
                return Err(ScanError::TooManyOperands);
            }
        }
        reader.finish_expression(&validator.visitor(reader.original_position()))?;
        self.validator = validator.into_allocations();
        Ok(())
    }
}
