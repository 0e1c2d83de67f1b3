/** Gives numbers from 0 up to 1. */
export type Random = () => number;

/** Seeded, so that every run has the same data and queries. Neighbouring seeds give unrelated numbers. */
export function randomFrom(seed: number): Random {
  let state = Math.imul(seed, 0x2c1b3c6d);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** A rank below `count`, by Zipf's law. */
export function zipf(random: Random, count: number): number {
  return Math.floor(count ** random()) - 1;
}

/** A made-up word, which the tokenizer leaves as it is. */
export function word(rank: number): string {
  return `w${rank.toString(36).padStart(3, "0")}k`;
}
