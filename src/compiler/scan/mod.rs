//! The first reading of a body, which validates it and records its hints.
//!
//! `wasmparser` is the validator, and reports every error. But nine operators in ten only pass
//! numbers among themselves, and are plainly valid. A `shortcut` accepts those without it, and keeps
//! what they leave behind, operands and open blocks, as a backlog. At any other operator, the
//! validator is given the backlog and then the operator, so it sees a body that is valid exactly if
//! the real one is.

mod backlog;
mod shortcut;

use wasmparser::{
    BinaryReader, BlockType, Catch, FrameKind, FuncValidator, Operator, TryTable,
    ValidatorResources, VisitOperator,
};

use super::hints::{Hints, Then};
use super::opcode::*;
use super::reader::Reader;
use super::{Job, ScanError, limits};
use crate::vm::{ModuleInfo, ValueKind};
use backlog::{OpenBlock, Operands};

type Result<T> = std::result::Result<T, ScanError>;
type Validator<'a> = FuncValidator<&'a ValidatorResources>;

/// The buffers that one body leaves to the next.
#[derive(Default)]
pub struct Scanner {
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
            hints.start_recording(&self.locals, position as u32);
        }
        let results = &job.module.function_signature(job.function).results;
        self.blocks.clear();
        self.blocks.push(OpenBlock { kind: FrameKind::Block, is_plain: results.is_empty() });
        let mut scan = Scan {
            module: job.module,
            body: job.body.as_bytes(),
            locals: &self.locals,
            blocks: &mut self.blocks,
            operators: 0,
            known_blocks: 1,
            operands: Operands::EMPTY,
            has_plain_memory: job.module.memories.first().is_some_and(|memory| !memory.is_64),
            results,
        };
        while !scan.blocks.is_empty() {
            position = scan.take_shortcuts(position, hints.as_deref_mut());
            let end = match &mut validator {
                Some(validator) => scan.validate_operator(job, position, validator)?,
                None => scan.skip_operator(position),
            };
            scan.follow_operator(position, hints.as_deref_mut());
            position = end;
        }
        if let Some(validator) = validator {
            let reader = binary_reader(job, position, validator);
            reader.finish_expression(&validator.visitor(reader.original_position()))?;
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
    ) -> Result<usize> {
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
        Ok(reader.current_position())
    }
}

fn binary_reader<'a>(
    job: &Job<'a>,
    position: usize,
    validator: &Validator<'_>,
) -> BinaryReader<'a> {
    let offset = job.body.range().start + position as u64;
    BinaryReader::new_features(&job.body.as_bytes()[position..], offset, *validator.features())
}

struct Scan<'a> {
    module: &'a ModuleInfo,
    body: &'a [u8],
    locals: &'a [ValueKind],
    results: &'a [ValueKind],
    /// Whether memory 0 exists, and has 32-bit indices.
    has_plain_memory: bool,
    /// How many operators have been met.
    operators: u32,
    /// Every open block. The validator has seen the first `known_blocks`; the others are plain.
    blocks: &'a mut Vec<OpenBlock>,
    known_blocks: usize,
    /// The top of the operand stack, all inside the innermost block. The validator has the rest.
    operands: Operands,
}

impl Scan<'_> {
    /// Gives the validator the backlog and the operator at `position`, whose end it returns.
    #[inline(never)]
    fn validate_operator(
        &mut self,
        job: &Job<'_>,
        position: usize,
        validator: &mut Validator<'_>,
    ) -> Result<usize> {
        let mut reader = binary_reader(job, position, validator);
        let mut visitor = validator.visitor(reader.original_position());
        if reader.eof() {
            // This is an error, since a block is open.
            reader.finish_expression(&visitor)?;
        }
        for block in &self.blocks[self.known_blocks..] {
            match block.kind {
                FrameKind::Loop => visitor.visit_loop(BlockType::Empty)?,
                FrameKind::If => {
                    visitor.visit_i32_const(0)?;
                    visitor.visit_if(BlockType::Empty)?;
                }
                _ => visitor.visit_block(BlockType::Empty)?,
            }
        }
        for kind in self.operands.bottom_up() {
            match kind {
                ValueKind::I32 => visitor.visit_i32_const(0)?,
                ValueKind::I64 => visitor.visit_i64_const(0)?,
                ValueKind::F32 => visitor.visit_f32_const(0f32.into())?,
                _ => visitor.visit_f64_const(0f64.into())?,
            }
        }
        reader.visit_operator(&mut visitor)??;
        drop(visitor);
        if validator.operand_stack_height() > limits::OPERANDS {
            return Err(ScanError::TooManyOperands);
        }
        Ok(position + reader.current_position())
    }

    fn skip_operator(&self, position: usize) -> usize {
        let mut reader = Reader::new(self.body, position as u32);
        reader.skip_operator();
        reader.position() as usize
    }

    /// Notes what a valid operator that took no shortcut does.
    #[inline(always)]
    fn follow_operator(&mut self, position: usize, hints: Option<&mut Hints>) {
        let mut reader = Reader::new(self.body, position as u32);
        let opcode = reader.byte();
        match opcode {
            BLOCK | LOOP | IF | TRY | TRY_TABLE => {
                let is_plain = reader.peek() == EMPTY_BLOCK_TYPE;
                self.blocks.push(OpenBlock { kind: block_kind(opcode), is_plain });
            }
            END | DELEGATE => _ = self.blocks.pop(),
            _ => {}
        }
        (self.known_blocks, self.operands) = (self.blocks.len(), Operands::EMPTY);
        if let Some(hints) = hints {
            record(hints.at(position as u32, self.operators), opcode, reader);
        }
    }
}

/// Records what a valid operator means for the hints. `reader` is at its immediates.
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
