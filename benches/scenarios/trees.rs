//! The collector's time and memory on binary trees.

use std::io::Write;
use std::process::Command;
use std::time::Instant;

use updraft::{Engine, Instance, Module, Store};

use super::{MEGABYTE, Outcome, process_bytes, report};

const MAX_DEPTH: u32 = 20;
/// Enough to allocate 10 GB.
const ROUNDS: u32 = 23;
const NODE_BYTES: f64 = 24.0;

/// Prints the result, the seconds and the peak memory in bytes.
const NODE_SCRIPT: &str = "
    const [file, depth, rounds] = process.argv.slice(1);
    const module = new WebAssembly.Module(require('fs').readFileSync(file));
    const start = performance.now();
    const nodes = new WebAssembly.Instance(module).exports.run(depth, rounds);
    const seconds = (performance.now() - start) / 1000;
    console.log(`${nodes} ${seconds} ${process.resourceUsage().maxRSS * 1024}`);";

pub fn run(node: Option<&str>) -> Outcome {
    let binary = wat::parse_str(include_str!("../../wasm-fixtures/binary-trees.wat"))?;
    let engine = Engine::default();
    let module = Module::new(&engine, &binary)?;
    let start = Instant::now();
    let mut store = Store::new(&engine, ());
    let run = Instance::new(&mut store, &module, &[])?.get_typed_func(&mut store, "run")?;
    let nodes: u64 = run.call(&mut store, (MAX_DEPTH, ROUNDS))?;
    let seconds = start.elapsed().as_secs_f64();
    drop(store);

    // The long-lived tree, and one more of the same depth.
    let live = 2.0 * f64::from(2_u32 << MAX_DEPTH) * NODE_BYTES;
    let peak = process_bytes("VmHWM")?;
    let figure = format!(
        "{:.1} GB allocated in {seconds:.2} s; peak memory {:.0} MB, {:.2}x the {:.0} MB live",
        nodes as f64 * NODE_BYTES / 1e9,
        peak / MEGABYTE,
        peak / live,
        live / MEGABYTE
    );
    let met = report(figure, "4x", peak <= 4.0 * live);
    let Some(node) = node else { return Ok(met) };

    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(&binary)?;
    let mut command = Command::new(node);
    command.args(["--liftoff-only", "-e", NODE_SCRIPT]).arg(file.path());
    let output = command.args([MAX_DEPTH, ROUNDS].map(|number| number.to_string())).output()?;
    let words = str::from_utf8(&output.stdout)?.split_whitespace();
    let [their_nodes, theirs, their_peak] =
        words.map(str::parse).collect::<Result<Vec<f64>, _>>()?[..]
    else {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    };
    assert_eq!(their_nodes, nodes as f64);
    let figure = format!(
        "{:.2}x the time of Liftoff, which took {theirs:.2} s and {:.0} MB",
        seconds / theirs,
        their_peak / MEGABYTE
    );
    Ok(met & report(figure, "1.5x", seconds <= 1.5 * theirs))
}
