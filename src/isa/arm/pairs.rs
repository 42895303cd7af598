//! Arithmetic on an i64 in any two registers.
//!
//! A destination may overlap a source by either half. [`Assembler::in_halves`] orders the two halves of
//! a result, so that neither overwrites what the other still reads.

use super::Assembler;
use super::constants::pieces;
use super::encoding::*;
use super::registers::*;
use crate::compiler::*;

use Operand::{Immediate, Register};
use Shift::{Left, RightSigned, RightUnsigned, RotateLeft, RotateRight};

const LOW: usize = 0;
const HIGH: usize = 1;

fn halves(operand: PairOperand) -> [Operand; 2] {
    match operand {
        PairOperand::Register(pair) => pair.map(Register),
        PairOperand::Immediate(bits) => bits.map(Immediate),
    }
}

impl Assembler<'_> {
    /// Calls `lower` with each half and where to put it. `reads` says whether a half needs a register.
    /// If each would overwrite a source of the other, the low one waits in `CALLEE`.
    fn in_halves(
        &mut self,
        dst: Pair,
        reads: impl Fn(usize, Gpr) -> bool,
        lower: impl Fn(&mut Self, usize, Gpr),
    ) {
        if let Some(first) = [LOW, HIGH].into_iter().find(|&first| !reads(1 - first, dst[first])) {
            lower(self, first, dst[first]);
            return lower(self, 1 - first, dst[1 - first]);
        }
        let waiting = Self::scratch();
        lower(self, LOW, *waiting);
        lower(self, HIGH, dst[HIGH]);
        self.mov(dst[LOW], *waiting);
    }

    pub(super) fn pair_binary(
        &mut self,
        mut op: IntBinary,
        dst: Pair,
        lhs: Pair,
        mut rhs: PairOperand,
    ) {
        if let (
            IntBinary::Add | IntBinary::Sub,
            PairOperand::Immediate([low @ -0x7fff_ffff..0, -1]),
        ) = (op, rhs)
        {
            op = if op == IntBinary::Add { IntBinary::Sub } else { IntBinary::Add };
            rhs = PairOperand::Immediate([-low, 0]);
        }
        let rhs = halves(rhs);
        let reads = |half: usize, register| lhs[half] == register || rhs[half].reads(register);
        let with_carry = match op {
            IntBinary::Mul => return self.multiply_pairs(dst, lhs, rhs),
            IntBinary::Add => [ADDS, ADC],
            IntBinary::Sub => [SUBS, SBC],
            _ => {
                return self.in_halves(dst, reads, |masm, half, to| {
                    masm.int_binary(op, Width::W32, to, lhs[half], rhs[half]);
                });
            }
        };
        // The carry makes the low half go first.
        self.in_halves(
            dst,
            |half, register| half == LOW || reads(half, register),
            |masm, half, to| {
                let second = masm.second(rhs[half]);
                masm.emit(with_carry[half], (to, lhs[half], second));
            },
        );
    }

    /// The cross products go first, so the one instruction that writes both halves is the last to read.
    fn multiply_pairs(&mut self, [low, high]: Pair, lhs: Pair, rhs: [Operand; 2]) {
        let scratch = Self::scratch();
        let factor = if let Register(factor) = rhs[LOW] { factor } else { *scratch };
        self.load_operand(factor, rhs[LOW]);
        if rhs[HIGH] == Immediate(0) {
            self.emit(MUL, (SCRATCH, lhs[HIGH], factor));
        } else {
            self.int_binary(IntBinary::Mul, Width::W32, SCRATCH, lhs[LOW], rhs[HIGH]);
            self.emit(MLA, (SCRATCH, lhs[HIGH], factor, SCRATCH));
        }
        self.emit(UMULL, (low, high, lhs[LOW], factor));
        self.emit(ADD, (high, high, SCRATCH.into()));
    }

    pub(super) fn pair_shift(&mut self, op: Shift, dst: Pair, value: Pair, count: Operand) {
        match (op, count) {
            (RotateLeft, Immediate(count)) => {
                self.rotate_pair_by(dst, value, (64 - count as u32) % 64)
            }
            (RotateRight, Immediate(count)) => self.rotate_pair_by(dst, value, count as u32),
            (_, Immediate(count)) => self.shift_pair_by(op, dst, value, count as u32),
            (RotateLeft | RotateRight, Register(count)) => self.rotate_pair(op, dst, value, count),
            (_, Register(count)) => self.shift_pair(op, dst, value, count),
            (_, Operand::Memory(_)) => unreachable!("a count is not in memory"),
        }
    }

    fn shift_pair_by(&mut self, op: Shift, dst: Pair, value: Pair, count: u32) {
        if count == 0 {
            return self.move_if(Cond::ALWAYS, dst.into(), value.into());
        }
        let Flow { from, into, onward, back } = Flow::of(op);
        if count >= 32 {
            self.shift(op, Width::W32, dst[into], value[from], Immediate(count as i32));
            let fill =
                if op == RightSigned { Second::shifted(dst[into], op, 31) } else { Second::ZERO };
            return self.emit(MOV, (dst[from], fill));
        }
        let reads =
            |half, register| register == value[from] || half == into && register == value[into];
        self.in_halves(dst, reads, |masm, half, to| {
            if half == from {
                return masm.emit(MOV, (to, Second::shifted(value[from], op, count)));
            }
            masm.emit(MOV, (SCRATCH, Second::shifted(value[from], back, 32 - count)));
            masm.emit(ORR, (to, SCRATCH, Second::shifted(value[into], onward, count)));
        });
    }

    /// A shift by a register gives zero from 32 to 255, which covers the negative counts here.
    fn shift_pair(&mut self, op: Shift, dst: Pair, value: Pair, count: Gpr) {
        let (Flow { from, into, onward, back }, mixed) = (Flow::of(op), Self::scratch());
        self.emit(AND, (SCRATCH, count, Second::of(63)));
        self.emit(RSB, (*mixed, SCRATCH, Second::of(32)));
        self.emit(MOV, (*mixed, Second::ShiftedBy(value[from], back, *mixed)));
        self.emit(ORR, (*mixed, *mixed, Second::ShiftedBy(value[into], onward, SCRATCH)));
        self.emit(CMP, (SCRATCH, Second::of(32)));
        self.emit_if(Cond::HS, SUB, (*mixed, SCRATCH, Second::of(32)));
        self.emit_if(Cond::HS, MOV, (*mixed, Second::ShiftedBy(value[from], op, *mixed)));
        self.emit(MOV, (dst[from], Second::ShiftedBy(value[from], op, SCRATCH)));
        self.mov(dst[into], *mixed);
    }

    /// To the right.
    fn rotate_pair_by(&mut self, dst: Pair, [low, high]: Pair, count: u32) {
        let ([low, high], count) = (if count < 32 { [low, high] } else { [high, low] }, count % 32);
        if count == 0 {
            return self.move_if(Cond::ALWAYS, dst.into(), [low, high].into());
        }
        let into_high = Self::scratch();
        self.emit(MOV, (*into_high, Second::shifted(low, Left, 32 - count)));
        self.emit(MOV, (SCRATCH, Second::shifted(high, Left, 32 - count)));
        let (new_low, new_high) = (
            Second::shifted(low, RightUnsigned, count),
            Second::shifted(high, RightUnsigned, count),
        );
        let waits = dst[LOW] == high;
        self.emit(ORR, (if waits { SCRATCH } else { dst[LOW] }, SCRATCH, new_low));
        self.emit(ORR, (dst[HIGH], *into_high, new_high));
        if waits {
            self.mov(dst[LOW], SCRATCH);
        }
    }

    /// The halves exchange the bits that are about to cross, and each then rotates by itself.
    fn rotate_pair(&mut self, op: Shift, dst @ [low, high]: Pair, value: Pair, mut count: Gpr) {
        let staying = Self::scratch();
        if op == RotateLeft {
            self.emit(RSB, (SCRATCH, count, Second::ZERO));
            count = SCRATCH;
        }
        self.emit(TST, (count, Second::of(32)));
        self.emit(AND, (SCRATCH, count, Second::of(31)));
        self.move_if(Cond::ALWAYS, dst.into(), value.into());
        self.emit(MVN, (*staying, Second::ZERO));
        self.emit(MOV, (*staying, Second::ShiftedBy(*staying, Left, SCRATCH)));
        self.emit_if(Cond::NE, MVN, (*staying, (*staying).into()));
        self.emit(EOR, (high, high, low.into()));
        self.emit(BIC, (*staying, high, (*staying).into()));
        self.emit(EOR, (low, low, (*staying).into()));
        self.emit(EOR, (high, high, low.into()));
        for half in dst {
            self.emit(MOV, (half, Second::ShiftedBy(half, RotateRight, SCRATCH)));
        }
    }

    pub(super) fn count_pair(&mut self, op: IntUnary, dst: Gpr, [low, high]: Pair) {
        let (first, second) = match op {
            IntUnary::CountOnes => {
                return self.count_ones(dst, &if dst == high { [high, low] } else { [low, high] });
            }
            IntUnary::LeadingZeros => (high, low),
            _ => (low, high),
        };
        self.emit(CMP, (first, Second::ZERO));
        self.move_if(Cond::NE, dst.into(), first.into());
        self.move_if(Cond::EQ, dst.into(), second.into());
        self.int_unary(op, Width::W32, dst, dst);
        self.emit_if(Cond::EQ, ADD, (dst, dst, Second::of(32)));
    }

    /// Sets the flags, and returns the code that stands for the comparison.
    pub(super) fn compare_pairs(
        &mut self,
        compare: IntCompare,
        lhs: Pair,
        rhs: PairOperand,
    ) -> Cond {
        use IntCompare::*;
        let rhs = halves(rhs);
        let (with_borrow, compare) = match compare {
            Eq | Ne if rhs == [Immediate(0); 2] => {
                self.emit(ORRS, (SCRATCH, lhs[LOW], lhs[HIGH].into()));
                return Cond::of_ints(compare);
            }
            Eq | Ne => {
                self.compare(Cond::ALWAYS, lhs[LOW], rhs[LOW]);
                self.compare(Cond::EQ, lhs[HIGH], rhs[HIGH]);
                return Cond::of_ints(compare);
            }
            // The zero flag tells only of the high half, so these are the four that can be tested.
            LtS | GeS | LtU | GeU => ([SUBS, SBCS], compare),
            _ => ([RSBS, RSCS], compare.swapped()),
        };
        for half in [LOW, HIGH] {
            let second = self.second(rhs[half]);
            self.emit(with_borrow[half], (SCRATCH, lhs[half], second));
        }
        Cond::of_ints(compare)
    }

    pub(super) fn spend(&mut self, counter: Address, units: u32) {
        for piece in pieces(units) {
            for (half, op, subtrahend) in
                [(counter, SUBS, piece), (counter.plus(4), SBC, Second::ZERO)]
            {
                self.emit(LDR, (SCRATCH, half));
                self.emit(op, (SCRATCH, SCRATCH, subtrahend));
                self.emit(STR, (SCRATCH, half));
            }
        }
    }
}

/// The halves that a shift moves bits between, and the unsigned shifts with it and against it.
struct Flow {
    from: usize,
    into: usize,
    onward: Shift,
    back: Shift,
}

impl Flow {
    fn of(op: Shift) -> Self {
        match op {
            Left => Self { from: LOW, into: HIGH, onward: Left, back: RightUnsigned },
            _ => Self { from: HIGH, into: LOW, onward: RightUnsigned, back: Left },
        }
    }
}
