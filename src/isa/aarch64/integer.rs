//! Integer arithmetic.

use super::Assembler;
use super::encoding::*;
use super::labels::Test;
use super::registers::*;
use crate::compiler::*;
use crate::vm::TrapCode;

use Width::{W32, W64};

#[inline(always)]
fn instruction(op: IntBinary) -> Rrr {
    match op {
        IntBinary::Add => ADD,
        IntBinary::Sub => SUB,
        IntBinary::Mul => MUL,
        IntBinary::And => AND,
        IntBinary::Or => ORR,
        IntBinary::Xor => EOR,
    }
}

/// Whether one instruction does `lhs op term`, where `lhs` is this constant or else a register.
#[inline(always)]
pub fn takes_term(op: IntBinary, lhs: Option<i32>, term: Term) -> bool {
    let adds = matches!(op, IntBinary::Add | IntBinary::Sub);
    match (term, lhs) {
        (Term::Shifted(_, Shift::RightUnsigned, _), Some(mask @ 1..)) => {
            op == IntBinary::And && mask.count_ones() == mask.trailing_ones()
        }
        (_, Some(_)) => false,
        (Term::Shifted(_, Shift::RotateLeft | Shift::RotateRight, _), None) => {
            !adds && op != IntBinary::Mul
        }
        (Term::Shifted(..), None) => op != IntBinary::Mul,
        (Term::Extended(..) | Term::Product(..), None) => adds,
    }
}

