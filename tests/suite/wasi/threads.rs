//! Programs that start threads.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};

use updraft::wasi::{self, CapturedOutput, I32Exit, Threads, WasiCtx};
use updraft::{
    Config, Engine, ErrorKind, Linker, Memory, MemoryType, Module, Result, Store, StoreLimits,
};

use super::*;

/// A module whose `main` and threads run the given code, with `$argument` and `$id` in a thread.
/// `$signal` adds one to the count at address 0, and `$await` waits until that reaches a number.
fn text(main: &str, thread: &str) -> String {
    let imports = [
        ("fd_read", "i32 i32 i32 i32"),
        ("fd_write", "i32 i32 i32 i32"),
        ("fd_close", "i32"),
        ("poll_oneoff", "i32 i32 i32 i32"),
    ];
    format!(
        r#"{} (import "{}" "proc_exit" (func $exit (param i32)))
        (import "wasi" "thread-spawn" (func $spawn (param i32) (result i32)))
        (import "host" "panic" (func $panic))
        (memory (export "memory") (import "env" "memory") 1 100 shared)
        (table $table 1 funcref)
        (func $signal
          (drop (i32.atomic.rmw.add (i32.const 0) (i32.const 1)))
          (drop (memory.atomic.notify (i32.const 0) (i32.const -1))))
        (func $await (param $count i32) (local $seen i32)
          (loop (if (i32.lt_u (local.tee $seen (i32.atomic.load (i32.const 0))) (local.get $count))
            (then (drop (memory.atomic.wait32 (i32.const 0) (local.get $seen) (i64.const -1))) (br 1)))))
        (func $count (param $rounds i32)
          (loop (br_if 0 (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1))))))
        (func $recurse (call $recurse))
        ;; Each moves the byte at 100 + fd, and gives the error number.
        (func $iovec (param $fd i32) (result i32) (local $at i32)
          (local.set $at (i32.add (i32.const 200) (i32.shl (local.get $fd) (i32.const 3))))
          (i32.store (local.get $at) (i32.add (i32.const 100) (local.get $fd)))
          (i32.store offset=4 (local.get $at) (i32.const 1))
          (local.get $at))
        (func $read (param i32) (result i32)
          (call $fd_read (local.get 0) (call $iovec (local.get 0)) (i32.const 1) (i32.const 300)))
        (func $write (param i32) (result i32)
          (call $fd_write (local.get 0) (call $iovec (local.get 0)) (i32.const 1) (i32.const 304)))
        (func $sleep
          (i64.store (i32.const 424) (i64.const -1))
          (drop (call $poll_oneoff (i32.const 400) (i32.const 500) (i32.const 1) (i32.const 300))))
        (func (export "wasi_thread_start") (param $id i32) (param $argument i32) {thread})
        (func (export "main") (result i32) (local $spawned i32) {main})"#,
        imports.map(|(name, params)| import(name, params)).concat(),
        wasi::MODULE
    )
}

/// Ways for a thread to go on for ever.
const ENDLESS: [&str; 4] = [
    "(loop (br 0))",
    "(call $await (i32.const -1))",
    "(call $sleep)",
    "(drop (call $read (i32.const 0)))",
];

struct Program {
    store: Store<WasiCtx>,
    linker: Linker<WasiCtx>,
    max_threads: usize,
    keyboard: io::PipeWriter,
    output: CapturedOutput,
}

impl Program {
    fn new() -> Self {
        Self::with(Config::new().interruptible(true))
    }

    fn with(config: &Config) -> Self {
        let engine = Engine::new(config).unwrap();
        let mut linker = Linker::new(&engine);
        wasi::add_to_linker(&mut linker, |context| context).unwrap();
        linker
            .func_wrap("host", "panic", || -> () { panic::resume_unwind(Box::new(5u8)) })
            .unwrap();
        let ((input, keyboard), output) = (io::pipe().unwrap(), CapturedOutput::new(99));
        let context = WasiCtxBuilder::new().stdin_reader(input).stdout(output.clone()).build();
        Self { store: Store::new(&engine, context), linker, max_threads: 8, keyboard, output }
    }

    fn run_text(&mut self, text: &str) -> Result<i32> {
        let module = Module::new(self.store.engine(), text).unwrap();
        let threads = Threads::new(&self.linker, |context| context, |context| context);
        threads.max_threads(self.max_threads).run(&mut self.store, &module, |store, instance| {
            instance.get_typed_func(&mut *store, "main")?.call(store, ())
        })
    }

    fn run(&mut self, main: &str, thread: &str) -> Result<i32> {
        self.run_text(&text(main, thread))
    }
}

