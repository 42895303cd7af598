//! The two-byte forms. Each stands for a four-byte instruction with restricted operands, and the
//! encoder picks it whenever the operands allow.

use super::field::*;
use super::format::*;
use super::scalar::*;

/// What a two-byte form can do with one operand of the instruction that it stands for.
#[derive(Clone, Copy)]
enum Slot {
    Any(Field),
    /// Zero would make it another instruction, a hint or a reserved encoding.
    NonZero(Field),
    /// One of registers 8 to 15.
    Popular(Field),
    /// Equal to the first operand.
    Tied,
    Only(i32),
}
use Slot::*;

/// A two-byte form: its fixed bits, those of the instruction it stands for, and the operands.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "shell"), expect(dead_code, reason = "the disassembler reads the rest"))]
struct Form(u16, u32, [Slot; 3]);

impl Slot {
    #[inline(always)]
    fn place(self, value: i32, first: i32) -> Option<u32> {
        match self {
            Any(field) if field.fits(value) => Some(field.place(value)),
            NonZero(field) if value != 0 && field.fits(value) => Some(field.place(value)),
            Popular(field) if value >> 3 == 1 => Some(field.place(value)),
            Tied if value == first => Some(0),
            Only(only) if value == only => Some(0),
            _ => None,
        }
    }
}

impl Form {
    #[inline(always)]
    fn encode(self, [a, b, c]: Numbers) -> Option<u16> {
        let Self(bits, _, [first, second, third]) = self;
        Some(bits | (first.place(a, a)? | second.place(b, a)? | third.place(c, a)?) as u16)
    }
}

/// The first of the forms that takes the operands.
macro_rules! first_of {
    ($($form:ident),+; $numbers:expr) => {
        $(if let Some(short) = $form.encode($numbers) { Some(short) } else)+ { None }
    };
}

#[inline(always)]
pub(super) fn register(instruction: Rrr, [rd, rs1, rs2]: Numbers) -> Option<u16> {
    let commuted = if rd == rs2 || rs2 == 0 { [rd, rs2, rs1] } else { [rd, rs1, rs2] };
    match instruction {
        ADD if rs1 == 0 => C_MV.encode([rd, rs1, rs2]),
        ADD => first_of!(C_ADD, C_MV; commuted),
        ADDW => C_ADDW.encode(commuted),
        AND => C_AND.encode(commuted),
        OR => C_OR.encode(commuted),
        XOR => C_XOR.encode(commuted),
        SUB => C_SUB.encode([rd, rs1, rs2]),
        SUBW => C_SUBW.encode([rd, rs1, rs2]),
        _ => None,
    }
}

#[inline(always)]
pub(super) fn immediate(instruction: Rri, numbers @ [rd, rs1, value]: Numbers) -> Option<u16> {
    match instruction {
        ADDI | ADDIW if rs1 == 0 => first_of!(C_LI, C_NOP; numbers),
        ADDI if value == 0 => C_MV.encode([rd, 0, rs1]),
        ADDI => first_of!(C_ADDI, C_ADDI4SPN, C_ADDI16SP; numbers),
        ADDIW => C_ADDIW.encode(numbers),
        ANDI => C_ANDI.encode(numbers),
        _ => None,
    }
}

#[inline(always)]
pub(super) fn shift(instruction: Rru, numbers: Numbers) -> Option<u16> {
    match instruction {
        SLLI => C_SLLI.encode(numbers),
        SRLI => C_SRLI.encode(numbers),
        SRAI => C_SRAI.encode(numbers),
        _ => None,
    }
}

#[inline(always)]
pub(super) fn upper(instruction: Upper, numbers: Numbers) -> Option<u16> {
    if instruction == LUI && numbers[0] != SP { C_LUI.encode(numbers) } else { None }
}

#[inline(always)]
pub(super) fn load(instruction: Load, numbers: Numbers) -> Option<u16> {
    match instruction {
        LW => first_of!(C_LWSP, C_LW; numbers),
        LD => first_of!(C_LDSP, C_LD; numbers),
        JALR => first_of!(C_JR, C_JALR; numbers),
        _ => None,
    }
}

