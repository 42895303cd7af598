//! What compiling has cost and produced.

use std::ops::AddAssign;
use std::sync::Arc;
use std::time::Duration;

/// Totals over all the modules that an engine has loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// The sizes of the code sections.
    pub code_section_bytes: u64,
    /// The code of the functions compiled, with their jump tables and constants.
    pub machine_code_bytes: u64,
    /// How many functions were compiled, eagerly or at their first call.
    pub functions_compiled: u64,
    /// Stores of a register to its frame slot.
    pub spills: u64,
    /// Loads of a register from a frame slot.
    pub fills: u64,
}

impl AddAssign for Statistics {
    fn add_assign(&mut self, other: Self) {
        self.code_section_bytes += other.code_section_bytes;
        self.machine_code_bytes += other.machine_code_bytes;
        self.functions_compiled += other.functions_compiled;
        self.spills += other.spills;
        self.fills += other.fills;
    }
}

/// How long one function took to compile.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CompileTime {
    /// The function's index, counting imports.
    pub function: u32,
    /// The size of its body.
    pub body_bytes: usize,
    /// The size of its code.
    pub code_bytes: usize,
    /// With its validation, if it was compiled eagerly.
    pub duration: Duration,
}

/// Called on the compiling thread after each function.
pub type CompileTimeObserver = Arc<dyn Fn(&CompileTime) + Send + Sync>;
