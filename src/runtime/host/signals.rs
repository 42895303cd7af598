//! Turns a guest's access to a guard page into a trap, and passes every other signal on.
//!
//! The handler does not unwind. It points the interrupted thread at a stub and returns, so the trap
//! is raised on the thread's own stack with its own signal mask. It takes no lock and allocates
//! nothing.

use std::cell::{Cell, OnceCell};
use std::ffi::{c_int, c_void};
use std::sync::{Once, OnceLock};
use std::{mem, ptr};

use region::Protection;

use super::cpu::{FAULT_SIGNALS as SIGNALS, program_counter};
use crate::runtime::Store;

/// Room on the alternate stack, beyond the kernel's frame, for this handler and the previous one.
const HANDLER_STACK_BYTES: usize = 64 << 10;

/// The actions that ours replaced, in the order of [`SIGNALS`].
static PREVIOUS: OnceLock<Vec<libc::sigaction>> = OnceLock::new();

thread_local! {
    static RUNNING: Cell<Running> = const { Cell::new(Running(ptr::null_mut())) };
    static IS_PREPARED: Cell<bool> = const { Cell::new(false) };
    static ALTERNATE_STACK: OnceCell<Option<AlternateStack>> = const { OnceCell::new() };
}

/// The store that this thread is in a call of, if any. Its lowest bit is set while host code runs,
/// which can add instances and memories to the store.
#[derive(Clone, Copy)]
pub struct Running(*mut Store);

impl Running {
    #[inline]
    pub fn guest_of(store: *mut Store) -> Self {
        Self(store)
    }

    #[inline]
    pub fn host_of(store: *mut Store) -> Self {
        Self(store.map_addr(|address| address | 1))
    }

    /// The store, and whether host code runs.
    pub(super) fn now() -> Option<(*mut Store, bool)> {
        let Self(tagged) = RUNNING.get();
        (!tagged.is_null())
            .then(|| (tagged.map_addr(|address| address & !1), tagged.addr() & 1 != 0))
    }
}

/// Says what is about to run on this thread, and returns what did before.
#[inline]
pub fn set_running(running: Running) -> Running {
    RUNNING.replace(running)
}

pub fn install_handler() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        // These are recorded first, because another thread may fault as soon as ours is in place.
        let previous =
            PREVIOUS.get_or_init(|| SIGNALS.iter().map(|&s| current_action(s)).collect());
        for (&signal, previous) in SIGNALS.iter().zip(previous) {
            // With the previous action's mask and flags, its handler runs as it expects to.
            let kept = previous.sa_flags & (libc::SA_NODEFER | libc::SA_RESTART);
            let mut action = *previous;
            action.sa_sigaction = handle as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | kept;
            // SAFETY: `handle` has the signature that `SA_SIGINFO` asks for.
            unsafe { libc::sigaction(signal, &action, ptr::null_mut()) };
        }
    });
}

fn current_action(signal: c_int) -> libc::sigaction {
    // SAFETY: all zeros is a valid action, and without a new one `sigaction` only reads.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t` and `ucontext_t`.
    unsafe {
        if !divert_guest(signal, &*info, context.cast()) {
            forward(signal, info, context);
        }
    }
}

/// If the signal is a guest's access to a guard page, makes the thread go on at the trap stub.
unsafe fn divert_guest(
    signal: c_int,
    info: &libc::siginfo_t,
    context: *mut libc::ucontext_t,
) -> bool {
    let Some((store, false)) = Running::now().filter(|_| is_fault(info)) else { return false };
    // SAFETY: a running store is alive, and its code map and its list of memories are not being
    // changed. It is written to only if generated code was running, which holds no reference.
    unsafe {
        let pc = program_counter(&mut (*context).uc_mcontext);
        let address = info.si_addr() as usize;
        // For an emulated access the kernel gives the instruction's address, not the data's.
        let is_emulated = signal == libc::SIGBUS && info.si_code == libc::BUS_ADRALN;
        let is_ours =
            (*store).code.contains(*pc) && (is_emulated || (*store).items.is_in_guard(address));
        if is_ours {
            (*store).context.fault_address.0 = *pc;
            (*store).context.fault_data_address.0 = address;
            *pc = (&*store).engine.stubs.memory_fault;
        }
        is_ours
    }
}

