//! Notes where each thread is whenever the process has used some more CPU time.
//!
//! The handler takes no lock and allocates nothing. It appends to one log, as words: the count of
//! addresses, the [`Activity`], the thread, the time, and the addresses from the innermost.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;
use std::{io, mem, ptr};

use super::cpu::{frame_and_stack_pointers, program_counter};
use super::signals::Running;
use crate::runtime::Store;
use crate::vm::FrameLink;

/// Only the part that is written takes memory.
const LOG_WORDS: usize = super::by_address_space(32 << 20, 8 << 20);
const MAX_FRAMES: usize = 256;
const HEAD_WORDS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    Guest = 1,
    /// A stub or a builtin.
    Runtime,
    Host,
    /// No guest is being called.
    Outside,
}

pub struct RawSample {
    pub activity: Activity,
    pub thread: u32,
    pub nanoseconds: u64,
    /// Each lies within an instruction that was running.
    pub addresses: Vec<usize>,
}

static LOG: OnceLock<Box<[AtomicU64]>> = OnceLock::new();
static USED: AtomicUsize = AtomicUsize::new(0);

pub fn monotonic_nanoseconds() -> u64 {
    // SAFETY: all zeros is a time, which the call overwrites.
    let now = unsafe {
        let mut now: libc::timespec = mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut now);
        now
    };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// It takes over `SIGPROF`, and works once in a process.
pub fn start(interval: Duration) -> io::Result<()> {
    // SAFETY: zero is a value of an atomic.
    let log = unsafe { Box::new_zeroed_slice(LOG_WORDS).assume_init() };
    LOG.set(log).map_err(|_| io::Error::other("the process has been profiled already"))?;
    // SAFETY: all zeros is an action, and `handle` has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handle as *const () as usize;
        // A thread's signal stack may be Rust's 8 KiB, and a guest's own stack has a reserve.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(libc::SIGPROF, &action, ptr::null_mut());
    }
    set_timer(interval)
}

fn set_timer(interval: Duration) -> io::Result<()> {
    let time =
        libc::timeval { tv_sec: interval.as_secs() as _, tv_usec: interval.subsec_micros() as _ };
    let timer = libc::itimerval { it_interval: time, it_value: time };
    // SAFETY: the call only reads the timer.
    match unsafe {
        libc::syscall(libc::SYS_setitimer, libc::ITIMER_PROF, &timer, ptr::null::<c_void>())
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Gives the samples, and whether the log was too short for more.
pub fn stop() -> (Vec<RawSample>, bool) {
    _ = set_timer(Duration::ZERO);
    let (mut rest, mut samples) = (LOG.get().map_or(&[][..], |log| log), Vec::new());
    // The activity is written last, so a sample that another thread is still writing ends the log.
    while let [count, activity, thread, time, after @ ..] = rest
        && let Some(activity) = (activity.load(Acquire) as usize).checked_sub(1)
    {
        let (addresses, later) = after.split_at(count.load(Relaxed) as usize);
        samples.push(RawSample {
            activity: [Activity::Guest, Activity::Runtime, Activity::Host, Activity::Outside]
                [activity],
            thread: thread.load(Relaxed) as u32,
            nanoseconds: time.load(Relaxed),
            addresses: addresses.iter().map(|address| address.load(Relaxed) as usize).collect(),
        });
        rest = later;
    }
    (samples, USED.load(Relaxed) > LOG_WORDS)
}

unsafe extern "C" fn handle(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    let (mut addresses, mut count) = ([0; MAX_FRAMES], 0);
    let mut note = |address: usize| {
        addresses.get_mut(count).map(|free| (*free, count) = (address, count + 1)).is_some()
    };
    let activity = Running::now().map_or(Activity::Outside, |(store, is_in_host)| {
        // SAFETY: the kernel passes a valid context, and a running store is alive.
        unsafe {
            walk(
                store,
                is_in_host,
                &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext,
                &mut note,
            )
        }
    });
    let start = USED.fetch_add(HEAD_WORDS + count, Relaxed);
    let Some(room) = LOG.get().and_then(|log| log.get(start..start + HEAD_WORDS + count)) else {
        return;
    };
    // SAFETY: the call takes no arguments, and cannot fail.
    let thread = unsafe { libc::syscall(libc::SYS_gettid) } as u64;
    let head = [count as u64, 0, thread, monotonic_nanoseconds()];
    let words = head.into_iter().chain(addresses.iter().map(|&address| address as u64));
    room.iter().zip(words).for_each(|(slot, word)| slot.store(word, Relaxed));
    room[1].store(activity as u64, Release);
}

/// Notes the frames of the innermost call from the host, until `note` has had enough.
///
/// # Safety
/// The thread must have been interrupted in a call of `store`.
unsafe fn walk(
    store: *const Store,
    is_in_host: bool,
    registers: &mut libc::mcontext_t,
    note: &mut dyn FnMut(usize) -> bool,
) -> Activity {
    // SAFETY: only host code changes the code map, and then it is not read.
    let (pc, is_in_function, is_in_stub, entry, exit, has_one_stack) = unsafe {
        let (pc, stubs) = (*program_counter(registers), &(&*store).engine.stubs);
        let is_in_function = !is_in_host && (*store).code.contains(pc);
        let is_in_stub = (stubs.memory_fault..stubs.refuel).contains(&pc);
        (
            pc,
            is_in_function,
            is_in_stub,
            (*store).context.entry_frame.0,
            (*store).context.exit_frame.0,
            (*store).calls.has_one_stack(),
        )
    };
    let (frame_pointer, mut lowest) = frame_and_stack_pointers(registers);
    if is_in_function {
        note(pc);
    }
    // In a builtin the exit frame is current. On the way into one it may be an old one, whose words
    // are still on the stack: the bounds keep the walk there.
    let mut frame = if is_in_function || is_in_stub {
        frame_pointer
    } else if has_one_stack {
        exit
    } else {
        0
    };
    while (lowest..entry).contains(&frame) && frame.is_multiple_of(align_of::<FrameLink>()) {
        // SAFETY: it lies in this thread's stack.
        let link = unsafe { (frame as *const FrameLink).read() };
        if !note(link.return_address.wrapping_sub(1)) {
            break;
        }
        (lowest, frame) = (frame + 1, link.caller as usize);
    }
    match (is_in_function, is_in_host) {
        (true, _) => Activity::Guest,
        (_, true) => Activity::Host,
        _ => Activity::Runtime,
    }
}
