import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { LIMITS } from "../../../shared/core/limits.ts";
import { jsonBytes } from "../../../shared/core/size.ts";
import type { Caller } from "../../support/caller.ts";
import { type Gate, startGate } from "../../support/gate.ts";
import { SHOP_CONFIG, SHOP_SQL } from "./shop.ts";

let gate: Gate;
let ada: Caller;

beforeAll(async () => {
  gate = await startGate({ sql: SHOP_SQL, config: SHOP_CONFIG, models: "none" });
  ada = gate.caller(await gate.key({ principal: "okta:ada", roles: ["support"] }));
});
afterAll(() => gate?.stop());

const run = (sql: string, args = {}) => ada.call("run_query", { sql, ...args });
const fail = (sql: string) => ada.fail("run_query", { sql });

describe("a read", () => {
  it.each([
    [
      "time zone conversion",
      "SELECT (placed_at AT TIME ZONE 'Asia/Tokyo')::date FROM orders WHERE id = 10",
      [["2025-03-02"]],
    ],
    ["ordered-set aggregate", "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total) FROM orders", [[30]]],
    [
      "keywords inside names and strings",
      "SELECT replace(op, 'DELETE', 'x'), \"commit\" FROM changes WHERE op = 'DELETE; undo'",
      [["x; undo", "a1"]],
    ],
    ["dollar quotes", "SELECT $$a;b -- c$$ AS s", [["a;b -- c"]]],
    [
      "FROM inside an expression",
      "SELECT EXTRACT(YEAR FROM placed_at)::int, count(*) FROM orders WHERE status IS DISTINCT FROM name GROUP BY 1 ORDER BY 1",
      [
        [2025, "2"],
        [2026, "1"],
      ],
    ],
    ["function in FROM", "SELECT count(*) FROM generate_series(1, 3) g", [["3"]]],
    [
      "bracketed UNION",
      "(SELECT id FROM customers) UNION (SELECT id FROM orders) ORDER BY 1",
      [[1], [2], [10], [11], [12]],
    ],
    [
      "exact numbers",
      "SELECT id, amount, doc, f FROM vals",
      [["9007199254740993", "12345678901234567.8901", '{"k": 9007199254740993}', "NaN"]],
    ],
    [
      "dates, uuid and bytes",
      "SELECT d, ts, u, b FROM vals",
      [["2025-03-01", "2025-03-01 08:00:00.123456", "00000000-0000-4000-8000-0000000000ff", "\\x00ff"]],
    ],
    [
      "two columns of one name",
      "SELECT c.name, o.name FROM customers c JOIN orders o ON o.customer_id = c.id WHERE o.id = 10",
      [["Ada", "lamp"]],
    ],
    ["quoted names", 'SELECT "itemId", "Unit Price" FROM "OrderItems"', [[1, "2.50"]]],
    ["enum cast on a partitioned table", "SELECT day FROM events WHERE m = 'ok'::mood", [["2025-05-01"]]],
    [
      "star leaves out a hidden column",
      "SELECT * FROM staff ORDER BY id",
      [
        [1, "Kim"],
        [2, "Lee"],
      ],
    ],
    [
      "a whole row leaves out a hidden column",
      "SELECT to_jsonb(s) FROM staff s WHERE id = 1",
      [['{"id": 1, "name": "Kim"}']],
    ],
    [
      "grouping by the key of a restricted table",
      "SELECT s.name, count(*) FROM staff s GROUP BY s.id ORDER BY 1",
      [
        ["Kim", "1"],
        ["Lee", "1"],
      ],
    ],
    ["a CTE named like a hidden table", "WITH payroll AS (SELECT 1 AS x) SELECT x FROM payroll", [[1]]],
    ["row rule", "SELECT count(*) FROM notes", [["1"]]],
    ["no error about a hidden row", "SELECT body FROM notes WHERE body::int > 0", [["7"]]],
    [
      "VALUES",
      "VALUES (1, 'a'), (2, NULL)",
      [
        [1, "a"],
        [2, null],
      ],
    ],
    ["no columns", "SELECT FROM customers", [[], []]],
    ["one NULL", "SELECT NULL", [[null]]],
    [
      "text that looks like a record",
      String.raw`SELECT '', ' ', '"', '\', '(a,"b")', E'\n', 'é😀', '""'`,
      [["", " ", '"', "\\", '(a,"b")', "\n", "é😀", '""']],
    ],
    [
      "booleans and floats",
      "SELECT true, false, 0.1::float8 + 0.2, 1.5::real, '-Infinity'::float8, 7::int2",
      [[true, false, 0.30000000000000004, 1.5, "-Infinity", 7]],
    ],
    [
      "times in UTC",
      "SELECT placed_at, interval '26 hours' FROM orders WHERE id = 10",
      [["2025-03-01 23:30:00+00", "26:00:00"]],
    ],
    [
      "arrays, ranges and rows",
      "SELECT ARRAY['a b', NULL], int4range(1, 3), ROW(1, 'x y')",
      [['{"a b",NULL}', "[1,3)", '(1,"x y")']],
    ],
    ["control characters and comments", "/* é\u0001 */ SELECT '\u0001\t' -- end", [["\u0001\t"]]],
    ["stray semicolons", "; SELECT 1;;", [[1]]],
    [
      "names that askgate uses itself",
      "WITH askgate_1 AS (SELECT 'mine' AS body), askgate_query AS (SELECT 1 AS record) SELECT body, record FROM notes, askgate_query",
      [["7", 1]],
    ],
    [
      "a type's name",
      "SELECT pg_typeof(total), pg_typeof(id)::text || '!' FROM orders LIMIT 1",
      [["numeric", "integer!"]],
    ],
    ["a whole table's row type", `SELECT (json_populate_record(NULL::customers, '{"id": 3}')).id`, [[3]]],
    ["an alias named like a system column", "SELECT min(n) AS xmin FROM nums ORDER BY xmin", [[1]]],
  ])("answers %s", async (_name, sql, rows) => {
    expect((await run(sql)).rows).toEqual(rows);
  });

  it.each([
    ["write inside a CTE", "WITH u AS (UPDATE orders SET status = 'paid' RETURNING id) SELECT * FROM u", "refused"],
    ["two statements", "SELECT 1; SELECT 2", "refused"],
    ["SELECT INTO", "SELECT * INTO copy_of_orders FROM orders", "refused"],
    ["row locks", "SELECT * FROM orders FOR UPDATE", "refused"],
    ["changing a setting", "SELECT set_config('askgate.principal', 'okta:bo', true)", "refused"],
    ["SQL in a string", "SELECT query_to_xml('SELECT * FROM payroll', true, true, '')", "refused"],
    ["a function called as a field", "SELECT (5).pg_sleep", "refused"],
    ["the catalog", "SELECT table_name FROM information_schema.tables", "not_found"],
    ["hidden table", "SELECT * FROM payroll", "not_found"],
    ["missing table, answered the same way", "SELECT * FROM payrole", "not_found"],
    ["hidden column in a filter", "SELECT name FROM staff WHERE salary > 90000", "sql_error"],
    ["EXPLAIN", "EXPLAIN SELECT 1", "refused"],
    ["a parameter", "SELECT $1", "refused"],
    ["only a comment", "-- nothing", "invalid_input"],
    ["deep nesting", `SELECT ${"1+".repeat(9_000)}1`, "too_large"],
    ["too much text", `SELECT '${"x".repeat(20_000)}'`, "too_large"],
  ])("turns down %s", async (_name, sql, code) => {
    expect(await fail(sql)).toMatchObject({ code });
  });

  it("names its columns, their types and its caller", async () => {
    const sql = "SELECT m, m, ARRAY[m] AS all, 1::int8 AS n FROM events";
    expect(await run(sql)).toEqual({
      sql,
      columns: ["m", "m", "all", "n"],
      column_types: ["mood", "mood", "mood[]", "bigint"],
      rows: [["ok", "ok", "{ok}", "1"]],
      row_count: 1,
      truncated: false,
      notes: [],
      principal: "okta:ada",
    });
    expect(await gate.caller().call("run_query", { sql: "SELECT n FROM nums WHERE false" })).toMatchObject({
      columns: ["n"],
      rows: [],
      principal: null,
    });
  });
});