/// Whether an instruction caused the signal. One that a process sent has a code of zero or less.
fn is_fault(info: &libc::siginfo_t) -> bool {
    info.si_code > 0
}

/// Does what would have happened had our handler never been installed.
unsafe fn forward(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    type Plain = unsafe extern "C" fn(c_int);
    type WithInfo = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

    let mut actions = SIGNALS.iter().zip(PREVIOUS.get().into_iter().flatten());
    let Some((_, previous)) = actions.find(|&(&s, _)| s == signal) else { return };
    // SAFETY: `signal` and `raise` are async-signal-safe, and the previous action's flags give the
    // type of its handler.
    unsafe {
        let is_fault = is_fault(&*info);
        match previous.sa_sigaction {
            libc::SIG_IGN if !is_fault => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                // A fault comes again when the instruction is retried, and then ends the process.
                libc::signal(signal, libc::SIG_DFL);
                if !is_fault {
                    libc::raise(signal);
                }
            }
            handler => {
                if previous.sa_flags & libc::SA_RESETHAND != 0 {
                    libc::signal(signal, libc::SIG_DFL);
                }
                if previous.sa_flags & libc::SA_SIGINFO != 0 {
                    mem::transmute::<usize, WithInfo>(handler)(signal, info, context);
                } else {
                    mem::transmute::<usize, Plain>(handler)(signal);
                }
            }
        }
    }
}

/// Makes sure that the handler can run on this thread, and has enough stack.
#[inline]
pub fn prepare_thread() {
    #[cold]
    fn prepare() {
        IS_PREPARED.set(true);
        unblock_signals();
        // A thread that is already exiting keeps what it has.
        let _ = ALTERNATE_STACK.try_with(|stack| {
            stack.get_or_init(AlternateStack::install);
        });
    }
    if !IS_PREPARED.get() {
        prepare();
    }
}

/// The kernel ends a process that faults with the signal blocked, and a thread inherits its mask
/// even through `exec`.
fn unblock_signals() {
    // SAFETY: `sigemptyset` initializes the set.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        SIGNALS.iter().for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
    }
}

/// A signal stack above a guard page.
struct AlternateStack(region::Allocation);

impl AlternateStack {
    /// Replaces the thread's alternate stack if it is too small, as the one that Rust gives its
    /// threads may be. With none at all, the handler runs in the reserve of the ordinary stack.
    fn install() -> Option<Self> {
        // Wide vector registers make the kernel's frame larger than any constant says.
        // SAFETY: `getauxval` takes no pointers, and gives zero on a kernel without the entry.
        let frame = unsafe { libc::getauxval(libc::AT_MINSIGSTKSZ) } as usize;
        let page = region::page::size();
        let size = (frame.max(libc::MINSIGSTKSZ) + HANDLER_STACK_BYTES).next_multiple_of(page);
        let current = Self::current();
        if current.ss_flags & libc::SS_DISABLE != 0 || current.ss_size >= size {
            return None;
        }
        let stack = Self(region::alloc(page + size, Protection::NONE).ok()?);
        let new = libc::stack_t { ss_sp: stack.start(), ss_flags: 0, ss_size: size };
        // SAFETY: the range lies in the new allocation, which `drop` takes out of use.
        unsafe {
            region::protect(new.ss_sp, size, Protection::READ_WRITE).ok()?;
            libc::sigaltstack(&new, ptr::null_mut());
        }
        Some(stack)
    }

    fn start(&self) -> *mut c_void {
        self.0.as_ptr::<c_void>().cast_mut().wrapping_byte_add(region::page::size())
    }

    fn current() -> libc::stack_t {
        let mut current = Self::DISABLED;
        // SAFETY: without a new stack, `sigaltstack` only reads.
        unsafe { libc::sigaltstack(ptr::null(), &mut current) };
        current
    }

    const DISABLED: libc::stack_t =
        libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
}

impl Drop for AlternateStack {
    fn drop(&mut self) {
        if Self::current().ss_sp == self.start() {
            // SAFETY: disabling the alternate stack leaves the kernel no pointer.
            unsafe { libc::sigaltstack(&Self::DISABLED, ptr::null_mut()) };
        }
    }
}
