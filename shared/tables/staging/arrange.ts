import type { JoinExpr, Node, SelectStmt } from "libpg-query";
import { targetsOf } from "../paging/clauses.ts";
import { nodeAs, nodesIn, partsOf, termsOf } from "../sql/tree.ts";
import { allOf, column, fenced, names, onlyWhen, selectOf, subquery, TRUE, ZERO } from "./nodes.ts";
import { aiFunctionOf, hasAiCall } from "./operators.ts";
import { ownCalls } from "./shape.ts";

/*
 * Postgres tests a condition as early as it can, which for one that needs a model is too early. These rewrites keep a
 * query's meaning, and have it reach each ai_ call for as few rows as they can. They change the tree in place.
 */

const LAST = "askgate last";

export function arrange(top: SelectStmt): void {
  const tree = { SelectStmt: top };
  const selects = [...nodesIn(tree, "SelectStmt")].flatMap(withBranches);
  const laterals = [...nodesIn(tree, "RangeSubselect")].filter(({ lateral }) => lateral);
  const correlated = new Set(
    [...nodesIn([[...nodesIn(tree, "SubLink")], laterals], "SelectStmt")].flatMap(withBranches),
  );

  // Each run must draw the same sample.
  for (const sample of nodesIn(tree, "RangeTableSample")) sample.repeatable ??= ZERO;
  for (const { boolop, args = [] } of [...nodesIn(tree, "BoolExpr")]) {
    if (boolop !== "NOT_EXPR") plainFirst(boolop, args);
  }
  for (const when of [...nodesIn(tree, "CaseExpr")].flatMap(({ arg, args }) => (arg ? [] : (args ?? [])))) {
    const branch = nodeAs(when, "CaseWhen");
    if (branch?.expr) branch.expr = asTest(branch.expr);
  }
  for (const call of [...nodesIn(tree, "FuncCall")]) call.agg_filter &&= asTest(call.agg_filter);
  // Inner ones first, since an outer one may copy them.
  for (const select of selects.reverse()) {
    judgeLast(select, correlated.has(select));
    clusterAllRows(select);
  }
}

function withBranches(select: SelectStmt): SelectStmt[] {
  return [select, ...[select.larg, select.rarg].flatMap((branch) => (branch ? withBranches(branch) : []))];
}

function plainFirst(boolop: unknown, args: Node[]): void {
  const flat = args.flatMap(function members(arg): Node[] {
    const inner = nodeAs(arg, "BoolExpr");
    return inner && inner.boolop === boolop ? (inner.args ?? []).flatMap(members) : [arg];
  });
  args.splice(0, args.length, ...flat.filter((arg) => !hasAiCall(arg)), ...flat.filter(hasAiCall));
}

/** For a place where NULL counts as false. There, AND need not go on after a NULL. */
function asTest(condition: Node): Node {
  const { boolop, args = [] } = nodeAs(condition, "BoolExpr") ?? {};
  if (!hasAiCall(condition) || !boolop || boolop === "NOT_EXPR") return condition;
  if (boolop === "OR_EXPR") return { BoolExpr: { boolop, args: args.map(asTest) } };
  return onlyWhen(allOf(args.filter((arg) => !hasAiCall(arg))), inTurn(args.filter(hasAiCall)));
}

function inTurn(terms: Node[]): Node {
  return terms.map(asTest).reduceRight((rest, term) => onlyWhen(term, rest));
}

/**
 * Tests the conditions that need a model after every join and every plain condition of their SELECT. They are made to
 * depend on an outer join with one empty row, which the planner cannot do before the whole of its left side.
 */
function judgeLast(select: SelectStmt, isCorrelated: boolean): void {
  const { fromClause = [], whereClause, havingClause, groupClause, targetList } = select;
  const fromJoins = fromClause.flatMap((item) =>
    takeJudged(item, { canLift: !isCorrelated, seesAll: fromClause.length === 1 }),
  );
  const terms = termsOf(whereClause);
  const judged = [...fromJoins, ...terms.filter(hasAiCall)];
  // An expression that is grouped by has to stay as it is.
  const mayBeGrouped = [...nodesIn([groupClause, targetList], "BoolExpr")].some(hasAiCall);
  if (havingClause && !mayBeGrouped) select.havingClause = asTest(havingClause);
  if (judged.length === 0) return;
  if (fromClause.length === 0 && whereClause) {
    select.whereClause = asTest(whereClause);
    return;
  }

  const plain = allOf(terms.filter((term) => !hasAiCall(term)));
  const join = (jointype: JoinExpr["jointype"], larg: Node, rarg: Node, quals?: Node): Node => ({
    JoinExpr: { jointype, larg, rarg, quals },
  });
  const all = fromClause.reduce((left, right) => join("JOIN_INNER", left, right));
  const passed = plain ? join("JOIN_INNER", all, subquery(selectOf({}), "askgate plain"), plain) : all;
  select.fromClause = [join("JOIN_LEFT", passed, subquery(fenced(selectOf({})), LAST), TRUE)];
  const last: Node = { TypeCast: { arg: column(LAST), typeName: { names: names("text"), typemod: -1 } } };
  select.whereClause = onlyWhen({ NullTest: { arg: last, nulltesttype: "IS_NOT_NULL" } }, inTurn(judged));
}

