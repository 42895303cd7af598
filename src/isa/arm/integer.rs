//! Arithmetic on 32 bits.

use super::Assembler;
use super::encoding::*;
use super::registers::*;
use crate::compiler::*;
use crate::vm::TrapCode;

use Operand::{Immediate, Register};

#[inline(always)]
pub fn instruction(op: IntBinary) -> Op<Data> {
    match op {
        IntBinary::Add => ADD,
        IntBinary::Sub => SUB,
        IntBinary::And => AND,
        IntBinary::Or => ORR,
        IntBinary::Xor => EOR,
        IntBinary::Mul => unreachable!("a multiplication takes only registers"),
    }
}

fn is_low_mask(mask: i32) -> bool {
    mask > 0 && mask.count_ones() == mask.trailing_ones()
}

/// Whether one instruction does `lhs op term`, where `lhs` is this constant or else a register.
#[inline(always)]
pub fn takes_term(op: IntBinary, lhs: Option<i32>, term: Term) -> bool {
    match (term, lhs) {
        (Term::Shifted(_, Shift::RightUnsigned, _), Some(mask)) => {
            op == IntBinary::And && is_low_mask(mask)
        }
        (_, Some(_)) => false,
        (Term::Shifted(..), None) => op != IntBinary::Mul,
        (Term::Extended(_, _, sign), None) => op == IntBinary::Add && sign == Sign::Signed,
        (Term::Product(..), None) => matches!(op, IntBinary::Add | IntBinary::Sub),
    }
}

