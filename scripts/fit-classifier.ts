import { join } from "node:path";
import { scifactQuestions } from "../bench/docs/collections.ts";
import { cachedEmbedder } from "../bench/docs/vectors.ts";
import { printHead, printRow } from "../bench/support/report.ts";
import { readTextRows } from "../cli/classify/text-rows.ts";
import { describingText } from "../shared/classify/classifier.ts";
import { NEIGHBOURS } from "../shared/classify/neighbours.ts";
import {
  chances,
  type Evidence,
  evidenceFor,
  type Neighbour,
  solveRidge,
  WEIGHTS,
  type Weights,
} from "../shared/classify/regression.ts";
import { dot } from "../shared/core/dot.ts";
import { randomFrom } from "../shared/core/random.ts";
import { USUAL_BM25 } from "../shared/search/keyword-leg.ts";
import { documentTerms, type IndexedTerms, queryTerms } from "../shared/search/tokenize.ts";
import { dataset } from "../test/support/optional.ts";

/*
 * Fits the classifier's `WEIGHTS` by maximum likelihood, to classifiers that are drawn from Banking77's train split.
 * A fifth of their texts are out of scope: other intents, and claims from SciFact's train split. It prints the result
 * beside the weights in use, with the loss of both on further classifiers, and changes no file.
 */

const CLASSIFIERS = { fitted: 240, checked: 120 };
const TEXTS_EACH = 40;
const OUT_OF_SCOPE = 0.2;
const INTENT_COUNTS = [2, 3, 5, 10, 20, 40, 77];
/** For each intent. With none, a classifier has only its labels' names. */
const EXAMPLE_COUNTS = [0, 1, 3, 10, 30, Infinity];
/** A broad label joins this many intents. */
const BREADTHS = [1, 1, 4];
/** Every so many of the train split's texts is asked about, and is never an example. */
const ASKED_EVERY = 5;

interface Text extends Neighbour {
  vector: Float32Array;
  terms: IndexedTerms;
}

interface Trial {
  evidence: Evidence;
  /** Null when out of scope. */
  label: string | null;
}

const random = randomFrom(1);
const pick = <Item>(items: Item[]): Item => items[Math.floor(random() * items.length)] as Item;
const shuffled = <Item>(items: Item[]): Item[] =>
  items
    .map((item) => ({ item, place: random() }))
    .sort((a, b) => a.place - b.place)
    .map(({ item }) => item);

const [banking, scifact] = [dataset("banking77"), dataset("scifact")];
if (!banking || !scifact) process.exit(1);
const embed = await cachedEmbedder();

async function prepared(rows: { text: string; label?: string }[]): Promise<Text[]> {
  const vectors = await embed(rows.map(({ text }) => text));
  return rows.map(({ text, label = "" }, at) => ({
    text,
    label,
    vector: vectors[at] as Float32Array,
    terms: documentTerms(text),
  }));
}

const train = await prepared(await readTextRows(join(banking, "train.csv"), {}, true));
const asked = train.filter((_, at) => at % ASKED_EVERY === 0);
const taught = train.filter((_, at) => at % ASKED_EVERY !== 0);
const intents = [...new Set(train.map(({ label }) => label))];
const names = await prepared(intents.map((label) => ({ label, text: describingText(label, "") })));
const offTopic = await prepared((await scifactQuestions(scifact, "train")).map(({ query }) => ({ text: query })));

/** One classifier's texts, each compared with its examples in both ways. */
function drawTrials(): Trial[] {
  const chosen = shuffled(intents).slice(0, pick(INTENT_COUNTS));
  const labelCount = Math.max(2, Math.ceil(chosen.length / pick(BREADTHS)));
  const labels = new Map(chosen.map((intent, at) => [intent, `label ${at % labelCount}`]));
  const count = pick(EXAMPLE_COUNTS);
  const examples = [...labels].flatMap(([intent, label]) =>
    shuffled((count === 0 ? names : taught).filter((one) => one.label === intent))
      .slice(0, count || 1)
      .map((one) => ({ ...one, label })),
  );
  const withoutVectors = examples.map(({ vector, ...rest }) => rest);
  const inScope = asked.filter(({ label }) => labels.has(label));
  const strangers = [offTopic, asked.filter(({ label }) => !labels.has(label))].filter(({ length }) => length > 0);

  return Array.from({ length: TEXTS_EACH }, () => pick(random() < OUT_OF_SCOPE ? pick(strangers) : inScope)).flatMap(
    (subject) => {
      const byMeaning = best(examples, ({ vector }) => 1 + dot(vector, subject.vector));
      const byKeywords = best(withoutVectors, bm25(examples, subject.text));
      return [byMeaning, byKeywords]
        .filter(({ length }) => length > 0)
        .map((neighbours) => ({
          evidence: evidenceFor(subject, neighbours),
          label: labels.get(subject.label) ?? null,
        }));
    },
  );
}

