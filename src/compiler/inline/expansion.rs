//! Writes a body with some of its calls replaced by their callees' operators.
//!
//! A callee's locals become locals of the caller, which later calls use again. Its own label becomes
//! a block of its own type, so the depths of its branches stay as they are.

use smallvec::SmallVec;
use wasmparser::{BinaryReader, FunctionBody};

use super::arguments::Arguments;
use super::callees::{Callee, Callees};
use super::origins::Origins;
use super::returning_call;
use crate::compiler::hints::{CallHint, Hints};
use crate::compiler::opcode::*;
use crate::compiler::reader::Reader;
use crate::compiler::{Job, tuning};
use crate::vm::ValueKind;

const MORE_BYTES: u8 = 0x80;
const V128_CONST: u8 = 0x0c;

#[derive(Default)]
pub struct Expansion {
    /// The declarations of the locals, which are known last, and then the operators.
    body: Vec<u8>,
    operators: Vec<u8>,
    /// The added locals, each with whether a callee is using it.
    locals: Vec<(ValueKind, bool)>,
    /// With fuel on: where each run with added operators ends, and by how many it is longer.
    surplus: Vec<(u32, u32)>,
    /// For code that can pause: the position of each added `nop`.
    stops: Vec<u32>,
    pub origins: Origins,
}

struct Writer<'a> {
    out: &'a mut Expansion,
    job: &'a Job<'a>,
    callees: &'a Callees,
    first_added_local: u32,
    counts_fuel: bool,
}

type Locals = SmallVec<[u32; tuning::INLINED_LOCALS]>;

impl Expansion {
    /// The job with this body in place of its own.
    pub fn job<'a>(&'a self, job: &Job<'a>) -> Job<'a> {
        let body = FunctionBody::new(BinaryReader::new(&self.body, job.body.range().start));
        Job { body, ..*job }
    }

    /// Makes this body's hints count only the operators of the module.
    pub fn correct(&self, hints: &mut Hints) {
        for &(end, operators) in &self.surplus {
            hints.discount(hints.first_operator + end, operators);
        }
        if !self.stops.is_empty() {
            hints.runs.iter_mut().for_each(|run| run.operators /= 2);
            hints.stops.clone_from(&self.stops);
            hints.track_nothing();
        }
    }

    /// Writes the body with a `nop` before each operator, where a debugger can stop.
    pub(super) fn write_with_stops(&mut self, job: &Job<'_>, first_operator: u32) {
        let (body, start) = (job.body.as_bytes(), job.body.range().start as u32);
        *self = Self { body: body[..first_operator as usize].into(), ..Self::default() };
        self.origins.place(start);
        let mut reader = Reader::new(body, first_operator);
        while !reader.rest().is_empty() {
            let (operator, stop) = (reader.position(), self.body.len() as u32);
            reader.skip_operator();
            self.stops.push(stop);
            self.origins.add_copy(stop, None, start + operator..start + operator + 1);
            self.body.push(NOP);
            self.body.extend(&body[operator as usize..reader.position() as usize]);
        }
    }

    /// Inlines these calls, which are in order, and the function in itself so many times over.
    pub(super) fn write(
        &mut self,
        (job, hints): (&Job<'_>, &Hints),
        callees: &Callees,
        calls: impl Iterator<Item = CallHint>,
        levels: u32,
        counts_fuel: bool,
    ) {
        self.operators.clear();
        self.locals.clear();
        self.surplus.clear();
        self.origins.clear();
        let (body, start) = (job.body.as_bytes(), job.body.range().start as u32);
        let first_added_local = hints.local_count as u32;
        let mut writer = Writer { out: self, job, callees, first_added_local, counts_fuel };
        let mut copied = hints.first_operator;
        for CallHint { position: call, previous, .. } in calls {
            writer.copy(None, start + copied, start + call);
            let mut reader = Reader::new(body, call + 1);
            let arguments = Arguments::after(body, previous..call);
            writer.inline(reader.u32(), &arguments, (None, start + call), levels);
            copied = reader.position();
        }
        writer.copy(None, start + copied, start + body.len() as u32);

        let mut reader = Reader::new(body, 0);
        self.body.clear();
        push_number(&mut self.body, reader.u32() + self.locals.len() as u32);
        self.body.extend(&body[reader.position() as usize..hints.first_operator as usize]);
        self.body.extend(self.locals.iter().flat_map(|&(kind, _)| [1, encoding(kind).0]));
        self.origins.place(start + self.body.len() as u32);
        self.body.extend(&self.operators);
    }
}

impl Writer<'_> {
    fn position(&self) -> u32 {
        self.out.operators.len() as u32
    }

    /// Copies a range of the module, which belongs to the callee of `call`.
    fn copy(&mut self, call: Option<u32>, start: u32, end: u32) {
        self.out.origins.add_copy(self.position(), call, start..end);
        self.out.operators.extend(&self.job.binary[start as usize..end as usize]);
    }

    fn emit(&mut self, opcode: u8, immediate: u32) {
        self.out.operators.push(opcode);
        push_number(&mut self.out.operators, immediate);
    }

