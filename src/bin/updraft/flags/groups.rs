//! The flags under each heading of `--help` after the first.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use updraft::wasi::p2::NetworkRule;

use super::values::{Directory, directory, duration, kibibytes, limit, variable};

/// The heading of the flags that guard against a guest.
pub const LIMITS: &str = "Limits";

const PAGE_BYTES: usize = 64 << 10;

#[derive(Args)]
pub struct JavaScript {
    /// Speak JavaScript in -e, at the prompt, and in each file without a WebAssembly name
    #[arg(long)]
    pub(super) js: bool,
    /// Run this file as an ES module, as any .mjs file is
    #[arg(long, value_name = "FILE")]
    pub(super) module: Vec<PathBuf>,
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
    pub(super) dir: Vec<Directory>,
    /// The same, but the guest cannot change anything through it
    #[arg(long, value_name = "HOST[::GUEST]")]
    #[arg(value_parser = OsStringValueParser::new().try_map(|text| directory(&text, true)))]
    pub(super) read_only_dir: Vec<Directory>,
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
    pub(super) stack_size: Option<usize>,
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
