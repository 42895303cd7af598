//! What a field is, and the ones that all parts of the instruction set use.

use crate::compiler::Gpr;

/// An operand, and its pieces of text.
#[cfg(any(test, feature = "shell"))]
pub type Reading<T> = Option<(T, Vec<String>)>;

/// The place of an operand in an instruction. A tuple of fields is one too.
pub trait Field {
    type Operand: Copy;
    const MASK: u32;

    fn place(operand: Self::Operand) -> u32;

    /// A bit for each general-purpose register that the instruction writes through it.
    #[inline(always)]
    fn written(_: Self::Operand) -> u16 {
        0
    }

    /// `None` if no operand has these bits.
    #[cfg(any(test, feature = "shell"))]
    fn read(word: u32) -> Reading<Self::Operand>;
}

/// Implements [`Field`] as `[generics] Name: Operand = mask, |operand| bits, |word| reading;`.
macro_rules! fields {
    ($(
        $(#[$doc:meta])*
        $name:ident $(<$($constant:ident),*>)?: $operand:ty = $mask:expr,
        |$value:pat_param| $place:expr, |$word:ident| $read:expr $(, writes $written:expr)?;
    )*) => {$(
        $(#[$doc])*
        pub struct $name $(<$(const $constant: u32),*>)?;

        impl $(<$(const $constant: u32),*>)? super::Field for $name $(<$($constant),*>)? {
            type Operand = $operand;
            const MASK: u32 = $mask;

            #[inline(always)]
            fn place($value: $operand) -> u32 {
                $place
            }

            $(#[inline(always)]
            fn written($value: $operand) -> u16 {
                $written
            })?

            #[cfg(any(test, feature = "shell"))]
            fn read($word: u32) -> super::field::Reading<$operand> {
                $read
            }
        }
    )*};
}
pub(super) use fields;

/// A reading whose pieces are these values.
#[cfg(any(test, feature = "shell"))]
macro_rules! reads {
    ($operand:expr, $($piece:expr),*) => { Some(($operand, vec![$($piece.to_string()),*])) };
}
#[cfg(any(test, feature = "shell"))]
pub(super) use reads;

#[cfg(any(test, feature = "shell"))]
pub fn register_at(word: u32, at: u32) -> Gpr {
    Gpr((word >> at & 15) as u8)
}

fields! {
    /// A register that is read.
    In<AT>: Gpr = 15 << AT, |register| u32::from(register.0) << AT,
        |word| reads!(register_at(word, AT), name(register_at(word, AT)));
    /// A register that is written.
    Out<AT>: Gpr = 15 << AT, |register| u32::from(register.0) << AT,
        |word| In::<AT>::read(word), writes 1 << register.0;
    Number<AT, BITS>: u32 = ((1 << BITS) - 1) << AT, |number| number << AT,
        |word| reads!((word & Self::MASK) >> AT, (word & Self::MASK) >> AT);
}

pub fn name(Gpr(number): Gpr) -> String {
    ["sp", "lr", "pc"]
        .get(usize::from(number).wrapping_sub(13))
        .map_or_else(|| format!("r{number}"), |&name| name.into())
}

macro_rules! tuples {
    ($(($($field:ident $operand:ident),*))*) => {$(
        #[allow(unused_mut, clippy::unused_unit, reason = "the empty tuple")]
        impl<$($field: Field),*> Field for ($($field,)*) {
            type Operand = ($($field::Operand,)*);
            const MASK: u32 = 0 $(| $field::MASK)*;

            #[inline(always)]
            fn place(($($operand,)*): Self::Operand) -> u32 {
                0 $(| $field::place($operand))*
            }

            #[inline(always)]
            fn written(($($operand,)*): Self::Operand) -> u16 {
                0 $(| $field::written($operand))*
            }

            #[cfg(any(test, feature = "shell"))]
            fn read(_word: u32) -> Reading<Self::Operand> {
                let mut pieces = Vec::new();
                let operands = ($($field::read(_word).map(|($operand, own)| {
                    pieces.extend(own);
                    $operand
                })?,)*);
                Some((operands, pieces))
            }
        }
    )*};
}
tuples! { () (A a, B b) (A a, B b, C c) (A a, B b, C c, D d) (A a, B b, C c, D d, E e) }
