//! Work on several threads that last for one call.

use std::{panic, thread};

/// Runs the first worker on this thread and the others on their own. If the system refuses a thread,
/// its worker is left out, so they must share a queue.
pub fn run<W: Send, R: Send>(workers: &mut [W], work: impl Fn(&mut W) -> R + Sync) -> Vec<R> {
    let Some((own, others)) = workers.split_first_mut() else { return Vec::new() };
    thread::scope(|scope| {
        let spawn = |worker| {
            let builder = thread::Builder::new().name("updraft-compile".into());
            builder.spawn_scoped(scope, || work(worker)).ok()
        };
        let helpers: Vec<_> = others.iter_mut().map_while(spawn).collect();
        let own = work(own);
        let join = |helper: thread::ScopedJoinHandle<'_, R>| {
            helper.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
        };
        helpers.into_iter().map(join).chain([own]).collect()
    })
}

/// What `work` gives for each item, in their order.
#[cfg(feature = "serialize")]
pub fn map<T: Sync, R: Send>(threads: usize, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let queue = std::sync::Mutex::new(items.iter().enumerate());
    let next = || queue.lock().ok()?.next();
    let drain = |_: &mut ()| -> Vec<_> {
        std::iter::from_fn(next).map(|(place, item)| (place, work(item))).collect()
    };
    let workers = &mut vec![(); threads.min(items.len())];
    let mut results: Vec<_> = run(workers, drain).into_iter().flatten().collect();
    results.sort_by_key(|&(place, _)| place);
    results.into_iter().map(|(_, result)| result).collect()
}
