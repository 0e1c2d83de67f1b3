import { type Random, randomFrom } from "../../shared/core/random.ts";
import { SCRIPTED_DIMENSIONS } from "../../test/support/scripted-provider.ts";
import { word, zipf } from "../support/random.ts";

/*
 * A made-up manual of any size: passages on pages, pages on topics, topics in subjects. A longer manual has more pages
 * on the same topics, so its neighbours stand closer together.
 */

export const PASSAGES_PER_PAGE = 10;
const TOPICS = 500;
const SUBJECTS = 20;
const VOCABULARY = 100_000;
/** They stand for the function words, which are indexed and which a query leaves out. */
const COMMONEST_WORDS = 50;
const WORDS_PER_PASSAGE = 120;
const WORDS_PER_QUERY = 4;

/** A sentence model's variance falls off along its principal axes, and cosine does not care which axes those are. */
const SPREAD = Array.from({ length: SCRIPTED_DIMENSIONS }, (_, axis) => 500 / Math.sqrt(axis + 10));

export interface MadeUpText {
  words: string[];
  vector: number[];
}

const SEEDS = { subject: 1e8, topic: 2e8, page: 3e8, passage: 4e8, query: 5e8 };

function direction(random: Random): number[] {
  return SPREAD.map((spread) => spread * (random() + random() + random() - 1.5));
}

/** What the passages of a page have in common. */
function pageVector(page: number): number[] {
  const topic = page % TOPICS;
  const seeds = [SEEDS.subject + (topic % SUBJECTS), SEEDS.topic + topic, SEEDS.page + page];
  const [subject = [], ...others] = seeds.map((seed) => direction(randomFrom(seed)));
  return subject.map((value, axis) => others.reduce((sum, other) => sum + (other[axis] ?? 0), value));
}

/** Whole numbers, which load faster. */
function near(vector: number[], random: Random, distance: number): number[] {
  return direction(random).map((value, axis) => Math.round(distance * value + (vector[axis] ?? 0)));
}

function ranksOf(passage: number): number[] {
  const random = randomFrom(SEEDS.passage + passage);
  return Array.from({ length: WORDS_PER_PASSAGE }, () => zipf(random, VOCABULARY));
}

export function madeUpPage(page: number): MadeUpText[] {
  const shared = pageVector(page);
  return Array.from({ length: PASSAGES_PER_PAGE }, (_, place) => {
    const passage = page * PASSAGES_PER_PAGE + place;
    return { words: ranksOf(passage).map(word), vector: near(shared, randomFrom(-passage - 1), 1.5) };
  });
}

/** Four words of one passage, as common as they are in the text, and a vector that is loosely about its page. */
export function madeUpQuery(index: number, passages: number): MadeUpText {
  const random = randomFrom(SEEDS.query + index);
  const passage = Math.floor(random() * passages);
  const telling = ranksOf(passage).filter((rank) => rank >= COMMONEST_WORDS);
  const vector = near(pageVector(Math.floor(passage / PASSAGES_PER_PAGE)), random, 2);
  return { words: telling.slice(0, WORDS_PER_QUERY).map(word), vector };
}
