import { describe, expect, it } from "vitest";
import { randomFrom } from "../../../../shared/core/random.ts";
import { type CountOptions, count } from "../../../../shared/tables/sampling/count.ts";
import { NONE, type Outcome } from "../../../../shared/tables/sampling/question.ts";
import type { Count, Population } from "../../../../shared/tables/sampling/tally.ts";
import { type MadeUp, madeUp, mean, seeds, storingJudge } from "./made-up.ts";

type Rows = Population["rows"];

function rowsBy(rows: Rows, counted: (place: number) => boolean = () => true): number[] {
  const totals = Array(1 + Math.max(0, ...rows.flat().map(([group]) => group))).fill(0);
  for (const [place, cells] of rows.entries())
    for (const [group, rows] of cells) totals[group] += counted(place) ? rows : 0;
  return totals;
}

function run({ truth, embeddings }: MadeUp, options: Partial<CountOptions> = {}, store = storingJudge(truth)) {
  const rows = options.rows ?? truth.map((): Rows[number] => [[0, 1]]);
  const question = { seed: 1, judge: store.judge, known: new Map(store.stored), labels: embeddings.labels.length };
  return count({ ...question, rows, totals: rowsBy(rows), sample: 500, embeddings, ...options });
}

const matches = (truth: Outcome[], label = 0) => truth.filter((outcome) => outcome === label).length;
const holds = ({ low, high }: Count, truth: number) => low <= truth && truth <= high;

/** A few texts stand in thousands of rows. Groups are of very different sizes, and the third has most of the matches. */
function skewed(truth: Outcome[]): Rows {
  const random = randomFrom(5);
  return truth.map((outcome) => {
    const rows = Math.floor(1 / random());
    const group = outcome === 0 && random() < 0.6 ? 2 : Math.floor(5 * random() ** 4);
    const cells: Rows[number] = [[group, rows]];
    return random() < 0.01 ? [...cells, [5, 1]] : cells;
  });
}

