// Answers calls such as `run(3)` on V8, one a line, as Updraft's prompt does. See measure_kernels.py.
const fs = require("node:fs");
const readline = require("node:readline");
const { WASI } = require("node:wasi");

const wasi = new WASI({ version: "preview1" });
const compiled = new WebAssembly.Module(fs.readFileSync(process.argv[2]));
const instance = new WebAssembly.Instance(compiled, wasi.getImportObject());
wasi.initialize(instance);

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const [name, ...parameters] = line.match(/\w+/g);
  fs.writeSync(1, `${instance.exports[name](...parameters.map(Number))}\n`);
});
