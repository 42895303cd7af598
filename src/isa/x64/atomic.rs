//! Atomic accesses. Every write is a locked instruction, so a plain load is sequentially consistent.

use super::Assembler;
use super::encoding::{Cc, Opcode, Rm};
use super::integer::{AND, OR, Unary, XOR};
use super::registers::{RAX, scratch};
use crate::compiler::*;

use Width::W64;

const LOCK: u8 = 0xf0;
const XCHG: Opcode = Opcode::primary(0x87);
const XADD: Opcode = Opcode::escaped(0xc1);
const CMPXCHG: Opcode = Opcode::escaped(0xb1);

impl Assembler<'_> {
    pub(super) fn atomic_load(&mut self, access: AtomicAccess, dst: Gpr) {
        self.zero_extend(access, dst, access.address.into());
    }

    pub(super) fn atomic_store(&mut self, access: AtomicAccess, src: Gpr) {
        let scratch = scratch();
        self.mov(W64, *scratch, src);
        self.op(XCHG.size(access.size), scratch.0, access.address);
    }

    pub(super) fn atomic_update(
        &mut self,
        op: AtomicUpdate,
        access: AtomicAccess,
        dst: Gpr,
        operand: Gpr,
        allocator: &mut impl Allocator<Self>,
    ) {
        let bitwise = match op {
            AtomicUpdate::And => AND,
            AtomicUpdate::Or => OR,
            AtomicUpdate::Xor => XOR,
            AtomicUpdate::Add | AtomicUpdate::Sub | AtomicUpdate::Exchange => {
                self.mov(W64, dst, operand);
                if op == AtomicUpdate::Sub {
                    self.unary(Unary::Neg, W64, dst);
                }
                self.locked(if op == AtomicUpdate::Exchange { XCHG } else { XADD }, access, dst);
                return self.zero_extend(access, dst, dst.into());
            }
        };
        // No bitwise instruction gives the old value, so these compare and exchange until they win.
        allocator.vacate(self, RAX.into());
        let updated = allocator.temp_gp(self);
        let (access, operand, _scratch) = self.free_accumulator(access, operand, dst);
        self.atomic_load(access, RAX);
        let retry = self.new_label();
        self.bind(retry);
        self.mov(W64, updated, RAX);
        self.alu(bitwise, W64, updated, Operand::Register(operand));
        self.locked(CMPXCHG, access, updated);
        self.jump_if(Cc::NOT_EQUAL, retry.near());
        self.zero_extend(access, dst, RAX.into());
    }

    pub(super) fn atomic_compare_exchange(
        &mut self,
        access: AtomicAccess,
        dst: Gpr,
        expected: Gpr,
        replacement: Gpr,
        allocator: &mut impl Allocator<Self>,
    ) {
        allocator.vacate(self, RAX.into());
        let (access, replacement, _scratch) = self.free_accumulator(access, replacement, dst);
        self.mov(W64, RAX, expected);
        self.locked(CMPXCHG, access, replacement);
        self.zero_extend(access, dst, RAX.into());
    }

    /// Gives the same access and value in other registers than `rax`, which `cmpxchg` needs.
    fn free_accumulator(
        &mut self,
        access: AtomicAccess,
        value: Gpr,
        spare: Gpr,
    ) -> (AtomicAccess, Gpr, Scratch) {
        let scratch = scratch();
        self.lea(W64, *scratch, access.address);
        let moved = if value == RAX { spare } else { value };
        self.mov(W64, moved, value);
        (AtomicAccess { address: Address::new(*scratch, 0), ..access }, moved, scratch)
    }

    fn locked(&mut self, op: Opcode, access: AtomicAccess, register: Gpr) {
        self.byte(LOCK);
        self.op(op.size(access.size), register.0, access.address);
    }

    fn zero_extend(&mut self, access: AtomicAccess, dst: Gpr, src: Rm) {
        self.extend(dst, src, access.size, Sign::Unsigned, access.width);
    }

    /// `mfence`
    pub(super) fn fence(&mut self) {
        self.op(Opcode::escaped(0xae), 6, RAX);
    }
}
