//! Values and identities across calls in both directions.

use super::passes;

#[test]
fn numbers_are_converted_in_both_directions() {
    passes(
        r#"
        for (const [type, given, expected] of [
            ["i32", 2 ** 32 + 5, 5], ["i32", "-7", -7], ["i32", undefined, 0], ["i32", 1.9, 1],
            ["i64", 2n ** 64n - 1n, -1n], ["i64", "12", 12n], ["i64", 2n ** 62n, 2n ** 62n],
            ["f32", 0.1, Math.fround(0.1)], ["f32", 16777217, 16777216], ["f64", -0, -0], ["f64", {}, NaN],
        ]) {
            // A reference among the parameters makes a call take the general way.
            for (const extra of ["", "externref"]) {
                let seen;
                const { echo } = make(`(module (import "" "f" (func $f (param ${type} ${extra}) (result ${type})))
                    (func (export "echo") (param ${type} ${extra}) (result ${type})
                        (call $f (local.get 0) ${extra && "(local.get 1)"})))`, { "": { f: (value) => (seen = value, given) } });
                same(echo(given), expected);
                same(seen, expected);
                throws(TypeError, () => echo(type == "i64" ? 1 : 1n));
            }
        }"#,
    );
}

#[test]
fn many_parameters_and_several_results_cross() {
    passes(
        r#"
        const types = Array(20).fill("f64").join(" "), values = Array.from({ length: 20 }, (_, n) => n / 2);
        const gets = values.map((_, n) => `local.get ${n}`).join(" ");
        const text = `(module (import "" "f" (func $f (param ${types}) (result i32 i64)))
            (func (export "f") (param ${types}) (result i32 i64) ${gets} call $f))`;
        alike(make(text, { "": { *f(...all) { alike(all, values); yield 1; yield 2n; } } }).f(...values), [1, 2n]);
        throws(TypeError, make(text, { "": { f: () => [1] } }).f);"#,
    );
}

#[test]
fn vectors_and_exception_references_do_not_cross() {
    passes(
        r#"
        const exports = make(`(module (func (export "v") (param v128)) (func (export "e") (result exnref) ref.null exn)
            (global (export "g") v128 (v128.const i64x2 0 0)) (table (export "t") 1 exnref))`);
        for (const run of [exports.v, exports.e, () => exports.g.value, () => exports.t.get(0)]) throws(TypeError, run);"#,
    );
}

#[test]
fn references_come_back_as_themselves() {
    passes(
        r#"
        const exports = make(`(module (type $s (struct (field (mut anyref))))
            (func $any (export "any") (param anyref) (result anyref) local.get 0)
            (func (export "extern") (param externref) (result externref) local.get 0)
            (func (export "func") (param funcref) (result funcref) local.get 0)
            (func (export "i31") (param i31ref) (result i32) (i31.get_s (local.get 0)))
            (func (export "box") (param anyref) (result (ref $s)) (struct.new $s (local.get 0)))
            (func (export "unbox") (param (ref $s)) (result anyref) (struct.get $s 0 (local.get 0)))
            (table (export "table") funcref (elem $any)))`);
        const box = exports.box(1);
        for (const value of [null, undefined, 0, -0, 2 ** 30, -(2 ** 30), 0.5, "text", 1n, Symbol(), {}, box, exports.any]) {
            const boxed = exports.box(value);
            gc();
            for (const back of [exports.any(value), exports.extern(value), exports.unbox(boxed)]) same(back, value);
        }
        same(exports.func(exports.any), exports.table.get(0));
        same(exports.i31(-(2 ** 30)), -(2 ** 30));
        for (const run of [() => exports.i31(2 ** 30), () => exports.func(() => {}), () => exports.unbox(null),
            () => exports.unbox(new Proxy(box, {})), () => exports.func(Object.create(exports.any)),
            () => exports.func(WebAssembly.promising(exports.any)), () => { box.field = 1; }]) throws(TypeError, run);"#,
    );
}

#[test]
fn items_keep_their_wrappers_and_what_scripts_put_on_them() {
    passes(
        r#"
        const given = { memory: new WebAssembly.Memory({ initial: 1n, address: "i64" }), tag: WebAssembly.JSTag,
            table: new WebAssembly.Table({ element: "anyfunc", initial: 1n, address: "i64" }),
            global: new WebAssembly.Global({ value: "i64", mutable: true }, 5n) };
        const exports = make(`(module (memory (export "memory") (import "" "memory") i64 1)
            (table (export "table") (import "" "table") i64 1 funcref) (global (export "global") (import "" "global") (mut i64))
            (tag (export "tag") (import "" "tag") (param externref)) (func $f) (elem (i64.const 0) $f))`, { "": given });
        for (const name in given) same(exports[name], given[name]);
        exports.table.get(0n).note = "kept";
        gc();
        same(exports.table.get(0n).note, "kept");
        same(exports.memory.grow(1n), 1n);
        for (const index of [0, -1n, 2n ** 64n]) throws(TypeError, () => exports.table.get(index));"#,
    );
}

#[test]
fn modules_describe_themselves_and_instantiate_later() {
    passes(
        r#"
        const binary = wat(`(module (import "a" "b" (func)) (memory (export "m") 0) (@custom "note" "hi"))`);
        const { module, instance } = await WebAssembly.instantiate(binary, { a: { b() {} } });
        same(JSON.stringify([WebAssembly.Module.imports(module), WebAssembly.Module.exports(module)]),
            `[[{"module":"a","name":"b","kind":"function"}],[{"name":"m","kind":"memory"}]]`);
        alike(new Uint8Array(WebAssembly.Module.customSections(module, "note")[0]), [104, 105]);
        same(Object.isFrozen(instance.exports), true);
        same((await rejection(WebAssembly.instantiate(module, { a: { b: 1 } }))).constructor, WebAssembly.LinkError);
        same((await rejection(WebAssembly.compile(new DataView(binary, 1)))).constructor, WebAssembly.CompileError);
        alike([WebAssembly.validate(binary), WebAssembly.validate(binary.transfer().slice(0, 9)), WebAssembly.validate(binary)],
            [true, false, false]);"#,
    );
}