    /// Writes `function` in place of the call at `offset`, which is in the callee of `outer`.
    fn inline(
        &mut self,
        function: u32,
        arguments: &Arguments,
        (outer, offset): (Option<u32>, u32),
        levels: u32,
    ) {
        let callee = self.callees.accepted(function);
        let levels = levels - u32::from(function == self.job.function);
        let call = Some(self.out.origins.add_call(self.position(), function, outer, offset));
        // With fuel, runs end where they would with a call, so that a trap finds as much spent.
        let has_block = callee.needs_label || self.counts_fuel;
        if has_block {
            self.emit(BLOCK, self.job.module.functions[function as usize]);
        }
        let (locals, taken) = self.set_locals(function, callee, arguments);

        let span = self.job.span_of(function).expect("the callee has been read");
        let body = span.of(self.job.binary);
        let mut reader = Reader::new(body, callee.first_operator);
        let (mut copied, mut depth) = (callee.first_operator, 0);
        let mut arguments = Arguments::default();
        while (reader.position() as usize) < body.len() - 1 {
            let position = reader.position();
            let opcode = reader.skip_operator();
            let local = || locals[Reader::new(body, position + 1).u32() as usize];
            let inner = match opcode {
                CALL => returning_call(body, position),
                _ => None,
            };
            let inner = inner.filter(|&inner| inner != self.job.function || levels > 0);
            match opcode {
                BLOCK | LOOP | IF => depth += 1,
                END => depth -= 1,
                _ => {}
            }
            if let Some(inner) = inner {
                self.copy(call, span.start + copied, span.start + position);
                self.inline(inner, &arguments, (call, span.start + position), levels);
                copied = reader.position();
            } else if let RETURN | LOCAL_GET..=LOCAL_TEE = opcode {
                self.copy(call, span.start + copied, span.start + position + 1);
                self.out.operators.pop();
                match opcode {
                    RETURN => self.emit(BR, depth),
                    _ => self.emit(opcode, local()),
                }
                copied = reader.position();
            }
            arguments.pass(opcode, local);
        }
        self.copy(call, span.start + copied, span.end - u32::from(!has_block));
        for local in taken {
            self.out.locals[(local - self.first_added_local) as usize].1 = false;
        }
    }

    fn take_local(&mut self, kind: ValueKind) -> u32 {
        let locals = &mut self.out.locals;
        let index = locals.iter().position(|&local| local == (kind, false)).unwrap_or_else(|| {
            locals.push((kind, false));
            locals.len() - 1
        });
        locals[index].1 = true;
        self.first_added_local + index as u32
    }

    /// Pops the arguments and clears the other locals; the compiler drops the stores that are dead.
    /// Returns what each of the callee's locals has become, and those that were taken for it.
    fn set_locals(
        &mut self,
        function: u32,
        callee: &Callee,
        arguments: &Arguments,
    ) -> (Locals, Locals) {
        let params = self.job.module.function_signature(function).params.len();
        let (mut locals, mut taken) = (Locals::from_elem(0, callee.locals.len()), Locals::new());
        for index in (0..params).rev().chain(params..locals.len()) {
            let kind = callee.locals[index];
            if index >= params {
                self.out.operators.extend(encoding(kind).1);
            } else if let Some(local) = arguments.local_at(params - 1 - index)
                && callee.written & 1 << index == 0
            {
                locals[index] = local;
                self.out.operators.push(DROP);
                continue;
            }
            locals[index] = self.take_local(kind);
            taken.push(locals[index]);
            self.emit(LOCAL_SET, locals[index]);
        }
        if self.counts_fuel {
            // This block's `end` ends the run, and counts for the call. Two `block`s do not count.
            self.out.operators.extend([BLOCK, EMPTY_BLOCK_TYPE, END]);
            let added = params + 2 * (locals.len() - params) + 2;
            self.out.surplus.push((self.position() - 1, added as u32));
        }
        (locals, taken)
    }
}

/// A number's type, and the operator that pushes its zero.
fn encoding(kind: ValueKind) -> (u8, &'static [u8]) {
    match kind {
        ValueKind::I32 => (0x7f, &[I32_CONST, 0]),
        ValueKind::I64 => (0x7e, &[I64_CONST, 0]),
        ValueKind::F32 => (0x7d, &[F32_CONST, 0, 0, 0, 0]),
        ValueKind::F64 => (0x7c, &[F64_CONST, 0, 0, 0, 0, 0, 0, 0, 0]),
        ValueKind::V128 => {
            (0x7b, &[SIMD_PREFIX, V128_CONST, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0])
        }
        ValueKind::FuncRef | ValueKind::HeapRef => unreachable!("no callee has such a local"),
    }
}

/// Writes a number so that it reads the same as signed, which a block's type is, and as unsigned.
fn push_number(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= u32::from(MORE_BYTES / 2) {
        bytes.push(number as u8 | MORE_BYTES);
        number >>= 7;
    }
    bytes.push(number as u8);
}