fn spawn(count: usize) -> String {
    (0..count).map(|argument| format!("(drop (call $spawn (i32.const {argument})))")).collect()
}

/// Spawns until that fails, and gives the count.
const SPAWN_ALL: &str = "(loop (if (i32.gt_s (call $spawn (i32.const 0)) (i32.const 0))
    (then (local.set $spawned (i32.add (local.get $spawned) (i32.const 1))) (br 1))))
    (local.get $spawned)";

#[test]
fn threads_get_their_numbers_and_arguments_and_can_start_others() {
    let main = "(local.set $spawned (call $spawn (i32.const 3))) (call $await (i32.const 4))
        (i32.add (i32.mul (local.get $spawned) (i32.const 1000)) (i32.atomic.load (i32.const 4)))";
    let thread = "(drop (i32.atomic.rmw.add (i32.const 4) (i32.mul (local.get $id) (local.get $argument))))
        (if (local.get $argument) (then (drop (call $spawn (i32.sub (local.get $argument) (i32.const 1))))))
        (call $signal)";
    assert_eq!(Program::new().run(main, thread).unwrap(), 1000 + 3 + 2 * 2 + 3);
}

#[test]
fn threads_share_descriptors_and_one_that_waits_holds_up_no_other() {
    // Thread 0 waits for input, and thread 1 writes and then closes the output.
    let thread = "(if (local.get $argument)
        (then (i32.store8 (i32.const 101) (i32.const 65))
              (drop (call $write (i32.const 1))) (drop (call $fd_close (i32.const 1))))
        (else (drop (call $read (i32.const 0)))))
        (call $signal)";
    let main = spawn(2)
        + "(call $await (i32.const 2))
           (i32.add (i32.shl (call $write (i32.const 1)) (i32.const 8)) (i32.load8_u (i32.const 100)))";
    let mut program = Program::new();
    let (mut keyboard, output) = (program.keyboard.try_clone().unwrap(), program.output.clone());
    thread::spawn(move || {
        while output.contents().is_empty() {
            thread::yield_now();
        }
        keyboard.write_all(b"k").unwrap();
    });
    assert_eq!(program.run(&main, thread).unwrap(), BADF << 8 | i32::from(b'k'));
    assert_eq!(program.output.contents(), b"A");
}

#[test]
fn a_trap_or_an_exit_in_a_thread_ends_all_with_its_error() {
    for endless in ENDLESS {
        let mut program = Program::new();
        let mut run = |ending: &str| {
            let thread = format!(
                "(if (local.get $argument) (then (call $signal) {endless}))
                 (call $await (i32.const 2)) {ending}"
            );
            program.run(&format!("{} (call $signal) {endless} (i32.const 0)", spawn(2)), &thread)
        };
        assert_eq!(
            run("(call $exit (i32.const 0))").unwrap_err().downcast_ref(),
            Some(&I32Exit(0))
        );
        assert_eq!(run("unreachable").unwrap_err().trap(), Some(Trap::Unreachable));
        assert_eq!(run("(call $recurse)").unwrap_err().trap(), Some(Trap::StackOverflow));
        let panic = panic::catch_unwind(AssertUnwindSafe(|| run("(call $panic)"))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&5u8));
        assert_eq!(program.run("(i32.const 1)", "").unwrap(), 1, "no interrupt is left over");
    }
}

#[test]
fn the_end_of_the_first_thread_or_an_interrupt_ends_all() {
    for endless in ENDLESS {
        let mut program = Program::new();
        let start = spawn(3) + "(call $await (i32.const 3))";
        let thread = format!("(call $signal) {endless}");
        assert_eq!(program.run(&format!("{start} (i32.const 4)"), &thread).unwrap(), 4);
        let error = program.run(&format!("{start} unreachable"), &thread).unwrap_err();
        assert_eq!(error.trap(), Some(Trap::Unreachable));

        let handle = program.store.interrupt_handle();
        thread::spawn(move || {
            thread::sleep(Duration::from_millis(50));
            handle.interrupt();
        });
        let error = program.run(&format!("{start} {endless} (i32.const 0)"), &thread).unwrap_err();
        assert_eq!(error.trap(), Some(Trap::Interrupted));
    }
}

