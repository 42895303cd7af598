//! The allocator without which QuickJS has no growable `SharedArrayBuffer`.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ffi::c_void;

use rquickjs::{Ctx, qjs};

thread_local! {
    /// QuickJS also frees the buffers of shared memories here, which are not ours.
    static BLOCKS: RefCell<HashSet<*mut c_void>> = RefCell::default();
}

unsafe extern "C" fn allocate(_: *mut c_void, size: qjs::size_t) -> *mut c_void {
    // SAFETY: any size may be asked for.
    let block = unsafe { libc::malloc(size as usize) };
    BLOCKS.with_borrow_mut(|blocks| blocks.insert(block));
    block
}

unsafe extern "C" fn free(_: *mut c_void, block: *mut c_void) {
    if BLOCKS.with_borrow_mut(|blocks| blocks.remove(&block)) {
        // SAFETY: without workers, each block has one buffer.
        unsafe { libc::free(block) };
    }
}

pub fn allow_growable_buffers(ctx: &Ctx<'_>) {
    let functions = qjs::JSSharedArrayBufferFunctions {
        sab_alloc: Some(allocate),
        sab_free: Some(free),
        sab_dup: None,
        sab_opaque: std::ptr::null_mut(),
    };
    // SAFETY: the runtime is alive, and copies the record.
    unsafe {
        qjs::JS_SetSharedArrayBufferFunctions(
            qjs::JS_GetRuntime(ctx.as_raw().as_ptr()),
            &raw const functions,
        )
    };
}
