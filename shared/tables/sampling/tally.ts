import type { Outcome } from "./question.ts";

/*
 * Turns the stages of a count into estimates. Each stage gives an unbiased one: what was judged before it, plus what the
 * scorer expects of the rest, plus the scorer's errors in the draw, each divided by its chance of being drawn. The stages
 * are averaged with weights that depend only on their sizes.
 */

/** Of the normal distribution, for 95%. */
const Z = 1.96;
/** Until this many texts are judged, the scorer improves so fast that a later stage counts far more than an earlier. */
const LEARNING = 400;

export interface Population {
  /** By place: in how many rows of each group the text stands. Groups are numbered from 0. */
  rows: [group: number, rows: number][][];
  /** By group: the rows of the whole result that have a text. */
  totals: number[];
  /**
   * Only if the texts are a pool from a larger result. Give each distinct text the key `u / rows`, where `u` is its
   * hash as a number between 0 and 1, and `rows` counts its rows in all groups. The pool is the texts with the smallest
   * keys, and this is the smallest key left out.
   */
  poolThreshold?: number;
}

export interface Count {
  count: number;
  low: number;
  high: number;
}

type Verdicts = ReadonlyMap<number, Outcome>;

export interface Stage {
  before: Verdicts;
  drawn: Verdicts;
  /** The chance that a text not judged before was drawn. */
  inclusion(place: number): number;
  /** By label and place: the scorer's chance of a match. Without it, a text is expected to be like its group's draws. */
  chances?: Float32Array[];
}

/** A text's rows in one group. */
interface Member {
  place: number;
  rows: number;
  /** Its chance of being in the pool. */
  pooled: number;
  /** The rows of the whole result that it stands for. */
  weight: number;
}

interface Estimate {
  rows: number;
  variance: number;
  /** What the draw of the pool adds. All stages share it, so averaging them does not lessen it. */
  poolVariance: number;
  /** The most that one unseen text could have moved the estimate up, or down, by being drawn. */
  up: number;
  down: number;
}

export class Tally {
  private readonly groups: Member[][];
  private readonly importances: Float64Array;
  /** The estimates are by group and label, without the undecided texts and with them. */
  private readonly stages: { weight: number; estimates: [Estimate, Estimate][][] }[] = [];

  constructor(
    private readonly population: Population,
    private readonly labels: number,
  ) {
    const { rows, totals, poolThreshold = Infinity } = population;
    this.groups = totals.map(() => []);
    this.importances = Float64Array.from(rows, (cells, place) => {
      const pooled = Math.min(1, poolThreshold * sum(cells, ([, rows]) => rows));
      for (const [group, rows] of cells) this.groups[group]?.push({ place, rows, pooled, weight: rows / pooled });
      return Math.sqrt(sum(cells, ([group, rows]) => (rows / pooled) ** 2 / (totals[group] as number)));
    });
  }

  /** In proportion to this, a group gets draws by the square root of its size: small ones get more than their share. */
  importance(place: number): number {
    return this.importances[place] as number;
  }

  addStage(stage: Stage): void {
    const { before, drawn } = stage;
    if (drawn.size === 0) return;
    const left = this.importances.length - before.size;
    // A stage that leaves nothing unseen has no error for the others to lessen.
    if (drawn.size === left) this.stages.length = 0;
    const plainVariance = (left * Math.max(1, left - drawn.size)) / drawn.size;
    const weight = (10 + Math.min(before.size, LEARNING)) ** 2 / plainVariance;
    const labels = [...Array(this.labels).keys()];
    const everyone = this.groups.flat();
    const overall = labels.map((label) => drawnShare(everyone, stage, (outcome) => outcome === label) ?? 0);
    const anyUndecided = [...before.values(), ...drawn.values()].includes(undefined);
    const estimates = this.groups.map((members, group) =>
      labels.map((label): [Estimate, Estimate] => {
        const estimateOf = (counts: (outcome: Outcome) => boolean): Estimate => {
          const chances = stage.chances?.[label];
          const share = chances ? 0 : (drawnShare(members, stage, counts) ?? (overall[label] as number));
          return this.estimate(group, stage, counts, (place) => chances?.[place] ?? share);
        };
        const least = estimateOf((outcome) => outcome === label);
        return [least, anyUndecided ? estimateOf((outcome) => outcome === label || outcome === undefined) : least];
      }),
    );
    this.stages.push({ weight, estimates });
  }

