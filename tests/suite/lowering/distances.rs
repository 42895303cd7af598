//! Branches and frames of every size.

use updraft::Trap;

use super::{Program, function};

/// Leaves `$b` as it is, if that is 1, with many bytes of machine code for each of WebAssembly.
fn filler(count: usize) -> String {
    format!("local.get $b {} local.set $b", "f64.convert_i64_s i64.trunc_f64_s ".repeat(count))
}

fn check_branches_over(count: usize) {
    let filler = filler(count);
    let body = format!(
        "(local $sum i64)
         (local.set $sum (i64.trunc_f64_s (f64.const 0.1)))
         (local.set $sum (i64x2.extract_lane 1 (v128.const i64x2 0x1234_5678_9abc 0)))
         (drop (i64.div_u (i64.const 1) (i64.add (local.get $a) (i64.const 1))))
         (loop $again
           (block $done
             (block $two
               (block $one
                 (br_if $done (i64.eqz (local.get $a)))
                 (br_if $two (i64.eq (local.get $a) (i64.const 4)))
                 (br_if $two (i32.and (i32.wrap_i64 (local.get $a)) (i32.const 4)))
                 (block $zero (br_table $done $zero $one $two (i32.wrap_i64 (local.get $a))))
                 {filler}
                 (local.set $sum (i64.add (local.get $sum) (local.get $b))))
               (local.set $sum (i64.add (local.get $sum) (i64.const 0x100))))
             (local.set $sum (i64.add (local.get $sum) (i64.const 0x1_0000))))
           (br_if $again (i64.ge_s (local.tee $a (i64.sub (local.get $a) (i64.const 1))) (i64.const 0))))
         (i64.xor (local.get $sum) (i64.const 0x1234_5678_9abc_def1))"
    );
    for mut program in Program::each(&function("f", &body)) {
        assert_eq!(program.call("f", 5, 1), Ok(0x5_0201 ^ 0x1234_5678_9abc_def1), "{count}");
        assert_eq!(program.call("f", -1, 1), Err(Trap::DivisionByZero), "{count}");
    }
}

#[test]
fn branches_reach_past_each_short_form() {
    (0..8).chain([20, 45, 60, 90, 130, 800, 815, 830, 1000]).for_each(check_branches_over);
}

#[test]
fn branches_reach_past_a_mebibyte() {
    check_branches_over(30_000);
}

#[test]
fn calls_reach_past_a_mebibyte() {
    let text = [
        "(func $before (param i64) (result i64) (i64.add (local.get 0) (i64.const 1)))",
        &function("forward", "(return_call $after (call $after (local.get $a)))"),
        &function("between", &format!("{} (local.get $b)", filler(30_000))),
        &function("backward", "(return_call $before (call $before (local.get $a)))"),
        "(func $after (param i64) (result i64) (i64.add (local.get 0) (i64.const 10)))",
    ];
    for mut program in Program::each(&text.concat()) {
        // Lazy code that comes after this is far from its code cells.
        assert_eq!(program.call("between", 0, 1), Ok(1));
        assert_eq!(program.call("forward", 100, 0), Ok(120));
        assert_eq!(program.call("backward", 100, 0), Ok(102));
    }
}

/// `count` values are live across a throw and across a recursive call, `$b` deep.
#[test]
fn frames_of_every_size_keep_their_values() {
    for count in (54..62).chain(250..258).chain(507..513).chain([5000]) {
        let body = format!(
            "{values}
             (block $caught (try_table (catch_all $caught) (call $throw)))
             (if (result i64) (i64.eqz (local.get $b))
               (then (i64.const 0))
               (else (call 0 (local.get $a) (i64.sub (local.get $b) (i64.const 1)))))
             {sum}
             (return_call $identity)",
            values = "(local.tee $a (i64.add (local.get $a) (i64.const 1)))".repeat(count),
            sum = "i64.add ".repeat(count),
        );
        let others = "(tag $tag) (func $throw (throw $tag))
                      (func $identity (param i64) (result i64) (local.get 0))";
        for mut program in Program::each(&(function("f", &body) + others)) {
            assert_eq!(program.call("f", 0, -1), Err(Trap::StackOverflow), "{count}");
            assert_eq!(program.call("f", 0, 2), Ok((1..=3 * count as i64).sum()), "{count}");
        }
    }
}

/// Only here does the distance matter, and compiling so much takes a while.
#[test]
#[cfg(any(target_arch = "aarch64", target_arch = "arm"))]
fn calls_reach_further_than_one_branch() {
    use updraft::{Config, Engine, Instance, Module, Store, diagnostics};
    use wasm_encoder::*;

    // A count is four instructions on AArch64, and about thirty on Arm. The `nop`s raise the limit on
    // the module's code.
    let (fillers, nops, mebibytes) =
        if cfg!(target_arch = "arm") { (330, 7000, 33) } else { (8500, 700, 129) };
    let (mut types, mut functions) = (TypeSection::new(), FunctionSection::new());
    let (mut exports, mut code) = (ExportSection::new(), CodeSection::new());
    types.ty().function([ValType::I64], [ValType::I64]);
    let mut add = |write: &dyn Fn(&mut InstructionSink<'_>)| {
        let mut function = Function::new([]);
        write(function.instructions().local_get(0));
        function.instructions().end();
        functions.function(0);
        code.function(&function);
    };
    let (before, after) = (0, fillers + 3);
    add(&|body| _ = body.i64_const(1).i64_add());
    add(&|body| _ = body.call(after).return_call(after));
    for _ in 0..fillers {
        add(&|body| {
            (0..1000 + nops).for_each(|i| _ = if i < 1000 { body.i64_popcnt() } else { body.nop() })
        });
    }
    add(&|body| _ = body.call(before).return_call(before));
    add(&|body| _ = body.i64_const(10).i64_add());
    exports.export("forward", ExportKind::Func, 1).export("backward", ExportKind::Func, after - 1);
    let mut binary = wasm_encoder::Module::new();
    binary.section(&types).section(&functions).section(&exports).section(&code);

    let engine = Engine::new(Config::new().lazy_compilation(false).compile_threads(1)).unwrap();
    let module = Module::new(&engine, binary.finish()).unwrap();
    assert!(diagnostics::statistics(&engine).machine_code_bytes > mebibytes << 20);
    let mut store = Store::new(&engine, ());
    let instance = Instance::new(&mut store, &module, &[]).unwrap();
    for (name, expected) in [("forward", 120), ("backward", 102)] {
        let function = instance.get_typed_func::<i64, i64>(&mut store, name).unwrap();
        assert_eq!(function.call(&mut store, 100).unwrap(), expected);
    }
}
