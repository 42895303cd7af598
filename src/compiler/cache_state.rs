//! Where each operand and each local is. This is bookkeeping only: nothing here emits code.
//!
//! - A local is in its slot, unless it is *cached* in a register and *dirty*, or is dead.
//! - A register caches at most one local, and may hold any number of operands besides.
//! - Operands below the watermark are in no register, so spilling never looks at them again.

use super::frame::Slot;
use super::hints::{LocalSet, TRACKED, Tracked};
use super::register::FILE_SIZE;
use super::{Bound, LiftoffRegister, RegClass, RegList, tuning};
use crate::vm::ValueKind;

/// An entry of the operand stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum VarState {
    /// A scalar whose bits are these, sign-extended.
    Constant {
        kind: ValueKind,
        bits: i32,
    },
    Register {
        kind: ValueKind,
        register: LiftoffRegister,
        bound: Bound,
    },
    /// In the slot for its height.
    Spilled {
        kind: ValueKind,
        slot: Slot,
    },
    /// Still in the slot of the local that it was read from.
    Borrowed {
        kind: ValueKind,
        local: u16,
        slot: Slot,
    },
}

const _: () = assert!(size_of::<VarState>() == 8);

impl VarState {
    #[inline]
    pub fn in_register(kind: ValueKind, register: LiftoffRegister) -> Self {
        Self::Register { kind, register, bound: Bound::UNKNOWN }
    }

    #[inline]
    pub fn bound(&self) -> Bound {
        if let Self::Register { bound, .. } = *self { bound } else { Bound::UNKNOWN }
    }

    #[inline(always)]
    pub fn kind(&self) -> ValueKind {
        match *self {
            Self::Constant { kind, .. }
            | Self::Register { kind, .. }
            | Self::Spilled { kind, .. }
            | Self::Borrowed { kind, .. } => kind,
        }
    }

    #[inline]
    pub fn register(&self) -> Option<LiftoffRegister> {
        if let Self::Register { register, .. } = *self { Some(register) } else { None }
    }
}

/// The locals that are in registers. This is all that a label has to remember.
#[derive(Clone, Copy)]
pub struct LocalCache {
    pub cached: LocalSet,
    /// The cached locals whose slots may be stale.
    pub dirty: LocalSet,
    /// Which of the cached locals are [`Bound::IN_MEMORY`].
    pub in_memory: LocalSet,
    /// The units of the cached locals.
    pub units: RegList,
    registers: [LiftoffRegister; TRACKED],
}

impl Default for LocalCache {
    fn default() -> Self {
        Self {
            cached: LocalSet::EMPTY,
            dirty: LocalSet::EMPTY,
            in_memory: LocalSet::EMPTY,
            units: RegList::EMPTY,
            registers: [LiftoffRegister::default(); TRACKED],
        }
    }
}

impl LocalCache {
    /// The register of a local that is cached.
    #[inline]
    pub fn register(&self, local: Tracked) -> LiftoffRegister {
        debug_assert!(self.cached.contains(local));
        self.registers[local.index()]
    }

    #[inline]
    pub fn get(&self, local: Tracked) -> Option<LiftoffRegister> {
        self.cached.contains(local).then(|| self.register(local))
    }

    /// The local that is cached in exactly this register.
    pub fn local_in(&self, register: LiftoffRegister) -> Option<Tracked> {
        let mut candidates = self.cached.only_if(self.units.overlaps(register));
        candidates.find(|&local| self.register(local) == register)
    }

    /// Caches a local that was not cached, as clean.
    #[inline(always)]
    pub fn insert(&mut self, local: Tracked, register: LiftoffRegister) {
        debug_assert!(!self.cached.contains(local) && !self.units.overlaps(register));
        self.cached.insert(local);
        self.in_memory.remove(local);
        self.units.insert(register);
        self.registers[local.index()] = register;
    }

    /// Forgets a local that is cached, without storing it.
    #[inline(always)]
    pub fn remove(&mut self, local: Tracked) {
        self.units.remove(self.register(local));
        self.cached.remove(local);
        self.dirty.remove(local);
    }

    #[inline]
    pub fn retain(&mut self, keep: LocalSet) {
        (self.cached - keep).for_each(|local| self.remove(local));
    }

    /// Plain assignment would call `memcpy`, which is slower at this size.
    #[inline]
    pub fn copy_from(&mut self, other: &Self) {
        (self.cached, self.dirty, self.units) = (other.cached, other.dirty, other.units);
        self.in_memory = other.in_memory;
        self.registers = other.registers;
    }

    #[inline]
    pub fn clear(&mut self) {
        (self.cached, self.dirty, self.units) = (LocalSet::EMPTY, LocalSet::EMPTY, RegList::EMPTY);
    }
}

pub struct CacheState {
    pub locals: LocalCache,
    stack: Vec<VarState>,
    /// No operand below this height is in a register.
    watermark: usize,
    /// How many operands each unit holds. The length lets any unit's number index it unchecked.
    use_counts: [u32; 4 * FILE_SIZE],
    /// The units whose count is not zero.
    held: RegList,
}

impl Default for CacheState {
    fn default() -> Self {
        Self {
            locals: LocalCache::default(),
            stack: Vec::new(),
            watermark: 0,
            use_counts: [0; _],
            held: RegList::EMPTY,
        }
    }
}

