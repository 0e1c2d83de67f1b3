import type { Node, SelectStmt } from "libpg-query";
import { termsOf } from "../sql/tree.ts";

/* Makes nodes just as the parser does, so that a rewritten tree can be compared with the parse of its text. */

export const ZERO: Node = { A_Const: { ival: {} } };
export const TRUE: Node = { A_Const: { boolval: { boolval: true } } };

export function names(...parts: string[]): Node[] {
  return parts.map((sval) => ({ String: { sval } }));
}

export function column(name: string): Node {
  return { ColumnRef: { fields: names(name) } };
}

export function selectOf(clauses: SelectStmt): SelectStmt {
  return { limitOption: "LIMIT_OPTION_DEFAULT", op: "SETOP_NONE", ...clauses };
}

/** The planner neither merges such a SELECT with another, nor moves a condition into it. */
export function fenced(select: SelectStmt): SelectStmt {
  return select.limitOffset || select.limitCount
    ? select
    : { ...select, limitOffset: ZERO, limitOption: "LIMIT_OPTION_COUNT" };
}

export function subquery(select: SelectStmt, aliasname: string): Node {
  return { RangeSubselect: { subquery: { SelectStmt: select }, alias: { aliasname } } };
}

export function allOf(conditions: Node[]): Node | undefined {
  const args = conditions.flatMap(termsOf);
  return args.length > 1 ? { BoolExpr: { boolop: "AND_EXPR", args } } : args[0];
}

/** Only CASE makes Postgres evaluate one thing before another. */
export function onlyWhen(condition: Node | undefined, result: Node): Node {
  return condition ? { CaseExpr: { args: [{ CaseWhen: { expr: condition, result } }] } } : result;
}
