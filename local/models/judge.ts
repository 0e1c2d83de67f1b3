import type { Answer, Task, TaskRequest } from "../../shared/models/tasks.ts";
import { EMBEDDER_REPO, ENTAILMENT_REPO } from "./catalog.ts";
import { Deberta } from "./deberta/model.ts";
import { loadEmbedder } from "./embedder.ts";
import type { Hub } from "./hub.ts";
import type { Steps } from "./runtime.ts";
import { T5 } from "./t5/model.ts";
import { classify } from "./tasks/classify.ts";
import { extract } from "./tasks/extract.ts";
import { filter, score } from "./tasks/filter.ts";
import type { Readers } from "./tasks/readers.ts";

/** `conversation` is the text of all messages. For a task, the model gets each row in a prompt of its own instead. */
export type JudgeRequest = { conversation: string } & ({ asked: TaskRequest<Task> } | { maxTokens: number });

export interface Completion {
  content: string;
  cutShort: boolean;
  promptTokens: number;
  completionTokens: number;
}

export async function loadJudge(hub: Hub, repo: string): Promise<(request: JudgeRequest) => Steps<Completion>> {
  // In this order the embedder's own process has fetched it by then, and Flan-T5 is not fetched in vain.
  const readers: Readers = {
    deberta: await Deberta.load(hub, ENTAILMENT_REPO),
    embed: await loadEmbedder(hub, EMBEDDER_REPO),
    t5: await T5.load(hub, repo),
  };
  return (request) => complete(readers, request);
}

/** Usage counts what was sent and what is returned, as a hosted model's does, not the prompts made on the way. */
async function* complete(readers: Readers, request: JudgeRequest): Steps<Completion> {
  // Hosted models have one token for a run of JSON's punctuation, where T5 would count every mark.
  const countTokens = (text: string): number => readers.t5.encode(text.replace(/[{}[\]":,]{2,}/g, ":")).length;
  const promptTokens = countTokens(request.conversation);
  if ("asked" in request) {
    const content = JSON.stringify({ answers: yield* read(readers, request.asked) });
    return { content, cutShort: false, promptTokens, completionTokens: countTokens(content) };
  }
  const { text, ended, tokens } = yield* readers.t5.generate(request.conversation, request.maxTokens);
  return { content: text, cutShort: !ended, promptTokens, completionTokens: tokens };
}

async function* read(readers: Readers, asked: TaskRequest<Task>): Steps<Answer<Task>[]> {
  switch (asked.task) {
    case "filter":
      return yield* filter(readers, asked);
    case "score":
      return yield* score(readers, asked);
    case "extract":
      return yield* extract(readers, asked);
    case "classify":
      return yield* classify(readers, asked);
    case "several":
      return yield* several(readers, asked);
    case "name":
      // The models are too small to name a theme, so the caller names it from its words.
      return asked.rows.map(({ id }) => ({ id, name: null }));
  }
}

async function* several(readers: Readers, { questions, rows }: TaskRequest<"several">): Steps<Answer<"several">[]> {
  const answers = rows.map(({ id }): Answer<"several"> => ({ id }));
  for (const { key, ...question } of questions) {
    for (const [row, { id, ...answer }] of (yield* read(readers, { ...question, rows })).entries()) {
      answers[row] = { ...answers[row], id, [key]: answer };
    }
  }
  return answers;
}
