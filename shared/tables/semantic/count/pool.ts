import { GateError } from "../../../core/errors.ts";
import type { Statement } from "../../../db/database.ts";
import { UNGROUPABLE } from "../../guard/grouping.ts";
import { type ReadResult, readRows } from "../../query/read.ts";
import { toValue, type Value } from "../../query/rows.ts";
import { windowOf } from "../../query/run-query.ts";
import type { Population } from "../../sampling/tally.ts";
import {
  entryOf,
  isTextSql,
  keySql,
  type ListedText,
  listedSql,
  PAGE_BYTES,
  readSql,
  type TextEntry,
} from "../../staging/texts.ts";
import { pagesOf, type SemanticJob, type TextPages } from "../answers/answerer.ts";
import { columnIndex } from "../page.ts";

/*
 * The database counts the rows of each text, and draws a pool of texts, each the likelier the more rows it has. Only
 * the pool leaves it, so a result of any size costs the same tokens. A hash decides, so each call draws the same pool.
 */

const POOL_TEXTS = 20_000;
const MAX_GROUPS = 200;
/** Pairs of a pooled text and a group. */
const MAX_CELLS = 200_000;
const MAX_GROUP_LENGTH = 200;

export interface PoolRequest {
  sql: string;
  column: string;
  groupBy?: string;
}

interface PoolEntry extends TextEntry {
  hash: string;
  rows: Population["rows"][number];
}

export interface Pool {
  /** The SQL's rows, with or without a text. */
  total: number;
  /** Largest first. */
  groups: { value: Value; texts: number }[];
  entries: PoolEntry[];
  threshold?: number;
  pages: TextPages;
}

type GroupRow = [
  value: string | null,
  rows: string,
  texts: string,
  cells: [hash: string, rows: number][] | null,
  threshold: number | null,
];
type EntryRow = [hash: string, ...ListedText];

export async function drawPool({ source, caller, ledger }: SemanticJob, request: PoolRequest): Promise<Pool> {
  const read = (summary: (name: string, parameter: number) => Statement): Promise<ReadResult> =>
    readRows(source, caller, { sql: request.sql, window: windowOf(0), forModel: true, summary });
  ledger.readAt = Date.now();
  const { columns, columnTypes } = await read(() => ({ sql: "SELECT" }));
  const textAt = columnIndex(request.column, columns);
  const groupAt = request.groupBy === undefined ? undefined : columnIndex(request.groupBy, columns);
  if (UNGROUPABLE.test(columnTypes[groupAt ?? -1] ?? "")) {
    throw new GateError(
      "invalid_input",
      `\`group_by\` cannot be a column of type ${columnTypes[groupAt ?? 0]}. Cast it to text.`,
    );
  }
  const rowsOf = (name: string): string => `(
    SELECT c${textAt}::text COLLATE "C" AS text, ${groupAt === undefined ? "NULL::int" : `c${groupAt}`} AS value
    FROM ${name} AS result (${columns.map((_, at) => `c${at}`).join(", ")}) OFFSET 0) texts`;

  const grouped = await read((name) => ({ sql: groupsSql(name, rowsOf(name), groupAt !== undefined) }));
  const groupRows = (grouped.raw?.rows ?? []) as GroupRow[];
  if (groupRows.length > MAX_GROUPS || groupRows.some(([, , , cells]) => cells === null)) {
    throw new GateError(
      "too_large",
      `\`group_by\` gives too many groups: at most ${MAX_GROUPS}, and fewer if texts repeat in each. Group more coarsely.`,
    );
  }
  const rowsByHash = new Map<string, PoolEntry["rows"]>();
  for (const [group, [, , , cells]] of groupRows.entries()) {
    for (const [hash, rows] of cells ?? []) rowsByHash.set(hash, [...(rowsByHash.get(hash) ?? []), [group, rows]]);
  }

  async function list(hashes: string[], textBytes: number): Promise<Map<string, TextEntry>> {
    if (hashes.length === 0) return new Map();
    const { raw } = await read((name, parameter) => ({
      sql: entriesSql(rowsOf(name), parameter),
      params: [hashes, textBytes],
    }));
    const rows = (raw?.rows ?? []) as EntryRow[];
    return new Map(rows.map(([hash, ...listed]) => [hash, entryOf(listed)]));
  }
  const listed = await list([...rowsByHash.keys()], PAGE_BYTES);
  // A text that has gone since it was counted stays undecided.
  const entries = [...rowsByHash]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([hash, rows]) => ({
      hash,
      rows,
      key: hash,
      bytes: 0,
      isCut: false,
      ...listed.get(hash),
    }));
  const hashOf = new Map(entries.map(({ key, hash }) => [key, hash]));

  return {
    total: groupRows.reduce((sum, [, rows]) => sum + Number(rows), 0),
    groups: groupRows.map(([value, , texts]) => ({
      value: toValue(value, grouped.typeOids[groupAt ?? -1] ?? 0),
      texts: Number(texts),
    })),
    entries,
    threshold: groupRows[0]?.[4] ?? undefined,
    pages: (wanted) =>
      pagesOf(wanted, async (some) => [
        ...(
          await list(
            some.flatMap(({ key }) => hashOf.get(key) ?? []),
            2 ** 30,
          )
        ).values(),
      ]),
  };
}

