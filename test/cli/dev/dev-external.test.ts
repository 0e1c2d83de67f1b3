import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Cleanup } from "../../../local/cleanup.ts";
import { createCaller } from "../../support/caller.ts";
import { hasRealModels } from "../../support/models.ts";
import { createRealDatabases, realPostgresUrl } from "../../support/real-postgres.ts";
import { startScriptedProvider } from "../../support/scripted-provider.ts";
import { runSql } from "../../support/sql.ts";
import { BUILT, startDev } from "./dev-process.ts";

test("settings replace the embedded parts, and no row text goes to a provider unasked", {
  timeout: 300_000,
}, async () => {
  const cleanup = new Cleanup();
  onTestFinished(() => cleanup.run());
  const dataDir = mkdtempSync(join(tmpdir(), "askgate-test-"));
  cleanup.add(() => rmSync(dataDir, { recursive: true }));
  const provider = await startScriptedProvider();
  cleanup.add(() => provider.stop());
  const real = realPostgresUrl ? await createRealDatabases(realPostgresUrl, cleanup) : undefined;
  const key = "an-admin-key-that-the-operator-chose-0123456789";

  const dev = startDev(dataDir, [], {
    ...BUILT,
    OPENAI_BASE_URL: provider.baseUrl,
    OPENAI_API_KEY: provider.apiKey,
    ASKGATE_EMBED_MODEL: "chosen-model",
    ASKGATE_ADMIN_KEY: key,
    DATABASE_URL: real?.storeUrl ?? "",
    DATA_DATABASE_URL: real?.dataUrl ?? "",
  });
  const { url, adminKey } = await dev.ready();

  expect(adminKey).toBe(key);
  expect(new Set(provider.requests.map(({ body }) => body.model))).toEqual(new Set(["chosen-model"]));
  const tools = (await createCaller(url, key).tools()).map(({ name }) => name);
  expect(tools).toContain("search_docs");
  expect(tools).not.toContain("semantic_query");
  if (real) {
    expect(readdirSync(dataDir).filter((name) => name.startsWith("pglite"))).toEqual([]);
    expect(await runSql(real.dataOwner, "SELECT relname FROM pg_stat_user_tables")).toEqual([]);
  }
});

test.skipIf(!(await hasRealModels()))(
  "a chat provider takes the local judge's place, and the embeddings stay local",
  { timeout: 300_000 },
  async () => {
    const dataDir = mkdtempSync(join(tmpdir(), "askgate-test-"));
    const provider = await startScriptedProvider();
    onTestFinished(async () => {
      await provider.stop();
      rmSync(dataDir, { recursive: true });
    });
    provider.onChat = () => ({ answers: [] });
    const dev = startDev(dataDir, ["--empty"], {
      ...BUILT,
      ASKGATE_CHAT_BASE_URL: provider.baseUrl,
      ASKGATE_CHAT_API_KEY: provider.apiKey,
      ASKGATE_CHAT_MODEL: "chosen-model",
    });
    const { url, adminKey } = await dev.ready();

    const report = await fetch(`${url}/admin/doctor`, { headers: { authorization: `Bearer ${adminKey}` } });
    expect(await report.text()).toMatch(/MiniLM[^"]* answers, with 384 dimensions.*chosen-model answers\./);
    expect(provider.requests.map(({ kind }) => kind)).toEqual(["chat"]);
    expect(provider.authorizations).toEqual(new Set([`Bearer ${provider.apiKey}`]));
    expect(dev.output()).toMatch(/MiniLM\S* for search, chosen-model for judging/);
    expect(dev.output()).not.toMatch(/flan|needs OPENAI/);
    expect((await createCaller(url, adminKey).tools()).map(({ name }) => name)).not.toContain("semantic_query");
  },
);
