// The cost of a call with two numbers across the boundary, beside one of a native function:
//   updraft benches/programs/glue/calls.mjs
const CALLS = 2_000_000;
const ROUNDS = 15;

// (module
//   (import "" "f" (func $f (param i32 i32) (result i32)))
//   (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
//   (func (export "repeat") (param $n i32) (param i32) (result i32)
//     (loop (drop (call $f (local.get $n) (local.get 1)))
//       (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
//     (i32.const 0)))
const BINARY = atob("AGFzbQEAAAABBwFgAn9/AX8CBgEAAWYAAAMDAgAABxACA2FkZAABBnJlcGVhdAACCiECBwAgACABagsXAANAIAAgARAAGiAAQQFrIgANAAtBAAs=");
const module = new WebAssembly.Module(Uint8Array.from(BINARY, (character) => character.charCodeAt(0)));
/** @type {any} */
const { add, repeat } = new WebAssembly.Instance(module, { "": { f: (/** @type {number} */ a) => a } }).exports;

/** @type {(call: (a: number, b: number) => number) => void} */
function callFromScript(call) {
  for (let count = 0; count < CALLS; count++) call(count, 3);
}

const loops = {
  "an empty loop": () => {
    for (let count = 0; count < CALLS; count++);
  },
  "a loop of Math.imul": () => callFromScript(Math.imul),
  "a loop of an export": () => callFromScript(add),
  "a guest's loop of an import": () => repeat(CALLS, 3),
};
const least = new Map();
for (let round = 0; round < ROUNDS; round++) {
  for (const [name, loop] of Object.entries(loops)) {
    const start = performance.now();
    loop();
    least.set(name, Math.min(least.get(name) ?? Infinity, ((performance.now() - start) * 1e6) / CALLS));
  }
}
for (const [name, nanoseconds] of least) console.log(`${name.padEnd(30)}${nanoseconds.toFixed(1)} ns a turn`);
