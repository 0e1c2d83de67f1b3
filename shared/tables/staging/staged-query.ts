import type { Caller } from "../../access/caller.ts";
import { GateError } from "../../core/errors.ts";
import type { TableSource } from "../policy-store.ts";
import { type ReadResult, readRows } from "../query/read.ts";
import type { Window } from "../query/rows.ts";
import { type SurveyedRead, surveyRead } from "../sql/survey.ts";
import { type Form, formOf, type Variant } from "./forms.ts";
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
import { callsIn, type Operator } from "./operators.ts";
import { sortsBeforeJudging } from "./sort-first.ts";
import { choosersOf, type Stop, stagesOf, stopsOf } from "./stages.ts";

export interface Run {
  result: ReadResult;
  misses: Miss[];
  /** Its result is the answer, if the texts that missed stay NULL. */
  isExact: boolean;
}

const WHILE_UNJUDGED =
  "An ai_ call is NULL until its text has been judged. If that is the cause, test it with IS NOT NULL first.";
const FOR_EACH_PAIR =
  "An ai_ call in a join is looked up for each pair of rows. Compute it in a WITH query, and join that.";

/** A caller's query with `ai_` calls, which is run again and again until every look-up in it finds its answer. */
export class StagedQuery {
  readonly operators: Operator[];
  readonly stages: Map<Operator, number>;
  readonly stops: Map<Operator, Stop>;
  readonly choosers: Set<Operator>;
  readonly #written: Form;
  readonly #forms = new Map<string, Form>();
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
    this.choosers = choosersOf(read, calls);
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
  async run(lookups: Lookup[], limits: LogLimits, widens?: number[]): Promise<Run> {
    const run = await this.#attempt({ sortsFirst: this.#sortsFirst && !widens, widens }, lookups, limits);
    if (!(run instanceof GateError)) return run;
    if (this.#sortsFirst) {
      // That form computes its results for rows that it then drops.
      this.#sortsFirst = false;
      return this.run(lookups, limits, widens);
    }
    if (this.operators.length === 0) throw run;
    for (const some of [lookups, this.#withStandIns(lookups)]) {
      const forgiving = await this.#attempt({ forgives: true, widens }, some, limits);
      if (forgiving instanceof GateError) continue;
      if (forgiving.misses.length > 0) return forgiving;
      throw run;
    }
    throw new GateError(run.code, run.message, { hint: WHILE_UNJUDGED, ...run.details });
  }

  /** The misses if every text were to pass, and so the most that later stages could be asked. */
  async missesAtMost(lookups: Lookup[], limits: LogLimits): Promise<Miss[]> {
    // With every text passing, a recursion may never end.
    if (this.isRecursive || new Set(this.stages.values()).size < 2) return [];
    const run = await this.#attempt({ forgives: true }, this.#withStandIns(lookups), limits);
    return run instanceof GateError ? [] : run.misses;
  }

  #withStandIns(lookups: Lookup[]): Lookup[] {
    const constants = this.#written.read.survey.all("A_Const").map(({ node }) => node.sval?.sval);
    return this.operators.map((operator) => ({
      ...(lookups[operator.id] as Lookup),
      standIn: standInFor(operator, constants),
    }));
  }

  /** Gives an error that a row or the variant may have caused, and throws any other. */
  async #attempt(variant: Variant, lookups: Lookup[], limits: LogLimits): Promise<Run | GateError> {
    const { source, caller, sql, window, operators } = this;
    const written = this.#written;
    try {
      const name = JSON.stringify(variant);
      const form =
        this.#forms.get(name) ?? (operators.length > 0 ? await formOf(written, operators, variant) : written);
      this.#forms.set(name, form);
      const staging = {
        written: written.read,
        types: asTypes(written.read, written.calls),
        read: form.read,
        lookups: asLookups(form.read, form.calls),
        params: lookups.map(parameterOf),
        before: startLog(limits),
        after: READ_LOG,
      };
      const { raw, ...result } = await readRows(source, caller, { sql, window, forModel: true, staging });
      return { result, misses: raw ? missesIn(raw) : [], isExact: !variant.forgives && !variant.widens };
    } catch (error) {
      if (!(error instanceof GateError)) throw error;
      const { code, message, details } = error;
      if (details.position) throw error;
      if (code === "sql_error" && !details.sqlstate?.startsWith("42")) return error;
      if ((variant.sortsFirst || variant.forgives) && (code === "sql_error" || code === "refused")) return error;
      const joins = written.read.survey.levels.some(({ tables, others }) => tables.length + others.length > 1);
      throw code === "timeout" && joins ? new GateError(code, message, { hint: FOR_EACH_PAIR }) : error;
    }
  }
}

/** A value that is likely to pass the query's conditions. `constants` are the strings in it. */
function standInFor({ asked }: Operator, constants: (string | undefined)[]): string {
  if ("labels" in asked) {
    const mentions = (label: string): number => constants.filter((constant) => constant === label).length;
    return asked.labels.reduce((best, label) => (mentions(label) > mentions(best) ? label : best));
  }
  if (asked.name === "ai_filter") return "true";
  if (asked.name === "ai_extract_date") return "2000-01-01";
  return ["ai_extract", "ai_classify", "ai_cluster"].includes(asked.name) ? "*" : "1";
}