  /** No count goes below the rows that `verdicts` show to match, or above those that they leave open. */
  result(verdicts: Verdicts): { exact: boolean; counts: Count[][] } {
    const { poolThreshold = Infinity } = this.population;
    let exact = true;
    const counts = this.groups.map((members, group) => {
      const total = this.population.totals[group] as number;
      const open = total - sum(members, ({ place, rows }) => (verdicts.get(place) === undefined ? 0 : rows));
      exact &&= open === 0;
      const outside = total - sum(members, ({ rows }) => rows);
      // The step of a text that the pool left out.
      const poolStep = outside > 0 ? Math.max(1, total / sum(members, ({ weight }) => weight)) / poolThreshold : 0;
      return Array.from({ length: this.labels }, (_, label): Count => {
        const sure = sum(members, ({ place, rows }) => (verdicts.get(place) === label ? rows : 0));
        if (this.stages.length === 0 || members.length === 0) return { count: sure, low: sure, high: sure + open };
        const possible = (rows: number): number => Math.max(sure, Math.min(sure + open, rows));
        const [least, most] = [this.average(group, label, 0), this.average(group, label, 1)];
        const decided = total - (most.rows - least.rows);
        const [from, to] = [possible(least.rows), possible(most.rows)];
        // Undecided texts are taken to match as often as the others.
        const count = decided > 0 ? Math.max(from, Math.min(to, (least.rows * total) / decided)) : from;
        return {
          count: Math.round(count),
          low: Math.floor(possible(from - margin(least.variance, least.down + (poolStep * from) / total))),
          high: Math.ceil(possible(to + margin(most.variance, most.up + poolStep * (1 - to / total)))),
        };
      });
    });
    return { exact, counts };
  }

  private estimate(
    group: number,
    { before, drawn, inclusion }: Stage,
    counts: (outcome: Outcome) => boolean,
    expected: (place: number) => number,
  ): Estimate {
    const members = this.groups[group] as Member[];
    const total = this.population.totals[group] as number;
    let [rows, variance, up, down] = [0, 0, 0, 0];
    // What the draw of the pool adds to the variance, before it is known how far each kind lies from the mean.
    let [poolMatches, poolOthers] = [0, 0];
    for (const { place, weight, pooled } of members) {
      const seen = before.has(place) ? before : drawn;
      const chance = seen === before ? 1 : inclusion(place);
      const guess = expected(place);
      rows += weight * guess;
      if (!seen.has(place)) {
        up = Math.max(up, (weight * (1 - guess)) / chance);
        down = Math.max(down, (weight * guess) / chance);
        continue;
      }
      const matches = counts(seen.get(place));
      const correction = (weight * (Number(matches) - guess)) / chance;
      rows += correction;
      variance += (1 - chance) * correction ** 2;
      if (matches) poolMatches += ((1 - pooled) * weight ** 2) / chance;
      else poolOthers += ((1 - pooled) * weight ** 2) / chance;
    }
    const pooledRows = sum(members, ({ weight }) => weight);
    const [share, scale] = [rows / pooledRows, total / pooledRows];
    return {
      rows: rows * scale,
      variance: variance * scale ** 2,
      up: up * scale,
      down: down * scale,
      poolVariance: (poolMatches * (1 - share) ** 2 + poolOthers * share ** 2) * scale ** 2,
    };
  }

  private average(group: number, label: number, side: 0 | 1): Omit<Estimate, "poolVariance"> {
    const weights = sum(this.stages, ({ weight }) => weight);
    const mix = (power: number, part: (estimate: Estimate) => number): number =>
      sum(
        this.stages,
        ({ weight, estimates }) => (weight / weights) ** power * part(estimates[group]?.[label]?.[side] as Estimate),
      );
    return {
      rows: mix(1, ({ rows }) => rows),
      variance: mix(2, ({ variance }) => variance) + mix(1, ({ poolVariance }) => poolVariance),
      up: mix(2, ({ up }) => up),
      down: mix(2, ({ down }) => down),
    };
  }
}

/**
 * A score interval, as Wilson's is: were the truth `margin` rows away, the variance could be greater by `margin × step`.
 * So a sample without a match still leaves room for about four of the largest steps.
 */
function margin(variance: number, step: number): number {
  const half = (Z * step) / 2;
  return Z * (half + Math.sqrt(variance + half ** 2));
}

function drawnShare(members: Member[], stage: Stage, counts: (outcome: Outcome) => boolean): number | undefined {
  const drawn = members.filter(({ place }) => stage.drawn.has(place));
  const standsFor = ({ place, weight }: Member): number => weight / stage.inclusion(place);
  const matching = drawn.filter(({ place }) => counts(stage.drawn.get(place)));
  return drawn.length > 0 ? sum(matching, standsFor) / sum(drawn, standsFor) : undefined;
}

function sum<Item>(items: Item[], of: (item: Item) => number): number {
  return items.reduce((total, item) => total + of(item), 0);
}
