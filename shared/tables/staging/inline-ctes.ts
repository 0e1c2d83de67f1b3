import type { CommonTableExpr, Node, SelectStmt } from "libpg-query";
import { type NodeOf, nodeAs, nodesIn } from "../sql/tree.ts";
import { hasAiCall } from "./operators.ts";

/**
 * Postgres computes a WITH query with a look-up in it whole, but moves plain conditions into a subquery. So one that a
 * single FROM reads becomes a subquery there.
 */
export function inlineCtes(select: SelectStmt): void {
  const { ctes = [], recursive } = select.withClause ?? {};
  if (recursive) return;
  for (const node of [...ctes]) {
    const cte = nodeAs(node, "CommonTableExpr") ?? {};
    const { ctename, ctequery, aliascolnames, ctematerialized } = cte;
    const [use, another] = usesOf(ctename, select);
    if (!use || another || ctematerialized === "CTEMaterializeAlways" || !hasAiCall(ctequery)) continue;
    const later = ctes
      .slice(ctes.indexOf(node) + 1)
      .map((one) => nodeAs(nodeAs(one, "CommonTableExpr")?.ctequery, "SelectStmt"));
    const item = [...later, select].flatMap(fromItemsOf).find((one) => nodeAs(one, "RangeVar") === use);
    if (!item || (aliascolnames && use.alias?.colnames) || mayChangeMeaning(cte, select)) continue;

    const alias = { aliasname: use.alias?.aliasname ?? ctename, colnames: use.alias?.colnames ?? aliascolnames };
    Reflect.deleteProperty(item, "RangeVar");
    Object.assign(item, { RangeSubselect: { subquery: ctequery, alias } });
    ctes.splice(ctes.indexOf(node), 1);
  }
  if (ctes.length === 0) select.withClause = undefined;
}

function usesOf(name: string | undefined, tree: unknown): NodeOf<"RangeVar">[] {
  return [...nodesIn(tree, "RangeVar")].filter(({ schemaname, relname }) => !schemaname && relname === name);
}

/** Whether a WITH query that it does not see now could take the place of a name in it, or has its own name. */
function mayChangeMeaning(cte: CommonTableExpr, select: SelectStmt): boolean {
  const own = select.withClause?.ctes?.map((node) => nodeAs(node, "CommonTableExpr")) ?? [];
  const seen = own.slice(0, own.indexOf(cte));
  const others = [...nodesIn(select, "CommonTableExpr")].filter((other) => !seen.includes(other));
  return others.some(
    (other) => usesOf(other.ctename, cte).length > 0 || (other !== cte && other.ctename === cte.ctename),
  );
}

/** Those that are read once: in its FROM, and in that of its subqueries there. */
function fromItemsOf(select: SelectStmt | undefined): Node[] {
  return (select?.fromClause ?? []).flatMap(function itemsIn(item: Node | undefined): Node[] {
    const [join, inner] = [nodeAs(item, "JoinExpr"), nodeAs(item, "RangeSubselect")];
    if (join) return [...itemsIn(join.larg), ...itemsIn(join.rarg)];
    if (inner) return inner.lateral ? [] : fromItemsOf(nodeAs(inner.subquery, "SelectStmt"));
    return item ? [item] : [];
  });
}
