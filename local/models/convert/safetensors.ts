import * as z from "zod";

export interface NamedTensor {
  name: string;
  shape: number[];
  /** 16-bit floats are held as their bits. */
  values: Float32Array | Uint16Array;
}

const MAX_HEADER_BYTES = 1e7;

const entry = z.object({
  dtype: z.enum(["F32", "F16"]),
  shape: z.array(z.int()),
  data_offsets: z.tuple([z.int(), z.int()]),
});

/** The value of every finite 16-bit float, by its bits. */
const HALF_FLOATS = Float32Array.from({ length: 2 ** 16 }, (_, bits) => {
  const exponent = (bits >> 10) & 31;
  const significand = (exponent === 0 ? 0 : 1) + (bits & 1023) / 1024;
  return (bits >> 15 ? -1 : 1) * significand * 2 ** (Math.max(exponent, 1) - 15);
});

export function asFloats(values: NamedTensor["values"]): Float32Array {
  return values instanceof Float32Array ? values : new Float32Array(values).map((bits) => HALF_FLOATS[bits] ?? 0);
}

/** Reads a safetensors file as it arrives, holding one tensor at a time. */
export async function* readSafetensors(chunks: AsyncGenerator<Uint8Array>): AsyncGenerator<NamedTensor> {
  let unread: Uint8Array = new Uint8Array(0);
  async function take(length: number): Promise<ArrayBuffer> {
    const bytes = new Uint8Array(length);
    for (let filled = 0; filled < length; ) {
      if (unread.length === 0) {
        const next = await chunks.next();
        if (next.done) throw new Error("the weights file is cut short");
        unread = next.value;
      }
      const piece = unread.subarray(0, length - filled);
      bytes.set(piece, filled);
      filled += piece.length;
      unread = unread.subarray(piece.length);
    }
    return bytes.buffer;
  }

  try {
    const headerLength = new DataView(await take(8)).getBigUint64(0, true);
    if (headerLength > MAX_HEADER_BYTES) throw new Error("the weights file is not in the safetensors format");
    const { __metadata__, ...header } = JSON.parse(Buffer.from(await take(Number(headerLength))).toString());
    const entries = Object.entries(z.record(z.string(), entry).parse(header));
    // The format allows no gaps, so in this order each tensor starts where the last one ended.
    entries.sort(([, a], [, b]) => a.data_offsets[0] - b.data_offsets[0]);
    for (const [name, { dtype, shape, data_offsets }] of entries) {
      const bytes = await take(data_offsets[1] - data_offsets[0]);
      yield { name, shape, values: dtype === "F32" ? new Float32Array(bytes) : new Uint16Array(bytes) };
    }
    // Reading to the end lets the source check its bytes.
    if (unread.length > 0 || !(await chunks.next()).done) throw new Error("the weights file is too long");
  } finally {
    await chunks.return(undefined);
  }
}
