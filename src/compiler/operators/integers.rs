//! Integer arithmetic, but for division.

use super::pending::{Linear, Pending};
use crate::compiler::cache_state::VarState;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::ValueKind;

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Pushes a scalar, which stays a constant if its bits fit an immediate.
    #[inline(always)]
    pub fn push_constant(&mut self, kind: ValueKind, bits: i64) {
        match i32::try_from(bits) {
            Ok(bits) => self.values.push_constant(kind, bits),
            Err(_) => {
                let dst = self.result_of(kind, None);
                self.masm.load_constant(dst, bits, kind);
                self.values.push(kind, dst);
            }
        }
    }

    /// Pops two operands. If they may be exchanged, the one that is in a register goes first.
    #[inline(always)]
    fn pop_sources(&mut self, width: Width, commutes: bool) -> (Gpr, Operand) {
        let rhs = self.values.pop_operand(self.masm);
        match rhs {
            Operand::Register(rhs) if commutes => match self.values.pop_operand(self.masm) {
                Operand::Register(lhs) => (lhs, Operand::Register(rhs)),
                lhs => (rhs, lhs),
            },
            Operand::Memory(..) if commutes && let Some(bits) = self.values.pop_constant() => {
                (self.values.in_register(self.masm, rhs, width.int()), Operand::Immediate(bits))
            }
            _ => (self.pop_gp(), rhs),
        }
    }

    #[inline(never)]
    pub fn int_binary(&mut self, op: IntBinary, width: Width) {
        if Self::is_pair(width) {
            return self.pair_binary(op);
        }
        match (op, self.values.peek_constant()) {
            (IntBinary::Add, Some(addend)) => {
                self.values.state.pop_other();
                self.add_any_constant(width, addend);
            }
            (IntBinary::Sub, Some(bits)) if let Some(addend) = bits.checked_neg() => {
                self.values.state.pop_other();
                self.add_any_constant(width, addend);
            }
            (IntBinary::Xor, Some(-1)) => {
                self.values.state.pop_other();
                let value = self.pop_gp();
                self.deliver(Pending::Not { width, value });
            }
            _ => match self.pop_sources(width, op != IntBinary::Sub) {
                (lhs, Operand::Register(rhs)) if M::HAS_TERMS && op == IntBinary::Mul => {
                    self.deliver_term(width, Term::Product(lhs, rhs), Bound::UNKNOWN);
                }
                sources => self.push_binary(op, width, sources, Bound::UNKNOWN),
            },
        }
    }

    #[inline(never)]
    fn deliver_term(&mut self, width: Width, term: Term, bound: Bound) {
        self.deliver(Pending::Term { width, term, bound });
    }

    #[inline(always)]
    pub fn push_term(&mut self, width: Width, term: Term, bound: Bound) {
        match term {
            Term::Shifted(value, op, count) => {
                self.push_shifted(op, width, (value, Operand::Immediate(count.into())), bound);
            }
            Term::Extended(src, size, sign) => {
                self.push_unary(IntUnary::Extend(size, sign), width, src, bound);
            }
            Term::Product(lhs, rhs) => {
                self.push_binary(IntBinary::Mul, width, (lhs, Operand::Register(rhs)), bound);
            }
        }
    }

    /// The other operand is the constant, or else on top of the stack.
    pub fn binary_with_term(
        &mut self,
        op: IntBinary,
        width: Width,
        constant: Option<i32>,
        term: Term,
    ) {
        let (lhs, bound) = match constant {
            Some(mask @ 0..) if op == IntBinary::And => {
                (Operand::Immediate(mask), Bound::at_most(mask as u64, width))
            }
            Some(bits) => (Operand::Immediate(bits), Bound::UNKNOWN),
            None => (Operand::Register(self.pop_gp()), Bound::UNKNOWN),
        };
        let dst = self.result_gp(None);
        self.masm.binary_with_term(op, width, dst, lhs, term);
        self.values.push_bounded(width.int(), dst, bound);
    }

    pub fn binary_with_memory(&mut self, op: IntBinary, width: Width, rhs: Address) {
        let sources = (self.pop_gp(), Operand::Memory(rhs));
        self.push_binary(op, width, sources, Bound::UNKNOWN);
    }

    #[inline(never)]
    pub fn push_binary(
        &mut self,
        op: IntBinary,
        width: Width,
        (lhs, rhs): (Gpr, Operand),
        bound: Bound,
    ) {
        let other = match rhs {
            Operand::Register(rhs) if op != IntBinary::Sub => Some(rhs.into()),
            _ => None,
        };
        let dst = self.result(RegClass::Gp, [Some(lhs.into()), other]).gp();
        self.masm.int_binary(op, width, dst, lhs, rhs);
        self.values.push_bounded(width.int(), dst, bound);
    }

    #[inline(never)]
    fn add_any_constant(&mut self, width: Width, offset: i32) {
        self.add_constant(width, offset);
    }

    #[inline(always)]
    pub fn add_constant(&mut self, width: Width, offset: i32) {
        if offset != 0 {
            let (bound, index) = (self.values.state.top().bound(), self.pop_gp());
            self.deliver(Pending::Linear(Linear { width, index, bound, scale: Size::B1, offset }));
        }
    }

    #[inline(always)]
    pub fn push_linear(&mut self, linear @ Linear { width, index, scale, offset, .. }: Linear) {
        let dst = self.result(RegClass::Gp, [Some(index.into()), None]).gp();
        if scale == Size::B1 {
            self.masm.int_binary(IntBinary::Add, width, dst, index, Operand::Immediate(offset));
        } else {
            self.masm.add_scaled(width, dst, Operand::Immediate(offset), index, scale);
        }
        let is_unknown = linear.bound == Bound::UNKNOWN;
        let bound = if is_unknown { Bound::UNKNOWN } else { self.bound_of(linear) };
        self.values.push_bounded(width.int(), dst, bound);
    }

    /// An index that has been checked stays near its memory while the constants added are few and
    /// small. No chain of additions is longer than the function, since a loop forgets all bounds.
    fn bound_of(&mut self, linear: Linear) -> Bound {
        if let (Bound::IN_MEMORY, Size::B1, Ok(offset)) =
            (linear.bound, linear.scale, u16::try_from(linear.offset))
            && self.drift + u64::from(offset) <= Bound::DRIFT
        {
            self.drift += u64::from(offset);
            return Bound::IN_MEMORY;
        }
        linear.largest().map_or(Bound::UNKNOWN, |largest| Bound::at_most(largest, linear.width))
    }

    /// Adds a scaled index to the top operand.
    pub fn add_scaled(&mut self, Linear { width, index, scale, .. }: Linear) {
        let base = Operand::Register(self.pop_gp());
        let dst = self.result_gp(Some(index));
        self.masm.add_scaled(width, dst, base, index, scale);
        self.values.push(width.int(), dst);
    }

    #[inline(never)]
    pub fn and(&mut self, width: Width) {
        if Self::is_pair(width) {
            return self.pair_binary(IntBinary::And);
        }
        let mut bound = Bound::UNKNOWN;
        if let Some(mask @ 0..) = self.values.peek_constant() {
            let value = self.values.state.stack()[self.values.state.height() - 2];
            if value.bound().fits(mask.trailing_ones()) {
                return self.values.state.pop_other();
            }
            bound = Bound::at_most(mask as u64, width);
        }
        let (lhs, rhs) = self.pop_sources(width, true);
        self.deliver(Pending::And { width, lhs, rhs, bound });
    }

    pub fn and_not(&mut self, width: Width, complemented: Gpr) {
        let lhs = self.pop_gp();
        let dst = self.result(RegClass::Gp, [Some(complemented.into()), Some(lhs.into())]).gp();
        self.masm.and_not(width, dst, lhs, complemented);
        self.values.push(width.int(), dst);
    }

    #[inline(never)]
    pub fn keep_low_half(&mut self) {
        if !self.values.state.top().bound().fits(32) {
            let extend = IntUnary::Extend(Size::B4, Sign::Unsigned);
            self.bounded_unary(extend, Width::W64, Bound::bits(32, Width::W64));
        }
    }

    #[inline(never)]
    pub fn shift(&mut self, op: Shift, width: Width) {
        if Self::is_pair(width) {
            return self.pair_shift(op);
        }
        let count = match self.values.pop_constant() {
            Some(count) => Operand::Immediate(count & (width.bits() as i32 - 1)),
            None => Operand::Register(self.pop_gp()),
        };
        let (bound, value) = (self.values.state.top().bound(), self.pop_gp());
        let bound = match (op, count) {
            (Shift::Left, Operand::Immediate(log2 @ 1..=3)) => {
                let scale = Size::from_log2(log2 as u32);
                let linear = Linear { width, index: value, bound, scale, offset: 0 };
                return self.deliver(Pending::Linear(linear));
            }
            (Shift::RightUnsigned, Operand::Immediate(count)) => {
                bound.shifted_right(count as u32, width)
            }
            _ => Bound::UNKNOWN,
        };
        match count {
            Operand::Immediate(count) if M::HAS_TERMS => {
                self.deliver_term(width, Term::Shifted(value, op, count as u8), bound);
            }
            _ => self.push_shifted(op, width, (value, count), bound),
        }
    }

    #[inline(always)]
    fn push_shifted(
        &mut self,
        op: Shift,
        width: Width,
        (value, count): (Gpr, Operand),
        bound: Bound,
    ) {
        let dst = self.result_gp(Some(value));
        self.masm.shift(op, width, dst, value, count, self.values);
        self.values.push_bounded(width.int(), dst, bound);
    }

    pub fn int_unary(&mut self, op: IntUnary, width: Width) {
        if Self::is_pair(width) {
            return self.pair_unary(op);
        }
        let is_count = !matches!(op, IntUnary::Extend(..));
        let bound = if is_count { Bound::at_most(64, width) } else { Bound::UNKNOWN };
        self.bounded_unary(op, width, bound);
    }

    fn bounded_unary(&mut self, op: IntUnary, width: Width, bound: Bound) {
        let src = self.pop_gp();
        match op {
            IntUnary::Extend(size, sign) if M::HAS_TERMS && size < width.size() => {
                self.deliver_term(width, Term::Extended(src, size, sign), bound);
            }
            _ => self.push_unary(op, width, src, bound),
        }
    }

    fn push_unary(&mut self, op: IntUnary, width: Width, src: Gpr, bound: Bound) {
        let dst = self.result_gp(Some(src));
        self.masm.int_unary(op, width, dst, src, self.values);
        self.values.push_bounded(width.int(), dst, bound);
    }

    #[inline(never)]
    pub fn wrap(&mut self) {
        let bound = self.values.state.top().bound();
        if let Some(bits) = self.values.pop_constant() {
            self.values.push_constant(ValueKind::I32, bits);
        } else if M::IS_NARROW {
            self.low_half(bound);
        } else if bound.fits(31) || bound.fits(32) && M::I32_EXTENSION == Sign::Unsigned {
            let register = self.pop_gp();
            let bound = if bound.fits(31) { bound } else { Bound::UNKNOWN };
            self.values.push_bounded(ValueKind::I32, register, bound);
        } else {
            self.int_unary(IntUnary::Extend(Size::B4, M::I32_EXTENSION), Width::W32);
        }
    }

    /// The extension that the target's i32 registers have already takes no instruction.
    #[inline(never)]
    pub fn extend(&mut self, sign: Sign) {
        let top = *self.values.state.top();
        let bound = match sign {
            Sign::Signed if top.bound().fits(31) => top.bound(),
            Sign::Signed => Bound::UNKNOWN,
            Sign::Unsigned => top.bound().min(Bound::bits(32, Width::W64)),
        };
        match top {
            VarState::Constant { bits, .. } if sign == Sign::Signed || bits >= 0 => {
                self.values.state.pop();
                self.values.push_constant(ValueKind::I64, bits);
            }
            _ if M::IS_NARROW => self.extend_to_pair(sign, bound),
            _ if sign == M::I32_EXTENSION || bound.fits(31) => {
                let register = self.pop_index(Width::W32);
                self.values.push_bounded(ValueKind::I64, register, bound);
            }
            _ => self.bounded_unary(IntUnary::Extend(Size::B4, sign), Width::W64, bound),
        }
    }

    pub fn wide_binary(&mut self, op: WideBinary) {
        if M::IS_NARROW {
            return self.wide_binary_on_pairs(op);
        }
        let [rhs_high, rhs_low, lhs_high, lhs_low] = [(); 4].map(|()| self.pop_gp());
        let dst = [self.temp_gp(), self.temp_gp()];
        self.masm.wide_binary(op, dst, [lhs_low, lhs_high], [rhs_low, rhs_high]);
        dst.into_iter().for_each(|half| self.values.push(ValueKind::I64, half));
    }

    pub fn wide_multiply(&mut self, sign: Sign) {
        if M::IS_NARROW {
            return self.wide_multiply_on_pairs(sign);
        }
        let (rhs, lhs) = (self.pop_gp(), self.pop_gp());
        let (low, high) = (self.temp_gp(), self.temp_gp());
        self.masm.int_binary(IntBinary::Mul, Width::W64, low, lhs, Operand::Register(rhs));
        self.values.push(ValueKind::I64, low);
        self.masm.multiply_high(sign, high, [lhs, rhs], self.values);
        self.values.push(ValueKind::I64, high);
    }
}
