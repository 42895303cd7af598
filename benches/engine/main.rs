//! Benchmarks of the library: `cargo bench`, or `cargo bench -- NAME` for one group.
//!
//! Whole programs are measured by benches/programs/measure.py.

mod calls;
mod compile;
mod kernels;
mod linearity;
mod spec;

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion};
use updraft::{Config, Engine, diagnostics};

type Group<'a> = BenchmarkGroup<'a, WallTime>;

const ARCHITECTURES: [&str; 4] = ["x86-64", "aarch64", "riscv64", "arm"];

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    for benchmarks in [compile::run, linearity::run, calls::run, kernels::run, spec::run] {
        benchmarks(&mut criterion);
    }
    criterion.final_summary();
}

/// Runs a benchmark. Returns the seconds that `routine` took in the fastest sample, unless the
/// command line's filter left it out.
fn measure<T>(group: &mut Group<'_>, name: &str, mut routine: impl FnMut() -> T) -> Option<f64> {
    let mut best: Option<f64> = None;
    group.bench_function(name, |bencher| {
        bencher.iter_custom(|iterations| {
            let start = Instant::now();
            for _ in 0..iterations {
                black_box(routine());
            }
            let elapsed = start.elapsed();
            let seconds = elapsed.as_secs_f64() / iterations as f64;
            best = Some(best.map_or(seconds, |best| best.min(seconds)));
            elapsed
        });
    });
    best
}

fn print_ratio(what: &str, numerator: Option<f64>, denominator: Option<f64>) {
    if let (Some(numerator), Some(denominator)) = (numerator, denominator) {
        println!("=> {what}: {:.2}\n", numerator / denominator);
    }
}

/// An engine that compiles every function at once, on one thread.
fn eager_engine(architecture: &str) -> Engine {
    let mut config = Config::new();
    config.lazy_compilation(false).compile_threads(1);
    diagnostics::engine_for_target(&config, Some(architecture)).unwrap()
}
