//! The arithmetic that code for a 32-bit CPU calls, where the CPU has no instruction for it.

/// A helper takes and gives bits, of which a 32-bit value has the low half. It is a C function that
/// knows no store and cannot fail, so a call needs no stub.
pub type HelperFn = extern "C" fn(u64, u64) -> u64;

/// Indexed by [`Helper`], and then by 0 for 32 bits or 1 for 64.
pub type HelperTable = [[HelperFn; 2]; Helper::COUNT];

/// What a trapping truncation gives for a NaN and for a float out of range. No float is either number,
/// signed or not: each has 63 significant bits or more.
pub const NOT_A_NUMBER: i64 = i64::MIN + 1;
pub const OUT_OF_RANGE: i64 = i64::MIN + 2;

/// Hands a macro the rows `Name(arguments) = result;`. `F`, `I` and `U` are the float and the integers
/// of the helper's width, and `G` is the other float. The functions are in `runtime::helpers`.
macro_rules! helper_rows {
    ($reader:ident) => {
        $reader! {
            Add(a: F, b: F) = a + b;
            Sub(a: F, b: F) = a - b;
            Mul(a: F, b: F) = a * b;
            Div(a: F, b: F) = a / b;
            Min(a: F, b: F) = first_by(Ordering::Less, a, b);
            Max(a: F, b: F) = first_by(Ordering::Greater, a, b);
            Sqrt(a: F) = a.sqrt();
            Nearest(a: F) = a.round_ties_even();
            Floor(a: F) = a.floor();
            Ceil(a: F) = a.ceil();
            Trunc(a: F) = a.trunc();
            Eq(a: F, b: F) = u32::from(a == b);
            Lt(a: F, b: F) = u32::from(a < b);
            Le(a: F, b: F) = u32::from(a <= b);

            FromOtherFloat(a: G) = a as F;
            FromI32(a: i32) = a as F;
            FromU32(a: u32) = a as F;
            FromI64(a: i64) = a as F;
            FromU64(a: u64) = a as F;
            SaturateToI32(a: F) = a as i32;
            SaturateToU32(a: F) = a as u32;
            SaturateToI64(a: F) = a as i64;
            SaturateToU64(a: F) = a as u64;
            TruncateToI32(a: F) = truncated::<i32>(a, a as i64);
            TruncateToU32(a: F) = truncated::<u32>(a, a as i64);
            TruncateToI64(a: F) = truncated::<i64>(a, a as i128);
            TruncateToU64(a: F) = truncated::<u64>(a, a as i128);

            SignedQuotient(a: I, b: I) = a.checked_div(b).unwrap_or(0);
            UnsignedQuotient(a: U, b: U) = a.checked_div(b).unwrap_or(0);
            SignedRemainder(a: I, b: I) = a.checked_rem(b).unwrap_or(0);
            UnsignedRemainder(a: U, b: U) = a.checked_rem(b).unwrap_or(0);
            SignedHighProduct(a: I, b: I) = ((i128::from(a) * i128::from(b)) >> I::BITS) as I;
            UnsignedHighProduct(a: U, b: U) = ((u128::from(a) * u128::from(b)) >> U::BITS) as U;
        }
    };
}
pub(crate) use helper_rows;

macro_rules! define_helpers {
    ($($name:ident($($argument:ident: $ty:ty),*) = $result:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Helper {
            $($name,)*
        }

        impl Helper {
            pub const COUNT: usize = [$(Self::$name),*].len();
        }
    };
}
helper_rows!(define_helpers);