impl CacheState {
    pub fn reset(&mut self) {
        self.drop_all_registers(0);
        self.locals.clear();
    }

    #[inline]
    pub fn stack(&self) -> &[VarState] {
        &self.stack
    }

    #[inline]
    pub fn height(&self) -> usize {
        self.stack.len()
    }

    #[inline]
    pub fn watermark(&self) -> usize {
        self.watermark
    }

    /// Notes that the operand at the watermark is in no register.
    #[inline]
    pub fn raise_watermark(&mut self) {
        debug_assert!(self.stack[self.watermark].register().is_none());
        self.watermark += 1;
    }

    /// The units that hold operands.
    #[inline]
    pub fn held(&self) -> &RegList {
        &self.held
    }

    /// The units of one file that hold an operand or a local.
    #[inline]
    pub fn used(&self, file: usize) -> u32 {
        self.held.mask(file) | self.locals.units.mask(file)
    }

    #[inline]
    fn hold(&mut self, register: LiftoffRegister) {
        register.for_each_unit(|unit| {
            self.use_counts[unit.unit()] += 1;
            self.held.insert(unit);
        });
    }

    #[inline(always)]
    fn release(&mut self, register: LiftoffRegister) {
        register.for_each_unit(|unit| {
            self.use_counts[unit.unit()] -= 1;
            if self.use_counts[unit.unit()] == 0 {
                self.held.remove(unit);
            }
        });
    }

    #[inline]
    pub fn push(&mut self, value: VarState) {
        self.stack.push(value);
        if let Some(register) = value.register() {
            self.hold(register);
        }
    }

    #[inline]
    pub fn top(&self) -> &VarState {
        self.stack.last().expect("validation leaves an operand here")
    }

    #[inline(always)]
    pub fn pop(&mut self) -> VarState {
        let value = *self.top();
        match value {
            VarState::Register { register, .. } => self.pop_register(register),
            _ => self.pop_other(),
        }
        value
    }

    /// Pops the top operand, which is in `register`.
    #[inline]
    pub fn pop_register(&mut self, register: LiftoffRegister) {
        self.stack.pop();
        self.release(register);
    }

    /// Pops the top operand, which is in no register.
    #[inline]
    pub fn pop_other(&mut self) {
        self.stack.pop();
        self.watermark = self.watermark.min(self.height());
    }

    #[inline]
    pub fn truncate(&mut self, height: usize) {
        while self.height() > height {
            self.pop();
        }
    }

    /// [`truncate`](Self::truncate) to a height at or below the watermark, in one step.
    #[inline(always)]
    pub fn drop_all_registers(&mut self, height: usize) {
        debug_assert!(height <= self.watermark);
        self.stack.truncate(height);
        self.watermark = height;
        let (gp, others) = self.use_counts.split_at_mut(FILE_SIZE);
        gp.fill(0);
        if self.held.mask(RegClass::Fp.file()) | self.held.mask(RegClass::Vec.file()) != 0 {
            others.fill(0);
        }
        self.held = RegList::EMPTY;
    }

    /// Notes that the operand at `height` has moved.
    pub fn replace(&mut self, height: usize, value: VarState) {
        if let Some(register) = self.stack[height].register() {
            self.release(register);
        }
        if let Some(register) = value.register() {
            self.hold(register);
        }
        self.watermark = self.watermark.min(height);
        self.stack[height] = value;
    }

    /// Notes that a register has passed a bounds check against memory 0.
    pub fn mark_in_memory(&mut self, checked: LiftoffRegister) {
        for value in self.stack.iter_mut().rev().take(tuning::BORROWING_OPERANDS) {
            if let VarState::Register { kind: ValueKind::I64, register, bound } = value
                && (*register, *bound) == (checked, Bound::UNKNOWN)
            {
                *bound = Bound::IN_MEMORY;
            }
        }
        if let Some(local) = self.locals.local_in(checked) {
            self.locals.in_memory.insert(local);
        }
    }

    /// Recomputes what is kept incrementally, and panics if it differs.
    pub fn assert_consistent(&self) {
        let mut counts = [0; _];
        let mut registers = Vec::new();
        for (height, value) in self.stack.iter().enumerate() {
            let Some(register) = value.register() else { continue };
            assert!(height >= self.watermark, "{value:?} is below the watermark");
            RegList::from(register).iter().for_each(|unit| counts[unit.unit()] += 1);
            if !registers.contains(&register) {
                registers.push(register);
            }
        }
        assert_eq!(counts, self.use_counts, "use counts");
        let held = registers.iter().fold(RegList::EMPTY, |held, &r| held | r.into());
        assert_eq!(held, self.held, "held units");

        let mut units = RegList::EMPTY;
        for register in self.locals.cached.map(|local| self.locals.register(local)) {
            assert!(!units.overlaps(register), "{register:?} caches two locals");
            units.insert(register);
            registers.push(register);
        }
        assert_eq!(units, self.locals.units, "cached units");
        assert!((self.locals.dirty - self.locals.cached).is_empty(), "a dirty local is not cached");
        for (a, b) in registers.iter().flat_map(|a| registers.iter().map(move |b| (a, b))) {
            assert!(a == b || !a.overlaps(*b), "{a:?} and {b:?} half overlap");
        }
    }
}
