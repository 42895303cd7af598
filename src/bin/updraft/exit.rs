//! The one way in which the process ends, from any thread and without dropping anything.

use std::process;
use std::sync::{Mutex, PoisonError};

/// It gives a status for a run that is otherwise a success.
type LastWork = Box<dyn FnOnce() -> i32 + Send>;

static LAST_WORK: Mutex<Option<LastWork>> = Mutex::new(None);

pub fn before(work: impl FnOnce() -> i32 + Send + 'static) {
    *LAST_WORK.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(work));
}

pub fn now(status: i32) -> ! {
    // The work may fail to write, and so come back here.
    let work = LAST_WORK.lock().unwrap_or_else(PoisonError::into_inner).take();
    let last = work.map_or(0, |work| work());
    process::exit(if status == 0 { last } else { status })
}
