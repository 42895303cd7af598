//! The microarchitecture levels that code is generated for, and which of them the host reaches.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    V2,
    V3,
}

/// Each feature that generated code uses: its name, its level, and whether the host has it.
fn features() -> [(&'static str, Level, bool); 10] {
    macro_rules! feature {
        ($name:literal, $level:ident, $flag:tt) => {{
            #[cfg(target_arch = "x86_64")]
            let is_present = std::arch::is_x86_feature_detected!($flag);
            #[cfg(not(target_arch = "x86_64"))]
            let is_present = false;
            ($name, Level::$level, is_present)
        }};
    }
    [
        feature!("SSSE3", V2, "ssse3"),
        feature!("SSE4.1", V2, "sse4.1"),
        feature!("SSE4.2", V2, "sse4.2"),
        feature!("POPCNT", V2, "popcnt"),
        feature!("AVX", V3, "avx"),
        feature!("AVX2", V3, "avx2"),
        feature!("FMA", V3, "fma"),
        feature!("BMI1", V3, "bmi1"),
        feature!("BMI2", V3, "bmi2"),
        feature!("LZCNT", V3, "lzcnt"),
    ]
}

impl Level {
    /// The names that [`Self::named`] knows, for messages.
    pub const CHOICES: &str = "x86-64-v2 and x86-64-v3";

    pub fn name(self) -> &'static str {
        match self {
            Self::V2 => "x86-64-v2",
            Self::V3 => "x86-64-v3",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::V2, Self::V3].into_iter().find(|level| level.name() == name)
    }

    /// The higher level, unless the host is an x86-64 that falls short of it.
    pub fn best() -> Self {
        if Self::V3.missing_on_host().is_none_or(|missing| missing.is_empty()) {
            Self::V3
        } else {
            Self::V2
        }
    }

    pub fn features(self) -> Vec<&'static str> {
        self.needs().map(|(name, _)| name).collect()
    }

    /// What the host lacks for this level, if it is an x86-64 at all.
    pub fn missing_on_host(self) -> Option<Vec<&'static str>> {
        let missing = self.needs().filter(|(_, is_present)| !is_present).map(|(name, _)| name);
        cfg!(target_arch = "x86_64").then(|| missing.collect())
    }

    fn needs(self) -> impl Iterator<Item = (&'static str, bool)> {
        let needed =
            features().into_iter().filter(move |&(_, level, _)| level == Self::V2 || level == self);
        needed.map(|(name, _, is_present)| (name, is_present))
    }
}
