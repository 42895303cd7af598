//! What Updraft does to the process that hosts it. Each test has a process of its own, because
//! signal handlers, resource limits and the address space are shared by all threads.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{c_int, c_void};
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{fs, mem, ptr, thread};

use updraft::*;

use super::{Guest, engine, trap_of};
use crate::child::{FINISHED, in_child, limit, passes_in_child};

const FAULTS: &str = r#"(module (import "" "" (func $host)) (memory (export "memory") 1)
    (table 1 funcref) (elem (i32.const 0) $fault)
    (func $fault (drop (i32.load (i32.const 65536))))
    (func (export "fault") (call_indirect (i32.const 0)))
    (func (export "host") (call $host)))"#;

fn guest(engine: &Engine, host: impl Fn(Caller<'_, ()>) + Send + Sync + 'static) -> Guest {
    let mut store = Store::new(engine, ());
    let host = Func::wrap(&mut store, host);
    let mut guest = Guest::with_imports(store, FAULTS, &[host.into()]);
    assert_eq!(trap_of(guest.run("fault", ())), Trap::MemoryOutOfBounds);
    guest
}

/// The size and the permissions of each mapping.
fn mappings() -> Vec<(u64, String)> {
    let parse = |line: &str| {
        let fields: Vec<&str> = line.split(['-', ' ']).take(2).collect();
        let [start, end] = [0, 1].map(|i| u64::from_str_radix(fields[i], 16).unwrap());
        (end - start, line.split(' ').nth(1).unwrap().into())
    };
    fs::read_to_string("/proc/self/maps").unwrap().lines().map(parse).collect()
}

fn address_space() -> u64 {
    mappings().iter().map(|(size, _)| size).sum()
}

/// The system's allocator, with a count of the bytes that it has handed out.
struct Counting(AtomicUsize);

#[global_allocator]
static ALLOCATOR: Counting = Counting(AtomicUsize::new(0));

// SAFETY: every request goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        self.count(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        self.count(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        self.count(unsafe { System.realloc(old, layout, size) }, size.wrapping_sub(layout.size()))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(self.count(block, layout.size().wrapping_neg()), layout) }
    }
}

impl Counting {
    fn count(&self, block: *mut u8, change: usize) -> *mut u8 {
        self.0.fetch_add(if block.is_null() { 0 } else { change }, SeqCst);
        block
    }
}

fn allocated() -> usize {
    ALLOCATOR.0.load(SeqCst)
}

fn inaccessible(bytes: usize) -> Option<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a new anonymous mapping at no fixed address disturbs nothing.
    let address = unsafe { libc::mmap(ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0) };
    (address != libc::MAP_FAILED).then_some(address as usize)
}

fn touch(address: usize) {
    // SAFETY: the page is mapped and holds no Rust object. The fault is what is being tested.
    unsafe { (address as *const u8).read_volatile() };
}

/// Sets the action for `SIGSEGV` if there is a new one, and returns the old handler.
fn segv_handler(new: Option<(usize, c_int)>) -> usize {
    // SAFETY: all zeros is a valid action, and each caller gives flags that suit its handler.
    unsafe {
        let (mut action, mut old): (libc::sigaction, libc::sigaction) = mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = new.unwrap_or_default();
        libc::sigaction(libc::SIGSEGV, new.map_or(ptr::null(), |_| &raw const action), &mut old);
        old.sa_sigaction
    }
}

#[test]
fn no_mapping_is_writable_and_executable() {
    passes_in_child(|| {
        let with = |wanted: &str| mappings().iter().filter(|(_, p)| p.contains(wanted)).count();
        let executable = with("x");
        for lazy in [true, false] {
            let engine = engine(Config::new().lazy_compilation(lazy));
            let check = move |_: Caller<'_, ()>| assert!(with("x") > executable && with("wx") == 0);
            guest(&engine, check).run("host", ()).unwrap();
        }
    });
}

#[test]
fn the_hosts_own_faults_reach_its_own_handler() {
    static FAULTED_AT: AtomicUsize = AtomicUsize::new(0);
    unsafe extern "C" fn repair(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the kernel's `info` is valid, and the page is one that this test chose.
        unsafe {
            FAULTED_AT.store((*info).si_addr() as usize, SeqCst);
            libc::mprotect((*info).si_addr(), 1, libc::PROT_READ);
        }
    }
    fn fault_at(address: usize) {
        touch(address);
        assert_eq!(FAULTED_AT.swap(0, SeqCst), address);
    }
    passes_in_child(|| {
        segv_handler(Some((repair as *const () as usize, libc::SA_SIGINFO)));
        let mut guest = guest(&Engine::default(), |caller| {
            fault_at(inaccessible(1).unwrap());
            // Even in the guest's guard, a fault of the host is not a trap.
            fault_at(caller.memory().unwrap().data(&caller).as_ptr() as usize + (1 << 30));
        });
        assert_eq!(FAULTED_AT.load(SeqCst), 0);
        fault_at(inaccessible(1).unwrap());
        guest.run("host", ()).unwrap();
        assert_eq!(trap_of(guest.run("fault", ())), Trap::MemoryOutOfBounds);
    });
}

