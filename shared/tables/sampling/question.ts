import type { Corpus } from "./corpus.ts";

/** The index of the label that fits a text, NONE, or undefined if the model did not decide. A criterion is label 0. */
export type Outcome = number | undefined;

export const NONE = -1;

/** Gives the outcomes in the order of `places`. One run never asks about a place twice. */
export type Judge = (places: number[]) => Promise<Outcome[]>;

/** One question about the distinct texts of a result. */
export interface Question {
  judge: Judge;
  /** With the same seed, texts and verdicts, a run asks about the same places again, and so pays nothing. */
  seed: number;
  /** The verdicts that the caller already has, by place. They never steer a sample, so any subset is safe. */
  known?: ReadonlyMap<number, Outcome>;
}

export interface Embeddings {
  corpus: Pick<Corpus, "size" | "vectors" | "scores">;
  /** The embedding of the criterion, or of each label. */
  labels: Float32Array[];
}
