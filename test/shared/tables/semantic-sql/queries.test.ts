import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import type { Caller } from "../../../support/caller.ts";
import { type Gate, startGate } from "../../../support/gate.ts";
import { refusal } from "../../../support/providers.ts";
import { bagOfWords } from "../../../support/scripted-provider.ts";
import { askedIn, byTheLetter, chatsOf, forget, NO_LIMITS, textsSent } from "./scripted.ts";

const SQL = `
CREATE TABLE tickets (id int PRIMARY KEY, country text, body text, card text);
INSERT INTO tickets SELECT g, (ARRAY['DE', 'FR'])[g % 2 + 1],
  'ticket ' || g || CASE WHEN g % 4 = 0 THEN ' refund' ELSE '' END || CASE WHEN g % 3 = 0 THEN ' late' ELSE '' END || ' for ' || g, 'card ' || g
FROM generate_series(1, 600) g;
CREATE TABLE few (id int, body text);
INSERT INTO few VALUES (1, 'refund lamp'), (2, E' refund lamp\\n'), (3, NULL), (4, E' \\u00a0\\u3000'), (5, 'late "pump" \\ é😀' || chr(1));
CREATE TABLE topics AS SELECT g AS id, (ARRAY['kettle boils water', 'parcel lost post', 'invoice tax wrong'])[g % 3 + 1] || ' n' || g AS body
FROM generate_series(1, 90) g;
CREATE TABLE long (id int, body text);
INSERT INTO long VALUES (1, repeat('word ', 3000) || 'refund'), (2, 'refund ' || repeat('word ', 3000));
CREATE VIEW many AS SELECT g AS id, 'refund ' || g AS body FROM generate_series(1, 60000) g;`;

const CONFIG = JSON.stringify({
  tables: {
    "public.*": { read: "everyone" },
    "public.many": { read: "everyone" },
    "public.tickets": { read: "everyone", columns: { card: { to_model: false } } },
  },
  classifiers: {
    topic: {
      use: ["support"],
      model_fallback: false,
      threshold: 0.4,
      labels: { kitchen: "kettle boils water", post: "parcel lost post", tax: "invoice tax wrong" },
    },
  },
  quotas: { ...NO_LIMITS, roles: { poor: { model_tokens_per_day: 5_000 } } },
});

let gate: Gate;
let ada: Caller;
beforeAll(async () => {
  gate = await startGate({ sql: SQL, config: CONFIG, env: { ASKGATE_SEMANTIC: "1" } });
  ada = gate.caller(await gate.key({ principal: "okta:ada", roles: ["support"] }));
});
afterAll(() => gate?.stop());
beforeEach(() => forget(gate));

const ask = (sql: string, more = {}) => ada.call("semantic_sql", { sql, ...more });
const refused = (sql: string, more = {}) => ada.fail("semantic_sql", { sql, ...more });
const REFUNDS = "SELECT count(*) FROM tickets WHERE ai_filter(body, 'refund')";