fn dies_of_segv(handler: usize, flags: c_int, cause: fn()) {
    let output = in_child(|| {
        segv_handler(Some((handler, flags)));
        guest(&Engine::default(), move |_| cause()).run("host", ()).unwrap();
    });
    assert_eq!(output.status.signal(), Some(libc::SIGSEGV), "{output:?}");
}

#[test]
fn without_a_handler_the_hosts_fault_ends_the_process() {
    dies_of_segv(libc::SIG_DFL, 0, || touch(inaccessible(1).unwrap()));
}

#[test]
fn without_a_handler_a_signal_that_was_sent_ends_the_process() {
    // SAFETY: `raise` takes no pointers.
    dies_of_segv(libc::SIG_DFL, 0, || assert_eq!(unsafe { libc::raise(libc::SIGSEGV) }, 0));
}

#[test]
fn a_handler_for_one_signal_only_runs_once() {
    extern "C" fn report(_: c_int) {}
    let handler = report as *const () as usize;
    dies_of_segv(handler, libc::SA_RESETHAND, || touch(inaccessible(1).unwrap()));
}

#[test]
fn rust_still_reports_the_hosts_stack_overflow() {
    fn recurse(depth: u64) -> u64 {
        let frame = std::hint::black_box([depth; 100]);
        if depth == u64::MAX { 0 } else { recurse(depth + 1) ^ std::hint::black_box(frame)[0] }
    }
    let output = in_child(|| {
        guest(&Engine::default(), |_| assert_eq!(recurse(0), 0)).run("host", ()).unwrap();
    });
    assert!(String::from_utf8_lossy(&output.stderr).contains("overflowed its stack"), "{output:?}");
}