#[inline(always)]
pub(super) fn store(instruction: Store, numbers: Numbers) -> Option<u16> {
    match instruction {
        SW => first_of!(C_SWSP, C_SW; numbers),
        SD => first_of!(C_SDSP, C_SD; numbers),
        _ => None,
    }
}

#[inline(always)]
pub(super) fn float_load(instruction: FloatLoad, numbers: Numbers) -> Option<u16> {
    if instruction == FLD { first_of!(C_FLDSP, C_FLD; numbers) } else { None }
}

#[inline(always)]
pub(super) fn float_store(instruction: FloatStore, numbers: Numbers) -> Option<u16> {
    if instruction == FSD { first_of!(C_FSDSP, C_FSD; numbers) } else { None }
}

#[inline(always)]
pub(super) fn branch(instruction: Branch, [rs1, rs2, distance]: Numbers) -> Option<u16> {
    let numbers = if rs1 == 0 { [rs2, rs1, distance] } else { [rs1, rs2, distance] };
    match instruction {
        BEQ => C_BEQZ.encode(numbers),
        BNE => C_BNEZ.encode(numbers),
        _ => None,
    }
}

#[inline(always)]
pub(super) fn jump(_: Jump, numbers: Numbers) -> Option<u16> {
    C_J.encode(numbers)
}

const RA: i32 = 1;
const SP: i32 = 2;

const fn signed(pieces: &'static [(u32, u32, u32)]) -> Field {
    Field::new(Syntax::Signed, pieces)
}

const fn unsigned(pieces: &'static [(u32, u32, u32)]) -> Field {
    Field::new(Syntax::Unsigned, pieces)
}

const LOW_REGISTER: Field = unsigned(&[(4, 0, 2)]);
const HIGH: Slot = Popular(unsigned(&[(2, 0, 7)]));
const LOW: Slot = Popular(unsigned(&[(2, 0, 2)]));
const IMM6: Field = signed(&[(5, 5, 12), (4, 0, 2)]);
const SHAMT: Slot = NonZero(unsigned(&[(5, 5, 12), (4, 0, 2)]));
const FRAME_SIZE: Slot = NonZero(signed(&[(9, 9, 12), (8, 7, 3), (6, 6, 5), (5, 5, 2), (4, 4, 6)]));
const SLOT_ADDRESS: Slot = NonZero(unsigned(&[(9, 6, 7), (5, 4, 11), (3, 3, 5), (2, 2, 6)]));
const WORD_OFFSET: Slot = Any(unsigned(&[(6, 6, 5), (5, 3, 10), (2, 2, 6)]));
const DOUBLE_OFFSET: Slot = Any(unsigned(&[(7, 6, 5), (5, 3, 10)]));
const WORD_FILL: Slot = Any(unsigned(&[(7, 6, 2), (5, 5, 12), (4, 2, 4)]));
const DOUBLE_FILL: Slot = Any(unsigned(&[(8, 6, 2), (5, 5, 12), (4, 3, 5)]));
const WORD_SPILL: Slot = Any(unsigned(&[(7, 6, 7), (5, 2, 9)]));
const DOUBLE_SPILL: Slot = Any(unsigned(&[(8, 6, 7), (5, 3, 10)]));

macro_rules! forms {
    ($($name:ident = $bits:literal: $long:ident $slots:expr;)*) => {
        $(const $name: Form = Form($bits, $long.0, $slots);)*

        #[cfg(feature = "shell")]
        const FORMS: &[Form] = &[$($name),*];
    };
}

