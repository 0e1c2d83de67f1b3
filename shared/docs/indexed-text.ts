import type { Entry } from "../search/entries.ts";
import { cutToLength } from "../size.ts";
import type { Passage } from "./page.ts";

/** Leaves most of the embedding model's window to the passage itself. */
const LONGEST_TRAIL = 240;

/** The headings over a passage, on one line. Where they are too long, the nearest are kept. */
export function trailOf(headings: string[]): string {
  const trail = headings.join(" > ");
  if (trail.length <= LONGEST_TRAIL) return trail;
  return headings.length > 1 ? trailOf(headings.slice(1)) : cutToLength(trail, LONGEST_TRAIL);
}

export function indexedText({ headings, plain }: Passage): Pick<Entry, "text" | "keywords"> {
  // A word in a heading counts twice.
  return { text: `${trailOf(headings)}\n${plain}`, keywords: [...headings, ...headings, plain].join("\n") };
}
