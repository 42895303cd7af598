// The globals of d8.
(/** @param {Host} host */ (host) => {
  "use strict";

  host.define = (globals) => {
    for (const [name, value] of Object.entries(globals)) {
      Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
    }
  };

  /** @param {unknown[]} values */
  const words = (values) => values.map((value) => String(value)).join(" ");
  /** @param {unknown[]} values */
  const print = (...values) => host.write(`${words(values)}\n`);
  /** @param {unknown[]} values */
  const printErr = (...values) => host.writeError(`${words(values)}\n`);
  /** @type {(path: unknown, format?: unknown) => string | ArrayBuffer} */
  const read = (path, format) => (format === "binary" ? host.readFile(path) : host.readText(path));
  /** @param {unknown[]} paths */
  const load = (...paths) => paths.forEach((path) => host.load(path));

  /** @type {Map<string, number>} */
  const startTimes = new Map();
  /** @param {unknown} label */
  const timeLog = (label = "default") => {
    const start = startTimes.get(String(label));
    if (start === undefined) printErr(`no timer is called "${String(label)}"`);
    else print(`${String(label)}: ${(performance.now() - start).toFixed(3)} ms`);
  };
  const console = {
    log: print,
    info: print,
    debug: print,
    warn: printErr,
    error: printErr,
    /** @param {unknown} value */
    dir: (value) => print(host.inspect(value)),
    group: print,
    groupCollapsed: print,
    groupEnd() {},
    /** @type {(holds: unknown, ...values: unknown[]) => void} */
    assert(holds, ...values) {
      if (!holds) throw new Error(words(["assertion failed", ...values]));
    },
    /** @param {unknown[]} values */
    trace: (...values) => printErr(Object.assign(new Error(words(values)), { name: "Trace" }).stack),
    /** @param {unknown} label */
    time: (label = "default") => void startTimes.set(String(label), performance.now()),
    timeLog,
    /** @param {unknown} label */
    timeEnd(label = "default") {
      timeLog(label);
      startTimes.delete(String(label));
    },
  };

  host.define({
    print,
    printErr,
    /** @param {unknown[]} values */
    write: (...values) => host.write(words(values)),
    console,
    read,
    /** @param {unknown} path */
    readbuffer: (path) => host.readFile(path),
    readline: () => host.readLine(),
    load,
    version: () => host.version,
    arguments: host.arguments,
    scriptArgs: [...host.arguments],
    d8: { file: { execute: load, read } },
  });
  const { quit, gc, system } = host;
  if (quit) host.define({ quit: (status = 0) => quit(status | 0) });
  if (gc) host.define({ gc });
  /** @type {(program: unknown, words?: unknown[]) => string | undefined} */
  const run = (program, words = []) => system?.(program, words);
  if (system) host.define({ os: { system: run } });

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