/** `canLift`: a condition means the same in WHERE. `seesAll`: the join has every name in sight that WHERE has. */
interface Place {
  canLift: boolean;
  seesAll: boolean;
}

/** Takes out of the ON clauses the terms that need a model and can wait for WHERE. The others go last in their ON. */
function takeJudged(item: Node | undefined, { canLift, seesAll }: Place): Node[] {
  const join = nodeAs(item, "JoinExpr");
  if (!join) return [];
  const { jointype, larg, rarg, quals, alias } = join;
  const isInner = jointype === "JOIN_INNER";
  const below = (isKept: boolean): Place => ({ canLift: canLift && !alias && isKept, seesAll: false });
  const taken = [
    ...takeJudged(larg, below(isInner || jointype === "JOIN_LEFT")),
    ...takeJudged(rarg, below(isInner || jointype === "JOIN_RIGHT")),
  ];
  if (!hasAiCall(quals)) return taken;

  const plain = termsOf(quals).filter((term) => !hasAiCall(term));
  const judged = termsOf(quals).filter(hasAiCall);
  const isQualified = [...nodesIn(judged, "ColumnRef")].every(({ fields = [] }) => fields.length > 1);
  if (below(isInner).canLift && (seesAll || isQualified)) {
    join.quals = allOf(plain) ?? TRUE;
    return [...taken, ...judged];
  }
  // The originals stay outside the CASE, where they can drive the join. A draw must not be made twice.
  const copies = structuredClone(plain.filter((term) => !drawsAtRandom(term)));
  join.quals = allOf([...plain, onlyWhen(allOf(copies), inTurn(judged))]);
  return taken;
}

function drawsAtRandom(tree: Node): boolean {
  return [...nodesIn(tree, "FuncCall")].some(({ funcname }) =>
    /random|shuffle|sample|uuidv/.test(partsOf(funcname).join(".")),
  );
}

/** Themes are found among all the rows of their SELECT, even if a LIMIT or an outer condition wants few of them. */
function clusterAllRows(select: SelectStmt): void {
  const clusters = (tree: unknown): boolean => ownCalls(tree).some((call) => aiFunctionOf(call) === "ai_cluster");
  const { op, targetList, whereClause, groupClause, havingClause, sortClause = [], distinctClause } = select;
  if (op !== "SETOP_NONE" || !clusters([targetList, whereClause, groupClause, havingClause, sortClause])) return;
  Object.assign(select, fenced(select));
  if (distinctClause) return;
  // A count over all rows is the same for each, so it changes no order.
  const counts = targetsOf(select)
    .filter((target) => clusters(target) && !ownCalls(target).some(({ over }) => over))
    .map(({ val }): Node => {
      const args = [structuredClone(val) as Node];
      const count = {
        funcname: names("count"),
        args,
        over: { frameOptions: DEFAULT_FRAME },
        funcformat: "COERCE_EXPLICIT_CALL" as const,
      };
      return {
        SortBy: { node: { FuncCall: count }, sortby_dir: "SORTBY_DEFAULT", sortby_nulls: "SORTBY_NULLS_DEFAULT" },
      };
    });
  if (counts.length > 0) select.sortClause = [...sortClause, ...counts];
}

/** How the parser writes `OVER ()`. */
const DEFAULT_FRAME = 1058;

/** Makes a division by zero give NULL. Only for a run that lists texts, whose counts are not yet the true ones. */
export function forgiveDivision(top: SelectStmt): void {
  for (const division of [...nodesIn(top, "A_Expr")]) {
    if (division.kind !== "AEXPR_OP" || !/^[/%]$/.test(partsOf(division.name).join("."))) continue;
    division.rexpr = { A_Expr: { kind: "AEXPR_NULLIF", name: names("="), lexpr: division.rexpr, rexpr: ZERO } };
  }
}
