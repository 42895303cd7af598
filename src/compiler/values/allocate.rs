//! Chooses registers.

use super::{Reason, Values};
use crate::compiler::hints::Tracked;
use crate::compiler::register::FILE_SIZE;
use crate::compiler::{
    Allocator, Destination, Fpr, Gpr, LiftoffRegister, MacroAssembler, RegClass, RegList,
};
use crate::vm::TrapCode;

const EVEN_UNITS: u32 = 0x5555_5555;

/// What is known about where an operator's result had best go.
#[derive(Clone, Copy)]
pub struct ResultHint {
    /// The local that the next operator writes it to.
    pub local: Option<Tracked>,
    /// Sources that the instruction can overwrite without a copy, the better one first.
    pub sources: [Option<LiftoffRegister>; 2],
}

/// Whose a new register will be.
#[derive(Clone, Copy)]
pub(super) enum Owner {
    Operand,
    Local(Tracked),
}

/// The units of `free` at which a register of the class can start.
#[inline(always)]
fn starts(class: RegClass, free: u32) -> u32 {
    match class {
        RegClass::GpPair if free.count_ones() < 2 => 0,
        RegClass::FpPair => free & free >> 1 & EVEN_UNITS,
        _ => free,
    }
}

/// `mask` narrowed to `preferred`, unless nothing would be left.
#[inline(always)]
fn prefer(mask: u32, preferred: u32) -> u32 {
    if mask & preferred != 0 { mask & preferred } else { mask }
}

/// Whether a register is of the class and all of its units are in `free`.
#[inline(always)]
fn fits(register: LiftoffRegister, class: RegClass, free: u32) -> bool {
    let is_free = |unit: LiftoffRegister| free >> unit.index() & 1 != 0;
    register.is(class) && is_free(register) && (!class.is_pair() || is_free(register.high()))
}

impl Values {
    /// The units of the pool that a register of the class can have.
    #[inline(always)]
    pub fn units_of(&self, class: RegClass) -> u32 {
        self.pool.mask(class.file()) & if class == RegClass::Fp { self.fp_units } else { !0 }
    }

    /// Those that hold no value.
    #[inline(always)]
    pub(super) fn free(&self, class: RegClass) -> u32 {
        self.units_of(class) & !self.state.used(class.file())
    }

    pub fn has_unlocked_gp(&self) -> bool {
        self.free(RegClass::Gp) & !self.locked.mask(0) & !self.pinned.units.mask(0) != 0
    }

    /// A register of the class among the units of `free`, if there is one.
    #[inline(always)]
    pub(super) fn choose<M: MacroAssembler>(
        &mut self,
        masm: &M,
        class: RegClass,
        free: u32,
        owner: Owner,
    ) -> Option<LiftoffRegister> {
        let candidates = starts(class, free);
        if candidates == 0 {
            return None;
        }
        if let Owner::Local(local) = owner
            && let Some(home) = self.home(local)
            && fits(home, class, free)
        {
            return Some(home.known_as(class));
        }
        // One instruction loads or stores an even register and the next.
        let neighbours = starts(RegClass::FpPair, free & !self.pinned.units.mask(0));
        if M::IS_NARROW && class == RegClass::GpPair && neighbours != 0 && self.random.is_none() {
            let low = self.choose_unit(masm, class, neighbours, owner);
            return Some([Gpr(low), Gpr(low + 1)].into());
        }
        let low = self.choose_unit(masm, class, candidates, owner);
        Some(match class {
            RegClass::GpPair => {
                let high = self.choose_unit(masm, class, free & !(1 << low), owner);
                LiftoffRegister::from_gp_pair(Gpr(low), Gpr(high))
            }
            RegClass::FpPair => LiftoffRegister::from_fp_pair(Fpr(low)),
            _ => LiftoffRegister::single(class, low),
        })
    }

    /// Operands take units from the bottom and locals from the top, which keeps them out of each
    /// other's way. An operand may well be an argument, so it tries that argument's register first.
    #[inline(always)]
    fn choose_unit(
        &mut self,
        masm: &impl MacroAssembler,
        class: RegClass,
        candidates: u32,
        owner: Owner,
    ) -> u8 {
        if let Some(random) = &mut self.random {
            return random_unit(random, candidates);
        }
        let (model, file) = (masm.registers(), class.file());
        let unpinned = prefer(candidates, !self.pinned.units.mask(file));
        let all_are_short = model.preferred.mask(file) == model.allocatable.mask(file);
        let short =
            if all_are_short { unpinned } else { prefer(unpinned, model.preferred.mask(file)) };
        match owner {
            Owner::Local(_) => (short | 1).ilog2() as u8,
            Owner::Operand => {
                let argument = model.params.gp.get(self.state.height());
                let argument = argument.filter(|_| class == RegClass::Gp).map_or(0, |r| 1 << r.0);
                prefer(short, argument).trailing_zeros() as u8
            }
        }
    }

