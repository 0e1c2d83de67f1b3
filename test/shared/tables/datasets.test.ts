import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { Caller } from "../../support/caller.ts";
import { type Gate, startGate } from "../../support/gate.ts";
import { hasRealModels } from "../../support/models.ts";
import { dataset } from "../../support/optional.ts";
import { askPostgres, inAnyOrder } from "./postgres.ts";

const [chinook, pgexercises, pagila, banking77] = ["chinook", "pgexercises", "pagila", "banking77"].map(dataset);
const read = (folder: string, file: string) => readFileSync(join(folder, file), "utf8");
const QUOTAS = { default: { requests_per_minute: 10_000 } };

describe.skipIf(!chinook || !pgexercises)("Chinook and PostgreSQL Exercises", () => {
  let gate: Gate;
  let caller: Caller;
  const exercises = (writes: boolean) =>
    read(pgexercises, "queries.jsonl")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
      .filter((exercise) => exercise.writes === writes);
  const tables = {
    "*.*": { read: "everyone" },
    "public.customer": { read: "everyone", columns: { email: { read: ["finance"] } } },
  };

  beforeAll(async () => {
    const sql = [read(chinook, "chinook.sql"), read(pgexercises, "clubdata.sql")];
    gate = await startGate({ sql, config: JSON.stringify({ tables, quotas: QUOTAS }), models: "none" });
    caller = gate.caller(await gate.key({ principal: "okta:ada" }));
  });
  afterAll(() => gate?.stop());

  it("joins and aggregates", async () => {
    const sql =
      "SELECT country, sum(total) FROM customer JOIN invoice USING (customer_id) GROUP BY 1 ORDER BY 2 DESC LIMIT 2";
    expect((await caller.call("run_query", { sql })).rows).toEqual([
      ["USA", "523.06"],
      ["Canada", "303.96"],
    ]);
  });

  it("shows a restricted column only to its role", async () => {
    const finance = gate.caller(await gate.key({ principal: "okta:bo", roles: ["finance"] }));
    const sql = "SELECT * FROM customer";
    expect((await caller.call("run_query", { sql })).columns).not.toContain("email");
    expect((await finance.call("run_query", { sql })).columns).toContain("email");
  });

  it("refuses the 9 writes", async () => {
    const codes = await Promise.all(
      exercises(true).map(async ({ sql }) => (await caller.fail("run_query", { sql })).code),
    );
    expect(codes).toEqual(Array(9).fill("refused"));
  });

  it.each([
    ["whole", { read: "everyone" }],
    ["under a row rule", { read: "everyone", rows: { "signed-in": ":principal IS NOT NULL" } }],
  ])("answers the 62 reads as Postgres does, with each table %s", { timeout: 180_000 }, async (how, rule) => {
    await gate.apply(JSON.stringify({ tables: { ...tables, "cd.*": rule }, quotas: QUOTAS }));
    expect(exercises(false)).toHaveLength(62);
    for (const { id, sql, ordered } of exercises(false)) {
      const expected = await askPostgres(gate, sql);
      const { columns, rows, truncated } = await caller.call("run_query", { sql, max_rows: 200 });
      expect({ columns, truncated }, id).toEqual({ columns: expected.columns, truncated: expected.rows.length > 200 });
      // A rule changes the plan, and with it the order of ties.
      if (ordered && how === "whole") expect(rows, id).toEqual(expected.rows.slice(0, 200));
      else if (truncated) expect(inAnyOrder(expected.rows), id).toEqual(expect.arrayContaining(inAnyOrder(rows)));
      else expect(inAnyOrder(rows), id).toEqual(inAnyOrder(expected.rows));
    }
  });
});

it.skipIf(!pagila)(
  "describes and reads every table and view of Pagila",
  { timeout: 240_000 },
  async ({ onTestFinished }) => {
    // The dump leaves its materialized view empty, and Postgres reads none until it is filled.
    const sql = [
      read(pagila, "schema.sql"),
      read(pagila, "data.sql"),
      "REFRESH MATERIALIZED VIEW public.rental_by_category; ANALYZE",
    ];
    const config = JSON.stringify({ tables: { "public.*": { read: "everyone" } }, quotas: QUOTAS });
    const gate = await startGate({ sql, config, models: "none" });
    onTestFinished(() => gate.stop());
    const caller = gate.caller(await gate.key({ principal: "okta:ada" }));

    const names = (await caller.call("describe_tables")).tables.map(({ name }) => name);
    expect(names).toHaveLength(15 + 7 + 1);
    for (const name of names) {
      const sql = `SELECT * FROM ${name} LIMIT 3`;
      const { columns, rows } = await caller.call("run_query", { sql });
      expect({ columns, rows }, name).toEqual(await askPostgres(gate, sql));
    }

    const { ddl } = await caller.call("describe_tables", { names });
    expect(ddl).toContain("CREATE DOMAIN year AS integer;");
    expect(ddl.match(/^CREATE TABLE/gm)).toHaveLength(names.length);

    const hiding = (column: string) => {
      const staff = { read: "everyone", columns: { [column]: { read: [] } } };
      return gate.apply(JSON.stringify({ tables: { "public.*": { read: "everyone" }, "public.staff": staff } }));
    };
    expect((await hiding("password")).warnings).toEqual([]);
    const sales = "SELECT * FROM sales_by_store";
    expect((await caller.call("run_query", { sql: sales })).rows).toEqual((await askPostgres(gate, sales)).rows);
    const leftOut = (await hiding("address_id")).warnings.map((warning) => /(\S+) is left out/.exec(warning)?.[1]);
    expect(leftOut).toEqual(["public.staff_list"]);
  },
);

const hasJudge = banking77 && (await hasRealModels({ embeddings: false, judge: true }));

it.skipIf(!hasJudge)(
  "keeps Banking77's lost or stolen cards, with the real judge",
  { timeout: 300_000 },
  async ({ onTestFinished }) => {
    const gate = await startGate({
      sql: "CREATE TABLE messages (id int, text text, label text)",
      config: "tables: { public.messages: { read: everyone } }",
      models: "real",
      env: { ASKGATE_SEMANTIC: "1", ASKGATE_EMBED_MODEL: "none" },
    });
    onTestFinished(() => gate.stop());
    const examples = parse(read(banking77, "test.csv"), { columns: true });
    const lost = examples.filter(({ label }) => label === "lost_or_stolen_card").slice(0, 10);
    const others = examples.filter(({ label }, at) => label !== "lost_or_stolen_card" && at % 160 === 0);
    const rows = [...lost, ...others].map((example, id) => ({ id, ...example }));
    await gate.data("INSERT INTO messages SELECT * FROM json_populate_recordset(NULL::messages, $1)", [
      JSON.stringify(rows),
    ]);

    const result = await gate.caller(gate.adminKey).call("semantic_query", {
      sql: "SELECT label, text FROM messages ORDER BY md5(text)",
      column: "text",
      criterion: "reports a lost or stolen card",
    });
    const right = result.rows.filter(([label]) => label === "lost_or_stolen_card").length;
    expect(result.judged).toBe(rows.length);
    expect(right / lost.length).toBeGreaterThanOrEqual(0.9);
    expect(right / result.row_count).toBeGreaterThanOrEqual(0.6);
  },
);
