//! Keeps the operands and locals where the [`CacheState`] says they are, emitting the loads, stores
//! and moves that this takes.
//!
//! An operator pops its sources, takes a register for its result, emits its code and pushes the
//! result. Every register that it pops or takes is *locked* until the next operator, so that no
//! load or temporary lands in it.

mod allocate;
mod globals;
mod locals;
mod operands;
mod spill;
mod stack_map;
mod vectors;

pub use allocate::ResultHint;
pub use spill::Reason;

use super::cache_state::{CacheState, VarState};
use super::frame::{Frame, Slot};
use super::hints::{Hints, LocalSet, NextAccess, TRACKED, Tracked};
use super::parallel_move::{self, ParallelMove, Place};
use super::traps::Traps;
use super::{Gpr, Job, LiftoffRegister, MacroAssembler, RegClass, RegList, SlotBase};
use crate::vm::{CodeSettings, ValueKind};

#[derive(Clone, Copy)]
pub struct Local {
    pub kind: ValueKind,
    pub tracked: Option<Tracked>,
    /// What `slot` is an offset from: the frame, or for a global the context.
    base: Gpr,
    slot: Slot,
}

/// What steers the choice of a register for a tracked local.
#[derive(Clone, Copy)]
struct Preference {
    /// The local's index in the function.
    local: u16,
    /// The register that it was last in. Going back there makes the paths into a label agree.
    home: Option<LiftoffRegister>,
    next: NextAccess,
}

/// The locals that the innermost loop expects in registers at its head. Their homes stay fixed, and
/// other values keep out of them if they can.
#[derive(Clone, Copy, Default)]
pub struct Pinned {
    pub locals: LocalSet,
    pub units: RegList,
}

pub struct Values {
    pub state: CacheState,
    pub frame: Frame,
    pub moves: ParallelMove,
    pub traps: Traps,
    pub stack_maps: stack_map::StackMaps,
    pub pinned: Pinned,
    /// The tracked locals that stand for globals, and those of them that must not be cached.
    pub globals: LocalSet,
    pub uncachable: LocalSet,
    /// The first access after the current run, and the locals that are wanted there.
    pub run_end: (u32, LocalSet),
    pub pool: RegList,
    /// See [`ScalarClasses::fp_units`](super::ScalarClasses::fp_units).
    fp_units: u32,
    pub spills: u32,
    pub fills: u32,
    /// A line for each spill, if they are being traced.
    pub log: Option<Vec<String>>,
    locals: Vec<Local>,
    preferences: [Preference; TRACKED],
    locked: RegList,
    /// Under register stress, the state of the random choices.
    random: Option<u64>,
}

impl Default for Values {
    fn default() -> Self {
        Self {
            state: CacheState::default(),
            frame: Frame::default(),
            moves: ParallelMove::default(),
            traps: Traps::default(),
            stack_maps: stack_map::StackMaps::default(),
            pinned: Pinned::default(),
            globals: LocalSet::EMPTY,
            uncachable: LocalSet::EMPTY,
            run_end: (0, LocalSet::EMPTY),
            pool: RegList::EMPTY,
            fp_units: 0,
            spills: 0,
            fills: 0,
            log: None,
            locals: Vec::new(),
            preferences: [Preference { local: 0, home: None, next: NextAccess::NEVER }; TRACKED],
            locked: RegList::EMPTY,
            random: None,
        }
    }
}

impl Values {
    /// Starts a function, with no operands and every local in its slot.
    pub fn reset<M: MacroAssembler>(
        &mut self,
        masm: &M,
        hints: &Hints,
        settings: &CodeSettings,
        job: &Job<'_>,
    ) {
        self.state.reset();
        self.frame.reset(M::SLOT_BASE);
        self.stack_maps.reset();
        self.pinned = Pinned::default();
        (self.spills, self.fills) = (0, 0);

        let model = masm.registers();
        self.random = settings.stress_registers.map(|seed| seed ^ u64::from(job.function) << 32);
        self.pool = if self.random.is_some() { model.minimal } else { model.allocatable };
        self.fp_units = model.scalars.fp_units;
        if let Some(fuel) = M::FUEL.filter(|_| settings.fuel) {
            self.pool.remove(fuel.into());
        }

        let (SlotBase::FramePointer(base) | SlotBase::StackPointer(base)) = M::SLOT_BASE;
        self.locals.clear();
        self.locals.extend(hints.locals().iter().map(|hint| {
            let (tracked, next) = (hint.tracked(), hint.next);
            if let Some(tracked) = tracked {
                self.preferences[tracked.index()] =
                    Preference { local: hint.local, home: None, next };
            }
            Local { kind: hint.kind, tracked, base, slot: Slot::NONE }
        }));
        self.place_globals::<M>(hints, job.module);
    }

    /// Ends an operator.
    #[inline]
    pub fn unlock_all(&mut self) {
        self.locked = RegList::EMPTY;
    }

    /// Emits the moves that have been added to `moves`.
    #[inline(always)]
    pub fn emit_moves(&mut self, masm: &mut impl MacroAssembler) {
        if !self.moves.is_empty() {
            self.emit_some_moves(masm);
        }
    }

    fn emit_some_moves<M: MacroAssembler>(&mut self, masm: &mut M) {
        self.count_moves();
        self.moves.resolve(
            M::scratch_like,
            #[inline(always)]
            |step| step.emit(masm),
        );
    }

    /// Adds a move into a register to `moves`, or emits it at once if that harms no other move.
    /// No other source may be a register that is neither held nor locked.
    #[inline(always)]
    pub fn move_soon(
        &mut self,
        masm: &mut impl MacroAssembler,
        to: LiftoffRegister,
        value: VarState,
    ) {
        let from = self.stored_place_of(value);
        if from == Place::Register(to) {
            return;
        }
        if to.is(RegClass::Gp) && !self.state.held().overlaps(to) && !self.locked.overlaps(to) {
            self.fills += u32::from(matches!(from, Place::Memory(..)));
            parallel_move::load(masm, to.gp().into(), from, value.kind());
        } else {
            self.moves.add(to, from, value.kind());
        }
    }

    /// Adds the memory traffic of `moves` to the statistics.
    #[inline]
    pub fn count_moves(&mut self) {
        let (stores, loads) = self.moves.memory_traffic();
        self.spills += stores;
        self.fills += loads;
    }
}
