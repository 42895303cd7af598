//! The instructions on general-purpose registers.

pub use super::field::name;
use super::field::*;
use super::instructions;
use crate::compiler::{Address, Gpr, Shift};

/// The second operand of a data-processing instruction.
#[derive(Clone, Copy, PartialEq)]
pub enum Second {
    /// Eight bits, and above them half of how far they are rotated to the right.
    Immediate(u32),
    /// Never to the left by rotation, and by 1 to 31 unless it is to the left.
    Shifted(Gpr, Shift, u32),
    /// By the low byte of the last register. From 32 on, a shift leaves only the sign or zero.
    ShiftedBy(Gpr, Shift, Gpr),
}

impl Second {
    pub const ZERO: Self = Self::Immediate(0);

    #[inline(always)]
    pub fn immediate(value: u32) -> Option<Self> {
        if value < 256 {
            return Some(Self::Immediate(value));
        }
        let halves = (1..16).find(|halves| value.rotate_left(2 * halves) < 256)?;
        Some(Self::Immediate(halves << 8 | value.rotate_left(2 * halves)))
    }

    /// A number that is known to have an encoding.
    #[inline(always)]
    pub fn of(value: u32) -> Self {
        Self::immediate(value).expect("it has eight bits at an even place")
    }

    /// A zero in whose low byte a byte of some number of words can be filled in later.
    pub fn byte_of_words(place: u32) -> Self {
        Self::Immediate((15 - 4 * place) << 8)
    }

    /// By any count below 32.
    #[inline(always)]
    pub fn shifted(register: Gpr, shift: Shift, count: u32) -> Self {
        match shift {
            _ if count == 0 => register.into(),
            Shift::RotateLeft => Self::Shifted(register, Shift::RotateRight, 32 - count),
            _ => Self::Shifted(register, shift, count),
        }
    }

    #[inline(always)]
    fn bits(self) -> u32 {
        let kind = |shift| {
            SHIFTS.iter().position(|&(own, _)| own == shift).expect("it is to the right") as u32
        };
        match self {
            Self::Immediate(bits) => 1 << 25 | bits,
            Self::Shifted(register, shift, count) => {
                count << 7 | kind(shift) << 5 | u32::from(register.0)
            }
            Self::ShiftedBy(register, shift, count) => {
                u32::from(count.0) << 8 | kind(shift) << 5 | 1 << 4 | u32::from(register.0)
            }
        }
    }

    #[cfg(any(test, feature = "shell"))]
    fn read(word: u32) -> Reading<Self> {
        let (register, (shift, text)) = (register_at(word, 0), SHIFTS[word as usize >> 5 & 3]);
        let (count, by) = (word >> 7 & 31, register_at(word, 8));
        if word & 1 << 25 != 0 {
            let (byte, rotation) = (word & 0xff, word >> 7 & 30);
            let (own, value) = (Self::Immediate(word & 0xfff), byte.rotate_right(rotation));
            let is_usual = Self::of(value) == own;
            reads!(
                own,
                if is_usual {
                    format!("#{}", value as i32)
                } else {
                    format!("#{byte}, #{rotation}")
                }
            )
        } else if word & 0xff0 == 0 {
            reads!(register.into(), name(register))
        } else if word & 0x10 == 0 && count > 0 {
            reads!(
                Self::Shifted(register, shift, count),
                format!("{}, {text} #{count}", name(register))
            )
        } else if word & 0x90 == 0x10 {
            reads!(
                Self::ShiftedBy(register, shift, by),
                format!("{}, {text} {}", name(register), name(by))
            )
        } else {
            None
        }
    }
}

impl From<Gpr> for Second {
    #[inline(always)]
    fn from(register: Gpr) -> Self {
        Self::Shifted(register, Shift::Left, 0)
    }
}

const SHIFTS: [(Shift, &str); 4] = [
    (Shift::Left, "lsl"),
    (Shift::RightUnsigned, "lsr"),
    (Shift::RightSigned, "asr"),
    (Shift::RotateRight, "ror"),
];

/// The base of an address, and whether its offset is added.
#[inline(always)]
pub(super) fn base_bits(address: Address) -> u32 {
    debug_assert!(address.index.is_none() || address.offset == 0);
    u32::from(address.offset >= 0) << 23 | u32::from(address.base.0) << 16
}

/// The address with the word's base and sign, and an offset of this size or an index with this shift.
#[cfg(any(test, feature = "shell"))]
pub(super) fn read_address(word: u32, offset: u32, shift: Option<u32>) -> Reading<Address> {
    let (base, index, is_added) =
        (register_at(word, 16), register_at(word, 0), word & 1 << 23 != 0);
    let offset = if is_added { offset as i32 } else { -(offset as i32) };
    let scaled = |shift| {
        Address::new(base, 0).indexed(
            index,
            crate::compiler::Width::W32,
            crate::compiler::Size::from_log2(shift),
        )
    };
    match shift {
        _ if !is_added && (shift.is_some() || offset == 0) => None,
        None if offset == 0 => reads!(Address::new(base, 0), format!("[{}]", name(base))),
        None => reads!(Address::new(base, offset), format!("[{}, #{offset}]", name(base))),
        Some(0) => reads!(scaled(0), format!("[{}, {}]", name(base), name(index))),
        Some(shift @ ..4) => {
            reads!(scaled(shift), format!("[{}, {}, lsl #{shift}]", name(base), name(index)))
        }
        Some(_) => None,
    }
}

