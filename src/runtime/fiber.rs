//! Async calls. The guest runs on a stack of its own, which a future drives.
//!
//! Only generated code and builtins are on that stack when it is suspended. A host function's future
//! is polled on the executor's stack, and a call that a host function makes synchronously cannot
//! suspend. So no frame of the host's ever changes threads, and cancelling is an ordinary unwinding.
//!
//! A suspended call is in no chain of calls, except while its host function is being polled. Its store
//! only lists its frames for the collector.

use std::future::poll_fn;
use std::mem::transmute;
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll};

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::backtrace::Activation;
use super::call::as_guest;
use super::host::stack;
use super::host_function::{AsyncCallback, Callback, Definition};
use super::{CodeAddress, Failure, HostCall, Instance, Store, Trap, Unwound};
use crate::vm::{FuncRef, RawValue};

/// Each async call within another takes a stack, and some of the executor's while it is polled.
const MAX_NESTED_CALLS: usize = 100;

/// What a suspended guest waits for.
pub enum Request {
    /// The executor's other tasks.
    Yield,
    /// A host function. What the pointers lead to stays until the reply.
    Call(NonNull<AsyncCallback>, HostCall<'static>),
    /// A future on the guest's stack.
    Wait(NonNull<dyn Future<Output = Reply>>),
}

/// With a failure, the guest unwinds.
type Reply = Result<(), Failure>;

/// The way off the stack of the async call that is running.
#[derive(Clone, Copy)]
pub struct Suspender {
    yielder: NonNull<Yielder<Reply, Request>>,
    /// How many calls wait outside it. With more, a sync call is running within it.
    outer_calls: usize,
}

/// Hands `request` to the future and waits for the reply, unless the call is a sync one.
///
/// # Safety
/// A builtin of `store` must be running, and hold no reference to it. Unless the request is to
/// yield, it must be one that may collect.
pub unsafe fn suspend(store: NonNull<Store>, request: Request) -> Option<Reply> {
    // SAFETY: the yielder is at the root of this stack, and no borrow lasts across the switch.
    unsafe {
        let yielder = store.as_ref().suspender()?.yielder;
        let reply = yielder.as_ref().suspend(request);
        (*store.as_ptr()).allow_suspension(yielder);
        Some(reply)
    }
}

/// The same from within a sync host function, which waits for `future`.
///
/// # Safety
/// Nothing may borrow `store`, and the host's frames on this stack must stay on this thread.
pub unsafe fn wait_in_host(
    store: NonNull<Store>,
    future: Pin<&mut dyn Future<Output = Reply>>,
) -> Reply {
    // SAFETY: the future stays where it is, and is borrowed until the reply.
    unsafe {
        let future = NonNull::from(future.get_unchecked_mut());
        let future = transmute::<NonNull<dyn Future<Output = Reply>>, NonNull<_>>(future);
        as_guest(store, || suspend(store, Request::Wait(future)))
    }
    .unwrap_or(Err(Failure::CannotSuspend))
}

impl Store {
    /// There is one if the innermost call is an async one.
    #[inline]
    pub fn suspender(&self) -> Option<Suspender> {
        self.calls.suspender.filter(|suspender| suspender.outer_calls == self.calls.outer.len())
    }

    fn take_suspended(&mut self, entry_frame: usize) -> Activation {
        let suspended = &mut self.calls.suspended;
        let place = suspended.iter().rposition(|call| call.entry_frame == entry_frame);
        suspended.swap_remove(place.expect("only its fiber takes a call off the list"))
    }

    /// Goes back from an async call to the call around it, if there is one, and to that one's limit.
    fn leave_fiber(&mut self, outer_limit: usize) {
        self.pop_activation();
        self.calls.nested_fibers -= 1;
        if self.context.entry_frame.0 != 0 {
            self.move_stack_limit(outer_limit);
        }
    }

    fn allow_suspension(&mut self, yielder: NonNull<Yielder<Reply, Request>>) {
        self.calls.suspender = Some(Suspender { yielder, outer_calls: self.calls.outer.len() });
    }

    fn move_stack_limit(&mut self, limit: usize) {
        if std::mem::replace(&mut self.calls.stack_limit, limit) != limit {
            self.interrupt.move_stack_limit(limit);
        }
    }

