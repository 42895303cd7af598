//! Tells a process that it was forked, and so shares what it made before with its parent.

use std::sync::Once;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

static FORKS: AtomicU64 = AtomicU64::new(0);

/// Differs between a process and each of its ancestors. A process ID need not: a child in a new
/// namespace can have its parent's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Generation(u64);

impl Generation {
    pub fn current() -> Self {
        extern "C" fn in_child() {
            FORKS.fetch_add(1, Relaxed);
        }
        static REGISTER: Once = Once::new();
        REGISTER.call_once(|| {
            // SAFETY: the handler is async-signal-safe.
            let status = unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
            assert_eq!(status, 0, "no memory is left to register a fork handler");
        });
        Self(FORKS.load(Relaxed))
    }
}
