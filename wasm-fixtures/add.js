// Adds its two arguments in WebAssembly: updraft wasm-fixtures/add.js -- 40 2
const binary = new Uint8Array([
  ...[0, 97, 115, 109, 1, 0, 0, 0], // the magic number and the version
  ...[1, 7, 1, 0x60, 2, 0x7f, 0x7f, 1, 0x7f], // (type (func (param i32 i32) (result i32)))
  ...[3, 2, 1, 0], // one function, of that type
  ...[7, 7, 1, 3, 97, 100, 100, 0, 0], // (export "add" (func 0))
  ...[10, 9, 1, 7, 0, 0x20, 0, 0x20, 1, 0x6a, 0x0b], // (i32.add (local.get 0) (local.get 1))
]);
WebAssembly.instantiate(binary).then(({ instance }) => print(instance.exports.add(...arguments)));
