import type { RangeTableSample } from "libpg-query";
import type { Column } from "../catalog/types.ts";
import { quoteIdentifier, quoteQualified } from "../names.ts";
import { SYSTEM_COLUMNS } from "../sql/allowlist.ts";
import type { Piece } from "../sql/source.ts";
import { levelsFrom } from "../sql/survey.ts";
import { columnName, nodeAs, partsOf } from "../sql/tree.ts";
import type { VisibleTable } from "../visible.ts";
import { restoreKeyGrouping } from "./grouping.ts";
import type { Guard } from "./guard.ts";
import { openJoins } from "./joins.ts";
import { copiedConditions } from "./pushdown.ts";
import type { Reference } from "./resolve.ts";

/**
 * What a caller may see of one table, as a CTE that stands outside their query.
 * There, a row rule can see neither their CTEs nor their columns.
 */
export interface Projection {
  name: string;
  reference: Reference;
  query: Piece[];
  /** Whether it needs the principal as `$1`. */
  usesPrincipal: boolean;
  /** A join can reach its indexes: the fence is around only some of its columns. */
  isJoined: boolean;
}

/** Points every table at its schema, or at its projection where the caller sees less than all of it. */
export function projectTables(guard: Guard, prefix: string, keepFences: boolean): Projection[] {
  const { source, edits, survey, references } = guard;
  const fieldNames = [
    ...survey.all("ColumnRef").map(({ node }) => columnName(node).column),
    ...survey.all("A_Indirection").flatMap(({ node }) => partsOf(node.indirection)),
  ];
  // A projection has no system columns, which tell of rows and partitions that may be hidden.
  const projectsAll = fieldNames.some((name) => SYSTEM_COLUMNS.has(name));

  const open = keepFences ? undefined : openJoins(guard);
  const projections: Projection[] = [];
  const aliases = new Map<Reference, string>();
  for (const reference of references) {
    const { node, table } = reference;
    const from = source.indexAt(node.location);
    const to = source.afterName(from, [node.catalogname, node.schemaname, node.relname].filter(Boolean).length);
    if (!projectsAll && !table.limits.hidesColumns && !table.limits.fenced) {
      edits.replace(from, to, quoteQualified(table));
      continue;
    }
    const name = `${prefix}${projections.length + 1}`;
    aliases.set(reference, hasNamesake(reference, references) ? name : reference.name);
    edits.replace(from, to, name);
    if (!node.alias) addAlias(aliases.get(reference) ?? "", from, to, guard);
    const usesPrincipal = table.limits.rows?.some((rule) => rule.usesPrincipal) ?? false;
    const fenced = open?.get(reference);
    const query = projectionQuery(reference, fenced, guard);
    projections.push({ name, reference, query, usesPrincipal, isJoined: fenced !== undefined });
  }
  rewriteColumns(aliases, guard);
  return projections;
}

/** `FROM a.t, b.t` is allowed for tables, but not for aliases. */
function hasNamesake(reference: Reference, references: Reference[]): boolean {
  const unaliased = references.filter(({ level, node }) => level === reference.level && !node.alias);
  return (
    unaliased.includes(reference) &&
    unaliased.some(({ name, table }) => name === reference.name && table !== reference.table)
  );
}

/** The name, from token `from` to `to`, may be part of `ONLY t`, `ONLY (t)`, `t *` or `TABLE t`. */
function addAlias(alias: string, from: number, to: number, { source, edits }: Guard): void {
  const inBrackets = source.textAt(from - 1) === "(" && source.textAt(from - 2) === "only";
  const start = from - (inBrackets ? 2 : source.textAt(from - 1) === "only" ? 1 : 0);
  if (source.textAt(start - 1) === "table") edits.replace(start - 1, start, "SELECT * FROM");
  edits.insert(inBrackets || source.textAt(to) === "*" ? to + 1 : to, `AS ${quoteIdentifier(alias)}`);
}