function best<Item>(items: Item[], scoreOf: (item: Item) => number): Item[] {
  const scored = items.map((item) => ({ item, score: scoreOf(item) })).filter(({ score }) => score > 0);
  return scored
    .sort((a, b) => b.score - a.score)
    .slice(0, NEIGHBOURS)
    .map(({ item }) => item);
}

/** As `keywordLeg` scores in the store. */
function bm25(corpus: Text[], query: string): (text: Pick<Text, "terms">) => number {
  const { k1, b } = USUAL_BM25;
  const meanLength = corpus.reduce((sum, { terms }) => sum + terms.length, 0) / corpus.length;
  const weights = Array.from(queryTerms(query), ([term, repeats]) => {
    const holders = corpus.filter(({ terms }) => terms.frequencies.has(term)).length;
    return { term, weight: repeats * Math.log(1 + (corpus.length - holders + 0.5) / (holders + 0.5)) };
  });
  return ({ terms: { frequencies, length } }) =>
    weights.reduce((sum, { term, weight }) => {
      const frequency = frequencies.get(term) ?? 0;
      return sum + (weight * frequency * (k1 + 1)) / (frequency + k1 * (1 - b + (b * length) / meanLength));
    }, 0);
}

/** The negative log-likelihood. Where no neighbour has the right label, the right answer is that none fits. */
function loss(trials: Trial[], weights: Weights): number {
  return trials.reduce((sum, { evidence, label }) => {
    const guesses = chances(evidence, weights);
    const noneFits = 1 - guesses.reduce((total, { confidence }) => total + confidence, 0);
    const chance = guesses.find((guess) => guess.label === label)?.confidence ?? noneFits;
    return sum - Math.log(Math.max(chance, 1e-12));
  }, 0);
}

/** Newton's method with numerical derivatives, from a start that owes nothing to the weights in use. */
function fitWeights(trials: Trial[]): Weights {
  const STEP = 1e-3;
  let weights = { bias: 0, remoteness: 0, score: 0, neighbours: 0, wordDistance: 0, sharpness: 5, perExample: 0 };
  const keys = Object.keys(weights) as (keyof Weights)[];
  const slope = (of: (at: Weights) => number, at: Weights, key: keyof Weights): number =>
    (of({ ...at, [key]: at[key] + STEP }) - of({ ...at, [key]: at[key] - STEP })) / (2 * STEP);
  const lossAt = (at: Weights): number => loss(trials, at);
  for (;;) {
    const from = weights;
    const gradient = keys.map((key) => slope(lossAt, from, key));
    const curvature = keys.map((row) => keys.map((column) => slope((at) => slope(lossAt, at, row), from, column)));
    const direction = solveRidge(curvature, gradient);
    const steps = [1, 0.5, 0.1, 0.01].map(
      (share) => Object.fromEntries(keys.map((key, at) => [key, from[key] - share * (direction[at] ?? 0)])) as Weights,
    );
    const better = steps.find((step) => lossAt(step) < lossAt(from) - 1e-3);
    if (!better) return weights;
    weights = better;
  }
}

const fitted = Array.from({ length: CLASSIFIERS.fitted }, drawTrials).flat();
const checked = Array.from({ length: CLASSIFIERS.checked }, drawTrials).flat();
printHead("Weights", ...Object.keys(WEIGHTS.meaning), "Log loss");
for (const comparedBy of ["meaning", "keywords"] as const) {
  const isOfKind = ({ evidence }: Trial): boolean => evidence.comparedBy === comparedBy;
  const checks = checked.filter(isOfKind);
  for (const [title, weights] of Object.entries({
    "in use": WEIGHTS[comparedBy],
    fitted: fitWeights(fitted.filter(isOfKind)),
  })) {
    const figures = Object.values(weights).map((weight) => weight.toFixed(2));
    printRow(`By ${comparedBy}, ${title}`, ...figures, (loss(checks, weights) / checks.length).toFixed(3));
  }
}