impl Assembler<'_> {
    pub(super) fn int_binary(
        &mut self,
        op: IntBinary,
        width: Width,
        dst: Gpr,
        lhs: Gpr,
        rhs: Operand,
    ) {
        debug_assert_eq!(width, Width::W32);
        match (op, rhs) {
            (IntBinary::Mul, _) => self.multiply(dst, lhs, rhs),
            (IntBinary::Add, Immediate(number)) => self.advance(dst, lhs, number),
            (IntBinary::Sub, Immediate(number)) => self.advance(dst, lhs, number.wrapping_neg()),
            (IntBinary::And, Immediate(-1)) | (IntBinary::Or | IntBinary::Xor, Immediate(0)) => {
                self.mov(dst, lhs)
            }
            (IntBinary::Or, Immediate(-1)) => self.load_immediate(dst, -1),
            (IntBinary::Xor, Immediate(-1)) => self.emit(MVN, (dst, lhs.into())),
            (IntBinary::And, Immediate(mask))
                if let Some(cleared) = Second::immediate(!mask as u32) =>
            {
                self.emit(BIC, (dst, lhs, cleared));
            }
            (IntBinary::And, Immediate(mask @ 256..)) if is_low_mask(mask) => {
                self.emit(UBFX, (dst, lhs, (0, mask.count_ones())));
            }
            _ => {
                let rhs = self.second(rhs);
                self.emit(instruction(op), (dst, lhs, rhs));
            }
        }
    }

    fn multiply(&mut self, dst: Gpr, lhs: Gpr, rhs: Operand) {
        let times = |power: i32| Second::shifted(lhs, Shift::Left, power.ilog2());
        match rhs {
            Register(rhs) => self.emit(MUL, (dst, lhs, rhs)),
            Immediate(n @ 1..) if n.count_ones() == 1 => self.emit(MOV, (dst, times(n))),
            Immediate(n @ 2..) if (n - 1).count_ones() == 1 => {
                self.emit(ADD, (dst, lhs, times(n - 1)))
            }
            Immediate(n @ 2..i32::MAX) if is_low_mask(n) => {
                self.emit(RSB, (dst, lhs, times(n + 1)))
            }
            _ => {
                self.load_operand(SCRATCH, rhs);
                self.emit(MUL, (dst, lhs, SCRATCH));
            }
        }
    }

    pub(super) fn binary_with_term(
        &mut self,
        op: IntBinary,
        _: Width,
        dst: Gpr,
        lhs: Operand,
        term: Term,
    ) {
        match (lhs, term) {
            (Immediate(mask), Term::Shifted(value, _, count)) => {
                let lowest = u32::from(count);
                self.emit(UBFX, (dst, value, (lowest, mask.count_ones().min(32 - lowest))));
            }
            (Register(lhs), Term::Shifted(value, shift, count)) => {
                self.emit(instruction(op), (dst, lhs, Second::shifted(value, shift, count.into())));
            }
            (Register(lhs), Term::Extended(value, size, _)) => {
                self.emit(if size == Size::B1 { SXTAB } else { SXTAH }, (dst, lhs, value));
            }
            (Register(lhs), Term::Product(a, b)) => {
                self.emit(if op == IntBinary::Add { MLA } else { MLS }, (dst, a, b, lhs));
            }
            _ => unreachable!("{op:?} does not take {term:?}"),
        }
    }

    pub(super) fn add_scaled(
        &mut self,
        _: Width,
        dst: Gpr,
        base: Operand,
        index: Gpr,
        scale: Size,
    ) {
        let scaled = Second::shifted(index, Shift::Left, scale as u32);
        if let Immediate(offset) = base {
            self.emit(MOV, (dst, scaled));
            return self.add_immediate(dst, dst, offset);
        }
        let register = if let Register(base) = base { base } else { SCRATCH };
        self.load_operand(register, base);
        self.emit(ADD, (dst, register, scaled));
    }

    pub(super) fn and_not(&mut self, _: Width, dst: Gpr, lhs: Gpr, rhs: Gpr) {
        self.emit(BIC, (dst, lhs, rhs.into()));
    }

    pub(super) fn shift(&mut self, op: Shift, width: Width, dst: Gpr, value: Gpr, count: Operand) {
        debug_assert_eq!(width, Width::W32);
        let shifted = match (op, count) {
            (_, Immediate(count)) => Second::shifted(value, op, count as u32 & 31),
            (Shift::RotateRight, Register(count)) => Second::ShiftedBy(value, op, count),
            (Shift::RotateLeft, Register(count)) => {
                self.emit(RSB, (SCRATCH, count, Second::ZERO));
                Second::ShiftedBy(value, Shift::RotateRight, SCRATCH)
            }
            (_, Register(count)) => {
                self.emit(AND, (SCRATCH, count, Second::of(31)));
                Second::ShiftedBy(value, op, SCRATCH)
            }
            (_, Operand::Memory(_)) => unreachable!("a count is not in memory"),
        };
        self.emit(MOV, (dst, shifted));
    }

    pub(super) fn divide(
        &mut self,
        (op, sign): (Division, Sign),
        _: Width,
        dst: Gpr,
        [dividend, divisor]: [Gpr; 2],
    ) {
        self.emit(CMP, (divisor, Second::ZERO));
        self.trap_if(Cond::EQ, TrapCode::DivisionByZero);
        let divide = if sign == Sign::Signed { SDIV } else { UDIV };
        if op == Division::Remainder {
            // The quotient that overflows wraps, and leaves the right remainder.
            self.emit(divide, (SCRATCH, dividend, divisor));
            return self.emit(MLS, (dst, SCRATCH, divisor, dividend));
        } else if sign == Sign::Signed {
            self.compare(Cond::ALWAYS, divisor, Immediate(-1));
            self.compare(Cond::EQ, dividend, Immediate(i32::MIN));
            self.trap_if(Cond::EQ, TrapCode::IntegerOverflow);
        }
        self.emit(divide, (dst, dividend, divisor));
    }

    pub(super) fn multiply_high(&mut self, sign: Sign, dst: Gpr, [a, b]: [Gpr; 2]) {
        match sign {
            Sign::Signed => self.emit(SMMUL, (dst, a, b)),
            Sign::Unsigned => self.emit(UMULL, (SCRATCH, dst, a, b)),
        }
    }

    pub(super) fn int_unary(&mut self, op: IntUnary, width: Width, dst: Gpr, src: Gpr) {
        debug_assert_eq!(width, Width::W32);
        let instruction = match op {
            IntUnary::LeadingZeros => CLZ,
            IntUnary::TrailingZeros => {
                self.emit(RBIT, (dst, src));
                return self.emit(CLZ, (dst, dst));
            }
            IntUnary::CountOnes => return self.count_ones(dst, &[src]),
            IntUnary::Extend(Size::B1, Sign::Signed) => SXTB,
            IntUnary::Extend(Size::B2, Sign::Signed) => SXTH,
            IntUnary::Extend(Size::B1, Sign::Unsigned) => UXTB,
            IntUnary::Extend(Size::B2, Sign::Unsigned) => UXTH,
            IntUnary::Extend(..) => return self.mov(dst, src),
        };
        self.emit(instruction, (dst, src));
    }

    /// The ones in one or two words, added up in ever wider fields. Only the first may be `dst`.
    pub(super) fn count_ones(&mut self, dst: Gpr, words: &[Gpr]) {
        let (other, right) =
            (Self::scratch(), |value, count| Second::shifted(value, Shift::RightUnsigned, count));
        for (&word, sum) in words.iter().zip([dst, *other]) {
            self.load_immediate(SCRATCH, 0x5555_5555);
            self.emit(AND, (SCRATCH, SCRATCH, right(word, 1)));
            self.emit(SUB, (sum, word, SCRATCH.into()));
            // A field of four bits is `4 * high + low`, so three times `high` is too much.
            self.load_immediate(SCRATCH, 0x3333_3333);
            self.emit(AND, (SCRATCH, SCRATCH, right(sum, 2)));
            self.emit(ADD, (SCRATCH, SCRATCH, Second::shifted(SCRATCH, Shift::Left, 1)));
            self.emit(SUB, (sum, sum, SCRATCH.into()));
            self.emit(ADD, (sum, sum, right(sum, 4)));
            self.load_immediate(SCRATCH, 0x0f0f_0f0f);
            self.emit(AND, (sum, sum, SCRATCH.into()));
        }
        if words.len() == 2 {
            self.emit(ADD, (dst, dst, (*other).into()));
        }
        self.emit(ADD, (dst, dst, right(dst, 8)));
        self.emit(ADD, (dst, dst, right(dst, 16)));
        self.emit(UXTB, (dst, dst));
    }
}