/** Trimming every row would take longer than all the rest. Texts that differ only in that are drawn apart, and share a verdict. */
const HASH = "hashtextextended(text, 0)";

function groupsSql(name: string, rows: string, isGrouped: boolean): string {
  const [cells, keys, pool] = ["cells", "keys", "pool"].map((part) => `${name}_${part}`);
  const uniform = "((hash & 9007199254740991) + 0.5::float8) / 9007199254740992";
  const byText = isGrouped ? `(SELECT hash, sum(rows)::int8 AS rows FROM ${cells} GROUP BY hash) by_text` : cells;
  return `,
    ${cells} AS MATERIALIZED (
      SELECT CASE WHEN ${isTextSql("text")} THEN ${HASH} END AS hash, value, count(*) AS rows FROM ${rows} GROUP BY 1, 2),
    ${keys} AS MATERIALIZED (
      SELECT hash, ${uniform} / rows AS key FROM ${byText} WHERE hash IS NOT NULL ORDER BY key, hash LIMIT ${POOL_TEXTS + 1}),
    ${pool} AS MATERIALIZED (
      SELECT hash FROM ${keys} ORDER BY key, hash LIMIT ${POOL_TEXTS})
    SELECT CASE WHEN num_nulls(value) = 0 THEN left(format('%s', value), ${MAX_GROUP_LENGTH}) END, rows::text, texts::text,
           CASE WHEN sum(size) OVER () <= ${MAX_CELLS} THEN coalesce(cells, '[]') END,
           (SELECT key FROM ${keys} ORDER BY key, hash OFFSET ${POOL_TEXTS})
    FROM (SELECT value, sum(rows) AS rows, coalesce(sum(rows) FILTER (WHERE hash IS NOT NULL), 0) AS texts,
                 count(*) FILTER (WHERE is_pooled) AS size,
                 json_agg(json_build_array(hash::text, rows)) FILTER (WHERE is_pooled) AS cells
          FROM (SELECT *, hash IN (TABLE ${pool}) AS is_pooled FROM ${cells} OFFSET 0) marked GROUP BY value LIMIT ${MAX_GROUPS + 1}) groups
    ORDER BY groups.rows DESC, 1`;
}

/** Takes the hashes, and how many bytes of text to bring along. */
function entriesSql(rows: string, parameter: number): string {
  const hasRoom = `sum(octet_length(text)) OVER (ROWS UNBOUNDED PRECEDING) <= $${parameter + 1}::int`;
  return `
    SELECT hash::text, ${listedSql(keySql("text"), "text", hasRoom)}
    FROM (SELECT ${HASH} AS hash, ${readSql("min(text)")} AS text FROM ${rows} WHERE ${HASH} = ANY ($${parameter}::int8[]) GROUP BY 1 OFFSET 0) found`;
}
