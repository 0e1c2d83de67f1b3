import type { SelectStmt } from "libpg-query";
import type { Caller } from "../../access/caller.ts";
import { GateError } from "../../core/errors.ts";
import type { TableSource } from "../policy-store.ts";
import { type ReadResult, readRows } from "../query/read.ts";
import type { Window } from "../query/rows.ts";
import { type SurveyedRead, surveyRead } from "../sql/survey.ts";
import { canonical, nodeAs, nodesIn } from "../sql/tree.ts";
import { arrange, forgiveDivision } from "./arrange.ts";
import { inlineCtes } from "./inline-ctes.ts";
import {
  asLookups,
  asTypes,
  type LogLimits,
  type Lookup,
  type Miss,
  missesIn,
  parameterOf,
  READ_LOG,
  startLog,
} from "./lookup.ts";
import { aiFunctionOf, type Calls, callsIn, type Operator } from "./operators.ts";
import { sortFirst, sortsBeforeJudging } from "./sort-first.ts";
import { type Stop, stagesOf, stopsOf } from "./stages.ts";

export interface Run {
  /** The true answer, unless something missed. */
  result: ReadResult;
  misses: Miss[];
  /** It is the answer if the texts that missed stay NULL. */
  isExact: boolean;
}

/** A form of the caller's query. */
interface Form {
  read: SurveyedRead;
  calls: Calls;
}

/** A caller's query with `ai_` calls, which is run again and again until every look-up in it finds its answer. */
export class StagedQuery {
  readonly operators: Operator[];
  readonly stages: Map<Operator, number>;
  readonly stops: Map<Operator, Stop>;
  readonly #written: Form;
  readonly #forms = new Map<string, Promise<Form>>();
  #sortsFirst: boolean;

  static async of(source: TableSource, caller: Caller, sql: string, window: Window): Promise<StagedQuery> {
    return new StagedQuery(source, caller, sql, window, await surveyRead(sql));
  }

  private constructor(
    private readonly source: TableSource,
    private readonly caller: Caller,
    private readonly sql: string,
    private readonly window: Window,
    read: SurveyedRead,
  ) {
    const calls = callsIn(read);
    this.#written = { read, calls };
    this.operators = [...new Set(calls.values())];
    this.stages = stagesOf(read.select, calls);
    this.stops = stopsOf(read, calls);
    this.#sortsFirst = sortsBeforeJudging(read.select);
  }

  /** A recursive query finds its texts a step at a time. */
  get isRecursive(): boolean {
    return this.#written.read.survey.levels.some(({ select }) => select.withClause?.recursive);
  }

  /**
   * `lookups` are by operator. A query can fail just because answers are missing, as when it divides by a count of
   * matches, so its error counts only if no more forgiving run finds a miss.
   */
  async run(lookups: Lookup[], limits: LogLimits): Promise<Run> {
    const run = await this.#attempt(this.#sortsFirst ? "sorted" : "arranged", lookups, limits);
    if (!(run instanceof GateError)) return run;
    if (this.#sortsFirst) {
      // That form computes its results for rows that it then drops.
      this.#sortsFirst = false;
      return this.run(lookups, limits);
    }
    for (const some of this.operators.length > 0 ? [lookups, this.#withStandIns(lookups)] : []) {
      const forgiving = await this.#attempt("forgiving", some, limits);
      if (forgiving instanceof GateError) continue;
      if (forgiving.misses.length > 0) return forgiving;
      throw run;
    }
    const hint =
      "An ai_ call is NULL until its text has been judged. If that is the cause, test it with IS NOT NULL first.";
    throw new GateError(run.code, run.message, { hint, ...run.details });
  }

  /** The misses if every text were to pass, and so the most that later stages could be asked. */
  async missesAtMost(lookups: Lookup[], limits: LogLimits): Promise<Miss[]> {
    // With every text passing, a recursion may never end.
    if (this.isRecursive || new Set(this.stages.values()).size < 2) return [];
    const run = await this.#attempt("forgiving", this.#withStandIns(lookups), { ...limits, textBytes: 0 });
    return run instanceof GateError ? [] : run.misses;
  }

  #withStandIns(lookups: Lookup[]): Lookup[] {
    return this.operators.map((operator) => ({ ...(lookups[operator.id] as Lookup), standIn: standInFor(operator) }));
  }

  /** Gives an error that a row has caused, and throws any other. */
  async #attempt(
    name: "sorted" | "arranged" | "forgiving",
    lookups: Lookup[],
    limits: LogLimits,
  ): Promise<Run | GateError> {
    const made = this.#forms.get(name) ?? this.#formOf(name);
    this.#forms.set(name, made);
    const { read, calls } = await made;
    const staging = {
      written: this.#written.read,
      types: asTypes(this.#written.read, this.#written.calls),
      read,
      lookups: asLookups(read, calls),
      params: lookups.map(parameterOf),
      before: startLog(limits),
      after: READ_LOG,
    };
    try {
      const result = await readRows(this.source, this.caller, {
        sql: this.sql,
        window: this.window,
        forModel: true,
        staging,
      });
      return {
        result: { ...result, after: undefined },
        misses: result.after ? missesIn(result.after) : [],
        isExact: name !== "forgiving",
      };
    } catch (error) {
      const isOfRow = error instanceof GateError && error.code === "sql_error";
      if (isOfRow && (name !== "arranged" || !(error.details.position || error.details.sqlstate?.startsWith("42"))))
        return error;
      throw error;
    }
  }

  /** In the rewritten text, a call's second argument is its operator's id. */
  async #formOf(name: "sorted" | "arranged" | "forgiving"): Promise<Form> {
    if (this.operators.length === 0) return this.#written;
    const byLocation = new Map([...this.#written.calls].map(([{ location }, operator]) => [location, operator]));
    let select: SelectStmt = structuredClone(this.#written.read.select);
    for (const call of [...nodesIn(select, "FuncCall")].filter(aiFunctionOf)) {
      call.args?.splice(1, 1, { A_Const: { sval: { sval: String(byLocation.get(call.location)?.id) } } });
    }
    inlineCtes(select);
    if (name === "sorted") select = sortFirst(select);
    arrange(select);
    if (name === "forgiving") forgiveDivision(select);

    const read = await reparsed(select);
    // As it was written, the query has the same answer, and only costs more.
    if (!read) return this.#written;
    const calls = read.survey.all("FuncCall").flatMap(({ node }) => {
      const operator = aiFunctionOf(node) && this.operators[Number(nodeAs(node.args?.[1], "A_Const")?.sval?.sval)];
      return operator ? [[node, operator] as const] : [];
    });
    return { read, calls: new Map(calls) };
  }
}

/** Undefined unless the deparser's text says exactly what the tree does. */
async function reparsed(select: SelectStmt): Promise<SurveyedRead | undefined> {
  const { deparseSync } = await import("pgsql-deparser");
  try {
    const read = await surveyRead(deparseSync({ SelectStmt: select } as never, { pretty: false }));
    return canonical(read.select) === canonical(select) ? read : undefined;
  } catch {
    return undefined;
  }
}

function standInFor({ asked }: Operator): string {
  if ("labels" in asked) return asked.labels[0] ?? "";
  if (asked.name === "ai_filter") return "true";
  if (asked.name === "ai_extract_date") return "2000-01-01";
  return ["ai_extract", "ai_classify", "ai_cluster"].includes(asked.name) ? "*" : "1";
}