    fn take_stack(&self) -> Result<DefaultStack, Failure> {
        let (options, page) = (&self.engine.options, region::page::size());
        let least = options.max_wasm_stack.saturating_add(stack::RESERVE);
        let bytes = options.async_stack_size.max(least).min(isize::MAX as usize);
        let new = || DefaultStack::new(bytes.next_multiple_of(page));
        let stack = self.engine.pool.stacks.take(|_| true).map_or_else(new, Ok);
        stack.map_err(|error| Failure::OutOfMemory(bytes as u64, error))
    }
}

/// One call into a guest. Dropping it before its end unwinds the guest.
struct Fiber {
    store: NonNull<Store>,
    /// It returns what the `enter` stub does. Only `drop` takes it.
    coroutine: Option<Coroutine<Reply, Request, usize>>,
    bounds: (usize, usize),
    stack_limit: usize,
    /// Its entry frame, while it is among the store's suspended calls.
    suspended_as: Option<usize>,
}

impl Fiber {
    /// # Safety
    /// The store must be the fiber's alone for as long as that lives, and `enter` must enter it.
    unsafe fn new(
        mut store: NonNull<Store>,
        enter: impl FnOnce() -> usize + 'static,
    ) -> Result<Self, Box<Unwound>> {
        // SAFETY: the caller's promise.
        let own = unsafe { store.as_mut() };
        if own.calls.nested_fibers >= MAX_NESTED_CALLS {
            return Err(own.fail_in_host(Trap::StackOverflow.into()));
        }
        let stack = own.take_stack().map_err(|failure| own.fail_in_host(failure))?;
        let bounds = (stack.limit().get(), stack.base().get());
        let stack_limit =
            stack::limit_within(bounds, bounds.1 - 1, own.engine.options.max_wasm_stack);
        if own.interrupt.is_raised() {
            own.change_stack_limit(own.calls.stack_limit, usize::MAX)?;
        }
        let coroutine = Coroutine::with_stack(stack, move |yielder, _| {
            // SAFETY: `resume` holds no reference to the store.
            unsafe { store.as_mut() }.allow_suspension(yielder.into());
            enter()
        });
        Ok(Self { store, coroutine: Some(coroutine), bounds, stack_limit, suspended_as: None })
    }

    /// Runs the guest until it waits or ends.
    fn resume(&mut self, reply: Reply) -> CoroutineResult<Request, usize> {
        // SAFETY: the store is ours, and this borrow ends before the guest runs.
        let store = unsafe { self.store.as_mut() };
        let (outer_suspender, outer_limit) = (store.calls.suspender, store.calls.stack_limit);
        store.push_activation();
        if let Some(entry_frame) = self.suspended_as.take() {
            let own = store.take_suspended(entry_frame);
            store.set_activation(own);
        }
        store.calls.nested_fibers += 1;
        store.move_stack_limit(self.stack_limit);

        let coroutine = self.coroutine.as_mut().expect("the fiber has not been dropped");
        let switch = || stack::with_bounds(self.bounds, || coroutine.resume(reply));
        // SAFETY: the store is ours, and not borrowed.
        let (outcome, store) = unsafe { (as_guest(self.store, switch), self.store.as_mut()) };

        if let CoroutineResult::Yield(_) = outcome {
            self.suspended_as = Some(store.context.entry_frame.0);
            store.calls.suspended.push(store.activation());
        }
        store.calls.suspender = outer_suspender;
        store.leave_fiber(outer_limit);
        outcome
    }

    async fn run(&mut self) -> Result<(), Box<Unwound>> {
        let mut reply = Ok(());
        loop {
            reply = match self.resume(reply) {
                CoroutineResult::Yield(Request::Yield) => yield_once().await,
                CoroutineResult::Yield(Request::Call(callback, call)) => {
                    // SAFETY: the builtin that waits for the reply has the function.
                    let mut future = self.in_chain(|| unsafe { callback.as_ref() }(call));
                    self.unless_interrupted(future.as_mut()).await
                }
                CoroutineResult::Yield(Request::Wait(mut future)) => {
                    // SAFETY: the host function that waits for the reply has pinned it.
                    self.unless_interrupted(unsafe { Pin::new_unchecked(future.as_mut()) }).await
                }
                CoroutineResult::Return(returned) => {
                    // SAFETY: the store is ours.
                    return unsafe { self.store.as_mut() }.end_call(returned != 0);
                }
            };
        }
    }

