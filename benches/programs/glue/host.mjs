// What a job needs of its engine, on Node and on Updraft. The one argument is the package's folder.
/** @type {any} */
const { process, readbuffer, load, scriptArgs } = globalThis;
const folder = process ? process.argv[2] : scriptArgs[0];
const require = process?.getBuiltinModule("module").createRequire(import.meta.url);

/** @type {(file: string) => string} */
export const path = (file) => `${folder}/package/${file}`;

/** @type {(file: string) => Uint8Array} */
export const bytes = (file) => new Uint8Array(process ? require("fs").readFileSync(path(file)) : readbuffer(path(file)));

/** Runs a script that is written for both kinds of host, and gives what it defines. @type {(file: string, name: string) => any} */
export function script(file, name) {
  if (process) return require(path(file));
  load(path(file));
  return Reflect.get(globalThis, name);
}

/** What glue that is built for browsers alone expects. */
export function actAsWorker() {
  Object.assign(globalThis, { self: globalThis, location: new URL("file:///") });
}

/** A short stand-in for some output. @type {(data: Uint8Array) => string} */
export function digest(data) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < data.length; at++) hash = Math.imul(hash ^ data[at], 0x01000193);
  return `${data.length} bytes, FNV-1a ${(hash >>> 0).toString(16)}`;
}
