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
    load: host.load,
    version: () => host.version,
    arguments: host.arguments,
    scriptArgs: [...host.arguments],
    d8: { file: { execute: host.load, read } },
  });
  const { quit, gc, system } = host;
  if (quit) host.define({ quit: (status = 0) => quit(status | 0) });
  if (gc) host.define({ gc });
  /** @type {(program: unknown, words?: unknown[]) => string | undefined} */
  const run = (program, words = []) => system?.(program, words);
  if (system) host.define({ os: { system: run } });
});
