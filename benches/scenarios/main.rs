//! Measurements that are one long run each, and are about memory as much as time.
//!
//! Each prints its figures beside its target. The exit status is 1 if a target is missed.

mod endurance;
mod javascript;
mod loading;
mod serving;
mod trees;

use std::process::{Command, ExitCode};
use std::{env, fs};

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Whether the targets were met.
type Outcome = Result<bool, Failure>;

const USAGE: &str = "usage: cargo bench --bench scenarios -- [SCENARIO]
  threads FILE   eager compilation on one thread and on two, and its peak memory
  stream FILE    the delay after the last byte of a module that arrives at 10 MB/s
  stored FILE    from a stored file to an instance, beside lazy loading
  instances [FILE]  the cost of each of 10,000 live instances
  suspended      memory over a million async requests, and the cost of 10,000 suspended guests
  cycles         memory over 100,000 cycles of compile, instantiate, run and drop
  javascript     memory over 100,000 instances that JavaScript makes and drops
  throws         memory over ten million throws of each kind
  trees [NODE]   binary trees of 10 GB in all; beside Liftoff, given the path of `node`
With no scenario, it runs those that need no file.";

const MEGABYTE: f64 = 1e6;

fn main() -> Result<ExitCode, Failure> {
    let arguments: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    let met = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["threads", file] => loading::threads(file)?,
        ["stream", file] => loading::stream(file)?,
        ["stored", file] => loading::stored(file)?,
        ["instances"] => serving::instances(None)?,
        ["instances", file] => serving::instances(Some(file))?,
        ["suspended"] => serving::suspended()?,
        ["cycles"] => endurance::cycles()?,
        ["javascript"] => javascript::instances()?,
        ["throws"] => endurance::throws()?,
        ["trees"] => trees::run(None)?,
        ["trees", node] => trees::run(Some(node))?,
        [] => ["instances", "suspended", "cycles", "javascript", "throws", "trees"]
            .into_iter()
            .try_fold(true, |met, scenario| in_own_process(scenario).map(|own| met & own))?,
        _ => {
            eprintln!("{USAGE}");
            return Ok(ExitCode::from(2));
        }
    };
    Ok(if met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// So that one scenario's memory does not count in the next one's.
fn in_own_process(scenario: &str) -> Outcome {
    Ok(Command::new(env::current_exe()?).arg(scenario).status()?.success())
}

fn report(figure: String, target: &str, met: bool) -> bool {
    println!("{figure} (target: {target}; {})", if met { "met" } else { "MISSED" });
    met
}

/// A size that the kernel reports for this process, in bytes: `VmRSS`, or `VmHWM` for its peak.
/// Neither is ever less than the proportional set size, of which the kernel keeps no peak.
fn process_bytes(field: &str) -> Result<f64, Failure> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    let kibibytes: f64 = line.ok_or("no such field")?.trim_end_matches("kB").trim().parse()?;
    Ok(kibibytes * 1024.0)
}
