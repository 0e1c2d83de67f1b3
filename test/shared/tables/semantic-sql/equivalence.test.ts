import fc from "fast-check";
import { afterAll, beforeAll, expect, it } from "vitest";
import { type Gate, startGate } from "../../../support/gate.ts";
import { askPostgres, inAnyOrder } from "../postgres.ts";
import { text } from "../templates.ts";
import { forget, NO_LIMITS, PLAIN_FUNCTIONS, textsSent } from "./scripted.ts";

/*
 * The answer must equal Postgres's own, with the functions defined there, on a copy without the hidden data. Each text
 * names its table and row, so it can be told where a text that the model saw came from.
 */

const TABLES = ["a", "b"];
const PRINCIPAL = "okta:o'neil";
const RUNS = Number(process.env.ASKGATE_TEST_RUNS ?? 5);
const QUERIES_PER_RUN = 24;

const SQL = TABLES.map(
  (table, at) => `
    CREATE TABLE ${table} (id int PRIMARY KEY, ref int, n int, owner text, body text, memo varchar(80));
    INSERT INTO ${table} SELECT g, nullif(g * ${at + 2} % 13, 0), nullif(g % 5, ${at}), (ARRAY['okta:o''neil', 'okta:bo', 'okta:o''neil'])[(g + ${at}) % 3 + 1],
      CASE g WHEN 4 THEN NULL WHEN 9 THEN '  ' ELSE concat_ws(' ', '[${table}.body.' || g || ']', (ARRAY['refund', 'late', 'refund late "é"', NULL])[g % 4 + 1],
        CASE WHEN g % 3 > 0 THEN 'about ' || (ARRAY['lamp', 'refund'])[g % 2 + 1] END, CASE WHEN g % 5 > 1 THEN 'for ' || g * 7 || ' on 2026-03-' || 10 + g END) END,
      '[${table}.memo.' || g || '] ' || (ARRAY['late', 'refund', 'fine'])[g % 3 + 1]
    FROM generate_series(1, 14) g;`,
);

const rule = fc.record(
  {
    read: fc.constant("signed-in"),
    columns: fc.constantFrom(
      {},
      {},
      { memo: { read: ["blue"] } },
      { memo: { to_model: false } },
      { owner: { read: ["blue"] } },
    ),
    rows: fc.record({
      red: fc.constantFrom("owner = :principal", "id % 4 > 0", "ref IN (SELECT id FROM b WHERE owner = :principal)"),
    }),
  },
  { requiredKeys: ["read", "columns"] },
);

const one = fc.constantFrom;
const table = one(...TABLES);
const word = one("'refund'", "'late'");
const textOf = (x: string) =>
  one(`${x}.body`, `${x}.body`, `lower(${x}.body)`, `${x}.memo`, `${x}.body || ' ' || ${x}.id`);
const plain = (x: string) =>
  fc.oneof(
    text`${one(x)}.${one("id", "n", "ref")} ${one("<", ">=", "<>")} ${fc.integer({ min: 1, max: 8 })}`,
    text`${one(x)}.id ${one("IN", "NOT IN")} (SELECT ref FROM ${table} WHERE ref > 3)`,
    text`${one("", "NOT")} EXISTS (SELECT FROM ${table} e WHERE e.ref = ${one(x)}.id AND e.n > 1)`,
    text`(${one(x)}.n = 2 OR ${one(x)}.body LIKE '%about%')`,
  );
const value = (x: string) =>
  fc.oneof(
    text`ai_filter(${textOf(x)}, ${word})`,
    text`ai_classify(${textOf(x)}, ARRAY['late', 'refund'])`,
    text`${one("ai_extract", "ai_extract_number", "ai_extract_date", "ai_score")}(${textOf(x)}, 'about')`,
    text`ai_filter(ai_extract(${textOf(x)}, 'about'), 'refund')`,
    text`CASE WHEN ai_filter(${textOf(x)}, ${word}) THEN ai_extract(${textOf(x)}, 'about') ELSE 'no' END`,
  );
function judged(x: string) {
  const simple = fc.oneof(
    text`${one("", "NOT")} ai_filter(${textOf(x)}, ${word})`,
    text`ai_classify(${textOf(x)}, ARRAY['refund', 'late']) ${one("= 'late'", "IS NULL")}`,
    text`ai_extract_number(${textOf(x)}, 'how much?') > 30`,
    text`ai_filter(${textOf(x)}, ${word}) IS NOT ${one("TRUE", "FALSE")}`,
    text`coalesce(ai_extract(${textOf(x)}, 'about'), 'none') <> 'lamp'`,
    text`ai_score(${textOf(x)}, ${word}) BETWEEN 0.2 AND 0.7`,
  );
  return fc.oneof(
    simple,
    text`${simple} AND ${simple}`,
    text`(${simple} OR ${simple})`,
    text`NOT (${simple} AND ${plain(x)})`,
  );
}

