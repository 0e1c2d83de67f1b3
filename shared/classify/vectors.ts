/**
 * Neighbours are found by whole vectors, and then compared with each other by this many of their dimensions, which
 * bounds what a call reads. Larger models are trained to put what matters most first.
 */
export const DIMENSIONS = 512;

/** The first dimensions, at unit length. */
export function compactVector(values: number[]): Float32Array {
  const kept = values.slice(0, DIMENSIONS);
  const length = Math.hypot(...kept) || 1;
  return Float32Array.from(kept, (value) => value / length);
}

const HEADER_BYTES = 4;
/** What a unit of the significand is worth, by sign and exponent. */
const UNITS = Array.from({ length: 64 }, (_, high) => (high & 32 ? -1 : 1) * 2 ** (Math.max(1, high & 31) - 25));

/** Reads the base64 of pgvector's binary `halfvec`, which is a fifth as long as a vector's text. */
export function fromHalfvec(base64: string): Float32Array {
  const bytes = atob(base64);
  const vector = new Float32Array((bytes.length - HEADER_BYTES) / 2);
  for (let index = 0, at = HEADER_BYTES; index < vector.length; index++, at += 2) {
    const bits = (bytes.charCodeAt(at) << 8) | bytes.charCodeAt(at + 1);
    const leadingOne = bits & 0x7c00 ? 0x400 : 0;
    vector[index] = (leadingOne + (bits & 0x3ff)) * (UNITS[bits >> 10] as number);
  }
  return vector;
}
