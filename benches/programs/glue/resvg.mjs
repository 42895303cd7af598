// Rust through wasm-bindgen: renders a generated drawing to a PNG file.
import { bytes, digest, path } from "./host.mjs";

const { initWasm, Resvg } = await import(path("index.mjs"));
await initWasm(bytes("index_bg.wasm"));
const circles = Array.from({ length: 1500 }, (_, n) => {
  const place = `cx="${(n * 37) % 600}" cy="${(n * n) % 601}" r="${10 + (n % 50)}"`;
  return `<circle ${place} fill="hsl(${n % 360}, 70%, 50%)" fill-opacity="0.4" stroke="black"/>`;
});
const blur = '<filter id="soft"><feGaussianBlur stdDeviation="2"/></filter>';
const drawing = `<svg xmlns="http://www.w3.org/2000/svg" width="600" height="600">${blur}<g filter="url(#soft)">${circles.join("")}</g></svg>`;
const image = new Resvg(drawing).render();
const file = image.asPng();
console.log(image.width, image.height, file.length, digest(file.subarray(-20_000)));
