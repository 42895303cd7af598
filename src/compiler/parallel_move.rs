//! Orders moves that must appear to happen at once: at merges, calls and returns.
//!
//! Stores go first, while every register still has its old value. Then come the moves between
//! registers, unit by unit, and last the loads.

use super::{Address, Gpr, LiftoffRegister, MacroAssembler, Operand, RegList, Width};
use crate::vm::ValueKind;

/// Where a value is, or is to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A scalar's bits, sign-extended.
    Constant(i32),
    Register(LiftoffRegister),
    /// A base that is not allocatable, and an offset.
    Memory(Gpr, i32),
}

impl From<Address> for Place {
    #[inline(always)]
    fn from(address: Address) -> Self {
        debug_assert!(address.index.is_none());
        Self::Memory(address.base, address.offset)
    }
}

impl From<LiftoffRegister> for Place {
    #[inline]
    fn from(register: LiftoffRegister) -> Self {
        Self::Register(register)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub to: Place,
    pub from: Place,
    pub kind: ValueKind,
}

impl Move {
    /// Emits the move by itself. Between pairs, the two must not overlap.
    #[inline(always)]
    pub fn emit(self, masm: &mut impl MacroAssembler) {
        match self.to {
            Place::Register(dst) => load(masm, dst, self.from, self.kind),
            Place::Memory(base, offset) => {
                store(masm, Address::new(base, offset), self.from, self.kind);
            }
            Place::Constant(_) => unreachable!("nothing moves to a constant"),
        }
    }
}

#[inline(always)]
pub fn load(masm: &mut impl MacroAssembler, dst: LiftoffRegister, from: Place, kind: ValueKind) {
    match from {
        Place::Constant(bits) => {
            let bits = if kind == ValueKind::F32 { (bits as u32).into() } else { bits.into() };
            masm.load_constant(dst, bits, kind);
        }
        Place::Register(src) if src.is_pair() => {
            masm.move_register(dst.low(), src.low());
            masm.move_register(dst.high(), src.high());
        }
        Place::Register(src) => masm.move_register(dst, src),
        Place::Memory(base, offset) => masm.load(dst, Address::new(base, offset), kind),
    }
}

#[inline(always)]
pub fn store(masm: &mut impl MacroAssembler, to: Address, from: Place, kind: ValueKind) {
    match from {
        Place::Constant(bits) => {
            masm.store_int(to, Operand::Immediate(bits), Width::of(kind).size());
        }
        Place::Register(src) => masm.store(to, src, kind),
        Place::Memory(base, offset) => masm.copy(to, Address::new(base, offset), kind),
    }
}

/// A set of moves with distinct destinations. Stores happen in the order that they were added, and
/// none may overwrite memory that a later store or any load reads.
#[derive(Default)]
pub struct ParallelMove {
    stores: Vec<Move>,
    /// Destination and source. Neither is a pair.
    units: Vec<(LiftoffRegister, LiftoffRegister)>,
    loads: Vec<(LiftoffRegister, Place, ValueKind)>,
}

impl ParallelMove {
    #[inline]
    pub fn len(&self) -> usize {
        self.stores.len() + self.units.len() + self.loads.len()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many of the moves write memory, and how many read it.
    pub fn memory_traffic(&self) -> (u32, u32) {
        let reads = self.loads.iter().filter(|(_, from, _)| matches!(from, Place::Memory(..)));
        (self.stores.len() as u32, reads.count() as u32)
    }

    #[inline(always)]
    pub fn add(&mut self, to: impl Into<Place>, from: impl Into<Place>, kind: ValueKind) {
        match (to.into(), from.into()) {
            (Place::Register(dst), Place::Register(src)) => self.add_registers(dst, src),
            (Place::Register(dst), from) => self.loads.push((dst, from, kind)),
            (to, from) if to != from => self.stores.push(Move { to, from, kind }),
            _ => {}
        }
    }

    #[inline(always)]
    pub fn add_registers(&mut self, dst: LiftoffRegister, src: LiftoffRegister) {
        if dst == src {
            return;
        } else if !dst.is_pair() {
            return self.units.push((dst, src));
        }
        let halves = [(dst.low(), src.low()), (dst.high(), src.high())];
        self.units.extend(halves.into_iter().filter(|(dst, src)| dst != src));
    }

    /// Empties the set, and returns how many moves it had.
    pub fn discard(&mut self) -> usize {
        let count = self.len();
        self.stores.clear();
        self.units.clear();
        self.loads.clear();
        count
    }

    /// Empties the set into `emit`, in an order that is right one move at a time. A cycle is broken
    /// through the register that `scratch_like` gives for one of its sources.
    #[inline(always)]
    pub fn resolve(
        &mut self,
        scratch_like: impl Fn(LiftoffRegister) -> LiftoffRegister,
        mut emit: impl FnMut(Move),
    ) {
        self.stores.iter().for_each(|&store| emit(store));
        self.stores.clear();
        while !self.units.is_empty() {
            let (dst, src) = self.next_unit_move(&scratch_like);
            // Whole registers move, so the kind does not matter.
            emit(Move { to: dst.into(), from: src.into(), kind: ValueKind::I64 });
        }
        self.loads.iter().for_each(|&(dst, from, kind)| emit(Move { to: dst.into(), from, kind }));
        self.loads.clear();
    }

    #[inline(always)]
    fn next_unit_move(
        &mut self,
        scratch_like: impl Fn(LiftoffRegister) -> LiftoffRegister,
    ) -> (LiftoffRegister, LiftoffRegister) {
        if let [only] = self.units[..] {
            self.units.clear();
            return only;
        }
        let mut sources = RegList::EMPTY;
        self.units.iter().for_each(|&(_, src)| sources.insert(src));
        if let Some(ready) = self.units.iter().rposition(|&(dst, _)| !sources.overlaps(dst)) {
            return self.units.swap_remove(ready);
        }
        // Only cycles are left, so each source is read once.
        let src = &mut self.units[0].1;
        let scratch = scratch_like(*src);
        (scratch, std::mem::replace(src, scratch))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::compiler::{Fpr, RegClass, Vr};

    const FRAME: Gpr = Gpr(30);

    fn scratch_like(register: LiftoffRegister) -> LiftoffRegister {
        LiftoffRegister::single(register.class(), 31)
    }

    /// The 64-bit cells of a place. Each starts out holding its own name.
    fn cells(place: Place, kind: ValueKind) -> Vec<String> {
        match place {
            Place::Constant(bits) => vec![format!("#{bits}")],
            Place::Register(pair) if pair.is_pair() => {
                vec![format!("{:?}", pair.low()), format!("{:?}", pair.high())]
            }
            Place::Register(register) => vec![format!("{register:?}")],
            Place::Memory(_, offset) => {
                (0..kind.size() as i32 / 8).map(|i| format!("[{}]", offset + i * 8)).collect()
            }
        }
    }

    /// Few registers, so that cycles and half overlaps are common.
    fn register(class: RegClass) -> impl Strategy<Value = LiftoffRegister> + Clone {
        (0..6u8, 1..6u8).prop_map(move |(low, step)| match class {
            RegClass::Gp => Gpr(low).into(),
            RegClass::Fp => Fpr(low).into(),
            RegClass::Vec => Vr(low).into(),
            RegClass::GpPair => LiftoffRegister::from_gp_pair(Gpr(low), Gpr((low + step) % 6)),
            RegClass::FpPair => LiftoffRegister::from_fp_pair(Fpr(low & !1)),
        })
    }

    fn any_move() -> impl Strategy<Value = Move> {
        let either = |a, b| prop_oneof![register(a), register(b)].prop_map(Place::Register);
        let slot = |first: i32| (first..first + 4).prop_map(|i| Place::Memory(FRAME, i * 16));
        let moves = |a, b, kind| {
            let to = prop_oneof![5 => either(a, b), 1 => slot(0)];
            let from = prop_oneof![5 => either(a, b), 1 => slot(4)];
            (to, from).prop_map(move |(to, from)| Move { to, from, kind })
        };
        let constant = (register(RegClass::Gp), any::<i32>()).prop_map(|(dst, bits)| Move {
            to: dst.into(),
            from: Place::Constant(bits),
            kind: ValueKind::I64,
        });
        prop_oneof![
            4 => moves(RegClass::Gp, RegClass::Fp, ValueKind::I64),
            4 => moves(RegClass::GpPair, RegClass::FpPair, ValueKind::V128),
            2 => moves(RegClass::Vec, RegClass::Vec, ValueKind::I64),
            1 => constant,
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_order_gives_what_moving_at_once_would(moves in prop::collection::vec(any_move(), 0..30)) {
            let mut parallel = ParallelMove::default();
            let mut expected = HashMap::new();
            for Move { to, from, kind } in moves {
                if !cells(to, kind).iter().any(|cell| expected.contains_key(cell)) {
                    expected.extend(cells(to, kind).into_iter().zip(cells(from, kind)));
                    parallel.add(to, from, kind);
                }
            }

            let mut machine: HashMap<String, String> = HashMap::new();
            parallel.resolve(scratch_like, |Move { to, from, kind }| {
                for (to, from) in cells(to, kind).into_iter().zip(cells(from, kind)) {
                    let value = machine.get(&from).cloned().unwrap_or(from);
                    machine.insert(to, value);
                }
            });
            for scratch in RegList::from_masks(1 << 31, 1 << 31, 1 << 31).iter() {
                machine.remove(&format!("{scratch:?}"));
            }
            machine.retain(|cell, value| cell != value);
            expected.retain(|cell, value| cell != value);
            prop_assert_eq!(machine, expected);
            prop_assert!(parallel.is_empty());
        }
    }
}
