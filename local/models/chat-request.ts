import * as z from "zod";
import { tryJson } from "../../shared/core/json.ts";
import { taskRequest } from "../../shared/models/tasks.ts";
import { apiError } from "./api-error.ts";
import type { JudgeRequest } from "./judge.ts";

/** About the 512 tokens that Flan-T5 reads well. */
const MAX_PROMPT_CHARACTERS = 2000;
const MAX_READING_CHARACTERS = 500_000;
const MAX_REPLY_TOKENS = 256;

const textParts = z
  .array(z.object({ text: z.string() }))
  .transform((parts) => parts.map(({ text }) => text).join("\n"));

export const chatRequest = z.object({
  messages: z.array(z.object({ role: z.string(), content: z.union([z.string(), textParts]) })).min(1),
  response_format: z.object({ type: z.string() }).nullish(),
  max_completion_tokens: z.int().positive().nullish(),
  max_tokens: z.int().positive().nullish(),
  stream: z.literal(false, { error: "The local model does not stream" }).nullish(),
});

/** What the judge is to do: answer a task, or else go on from the conversation in plain text. */
export function judgeRequest(request: z.output<typeof chatRequest>): JudgeRequest {
  const conversation = request.messages.map(({ content }) => content).join("\n\n");
  const asked = taskRequest.safeParse(
    tryJson(request.messages.findLast(({ role }) => role === "user")?.content ?? ""),
  ).data;
  if (asked) {
    for (const one of asked.task === "several" ? asked.questions : [asked]) {
      if ("criterion" in one) checkLength("question", one.criterion, MAX_PROMPT_CHARACTERS);
      if ("question" in one) checkLength("question", one.question, MAX_PROMPT_CHARACTERS);
    }
    checkLength("request", conversation, MAX_READING_CHARACTERS);
    return { conversation, asked };
  }
  if (request.response_format && request.response_format.type !== "text") {
    const message = 'The local model answers in JSON only to askgate\'s readings. Leave out "response_format".';
    throw apiError(400, "unsupported_response_format", message);
  }
  checkLength("conversation", conversation, MAX_PROMPT_CHARACTERS);
  const wanted = request.max_completion_tokens ?? request.max_tokens ?? MAX_REPLY_TOKENS;
  return { conversation, maxTokens: Math.min(wanted, MAX_REPLY_TOKENS) };
}

function checkLength(what: string, text: string, limit: number): void {
  if (text.length <= limit) return;
  const message = `The ${what} has ${text.length} characters, and the local model reads at most ${limit}. Shorten it.`;
  throw apiError(400, "context_length_exceeded", message);
}
