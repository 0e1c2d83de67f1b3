import type { FuncCall, SelectStmt } from "libpg-query";
import { GateError } from "../../core/errors.ts";
import { quoteIdentifier } from "../names.ts";
import { type SurveyedRead, surveyRead } from "../sql/survey.ts";
import { canonical, nodeAs, nodesIn, partsOf } from "../sql/tree.ts";
import { arrange } from "./arrange.ts";
import { inlineCtes } from "./inline-ctes.ts";
import { names, ZERO } from "./nodes.ts";
import { aiFunctionOf, type Calls, type Operator } from "./operators.ts";
import { ownCalls, selectsIn } from "./shape.ts";
import { sortFirst } from "./sort-first.ts";

/** A text of the caller's query, as written or rewritten. */
export interface Form {
  read: SurveyedRead;
  calls: Calls;
}

/** With either of the last two, a run only lists texts, and its rows mean nothing. */
export interface Variant {
  sortsFirst?: boolean;
  /** A division by zero gives NULL, since counts are not yet the true ones. */
  forgives?: boolean;
  /** The ids of the operators that are to meet every row, whatever would end the reading early. */
  widens?: number[];
}

/** In a rewritten text, a call's second argument is its operator's id. */
function idOf({ args }: FuncCall): number {
  return Number(nodeAs(args?.[1], "A_Const")?.sval?.sval);
}

export async function formOf(
  written: Form,
  operators: Operator[],
  { sortsFirst, forgives, widens }: Variant,
): Promise<Form> {
  const byLocation = new Map([...written.calls].map(([{ location }, operator]) => [location, operator]));
  let select: SelectStmt = structuredClone(written.read.select);
  for (const call of [...nodesIn(select, "FuncCall")].filter(aiFunctionOf)) {
    call.args?.splice(1, 1, { A_Const: { sval: { sval: String(byLocation.get(call.location)?.id) } } });
  }
  const unchanged = canonical(select);
  inlineCtes(select);
  if (sortsFirst) select = sortFirst(select);
  if (widens) widen(select, widens, operators);
  arrange(select);
  if (forgives) forgiveDivision(select);
  if (canonical(select) === unchanged) return written;

  const read = await reparsed(select);
  const calls = read.survey.all("FuncCall").flatMap(({ node }) => {
    const operator = aiFunctionOf(node) && operators[idOf(node)];
    return operator ? [[node, operator] as const] : [];
  });
  return { read, calls: new Map(calls) };
}

/** An OFFSET past the end makes a SELECT compute every row and give none, so that nothing above it can stop it. */
function widen(top: SelectStmt, ids: number[], operators: Operator[]): void {
  const isMeant = (call: FuncCall): boolean => aiFunctionOf(call) !== undefined && ids.includes(idOf(call));
  const clusters = (call: FuncCall): boolean => isMeant(call) && operators[idOf(call)]?.asked.name === "ai_cluster";
  for (const select of selectsIn(top)) {
    const { whereClause, fromClause, targetList, groupClause, havingClause, sortClause } = select;
    const chooses = whereClause && [...nodesIn([whereClause, fromClause], "FuncCall")].some(isMeant);
    if (select === top || chooses || ownCalls([targetList, groupClause, havingClause, sortClause]).some(clusters)) {
      const limitOffset = { A_Const: { ival: { ival: 2 ** 31 - 1 } } };
      Object.assign(select, { limitOffset, limitCount: undefined, limitOption: "LIMIT_OPTION_COUNT" });
    }
  }
}

function forgiveDivision(top: SelectStmt): void {
  for (const division of [...nodesIn(top, "A_Expr")]) {
    if (division.kind !== "AEXPR_OP" || !/^[/%]$/.test(partsOf(division.name).join("."))) continue;
    division.rexpr = { A_Expr: { kind: "AEXPR_NULLIF", name: names("="), lexpr: division.rexpr, rexpr: ZERO } };
  }
}

/** The deparser's text counts only if it says exactly what the tree does. */
async function reparsed(select: SelectStmt): Promise<SurveyedRead> {
  const { deparseSync } = await import("pgsql-deparser");
  const quoted = structuredClone(select);
  // It leaves these without their quotes.
  for (const cte of nodesIn(quoted, "CommonTableExpr")) cte.ctename = quoteIdentifier(cte.ctename ?? "");
  const read = await Promise.resolve()
    .then(() => surveyRead(deparseSync({ SelectStmt: quoted } as never, { pretty: false })))
    .catch(() => undefined);
  if (read && canonical(read.select) === canonical(select)) return read;
  throw new GateError(
    "refused",
    "This query has syntax that cannot be staged, such as GROUP BY DISTINCT, AT LOCAL or JSON_QUERY. Write that part another way.",
  );
}
