import { type SQL, sql } from "drizzle-orm";
import { sha256 } from "../../core/crypto.ts";
import { own } from "../../core/json.ts";
import { memoizeWeakly } from "../../core/memoize.ts";
import { type Database, query, type Store, textArray, transact } from "../../db/database.ts";
import { sampledValues, valueSamples } from "../../db/schema/values.ts";
import { inBatches } from "../../models/batches.ts";
import { documentTerms } from "../../search/tokenize.ts";
import { keyOf } from "../names.ts";
import { type Decision, decide, isOpen, type Policy } from "../rules/policy.ts";
import { ADMIN, type VisibleCatalog, type VisibleTable, visibleCatalog } from "../visible.ts";
import { MAX_COLUMNS, seesEveryRow, sourcesOf, type ValueColumn, valueColumns } from "./columns.ts";
import { IN_TIME, type Read, tryReads } from "./reads.ts";
import { keysOf, spellingOf } from "./spelling.ts";
import { commonValues, firstRows, type JsonPath, overVisibleRows, usualPaths } from "./statements.ts";

/*
 * The store keeps samples, so that a value can lead to its table among thousands. One serves only callers who see all
 * that it was drawn from: every row, and each of its columns. So what is hidden cannot decide what got into it.
 */

const MILLISECONDS = { atApply: 15_000, inCall: 2_000, afterReply: 10_000 };
const FRESH_FOR = { taken: "1 hour", failed: "10 minutes", claimed: "2 minutes" };
/** A key that more of a column's values share tells none of them apart. */
const MAX_VALUES_A_KEY = 20;
const MAX_HITS = 2_000;
/** `tokens` counts columns. A view counts as many, since it may be slow. */
const BATCH = { rows: 50, tokens: 120 };
const VIEW_COLUMNS = 15;
const WRITE = { rows: Infinity, tokens: 2_000_000 };

/** A table's open columns, or one that is restricted. */
export interface Sample {
  name: string;
  table: VisibleTable;
  columns: ValueColumn[];
}

/** The samples that the store is to hold, tables before views. */
export const samplesOf = memoizeWeakly((policy: Policy): Sample[] => {
  const { tables } = visibleCatalog(policy, ADMIN);
  const samples = decide(policy).flatMap((decision) => {
    const table = tables.get(keyOf(decision.relation));
    if (!table || !isOpen(decision) || !seesEveryRow(table, policy)) return [];
    if (![decision, ...decision.ruledChildren].every(someoneSeesAll)) return [];
    const version = sourcesOf(table, policy).reduce((sum, source) => sum + BigInt(source?.version ?? 0), 0n);
    const { open = [], restricted = [] } = Object.groupBy(valueColumns(table, policy), ({ name }) =>
      table.restrictedColumns.has(name) ? "restricted" : "open",
    );
    return [open.slice(0, MAX_COLUMNS), ...restricted.map((column) => [column])]
      .filter((columns) => columns.length > 0)
      .map((columns) => ({
        name: `${decision.relation.oid} ${version} ${columns.map(({ number }) => number)}`,
        table,
        columns,
      }));
  });
  return samples.sort((a, b) => Number(a.table.kind === "view") - Number(b.table.kind === "view"));
});

/** Other than an admin. */
function someoneSeesAll({ entry, closed }: Decision): boolean {
  const { read = [], rows = { all: "true" } } = entry?.rule ?? {};
  return !closed && read.length > 0 && Object.values(rows).some((rule) => rule.toLowerCase() === "true");
}

export function samplesFor(policy: Policy, { tables }: VisibleCatalog): Sample[] {
  return samplesOf(policy).filter(({ table: { key }, columns }) => {
    const table = tables.get(key);
    if (!table || table.limits.fenced) return false;
    return columns.every(({ number }) => table.columns.some((column) => column.number === number));
  });
}

/** Leaves the store with a row for each of these. Only such a row is ever filled, so a late writer copies nothing. */
export function keepOnlySamples(samples: Sample[]): SQL[] {
  const names = namesOf(samples);
  return [
    sql`DELETE FROM ${valueSamples} WHERE name <> ALL (${names})`,
    sql`INSERT INTO ${valueSamples} (name) SELECT unnest(${names}) EXCEPT SELECT name FROM ${valueSamples} ON CONFLICT DO NOTHING`,
  ];
}

const namesOf = (samples: Sample[]): SQL => textArray(samples.map(({ name }) => name));

/** The key under which a JSON column is kept for a search term of its paths. */
export const pathKey = (term: string): string => `.${term}`;

export function pathTerms(paths: JsonPath[]): string[] {
  return [...documentTerms(paths.flatMap(([steps]) => steps).join(" ")).frequencies.keys()];
}

/** Samples are given by their place in the list that was asked. */
export interface Lookup {
  hits: [sample: number, column: number, key: string, texts: string[]][];
  untaken: number[];
  stale: number[];
  failed: number[];
}