    /// A register among the units of `allowed`, which is made free if none is.
    #[inline(always)]
    pub(super) fn take(
        &mut self,
        masm: &mut impl MacroAssembler,
        class: RegClass,
        allowed: u32,
        owner: Owner,
    ) -> LiftoffRegister {
        let register = match self.choose(masm, class, self.free(class) & allowed, owner) {
            Some(register) => register,
            None => self.take_by_force(masm, class, allowed, owner).known_as(class),
        };
        self.lock(register)
    }

    #[cold]
    fn take_by_force(
        &mut self,
        masm: &mut impl MacroAssembler,
        class: RegClass,
        allowed: u32,
        owner: Owner,
    ) -> LiftoffRegister {
        loop {
            self.make_room(masm, class, allowed);
            if let Some(register) = self.choose(masm, class, self.free(class) & allowed, owner) {
                return register;
            }
        }
    }

    /// A register that is neither in use nor locked.
    #[inline(always)]
    pub(super) fn take_unlocked(
        &mut self,
        masm: &mut impl MacroAssembler,
        class: RegClass,
        owner: Owner,
    ) -> LiftoffRegister {
        self.take(masm, class, !self.locked.mask(class.file()), owner)
    }

    /// The register for an operator's result. It may be one of the popped sources.
    #[inline(always)]
    pub fn take_result(
        &mut self,
        masm: &mut impl MacroAssembler,
        class: RegClass,
        hint: ResultHint,
    ) -> LiftoffRegister {
        let free = self.free(class);
        // Overwriting a source saves a copy, but a local must not settle in a loop local's home.
        let (owner, reusable) = match hint.local {
            None => (Owner::Operand, free),
            Some(local) if self.pinned.locals.contains(local) => (Owner::Local(local), 0),
            Some(local) => (Owner::Local(local), free & !self.pinned.units.mask(class.file())),
        };
        let reused = |source: Option<_>| source.filter(|&source| fits(source, class, reusable));
        if let Some(source) = reused(hint.sources[0]) {
            return source;
        } else if let Some(source) = reused(hint.sources[1]) {
            return source;
        }
        self.take(masm, class, !0, owner)
    }

    /// A register that overlaps none of `taken`, for a value at a label. It is `current` if that
    /// will do.
    pub fn choose_for_label(
        &mut self,
        masm: &impl MacroAssembler,
        class: RegClass,
        current: Option<LiftoffRegister>,
        local: Option<Tracked>,
        taken: RegList,
    ) -> Option<LiftoffRegister> {
        let free = self.units_of(class) & !taken.mask(class.file());
        if current.is_some_and(|current| fits(current, class, free)) {
            return current;
        }
        self.choose(masm, class, free, local.map_or(Owner::Operand, Owner::Local))
    }
}

/// One of the units of `candidates`, by SplitMix64.
#[cold]
fn random_unit(state: &mut u64, candidates: u32) -> u8 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    let mut units = (0..FILE_SIZE as u8).filter(|unit| candidates >> unit & 1 != 0);
    let chosen = (mixed >> 32) as u32 % candidates.count_ones();
    units.nth(chosen as usize).expect("there are that many candidates")
}

impl<M: MacroAssembler> Allocator<M> for Values {
    fn temp_among(
        &mut self,
        masm: &mut M,
        class: RegClass,
        candidates: RegList,
    ) -> LiftoffRegister {
        let allowed = (candidates - self.locked).mask(class.file());
        self.take(masm, class, allowed, Owner::Operand)
    }

    fn vacate(&mut self, masm: &mut M, units: RegList) {
        self.locked = self.locked | units;
        self.clear_units(masm, units, Reason::FixedRegister);
    }

    #[inline(always)]
    fn trap(&mut self, masm: &mut M, code: TrapCode) -> Destination {
        self.traps.add(masm.new_label(), code)
    }
}
