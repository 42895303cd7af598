//! What a back end says about itself.

#[cfg(feature = "shell")]
use crate::compiler::Disassembled;
use crate::compiler::Width;

pub struct Architecture {
    /// The first is the one that is shown.
    pub names: &'static [&'static str],
    pub pointer: Width,
    /// What the address of a function with loops must be a multiple of, for them to be aligned.
    pub looping_alignment: usize,
    /// The name of each bit of an [`Extensions`].
    pub extensions: &'static [&'static str],
    /// The sets that can be asked for by name, from the least to all.
    pub cpus: &'static [(&'static str, Extensions)],
    /// Whether code can use any set of extensions, or only a named one.
    pub mixes_extensions: bool,
    /// Without these, modules with SIMD are refused.
    pub needed_for_simd: Extensions,
    /// All of a module's code and its code cells must lie within this many bytes of each other.
    pub module_reach: usize,
    /// The longest function whose branches all reach.
    pub function_reach: usize,
    /// Completes the [`DirectCall`](crate::compiler::DirectCall) that `code` starts with. The other
    /// two are its offset and the callee's, from a page boundary.
    pub link_call: fn(code: &mut [u8], site: usize, callee: usize),
    /// Decodes the instruction at the start of `code`, which is at `address`.
    #[cfg(feature = "shell")]
    pub disassemble: fn(code: &[u8], address: u64) -> Disassembled,
}

/// What a signed 32-bit displacement reaches, with room for a split into a page and an offset.
pub const REACH_OF_32_BITS: usize = (1 << 31) - (1 << 12);

/// A set of one architecture's extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extensions(u32);

impl Extensions {
    pub const NONE: Self = Self(0);

    pub const fn only(bit: usize) -> Self {
        Self(1 << bit)
    }

    pub const fn first(count: usize) -> Self {
        Self((1 << count) - 1)
    }

    #[inline]
    pub const fn has(self, wanted: Self) -> bool {
        self.0 & wanted.0 == wanted.0
    }
}

impl Architecture {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn names_of(&self, set: Extensions) -> Vec<&'static str> {
        let members =
            self.extensions.iter().zip(0..).filter(|&(_, i)| set.has(Extensions::only(i)));
        members.map(|(&name, _)| name).collect()
    }

    /// The most that code can use on a CPU with these extensions. That is never less than the first
    /// named set.
    pub fn most_with(&self, names: &[&str]) -> Extensions {
        let present = self.extensions.iter().zip(0..).filter(|(name, _)| names.contains(name));
        let present = Extensions(present.map(|(_, bit)| 1 << bit).sum());
        if self.mixes_extensions {
            return present;
        }
        self.cpus.iter().rfind(|(_, set)| present.has(*set)).unwrap_or(&self.cpus[0]).1
    }
}
