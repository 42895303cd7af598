//! Stopping a guest, or the loading of a module, from another thread.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::{fmt, io};

use crate::runtime::Interrupt;

/// Stops a store's guest from another thread. It may outlive the store.
///
/// A loop that makes no calls notices only if [`Config::interruptible`] is on. The default handle
/// belongs to no store, and is for [`Engine::interrupted_by`](crate::Engine::interrupted_by).
///
/// ```
/// # use updraft::*;
/// let engine = Engine::new(Config::new().interruptible(true))?;
/// let module = Module::new(&engine, "(module (func $spin (loop (br 0))) (start $spin))")?;
/// let mut store = Store::new(&engine, ());
/// let handle = store.interrupt_handle();
/// std::thread::spawn(move || handle.interrupt());
/// let error = Instance::new(&mut store, &module, &[]).unwrap_err();
/// assert_eq!(error.trap(), Some(Trap::Interrupted));
/// # Ok::<(), Error>(())
/// ```
///
/// [`Config::interruptible`]: crate::Config::interruptible
#[derive(Clone, Default)]
pub struct InterruptHandle(pub(super) Arc<Interrupt>);

impl InterruptHandle {
    /// Makes the running call, or else the next one, trap with
    /// [`Trap::Interrupted`](crate::Trap::Interrupted). The request lasts until that trap has ended
    /// the outermost call.
    ///
    /// This takes a lock, so do not call it from a signal handler.
    pub fn interrupt(&self) {
        self.0.request();
    }

    /// Makes the running async call, or else the next one, let its executor run other tasks before
    /// it goes on. It does nothing to a sync call, to one that is yielding already, or unless
    /// [`Config::interruptible`] is on.
    ///
    /// [`Config::interruptible`]: crate::Config::interruptible
    pub fn request_yield(&self) {
        self.0.request_yield();
    }

    /// Whether a request is waiting to end a call.
    pub fn is_pending(&self) -> bool {
        self.0.is_pending()
    }

    /// Withdraws the request, so that it does not end the next call. It may still end one that is
    /// running now.
    pub fn clear(&self) {
        self.0.withdraw();
    }

    /// A descriptor that is readable while a request is pending. A host function that blocks can
    /// `poll` it beside its own, and then fail with the trap. It must not read from it.
    pub fn fd(&self) -> io::Result<BorrowedFd<'_>> {
        self.0.fd()
    }
}

impl fmt::Debug for InterruptHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InterruptHandle").field("is_pending", &self.is_pending()).finish()
    }
}
