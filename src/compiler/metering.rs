//! Charges fuel, and places the checks for fuel and for an interrupt.
//!
//! The compiler counts the operators since the last check, along the longest path. A run that would
//! take the count past a bound starts with a check, and so does every loop and every handler. A
//! function returns with at most a small count, which each call adds to its caller's; so a frame
//! that has made a call checks again before it returns.

use std::mem::offset_of;

use super::detours::Detour;
use super::function::FunctionCompiler;
use super::hints::Hints;
use super::simd::SimdAssembler;
use super::*;
use crate::vm::{BYTES_PER_FUEL, CodeSettings, StoreContext, ValueKind};

pub struct Meter {
    /// Whether fuel or interruption is on. If not, the rest means nothing.
    pub is_on: bool,
    /// The most operators that can have run since a check, by the end of the current run.
    pub unchecked: u32,
    /// Fuel pays for a whole run at its start, but an interrupt cannot wait for the end of a long
    /// one. If the function has any, this is where to check next.
    next_check_in_run: Option<u32>,
}

impl Meter {
    pub fn new(settings: &CodeSettings, hints: &Hints) -> Self {
        let has_long_run =
            || hints.runs.iter().any(|run| run.operators > tuning::UNCHECKED_OPERATORS);
        Self {
            is_on: settings.fuel || settings.interruptible,
            unchecked: 0,
            next_check_in_run: (settings.interruptible && has_long_run())
                .then_some(tuning::UNCHECKED_OPERATORS),
        }
    }

    pub fn checks_within_runs(&self) -> bool {
        self.next_check_in_run.is_some()
    }

    /// Makes the next run start with a check.
    #[inline]
    pub fn require_check(&mut self) {
        self.unchecked = tuning::UNCHECKED_OPERATORS;
    }

    #[inline]
    pub fn count_call(&mut self) {
        self.unchecked += tuning::UNCHECKED_AT_RETURN;
    }
}

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Accounts for operators that are about to run.
    #[cold]
    pub fn meter(&mut self, operators: u32) {
        if self.settings.fuel {
            self.spend_fuel(operators);
        }
        self.meter.unchecked += operators;
        if self.meter.unchecked > tuning::UNCHECKED_OPERATORS {
            self.meter.unchecked = operators.min(tuning::UNCHECKED_OPERATORS);
            self.check_fuel();
            self.check_interrupt();
        }
    }

    fn spend_fuel(&mut self, units: u32) {
        if let Some(fuel) = M::FUEL {
            let cost = Operand::Immediate(-(units as i32));
            return self.masm.int_binary(IntBinary::Add, Width::W64, fuel, fuel, cost);
        }
        let scratch = M::scratch();
        let counter = self.store_context(&scratch).plus(offset_of!(StoreContext, fuel) as i32);
        self.masm.narrow(NarrowOp::Spend { counter, units }, self.values);
    }

    /// Accounts for writing an object's bytes.
    pub fn meter_bytes(&mut self, bytes: u32) {
        if let units @ 1.. = bytes / BYTES_PER_FUEL as u32
            && self.meter.is_on
        {
            self.meter(units);
        }
    }

    /// Charges one unit and checks, for work that no run counts: on the way to a handler.
    pub fn meter_unwinding(&mut self) {
        if self.meter.is_on {
            self.meter.require_check();
            self.meter(1);
        }
    }

    /// Before a return or a tail call. The count stays as it is, for the code after a branch.
    #[inline]
    pub fn check_before_leaving(&mut self) {
        if self.meter.is_on && self.meter.unchecked > tuning::UNCHECKED_AT_RETURN {
            self.check_fuel();
            self.check_interrupt();
        }
    }

    /// Between operators. No operator is shorter than a byte.
    pub fn check_within_run(&mut self) {
        let position = self.reader.position();
        if self.is_reachable && self.meter.next_check_in_run.is_some_and(|next| position >= next) {
            self.meter.next_check_in_run = Some(position + tuning::UNCHECKED_OPERATORS);
            self.check_interrupt();
        }
    }

    pub fn check_fuel(&mut self) {
        if self.settings.fuel {
            let scratch = M::scratch();
            let with_sign = M::FUEL.unwrap_or_else(|| {
                let high_half = offset_of!(StoreContext, fuel) as i32 + 4;
                let store = self.store_context(&scratch);
                self.masm.load((*scratch).into(), store.plus(high_half), ValueKind::I32);
                *scratch
            });
            let spent =
                Condition::int(IntCompare::LtS, M::POINTER, with_sign, Operand::Immediate(0));
            let paid = self.masm.new_label();
            let refuel = self.detour(Detour::Refuel, paid);
            self.masm.branch(spent, refuel);
            self.masm.bind(paid);
        }
    }

    /// The detour of [`check_fuel`](Self::check_fuel). It comes back if the store has more
    /// fuel, with every register as it was.
    pub fn emit_refuel(&mut self) {
        let scratch = M::scratch();
        let store = self.store_context(&scratch);
        self.masm.call_stub(store.plus(offset_of!(StoreContext, refuel) as i32));
    }

    fn check_interrupt(&mut self) {
        if self.settings.interruptible {
            let answered = self.masm.new_label();
            let requested = self.detour(Detour::CheckStack, answered);
            self.masm.check_stack(requested);
            self.masm.bind(answered);
        }
    }
}
