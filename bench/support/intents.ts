import { createHash } from "node:crypto";
import { join } from "node:path";
import { readTextRows } from "../../cli/classify/text-rows.ts";
import type { Corpus } from "../../shared/tables/sampling/corpus.ts";
import { NONE } from "../../shared/tables/sampling/question.ts";
import { corpusOf } from "../../test/support/corpus.ts";
import { dataset } from "../../test/support/optional.ts";
import { cachedEmbedder } from "../docs/vectors.ts";

/* All of Banking77 as one table, with criteria whose verdicts come from its gold labels. */

const BROAD = ["card", "transfer", "top_up", "exchange", "pin"];

export interface Criterion {
  words: string;
  embedding: Float32Array;
  /** By place: 0 for a match, or NONE. */
  truth: number[];
}

export interface Intents {
  corpus: Corpus;
  /** By place: a few texts stand in two rows. */
  rows: number[];
  /** The first, third and so on in sorted order. The others were used for tuning. */
  single: Criterion[];
  broad: Criterion[];
  /** Embeddings cannot see these. */
  oddLength: Criterion;
  partlyHidden: Criterion;
}

export async function loadIntents(): Promise<Intents | undefined> {
  const folder = dataset("banking77");
  if (!folder) return undefined;
  const splits = await Promise.all(["train.csv", "test.csv"].map((file) => readTextRows(join(folder, file), {}, true)));
  const distinct = new Map<string, { text: string; label: string; rows: number; hash: string }>();
  for (const { text, label } of splits.flat()) {
    const entry = distinct.get(text) ?? { text, label, rows: 0, hash: createHash("md5").update(text).digest("hex") };
    distinct.set(text, { ...entry, rows: entry.rows + 1 });
  }
  const entries = [...distinct.values()].sort((a, b) => (a.hash < b.hash ? -1 : 1));
  const texts = entries.map(({ text }) => text);
  const embed = await cachedEmbedder();
  const vectors = await embed(texts);

  async function criterion(name: string, matches: (entry: (typeof entries)[number]) => boolean): Promise<Criterion> {
    const words = name.replaceAll("_", " ");
    const [embedding] = await embed([words]);
    return { words, embedding, truth: entries.map((entry) => (matches(entry) ? 0 : NONE)) };
  }
  const heldOut = [...new Set(entries.map(({ label }) => label))].sort().filter((_, index) => index % 2 === 0);
  const single: Criterion[] = [];
  for (const intent of heldOut) single.push(await criterion(intent, ({ label }) => label === intent));
  const broad: Criterion[] = [];
  for (const word of BROAD) broad.push(await criterion(word, ({ label }) => label.includes(word)));
  return {
    corpus: corpusOf(texts, (place) => vectors[place]),
    rows: entries.map(({ rows }) => rows),
    single,
    broad,
    oddLength: await criterion("the text's length is odd", ({ text }) => text.length % 2 === 1),
    partlyHidden: await criterion("exchange", ({ label, hash }) => label.includes("exchange") || hash.slice(-2) < "02"),
  };
}

/** Runs each criterion `times` times, each time with another seed. */
export async function repeat<Subject, Result>(
  criteria: Subject[],
  times: number,
  run: (criterion: Subject, seed: number) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const criterion of criteria) {
    for (let time = 0; time < times; time++) results.push(await run(criterion, 2 * results.length));
  }
  return results;
}

export const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;
export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