fields! {
    Flexible: Second = 1 << 25 | 0xfff, |second| second.bits(), |word| Second::read(word);
    /// Twelve bits of offset, or a scaled index.
    WordAddress: Address = 0x028f_0fff,
        |address| base_bits(address) | address.index.map_or(address.offset.unsigned_abs(), |index| {
            1 << 25 | (index.scale as u32) << 7 | u32::from(index.register.0)
        }),
        |word| match word & 1 << 25 {
            0 => read_address(word, word & 0xfff, None),
            _ => read_address(word, 0, Some(word >> 7 & 31)).filter(|_| word & 0x70 == 0),
        };
    /// Eight bits of offset, or an index.
    HalfAddress: Address = 0x00cf_0f0f,
        |address| base_bits(address) | match (address.index, address.offset.unsigned_abs()) {
            (Some(index), _) => index.register.0.into(),
            (None, offset) => 1 << 22 | offset >> 4 << 8 | offset & 15,
        },
        |word| match word & 1 << 22 {
            0 => read_address(word, 0, Some(0)).filter(|_| word & 0xf00 == 0),
            _ => read_address(word, word >> 4 & 0xf0 | word & 15, None),
        };
    /// An even register, which stands for the next one too. Both count as written.
    Even<AT>: Gpr = 14 << AT, |register| u32::from(register.0) << AT,
        |word| {
            let low = register_at(word, AT);
            reads!(low, format!("{}, {}", name(low), name(Gpr(low.0 + 1))))
        },
        writes 3 << register.0;
    Halfword: u16 = 0xf_0fff, |number| u32::from(number) >> 12 << 16 | u32::from(number) & 0xfff,
        |word| {
            let number = (word >> 4 & 0xf000 | word & 0xfff) as u16;
            reads!(number, number)
        };
    /// The lowest bit of a field, and how many it has.
    BitField: (u32, u32) = 0x1f_0f80, |(lowest, count)| (count - 1) << 16 | lowest << 7,
        |word| {
            let (lowest, count) = (word >> 7 & 31, (word >> 16 & 31) + 1);
            reads!((lowest, count), lowest, count).filter(|_| lowest + count <= 32)
        };
    /// A bit for each of two or more registers. Whoever pops them must forget what they held.
    List: u16 = 0xffff, |set| set.into(),
        |word| {
            let members = (0..16).filter(|bit| word >> bit & 1 != 0).map(|bit| name(Gpr(bit)));
            reads!(word as u16, members.collect::<Vec<_>>().join(", ")).filter(|(set, _)| set.count_ones() > 1)
        };
    /// A distance from the branch itself.
    Target: i32 = 0xff_ffff, |distance| (distance.wrapping_sub(PC_AHEAD) >> 2) as u32 & Self::MASK,
        |word| {
            let from_pc = (word << 8) as i32 >> 6;
            reads!(from_pc + PC_AHEAD, format!("#{from_pc}"))
        };
}

/// How far past an instruction `pc` reads.
pub const PC_AHEAD: i32 = 8;
/// No two instructions of a function are further apart.
pub const JUMP_REACH: usize = (32 << 20) - PC_AHEAD as usize;

pub type Data = (Out<12>, In<16>, Flexible);
pub type Load<A> = (Out<12>, A);
pub type Store<A> = (In<12>, A);

