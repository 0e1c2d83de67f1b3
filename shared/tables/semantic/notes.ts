import { type Accounted, LONGEST_TEXT } from "./account.ts";
import type { Judgement } from "./judge.ts";

const MOST_ROWS_NAMED = 20;

/** What a caller must know before they trust the result. `continues` is how to get the rows that are left, if any are. */
export function semanticNotes(
  rows: Accounted[],
  { stoppedBy, failure, problem }: Judgement,
  continues?: "by cursor" | "unordered",
): string[] {
  const undecided = rows.filter(({ outcome }) => outcome === "undecided");
  const cut = rows.filter(({ isCut, verdict }) => isCut && verdict);
  return [
    undecided.length > 0 &&
      `The model gave no usable answer for ${named(undecided)}. They are undecided: neither matched nor rejected. ${problem ?? failure?.message ?? "Call again to retry them."}`,
    cut.length > 0 &&
      `The text of ${named(cut)} was cut: the model read at most its first ${LONGEST_TEXT} characters. Select the rest with substr().`,
    stoppedBy && `Judging stopped early. ${stoppedBy.message}`,
    continues === "by cursor" && "Later rows are not accounted for. Pass next_cursor to go on.",
    continues === "unordered" &&
      "Later rows are not accounted for, and a cursor needs a top-level ORDER BY. Add one, on a unique key.",
  ].filter((note) => typeof note === "string");
}

function named(rows: Accounted[]): string {
  const numbers = rows.slice(0, MOST_ROWS_NAMED).map(({ number }) => number);
  return `${rows.length} of the query's rows (${numbers.join(", ")}${rows.length > numbers.length ? ", …" : ""})`;
}
