// The few of QuickJS's own builtins that the shell replaces.
(/** @param {Host} host */ (host) => {
  "use strict";

  // QuickJS copies between two types one element at a time, and Emscripten moves a file's bytes from
  // unsigned to signed arrays. Those have the same bits, so a view of the target's type gets `memmove`.
  const typedArrays = Object.getPrototypeOf(Int8Array.prototype);
  const { set } = typedArrays;
  /** @type {any} */
  const kindOf = Object.getOwnPropertyDescriptor(typedArrays, Symbol.toStringTag)?.get;
  /** @type {Record<string, any>} */
  const twins = { Int8Array: Uint8Array, Int16Array: Uint16Array, Int32Array: Uint32Array };
  for (const [name, twin] of Object.entries(twins)) twins[twin.name] = Reflect.get(globalThis, name);
  const methods = {
    /** @param {any} source @param {unknown} offset */
    set(source, offset = undefined) {
      const Twin = twins[kindOf.call(source)];
      const isTwin = Twin && this instanceof Twin && source.length > 0;
      set.call(this, isTwin ? new Twin(source.buffer, source.byteOffset, source.length) : source, offset);
    },
  };
  typedArrays.set = methods.set;

  if (host.isSeeded) {
    const bits = new Uint32Array(2);
    const bytes = new Uint8Array(bits.buffer);
    Math.random = () => {
      host.fillRandom(bytes);
      return (bits[0] + (bits[1] >>> 11) * 2 ** 32) / 2 ** 53;
    };
  }

  // QuickJS would wait where nothing can stop it. There is no other thread, so waiting is sleeping.
  /** @type {(array: any, index: number, value: any, milliseconds?: number) => "not-equal" | "timed-out"} */
  Atomics.wait = (array, index, value, milliseconds = Infinity) => {
    if (!(array instanceof Int32Array || array instanceof BigInt64Array) || !(array.buffer instanceof SharedArrayBuffer)) {
      throw new TypeError("expected a shared Int32Array or BigInt64Array");
    }
    const expected = array instanceof Int32Array ? value | 0 : BigInt.asIntN(64, value);
    if (Atomics.load(/** @type {any} */ (array), index) !== expected) return "not-equal";
    for (let left = milliseconds; !(left <= 0); left -= 2 ** 30) host.sleep(left < 2 ** 30 ? Math.ceil(left) : 2 ** 30);
    return "timed-out";
  };
});
