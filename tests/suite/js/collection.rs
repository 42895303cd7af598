//! Neither collector frees what the other uses, and together they free everything else.

use updraft::StoreLimits;

use super::{passes, passes_within};

#[test]
fn cycles_through_both_heaps_are_freed() {
    passes(
        r#"
        const text = `(module (import "" "f" (func $f)) (type $s (struct (field externref) (field funcref)))
            (table (export "table") 1 externref) (global $g (mut anyref) (ref.null any)) (tag $t (param externref))
            (func $box (export "box") (param externref) (result anyref) (struct.new $s (local.get 0) (ref.func $box)))
            (func (export "keep") (param externref) (global.set $g (call $box (local.get 0))))
            (func (export "throw") (param externref) (throw $t (local.get 0))))`;
        const survivor = make(text, { "": { f() {} } });
        const cycles = [
            (node) => { node.exports = make(text, { "": { f: () => node } }); },
            (node) => (node.exports = make(text, { "": { f: survivor.box.bind() } })).table.set(0, node),
            (node) => (node.exports = make(text, { "": { f: Object } })).keep(node),
            (node) => { node.box = survivor.box(node); },
            (node) => { node.exception = thrown(() => survivor.throw(node)); },
            (node) => { node.global = new WebAssembly.Global({ value: "externref" }, node); },
        ];
        for (const tie of cycles) {
            const kept = {}, [weak, weakKept] = [{}, kept].map((node) => (tie(node), new WeakRef(node)));
            await 0;
            gc();
            alike([weak.deref(), weakKept.deref() === kept], [undefined, true]);
        }"#,
    );
}

#[test]
fn an_instance_lives_while_anything_leads_to_it() {
    passes(
        r#"
        const fresh = (n) => make(`(module (import "" "f" (func $f (result i32))) (memory 1) (data (i32.const 0) "\\01")
            (func (export "f") (result i32) (i32.add (call $f) (i32.load (i32.const 0)))))`, { "": { f: () => n - 1 } }).f;
        const holder = make(`(module (type $f (func (result i32))) (type $s (struct (field funcref))) (type $a (array funcref))
            (tag $t (param funcref)) (table (export "table") 2 funcref) (global (export "global") (mut funcref) (ref.null func))
            (func (export "struct") (param funcref) (result anyref) (struct.new $s (local.get 0)))
            (func (export "array") (param funcref) (result anyref) (array.new $a (local.get 0) (i32.const 3)))
            (func (export "field") (param (ref $s)) (result funcref) (struct.get $s 0 (local.get 0)))
            (func (export "element") (param (ref $a)) (result funcref) (array.get $a (local.get 0) (i32.const 2)))
            (export "tag" (tag $t)))`);
        holder.table.set(0, fresh(1));
        make(`(module (table (import "" "table") 2 funcref) (func $f (result i32) i32.const 2) (elem (i32.const 1) $f))`, { "": holder });
        holder.global.value = fresh(3);
        const struct = holder.struct(fresh(4)), array = holder.array(fresh(5));
        const exception = new WebAssembly.Exception(holder.tag, [fresh(6)]);
        const { f } = make(`(module (func (export "f") (import "" "f") (result i32)))`, { "": { f: fresh(7) } });
        const orphan = make(`(module (type $s (struct (field i64 i64))) (func (export "f") (result anyref) struct.new_default $s))`).f();
        for (let round = 0; round < 3; round++) { gc(); fresh(0); }
        const all = [holder.table.get(0), holder.table.get(1), holder.global.value, holder.field(struct),
            holder.element(array), exception.getArg(holder.tag, 0), f];
        alike(all.map((f) => f()), [1, 2, 3, 4, 5, 6, 7]);
        throws(TypeError, () => holder.field(orphan));"#,
    );
}

#[test]
fn an_instance_lives_while_only_the_stack_has_it() {
    passes(
        r#"
        const table = new WebAssembly.Table({ element: "anyfunc", initial: 2 });
        const drop = () => { table.set(0, null); table.set(1, null); gc(); make(`(module (memory 1))`); };
        const fill = (index, body) => make(`(module (import "" "drop" (func $drop)) (table (import "" "table") 2 funcref)
            (memory 1) (data (i32.const 0) "\\15") (func $f (result i32) ${body} (i32.load (i32.const 0))) (elem (i32.const ${index}) $f))`,
            { "": { table, drop: () => drop() } });
        fill(0, "call $drop");
        fill(1, "");
        const { run } = make(`(module (type $f (func (result i32))) (table (import "" "table") 2 funcref)
            (func (export "run") (result i32) (local funcref) (local.set 0 (table.get (i32.const 1)))
                (i32.add (call_indirect (type $f) (i32.const 0)) (call_ref $f (ref.cast (ref $f) (local.get 0))))))`, { "": { table } });
        same(run(), 42);
        const started = make(`(module (import "" "gc" (func $gc)) (start $gc) (func (export "f") (result i32) i32.const 1))`, { "": { gc } });
        same(started.f(), 1);"#,
    );
}

/// The limits count only what has not been freed.
#[test]
fn dropped_instances_make_room_for_new_ones() {
    let script = r#"
        const module = new WebAssembly.Module(wat(`(module (import "" "f" (func (result i32))) (memory (export "memory") 2)
            (table 1000 funcref) (func (export "f") (result i32) call 0))`));
        const make = (n) => {
            const { exports } = new WebAssembly.Instance(module, { "": { f: () => exports.memory.buffer.byteLength + n } });
            return exports;
        };
        for (let n = 0; n < 1000; n++) same(make(n).f(), 131072 + n);
        const kept = [];
        throws(RangeError, () => { for (;;) kept.push(make(0)); });
        same(kept.length, 7);"#;
    for limits in [StoreLimits::new().instances(7), StoreLimits::new().total_memory(1 << 20)] {
        passes_within(limits, &format!("{{{script}}}"));
    }
}

#[test]
fn garbage_goes_without_being_asked_to() {
    let script = r#"
        const module = new WebAssembly.Module(wat(`(module (import "" "f" (func)) (memory 1) (func (export "f") (param externref)))`));
        const { f } = new WebAssembly.Instance(module, { "": { f() {} } }).exports;
        for (const [count, use] of [[2000, (node) => new WebAssembly.Instance(module, { "": { f: node } })], [100_000, f]]) {
            const weak = ((node) => (use(node), new WeakRef(node)))(() => {});
            await 0;
            for (let n = 0; n < count; n++) use(() => {});
            same(weak.deref(), undefined);
        }"#;
    passes_within(StoreLimits::new(), script);
}

#[test]
fn random_use_never_meets_anything_freed() {
    for seed in 1..=3 {
        let check = format!(
            "const {{ checks, wrong }} = await churn({seed}, 3000); alike([checks > 20, wrong], [true, 0]);"
        );
        passes(&[include_str!("churn.js"), &check].concat());
    }
}