describe.each(["with", "without"])("a count %s embeddings", (kind) => {
  const mode = kind === "with" ? {} : { embeddings: undefined };
  const overall = (data: MadeUp, runs: number, options = {}, storeFor = () => storingJudge(data.truth)) =>
    Promise.all(
      seeds(runs).map(async (seed) => (await run(data, { ...mode, seed, ...options }, storeFor())).counts[0][0]),
    );

  it.each([
    [0.02, 0.2],
    [0.5, 1],
  ])("is unbiased and holds the truth, where %d match and %d of those are hidden", async (share, hidden) => {
    const data = madeUp(2000, [share], hidden);
    const truth = matches(data.truth);
    const counts = await overall(data, 50);
    expect(mean(counts.map((count) => holds(count, truth)))).toBeGreaterThanOrEqual(0.93);
    expect(Math.abs(mean(counts.map(({ count }) => count)) / truth - 1)).toBeLessThan(0.06);
    expect(mean(counts.map(({ low, high }) => high - low))).toBeLessThan(0.13 * 2000);
  });

  it("is not swayed by stored verdicts that are all matches", async () => {
    const data = madeUp(2000, [0.3], 0.5);
    const stored = [...data.truth.entries()].filter(([place, outcome]) => outcome === 0 && place < 1000);
    expect(await overall(data, 3, {}, () => storingJudge(data.truth, new Map(stored)))).toEqual(await overall(data, 3));
  });

  it("counts rows by group and label, however unevenly they repeat a text", async () => {
    const data = madeUp(2000, [0.2, 0.4], 0.3);
    const rows = skewed(data.truth);
    const truths = [0, 1].map((label) => rowsBy(rows, (place) => data.truth[place] === label));
    const runs = await Promise.all(seeds(25).map((seed) => run(data, { ...mode, rows, seed })));
    for (const [label, byGroup] of truths.entries()) {
      const held = runs.flatMap(({ counts }) => byGroup.map((truth, group) => holds(counts[group][label], truth)));
      expect(mean(held)).toBeGreaterThanOrEqual(0.93);
      expect(mean(runs.map(({ counts }) => counts[0][label].count)) / byGroup[0]).toBeCloseTo(1, 1);
    }
  });

  it("covers the draw of a pool too, even when all of the pool is judged", async () => {
    const data = madeUp(8000, [0.2], 0.1);
    const all = skewed(data.truth);
    const truths = rowsBy(all, (place) => data.truth[place] === 0);
    const { corpus, labels } = data.embeddings;
    for (const sample of [450, 600]) {
      const held: boolean[] = [];
      for (const seed of seeds(20)) {
        const random = randomFrom(1000 + seed);
        const keys = all.map((cells) => random() / cells.reduce((sum, [, rows]) => sum + rows, 0));
        const poolThreshold = Float64Array.from(keys).sort()[600];
        const pool = [...keys.keys()].filter((place) => keys[place] < poolThreshold);
        const pooled = {
          size: pool.length,
          vectors: (places: number[]) => corpus.vectors(places.map((place) => pool[place])),
          scores: (weights: Float32Array) =>
            corpus.scores(weights).then((scores) => Float32Array.from(pool, (place) => scores[place])),
        };
        const { counts, exact } = await run(
          { truth: pool.map((place) => data.truth[place]), embeddings: { corpus: pooled, labels } },
          { ...mode, seed, sample, poolThreshold, rows: pool.map((place) => all[place]), totals: rowsBy(all) },
        );
        expect(exact).toBe(false);
        expect(counts[0][0].high - counts[0][0].low).toBeLessThan(0.15 * rowsBy(all)[0]);
        held.push(...truths.map((truth, group) => holds(counts[group][0], truth)));
      }
      expect(mean(held)).toBeGreaterThanOrEqual(0.93);
    }
  });

  it("is free when repeated, and a larger sample pays only the difference", async () => {
    const data = madeUp(1500, [0.1], 0.1);
    const store = storingJudge(data.truth);
    for (const sample of [1, 150, 1000, 1100]) {
      const first = await run(data, { ...mode, sample }, store);
      expect([first.judged, store.paid]).toEqual([sample, sample]);
      expect(await run(data, { ...mode, sample }, store)).toEqual(first);
      expect(store.paid).toBe(sample);
    }
  });

  it.each([0, 100])("is exact when all verdicts but %d are stored, and pays for those", async (missing) => {
    const data = madeUp(2000, [0.3]);
    const store = storingJudge(data.truth, new Map([...data.truth.entries()].slice(missing)));
    const truth = matches(data.truth);
    expect(await run(data, mode, store)).toEqual({
      judged: 2000,
      exact: true,
      counts: [[{ count: truth, low: truth, high: truth }]],
    });
    expect(store.paid).toBe(missing);
  });

  it("answers as a smaller sample would when the judge stops early", async () => {
    const data = madeUp(2000, [0.3], 0.2);
    for (const limit of [50, 250, 450]) {
      const store = Object.assign(storingJudge(data.truth), { limit });
      expect(await run(data, mode, store)).toEqual(await run(data, { ...mode, sample: limit }));
    }
  });

  it("widens its interval to cover undecided texts, whichever way they would go", async () => {
    const data = madeUp(2000, [0.3]);
    const truth = data.truth.map((outcome, place) => (place % 8 === 0 ? undefined : outcome));
    const counts = await overall({ ...data, truth }, 60);
    for (const extreme of [matches(truth), matches(truth) + 250]) {
      expect(mean(counts.map((count) => holds(count, extreme)))).toBeGreaterThanOrEqual(0.93);
    }
    expect(mean(counts.map(({ count }) => count)) / matches(data.truth)).toBeCloseTo(1, 1);
    const small = await run({ ...data, truth: [0, NONE, undefined] }, mode);
    expect(small).toMatchObject({ judged: 2, exact: false, counts: [[{ low: 1, high: 2 }]] });
  });

  it("is never sure of what it has not seen", async () => {
    const data = madeUp(2000, [0.5]);
    const always = async (outcome: Outcome) => (await overall({ ...data, truth: Array(2000).fill(outcome) }, 1))[0];
    const [none, all] = [await always(NONE), await always(0)];
    expect([none.low, all.high]).toEqual([0, 2000]);
    for (const doubt of [none.high, 2000 - all.low]) expect(doubt).toBeGreaterThanOrEqual((3 * 2000) / 500);
    for (const error of [none.count, 2000 - all.count]) expect(error).toBeLessThan(3);
    expect(await always(undefined)).toEqual({ count: 0, low: 0, high: 2000 });
  });

  it("leaves a group that the pool missed wholly open", async () => {
    const { counts } = await run(madeUp(600, [0.5]), { ...mode, totals: [6000, 40], poolThreshold: 0.1 });
    expect(counts[1][0]).toMatchObject({ low: 0, high: 40 });
  });

  it.each([0, 1, 7])("is exact for %d texts", async (size) => {
    const data = madeUp(size, [0.5]);
    const truth = matches(data.truth);
    expect(await run(data, mode)).toEqual({
      judged: size,
      exact: true,
      counts: [[{ count: truth, low: truth, high: truth }]],
    });
  });
});
