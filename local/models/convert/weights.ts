import type { ElementType, StoredTensor } from "./onnx-graph.ts";
import { asFloats, type NamedTensor } from "./safetensors.ts";

export const WEIGHTS_FILE = "weights.bin";

/** Where each tensor lies in the weights file. A quantised matrix has its scales under `<name>.scales`. */
export type WeightIndex = Record<string, StoredTensor>;

/** Seven bits, because processors without VNNI add pairs of 8-bit products in 16 bits, which would overflow. */
const MAX_WEIGHT = 63;
const ALIGNMENT = 64;

/** The bytes of the weights file. Fills `index` on the way. */
export async function* packWeights(
  tensors: AsyncIterable<NamedTensor>,
  unquantised: RegExp,
  index: WeightIndex,
): AsyncGenerator<Uint8Array> {
  let offset = 0;
  function* store(name: string, type: ElementType, shape: number[], data: ArrayBufferView): Generator<Uint8Array> {
    const length = data.byteLength;
    const padding = -length & (ALIGNMENT - 1);
    index[name] = { type, shape, offset, length };
    offset += length + padding;
    yield new Uint8Array(data.buffer, data.byteOffset, length);
    yield new Uint8Array(padding);
  }

  for await (const { name, shape, values } of tensors) {
    if (unquantised.test(name)) {
      yield* store(name, values instanceof Float32Array ? "float32" : "float16", shape, values);
    } else {
      const [outputs = 0, inputs = 0] = shape;
      const { integers, scales } = quantise(asFloats(values), outputs, inputs);
      yield* store(name, "int8", [inputs, outputs], integers);
      yield* store(`${name}.scales`, "float32", [outputs], scales);
    }
  }
}

/** Gives each output a scale of its own, and transposes the matrix as MatMul wants it. */
function quantise(
  matrix: Float32Array,
  outputs: number,
  inputs: number,
): { integers: Int8Array; scales: Float32Array } {
  const integers = new Int8Array(matrix.length);
  const scales = new Float32Array(outputs);
  for (let output = 0; output < outputs; output++) {
    const row = matrix.subarray(output * inputs, (output + 1) * inputs);
    let largest = 0;
    for (let input = 0; input < inputs; input++) largest = Math.max(largest, Math.abs(row[input] ?? 0));
    const scale = largest / MAX_WEIGHT || 1;
    scales[output] = scale;
    for (let input = 0; input < inputs; input++) {
      integers[input * outputs + output] = Math.floor((row[input] ?? 0) / scale + 0.5);
    }
  }
  return { integers, scales };
}
