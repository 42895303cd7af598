//! Compiles one function: the prologue, then each operator in turn, then what was left for the end.

use std::mem::offset_of;
use std::slice;

use super::blocks::Blocks;
use super::detours::Detours;
use super::frame::Slot;
use super::hints::{Access, Hints, Outlook, Run};
use super::metering::Meter;
use super::reader::Reader;
use super::simd::{KnownVectors, SimdAssembler};
use super::values::{ResultHint, Values};
use super::*;
use crate::vm::{CodeSettings, Context, ModuleInfo, NONE, TrapCode, ValueKind};

/// The buffers that one function leaves to the next.
#[derive(Default)]
pub struct Workspace {
    values: Values,
    blocks: Blocks,
    detours: Detours,
    pub output: Output,
}

impl Workspace {
    /// Compiles the function that `hints` describe, into [`Workspace::output`].
    pub fn compile<M: SimdAssembler>(
        &mut self,
        masm: &mut M,
        (job, hints): (&Job<'_>, &Hints),
        settings: CodeSettings,
        mut listing: Option<&mut Listing>,
    ) -> Result<(), CompileError> {
        loop {
            let body = job.body.as_bytes();
            self.values.reset(masm, hints, &settings, job);
            self.values.traps.reset(body.len() as u32);
            self.blocks.reset();
            self.detours.reset();
            self.output.calls.clear();
            self.output.frames.call_sites.clear();
            let mut compiler = FunctionCompiler {
                masm,
                values: &mut self.values,
                blocks: &mut self.blocks,
                detours: &mut self.detours,
                output: &mut self.output,
                reader: Reader::new(body, hints.first_operator),
                module: job.module,
                job,
                hints,
                settings,
                run: CurrentRun {
                    later: hints.runs.iter(),
                    accesses: hints.accesses[hints.first_access()..].iter(),
                    outlook: Outlook::default(),
                },
                meter: Meter::new(&settings, hints),
                vectors: KnownVectors::default(),
                is_reachable: true,
                context_slot: Slot::NONE,
                drift: 0,
                first_memory_is_guarded: (job.module.memories.first())
                    .is_some_and(|memory| settings.is_guarded(memory)),
                listing: listing.as_deref_mut(),
            };
            compiler.body();
            if compiler.finish()? {
                return Ok(());
            }
        }
    }
}

/// Where the compiler is in the hints.
pub struct CurrentRun<'a> {
    pub later: slice::Iter<'a, Run>,
    /// From the next access on.
    pub accesses: slice::Iter<'a, Access>,
    pub outlook: Outlook,
}

