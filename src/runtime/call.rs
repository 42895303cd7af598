//! Entering a guest, and leaving it early.
//!
//! A failure never skips a Rust frame. The builtin that met it records it and returns; its stub
//! then drops the guest frames up to the latest entry, which returns to [`call`] as usual.

use std::ptr::NonNull;

use super::backtrace::Activation;
use super::host::{FloatMode, signals, stack};
use super::host_function::{Callback, Definition};
use super::{Backtrace, CodeAddress, Failure, HostCall, Instance, Store, Trap, Unwound};
use crate::vm::{Enter, FuncRef, RawValue};

/// What a store knows about the calls in progress, beside the frames in its context.
#[derive(Default)]
pub struct Calls {
    /// The calls that wait for a host function which is running, outermost first. An empty one stands
    /// for the async host function of the one before it.
    pub(super) outer: Vec<Activation>,
    /// The async calls that are in no chain of calls now.
    pub(super) suspended: Vec<Activation>,
    #[cfg(feature = "async")]
    pub(super) suspender: Option<super::fiber::Suspender>,
    /// How many async calls are in the chain.
    #[cfg(feature = "async")]
    pub(super) nested_fibers: usize,
    /// The exception in flight, if it is an object. Nothing collects before its handler has it.
    pub(super) thrown_object: Option<u64>,
    /// What the contexts hold when no request has raised it.
    pub(super) stack_limit: usize,
    /// What the host gets back whenever its code runs.
    host_float_mode: FloatMode,
    /// Why the guest is unwinding to the host.
    pub(super) unwound: Option<Box<Unwound>>,
}

impl Calls {
    /// Whether no call is async, so that all frames are on the thread's own stack.
    #[cfg(feature = "debug")]
    pub(super) fn has_one_stack(&self) -> bool {
        #[cfg(feature = "async")]
        if self.nested_fibers > 0 {
            return false;
        }
        self.suspended.is_empty()
    }
}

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
    adapter: CodeAddress,
    caller: Option<&Instance>,
    values: *mut RawValue,
) -> Result<(), Box<Unwound>> {
    // SAFETY: the caller vouches for the arguments. Each borrow of the store ends before the callee
    // runs.
    unsafe {
        let context = callee.as_ref().context;
        if context.is_null() {
            let outcome = match &Definition::of(callee.as_ptr()).callback {
                Callback::Sync(callback) => callback(HostCall { store, caller, values }),
                #[cfg(feature = "async")]
                Callback::Async(_) => Err(Failure::CannotSuspend),
            };
            return outcome.map_err(|failure| (*store.as_ptr()).fail_in_host(failure));
        }
        (*store.as_ptr()).begin_call()?;
        let enter = store.as_ref().enter_stub();
        let returned = as_guest(store, || enter(callee.as_ptr(), values, adapter.get(), *context));
        (*store.as_ptr()).pop_activation();
        (*store.as_ptr()).end_call(returned != 0)
    }
}

/// Runs generated code, with the thread as that needs it.
///
/// # Safety
/// There must be no reference to `store`.
#[inline(always)]
pub(super) unsafe fn as_guest<R>(store: NonNull<Store>, work: impl FnOnce() -> R) -> R {
    // SAFETY: no access overlaps `work`.
    unsafe {
        if !store.as_ref().engine.settings.explicit_bounds_checks {
            signals::prepare_thread();
        }
        let running = signals::set_running(signals::Running::guest_of(store.as_ptr()));
        (*store.as_ptr()).calls.host_float_mode = FloatMode::enter_standard();
        let result = work();
        store.as_ref().calls.host_float_mode.restore();
        signals::set_running(running);
        result
    }
}

/// Runs the host's own code in the middle of a call, with the thread as the host had it.
///
/// # Safety
/// A builtin of `store` must be running, and hold no reference to it.
#[inline(always)]
pub(super) unsafe fn as_host<R>(store: NonNull<Store>, work: impl FnOnce() -> R) -> R {
    let running = signals::set_running(signals::Running::host_of(store.as_ptr()));
    // SAFETY: neither access overlaps `work`.
    unsafe { store.as_ref() }.calls.host_float_mode.restore();
    let result = work();
    // SAFETY: as above.
    unsafe { (*store.as_ptr()).calls.host_float_mode = FloatMode::enter_standard() };
    signals::set_running(running);
    result
}

