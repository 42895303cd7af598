//! The command line, as `clap` sees it once [`spelling`] has put each flag in its one form.

use std::borrow::Cow;
use std::ffi::OsString;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, CommandFactory, FromArgMatches, Parser};
use updraft::Feature;
use updraft::wasi::p2::NetworkRule;

use crate::flag_values::{Directory, directory, duration, kibibytes, preload, seed, variable};
use crate::stop::Stop;
use crate::{input, output, spelling, wasmtime};

/// The heading of the flags that guard against a guest.
pub const LIMITS: &str = "Limits";

const SUBCOMMANDS: [&str; 3] = ["run", "compile", "serve"];

const PAGE_BYTES: usize = 64 << 10;

/// The stack that the shell, host functions and lazy compilation get beside the guest's.
const HOST_STACK_BYTES: usize = 8 << 20;

/// QuickJS's frames are larger than V8's, and this gives it about d8's depth.
const JAVASCRIPT_STACK_BYTES: usize = 8 << 20;

/// What is left for native functions when JavaScript has used up its stack.
const JAVASCRIPT_RESERVE_BYTES: usize = 1 << 20;

const USAGE: &str = "\
updraft [FLAGS] [FILE]... [-- ARGS...]
       updraft run [FLAGS] FILE [ARGS]...
       updraft compile [FLAGS] FILE [-o OUT]
       updraft serve [FLAGS] FILE";

const AFTER_FEATURES: &str = "\
Spelling:
  As in V8: --flag, --no-flag, --noflag, --flag=value, with dashes or underscores, before or
  after the files. With `run`, every word after the file is the guest's.

Examples:
  updraft run --dir=. program.wasm input.txt    run a WASI program
  updraft --invoke fib fib.wat -- 30            call an export
  updraft lib.wat main.wat -e 'run(1, 2.5)'     main.wat imports from \"lib\"
  updraft glue.js main.js -- input.txt          run JavaScript, as d8 does
  updraft --shell fib.wat                       load a module, then show the prompt
  updraft --test spec/                          run every script under a directory
  updraft --timeout=2s - < program.wasm         stream a module and run it with a limit
  updraft compile a.wasm -o a.cwasm             store a module with its machine code
  updraft --invoke 'greet(\"you\")' app.wasm      call a component's export
  updraft serve --addr=127.0.0.1:80 app.wasm    answer HTTP requests with a component
  updraft --cpu=rva23 --print-wasm-code a.wat   show the RISC-V code of a module";

/// Runs WebAssembly modules and components (binary or text), .wast scripts and JavaScript, or with no file shows a prompt
#[derive(Parser)]
#[command(name = "updraft", no_binary_name = true, args_override_self = true)]
#[command(override_usage = USAGE, disable_help_flag = true)]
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

#[derive(Args)]
pub struct JavaScript {
    /// Speak JavaScript in -e, at the prompt, and in each file without a WebAssembly name
    #[arg(long)]
    js: bool,
    /// Run this file as an ES module, as any .mjs file is
    #[arg(long, value_name = "FILE")]
    module: Vec<PathBuf>,
    /// Define gc()
    #[arg(long)]
    pub expose_gc: bool,
    /// Define os.system(), with which a script can run any program
    #[arg(long)]
    pub enable_os_system: bool,
    /// Do not define quit()
    #[arg(long)]
    pub omit_quit: bool,
}

#[derive(Args)]
pub struct Wasi {
    /// Let the guest use a directory, under the name GUEST if given
    #[arg(long, value_name = "HOST[::GUEST]")]
    #[arg(value_parser = OsStringValueParser::new().try_map(|text| directory(&text, false)))]
    dir: Vec<Directory>,
    /// The same, but the guest cannot change anything through it
    #[arg(long, value_name = "HOST[::GUEST]")]
    #[arg(value_parser = OsStringValueParser::new().try_map(|text| directory(&text, true)))]
    read_only_dir: Vec<Directory>,
    /// Set a variable for the guest; NAME alone passes ours on
    #[arg(long, value_name = "NAME[=VALUE]")]
    #[arg(value_parser = OsStringValueParser::new().try_map(variable))]
    pub env: Vec<(OsString, Option<OsString>)>,
    /// Pass all of our variables on; --env goes over them
    #[arg(long)]
    pub inherit_env: bool,
    /// The guest's program name [default: the file's name]
    #[arg(long, value_name = "NAME")]
    pub argv0: Option<OsString>,
    /// Let a component look up, connect and send to these hosts: a name, *.name, an address or range, or *
    #[arg(long, value_name = "HOST:PORT")]
    pub allow_connect: Vec<NetworkRule>,
    /// Let a component listen on these addresses
    #[arg(long, value_name = "ADDRESS:PORT")]
    pub allow_listen: Vec<NetworkRule>,
    /// Open the whole network to a component
    #[arg(long)]
    pub inherit_network: bool,
}

