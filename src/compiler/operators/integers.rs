//! Integer arithmetic, but for division.

use crate::compiler::cache_state::VarState;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::ValueKind;

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Pushes a scalar, which stays a constant if its bits fit an immediate.
    #[inline(always)]
    pub fn constant(&mut self, kind: ValueKind, bits: i64) {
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
        let commutes = op != IntBinary::Sub;
        let (lhs, rhs) = self.pop_sources(width, commutes);
        let other = match rhs {
            Operand::Register(rhs) if commutes => Some(rhs.into()),
            _ => None,
        };
        let dst = self.result(RegClass::Gp, [Some(lhs.into()), other]).gp();
        self.masm.int_binary(op, width, dst, lhs, rhs);
        self.values.push(width.int(), dst);
    }

    /// Adding a constant is the commonest arithmetic by far, so it has a path of its own.
    #[inline(always)]
    pub fn i32_const(&mut self) {
        let bits = self.reader.i32();
        if !self.reader.take(opcode::I32_ADD) {
            self.values.push_constant(ValueKind::I32, bits);
        } else if bits != 0 {
            let lhs = self.pop_gp();
            let dst = self.result(RegClass::Gp, [Some(lhs.into()), None]).gp();
            self.masm.int_binary(IntBinary::Add, Width::W32, dst, lhs, Operand::Immediate(bits));
            self.values.push(ValueKind::I32, dst);
        }
    }

    /// An `and` whose result is only tested needs no register.
    #[inline(never)]
    pub fn and(&mut self, width: Width) {
        let is_zero = width == Width::W64 && self.reader.take(opcode::I64_EQZ);
        if is_zero || width == Width::W32 && self.is_tested_next() {
            let (lhs, rhs) = self.pop_sources(width, true);
            self.consume(Condition::Mask { is_zero, width, lhs, rhs });
        } else {
            self.int_binary(IntBinary::And, width);
        }
    }

    #[inline(never)]
    pub fn shift(&mut self, op: Shift, width: Width) {
        let count = match self.values.pop_constant() {
            Some(count) => Operand::Immediate(count),
            None => Operand::Register(self.pop_gp()),
        };
        let value = self.pop_gp();
        let add = if width == Width::W32 { opcode::I32_ADD } else { opcode::I64_ADD };
        if let (Shift::Left, Operand::Immediate(log2 @ 1..=3)) = (op, count)
            && self.reader.peek() == add
            && self.values.peek_constant().is_none()
        {
            self.reader.byte();
            let base = self.pop_gp();
            let dst = self.result_gp(Some(value));
            self.masm.add_scaled(width, dst, base, value, Size::from_log2(log2 as u32));
            return self.values.push(width.int(), dst);
        }
        let dst = self.result_gp(Some(value));
        self.masm.shift(op, width, dst, value, count, self.values);
        self.values.push(width.int(), dst);
    }

    pub fn int_unary(&mut self, op: IntUnary, width: Width) {
        let src = self.pop_gp();
        let dst = self.result_gp(Some(src));
        self.masm.int_unary(op, width, dst, src, self.values);
        self.values.push(width.int(), dst);
    }

    #[inline(never)]
    pub fn wrap(&mut self) {
        match self.values.pop_constant() {
            Some(bits) => self.values.push_constant(ValueKind::I32, bits),
            None => self.int_unary(IntUnary::Extend(Size::B4, M::I32_EXTENSION), Width::W32),
        }
    }

    /// The extension that the target's i32 registers have already takes no instruction.
    #[inline(never)]
    pub fn extend(&mut self, sign: Sign) {
        match *self.values.state.top() {
            VarState::Constant { bits, .. } if sign == Sign::Signed || bits >= 0 => {
                self.values.state.pop();
                self.values.push_constant(ValueKind::I64, bits);
            }
            _ if sign == M::I32_EXTENSION => {
                let register = self.pop_index(Width::W32);
                self.values.push(ValueKind::I64, register);
            }
            _ => self.int_unary(IntUnary::Extend(Size::B4, sign), Width::W64),
        }
    }

    pub fn wide_binary(&mut self, op: WideBinary) {
        let [rhs_high, rhs_low, lhs_high, lhs_low] = [(); 4].map(|()| self.pop_gp());
        let dst = [self.temp_gp(), self.temp_gp()];
        self.masm.wide_binary(op, dst, [lhs_low, lhs_high], [rhs_low, rhs_high]);
        dst.into_iter().for_each(|half| self.values.push(ValueKind::I64, half));
    }

    pub fn wide_multiply(&mut self, sign: Sign) {
        let (rhs, lhs) = (self.pop_gp(), self.pop_gp());
        let (low, high) = (self.temp_gp(), self.temp_gp());
        self.masm.int_binary(IntBinary::Mul, Width::W64, low, lhs, Operand::Register(rhs));
        self.values.push(ValueKind::I64, low);
        self.masm.multiply_high(sign, high, [lhs, rhs], self.values);
        self.values.push(ValueKind::I64, high);
    }
}
