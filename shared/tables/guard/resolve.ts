import type { ColumnRef } from "libpg-query";
import { closestName } from "../../core/suggest.ts";
import type { Column } from "../catalog/types.ts";
import { sqlName } from "../ddl.ts";
import { findTable } from "../names.ts";
import { type Found, levelsFrom, type TableUse } from "../sql/survey.ts";
import { columnName, nodeAs, partsOf } from "../sql/tree.ts";
import type { VisibleCatalog, VisibleTable } from "../visible.ts";
import type { Guard } from "./guard.ts";

/** A use of a table, with the table that it means. */
export interface Reference extends TableUse {
  table: VisibleTable;
  /** What the query calls it. */
  name: string;
  /** The table's visible columns, under the names that the query gives them. */
  columns: Map<string, Column>;
}

const MAX_SUGGESTED = 3;
const MAX_LISTED_COLUMNS = 30;

/** The name that `given` misspells, or else those that hold it or end it, the closest in length first. */
function nearestNames(given: string, known: string[]): string[] {
  const closest = closestName(given, new Set(known));
  if (closest !== undefined) return [closest];
  const plain = (name: string): string => name.toLowerCase().replace(/[_\s]|s$/g, "");
  const wanted = plain(given);
  // `home_country` is a kind of `country`, but `country_code` is not.
  const isNear = (name: string): boolean =>
    Math.min(name.length, wanted.length) > 3 && (name.includes(wanted) || wanted.endsWith(name));
  const gap = (name: string): number => Math.abs(name.length - given.length);
  return [...new Set(known)].filter((name) => isNear(plain(name))).sort((a, b) => gap(a) - gap(b));
}

/** For Postgres's `message` about an unknown column: the visible ones that were probably meant, or else the first. */
export function columnHint(message: string, references: Reference[]): string {
  const given = /([^\s".]+)"? does not exist/.exec(message)?.[1] ?? "";
  const all = references.flatMap(({ name, columns }) =>
    [...columns.keys()].map((column) => ({ column, text: `${name}.${column}` })),
  );
  const nearest = nearestNames(
    given,
    all.map(({ column }) => column).filter((column) => column !== given),
  );
  const meant = nearest.flatMap((near) => all.filter(({ column }) => column === near)).slice(0, MAX_SUGGESTED);
  if (meant.length > 0) return `Did you mean ${meant.map(({ text }) => text).join(" or ")}?`;
  const listed = all.slice(0, MAX_LISTED_COLUMNS).map(({ text }) => text);
  return all.length > 0 ? `The tables have ${listed.join(", ")}${all.length > listed.length ? " and more" : ""}.` : "";
}

/** The visible table that was probably meant. */
export function tableHint(name: string, visible: VisibleCatalog): string {
  const tables = [...visible.tables.values()];
  const nearest = nearestNames(
    name,
    tables.map((table) => table.name),
  );
  const meant = nearest.flatMap((near) => tables.filter((table) => table.name === near)).slice(0, MAX_SUGGESTED);
  if (meant.length === 0) return "Call select_schema or describe_tables to see the tables that you can read.";
  return `Did you mean ${meant.map((table) => sqlName(table, visible)).join(" or ")}?`;
}

/** Looks the table up in `nearby`, the visible part of what the query may name. */
export function resolveTable(
  use: TableUse,
  nearby: VisibleCatalog,
  { source, policy, visible }: Pick<Guard, "source" | "policy" | "visible">,
): Reference {
  const { database } = policy.catalog;
  const { catalogname, schemaname, relname = "", alias, location } = use.node;
  const table = (catalogname ?? database) === database && findTable({ schema: schemaname, name: relname }, nearby);
  if (!table) {
    // Postgres is never asked, so a hidden table and a missing one cannot be told apart.
    const written = [catalogname, schemaname, relname].filter(Boolean).join(".");
    const details = { sqlstate: "42P01", hint: tableHint(relname, visible()) };
    throw source.fail("not_found", `There is no table "${written}".`, location, details);
  }
  const renamed = partsOf(alias?.colnames);
  const columns = new Map(table.columns.map((column, index) => [renamed[index] ?? column.name, column]));
  return { ...use, table, name: alias?.aliasname ?? relname, columns };
}

/** The column of `reference` that `node`, at the same level, names. */
export function columnOf(reference: Reference, node: ColumnRef | undefined): Column | undefined {
  if (!node) return undefined;
  const { column, table = reference.name, schema = reference.table.schema } = columnName(node);
  return table === reference.name && schema === reference.table.schema ? reference.columns.get(column) : undefined;
}

/** The tables that a column may belong to. Through a subquery or a CTE, that is any of them. */
export function ownersOf({ node, level: innermost }: Found<ColumnRef>, references: Reference[]): Reference[] {
  const { column, table } = columnName(node);
  const { sortClause = [], targetList = [] } = innermost.select;
  const isSortKey = sortClause.some((item) => nodeAs(nodeAs(item, "SortBy")?.node, "ColumnRef") === node);
  if (!table && isSortKey && targetList.some((item) => nodeAs(item, "ResTarget")?.name === column)) return [];
  for (const level of levelsFrom(innermost)) {
    const here = references.filter(
      (one) => one.level === level && one.name === (table ?? one.name) && one.columns.has(column),
    );
    if (here.length > 0) return here;
    if (level.others.some(({ name = table }) => !table || name === table)) break;
  }
  return references;
}

/** Reading its columns runs no code. */
export function isStored({ table }: Reference): boolean {
  return table.kind !== "view" && table.kind !== "foreign table" && !table.columns.some(({ virtual }) => virtual);
}
