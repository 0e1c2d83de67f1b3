import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";
import { answerSchemas } from "../../../shared/models/tasks.ts";
import { rowsOf, startProvider } from "./client.ts";
import { mockHub, stall, tinyHelpers, tinyT5 } from "./mock-hub.ts";

const BASE = "google/flan-t5-base";
const SMALL = "google/flan-t5-small";
const asked = { task: "filter" as const, criterion: "is urgent", rows: rowsOf(["Now!", "Later. Or never.", " "]) };

async function start(env: Record<string, string>, wanted = { embeddings: false, judge: true }) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const provider = await startProvider(wanted);
  onTestFinished(async () => {
    await provider.stop();
    vi.unstubAllEnvs();
  });
  return provider;
}

describe("loading", () => {
  test("falls back to the next judge when the first is damaged, and names the one that answers", async () => {
    const files = { ...tinyHelpers(), ...tinyT5(BASE), ...tinyT5(SMALL) };
    files[`${BASE}/model.safetensors`] = Buffer.from(files[`${BASE}/model.safetensors`] ?? "").subarray(0, -100);
    const provider = await start((await mockHub(files)).env);
    expect(await provider.chatModel).toBe("flan-t5-small+deberta");
    expect(await provider.embedModel).toBeNull();
    expect(provider.log).toEqual(["flan-t5-base+deberta could not be loaded: the weights file is cut short"]);
    expect((await provider.client.models.list()).data.map(({ id }) => id)).toEqual(["flan-t5-small+deberta"]);
    expect((await provider.ask(asked)).model).toBe("flan-t5-small+deberta");
    const answers = z.array(answerSchemas.filter.strict()).parse(await provider.answers(asked));
    expect(answers.map(({ id }) => id)).toEqual(["r0", "r1", "r2"]);
  });

  test("loads the judge that was chosen, and the next time from the cache alone", async () => {
    const hub = await mockHub({ ...tinyHelpers(), ...tinyT5(BASE), ...tinyT5(SMALL) });
    const env = { ...hub.env, ASKGATE_LOCAL_JUDGE: "flan-t5-small" };
    expect(await (await start(env)).chatModel).toBe("flan-t5-small+deberta");
    hub.requests.length = 0;
    expect(await (await start(env)).chatModel).toBe("flan-t5-small+deberta");
    expect(hub.requests).toEqual([]);
  });

  test("does not download Flan-T5 when a model that it needs beside it is not to be had", async () => {
    const hub = await mockHub(tinyT5(BASE));
    const provider = await start(hub.env);
    expect(await provider.chatModel).toBeNull();
    expect(provider.log[0]).toMatch(/deberta-v3-base.*HTTP 403/);
    expect(hub.requests.filter((file) => file.startsWith(BASE))).toEqual([]);
  });

  test("lists the judges when the chosen one is unknown", async () => {
    const provider = await start({ ...(await mockHub({})).env, ASKGATE_LOCAL_JUDGE: "gpt" });
    expect(await provider.chatModel).toBeNull();
    expect(provider.log).toEqual([expect.stringContaining("use one of flan-t5-large, flan-t5-base, flan-t5-small")]);
  });

  test("reports progress while the judge downloads, and can be stopped meanwhile", async () => {
    const hub = await mockHub({ ...tinyHelpers(), ...tinyT5(BASE, 200_000) });
    hub.faults.set(`${BASE}/model.safetensors`, [stall]);
    const provider = await start(hub.env);
    const loading = { status: 503, code: "model_loading", message: expect.stringMatching(/\(13 MB\), (49|50)%/) };
    await vi.waitFor(() => expect(provider.ask(asked)).rejects.toMatchObject(loading), 30_000);
    await provider.stop();
    expect(await provider.chatModel).toBeNull();
    expect(provider.log[0]).toContain("downloading flan-t5-base");
  });

  test("says what to set when no model can be loaded", async () => {
    const provider = await start((await mockHub({})).env, { embeddings: true, judge: true });
    expect(await Promise.all([provider.embedModel, provider.chatModel])).toEqual([null, null]);
    expect(provider.log.filter((line) => line.includes("HTTP 403"))).toHaveLength(3);
    const unavailable = (setting: string) => ({
      status: 503,
      code: "model_unavailable",
      message: expect.stringContaining(`OPENAI_BASE_URL, OPENAI_API_KEY and ${setting}`),
    });
    await expect(provider.ask(asked)).rejects.toMatchObject(unavailable("ASKGATE_CHAT_MODEL"));
    const embedding = provider.client.embeddings.create({ model: "any", input: "text" });
    await expect(embedding).rejects.toMatchObject(unavailable("ASKGATE_EMBED_MODEL"));
  });
});

describe("bad requests", () => {
  const hello = [{ role: "user", content: "Hello" }];
  const longQuestion = [{ role: "user", content: JSON.stringify({ ...asked, criterion: "x".repeat(2001) }) }];

  test.each([
    ["no secret", "embeddings", "", { input: "a" }, 401, "invalid_api_key"],
    ["a wrong secret", "chat/completions", "Bearer wrong", { messages: hello }, 401, "invalid_api_key"],
    ["an unknown route", "responses", undefined, {}, 404, "not_found"],
    ["no JSON", "embeddings", undefined, undefined, 400, "invalid_request"],
    ["no texts", "embeddings", undefined, { input: [] }, 400, "invalid_request"],
    ["streaming", "chat/completions", undefined, { messages: hello, stream: true }, 400, "invalid_request"],
    ["a long criterion", "chat/completions", undefined, { messages: longQuestion }, 400, "context_length_exceeded"],
    [
      "a foreign schema",
      "chat/completions",
      undefined,
      { messages: hello, response_format: { type: "json_schema" } },
      400,
      "unsupported_response_format",
    ],
  ])("refuses %s", async (_, route, authorization = "Bearer secret", body, status, code) => {
    const { baseUrl } = await start({}, { embeddings: false, judge: false });
    const response = await fetch(`${baseUrl}/${route}`, {
      method: "POST",
      headers: { authorization },
      body: JSON.stringify(body),
    });
    expect(response.status).toBe(status);
    expect(await response.json()).toMatchObject({ error: { code, message: expect.any(String) } });
  });
});

test("a model's process ends when its parent is killed", async () => {
  const { env } = await mockHub({ ...tinyHelpers(), ...tinyT5(BASE) });
  const script = `
    import { startLocalModels } from "${new URL("../../../local/models/provider.ts", import.meta.url)}";
    const models = await startLocalModels({ secret: "secret", embeddings: false, judge: true, log() {} });
    console.log(await models.chatModel);`;
  const parent = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "--eval", script], {
    env: { ...process.env, ...env },
  });
  onTestFinished(() => void parent.kill());
  const [line] = await once(parent.stdout, "data");
  expect(String(line).trim()).toBe("flan-t5-base+deberta");
  parent.kill("SIGKILL");
  // The model's process shares this pipe, which therefore ends only when both are gone.
  await once(parent.stderr.resume(), "end");
});
