import type { ColumnRef, Node } from "libpg-query";
import type { Column } from "../catalog/types.ts";
import { quoteIdentifier } from "../names.ts";
import { isBuiltInAggregate } from "../sql/allowlist.ts";
import { columnName, nodeAs, nodesIn, partsOf, startOf } from "../sql/tree.ts";
import type { Guard } from "./guard.ts";
import { columnOf, type Reference } from "./resolve.ts";

/** Types without equality, which GROUP BY refuses. */
export const UNGROUPABLE = /^(json|jsonpath|xml|point|line|lseg|box|path|polygon|circle)(\[\])*$/;

/**
 * Grouping by a table's primary key lets a query use its other columns, but a projection has no key.
 * So those columns are added to GROUP BY, which changes no group. Gives the column references that it has rewritten.
 */
export function restoreKeyGrouping(reference: Reference, alias: string, guard: Guard): ColumnRef[] {
  const { source, edits } = guard;
  const {
    groupClause = [],
    groupDistinct,
    targetList,
    havingClause,
    sortClause,
    windowClause,
    distinctClause,
  } = reference.level.select;
  const columnsOf = (items: Node[]): (Column | undefined)[] => items.map((item) => groupedColumn(item, reference));
  const keys = columnsOf(groupClause.flatMap(rowMembers));
  if (!reference.table.primaryKey?.every((name) => keys.some((column) => column?.name === name))) return [];

  // A member of a grouping set must stay free to be NULL.
  const inSets = columnsOf(
    [...nodesIn(groupClause, "GroupingSet")].flatMap(({ content = [] }) => content.flatMap(rowMembers)),
  );
  // Where a join has merged the key with a coarser column, a group holds several rows, so an aggregate's input stays out.
  const uses = unaggregatedIn([targetList, havingClause, sortClause, windowClause, distinctClause]);
  const stars = uses.filter((node) => isStarOf(reference, node));
  const wholeRow =
    !reference.columns.has(alias) &&
    uses.some((node) => node.fields?.length === 1 && columnName(node).column === alias);

  const added = [...reference.columns]
    .filter(([, column]) => !keys.includes(column) && !inSets.includes(column))
    .filter(([, column]) => stars.length > 0 || uses.some((node) => columnOf(reference, node) === column))
    .map(([name, column]) => expressionFor(alias, name, column).grouped);
  if (wholeRow) added.push(`${quoteIdentifier(alias)}.*`);
  if (added.length === 0) return [];

  guard.needsFullCheck = true;
  const firstItem = source.indexAt(startOf(groupClause));
  const keyword = source.tokens.findLastIndex(
    ({ text }, at) => at < firstItem && text === "group" && source.textAt(at + 1) === "by",
  );
  const hasQuantifier = groupDistinct || source.textAt(keyword + 2) === "all";
  edits.insert(keyword + (hasQuantifier ? 3 : 2), `${added.join(", ")},`);
  return readThroughText(reference, alias, uses, guard);
}

/** The column references outside aggregates. */
function unaggregatedIn(clauses: unknown): ColumnRef[] {
  const inSubqueries = new Set(
    [...nodesIn(clauses, "SubLink")].flatMap((link) => [...nodesIn(link.subselect, "FuncCall")]),
  );
  const aggregated = [...nodesIn(clauses, "FuncCall")].flatMap((call) => {
    const isAggregate =
      !call.over && !inSubqueries.has(call) && isBuiltInAggregate(partsOf(call.funcname).at(-1) ?? "");
    // With WITHIN GROUP, the arguments are read once for each group.
    return isAggregate ? [call.agg_within_group ? [] : call.args, call.agg_order, call.agg_filter] : [];
  });
  const skipped = new Set(nodesIn(aggregated, "ColumnRef"));
  return [...nodesIn(clauses, "ColumnRef")].filter((node) => !skipped.has(node));
}

/** A column that cannot be grouped is grouped by its text, so it has to be read back from that. */
function readThroughText(reference: Reference, alias: string, uses: ColumnRef[], guard: Guard): ColumnRef[] {
  const { source, edits, survey } = guard;
  const { level } = reference;
  const columns = [...reference.columns].map(([name, column]) => ({ column, ...expressionFor(alias, name, column) }));
  const ungroupable = columns.filter(({ read, grouped }) => read !== grouped);
  const targets = level.select.targetList?.map((item) => nodeAs(nodeAs(item, "ResTarget")?.val, "ColumnRef")) ?? [];
  const isAlone = level.tables.length + level.others.length === 1;

  const rewritten: ColumnRef[] = [];
  for (const { node } of survey
    .all("ColumnRef")
    .filter((found) => found.level === level && uses.includes(found.node))) {
    const expands =
      ungroupable.length > 0 &&
      targets.includes(node) &&
      isStarOf(reference, node) &&
      (isAlone || columnName(node).table);
    const replacements = expands ? columns : ungroupable.filter(({ column }) => column === columnOf(reference, node));
    if (replacements.length === 0) continue;
    const from = source.indexAt(node.location);
    edits.replace(
      from,
      source.afterName(from, node.fields?.length ?? 1),
      replacements.map(({ read }) => read).join(", "),
    );
    rewritten.push(node);
  }
  return rewritten;
}

function expressionFor(alias: string, name: string, { type }: Column): { grouped: string; read: string } {
  const plain = `${quoteIdentifier(alias)}.${quoteIdentifier(name)}`;
  return UNGROUPABLE.test(type)
    ? { grouped: `${plain}::text`, read: `(${plain}::text::${type})` }
    : { grouped: plain, read: plain };
}

function isStarOf(reference: Reference, node: ColumnRef): boolean {
  const { column, table = reference.name } = columnName(node);
  return column === "" && table === reference.name;
}

/** `GROUP BY (a, b)` means `GROUP BY a, b`. */
function rowMembers(item: Node): Node[] {
  const row = nodeAs(item, "RowExpr");
  return row?.row_format === "COERCE_IMPLICIT_CAST" ? (row.args ?? []).flatMap(rowMembers) : [item];
}

/** An item can name a column, or a result by its number or its name. */
function groupedColumn(item: Node, reference: Reference): Column | undefined {
  const node = nodeAs(item, "ColumnRef");
  const direct = columnOf(reference, node);
  if (direct) return direct;

  const targets = (reference.level.select.targetList ?? []).flatMap((target) => {
    const { name, val } = nodeAs(target, "ResTarget") ?? {};
    const value = nodeAs(val, "ColumnRef");
    if (!value || !isStarOf(reference, value)) return [{ name, column: columnOf(reference, value) }];
    return [...reference.columns].map(([name, column]) => ({ name, column }));
  });
  if (node?.fields?.length === 1) return targets.find(({ name }) => name === columnName(node).column)?.column;
  return targets[(nodeAs(item, "A_Const")?.ival?.ival ?? 0) - 1]?.column;
}
