import { sha256 } from "../../../core/crypto.ts";
import type { Chat } from "../../../models/chat.ts";
import type { Embedder } from "../../../models/embedder.ts";
import type { Question } from "../../../models/tasks.ts";
import type { Value } from "../../query/rows.ts";
import { type Embeddings, NONE, type Outcome } from "../../sampling/question.ts";
import type { TextEntry } from "../../staging/texts.ts";
import type { Answerer, SemanticJob, TextPages, Values } from "./answerer.ts";
import { chatAnswerer, requestTokens } from "./by-chat.ts";
import { corpusOf, inKeyOrder, storedVector, vectorOf } from "./embedding.ts";

export type Choice = Extract<Question, { task: "filter" | "classify" }>;

/** The chat model's verdicts on some texts, as the statistics want them: by place, and as the index of a label. */
export class Oracle {
  /** A criterion counts as the one label. */
  readonly wordings: string[];

  static async of(
    job: SemanticJob,
    chat: Chat,
    operator: number,
    question: Choice,
    given: TextEntry[],
  ): Promise<Oracle> {
    const answerer = chatAnswerer(job, chat, operator, question);
    const entries = inKeyOrder(given);
    const { known, unseen, tokens } = await answerer.recall(entries);
    // The same call draws the same sample, and so is free.
    const seed = Number.parseInt((await sha256(`${job.caller.principal} ${JSON.stringify(question)}`)).slice(0, 7), 16);
    const tokensPerText = (tokens + requestTokens(unseen)) / Math.max(1, unseen.length);
    return new Oracle(job, answerer, question, entries, known, seed, tokensPerText);
  }

  private constructor(
    private readonly job: SemanticJob,
    private readonly answerer: Answerer,
    private readonly question: Choice,
    readonly entries: TextEntry[],
    /** By key: what was stored, and what has been judged since. */
    readonly values: Values,
    readonly seed: number,
    readonly tokensPerText: number,
  ) {
    this.wordings =
      question.task === "filter"
        ? [question.criterion]
        : question.labels.map(({ name, description }) => (description ? `${name}: ${description}` : name));
  }

  get unseen(): TextEntry[] {
    return this.entries.filter(({ key }) => !this.values.has(key));
  }

  /** As of now. */
  known(): Map<number, Outcome> {
    const places = [...this.entries.keys()].filter((place) => this.has(place));
    return new Map(places.map((place) => [place, this.outcomeAt(place)]));
  }

  has(place: number): boolean {
    return this.values.has(this.entries[place]?.key ?? "");
  }

  outcomeAt(place: number): Outcome {
    const value = this.values.get(this.entries[place]?.key ?? "");
    if (value === undefined) return undefined;
    if (this.question.task === "filter") return value ? 0 : NONE;
    return value === null ? NONE : this.question.labels.findIndex(({ name }) => name === value);
  }

  valueFor(outcome: Outcome): Value | undefined {
    if (outcome === undefined) return undefined;
    return this.question.task === "filter" ? outcome === 0 : (this.question.labels[outcome]?.name ?? null);
  }

  async judge(places: number[], pages: TextPages): Promise<Outcome[]> {
    const fresh = places.filter((place) => !this.has(place)).flatMap((place) => this.entries[place] ?? []);
    await this.answerer.answer(fresh, pages, this.values);
    return places.map((place) => this.outcomeAt(place));
  }

  /** The texts must have been embedded. Without `embedder`, this gives undefined unless the labels have been too. */
  async embeddings(pages: TextPages, embedder?: Embedder): Promise<Embeddings | undefined> {
    const labels: Float32Array[] = [];
    for (const wording of this.wordings) {
      const vector = await (embedder ? vectorOf(this.job, embedder, wording) : storedVector(this.job, wording));
      if (!vector) return undefined;
      labels.push(vector);
    }
    // Vectors only steer the sample, so a text without one does no harm.
    return { labels, corpus: corpusOf(this.job, this.entries, pages, new Float32Array(labels[0]?.length ?? 0)) };
  }
}
