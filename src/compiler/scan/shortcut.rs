//! Accepts a body that is plainly valid. This file has the loop and the commonest operators.
//!
//! Each step gives the operands after its operator, or `None` where it is in any doubt. In code that
//! cannot run it asks as much as in other code, and it leaves the rarest operators out.

use wasmparser::{FrameKind, ValidatorResources, WasmFeatures};

use super::control::OpenBlock;
use super::cursor::Cursor;
use super::declared::DeclaredTypes;
use super::effects::{ACCESSES, CLASSES, Class, NUMERIC};
use super::operands::{Operands, Slots};
use super::types::{ABSENT, F32, F64, I32, I64, Signature, Type};
use super::{Validation, record};
use crate::compiler::Job;
use crate::compiler::hints::{Hints, Then};
use crate::compiler::opcode::*;
use crate::compiler::reader::Reader;
use crate::vm::{ModuleInfo, ValueKind};

/// The validator's limit, parameters included.
const MAX_LOCALS: usize = 50_000;

/// The operands after an operator that has been accepted.
pub type Step<'a> = Option<Operands<'a>>;

/// Reading a body in the middle of another takes a second set.
#[derive(Default)]
pub struct Buffers {
    slots: Box<Slots>,
    locals: Vec<Type>,
    blocks: Vec<OpenBlock>,
    first_writes: Vec<u32>,
}

pub struct Shortcut<'a> {
    body: &'a [u8],
    pub module: &'a ModuleInfo,
    pub features: WasmFeatures,
    pub types: &'a DeclaredTypes,
    pub resources: &'a ValidatorResources,
    /// The type of the first memory's indices.
    pub address: Type,
    pub locals: &'a mut [Type],
    pub blocks: &'a mut Vec<OpenBlock>,
    /// The locals without a default value that the open blocks have given one.
    pub first_writes: &'a mut Vec<u32>,
}

impl Buffers {
    /// Whether the body is plainly valid.
    #[inline(never)]
    pub fn accepts(&mut self, job: &Job<'_>, validation: &Validation<'_>) -> bool {
        let start = self.start(job, validation);
        start
            .and_then(|(shortcut, cursor, operands)| shortcut.run(cursor, operands, None))
            .is_some()
    }

    /// The same, with the body's hints. They mean nothing unless it is accepted.
    #[inline(never)]
    pub fn accepts_and_records(
        &mut self,
        job: &Job<'_>,
        validation: &Validation<'_>,
        kinds: &mut Vec<ValueKind>,
        hints: &mut Hints,
    ) -> bool {
        let Some((shortcut, cursor, operands)) = self.start(job, validation) else { return false };
        let mut reader = Reader::new(shortcut.body, 0);
        record::read_locals(job, &mut reader, kinds);
        hints.start_recording(kinds, reader.position());
        let is_accepted = shortcut.run(cursor, operands, Some(hints)).is_some();
        if is_accepted {
            hints.finish_recording();
        }
        is_accepted
    }

    /// Reads the locals, and opens the body's block.
    #[inline(always)]
    fn start<'a>(
        &'a mut self,
        job: &Job<'a>,
        &Validation { features, types, resources }: &Validation<'a>,
    ) -> Option<(Shortcut<'a>, Cursor<'a>, Operands<'a>)> {
        let Self { slots, locals, blocks, first_writes } = self;
        let module = job.module;
        let Signature { params, results } =
            *types.signature(module.functions[job.function as usize])?;
        first_writes.clear();
        blocks.clear();
        blocks.push(OpenBlock::body(results));
        let address = module.memories.first().map_or(ABSENT, |first| Type::index(first.is_64));
        let mut shortcut = Shortcut {
            body: job.body.as_bytes(),
            module,
            features,
            types,
            resources,
            address,
            locals: &mut [],
            blocks,
            first_writes,
        };
        let mut cursor = Cursor::new(shortcut.body);
        locals.clear();
        locals.extend_from_slice(types.members(&params));
        for _ in 0..cursor.u32()? {
            let count = locals.len() + cursor.u32()? as usize;
            let ty = shortcut.value_type(&mut cursor).filter(|_| count <= MAX_LOCALS)?;
            locals.resize(count, ty.with_unset(!ty.has_default()));
        }
        shortcut.locals = locals;
        Some((shortcut, cursor, Operands::new(slots)))
    }
}

