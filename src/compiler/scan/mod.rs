//! The first reading of a body, which validates it and records its hints.
//!
//! `wasmparser` is the validator, and reports every error. But nearly all operators only pass
//! numbers among themselves, and are plainly valid. A `shortcut` accepts those without it, and keeps
//! what they leave behind, operands and open blocks, as a backlog. At any other operator, the
//! validator is given the backlog and then the operator, so it sees a body that is valid exactly if
//! the real one is.

mod backlog;
mod cursor;
mod effects;
mod shortcut;

use wasmparser::{
    BinaryReader, Catch, FrameKind, FuncValidator, Operator, TryTable, ValidatorResources,
    WasmFeatures,
};

use super::hints::{Hints, Then};
use super::opcode::*;
use super::reader::Reader;
use super::{Job, ScanError, limits};
use crate::vm::{ModuleInfo, ValueKind};
use backlog::{Effect, OpenBlock, Operands};

type Result<T> = std::result::Result<T, ScanError>;
type Validator<'a> = FuncValidator<&'a ValidatorResources>;

/// The buffers that one body leaves to the next.
#[derive(Default)]
pub struct Scanner {
    padded: Vec<u8>,
    locals: Vec<ValueKind>,
    blocks: Vec<OpenBlock>,
}

impl Scanner {
    /// Validates a body.
    pub fn validate(&mut self, job: &Job<'_>, validator: &mut Validator<'_>) -> Result<()> {
        self.read(job, Some(validator), None)
    }

    /// Records a body's hints. Without a validator, the body must have been validated before.
    pub fn scan(
        &mut self,
        job: &Job<'_>,
        validator: Option<&mut Validator<'_>>,
        hints: &mut Hints,
    ) -> Result<()> {
        self.read(job, validator, Some(hints))
    }

    #[inline(always)]
    fn read(
        &mut self,
        job: &Job<'_>,
        mut validator: Option<&mut Validator<'_>>,
        mut hints: Option<&mut Hints>,
    ) -> Result<()> {
        let mut position = self.read_locals(job, &mut validator)?;
        if let Some(hints) = &mut hints {
            hints.start_recording(&self.locals, position);
        }
        self.padded.clear();
        self.padded.extend_from_slice(job.body.as_bytes());
        self.padded.extend_from_slice(&cursor::PADDING);
        let result = Operands::result(&job.module.function_signature(job.function).results);
        self.blocks.clear();
        self.blocks.push(OpenBlock::new(FrameKind::Block, result, Operands::EMPTY));
        let mut scan = Scan {
            module: job.module,
            features: job.body.get_binary_reader().features(),
            padded: &self.padded,
            locals: &self.locals,
            blocks: &mut self.blocks,
            operators: 0,
            known_blocks: usize::from(result == Operands::UNKNOWN),
            operands: Operands::EMPTY,
            effects: effects::for_memory(job.module.memories.first()),
        };
        while !scan.blocks.is_empty() {
            position = scan.take_shortcuts(position, hints.as_deref_mut());
            if scan.blocks.is_empty() {
                break;
            }
            let end = match &mut validator {
                Some(validator) => scan.validate_operator(job, position, validator)?,
                None => scan.skip_operator(position),
            };
            scan.follow_operator(position, hints.as_deref_mut());
            position = end;
        }
        if let Some(hints) = hints {
            hints.finish_recording();
        }
        Ok(())
    }

    /// Returns the position of the first operator.
    fn read_locals(
        &mut self,
        job: &Job<'_>,
        validator: &mut Option<&mut Validator<'_>>,
    ) -> Result<u32> {
        self.locals.clear();
        self.locals.extend_from_slice(&job.module.function_signature(job.function).params);
        let mut reader = job.body.get_binary_reader();
        for _ in 0..reader.read_var_u32()? {
            let offset = reader.original_position();
            let (count, ty) = (reader.read()?, reader.read()?);
            if let Some(validator) = validator {
                validator.define_locals(offset, count, ty)?;
            }
            // The type of no locals at all is not validated.
            if count > 0 {
                self.locals.resize(self.locals.len() + count as usize, job.module.kind_of(ty));
            }
        }
        Ok(reader.current_position() as u32)
    }
}

struct Scan<'a> {
    module: &'a ModuleInfo,
    features: WasmFeatures,
    /// The body, and then the cursor's padding.
    padded: &'a [u8],
    locals: &'a [ValueKind],
    effects: &'static [Effect; 256],
    /// How many operators have been met.
    operators: u32,
    /// Every open block. Only the validator can close the first `known_blocks`.
    blocks: &'a mut Vec<OpenBlock>,
    known_blocks: usize,
    /// The top of the operand stack, all inside the innermost block.
    operands: Operands,
}

