import type { Random } from "../../shared/core/random.ts";

/** A rank below `count`, by Zipf's law. */
export function zipf(random: Random, count: number): number {
  return Math.floor(count ** random()) - 1;
}

/** A made-up word, which the tokenizer leaves as it is. */
export function word(rank: number): string {
  return `w${rank.toString(36).padStart(3, "0")}k`;
}
