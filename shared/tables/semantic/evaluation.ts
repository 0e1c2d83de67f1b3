import { GateError } from "../../core/errors.ts";
import type { ReadResult } from "../query/read.ts";
import type { Lookup, Miss } from "../staging/lookup.ts";
import type { Operator } from "../staging/operators.ts";
import type { Run, StagedQuery } from "../staging/staged-query.ts";
import { PAGE_BYTES, type TextEntry } from "../staging/texts.ts";
import {
  type Answerer,
  pagesOf,
  type Recalled,
  type SemanticJob,
  type TextPages,
  type Values,
} from "./answers/answerer.ts";
import { askChat, requestTokens } from "./answers/by-chat.ts";

export const MAX_TEXTS = 50_000;
/** Of all operators together. More would not fit in a Worker's memory. */
export const MAX_ANSWERS = 100_000;
const MAX_VALUE_CHARACTERS = 8_000_000;

/** What is known of one operator. */
export interface Column {
  operator: Operator;
  answerer: Answerer;
  values: Values;
  /** How many texts were longer than the model reads. */
  cut: number;
}

/** The texts of one operator that have no value yet. */
export interface Open extends Omit<Recalled, "known"> {
  column: Column;
  entries: Miss[];
}

export interface Estimate {
  texts: number;
  model_tokens: number;
}

/** One query's look-up tables, and the steps that fill them. */
export class Evaluation {
  readonly columns: Column[];
  /** As in the last listing, so that its texts are found again. */
  #widens?: number[];

  constructor(
    private readonly job: SemanticJob,
    readonly query: StagedQuery,
    answerers: Answerer[],
  ) {
    this.columns = query.operators.map((operator) => ({
      operator,
      answerer: answerers[operator.id] as Answerer,
      values: new Map(),
      cut: 0,
    }));
  }

  stageOf({ operator }: Pick<Miss, "operator">): number {
    return this.query.stages.get(this.query.operators[operator] as Operator) ?? 0;
  }

  get answered(): number {
    return this.columns.reduce((sum, { values }) => sum + values.size, 0);
  }

  /** With `widened`, the run only lists texts: all that those operators could meet. */
  run(widened?: Column[]): Promise<Run> {
    this.job.ledger.readAt = Date.now();
    this.#widens = widened?.map(({ operator }) => operator.id);
    return this.query.run(this.#lookups(), { entries: MAX_ANSWERS + 1, textBytes: PAGE_BYTES }, this.#widens);
  }

  /** Gives up on the texts that still miss. They stand as NULL, which is what the run has taken them for. */
  async finish(): Promise<ReadResult> {
    for (let attempts = 0; ; attempts++) {
      const { result, misses, isExact } = await this.run();
      for (const { operator, key } of misses) this.columns[operator]?.values.set(key, undefined);
      if (isExact && misses.length <= MAX_ANSWERS) return result;
      if (attempts === this.columns.length)
        throw new GateError("timeout", "The query kept finding new texts. Ask about rows that stay as they are.");
    }
  }

  /** Takes what is stored for these misses, and gives the rest. */
  async recall(misses: Miss[]): Promise<Open[]> {
    const opens = await this.#look(misses);
    for (const { column, known, entries } of opens) this.#set(column, entries, known);
    return opens.flatMap(({ known, entries, ...open }) => {
      const left = entries.filter(({ key }) => !known.has(key));
      return left.length > 0 ? { ...open, entries: left } : [];
    });
  }

  /** For `open`, and at most for the stages after it. `misses` is the listing that it came from. */
  async estimate(open: Open[], misses: Miss[]): Promise<Estimate & { answers: number }> {
    const most = await this.query.missesAtMost(this.#lookups(), { entries: MAX_ANSWERS + 1, textBytes: 0 });
    const later = this.columns.flatMap(({ operator: { id } }) => {
      if (this.stageOf({ operator: id }) <= this.stageOf(open[0]?.entries[0] ?? { operator: id })) return [];
      const [listed = [], possible = []] = [misses, most].map((some) => some.filter(({ operator }) => operator === id));
      return possible.length > listed.length ? possible : listed;
    });
    const all = [...open, ...(await this.#look(later, true))];
    return { ...this.costOf(all), answers: all.reduce((sum, { unseen }) => sum + unseen.length, 0) };
  }

  costOf(opens: Open[]): Estimate {
    const distinct = (some: Open[]): TextEntry[] => [
      ...new Map(some.flatMap(({ unseen }) => unseen.map((entry) => [entry.key, entry]))).values(),
    ];
    const asked = opens.filter(({ column }) => column.answerer.question);
    const shared = Map.groupBy(asked, ({ column }) => this.query.stages.get(column.operator));
    const costs = [
      ...opens.map(({ tokens }) => tokens),
      ...[...shared.values()].map((some) => requestTokens(distinct(some))),
    ];
    return { texts: distinct(opens).length, model_tokens: costs.reduce((sum, tokens) => sum + tokens, 0) };
  }

  /** Has the models answer. What they have answered is kept if this throws. */
  async answer(opens: Pick<Open, "column" | "entries">[]): Promise<void> {
    const works = opens.map((open) => ({ ...open, operator: open.column.operator.id, values: new Map() as Values }));
    const asked = works.flatMap((work) => {
      const { question } = work.column.answerer;
      return question ? { ...work, question } : [];
    });
    try {
      if (this.job.chat) await askChat(this.job, this.job.chat, asked, this.#pages);
      for (const { column, entries, values } of works) {
        if (!column.answerer.question) await column.answerer.answer(entries, this.#pages, values);
      }
    } finally {
      for (const { column, entries, values } of works) this.#set(column, entries, values);
    }
  }

  async #look(misses: Miss[], isGuess = false): Promise<(Open & Recalled)[]> {
    const found: (Open & Recalled)[] = [];
    for (const [operator, entries] of Map.groupBy(misses, (miss) => miss.operator)) {
      const column = this.columns[operator] as Column;
      found.push({ column, entries, ...(await column.answerer.recall(entries, { isGuess })) });
    }
    return found;
  }

  #set(column: Column, entries: TextEntry[], values: Values): void {
    for (const { key, isCut } of entries) {
      if (!values.has(key)) continue;
      column.values.set(key, values.get(key));
      if (isCut) column.cut++;
    }
  }

  #lookups(only?: Miss[]): Lookup[] {
    let characters = 0;
    for (const { values } of this.columns) for (const value of values.values()) characters += `${value}`.length;
    if (characters > MAX_VALUE_CHARACTERS) {
      throw new GateError(
        "too_large",
        `The answers add up to over ${MAX_VALUE_CHARACTERS} characters. Ask for shorter ones, or about fewer rows.`,
      );
    }
    return this.columns.map(({ operator, values }) => ({
      values,
      only: only?.filter((miss) => miss.operator === operator.id).map(({ key }) => key),
    }));
  }

  /** A text that did not come with its listing is read by running the query again, and so through both walls. */
  readonly #pages: TextPages = (entries) =>
    pagesOf(entries, async (some) => {
      await this.job.checkpoint();
      const lookups = this.#lookups(some as TextEntry[] as Miss[]);
      return (await this.query.run(lookups, { entries: some.length, textBytes: 2 ** 30 }, this.#widens)).misses;
    });
}
