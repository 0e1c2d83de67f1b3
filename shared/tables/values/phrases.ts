import { own } from "../../core/json.ts";
import { STOP_WORDS } from "../../search/stop-words.ts";
import { exactKey, initialsKeys, keysNear, likeness, type Spelling, shareOf, spellingOf, WORD } from "./spelling.ts";

const MAX_WORDS = 100;
const MAX_PHRASE_WORDS = 12;
/** A longer phrase must be spelt right, unless it is in quotes. */
const MAX_LOOSE_WORDS = 5;
export const MIN_STRENGTH = 0.4;

/** The common English words for peoples that no ending makes of their country's name. */
const PLACES: Record<string, string[]> = {
  american: ["United States"],
  british: ["United Kingdom", "Great Britain"],
  danish: ["Denmark"],
  dutch: ["Netherlands"],
  english: ["England"],
  filipino: ["Philippines"],
  finnish: ["Finland"],
  french: ["France"],
  greek: ["Greece"],
  irish: ["Ireland"],
  norwegian: ["Norway"],
  polish: ["Poland"],
  portuguese: ["Portugal"],
  scottish: ["Scotland"],
  spanish: ["Spain"],
  swiss: ["Switzerland"],
  thai: ["Thailand"],
  welsh: ["Wales"],
};

/** A run of a question's words. */
export interface Phrase extends Spelling {
  /** Its first word, and the one after its last. */
  from: number;
  to: number;
  isQuoted: boolean;
  /** It is written as a name is: in capitals, or with one where no sentence starts. */
  isName: boolean;
  /** The name goes on beside it, as with "United" in "United States". */
  isFragment: boolean;
  /** A slip in it is worth looking for. */
  isLoose: boolean;
  /** It is spelt as the place that the question's word stands for. */
  isGuess?: boolean;
}

export interface Wording {
  question: string;
  phrases: Phrase[];
  /** The keys of the values that it may name, the surest first. */
  keys: Set<string>;
}

export function wordingOf(question: string): Wording {
  const words = [...question.matchAll(WORD)].slice(0, MAX_WORDS).map(({ 0: text, index: start }) => ({
    start,
    end: start + text.length,
    isStop: STOP_WORDS.has(text.toLowerCase()) && !/^[A-Z]{2,}$/.test(text),
    isName: /^.+\p{Lu}/u.test(text) || (/^\p{Lu}/u.test(text) && !/(^|[.?!])\s*$/.test(question.slice(0, start))),
  }));
  const phrases = words.flatMap((first, from) =>
    words.slice(from, from + MAX_PHRASE_WORDS).map((last, more): Phrase => {
      const text = question.slice(first.start, last.end);
      const isQuoted =
        /(^|[^\p{L}])['"‘“«`] ?$/u.test(question.slice(0, first.start).slice(-3)) &&
        /^[^\s\p{L}]? ?['"’”»`]/u.test(question.slice(last.end));
      const isLoose = isQuoted || (more < MAX_LOOSE_WORDS && !first.isStop && !last.isStop);
      const isName = first.isName && last.isName;
      const [before, after] = [words[from - 1], words[from + more + 1]];
      const isFragment =
        isName &&
        Boolean((before?.isName && before.end + 1 === first.start) || (after?.isName && after.start === last.end + 1));
      return { ...spellingOf(text), isFragment, from, to: from + more + 1, isQuoted, isName, isLoose };
    }),
  );
  phrases.push(...phrases.flatMap(placesOf));
  const keys = new Set([
    ...phrases.map(exactKey),
    ...phrases.flatMap(({ words }) => (words.length === 1 ? words.flatMap(keysNear) : [])),
    ...phrases.filter(({ isName }) => isName).flatMap(initialsKeys),
  ]);
  return { question, phrases, keys };
}

function placesOf(phrase: Phrase): Phrase[] {
  return (own(PLACES, phrase.joined) ?? []).map((place) => ({ ...phrase, ...spellingOf(place), isGuess: true }));
}

export interface Naming {
  phrase: Phrase;
  /** About 1 where the phrase surely means the value. */
  strength: number;
}

/** The phrase that names this value best, if any does. `isSchemaWord` tells the words of tables' and columns' names. */
export function namingOf(
  value: string,
  { question, phrases }: Wording,
  isSchemaWord: (word: string) => boolean,
): Naming | undefined {
  const stored = spellingOf(value);
  let best: Naming | undefined;
  for (const phrase of phrases) {
    const { joined, words, isQuoted, isName, isLoose } = phrase;
    const isMarked = isQuoted || isName;
    const isExact = joined === stored.joined;
    if (!isExact && !isLoose) continue;
    // "in" and "a" would name a state and a grade.
    const isSlight = words.every((word) => STOP_WORDS.has(word)) || /^[a-z]$/.test(joined);
    if (isSlight && !isMarked) continue;
    const share = joined.length > 2 && !phrase.isFragment ? shareOf(phrase, stored) : 0;
    const alike = stored.isAcronym && !isMarked && !isExact ? 0 : likeness(phrase, stored);
    const spelt = Math.max(alike, share && (isMarked ? 0.35 : 0.25) + 0.4 * share);
    if (spelt === 0) continue;
    const marking = isQuoted ? 1.3 : isName ? 1.15 : words.every(isSchemaWord) ? 0.5 : 0.9;
    // Of C, C# and C++, the one that is written out.
    const verbatim = isExact && question.includes(value.trim()) ? 0.02 + value.length / 1000 : 0;
    const strength = spelt * marking * (phrase.isGuess ? 0.75 : 1) + verbatim;
    if (strength >= MIN_STRENGTH && strength > (best?.strength ?? 0)) best = { phrase, strength };
  }
  return best;
}