/** An expression, so that it can ride in another statement. The first keys come first. */
export function lookUp(samples: Sample[], keys: string[]): SQL<Lookup> {
  const those = (condition: SQL): SQL => sql`ARRAY(SELECT place FROM asked WHERE ${condition} ORDER BY place)`;
  return sql`(
    WITH asked AS MATERIALIZED (
      SELECT sample.*, place - 1 AS place
      FROM unnest(${namesOf(samples)}) WITH ORDINALITY AS names (name, place) JOIN ${valueSamples} sample USING (name))
    SELECT json_build_object(
      'untaken', ${those(sql`digest IS NULL`)}, 'failed', ${those(sql`failed`)},
      'stale', ${those(sql`digest IS NOT NULL AND stale_at <= now()`)},
      'hits', ARRAY(
        SELECT json_build_array(place, column_number, found.key, texts)
        FROM unnest(${textArray(keys)}) WITH ORDINALITY AS keys (key, rank),
          LATERAL (SELECT * FROM ${sampledValues} WHERE key = keys.key OFFSET 0) found
          JOIN asked ON asked.id = found.sample_id
        ORDER BY rank, place, column_number LIMIT ${MAX_HITS})))`;
}

export interface Sampler {
  data: Database;
  store: Store;
  policy: Policy;
}

export type SamplingTime = keyof typeof MILLISECONDS;

/** Takes as many as there is time to begin. After a reply, it leaves those that another call has taken up. */
export async function takeSamples(
  { data, store, policy }: Sampler,
  samples: Sample[],
  when: SamplingTime,
): Promise<void> {
  if (samples.length === 0) return;
  const deadline = Date.now() + MILLISECONDS[when];
  const claimed = await query<{ name: string; digest: string | null }>(
    store,
    sql`UPDATE ${valueSamples} SET stale_at = now() + ${FRESH_FOR.claimed}::interval
        WHERE id IN (SELECT id FROM ${valueSamples} WHERE name = ANY (${namesOf(samples)})
                     AND (stale_at <= now() OR ${when !== "afterReply"}) ORDER BY id FOR UPDATE)
        RETURNING name, digest`,
  );
  const digests = Object.fromEntries(claimed.map(({ name, digest }) => [name, digest]));
  const wanted = samples.filter(({ name }) => name in digests);
  const sizeOf = ({ table, columns }: Sample): number =>
    Math.max(columns.length, table.kind === "view" ? VIEW_COLUMNS : 0);
  for (const batch of inBatches(wanted, BATCH, sizeOf)) {
    if (Date.now() >= deadline) return;
    const outcomes = await tryReads({ data, policy, caller: ADMIN }, batch.map(readOf), deadline);
    const taken: Taken[] = [];
    for (const [at, { name, columns }] of batch.entries()) {
      const outcome = outcomes[at] ?? "unknown";
      if (outcome === "unknown") continue;
      const digest = await sha256(JSON.stringify(outcome));
      const cells = outcome === "failed" ? [] : outcome;
      const rows = digest === own(digests, name) ? undefined : JSON.stringify(keyedRows(columns, cells));
      taken.push({ name, digest, failed: outcome === "failed", rows });
    }
    for (const some of inBatches(taken, WRITE, ({ rows = "" }) => rows.length)) await transact(store, save(some));
  }
}

function readOf({ table, columns }: Sample): Read {
  const cells = columns.map((column) => (column.holds === "json" ? usualPaths(column) : commonValues(column)));
  const write = (rows: string): string => `${firstRows(rows, columns)} SELECT ${cells.join(", ")} WHERE ${IN_TIME}`;
  return { ...overVisibleRows(table, ADMIN, write), tables: [table.key] };
}

function keyedRows(columns: ValueColumn[], cells: unknown[]): [column: number, key: string, texts: string[]][] {
  return columns.flatMap(({ number, holds }, at) => {
    const cell = cells[at] ?? [];
    const byKey = new Map<string, string[]>();
    if (holds === "json") for (const term of pathTerms(cell as JsonPath[])) byKey.set(pathKey(term), []);
    for (const value of holds === "json" ? [] : (cell as string[])) {
      for (const key of new Set(keysOf(spellingOf(value)))) if (!byKey.get(key)?.push(value)) byKey.set(key, [value]);
    }
    return [...byKey].flatMap(([key, texts]) => (texts.length > MAX_VALUES_A_KEY ? [] : [[number, key, texts]]));
  });
}

interface Taken {
  name: string;
  digest: string;
  failed: boolean;
  /** As JSON. Unset where they are as before. */
  rows?: string;
}

function save(taken: Taken[]): SQL[] {
  const states = JSON.stringify(taken.map(({ name, digest, failed }) => ({ name, digest, failed })));
  const changed = taken.filter(({ rows }) => rows !== undefined);
  const rows = `{${changed.map(({ name, rows }) => `${JSON.stringify(name)}: ${rows}`).join(",")}}`;
  const named = (some: Taken[]): SQL =>
    sql`SELECT id FROM ${valueSamples} WHERE name = ANY (${textArray(some.map(({ name }) => name))})`;
  return [
    sql`${named(taken)} ORDER BY id FOR UPDATE`,
    sql`UPDATE ${valueSamples} sample SET digest = taken.digest, failed = taken.failed,
          stale_at = now() + CASE WHEN taken.failed THEN ${FRESH_FOR.failed} ELSE ${FRESH_FOR.taken} END::interval
        FROM json_to_recordset(${states}::json) AS taken (name text, digest text, failed boolean)
        WHERE sample.name = taken.name`,
    sql`DELETE FROM ${sampledValues} WHERE sample_id IN (${named(changed)})`,
    sql`INSERT INTO ${sampledValues} (sample_id, column_number, key, texts)
        SELECT id, (item ->> 0)::int, item ->> 1, ARRAY(SELECT jsonb_array_elements_text(item -> 2))
        FROM jsonb_each(${rows}::jsonb) AS taken (name, items) JOIN ${valueSamples} USING (name),
          jsonb_array_elements(items) item`,
  ];
}