describe("caps", () => {
  it.each([
    ["/* r */ WITH x AS (SELECT n FROM nums) SELECT n FROM x ORDER BY n DESC", [[1000], [999], [998]], true],
    ["SELECT n FROM nums ORDER BY n; -- note", [[1], [2], [3]], true],
    ["SELECT n FROM nums ORDER BY n LIMIT 3", [[1], [2], [3]], false],
    [
      "WITH RECURSIVE endless(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM endless) TABLE endless",
      [[1], [2], [3]],
      true,
    ],
  ])("keeps the first rows of %s", async (sql, rows, truncated) => {
    expect(await run(sql, { max_rows: 3 })).toMatchObject({ rows, truncated });
  });

  it("cuts a huge cell, says so, and keeps the rest exact", async () => {
    const result = await run(
      String.raw`SELECT n, CASE n WHEN 2 THEN repeat('x', 5000000) ELSE 'short' END AS big, '"a\,' AS odd, NULL, '' FROM nums WHERE n <= 3 ORDER BY n`,
    );
    expect(JSON.stringify(result).length).toBeLessThan(80_000);
    expect(result.rows).toEqual(
      [1, 2, 3].map((n) => [n, n === 2 ? expect.stringMatching(/^x{50000,}$/) : "short", '"a\\,', null, ""]),
    );
    expect(result).toMatchObject({
      truncated: false,
      notes: [expect.stringContaining('row 2, column "big" (5000000 characters')],
    });
  });

  it("drops rows rather than cut cells of ordinary length", async () => {
    const result = await run("SELECT repeat('é', 1000) FROM nums", { max_rows: 200 });
    expect(Buffer.byteLength(JSON.stringify(result))).toBeLessThan(80_000);
    expect(result.row_count).toBeGreaterThan(30);
    expect(new Set(result.rows.flat())).toEqual(new Set(["é".repeat(1000)]));
    expect(result).toMatchObject({ truncated: true, notes: [expect.stringContaining("size limit")] });
  });

  it("leaves in the database what is over Neon's 64 MB", async () => {
    const result = await run("SELECT repeat('😀', 100000) || n FROM nums", { max_rows: 200 });
    expect(Buffer.byteLength(JSON.stringify(result))).toBeLessThan(80_000);
    expect(result.truncated).toBe(true);
  });

  it("ends a query that runs too long, and answers the next", async () => {
    expect(await fail("SELECT count(*) FROM nums a, nums b, nums c, nums d")).toMatchObject({ code: "timeout" });
    expect((await run("SELECT 1")).rows).toEqual([[1]]);
  });
});

