import { distance } from "fastest-levenshtein";
import { stem } from "porter2";
import { STOP_WORDS } from "../../search/stop-words.ts";
import { lowerCase, UNSPACED, withoutAccents } from "../../search/tokenize.ts";

/* How alike two short texts are spelt, and the keys by which an index finds those that may be. No model takes part. */

export const WORD = new RegExp(String.raw`(?=\p{L})[${UNSPACED}]\p{M}*|(?:(?![${UNSPACED}])[\p{L}\p{N}\p{M}])+`, "gu");

/** Endings that make a people or a language of a place: Italian, Chinese, Swedish, Iraqi, Icelandic. */
const OF_A_PLACE = /(i?an|ese|ish|ic|i)s?$/;
const MAX_KEYED_WORDS = 5;

export interface Spelling {
  /** In lower case, without accents. */
  words: string[];
  joined: string;
  /** It is one short word in capitals, such as UK. */
  isAcronym: boolean;
}

export function spellingOf(text: string): Spelling {
  const written = withoutAccents(text).match(WORD) ?? [];
  const words = written.map(lowerCase);
  const isAcronym = /^[A-Z]{2,4}$/.test(text.replaceAll(".", "").trim());
  return { words: isAcronym ? [words.join("")] : words, joined: words.join(""), isAcronym };
}

/** From 0 to 1, which is for texts that differ only in case, accents, spaces and punctuation. */
export function likeness(given: Spelling, stored: Spelling): number {
  const [a, b] = [given.joined, stored.joined];
  if (a === b) return a ? 1 : 0;
  if (given.isAcronym !== stored.isAcronym) {
    const [short = "", long = ""] = [given, stored].map(initialsOf).sort((x, y) => x.length - y.length);
    // USA also stands for United States.
    if (short.length > 1 && long.startsWith(short) && long.length - short.length < 2)
      return short === long ? 0.6 : 0.45;
  }
  const length = Math.min(a.length, b.length);
  // Another digit makes another value, not a slip.
  if (length < 3 || Math.abs(a.length - b.length) > 5 || digitsOf(a) !== digitsOf(b)) return 0;
  if (a[0] === b[0]) {
    if (stemsOf(given) === stemsOf(stored)) return 0.85;
    const root = a.replace(OF_A_PLACE, "");
    const isDerived = root !== a && root.length > 2 && b.length > 3 && b.startsWith(root);
    if (isDerived && b.length - root.length <= 3 && (root.length > 3 || a.startsWith(b))) return 0.75;
  }
  const edits = distance(a, b);
  if (length >= 5 && (edits === 1 || (edits === 2 && isSwap(a, b)))) return 0.7;
  return length >= 8 && edits === 2 ? 0.6 : 0;
}

/** The share of `stored` that `given` makes up, if it is a run of its words. */
export function shareOf(given: Spelling, stored: Spelling): number {
  const isRun = given.joined !== "" && ` ${stored.words.join(" ")} `.includes(` ${given.words.join(" ")} `);
  return isRun ? given.joined.length / stored.joined.length : 0;
}

export const exactKey = ({ joined }: Spelling): string => `=${joined}`;

/** The keys under which a value is kept. One slip leaves a word's start or its end whole, and its length close. */
export function keysOf(value: Spelling): string[] {
  if (value.joined === "") return [];
  const words = value.words.filter(isKeyed).slice(0, MAX_KEYED_WORDS);
  return [
    exactKey(value),
    ...words.map((word) => startKey(word, word.length)),
    ...(value.words.length === 1 ? words.map((word) => endKey(word, word.length)) : []),
    ...initialsKeys(value),
  ];
}

/** The keys of the values that hold this word, or one like it. */
export function keysNear(word: string): string[] {
  if (!isKeyed(word)) return [];
  const lengths = (...changes: number[]): number[] => changes.map((change) => word.length + change);
  return [
    ...lengths(0, -1, 1, -2, 2, -3, 3, -4).map((length) => startKey(word, length)),
    ...(word.length < 5 ? [] : lengths(0, -1, 1).map((length) => endKey(word, length))),
  ];
}

export function initialsKeys(spelling: Spelling): string[] {
  const initials = initialsOf(spelling);
  return /^[a-z]{2,4}$/.test(initials) ? [`@${initials.slice(0, 2)}`] : [];
}

const isKeyed = (word: string): boolean => word.length > 2 && !/\p{N}/u.test(word) && !STOP_WORDS.has(word);
const startKey = (word: string, length: number): string => `^${word.slice(0, 3).toWellFormed()}${length}`;
const endKey = (word: string, length: number): string => `$${word.slice(-3).toWellFormed()}${length}`;
const stemsOf = ({ words }: Spelling): string => words.map((word) => stem(word)).join("");
const digitsOf = (text: string): string => text.replace(/\P{N}/gu, "");

export function initialsOf({ words, joined, isAcronym }: Spelling): string {
  return isAcronym ? joined : words.flatMap((word) => (STOP_WORDS.has(word) ? [] : word.slice(0, 1))).join("");
}

/** Two neighbouring letters have changed places. */
function isSwap(a: string, b: string): boolean {
  const at = a.split("").findIndex((letter, index) => letter !== b[index]);
  return b === a.slice(0, at) + a[at + 1] + a[at] + a.slice(at + 2);
}
