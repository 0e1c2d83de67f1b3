import type { Tokenizer } from "@huggingface/tokenizers";
import { cutToLength } from "../../shared/core/size.ts";
import type { Answer, Task, TaskRequest } from "../../shared/models/tasks.ts";
import type { Hub } from "./hub.ts";
import { passagesOf, sentencesOf } from "./passages.ts";
import {
  choicePrompt,
  confirmationPrompt,
  extractPrompt,
  filterPrompt,
  type Label,
  LETTERS,
  logOddsToMatch,
  NO_ANSWER,
} from "./prompts.ts";
import { loadTokenizer, type Steps } from "./runtime.ts";
import { END, T5 } from "./t5/model.ts";

/** `conversation` is the text of all messages. For a task, the model gets each row in a prompt of its own instead. */
export type JudgeRequest = { conversation: string } & ({ asked: TaskRequest<Task> } | { maxTokens: number });

export interface Completion {
  content: string;
  cutShort: boolean;
  promptTokens: number;
  completionTokens: number;
}

const MAX_ANSWER_TOKENS = 32;
const CLASSIFIED_CHARACTERS = 1_000;

export async function loadJudge(hub: Hub, repo: string): Promise<(request: JudgeRequest) => Steps<Completion>> {
  const tokenizer = await loadTokenizer(hub, repo);
  const judge = new Judge(await T5.load(hub, repo), tokenizer);
  return (request) => judge.complete(request);
}

class Judge {
  constructor(
    private readonly model: T5,
    private readonly tokenizer: Tokenizer,
  ) {}

  /** Usage counts what was sent and what is returned, as a hosted model's does, not the prompts made on the way. */
  async *complete(request: JudgeRequest): Steps<Completion> {
    const promptTokens = this.countTokens(request.conversation);
    if ("asked" in request) {
      const content = JSON.stringify({ answers: yield* this.read(request.asked) });
      return { content, cutShort: false, promptTokens, completionTokens: this.countTokens(content) };
    }
    const [answer] = yield* this.model.generate([this.encodePrompt(request.conversation)], request.maxTokens);
    const tokens = answer?.tokens ?? [];
    return {
      content: this.decode(tokens),
      cutShort: tokens.at(-1) !== END,
      promptTokens,
      completionTokens: tokens.length,
    };
  }

  private async *read(asked: TaskRequest<Task>): Steps<Answer<Task>[]> {
    switch (asked.task) {
      case "filter":
        return yield* this.filter(asked.criterion, asked.rows);
      case "score":
        return yield* this.score(asked.criterion, asked.rows);
      case "extract":
        return yield* this.extract(asked.question, asked.rows);
      case "classify":
        return yield* this.classify(asked);
      case "several":
        return yield* this.several(asked);
      case "name":
        // The model is too small to name a theme, so the caller names it from its words.
        return asked.rows.map(({ id }) => ({ id, name: null }));
    }
  }

  private async *several({ questions, rows }: TaskRequest<"several">): Steps<Answer<"several">[]> {
    const answers = rows.map(({ id }): Answer<"several"> => ({ id }));
    for (const { key, ...question } of questions) {
      for (const [row, { id, ...answer }] of (yield* this.read({ ...question, rows })).entries()) {
        answers[row] = { ...answers[row], id, [key]: answer };
      }
    }
    return answers;
  }

  private async *score(criterion: string, rows: TaskRequest["rows"]): Steps<Answer<"score">[]> {
    const passages = yield* bestOfEach(
      rows.map(({ text }) => passagesOf(text)),
      (texts) => this.matchScores(criterion, texts),
    );
    return rows.map(({ id }, row) => ({
      id,
      score: 1 / (1 + Math.exp(logOddsToMatch(criterion) - (passages[row]?.score ?? -Infinity))),
    }));
  }

  /** A row matches if any passage of it does. Its quote is the sentence there that matches best. */
  private async *filter(criterion: string, rows: TaskRequest["rows"]): Steps<Answer<"filter">[]> {
    const matchScores = (texts: string[]): Steps<Scored[]> => this.matchScores(criterion, texts);
    const passages = yield* bestOfEach(
      rows.map(({ text }) => passagesOf(text)),
      matchScores,
    );
    const sentences = passages.map((best) =>
      best && best.score > logOddsToMatch(criterion) ? sentencesOf(best.text) : [],
    );
    const quotes = yield* bestOfEach(
      sentences.map((choices) => (choices.length > 1 ? choices : [])),
      matchScores,
    );
    return rows.map(({ id }, row) => {
      const quote = quotes[row]?.text ?? sentences[row]?.[0] ?? null;
      return { id, quote, match: quote !== null };
    });
  }

