//! How much of the current thread's stack a guest may use.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Range;

// A local's address would not do: a sanitizer keeps locals elsewhere.
pub use super::cpu::stack_pointer as pointer;
use crate::vm::UNCHECKED_STACK_BYTES;

/// What is left below the limit for a builtin, a host function or the lazy compiler. Built
/// without optimization, the compiler alone comes close to 128 KiB.
const HOST_RESERVE: usize = if cfg!(debug_assertions) { 256 << 10 } else { 128 << 10 };

/// How far short of its stack's end a guest stops.
pub const RESERVE: usize = HOST_RESERVE + UNCHECKED_STACK_BYTES;

/// Limits are multiples of this, so that calls from nearby depths share one.
const LIMIT_GRAIN: usize = 4 << 10;

thread_local! {
    static BOUNDS: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

/// The limit that gives a guest about `bytes` below `stack_pointer`, or less if the thread's stack
/// ends sooner. Of a stack that the host made itself, such as a coroutine's, nothing is known.
#[inline]
pub fn limit(stack_pointer: usize, bytes: usize) -> usize {
    limit_within(BOUNDS.get().unwrap_or_else(find_bounds), stack_pointer, bytes)
}

/// The same on the stack between two addresses.
#[inline]
pub fn limit_within((low, high): (usize, usize), stack_pointer: usize, bytes: usize) -> usize {
    let wanted = stack_pointer.saturating_sub(bytes) & !(LIMIT_GRAIN - 1);
    if (low..high).contains(&stack_pointer) { wanted.max(low + RESERVE) } else { wanted }
}

/// Runs `switch`, during which the thread is on the stack between these addresses.
#[cfg(feature = "async")]
pub fn with_bounds<R>(bounds: (usize, usize), switch: impl FnOnce() -> R) -> R {
    let own = BOUNDS.replace(Some(bounds));
    let result = switch();
    BOUNDS.set(own);
    result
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
    let (mut low, high) = (low as usize, low as usize + size);
    // musl gives only the part of the main thread's stack that has been used so far.
    if cfg!(target_env = "musl")
        && let Some(main) = main_stack().filter(|main| main.contains(&(high - 1)))
    {
        low = main.start;
    }
    BOUNDS.set(Some((low, high)));
    (low, high)
}

/// As far as the kernel lets the first thread's stack grow, counted from the program's file name,
/// which is at its very top.
fn main_stack() -> Option<Range<usize>> {
    /// Other mappings keep at least this far from a stack without a limit.
    const UNLIMITED: usize = 128 << 20;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `getrlimit` writes one `rlimit`, and the entry is null or a C string.
    let top = unsafe {
        let name = libc::getauxval(libc::AT_EXECFN) as *const libc::c_char;
        if name.is_null() || libc::getrlimit(libc::RLIMIT_STACK, &raw mut limit) != 0 {
            return None;
        }
        (name.addr() + libc::strlen(name)).next_multiple_of(region::page::size())
    };
    let size = if limit.rlim_cur == libc::RLIM_INFINITY { UNLIMITED } else { limit.rlim_cur as _ };
    Some(top.saturating_sub(size)..top)
}
