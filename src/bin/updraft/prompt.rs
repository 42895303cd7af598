//! The `updraft>` prompt on a terminal, and the same commands from a pipe. An error prints, and the
//! next command runs.

use std::io::{self, BufRead, IsTerminal};
use std::{env, iter, mem};

use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor, Helper};

use crate::command::Gatherer;
use crate::evaluate::BUILT_IN;
use crate::js::JavaScript;
use crate::scripts::Tally;
use crate::shell::Shell;
use crate::stop::Stop;
use crate::{input, output};

const HISTORY_FILE: &str = ".updraft_history";
const HISTORY_ENTRIES: usize = 1000;

impl Shell {
    pub fn prompt(&mut self) -> Result<(), Stop> {
        if !io::stdin().is_terminal() {
            return self.read_pipe();
        }
        let result = self.read_terminal();
        // A false assertion that someone typed has had its answer; it does not fail the process.
        self.tally = Tally::default();
        result
    }

    fn read_terminal(&mut self) -> Result<(), Stop> {
        let broken = |error| Stop::error("cannot use the terminal", error);
        let config = Config::builder().completion_type(CompletionType::List).auto_add_history(true);
        let config = config.max_history_size(HISTORY_ENTRIES).map_err(broken)?.build();
        let mut editor = Editor::<Assistant, FileHistory>::with_config(config).map_err(broken)?;
        // The prompt works without its history, so a missing or read-only file is no error.
        let history = env::home_dir().map(|home| home.join(HISTORY_FILE));
        let _ = history.as_ref().map(|file| editor.load_history(file));

        let advice = if self.javascript.is_some() {
            "This is JavaScript"
        } else {
            "`help` lists the commands"
        };
        output::line(format_args!("Updraft {}. {advice}.", env!("CARGO_PKG_VERSION")));
        loop {
            editor.set_helper(Some(Assistant::new(self)));
            let command = match editor.readline("updraft> ") {
                Ok(command) => command,
                Err(ReadlineError::Interrupted) => continue,
                Err(ReadlineError::Eof) => return Ok(()),
                Err(error) => return Err(broken(error)),
            };
            let _ = history.as_ref().map(|file| editor.append_history(file));
            let before = self.tally;
            self.answer("<prompt>", 0, &command)?;
            if self.tally.passed > before.passed && self.tally.failed == before.failed {
                output::line("ok");
            }
        }
    }

    fn read_pipe(&mut self) -> Result<(), Stop> {
        let (mut gatherer, mut lines) = (Lines::new(self.javascript.clone()), 0);
        // The lock is let go between lines, since a command may read standard input too.
        for line in iter::from_fn(|| io::stdin().lock().split(b'\n').next()) {
            let line = line.map_err(|error| Stop::error("<stdin>", error))?;
            if line.starts_with(input::BINARY_MAGIC) {
                return Err(Stop::error(
                    "<stdin>",
                    "this is a binary module; `updraft -` runs one",
                ));
            }
            if let Some(command) = gatherer.push(&encoding_rs::UTF_8.decode(&line).0) {
                self.answer("<stdin>", lines, &command)?;
                lines += command.lines().count();
            }
        }
        gatherer.finish().map_or(Ok(()), |command| self.answer("<stdin>", lines, &command))?;
        self.in_javascript(JavaScript::finish)
    }

    /// Evaluates one input, and fails only if the shell is to end.
    fn answer(&mut self, label: &str, lines: usize, source: &str) -> Result<(), Stop> {
        let outcome = match self.javascript {
            Some(_) => self.in_javascript(|script| script.run_script(label, source, true)),
            None => self.evaluate(label, lines, source),
        };
        match outcome {
            Ok(()) => {}
            Err(Stop::Exit(status)) => {
                output::message(format_args!("the guest exited with status {status}"))
            }
            Err(quit @ Stop::Quit(_)) => return Err(quit),
            Err(stop) => stop.report(),
        }
        Ok(())
    }
}

/// Gathers lines until they make a whole input in the prompt's language.
enum Lines {
    Commands(Gatherer),
    JavaScript(JavaScript, String),
}

impl Lines {
    fn new(javascript: Option<JavaScript>) -> Self {
        javascript.map_or(Self::Commands(Gatherer::default()), |script| {
            Self::JavaScript(script, String::new())
        })
    }

    fn push(&mut self, line: &str) -> Option<String> {
        match self {
            Self::Commands(gatherer) => gatherer.push(line),
            Self::JavaScript(script, text) => {
                text.extend([line, "\n"]);
                (!script.is_unfinished(text)).then(|| mem::take(text))
            }
        }
    }

    fn finish(self) -> Option<String> {
        match self {
            Self::Commands(gatherer) => gatherer.finish(),
            Self::JavaScript(_, text) => Some(text),
        }
    }
}

/// Completes names, and keeps the input open until it is whole.
struct Assistant {
    names: Vec<String>,
    files: FilenameCompleter,
    javascript: Option<JavaScript>,
}

impl Assistant {
    fn new(shell: &mut Shell) -> Self {
        let javascript = shell.javascript.clone();
        let mut names = match &javascript {
            Some(script) => script.global_names(),
            None => shell
                .export_names()
                .into_iter()
                .chain(BUILT_IN.map(|name| format!("{name}(")))
                .collect(),
        };
        names.sort();
        names.dedup();
        Self { names, files: FilenameCompleter::new(), javascript }
    }
}

impl Completer for Assistant {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let before = &line[..cursor];
        if before.trim_start().starts_with("load(\"") {
            return self.files.complete_path(line, cursor);
        }
        let head = before.trim_end_matches(|c: char| !c.is_whitespace() && !"(,\"".contains(c));
        let word = &before[head.len()..];
        // Further in, the name is an argument, as in `disassemble(fib)`, and is not called.
        let is_command = head.trim().is_empty();
        let candidates = self.names.iter().filter(|name| name.starts_with(word)).map(|name| {
            let bare = name.trim_end_matches('(');
            let replacement = if is_command { name } else { bare };
            Pair { display: bare.to_owned(), replacement: replacement.to_owned() }
        });
        Ok((head.len(), candidates.collect()))
    }
}

impl Validator for Assistant {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        Ok(match Lines::new(self.javascript.clone()).push(context.input()) {
            Some(_) => ValidationResult::Valid(None),
            None => ValidationResult::Incomplete,
        })
    }
}

impl Hinter for Assistant {
    type Hint = String;
}

impl Highlighter for Assistant {}

impl Helper for Assistant {}
