//! The extensions beyond RV64GC that code may use, and which of them the host has.

/// A set of extensions. Each is the bit that Linux's `riscv_hwprobe` reports it with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features(u64);

impl Features {
    pub const RV64GC: Self = Self(0);
    pub const V: Self = Self(1 << 2);
    pub const ZBA: Self = Self(1 << 3);
    pub const ZBB: Self = Self(1 << 4);
    pub const ZBS: Self = Self(1 << 5);
    pub const ZFA: Self = Self(1 << 32);
    pub const ZICOND: Self = Self(1 << 35);

    /// Every extension that we use; the RVA23 profile has them all.
    pub const ALL: Self =
        Self(Self::V.0 | Self::ZBA.0 | Self::ZBB.0 | Self::ZBS.0 | Self::ZFA.0 | Self::ZICOND.0);

    /// The names that [`Self::named`] knows, for messages.
    pub const CHOICES: &str = "rv64gc, rv64gcv and rva23";

    pub fn named(name: &str) -> Option<Self> {
        match name {
            "rv64gc" => Some(Self::RV64GC),
            "rv64gcv" => Some(Self::V),
            "rva23" => Some(Self::ALL),
            _ => None,
        }
    }

    #[inline]
    pub const fn has(self, wanted: Self) -> bool {
        self.0 & wanted.0 == wanted.0
    }

    /// The extensions of this set that `other` lacks.
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn names(self) -> Vec<&'static str> {
        let all = [
            (Self::V, "V"),
            (Self::ZBA, "Zba"),
            (Self::ZBB, "Zbb"),
            (Self::ZBS, "Zbs"),
            (Self::ZICOND, "Zicond"),
            (Self::ZFA, "Zfa"),
        ];
        all.into_iter().filter(|&(feature, _)| self.has(feature)).map(|(_, name)| name).collect()
    }

    /// What every hart of this machine has, if it is a RISC-V machine.
    pub fn host() -> Option<Self> {
        cfg!(target_arch = "riscv64").then(|| {
            // SAFETY: `getauxval` has no preconditions.
            Self::reported(probe(KEY_IMA_EXT_0), unsafe { libc::getauxval(libc::AT_HWCAP) })
        })
    }

    /// V needs both reports. Only `riscv_hwprobe` tells version 1.0 from the incompatible draft
    /// 0.7.1, and only `AT_HWCAP` tells whether this process may use it.
    fn reported(extensions: u64, hwcap: u64) -> Self {
        const HWCAP_V: u64 = 1 << (b'V' - b'A');
        let found = Self(extensions & Self::ALL.0);
        if hwcap & HWCAP_V == 0 { found.without(Self::V) } else { found }
    }
}

const KEY_IMA_EXT_0: u64 = 4;
/// How misaligned scalar accesses are done. It has a newer twin, which kernels before 6.11 lack.
const KEY_CPUPERF_0: u64 = 5;

/// Whether a misaligned access that runs into a guard page gives a signal that can be made a trap.
///
/// When Linux emulates one (`traps_misaligned.c`), it zeroes the saved `pc` before it copies the
/// bytes and does not restore it if that fails. The `SIGBUS` then names no instruction.
pub fn host_reports_misaligned_faults() -> bool {
    cfg!(target_arch = "riscv64") && is_done_by_hardware(probe(KEY_CPUPERF_0))
}

/// The kernel's documents allow emulation behind every answer but "fast".
fn is_done_by_hardware(misaligned_performance: u64) -> bool {
    const MASK: u64 = 7;
    const FAST: u64 = 3;
    misaligned_performance & MASK == FAST
}

/// What all online harts share for a key of `riscv_hwprobe`. A kernel that lacks the call or the key
/// leaves the value zero, which means plain RV64GC, or "unknown". For RISC-V hosts only.
fn probe(key: u64) -> u64 {
    const SYS_RISCV_HWPROBE: libc::c_long = 258;
    let mut key_and_value = [key, 0];
    let (pairs, all_cpus, flags) = (1usize, 0usize, 0usize);
    // SAFETY: the call writes one `struct riscv_hwprobe`, which is two 64-bit words, and reads no
    // CPU set when given an empty one.
    unsafe {
        libc::syscall(SYS_RISCV_HWPROBE, &raw mut key_and_value, pairs, all_cpus, all_cpus, flags)
    };
    key_and_value[1]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vectors_need_both_reports() {
        assert_eq!(Features::reported(!0, !0), Features::ALL);
        assert_eq!(Features::reported(!0, 0).names(), ["Zba", "Zbb", "Zbs", "Zicond", "Zfa"]);
        assert_eq!(Features::reported(0, !0), Features::RV64GC);
    }

    #[test]
    fn only_fast_misaligned_accesses_are_known_not_to_be_emulated() {
        // Unknown, emulated, slow, fast and unsupported.
        assert_eq!([0, 1, 2, 3, 4].map(is_done_by_hardware), [false, false, false, true, false]);
    }
}
