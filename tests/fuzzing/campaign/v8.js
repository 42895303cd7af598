// V8 as a peer of the campaign runner. peer.rs describes the requests, and case.rs the answers.
"use strict";
const fs = require("node:fs");

const scratch = new DataView(new ArrayBuffer(8));

function decode(value) {
  const [kind, hex] = value.split(":");
  scratch.setBigUint64(0, BigInt(`0x${hex}`), true);
  if (kind === "Ref") return null;
  return scratch[{ I32: "getInt32", I64: "getBigInt64", F32: "getFloat32", F64: "getFloat64" }[kind]](0, true);
}

function encode(kind, value) {
  if (kind === "Ref") return `Ref:${Number(value !== null)}`;
  if (Number.isNaN(value)) return `${kind}:nan`;
  scratch.setBigUint64(0, 0n);
  scratch[{ I32: "setInt32", I64: "setBigInt64", F32: "setFloat32", F64: "setFloat64" }[kind]](0, value, true);
  return `${kind}:${scratch.getBigUint64(0, true).toString(16)}`;
}

function valuesLine(kinds, values) {
  return ["values", ...kinds.map((kind, index) => encode(kind, values[index]))].join(" ");
}

function memoryLine(memory) {
  const zeros = Buffer.alloc(512);
  const bytes = Buffer.from(memory.buffer);
  let hash = 0;
  for (let index = 0; index * zeros.length < bytes.length; index++) {
    const block = bytes.subarray(index * zeros.length, (index + 1) * zeros.length);
    if (!block.equals(zeros)) hash = block.reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), hash ^ index);
  }
  return `memory ${bytes.length} ${(hash >>> 0).toString(16)}`;
}

function tableLine(table) {
  const toIndex = typeof table.length === "bigint" ? BigInt : Number;
  const length = Math.min(Number(table.length), 64);
  const elements = Array.from({ length }, (_, index) => Number(table.get(toIndex(index)) !== null));
  return `table ${table.length} ${elements.join("")}`;
}

function take(exports, [name, action, args, kinds]) {
  const item = exports[name];
  if (action === "refuel") {
    [item.value] = args;
    return "";
  }
  if (action === "memory") return memoryLine(item);
  if (action === "table") return tableLine(item);
  if (action === "global") return valuesLine(kinds, [item.value]);
  const results = item(...args.map(decode));
  return valuesLine(kinds, kinds.length === 1 ? [results] : results);
}

function attempt(action) {
  try {
    return action();
  } catch (error) {
    if (error instanceof WebAssembly.RuntimeError) return "trap";
    return error instanceof WebAssembly.Exception ? "exception" : `error: ${error}`;
  }
}

function run(wasm, steps) {
  const instance = attempt(() => new WebAssembly.Instance(new WebAssembly.Module(wasm)));
  if (typeof instance === "string") return [instance];
  return ["instantiated", ...steps.map((step) => attempt(() => take(instance.exports, step)))];
}

let pending = Buffer.alloc(0);
process.stdin.on("data", (chunk) => {
  pending = Buffer.concat([pending, chunk]);
  const newline = pending.indexOf("\n");
  if (newline < 0) return;
  const [, length, steps] = pending.toString("utf8", 0, newline).match(/^(\d+) \d+ \d+ (.*)$/s);
  if (pending.length < newline + 1 + Number(length)) return;
  fs.writeSync(1, `${JSON.stringify(run(pending.subarray(newline + 1), JSON.parse(steps)))}\n`);
  pending = Buffer.alloc(0);
});
