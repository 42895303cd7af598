//! Atomic accesses. A barrier on each side makes one sequentially consistent, as C compilers do it.
//!
//! Between `ldrex` and `strex` nothing else touches memory, or the loop might never end.

use super::Assembler;
use super::encoding::*;
use super::integer::instruction;
use super::registers::*;
use crate::compiler::*;

/// `ldrexd` and `strexd` want an even register and the next, so the allocator is asked for these.
const OLD: Pair = [Gpr(0), Gpr(1)];
const OPERAND: Pair = [Gpr(2), Gpr(3)];
const NEW: Pair = [Gpr(4), Gpr(5)];

fn arithmetic(op: AtomicUpdate) -> Option<IntBinary> {
    Some(match op {
        AtomicUpdate::Add => IntBinary::Add,
        AtomicUpdate::Sub => IntBinary::Sub,
        AtomicUpdate::And => IntBinary::And,
        AtomicUpdate::Or => IntBinary::Or,
        AtomicUpdate::Xor => IntBinary::Xor,
        AtomicUpdate::Exchange => return None,
    })
}

impl Assembler<'_> {
    pub(super) fn fence(&mut self) {
        self.emit(DMB, ());
    }

    pub(super) fn atomic_load(&mut self, access: AtomicAccess, dst: Gpr) {
        self.load_narrow(dst, access.address, access.size, Sign::Unsigned, Width::W32);
        self.fence();
    }

    pub(super) fn atomic_store(&mut self, access: AtomicAccess, src: Gpr) {
        self.fence();
        self.store_low(access.address, src, access.size);
        self.fence();
    }

    /// Repeats `attempt` until it leaves zero in `status`, or branches to its label.
    fn exclusively(&mut self, status: Gpr, attempt: impl FnOnce(&mut Self, Label)) {
        self.fence();
        let (again, done) = (self.here(), self.new_label());
        attempt(self, done);
        self.emit(CMP, (status, Second::ZERO));
        self.branch_if(Cond::NE, again);
        self.bind(done);
        self.fence();
    }

    /// Loads into `dst`, and stores the register that `choose` gives.
    fn replace_word(
        &mut self,
        AtomicAccess { size, address, .. }: AtomicAccess,
        (dst, status): (Gpr, Gpr),
        choose: impl FnOnce(&mut Self, Label) -> Gpr,
    ) {
        let (load, store) = [(LDREXB, STREXB), (LDREXH, STREXH), (LDREX, STREX)][size as usize];
        let address = self.resolve_fully(address, CALLEE);
        self.exclusively(status, |masm, done| {
            masm.emit(load, (dst, address));
            let new = choose(masm, done);
            masm.emit(store, (status, new, address));
        });
    }

    pub(super) fn atomic_update(
        &mut self,
        op: AtomicUpdate,
        access: AtomicAccess,
        dst: Gpr,
        operand: Gpr,
        allocator: &mut impl Allocator<Self>,
    ) {
        let status = allocator.temp_gp(self);
        self.replace_word(access, (dst, status), |masm, _| {
            let Some(op) = arithmetic(op) else { return operand };
            masm.emit(instruction(op), (SCRATCH, dst, operand.into()));
            SCRATCH
        });
    }

    pub(super) fn atomic_compare_exchange(
        &mut self,
        access: AtomicAccess,
        dst: Gpr,
        expected: Gpr,
        replacement: Gpr,
        allocator: &mut impl Allocator<Self>,
    ) {
        let status = allocator.temp_gp(self);
        self.replace_word(access, (dst, status), |masm, done| {
            masm.int_unary(
                IntUnary::Extend(access.size, Sign::Unsigned),
                Width::W32,
                SCRATCH,
                expected,
            );
            masm.emit(CMP, (dst, SCRATCH.into()));
            masm.branch_if(Cond::NE, done);
            replacement
        });
    }

    pub(super) fn atomic_pair(
        &mut self,
        op: PairAtomic,
        address: Address,
        dst: Pair,
        allocator: &mut impl Allocator<Self>,
    ) {
        let mut moves = ParallelMove::default();
        let mut pass = |to: Pair, from: Pair| moves.add_registers(to.into(), from.into());
        let used = match op {
            PairAtomic::Load => &[OLD][..],
            PairAtomic::Update(op, operand) => {
                pass(if op == AtomicUpdate::Exchange { NEW } else { OPERAND }, operand);
                &[OLD, OPERAND, NEW]
            }
            PairAtomic::CompareExchange { expected, replacement } => {
                pass(OPERAND, expected);
                pass(NEW, replacement);
                &[OLD, OPERAND, NEW]
            }
        };
        allocator.vacate(self, RegList::of_gp(used.as_flattened()));
        let address = self.resolve_fully(address, CALLEE);
        moves.resolve(Self::scratch_like, |step| step.emit(self));

        if let PairAtomic::Load = op {
            // No other load of eight bytes is indivisible on every core.
            self.emit(LDREXD, (OLD[0], address));
            self.emit(CLREX, ());
            self.fence();
        } else {
            self.exclusively(SCRATCH, |masm, done| {
                masm.emit(LDREXD, (OLD[0], address));
                match op {
                    PairAtomic::Update(op, _) => {
                        arithmetic(op).inspect(|&op| {
                            masm.pair_binary(op, NEW, OLD, PairOperand::Register(OPERAND))
                        });
                    }
                    _ => {
                        let differs =
                            masm.compare_pairs(IntCompare::Ne, OLD, PairOperand::Register(OPERAND));
                        masm.branch_if(differs, done);
                    }
                }
                masm.emit(STREXD, (SCRATCH, NEW[0], address));
            });
        }
        self.move_if(Cond::ALWAYS, dst.into(), OLD.into());
    }
}
