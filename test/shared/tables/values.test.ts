import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { finishEmbedding } from "../../../cli/remote/embedding.ts";
import { allowedBy } from "../../../shared/tables/catalog/checks.ts";
import type { Caller, Json } from "../../support/caller.ts";
import { type Gate, startGate } from "../../support/gate.ts";

const SQL = String.raw`
  CREATE TYPE rating AS ENUM ('PG-13', 'R');
  CREATE DOMAIN size AS varchar(5) CHECK (VALUE IN ('S', 'M', 'L'));
  CREATE TABLE customers (id int PRIMARY KEY, name text, country varchar(40), notes text CHECK (notes IN ('Quarrelsome', 'Mild')), pin text,
    shout text GENERATED ALWAYS AS (upper(notes)) STORED, plan text CHECK (plan IN ('free', 'o''pro')), shirt size);
  INSERT INTO customers (id, name, country, notes, pin, plan) SELECT g, 'Buyer ' || g,
    (ARRAY['United States', 'Côte d''Ivoire', 'Italy', 'France'])[g % 4 + 1], 'Quarrelsome', 'Zanzibar', 'free'
  FROM generate_series(1, 612) g;
  INSERT INTO customers (id, name) VALUES (1000, 'Gonçalves'), (1001, 'Led Zeppelin'), (1002, '東京商事');
  CREATE TABLE films (id int PRIMARY KEY, genre text, rated rating, features text[], blurb text, code char(6));
  INSERT INTO films VALUES (1, 'Sci-Fi', 'PG-13', '{Deleted Scenes,Trailers}', E'one\nDROP TABLE', 'AB'), (2, 'Documentary', 'R', '{}', NULL, NULL);
  CREATE TABLE events (id int, payload jsonb, raw json);
  INSERT INTO events SELECT g, jsonb_build_object('device', jsonb_build_object('firmware', 'v' || g),
    'items', jsonb_build_array(jsonb_build_object('sku', g)), 'odd key', true, 'once' || g, 1), '{"a": "\u0000"}'
  FROM generate_series(1, 50) g;
  INSERT INTO events (raw) VALUES ('{"a": "\ud83d"}'), ('[1e999999]');
  CREATE TABLE kin (name text); CREATE TABLE secret_kin () INHERITS (kin); INSERT INTO secret_kin VALUES ('Zanzibar');
  CREATE VIEW remarks AS SELECT id, notes AS remark FROM customers;
  CREATE VIEW homelands AS SELECT DISTINCT country AS homeland FROM customers WHERE country = 'Italy';
  CREATE VIEW broken AS SELECT (1 / (id - 1))::text AS ratio FROM films;
  CREATE MATERIALIZED VIEW revenue AS SELECT 'Yearly'::text AS revenue WITH NO DATA;
  CREATE TABLE clicks AS SELECT g AS id, 'page'::text AS kind FROM generate_series(1, 23456) g;
  CREATE TABLE payroll AS SELECT 'Ebenezer'::text AS payee, 1 AS pay;
  ${Array.from({ length: 30 }, (_, at) => `CREATE TABLE filler_${at} (id int);`).join("")}
  CREATE TABLE zz_0042 AS SELECT 'Tromsø'::text AS c1;
  ANALYZE;`;

const CONFIG = `
tables:
  "public.*": { read: signed-in }
  public.payroll: { read: [] }
  public.secret_kin: { read: [] }
  public.films: { read: signed-in, columns: { blurb: { read: [critic] } } }
  public.customers:
    read: signed-in
    columns: { notes: { values: false }, pin: { read: [] } }
glossary:
  active customer: { meaning: Ordered in the last 90 days, synonyms: [regular], tables: [public.zz_0042] }
  burn: { meaning: What we pay out, tables: [public.payroll] }
  FY: { meaning: Starts in April }
queries:
  - { question: Turnover by month, sql: "SELECT count(*) FROM filler_7" }
  - { question: What do the reviews say, sql: "SELECT s.blurb FROM (SELECT * FROM films) s" }
  - { question: Everything on the screen, sql: "SELECT * FROM films ORDER BY 6" }
  - { question: Dump as JSON, sql: "SELECT to_jsonb(f) ->> 'blurb' FROM films f" }
  - { question: Best genres, sql: "SELECT genre AS blurb FROM films ORDER BY blurb" }
quotas: { default: { requests_per_minute: 10000 } }
`;

