//! What the runtime finds out about the machine, for choosing a target.

pub struct HostCpu {
    pub architecture: &'static str,
    /// Those that it has, of the ones that its back end knows, by the same names.
    pub extensions: Vec<&'static str>,
    /// Whether every access to a guard page gives a signal that can be made a trap.
    pub reports_guard_faults: bool,
}

impl HostCpu {
    /// Each extension comes with whether the CPU has it.
    pub fn new(
        architecture: &'static str,
        extensions: impl IntoIterator<Item = (&'static str, bool)>,
    ) -> Self {
        let present = extensions.into_iter().filter_map(|(name, has)| has.then_some(name));
        Self { architecture, extensions: present.collect(), reports_guard_faults: true }
    }
}
