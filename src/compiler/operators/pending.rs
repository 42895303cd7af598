//! Operands that wait for the next operator, in case it can take them as they are.
//!
//! An operator whose result may need no register of its own describes it, and emits nothing. If the
//! operators that follow can use the description, they are compiled with it. If not, it is *forced*:
//! computed into a register and pushed. Either way it is gone before the next dispatch, and until then
//! its registers are locked.

use crate::compiler::function::FunctionCompiler;
use crate::compiler::opcode::*;
use crate::compiler::reader::CONTINUES;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::ValueKind;

use Width::{W32, W64};

#[derive(Clone, Copy)]
pub enum Pending {
    Constant {
        kind: ValueKind,
        bits: i64,
    },
    /// The i32 1 if it holds, and 0 if not.
    Condition(Condition),
    /// A whole scalar in guest memory.
    Load {
        from: Address,
        kind: ValueKind,
    },
    Linear(Linear),
    And {
        width: Width,
        lhs: Gpr,
        rhs: Operand,
        bound: Bound,
    },
    Not {
        width: Width,
        value: Gpr,
    },
    Term {
        width: Width,
        term: Term,
        bound: Bound,
    },
}

/// `index * scale + offset`, wrapping at `width`. `bound` is the index's.
#[derive(Clone, Copy)]
pub struct Linear {
    pub width: Width,
    pub index: Gpr,
    pub bound: Bound,
    pub scale: Size,
    pub offset: i32,
}

impl Linear {
    /// The largest that it can be, if it is known not to wrap.
    #[inline(always)]
    pub fn largest(&self) -> Option<u64> {
        let index = self.bound.largest().filter(|&index| index <= u32::MAX.into())?;
        let sum = (index << self.scale as u32) + u64::try_from(self.offset).ok()?;
        (self.width == W64 || sum <= u32::MAX.into()).then_some(sum)
    }
}

/// An operator with two operands, either of which may be in memory.
#[derive(Clone, Copy)]
enum Consumer {
    Int(IntBinary),
    Compare(IntCompare),
    Float(FloatBinary),
}

impl Consumer {
    /// The one with this opcode, if its operands are of this kind.
    #[inline(always)]
    fn of(opcode: u8, kind: ValueKind) -> Option<Self> {
        use IntCompare::*;
        use ValueKind::{F32, F64, I32, I64};
        const COMPARISONS: [IntCompare; 10] = [Eq, Ne, LtS, LtU, GtS, GtU, LeS, LeU, GeS, GeU];
        let comparison = |first: u8| Self::Compare(COMPARISONS[usize::from(opcode - first)]);
        Some(match (kind, opcode) {
            (I32, I32_EQ..=I32_GE_U) => comparison(I32_EQ),
            (I64, I64_EQ..=I64_GE_U) => comparison(I64_EQ),
            (I32, I32_ADD) | (I64, I64_ADD) => Self::Int(IntBinary::Add),
            (I32, I32_SUB) | (I64, I64_SUB) => Self::Int(IntBinary::Sub),
            (I32, I32_MUL) | (I64, I64_MUL) => Self::Int(IntBinary::Mul),
            (I32, I32_AND) | (I64, I64_AND) => Self::Int(IntBinary::And),
            (I32, I32_OR) | (I64, I64_OR) => Self::Int(IntBinary::Or),
            (I32, I32_XOR) | (I64, I64_XOR) => Self::Int(IntBinary::Xor),
            (F32, F32_ADD) | (F64, F64_ADD) => Self::Float(FloatBinary::Add),
            (F32, F32_SUB) | (F64, F64_SUB) => Self::Float(FloatBinary::Sub),
            (F32, F32_MUL) | (F64, F64_MUL) => Self::Float(FloatBinary::Mul),
            (F32, F32_DIV) | (F64, F64_DIV) => Self::Float(FloatBinary::Div),
            (F32, F32_MIN) | (F64, F64_MIN) => Self::Float(FloatBinary::Min),
            (F32, F32_MAX) | (F64, F64_MAX) => Self::Float(FloatBinary::Max),
            _ => return None,
        })
    }

