//! Which instruction set and extensions to generate code for.

use super::architecture::{Architecture, Extensions};
use super::{aarch64, arm, riscv64, x64};
use crate::compiler::Width;
use crate::vm::HostCpu;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Isa {
    X64,
    Aarch64,
    Riscv64,
    Arm,
}

impl Isa {
    const ALL: [Self; 4] = [Self::X64, Self::Aarch64, Self::Riscv64, Self::Arm];

    #[inline]
    fn architecture(self) -> &'static Architecture {
        match self {
            Self::X64 => &x64::ARCHITECTURE,
            Self::Aarch64 => &aarch64::ARCHITECTURE,
            Self::Riscv64 => &riscv64::ARCHITECTURE,
            Self::Arm => &arm::ARCHITECTURE,
        }
    }

    fn named(name: &str) -> Result<Self, TargetError> {
        let found = Self::ALL.into_iter().find(|isa| isa.architecture().names.contains(&name));
        found.ok_or_else(|| {
            let choices = listed(Self::ALL.map(|isa| isa.architecture().name()));
            TargetError::UnknownArchitecture { name: name.to_owned(), choices }
        })
    }

    fn cpus(self) -> impl Iterator<Item = (&'static str, Target)> + Clone {
        let cpus = self.architecture().cpus.iter();
        cpus.map(move |&(name, extensions)| (name, Target { isa: self, extensions }))
    }
}

/// An instruction set with the extensions that code may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub(super) isa: Isa,
    pub(super) extensions: Extensions,
}

/// Why there is no such target, or why this machine cannot run it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum TargetError {
    #[error("unknown target `{name}`; the targets are {choices}")]
    UnknownArchitecture { name: String, choices: String },
    #[error("unknown CPU `{name}`; the choices are {choices}")]
    UnknownCpu { name: String, choices: String },
    #[error("this CPU lacks {missing}, which {cpu} needs")]
    MissingFeatures { cpu: &'static str, missing: String },
    #[error("code for {0} cannot run on this machine")]
    ForeignArchitecture(&'static str),
}

/// "a, b and c"
fn listed(names: impl IntoIterator<Item = &'static str>) -> String {
    let mut names: Vec<_> = names.into_iter().collect();
    let last = names.pop().expect("there are several");
    format!("{} and {last}", names.join(", "))
}

impl Target {
    /// Chooses by name. Without an architecture it is the CPU's, or else the host's. Without a CPU
    /// it is all that the host has, or for a foreign architecture all that the back end knows.
    pub fn select(
        architecture: Option<&str>,
        cpu: Option<&str>,
        host: &HostCpu,
    ) -> Result<Self, TargetError> {
        let Some(name) = cpu else {
            let isa = Isa::named(architecture.unwrap_or(host.architecture))?;
            let architecture = isa.architecture();
            let is_native = architecture.name() == host.architecture;
            let present = if is_native { &host.extensions } else { architecture.extensions };
            return Ok(Self { isa, extensions: architecture.most_with(present) });
        };
        let wanted = architecture.map(Isa::named).transpose()?;
        let isas = Isa::ALL.into_iter().filter(|&isa| wanted.is_none_or(|wanted| isa == wanted));
        let cpus = isas.flat_map(Isa::cpus);
        let found = cpus.clone().find(|&(own, _)| own == name);
        found.map(|(_, target)| target).ok_or_else(|| TargetError::UnknownCpu {
            name: name.to_owned(),
            choices: listed(cpus.map(|(name, _)| name)),
        })
    }

    /// Checks that the machine can run the target's code.
    pub fn check_host(self, host: &HostCpu) -> Result<(), TargetError> {
        if self.architecture().name() != host.architecture {
            return Err(TargetError::ForeignArchitecture(self.architecture().name()));
        }
        let mut missing = self.features();
        missing.retain(|name| !host.extensions.contains(name));
        match self.isa.cpus().find(|&(_, target)| target == self) {
            Some((cpu, _)) if !missing.is_empty() => {
                Err(TargetError::MissingFeatures { cpu, missing: missing.join(", ") })
            }
            _ => Ok(()),
        }
    }

    /// Whether every access to a guard page can be made a trap. Code that is only listed is shown
    /// as most machines have it.
    pub fn can_rely_on_guards(self, host: &HostCpu) -> bool {
        let is_foreign = self.architecture().name() != host.architecture;
        !self.is_narrow() && (is_foreign || host.reports_guard_faults)
    }

    /// Whether addresses have 32 bits, and so are scarce.
    pub fn is_narrow(self) -> bool {
        self.architecture().pointer == Width::W32
    }

    pub fn has_simd(self) -> bool {
        self.extensions.has(self.architecture().needed_for_simd)
    }

    #[inline]
    pub fn architecture(self) -> &'static Architecture {
        self.isa.architecture()
    }

    /// The names of the extensions in use.
    pub fn features(self) -> Vec<&'static str> {
        self.architecture().names_of(self.extensions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(architecture: &'static str, extensions: &[&'static str]) -> HostCpu {
        HostCpu::new(architecture, extensions.iter().map(|&name| (name, true)))
    }

    #[test]
    fn a_host_gets_the_most_that_it_can_use() {
        let chosen = |host: HostCpu| Target::select(None, None, &host).unwrap().features();
        let with_avx = host("x86-64", &["SSSE3", "SSE4.1", "SSE4.2", "POPCNT", "AVX"]);
        assert_eq!(chosen(with_avx), ["SSSE3", "SSE4.1", "SSE4.2", "POPCNT"]);
        assert_eq!(chosen(host("riscv64", &["Zbb", "Zfa"])), ["Zbb", "Zfa"]);
    }

    #[test]
    fn a_host_below_the_least_level_is_told_what_it_lacks() {
        let host = host("x86-64", &["SSSE3", "SSE4.1"]);
        let error = Target::select(None, None, &host).unwrap().check_host(&host).unwrap_err();
        assert_eq!(error.to_string(), "this CPU lacks SSE4.2, POPCNT, which x86-64-v2 needs");
    }
}
