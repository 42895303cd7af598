//! The command line, as `clap` sees it once [`spelling`] has put each flag in its one form.

mod check;
mod groups;
mod help;
mod spelling;
mod values;
mod wasmtime;

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches, Parser};
use updraft::Feature;

pub use groups::*;
pub use spelling::GUEST_ARGUMENTS;
pub use values::Directory;
use values::{preload, seed};

use crate::stop::Stop;
use crate::{input, output};

const SUBCOMMANDS: [&str; 3] = ["run", "compile", "serve"];

/// The stack that the shell, host functions and lazy compilation get beside the guest's.
const HOST_STACK_BYTES: usize = 8 << 20;

/// QuickJS's frames are larger than V8's, and this gives it about d8's depth.
const JAVASCRIPT_STACK_BYTES: usize = 8 << 20;

/// What is left for native functions when JavaScript has used up its stack.
const JAVASCRIPT_RESERVE_BYTES: usize = 1 << 20;

/// Runs WebAssembly modules and components (binary or text), .wast scripts and JavaScript, or with no file shows a prompt
#[derive(Parser)]
#[command(name = "updraft", no_binary_name = true, args_override_self = true)]
#[command(override_usage = help::USAGE, disable_help_flag = true)]
pub struct Flags {
    /// Run in order, in one context; `-` streams a module from standard input
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The guest's arguments, and the parameters of --invoke
    #[arg(last = true)]
    pub args: Vec<OsString>,

    /// Evaluate a script command, a (module ...) or a call such as fib(30); or JavaScript
    #[arg(short, long, value_name = "TEXT", help_heading = "Running")]
    eval: Vec<String>,
    /// Call this export of the last file in place of _start; a component's may be NAME(ARGS)
    #[arg(long, value_name = "NAME", help_heading = "Running")]
    pub invoke: Option<String>,
    /// Instantiate a module first, for others to import from as NAME
    #[arg(long, value_name = "NAME=FILE", help_heading = "Running")]
    #[arg(value_parser = OsStringValueParser::new().try_map(preload))]
    pub preload: Vec<(String, PathBuf)>,
    /// Let a module import functions that nothing defines, and trap when it calls one
    #[arg(long, help_heading = "Running")]
    pub unknown_imports_trap: bool,
    /// Show the prompt after the files
    #[arg(long, help_heading = "Running", conflicts_with = "compile_only")]
    shell: bool,
    /// Report each script on a line; a directory means every script under it
    #[arg(long, help_heading = "Running")]
    pub test: bool,
    /// Compile every module and run nothing
    #[arg(long, help_heading = "Running")]
    pub compile_only: bool,
    /// Seed WASI's random_get, JavaScript's random numbers and --stress-registers
    #[arg(long, value_name = "N", value_parser = seed, help_heading = "Running")]
    pub random_seed: Option<u64>,
    /// Print this text
    #[arg(short, long, help_heading = "Running")]
    help: bool,
    /// Print the version, the target and its CPU features
    #[arg(short = 'V', long, help_heading = "Running")]
    pub version: bool,

    #[command(flatten, next_help_heading = "JavaScript")]
    pub javascript: JavaScript,
    #[command(flatten, next_help_heading = "WASI")]
    pub wasi: Wasi,
    #[command(flatten, next_help_heading = "Serving")]
    pub serving: Serving,
    #[command(flatten, next_help_heading = LIMITS)]
    pub limits: Limits,
    #[command(flatten, next_help_heading = "Compiling")]
    pub compiling: Compiling,
    #[command(flatten, next_help_heading = "Looking inside")]
    pub inspection: Inspection,
    #[command(flatten, next_help_heading = "Debugging and profiling")]
    pub debugging: Debugging,
    #[command(flatten, next_help_heading = "Checking the engine")]
    pub checks: Checks,

    /// The files and the `-e` texts, in the order in which they were given.
    #[arg(skip)]
    pub steps: Vec<Step>,
    #[arg(skip)]
    pub disabled_features: Vec<Feature>,
    /// Those of `--dir` and `--read-only-dir`, in the order in which they were given.
    #[arg(skip)]
    pub directories: Vec<Directory>,
    /// The command line starts with `run`.
    #[arg(skip)]
    pub is_run: bool,
    /// It starts with `compile`.
    #[arg(skip)]
    pub is_compile: bool,
    /// It starts with `serve`.
    #[arg(skip)]
    pub is_serve: bool,
}

