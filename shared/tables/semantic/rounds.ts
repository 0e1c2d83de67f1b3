import { GateError } from "../../core/errors.ts";
import type { ReadResult } from "../query/read.ts";
import type { Miss } from "../staging/lookup.ts";
import type { Stop } from "../staging/stages.ts";
import type { SemanticJob } from "./answers/answerer.ts";
import { type Evaluation, MAX_ANSWERS, MAX_TEXTS, type Open } from "./evaluation.ts";
import { BATCH_ROWS, MAX_IN_FLIGHT } from "./judge.ts";

/** How often a stage that was done is taken up again, for rows that have come or changed. */
const MAX_CATCH_UPS = 4;
const MAX_ROUNDS = 200;

export const CHEAPER_WAYS =
  "Narrow the rows with plain conditions, shorten the texts with left(), add a LIMIT, set accuracy to 0.9, or estimate a count with semantic_count.";

interface Options {
  dryRun: boolean;
  onListed(read: ReadResult): void;
}

/** `note` says why it gave up on some texts. */
type Filled = { read: ReadResult; note?: string };

/** Runs the query and answers what missed, until nothing does. A dry run ends at the first thing that would cost. */
export async function fillIn(job: SemanticJob, evaluation: Evaluation, options: Options): Promise<Filled> {
  try {
    const read = await new Rounds(job, evaluation, options).run();
    return read
      ? { read }
      : { read: await evaluation.finish(), note: "The query kept finding new texts, as when rows change. Call again." };
  } catch (error) {
    // Without a store of verdicts, what has been paid for would be lost.
    if (job.resumes || !job.ledger.hasJudged || !(error instanceof GateError)) throw error;
    if (!["timeout", "quota_exceeded", "unavailable"].includes(error.code)) throw error;
    return {
      read: await evaluation.finish(),
      note: `${error.message} An anonymous call has no background, so sign in or ask about fewer rows.`,
    };
  }
}

class Rounds {
  /** By stage: how often all its misses were answered, and how many were answered where the query can stop early. */
  readonly #completed = new Map<number, number>();
  readonly #taken = new Map<number, number>();
  #lastStage = -1;
  #isEstimated = false;

  constructor(
    private readonly job: SemanticJob,
    private readonly evaluation: Evaluation,
    private readonly options: Options,
  ) {}

  /** Undefined if the misses never end. */
  async run(): Promise<ReadResult | undefined> {
    const { evaluation, job } = this;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const { result, misses } = await evaluation.run();
      this.options.onListed(result);
      if (misses.length === 0) return result;
      const stage = this.#nextStage(misses);
      const due = misses.filter((miss) => evaluation.stageOf(miss) === stage);
      const stop = this.#stopOf(due);
      if (stop?.by !== "limit") checkSize(evaluation, misses);
      if (this.#startsOver(due)) continue;
      const completed = this.#completed.get(stage) ?? 0;
      if (!stop && !evaluation.query.isRecursive && completed > MAX_CATCH_UPS) return undefined;

      this.#lastStage = stage;
      const before = evaluation.answered;
      const open = await evaluation.recall(due);
      // What was stored may be enough to reach the limit.
      if (stop && evaluation.answered > before) continue;
      this.#completed.set(stage, completed + 1);
      if (open.length === 0) continue;

      await this.#estimateOnce(open, misses, stop);
      if (this.options.dryRun) return result;
      const chosen = stop ? await this.#firstOf(open, due, stage, stop) : open;
      const size = chosen.reduce((sum, { entries }) => sum + entries.length, 0);
      if (
        evaluation.answered + size > MAX_ANSWERS ||
        chosen.some(({ column, entries }) => column.values.size + entries.length > MAX_TEXTS)
      )
        throw tooLarge();
      const { answered } = evaluation;
      job.ledger.progress = { done: answered, total: Math.max(answered + size, job.ledger.progress.total) };
      await job.requireTokens(evaluation.costOf(chosen).model_tokens, CHEAPER_WAYS);
      await evaluation.answer(chosen);
    }
    return undefined;
  }

  /** The first stage with misses. Those that can stop early take turns, since it takes them all to fill a LIMIT. */
  #nextStage(misses: Miss[]): number {
    const stages = [...Map.groupBy(misses, (miss) => this.evaluation.stageOf(miss))].sort(([a], [b]) => a - b);
    const needed = stages.findIndex(([, due]) => !this.#stopOf(due));
    const inTurn = stages.slice(0, needed === -1 ? undefined : Math.max(1, needed)).map(([stage]) => stage);
    return inTurn.find((stage) => stage > this.#lastStage) ?? inTurn[0] ?? 0;
  }

  #stopOf(due: Miss[]): Stop | undefined {
    const { columns, query } = this.evaluation;
    const ids = new Set(due.map(({ operator }) => operator));
    const stops = columns
      .filter(({ operator }) => ids.has(operator.id))
      .map(({ operator, answerer }) => (answerer.needsAll ? undefined : query.stops.get(operator)));
    return stops.includes(undefined) ? undefined : (stops.find((stop) => stop?.by === "max_rows") ?? stops[0]);
  }

  /** Themes that were found without some of the texts are found again. */
  #startsOver(due: Miss[]): boolean {
    const stale = this.evaluation.columns.filter(
      ({ operator, answerer, values }) =>
        answerer.needsAll && values.size > 0 && due.some((miss) => miss.operator === operator.id),
    );
    for (const column of stale) Object.assign(column, { values: new Map(), cut: 0 });
    return stale.length > 0;
  }

  async #estimateOnce(open: Open[], misses: Miss[], stop: Stop | undefined): Promise<void> {
    if (this.#isEstimated) return;
    this.#isEstimated = true;
    const { evaluation, job } = this;
    const { answers, ...estimate } = await evaluation.estimate(open, misses);
    job.ledger.estimate ??= estimate;
    job.ledger.progress = { done: evaluation.answered, total: evaluation.answered + answers };
    // Under a LIMIT, only each round has to fit.
    if (!this.options.dryRun && stop?.by !== "limit") await job.requireTokens(estimate.model_tokens, CHEAPER_WAYS);
  }

  /** As many as have been answered so far, so that at most half of the work is in vain. */
  #firstOf(open: Open[], due: Miss[], stage: number, { by, rows = 0 }: Stop): Promise<Open[]> {
    const most = BATCH_ROWS * MAX_IN_FLIGHT;
    const taken = this.#taken.get(stage) ?? 0;
    const size = Math.max(taken, by === "limit" ? Math.min(most, Math.max(BATCH_ROWS, 2 * rows)) : most / 2);
    this.#taken.set(stage, taken + size);
    const left = new Set(open.flatMap(({ entries }) => entries));
    const keys = new Set([...new Set(due.filter((miss) => left.has(miss)).map(({ key }) => key))].slice(0, size));
    return this.evaluation.recall([...left].filter(({ key }) => keys.has(key)));
  }
}

function checkSize({ columns, answered }: Evaluation, misses: Miss[]): void {
  const keys = new Set(misses.map(({ key }) => key));
  for (const { values } of columns) for (const key of values.keys()) keys.add(key);
  if (keys.size > MAX_TEXTS || answered + misses.length > MAX_ANSWERS) throw tooLarge();
}

function tooLarge(): GateError {
  const message = `A query can ask about at most ${MAX_TEXTS} distinct texts, and for ${MAX_ANSWERS} answers in all. This one needs more.`;
  return new GateError("too_large", message, { hint: CHEAPER_WAYS.replace("set accuracy to 0.9, ", "") });
}