instructions! { CORE:
    Data {
        AND = 0xe000_0000 "and {0}, {1}, {2}", EOR = 0xe020_0000 "eor {0}, {1}, {2}",
        SUB = 0xe040_0000 "sub {0}, {1}, {2}", SUBS = 0xe050_0000 "subs {0}, {1}, {2}",
        RSB = 0xe060_0000 "rsb {0}, {1}, {2}", RSBS = 0xe070_0000 "rsbs {0}, {1}, {2}",
        ADD = 0xe080_0000 "add {0}, {1}, {2}", ADDS = 0xe090_0000 "adds {0}, {1}, {2}",
        ADC = 0xe0a0_0000 "adc {0}, {1}, {2}", RSCS = 0xe0f0_0000 "rscs {0}, {1}, {2}",
        SBC = 0xe0c0_0000 "sbc {0}, {1}, {2}", SBCS = 0xe0d0_0000 "sbcs {0}, {1}, {2}",
        ORR = 0xe180_0000 "orr {0}, {1}, {2}", ORRS = 0xe190_0000 "orrs {0}, {1}, {2}",
        BIC = 0xe1c0_0000 "bic {0}, {1}, {2}",
    }
    (Out<12>, Flexible) { MOV = 0xe1a0_0000 "mov {0}, {1}", MVN = 0xe1e0_0000 "mvn {0}, {1}" }
    (In<16>, Flexible) {
        TST = 0xe110_0000 "tst {0}, {1}", CMP = 0xe150_0000 "cmp {0}, {1}", CMN = 0xe170_0000 "cmn {0}, {1}",
    }
    (Out<12>, Halfword) { MOVW = 0xe300_0000 "movw {0}, #{1}", MOVT = 0xe340_0000 "movt {0}, #{1}" }
    (Out<16>, In<0>, In<8>) {
        MUL = 0xe000_0090 "mul {0}, {1}, {2}", SMMUL = 0xe750_f010 "smmul {0}, {1}, {2}",
        SDIV = 0xe710_f010 "sdiv {0}, {1}, {2}", UDIV = 0xe730_f010 "udiv {0}, {1}, {2}",
    }
    (Out<16>, In<0>, In<8>, In<12>) {
        MLA = 0xe020_0090 "mla {0}, {1}, {2}, {3}", MLS = 0xe060_0090 "mls {0}, {1}, {2}, {3}",
    }
    (Out<12>, Out<16>, In<0>, In<8>) { UMULL = 0xe080_0090 "umull {0}, {1}, {2}, {3}" }
    (Out<12>, In<0>) {
        CLZ = 0xe16f_0f10 "clz {0}, {1}", RBIT = 0xe6ff_0f30 "rbit {0}, {1}",
        SXTB = 0xe6af_0070 "sxtb {0}, {1}", SXTH = 0xe6bf_0070 "sxth {0}, {1}",
        UXTB = 0xe6ef_0070 "uxtb {0}, {1}", UXTH = 0xe6ff_0070 "uxth {0}, {1}",
    }
    (Out<12>, In<16>, In<0>) { SXTAB = 0xe6a0_0070 "sxtab {0}, {1}, {2}", SXTAH = 0xe6b0_0070 "sxtah {0}, {1}, {2}" }
    (Out<12>, In<0>, BitField) { UBFX = 0xe7e0_0050 "ubfx {0}, {1}, #{2}, #{3}" }

    Load<WordAddress> {
        LDR = 0xe510_0000 "ldr {0}, {1}", LDRB = 0xe550_0000 "ldrb {0}, {1}",
        LDR_ADVANCING = 0xe530_0000 "ldr {0}, {1}!",
    }
    Store<WordAddress> { STR = 0xe500_0000 "str {0}, {1}", STRB = 0xe540_0000 "strb {0}, {1}" }
    Load<HalfAddress> {
        LDRH = 0xe110_00b0 "ldrh {0}, {1}", LDRSB = 0xe110_00d0 "ldrsb {0}, {1}", LDRSH = 0xe110_00f0 "ldrsh {0}, {1}",
    }
    Store<HalfAddress> { STRH = 0xe100_00b0 "strh {0}, {1}" }
    (Even<12>, HalfAddress) { LDRD = 0xe100_00d0 "ldrd {0}, {1}", STRD = 0xe100_00f0 "strd {0}, {1}" }
    List { PUSH = 0xe92d_0000 "push {{0}}", POP = 0xe8bd_0000 "pop {{0}}" }
    In<12> { PUSH_ONE = 0xe52d_0004 "str {0}, [sp, #-4]!" }
    Out<12> { POP_ONE = 0xe49d_0004 "ldr {0}, [sp], #4" }

    (Out<12>, In<16>) {
        LDREX = 0xe190_0f9f "ldrex {0}, [{1}]", LDREXB = 0xe1d0_0f9f "ldrexb {0}, [{1}]",
        LDREXH = 0xe1f0_0f9f "ldrexh {0}, [{1}]",
    }
    (Even<12>, In<16>) { LDREXD = 0xe1b0_0f9f "ldrexd {0}, [{1}]" }
    (Out<12>, In<0>, In<16>) {
        STREX = 0xe180_0f90 "strex {0}, {1}, [{2}]", STREXB = 0xe1c0_0f90 "strexb {0}, {1}, [{2}]",
        STREXH = 0xe1e0_0f90 "strexh {0}, {1}, [{2}]",
    }
    (Out<12>, Even<0>, In<16>) { STREXD = 0xe1a0_0f90 "strexd {0}, {1}, [{2}]" }

    Target { B = 0xea00_0000 "b {0}", BL = 0xeb00_0000 "bl {0}" }
    In<0> { BX = 0xe12f_ff10 "bx {0}", BLX = 0xe12f_ff30 "blx {0}" }
    () { NOP = 0xe320_f000 "nop", DMB = 0xf57f_f05b "dmb ish", CLREX = 0xf57f_f01f "clrex" }
}
