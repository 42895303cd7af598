//! An engine in another process.
//!
//! A request is a line `LENGTH SEED MODE STEPS`, with the steps in JSON, and then the module's
//! `LENGTH` bytes. The answer is the transcript as a line of JSON.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::json;

use crate::fuzzing::case::{Action, Case, FUEL, Transcript};
use crate::fuzzing::mode::Mode;
use crate::fuzzing::on_updraft;

/// A case takes milliseconds, so this is a hang even on an emulator and a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(10);

pub struct Peer {
    /// How long an answer may take.
    pub patience: Duration,
    command: Command,
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Peer {
    /// Starts `command`, whose words are split at spaces, or else this program as a server.
    pub fn new(command: Option<&str>) -> io::Result<Self> {
        let words: Vec<std::ffi::OsString> = match command {
            Some(command) => command.split_whitespace().map(Into::into).collect(),
            None => vec![std::env::current_exe()?.into(), "--serve".into()],
        };
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (child, answers) = start(&mut command)?;
        // The first death explains itself on standard error. Those while shrinking need not.
        command.stderr(Stdio::null());
        Ok(Self { patience: PATIENCE, command, child, answers })
    }

    /// A peer that dies or hangs has that for its transcript, and is started again.
    pub fn run(&mut self, case: &Case, mode: Mode) -> Transcript {
        self.exchange(case, mode).unwrap_or_else(|error| {
            if error.kind() == io::ErrorKind::TimedOut {
                self.child.kill().unwrap();
            }
            let status = self.child.wait().unwrap();
            (self.child, self.answers) = start(&mut self.command).unwrap();
            vec![format!("died with {status}")]
        })
    }

    fn exchange(&mut self, case: &Case, mode: Mode) -> io::Result<Transcript> {
        let header = format!("{} {} {} {}\n", case.wasm.len(), case.seed, mode.0, steps(case));
        let requests = self.child.stdin.as_mut().unwrap();
        requests.write_all(&[header.as_bytes(), &case.wasm].concat())?;
        let patience = Timespec::try_from(self.patience).unwrap();
        if poll(&mut [PollFd::new(self.answers.get_ref(), PollFlags::IN)], Some(&patience))? == 0 {
            return Err(io::ErrorKind::TimedOut.into());
        }
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

fn start(command: &mut Command) -> io::Result<(Child, BufReader<ChildStdout>)> {
    let mut child = command.spawn()?;
    let answers = BufReader::new(child.stdout.take().unwrap());
    Ok((child, answers))
}

/// Each step as `[export, action, arguments, result kinds]`.
fn steps(case: &Case) -> serde_json::Value {
    let steps = case.steps.iter().map(|step| match &step.action {
        Action::Call { arguments, results } => {
            let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
            let results: Vec<_> = results.iter().map(|kind| format!("{kind:?}")).collect();
            json!([step.export, "call", arguments, results])
        }
        Action::Refuel => json!([step.export, "refuel", [FUEL], []]),
        Action::ReadGlobal(kind) => json!([step.export, "global", [], [format!("{kind:?}")]]),
        Action::ReadMemory => json!([step.export, "memory", [], []]),
        Action::ReadTable => json!([step.export, "table", [], []]),
    });
    steps.collect()
}

/// Answers requests with Updraft. The steps follow from the module and the seed.
pub fn serve() -> io::Result<()> {
    let mut requests = io::stdin().lock();
    let mut header = String::new();
    while requests.read_line(&mut header)? != 0 {
        let mut numbers = header.split(' ').map(|word| word.parse::<u64>().unwrap());
        let [length, seed, mode] = std::array::from_fn(|_| numbers.next().unwrap());
        let mut wasm = vec![0; length as usize];
        requests.read_exact(&mut wasm)?;
        println!("{}", json!(on_updraft::run(&Case::new(wasm, seed), Mode::from_seed(mode))));
        header.clear();
    }
    Ok(())
}
