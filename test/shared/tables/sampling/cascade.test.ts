import { describe, expect, it } from "vitest";
import { randomFrom } from "../../../../shared/core/random.ts";
import { Audit } from "../../../../shared/tables/sampling/audit.ts";
import { cascade, expectedJudged } from "../../../../shared/tables/sampling/cascade.ts";
import { NONE, type Outcome } from "../../../../shared/tables/sampling/question.ts";
import { type MadeUp, madeUp, mean, seeds, storingJudge } from "./made-up.ts";

async function run({ truth, embeddings }: MadeUp, seed = 1, store = storingJudge(truth), accuracy = 0.9) {
  const result = await cascade({ embeddings, accuracy, seed, judge: store.judge, known: new Map(store.stored) });
  return { ...result, share: store.paid / truth.length };
}

function keepsPromise(outcomes: Outcome[], truth: Outcome[], label = 0): boolean {
  const count = (all: Outcome[]) => all.filter((outcome) => outcome === label).length;
  const right = count(outcomes.filter((outcome, place) => outcome === truth[place]));
  return right >= 0.9 * count(outcomes) && right >= 0.9 * count(truth);
}

describe("an audit", () => {
  it("is fooled almost as often as its risk allows, and no more, by someone who stops as soon as it passes", () => {
    const random = randomFrom(1);
    const fooled = seeds(20_000).map(() => {
      const audit = new Audit(0.05);
      let unseen = [...Array(30).keys()].map((index) => ({ weight: index % 2 ? 1 : 0.9, rate: 1.3 + (index % 3) }));
      while (unseen.length > 0) {
        const stake = 0.002 + 0.02 * random();
        audit.startRound(stake);
        unseen = unseen.filter(({ weight, rate }) => {
          const chance = -Math.expm1(-stake * weight * rate);
          const drawn = random() < chance;
          if (drawn) audit.recordError(weight, chance);
          return !drawn;
        });
        if (audit.lacking(unseen.reduce((sum, { weight }) => sum + weight, 0) - 1e-9) <= 0) return true;
      }
      return false;
    });
    expect(mean(fooled)).toBeGreaterThan(0.03);
    expect(mean(fooled)).toBeLessThan(0.05);
  });
});

describe("the cascade", () => {
  it("judges a small share where embeddings show the criterion, as a dry run expects", async () => {
    const data = madeUp(10_000, [0.05]);
    const store = storingJudge(data.truth);
    const { outcomes, inferred, share } = await run(data, 1, store);
    expect(keepsPromise(outcomes, data.truth)).toBe(true);
    expect(share).toBeLessThan(0.15);
    expect(expectedJudged(10_000, 0.9) / store.paid).toBeGreaterThan(0.5);
    expect(expectedJudged(10_000, 0.9) / store.paid).toBeLessThan(2);
    expect(store.asked.toSorted((a, b) => a - b)).toEqual([...inferred.keys()].filter((place) => !inferred[place]));
  });

  it("keeps its promise when just too many matches hide among the other texts", async () => {
    const data = madeUp(1500, [0.15], 0.15);
    const runs = await Promise.all(seeds(40).map((seed) => run(data, seed)));
    expect(mean(runs.map(({ outcomes }) => keepsPromise(outcomes, data.truth)))).toBeGreaterThanOrEqual(0.95);
    expect(mean(runs.map(({ share }) => share))).toBeLessThan(1);
  });

  it.each([0.03, 0.5, 0.87])("keeps it for a criterion that embeddings cannot see, true of %d", async (share) => {
    const data = madeUp(1000, [share], 1);
    const runs = await Promise.all(seeds(20).map((seed) => run(data, seed)));
    expect(mean(runs.map(({ outcomes }) => keepsPromise(outcomes, data.truth)))).toBeGreaterThanOrEqual(0.95);
  });

  it("keeps it for each label, the rare one too", async () => {
    const data = madeUp(5000, [0.5, 0.3, 0.04], 0.01);
    for (const seed of seeds(3)) {
      const { outcomes, share } = await run(data, seed);
      expect([0, 1, 2].map((label) => keepsPromise(outcomes, data.truth, label))).toEqual([true, true, true]);
      expect(share).toBeLessThan(0.6);
    }
  });

  it("keeps it even if every undecided text was a match", async () => {
    const data = madeUp(2000, [0.2]);
    const truth = data.truth.map((outcome, place) => (outcome === NONE && place % 80 === 0 ? undefined : outcome));
    const worst = truth.map((outcome) => outcome ?? 0);
    for (const seed of seeds(5)) {
      const { outcomes, share } = await run({ ...data, truth }, seed);
      expect(keepsPromise(outcomes, worst)).toBe(true);
      expect(share).toBeLessThan(1);
    }
  });

  it("judges everything when the undecided texts alone could break it", async () => {
    const data = madeUp(2000, [0.2]);
    const truth = data.truth.map((outcome, place) => (outcome === NONE && place % 25 === 0 ? undefined : outcome));
    expect(await run({ ...data, truth })).toMatchObject({ outcomes: truth, share: 1 });
  });

  it("judges more for a higher accuracy", async () => {
    const data = madeUp(4000, [0.2], 0.02);
    const [low, high] = await Promise.all([0.8, 0.99].map((accuracy) => run(data, 1, undefined, accuracy)));
    expect(high.share).toBeGreaterThan(2 * low.share);
  });

  it("pays once, however often it is interrupted or repeated", async () => {
    const data = madeUp(3000, [0.1], 0.03);
    const whole = await run(data);
    const store = storingJudge(data.truth);
    const judge = async (places: number[]) => {
      await store.judge(places.slice(0, 300 - store.paid));
      if (store.paid === 300) throw new Error("Out of time");
      return store.judge(places);
    };
    await expect(run(data, 1, { ...store, judge })).rejects.toThrow("Out of time");
    expect(await run(data, 1, store)).toEqual(whole);
    expect(await run(data, 1, store)).toEqual(whole);
  });

  it("puts the caller's verdicts in place of its guesses, and pays nothing if it has them all", async () => {
    const data = madeUp(3000, [0.1], 0.03);
    const matches = [...data.truth.entries()].filter(([, outcome]) => outcome === 0);
    const some = await run(data, 1, storingJudge(data.truth, new Map(matches)));
    expect(matches.filter(([place]) => some.inferred[place] || some.outcomes[place] !== 0)).toEqual([]);
    const all = await run(data, 1, storingJudge(data.truth, new Map(data.truth.entries())));
    expect(all).toEqual({ outcomes: data.truth, inferred: data.truth.map(() => false), share: 0 });
  });

  it.each([0, 1, 7, 100])("judges all of %d texts", async (size) => {
    const data = madeUp(size, [0.5]);
    expect(await run(data)).toMatchObject({ outcomes: data.truth, inferred: Array(size).fill(false) });
    expect(expectedJudged(size, 0.9)).toBe(size);
  });

  it.each([NONE, undefined])("judges everything when every outcome is %s, as recall has no proof", async (outcome) => {
    const data = { ...madeUp(1000, [0.5]), truth: Array(1000).fill(outcome) };
    expect(await run(data)).toMatchObject({ outcomes: data.truth, share: 1 });
  });

  it("judges few when every text matches", async () => {
    const data = madeUp(3000, [1]);
    const { outcomes, share } = await run(data);
    expect(outcomes).toEqual(data.truth);
    expect(share).toBeLessThan(0.15);
  });
});
