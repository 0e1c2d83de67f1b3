import type { Caller } from "../../access/caller.ts";
import { LIMITS } from "../../core/limits.ts";
import type { TableSource } from "../policy-store.ts";
import { cutNotes, fitRows, MIN_CUT_BYTES, roomBeside } from "./fit.ts";
import { type ReadResult, readRows } from "./read.ts";
import type { Value, Window } from "./rows.ts";
import { unmatchedNotes } from "./unmatched.ts";

export type QueryResult = {
  sql: string;
  columns: string[];
  column_types: string[];
  rows: Value[][];
  row_count: number;
  truncated: boolean;
  notes: string[];
  principal: string | null;
};

export const MAX_ROWS = 200;

export async function runQuery(
  source: TableSource,
  caller: Caller,
  sql: string,
  maxRows: number,
): Promise<QueryResult> {
  const read = await readRows(source, caller, { sql, window: windowOf(maxRows) });
  const unmatched = await unmatchedNotes(source.data, caller, read);
  const result = resultOf(sql, read, maxRows, caller, unmatched);
  return { ...result, notes: [...result.notes, ...unmatched] };
}

export function windowOf(maxRows: number): Window {
  return {
    rows: maxRows,
    rowBytes: LIMITS.resultBytes,
    totalBytes: LIMITS.resultBytes,
    countedRowBytes: MIN_CUT_BYTES,
  };
}

/** `beside` is what else the result is to hold. */
export function resultOf(
  sql: string,
  read: ReadResult,
  maxRows: number,
  caller: Caller,
  beside?: unknown,
): QueryResult {
  const heading = { sql, columns: read.columns, column_types: read.columnTypes };
  const rows = fitRows(read.rows, roomBeside([heading, beside]));
  const truncated = read.hasMore || rows.length < read.rows.length;
  const limit = rows.length === maxRows ? "max_rows" : "the size limit";
  const advice = `The query has more rows than these ${rows.length}, which reach ${limit}. Aggregate or filter, or page with ORDER BY and OFFSET.`;
  return {
    ...heading,
    rows: rows.map(({ values }) => values),
    row_count: rows.length,
    truncated,
    notes: [...(truncated ? [advice] : []), ...cutNotes(rows, read.columns)],
    principal: caller.principal,
  };
}
