import type { FuncCall, SelectStmt } from "libpg-query";
import { type Found, levelsFrom, type SurveyedRead } from "../sql/survey.ts";
import { nodeAs, nodesIn } from "../sql/tree.ts";
import type { Calls, Operator } from "./operators.ts";
import { isAggregate, ownCalls, passesRows, resolved } from "./shape.ts";
import { sortsBeforeJudging } from "./sort-first.ts";

/**
 * Numbers the operators, so that each comes after those that decide which texts it gets. Those of one stage do not
 * depend on each other, and can share a request.
 */
export function stagesOf(select: SelectStmt, calls: Calls): Map<Operator, number> {
  const stages = new Map<Operator, number>();

  /** Each of these gives the first stage that may use the tree's value. */
  function inTurn(trees: unknown[], start: number): number {
    return trees.reduce<number>((stage, tree) => visit(tree, stage), start);
  }

  function visitSelect(level: SelectStmt, start: number): number {
    const { withClause, fromClause = [], whereClause, groupClause, havingClause, sortClause, targetList } = level;
    const aggregates = ownCalls([targetList, havingClause, sortClause]).filter(isAggregate);
    const grouping = [resolved(groupClause, level), aggregates.map((call) => ({ FuncCall: call }))];
    const { larg, rarg, valuesLists, windowClause, distinctClause, limitCount, limitOffset } = level;
    const branches = [larg, rarg].map((branch) => branch && { SelectStmt: branch });
    const order = [resolved(sortClause, level), resolved(distinctClause, level), windowClause];
    const input = [...(withClause?.ctes ?? []), [limitCount, limitOffset], branches, ...fromClause, whereClause];
    return inTurn([...input, grouping, havingClause, order, [targetList, valuesLists]], start);
  }

  function visitCall(call: FuncCall, start: number): number {
    const ready = inTurn([call.agg_filter, [call.args, call.agg_order, call.over]], start);
    const operator = calls.get(call);
    if (!operator) return ready;
    const stage = stages.get(operator) ?? ready;
    stages.set(operator, stage);
    return Math.max(ready, stage + 1);
  }

  function visit(tree: unknown, start: number): number {
    if (typeof tree !== "object" || tree === null) return start;
    const ends = Object.entries(tree).map(([kind, node]) => {
      if (kind === "SelectStmt") return visitSelect(node, start);
      if (kind === "FuncCall") return visitCall(node, start);
      if (kind === "BoolExpr" || kind === "CoalesceExpr") return inTurn(node.args, start);
      if (kind === "CaseExpr") return inTurn([node.arg, ...node.args, node.defresult], start);
      if (kind === "CaseWhen") return inTurn([node.expr, node.result], start);
      if (kind === "JoinExpr") return inTurn([node.larg, node.rarg, node.quals], start);
      return visit(node, start);
    });
    return ends.reduce((last, end) => Math.max(last, end), start);
  }

  visitSelect(select, 0);
  return stages;
}

/** What can end an operator's work before its last text. A large or computed LIMIT counts as no more than `max_rows`. */
export type Stop = { by: "limit"; rows: number } | { by: "max_rows" };

const MAX_LIMIT = 1_000;

/** The calls whose values may decide which rows there are. Any other is computed only for the rows that are returned. */
function choosingCalls(
  { select: top, survey }: SurveyedRead,
  calls: Calls,
): (Found<FuncCall> & { operator: Operator })[] {
  const inResult = new Set(ownCalls(top.targetList));
  for (const call of nodesIn(resolved(top.sortClause, top), "FuncCall")) inResult.delete(call);
  return survey.all("FuncCall").flatMap((found) => {
    const operator = calls.get(found.node);
    return operator && !inResult.has(found.node) ? { ...found, operator } : [];
  });
}

export function choosersOf(read: SurveyedRead, calls: Calls): Set<Operator> {
  return new Set(choosingCalls(read, calls).map(({ operator }) => operator));
}

/** For the operators that choose rows, and need go no further once there are enough. */
export function stopsOf(read: SurveyedRead, calls: Calls): Map<Operator, Stop> {
  const stops = new Map<Operator, Stop>();
  for (const { operator, ...found } of choosingCalls(read, calls)) {
    const stop = operator.asked.name !== "ai_cluster" && stopAbove(found, read.select);
    if (stop) stops.set(operator, stop);
  }
  return stops;
}

function stopAbove({ node, level }: Found<FuncCall>, top: SelectStmt): Stop | undefined {
  const { whereClause, fromClause } = level.select;
  const isCondition = [...nodesIn([whereClause, fromClause], "FuncCall")].includes(node);
  for (const { select } of levelsFrom(level)) {
    if (!passesRows(select) || (select.sortClause && !(select === top && sortsBeforeJudging(top)))) return undefined;
    // A result is computed only as far as its own LIMIT anyway.
    if (!select.limitCount || (!isCondition && select === level.select)) continue;
    const rows = nodeAs(select.limitCount, "A_Const")?.ival?.ival ?? Infinity;
    return rows <= MAX_LIMIT ? { by: "limit", rows } : { by: "max_rows" };
  }
  return { by: "max_rows" };
}
