import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import type { Caller } from "../../../support/caller.ts";
import { type Gate, startGate } from "../../../support/gate.ts";
import { bagOfWords } from "../../../support/scripted-provider.ts";
import { askedIn, byTheLetter, chatsOf, forget, NO_LIMITS, textsSent } from "./scripted.ts";

/* How semantic_count and `accuracy` use the statistics, whose own promises test/shared/tables/sampling checks. */

const SQL = `
CREATE TABLE tickets (id int PRIMARY KEY, owner text, country text, is_open bool, body text, card text, extra json);
INSERT INTO tickets SELECT g, (ARRAY['okta:ada', 'okta:bo'])[g % 2 + 1], CASE WHEN g <= 3 THEN 'LU' WHEN g % 3 = 0 THEN NULL ELSE 'DE' END, g % 4 = 0,
  CASE WHEN g > 3000 THEN NULL ELSE (ARRAY['refund my money', 'parcel is late', 'lamp is broken', 'how to sign in', 'thanks a lot'])[g % 5 + 1] || ' n' || g END, 'card ' || g
FROM generate_series(1, 3010) g;
CREATE TABLE big AS SELECT g AS id, CASE WHEN g % 4 = 0 THEN 'refund now' WHEN g % 10 = 1 THEN 'refund n' || g ELSE 'hello n' || g END AS body FROM generate_series(1, 40000) g;`;

const CONFIG = JSON.stringify({
  tables: {
    "public.big": { read: "everyone" },
    "public.tickets": {
      read: "everyone",
      columns: { card: { to_model: false } },
      rows: { all: "true", own: "owner = :principal" },
    },
  },
  quotas: { ...NO_LIMITS, roles: { poor: { model_tokens_per_day: 12_000 } } },
});

let gate: Gate;
let ada: Caller;
beforeAll(async () => {
  gate = await startGate({ sql: SQL, config: CONFIG, env: { ASKGATE_SEMANTIC: "1" } });
  ada = gate.caller(await gate.key({ principal: "okta:ada", roles: ["all", "own"] }));
});
afterAll(() => gate?.stop());
beforeEach(async () => {
  await forget(gate);
  gate.provider.onEmbed = (texts) => texts.map((text) => bagOfWords(text, 48));
});

/** The rows' texts, and not the criteria or the tables' own entries. */
const embedded = (): string[] =>
  gate.provider.requests
    .flatMap(({ kind, body }) => (kind === "embed" ? body.input : []))
    .filter((text) => / n\d+/.test(text));

