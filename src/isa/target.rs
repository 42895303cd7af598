//! Which instruction set and extensions to generate code for.

/// An instruction set with the extensions that code may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    X64,
}

/// Why there is no such target, or why this machine cannot run it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum TargetError {
    #[error("unknown target `{0}`; the targets are x86-64 and riscv64")]
    UnknownArchitecture(String),
    #[error("unknown CPU `{name}`; the choices are {choices}")]
    UnknownCpu { name: String, choices: &'static str },
    #[error("this CPU lacks {missing}, which {cpu} needs")]
    MissingFeatures { cpu: String, missing: String },
    #[error("code for {0} cannot run on this machine")]
    ForeignArchitecture(&'static str),
}

impl Target {
    /// Chooses by name. Without an architecture it is the CPU's, or else the host's. Without a CPU
    /// it is all that the host has, or for a foreign architecture all that the back end knows.
    pub fn select(architecture: Option<&str>, cpu: Option<&str>) -> Result<Self, TargetError> {
        todo!("{architecture:?} {cpu:?}")
    }

    /// Checks that this machine can run the target's code.
    pub fn check_host(self) -> Result<(), TargetError> {
        todo!()
    }

    pub fn architecture(self) -> &'static str {
        todo!()
    }

    /// The names of the extensions in use.
    pub fn features(self) -> Vec<&'static str> {
        todo!()
    }

    /// Links a [`DirectCall`](crate::compiler::DirectCall). `code` starts at its offset, and the
    /// callee starts `distance` bytes after that.
    pub fn link_call(self, code: &mut [u8], distance: isize) {
        todo!("{code:?} {distance}")
    }

    /// Decodes the instruction at the start of `code`, which is at `address`.
    #[cfg(feature = "shell")]
    pub fn disassemble(self, code: &[u8], address: u64) -> crate::compiler::Disassembled {
        todo!("{code:?} {address}")
    }
}
