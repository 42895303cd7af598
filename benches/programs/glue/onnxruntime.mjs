// One inference of a model that is written here: sixteen layers, each a product and a ReLU.
import { bytes, path } from "./host.mjs";

const SIZE = 256;
const LAYERS = 16;

/** @type {(number: number) => number[]} */
const varint = (number) => (number < 128 ? [number] : [(number & 127) | 128, ...varint(number >>> 7)]);
/** A field of a protocol buffer. @type {(id: number, value: number | string | number[]) => number[]} */
function field(id, value) {
  if (typeof value === "number") return [id << 3, ...varint(value)];
  const contents = typeof value === "string" ? [...new TextEncoder().encode(value)] : value;
  return [(id << 3) | 2, ...varint(contents.length), ...contents];
}
const dimension = field(1, field(1, SIZE));
/** @type {(name: string) => number[]} */
const matrix = (name) => [...field(1, name), ...field(2, field(1, [...field(1, 1), ...field(2, [...dimension, ...dimension])]))];
/** @type {(operator: string, inputs: string[], output: string) => number[]} */
const node = (operator, inputs, output) =>
  field(1, [...inputs.flatMap((input) => field(1, input)), ...field(2, output), ...field(4, operator)]);
const nodes = Array.from({ length: LAYERS }, (_, layer) => [
  ...node("MatMul", [`x${layer}`, "weights"], `product${layer}`),
  ...node("Relu", [`product${layer}`], `x${layer + 1}`),
]);
const ends = [...field(11, matrix("x0")), ...field(11, matrix("weights")), ...field(12, matrix(`x${LAYERS}`))];
const model = [...field(1, 8), ...field(8, field(2, 17)), ...field(7, [...nodes.flat(), ...field(2, "layers"), ...ends])];

const ort = await import(path("dist/ort.wasm.bundle.min.mjs"));
Object.assign(ort.env.wasm, { numThreads: 1, wasmBinary: bytes("dist/ort-wasm-simd-threaded.wasm") });
const session = await ort.InferenceSession.create(new Uint8Array(model));
/** @type {(entry: (index: number) => number) => unknown} */
const tensor = (entry) => new ort.Tensor(new Float32Array(SIZE * SIZE).map((_, index) => entry(index)), [SIZE, SIZE]);
const outputs = await session.run({ x0: tensor((index) => index % 13), weights: tensor((index) => ((index % 17) - 7) / 256) });
console.log(outputs[`x${LAYERS}`].data.subarray(0, 8).join(" "));
