import { stem } from "porter2";
import { STOP_WORDS } from "../../../search/stop-words.ts";

const KEYWORDS = 6;
const MAX_WORD_LENGTH = 20;

/** For each theme's texts, the words that many of them have and few others do, best first and as they are written. */
export function keywordsOf(themes: string[][]): string[][] {
  // It also finds the words of scripts that have no spaces.
  const segmenter = new Intl.Segmenter("en", { granularity: "word" });
  const wordsOf = (text: string): string[] => Array.from(segmenter.segment(text.toLowerCase()), (part) => part.segment);
  const worded = themes.map((texts) => texts.map((text) => wordsOf(text).filter(isTelling)));
  const overall = shares(worded.flat());
  return worded.map((texts) => {
    const spellings = [...tally(texts.flat())].sort(([, a], [, b]) => a - b);
    const commonest = new Map(spellings.map(([word]) => [stem(word), word]));
    // The 1 lets a word that is no commoner here than elsewhere count a little, as it must where there is one theme.
    const scored = [...shares(texts)].map(([term, share]) => ({
      word: commonest.get(term) ?? term,
      score: share * Math.log(1 + share / (overall.get(term) ?? share)),
    }));
    return scored
      .sort((a, b) => b.score - a.score)
      .slice(0, KEYWORDS)
      .map(({ word }) => word);
  });
}

function isTelling(word: string): boolean {
  const isFunctionWord = STOP_WORDS.has(word.replace(/['’].*/, "")) || /n['’]t$/.test(word);
  return !isFunctionWord && word.length > 1 && word.length <= MAX_WORD_LENGTH && /\p{L}/u.test(word);
}

/** The share of the texts that have each stem. */
function shares(texts: string[][]): Map<string, number> {
  const counts = tally(texts.flatMap((words) => [...new Set(words.map((word) => stem(word)))]));
  return new Map([...counts].map(([term, count]) => [term, count / texts.length]));
}

function tally(items: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}
