import { GateError } from "../../../core/errors.ts";
import { LIMITS } from "../../../core/limits.ts";
import { jsonBytes } from "../../../core/size.ts";
import type { Value } from "../../query/rows.ts";
import { type Counted, count, FIRST_STAGE } from "../../sampling/count.ts";
import type { Embeddings, Judge } from "../../sampling/question.ts";
import type { Count } from "../../sampling/tally.ts";
import { MAX_TEXT_LENGTH } from "../../staging/texts.ts";
import { requireChat, type SemanticJob, tokensOf } from "../answers/answerer.ts";
import { embedEntries, inKeyOrder, unembedded } from "../answers/embedding.ts";
import { type Choice, Oracle } from "../answers/oracle.ts";
import { type Ledger, mayCutShort, type Progress } from "../ledger.ts";
import { drawPool, type Pool, type PoolRequest } from "./pool.ts";

export interface CountRequest extends PoolRequest {
  question: Choice;
  sample: number;
}

export type CountResult = {
  status: "complete" | "incomplete" | "running";
  progress: Progress;
  total: number;
  judged: number;
  exact: boolean;
  groups: ({ group: Value; label: string } & Count)[];
  notes: string[];
  sent_to_model: Ledger["sent"] & { model: string };
  usage: Ledger["usage"];
};

/** Longer texts are sampled without embeddings, which would cost more than the verdicts that they save. */
const MAX_EMBEDDING_TOKENS = 600_000;

const CHEAPER_WAYS = "Lower `sample`, or shorten the texts with left().";
const NOTES = {
  sampled:
    "low and high are a 95% interval for what the model would have counted in all rows. It covers the sampling, not the model's own mistakes.",
  exact: "The model judged every text, so there is no sampling error. Its own mistakes remain.",
  running:
    "The model is still reading, so the intervals are wider than they will be. Send the same call again: the work goes on for ten minutes after each such call.",
  plain: "The sample was drawn without embeddings, so a rare count has a wider interval.",
};

export async function semanticCount(job: SemanticJob, request: CountRequest): Promise<CountResult> {
  const { ledger } = job;
  const { question, sample } = request;
  const chat = requireChat(job, "semantic_count");
  const pool = await drawPool(job, request);
  const oracle = await Oracle.of(job, chat, 0, question, pool.entries);
  const labels = question.task === "filter" ? ["matched"] : question.labels.map(({ name }) => name);
  checkSize(pool, labels);
  const population = {
    rows: inKeyOrder(pool.entries).map(({ rows }) => rows),
    totals: pool.groups.map(({ texts }) => texts),
    poolThreshold: pool.threshold,
  };

  let embeddings: Embeddings | undefined;
  let stoppedBy: GateError | undefined;
  const countWith = (judge: Judge, size = sample): Promise<Counted> =>
    count({
      ...population,
      labels: labels.length,
      sample: size,
      seed: oracle.seed,
      known: oracle.known(),
      embeddings,
      judge,
    });
  const recalled: Judge = async (places) => places.map((place) => oracle.outcomeAt(place));
  /** A count that is cut short is still valid. */
  async function unlessStopped(work: () => Promise<unknown>): Promise<void> {
    try {
      if (!stoppedBy) await work();
    } catch (error) {
      if (!mayCutShort(error, job) || oracle.values.size === 0) throw error;
      stoppedBy = error;
    }
  }
  const judged: Judge = async (places) => {
    await unlessStopped(() => oracle.judge(places, pool.pages));
    return recalled(places);
  };

  function report(counted: Counted, status: CountResult["status"], notes: (string | false | undefined)[]): CountResult {
    return {
      status,
      progress: { ...ledger.progress },
      total: pool.total,
      judged: counted.judged,
      exact: counted.exact,
      groups: groupsOf(pool, request, labels, counted),
      notes: [...notes, counted.exact ? NOTES.exact : NOTES.sampled].filter((note) => typeof note === "string"),
      sent_to_model: { ...ledger.sent, model: chat.model },
      usage: ledger.usage,
    };
  }
  ledger.running = async () => report(await countWith(recalled), "running", [NOTES.running]);

  const size = Math.min(sample, oracle.entries.length);
  const likely = Math.max(0, size - oracle.values.size);
  ledger.progress = { done: size - likely, total: size };
  const judging = Math.ceil(likely * oracle.tokensPerText);
  if (judging > 0) await job.requireTokens(judging, CHEAPER_WAYS);
  const isSampled = sample < oracle.entries.length && oracle.unseen.length > 0;
  if (isSampled && job.embedder && (await canEmbed(job, oracle, judging))) {
    const { embedder } = job;
    // The first stage needs no embeddings, and gives a caller who cannot wait for them something to go by.
    await countWith(judged, Math.min(sample, FIRST_STAGE));
    await unlessStopped(async () => {
      await embedEntries(job, embedder, oracle.entries, pool.pages);
      embeddings = await oracle.embeddings(pool.pages, embedder);
    });
  }
  const counted = await countWith(judged);

  if (counted.judged === 0 && ledger.failure) throw ledger.failure;
  const undecided = [...oracle.values.values()].filter((value) => value === undefined).length;
  const cut = oracle.entries.some(({ isCut, key }) => isCut && oracle.values.has(key));
  ledger.progress = { done: counted.judged, total: stoppedBy ? Math.max(size, counted.judged) : counted.judged };
  return report(counted, stoppedBy || undecided > 0 ? "incomplete" : "complete", [
    stoppedBy && `Judging stopped early, so the intervals are wider. ${stoppedBy.message}`,
    undecided > 0 &&
      `${undecided} of the texts stayed undecided, which widens the intervals. ${ledger.problem ?? ""}`.trim(),
    cut &&
      `The model reads at most the first ${MAX_TEXT_LENGTH} characters. A longer text without a match there is undecided.`,
    !counted.exact && isSampled && !embeddings && NOTES.plain,
  ]);
}

async function canEmbed(job: SemanticJob, { entries }: Oracle, judging: number): Promise<boolean> {
  if (tokensOf(entries) > MAX_EMBEDDING_TOKENS) return false;
  const missing = await unembedded(job, entries);
  if (missing.length === 0) return true;
  return job.requireTokens(tokensOf(missing) + judging, "").then(
    () => true,
    (error: unknown) => (error instanceof GateError && error.code === "quota_exceeded" ? false : Promise.reject(error)),
  );
}

function groupsOf(
  { groups }: Pool,
  { groupBy }: CountRequest,
  labels: string[],
  { counts }: Counted,
): CountResult["groups"] {
  const values = groups.length === 0 && groupBy === undefined ? [null] : groups.map(({ value }) => value);
  return values.flatMap((group, at) =>
    labels.map((label, index) => ({ group, label, count: 0, low: 0, high: 0, ...counts[at]?.[index] })),
  );
}

function checkSize({ groups, total }: Pool, labels: string[]): void {
  const largest = groups.flatMap(({ value }) =>
    labels.map((label) => ({ group: value, label, count: total, low: total, high: total })),
  );
  if (jsonBytes(largest) <= LIMITS.resultBytes - 2_000) return;
  throw new GateError(
    "too_large",
    `${groups.length} groups with ${labels.length} labels each would not fit in a result. Group more coarsely, or use fewer labels.`,
  );
}
