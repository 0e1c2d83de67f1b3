import OpenAI from "openai";
import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished, vi } from "vitest";
import { modelsOf } from "../../../functions/services/models.ts";
import { CHAT_PROVIDER } from "../../../shared/core/settings.ts";
import { checkChat } from "../../../shared/operate/doctor/models.ts";
import { type Gate, startGate } from "../../support/gate.ts";
import { type ScriptedProvider, startScriptedProvider } from "../../support/scripted-provider.ts";

let gate: Gate;
let chat: ScriptedProvider;

beforeAll(async () => {
  chat = await startScriptedProvider();
  chat.apiKey = "the-chat-providers-key";
  gate = await startGate({
    sql: "CREATE TABLE notes (body text); INSERT INTO notes VALUES ('It is raining')",
    config: "tables: { public.notes: { read: everyone } }",
    env: { ASKGATE_SEMANTIC: "1", ASKGATE_CHAT_BASE_URL: chat.baseUrl, ASKGATE_CHAT_API_KEY: chat.apiKey },
  });
});
afterAll(() => Promise.all([gate?.stop(), chat?.stop()]));
beforeEach(() => {
  gate.provider.reset();
  chat.reset();
  chat.onChat = ({ messages }) => ({
    answers: JSON.parse(messages[1].content).rows.map(({ id }) => ({ id, quote: null, match: true })),
  });
});

const question = (criterion: string) => ({ sql: "SELECT body FROM notes", column: "body", criterion });
const kinds = ({ requests }: ScriptedProvider) => [...new Set(requests.map(({ kind }) => kind))];
const findings = async () => (await gate.admin("doctor")).findings;
const finding = async (name: string) => (await findings()).find(({ check }) => check === name);

it("asks each model at its own provider, with that provider's key", async () => {
  await gate.caller(gate.adminKey).call("semantic_query", question("is about rain"));
  expect(kinds(chat)).toEqual(["chat"]);
  expect([await finding("chat model"), await finding("embedding model")]).toMatchObject([{ status: "ok" }, {}]);
  expect([kinds(gate.provider), kinds(chat)]).toEqual([["embed"], ["chat"]]);
  for (const { authorizations, apiKey } of [gate.provider, chat]) {
    expect(authorizations).toEqual(new Set([`Bearer ${apiKey}`]));
  }
});

it.each([
  [401, "ASKGATE_CHAT_API_KEY", "OPENAI_API_KEY"],
  [404, "ASKGATE_CHAT_BASE_URL", "OPENAI_BASE_URL"],
  [200, "ASKGATE_CHAT_BASE_URL", "OPENAI_BASE_URL"],
])("after status %i, names %s for the chat model and %s for the other", async (status, forChat, forEmbeddings) => {
  for (const provider of [gate.provider, chat]) provider.failNext(Infinity, status);
  const { message } = await gate.caller(gate.adminKey).fail("semantic_query", question(`is about ${status}`));
  for (const advice of [message, (await finding("chat model")).cure]) {
    expect(advice).toContain(forChat);
    expect(advice).not.toContain("OPENAI");
  }
  expect((await finding("embedding model")).cure).toContain(forEmbeddings);
});

it("does not lend the embeddings' key to a chat provider that has none", async () => {
  await gate.restart({ ASKGATE_CHAT_API_KEY: "" });
  await findings();
  expect(chat.authorizations).toEqual(new Set(["Bearer unused"]));
});

it("does not send a chat key without an address to the embeddings' address", async () => {
  // The SDK reads this by itself. No request is made: the client is stopped before it builds one.
  vi.stubEnv("OPENAI_BASE_URL", gate.provider.baseUrl);
  const post = vi.spyOn(OpenAI.prototype, "post").mockImplementation(() => {
    throw new Error("Stopped.");
  });
  onTestFinished(() => {
    vi.unstubAllEnvs();
    post.mockRestore();
  });
  const models = modelsOf(
    { ...gate.settings, ASKGATE_CHAT_BASE_URL: "", ASKGATE_CHAT_API_KEY: "own" },
    { spend: (_, call) => call() },
  );
  await checkChat(models.chat, CHAT_PROVIDER);
  expect(post.mock.contexts.map(({ baseURL, apiKey }) => [baseURL, apiKey])).toEqual([
    ["https://api.openai.com/v1", "own"],
  ]);
});

it("has a chat model without a provider of embeddings, and doctor says so", async () => {
  await gate.restart({ OPENAI_BASE_URL: "", OPENAI_API_KEY: "" });
  await gate.caller(gate.adminKey).call("semantic_query", question("is about the weather"));
  expect(await finding("settings")).toMatchObject({ status: "warn", cause: expect.stringMatching(/^Only the chat/) });
  expect(kinds(chat)).toEqual(["chat"]);
});