forms! {
    C_ADDI4SPN = 0x0000: ADDI [LOW, Only(SP), SLOT_ADDRESS];
    C_FLD = 0x2000: FLD [LOW, DOUBLE_OFFSET, HIGH];
    C_LW = 0x4000: LW [LOW, WORD_OFFSET, HIGH];
    C_LD = 0x6000: LD [LOW, DOUBLE_OFFSET, HIGH];
    C_FSD = 0xa000: FSD [LOW, DOUBLE_OFFSET, HIGH];
    C_SW = 0xc000: SW [LOW, WORD_OFFSET, HIGH];
    C_SD = 0xe000: SD [LOW, DOUBLE_OFFSET, HIGH];

    C_NOP = 0x0001: ADDI [Only(0), Only(0), Only(0)];
    C_ADDI = 0x0001: ADDI [NonZero(RD), Tied, NonZero(IMM6)];
    C_ADDIW = 0x2001: ADDIW [NonZero(RD), Tied, Any(IMM6)];
    C_LI = 0x4001: ADDI [NonZero(RD), Only(0), Any(IMM6)];
    C_ADDI16SP = 0x6101: ADDI [Only(SP), Only(SP), FRAME_SIZE];
    C_LUI = 0x6001: LUI [NonZero(RD), NonZero(IMM6), Only(0)];
    C_SRLI = 0x8001: SRLI [HIGH, Tied, SHAMT];
    C_SRAI = 0x8401: SRAI [HIGH, Tied, SHAMT];
    C_ANDI = 0x8801: ANDI [HIGH, Tied, Any(IMM6)];
    C_SUB = 0x8c01: SUB [HIGH, Tied, LOW];
    C_XOR = 0x8c21: XOR [HIGH, Tied, LOW];
    C_OR = 0x8c41: OR [HIGH, Tied, LOW];
    C_AND = 0x8c61: AND [HIGH, Tied, LOW];
    C_SUBW = 0x9c01: SUBW [HIGH, Tied, LOW];
    C_ADDW = 0x9c21: ADDW [HIGH, Tied, LOW];
    C_J = 0xa001: JAL [Only(0), Any(SHORT_JUMP_TARGET), Only(0)];
    C_BEQZ = 0xc001: BEQ [HIGH, Only(0), Any(SHORT_BRANCH_TARGET)];
    C_BNEZ = 0xe001: BNE [HIGH, Only(0), Any(SHORT_BRANCH_TARGET)];

    C_SLLI = 0x0002: SLLI [NonZero(RD), Tied, SHAMT];
    C_FLDSP = 0x2002: FLD [Any(RD), DOUBLE_FILL, Only(SP)];
    C_LWSP = 0x4002: LW [NonZero(RD), WORD_FILL, Only(SP)];
    C_LDSP = 0x6002: LD [NonZero(RD), DOUBLE_FILL, Only(SP)];
    C_JR = 0x8002: JALR [Only(0), Only(0), NonZero(RD)];
    C_MV = 0x8002: ADD [NonZero(RD), Only(0), NonZero(LOW_REGISTER)];
    C_JALR = 0x9002: JALR [Only(RA), Only(0), NonZero(RD)];
    C_ADD = 0x9002: ADD [NonZero(RD), Tied, NonZero(LOW_REGISTER)];
    C_FSDSP = 0xa002: FSD [Any(LOW_REGISTER), DOUBLE_SPILL, Only(SP)];
    C_SWSP = 0xc002: SW [Any(LOW_REGISTER), WORD_SPILL, Only(SP)];
    C_SDSP = 0xe002: SD [Any(LOW_REGISTER), DOUBLE_SPILL, Only(SP)];
}

/// The fixed bits and the operands of the instruction that `short` stands for.
#[cfg(feature = "shell")]
pub(super) fn expand(short: u16) -> Option<(u32, Numbers)> {
    FORMS.iter().find_map(|&form @ Form(_, long, slots)| {
        let mut numbers = [0; 3];
        for (index, slot) in slots.into_iter().enumerate() {
            numbers[index] = match slot {
                Any(field) | NonZero(field) => field.extract(short.into()),
                Popular(field) => field.extract(short.into()) + 8,
                Tied => numbers[0],
                Only(value) => value,
            };
        }
        (form.encode(numbers) == Some(short)).then_some((long, numbers))
    })
}
