//! Entering a guest, and leaving it early.
//!
//! A failure never skips a Rust frame. The builtin that met it records it and returns; its stub
//! then drops the guest frames up to the latest entry, which returns to [`call`] as usual.

use std::ptr::NonNull;

use super::{Backtrace, Failure, Instance, Store, Trap, Unwound, host, signals, stack};
use crate::vm::{Enter, FuncRef, RawValue};

/// Calls any function of `store`. `adapter` is the entry adapter for its type, and `caller` the
/// instance on whose behalf a host function runs.
///
/// The store comes as a pointer because builtins borrow it while this runs.
///
/// # Safety
/// `callee` must be a function of `store`, to which there must be no reference. `values` must hold
/// valid parameters, and have room for the results.
#[inline]
pub unsafe fn call(
    store: NonNull<Store>,
    callee: NonNull<FuncRef>,
    adapter: usize,
    caller: Option<&Instance>,
    values: *mut RawValue,
) -> Result<(), Box<Unwound>> {
    // SAFETY: the caller vouches for the arguments. Each borrow of the store ends before the callee
    // runs, and `stubs.enter` is the address of an `Enter`.
    unsafe {
        let context = callee.as_ref().context;
        if context.is_null() {
            return host::call(store, callee.as_ptr(), caller, values)
                .map_err(|failure| (*store.as_ptr()).fail_in_host(failure));
        }
        let store = store.as_ptr();
        (*store).begin_call()?;
        let enter = std::mem::transmute::<usize, Enter>((&*store).engine.stubs.enter);
        let running = signals::set_running(store);
        let returned = enter(callee.as_ptr(), values, adapter, context) != 0;
        signals::set_running(running);
        (*store).end_call();
        if returned { Ok(()) } else { Err((*store).take_unwound()) }
    }
}

impl Store {
    #[inline]
    fn begin_call(&mut self) -> Result<(), Box<Unwound>> {
        let stack_pointer = stack::pointer();
        let is_nested = self.context.entry_frame != 0;
        // Nested calls share the outermost one's stack, so recursion through the host ends too.
        let limit = if is_nested {
            if stack_pointer > self.context.exit_frame {
                // The host function has moved to another stack, where the limit means nothing.
                return Err(self.fail_in_host(Trap::StackOverflow.into()));
            }
            self.stack_limit
        } else {
            stack::limit(stack_pointer, self.engine.options.max_wasm_stack)
        };
        if limit != self.stack_limit || stack_pointer < limit || self.interrupt.is_raised() {
            self.change_stack_limit(limit, stack_pointer)?;
        }
        if !self.engine.settings.explicit_bounds_checks {
            signals::prepare_thread();
        }
        if is_nested {
            self.outer_activations.push(self.activation());
        }
        Ok(())
    }

    #[cold]
    fn change_stack_limit(
        &mut self,
        limit: usize,
        stack_pointer: usize,
    ) -> Result<(), Box<Unwound>> {
        self.stack_limit = limit;
        self.interrupt.set_stack_limit(limit);
        if self.interrupt.is_pending() {
            Err(self.fail_in_host(Trap::Interrupted.into()))
        } else if stack_pointer < limit {
            Err(self.fail_in_host(Trap::StackOverflow.into()))
        } else {
            Ok(())
        }
    }

    #[inline]
    fn end_call(&mut self) {
        let outer = self.outer_activations.pop();
        self.context.entry_frame = outer.map_or(0, |outer| outer.entry_frame);
        self.context.exit_frame = outer.map_or(0, |outer| outer.exit_frame);
    }

    /// Makes the running builtin's stub leave the guest with `failure`.
    #[cold]
    pub(super) fn unwind_to_host(&mut self, failure: Failure) {
        self.unwound = Some(Box::new(Unwound { failure, backtrace: self.backtrace() }));
        self.resume_at(self.engine.stubs.unwind_to_host, self.context.entry_frame);
    }

    /// Makes the running builtin's stub go on at `address`, in the frame at `frame_pointer`.
    pub fn resume_at(&mut self, address: usize, frame_pointer: usize) {
        self.context.resume_address = address;
        self.context.resume_frame = frame_pointer;
    }

    #[cold]
    fn take_unwound(&mut self) -> Box<Unwound> {
        let unwound = self.unwound.take().expect("a guest unwinds to the host only with a failure");
        self.consume_interrupt(&unwound.failure);
        unwound
    }

    /// Ends a call that has no guest frames.
    #[cold]
    fn fail_in_host(&mut self, failure: Failure) -> Box<Unwound> {
        self.consume_interrupt(&failure);
        Box::new(Unwound { failure, backtrace: Backtrace::default() })
    }

    /// A request lasts until it has ended the outermost call, so a host function that ignores a
    /// nested call's error cannot keep its guest running.
    fn consume_interrupt(&self, failure: &Failure) {
        if self.context.entry_frame == 0 && matches!(failure, Failure::Trap(Trap::Interrupted)) {
            self.interrupt.withdraw();
        }
    }
}
