//! The ways in which Updraft can be set up, all of which must compute the same.

use std::sync::OnceLock;

use updraft::{Config, Engine, Store};

/// A set of the switches below, one bit each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mode(pub u8);

const SWITCHES: [&str; 6] =
    ["stress-registers", "oldest-cpu", "explicit-bounds-checks", "metered", "lazy", "slow-asserts"];
pub const AMPLE_FUEL: u64 = 1 << 40;
pub const MODE_COUNT: usize = 1 << SWITCHES.len();

fn bit(switch: &str) -> u8 {
    1 << SWITCHES.iter().position(|&name| name == switch).unwrap()
}

impl Mode {
    pub fn from_seed(seed: u64) -> Self {
        Self((seed % MODE_COUNT as u64) as u8)
    }

    pub fn with(switches: &[&str]) -> Self {
        Self(switches.iter().map(|switch| bit(switch)).sum())
    }

    /// The mode with every switch the other way.
    pub fn opposite(self) -> Self {
        Self::from_seed((!self.0).into())
    }

    fn has(self, switch: &str) -> bool {
        self.0 & bit(switch) != 0
    }

    pub fn config(self) -> Config {
        let mut config = Config::new();
        config
            .compile_threads(1)
            .stress_registers(self.has("stress-registers").then_some(self.0.into()))
            .explicit_bounds_checks(self.has("explicit-bounds-checks"))
            .consume_fuel(self.has("metered"))
            .interruptible(self.has("metered"))
            .lazy_compilation(self.has("lazy"))
            .slow_asserts(self.has("slow-asserts"))
            .stress_gc(self.has("slow-asserts"))
            .verify_heap(self.has("slow-asserts"));
        // Elsewhere the emulator's CPU decides, and each one gets a run of its own.
        if self.has("oldest-cpu") && cfg!(target_arch = "x86_64") {
            config.cpu("x86-64-v2");
        }
        config
    }

    pub fn engine(self) -> &'static Engine {
        static ENGINES: [OnceLock<Engine>; MODE_COUNT] = [const { OnceLock::new() }; MODE_COUNT];
        ENGINES[usize::from(self.0)].get_or_init(|| Engine::new(&self.config()).unwrap())
    }

    /// A store with fuel to spare, if the mode counts it.
    pub fn store<T>(self, data: T) -> Store<T> {
        let mut store = Store::new(self.engine(), data);
        if self.has("metered") {
            store.set_fuel(AMPLE_FUEL).unwrap();
        }
        store
    }
}

/// Whether this CPU can run SIMD, which a 32-bit Arm without NEON cannot.
pub fn has_simd() -> bool {
    static HAS_SIMD: OnceLock<bool> = OnceLock::new();
    *HAS_SIMD.get_or_init(|| {
        let (architecture, extensions) = updraft::diagnostics::describe_target(Mode(0).engine());
        architecture != "arm" || extensions.contains(&"NEON")
    })
}

impl std::fmt::Display for Mode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let switches: Vec<_> = SWITCHES.into_iter().filter(|switch| self.has(switch)).collect();
        write!(f, "[{}]", switches.join(" "))
    }
}