let gate: Gate;
let ada: Caller;
let critic: Caller;

const select = (question: string, caller = ada) => caller.call("select_schema", { question });
const valuesFor = async (question: string, caller = ada) =>
  (await select(question, caller)).values.map(({ value }: Json) => value);
const ddlOf = async (name: string, caller = ada) => (await caller.call("describe_tables", { names: [name] })).ddl;
const notesOn = async (sql: string) => (await ada.call("run_query", { sql })).notes;
const sampled = async () => JSON.stringify(await gate.store("SELECT key, texts FROM askgate.sampled_values"));

beforeAll(async () => {
  gate = await startGate({ sql: SQL, config: CONFIG });
  await finishEmbedding({ url: gate.url, key: gate.adminKey });
  ada = gate.caller(await gate.key({ principal: "okta:ada" }));
  critic = gate.caller(await gate.key({ principal: "okta:bo", roles: ["critic"] }));
});
afterAll(() => gate?.stop());

describe("values", () => {
  it.each([
    ["case and punctuation", "how many scifi films", "Sci-Fi"],
    ["accents", "orders of goncalves", "Gonçalves"],
    ["an apostrophe", "customers in cote d’ivoire", "Côte d'Ivoire"],
    ["a plural", "list the documentaries", "Documentary"],
    ["a slip", "customers in the Untied States", "United States"],
    ["initials", "customers in the US", "United States"],
    ["a people", "Italian customers", "Italy"],
    ["an irregular people", "French customers", "France"],
    ["a part of a name", "customers called Zeppelin", "Led Zeppelin"],
    ["a number", "what did buyer 417 order", "Buyer 417"],
    ["a script without spaces", "東京商事の注文", "東京商事"],
    ["an enum", "pg13 films", "PG-13"],
    ["an array", "films with deleted scenes", "Deleted Scenes"],
  ])("are found through %s", async (_, question, value) => {
    expect((await valuesFor(question))[0]).toBe(value);
  });

  it("are not guessed from initials that fit several of a column", async () => {
    await gate.data("INSERT INTO customers (id, name) VALUES (1010, 'Uma Stone'), (1011, 'Uri Shaw')");
    expect(await valuesFor("customers in the US")).toEqual(["United States"]);
  });

  it("are not matched by one word of another name", async () => {
    expect(await valuesFor("customers in the United Kingdom")).toEqual([]);
  });

  it("are none where the question names none", async () => {
    expect(await valuesFor("how many are there in a year")).toEqual([]);
  });

  it("lead to a table that nothing else points to", async () => {
    const { values, explain } = await select("Who is in Tromso?");
    expect(values).toEqual([{ table: "public.zz_0042", column: "c1", value: "Tromsø" }]);
    expect(explain[0]).toMatchObject({ object: "public.zz_0042", reason: expect.stringContaining("values in: c1") });
  });

  it("are gone with their row, and arrive once the sample is stale", async () => {
    await gate.data("UPDATE zz_0042 SET c1 = 'Narvik'");
    expect(JSON.stringify(await select("Who is in Tromso?"))).not.toMatch(/Tromsø|matching values/);
    expect(await sampled()).not.toContain("Narvik");
    await gate.store("UPDATE askgate.value_samples SET stale_at = now()");
    await select("anything");
    await expect.poll(() => valuesFor("Who is in Narvik?")).toEqual(["Narvik"]);
    expect(await sampled()).not.toContain("Tromsø");
  });

  it("that are new are found at once in a small table that the question points to", async () => {
    await gate.data("INSERT INTO customers (id, name) VALUES (1003, 'Okonkwo')");
    expect(await valuesFor("customers called okonkwo")).toEqual(["Okonkwo"]);
  });

  it("do not wait twice for a slow view", async () => {
    await gate.data("CREATE VIEW sluggish AS SELECT pg_sleep(8)::text AS pause");
    const tables = { "public.sluggish": { read: "signed-in" }, "public.films": { read: "signed-in" } };
    await gate.apply(JSON.stringify({ tables }));
    try {
      const runs = () =>
        gate.databaseRequests.filter((request) => /FROM \\"public\\".\\"sluggish/.test(JSON.stringify(request))).length;
      expect(await valuesFor("sluggish sci-fi")).toEqual(["Sci-Fi"]);
      const before = runs();
      expect(await valuesFor("sluggish sci-fi")).toEqual(["Sci-Fi"]);
      expect([before, runs()]).toEqual([2, 2]);
    } finally {
      await gate.data("DROP VIEW sluggish");
      await gate.apply(CONFIG);
      await finishEmbedding({ url: gate.url, key: gate.adminKey });
    }
  });

  it("of a new table are found by the next call", async () => {
    await gate.data("CREATE TABLE zz_0043 AS SELECT 'Ulaanbaatar'::text AS c1");
    expect(await valuesFor("Who is in Ulanbaatar?")).toEqual(["Ulaanbaatar"]);
  });

  it("are found beside a view that fails", async () => {
    const { objects, values } = await select("broken ratio of sci-fi films");
    expect(objects).toContain("public.broken");
    expect(values).toMatchObject([{ value: "Sci-Fi" }]);
    const { ddl } = await ada.call("describe_tables", { names: ["broken", "films"] });
    expect(ddl).toContain("values: 'Documentary', 'Sci-Fi'");
  });

  it("are neither copied nor suggested with `values: false`, through a view or a generated column either", async () => {
    const shown = [
      await select("quarrelsome customers and their remarks"),
      await notesOn("SELECT FROM customers c, remarks WHERE notes = 'Quarelsome' AND shout = 'Q' AND remark = 'Q'"),
    ];
    expect(JSON.stringify(shown)).not.toMatch(/Quarrelsome|QUARRELSOME|No value/);
    expect(await sampled()).toContain("Sci-Fi");
    expect(await sampled()).not.toMatch(/quarrelsome/i);
    expect(await ddlOf("homelands")).toContain("values: 'Italy'");
  });

  it("are not copied from what only an admin may read", async () => {
    expect(await sampled()).not.toMatch(/Zanzibar|Ebenezer/);
    expect(await valuesFor("payroll of Ebenezer", gate.caller(gate.adminKey))).toEqual(["Ebenezer"]);
  });

  it("reach no model and no export, and nor do JSON keys", async () => {
    const file = join(gate.dataDir, "export.jsonl");
    expect(await gate.cli("export", file)).toMatchObject({ code: 0 });
    const exported = await readFile(file, "utf8");
    expect(exported).toContain("Turnover by month");
    for (const text of [exported, JSON.stringify(gate.provider.requests)])
      expect(text).not.toMatch(/Gonçalves|Sci-Fi|Trailers|firmware/);
  });
});

describe("the DDL", () => {
  it("lists few values, allowed values and rough counts", async () => {
    const ddl = await ddlOf("customers");
    expect(ddl).toContain("CREATE DOMAIN size AS character varying(5); -- one of 'S', 'M', 'L'");
    expect(ddl).toContain(
      "country character varying(40), -- values: 'Côte d''Ivoire', 'France', 'Italy', 'United States'\n",
    );
    expect(ddl).toContain("plan text, -- one of 'free', 'o''pro'\n");
    expect(ddl).toContain("name text,\n");
    expect(ddl).toMatch(/\); -- about 620 rows$/);
    expect(await ddlOf("clicks")).toContain("kind text -- values include: 'page'\n); -- about 23,000 rows");
  });

  it("lets no value end its comment", async () => {
    expect(await ddlOf("films", critic)).toContain(
      "features text[], -- values: 'Deleted Scenes', 'Trailers'\n  blurb text,\n",
    );
  });

  it("shows a JSON column's usual paths, which count in the ranking", async () => {
    const { explain, ddl } = await select("which firmware is the commonest");
    expect(explain[0]).toMatchObject({
      object: "public.events",
      reason: expect.stringContaining("JSON keys in: payload"),
    });
    expect(ddl).toContain(
      'payload jsonb, -- paths: $.device.firmware string, $.items[*].sku number, $."odd key" boolean\n',
    );
  });

  it("marks a materialized view, and ranks it last, until it is filled", async () => {
    const { objects, ddl } = await ada.call("select_schema", { question: "revenue", top_k: 50 });
    expect(objects.at(-1)).toBe("public.revenue");
    expect(ddl).toContain("revenue text\n); -- not filled");
    await gate.data("REFRESH MATERIALIZED VIEW revenue");
    expect(await select("yearly revenue")).toMatchObject({ values: [{ table: "public.revenue", value: "Yearly" }] });
  });

  it.each([
    ["CHECK ((n = ANY (ARRAY[1, 2])))", ["1", "2"]],
    [
      `CHECK ((("A b")::text = ANY (ARRAY[('x'::character varying)::text, ('y)'::character varying)::text])))`,
      ["'x'", "'y)'"],
    ],
    ["CHECK (((s IS NULL) OR (s = 'a'::text) OR (s = 'b'::text)))", ["'a'", "'b'"]],
    ["CHECK ((lower(s) = ANY (ARRAY['a'::text])))", undefined],
    ["CHECK ((s <> ALL (ARRAY['a'::text])))", undefined],
    ["CHECK ((NOT (s = 'a'::text)))", undefined],
    ["CHECK (((s = 'a'::text) OR (length(s) > 3)))", undefined],
    ["CHECK ((s = 'a'::text)) NOT VALID", undefined],
  ])("reads %s", (check, allowed) => {
    expect(allowedBy([check])).toEqual(allowed);
  });
});