/// The state of one pass over one body. The modules under `operators` and `simd` add its methods.
pub struct FunctionCompiler<'a, M> {
    pub masm: &'a mut M,
    pub values: &'a mut Values,
    pub blocks: &'a mut Blocks,
    pub detours: &'a mut Detours,
    pub output: &'a mut Output,
    pub reader: Reader<'a>,
    pub job: &'a Job<'a>,
    pub module: &'a ModuleInfo,
    pub hints: &'a Hints,
    pub settings: CodeSettings,
    pub run: CurrentRun<'a>,
    pub meter: Meter,
    pub vectors: KnownVectors,
    pub is_reachable: bool,
    /// Where a function with handlers keeps its context, which an exception does not restore.
    pub context_slot: Slot,
    pub first_memory_is_guarded: bool,
    /// The sum of the constants that have been added to operands which are still `IN_MEMORY`.
    pub drift: u64,
    pub listing: Option<&'a mut Listing>,
}

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    fn body(&mut self) {
        let pauses =
            self.listing.is_some() || self.settings.slow_asserts || self.meter.checks_within_runs();
        self.start_listing();
        self.prologue();
        self.values.unlock_all();
        loop {
            if pauses {
                self.between_operators();
            }
            match self.reader.next_opcode() {
                Some(opcode) => self.operator(opcode),
                None if self.enter_dead_end() => {}
                None => break,
            }
            self.values.unlock_all();
        }
    }

    #[cold]
    fn between_operators(&mut self) {
        self.observe();
        self.check_within_run();
    }

    /// Returns false if the back end wants the function emitted again.
    fn finish(&mut self) -> Result<bool, CompileError> {
        self.check_limits()?;
        self.emit_detours();
        // What the back end adds is the prologue's stack check, and then constants.
        self.list(CodeRole::OutOfLine, 0);
        if !self.masm.finish(self.values.frame.size()) {
            return Ok(false);
        }

        let output = &mut *self.output;
        output.size = self.masm.code().size()?;
        (output.spills, output.fills) = (self.values.spills, self.values.fills);
        for site in output.frames.call_sites.iter_mut().filter(|site| site.handler_offset != NONE) {
            site.handler_offset = self.masm.label_offset(Label(site.handler_offset));
        }
        std::mem::swap(&mut output.frames.stack_map_nodes, &mut self.values.stack_maps.nodes);
        for node in &mut output.frames.stack_map_nodes {
            node.frame_offset = self.values.frame.frame_pointer_offset(Slot(node.frame_offset));
        }
        if let Some(listing) = &mut self.listing {
            listing.data = self.masm.data_ranges().to_vec();
            listing.entries.pop_if(|last| last.code_offset as usize == output.size);
            self.finish_layout();
        }
        Ok(true)
    }

    #[inline(always)]
    pub fn check_limits(&self) -> Result<(), CompileError> {
        if self.values.frame.size() > limits::FRAME_BYTES {
            return Err(limits::FRAME_TOO_LARGE);
        }
        // No instruction is shorter than two bytes.
        self.masm.code().check_room(2 * self.detours.moves.len())
    }

    /// Moves on to the run that starts here, and lets go of the locals that it has no use for.
    pub fn begin_run(&mut self) {
        let position = self.reader.position();
        let run = self.run.later.find(|run| run.end >= position).expect("the last run ends last");
        let values = &mut *self.values;
        self.run.outlook.enter(run);
        values.run_end = (run.end_access, run.needs_after.wanted);
        let useful = run.needs.wanted | values.state.locals.dirty | values.pinned.locals;
        values.state.locals.retain(useful & run.needs.live);
        if self.meter.is_on {
            self.meter(run.operators);
        }
        self.stop_at_limits();
    }

    /// Gives up on the rest of the body once a limit has been passed. Every operator whose code can
    /// be far longer than itself is followed by this.
    #[inline(always)]
    pub fn stop_at_limits(&mut self) {
        if self.check_limits().is_err() {
            self.reader.skip_to_end();
        }
    }

    pub fn trap_if(&mut self, condition: Condition, code: TrapCode) {
        let trap = self.values.trap(self.masm, code);
        self.masm.branch(condition, trap);
    }

    /// An address in the instance's context.
    #[inline(always)]
    pub fn in_context(&self, offset: impl TryInto<i32>) -> Address {
        Address::new(M::CONTEXT, offset.try_into().ok().expect("validation bounds the context"))
    }

    /// The address of the store's context, in `scratch`.
    pub fn store_context(&mut self, scratch: &Scratch) -> Address {
        let pointer = self.in_context(offset_of!(Context, store));
        scratch.follow(self.masm, pointer)
    }

    #[inline(always)]
    pub fn pop_gp(&mut self) -> Gpr {
        self.values.pop_gp(self.masm)
    }

    pub fn pop_fp(&mut self) -> Fpr {
        self.values.pop(self.masm).fp()
    }

    /// The register of the top operand, which stays on the stack.
    pub fn peek_gp(&mut self) -> Gpr {
        let kind = self.values.state.top().kind();
        let register = self.pop_gp();
        self.values.push(kind, register);
        register
    }

    pub fn temp_gp(&mut self) -> Gpr {
        self.values.temp_gp(self.masm)
    }

    /// The register for the operator's result: the home of the local that receives it, or one of
    /// `sources` that nothing else needs. Take it after popping, and push it after emitting.
    #[inline(always)]
    pub fn result(
        &mut self,
        class: RegClass,
        sources: [Option<LiftoffRegister>; 2],
    ) -> LiftoffRegister {
        let is_written = matches!(self.reader.peek(), opcode::LOCAL_SET | opcode::LOCAL_TEE);
        let local = if is_written {
            self.run.accesses.clone().next().and_then(Access::tracked)
        } else {
            None
        };
        self.values.take_result(self.masm, class, ResultHint { local, sources })
    }

    /// [`result`](Self::result), for the integer operators that are too rare to inline it.
    #[inline(never)]
    pub fn result_gp(&mut self, source: Option<Gpr>) -> Gpr {
        self.result(RegClass::Gp, [source.map(Into::into), None]).gp()
    }

    #[inline(never)]
    pub fn result_of(
        &mut self,
        kind: ValueKind,
        source: Option<LiftoffRegister>,
    ) -> LiftoffRegister {
        self.result(self.masm.registers().class_of(kind), [source, None])
    }

    /// [`result_of`](Self::result_of), for where the kind is nearly always an integer.
    #[inline(always)]
    pub fn likely_gp_result(&mut self, kind: ValueKind) -> LiftoffRegister {
        match kind {
            ValueKind::I64 if M::IS_NARROW => self.result_of(kind, None),
            ValueKind::I32 | ValueKind::I64 => self.result(RegClass::Gp, [None, None]),
            _ => self.result_of(kind, None),
        }
    }
}
