import { NONE, type Outcome } from "../../shared/tables/sampling/question.ts";
import { mean, percent } from "./intents.ts";
import { printHead, printRow } from "./report.ts";
import { median } from "./timing.ts";

export const ACCURACY = 0.9;

/** With several labels, precision and recall are those of the worst. */
export interface Score {
  share: number;
  precision: number;
  recall: number;
}

export function scoreOf(outcomes: Outcome[], truth: number[], judged: number): Score {
  const right = truth.filter((label, place) => label === outcomes[place]);
  const labels = [...new Set(truth)].filter((label) => label !== NONE);
  const count = (among: Outcome[], label: number) => among.filter((outcome) => outcome === label).length;
  const worst = (among: Outcome[]) =>
    Math.min(...labels.map((label) => (among.includes(label) ? count(right, label) / count(among, label) : 1)));
  return { share: judged / truth.length, precision: worst(outcomes), recall: worst(truth) };
}

export function printScoreHead(): void {
  printHead("Criterion", "Runs", "Judged, median", "Judged, mean", "Precision", "Recall", `Both reach ${ACCURACY}`);
}

export function printScores(title: string, scores: Score[]): void {
  const shares = scores.map(({ share }) => share);
  printRow(
    title,
    scores.length,
    percent(median(shares)),
    percent(mean(shares)),
    mean(scores.map(({ precision }) => precision)).toFixed(3),
    mean(scores.map(({ recall }) => recall)).toFixed(3),
    percent(mean(scores.map(({ precision, recall }) => Number(Math.min(precision, recall) >= ACCURACY)))),
  );
}
