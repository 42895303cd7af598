//! Instructions as bits, and back.
//!
//! The tables in `scalar`, `vector` and `compressed` are the only statement of each encoding. The
//! encoder reads them as constants, so nothing is looked up at run time; the disassembler searches
//! them; and the tests compare every entry with LLVM.

mod compressed;
#[cfg(feature = "shell")]
mod disassembler;
mod field;
mod format;
mod scalar;
#[cfg(all(test, feature = "shell"))]
mod tests;
mod vector;

#[cfg(feature = "shell")]
pub use disassembler::disassemble;
pub use field::{
    BRANCH_TARGET, Field, IMM12, IMM20, JUMP_TARGET, SHORT_BRANCH_TARGET, SHORT_JUMP_TARGET, SIMM5,
    rounding, split_upper,
};
pub use format::*;
pub use scalar::*;
pub use vector::*;

/// Defines a constant for each instruction, and lists them all in `TABLE`. An instruction's
/// mnemonic is its name in lower case, with dots for underscores.
macro_rules! instructions {
    ($($format:ident { $($name:ident = $bits:expr),* $(,)? })*) => {
        $($(pub const $name: $format = $format($bits);)*)*

        #[cfg(feature = "shell")]
        pub(super) const TABLE: &[Entry] = &[$($($name.entry(stringify!($name)),)*)*];
    };
}
use instructions;