describe("an answer", () => {
  it("says what it cost, and is free the second time", async () => {
    const first = await ask(REFUNDS);
    expect(first).toMatchObject({
      status: "complete",
      columns: ["count"],
      rows: [["150"]],
      notes: [],
      progress: { done: 600, total: 600 },
      operators: [{ call: "ai_filter(body, 'refund')", texts: 600, judged: 600, cached: 0, inferred: 0, undecided: 0 }],
      estimate: { texts: 600 },
      sent_to_model: { rows: 600, characters: textsSent(gate).join("").length },
      usage: { calls: 30 },
    });
    const spent = first.usage.input_tokens + first.usage.output_tokens;
    expect(first.estimate.model_tokens / spent).toBeGreaterThan(0.8);
    expect(first.estimate.model_tokens / spent).toBeLessThan(1.6);
    expect(await ask(REFUNDS)).toMatchObject({
      rows: [["150"]],
      operators: [{ judged: 0, cached: 600 }],
      usage: { calls: 0 },
    });
    expect(chatsOf(gate)).toHaveLength(30);
  });

  it("has each function's name and type", async () => {
    const calls = [
      "ai_filter(body, 'a')",
      "ai_classify(body, ARRAY['a']::text[])",
      "ai_extract(body, 'a')",
      "ai_extract_number(body, 'a')",
      "ai_extract_date(body, 'a')",
      "ai_score(body, 'a')",
      "ai_similarity(body, 'a')",
      "ai_cluster(body, 2)",
    ];
    const { columns, column_types: types, rows } = await ask(`SELECT ${calls} FROM few ORDER BY id`);
    expect(columns).toEqual(calls.map((call) => call.split("(")[0]));
    expect(types).toEqual(["boolean", "text", "text", "numeric", "date", "real", "real", "text"]);
    expect([rows[2], rows[3]].flat()).toEqual(Array(16).fill(null));
  });

  it("sends equal texts once, and no blank one", async () => {
    const { rows } = await ask("SELECT ai_filter(body, 'refund') FROM few ORDER BY id");
    expect(rows.flat()).toEqual([true, true, null, null, false]);
    expect(textsSent(gate)).toEqual(["refund lamp", 'late "pump" \\ é😀\u0001']);
  });

  it("shares its verdicts with semantic_query, but not with another principal", async () => {
    await ask("SELECT ai_filter(body, 'refund') FROM few");
    const again = { sql: "SELECT body FROM few", column: "body", criterion: "refund" };
    expect((await ada.call("semantic_query", again)).usage).toMatchObject({ calls: 0, cached_rows: 3 });
    const bo = gate.caller(await gate.key({ principal: "okta:bo" }));
    expect(
      (await bo.call("semantic_sql", { sql: "SELECT ai_filter(body, 'refund') FROM few" })).operators[0].judged,
    ).toBe(2);
  });

  it("does not let a key with other roles confirm a guess at a text", async () => {
    await ask("SELECT ai_filter(body, 'refund'), ai_similarity(body, 'a') FROM few");
    const delegate = gate.caller(await gate.key({ principal: "app:x", delegate: true }));
    for (const call of ["ai_filter('refund lamp', 'refund')", "ai_similarity('refund lamp', 'b')"]) {
      const guess = { sql: `SELECT ${call}`, dry_run: true, principal: "okta:ada" };
      expect((await ada.call("semantic_sql", guess)).estimate.texts).toBe(0);
      expect((await delegate.call("semantic_sql", guess)).estimate.texts).toBe(1);
    }
  });

  it("keeps a criterion, a label and an answer as text", async () => {
    const odd = `'); DROP TABLE few; -- $1 \\ "*"`;
    gate.provider.onChat = (request) => ({
      answers: askedIn(request).rows.map(({ id }) => ({ id, answer: `${odd}\0\ud800` })),
    });
    const { rows } = await ask(`SELECT ai_extract(body, $$${odd}$$) FROM few WHERE id = 1`);
    expect(rows).toEqual([[`${odd}\ufffd`]]);
    expect(chatsOf(gate)[0].question).toBe(odd);
  });

  it("gives a number or a date only as the text spells it", async () => {
    const answers = {
      "It cost 1.234,50 €": "1.234,50",
      "Paid 3661€": "366",
      "Due 3 March 2026": "3 March 2026",
      Soon: "31 February 2026",
    };
    gate.provider.onChat = (request) => ({
      answers: askedIn(request).rows.map(({ id, text }) => ({
        id,
        q1: { answer: answers[text] },
        q2: { answer: answers[text] },
      })),
    });
    const values = Object.keys(answers).map((text) => `('${text}')`);
    const { rows } = await ask(
      `SELECT ai_extract_number(t, 'how much?'), ai_extract_date(t, 'when?') FROM (VALUES ${values}) v (t)`,
    );
    expect(rows).toEqual([
      ["1234.50", null],
      [null, null],
      [null, "2026-03-03"],
      [null, null],
    ]);
  });

  it("names the nearest value for a text that matches nothing", async () => {
    expect((await ask(`${REFUNDS} AND country = 'de'`)).notes).toEqual([
      expect.stringContaining("nearest that it holds: 'DE'"),
    ]);
  });

  it("works without any ai_ call", async () => {
    expect(await ask("SELECT count(*) FROM few")).toMatchObject({ status: "complete", rows: [["5"]], operators: [] });
  });

  it.each([
    [
      "SELECT 100 * count(*) FILTER (WHERE country = 'DE') / count(*) FROM tickets WHERE id < 50 AND ai_filter(body, 'late')",
      "50",
    ],
    ["SELECT json_object_agg(ai_classify(body, ARRAY['refund']), id)::text FROM few WHERE id = 1", '{ "refund" : 1 }'],
    [
      "SELECT substr(body, 1, 2)::int FROM (VALUES (1, 'no'), (2, '12 refund')) v (id, body) WHERE ai_filter(body, 'refund') ORDER BY id",
      12,
    ],
    ["SELECT ln(count(*)) FROM few WHERE ai_classify(body, ARRAY['refund', 'late']) = 'late'", 0],
  ])("does not fail for want of verdicts: %s", async (sql, value) => {
    expect((await ask(sql)).rows).toEqual([[value]]);
  });

  it.each([
    ["SELECT count(*)::int FROM tickets JOIN generate_series(1, 20000) g ON g::text = ai_extract(body, 'for')", [600]],
    [
      "SELECT unnest(string_to_array(ai_extract(ALL body, 'refund'), 'm')) FROM few WHERE id = 1 AND ai_filter(body, 'lamp') ORDER BY id",
      ["la", "p"],
    ],
    [
      "SELECT CASE WHEN id > 1 AND ai_filter(body, 'lamp') THEN count(*)::int END FROM few GROUP BY id > 1 AND ai_filter(body, 'lamp') ORDER BY 1",
      [1, null, null],
    ],
    [
      "WITH a AS (SELECT ai_filter(body, 'late') AS yes FROM few), few AS (SELECT 1) SELECT count(*)::int FROM a WHERE yes",
      [1],
    ],
  ])("keeps its meaning when it is rewritten: %s", async (sql, values) => {
    expect((await ask(sql)).rows.flat()).toEqual(values);
  });

  it("leaves no fixed seed behind for other queries", async () => {
    const drawn = new Set();
    for (const _ of [1, 2, 3, 4]) {
      await ask("SELECT ai_filter(body, 'a') FROM few");
      drawn.add((await ada.call("run_query", { sql: "SELECT random()" })).rows[0][0]);
    }
    expect(drawn.size).toBe(4);
  });

  it("fails as Postgres would once the verdicts are in", async () => {
    expect(await refused("SELECT 1 / count(*) FROM few WHERE ai_filter(body, 'absent')")).toMatchObject({
      code: "sql_error",
      sqlstate: "22012",
    });
  });

  it.each([
    "(SELECT * FROM tickets ORDER BY random() LIMIT 30) t",
    "(SELECT * FROM tickets TABLESAMPLE BERNOULLI (50) LIMIT 30) t",
  ])("draws one sample: %s", async (from) => {
    expect((await ask(`SELECT count(ai_filter(body, 'refund')) FROM ${from}`)).rows).toEqual([["30"]]);
    expect(textsSent(gate)).toHaveLength(30);
  });

  it("judges a row that came while the model was reading", async () => {
    gate.provider.onChat = async (request) => {
      if (chatsOf(gate).length === 1) await gate.data("INSERT INTO few VALUES (6, 'refund again')");
      return byTheLetter(request);
    };
    const { rows } = await ask("SELECT count(*) FROM few WHERE ai_filter(body, 'refund')");
    await gate.data("DELETE FROM few WHERE id = 6");
    expect(rows).toEqual([["3"]]);
  });

  it("ends as incomplete if rows never stop coming", async () => {
    gate.provider.onChat = async (request) => {
      await gate.data("INSERT INTO few VALUES (6, 'refund ' || random())");
      return byTheLetter(request);
    };
    const result = await ask("SELECT count(*) FROM few WHERE ai_filter(body, 'refund')");
    await gate.data("DELETE FROM few WHERE id = 6");
    expect(result).toMatchObject({
      status: "incomplete",
      operators: [{ undecided: 1 }],
      notes: [expect.stringMatching(/kept finding new texts/)],
    });
  });

  it("takes a cut text without a match for undecided", async () => {
    const result = await ask("SELECT ai_filter(body, 'refund') FROM long ORDER BY id");
    expect(result).toMatchObject({
      status: "incomplete",
      rows: [[null], [true]],
      operators: [{ texts: 2, judged: 1, undecided: 1 }],
    });
    expect(result.notes.join()).toMatch(/2 of the texts were cut/);
  });
});