describe("semantic_count", () => {
  const REFUNDS = { sql: "SELECT * FROM tickets", column: "body", criterion: "refund" };
  const count = (more = {}, caller = ada) => caller.call("semantic_count", { ...REFUNDS, ...more });
  const expectToHold = ({ low, count, high }, truth: number) => {
    expect([low <= truth, truth <= high, low <= count, count <= high], `${low} ${count} ${high}`).not.toContain(false);
  };

  it("judges a sample, is free the second time, and pays only the difference for a larger one", async () => {
    const first = await count({ sample: 300 });
    expect(first).toMatchObject({
      status: "complete",
      total: 3010,
      judged: 300,
      exact: false,
      groups: [{ group: null, label: "matched" }],
    });
    expect(first.notes).toEqual([expect.stringMatching(/not the model's own mistakes/)]);
    expectToHold(first.groups[0], 600);
    expect(first.groups[0].high - first.groups[0].low).toBeLessThan(250);
    expect(await count({ sample: 300 })).toMatchObject({ groups: first.groups, usage: { calls: 0 } });
    expect(textsSent(gate)).toHaveLength(300);
    expectToHold((await count({ sample: 500 })).groups[0], 600);
    expect(textsSent(gate)).toHaveLength(500);
    await count({ sample: 200, criterion: "late" });
    expect(embedded()).toHaveLength(3000);
  });

  it("is exact and free where semantic_sql has judged every text", async () => {
    await ada.call("semantic_sql", {
      sql: "SELECT count(ai_classify(body, ARRAY['refund', 'late'])) FROM tickets WHERE id <= 200",
    });
    const result = await count({
      sql: "SELECT * FROM tickets WHERE id <= 200",
      criterion: undefined,
      labels: ["refund", "late"],
      group_by: "is_open",
      sample: 10,
    });
    expect(result).toMatchObject({ exact: true, judged: 200, usage: { calls: 0 } });
    expect(result.groups.map(Object.values)).toEqual([
      [false, "refund", 30, 30, 30],
      [false, "late", 30, 30, 30],
      [true, "refund", 10, 10, 10],
      [true, "late", 10, 10, 10],
    ]);
  });

  it("gives a small group no confident zero, and counts NULL as a group", async () => {
    const { groups } = await count({ group_by: "country", sample: 50 });
    expect(groups.map(({ group }) => group)).toEqual(["DE", null, "LU"]);
    for (const [at, truth] of [400, 200, 0].entries()) expectToHold(groups[at], truth);
    expect(groups[2].high).toBeGreaterThan(0);
  });

  it("draws a pool from a large result, and counts a text once for each of its rows", async () => {
    await gate.restart({ ASKGATE_EMBED_MODEL: "none" });
    const result = await count({ sql: "TABLE big", sample: 400 }).finally(() => gate.restart());
    expect(result).toMatchObject({ total: 40_000, judged: 400, exact: false });
    expect(result.notes.join()).toMatch(/without embeddings/);
    expectToHold(result.groups[0], 14_000);
    expect(result.groups[0].low).toBeGreaterThan(10_000);
  });

  it("counts and sends only what the caller may see", async () => {
    const result = await count({ sql: "SELECT t::text AS body FROM tickets t", roles: ["own"], sample: 150 });
    expect(result.total).toBe(1505);
    expect([...textsSent(gate), ...embedded()].filter((text) => /okta:bo|card/.test(text))).toEqual([]);
    expect(textsSent(gate)).toHaveLength(150);
  });

  it("widens the interval by the undecided texts", async () => {
    gate.provider.onChat = (request) => ({
      answers: byTheLetter(request).answers.filter((_, at) => !askedIn(request).rows[at].text.includes("late")),
    });
    expect(await count({ sql: "SELECT * FROM tickets WHERE id <= 50" })).toMatchObject({
      status: "incomplete",
      exact: false,
      judged: 40,
      groups: [{ low: 10, high: 20 }],
    });
  });

  it("gives a wider interval when the provider stops for an anonymous caller", async () => {
    gate.provider.onChat = (request) =>
      chatsOf(gate).length > 10 ? new Response("{}", { status: 402 }) : byTheLetter(request);
    const result = await count({ sql: "SELECT * FROM big WHERE id <= 1000" }, gate.caller());
    expect(result).toMatchObject({ status: "incomplete", exact: false, judged: 200 });
    expectToHold(result.groups[0], 350);
  });

  it("keeps to the quota: without embeddings if they do not fit, and not at all if the sample does not", async () => {
    const poor = gate.caller(await gate.key({ principal: "okta:poor", roles: ["all", "poor"] }));
    expect(await poor.fail("semantic_count", REFUNDS)).toMatchObject({
      code: "quota_exceeded",
      hint: expect.stringContaining("sample"),
    });
    expect(gate.provider.requests).toEqual([]);
    expectToHold((await count({ sample: 100 }, poor)).groups[0], 600);
    expect(embedded()).toEqual([]);
  });

  it("judges texts that differ only in their margins once, and no blank one", async () => {
    const sql = "SELECT unnest(ARRAY['refund', ' refund', E'refund\\n', 'é', ' ', U&'\\00a0', '']) AS body";
    expect(await count({ sql })).toMatchObject({ total: 7, exact: true, groups: [{ count: 3 }] });
    expect(textsSent(gate).sort()).toEqual(["refund", "é"]);
  });

  it("meets the same rows of a random choice in each run", async () => {
    expect(await count({ sql: "SELECT * FROM big ORDER BY random() LIMIT 40" })).toMatchObject({
      total: 40,
      exact: true,
    });
  });

  it("counts an empty result as exactly nothing", async () => {
    const sql = "SELECT * FROM tickets WHERE false";
    expect(await count({ sql })).toMatchObject({
      total: 0,
      judged: 0,
      exact: true,
      groups: [{ count: 0, low: 0, high: 0 }],
    });
    expect((await count({ sql, group_by: "country" })).groups).toEqual([]);
  });

  it.each([
    [{ labels: ["a"] }, "invalid_input", /exactly one/],
    [{ criterion: undefined }, "invalid_input", /exactly one/],
    [{ column: "card" }, "invalid_input", /no column "card"/],
    [{ group_by: "nothing" }, "invalid_input", /no column "nothing"/],
    [{ group_by: "extra" }, "invalid_input", /type json/],
    [{ sql: "SELECT * FROM big TABLESAMPLE SYSTEM (5)" }, "refused", /REPEATABLE/],
    [{ group_by: "id" }, "too_large", /too many groups/],
    [{ sql: "SELECT body FROM tickets WHERE ai_filter(body, 'a')" }, "refused", /semantic_sql/],
  ])("refuses %j", async (more, code, message) => {
    expect(await ada.fail("semantic_count", { ...REFUNDS, ...more })).toMatchObject({
      code,
      message: expect.stringMatching(message),
    });
    expect(gate.provider.requests).toEqual([]);
  });
});

describe("accuracy below 1", () => {
  const sql = "SELECT count(*), count(*) FILTER (WHERE id % 5 = 0) FROM tickets WHERE ai_filter(body, 'refund')";
  const ask = (more = {}) => ada.call("semantic_sql", { sql, accuracy: 0.9, ...more });

  it("infers most verdicts, is free the second time, and never passes them off as judged", async () => {
    const [priced, whole] = [await ask({ dry_run: true }), await ask({ dry_run: true, accuracy: 1 })];
    expect(priced.estimate.texts).toBeLessThan(whole.estimate.texts / 2);
    expect(priced.estimate.model_tokens).toBeLessThan(whole.estimate.model_tokens);
    const first = await ask();
    const [given, right] = first.rows[0].map(Number);
    expect(Math.min(right / given, right / 600)).toBeGreaterThanOrEqual(0.9);
    const { texts, judged, inferred } = first.operators[0];
    expect([texts, judged, inferred]).toEqual([3000, textsSent(gate).length, 3000 - judged]);
    expect(judged).toBeLessThan(900);
    expect(first.notes).toEqual([expect.stringMatching(/inferred.*0\.9/)]);

    expect((await ask({ dry_run: true })).estimate).toEqual({ texts: 0, model_tokens: 0 });
    expect(await ask()).toMatchObject({
      rows: first.rows,
      operators: [{ cached: judged, inferred }],
      usage: { calls: 0 },
    });
    expect(await ask({ accuracy: 1 })).toMatchObject({
      rows: [["600", "600"]],
      operators: [{ judged: inferred, cached: judged, inferred: 0 }],
    });
  });

  it("infers labels", async () => {
    const { rows, operators } = await ask({
      sql: "SELECT ai_classify(body, ARRAY['refund', 'late']), count(*) FROM tickets GROUP BY 1 ORDER BY 1",
    });
    expect(rows.map(([label]) => label)).toEqual(["late", "refund", null]);
    for (const [, size] of rows.slice(0, 2)) expect(Math.abs(size - 600)).toBeLessThan(60);
    expect(operators[0].inferred).toBeGreaterThan(1500);
  });

  it("embeds nothing for a few texts or under a LIMIT", async () => {
    expect((await ask({ sql: `${sql} AND id <= 100` })).operators).toMatchObject([{ judged: 100, inferred: 0 }]);
    expect((await ask({ sql: "SELECT id FROM tickets WHERE ai_filter(body, 'late') LIMIT 2" })).rows).toEqual([
      [1],
      [6],
    ]);
    expect(embedded()).toEqual([]);
  });

  it("judges all without an embedding model, and says so", async () => {
    await gate.restart({ ASKGATE_EMBED_MODEL: "none" });
    expect(await ask()).toMatchObject({
      operators: [{ judged: 3000 }],
      notes: [expect.stringMatching(/no embedding model/)],
    });
  });
});
