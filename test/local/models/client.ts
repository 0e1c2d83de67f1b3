import OpenAI from "openai";
import { startLocalModels } from "../../../local/models/provider.ts";
import type { Task, TaskRequest } from "../../../shared/models/tasks.ts";

/** The local provider with OpenAI's own client in front of it. */
export async function startProvider(wanted: { embeddings: boolean; judge: boolean }) {
  const log: string[] = [];
  const models = await startLocalModels({ secret: "secret", ...wanted, log: (line) => log.push(line) });
  const client = new OpenAI({ baseURL: models.baseUrl, apiKey: "secret" });

  function ask(asked: TaskRequest<Task>, signal?: AbortSignal) {
    const messages = [
      { role: "system" as const, content: "Answer for every row." },
      { role: "user" as const, content: JSON.stringify(asked) },
    ];
    const response_format = { type: "json_schema" as const, json_schema: { name: "reply", strict: true } };
    return client.chat.completions.create({ model: "any", messages, response_format }, { signal });
  }

  async function answers(asked: TaskRequest<Task>) {
    return JSON.parse((await ask(asked)).choices[0]?.message.content ?? "").answers;
  }

  return { ...models, log, client, ask, answers };
}

export function rowsOf(texts: string[]) {
  return texts.map((text, index) => ({ id: `r${index}`, text }));
}
