import { dot } from "../../../core/dot.ts";

/** How many are compared in full, for each that is wanted, and at least. */
const CANDIDATES_EACH = 5;
const MIN_CANDIDATES = 12;

/**
 * Gives a search for the places of the `count` vectors nearest to a query, nearest first. It compares in full only
 * those whose signs agree most with the query's, which is many times faster. The vectors are centred on zero.
 */
export function searchIn(vectors: Float32Array[], count: number): (query: Float32Array) => number[] {
  const signs = vectors.map(signsOf);
  const wanted = Math.min(vectors.length, Math.max(MIN_CANDIDATES, CANDIDATES_EACH * count));
  const distances = new Uint16Array(vectors.length);
  return (query) => {
    const own = signsOf(query);
    const atDistance = new Uint16Array(query.length + 1);
    for (let place = 0; place < signs.length; place++) {
      const distance = differingBits(own, signs[place] as Int32Array);
      distances[place] = distance;
      atDistance[distance] = (atDistance[distance] as number) + 1;
    }
    let limit = 0;
    let room = wanted;
    for (; room > (atDistance[limit] as number); limit++) room -= atDistance[limit] as number;

    const candidates: { place: number; score: number }[] = [];
    for (let place = 0; place < signs.length; place++) {
      const distance = distances[place] as number;
      if (distance > limit || (distance === limit && room-- <= 0)) continue;
      candidates.push({ place, score: dot(query, vectors[place] as Float32Array) });
    }
    return candidates
      .sort((a, b) => b.score - a.score)
      .slice(0, count)
      .map(({ place }) => place);
  };
}

function signsOf(vector: Float32Array): Int32Array {
  const signs = new Int32Array(Math.ceil(vector.length / 32));
  for (let at = 0; at < vector.length; at++) {
    signs[at >> 5] = (signs[at >> 5] as number) | (Number((vector[at] as number) > 0) << (at & 31));
  }
  return signs;
}

function differingBits(a: Int32Array, b: Int32Array): number {
  let count = 0;
  for (let at = 0; at < a.length; at++) {
    // Counts the bits of each pair, then of each four, then of each byte, and adds the bytes.
    let bits = (a[at] as number) ^ (b[at] as number);
    bits = (bits - ((bits >>> 1) & 0x55555555)) | 0;
    bits = (bits & 0x33333333) + ((bits >>> 2) & 0x33333333);
    count += Math.imul((bits + (bits >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
  }
  return count;
}