  /** The log-odds of yes against no. */
  private async *matchScores(criterion: string, texts: string[]): Steps<Scored[]> {
    const prompts = texts.map((text) => this.encodePrompt(filterPrompt(criterion, text)));
    const scores = yield* this.model.score(prompts, this.yesOrNo);
    return scores.map(([yes = 0, no = 0], index) => ({ text: texts[index] ?? "", score: yes - no }));
  }

  /** A row's answer is the most confident one of its passages. */
  private async *extract(question: string, rows: TaskRequest["rows"]): Steps<Answer<"extract">[]> {
    const found = yield* bestOfEach(
      rows.map(({ text }) => passagesOf(text)),
      (texts) => this.answers(question, texts),
    );
    return rows.map(({ id }, row) => {
      const { text = "", answer = null } = found[row] ?? {};
      const quote =
        answer && sentencesOf(text).find((sentence) => sentence.toLowerCase().includes(answer.toLowerCase()));
      return { id, quote: quote ?? null, answer };
    });
  }

  private async *answers(question: string, texts: string[]): Steps<(Scored & { answer: string | null })[]> {
    const prompts = texts.map((text) => this.encodePrompt(extractPrompt(question, text)));
    const generated = yield* this.model.generate(prompts, MAX_ANSWER_TOKENS);
    return generated.map(({ tokens, confidence }, index) => {
      const decoded = this.decode(tokens);
      const answer = decoded === "" || decoded.toLowerCase() === NO_ANSWER ? null : decoded;
      return { text: texts[index] ?? "", answer, score: answer === null ? -Infinity : confidence };
    });
  }

  /** Picks a label by its letter. The model picks one for almost any text, so it is then asked to confirm it. */
  private async *classify({ labels, rows }: TaskRequest<"classify">): Steps<Answer<"classify">[]> {
    const answers: Answer<"classify">[] = [];
    for (const { id, text: whole, likeliest } of rows) {
      const text = cutToLength(whole, CLASSIFIED_CHARACTERS);
      const hinted = labels.filter(({ name }) => likeliest?.includes(name));
      const choice = yield* this.chooseLabel(
        text,
        labels.length >= LETTERS.length && hinted.length > 0 ? hinted : labels,
      );
      const { label } = choice;
      const check = label && (yield* this.choose(confirmationPrompt(text, label), this.yesOrNo));
      answers.push(
        label && check?.index === 0
          ? { id, label: label.name, confidence: choice.probability }
          : { id, label: null, confidence: (check ?? choice).probability },
      );
    }
    return answers;
  }

  /** Labels that do not fit one prompt are offered in groups, and then the groups' winners. */
  private async *chooseLabel(text: string, labels: Label[]): Steps<{ label: Label | undefined; probability: number }> {
    const groups = Math.ceil(labels.length / (LETTERS.length - 1));
    if (groups <= 1) {
      const letters = LETTERS.slice(0, labels.length + 1).map((letter) => this.encode(letter));
      const { index, probability } = yield* this.choose(choicePrompt(text, labels), letters);
      return { label: labels[index], probability };
    }
    const winners: Label[] = [];
    for (let group = 0; group < groups; group++) {
      const { label } = yield* this.chooseLabel(
        text,
        labels.filter((_, index) => index % groups === group),
      );
      if (label) winners.push(label);
    }
    return yield* this.chooseLabel(text, winners);
  }

  private async *choose(prompt: string, options: number[][]): Steps<{ index: number; probability: number }> {
    const [scores = []] = yield* this.model.score([this.encodePrompt(prompt)], options);
    const best = Math.max(...scores);
    return {
      index: scores.indexOf(best),
      probability: 1 / scores.reduce((sum, score) => sum + Math.exp(score - best), 0),
    };
  }

  private get yesOrNo(): number[][] {
    return [this.encode("yes"), this.encode("no")];
  }

  /** Hosted models have one token for a run of JSON's punctuation, where T5 would count every mark. */
  private countTokens(text: string): number {
    return this.encode(text.replace(/[{}[\]":,]{2,}/g, ":")).length;
  }

  private encodePrompt(text: string): number[] {
    return [...this.encode(text), END];
  }

  /** The space keeps a "</s>" in a user's text from being read as the end of the prompt. */
  private encode(text: string): number[] {
    const plain = text.replace(/<(?=\/s>|pad>|extra_id_)/g, "< ");
    return this.tokenizer.encode(plain, { add_special_tokens: false }).ids;
  }

  private decode(tokens: number[]): string {
    return tokens.length === 0 ? "" : this.tokenizer.decode(tokens, { skip_special_tokens: true }).trim();
  }
}

interface Scored {
  text: string;
  score: number;
}

/** Scores the texts of all groups in one go, and keeps each group's best. */
async function* bestOfEach<Result extends Scored>(
  groups: string[][],
  score: (texts: string[]) => Steps<Result[]>,
): Steps<(Result | undefined)[]> {
  const results = yield* score(groups.flat());
  return groups.map(({ length }) => results.splice(0, length).sort((a, b) => b.score - a.score)[0]);
}
