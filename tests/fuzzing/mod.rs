//! Randomized tests of Updraft, shared by `cargo test`, the `campaign` runner and `cargo fuzz`.
//!
//! A target turns any bytes into one test, which panics if Updraft misbehaves. docs/testing.md
//! describes each.

mod api_calls;
mod bytes;
pub mod case;
pub mod choices;
pub mod guest;
pub mod mode;
mod nans;
pub mod on_updraft;
pub mod on_wasmi;
mod operators;
mod pressure;
pub mod sections;
mod smith;
mod typing;
mod wasi_calls;

use case::{Case, Transcript};
use choices::Choices;
use mode::Mode;

/// A source of modules that end by themselves and leave nothing to an engine's choice.
#[derive(Clone, Copy, Debug)]
pub struct Generator {
    /// Ours, which builds register pressure, in place of `wasm-smith`.
    pub pressure: bool,
    /// With exceptions, GC and atomics, which wasmi cannot run.
    pub extended: bool,
}

impl Generator {
    pub fn case(self, input: &[u8]) -> Option<Case> {
        self.case_for_cpu(input, mode::has_simd())
    }

    pub fn case_for_cpu(self, input: &[u8], has_simd: bool) -> Option<Case> {
        let mut choices = Choices::new(input);
        let seed = choices.word();
        let wasm = match self.pressure {
            true => pressure::generate(&mut choices, self.extended, has_simd),
            false => smith::generate(&mut choices, self.extended, has_simd)?,
        };
        Some(Case::new(wasm, seed))
    }

    /// What wasmi does with `case`, or where it cannot run it, Updraft in the opposite mode.
    pub fn reference(self, case: &Case) -> Transcript {
        match self.extended {
            true => on_updraft::run(case, Mode::from_seed(case.seed).opposite()),
            false => on_wasmi::run(case),
        }
    }

    pub fn check(self, case: &Case) {
        let mode = Mode::from_seed(case.seed);
        let actual = on_updraft::run(case, mode);
        assert!(!actual[0].starts_with("refused"), "in mode {mode}: {}", actual[0]);
        if let Some(difference) = case::first_difference(case, &actual, &self.reference(case)) {
            panic!("in mode {mode}, {difference}");
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Target {
    Differential(Generator),
    /// A test that needs no second engine.
    Checked(fn(&mut Choices<'_>)),
}

impl Target {
    pub const ALL: [(&str, Self); 10] = [
        ("smith", Self::Differential(Generator { pressure: false, extended: false })),
        ("smith-extended", Self::Differential(Generator { pressure: false, extended: true })),
        ("pressure", Self::Differential(Generator { pressure: true, extended: false })),
        ("pressure-extended", Self::Differential(Generator { pressure: true, extended: true })),
        ("mutation", Self::Checked(bytes::check_mutation)),
        ("operators", Self::Checked(operators::check)),
        ("typing", Self::Checked(typing::check)),
        ("streaming", Self::Checked(bytes::check_streaming)),
        ("api", Self::Checked(api_calls::check)),
        ("wasi", Self::Checked(wasi_calls::check)),
    ];

    pub fn named(name: &str) -> Self {
        Self::ALL.iter().find(|(known, _)| *known == name).expect("a target's name").1
    }

    pub fn check(self, input: &[u8]) {
        match self {
            Self::Differential(generator) => {
                generator.case(input).inspect(|case| generator.check(case));
            }
            Self::Checked(check) => check(&mut Choices::new(input)),
        }
    }
}

/// The input that `seed` stands for.
pub fn seeded_input(seed: u64) -> Vec<u8> {
    choices::seeded_bytes(seed, 8 << 10)
}
