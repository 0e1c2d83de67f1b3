import { centreOf } from "./k-means.ts";
import { searchIn } from "./neighbours.ts";
import { folder, normalize } from "./vectors.ts";

const ROUNDS = 10;
/** Smoothing leaves little detail, so fewer dimensions do from here on. */
const DIMENSIONS = 96;

/**
 * Moves each vector toward its `count` nearest, again and again. Texts that a chain of paraphrases links end up
 * together, even where their theme is not the round cloud that k-means looks for.
 */
export function smoothed(vectors: Float32Array[], count: number): Float32Array[] {
  if (count < 1) return vectors;
  // A text keeps some weight of its own, and a link counts for both of its ends.
  const links = vectors.map((_, place) => Array<number>(Math.ceil(count / 2)).fill(place));
  // The nearest of all is the text itself.
  const nearest = searchIn(vectors, count + 1);
  for (const [place, vector] of vectors.entries()) {
    for (const other of nearest(vector).slice(1)) {
      links[place]?.push(other);
      links[other]?.push(place);
    }
  }
  const fold = folder(vectors[0]?.length ?? 0, DIMENSIONS);
  let moved = vectors.map((vector) => normalize(fold(vector)));
  for (let round = 0; round < ROUNDS; round++) moved = links.map((places) => centreOf(moved, places));
  return moved;
}