/** The two halves of the condition that a visible row meets. The principal is `$1`. */
export function rowFilter({ limits }: VisibleTable): { rule: string; children: string } {
  const rules = limits.rows?.map(({ sql }) => `(${sql}\n)`) ?? ["true"];
  return {
    rule: `(${rules.join(" OR ") || "false"})`,
    children: limits.hiddenChildren.map((oid) => ` AND tableoid <> ${oid}`).join(""),
  };
}

/** With `fenced`, only those columns are fenced, and not the table. */
function projectionQuery(reference: Reference, fenced: Column[] | undefined, guard: Guard): Piece[] {
  const { node, table, sample } = reference;
  const list = (columns: Column[], source: (of: Column) => string): string =>
    columns.map((column) => source(column) + quoteIdentifier(column.name)).join(", ");
  const from = `${node.inh ? "" : "ONLY "}${quoteQualified(table)}`;
  const pieces: Piece[] = [{ text: `SELECT ${list(table.columns, () => "")} FROM ${from}` }];
  if (sample) pieces.push(takeSample(sample, guard));
  if (!table.limits.fenced) return pieces;

  const { rule, children } = rowFilter(table);
  // Postgres may make a join of a rule's subquery, and do it after the caller's. It tests this copy in the scan.
  const inScan = fenced && /\b(select|values|table)\b/i.test(rule) ? ` AND ${rule} IS TRUE` : "";
  pieces.push({ text: ` WHERE ${rule}${inScan}${children}` });
  pieces.push(...copiedConditions(reference, guard));
  // The planner moves nothing across an OFFSET, so the caller's expressions never meet a hidden row.
  if (!fenced) return [...pieces, { text: " OFFSET 0" }];
  // Even with no column to fence, the join keeps a condition that names none out of the table's scan.
  const inFence = fenced.length > 0 ? fenced : table.columns.slice(0, 1);
  return [
    { text: `SELECT ${list(table.columns, (column) => (fenced.includes(column) ? "fence." : "visible."))} FROM (` },
    ...pieces,
    { text: `) visible, LATERAL (SELECT ${list(inFence, () => "visible.")} OFFSET 0) fence` },
  ];
}

/** Moves TABLESAMPLE into the projection, as only a real table takes one. */
function takeSample({ args = [], repeatable, location }: RangeTableSample, { source, edits }: Guard): Piece {
  if (![...args, repeatable].every((node) => !node || nodeAs(node, "A_Const"))) {
    throw source.fail("refused", "On this table, TABLESAMPLE takes only plain numbers.", location);
  }
  const from = source.indexAt(location) - 1;
  const to = repeatable ? source.afterBrackets(source.afterBrackets(from)) : source.afterBrackets(from);
  edits.replace(from, to, "");
  return { text: ` ${source.slice(source.startAt(from), source.startAt(to))}\n`, origin: location };
}

/** Rewrites the column references that work only on a real table. */
function rewriteColumns(aliases: Map<Reference, string>, guard: Guard): void {
  const { source, edits, survey, references } = guard;
  const done = new Set([...aliases].flatMap(([reference, alias]) => restoreKeyGrouping(reference, alias, guard)));
  for (const { node, level } of survey.all("ColumnRef")) {
    const { schema, table } = columnName(node);
    if (schema === undefined || done.has(node)) continue;
    const target = [...levelsFrom(level)]
      .flatMap((candidate) => references.filter((reference) => reference.level === candidate && !reference.node.alias))
      .find((reference) => reference.table.schema === schema && reference.name === table);
    // Postgres would look the name up, and answer differently for one that exists.
    if (!target) {
      const details = { sqlstate: "42P01", hint: "A table with an alias goes by its alias alone." };
      throw source.fail("sql_error", `missing FROM-clause entry for table "${table}"`, node.location, details);
    }
    const alias = aliases.get(target);
    const from = source.indexAt(node.location);
    if (alias) edits.replace(from, source.afterName(from, (node.fields?.length ?? 0) - 1), quoteIdentifier(alias));
  }
}
