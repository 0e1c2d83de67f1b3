import { type SQL, sql } from "drizzle-orm";
import type { PgColumn } from "drizzle-orm/pg-core";
import { type Store, transact } from "../store/database.ts";
import { withoutJit } from "../store/expressions.ts";
import type { Page, Range, ReadRange } from "./format.ts";
import { revealSecrets } from "./secrets.ts";
import { castsOf, columnsOf, identifiers, type Section, sectionNamed } from "./sections.ts";

/*
 * No transaction outlasts a request, so an export cannot hold a snapshot. It reads range after range, then has one
 * statement check all their fingerprints, and reads again what has changed. When nothing has, the pages are the store
 * as that statement saw it. Nothing is locked or written.
 */

const MOST_ROWS = 1_000;
/** The row that passes this is the page's last. */
const PAGE_BYTES = 2_000_000;

/** Postgres gives each version of a row the id of the transaction that wrote it. */
const ROW_VERSION = sql`hashtext(xmin::text)`;

export interface ExportedPage {
  /** It may have no rows. */
  page: Page;
  /** The part of the range that it covers. */
  read: ReadRange;
  /** Whether that is all of it. */
  done: boolean;
}

type Row = Record<string, string | null> & { row_version: number; candidates: number };

/** The first page of the range. */
export async function exportPage(store: Store, masterSecret: string | undefined, range: Range): Promise<ExportedPage> {
  const section = sectionNamed(range.section);
  const columns = columnsOf(section);
  const names = [...columns.keys()];
  const cells = names.map((name) => sql`${sql.identifier(name)}::text`);
  const size = sql.join(
    [...columns].map(([name, column]) => sql`coalesce(${sizeOf(name, column)}, 0)`),
    sql` + `,
  );
  const key = identifiers(section.key);
  const [, found] = await transact<[unknown[], Row[]]>(store, [
    sql`SELECT ${withoutJit}, set_config('datestyle', 'ISO', true), set_config('extra_float_digits', '1', true)`,
    sql`SELECT ${sql.join(cells, sql`, `)}, row_version, candidates
        FROM (SELECT *, sum(row_bytes) OVER (ORDER BY ${key}) - row_bytes AS bytes_before, (count(*) OVER ())::int AS candidates
              FROM (SELECT *, ${ROW_VERSION} AS row_version, ${size} + 1 AS row_bytes FROM ${rowsIn(section, range)}
                    ORDER BY ${key} LIMIT ${MOST_ROWS}) candidate) sized
        WHERE bytes_before < ${PAGE_BYTES} ORDER BY bytes_before`,
  ]);
  const last = found.at(-1);
  const done = !last || (found.length === last.candidates && found.length < MOST_ROWS);
  const rows = found.map((row) => names.map((name) => row[name] ?? null));
  return {
    page: await revealSecrets({ section: section.name, columns: names, rows }, masterSecret),
    read: {
      ...range,
      through: done ? range.through : section.key.map((name) => last[name] ?? ""),
      fingerprint: `${found.length} ${found.reduce((sum, row) => sum + row.row_version, 0)}`,
    },
    done,
  };
}

/** The positions of the ranges that have changed since they were read. */
export async function changedRanges(store: Store, ranges: ReadRange[]): Promise<number[]> {
  const fingerprints = ranges.map(
    (range) =>
      sql`(SELECT count(*) || ' ' || coalesce(sum(${ROW_VERSION}), 0) FROM ${rowsIn(sectionNamed(range.section), range)})`,
  );
  const [, [{ now }]] = await transact<[unknown[], [{ now: string[] }]]>(store, [
    sql`SELECT ${withoutJit}`,
    sql`SELECT to_json(ARRAY[${sql.join(fingerprints, sql`, `)}]::text[]) AS now`,
  ]);
  return ranges.flatMap(({ fingerprint }, index) => (fingerprint === now[index] ? [] : [index]));
}

function rowsIn(section: Section, { after, through }: Range): SQL {
  const compared = (operator: SQL, bound: string[] | null): SQL => {
    if (!bound) return sql`true`;
    const values = castsOf(section, section.key).map((cast, index) => cast(sql`${bound[index] ?? null}`));
    return sql`(${identifiers(section.key)}) ${operator} (${sql.join(values, sql`, `)})`;
  };
  return sql`${section.table} WHERE ${section.where ?? sql`true`} AND ${compared(sql`>`, after)} AND ${compared(sql`<=`, through)}`;
}

/** About the length of its text. Postgres knows that of a text or a vector without reading it. */
function sizeOf(name: string, column: PgColumn): SQL {
  const cell = sql.identifier(name);
  return column.getSQLType() === "vector" ? sql`pg_column_size(${cell}) * 3` : sql`octet_length(${cell}::text)`;
}
