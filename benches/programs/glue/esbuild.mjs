// Go through `syscall/js`: compiles and minifies generated TypeScript.
import { actAsWorker, bytes, digest, path } from "./host.mjs";

actAsWorker();
const esbuild = await import(path("esm/browser.js"));
await esbuild.initialize({ wasmModule: await WebAssembly.compile(bytes("esbuild.wasm").slice()), worker: false });
const classes = Array.from({ length: 1000 }, (_, n) => `
  export class Shape${n}<T extends { size: number }> {
    constructor(private readonly items: T[], public scale = ${n}) {}
    async total(limit?: number): Promise<number> {
      return this.items.filter((item) => item.size < (limit ?? ${n * 3})).reduce((sum, item) => sum + item.size * this.scale, 0);
    }
  }`);
const { code } = await esbuild.transform(classes.join(""), { loader: "ts", minify: true, target: "es2016" });
console.log(digest(new TextEncoder().encode(code)));
await esbuild.stop();
