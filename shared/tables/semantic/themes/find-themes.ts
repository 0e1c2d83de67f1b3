import type { Chat } from "../../../models/chat.ts";
import type { Corpus } from "../../sampling/corpus.ts";
import { centreOf, kMeans } from "./k-means.ts";
import { nameThemes } from "./names.ts";
import { searchIn } from "./neighbours.ts";
import { smoothed } from "./smooth.ts";
import { addTo, folder, normalize } from "./vectors.ts";

/** Every pair of the sample is compared, so its size sets the time taken. It holds 6 MB. */
const SAMPLE = 4_000;
const DIMENSIONS = 384;
/** 6 MB at 3,072 dimensions. */
const VECTORS_PER_READ = 500;
const MAX_NEIGHBOURS = 10;

export interface Themes {
  /** Distinct. Fewer than `k` only where fewer texts than that differ in meaning. */
  names: string[];
  /** An index into `names`, by place. */
  themeOf: Uint16Array;
}

/** Finds the themes in the corpus's first texts, which are a fair sample, and gives each other text the nearest. */
export async function findThemes(corpus: Corpus, k: number, chat: Chat | null): Promise<Themes> {
  const themeOf = new Uint16Array(corpus.size);
  if (corpus.size === 0) return { names: [], themeOf };

  const sample: Float32Array[] = [];
  await readVectors(corpus, 0, Math.min(corpus.size, SAMPLE), (vector) => sample.push(vector));
  // What all the texts share tells no theme from another.
  const mean = sample.reduce((sum, vector) => addTo(sum, vector, 1 / sample.length), new Float32Array(DIMENSIONS));
  const centred = (vector: Float32Array): Float32Array => normalize(addTo(vector, mean, -1));
  sample.forEach(centred);

  // Few enough to lie within a theme of the average size.
  const neighbours = Math.min(MAX_NEIGHBOURS, Math.floor(sample.length / k / 3));
  const groups = kMeans(smoothed(sample, neighbours), k);
  for (const [theme, places] of groups.entries()) for (const place of places) themeOf[place] = theme;

  const centres = groups.map((places) => centreOf(sample, places));
  const nearest = searchIn(centres, 1);
  await readVectors(corpus, sample.length, corpus.size, (vector, place) => {
    themeOf[place] = nearest(centred(vector))[0] ?? 0;
  });
  return { names: await nameThemes(corpus, groups, chat), themeOf };
}

async function readVectors(
  corpus: Corpus,
  from: number,
  to: number,
  use: (vector: Float32Array, place: number) => void,
): Promise<void> {
  for (let start = from; start < to; start += VECTORS_PER_READ) {
    const places = Array.from({ length: Math.min(VECTORS_PER_READ, to - start) }, (_, index) => start + index);
    const vectors = await corpus.vectors(places);
    const fold = folder(vectors[0]?.length ?? 0, DIMENSIONS);
    for (const [index, vector] of vectors.entries()) use(fold(vector), start + index);
  }
}
