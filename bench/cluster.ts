import { createHash } from "node:crypto";
import { join } from "node:path";
import { readTextRows } from "../cli/classify/text-rows.ts";
import { findThemes } from "../shared/tables/semantic/themes/find-themes.ts";
import { kMeans } from "../shared/tables/semantic/themes/k-means.ts";
import { corpusOf } from "../test/support/corpus.ts";
import { dataset } from "../test/support/optional.ts";
import { cachedEmbedder } from "./docs/vectors.ts";
import { printHead, printRow } from "./support/report.ts";

/* How well `ai_cluster(text, 77)` finds Banking77's 77 intents, with all-MiniLM-L6-v2 and no chat model. */

const THEMES = 77;

export async function run(): Promise<void> {
  const folder = dataset("banking77");
  if (!folder) return;
  const embed = await cachedEmbedder();
  printHead("Split", "Texts", "V-measure", "Plain k-means", "Seconds");
  let names: string[] = [];
  for (const split of ["train", "test"]) {
    const all = await readTextRows(join(folder, `${split}.csv`), {}, true);
    const byHash = new Map(all.map((row) => [createHash("sha256").update(row.text).digest("hex"), row]));
    const rows = [...byHash].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
    const texts = rows.map(({ text }) => text);
    const labels = rows.map(({ label }) => label);
    const vectors = await embed(texts);

    const started = performance.now();
    const themes = await findThemes(
      corpusOf(texts, (place) => vectors[place] as Float32Array),
      THEMES,
      null,
    );
    const seconds = (performance.now() - started) / 1000;
    const plain: number[] = [];
    for (const [group, places] of kMeans(vectors, THEMES).entries()) for (const place of places) plain[place] = group;
    const measures = [[...themes.themeOf], plain].map((groups) => vMeasure(labels, groups).toFixed(3));
    printRow(split, rows.length, ...measures, seconds.toFixed(1));
    names = themes.names;
  }
  console.log(`\nThe test split's largest themes: ${names.slice(0, 8).join("; ")}.`);
}

/** The harmonic mean of homogeneity and completeness (Rosenberg and Hirschberg, 2007). */
export function vMeasure(labels: unknown[], groups: unknown[]): number {
  const apart = entropy(labels) + entropy(groups);
  return (2 * (apart - entropy(labels.map((label, at) => `${label} ${groups[at]}`)))) / apart;
}

function entropy(values: unknown[]): number {
  const shares = new Map<unknown, number>();
  for (const value of values) shares.set(value, (shares.get(value) ?? 0) + 1 / values.length);
  return [...shares.values()].reduce((sum, share) => sum - share * Math.log(share), 0);
}
