//! Exceptions, traps, stacks and stops.

use std::panic::{AssertUnwindSafe, catch_unwind};

use updraft::js::rquickjs::Function;
use updraft::{Config, Engine, Store};

use super::{finish, passes, with_context};

#[test]
fn exceptions_cross_and_keep_their_identity() {
    passes(
        r#"
        const tag = new WebAssembly.Tag({ parameters: ["i32", "externref"] });
        let value;
        const exports = make(`(module (import "" "f" (func $f)) (import "" "tag" (tag $t (param i32 externref)))
            (import "" "js" (tag $js (param externref)))
            (func (export "pass") call $f)
            (func (export "rethrow") (throw_ref (block (result exnref) (try_table (catch_all_ref 0) call $f) return)))
            (func (export "legacy") try call $f catch_all rethrow 0 end)
            (func (export "payload") (result externref) (try_table (catch $js 0) call $f) ref.null extern)
            (func (export "throw") (param externref) (throw $t (i32.const 7) (local.get 0))))`,
            { "": { f() { throw value; }, tag, js: WebAssembly.JSTag } });
        const own = thrown(() => exports.throw(tag));
        alike([own.is(tag), own.getArg(tag, 0), own.getArg(tag, 1) === tag], [true, 7, true]);
        for (value of [own, new WebAssembly.Exception(tag, [1, 2]), new Error(), 5, null, undefined]) {
            gc();
            for (const run of [exports.pass, exports.rethrow, exports.legacy]) same(thrown(run), value);
            if (!(value instanceof WebAssembly.Exception)) same(exports.payload(), value);
        }"#,
    );
}

#[test]
fn no_guest_catches_a_trap_even_through_a_script() {
    passes(
        r#"
        let inner;
        const exports = make(`(module (import "" "f" (func $f)) (func (export "trap") unreachable)
            (func $deep (export "deep") call $deep)
            (func (export "guard") (block (try_table (catch_all 0) call $f))))`, { "": { f: () => inner() } });
        inner = exports.trap;
        throws(WebAssembly.RuntimeError, exports.guard);
        inner = exports.deep;
        throws(RangeError, exports.guard);
        inner = () => { throw new WebAssembly.RuntimeError("a script's own"); };
        exports.guard();"#,
    );
}

#[test]
fn stacks_have_both_kinds_of_frame_in_order() {
    passes(
        r#"
        const names = (stack) => stack.split("\n    at ").map((line) => line.split(" (")[0]).slice(0, 7);
        let last;
        function callback() { exports.second(); }
        function innermost() { last(); }
        const exports = make(`(module $demo (import "" "callback" (func $a)) (import "" "innermost" (func $b))
            (func $first (export "first") call $a) (func $second (export "second") call $b)
            (func $fail (export "fail") unreachable))`, { "": { callback, innermost } });
        function outermost() { exports.first(); }
        const callers = ["innermost", "second", "callback", "first", "outermost"];
        last = exports.fail;
        const { stack } = thrown(outermost);
        alike(names(stack), ["RuntimeError: unreachable instruction executed", "fail", ...callers]);
        same(/fail \(wasm:\/\/wasm\/demo:wasm-function\[4]:0x\w+\)/.test(stack), true);
        let made;
        last = function maker() { made = [new TypeError("made"), {}]; Error.captureStackTrace(made[1]); };
        outermost();
        alike(made.map((error) => names(error.stack)), [["TypeError: made", "maker", ...callers], ["Error", "maker", ...callers]]);
        Error.prepareStackTrace = (error, sites) => sites.length > 0;
        same(new Error().stack, true);"#,
    );
}

#[test]
fn recursion_through_both_languages_is_a_range_error() {
    passes(
        r#"
        for (const extra of ["", "(param externref)"]) {
            const { down } = make(`(module (import "" "f" (func $f)) (func (export "down") ${extra} call $f))`, { "": { f: () => down() } });
            const error = thrown(down);
            alike([error.constructor, error.stack.includes("wasm-function")], [RangeError, true]);
        }"#,
    );
}

#[test]
fn no_script_catches_the_end_of_fuel_or_an_interrupt() {
    let engine = Engine::new(Config::new().consume_fuel(true).interruptible(true)).unwrap();
    with_context(Store::new(&engine, ()), |ctx, binding| {
        finish(ctx, r#"var { spin } = make(`(module (func (export "spin") (loop br 0)))`);"#);
        let stop = || {
            ctx.eval::<(), _>("try { spin(); } catch {}").unwrap_err();
            let error = ctx.catch().into_exception().unwrap();
            assert!(error.is_uncatchable_error());
            error.message().unwrap()
        };
        binding.set_fuel(1000).unwrap();
        assert_eq!(stop(), "all fuel consumed");
        binding.set_fuel(u64::MAX).unwrap();
        binding.interrupt_handle().interrupt();
        assert_eq!([stop(), stop()], ["interrupted"; 2]);
    });
}

#[test]
fn a_panic_in_a_hosts_function_goes_on_from_the_hosts_call() {
    with_context(Store::default(), |ctx, _| {
        let fail = Function::new(ctx.clone(), || -> () { panic!("from the host") }).unwrap();
        ctx.globals().set("fail", fail).unwrap();
        let script = r#"make(`(module (import "" "f" (func $f)) (func (export "f") call $f))`, { "": { f: fail } }).f()"#;
        let panic = catch_unwind(AssertUnwindSafe(|| ctx.eval::<(), _>(script))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"from the host"));
    });
}

/// Scripts could otherwise collect, or look at a buffer, in the middle of the binding's own work.
#[test]
fn making_an_error_runs_no_script_and_every_stack_is_text() {
    passes(
        r#"
        alike([new DOMException("a").stack, thrown(() => atob("*")).stack].map((stack) => typeof stack), ["string", "string"]);
        let has_run = false;
        Error.stackTraceLimit = { valueOf: () => (has_run = true) };
        throws(TypeError, () => new WebAssembly.Memory());
        same(has_run, false);"#,
    );
}
