//! Promise integration.

use super::passes;

#[test]
fn many_calls_wait_at_once_and_go_on_in_any_order() {
    passes(
        r#"
        const waiting = [];
        const wait = new WebAssembly.Suspending((n) => new Promise((resolve) => waiting.push(() => resolve(n * 2))));
        const { f } = make(`(module (import "" "wait" (func $wait (param i32) (result i32))) (type $s (struct (field i32)))
            (func (export "f") (param i32) (result i32) (local $kept (ref $s)) (local.set $kept (struct.new $s (local.get 0)))
                (i32.add (call $wait (local.get 0)) (struct.get $s 0 (local.get $kept)))))`, { "": { wait } });
        const promises = Array.from({ length: 300 }, (_, n) => WebAssembly.promising(f)(n));
        gc();
        waiting.reverse().forEach((resolve) => resolve());
        alike(await Promise.all(promises), promises.map((_, n) => n * 3));"#,
    );
}

#[test]
fn rejections_are_exceptions_and_traps_are_rejections() {
    passes(
        r#"
        const reason = {}, wait = new WebAssembly.Suspending(() => Promise.reject(reason));
        const exports = make(`(module (import "" "wait" (func $wait)) (import "" "js" (tag $js (param externref)))
            (func (export "pass") call $wait)
            (func $catch (export "catch") (result externref) (try_table (catch $js 0) call $wait) ref.null extern)
            (func (export "trap") (param i64) call $catch unreachable))`, { "": { wait, js: WebAssembly.JSTag } });
        const { promising } = WebAssembly;
        same(await rejection(promising(exports.pass)()), reason);
        same(await promising(exports.catch)(), reason);
        same((await rejection(promising(exports.trap)(0n))).constructor, WebAssembly.RuntimeError);
        same((await rejection(promising(exports.trap)(0))).constructor, TypeError);
        throws(WebAssembly.SuspendError, exports.pass);
        same(exports.catch().constructor, WebAssembly.SuspendError);"#,
    );
}

#[test]
fn scripts_run_under_a_promising_call_but_are_never_suspended() {
    passes(
        r#"
        let inner;
        const exports = make(`(module (import "" "wait" (func $wait)) (import "" "f" (func $f (result i32)))
            (memory (export "memory") 1) (func (export "wait") call $wait)
            (func $run (export "run") (result i32) call $wait (drop (memory.grow (i32.const 1))) call $f))`,
            { "": { wait: new WebAssembly.Suspending(() => {}), f: () => inner() } });
        const run = WebAssembly.promising(exports.run), { buffer } = exports.memory;
        inner = () => buffer.byteLength + new Error().stack.split("at run (wasm").length;
        alike(await Promise.all([run(), run()]), [2, 2]);
        inner = exports.wait;
        same((await rejection(run())).constructor, WebAssembly.SuspendError);
        inner = () => inner() + 1;
        same((await rejection(run())).constructor, RangeError);
        const { down } = make(`(module (import "" "f" (func $f)) (func (export "down") call $f))`,
            { "": { f: new WebAssembly.Suspending(() => WebAssembly.promising(down)()) } });
        same((await rejection(WebAssembly.promising(down)())).constructor, RangeError);"#,
    );
}

#[test]
fn a_call_that_nothing_can_resume_is_freed() {
    passes(
        r#"
        const start = (promise) => {
            const node = {}, wait = new WebAssembly.Suspending(() => promise ?? new Promise(() => {}));
            const { f } = make(`(module (import "" "wait" (func $wait))
                (func (export "f") (param externref) (result externref) call $wait local.get 0))`, { "": { wait } });
            WebAssembly.promising(f)(node);
            return new WeakRef(node);
        };
        globalThis.never = new Promise(() => {});
        const [abandoned, waiting] = [start(), start(never)];
        await 0;
        gc();
        alike([abandoned.deref(), waiting.deref()], [undefined, {}]);"#,
    );
}
