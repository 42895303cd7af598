//! The packed instructions of SSE4.2, AVX2 and FMA that the lowerings use.

use crate::compiler::simd::Half;
use crate::compiler::{Shift, Sign, Size, Width};
use crate::isa::x64::encoding::{Map, Opcode, Prefix};

const fn p0f(byte: u8) -> Opcode {
    Opcode::new(Prefix::P66, Map::M0F, byte)
}

const fn p38(byte: u8) -> Opcode {
    Opcode::new(Prefix::P66, Map::M0F38, byte)
}

const fn p3a(byte: u8) -> Opcode {
    Opcode::new(Prefix::P66, Map::M0F3A, byte)
}

/// An instruction's forms for lanes of one byte and up, as far as it has them.
#[derive(Clone, Copy)]
pub struct BySize(&'static [Opcode]);

impl BySize {
    pub const fn of(self, size: Size) -> Opcode {
        self.0[size as usize]
    }
}

/// An instruction's signed and unsigned forms.
#[derive(Clone, Copy)]
pub struct BySign(BySize, BySize);

impl BySign {
    pub const fn of(self, sign: Sign, size: Size) -> Opcode {
        match sign {
            Sign::Signed => self.0.of(size),
            Sign::Unsigned => self.1.of(size),
        }
    }
}

/// An instruction's `ps` and `pd` forms.
#[derive(Clone, Copy)]
pub struct ByWidth(u8);

impl ByWidth {
    pub const fn of(self, width: Width) -> Opcode {
        match width {
            Width::W32 => Opcode::escaped(self.0),
            Width::W64 => p0f(self.0),
        }
    }
}

pub const PAND: Opcode = p0f(0xdb).commutative();
/// `!lhs & rhs`
pub const PANDN: Opcode = p0f(0xdf);
pub const POR: Opcode = p0f(0xeb).commutative();
pub const PXOR: Opcode = p0f(0xef).commutative();
pub const PTEST: Opcode = p38(0x17);

pub const PADD: BySize = BySize(&[
    p0f(0xfc).commutative(),
    p0f(0xfd).commutative(),
    p0f(0xfe).commutative(),
    p0f(0xd4).commutative(),
]);
pub const PSUB: BySize = BySize(&[p0f(0xf8), p0f(0xf9), p0f(0xfa), p0f(0xfb)]);
pub const PADDS: BySign = BySign(BySize(&[p0f(0xec), p0f(0xed)]), BySize(&[p0f(0xdc), p0f(0xdd)]));
pub const PSUBS: BySign = BySign(BySize(&[p0f(0xe8), p0f(0xe9)]), BySize(&[p0f(0xd8), p0f(0xd9)]));
pub const PMIN: BySign =
    BySign(BySize(&[p38(0x38), p0f(0xea), p38(0x39)]), BySize(&[p0f(0xda), p38(0x3a), p38(0x3b)]));
pub const PMAX: BySign =
    BySign(BySize(&[p38(0x3c), p0f(0xee), p38(0x3d)]), BySize(&[p0f(0xde), p38(0x3e), p38(0x3f)]));
pub const PAVG: BySize = BySize(&[p0f(0xe0), p0f(0xe3)]);
pub const PABS: BySize = BySize(&[p38(0x1c), p38(0x1d), p38(0x1e)]);
pub const PSIGN: BySize = BySize(&[p38(0x08), p38(0x09), p38(0x0a)]);
pub const PCMPEQ: BySize = BySize(&[
    p0f(0x74).commutative(),
    p0f(0x75).commutative(),
    p0f(0x76).commutative(),
    p38(0x29).commutative(),
]);
pub const PCMPGT: BySize = BySize(&[p0f(0x64), p0f(0x65), p0f(0x66), p38(0x37)]);

pub const PMULLW: Opcode = p0f(0xd5).commutative();
pub const PMULLD: Opcode = p38(0x40).commutative();
pub const PMULHW: Opcode = p0f(0xe5).commutative();
pub const PMULHUW: Opcode = p0f(0xe4).commutative();
pub const PMULDQ: Opcode = p38(0x28).commutative();
pub const PMULUDQ: Opcode = p0f(0xf4).commutative();
pub const PMULHRSW: Opcode = p38(0x0b).commutative();
pub const PMADDWD: Opcode = p0f(0xf5).commutative();
/// Its left operand is unsigned, and its right one signed.
pub const PMADDUBSW: Opcode = p38(0x04);

/// By the size of the result's lanes.
pub const PACK: BySign = BySign(BySize(&[p0f(0x63), p0f(0x6b)]), BySize(&[p0f(0x67), p38(0x2b)]));
/// By the size of the source's lanes.
pub const PMOVX: BySign =
    BySign(BySize(&[p38(0x20), p38(0x23), p38(0x25)]), BySize(&[p38(0x30), p38(0x33), p38(0x35)]));

pub const fn punpck(half: Half, size: Size) -> Opcode {
    p0f([[0x60, 0x61, 0x62, 0x6c], [0x68, 0x69, 0x6a, 0x6d]][half as usize][size as usize])
}

/// The shifts of lanes of two bytes and up: by a register, and by an immediate together with the
/// number that goes in ModRM. Lanes of eight bytes have no signed one.
pub const fn pshift(op: Shift, size: Size) -> (Opcode, (Opcode, u8)) {
    let (row, number) = match op {
        Shift::Left => (0xf0, 6),
        Shift::RightSigned => (0xe0, 4),
        _ => (0xd0, 2),
    };
    (p0f(row + size as u8), (p0f(0x70 + size as u8), number))
}

/// Takes the right operand's lanes where the top bit of the mask's lane is set. The mask's register
/// is in the top half of the immediate.
pub const fn vblendv(size: Size) -> Option<Opcode> {
    [Some(p3a(0x4c)), None, Some(p3a(0x4a)), Some(p3a(0x4b))][size as usize]
}

pub const PSHUFB: Opcode = p38(0x00);
pub const PSHUFD: Opcode = p0f(0x70);
pub const PSHUFLW: Opcode = Opcode::new(Prefix::PF2, Map::M0F, 0x70);
pub const PSHUFHW: Opcode = Opcode::new(Prefix::PF3, Map::M0F, 0x70);
pub const PALIGNR: Opcode = p3a(0x0f);
pub const PBLENDW: Opcode = p3a(0x0e);
pub const VPBLENDD: Opcode = p3a(0x02);
pub const SHUFPS: Opcode = Opcode::escaped(0xc6);
pub const INSERTPS: Opcode = p3a(0x21);
pub const MOVSD: Opcode = Opcode::new(Prefix::PF2, Map::M0F, 0x10);
pub const MOVAPS: Opcode = Opcode::escaped(0x28);
pub const MOVHPS_STORE: Opcode = Opcode::escaped(0x17);
pub const MOVDDUP: Opcode = Opcode::new(Prefix::PF2, Map::M0F, 0x12);
pub const VPBROADCAST: BySize = BySize(&[p38(0x78), p38(0x79), p38(0x58), p38(0x59)]);
pub const PINSR: BySize = BySize(&[p3a(0x20), p0f(0xc4), p3a(0x22), p3a(0x22).wide()]);
pub const PEXTR: BySize = BySize(&[p3a(0x14), p3a(0x15), p3a(0x16), p3a(0x16).wide()]);
pub const PMOVMSKB: Opcode = p0f(0xd7);

pub const MOVMSKP: ByWidth = ByWidth(0x50);
pub const SQRTP: ByWidth = ByWidth(0x51);
pub const ANDP: ByWidth = ByWidth(0x54);
pub const ANDNP: ByWidth = ByWidth(0x55);
pub const ORP: ByWidth = ByWidth(0x56);
pub const XORP: ByWidth = ByWidth(0x57);
pub const ADDP: ByWidth = ByWidth(0x58);
pub const MULP: ByWidth = ByWidth(0x59);
pub const SUBP: ByWidth = ByWidth(0x5c);
pub const DIVP: ByWidth = ByWidth(0x5e);
/// These two give their right operand if either is a NaN, or both are zeros.
pub const MINP: ByWidth = ByWidth(0x5d);
pub const MAXP: ByWidth = ByWidth(0x5f);
pub const CMPP: ByWidth = ByWidth(0xc2);

/// The immediate of [`CMPP`].
#[derive(Clone, Copy)]
pub enum Predicate {
    Equal = 0,
    Less = 1,
    LessOrEqual = 2,
    Unordered = 3,
    NotEqual = 4,
    NotLess = 5,
    /// These two need AVX.
    GreaterOrEqual = 13,
    Greater = 14,
}

pub const ROUNDPS: Opcode = p3a(0x08);
pub const ROUNDPD: Opcode = p3a(0x09);
pub const CVTPS2PD: Opcode = Opcode::escaped(0x5a);
pub const CVTPD2PS: Opcode = p0f(0x5a);
pub const CVTDQ2PS: Opcode = Opcode::escaped(0x5b);
pub const CVTDQ2PD: Opcode = Opcode::new(Prefix::PF3, Map::M0F, 0xe6);
/// These two give `0x8000_0000` for a NaN and for whatever is out of range.
pub const CVTTPS2DQ: Opcode = Opcode::new(Prefix::PF3, Map::M0F, 0x5b);
pub const CVTTPD2DQ: Opcode = p0f(0xe6);

/// The form that overwrites a factor (213), and the one that overwrites the addend (231).
pub const VFMADD: [Opcode; 2] = [p38(0xa8), p38(0xb8)];
pub const VFNMADD: [Opcode; 2] = [p38(0xac), p38(0xbc)];