describe("spending", () => {
  it("puts several questions about a text in one request", async () => {
    await ask(
      "SELECT ai_classify(body, ARRAY['late']), count(*) FILTER (WHERE ai_filter(body, 'refund')), sum(ai_extract_number(body, 'sum')) FROM tickets WHERE id <= 40 GROUP BY 1",
    );
    expect(chatsOf(gate).map(({ questions, rows }) => [questions.length, rows.length])).toEqual([
      [3, 20],
      [3, 20],
    ]);
  });

  it("asks a later condition only of what has passed an earlier one", async () => {
    const { operators } = await ask(
      "SELECT sum(ai_extract_number(body, 'sum')) FROM tickets WHERE ai_filter(body, 'refund') AND ai_filter(body, 'late') AND id <= 300",
    );
    expect(operators.map(({ judged }) => judged)).toEqual([25, 300, 75]);
  });

  it.each([
    ["SELECT id FROM tickets WHERE ai_filter(body, 'refund') LIMIT 3", [4, 8, 12], 20],
    ["SELECT id FROM tickets WHERE ai_filter(body, 'refund') ORDER BY -id LIMIT 3", [600, 596, 592], 20],
    ["SELECT id FROM tickets WHERE ai_filter(body, 'refund') AND ai_filter(body, 'late') LIMIT 3", [12, 24, 36], 60],
    ["SELECT id, ai_extract(body, 'for') FROM tickets ORDER BY -id LIMIT 2", [600, 599], 2],
    ["SELECT max(id) FROM (SELECT id FROM tickets WHERE ai_filter(body, 'refund') LIMIT 3) first", [12], 20],
    ["SELECT id FROM (SELECT id, ai_filter(body, 'refund') AS yes FROM tickets) t WHERE yes LIMIT 3", [4, 8, 12], 20],
    [
      "WITH t AS (SELECT id, ai_filter(body, 'refund') AS yes FROM tickets) SELECT min(id) FROM t WHERE id <= 30 AND yes",
      [4],
      30,
    ],
    ["SELECT id FROM tickets WHERE ai_filter(body, 'refund') UNION ALL SELECT 0 LIMIT 3", [4, 8, 12], 20],
    [
      `WITH "A" AS (SELECT id, ai_filter(body, 'refund') AS yes FROM tickets), b AS (SELECT * FROM "A" WHERE id > 590) SELECT min(id) FROM b WHERE yes`,
      [592],
      10,
    ],
    [
      "SELECT id FROM tickets WHERE ai_classify(body, ARRAY['ticket 1', 'ticket 2']) IS NULL AND id > 99 LIMIT 1",
      [300],
      2 * 201,
    ],
    [
      "SELECT id FROM (SELECT id, ai_extract(body, 'ticket 1') AS x FROM tickets WHERE id > 99 AND ai_filter(body, 'ticket 3') IS NOT FALSE) t LIMIT 1",
      [300],
      2 * 201,
    ],
    ["SELECT 1 WHERE NOT EXISTS (SELECT FROM tickets WHERE ai_extract(body, 'for') IS NULL)", [1], 600],
    [
      "SELECT count(*)::int FROM few WHERE NOT EXISTS (SELECT FROM tickets t WHERE t.id % 9 = few.id AND ai_extract(t.body, 'for') IS NULL)",
      [5],
      340,
    ],
    ["SELECT id FROM many WHERE ai_filter(body, 'refund') LIMIT 2", [1, 2], 20],
  ])("stops early: %s", async (sql, ids, most) => {
    expect((await ask(sql)).rows.map(([id]) => id)).toEqual(ids);
    const sent = textsSent(gate).length;
    expect(sent).toBeLessThanOrEqual(most);
    expect((await ask(sql)).usage.calls).toBe(0);
  });

  it("stops at max_rows", async () => {
    const result = await ask("SELECT id FROM tickets WHERE ai_filter(body, 'refund')", { max_rows: 5 });
    expect(result).toMatchObject({ row_count: 5, truncated: true, operators: [{ judged: 100 }] });
  });

  it("estimates every stage in a dry run, and spends nothing", async () => {
    const one = await ask(REFUNDS, { dry_run: true });
    const two = await ask(`${REFUNDS} AND ai_filter(body, 'late')`, { dry_run: true });
    expect(one).toMatchObject({ rows: [], columns: ["count"], estimate: { texts: 600 }, usage: { calls: 0 } });
    expect(two.estimate.model_tokens / one.estimate.model_tokens).toBeCloseTo(2, 1);
    expect(gate.provider.requests).toEqual([]);
    await ask(`${REFUNDS} AND id <= 500`);
    expect((await ask(REFUNDS, { dry_run: true })).estimate.texts).toBe(100);
  });

  it("refuses what is over the quota or the limit before it spends, and names cheaper ways", async () => {
    const poor = gate.caller(await gate.key({ principal: "okta:poor", roles: ["poor"] }));
    const hint = expect.stringMatching(/plain conditions.*semantic_count/);
    expect(await poor.fail("semantic_sql", { sql: REFUNDS })).toMatchObject({ code: "quota_exceeded", hint });
    const unreachable = "SELECT count(*) FROM (SELECT FROM tickets WHERE ai_filter(body, 'refund') LIMIT 900) t";
    expect(await poor.fail("semantic_sql", { sql: unreachable })).toMatchObject({ code: "quota_exceeded" });
    expect(await refused("SELECT count(*) FROM many WHERE ai_filter(body, 'refund')")).toMatchObject({
      code: "too_large",
      hint,
    });
    expect(gate.provider.requests).toEqual([]);
  });

  it("keeps nothing for an anonymous caller", async () => {
    const sql = "SELECT ai_filter(body, 'refund'), ai_similarity(body, 'lamp refund') FROM few WHERE id = 1";
    for (const _ of [1, 2]) {
      expect(await gate.caller().call("semantic_sql", { sql })).toMatchObject({
        rows: [[true, expect.closeTo(1)]],
        usage: { calls: 3 },
      });
    }
    await expect
      .poll(() => gate.store("SELECT principal FROM askgate.verdicts UNION SELECT principal FROM askgate.text_vectors"))
      .toEqual([]);
  });
});