describe("an error", () => {
  it.each([
    ["SELECT 'é😀' FROM FROM", "FROM", "42601"],
    ["SELECT 'é😀' FROM notes, staff WHERE nmae = 'x'", "nmae", "42703"],
    ["/* é */ SELECT 1 FROM orders JOIN ordres ON true", "ordres", "42P01"],
    ["SELECT 'é' FROM notes WHERE owner = 5", "=", "42883"],
    ["SELECT 'é'::nothing", "nothing", "42704"],
  ])("points into %s", async (sql, word, sqlstate) => {
    expect(await fail(sql)).toMatchObject({ sqlstate, position: [...sql.slice(0, sql.lastIndexOf(word))].length + 1 });
  });

  it("carries a hint", async () => {
    expect((await fail("SELECT nmae, namee FROM (SELECT 1 AS nmae) x, staff")).hint).toContain("staff.name");
    expect((await fail("SELECT * FROM orderitems")).hint).toBe('Did you mean public."OrderItems"?');
  });

  it("reports the caller's own mistake on a row that they may see", async () => {
    expect(await fail("SELECT owner::int FROM notes")).toMatchObject({
      code: "sql_error",
      message: expect.stringContaining("okta:ada"),
    });
  });
});

describe("describe_tables", () => {
  const ddl = async (...names: string[]) => (await ada.call("describe_tables", { names })).ddl;

  it("lists a partitioned table once, and nothing hidden", async () => {
    const { tables, next_cursor } = await ada.call("describe_tables");
    expect(tables.map(({ name }) => name.replace("public.", "")).join(" ")).toBe(
      "OrderItems boxes changes customers events notes nums orders shelves spend staff vals",
    );
    expect(tables).toContainEqual({
      name: "public.events",
      kind: "partitioned table",
      description: null,
      enums: { mood: ["low", "ok", "high"] },
    });
    expect(next_cursor).toBeNull();
    expect(await ddl(...tables.map(({ name }) => name))).not.toMatch(/payroll|salary|events_2025/);
  });

  it("quotes names, and shows composite keys and enums", async () => {
    for (const name of ["public.OrderItems", '"OrderItems"', 'PUBLIC."OrderItems"']) {
      expect(await ddl(name)).toBe(
        'CREATE TABLE public."OrderItems" (\n  "itemId" integer,\n  "Unit Price" numeric\n); -- 1 row',
      );
    }
    expect((await ddl("boxes")).match(/FOREIGN KEY.*/g)).toEqual([
      "FOREIGN KEY (at_site, at_slot) REFERENCES public.shelves (site, slot)",
    ]);
    expect(await ddl("events")).toContain("CREATE TYPE mood AS ENUM ('low', 'ok', 'high');");
  });

  it("pages a long list", async () => {
    await gate.data(
      "CREATE SCHEMA many; DO $$ BEGIN FOR n IN 1..250 LOOP EXECUTE format('CREATE TABLE many.t%s (id int)', n); END LOOP; END $$",
    );
    const admin = gate.caller(gate.adminKey);
    const first = await admin.call("describe_tables");
    const second = await admin.call("describe_tables", { cursor: first.next_cursor });
    expect(new Set([...first.tables, ...second.tables].map(({ name }) => name)).size).toBe(263);
    expect(second.next_cursor).toBeNull();
    expect(await ada.fail("describe_tables", { cursor: first.next_cursor })).toMatchObject({ code: "invalid_input" });
  });

  it("reaches every column, comment and label of tables that are too long for one result", async () => {
    const columns = Array.from({ length: 1_500 }, (_, n) => `answer_${"é".repeat(22)}_${n}`);
    const essay = '\u{1F600}"'.repeat(30_000);
    await gate.data(`
      CREATE TABLE census (${columns.map((name) => `${name} int`)}); CREATE TABLE essay (body text);
      COMMENT ON COLUMN essay.body IS '${essay}'`);
    const names = ["boxes", "census", "essay", "shelves"];
    const pages = [await ada.call("describe_tables", { names })];
    while (pages.at(-1).next_cursor)
      pages.push(await ada.call("describe_tables", { names, cursor: pages.at(-1).next_cursor }));

    for (const page of pages) expect(jsonBytes(page)).toBeLessThanOrEqual(LIMITS.resultBytes);
    for (const page of pages.slice(0, -1)) expect(page.notes.join()).toContain("next_cursor");
    const whole = pages.map((page) => page.ddl).join("");
    expect(whole.match(/answer_[^"]+/g)).toEqual(columns);
    expect(whole.match(/CREATE TABLE \S+/g)).toEqual(names.map((name) => `CREATE TABLE public.${name}`));
    expect(whole.includes(essay)).toBe(true);
    expect(pages[1].ddl).toMatch(/ integer,\n$/);

    await gate.data(`ALTER TABLE census DROP ${columns[0]}`);
    const stale = await ada.fail("describe_tables", { names, cursor: pages[1].next_cursor });
    expect(stale).toMatchObject({ code: "invalid_input", message: expect.stringContaining("changed") });
  });

  it("lists a table whose enums alone would fill a result", async () => {
    const labels = Array.from({ length: 20 }, (_, n) => `'${"x".repeat(60)}${n}'`);
    const types = Array.from({ length: 70 }, (_, n) => `choice_${n}`);
    await gate.data(`${types.map((type) => `CREATE TYPE ${type} AS ENUM (${labels});`).join("")}
      CREATE TABLE "A form" (${types.map((type) => `${type} ${type}`)})`);
    const { tables } = await ada.call("describe_tables");
    expect(tables.map(({ name }) => name)).toEqual(expect.arrayContaining(["public.A form", "public.vals"]));
  });
});
