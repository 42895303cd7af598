//! Many instances and suspended guests at once, and many requests in turn.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use updraft::{Caller, Engine, InstancePre, Linker, Module, Result, Store};

use super::endurance::stays_flat;
use super::{Outcome, process_bytes};

const AT_ONCE: u32 = 10_000;

const GUEST: &str = r#"(module (import "host" "wait" (func $wait)) (memory 1)
    (func (export "run") (param i32) (result i32)
        (i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (local.get 0)))
        (call $wait) (i32.load (i32.const 0))))"#;

/// Each guest adds a permit to the first, and then waits for one from the second.
type Gates = Arc<[Semaphore; 2]>;

/// What each of [`AT_ONCE`] things costs that are made after this.
struct Cost(Instant, f64, f64);

impl Cost {
    fn start() -> Result<Self, super::Failure> {
        Ok(Self(Instant::now(), process_bytes("VmRSS")?, process_bytes("VmPTE")?))
    }

    fn report(&self, what: &str) -> Outcome {
        let each = |field, before| {
            process_bytes(field).map(|now| (now - before) / 1024.0 / f64::from(AT_ONCE))
        };
        println!(
            "{AT_ONCE} {what}, each {:.1?}, {:.1} KiB resident and {:.1} KiB of page tables",
            self.0.elapsed() / AT_ONCE,
            each("VmRSS", self.1)?,
            each("VmPTE", self.2)?
        );
        Ok(true)
    }
}

pub fn instances(file: Option<&str>) -> Outcome {
    let (engine, small) = (Engine::default(), r#"(memory 1) (data (i32.const 0) "data")"#);
    let module =
        file.map_or_else(|| Module::new(&engine, small), |file| Module::from_file(&engine, file))?;
    let mut linker = Linker::new(&engine);
    linker.define_unknown_imports_as_traps(&module)?;
    let (pre, cost) = (linker.instantiate_pre(&module)?, Cost::start()?);
    let mut stores: Vec<_> = (0..AT_ONCE).map(|_| Store::new(&engine, ())).collect();
    stores.iter_mut().try_for_each(|store| pre.instantiate(store).map(drop))?;
    cost.report("live instances")
}

async fn request(guest: InstancePre<Gates>, gates: Gates, number: u32) -> Result<()> {
    let mut store = Store::new(guest.module().engine(), gates);
    let instance = guest.instantiate_async(&mut store).await?;
    let run = instance.get_typed_func::<u32, u32>(&mut store, "run")?;
    assert_eq!(run.call_async(&mut store, number).await?, number);
    Ok(())
}

/// Runs `meanwhile` when all of so many guests are suspended.
async fn suspend_all<R>(
    guest: &InstancePre<Gates>,
    count: u32,
    meanwhile: impl FnOnce() -> R,
) -> Result<R> {
    let gates = Arc::new([Semaphore::new(0), Semaphore::new(0)]);
    let requests = (0..count).map(|number| request(guest.clone(), gates.clone(), number));
    let mut requests: JoinSet<_> = requests.collect();
    tokio::select! {
        all = gates[0].acquire_many(count) => all?.forget(),
        Some(failed) = requests.join_next() => failed??,
    }
    let result = meanwhile();
    gates[1].add_permits(count as usize);
    requests.join_all().await.into_iter().collect::<Result<()>>().map(|()| result)
}

pub fn suspended() -> Outcome {
    let (engine, runtime) = (Engine::default(), tokio::runtime::Runtime::new()?);
    let mut linker = Linker::new(&engine);
    linker.func_wrap_async("host", "wait", |caller: Caller<'_, Gates>, ()| {
        let gates = caller.data().clone();
        Box::new(async move {
            gates[0].add_permits(1);
            gates[1].acquire().await?.forget();
            Ok(())
        })
    })?;
    let guest = linker.instantiate_pre(&Module::new(&engine, GUEST)?)?;
    let is_flat = stays_flat("async requests, 50 at a time", 1_000_000, |count| {
        (0..count / 50).try_for_each(|_| runtime.block_on(suspend_all(&guest, 50, || ())))
    })?;
    let cost = Cost::start()?;
    Ok(is_flat
        & runtime.block_on(suspend_all(&guest, AT_ONCE, || cost.report("suspended guests")))??)
}
