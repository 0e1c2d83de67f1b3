import { dot } from "../../../../shared/core/dot.ts";
import { type Random, randomFrom } from "../../../../shared/core/random.ts";
import { type Embeddings, NONE, type Outcome } from "../../../../shared/tables/sampling/question.ts";

const DIMENSIONS = 12;

export interface MadeUp {
  truth: Outcome[];
  embeddings: Embeddings;
}

/** Texts that get each label with its share, and lie around that label's axis. The `hidden` share lie among the others. */
export function madeUp(size: number, shares: number[], hidden = 0): MadeUp {
  const random = randomFrom(size);
  const truth = Array.from({ length: size }, () => {
    let left = random();
    return shares.findIndex((share) => {
      left -= share;
      return left < 0;
    });
  });
  const vectors = truth.map((label) => around(random() < hidden ? NONE : label, random));
  const corpus = {
    size,
    vectors: async (places: number[]) => places.map((place) => vectors[place]),
    scores: async (weights: Float32Array) => Float32Array.from(vectors, (vector) => dot(vector, weights)),
  };
  return { truth, embeddings: { corpus, labels: shares.map((_, label) => around(label, random)) } };
}

function around(axis: number, random: Random): Float32Array {
  const values = Float32Array.from({ length: DIMENSIONS }, (_, at) => random() - random() + (at === axis ? 2.5 : 0));
  const length = Math.hypot(...values);
  return values.map((value) => value / length);
}

/** Stores its verdicts as the engine does. Once it has paid for `limit` texts, it leaves new ones without an outcome. */
export function storingJudge(truth: Outcome[], stored = new Map<number, Outcome>()) {
  const store = {
    stored,
    asked: [] as number[],
    paid: 0,
    limit: Infinity,
    async judge(places: number[]): Promise<Outcome[]> {
      store.asked.push(...places);
      return places.map((place) => {
        if (!stored.has(place) && store.paid < store.limit) {
          store.paid++;
          stored.set(place, truth[place]);
        }
        return stored.get(place);
      });
    },
  };
  return store;
}

export const seeds = (count: number): number[] => Array.from({ length: count }, (_, index) => 1 + index);
export const mean = (values: (number | boolean)[]): number =>
  values.reduce((sum: number, value) => sum + Number(value), 0) / values.length;
