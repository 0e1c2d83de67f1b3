import * as z from "zod";
import type { Caller } from "../../access/caller.ts";
import { GateError } from "../../core/errors.ts";
import { LIMITS } from "../../core/limits.ts";
import { takeWithin } from "../../core/size.ts";
import { type Position, position } from "../paging/keyset.ts";
import type { TableSource } from "../policy-store.ts";
import { type ReadResult, readRows } from "../query/read.ts";
import type { Row } from "../query/rows.ts";
import { MAX_ROWS } from "../query/run-query.ts";
import { MAX_TEXT_LENGTH } from "../staging/texts.ts";
import type { Accounted } from "./account.ts";
import { numbersOf } from "./notes.ts";

const MAX_BYTES_READ = 4_000_000;
/** Keeps a cursor short enough for an agent to repeat. */
const MAX_UNDECIDED_BYTES = 250;

/** What a cursor holds. `timedOut` says that the model had no time for the next rows. */
export const progress = z.object({
  seen: z.int(),
  from: position.optional(),
  undecided: z.object({ count: z.int(), runs: z.array(z.tuple([z.int(), z.int()])) }),
  timedOut: z.literal(true).optional(),
});
export type Progress = z.infer<typeof progress>;
export const START: Progress = { seen: 0, undecided: { count: 0, runs: [] } };

export function progressAfter(
  start: Progress,
  rows: Accounted[],
  from: Position | undefined,
  timedOut: boolean,
): Progress {
  const { count, runs } = numbersOf(
    rows.filter(({ outcome }) => outcome === "undecided"),
    start.undecided,
  );
  const undecided = { count, runs: takeWithin(runs, MAX_UNDECIDED_BYTES) };
  return { seen: start.seen + rows.length, from, undecided, timedOut: timedOut || undefined };
}

export async function readPage(
  source: TableSource,
  caller: Caller,
  { sql, column }: { sql: string; column: string },
  page: Progress,
): Promise<ReadResult> {
  const rowBytes = LIMITS.resultBytes;
  const window = { rows: MAX_ROWS, rowBytes, countedRowBytes: rowBytes, totalBytes: MAX_BYTES_READ };
  const read = await readRows(source, caller, { sql, window, forModel: true, page });
  // Only the result says which column is judged, so a row so wide that it lost some of that one is read again.
  const keep = { column: columnIndex(column, read.columns), characters: MAX_TEXT_LENGTH };
  const isShortened = ({ cut, values }: Row): boolean =>
    cut.has(keep.column) && `${values[keep.column]}`.length < MAX_TEXT_LENGTH;
  return read.rows.some(isShortened)
    ? readRows(source, caller, { sql, window: { ...window, keep }, forModel: true, page })
    : read;
}

/** As in SQL, a name in another case will do if there is no exact one. */
export function columnIndex(column: string, columns: string[]): number {
  const name = columns.includes(column) ? column : column.toLowerCase();
  const index = columns.indexOf(name);
  if (index !== -1 && index === columns.lastIndexOf(name)) return index;
  const problem = index === -1 ? "no column" : "more than one column";
  throw new GateError(
    "invalid_input",
    `The query's result has ${problem} "${column}". Select it once, under that name.`,
    {
      hint: `Its columns are ${columns.slice(0, 50).join(", ")}.`,
    },
  );
}