impl Store {
    #[inline]
    fn begin_call(&mut self) -> Result<(), Box<Unwound>> {
        let stack_pointer = stack::pointer();
        let is_nested = self.context.entry_frame.0 != 0;
        // Nested calls share the outermost one's stack, so recursion through the host ends too.
        let limit = if is_nested {
            if stack_pointer > self.context.exit_frame.0 {
                // The host function has moved to another stack, where the limit means nothing.
                return Err(self.fail_in_host(Trap::StackOverflow.into()));
            }
            self.calls.stack_limit
        } else {
            stack::limit(stack_pointer, self.engine.options.max_wasm_stack)
        };
        if limit != self.calls.stack_limit || stack_pointer < limit || self.interrupt.is_raised() {
            self.change_stack_limit(limit, stack_pointer)?;
        }
        self.push_activation();
        Ok(())
    }

    #[inline]
    pub(super) fn enter_stub(&self) -> Enter {
        // SAFETY: the stub is of this type.
        unsafe { std::mem::transmute::<usize, Enter>(self.engine.stubs.enter) }
    }

    /// Sets aside the call that is in a host function, if there is one, for another to run.
    #[inline]
    pub(super) fn push_activation(&mut self) {
        if self.is_in_call() {
            self.calls.outer.push(self.activation());
        }
    }

    #[inline]
    fn is_in_call(&self) -> bool {
        self.context.entry_frame.0 != 0 || !self.calls.outer.is_empty()
    }

    #[inline]
    pub(super) fn pop_activation(&mut self) {
        let outer = self.calls.outer.pop();
        self.set_activation(outer.unwrap_or_default());
    }

    #[cold]
    pub(super) fn change_stack_limit(
        &mut self,
        limit: usize,
        stack_pointer: usize,
    ) -> Result<(), Box<Unwound>> {
        self.calls.stack_limit = limit;
        self.interrupt.set_stack_limit(limit);
        if self.interrupt.is_pending() {
            Err(self.fail_in_host(Trap::Interrupted.into()))
        } else if stack_pointer < limit {
            Err(self.fail_in_host(Trap::StackOverflow.into()))
        } else {
            self.finish_collection().map_err(|trap| self.fail_in_host(trap.into()))
        }
    }

    #[inline]
    pub(super) fn end_call(&mut self, has_returned: bool) -> Result<(), Box<Unwound>> {
        if !has_returned {
            return Err(self.take_unwound());
        }
        self.check_fuel().map_err(|trap| self.fail_in_host(trap.into()))
    }

    /// Makes the running builtin's stub leave the guest with `failure`.
    ///
    /// # Safety
    /// A builtin of this store must be running, and return next.
    #[cold]
    pub(super) unsafe fn unwind_to_host(&mut self, failure: Failure) {
        self.calls.unwound = Some(Box::new(Unwound { failure, backtrace: self.backtrace() }));
        self.resume_at(self.engine.stubs.unwind_to_host, self.context.entry_frame.0);
    }

    /// Makes the running builtin's stub go on at the innermost handler, if the guest has one. It
    /// never passes a host function.
    ///
    /// # Safety
    /// As for [`Self::unwind_to_host`], and an exception must be in flight.
    pub(super) unsafe fn unwind_to_handler(&mut self) -> bool {
        let handler = self.frames().find_map(|frame| {
            Some((self.code.handler(frame.return_address)?, frame.frame_pointer))
        });
        handler.map(|(address, frame_pointer)| self.resume_at(address, frame_pointer)).is_some()
    }

    fn resume_at(&mut self, address: usize, frame_pointer: usize) {
        self.context.resume_address.0 = address;
        self.context.resume_frame.0 = frame_pointer;
    }

    #[cold]
    fn take_unwound(&mut self) -> Box<Unwound> {
        let unwound = self.calls.unwound.take().expect("a guest unwinds only with a failure");
        self.consume_interrupt(&unwound.failure);
        unwound
    }

    /// Ends a call that has no guest frames.
    #[cold]
    pub(super) fn fail_in_host(&mut self, failure: Failure) -> Box<Unwound> {
        self.consume_interrupt(&failure);
        Box::new(Unwound { failure, backtrace: Backtrace::default() })
    }

    /// A request lasts until it has ended the outermost call, so a host function that ignores a
    /// nested call's error cannot keep its guest running.
    pub(super) fn consume_interrupt(&self, failure: &Failure) {
        if !self.is_in_call() && matches!(failure, Failure::Trap(Trap::Interrupted)) {
            self.interrupt.withdraw();
        }
    }
}
