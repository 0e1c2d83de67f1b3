import type { A_Expr, Node } from "libpg-query";
import { listIn } from "../guard/pushdown.ts";
import { ownersOf, type Reference } from "../guard/resolve.ts";
import type { Policy } from "../rules/policy.ts";
import type { Found, Survey } from "../sql/survey.ts";
import { columnName, nodeAs, partsOf } from "../sql/tree.ts";
import { type ValueColumn, valueColumns } from "../values/columns.ts";
import type { VisibleTable } from "../visible.ts";

/** A query, with what its names were found to mean. */
export interface Resolved {
  policy: Policy;
  survey: Survey;
  references: Reference[];
}

/** A place where the query looks for texts in a column. */
export interface Search {
  table: VisibleTable;
  column: ValueColumn;
  /** What the column goes through first. */
  fold?: "lower" | "upper";
  operator: "=" | "~~" | "~~*";
  texts: string[];
}

/** Each `=`, `IN`, `ANY`, `LIKE` and `ILIKE` between texts and a column whose values may be suggested. */
export function searchesIn(resolved: Resolved): Search[] {
  return resolved.survey.all("A_Expr").flatMap((found) => {
    const { kind = "", name, lexpr, rexpr } = found.node;
    const operator = (["=", "~~", "~~*"] as const).find((known) => known === partsOf(name).join("."));
    if (!operator || !/^AEXPR_(OP|OP_ANY|IN|I?LIKE)$/.test(kind)) return [];
    const list = listIn(found.node);
    const isAny = kind === "AEXPR_OP_ANY";
    const isReversed = operator === "=" && textOf(lexpr) !== undefined;
    if (isAny && !isReversed && !list) return [];
    const texts = (isReversed ? [lexpr] : (list ?? [rexpr])).flatMap((node) => textOf(node) ?? []);
    const target = texts.length > 0 && targetOf(isReversed ? rexpr : lexpr, found, resolved);
    return target && target.column.isArray === (isAny && isReversed) ? { ...target, operator, texts } : [];
  });
}

function textOf(node: Node | undefined): string | undefined {
  const text = nodeAs(nodeAs(node, "TypeCast")?.arg ?? node, "A_Const")?.sval;
  return text && (text.sval ?? "");
}

function targetOf(
  side: Node | undefined,
  { level }: Found<A_Expr>,
  { policy, references }: Resolved,
): Pick<Search, "table" | "column" | "fold"> | undefined {
  const call = nodeAs(side, "FuncCall");
  const fold = (["lower", "upper"] as const).find((name) => name === partsOf(call?.funcname).at(-1));
  const node = nodeAs(fold ? call?.args?.[0] : side, "ColumnRef");
  if (!node) return undefined;
  const { column: name } = columnName(node);
  const [owner, ...others] = ownersOf({ node, level }, references).filter(({ columns }) => columns.has(name));
  if (!owner || others.some(({ table }) => table !== owner.table)) return undefined;
  const column = valueColumns(owner.table, policy).find(({ number }) => number === owner.columns.get(name)?.number);
  return column && column.holds !== "json" ? { table: owner.table, column, fold } : undefined;
}
