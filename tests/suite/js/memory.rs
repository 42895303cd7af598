//! A memory's buffer is the memory, and never outlives its place.

use super::passes;

#[test]
fn growth_from_either_side_detaches_before_a_script_can_look() {
    passes(
        r#"
        let view;
        const look = () => { same(view.length, 0); view = new Uint8Array(exports.memory.buffer); };
        const exports = make(`(module (import "" "look" (func $look)) (import "" "look" (func $look2 (param externref)))
            (memory (export "memory") 1)
            (func $grow (export "grow") (param i32) (drop (memory.grow (local.get 0))))
            (func (export "numbers") (call $grow (i32.const 9)) call $look)
            (func (export "general") (call $grow (i32.const 99)) (call $look2 (ref.null extern)))
            (func (export "trap") (call $grow (i32.const 1)) unreachable)
            (func (export "read") (result i32) (i32.load8_u (i32.const 3))))`, { "": { look } });
        const { memory } = exports;
        view = new Uint8Array(memory.buffer);
        view[3] = 42;
        same(exports.read(), 42);
        exports.numbers();
        exports.general();
        for (const grow of [() => exports.grow(0), () => memory.grow(0), () => thrown(exports.trap),
            () => make(`(module (memory (import "" "memory") 1) (func $f (drop (memory.grow (i32.const 1)))) (start $f))`, { "": { memory } })]) {
            grow();
            look();
        }
        exports.grow(-1);
        alike([view.length >> 16, view[3]], [111, 42]);"#,
    );
}

#[test]
fn a_buffer_cannot_be_taken_from_its_memory() {
    passes(
        r#"
        const { buffer } = new WebAssembly.Memory({ initial: 1 });
        for (const method of ["transfer", "transferToFixedLength", "transferToImmutable", "resize"]) throws(TypeError, () => buffer[method](0));
        same(buffer.byteLength, 65536);
        same(new ArrayBuffer(3).transfer(5).byteLength, 5);"#,
    );
}

#[test]
fn a_view_keeps_its_memory_alive() {
    passes(
        r#"
        const views = [false, true].map((shared) => new Uint8Array(new WebAssembly.Memory({ initial: 1, maximum: 1, shared }).buffer).fill(7));
        gc();
        new Uint8Array(new WebAssembly.Memory({ initial: 1 }).buffer).fill(9);
        alike(views.map((view) => view[65535]), [7, 7]);"#,
    );
}

#[test]
fn a_resizable_buffer_follows_its_memory() {
    passes(
        r#"
        for (const shared of ["", "shared"]) {
            const { memory, grow } = make(`(module (memory (export "memory") 1 300 ${shared})
                (func (export "grow") (drop (memory.grow (i32.const 99))) (i32.store8 (i32.const 70000) (i32.const 5))))`);
            const fixed = memory.buffer, buffer = memory.toResizableBuffer(), view = new Uint8Array(buffer);
            same(fixed.byteLength, shared ? 65536 : 0);
            gc();
            grow();
            alike([view.length >> 16, view[70000], memory.buffer === buffer], [100, 5, true]);
            const resize = (length) => buffer[shared ? "grow" : "resize"](length);
            resize(101 << 16);
            same(memory.grow(0), 101);
            for (const length of [0, (101 << 16) + 1, 301 << 16]) throws(RangeError, () => resize(length));
            same(memory.toFixedLengthBuffer().byteLength, 101 << 16);
        }"#,
    );
}

#[test]
fn shared_buffers_stay_and_alias() {
    passes(
        r#"
        const memory = new WebAssembly.Memory({ initial: 1, maximum: 2, shared: true }), old = memory.buffer;
        memory.grow(1);
        new Uint8Array(old)[0] = 3;
        alike([old.byteLength, memory.buffer.byteLength, new Uint8Array(memory.buffer)[0], Object.isFrozen(old)], [65536, 131072, 3, true]);"#,
    );
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_memory_past_the_longest_buffer_still_works() {
    passes(
        r#"
        const { memory, size } = make(`(module (memory (export "memory") 32768) (func (export "size") (result i32) memory.size))`);
        throws(RangeError, () => memory.buffer);
        same(size(), 32768);"#,
    );
}
