//! Times what a server does for each request: a new store, an instance, one call and the drop.
//!
//! `instance-bench [MODULE.wasm]...` times a small module, and then each file with a function added to
//! it that reads and writes a word of its memory. Imports are never called.

mod engines;
mod probe;

use std::error::Error;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use engines::Request;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const ROUNDS: usize = 15;
const ROUND_TIME: Duration = Duration::from_millis(40);

/// Microseconds for each request, while so many threads make them.
fn round(request: &Request, threads: usize) -> f64 {
    let run = || {
        let (start, mut count) = (Instant::now(), 0);
        while start.elapsed() < ROUND_TIME {
            (0..10).for_each(|_| assert_eq!(request().expect("the request failed"), 1));
            count += 10;
        }
        start.elapsed().as_secs_f64() * 1e6 / f64::from(count)
    };
    let total: f64 = thread::scope(|scope| {
        let runs: Vec<_> = (0..threads).map(|_| scope.spawn(run)).collect();
        runs.into_iter().map(|run| run.join().expect("a thread failed")).sum()
    });
    total / threads as f64
}

fn compare(name: &str, binary: &[u8]) -> Result<()> {
    let binary = probe::add_to(binary)?;
    let requests =
        [engines::updraft(&binary)?, engines::wasmtime(&binary)?, engines::wasmi(&binary)?];
    for threads in [1, 2] {
        let rounds: Vec<_> = (0..ROUNDS)
            .map(|_| requests.each_ref().map(|request| round(request, threads)))
            .collect();
        print!("{name:24}{threads:8}");
        for engine in 0..requests.len() {
            let mut times: Vec<_> = rounds.iter().map(|round| round[engine]).collect();
            times.sort_by(f64::total_cmp);
            print!("{:10.2}", times[ROUNDS / 2]);
        }
        println!();
    }
    Ok(())
}

fn main() -> Result<()> {
    println!(
        "{:24}{:>8}{:>10}{:>10}{:>10}",
        "median µs", "threads", "updraft", "wasmtime", "wasmi"
    );
    let small = r#"(module (memory 1) (data (i32.const 16) "data") (func (export "nothing")))"#;
    compare("small", &wat::parse_str(small)?)?;
    for path in env::args_os().skip(1).map(std::path::PathBuf::from) {
        compare(&path.file_name().unwrap_or_default().to_string_lossy(), &fs::read(&path)?)?;
    }
    Ok(())
}