    /// Runs the host's code for the suspended guest, which meanwhile counts among its callers.
    fn in_chain<R>(&self, work: impl FnOnce() -> R) -> R {
        /// It leaves the chain even if the host panics.
        struct Link(NonNull<Store>, usize);
        impl Drop for Link {
            fn drop(&mut self) {
                // SAFETY: the host's code has ended, and with it every borrow of the store.
                let store = unsafe { self.0.as_mut() };
                store.calls.suspended.extend(store.calls.outer.pop());
                store.leave_fiber(self.1);
            }
        }
        // SAFETY: the store is ours, and this borrow ends before the host's code runs.
        let store = unsafe { &mut *self.store.as_ptr() };
        let own = store.take_suspended(self.suspended_as.expect("the guest waits"));
        store.push_activation();
        store.calls.outer.push(own);
        store.set_activation(Activation::default());
        store.calls.nested_fibers += 1;
        let _link = Link(self.store, store.calls.stack_limit);
        work()
    }

    async fn unless_interrupted(
        &self,
        mut future: Pin<&mut (dyn Future<Output = Reply> + '_)>,
    ) -> Reply {
        // SAFETY: the future has not been polled, and has only a pointer to the store.
        let interrupt = unsafe { self.store.as_ref() }.interrupt.clone();
        let mut registration = None;
        let poll = |context: &mut Context<'_>| {
            registration = None;
            let outcome = self.in_chain(|| future.as_mut().poll(context));
            if outcome.is_pending() {
                registration = Some(interrupt.wake_on_request(context.waker().clone()));
                if interrupt.is_pending() {
                    return Poll::Ready(Err(Trap::Interrupted.into()));
                }
            }
            outcome
        };
        poll_fn(poll).await
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        if self.suspended_as.is_some() {
            self.resume(Err(Trap::Interrupted.into()));
        }
        // SAFETY: the store is ours.
        let store = unsafe { self.store.as_mut() };
        store.calls.unwound = None;
        if let Some(coroutine) = self.coroutine.take().filter(Coroutine::done) {
            store.engine.pool.stacks.put(coroutine.into_stack());
        }
    }
}

async fn yield_once() -> Reply {
    let mut has_yielded = false;
    let poll = |context: &mut Context<'_>| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(Ok(()));
        }
        context.waker().wake_by_ref();
        Poll::Pending
    };
    poll_fn(poll).await
}

/// As [`call`](super::call), but the guest can be suspended.
///
/// # Safety
/// As for that, until the future is dropped. It may go to another thread only along with its store.
pub unsafe fn call_async(
    mut store: NonNull<Store>,
    callee: NonNull<FuncRef>,
    adapter: CodeAddress,
    caller: Option<&Instance>,
    values: *mut RawValue,
) -> impl Future<Output = Result<(), Box<Unwound>>> + Send {
    Portable(async move {
        // SAFETY: the caller's promise.
        unsafe {
            let context = callee.as_ref().context;
            if !context.is_null() {
                let enter = store.as_ref().enter_stub();
                let enter = move || enter(callee.as_ptr(), values, adapter.get(), *context);
                return Fiber::new(store, enter)?.run().await;
            }
            let call = HostCall { store, caller, values };
            let outcome = match &Definition::of(callee.as_ptr()).callback {
                Callback::Sync(callback) => callback(call),
                Callback::Async(callback) => callback(call).await,
            };
            outcome.map_err(|failure| store.as_mut().fail_in_host(failure))
        }
    })
}

/// A future whose pointers lead into its store and its own stack, and nowhere else.
struct Portable<F>(F);

// SAFETY: it goes only where its store does. A host function's future can too, and a suspended
// stack has no frame that keeps anything of a thread's.
unsafe impl<F> Send for Portable<F> {}

impl<F: Future> Future for Portable<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: the field is never moved out of.
        unsafe { self.map_unchecked_mut(|portable| &mut portable.0) }.poll(context)
    }
}