impl<'a> Shortcut<'a> {
    /// Accepts operators up to the `end` of the body.
    #[inline(always)]
    fn run(
        mut self,
        mut cursor: Cursor<'a>,
        mut operands: Operands<'a>,
        mut hints: Option<&mut Hints>,
    ) -> Option<()> {
        let (body, types, mut number) = (self.body, self.types, 0);
        loop {
            let start = cursor.rest().as_ptr();
            let position = || (start.addr() - body.as_ptr().addr()) as u32;
            number += 1;
            // Called once the operator is known to be valid.
            macro_rules! record {
                (access $arguments:tt) => { if let Some(hints) = &mut hints { hints.access $arguments } };
                ($($call:tt)*) => {
                    if let Some(hints) = &mut hints { hints.at(position(), number).$($call)* }
                };
            }
            let opcode = cursor.byte()?;
            operands = match CLASSES[usize::from(opcode)] {
                Class::LocalGet => {
                    let local = cursor.u32()?;
                    let ty = *self.locals.get(local as usize).filter(|ty| !ty.is_unset())?;
                    record!(access(local, false));
                    operands.push(ty)?
                }
                Class::LocalWrite => {
                    let local = cursor.u32()?;
                    if operands.top()? != *self.locals.get(local as usize)? {
                        self.write_reference(local, operands)?;
                    }
                    record!(access(local, true));
                    operands.cut_to(operands.height - usize::from(opcode == LOCAL_SET))
                }
                Class::I32Const => cursor.skip_i32().and(operands.push(I32))?,
                Class::I64Const => cursor.skip_i64().and(operands.push(I64))?,
                Class::Load => {
                    let (ty, size) = ACCESSES[usize::from(opcode)];
                    operands.pop(self.memory_operand(&mut cursor, size)?)?.push(ty)?
                }
                Class::Store => {
                    let (ty, size) = ACCESSES[usize::from(opcode)];
                    operands.pop(ty)?.pop(self.memory_operand(&mut cursor, size)?)?
                }
                Class::Binary => {
                    let (operand, result) = NUMERIC[usize::from(opcode)];
                    operands.pop(operand)?.pop(operand)?.push(result)?
                }
                Class::SignExtension if !self.features.sign_extension() => return None,
                Class::Unary | Class::SignExtension => {
                    let (operand, result) = NUMERIC[usize::from(opcode)];
                    operands.pop(operand)?.push(result)?
                }
                Class::GlobalGet => {
                    let index = cursor.u32()?;
                    let after = operands.push(types.globals.get(index as usize)?.ty)?;
                    record!(access_global(index, false));
                    after
                }
                Class::GlobalSet => {
                    let index = cursor.u32()?;
                    let global = types.globals.get(index as usize)?;
                    let after = operands.pop_as(global.ty, types).filter(|_| global.is_mutable)?;
                    record!(access_global(index, true));
                    after
                }
                Class::Drop => operands.pop_any()?.0,
                Class::Select => {
                    let (rest, ty) = operands.pop(I32)?.pop_any()?;
                    (rest.top()? == ty && ty.heap().is_none()).then_some(rest)?
                }
                Class::Call => {
                    let after = self.call(self.function(cursor.u32()?)?, operands)?;
                    record!(call(Then::Continue));
                    after
                }
                Class::Block => {
                    let after = self.open(FrameKind::Block, &mut cursor, operands)?;
                    record!(open(FrameKind::Block));
                    after
                }
                Class::If => {
                    let after = self.open(FrameKind::If, &mut cursor, operands.pop(I32)?)?;
                    record!(open(FrameKind::If));
                    after
                }
                Class::End => {
                    let after = self.close(operands)?;
                    record!(close(0));
                    if self.blocks.is_empty() {
                        return cursor.peek().is_none().then_some(());
                    }
                    after
                }
                Class::BrIf => {
                    let depth = cursor.u32()?;
                    let after = self.may_branch(depth, operands.pop(I32)?)?;
                    record!(branch(depth, Then::Continue));
                    after
                }
                Class::Br => {
                    let depth = cursor.u32()?;
                    let after = self.stop(operands.pop_all(self.label(depth)?, types)?)?;
                    record!(branch(depth, Then::Stop));
                    after
                }
                Class::Simd => cursor.lend(|cursor| self.vector(cursor, operands))?,
                Class::Gc => match cursor.byte()? {
                    opcode @ (gc::BR_ON_CAST | gc::BR_ON_CAST_FAIL) => {
                        let (after, depth) =
                            cursor.lend(|cursor| self.cast_branch(opcode, cursor, operands))?;
                        record!(branch(depth, Then::Continue));
                        after
                    }
                    opcode => cursor.lend(|cursor| self.object(opcode, cursor, operands))?,
                },
                Class::Rare => {
                    let after = cursor.lend(|cursor| self.rare(opcode, cursor, operands))?;
                    if let Some(hints) = &mut hints {
                        let immediates = &mut Reader::new(body, position() + 1);
                        record::rare_operator(hints.at(position(), number), opcode, immediates);
                    }
                    after
                }
            };
        }
    }

    #[inline(never)]
    fn rare(&mut self, opcode: u8, cursor: &mut Cursor<'a>, operands: Operands<'a>) -> Step<'a> {
        match opcode {
            NOP => Some(operands),
            F32_CONST => cursor.bytes::<4>().and(operands.push(F32)),
            F64_CONST => cursor.bytes::<8>().and(operands.push(F64)),
            UNREACHABLE..=CATCH_ALL | TRY_TABLE => self.control(opcode, cursor, operands),
            MEMORY_SIZE => operands.push(self.memory(cursor)?),
            MEMORY_GROW => self.memory(cursor).and_then(|pages| operands.pop(pages)?.push(pages)),
            MISC_PREFIX => self.miscellaneous(cursor, operands),
            ATOMIC_PREFIX => self.atomic(cursor, operands),
            _ => self.reference(opcode, cursor, operands),
        }
    }

    /// Writes the top operand to a local of a wider type, or to one that has no value yet. The
    /// operand takes the local's type, as it does after a `local.tee`.
    #[inline(never)]
    fn write_reference(&mut self, local: u32, operands: Operands<'a>) -> Option<()> {
        let ty = &mut self.locals[local as usize];
        if ty.is_unset() {
            *ty = ty.with_unset(false);
            self.first_writes.push(local);
        }
        operands.pop_as(*ty, self.types)?.push(*ty).map(drop)
    }

    #[inline(always)]
    pub fn function(&self, index: u32) -> Option<&'a Signature> {
        self.types.signature(*self.module.functions.get(index as usize)?)
    }

    #[inline(always)]
    pub fn call(&self, callee: &Signature, operands: Operands<'a>) -> Step<'a> {
        operands.pop_all(&callee.params, self.types)?.push_all(&callee.results, self.types)
    }
}