describe("a text that matches nothing", () => {
  it.each([
    ["SELECT count(*) FROM customers WHERE country = 'US'", "is 'US'. The nearest that it holds: 'United States'."],
    [
      "SELECT * FROM films f WHERE 'sci-fi' = f.genre",
      "public.films.genre is 'sci-fi'. The nearest that it holds: 'Sci-Fi'.",
    ],
    ["SELECT DISTINCT country FROM customers WHERE country IN ('Italy', 'Frnace')", "holds: 'France'."],
    ["SELECT count(*), count(*) FILTER (WHERE name = 'Goncalves') FROM customers", "holds: 'Gonçalves'."],
    ["WITH c AS (TABLE customers) SELECT sum(id) FROM c WHERE name LIKE '%zeppelin%'", "holds: 'Led Zeppelin'."],
    ["SELECT id FROM films WHERE lower(genre) = 'Sci-Fi'", "No value of lower(public.films.genre) is"],
    ["SELECT id FROM films WHERE 'trailer' = ANY (features)", "holds: 'Trailers'."],
    ["SELECT id FROM films WHERE genre = 'Western'", "It holds 'Documentary', 'Sci-Fi'."],
  ])("gets a note: %s", async (sql, note) => {
    expect(await notesOn(sql)).toEqual([expect.stringContaining(note)]);
  });

  it("is told from one that is there, as Postgres compares them", async () => {
    expect(await notesOn("SELECT id FROM films WHERE genre = 'Sci-Fi' AND code = 'AB ' AND id = 2")).toEqual([]);
  });

  it("is not looked for where the query found something", async () => {
    const searches = () =>
      gate.databaseRequests.filter((request) => JSON.stringify(request).includes("visible (cell)")).length;
    const before = searches();
    await notesOn("SELECT count(*) FROM customers WHERE country = 'Italy'");
    await notesOn("SELECT * FROM customers WHERE name = 'Gonçalves'");
    expect(searches()).toBe(before);
    await notesOn("SELECT count(*) FROM customers WHERE country = 'italy'");
    expect(searches()).toBe(before + 1);
  });

  it.each([
    ["SELECT home_country FROM customers c", "Did you mean c.country?"],
    ["SELECT synopsis FROM films", "The tables have films.id, films.genre, films.rated, films.features, films.code."],
    ["SELECT * FROM shop_customers", "Did you mean public.customers?"],
  ])("or an unknown name gets the nearest visible ones: %s", async (sql, hint) => {
    expect(await ada.fail("run_query", { sql })).toMatchObject({ hint });
  });
});