#[derive(Args, Default, PartialEq)]
pub struct Serving {
    /// Where `serve` listens [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDRESS:PORT")]
    pub addr: Option<SocketAddr>,
    /// Refuse a request whose body is longer [default: 67108864]
    #[arg(long, value_name = "BYTES")]
    pub max_request_size: Option<u64>,
    /// Keep up to N connections open, each with up to one instance [default: 256]
    #[arg(long, value_name = "N")]
    pub max_connections: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct Limits {
    /// Trap after N units of fuel, for each file or command
    #[arg(long, value_name = "N")]
    pub fuel: Option<u64>,
    /// Trap after this long (2, 0.5s, 100ms, 3m), for each file or command
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// Keep each memory within N pages of 64 KiB
    #[arg(long, value_name = "N", value_parser = limit)]
    wasm_max_mem_pages: Option<usize>,
    /// What `-W max-memory-size` becomes.
    #[arg(long, hide = true, overrides_with = "wasm_max_mem_pages", value_parser = limit)]
    memory_bytes: Option<usize>,
    /// Keep each table within N elements
    #[arg(long, value_name = "N", value_parser = limit)]
    pub wasm_max_table_size: Option<usize>,
    /// Let a program run up to N threads beside its first [default: 128]
    #[arg(long, value_name = "N")]
    pub max_threads: Option<usize>,
    /// The guest's stack, in KiB [default: 1024; with JavaScript, 8192 for both]
    #[arg(long, value_name = "KIB", value_parser = kibibytes)]
    stack_size: Option<usize>,
    /// What `-W max-wasm-stack` becomes.
    #[arg(long, hide = true, overrides_with = "stack_size")]
    stack_bytes: Option<usize>,
    /// Check each memory access in code, with no guard pages or signal handlers
    #[arg(long)]
    pub wasm_enforce_bounds_checks: bool,
}

#[derive(Args)]
pub struct Compiling {
    /// x86-64, aarch64, riscv64 or arm [default: this machine's]
    #[arg(long, value_name = "ARCH")]
    pub target: Option<String>,
    /// x86-64-v2, x86-64-v3, armv8-a, armv8.1-a, armv8.4-a, rv64gc, rv64gcv, rva23, armv7-a,
    /// armv7-a+fp, armv7-a+simd or armv7ve+simd [default: what this machine has]
    #[arg(long, value_name = "NAME")]
    pub cpu: Option<String>,
    /// Compile every function at load, not at its first call
    #[arg(long)]
    pub no_wasm_lazy_compilation: bool,
    /// The default; when given, it holds with --compile-only too.
    #[arg(long, hide = true)]
    pub wasm_lazy_compilation: bool,
    /// Validate and compile on N threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1024))]
    pub compile_threads: Option<u16>,
    /// Make every NaN that arithmetic produces the canonical one
    #[arg(long)]
    pub canonicalize_nans: bool,
    /// Where `compile` writes [default: the file's stem and .cwasm]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Run files that `compile` wrote. Whoever made one can run any code with it
    #[arg(long)]
    pub allow_precompiled: bool,
}

#[derive(Args)]
pub struct Inspection {
    /// Print each function's machine code between its operators
    #[arg(long)]
    pub print_wasm_code: bool,
    /// Print, and trace, only the function with this index
    #[arg(long, value_name = "N")]
    pub print_wasm_code_function_index: Option<u32>,
    /// Print the value stack after each operator, and each spill with its reason
    #[arg(long)]
    pub trace_liftoff: bool,
    /// Print the time and the size of each function as it is compiled
    #[arg(long)]
    pub trace_wasm_compilation_times: bool,
    /// Print times, sizes and counts on standard error, or write them as JSON
    #[arg(long, value_name = "FILE", require_equals = true)]
    pub stats: Option<Option<PathBuf>>,
}

#[derive(Args)]
pub struct Debugging {
    /// Pause before the first operator and at a trap, with a debugger's prompt
    #[arg(long)]
    pub debug: bool,
    /// The same, but first run to this function, 0xOFFSET or FILE:LINE
    #[arg(long = "break", value_name = "PLACE")]
    pub breakpoints: Vec<String>,
    /// Wait for LLDB on this port of 127.0.0.1 [default: 8765]
    #[arg(long, value_name = "PORT", require_equals = true, conflicts_with_all = ["debug", "breakpoints"])]
    pub gdb_remote: Option<Option<u16>>,
    /// Print each call and return, with its values
    #[arg(long, conflicts_with_all = ["debug", "breakpoints", "gdb_remote"])]
    pub trace_wasm: bool,
    /// Tell a gdb that runs this process of guest functions and their frames
    #[arg(long)]
    pub gdbjit: bool,
    /// Print the hottest functions, and write a profile [default: updraft-profile.json]
    #[arg(long, value_name = "FILE", require_equals = true)]
    pub prof: Option<Option<PathBuf>>,
    /// Write /tmp/perf-PID.map, so that `perf report` names guest functions
    #[arg(long)]
    pub perf_basic_prof: bool,
    /// Write jit-PID.dump, so that `perf annotate` shows their code too
    #[arg(long)]
    pub perf_prof: bool,
}

#[derive(Args)]
pub struct Checks {
    /// Check the compiler's state after every operator
    #[arg(long)]
    pub enable_slow_asserts: bool,
    /// Allocate from the fewest registers possible, at random
    #[arg(long)]
    pub stress_registers: bool,
    /// Collect garbage at every allocation
    #[arg(long)]
    pub stress_gc: bool,
    /// Check the heap after every collection
    #[arg(long)]
    pub verify_heap: bool,
}

impl Limits {
    pub fn memory_bytes(&self) -> Option<usize> {
        self.memory_bytes.or(self.wasm_max_mem_pages.map(|pages| pages.saturating_mul(PAGE_BYTES)))
    }

