import { cascade } from "../shared/tables/sampling/cascade.ts";
import { ACCURACY, printScoreHead, printScores, type Score, scoreOf } from "./support/cascade-score.ts";
import { type Criterion, type Intents, loadIntents, repeat } from "./support/intents.ts";

/* The cascade at an accuracy of 0.9. The judge answers from gold labels, so this measures the sampling and no model. */

export async function run(): Promise<void> {
  const intents = await loadIntents();
  if (!intents) return;
  const filter = (criterion: Criterion, seed: number) => measure(intents, [criterion], seed);
  printScoreHead();
  printScores("One intent", await repeat(intents.single, 6, filter));
  const broad = await repeat(intents.broad, 10, filter);
  printScores("Broad", broad);
  for (const [index, { words }] of intents.broad.entries())
    printScores(`- ${words}`, broad.slice(10 * index, 10 * index + 10));
  printScores("Partly hidden", await repeat([intents.partlyHidden], 40, filter));
  printScores("Odd length", await repeat([intents.oddLength], 10, filter));
  printScores(
    "The five broad ones as labels",
    await repeat([intents.broad], 5, (labels, seed) => measure(intents, labels, seed)),
  );
}

/** A text's label is the first criterion that it matches. */
async function measure({ corpus }: Intents, criteria: Criterion[], seed: number): Promise<Score> {
  const truth = Array.from({ length: corpus.size }, (_, place) =>
    criteria.findIndex(({ truth }) => truth[place] === 0),
  );
  let judged = 0;
  const { outcomes } = await cascade({
    embeddings: { corpus, labels: criteria.map(({ embedding }) => embedding) },
    accuracy: ACCURACY,
    seed,
    async judge(places) {
      judged += places.length;
      return places.map((place) => truth[place]);
    },
  });
  return scoreOf(outcomes, truth, judged);
}
