import { dot } from "../../shared/core/dot.ts";
import type { Corpus } from "../../shared/tables/sampling/corpus.ts";

/** A corpus in memory, in the order given. `vectorAt` is called for each read, so that a large one need hold none. */
export function corpusOf(texts: string[], vectorAt: (place: number) => Float32Array): Corpus {
  return {
    size: texts.length,
    texts: async (places) => places.map((place) => texts[place] as string),
    vectors: async (places) => places.map(vectorAt),
    scores: async (weights) => Float32Array.from(texts, (_, place) => dot(weights, vectorAt(place))),
  };
}