    /// The one that gives the same with its operands exchanged.
    #[inline(always)]
    fn swapped(self) -> Option<Self> {
        match self {
            Self::Compare(compare) => Some(Self::Compare(compare.swapped())),
            Self::Int(IntBinary::Sub) | Self::Float(FloatBinary::Sub | FloatBinary::Div) => None,
            _ => Some(self),
        }
    }
}

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Ends an operator whose result is pending.
    #[inline(always)]
    pub fn deliver(&mut self, mut pending: Pending) {
        let is_taken = match &mut pending {
            &mut Pending::Constant { kind, bits } => self.offer_constant(kind, bits),
            Pending::Condition(condition) => self.offer_condition(condition),
            &mut Pending::Load { from, kind } => self.offer_load(from, kind),
            Pending::Linear(linear) => self.offer_linear(linear),
            &mut Pending::And { width, lhs, rhs, .. } => self.offer_and(width, lhs, rhs),
            &mut Pending::Not { width, value } => self.offer_not(width, value),
            &mut Pending::Term { width, term, .. } => self.offer_term(width, term),
        };
        if !is_taken {
            self.force(pending);
        }
    }

    #[inline(always)]
    fn force(&mut self, pending: Pending) {
        match pending {
            Pending::Constant { kind, bits } => self.push_constant(kind, bits),
            Pending::Condition(condition) => self.push_truth(condition),
            Pending::Load { from, kind } => self.push_loaded(from, kind),
            Pending::Linear(linear) => self.push_linear(linear),
            Pending::And { width, lhs, rhs, bound } => {
                self.push_binary(IntBinary::And, width, (lhs, rhs), bound);
            }
            Pending::Not { width, value } => {
                let sources = (value, Operand::Immediate(-1));
                self.push_binary(IntBinary::Xor, width, sources, Bound::UNKNOWN);
            }
            Pending::Term { width, term, bound } => self.push_term(width, term, bound),
        }
    }

    #[inline(always)]
    fn offer_constant(&mut self, kind: ValueKind, bits: i64) -> bool {
        match (kind, self.reader.peek()) {
            // This is the commonest arithmetic by far, so it is worth saving a dispatch.
            (ValueKind::I32, I32_ADD) => {
                self.reader.byte();
                self.add_constant(W32, bits as i32);
            }
            (ValueKind::I64, opcode) if M::IS_NARROW => {
                let Some(Consumer::Int(op)) = Consumer::of(opcode, kind) else { return false };
                self.reader.byte();
                self.pair_binary_with(op, bits.into());
            }
            (ValueKind::I64, I64_AND) if bits == i64::from(u32::MAX) => {
                self.reader.byte();
                self.keep_low_half();
            }
            (ValueKind::F64, opcode)
                if !self.has_soft_floats()
                    && let Some(Consumer::Float(op)) = Consumer::of(opcode, kind) =>
            {
                self.reader.byte();
                self.float_binary_with(op, W64, FloatOperand::Constant(bits as u64));
            }
            _ => return false,
        }
        true
    }

    #[inline(always)]
    fn offer_condition(&mut self, condition: &mut Condition) -> bool {
        while self.reader.take(I32_EQZ) {
            *condition = condition.negated();
        }
        if self.reader.take(BR_IF) {
            let depth = self.reader.u32();
            self.branch_if(*condition, depth);
        } else if self.reader.take(IF) {
            self.if_(*condition);
        } else if self.reader.take(SELECT) {
            self.select(*condition);
        } else {
            return false;
        }
        true
    }

    #[inline(always)]
    fn offer_and(&mut self, width: Width, lhs: Gpr, rhs: Operand) -> bool {
        let is_zero = width == W64 && self.reader.take(I64_EQZ);
        let is_tested = is_zero || width == W32 && self.is_tested_next();
        if is_tested {
            self.deliver_condition(Condition::Mask { is_zero, width, lhs, rhs });
        }
        is_tested
    }

    /// Whether the next operator takes an i32 only for its truth.
    #[inline(always)]
    pub fn is_tested_next(&self) -> bool {
        matches!(self.reader.peek(), I32_EQZ | BR_IF | IF | SELECT)
    }

    /// Comparisons are too many to have a copy of [`deliver`](Self::deliver) each.
    #[inline(never)]
    pub fn deliver_condition(&mut self, condition: Condition) {
        self.deliver(Pending::Condition(condition));
    }

    fn offer_not(&mut self, width: Width, value: Gpr) -> bool {
        let and = if width == W32 { I32_AND } else { I64_AND };
        if matches!(*self.reader.rest(), [LOCAL_GET, ..CONTINUES, next, ..] if next == and) {
            self.reader.byte();
            self.get_local_for_pending();
        }
        let is_taken = self.reader.take(and);
        if is_taken {
            self.and_not(width, value);
        }
        is_taken
    }

    /// A scaled index takes in an addition, and one that cannot wrap becomes a load's address.
    #[inline(always)]
    fn offer_linear(&mut self, linear: &mut Linear) -> bool {
        if linear.scale > Size::B1 {
            let (constant, add) =
                if linear.width == W32 { (I32_CONST, I32_ADD) } else { (I64_CONST, I64_ADD) };
            let mut ahead = self.reader.clone();
            if ahead.take(add) {
                self.reader = ahead;
                let Some(offset) = self.values.pop_constant() else {
                    self.add_scaled(*linear);
                    return true;
                };
                linear.offset = offset;
            } else if ahead.take(constant)
                && let Ok(offset) = ahead.i64().try_into()
                && ahead.take(add)
            {
                (self.reader, linear.offset) = (ahead, offset);
            }
        }
        if M::HAS_TERMS && linear.scale > Size::B1 && linear.offset == 0 {
            let term = Term::Shifted(linear.index, Shift::Left, linear.scale as u8);
            if self.offer_term(linear.width, term) {
                return true;
            }
        }
        linear.bound < Bound::IN_MEMORY
            && matches!(self.reader.peek(), I32_LOAD..=I64_LOAD32_U)
            && self.load_from_table(*linear)
    }

    /// A term is the right operand of the next operator, or the left one of an operator that commutes
    /// and has a local or a constant on its right.
    #[inline(never)]
    fn offer_term(&mut self, width: Width, term: Term) -> bool {
        let (mut ahead, mut constant) = (self.reader.clone(), None);
        let first = ahead.peek();
        match first {
            LOCAL_GET => _ = ahead.skip_operator(),
            I32_CONST | I64_CONST => {
                ahead.byte();
                let Ok(bits) = ahead.i64().try_into() else { return false };
                constant = Some(bits);
            }
            _ => {}
        }
        let is_left = matches!(first, LOCAL_GET | I32_CONST | I64_CONST);
        let Some(Consumer::Int(op)) = Consumer::of(ahead.byte(), width.int()) else { return false };
        let constant = if is_left { constant } else { self.values.peek_constant() };
        if is_left && op == IntBinary::Sub || !M::takes_term(op, constant, term) {
            return false;
        }
        if first == LOCAL_GET {
            self.reader.byte();
            self.get_local_for_pending();
        } else if !is_left && constant.is_some() {
            self.values.state.pop_other();
        }
        self.reader = ahead;
        self.binary_with_term(op, width, constant, term);
        true
    }

    #[inline(always)]
    fn offer_load(&mut self, from: Address, kind: ValueKind) -> bool {
        let may_take = |opcode| matches!(opcode, I32_EQ..=I64_GE_U | I32_ADD..=F64_MAX);
        M::HAS_MEMORY_OPERANDS
            && match *self.reader.rest() {
                [LOCAL_GET | I32_CONST | I64_CONST, ..CONTINUES, opcode, ..] => {
                    may_take(opcode) && self.offer_left_operand(from, kind, opcode)
                }
                [opcode, ..] => may_take(opcode) && self.offer_right_operand(from, kind, opcode),
                [] => false,
            }
    }

    #[inline(never)]
    fn offer_right_operand(&mut self, from: Address, kind: ValueKind, opcode: u8) -> bool {
        let Some(consumer) = Consumer::of(opcode, kind) else { return false };
        if self.values.peek_constant().is_some() {
            return false;
        }
        self.reader.byte();
        let height = self.values.state.height() - 1;
        match consumer.swapped() {
            Some(Consumer::Int(op)) if self.stores_back(op, from, kind, (0, height)) => {
                self.update(op, Width::of(kind), from);
            }
            _ => self.consume(consumer, from, kind),
        }
        true
    }

    /// The right operand is a local or a constant, written in two bytes.
    #[inline(never)]
    fn offer_left_operand(&mut self, from: Address, kind: ValueKind, opcode: u8) -> bool {
        let Some(consumer) = Consumer::of(opcode, kind) else { return false };
        let (is_local, height) = (self.reader.peek() == LOCAL_GET, self.values.state.height());
        let update = match consumer {
            Consumer::Int(op) if self.stores_back(op, from, kind, (3, height)) => Some(op),
            _ => None,
        };
        let swapped = consumer.swapped().filter(|_| is_local);
        if update.is_none() && swapped.is_none() {
            return false;
        }
        self.reader.byte();
        if is_local {
            self.get_local_for_pending();
        } else {
            self.values.push_constant(kind, self.reader.i32());
        }
        self.reader.byte();
        match (update, swapped) {
            (Some(op), _) => self.update(op, Width::of(kind), from),
            (None, swapped) => self.consume(swapped.unwrap_or(consumer), from, kind),
        }
        true
    }

    #[inline(never)]
    fn get_local_for_pending(&mut self) {
        self.local_get();
    }

    fn consume(&mut self, consumer: Consumer, rhs: Address, kind: ValueKind) {
        let width = Width::of(kind);
        match consumer {
            Consumer::Int(op) => self.binary_with_memory(op, width, rhs),
            Consumer::Compare(compare) => self.compare_with(compare, width, Operand::Memory(rhs)),
            Consumer::Float(op) => self.float_binary_with(op, width, FloatOperand::Memory(rhs)),
        }
    }

    /// Whether the operator so many bytes ahead stores the result of `op` where the load read, given
    /// that its index is the operand just below `height`.
    fn stores_back(
        &self,
        op: IntBinary,
        target: Address,
        kind: ValueKind,
        (bytes, height): (u32, usize),
    ) -> bool {
        let mut ahead = self.reader.clone();
        ahead.seek(ahead.position() + bytes);
        op != IntBinary::Mul
            && ahead.take(if kind == ValueKind::I32 { I32_STORE } else { I64_STORE })
            && self.guarded_address(ahead.memory_operand(), height - 1) == Some(target)
    }
}