impl Assembler<'_> {
    #[inline(always)]
    pub(super) fn int_binary(
        &mut self,
        op: IntBinary,
        width: Width,
        dst: Gpr,
        lhs: Gpr,
        rhs: Operand,
    ) {
        match (op, rhs) {
            (_, Operand::Register(rhs)) => self.emit(instruction(op), (width, dst, lhs, rhs)),
            (IntBinary::Add, Operand::Immediate(n)) => {
                self.add_immediate(width, dst, lhs, n.into())
            }
            _ => self.binary_with_other(op, width, dst, lhs, rhs),
        }
    }

    #[inline(never)]
    fn binary_with_other(&mut self, op: IntBinary, width: Width, dst: Gpr, lhs: Gpr, rhs: Operand) {
        use Operand::Immediate;
        match (op, rhs) {
            (IntBinary::Sub, Immediate(n)) => self.add_immediate(width, dst, lhs, -i64::from(n)),
            (IntBinary::Xor, Immediate(-1)) => self.emit(ORN, (width, dst, ZERO, lhs)),
            (IntBinary::And, _) => self.logical((AND, AND_I), width, dst, lhs, rhs),
            (IntBinary::Or, _) => self.logical((ORR, ORR_I), width, dst, lhs, rhs),
            (IntBinary::Xor, _) => self.logical((EOR, EOR_I), width, dst, lhs, rhs),
            (IntBinary::Mul, Immediate(n @ 2..)) if n.count_ones() == 1 => {
                self.shift_by(Shift::Left, width, dst, lhs, n.ilog2());
            }
            (IntBinary::Mul, Immediate(n @ 2..)) if (n - 1).count_ones() == 1 => {
                self.emit(ADD.shifted(Shift::Left, (n - 1).ilog2()), (width, dst, lhs, lhs));
            }
            _ => {
                let rhs = self.in_register(rhs, width, SCRATCH);
                self.emit(instruction(op), (width, dst, lhs, rhs));
            }
        }
    }

    /// `src` may be `SP`. The addend's magnitude has 32 bits.
    #[inline(always)]
    pub(super) fn add_immediate(&mut self, width: Width, dst: Gpr, src: Gpr, addend: i64) {
        match Addend::new(addend.unsigned_abs() as u32) {
            Some(small) => {
                self.emit(if addend < 0 { SUB_I } else { ADD_I }, (width, dst, src, small))
            }
            None => self.add_large(width, dst, src, addend),
        }
    }

    #[inline(never)]
    fn add_large(&mut self, width: Width, dst: Gpr, src: Gpr, addend: i64) {
        let magnitude = addend.unsigned_abs() as u32;
        if let Some(pages) = Addend::new(magnitude & !0xfff) {
            let add = if addend < 0 { SUB_I } else { ADD_I };
            self.emit(add, (width, dst, src, pages));
            return self.emit(add, (width, dst, dst, Addend::of(magnitude & 0xfff)));
        }
        self.load_immediate(width, SCRATCH, addend);
        let add = if src == SP { ADD.extended(Size::B8, Sign::Unsigned, Size::B1) } else { ADD };
        self.emit(add, (width, dst, src, SCRATCH));
    }

    #[inline(always)]
    pub(super) fn logical(
        &mut self,
        (with_register, with_mask): (Rrr, LogicalImmediate),
        width: Width,
        dst: Gpr,
        lhs: Gpr,
        rhs: Operand,
    ) {
        if let Operand::Immediate(bits) = rhs
            && let Some(mask) = BitMask::new(i64::from(bits) as u64, width)
        {
            return self.emit(with_mask, (width, dst, lhs, mask));
        }
        let rhs = self.in_register(rhs, width, SCRATCH);
        self.emit(with_register, (width, dst, lhs, rhs));
    }

    pub(super) fn binary_with_term(
        &mut self,
        op: IntBinary,
        width: Width,
        dst: Gpr,
        lhs: Operand,
        term: Term,
    ) {
        match (lhs, term) {
            (Operand::Immediate(mask), Term::Shifted(value, _, count)) => {
                let last = (u32::from(count) + mask.count_ones()).min(width.bits()) - 1;
                self.emit(UBFM, (width, dst, value, count.into(), last));
            }
            (Operand::Register(lhs), Term::Shifted(value, shift, count)) => {
                let (shift, count) = without_left_rotation(shift, width, count.into());
                self.emit(instruction(op).shifted(shift, count), (width, dst, lhs, value));
            }
            (Operand::Register(lhs), Term::Extended(value, size, sign)) => {
                self.emit(instruction(op).extended(size, sign, Size::B1), (width, dst, lhs, value));
            }
            (Operand::Register(lhs), Term::Product(a, b)) => {
                self.emit(if op == IntBinary::Add { MADD } else { MSUB }, (width, dst, a, b, lhs));
            }
            _ => unreachable!("the term was not taken"),
        }
    }

    #[inline]
    pub(super) fn add_scaled(
        &mut self,
        width: Width,
        dst: Gpr,
        base: Operand,
        index: Gpr,
        scale: Size,
    ) {
        if base == Operand::Immediate(0) {
            return self.shift_by(Shift::Left, width, dst, index, scale as u32);
        }
        let base = self.in_register(base, width, SCRATCH);
        self.emit(ADD.shifted(Shift::Left, scale as u32), (width, dst, base, index));
    }

    pub(super) fn and_not(&mut self, width: Width, dst: Gpr, lhs: Gpr, rhs: Gpr) {
        self.emit(BIC, (width, dst, lhs, rhs));
    }

    #[inline]
    pub(super) fn shift(&mut self, op: Shift, width: Width, dst: Gpr, value: Gpr, count: Operand) {
        let mut count = match count {
            Operand::Immediate(count) => {
                return self.shift_by(op, width, dst, value, count as u32 & (width.bits() - 1));
            }
            _ => self.in_register(count, width, SCRATCH),
        };
        if op == Shift::RotateLeft {
            self.emit(SUB, (width, SCRATCH, ZERO, count));
            count = SCRATCH;
        }
        let instruction = match op {
            Shift::Left => LSLV,
            Shift::RightSigned => ASRV,
            Shift::RightUnsigned => LSRV,
            Shift::RotateLeft | Shift::RotateRight => RORV,
        };
        self.emit(instruction, (width, dst, value, count));
    }

    #[inline(always)]
    pub(super) fn shift_by(&mut self, op: Shift, width: Width, dst: Gpr, value: Gpr, count: u32) {
        let last = width.bits() - 1;
        match without_left_rotation(op, width, count) {
            (Shift::Left, _) => {
                self.emit(UBFM, (width, dst, value, count.wrapping_neg() & last, last - count));
            }
            (Shift::RightSigned, _) => self.emit(SBFM, (width, dst, value, count, last)),
            (Shift::RightUnsigned, _) => self.emit(UBFM, (width, dst, value, count, last)),
            (_, right) => self.emit(EXTR, (width, dst, value, value, right)),
        }
    }

    pub(super) fn int_unary(&mut self, op: IntUnary, width: Width, dst: Gpr, src: Gpr) {
        match op {
            IntUnary::LeadingZeros => self.emit(CLZ, (width, dst, src)),
            IntUnary::TrailingZeros => {
                self.emit(RBIT, (width, dst, src));
                self.emit(CLZ, (width, dst, dst));
            }
            IntUnary::CountOnes => {
                self.float_from_bits(width, FP_SCRATCH, src);
                self.emit(CNT, (Size::B1, FP_SCRATCH, FP_SCRATCH));
                self.emit(ADDV, (Size::B1, FP_SCRATCH, FP_SCRATCH));
                self.float_to_bits(W32, dst, FP_SCRATCH);
            }
            IntUnary::Extend(size, _) if size >= width.size() => self.mov(width, dst, src),
            IntUnary::Extend(Size::B4, Sign::Unsigned) => self.mov(W32, dst, src),
            IntUnary::Extend(size, sign) => {
                let extend = if sign == Sign::Signed { SBFM } else { UBFM };
                self.emit(extend, (width, dst, src, 0, 8 * size.bytes() - 1));
            }
        }
    }

    pub(super) fn divide(
        &mut self,
        (op, sign): (Division, Sign),
        width: Width,
        dst: Gpr,
        [dividend, divisor]: [Gpr; 2],
        allocator: &mut impl Allocator<Self>,
    ) {
        let by_zero = allocator.trap(self, TrapCode::DivisionByZero);
        self.branch_if(Test::Zero { is_zero: true, width, value: divisor }, by_zero);
        if (op, sign) == (Division::Quotient, Sign::Signed) {
            // Only the least number overflows when 1 is subtracted.
            let overflow = allocator.trap(self, TrapCode::IntegerOverflow);
            self.compare(width, divisor, Operand::Immediate(-1));
            self.emit(CCMP, (width, dividend, 1, Cond::EQ));
            self.branch_if(Test::Flags(Cond::VS), overflow);
        }
        let divide = if sign == Sign::Signed { SDIV } else { UDIV };
        match op {
            Division::Quotient => self.emit(divide, (width, dst, dividend, divisor)),
            Division::Remainder => {
                self.emit(divide, (width, SCRATCH, dividend, divisor));
                self.emit(MSUB, (width, dst, SCRATCH, divisor, dividend));
            }
        }
    }

    pub(super) fn multiply_high(&mut self, sign: Sign, dst: Gpr, [lhs, rhs]: [Gpr; 2]) {
        self.emit(if sign == Sign::Signed { SMULH } else { UMULH }, (dst, lhs, rhs));
    }

    pub(super) fn wide_binary(
        &mut self,
        op: WideBinary,
        dst: [Gpr; 2],
        lhs: [Gpr; 2],
        rhs: [Gpr; 2],
    ) {
        let (low, high) = if op == WideBinary::Add { (ADDS, ADC) } else { (SUBS, SBC) };
        self.emit(low, (W64, dst[0], lhs[0], rhs[0]));
        self.emit(high, (W64, dst[1], lhs[1], rhs[1]));
    }
}

/// Instructions rotate only to the right.
#[inline(always)]
fn without_left_rotation(shift: Shift, width: Width, count: u32) -> (Shift, u32) {
    match shift {
        Shift::RotateLeft => (Shift::RotateRight, count.wrapping_neg() & (width.bits() - 1)),
        _ => (shift, count),
    }
}
