//! Which instruction set and extensions to generate code for.

use super::{riscv64, x64};

const X64: &str = "x86-64";
const RISCV64: &str = "riscv64";
const HOST: &str = if cfg!(target_arch = "riscv64") { RISCV64 } else { X64 };

/// An instruction set with the extensions that code may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    X64(x64::Level),
    Riscv64(riscv64::Features),
}

/// Why there is no such target, or why this machine cannot run it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum TargetError {
    #[error("unknown target `{0}`; the targets are x86-64 and riscv64")]
    UnknownArchitecture(String),
    #[error("unknown CPU `{name}`; the choices are {choices}")]
    UnknownCpu { name: String, choices: String },
    #[error("this CPU lacks {missing}, which {cpu} needs")]
    MissingFeatures { cpu: String, missing: String },
    #[error("code for {0} cannot run on this machine")]
    ForeignArchitecture(&'static str),
}

impl Target {
    /// Chooses by name. Without an architecture it is the CPU's, or else the host's. Without a CPU
    /// it is all that the host has, or for a foreign architecture all that the back end knows.
    pub fn select(architecture: Option<&str>, cpu: Option<&str>) -> Result<Self, TargetError> {
        let architecture = match architecture {
            None => None,
            Some(X64 | "x86_64" | "x64") => Some(X64),
            Some(RISCV64) => Some(RISCV64),
            Some(other) => return Err(TargetError::UnknownArchitecture(other.to_owned())),
        };
        let Some(name) = cpu else {
            return Ok(match architecture.unwrap_or(HOST) {
                X64 => Self::X64(x64::Level::best()),
                _ => Self::Riscv64(riscv64::Features::host().unwrap_or(riscv64::Features::ALL)),
            });
        };
        let named = x64::Level::named(name).map(Self::X64);
        let named = named.or(riscv64::Features::named(name).map(Self::Riscv64));
        named
            .filter(|cpu| architecture.is_none_or(|wanted| cpu.architecture() == wanted))
            .ok_or_else(|| {
                let choices = match architecture {
                    Some(X64) => x64::Level::CHOICES.to_owned(),
                    Some(_) => riscv64::Features::CHOICES.to_owned(),
                    None => format!("{}, or {}", x64::Level::CHOICES, riscv64::Features::CHOICES),
                };
                TargetError::UnknownCpu { name: name.to_owned(), choices }
            })
    }

    /// Checks that this machine can run the target's code.
    pub fn check_host(self) -> Result<(), TargetError> {
        let (cpu, missing) = match self {
            Self::X64(level) => (level.name(), level.missing_on_host()),
            Self::Riscv64(features) => (
                "the chosen CPU",
                riscv64::Features::host().map(|host| features.without(host).names()),
            ),
        };
        match missing {
            None => Err(TargetError::ForeignArchitecture(self.architecture())),
            Some(missing) if missing.is_empty() => Ok(()),
            Some(missing) => Err(TargetError::MissingFeatures {
                cpu: cpu.to_owned(),
                missing: missing.join(", "),
            }),
        }
    }

    /// Whether every access to a guard page can be made a trap. Code that is only listed is shown
    /// as most machines have it.
    pub fn can_rely_on_guards(self) -> bool {
        match self {
            Self::Riscv64(_) if HOST == RISCV64 => riscv64::host_reports_misaligned_faults(),
            _ => true,
        }
    }

    pub fn architecture(self) -> &'static str {
        match self {
            Self::X64(_) => X64,
            Self::Riscv64(_) => RISCV64,
        }
    }

    /// The names of the extensions in use.
    pub fn features(self) -> Vec<&'static str> {
        match self {
            Self::X64(level) => level.features(),
            Self::Riscv64(features) => features.names(),
        }
    }

    /// Links a [`DirectCall`](crate::compiler::DirectCall). `code` starts at its offset, and the
    /// callee starts `distance` bytes after that.
    #[inline]
    pub fn link_call(self, code: &mut [u8], distance: isize) {
        match self {
            Self::X64(_) => x64::link_call(code, distance),
            Self::Riscv64(_) => riscv64::link_call(code, distance),
        }
    }

    /// Decodes the instruction at the start of `code`, which is at `address`.
    #[cfg(feature = "shell")]
    pub fn disassemble(self, code: &[u8], address: u64) -> crate::compiler::Disassembled {
        match self {
            Self::X64(_) => x64::disassemble(code, address),
            Self::Riscv64(_) => riscv64::disassemble(code, address),
        }
    }
}
