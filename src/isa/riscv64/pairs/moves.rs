//! Moving a pair as a low and a high half, without overwriting a register that is still needed.

use crate::compiler::{Address, LiftoffRegister};
use crate::isa::riscv64::Assembler;
use crate::isa::riscv64::registers::SCRATCH;
use crate::vm::ValueKind;

impl Assembler<'_> {
    pub(in super::super) fn move_pair(&mut self, dst: LiftoffRegister, src: LiftoffRegister) {
        if dst.low() != src.high() {
            self.move_value(dst.low(), src.low());
            self.move_value(dst.high(), src.high());
        } else if dst.high() != src.low() {
            self.move_value(dst.high(), src.high());
            self.move_value(dst.low(), src.low());
        } else {
            self.move_register(SCRATCH.into(), src.low());
            self.move_register(dst.high(), src.high());
            self.move_register(dst.low(), SCRATCH.into());
        }
    }

    pub(in super::super) fn load_pair(&mut self, dst: LiftoffRegister, from: Address) {
        let (offset, base) = self.resolve_span(from, 8);
        let from = Address::new(base, offset);
        let mut halves = [(dst.low(), from), (dst.high(), from.plus(8))];
        if dst.low() == base.into() {
            halves.reverse();
        }
        for (half, address) in halves {
            self.load(half, address, ValueKind::I64);
        }
    }

    pub(in super::super) fn store_pair(&mut self, to: Address, src: LiftoffRegister) {
        let (offset, base) = self.resolve_span(to, 8);
        let to = Address::new(base, offset);
        self.store(to.plus(8), src.high(), ValueKind::I64);
        self.store(to, src.low(), ValueKind::I64);
    }
}