impl Scan<'_> {
    /// Gives the validator the backlog and the operator at `position`, whose end it returns.
    #[inline(never)]
    fn validate_operator(
        &mut self,
        job: &Job<'_>,
        position: u32,
        validator: &mut Validator<'_>,
    ) -> Result<u32> {
        let rest = &job.body.as_bytes()[position as usize..];
        let offset = job.body.range().start + u64::from(position);
        let mut reader = BinaryReader::new_features(rest, offset, self.features);
        let mut visitor = validator.visitor(offset);
        if reader.eof() {
            // This is an error, since a block is open.
            reader.finish_expression(&visitor)?;
        }
        let unseen = &mut self.blocks[self.known_blocks.saturating_sub(1)..];
        backlog::replay(unseen, self.operands, &mut visitor)?;
        reader.visit_operator(&mut visitor)??;
        drop(visitor);
        if validator.operand_stack_height() > limits::OPERANDS {
            return Err(ScanError::TooManyOperands);
        } else if validator.control_stack_height() == 0 {
            reader.finish_expression(&validator.visitor(reader.original_position()))?;
        }
        Ok(position + reader.current_position() as u32)
    }

    fn skip_operator(&self, position: u32) -> u32 {
        let mut reader = Reader::new(self.padded, position);
        reader.skip_operator();
        reader.position()
    }

    /// Notes what a valid operator that took no shortcut does.
    #[inline(never)]
    fn follow_operator(&mut self, position: u32, hints: Option<&mut Hints>) {
        let mut reader = Reader::new(self.padded, position);
        let opcode = reader.byte();
        match opcode {
            BLOCK | LOOP | IF | TRY | TRY_TABLE => {
                let result = block_result(reader.peek()).unwrap_or(Operands::UNKNOWN);
                self.blocks.push(OpenBlock::new(block_kind(opcode), result, Operands::EMPTY));
            }
            END | DELEGATE => _ = self.blocks.pop(),
            _ => {}
        }
        (self.known_blocks, self.operands) = (self.blocks.len(), Operands::EMPTY);
        if let Some(hints) = hints {
            record(hints.at(position, self.operators), opcode, reader);
        }
    }
}

/// Records what a valid operator means for the hints. `reader` is at its immediates.
#[inline(never)]
fn record(hints: &mut Hints, opcode: u8, mut reader: Reader<'_>) {
    match opcode {
        LOCAL_GET | LOCAL_SET | LOCAL_TEE => hints.access(reader.u32(), opcode != LOCAL_GET),
        BLOCK | LOOP | IF | TRY => hints.open(block_kind(opcode)),
        TRY_TABLE => {
            hints.open(FrameKind::TryTable);
            for Catch::One { label, .. }
            | Catch::OneRef { label, .. }
            | Catch::All { label }
            | Catch::AllRef { label } in reader.read::<TryTable>().catches
            {
                hints.catch_clause(label);
            }
        }
        ELSE => hints.alternative(FrameKind::Else),
        CATCH | CATCH_ALL => hints.alternative(FrameKind::LegacyCatch),
        END => hints.close(0),
        DELEGATE => hints.close(reader.u32()),
        BR => hints.branch(reader.u32(), Then::Stop),
        BR_IF | BR_ON_NULL | BR_ON_NON_NULL => hints.branch(reader.u32(), Then::Continue),
        BR_TABLE => {
            let mut previous = None;
            for _ in 0..reader.u32() {
                let depth = reader.u32();
                if previous.replace(depth) != Some(depth) {
                    hints.branch(depth, Then::Continue);
                }
            }
            hints.branch(reader.u32(), Then::Stop);
        }
        RETHROW => hints.rethrow(reader.u32()),
        GC_PREFIX => {
            if let Operator::BrOnCast { relative_depth, .. }
            | Operator::BrOnCastFail { relative_depth, .. } = reader.operator()
            {
                hints.branch(relative_depth, Then::Continue);
            }
        }
        RETURN | UNREACHABLE => hints.leave(),
        CALL | CALL_INDIRECT | CALL_REF => hints.call(Then::Continue),
        RETURN_CALL | RETURN_CALL_INDIRECT | RETURN_CALL_REF => hints.tail_call(),
        THROW | THROW_REF => hints.call(Then::Stop),
        _ => {}
    }
}

#[inline(always)]
fn block_kind(opcode: u8) -> FrameKind {
    match opcode {
        BLOCK => FrameKind::Block,
        LOOP => FrameKind::Loop,
        IF => FrameKind::If,
        TRY => FrameKind::LegacyTry,
        _ => FrameKind::TryTable,
    }
}

/// The result of a block whose type starts with this byte, unless that is more than one number.
#[inline(always)]
fn block_result(first_byte: u8) -> Option<Operands> {
    match first_byte {
        EMPTY_BLOCK_TYPE => Some(Operands::EMPTY),
        0x7f => Operands::EMPTY.push(ValueKind::I32),
        0x7e => Operands::EMPTY.push(ValueKind::I64),
        0x7d => Operands::EMPTY.push(ValueKind::F32),
        0x7c => Operands::EMPTY.push(ValueKind::F64),
        _ => None,
    }
}
