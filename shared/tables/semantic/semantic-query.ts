import { z } from "zod";
import type { Caller } from "../../access/caller.ts";
import type { Cursors } from "../../cursors.ts";
import { GateError } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import type { Chat } from "../../models/chat.ts";
import { jsonBytes } from "../../size.ts";
import type { TableSource } from "../catalog/stored.ts";
import { cutNotes, fitRows, roomBeside } from "../query/fit.ts";
import { readRows } from "../query/read.ts";
import { MOST_ROWS, type QueryResult } from "../query/run-query.ts";
import { type Accounted, accountFor, candidatesOf, type Outcome } from "./account.ts";
import { verdictCache } from "./cache.ts";
import { type Judgement, judgeTexts } from "./judge.ts";
import { semanticNotes } from "./notes.ts";
import type { Question } from "./verdict.ts";

/** MCP clients give up after 60 s, and a partial result is better than none. */
const TIME_LIMIT_MS = 50_000;
const MOST_BYTES_READ = 4_000_000;
/** The matches that a batch is expected to bring, which decides how many start at once. */
const MATCHES_PER_BATCH = 5;

export interface SemanticRequest {
  sql: string;
  column: string;
  question: Question;
  maxRows: number;
  cursor?: string;
}

export interface SemanticServices {
  source: TableSource;
  chat: Chat;
  cursors: Cursors;
  /** Lets `work` finish after the reply. */
  defer(work: Promise<unknown>): void;
}

type RowVerdict = { row: number; verdict: Outcome; quote: string | null };

export type SemanticResult = QueryResult & {
  judged: number;
  counts: Record<Outcome, number>;
  verdicts: RowVerdict[];
  query_truncated: boolean;
  next_cursor: string | null;
  sent_to_model: { column: string; rows: number; characters: number; model: string };
  usage: Judgement["usage"] & { cached_rows: number };
};

export async function semanticQuery(
  { source, chat, cursors, defer }: SemanticServices,
  caller: Caller,
  request: SemanticRequest,
): Promise<SemanticResult> {
  const deadline = Date.now() + TIME_LIMIT_MS;
  const { sql, column, question, maxRows, cursor } = request;
  const scope = [sql, column, question];
  const offset = cursor ? await cursors.open(scope, cursor, z.int().min(0)) : 0;
  const rowBytes = LIMITS.resultBytes;
  const window = { offset, rows: MOST_ROWS, rowBytes, countedRowBytes: rowBytes, totalBytes: MOST_BYTES_READ };
  const read = await readRows(source, caller, { sql, window, forModel: true, paged: true });

  const extracts = question.task === "extract";
  const isReturned = ({ outcome }: Accounted): boolean => extracts || outcome === "matched";
  const isFull = (rows: Accounted[]): boolean => rows.filter(isReturned).length >= maxRows;
  // Extraction returns every row, so one that will not fit is not worth reading.
  const room = roomBeside([sql, read.columns, read.columnTypes]);
  const wanted = extracts ? fitRows(read.rows.slice(0, maxRows), room).length : read.rows.length;
  const candidates = candidatesOf(read.rows.slice(0, wanted), columnIndex(column, read.columns), offset);

  const texts = [...new Set(candidates.flatMap(({ text }) => text ?? []))];
  const cache = verdictCache(source.store, caller.principal, chat.model, question);
  const cached = await cache.read(texts);
  const judgement = await judgeTexts({
    chat,
    question,
    texts: texts.filter((text) => !cached.has(text)),
    firstWave: Math.ceil(maxRows / MATCHES_PER_BATCH),
    deadline,
    isEnough: (sofar) => isFull(accountFor(candidates, { ...sofar, cached }, isFull, false)),
  });
  defer(cache.write(judgement.verdicts));

  const reached = accountFor(candidates, { ...judgement, cached }, isFull, true);
  const blocker = judgement.stoppedBy ?? judgement.failure;
  if (blocker && !reached.some(({ verdict }) => verdict)) throw blocker;

  const returnable = reached.filter(isReturned);
  const verdicts = returnable.map(rowVerdict);
  const rows = fitRows(
    returnable.map(({ row, verdict }) =>
      extracts ? { ...row, values: [...row.values, verdict?.answer ?? null] } : row,
    ),
    room,
    (index) => jsonBytes(verdicts[index]),
  );
  // A row that found no room is left for the next page, and so is everything after it.
  const firstLeftOut = returnable[rows.length];
  const accounted = firstLeftOut ? reached.slice(0, reached.indexOf(firstLeftOut)) : reached;

  const truncated = accounted.length < read.rows.length;
  const continues = truncated || read.hasMore ? (read.ordered ? "by cursor" : "unordered") : undefined;
  const columns = extracts ? [...read.columns, "extracted"] : read.columns;
  const counts = { matched: 0, rejected: 0, undecided: 0, skipped: 0 };
  for (const { outcome } of accounted) counts[outcome]++;
  const sent = [...judgement.sent];
  return {
    sql,
    columns,
    column_types: extracts ? [...read.columnTypes, "text"] : read.columnTypes,
    rows: rows.map(({ values }) => values),
    row_count: rows.length,
    truncated,
    notes: [...semanticNotes(accounted, judgement, continues), ...cutNotes(rows, columns)],
    principal: caller.principal,
    judged: counts.matched + counts.rejected,
    counts,
    verdicts: verdicts.slice(0, rows.length),
    query_truncated: read.hasMore,
    next_cursor: continues === "by cursor" ? await cursors.seal(scope, offset + accounted.length) : null,
    sent_to_model: {
      column,
      rows: sent.length,
      characters: sent.reduce((sum, text) => sum + text.length, 0),
      model: reached.find(({ verdict }) => verdict)?.verdict?.model ?? chat.model,
    },
    usage: { ...judgement.usage, cached_rows: accounted.filter(({ text }) => text && cached.has(text)).length },
  };
}

/** As in SQL, a name in another case will do if there is no exact one. */
function columnIndex(column: string, columns: string[]): number {
  const name = columns.includes(column) ? column : column.toLowerCase();
  const index = columns.indexOf(name);
  if (index !== -1 && index === columns.lastIndexOf(name)) return index;
  const problem = index === -1 ? "no column" : "more than one column";
  throw new GateError(
    "invalid_input",
    `The query's result has ${problem} "${column}". Select it once, under that name.`,
    {
      hint: `Its columns are ${columns.slice(0, 50).join(", ")}.`,
    },
  );
}

function rowVerdict({ number, outcome, text, verdict }: Accounted): RowVerdict {
  return { row: number, verdict: outcome, quote: (verdict?.quote && text?.slice(...verdict.quote)) || null };
}
