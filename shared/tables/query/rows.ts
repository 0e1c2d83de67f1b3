import type { Mark } from "../paging/keyset.ts";

export type Value = string | number | boolean | null;

export interface Row {
  values: Value[];
  /** The full length, in characters, of each cell that has been cut, by its column's index. */
  cut: Map<number, number>;
}

/** How much of a result may leave the database. */
export interface Window {
  rows: number;
  /** A longer row has its long cells cut, to about this many characters in all. */
  rowBytes: number;
  /** Rows stop coming once they add up to this. A long row counts only as `countedRowBytes`. */
  totalBytes: number;
  countedRowBytes: number;
  /** One column, by its index, whose cells keep this many characters however long their rows are. */
  keep?: { column: number; characters: number };
}

/** A cell this short is never cut. */
const SHORT_CELL = 64;

/** One cell in the text of a record, with the bracket or comma before it. */
const CELL = '[(,](?:"[^"]*")+|[(,][^,)"]*';

/** Selects each row as the text of a record, which needs no list of columns and keeps Postgres's own formats. */
export function firstRows(name: string, count: number): string {
  return `SELECT ROW(${name}.*)::text AS record, NULL AS mark FROM ${name} LIMIT ${count}`;
}

/** Selects as much of each `record` of `page` as the window allows, with its `mark`. A row past the window is NULL. */
export function selectRows(page: string, { rows, rowBytes, totalBytes, countedRowBytes, keep }: Window): string {
  const shortest = keep
    ? `CASE place WHEN ${keep.column + 1} THEN ${keep.characters} ELSE ${SHORT_CELL} END`
    : SHORT_CELL;
  const unquoted = String.raw`CASE WHEN substr(cell[1], 2, 1) <> '"' THEN nullif(substr(cell[1], 2), '')
    ELSE replace(replace(left(substr(cell[1], 3), -1), '""', '"'), '\\', '\') END`;
  return `
    SELECT CASE WHEN wanted AND bytes <= ${rowBytes} THEN record END,
           CASE WHEN wanted AND bytes > ${rowBytes} THEN (
             SELECT json_agg(json_build_array(left(value, greatest(${shortest}, ${rowBytes} / long)::int), length(value)) ORDER BY place)
             FROM (SELECT value, place, greatest(1, count(*) FILTER (WHERE length(value) > ${SHORT_CELL}) OVER ()) AS long
                   FROM (SELECT ${unquoted} AS value, place
                         FROM regexp_matches(record, '${CELL}', 'g') WITH ORDINALITY AS found (cell, place) OFFSET 0) cells) counted
           ) END,
           mark
    FROM (SELECT record, mark, bytes, row_number() OVER so_far <= ${rows}
                 AND sum(least(bytes, ${countedRowBytes})) OVER so_far <= ${totalBytes} AS wanted
          FROM (SELECT record COLLATE "default", mark, octet_length(record) AS bytes FROM (${page}) page) measured
          WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)) marked`;
}

/** What `selectRows` gives: a whole record, or each cell's start and length, or neither for a row past the window. */
export type FetchedRow = [record: string | null, cells: [string | null, number | null][] | null, mark: Mark];

export function decodeRows(fetched: FetchedRow[], typeOids: number[]): Row[] {
  return fetched.flatMap(([record, cells]) => {
    const texts = record === null ? cells?.map(([text]) => text) : splitRecord(record);
    if (!texts) return [];
    // Sort keys may follow the caller's own columns.
    const cut = cells
      ?.slice(0, typeOids.length)
      .flatMap(([text, length], at) => (text && length && [...text].length < length ? [[at, length] as const] : []));
    return [{ values: typeOids.map((oid, at) => toValue(texts[at] ?? null, oid)), cut: new Map(cut) }];
  });
}

function splitRecord(record: string): (string | null)[] {
  return [...record.matchAll(new RegExp(CELL, "g"))].map(([cell]) =>
    cell[1] === '"' ? cell.slice(2, -1).replace(/(["\\])\1/g, "$1") : cell.slice(1) || null,
  );
}

const BOOL = 16;
/** int2, int4, float4 and float8, which a JSON number holds exactly. */
const NUMBERS = new Set([21, 23, 700, 701]);

export function toValue(text: string | null, oid: number): Value {
  if (text === null) return null;
  if (oid === BOOL) return text === "t";
  return NUMBERS.has(oid) && Number.isFinite(Number(text)) ? Number(text) : text;
}
