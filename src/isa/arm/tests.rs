//! Runs every operation on pairs with its destination on every choice of its sources' registers.

use memmap2::MmapMut;

use super::encoding::{POP, PUSH};
use super::registers::*;
use super::{Assembler, Buffers};
use crate::compiler::*;
use crate::isa::architecture::Extensions;
use crate::vm::CodeSettings;

type Registers = [u32; 6];
const ALL: [Gpr; 6] = [Gpr(0), Gpr(1), Gpr(2), Gpr(3), Gpr(4), Gpr(5)];
const LHS: Pair = [Gpr(1), Gpr(0)];
const RHS: Pair = [Gpr(2), Gpr(3)];
const A: u64 = 0x8123_4567_f9ab_cdef;

/// Checks that `lower` gives `expected` from `A` and `b` in each destination, and changes nothing else.
fn check(b: u64, expected: u64, lower: impl Fn(&mut Assembler<'_>, Pair)) {
    const ROOM: usize = 256;
    let pairs = ALL.into_iter().flat_map(|low| ALL.map(|high| [low, high]));
    let pairs: Vec<_> = pairs.filter(|[low, high]| low != high).collect();
    let mut code = MmapMut::map_anon(pairs.len() * ROOM).unwrap();
    for (bytes, &dst) in code.chunks_mut(ROOM).zip(&pairs) {
        let code = CodeBuffer::new(CodeSpace { address: bytes.as_ptr().addr(), bytes });
        let mut masm =
            Assembler::new(code, Extensions::NONE, CodeSettings::default(), Buffers::default());
        let cells =
            ALL.map(|register| (register, Address::new(CONTEXT, 4 * i32::from(register.0))));
        let saved = both(Gpr(4), Gpr(5)) | 1 << CONTEXT.0;
        masm.emit(PUSH, saved | 1 << LR.0);
        masm.mov(CONTEXT, Gpr(0));
        cells.iter().for_each(|&(register, cell)| masm.load_word(register, cell));
        lower(&mut masm, dst);
        cells.iter().for_each(|&(register, cell)| masm.store_low(cell, register, Size::B4));
        masm.emit(POP, saved | 1 << PC.0);
        assert!(masm.code.size().is_ok());
    }
    let code = code.make_exec().unwrap();

    for (entry, dst) in code.chunks(ROOM).zip(pairs) {
        let mut actual: Registers = [(A >> 32) as u32, A as u32, b as u32, (b >> 32) as u32, 4, 5];
        let mut wanted = actual;
        (wanted[usize::from(dst[0].0)], wanted[usize::from(dst[1].0)]) =
            (expected as u32, (expected >> 32) as u32);
        // SAFETY: the code is such a function.
        unsafe {
            std::mem::transmute::<*const u8, extern "C" fn(&mut Registers)>(entry.as_ptr())(
                &mut actual,
            )
        };
        assert_eq!(actual, wanted, "{dst:?} from {b:#x}");
    }
}

#[test]
fn arithmetic() {
    use IntBinary::*;
    for b in [
        0,
        1,
        u64::MAX,
        0xffff_ffff,
        0xffff_ffff_0000_0000,
        0x7654_3210_fedc_ba98,
        -0x1234_i64 as u64,
    ] {
        let results =
            [A.wrapping_add(b), A.wrapping_sub(b), A.wrapping_mul(b), A & b, A | b, A ^ b];
        for (op, expected) in [Add, Sub, Mul, And, Or, Xor].into_iter().zip(results) {
            for rhs in [PairOperand::Register(RHS), (b as i64).into()] {
                check(b, expected, |masm, dst| masm.pair_binary(op, dst, LHS, rhs));
            }
        }
    }
}

#[test]
fn shifts() {
    use Shift::*;
    for count in [0, 1, 31, 32, 33, 63, 64 + 5, u32::MAX - 20] {
        let signed = (A as i64).wrapping_shr(count) as u64;
        let results = [
            A.wrapping_shl(count),
            signed,
            A.wrapping_shr(count),
            A.rotate_left(count),
            A.rotate_right(count),
        ];
        for (op, expected) in
            [Left, RightSigned, RightUnsigned, RotateLeft, RotateRight].into_iter().zip(results)
        {
            for by in [Operand::Register(RHS[0]), Operand::Immediate(count as i32 & 63)] {
                check(count.into(), expected, |masm, dst| masm.pair_shift(op, dst, LHS, by));
            }
        }
    }
}

#[test]
fn counts_and_choices() {
    use IntUnary::*;
    for b in [0, 0x100, 0x100 << 32, u64::MAX, 0x7654_3210_fedc_ba98] {
        for (op, expected) in [
            (LeadingZeros, b.leading_zeros()),
            (TrailingZeros, b.trailing_zeros()),
            (CountOnes, b.count_ones()),
        ] {
            check(b, expected.into(), |masm, [low, high]| {
                masm.count_pair(op, low, RHS);
                masm.load_immediate(high, 0);
            });
        }
        let is_above =
            Condition::Pair { compare: IntCompare::GtU, lhs: LHS, rhs: PairOperand::Register(RHS) };
        check(b, A.max(b), |masm, dst| {
            masm.select((dst.into(), crate::vm::ValueKind::I64), is_above, [LHS.into(), RHS.into()])
        });
    }
}
