//! The entry points of the [helpers](crate::vm::Helper). Rust's arithmetic is IEEE 754's, with or
//! without an FPU, but for the bits of a NaN. Every NaN that these give is the canonical one.

use std::cmp::Ordering;

use crate::vm::{HelperFn, HelperTable, NOT_A_NUMBER, OUT_OF_RANGE, helper_rows};

/// How a value crosses a call.
trait Bits: Copy {
    fn receive(bits: u64) -> Self;
    fn send(self) -> u64;
}

macro_rules! integers {
    ($($int:ty),*) => {$(
        impl Bits for $int {
            fn receive(bits: u64) -> Self {
                bits as Self
            }

            fn send(self) -> u64 {
                self as u64
            }
        }
    )*};
}
integers!(i32, u32, i64, u64);

macro_rules! floats {
    ($($float:ty: $nan:literal),*) => {$(
        impl Bits for $float {
            fn receive(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }

            fn send(self) -> u64 {
                if self.is_nan() { $nan } else { self.to_bits().into() }
            }
        }
    )*};
}
floats!(f32: 0x7fc0_0000, f64: 0x7ff8_0000_0000_0000);

/// `min` or `max`. Equal floats differ at most in the sign of a zero, which their bits order.
fn first_by<F: Bits + PartialOrd>(wanted: Ordering, a: F, b: F) -> F {
    match a.partial_cmp(&b) {
        Some(order) if order.then(b.send().cmp(&a.send())) == wanted => a,
        Some(_) => b,
        None => F::receive(u64::MAX),
    }
}

/// `whole` is the float as an integer of a wider type than `T`.
fn truncated<T: Bits + TryFrom<i128>>(float: impl PartialOrd, whole: impl Into<i128>) -> u64 {
    match (float.partial_cmp(&float), T::try_from(whole.into())) {
        (None, _) => NOT_A_NUMBER as u64,
        (_, Ok(number)) => number.send(),
        (_, Err(_)) => OUT_OF_RANGE as u64,
    }
}

macro_rules! entry_points {
    ($($name:ident($($argument:ident: $ty:ty),*) = $result:expr;)*) => {
        [$([
            entry_points!(@one (f32, f64, i32, u32) ($($argument: $ty),*) $result),
            entry_points!(@one (f64, f32, i64, u64) ($($argument: $ty),*) $result),
        ]),*]
    };
    (@one ($f:ty, $g:ty, $i:ty, $u:ty) ($($argument:ident: $ty:ty),*) $result:expr) => {{
        #[allow(dead_code, reason = "no row names all four types")]
        extern "C" fn entry(first: u64, second: u64) -> u64 {
            type F = $f;
            type G = $g;
            type I = $i;
            type U = $u;
            let [$($argument,)* ..] = [first, second];
            $(let $argument = <$ty>::receive($argument);)*
            $result.send()
        }
        entry as HelperFn
    }};
}

pub const TABLE: HelperTable = helper_rows!(entry_points);
