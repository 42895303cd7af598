//! Which functions can be inlined, and how large they are.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::returning_call;
use crate::compiler::opcode::*;
use crate::compiler::reader::Reader;
use crate::compiler::{Job, tuning};
use crate::vm::ValueKind;

/// A function that can be inlined, if those that it calls can.
#[derive(Clone, Default)]
pub struct Callee {
    /// The bytes of its operators, and of setting its locals.
    pub size: u32,
    pub first_operator: u32,
    /// The parameters first.
    pub locals: SmallVec<[ValueKind; tuning::INLINED_LOCALS]>,
    /// A bit for each local that it writes.
    pub written: u32,
    /// The callee of each call that is expected to return.
    pub calls: SmallVec<[u32; tuning::INLINED_CALLS]>,
    /// Whether anything may leave it other than by its `end`.
    pub needs_label: bool,
    has_loop: bool,
}

/// The verdict on each small function of one module that has been asked about.
#[derive(Default)]
pub struct Callees(HashMap<u32, Option<Callee>>);

impl Callees {
    /// A function that a [`Lookup`] has accepted.
    pub fn accepted(&self, function: u32) -> &Callee {
        self.0[&function].as_ref().expect("only accepted callees are inlined")
    }
}

/// The callees as one caller sees them.
pub struct Lookup<'a> {
    pub callees: &'a mut Callees,
    pub job: &'a Job<'a>,
    pub sees_later_bodies: bool,
    pub is_valid: &'a mut dyn FnMut(&Job<'_>) -> bool,
}

impl Lookup<'_> {
    /// Nearly all functions are turned down by their length alone.
    #[inline]
    pub fn length(&self, function: u32) -> Option<u32> {
        let length = self.job.span_of(function)?.len() as u32;
        let is_seen = self.sees_later_bodies || function <= self.job.function;
        (is_seen && length <= tuning::INLINED_CALLEE_BYTES).then_some(length)
    }

    fn verdict(&mut self, function: u32) -> Option<&Callee> {
        self.length(function)?;
        let verdict = self.callees.0.entry(function).or_insert_with(|| {
            let job = self.job.for_function(function);
            (self.is_valid)(&job).then(|| Callee::read(&job)).flatten()
        });
        verdict.as_ref()
    }

    pub fn callee(&mut self, function: u32) -> Option<Callee> {
        self.verdict(function).cloned()
    }

    /// The size of a function with all its calls inlined, if that takes at most so many levels.
    pub fn size(&mut self, function: u32, nesting: u32) -> Option<u32> {
        // A loop pays for its own call, and would take the registers of the loop around it.
        let callee = self.verdict(function).filter(|callee| !callee.has_loop)?;
        let mut size = callee.size;
        for inner in callee.calls.clone() {
            size += self.size(inner, nesting.checked_sub(1)?)?;
        }
        (size <= tuning::INLINED_CALLEE_BYTES).then_some(size)
    }
}

impl Callee {
    /// Reads a valid body.
    fn read(job: &Job<'_>) -> Option<Self> {
        let body = job.body.as_bytes();
        let (mut callee, mut reader) = (Self::default(), Reader::new(body, 0));
        callee.read_locals(job, &mut reader)?;
        callee.first_operator = reader.position();
        callee.size = body.len() as u32 - callee.first_operator + 2 * callee.locals.len() as u32;

        let mut depth = 0;
        while (reader.position() as usize) < body.len() - 1 {
            let position = reader.position();
            let mut immediates = Reader::new(body, position + 1);
            match reader.skip_operator() {
                BLOCK | IF => depth += 1,
                LOOP => (depth, callee.has_loop) = (depth + 1, true),
                END => depth -= 1,
                LOCAL_SET | LOCAL_TEE => callee.written |= 1 << immediates.u32(),
                BR | BR_IF => callee.needs_label |= immediates.u32() == depth,
                RETURN | BR_TABLE | BR_ON_NULL | BR_ON_NON_NULL | GC_PREFIX => {
                    callee.needs_label = true;
                }
                CALL => match returning_call(body, position) {
                    Some(_) if callee.calls.len() == tuning::INLINED_CALLS => return None,
                    Some(function) => callee.calls.push(function),
                    // Each result takes code that the size does not show.
                    None if job.module.function_signature(immediates.u32()).results.len() > 1 => {
                        return None;
                    }
                    None => {}
                },
                CALL_INDIRECT..=RETURN_CALL_REF | TRY | TRY_TABLE | THROW | THROW_REF => {
                    return None;
                }
                _ => {}
            }
        }
        Some(callee)
    }

    fn read_locals(&mut self, job: &Job<'_>, reader: &mut Reader<'_>) -> Option<()> {
        let signature = job.module.function_signature(job.function);
        (signature.results.len() <= tuning::INLINED_LOCALS).then_some(())?;
        signature.params.iter().try_for_each(|&kind| self.add_local(kind))?;
        for _ in 0..reader.u32() {
            let (count, ty) = (reader.u32(), reader.read());
            (0..count).try_for_each(|_| self.add_local(job.module.kind_of(ty)))?;
        }
        Some(())
    }

    /// A reference in a local of the caller's would keep its object alive after the call.
    fn add_local(&mut self, kind: ValueKind) -> Option<()> {
        let is_number = !matches!(kind, ValueKind::FuncRef | ValueKind::HeapRef);
        (is_number && self.locals.len() < tuning::INLINED_LOCALS).then(|| self.locals.push(kind))
    }
}