describe("the glossary and known queries", () => {
  it.each(["How many active customers?", "customers who are active", "count the regulars"])(
    "come with %s",
    async (question) => {
      const { glossary, objects } = await select(question);
      expect(glossary).toEqual([{ term: "active customer", meaning: "Ordered in the last 90 days" }]);
      expect(objects.slice(0, 2)).toContain("public.zz_0042");
    },
  );

  it("leave out a term whose table is hidden", async () => {
    const terms = async (caller: Caller) =>
      (await select("burn of this FY", caller)).glossary.map(({ term }: Json) => term);
    expect([await terms(ada), await terms(gate.caller(gate.adminKey))]).toEqual([["FY"], ["burn", "FY"]]);
  });

  it("bring a query with a question like its own, and lift its table", async () => {
    const { queries } = await select("turnover for each month of this year");
    const { explain } = await select("Turnover by month?");
    expect(queries).toEqual([{ question: "Turnover by month", sql: "SELECT count(*) FROM filler_7" }]);
    expect(explain[0]).toMatchObject({ object: "public.filler_7", reason: expect.stringContaining("known query") });
    expect(await select("colour of the sky")).toMatchObject({ queries: [], glossary: [] });
  });

  it.each([
    ["What do the reviews say", 0],
    ["Dump as JSON", 0],
    ["Everything on the screen", 0],
    ["Best genres", 1],
  ])("bring only a query that the caller could run: %s", async (question, count) => {
    const [hers, his] = [await select(question), await select(question, critic)];
    expect([hers.queries.length, his.queries.length]).toEqual([count, 1]);
    expect(JSON.stringify(hers).includes("known query")).toBe(count > 0);
  });

  it("are checked by apply, which names each line", async () => {
    const { message } = await gate
      .apply(`glossary:
  churn: { meaning: Left, tables: [customers] }
queries:
  - { question: a, sql: SELECT 1 }
  - { question: b, sql: SELECT gnre FROM films }
  - { question: c, sql: DELETE FROM films }
  - { question: d, sql: SELECT * FROM flims }`)
      .catch((error) => error);
    expect(message.split("\n").slice(1)).toEqual([
      expect.stringMatching(/line 2: .*such as public.customers/),
      expect.stringMatching(/line 5: .*"gnre" does not exist/),
      expect.stringMatching(/line 6: .*not a plain read/),
      expect.stringMatching(/line 7: .*public.films/),
    ]);
    await expect(gate.apply("queries: [{ question: a, sqll: b }]")).rejects.toThrow('Did you mean "sql"');
  });
});

