//! The functions that generated code calls. [`Builtin`] lists them.
//!
//! A guest chooses every address, index and length, so each sum is checked in 64 bits. The indices
//! of memories, tables and segments come from the compiler. Those that are unsafe are so in the same
//! way: they must be called by a valid module's code, with what it would pass.
//!
//! Each one first checks the guest's fuel and looks for a request. Work in bulk is paid for before
//! it starts, and done at a [`Pace`](super::interrupt::Pace).

mod array;
mod control;
mod exception;
mod memory;
mod table;

use std::any::TypeId;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

use super::interrupt::YIELD;
use super::{Failure, Instance, Store, helpers};
use crate::vm::{Builtin, BuiltinTable, Context, FuncRef, RawValue, builtin_rows};

type Outcome<T = ()> = Result<T, Failure>;

/// Gives each implementation the C calling convention.
macro_rules! entry_points {
    ($(
        $(#[$doc:meta])*
        $name:ident: $effect:ident = $($path:ident)::+($($argument:ident: $ty:ty),*) $(-> $result:ty)?;
    )*) => {
        [$({
            unsafe extern "C" fn entry(
                a: usize, b: usize, c: usize, d: usize, e: usize,
                context: *mut Context,
            ) -> u64 {
                let [$($argument,)* ..] = [(0, a), (1, b), (2, c), (3, d), (4, e)];
                // SAFETY: generated code passes its context and the arguments that the table
                // lists, and holds no reference to the store.
                unsafe {
                    run(Builtin::$name, context, |store, instance| {
                        $(let $argument = argument::<$ty>(context, $argument) as $ty;)*
                        let result = $($path)::+(Lend::lend(store), instance, $($argument),*);
                        result.map(entry_points!(@word $($result)?))
                    })
                }
            }
            entry
        }),*]
    };
    (@word) => { |()| 0 };
    (@word $result:ty) => { |word: $result| word as u64 };
}

pub static TABLE: BuiltinTable =
    BuiltinTable { builtins: builtin_rows!(entry_points), helpers: helpers::TABLE };

/// The argument of type `T` that came at a position, as [`BuiltinFn`](crate::vm::BuiltinFn) describes.
///
/// # Safety
/// `context` must be that of the guest that called the builtin.
#[inline(always)]
unsafe fn argument<T: 'static>(context: *const Context, (position, word): (usize, usize)) -> u64 {
    if usize::BITS < 64 && TypeId::of::<T>() == TypeId::of::<i64>() {
        // SAFETY: the transfer area outlives the context, and is longer than any list of arguments.
        return unsafe { (*(*context).transfer.add(position)).low };
    }
    word as u64
}

/// How a builtin takes its store: borrowed, or as a pointer if host code is to borrow it.
trait Lend {
    unsafe fn lend(store: NonNull<Store>) -> Self;
}

impl Lend for &mut Store {
    #[inline(always)]
    unsafe fn lend(mut store: NonNull<Store>) -> Self {
        // SAFETY: the caller has the store to itself.
        unsafe { store.as_mut() }
    }
}

impl Lend for NonNull<Store> {
    #[inline(always)]
    unsafe fn lend(store: Self) -> Self {
        store
    }
}

/// Runs a builtin's body. If that fails or panics, the guest unwinds once the builtin has returned.
///
/// # Safety
/// `context` must be that of the guest that called the builtin.
#[inline(always)]
unsafe fn run(
    builtin: Builtin,
    context: *mut Context,
    body: impl FnOnce(NonNull<Store>, &Instance) -> Outcome<u64>,
) -> u64 {
    // SAFETY: a context points at its instance and at its store, which outlive the call.
    let (store, instance) = unsafe {
        (NonNull::new_unchecked((*context).store.cast::<Store>()), Instance::of_context(context))
    };
    let within_limits = move || {
        // SAFETY: the body has not borrowed the store yet.
        unsafe {
            if !matches!(builtin, Builtin::Trap | Builtin::CheckStack) {
                if store.as_ref().context.fuel < 0 {
                    control::take_more_fuel(store)?;
                }
                if stack_limit(context) >= YIELD {
                    control::answer_request(store)?;
                }
            }
        }
        body(store, instance)
    };
    let fail = move |failure| {
        // SAFETY: the body's borrow of the store has ended.
        unsafe { (*store.as_ptr()).unwind_to_host(failure) };
        0
    };
    #[cfg(feature = "debug")]
    let within_limits = move || {
        // SAFETY: as for `fail`.
        within_limits().map_err(|failure| unsafe { super::debugger::at_failure(store, failure) })
    };
    catch_unwind(AssertUnwindSafe(|| within_limits().unwrap_or_else(fail)))
        .unwrap_or_else(|panic| fail(Failure::Panic(panic)))
}

/// Asks the context, which is at hand, and not the store's `Interrupt`.
#[inline(always)]
unsafe fn stack_limit(context: *const Context) -> usize {
    // SAFETY: the caller passes a live context.
    unsafe { (*context).stack_limit.load(Relaxed) }
}

impl Store {
    /// The result of `memory.grow` or `table.grow`.
    fn growth_outcome(&self, old_size: Outcome<u64>) -> Outcome<u64> {
        match old_size {
            Err(Failure::Limit(_)) if self.budget.limits.trap_on_grow_failure => old_size,
            Err(Failure::Trap(_) | Failure::Host(_)) => old_size,
            _ => old_size.or(Ok(u64::MAX)),
        }
    }
}