describe("a model that fails", () => {
  it("leaves its texts undecided and NULL, and the next call asks only for those", async () => {
    gate.provider.onChat = (request) => ({
      answers: byTheLetter(request).answers.filter((_, at) => !askedIn(request).rows[at].text.includes("late")),
    });
    const sql = "SELECT ai_filter(body, 'refund'), count(*) FROM tickets WHERE id <= 60 GROUP BY 1 ORDER BY 1";
    expect(await ask(sql)).toMatchObject({
      status: "incomplete",
      rows: [
        [false, "30"],
        [true, "10"],
        [null, "20"],
      ],
      operators: [{ judged: 40, undecided: 20 }],
    });
    gate.provider.onChat = byTheLetter;
    expect(await ask(sql)).toMatchObject({ status: "complete", operators: [{ judged: 20, cached: 40 }] });
  });

  it.each([401, 500])("gives an error if it answers nothing but %i", async (status) => {
    gate.provider.failNext(Infinity, status);
    expect(await refused(REFUNDS)).toMatchObject({ code: "unavailable" });
    expect(await refused("SELECT ai_filter(body, 'refund') FROM few")).toMatchObject({ code: "unavailable" });
  });

  it("waits out a rate limit", async () => {
    let until = Infinity;
    gate.provider.onChat = (request) => {
      if (chatsOf(gate).length === 15) until = Date.now() + 2_500;
      return until !== Infinity && Date.now() < until ? refusal(429, { message: "Slow down." }) : byTheLetter(request);
    };
    expect(await ask(REFUNDS)).toMatchObject({ status: "complete", rows: [["150"]], operators: [{ judged: 600 }] });
  });
});

