import type { Chat } from "../../../models/chat.ts";
import { estimateTokens } from "../../../models/provider.ts";
import type { Question } from "../../../models/tasks.ts";
import type { Value } from "../../query/rows.ts";
import type { TextEntry } from "../../staging/texts.ts";
import { digestPrefixOf } from "../cache.ts";
import { BATCH_ROWS, type Judgement, judgeTexts, MAX_IN_FLIGHT } from "../judge.ts";
import { readingOf, type Verdict } from "../verdict.ts";
import { type Answerer, type Recalled, type SemanticJob, type TextPages, tokensOf } from "./answerer.ts";

/** After this many texts in a row without an answer, a failing provider is taken to be down. */
const OUTAGE_TEXTS = BATCH_ROWS * MAX_IN_FLIGHT;

/** What a row's id and its answer usually take, and a request's instructions. */
const TOKENS = { row: 14, instructions: 170, filter: 12, score: 5, classify: 12, extract: 18 };

/** The texts that one operator has for the chat model. `values` is filled as the answers come. */
export interface ChatWork {
  operator: number;
  question: Question;
  entries: TextEntry[];
  values: Map<string, Value | undefined>;
}

export function chatAnswerer(job: SemanticJob, chat: Chat, operator: number, question: Question): Answerer {
  return {
    digestPrefix: digestPrefixOf(chat.model, question),
    question,
    async recall(entries): Promise<Recalled> {
      const stored = await job.cache.read<Verdict>(entries.map(({ digest }) => digest));
      const known = new Map<string, Value | undefined>();
      for (const entry of entries) {
        const verdict = stored.get(entry.digest);
        if (verdict) known.set(entry.key, valueFrom(verdict, question, entry));
        else if (job.ledger.undecided(operator).has(entry.key)) known.set(entry.key, undefined);
      }
      const unseen = entries.filter(({ key }) => !known.has(key));
      const each = TOKENS[question.task] + estimateTokens(JSON.stringify(question)) / BATCH_ROWS;
      return { known, unseen, tokens: Math.ceil(unseen.length * each) };
    },
    async answer(entries, pages) {
      const values = new Map<string, Value | undefined>();
      await askChat(job, chat, [{ operator, question, entries, values }], pages);
      return values;
    },
  };
}

/** What it takes to show these texts to the chat model once, whatever is asked. */
export function requestTokens(entries: TextEntry[]): number {
  return tokensOf(entries) + entries.length * TOKENS.row + Math.ceil(entries.length / BATCH_ROWS) * TOKENS.instructions;
}

function valueFrom({ match, answer, score }: Verdict, { task }: Question, { isCut }: TextEntry): Value | undefined {
  if (task === "score") return score;
  // What was not read may hold the words that decide.
  if (isCut && !match) return undefined;
  return task === "filter" ? match : (answer ?? null);
}

/** Sends each text once, with every question that is open for it, and stores each call's verdicts as they come. */
export async function askChat(job: SemanticJob, chat: Chat, works: ChatWork[], pages: TextPages): Promise<void> {
  const byKey = Map.groupBy(
    works.flatMap((work) => work.entries.map((entry) => ({ work, entry }))),
    ({ entry }) => entry.key,
  );
  const distinct = [...byKey.values()].flatMap(
    (asks) => (asks.find(({ entry }) => entry.text) ?? asks[0])?.entry ?? [],
  );
  for await (const page of pages(distinct)) {
    const groups = Map.groupBy(page, ({ key }) =>
      byKey
        .get(key)
        ?.map(({ work }) => work.operator)
        .join(),
    );
    for (const group of groups.values()) {
      const asksOf = (text: string): Ask[][] => (byText.get(text) ?? []).map(({ key }) => byKey.get(key) ?? []);
      // Two long texts can be the same as far as the model reads.
      const byText = Map.groupBy(group, ({ text }) => text);
      const judgement = await judgeGroup(job, chat, [...byText.keys()], asksOf);
      for (const text of judgement.sent) for (const entry of byText.get(text) ?? []) job.ledger.noteSent(entry);
      if (judgement.stoppedBy) throw judgement.stoppedBy;
    }
  }
}

interface Ask {
  work: ChatWork;
  entry: TextEntry;
}

/** `asksOf` gives the same operators, in the same order, for every text. */
async function judgeGroup(
  job: SemanticJob,
  chat: Chat,
  texts: string[],
  asksOf: (text: string) => Ask[][],
): Promise<Judgement<Verdict[]>> {
  const { ledger, cache } = job;
  // Two operators may put one question to one text.
  const questions = [
    ...new Map(asksOf(texts[0] ?? "")[0]?.map(({ work }) => [JSON.stringify(work.question), work.question])),
  ];
  const placeOf = ({ question }: ChatWork): number =>
    questions.findIndex(([asked]) => asked === JSON.stringify(question));
  let answered = { texts: 0, undecided: 0 };
  const isDown = ({ verdicts, undecided, failure }: Judgement<Verdict[]>): boolean => {
    if (verdicts.size > answered.texts) answered = { texts: verdicts.size, undecided: undecided.size };
    return failure !== undefined && undecided.size - answered.undecided >= OUTAGE_TEXTS;
  };

  const judgement = await judgeTexts({
    chat,
    reading: readingOf(questions.map(([, question]) => question)),
    texts,
    initialCalls: MAX_IN_FLIGHT,
    deadline: job.deadline,
    isEnough: isDown,
    keep(answers) {
      const fresh = [...answers].flatMap(([text, verdicts]) =>
        asksOf(text)
          .flat()
          .map(({ work, entry }): [string, Verdict] => {
            const verdict = verdicts[placeOf(work)] as Verdict;
            const value = valueFrom(verdict, work.question, entry);
            work.values.set(entry.key, value);
            if (value !== undefined) ledger.noteJudged(work.operator);
            return [entry.digest, verdict];
          }),
      );
      return cache.write(fresh);
    },
  });
  if (isDown(judgement)) return { ...judgement, stoppedBy: judgement.stoppedBy ?? judgement.failure };

  for (const { work, entry } of [...judgement.undecided].flatMap((text) => asksOf(text).flat())) {
    work.values.set(entry.key, undefined);
    ledger.undecided(work.operator).add(entry.key);
  }
  if (judgement.undecided.size > 0) ledger.problem = judgement.problem ?? judgement.failure?.message;
  ledger.failure = judgement.failure ?? ledger.failure;
  return judgement;
}
