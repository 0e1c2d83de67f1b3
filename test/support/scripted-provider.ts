import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export const SCRIPTED_DIMENSIONS = 384;

export interface ChatRequest {
  model: string;
  messages: { role: string; content: string }[];
  [key: string]: unknown;
}

export interface ProviderRequest {
  kind: "chat" | "embed";
  body: ChatRequest & { input: string | string[] };
  startedAt: number;
  endedAt?: number;
}

type Awaitable<T> = T | Promise<T>;

/** An OpenAI-compatible server that says what a test tells it to. It plays faults and delays, never quality. */
export interface ScriptedProvider {
  baseUrl: string;
  apiKey: string;
  requests: ProviderRequest[];
  /** Every Authorization header that it was sent, right or wrong. */
  authorizations: Set<string | undefined>;
  delayMs: number;
  /** A string is the model's answer, an object is that answer as JSON, and a Response is the whole HTTP reply. */
  onChat: (request: ChatRequest) => Awaitable<string | object | Response>;
  onEmbed: (texts: string[], model: string) => Awaitable<number[][] | Response>;
  /** Answers the next `count` requests (Infinity for all) with an HTTP error. */
  failNext(count: number, status?: number): void;
  /** Restores the default handlers, and empties the log. */
  reset(): void;
  stop(): Promise<void>;
}

/** Texts that share words are close. */
export function bagOfWords(text: string, dimensions = SCRIPTED_DIMENSIONS): number[] {
  const counts = new Array<number>(dimensions).fill(0);
  for (const word of text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [""]) {
    let hash = 2166136261;
    for (const byte of Buffer.from(word)) hash = Math.imul(hash ^ byte, 16777619) >>> 0;
    counts[hash % dimensions] = (counts[hash % dimensions] ?? 0) + 1;
  }
  const length = Math.hypot(...counts);
  return counts.map((count) => count / length);
}

const failure = (status: number, message: string) => Response.json({ error: { message } }, { status });
const tokens = (value: unknown) => Math.ceil(JSON.stringify(value).length / 4);

const defaults = (): Pick<ScriptedProvider, "delayMs" | "onChat" | "onEmbed"> => ({
  delayMs: 0,
  onChat: () => failure(400, "This test has not set provider.onChat."),
  onEmbed: (texts) => texts.map((text) => bagOfWords(text)),
});

export async function startScriptedProvider(): Promise<ScriptedProvider> {
  let failures = { count: 0, status: 500 };

  async function chat(body: ChatRequest) {
    const answer = await provider.onChat(body);
    if (answer instanceof Response) return answer;
    const content = typeof answer === "string" ? answer : JSON.stringify(answer);
    const [prompt_tokens, completion_tokens] = [tokens(body.messages), tokens(content)];
    return Response.json({
      id: "scripted",
      object: "chat.completion",
      model: body.model,
      choices: [{ index: 0, finish_reason: "stop", message: { role: "assistant", content } }],
      usage: { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens },
    });
  }

  async function embed({ model, input }: ProviderRequest["body"]) {
    const vectors = await provider.onEmbed([input].flat(), model);
    if (vectors instanceof Response) return vectors;
    const data = vectors.map((embedding, index) => ({ object: "embedding", index, embedding }));
    const usage = { prompt_tokens: tokens(input), total_tokens: tokens(input) };
    return Response.json({ object: "list", model, data, usage });
  }

  async function answer(kind: ProviderRequest["kind"], body: ProviderRequest["body"]) {
    const record: ProviderRequest = { kind, body, startedAt: performance.now() };
    provider.requests.push(record);
    const failing = failures.count-- > 0;
    try {
      if (provider.delayMs) await sleep(provider.delayMs);
      if (failing) return failure(failures.status, "A scripted failure.");
      return await (kind === "chat" ? chat(body) : embed(body));
    } finally {
      record.endedAt = performance.now();
    }
  }

  const server = createServer(async (request, response) => {
    const kind = request.url?.endsWith("/embeddings") ? "embed" : "chat";
    provider.authorizations.add(request.headers.authorization);
    const reply =
      request.headers.authorization === `Bearer ${provider.apiKey}`
        ? await json(request)
            .then((body) => answer(kind, body as ProviderRequest["body"]))
            .catch((error: Error) => failure(500, error.message))
        : failure(401, "Incorrect API key.");
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");

  const provider: ScriptedProvider = {
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    apiKey: "scripted-provider-key",
    requests: [],
    authorizations: new Set(),
    ...defaults(),
    failNext(count, status = 500) {
      failures = { count, status };
    },
    reset() {
      Object.assign(provider, defaults());
      provider.requests.length = 0;
      provider.authorizations.clear();
      provider.failNext(0);
    },
    async stop() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
  return provider;
}
