//! How much of the current thread's stack a guest may use.

use std::cell::Cell;
use std::mem::MaybeUninit;

use crate::vm::UNCHECKED_STACK_BYTES;

/// What is left below the limit for a builtin, a host function or the lazy compiler. Built
/// without optimization, the compiler alone comes close to 128 KiB.
const HOST_RESERVE: usize = if cfg!(debug_assertions) { 256 << 10 } else { 128 << 10 };

/// Limits are multiples of this, so that calls from nearby depths share one.
const LIMIT_GRAIN: usize = 4 << 10;

thread_local! {
    static BOUNDS: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

/// An address in the caller's frame.
#[inline(always)]
pub fn pointer() -> usize {
    let local = MaybeUninit::<u8>::uninit();
    local.as_ptr() as usize
}

/// The limit that gives a guest about `bytes` below `stack_pointer`, or less if the thread's stack
/// ends sooner. Of a stack that the host made itself, such as a coroutine's, nothing is known.
#[inline]
pub fn limit(stack_pointer: usize, bytes: usize) -> usize {
    let (low, high) = BOUNDS.get().unwrap_or_else(find_bounds);
    let wanted = stack_pointer.saturating_sub(bytes) & !(LIMIT_GRAIN - 1);
    if (low..high).contains(&stack_pointer) {
        wanted.max(low + HOST_RESERVE + UNCHECKED_STACK_BYTES)
    } else {
        wanted
    }
}

/// The thread's stack. It is empty if the C library cannot tell, as for a main thread without /proc.
#[cold]
fn find_bounds() -> (usize, usize) {
    let mut attributes = MaybeUninit::uninit();
    let (mut low, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they have been initialized.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    let bounds = (low as usize, low as usize + size);
    BOUNDS.set(Some(bounds));
    bounds
}
