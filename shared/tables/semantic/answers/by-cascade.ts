import type { Chat } from "../../../models/chat.ts";
import type { Embedder } from "../../../models/embedder.ts";
import { cascade, expectedJudged } from "../../sampling/cascade.ts";
import type { Embeddings, Judge } from "../../sampling/question.ts";
import type { TextEntry } from "../../staging/texts.ts";
import { Paused } from "../ledger.ts";
import { type Answerer, NO_PAGES, type SemanticJob, tokensOf, type Values } from "./answerer.ts";
import { embedEntries, unembedded } from "./embedding.ts";
import { type Choice, Oracle } from "./oracle.ts";

/** Where the model would read more than this share anyway, the embeddings would cost more than they save. */
const WORTHWHILE_SHARE = 0.9;

interface Models {
  chat: Chat;
  embedder: Embedder;
}

/** Infers what verdicts it can while keeping to `accuracy`. They live only in this query's look-ups. */
export function cascadeAnswerer(
  job: SemanticJob,
  { chat, embedder }: Models,
  operator: number,
  question: Choice,
  accuracy: number,
): Answerer {
  const inferred = new Set<string>();
  const labels = question.task === "filter" ? 1 : question.labels.length;
  let hasRun = false;
  /** Texts that come later are all judged, which can only raise precision and recall. */
  const expected = ({ length }: TextEntry[]): number => {
    const judged = expectedJudged(length, accuracy, labels);
    return hasRun || judged > WORTHWHILE_SHARE * length ? length : judged;
  };

  async function run(oracle: Oracle, embeddings: Embeddings, judge: Judge): Promise<Values> {
    const found = await cascade({ embeddings, accuracy, judge, seed: oracle.seed, known: oracle.known() });
    hasRun = true;
    for (const [place, { key }] of oracle.entries.entries()) if (found.inferred[place]) inferred.add(key);
    return new Map(oracle.entries.map(({ key }, place) => [key, oracle.valueFor(found.outcomes[place])]));
  }

  /** A cascade that was run before asks about the same texts again. */
  async function replay(oracle: Oracle): Promise<Values | undefined> {
    const embeddings = await oracle.embeddings(NO_PAGES);
    const judge: Judge = async (places) => {
      if (!places.every((place) => oracle.has(place))) throw new Paused();
      return places.map((place) => oracle.outcomeAt(place));
    };
    return (
      embeddings &&
      run(oracle, embeddings, judge).catch((error: unknown) =>
        error instanceof Paused ? undefined : Promise.reject(error),
      )
    );
  }

  return {
    takesAll: true,
    inferred,
    async recall(entries, { isGuess } = {}) {
      const oracle = await Oracle.of(job, chat, operator, question, entries);
      const { unseen, values, tokensPerText } = oracle;
      const judged = expected(entries);
      if (unseen.length === 0 || judged === entries.length) {
        hasRun ||= !isGuess;
        return { known: values, unseen, tokens: Math.ceil(unseen.length * tokensPerText) };
      }
      const missing = await unembedded(job, entries);
      const replayed = missing.length === 0 && !isGuess && (await replay(oracle));
      if (replayed) return { known: replayed, unseen: [], tokens: 0 };
      const likely = unseen.slice(0, Math.max(1, Math.round((judged * unseen.length) / entries.length)));
      return { known: new Map(), unseen: likely, tokens: tokensOf(missing) + Math.ceil(likely.length * tokensPerText) };
    },
    async answer(entries, pages, values) {
      const oracle = await Oracle.of(job, chat, operator, question, entries);
      try {
        if (expected(entries) === entries.length) return void (await oracle.judge([...entries.keys()], pages));
        await embedEntries(job, embedder, entries, pages);
        const embeddings = (await oracle.embeddings(pages, embedder)) as Embeddings;
        for (const [key, value] of await run(oracle, embeddings, (places) => oracle.judge(places, pages)))
          values.set(key, value);
      } finally {
        for (const [key, value] of oracle.values) values.set(key, value);
      }
    },
  };
}
