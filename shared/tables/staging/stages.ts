import type { FuncCall, SelectStmt } from "libpg-query";
import { levelsFrom, type SurveyedRead } from "../sql/survey.ts";
import { nodeAs, nodesIn } from "../sql/tree.ts";
import { type Calls, hasAiCall, type Operator } from "./operators.ts";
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

/** What can end an operator's work before its last text: a LIMIT, with its count if that is plain, or `max_rows`. */
export type Stop = { by: "limit" | "max_rows"; rows?: number };

/** For the operators that choose rows, and need go no further once there are enough. */
export function stopsOf({ select: top, survey }: SurveyedRead, calls: Calls): Map<Operator, Stop> {
  const stops = new Map<Operator, Stop>();
  const needed = new Set<Operator>();
  for (const { node, level } of survey.all("FuncCall")) {
    const operator = calls.get(node);
    if (!operator || operator.asked.name === "ai_cluster") continue;
    const { whereClause, fromClause, sortClause } = level.select;
    const chooses = [...nodesIn([whereClause, fromClause], "FuncCall")].includes(node);
    // A result is computed only for the rows that are returned, unless another SELECT may choose by it.
    if (!chooses && level.select === top && !hasAiCall(resolved(sortClause, top))) continue;
    let stop: Stop | undefined;
    for (const { select } of levelsFrom(level)) {
      const readsAll = !passesRows(select) || (select.sortClause && !(select === top && sortsBeforeJudging(top)));
      if (readsAll) break;
      const limit = select.limitCount && nodeAs(select.limitCount, "A_Const");
      if (select.limitCount && !limit?.isnull && (chooses || select !== level.select)) {
        stop = { by: "limit", rows: limit?.ival?.ival };
        break;
      }
      if (select === top) stop = { by: "max_rows" };
    }
    if (stop) stops.set(operator, stop);
    else needed.add(operator);
  }
  for (const operator of needed) if (stops.get(operator)?.by !== "limit") stops.delete(operator);
  return stops;
}
