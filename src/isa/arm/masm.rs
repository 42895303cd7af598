//! The [`MacroAssembler`] trait, whose methods are written in the file of their family.
//!
//! Every integer operation that reaches them has 32 bits.

use std::ops::Range;

use super::encoding::*;
use super::{Assembler, cpu, integer, registers};
use crate::compiler::*;
use crate::isa::forward::forward;
use crate::vm::{TrapCode, ValueKind};

impl MacroAssembler for Assembler<'_> {
    const CONTEXT: Gpr = registers::CONTEXT;
    const MEMORY_BASE: Gpr = registers::MEMORY_BASE;
    const FUEL: Option<Gpr> = None;
    const CALLEE: Gpr = registers::CALLEE;
    const CALL_OPERAND: Gpr = registers::CALL_OPERAND;
    const CALL_TEMP: Gpr = registers::CALL_TEMP;
    const SLOT_BASE: SlotBase = SlotBase::FramePointer(registers::FP);
    const POINTER: Width = Width::W32;
    const I32_EXTENSION: Sign = Sign::Unsigned;
    const HAS_MEMORY_OPERANDS: bool = false;
    const HAS_TERMS: bool = true;
    const INLINE_BULK_BYTES: i32 = 64;

    #[inline(always)]
    fn registers(&self) -> &'static RegisterModel {
        match (self.has(cpu::NEON), self.has(cpu::VFP)) {
            (true, _) => &registers::WITH_NEON,
            (_, true) => &registers::WITH_VFP,
            _ => &registers::WITHOUT_FPU,
        }
    }

    fn register_name(register: LiftoffRegister) -> String {
        registers::register_name(register)
    }

    fn scratch_like(register: LiftoffRegister) -> LiftoffRegister {
        if register.is(RegClass::Gp) {
            registers::SCRATCH.into()
        } else {
            registers::FP_SCRATCH.into()
        }
    }

    #[inline(always)]
    fn code(&self) -> &CodeBuffer<'_> {
        &self.code
    }

    fn data_ranges(&self) -> &[Range<u32>] {
        &self.buffers.data
    }

    fn label_offset(&self, label: Label) -> u32 {
        self.buffers.labels.offset(label)
    }

    /// No gain from padding has been measured.
    fn align_loop(&mut self, _: u32) {}

    fn jump(&mut self, to: Destination) {
        self.branch_if(Cond::ALWAYS, to.label);
    }

    fn branch(&mut self, condition: Condition, to: Destination) {
        let cond = self.evaluate(condition);
        self.branch_if(cond, to.label);
    }

    fn trap(&mut self, code: TrapCode) {
        self.trap_if(Cond::ALWAYS, code);
    }

    #[inline(always)]
    fn takes_term(op: IntBinary, lhs: Option<i32>, term: Term) -> bool {
        integer::takes_term(op, lhs, term)
    }

    fn divides(&self) -> bool {
        self.has(cpu::DIVISION)
    }

    fn wide_binary(&mut self, op: WideBinary, dst: Pair, lhs: Pair, rhs: Pair) {
        let op = if op == WideBinary::Add { IntBinary::Add } else { IntBinary::Sub };
        self.pair_binary(op, dst, lhs, PairOperand::Register(rhs));
    }

    #[inline(always)]
    fn narrow(&mut self, op: NarrowOp, allocator: &mut impl Allocator<Self>) {
        match op {
            NarrowOp::Binary { op, dst, lhs, rhs } => self.pair_binary(op, dst, lhs, rhs),
            NarrowOp::Shift { op, dst, value, count } => self.pair_shift(op, dst, value, count),
            NarrowOp::Count { op, dst, src } => self.count_pair(op, dst, src),
            NarrowOp::Product { dst: [low, high], factors: [a, b] } => {
                self.emit(UMULL, (low, high, a, b))
            }
            NarrowOp::DoubleToBits { dst: [low, high], src } => {
                self.emit(VMOV_FROM_DOUBLE, (low, high, src))
            }
            NarrowOp::DoubleFromBits { dst, src: [low, high] } => {
                self.emit(VMOV_TO_DOUBLE, (dst, low, high))
            }
            NarrowOp::Atomic { op, address, dst } => self.atomic_pair(op, address, dst, allocator),
            NarrowOp::CheckAccess { index, end, length, minimum } => {
                self.check_access(index, end, length, minimum)
            }
            NarrowOp::Spend { counter, units } => self.spend(counter, units),
        }
    }

    forward! {
        fn enter_frame(check_stack: bool, end: Distance);
        fn check_stack(overflow: Destination);
        fn reset_stack_pointer();
        fn return_to_caller();
        fn finish(slot_bytes: u32) -> bool;
        fn new_label() -> Label;
        fn bind(label: Label);
        fn jump_table(index: Gpr, temp: Gpr, targets: &[Label]);
        fn call(callee: Callee) -> u32;
        fn tail_call(callee: Callee) -> u32;
        fn call_stub(pointer: Address);
        fn move_register(dst: LiftoffRegister, src: LiftoffRegister);
        fn load_constant(dst: LiftoffRegister, bits: i64, kind: ValueKind);
        fn load(dst: LiftoffRegister, from: Address, kind: ValueKind);
        fn store(to: Address, src: LiftoffRegister, kind: ValueKind);
        fn copy(to: Address, from: Address, kind: ValueKind);
        fn load_narrow(dst: Gpr, from: Address, size: Size, sign: Sign, width: Width);
        fn store_int(to: Address, src: Operand, size: Size);
        fn binary_with_term(op: IntBinary, width: Width, dst: Gpr, lhs: Operand, term: Term);
        fn int_binary(op: IntBinary, width: Width, dst: Gpr, lhs: Gpr, rhs: Operand);
        fn add_scaled(width: Width, dst: Gpr, base: Operand, index: Gpr, scale: Size);
        fn and_not(width: Width, dst: Gpr, lhs: Gpr, rhs: Gpr);
        fn shift(op: Shift, width: Width, dst: Gpr, value: Gpr, count: Operand) - allocator;
        fn divide(op: (Division, Sign), width: Width, dst: Gpr, operands: [Gpr; 2]) - allocator;
        fn int_unary(op: IntUnary, width: Width, dst: Gpr, src: Gpr) - allocator;
        fn multiply_high(sign: Sign, dst: Gpr, operands: [Gpr; 2]) - allocator;
        fn set_if(dst: Gpr, condition: Condition);
        fn select(dst: (LiftoffRegister, ValueKind), condition: Condition, choices: [LiftoffRegister; 2]) - allocator;
        fn float_binary(op: FloatBinary, width: Width, dst: Fpr, lhs: Fpr, rhs: FloatOperand);
        fn float_unary(op: FloatUnary, width: Width, dst: Fpr, src: Fpr);
        fn float_to_bits(width: Width, dst: Gpr, src: Fpr);
        fn float_from_bits(width: Width, dst: Fpr, src: Gpr);
        fn int_to_float(conversion: Conversion, dst: Fpr, src: Gpr) - allocator;
        fn float_to_int(conversion: Conversion, out_of_range: OutOfRange, dst: Gpr, src: Fpr) - allocator;
        fn atomic_load(access: AtomicAccess, dst: Gpr);
        fn atomic_store(access: AtomicAccess, src: Gpr);
        fn atomic_update(op: AtomicUpdate, access: AtomicAccess, dst: Gpr, operand: Gpr) + allocator;
        fn atomic_compare_exchange(access: AtomicAccess, dst: Gpr, expected: Gpr, replacement: Gpr) + allocator;
        fn fence();
    }
}
