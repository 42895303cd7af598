//! Compiling a large module: on two threads, and as it arrives.

use std::time::{Duration, Instant};
use std::{fs, thread};

use updraft::{Config, Engine, Module, ModuleStream, diagnostics};

use super::{Failure, MEGABYTE, Outcome, process_bytes, report};

pub fn threads(file: &str) -> Outcome {
    let compile = |threads: usize| -> Result<_, Failure> {
        let engine = Engine::new(Config::new().lazy_compilation(false).compile_threads(threads))?;
        let binary = fs::read(file)?;
        let (binary_bytes, start) = (binary.len() as f64, Instant::now());
        let _module = Module::from_vec(&engine, binary)?;
        let seconds = start.elapsed().as_secs_f64();
        Ok((seconds, binary_bytes + diagnostics::statistics(&engine).machine_code_bytes as f64))
    };
    let (_, needed) = compile(2)?;
    let peak = process_bytes("VmHWM")?;
    let (mut one, mut two, mut pair) = (f64::MAX, f64::MAX, f64::MAX);
    for _ in 0..5 {
        one = one.min(compile(1)?.0);
        two = two.min(compile(2)?.0);
        let (own, other) = thread::scope(|scope| {
            let other = scope.spawn(|| compile(1));
            (compile(1), other.join().expect("compiling does not panic"))
        });
        pair = pair.min(own?.0.midpoint(other?.0));
    }
    // Two cores may share their execution units, and then no program gains a factor of two.
    println!("two separate compilations at once gain {:.2}x on this machine", 2.0 * one / pair);

    let speed =
        format!("best of 5: {one:.3} s on one thread, {two:.3} s on two, {:.2}x", one / two);
    let memory = format!(
        "peak memory {:.0} MB, {:.2}x the module and its code",
        peak / MEGABYTE,
        peak / needed
    );
    Ok(report(speed, "1.7x", one / two >= 1.7) & report(memory, "1.25x", peak <= 1.25 * needed))
}

pub fn stream(file: &str) -> Outcome {
    const CHUNK_BYTES: usize = 64 << 10;
    let arrival_of = |bytes: usize| Duration::from_secs_f64(bytes as f64 / (10.0 * MEGABYTE));
    let binary = fs::read(file)?;
    let mut stream = ModuleStream::new(&Engine::default());
    let (start, mut sent) = (Instant::now(), 0);
    for chunk in binary.chunks(CHUNK_BYTES) {
        sent += chunk.len();
        thread::sleep(arrival_of(sent).saturating_sub(start.elapsed()));
        stream.push(chunk)?;
    }
    let _module = stream.finish()?;
    let transfer = arrival_of(binary.len());
    let delay = start.elapsed().saturating_sub(transfer);
    let share = 100.0 * delay.div_duration_f64(transfer);
    let figure = format!("compiled {delay:.2?} after a transfer of {transfer:.2?}, {share:.3}%");
    Ok(report(figure, "1%", share <= 1.0))
}

/// Each load is up to the point where the first instruction can run, with the file in the page cache.
pub fn stored(file: &str) -> Outcome {
    let (engine, stored) = (Engine::default(), tempfile::NamedTempFile::new()?);
    std::fs::write(&stored, Module::from_file(&engine, file)?.serialize()?)?;
    let time = |load: &dyn Fn(&Engine) -> updraft::Result<Module>| -> updraft::Result<Duration> {
        let (start, engine) = (Instant::now(), Engine::default());
        let (module, mut linker) = (load(&engine)?, updraft::Linker::new(&engine));
        linker.define_unknown_imports_as_traps(&module)?;
        let mut store = updraft::Store::new(&engine, ());
        linker.instantiate(&mut store, &module)?;
        Ok(start.elapsed())
    };
    let (mut lazy, mut mapped) = (Vec::new(), Vec::new());
    for _ in 0..11 {
        lazy.push(time(&|engine| Module::from_file(engine, file))?);
        // SAFETY: the file is ours.
        mapped.push(time(&|engine| unsafe { Module::deserialize_file(engine, &stored) })?);
    }
    let [lazy, mapped] = [lazy, mapped].map(|mut times| *times.select_nth_unstable(5).1);
    let (share, megabytes) =
        (mapped.div_duration_f64(lazy), stored.as_file().metadata()?.len() as f64 / MEGABYTE);
    let figure =
        format!("{mapped:.1?} from {megabytes:.0} MB, against {lazy:.1?} lazily: {share:.2}");
    Ok(report(figure, "0.1", share <= 0.1))
}
