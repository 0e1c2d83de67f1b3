import { GateError } from "../../core/errors.ts";
import type { ReadResult } from "../query/read.ts";
import { type QueryResult, resultOf, windowOf } from "../query/run-query.ts";
import { unmatchedNotes } from "../query/unmatched.ts";
import { StagedQuery } from "../staging/staged-query.ts";
import { MAX_TEXT_LENGTH } from "../staging/texts.ts";
import type { Answerer, SemanticJob } from "./answers/answerer.ts";
import { answererOf } from "./answers/choose.ts";
import { type Column, type Estimate, Evaluation } from "./evaluation.ts";
import type { Ledger, Progress } from "./ledger.ts";
import { fillIn } from "./rounds.ts";

export interface SqlRequest {
  sql: string;
  maxRows: number;
  accuracy: number;
  dryRun: boolean;
}

interface OperatorReport {
  call: string;
  texts: number;
  judged: number;
  cached: number;
  inferred: number;
  undecided: number;
}

export type SqlResult = QueryResult & {
  status: "complete" | "incomplete" | "running";
  progress: Progress;
  operators: OperatorReport[];
  estimate: Estimate;
  sent_to_model: Ledger["sent"] & { model: string | null };
  usage: Ledger["usage"];
};

const RUNNING =
  "The model is still reading. Send the same call again to get the rows: the work goes on for ten minutes after each such call, and nothing is paid twice.";
const DRY_RUN =
  "This was a dry run, so there are no rows. The estimate leaves out what is cached, and assumes that every row passes an earlier ai_ condition.";
const MAY_STOP = "A LIMIT or max_rows may end the work well before that.";

/** Throws `Paused` if the job resumes and is to stop. `ledger.running` then has the result so far. */
export async function semanticSql(
  job: SemanticJob,
  { sql, maxRows, accuracy, dryRun }: SqlRequest,
): Promise<SqlResult> {
  const { source, caller, ledger } = job;
  const query = await StagedQuery.of(source, caller, sql, windowOf(maxRows));
  const answerers: Answerer[] = [];
  for (const operator of query.operators) {
    // Stopping at a LIMIT is as a rule cheaper than inferring, and is exact.
    answerers.push(await answererOf(job, operator, query.stops.get(operator)?.by === "limit" ? 1 : accuracy));
  }
  const evaluation = new Evaluation(job, query, answerers);

  function report(read: ReadResult, status: SqlResult["status"], notes: string[]): SqlResult {
    const operators = evaluation.columns.map((column) => reportOf(column, ledger));
    const usesChat = query.operators.some(({ asked }) => asked.name !== "ai_similarity");
    const rest = {
      status,
      progress: { ...ledger.progress },
      operators,
      estimate: ledger.estimate ?? { texts: 0, model_tokens: 0 },
      sent_to_model: { ...ledger.sent, model: (usesChat ? job.chat?.model : undefined) ?? job.embedder?.model ?? null },
      usage: ledger.usage,
    };
    const result = resultOf(sql, read, maxRows, caller, [rest, notes]);
    return { ...result, ...rest, notes: [...notes, ...result.notes] };
  }
  const withoutRows = (read: ReadResult): ReadResult => ({ ...read, rows: [], hasMore: false });

  const { read, note } = await fillIn(job, evaluation, {
    dryRun,
    maxRows,
    onListed(listed) {
      const heading = withoutRows(listed);
      ledger.running = async () => report(heading, "running", [RUNNING]);
    },
  });
  if (dryRun) return report(withoutRows(read), "complete", query.stops.size > 0 ? [DRY_RUN, MAY_STOP] : [DRY_RUN]);

  const { answered, columns } = evaluation;
  const undecided = columns.reduce((sum, column) => sum + reportOf(column, ledger).undecided, 0);
  if (undecided === answered && undecided > 0 && ledger.failure instanceof GateError) throw ledger.failure;
  ledger.progress = { done: answered, total: answered };
  const cut = Math.max(0, ...columns.map((column) => column.cut));
  const notes = [
    undecided > 0 &&
      `${undecided} of ${answered} answers stayed undecided and stand as NULL, so counts may be too low. ${note ?? ledger.problem ?? "Call again to retry them."}`,
    cut > 0 &&
      `${cut} of the texts were cut: a model reads at most the first ${MAX_TEXT_LENGTH} characters. Where those gave no match, label or answer, the text is undecided. Ask about the rest with substr().`,
    answerers.some(({ inferred }) => inferred?.size) &&
      `Some verdicts were inferred. With 95% probability, each such call's precision and recall are at least ${accuracy}, against what the model would have said.`,
    ...(await unmatchedNotes(source.data, caller, read)),
    ...new Set(answerers.flatMap((answerer) => answerer.notes ?? [])),
  ];
  return report(
    read,
    undecided > 0 ? "incomplete" : "complete",
    notes.filter((one) => typeof one === "string"),
  );
}

function reportOf({ operator, answerer, values }: Column, ledger: Ledger): OperatorReport {
  const undecided = [...values.values()].filter((value) => value === undefined).length;
  const [judged, inferred] = [ledger.judged(operator.id), answerer.inferred?.size ?? 0];
  const cached = Math.max(0, values.size - undecided - judged - inferred);
  return { call: operator.call, texts: judged + cached + inferred + undecided, judged, cached, inferred, undecided };
}
