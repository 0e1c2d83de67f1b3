import { execSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createCaller } from "../../support/caller.ts";
import { hasRealModels } from "../../support/models.ts";
import { BUILT, NO_MODELS, startDev } from "./dev-process.ts";

const withModels = await hasRealModels({ judge: true });

test("the printed calls give right answers, and each caller sees its part", { timeout: 600_000 }, async () => {
  const dataDir = mkdtempSync(join(tmpdir(), "askgate test's "));
  onTestFinished(() => rmSync(dataDir, { recursive: true }));
  const dev = startDev(dataDir, [], { ...BUILT, ...(!withModels && NO_MODELS) });
  const { url } = await dev.ready();
  await dev.printed("semantic_search");

  const calls = dev.output().match(/npm run -s cli -- .* call .*/g);
  const [tickets, docs, memory] = calls.map((line) => JSON.parse(execSync(line, { encoding: "utf8" })));
  if (withModels) {
    expect(tickets.rows.join(" ")).toBe("open,1 waiting,1 closed,3");
  } else {
    expect(tickets.row_count).toBe(5);
  }
  expect(JSON.parse(docs.results[0].metadata).path).toBe("wifi.md");
  expect(memory.hits.map(({ name }) => name)).toContain("Juniper Jute");

  const entered = await fetch(dev.output().match(/http\S+\/console\S+/)[0], { redirect: "manual" });
  const headers = { cookie: entered.headers.get("set-cookie").split(";")[0] };
  const review = async () => (await fetch(`${url}/console/review`, { headers })).text();
  await expect
    .poll(review, { timeout: 60_000 })
    .toMatch(/What are my options\?.*Monday to Friday.*Monday to Saturday/s);

  const keys = new Set(dev.output().match(/agk_[\w-]+/g));
  const [anonymous, ada, fen] = [undefined, ...keys].map((key) => createCaller(url, key));
  const query = (caller, table) => caller.call("run_query", { sql: `SELECT * FROM sample.${table}` });
  expect((await query(anonymous, "products")).row_count).toBe(4);
  await expect(query(anonymous, "tickets")).rejects.toMatchObject({ code: "not_found" });
  expect((await anonymous.call("list_sources")).sources).toMatchObject([{ name: "help" }]);
  expect((await anonymous.call("list_my_memories")).memories).toMatchObject([{ slug: "catalog" }]);

  if (withModels) {
    const [, args, rows] = /call semantic_sql '(.*)'[\s\S]*?"rows": (.*),/.exec(readFileSync("README.md", "utf8"));
    expect((await ada.call("semantic_sql", JSON.parse(args))).rows).toEqual(JSON.parse(rows));
  }
  expect((await query(ada, "customers")).row_count).toBe(4);
  expect((await query(ada, "staff")).columns).not.toContain("salary");
  await expect(query(ada, "payroll")).rejects.toMatchObject({ code: "not_found" });

  expect((await query(fen, "customers")).row_count).toBe(8);
  expect((await query(fen, "staff")).columns).toContain("salary");
  expect((await query(fen, "payroll")).row_count).toBe(18);

  expect((await dev.end("SIGKILL")).code).toBeNull();
});