#[test]
fn the_cap_counts_the_threads_that_are_running() {
    for max_threads in [0, 3] {
        let mut program = Program { max_threads, ..Program::new() };
        assert_eq!(program.run(SPAWN_ALL, "(call $sleep)").unwrap(), max_threads as i32);
    }
    let one_by_one = "(loop (if (i32.gt_s (call $spawn (i32.const 0)) (i32.const 0))
          (then (call $await (local.tee $spawned (i32.add (local.get $spawned) (i32.const 1))))))
        (br_if 0 (i32.lt_u (local.get $spawned) (i32.const 20)))) (local.get $spawned)";
    let mut program = Program { max_threads: 1, ..Program::new() };
    assert_eq!(program.run(one_by_one, "(call $signal)").unwrap(), 20);
}

#[test]
fn threads_draw_on_the_stores_fuel() {
    let mut program = Program::with(Config::new().interruptible(true).consume_fuel(true));
    let mut run = |threads, fuel| {
        program.store.set_fuel(fuel).unwrap();
        let main = format!("{} (call $await (i32.const {threads})) (i32.const 0)", spawn(threads));
        let result = program.run(&main, "(call $count (i32.const 100000)) (call $signal)");
        result.map(|_| fuel - program.store.get_fuel().unwrap())
    };
    let one = run(1, 1 << 40).unwrap();
    assert!(one > 100_000 && run(4, 5 * one).unwrap() > 3 * one);
    assert_eq!(run(4, 3 * one).unwrap_err().trap(), Some(Trap::OutOfFuel));
}

#[test]
fn the_stores_limits_hold_in_every_thread() {
    let mut program = Program::new();
    program.store.set_limits(StoreLimits::new().memory_size(5 << 16).table_elements(3));
    let thread = "(loop (br_if 0 (i32.ge_s (memory.grow (i32.const 1)) (i32.const 0))))
        (loop (br_if 0 (i32.ge_s (table.grow $table (ref.null func) (i32.const 1)) (i32.const 0))))
        (i32.atomic.store (i32.const 4) (table.size $table)) (call $signal)";
    let main = spawn(3)
        + "(call $await (i32.const 3))
           (i32.add (i32.mul (memory.size) (i32.const 10)) (i32.atomic.load (i32.const 4)))";
    assert_eq!(program.run(&main, thread).unwrap(), 53);
}

#[test]
fn memory_and_instances_are_counted_for_all_threads_together() {
    let mut program = Program::new();
    program.store.set_limits(StoreLimits::new().total_memory((5 << 16) + 1000));
    let grow = "(loop (br_if 0 (i32.ge_s (memory.grow (i32.const 1)) (i32.const 0))))";
    let main = format!("{} (call $await (i32.const 3)) {grow} (memory.size)", spawn(3));
    assert_eq!(program.run(&main, &format!("{grow} (call $signal)")).unwrap(), 5);

    let mut program = Program::new();
    program.store.set_limits(StoreLimits::new().instances(4));
    // The first thread's instance stays in the store, and the others go.
    assert_eq!([(); 2].map(|()| program.run(SPAWN_ALL, "(call $sleep)").unwrap()), [3, 2]);
}

#[test]
fn a_thread_has_the_stack_that_the_engine_allows() {
    let thread = "(call $descend (i32.const 400000)) (call $signal))
        (func $descend (param i32)
          (if (local.get 0) (then (call $descend (i32.sub (local.get 0) (i32.const 1)))))";
    let main = spawn(1) + "(call $await (i32.const 1)) (i32.const 1)";
    assert_eq!(Program::new().run(&main, thread).unwrap_err().trap(), Some(Trap::StackOverflow));
    let mut program = Program::with(Config::new().interruptible(true).max_wasm_stack(64 << 20));
    assert_eq!(program.run(&main, thread).unwrap(), 1);
}

#[test]
fn the_host_can_supply_the_memory() {
    let mut program = Program::new();
    let memory = Memory::new(&mut program.store, MemoryType::shared(1, 2)).unwrap();
    program.linker.define(&program.store, "env", "memory", memory).unwrap();
    program
        .run(&(spawn(2) + "(call $await (i32.const 2)) (i32.const 0)"), "(call $signal)")
        .unwrap();
    let mut count = [0];
    memory.read(&program.store, 0, &mut count).unwrap();
    assert_eq!(count, [2]);
}

#[test]
fn a_program_that_cannot_have_threads_is_told_why() {
    let error = Program::with(&Config::new()).run("(i32.const 0)", "").unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Disabled("interruptible")), "{error}");
    let good = text(&(spawn(1) + "(i32.const 0)"), "");
    let cases = [
        (good.replace("wasi_thread_start", "other"), "wasi_thread_start"),
        (good.replace("(param $id i32)", ""), "i32"),
        (good.replace(r#"(import "env" "memory") "#, ""), "import a shared memory"),
    ];
    for (text, cause) in cases {
        let error = Program::new().run_text(&text).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