#[test]
#[cfg(target_pointer_width = "64")]
fn explicit_checks_install_no_handler() {
    passes_in_child(|| {
        let before = segv_handler(None);
        guest(&engine(Config::new().explicit_bounds_checks(true)), |_| ());
        assert_eq!(segv_handler(None), before);
        guest(&Engine::default(), |_| ());
        assert_ne!(segv_handler(None), before);
    });
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_capped_address_space_gives_errors_and_explicit_checks_still_work() {
    use super::{assert_fails, instantiate};

    passes_in_child(|| {
        limit(libc::RLIMIT_AS, address_space() + (1 << 30));
        // An emulator ignores the limit, so there the address space is really used up.
        for log2 in (31..48).rev() {
            while inaccessible(1 << log2).is_some() {}
        }
        let mut store = Store::new(&Engine::default(), ());
        let guarded = instantiate(&mut store, "(module (memory 1))", &[]);
        assert!(format!("{guarded:?}").contains("unless bounds checks are explicit"));
        assert_fails!(guarded, ErrorKind::OutOfMemory { .. });
        store.set_limits(StoreLimits::new().table_elements(usize::MAX));
        let table = instantiate(&mut store, "(module (table 0xffff_ffff funcref))", &[]);
        assert_fails!(table, ErrorKind::OutOfMemory { .. });

        let mut guest = guest(&engine(Config::new().explicit_bounds_checks(true)), |_| ());
        let memory = guest.export("memory").into_memory().unwrap();
        assert_fails!(memory.grow(&mut guest.store, 65535), ErrorKind::OutOfMemory { .. });
        assert_eq!(memory.grow(&mut guest.store, 1).unwrap(), 1);
        guest.run("fault", ()).unwrap();
    });
}

#[test]
fn code_needs_neither_a_file_nor_a_descriptor() {
    passes_in_child(|| {
        limit(libc::RLIMIT_FSIZE, 0);
        limit(libc::RLIMIT_NOFILE, 0);
        let calls = "call 0 ".repeat(20_000);
        Guest::new(&format!(r#"(module (func) (func (export "run") {calls}))"#))
            .run("run", ())
            .unwrap();
    });
}

#[test]
fn a_fault_is_a_trap_in_a_thread_that_blocks_the_signal() {
    passes_in_child(|| {
        // SAFETY: `sigfillset` initializes the set.
        unsafe {
            let mut all = mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, ptr::null_mut());
        }
        guest(&Engine::default(), |_| ());
    });
}

#[test]
fn both_processes_go_on_using_an_engine_after_a_fork() {
    // The functions differ in type too, so that each process also adds adapters.
    let wat = r#"(module (func (export "early") (result i32) (i32.const 1))
        (func (export "parent") (result i64) (i64.const 2))
        (func (export "child") (param f32) (result i32) (i32.const 3)))"#;
    passes_in_child(|| {
        let mut guest = Guest::new(wat);
        assert_eq!(guest.call::<(), i32>("early", ()).unwrap(), 1);
        let handle = guest.store.interrupt_handle();
        let mut alarm =
            libc::pollfd { fd: handle.fd().unwrap().as_raw_fd(), events: libc::POLLIN, revents: 0 };
        let (mut ours, mut theirs) = UnixStream::pair().unwrap();
        // SAFETY: no other thread holds a lock, and the child ends with `_exit`.
        let child = unsafe { libc::fork() };
        if child == 0 {
            theirs.read_exact(&mut [0]).unwrap();
            let results = (guest.call("child", 0f32).ok(), guest.call("early", ()).ok());
            handle.interrupt();
            // SAFETY: `_exit` takes no pointers.
            unsafe { libc::_exit(if results == (Some(3), Some(1)) { FINISHED } else { 1 }) };
        }
        assert_eq!(guest.call::<(), i64>("parent", ()).unwrap(), 2);
        ours.write_all(&[0]).unwrap();
        let mut status = 0;
        // SAFETY: the pointers are to one status and to one `pollfd`.
        unsafe {
            libc::waitpid(child, &mut status, 0);
            assert_eq!(libc::poll(&mut alarm, 1, 0), 0);
        }
        assert_eq!(libc::WEXITSTATUS(status), FINISHED);
        assert_eq!(guest.call::<(), i64>("parent", ()).unwrap(), 2);
    });
}

#[test]
fn signatures_that_come_and_go_leave_nothing_behind() {
    passes_in_child(|| {
        let engine = Engine::default();
        let cycles = |numbers: std::ops::Range<u32>| {
            for number in numbers {
                let ty =
                    |bit: u32| if number >> bit & 1 == 0 { ValType::I32 } else { ValType::F64 };
                let ty = FuncType::new(&engine, (0..16).map(ty), []);
                let arguments: Vec<_> =
                    ty.params().filter_map(|ty| Val::default_for_ty(&ty)).collect();
                let mut store = Store::new(&engine, ());
                let func = Func::new(&mut store, ty, |_, _, _| Ok(()));
                func.call(&mut store, &arguments, &mut []).unwrap();
                Global::new(
                    &mut store,
                    GlobalType::new(ValType::FUNCREF, Mutability::Const),
                    Val::FuncRef(Some(func)),
                )
                .unwrap();
            }
            (address_space(), allocated())
        };
        let (before, after) = (cycles(0..500), cycles(500..6000));
        assert!(after.0 <= before.0 && after.1 < before.1 + 4096, "{before:?} {after:?}");
    });
}

#[test]
fn dropping_everything_returns_its_memory() {
    passes_in_child(|| {
        let cycles = |count| {
            for cycle in 0..count {
                let mut config = Config::new();
                config.lazy_compilation(cycle % 2 == 0).compile_threads(1);
                let run = move || guest(&engine(&config), |_| ()).run("host", ()).unwrap();
                thread::spawn(run).join().unwrap();
            }
            (address_space(), allocated())
        };
        let (before, after) = (cycles(10), cycles(200));
        // musl's allocator keeps a few pages. A mapping that leaked would take at least one a cycle.
        assert!(after.0 < before.0 + 200 * 1024, "{before:?} {after:?}");
        assert!(after.1 < before.1 + 200 * 16, "{before:?} {after:?}");
    });
}

#[test]
fn an_instance_makes_no_references_for_functions_that_it_never_uses() {
    const COUNT: usize = 20_000;
    passes_in_child(|| {
        let elements: String = (0..COUNT).map(|function| format!("{function} ")).collect();
        let wat = format!("(module {} (table funcref (elem {elements})))", "(func)".repeat(COUNT));
        let mut store = Store::new(&engine(Config::new().compile_threads(1)), ());
        let module = Module::new(store.engine(), wat).unwrap();
        Instance::new(&mut store, &module, &[]).unwrap();
        let before = allocated();
        Instance::new(&mut store, &module, &[]).unwrap();
        // An element takes 8 bytes, untouched. A reference would take 24 more.
        assert!(allocated() - before < COUNT * 12, "{}", allocated() - before);
    });
}
