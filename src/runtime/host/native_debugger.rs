//! gdb's interface for generated code, which LLDB reads too: a list of object files in our memory, and a
//! function on which the debugger has a breakpoint.

use std::ptr::{self, NonNull};
use std::sync::Mutex;

use crate::runtime::lock;

// The names are weak, so that a host can link another JIT that defines them.
std::arch::global_asm!(
    ".pushsection .text.__jit_debug_register_code, \"ax\"",
    ".weak __jit_debug_register_code",
    ".type __jit_debug_register_code, %function",
    ".balign 4",
    #[cfg(not(target_arch = "arm"))]
    "__jit_debug_register_code: ret",
    #[cfg(target_arch = "arm")]
    "__jit_debug_register_code: bx lr",
    ".popsection",
    ".pushsection .data.__jit_debug_descriptor, \"aw\"",
    ".weak __jit_debug_descriptor",
    ".type __jit_debug_descriptor, %object",
    ".balign 8",
    "__jit_debug_descriptor: .4byte 1, 0, 0, 0, 0, 0",
    ".size __jit_debug_descriptor, 24",
    ".popsection",
);

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    changed: *mut Entry,
    first: *mut Entry,
}

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *const u8,
    length: u64,
}

unsafe extern "C" {
    static mut __jit_debug_descriptor: Descriptor;
    fn __jit_debug_register_code();
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

/// Changes the list, and lets the debugger see that.
fn announce(action: u32, entry: NonNull<Entry>, change: impl FnOnce(&mut *mut Entry)) {
    static TURN: Mutex<()> = Mutex::new(());
    let (_turn, descriptor) = (lock(&TURN), &raw mut __jit_debug_descriptor);
    // SAFETY: the lock keeps our threads apart. The function does nothing.
    unsafe {
        change(&mut (*descriptor).first);
        ((*descriptor).action, (*descriptor).changed) = (action, entry.as_ptr());
        __jit_debug_register_code();
    }
}

/// An object file that the debugger knows for as long as this lives.
pub struct Registration {
    entry: NonNull<Entry>,
    _file: Vec<u8>,
}

// SAFETY: the entry is touched only under the lock.
unsafe impl Send for Registration {}
// SAFETY: as above.
unsafe impl Sync for Registration {}

impl Registration {
    pub fn new(file: Vec<u8>) -> Self {
        let entry = Entry {
            next: ptr::null_mut(),
            previous: ptr::null_mut(),
            file: file.as_ptr(),
            length: file.len() as u64,
        };
        let entry = NonNull::from(Box::leak(Box::new(entry)));
        // SAFETY: each entry of the list is alive.
        announce(REGISTER, entry, |first| unsafe {
            (*entry.as_ptr()).next = *first;
            if let Some(next) = first.as_mut() {
                next.previous = entry.as_ptr();
            }
            *first = entry.as_ptr();
        });
        Self { entry, _file: file }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: as above.
        announce(UNREGISTER, self.entry, |first| unsafe {
            let Entry { next, previous, .. } = *self.entry.as_ptr();
            *previous.as_mut().map_or(first, |previous| &mut previous.next) = next;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
        });
        // SAFETY: it came from a box, and is in the list no more.
        drop(unsafe { Box::from_raw(self.entry.as_ptr()) });
    }
}