describe("a change of rules", () => {
  it("that would free a column's values closes its table", async () => {
    await gate.data("ALTER TABLE customers RENAME notes TO aside; ALTER TABLE customers RENAME name TO notes");
    expect(JSON.stringify(await select("quarrelsome customers"))).not.toMatch(/Quarrelsome|public.customers/);
    expect(await sampled()).not.toMatch(/quarrelsome/i);
  });

  it.each([
    [
      "CREATE TABLE {x}_copy () INHERITS ({x}); INSERT INTO {x}_copy VALUES ('Hush')",
      "ALTER TABLE {x}_copy NO INHERIT {x}",
      "heir",
    ],
    [
      "CREATE VIEW {x}_mid AS TABLE {x}; CREATE MATERIALIZED VIEW {x}_copy AS TABLE {x}_mid",
      "CREATE OR REPLACE VIEW {x}_mid AS SELECT 'x'::text AS n",
      "stored",
    ],
  ])("that would free the values in a copy closes the copy: %s", async (make, change, name) => {
    await gate.data(`CREATE TABLE ${name} AS SELECT 'Hush'::text AS n; ${make.replaceAll("{x}", name)}`);
    await gate.apply(
      `tables: { "public.*": { read: signed-in }, public.${name}: { read: signed-in, columns: { n: { values: false } } } }`,
    );
    expect(await ddlOf(`${name}_copy`)).not.toContain("Hush");
    await gate.data(change.replaceAll("{x}", name));
    expect(await ada.fail("describe_tables", { names: [`${name}_copy`] })).toMatchObject({ code: "not_found" });
  });

  it("takes the copies out of the store", async () => {
    await gate.apply("tables: { public.films: { read: everyone, columns: { genre: { values: false } } } }");
    expect(await sampled()).toContain("Trailers");
    expect(await sampled()).not.toMatch(/Sci-Fi|Narvik/);
    await gate.apply("{}");
    expect(await sampled()).toBe("[]");
  });
});

it("compares a long question with many values in bounded time", async () => {
  const columns = Array.from({ length: 20 }, (_, at) => `'Invoice ' || g || ' North ${at}' || t AS c${at}`);
  const tables = Array.from(
    { length: 10 },
    (_, t) => `CREATE TABLE wide.t${t} AS SELECT ${columns} FROM generate_series(1, 250) g, text('x${t}') t`,
  );
  await gate.data(`CREATE SCHEMA wide; ${tables.join(";")}`);
  await gate.apply(`tables: { "wide.*": { read: signed-in, rows: { signed-in: "1 = 1" } } }`);
  const startedAt = performance.now();
  expect(await valuesFor("'North' ".repeat(100))).toHaveLength(10);
  expect(performance.now() - startedAt).toBeLessThan(15_000);
});