describe("by embeddings", () => {
  it("ranks by cosine similarity, and embeds a text once", async () => {
    const sql = (query: string) =>
      `SELECT body, ai_similarity(body, '${query}') AS s FROM topics ORDER BY s DESC, id LIMIT 1`;
    const [[body, similarity]] = (await ask(sql("lost parcel n7"))).rows;
    const query = bagOfWords("lost parcel n7");
    expect(body).toBe("parcel lost post n7");
    expect(similarity).toBeCloseTo(
      bagOfWords(body).reduce((sum, x, at) => sum + x * query[at], 0),
      5,
    );
    expect((await ask(sql("lost parcel n7"))).usage.calls).toBe(0);
    expect(await ask(sql("tax"))).toMatchObject({ usage: { calls: 1 }, sent_to_model: { rows: 0 } });
  });

  it("finds themes among all the rows, and the same ones again", async () => {
    const sql = "SELECT ai_cluster(body, 3), count(*), count(DISTINCT id % 3) FROM topics GROUP BY 1 ORDER BY 1";
    const { rows } = await ask(sql);
    expect(rows.map(([, size, kinds]) => [size, kinds])).toEqual(Array(3).fill(["30", "1"]));
    expect(rows.map(([name]) => name).join()).toMatch(/parcel|lost|post/);
    for (const few of [
      "SELECT ai_cluster(body, 3) FROM topics LIMIT 2",
      "SELECT (SELECT ai_cluster(body, 3)) FROM topics LIMIT 2",
      `WITH "T" AS (TABLE topics) SELECT ai_cluster(body, 3) FROM "T" LIMIT 2`,
      "SELECT c FROM (SELECT id, ai_cluster(body, 3) c FROM topics) t WHERE id < 3",
    ]) {
      expect(await ask(few)).toMatchObject({ row_count: 2, operators: [{ cached: 90 }], usage: { calls: 0 } });
    }
    await forget(gate);
    expect((await ask(sql)).rows).toEqual(rows);
  });

  it("finds the themes of two tables' columns apart", async () => {
    const { operators } = await ask(
      "SELECT ai_cluster(a.body, 3), ai_cluster(b.body, 3) FROM topics a JOIN tickets b USING (id)",
    );
    expect(operators.map(({ texts }) => texts)).toEqual([90, 90]);
  });

  it("keeps only so many vectors of a principal, the newest", async () => {
    await gate.store(
      "INSERT INTO askgate.text_vectors SELECT 'okta:ada', 'old', g, '[1]', now() + interval '1 hour' FROM generate_series(1, 60000) g",
    );
    await ask("SELECT count(ai_similarity(body, 'a')) FROM topics");
    const kept =
      "SELECT count(*)::int AS total, count(*) FILTER (WHERE model <> 'old')::int AS fresh FROM askgate.text_vectors";
    await expect.poll(() => gate.store(kept), { timeout: 10_000 }).toEqual([{ total: 60_000, fresh: 91 }]);
  });

  it("uses a classifier for those who may", async () => {
    const sql = "SELECT ai_classify(body, 'topic'), count(*) FROM topics GROUP BY 1 ORDER BY 1";
    expect((await ask(sql)).rows).toEqual([
      ["kitchen", "30"],
      ["post", "30"],
      ["tax", "30"],
    ]);
    expect((await ask(sql)).usage.calls).toBe(0);
    expect(await refused(sql, { roles: [] })).toMatchObject({ code: "not_found" });
  });
});

