//! Memory stays flat while the same work is done over and over.

use std::time::Instant;

use updraft::{Config, Engine, Instance, Module, Store};

use super::{MEGABYTE, Outcome, process_bytes, report};

/// Less than a leak of a dozen bytes in each cycle, or of one byte in each throw, would give.
const FLAT_BYTES: f64 = MEGABYTE;

/// Runs `work` with each tenth of `count`, and compares the memory after the first and the last.
pub fn stays_flat(
    what: &str,
    count: u32,
    mut work: impl FnMut(u32) -> updraft::Result<()>,
) -> Outcome {
    let start = Instant::now();
    work(count / 10)?;
    let early = process_bytes("VmRSS")?;
    (1..10).try_for_each(|_| work(count / 10))?;
    let (each, late) = (start.elapsed() / count, process_bytes("VmRSS")?);
    let figure = format!(
        "{count} {what}, {each:.1?} each: {:.2} MB after a tenth, {:.2} MB at the end",
        early / MEGABYTE,
        late / MEGABYTE
    );
    Ok(report(figure, "growth under 1 MB", late - early < FLAT_BYTES))
}

/// A module whose struct type is that of no other `number`.
fn distinct_module(number: u32) -> String {
    let field = |bit: u32| if number >> bit & 1 == 0 { "i8 " } else { "i16 " };
    let fields: String = (0..18).map(field).collect();
    format!(
        r#"(module (type $own (struct (field {fields}))) (memory 1) (table funcref (elem $make))
             (func $make (result (ref $own)) (struct.new_default $own))
             (func (export "run") (result i32)
               (i32.store (i32.const 0) (i32.const {number}))
               (i32.add (struct.get_u $own 0 (call $make)) (i32.load (i32.const 0)))))"#
    )
}

pub fn cycles() -> Outcome {
    let (mut met, mut number) = (true, 0);
    for (what, lazy) in [("lazy cycles", true), ("eager cycles", false)] {
        let engine = Engine::new(Config::new().lazy_compilation(lazy))?;
        met &= stays_flat(what, 100_000, |count| {
            for _ in 0..count {
                number += 1;
                let module = Module::new(&engine, distinct_module(number))?;
                let mut store = Store::new(&engine, ());
                let instance = Instance::new(&mut store, &module, &[])?;
                let run = instance.get_typed_func::<(), u32>(&mut store, "run")?;
                assert_eq!(run.call(&mut store, ())?, number);
            }
            Ok(())
        })?;
    }
    Ok(met)
}

pub fn throws() -> Outcome {
    let engine = Engine::default();
    let module = Module::new(&engine, include_str!("../../wasm-fixtures/throws.wat"))?;
    let mut met = true;
    for name in ["catch", "catch_ref", "legacy_rethrow"] {
        let mut store = Store::new(&engine, ());
        let instance = Instance::new(&mut store, &module, &[])?;
        let rounds = instance.get_typed_func::<u32, u32>(&mut store, name)?;
        met &= stays_flat(&format!("rounds of {name}"), 10_000_000, |count| {
            assert_eq!(rounds.call(&mut store, count)?, (1..=count).fold(0, u32::wrapping_add));
            Ok(())
        })?;
    }
    Ok(met)
}
