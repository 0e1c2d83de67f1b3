import { count } from "../shared/tables/sampling/count.ts";
import { type Criterion, type Intents, loadIntents, mean, percent, repeat } from "./support/intents.ts";
import { printHead, printRow } from "./support/report.ts";
import { median } from "./support/timing.ts";

/* Counts from the default sample. The judge answers from gold labels, so this measures the sampling and no model. */

const SAMPLE = 1000;

export async function run(): Promise<void> {
  const intents = await loadIntents();
  if (!intents) return;
  const cases: [string, Criterion[], number][] = [
    ["One intent", intents.single, 11],
    ["Broad", intents.broad, 40],
    ["Partly hidden", [intents.partlyHidden], 100],
    ["Odd length", [intents.oddLength], 200],
  ];
  printHead("Criterion", "Embeddings", "Runs", "Median error", "Mean signed error", "Median width", "Interval holds");
  for (const [title, criteria, times] of cases) {
    for (const steered of [true, false]) {
      const runs = await repeat(criteria, times, (criterion, seed) => measure(intents, criterion, seed, steered));
      printRow(
        title,
        steered ? "yes" : "no",
        runs.length,
        percent(median(runs.map(({ error }) => Math.abs(error)))),
        percent(mean(runs.map(({ error }) => error))),
        percent(median(runs.map(({ width }) => width))),
        percent(mean(runs.map(({ holds }) => Number(holds)))),
      );
    }
  }
}

/** The error and the width are shares of the true count. */
async function measure({ corpus, rows }: Intents, { embedding, truth }: Criterion, seed: number, steered: boolean) {
  const { counts } = await count({
    rows: rows.map((rows) => [[0, rows]]),
    totals: [rows.reduce((sum, rows) => sum + rows)],
    labels: 1,
    sample: SAMPLE,
    seed,
    embeddings: steered ? { corpus, labels: [embedding] } : undefined,
    judge: async (places) => places.map((place) => truth[place]),
  });
  const [[{ count: estimate, low, high }]] = counts;
  const matches = rows.reduce((sum, rows, place) => sum + (truth[place] === 0 ? rows : 0), 0);
  return { error: estimate / matches - 1, width: (high - low) / matches, holds: low <= matches && matches <= high };
}