describe("refusals", () => {
  it.each([
    ["SELECT ai_filter(body, country) FROM tickets", "refused", /needs a constant.*goes into the first/],
    ["SELECT ai_filter(body) FROM tickets", "refused", /takes two arguments/],
    ["SELECT ai_filter(body, ' ') FROM tickets", "refused", /a criterion/],
    ["SELECT ai_filter(body, 'a') OVER () FROM tickets", "refused", /no aggregate or window/],
    ["SELECT ai_filter(body || now(), 'a') FROM tickets", "refused", /stays the same/],
    ["SELECT ai_classify(body, ARRAY['a', country]) FROM tickets", "refused", /ARRAY\['a', 'b'\]/],
    ["SELECT ai_cluster(body, 0) FROM tickets", "refused", /from 1 to 200/],
    ["SELECT ai_filter(unnest(ARRAY[body]), 'a') FROM tickets", "refused", /Move the set into FROM/],
    [
      "SELECT ai_filter(body, 'a') FROM (SELECT * FROM tickets ORDER BY gen_random_uuid() LIMIT 9) t",
      "refused",
      /use random\(\)/,
    ],
    ["SELECT * FROM tickets, ai_filter(body, 'a')", "refused", /not in FROM/],
    ["SELECT ai_filter(current_setting('askgate.ai_text'), 'a')", "refused", /current_setting/],
    ["SELECT ai_filter(card, 'a') FROM tickets", "sql_error", /"card" does not exist/],
    [`SELECT ai_filter(body, '${"a".repeat(2_001)}') FROM tickets`, "too_large", /2000 characters/],
  ])("%s", async (sql, code, message) => {
    expect(await refused(sql)).toMatchObject({
      code,
      message: expect.stringMatching(message),
      position: expect.any(Number),
    });
    expect(gate.provider.requests).toEqual([]);
  });

  it("refuses what it cannot rewrite, rather than judge every row", async () => {
    const sql = "SELECT id FROM few WHERE id = 1 AND ai_filter(body, 'a') GROUP BY DISTINCT id";
    expect(await refused(sql)).toMatchObject({
      code: "refused",
      message: expect.stringContaining("GROUP BY DISTINCT"),
    });
  });

  it("points to where an error is in the caller's text", async () => {
    const sql = "SELECT ai_filter(body, 'é') FROM tickets WHERE ai_filter(bdy, 'a')";
    expect((await refused(sql)).position).toBe(sql.indexOf("bdy") + 1);
  });

  it("leaves a column that is kept from models out of a whole row", async () => {
    await ask("SELECT ai_filter(t::text, 'a'), ai_filter(to_json(t)::text, 'a') FROM tickets t WHERE id = 1");
    expect(textsSent(gate)).toEqual(['(1,FR,"ticket 1 for 1")', '{"id":1,"country":"FR","body":"ticket 1 for 1"}']);
  });

  it("sends run_query's callers here", async () => {
    expect(await ada.fail("run_query", { sql: REFUNDS })).toMatchObject({
      code: "refused",
      message: expect.stringContaining("semantic_sql"),
    });
  });

  it("needs a chat model only for the functions that use one", async () => {
    await gate.restart({ ASKGATE_CHAT_MODEL: "none" });
    expect(await refused(REFUNDS)).toMatchObject({ code: "disabled" });
    expect(
      (await ask("SELECT count(DISTINCT ai_cluster(body, 3)), count(ai_similarity(body, 'a')) FROM topics")).rows,
    ).toEqual([["3", "90"]]);
    await gate.restart({ ASKGATE_SEMANTIC: "" });
    expect(await refused(REFUNDS, { dry_run: true })).toMatchObject({
      code: "disabled",
      message: expect.stringContaining("ASKGATE_SEMANTIC"),
    });
  });
});
