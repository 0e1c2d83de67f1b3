import { memoizeWeakly } from "../../core/memoize.ts";
import type { TableFacts } from "../ddl.ts";
import { quoteLiteral, quoteQualified } from "../names.ts";
import type { Policy } from "../rules/policy.ts";
import type { VisibleTable } from "../visible.ts";
import { MAX_COLUMNS, mayBeRead, seesEveryRow, sourcesOf, type ValueColumn, valueColumns } from "./columns.ts";
import { IN_TIME, type Outcome, type Read, type Reader, tryReads } from "./reads.ts";
import {
  FEW_VALUES,
  fewValues,
  firstRows,
  type JsonPath,
  MAX_VALUE_LENGTH,
  overVisibleRows,
  SAMPLE_ROWS,
  usualPaths,
  valuesAmong,
  valuesNear,
} from "./statements.ts";

/* What a caller is shown of a table's contents is read in that very call, from its own view of the table. */

const MAX_TABLES_READ = 24;
const MAX_LISTED_CHARACTERS = 500;

const LEFT_ALONE_MS = 300_000;
const MAX_FAILURES_KEPT = 1_000;

/** Until when a table that was slow or failed for a caller is left alone, so that it does not hold up each call. */
const failuresUnder = memoizeWeakly((_: Policy) => new Map<string, number>());
const failureKey = ({ key }: VisibleTable, { principal, roles }: Reader["caller"]): string =>
  JSON.stringify([key, principal, roles]);

export interface Inspection {
  table: VisibleTable;
  /** Values to look for. */
  proposed?: { column: string; value: string }[];
  /** Phrases to find values near, in lower case and unspaced, unless the table has more rows than this. */
  near?: { phrases: string[]; maxRows: number };
}

export interface Contents extends TableFacts {
  /** Values that it holds, by column: those that were asked for, and those of columns that have few. */
  found: Map<string, string[]>;
}

/** By the tables' keys, in one wait. A table that could not be read in time is absent. */
export async function readContents(reader: Reader, inspections: Inspection[]): Promise<Map<string, Contents>> {
  const plans = planInspections(reader, inspections);
  return contentsFrom(plans, await tryReads(reader, plans));
}

export interface InspectionPlan extends Read {
  table: VisibleTable;
  decode(row: unknown[]): Contents;
  noteFailure(): void;
}

export function planInspections(reader: Reader, inspections: Inspection[]): InspectionPlan[] {
  const { policy, caller } = reader;
  const isReadable = ({ table }: Inspection): boolean =>
    mayBeRead(table, policy) &&
    (table.kind !== "view" || valueColumns(table, policy).length > 0) &&
    (failuresUnder(policy).get(failureKey(table, caller)) ?? 0) < Date.now();
  return inspections
    .filter(isReadable)
    .slice(0, MAX_TABLES_READ)
    .map((inspection) => planInspection(reader, inspection));
}

export function contentsFrom(plans: InspectionPlan[], outcomes: Outcome[]): Map<string, Contents> {
  return new Map(
    plans.flatMap(({ table, decode, noteFailure }, at) => {
      const row = outcomes[at];
      if (row === "failed") noteFailure();
      return Array.isArray(row) ? [[table.key, decode(row)]] : [];
    }),
  );
}

function planInspection({ policy, caller }: Reader, { table, proposed = [], near }: Inspection): InspectionPlan {
  const byColumn = Map.groupBy(proposed, ({ column }) => column);
  const columns = valueColumns(table, policy).filter(({ name }, at) => at < MAX_COLUMNS || byColumn.has(name));
  const isWhole = seesEveryRow(table, policy);
  const stored = isWhole && table.kind !== "view" ? sourcesOf(table, policy) : [];
  const statement = overVisibleRows(table, caller, (rows, bind) => {
    const phrases = near && columns.some(({ holds }) => holds !== "json") && bind(near.phrases);
    const cellsOf = (column: ValueColumn): string[] => {
      if (column.holds === "json") return [usualPaths(column), "NULL", "NULL"];
      const wanted = byColumn.get(column.name)?.map(({ value }) => value);
      return [
        fewValues(column),
        wanted ? valuesAmong(column, bind(wanted)) : "NULL",
        phrases
          ? `CASE WHEN (SELECT count(*) FROM seen) <= ${near.maxRows} THEN ${valuesNear(column, phrases)} END`
          : "NULL",
      ];
    };
    // Under a rule the plan, and so the first rows, would follow the statistics of hidden rows.
    return `${firstRows(rows, columns, isWhole ? [] : table.primaryKey)}
      SELECT (SELECT count(*)::int FROM seen),
        (SELECT sum(CASE WHEN reltuples > 0 THEN reltuples ELSE pg_stat_get_live_tuples(oid) END)::float8
         FROM pg_class WHERE oid = ANY (${bind(stored.map((source) => source?.oid))}::oid[]) AND relkind <> 'p'),
        (SELECT json_agg(json_build_array(conkey[1], pg_get_constraintdef(oid)) ORDER BY conname) FROM pg_constraint
         WHERE conrelid = ${quoteLiteral(quoteQualified(table))}::regclass AND contype = 'c' AND cardinality(conkey) = 1)
        ${columns
          .flatMap(cellsOf)
          .map((cell) => `, ${cell}`)
          .join("")}
      WHERE ${IN_TIME}`;
  });

  function decode([seen, estimate, checks, ...cells]: unknown[]): Contents {
    const isPart = seen === SAMPLE_ROWS;
    const contents: Contents = { isPart, checks: new Map(), few: new Map(), paths: new Map(), found: new Map() };
    const count = Math.max(Number(seen), isPart ? Number(estimate) : 0);
    if (isWhole) contents.rows = { count, isLowerBound: count === SAMPLE_ROWS };
    for (const [number, check] of (checks ?? []) as [number, string][]) {
      const name = table.columns.find((column) => column.number === number)?.name;
      if (name !== undefined && !table.limits.noValues.has(name))
        contents.checks.set(name, [...(contents.checks.get(name) ?? []), check]);
    }
    for (const [at, { name, holds }] of columns.entries()) {
      if (holds === "json") {
        contents.paths.set(name, (cells[3 * at] ?? []) as JsonPath[]);
        continue;
      }
      const [few = [], ...found] = cells.slice(3 * at, 3 * at + 3).map((cell) => (cell ?? []) as string[]);
      const isFew = few.length <= FEW_VALUES;
      contents.found.set(name, [...new Set([...(isFew ? few : []), ...found.flat()])].filter(isShort));
      // An enum's labels stand in its own DDL.
      if (holds === "text" && isFew && isListable(few)) contents.few.set(name, few);
    }
    return contents;
  }
  function noteFailure(): void {
    const failures = failuresUnder(policy);
    if (failures.size >= MAX_FAILURES_KEPT) failures.clear();
    failures.set(failureKey(table, caller), Date.now() + LEFT_ALONE_MS);
  }
  return { ...statement, tables: [table.key], table, decode, noteFailure };
}

const isShort = (value: string): boolean => [...value].length <= MAX_VALUE_LENGTH;

/** A line break would end the DDL's comment. */
function isListable(values: string[]): boolean {
  const all = values.join("");
  return values.every(isShort) && all.length <= MAX_LISTED_CHARACTERS && !/[\p{Cc}\p{Zl}\p{Zp}]/u.test(all);
}
