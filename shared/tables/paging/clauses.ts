import type { Node, ResTarget, SelectStmt, SortBy } from "libpg-query";
import type { Source } from "../sql/source.ts";
import { nodeAs, partsOf, startOf } from "../sql/tree.ts";

/* The parser says where a node starts, but not where it ends, so the ends of clauses are found in the tokens. */

const CLAUSE_WORDS = new Set([
  "from",
  "where",
  "group",
  "having",
  "window",
  "order",
  "limit",
  "offset",
  "fetch",
  "union",
  "intersect",
  "except",
]);

/** The index of the token that follows the item of a list which starts at token `from`. */
export function clauseEnd(source: Source, from: number): number {
  let depth = 0;
  for (let at = from; at < source.tokens.length; at++) {
    const text = source.textAt(at) ?? "";
    if (text === "(" || text === "[") depth++;
    if (text === ")" || text === "]") depth--;
    if (depth < 0 || (depth === 0 && (text === "," || text === ";" || startsClause(source, at)))) return at;
  }
  return source.tokens.length;
}

function startsClause(source: Source, at: number): boolean {
  const [earlier, before, word = ""] = [at - 2, at - 1, at].map((index) => source.textAt(index));
  if (!CLAUSE_WORDS.has(word) || before === "." || before === "as") return false;
  if (word === "from") return !(before === "distinct" && (earlier === "is" || earlier === "not"));
  return !(word === "group" && before === "within");
}

/** The tokens that an ORDER BY spans, and the text of each expression in it. */
export function sortItems(source: Source, sorts: SortBy[]): { start: number; end: number; items: string[] } {
  const first = source.indexAt(startOf(sorts[0]));
  const start = source.tokens.findLastIndex(
    ({ text }, at) => at < first && text === "order" && source.textAt(at + 1) === "by",
  );
  let end = start + 1;
  const items = sorts.map(({ sortby_dir: direction, sortby_nulls: nulls }) => {
    const from = end + 1;
    end = clauseEnd(source, from);
    const directionWords = direction === "SORTBY_DEFAULT" ? 0 : direction === "SORTBY_USING" ? 2 : 1;
    const last = end - directionWords - (nulls === "SORTBY_NULLS_DEFAULT" ? 0 : 2);
    return source.slice(source.startAt(from), source.startAt(last));
  });
  return { start, end, items };
}

/** The select list that names a query's columns. */
export function targetsOf(select: SelectStmt): ResTarget[] {
  return select.larg
    ? targetsOf(select.larg)
    : (select.targetList ?? []).flatMap((node) => nodeAs(node, "ResTarget") ?? []);
}

/** The name that Postgres gives a column of the result, where that is a name which ORDER BY can use. */
export function outputName({ name, val }: ResTarget): string | undefined {
  return name ?? impliedName(val);
}

function impliedName(node: Node | undefined): string | undefined {
  if (!node) return undefined;
  const path = nodeAs(node, "ColumnRef")?.fields ?? nodeAs(node, "FuncCall")?.funcname;
  if (path) return partsOf(path).at(-1);
  const indirection = nodeAs(node, "A_Indirection");
  if (indirection) return partsOf(indirection.indirection).findLast(Boolean) ?? impliedName(indirection.arg);
  const cast = nodeAs(node, "TypeCast");
  if (cast) return impliedName(cast.arg) ?? partsOf(cast.typeName?.names).at(-1);
  const link = nodeAs(node, "SubLink");
  const subquery = link?.subLinkType === "EXPR_SUBLINK" && nodeAs(link.subselect, "SelectStmt");
  if (subquery) return outputName(targetsOf(subquery)[0] ?? {});
  if (nodeAs(node, "CoalesceExpr")) return "coalesce";
  const extreme = nodeAs(node, "MinMaxExpr");
  if (extreme) return extreme.op === "IS_LEAST" ? "least" : "greatest";
  if (nodeAs(node, "A_Expr")?.kind === "AEXPR_NULLIF") return "nullif";
  return impliedName(nodeAs(node, "CollateClause")?.arg ?? nodeAs(node, "CaseExpr")?.defresult);
}
