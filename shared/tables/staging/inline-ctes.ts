import type { Node, SelectStmt } from "libpg-query";
import { nodeAs, nodesIn } from "../sql/tree.ts";
import { hasAiCall } from "./operators.ts";

/**
 * Postgres computes a WITH query with a look-up in it whole, but moves plain conditions into a subquery. This is for
 * the last ones, where only the main FROM reads them, so that no name in them can come to mean something else.
 */
export function inlineCtes(select: SelectStmt): void {
  const { ctes = [], recursive } = select.withClause ?? {};
  const { ctename, ctequery, ctematerialized, aliascolnames } = nodeAs(ctes.at(-1), "CommonTableExpr") ?? {};
  if (recursive || ctematerialized === "CTEMaterializeAlways" || !hasAiCall(ctequery)) return;
  const uses = [...nodesIn(select, "RangeVar")].filter(({ schemaname, relname }) => !schemaname && relname === ctename);
  const itemsIn = (item: Node | undefined): Node[] => {
    const join = nodeAs(item, "JoinExpr");
    return join ? [...itemsIn(join.larg), ...itemsIn(join.rarg)] : item ? [item] : [];
  };
  const [use] = uses;
  const item = select.fromClause?.flatMap(itemsIn).find((one) => nodeAs(one, "RangeVar") === use);
  if (!use || !item || uses.length > 1 || (aliascolnames && use.alias?.colnames)) return;
  const alias = { aliasname: use.alias?.aliasname ?? ctename, colnames: use.alias?.colnames ?? aliascolnames };
  Reflect.deleteProperty(item, "RangeVar");
  Object.assign(item, { RangeSubselect: { subquery: ctequery, alias } });
  ctes.pop();
  if (ctes.length === 0) select.withClause = undefined;
  inlineCtes(select);
}
