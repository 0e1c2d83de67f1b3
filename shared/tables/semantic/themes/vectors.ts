import { dot } from "../../../core/dot.ts";
import { randomFrom } from "../../../core/random.ts";

export function addTo(sum: Float32Array, vector: Float32Array, weight = 1): Float32Array {
  for (let at = 0; at < sum.length; at++) sum[at] = (sum[at] as number) + weight * (vector[at] as number);
  return sum;
}

/** In place. */
export function normalize(vector: Float32Array): Float32Array {
  const length = Math.sqrt(dot(vector, vector)) || 1;
  for (let at = 0; at < vector.length; at++) vector[at] = (vector[at] as number) / length;
  return vector;
}

/**
 * Makes vectors of `to` dimensions by adding each dimension to one of those with a random sign.
 * That keeps angles about as they were, whichever dimensions a model favours.
 */
export function folder(from: number, to: number): (vector: Float32Array) => Float32Array {
  const random = randomFrom(from);
  const signs = Float32Array.from({ length: from }, () => (random() < 0.5 ? -1 : 1));
  return (vector) => {
    const folded = new Float32Array(to);
    for (let start = 0; start < from; start += to) {
      for (let at = 0, end = Math.min(to, from - start); at < end; at++) {
        folded[at] = (folded[at] as number) + (signs[start + at] as number) * (vector[start + at] as number);
      }
    }
    return folded;
  };
}