#[derive(Clone)]
pub enum Step {
    File(PathBuf),
    Eval(String),
}

impl Flags {
    pub fn parse(words: impl Iterator<Item = OsString>) -> Result<Self, Stop> {
        let mut command = Self::command().args(Feature::ALL.iter().map(|&feature| switch(feature)));
        let mut words = words.peekable();
        let subcommand = words.next_if(|word| SUBCOMMANDS.iter().any(|known| word == known));
        let [is_run, is_compile, is_serve] =
            SUBCOMMANDS.map(|name| subcommand.as_deref() == Some(name.as_ref()));
        let words = spelling::normalize(&command, words, is_run)?;
        let matches = command.try_get_matches_from_mut(words).map_err(usage)?;
        let mut flags = Self::from_arg_matches(&matches).map_err(usage)?;

        (flags.is_run, flags.is_compile, flags.is_serve) = (is_run, is_compile, is_serve);
        flags.compile_only |= is_compile;
        let files = flags.files.iter().cloned().map(Step::File).collect();
        let texts = flags.eval.iter().cloned().map(Step::Eval).collect();
        let modules = flags.javascript.module.iter().cloned().map(Step::File).collect();
        flags.steps = in_order(&matches, [("files", files), ("eval", texts), ("module", modules)]);
        let file =
            |step: &Step| if let Step::File(path) = step { Some(path.clone()) } else { None };
        flags.files = flags.steps.iter().filter_map(file).collect();
        if flags.speaks_javascript() {
            flags.limits.stack_size.get_or_insert(JAVASCRIPT_STACK_BYTES);
        }
        let (writable, read_only) = (flags.wasi.dir.clone(), flags.wasi.read_only_dir.clone());
        flags.directories = in_order(&matches, [("dir", writable), ("read_only_dir", read_only)]);
        let is_off = |feature: &Feature| matches.get_flag(feature.name());
        flags.disabled_features = Feature::ALL.iter().copied().filter(is_off).collect();

        flags.check().map_err(Stop::Usage)?;
        if flags.help {
            output::line(help::text(command));
            return Err(Stop::Quit(0));
        }
        Ok(flags)
    }

    pub fn shows_prompt(&self) -> bool {
        self.shell || self.steps.is_empty()
    }

    pub fn speaks_javascript(&self) -> bool {
        self.javascript.js || self.files.iter().any(|path| self.is_javascript(path))
    }

    pub fn is_javascript(&self, path: &Path) -> bool {
        self.is_es_module(path)
            || input::has_extension(path, &["js", "cjs"])
            || self.javascript.js && !input::has_wasm_name(path)
    }

    pub fn is_es_module(&self, path: &Path) -> bool {
        input::has_extension(path, &["mjs"])
            || self.javascript.module.iter().any(|module| module == path)
    }

    /// The stack of the thread on which a guest is to have so much.
    pub fn whole_stack(&self, guest_bytes: usize) -> usize {
        guest_bytes.saturating_add(if self.speaks_javascript() {
            JAVASCRIPT_RESERVE_BYTES
        } else {
            HOST_STACK_BYTES
        })
    }

    /// The guest's arguments, for use as parameters.
    pub fn arguments(&self) -> Vec<Cow<'_, str>> {
        self.args.iter().map(|word| word.to_string_lossy()).collect()
    }
}

/// The values of several flags, in the order in which they were given.
fn in_order<T, const N: usize>(matches: &ArgMatches, flags: [(&str, Vec<T>); N]) -> Vec<T> {
    let placed = flags
        .into_iter()
        .flat_map(|(id, values)| matches.indices_of(id).into_iter().flatten().zip(values));
    let mut placed: Vec<_> = placed.collect();
    placed.sort_by_key(|&(position, _)| position);
    placed.into_iter().map(|(_, value)| value).collect()
}

fn switch(feature: Feature) -> Arg {
    let long = format!("no-wasm-{}", feature.name());
    Arg::new(feature.name()).long(long).action(ArgAction::SetTrue).hide(true)
}

fn usage(error: clap::Error) -> Stop {
    Stop::Usage(error.to_string().trim_start_matches("error: ").to_owned())
}
