//! Instruction formats. Each is a type that holds an instruction's fixed bits and takes its
//! operands as a tuple, in the order of the assembly language.
//!
//! In the names, `R`, `F` and `V` are integer, float and vector registers, `I` is a signed
//! immediate and `U` an unsigned one.

use super::compressed;
use super::field::*;
use crate::compiler::{Fpr, Gpr, Vr};

/// The operands of any instruction as numbers, padded with zeros.
pub type Numbers = [i32; 3];

/// An instruction that lacks only its operands.
pub trait Instruction: Copy {
    type Operands: Copy;
    const FIELDS: &[Field];

    fn bits(self) -> u32;

    fn numbers(operands: Self::Operands) -> Numbers;

    /// The two-byte form, if these operands have one.
    #[inline(always)]
    fn compress(self, _: Numbers) -> Option<u16> {
        None
    }

    /// The four-byte form.
    #[inline(always)]
    fn encode(self, numbers: Numbers) -> u32 {
        let (mut word, mut index) = (self.bits(), 0);
        while index < Self::FIELDS.len() {
            debug_assert!(Self::FIELDS[index].fits(numbers[index]), "{word:#x} {numbers:?}");
            word |= Self::FIELDS[index].place(numbers[index]);
            index += 1;
        }
        word
    }

    /// The integer register that the instruction writes, as a bit in a set.
    #[inline(always)]
    fn written(numbers: Numbers) -> u32 {
        let writes = const { matches!(Self::FIELDS, [first, ..] if first.is(RD)) };
        u32::from(writes) << (numbers[0] & 31)
    }
}

macro_rules! formats {
    ($($(#[$doc:meta])* $name:ident($($type:ty: $field:ident $index:tt),*) $(=> $compress:path)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(pub(super) u32);

        impl Instruction for $name {
            type Operands = ($($type,)*);
            const FIELDS: &[Field] = &[$($field),*];

            #[inline(always)]
            fn bits(self) -> u32 {
                self.0
            }

            #[inline(always)]
            fn numbers(_operands: Self::Operands) -> Numbers {
                pad([$(_operands.$index.number()),*])
            }

            $(#[inline(always)]
            fn compress(self, numbers: Numbers) -> Option<u16> {
                $compress(self, numbers)
            })?
        }

        #[cfg(feature = "shell")]
        impl $name {
            pub(super) const fn entry(self, name: &'static str) -> Entry {
                Entry {
                    name,
                    bits: self.0,
                    fields: Self::FIELDS,
                    #[cfg(test)]
                    assemble: |bits, numbers| super::tests::assemble(Self(bits), numbers),
                }
            }
        }
    )*};
}

#[inline(always)]
fn pad<const N: usize>(given: [i32; N]) -> Numbers {
    let at = |index: usize| if index < N { given[index] } else { 0 };
    [at(0), at(1), at(2)]
}

formats! {
    Plain();
    Rr(Gpr: RD 0, Gpr: RS1 1);
    Rrr(Gpr: RD 0, Gpr: RS1 1, Gpr: RS2 2) => compressed::register;
    Rri(Gpr: RD 0, Gpr: RS1 1, i32: IMM12 2) => compressed::immediate;
    Rru(Gpr: RD 0, Gpr: RS1 1, i32: SHAMT6 2) => compressed::shift;
    RruWord(Gpr: RD 0, Gpr: RS1 1, i32: SHAMT5 2);
    Upper(Gpr: RD 0, i32: IMM20 1) => compressed::upper;
    /// Also `jalr`, which is written like a load.
    Load(Gpr: RD 0, i32: IMM12 1, Gpr: BASE 2) => compressed::load;
    Store(Gpr: RS2 0, i32: STORE_OFFSET 1, Gpr: BASE 2) => compressed::store;
    Branch(Gpr: RS1 0, Gpr: RS2 1, i32: BRANCH_TARGET 2) => compressed::branch;
    Jump(Gpr: RD 0, i32: JUMP_TARGET 1) => compressed::jump;
    LoadReserved(Gpr: RD 0, Gpr: BASE 1);
    Atomic(Gpr: RD 0, Gpr: RS2 1, Gpr: BASE 2);

    FloatLoad(Fpr: FD 0, i32: IMM12 1, Gpr: BASE 2) => compressed::float_load;
    FloatStore(Fpr: FS2 0, i32: STORE_OFFSET 1, Gpr: BASE 2) => compressed::float_store;
    Ff(Fpr: FD 0, Fpr: FS1 1);
    Fff(Fpr: FD 0, Fpr: FS1 1, Fpr: FS2 2);
    Fr(Fpr: FD 0, Gpr: RS1 1);
    Rf(Gpr: RD 0, Fpr: FS1 1);
    Rff(Gpr: RD 0, Fpr: FS1 1, Fpr: FS2 2);
    FfRounded(Fpr: FD 0, Fpr: FS1 1, i32: ROUNDING 2);
    FrRounded(Fpr: FD 0, Gpr: RS1 1, i32: ROUNDING 2);
    RfRounded(Gpr: RD 0, Fpr: FS1 1, i32: ROUNDING 2);

    Configure(Gpr: RD 0, i32: UIMM5 1, i32: VTYPE 2);
    VectorMemory(Vr: VD 0, Gpr: BASE 1);
    V(Vr: VD 0);
    Vv(Vr: VD 0, Vr: VS2 1);
    /// `vmv.v.v` has its one source where the others have their second.
    VectorMove(Vr: VD 0, Vr: VS1 1);
    Vx(Vr: VD 0, Gpr: RS1 1);
    Vf(Vr: VD 0, Fpr: FS1 1);
    Vi(Vr: VD 0, i32: SIMM5 1);
    Rv(Gpr: RD 0, Vr: VS2 1);
    Fv(Fpr: FD 0, Vr: VS2 1);
    Vvv(Vr: VD 0, Vr: VS2 1, Vr: VS1 2);
    /// The multiply-adds, which list their sources the other way round.
    Accumulate(Vr: VD 0, Vr: VS1 1, Vr: VS2 2);
    Vvx(Vr: VD 0, Vr: VS2 1, Gpr: RS1 2);
    Vvf(Vr: VD 0, Vr: VS2 1, Fpr: FS1 2);
    Vvi(Vr: VD 0, Vr: VS2 1, i32: SIMM5 2);
    Vvu(Vr: VD 0, Vr: VS2 1, i32: UIMM5 2);
}

/// The bit that is set in a vector instruction that ignores `v0`.
pub(super) const UNMASKED: u32 = 1 << 25;

/// A vector instruction that acts only on the lanes whose bit in `v0` is set.
#[derive(Clone, Copy)]
pub struct Masked<I>(pub I);

impl<I: Instruction> Instruction for Masked<I> {
    type Operands = I::Operands;
    const FIELDS: &[Field] = I::FIELDS;

    #[inline(always)]
    fn bits(self) -> u32 {
        self.0.bits() & !UNMASKED
    }

    #[inline(always)]
    fn numbers(operands: Self::Operands) -> Numbers {
        I::numbers(operands)
    }
}

/// An instruction as the disassembler sees it.
#[cfg(feature = "shell")]
pub(super) struct Entry {
    pub name: &'static str,
    pub bits: u32,
    pub fields: &'static [Field],
    /// What the encoder writes for these fixed bits and operands.
    #[cfg(test)]
    pub assemble: fn(u32, Numbers) -> Vec<u8>,
}