/** `from` is a FROM and a WHERE without a model. Only the texts of its rows `x` may be sent. */
const sources = fc.oneof(
  text`${table} x WHERE ${plain("x")}`,
  text`${table} x ${one("JOIN", "LEFT JOIN", "RIGHT JOIN")} ${table} y ON y.id = x.ref WHERE ${plain("y")} AND ${plain("x")}`,
  text`${table} y, ${table} x WHERE x.ref = y.id AND ${plain("y")}`,
  text`(SELECT i.* FROM ${table} i JOIN ${table} j USING (id) WHERE ${plain("j")}) x WHERE true`,
);
const shaped = (make: (from: fc.Arbitrary<string>) => fc.Arbitrary<string>) =>
  sources.chain((from) => make(one(from)).map((sql) => ({ sql, from })));

const query = fc.oneof(
  shaped((from) => text`SELECT x.id, ${value("x")}, ${value("x")} AS other FROM ${from}`),
  shaped((from) => text`SELECT * FROM ${from} AND ${judged("x")}`),
  shaped(
    (from) =>
      text`SELECT x.id, ${value("x")} FROM ${from} AND ${judged("x")} ORDER BY x.id DESC LIMIT ${one(2, 5)} OFFSET ${one(0, 1)}`,
  ),
  shaped((from) => text`SELECT ${value("x")} AS v, count(*) FROM ${from} AND ${judged("x")} GROUP BY ${one("1", "v")}`),
  shaped((from) =>
    value("x").chain(
      (v) =>
        text`SELECT ${one(v)}, count(*) FROM ${from} GROUP BY ${one(v)} HAVING count(*) > 1 AND ${one(v)} IS NOT NULL`,
    ),
  ),
  shaped(
    (from) =>
      text`SELECT x.n, count(*) FILTER (WHERE ${judged("x")}), sum(ai_extract_number(x.body, 'sum')) FROM ${from} GROUP BY 1`,
  ),
  shaped((from) => text`SELECT 100 * count(*) FILTER (WHERE x.n > 1) / count(*) FROM ${from} AND ${judged("x")}`),
  shaped(
    (from) => text`SELECT x.n FROM ${from} GROUP BY 1 HAVING ai_filter(string_agg(x.body, ' ' ORDER BY x.id), ${word})`,
  ),
  shaped(
    (from) =>
      text`SELECT x.id, rank() OVER (PARTITION BY ${value("x")} ORDER BY ai_score(x.body, ${word})) FROM ${from}`,
  ),
  shaped((from) => text`SELECT x.id, ${value("x")} FROM ${from} ORDER BY ai_score(x.body, ${word}) DESC, 1 LIMIT 4`),
  shaped(
    (from) =>
      text`WITH l AS (SELECT x.id, ai_classify(x.body, ARRAY['late', 'refund']), x.body FROM ${from}) SELECT id, ai_extract(body, 'about') FROM l WHERE ai_classify = 'late'`,
  ),
  shaped(
    (from) =>
      text`SELECT id FROM ${table} o WHERE ${one("", "NOT")} EXISTS (SELECT FROM ${from} AND x.ref = o.id AND ${judged("x")})`,
  ),
  shaped((from) => text`SELECT id, (SELECT count(*) FROM ${from} AND x.n = o.n AND ${judged("x")}) FROM ${table} o`),
  shaped(
    (from) =>
      text`SELECT DISTINCT ${value("x")}::text FROM ${from} UNION SELECT ai_extract(x.body, 'about') FROM ${from}`,
  ),
  fc.tuple(table, table, plain("x"), judged("x")).map(([left, right, cheap, costly]) => ({
    sql: `SELECT x.id, y.id FROM ${left} y JOIN ${right} x ON ${costly} AND x.ref = y.id WHERE ${cheap}`,
    from: `${left} y JOIN ${right} x ON x.ref = y.id WHERE ${cheap}`,
  })),
  fc.tuple(table, one("LEFT", "RIGHT", "FULL"), plain("x"), judged("x")).map(([name, side, cheap, costly]) => ({
    sql: `SELECT x.id, y.id FROM ${name} y ${side} JOIN ${name} x ON ${costly} AND x.ref = y.id AND ${cheap}`,
    from: `${name} y JOIN ${name} x ON x.ref = y.id WHERE ${cheap}`,
  })),
  table.map((name) => ({
    sql: `SELECT x.id, y.id FROM ${name} x JOIN ${name} y ON x.n = y.n AND ai_filter(x.body || y.body, 'late[')`,
    from: `${name} x WHERE n IS NOT NULL`,
  })),
  fc.tuple(table, plain("x"), value("x")).map(([name, cheap, costly]) => ({
    sql: `WITH l AS (SELECT x.*, ${costly} AS v FROM ${name} x), m AS (SELECT id, v FROM l x WHERE x.id > 5 AND ${cheap}) SELECT * FROM m WHERE v IS NOT NULL`,
    from: `${name} x WHERE x.id > 5`,
  })),
  fc.tuple(table, one("JOIN", "LEFT JOIN", "FULL JOIN")).map(([name, join]) => ({
    sql: `SELECT x.id, y.id FROM ${name} x ${join} ${name} y ON y.id * 7 = ai_extract_number(x.body, 'sum') WHERE x.n > 1`,
    from: `${name} x WHERE x.n > 1`,
  })),
  table.map((name) => ({
    sql: `WITH RECURSIVE r AS (SELECT 1 AS id UNION SELECT x.ref FROM r JOIN ${name} x USING (id) WHERE ai_score(x.body, 'late') > 0) TABLE r`,
    from: `${name} x`,
  })),
);

