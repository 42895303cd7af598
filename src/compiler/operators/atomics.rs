//! The operators of the threads proposal.

use crate::compiler::function::FunctionCompiler;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::{Builtin, TrapCode, ValueKind};

use Width::{W32, W64};

const NOTIFY: u32 = 0x00;
const WAIT32: u32 = 0x01;
const WAIT64: u32 = 0x02;
const FENCE: u32 = 0x03;

/// From here on, each operation has one opcode for each of [`SHAPES`].
const FIRST_ACCESS: u32 = 0x10;
const SHAPES: [(Width, Size); 7] = [
    (W32, Size::B4),
    (W64, Size::B8),
    (W32, Size::B1),
    (W32, Size::B2),
    (W64, Size::B1),
    (W64, Size::B2),
    (W64, Size::B4),
];

#[derive(Clone, Copy)]
enum Operation {
    Load,
    Store,
    Update(AtomicUpdate),
    CompareExchange,
}

const OPERATIONS: [Operation; 9] = [
    Operation::Load,
    Operation::Store,
    Operation::Update(AtomicUpdate::Add),
    Operation::Update(AtomicUpdate::Sub),
    Operation::Update(AtomicUpdate::And),
    Operation::Update(AtomicUpdate::Or),
    Operation::Update(AtomicUpdate::Xor),
    Operation::Update(AtomicUpdate::Exchange),
    Operation::CompareExchange,
];

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    #[inline(never)]
    pub fn atomic(&mut self) {
        match self.reader.u32() {
            NOTIFY => self.wait_or_notify(Builtin::AtomicNotify),
            WAIT32 => self.wait_or_notify(Builtin::AtomicWait32),
            WAIT64 => self.wait_or_notify(Builtin::AtomicWait64),
            FENCE => {
                self.reader.byte();
                self.masm.fence();
            }
            opcode => {
                let number = (opcode - FIRST_ACCESS) as usize;
                self.atomic_access(
                    OPERATIONS[number / SHAPES.len()],
                    SHAPES[number % SHAPES.len()],
                );
            }
        }
    }

    fn wait_or_notify(&mut self, builtin: Builtin) {
        let operand = self.reader.memory_operand();
        self.push_constant(ValueKind::I64, operand.offset as i64);
        self.builtin(builtin, &[operand.memory], Some(ValueKind::I32));
    }

    fn atomic_access(&mut self, operation: Operation, (width, size): (Width, Size)) {
        if M::IS_NARROW && size == Size::B8 {
            return self.atomic_access_to_pair(operation);
        }
        let dst = match operation {
            Operation::Load => {
                let (access, dst) = self.pop_atomic_access(width, size);
                self.masm.atomic_load(access, dst);
                dst
            }
            Operation::Store => {
                let value = self.pop_low_word();
                let (access, _) = self.pop_atomic_access(width, size);
                return self.masm.atomic_store(access, value);
            }
            Operation::Update(op) => {
                let operand = self.pop_low_word();
                let (access, dst) = self.pop_atomic_access(width, size);
                self.masm.atomic_update(op, access, dst, operand, self.values);
                dst
            }
            Operation::CompareExchange => {
                let (replacement, expected) = (self.pop_low_word(), self.pop_low_word());
                let (access, dst) = self.pop_atomic_access(width, size);
                self.masm.atomic_compare_exchange(access, dst, expected, replacement, self.values);
                dst
            }
        };
        self.push_word(width, dst);
    }

    fn atomic_access_to_pair(&mut self, operation: Operation) {
        let op = match operation {
            Operation::Load => PairAtomic::Load,
            Operation::Store => PairAtomic::Update(AtomicUpdate::Exchange, self.pop_pair()),
            Operation::Update(op) => PairAtomic::Update(op, self.pop_pair()),
            Operation::CompareExchange => PairAtomic::CompareExchange {
                replacement: self.pop_pair(),
                expected: self.pop_pair(),
            },
        };
        let (AtomicAccess { address, .. }, low) = self.pop_atomic_access(W64, Size::B8);
        let dst = [low, self.temp_gp()];
        self.masm.narrow(NarrowOp::Atomic { op, address, dst }, self.values);
        if !matches!(operation, Operation::Store) {
            self.values.push(ValueKind::I64, dst);
        }
    }

    /// Checks the alignment, and then the bounds. Also gives a register for the result.
    fn pop_atomic_access(&mut self, width: Width, size: Size) -> (AtomicAccess, Gpr) {
        let operand = self.reader.memory_operand();
        self.narrow_index();
        let (mut sum, dst) = (self.peek_gp(), self.temp_gp());
        if size > Size::B1 {
            let mask = size.bytes() as i32 - 1;
            if let low_bits @ 1.. = operand.offset as i32 & mask {
                self.masm.int_binary(
                    IntBinary::Add,
                    M::POINTER,
                    dst,
                    sum,
                    Operand::Immediate(low_bits),
                );
                sum = dst;
            }
            let rhs = Operand::Immediate(mask);
            self.trap_if(
                Condition::Mask { is_zero: false, width: M::POINTER, lhs: sum, rhs },
                TrapCode::UnalignedAtomic,
            );
        }
        (AtomicAccess { size, width, address: self.pop_address(operand, size.bytes()) }, dst)
    }
}
