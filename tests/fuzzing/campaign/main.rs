//! Runs a fuzzing target over a range of seeds, and shrinks each module that fails.
//!
//! Updraft runs in a process of its own, so that a crash or a hang is a finding like any other.
//! That process can be an emulator's, while this one generates modules at the host's speed.

#[path = "../mod.rs"]
mod fuzzing;
mod peer;
mod shrink;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use fuzzing::case::{self, Case};
use fuzzing::mode::Mode;
use fuzzing::{Generator, Target};
use peer::{PATIENCE, Peer};

#[derive(Parser)]
#[command(about = "Runs a fuzzing target over a range of seeds")]
struct Options {
    #[arg(required_unless_present = "serve", value_parser = target_parser())]
    target: Option<Target>,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// How many seeds to run
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// The command that runs the Updraft under test [default: this program with --serve]
    #[arg(long, value_name = "COMMAND")]
    subject: Option<String>,
    /// The command that runs the engine to compare with [default: wasmi, or Updraft's opposite mode]
    #[arg(long, value_name = "COMMAND")]
    reference: Option<String>,
    /// Generate no SIMD, for a subject whose CPU has none
    #[arg(long)]
    no_simd: bool,
    /// Stop after this many failures
    #[arg(long, default_value_t = 3)]
    max_failures: u64,
    /// Where to write the shrunk modules
    #[arg(long, value_name = "DIR", default_value = "target/campaign")]
    out: PathBuf,
    /// Run the cases that arrive on standard input
    #[arg(long, exclusive = true)]
    serve: bool,
}

fn target_parser() -> impl TypedValueParser<Value = Target> {
    PossibleValuesParser::new(Target::ALL.map(|(name, _)| name)).map(|name| Target::named(&name))
}

/// The two engines of a differential run.
struct Contest {
    generator: Generator,
    subject: Peer,
    reference: Option<Peer>,
}

impl Contest {
    fn difference(&mut self, case: &Case) -> Option<String> {
        let actual = self.subject.run(case, Mode::from_seed(case.seed));
        if ["refused", "died"].iter().any(|word| actual[0].starts_with(word)) {
            return Some(actual[0].clone());
        }
        let opposite = Mode::from_seed(case.seed).opposite();
        let expected = match &mut self.reference {
            Some(peer) => peer.run(case, opposite),
            None if self.generator.extended => self.subject.run(case, opposite),
            None => self.generator.reference(case),
        };
        case::first_difference(case, &actual, &expected)
    }

    /// Shrinks a failing case, and returns it as text under a comment that says how it fails.
    fn report(&mut self, case: &Case, difference: &str) -> String {
        // Many edits make a loop endless. Those are not worth a long wait, and are not smaller
        // cases of a wrong value.
        let start = Instant::now();
        self.difference(case);
        self.subject.patience = (start.elapsed() * 10 + Duration::from_millis(200)).min(PATIENCE);
        let class = |difference: &str| difference.contains("died").then(|| difference.to_owned());
        let mut last = difference.to_owned();
        let text = shrink::shrink(&case.wasm, |wasm| {
            let found = self.difference(&Case::new(wasm, case.seed));
            found
                .filter(|found| class(found) == class(difference))
                .map(|found| last = found)
                .is_some()
        });
        self.subject.patience = PATIENCE;
        let comment = format!("in mode {}, {last}", Mode::from_seed(case.seed));
        format!(";; {}\n{text}", comment.replace('\n', "\n;; "))
    }
}

fn main() -> std::io::Result<ExitCode> {
    let options = Options::parse();
    let Some(target) = options.target else {
        return peer::serve().map(|()| ExitCode::SUCCESS);
    };
    let mut contest = match target {
        Target::Differential(generator) => Some(Contest {
            generator,
            subject: Peer::new(options.subject.as_deref())?,
            reference: options
                .reference
                .as_deref()
                .map(|command| Peer::new(Some(command)))
                .transpose()?,
        }),
        _ => None,
    };

    let start = Instant::now();
    let (mut passed, mut failed) = (0, 0);
    for seed in options.from..options.from + options.count {
        let input = fuzzing::seeded_input(seed);
        if let Some(contest) = &mut contest {
            let Some(case) = contest.generator.case_for_cpu(&input, !options.no_simd) else {
                continue;
            };
            let Some(difference) = contest.difference(&case) else {
                passed += 1;
                continue;
            };
            println!("seed {seed}, in mode {}, {difference}", Mode::from_seed(case.seed));
            let path = options.out.join(format!("{seed}.wat"));
            std::fs::create_dir_all(&options.out)?;
            std::fs::write(&path, contest.report(&case, &difference))?;
            println!("shrunk to {}", path.display());
        } else if std::panic::catch_unwind(|| target.check(&input)).is_ok() {
            passed += 1;
            continue;
        } else {
            println!("seed {seed} failed");
        }
        failed += 1;
        if failed == options.max_failures {
            break;
        }
    }
    println!("{:.0} a second", (passed + failed) as f64 / start.elapsed().as_secs_f64());
    println!("{passed} passed, {failed} failed");
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