function strippedCopy(rules): string {
  const tables = TABLES.map((name, at) => {
    const { columns, rows } = rules[at];
    const kept = ["id", "ref", "n", "owner", "body", "memo"].filter((column) => !columns[column]);
    const where = rows?.red.replaceAll(":principal", () => `$$${PRINCIPAL}$$`) ?? "true";
    return `CREATE TABLE stripped.${name} AS SELECT ${kept} FROM public.${name} WHERE ${where}`;
  });
  return ["DROP SCHEMA IF EXISTS stripped CASCADE", "CREATE SCHEMA stripped", ...tables].join(";");
}

let gate: Gate;
beforeAll(async () => {
  gate = await startGate({ sql: [...SQL, PLAIN_FUNCTIONS], env: { ASKGATE_SEMANTIC: "1" } });
});
afterAll(() => gate?.stop());

const originsIn = (texts: unknown) => JSON.stringify(texts).match(/\[\w\.\w+\.\d+\]/g) ?? [];

it("answers as Postgres would, and shows the model no hidden or excluded text", {
  timeout: RUNS * 60_000,
}, async () => {
  const caller = gate.caller(await gate.key({ principal: PRINCIPAL, roles: ["red"] }));
  const queries = fc.array(query, { minLength: QUERIES_PER_RUN, maxLength: QUERIES_PER_RUN });
  let [withRows, sent] = [0, 0];
  const agrees = fc.asyncProperty(fc.tuple(rule, rule), queries, async (rules, cases) => {
    const tables = Object.fromEntries(TABLES.map((name, at) => [`public.${name}`, rules[at]]));
    await gate.apply(JSON.stringify({ tables, quotas: NO_LIMITS }));
    await gate.data(strippedCopy(rules));
    for (const { sql, from } of cases) {
      await forget(gate);
      const expected = await askPostgres(gate, sql, "stripped, plain");
      const actual = await caller.call("semantic_sql", { sql, max_rows: 200 }).catch((error) => error);
      const allowed = originsIn((await askPostgres(gate, `SELECT x::text FROM ${from}`, "stripped")).rows ?? []);
      const seen = originsIn(textsSent(gate));
      expect(
        seen.filter((origin) => !allowed.includes(origin)),
        sql,
      ).toEqual([]);
      sent += seen.length;
      if (expected.sqlstate) {
        expect(actual.sqlstate, sql).toBe(expected.sqlstate);
        continue;
      }
      expect(actual.columns ?? actual.message, sql).toEqual(expected.columns);
      expect(actual.status, sql).toBe("complete");
      const inOrder = sql.includes("LIMIT") ? (rows) => rows : inAnyOrder;
      expect(inOrder(actual.rows), sql).toEqual(inOrder(expected.rows));
      if (expected.rows.length > 0) withRows++;
    }
  });
  await fc.assert(agrees, { seed: 20_261_230, numRuns: RUNS, endOnFailure: true });
  expect(withRows).toBeGreaterThan((RUNS * QUERIES_PER_RUN) / 3);
  expect(sent).toBeGreaterThan(RUNS * QUERIES_PER_RUN);
});