    pub fn stack_bytes(&self) -> Option<usize> {
        self.stack_bytes.or(self.stack_size)
    }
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
            output::line(help(command));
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

    /// Refuses words that would have no effect, as far as that shows without reading a file.
    fn check(&self) -> Result<(), String> {
        if self.help || self.version {
            let flag = if self.help { "--help" } else { "--version" };
            if self.steps.is_empty() && self.args.is_empty() && self.preload.is_empty() {
                return Ok(());
            }
            return Err(format!(
                "{flag} runs nothing, so it takes no file\n{}",
                spelling::GUEST_ARGUMENTS
            ));
        }
        if self.is_compile && (self.files.len() != 1 || self.steps.len() + self.preload.len() > 1) {
            return Err("`compile` takes one module, and runs nothing".into());
        } else if self.is_compile && (self.shell || self.test) {
            return Err("`compile` runs nothing, so it takes neither --shell nor --test".into());
        } else if !self.is_compile && self.compiling.output.is_some() {
            return Err("--output is for `updraft compile FILE`".into());
        }
        let is_one_file = self.files.len() == 1 && self.steps.len() + self.preload.len() == 1;
        let has_other_work = self.shell || self.test || self.compile_only || self.invoke.is_some();
        if self.is_serve && !cfg!(feature = "wasi-http") {
            return Err("this build has no `serve`; the feature `wasi-http` adds it".into());
        } else if self.is_serve && (!is_one_file || has_other_work || self.speaks_javascript()) {
            return Err("`serve` takes one component, and runs nothing else".into());
        } else if !self.is_serve && self.serving != Serving::default() {
            return Err(
                "--addr, --max-request-size and --max-connections are for `updraft serve FILE`"
                    .into(),
            );
        }
        let needs = [
            ("`run`", self.is_run),
            ("--invoke", self.invoke.is_some()),
            ("--test", self.test && self.eval.is_empty()),
        ];
        if let Some((word, _)) = needs.iter().find(|(_, needs)| *needs && self.files.is_empty()) {
            return Err(format!("{word} needs a file"));
        }
        let inputs = self.files.iter().chain(self.preload.iter().map(|(_, path)| path));
        if inputs.filter(|path| *path == input::STDIN).count() > 1 {
            return Err("`-` is given twice, and standard input can be read once".into());
        }
        if self.wasi.allow_listen.iter().any(NetworkRule::is_by_name) {
            return Err(
                "--allow-listen takes an address, such as 127.0.0.1:8080, and not a name".into()
            );
        }
        if let Some(name) = clash(&self.directories, |directory| &directory.guest) {
            return Err(format!("two different directories have the guest's name {name:?}"));
        }
        match clash(&self.preload, |(name, _)| name) {
            Some(name) => Err(format!("two different files are preloaded as {name:?}")),
            None => Ok(()),
        }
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

/// A name under which one item would hide another.
fn clash<T: PartialEq>(items: &[T], name: fn(&T) -> &str) -> Option<&str> {
    let is_hidden =
        |item: &&T| items.iter().any(|other| name(other) == name(item) && other != *item);
    items.iter().find(is_hidden).map(name)
}

/// A limit beyond this machine's addresses is as good as none.
fn limit(text: &str) -> Result<usize, std::num::ParseIntError> {
    Ok(text.parse::<u64>()?.try_into().unwrap_or(usize::MAX))
}

fn switch(feature: Feature) -> Arg {
    let long = format!("no-wasm-{}", feature.name());
    Arg::new(feature.name()).long(long).action(ArgAction::SetTrue).hide(true)
}

fn help(command: Command) -> String {
    let names: Vec<_> = Feature::ALL.iter().map(|feature| feature.name()).collect();
    let rows: Vec<_> = names.chunks(5).map(|row| row.join(", ")).collect();
    let features = format!(
        "Features:\n  All are on. --no-wasm-FEATURE refuses modules that use one of:\n  {}",
        rows.join(",\n  ")
    );
    let after = format!("{features}\n\n{}\n\n{AFTER_FEATURES}", wasmtime::help());
    command.after_help(after).render_help().to_string()
}

fn usage(error: clap::Error) -> Stop {
    Stop::Usage(error.to_string().trim_start_matches("error: ").to_owned())
}
