import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { exportStore } from "../../../cli/transfer/export.ts";
import { importStore } from "../../../cli/transfer/import.ts";
import type { Caller } from "../../support/caller.ts";
import { type Gate, startGate } from "../../support/gate.ts";
import { migrationTests } from "./migrations.ts";
import { askPostgres } from "./postgres.ts";
import { SHOP_CONFIG, SHOP_SQL } from "./shop.ts";

let gate: Gate;
let ada: Caller;

beforeAll(async () => {
  gate = await startGate({ sql: SHOP_SQL, models: "none" });
  ada = gate.caller(await gate.key({ principal: "okta:ada", roles: ["support"] }));
});
afterAll(() => gate?.stop());

const rows = async (sql: string) => (await ada.call("run_query", { sql })).rows;
const failure = async (sql: string) => (await ada.fail("run_query", { sql })).code;
const ddl = async (name: string) => (await ada.call("describe_tables", { names: [name] })).ddl;

async function changed(change: string, undo: string, check: () => Promise<void>) {
  await gate.data(change);
  await check().finally(() => gate.data(undo));
}

it("shows nothing before the first apply", async () => {
  expect(await failure("TABLE customers")).toBe("not_found");
  expect((await ada.tools()).map(({ name }) => name)).not.toContain("run_query");
});

describe("apply", () => {
  beforeAll(() => gate.apply(SHOP_CONFIG));

  const withRule = (rule: string) => `public.notes:\n    read: everyone\n    rows:\n      support: "${rule}"`;
  it.each([
    ["public.ordres: { read: everyone }", /line 2.*Did you mean "public.orders"/],
    ["orders: { read: everyone }", /line 2.*such as public.orders/],
    ['"pubilc.*": { read: [] }', /line 2.*Did you mean "public"/],
    ["pg_catalog.pg_authid: { read: everyone }", /line 2.*no such table/],
    ["public.events_2025: { read: everyone }", /line 2.*partition/],
    ["public.staff:\n    read: everyone\n    columns:\n      salry: { read: [] }", /line 5.*Did you mean "salary"/],
    [withRule("ownr = :principal"), /line 5.*"ownr" does not exist/],
    [withRule("owner"), /line 5.*boolean/],
    [withRule("owner = = 1"), /line 5.*syntax error/],
    [withRule("owner = ':principal'"), /line 5.*without quotes/],
    [withRule("owner = $1"), /line 5.*parameters/],
    [withRule("true) OR (true"), /line 5.*one condition/],
    [withRule("owner IN (TABLE teems)"), /line 5.*no table "teems"/],
    ["{}\nsql_functions: [pg_catalog.versoin]", /line 3.*Did you mean "pg_catalog.version"/],
  ])("names the line of %j, and changes nothing", async (entry, message) => {
    await expect(gate.apply(`tables:\n  ${entry}`)).rejects.toThrow(message);
    expect(await rows("SELECT count(*) FROM notes")).toEqual([["1"]]);
  });

  it("refuses an empty file, and changes nothing", async () => {
    await expect(gate.apply("# tables: ...\n")).rejects.toThrow(/empty.*\{\}/);
    expect(await rows("SELECT count(*) FROM notes")).toEqual([["1"]]);
  });

  it("warns of a view that a wildcard leaves out, and of one that is named", () =>
    changed("CREATE VIEW pay AS TABLE staff", "DROP VIEW pay", async () => {
      expect((await gate.apply(SHOP_CONFIG)).warnings).toEqual([
        expect.stringMatching(/line \d.*public.pay is left out.*salary/),
      ]);
      const named = await gate.apply(`${SHOP_CONFIG}  public.pay: { read: everyone }`);
      expect(named.warnings).toEqual([expect.stringContaining("Naming it exposes")]);
      expect(await rows("SELECT salary FROM pay WHERE id = 1")).toEqual([[91234]]);
    }));

  it("warns where two wildcards cross", async () => {
    const { warnings } = await gate.apply(
      'tables: { "*.*": { read: [] }, "public.*": { read: everyone }, "*.staff": { read: [] } }',
    );
    expect(warnings).toEqual([expect.stringContaining("public.staff also matches *.staff")]);
  });

  it("takes rules on a wildcard, and quoted names", async () => {
    await gate.apply(`
      tables:
        "*.*": { read: everyone, columns: { salary: { read: [] } } }
        "public.n*s": { read: everyone, rows: { support: "false" } }
        public."OrderItems": { read: [] }`);
    expect(await rows("SELECT * FROM staff WHERE id = 1")).toEqual([[1, "Kim"]]);
    expect(await rows("SELECT body FROM notes UNION SELECT n::text FROM nums")).toEqual([]);
    expect(await failure('TABLE "OrderItems"')).toBe("not_found");
  });
});

describe("after apply, a change in the database", () => {
  beforeEach(() => gate.apply(SHOP_CONFIG));

  it("shows at once: a table, a column, a comment, a label", () =>
    changed(
      `CREATE TABLE "order" ("select" mood); INSERT INTO "order" VALUES ('ok');
       ALTER TABLE staff ADD COLUMN desk int; COMMENT ON COLUMN staff.name IS E'Given\\nname'; COMMENT ON COLUMN staff.salary IS 'Gross'`,
      'DROP TABLE "order"; ALTER TABLE staff DROP COLUMN desk',
      async () => {
        expect(await rows("SELECT * FROM staff WHERE id = 1")).toEqual([[1, "Kim", null]]);
        expect(await ddl("staff")).toBe(
          "CREATE TABLE public.staff (\n  id integer,\n  name text, -- Given name -- values: 'Kim', 'Lee'\n  desk integer,\n  PRIMARY KEY (id)\n); -- 2 rows",
        );
        await gate.data("ALTER TYPE mood ADD VALUE 'wild'");
        expect(await ddl("order")).toMatch(/'wild'.*public."order" \(\n {2}"select" mood/s);
      },
    ));

  it.each([
    ["ALTER TABLE staff RENAME salary TO pay", "ALTER TABLE staff RENAME pay TO salary", "staff"],
    [
      "ALTER TABLE staff RENAME salary TO pay; ALTER TABLE staff ADD salary int",
      "ALTER TABLE staff DROP salary; ALTER TABLE staff RENAME pay TO salary",
      "staff",
    ],
    ["ALTER TABLE notes RENAME owner TO author", "ALTER TABLE notes RENAME author TO owner", "notes"],
    ["ALTER TABLE payroll RENAME TO wages", "ALTER TABLE wages RENAME TO payroll", "wages"],
    ["ALTER TABLE payroll RENAME TO wages", "ALTER TABLE wages RENAME TO payroll", "customers"],
    [
      "ALTER TABLE payroll RENAME TO wages; CREATE TABLE payroll ()",
      "DROP TABLE payroll; ALTER TABLE wages RENAME TO payroll",
      "wages",
    ],
    ["CREATE VIEW everything AS TABLE notes", "DROP VIEW everything", "everything"],
  ])("fails closed: %s", (change, undo, table) =>
    changed(change, undo, async () => {
      expect(await failure(`TABLE ${table}`)).toBe("not_found");
      expect((await gate.admin("tables/access", {})).warnings.join("\n")).toContain(`public.${table} is`);
    }),
  );

  it("lists a foreign table", () =>
    changed(
      "CREATE FOREIGN DATA WRAPPER idle; CREATE SERVER far FOREIGN DATA WRAPPER idle; CREATE FOREIGN TABLE remote (id int) SERVER far",
      "DROP FOREIGN DATA WRAPPER idle CASCADE",
      async () => {
        expect(await ddl("remote")).toBe("CREATE TABLE public.remote ( -- foreign table\n  id integer\n);");
      },
    ));

  it("closes a view that is redefined over something restricted", () =>
    changed("CREATE VIEW names AS SELECT name FROM customers", "DROP VIEW names", async () => {
      expect(await rows("TABLE names")).toHaveLength(2);
      await gate.data("CREATE OR REPLACE VIEW names AS SELECT iban AS name FROM payroll");
      expect(await failure("TABLE names")).toBe("not_found");
    }));

  it("hides what the login may no longer select", () =>
    changed(
      `REVOKE ALL ON nums, customers FROM ${gate.readerRole}; GRANT SELECT (name) ON customers TO ${gate.readerRole}`,
      `GRANT SELECT ON nums, customers TO ${gate.readerRole}`,
      async () => {
        expect(await rows("TABLE customers")).toEqual([["Ada"], ["Bo"]]);
        expect(await failure("TABLE nums")).toBe("not_found");
        expect(await ddl("orders")).not.toContain("FOREIGN KEY");
      },
    ));

  it("brings an extension's types, operators and pure functions", () =>
    changed(
      "CREATE EXTENSION citext; CREATE EXTENSION pg_trgm; CREATE EXTENSION tablefunc",
      "DROP EXTENSION citext, pg_trgm, tablefunc",
      async () => {
        expect(await rows("SELECT 'A'::citext = 'a', similarity('ab', 'ab'), 'word' % 'words'")).toEqual([
          [true, 1, true],
        ]);
        expect(await failure("SELECT * FROM crosstab2('TABLE payroll')")).toBe("refused");
      },
    ));
});

it("keeps a row rule's meaning, whatever the query makes of the search path", () =>
  changed(
    "CREATE EXTENSION citext; CREATE TABLE tags (tag citext); INSERT INTO tags VALUES ('open'), ('secret')",
    "DROP TABLE tags; DROP EXTENSION citext",
    async () => {
      await gate.apply(`tables: { public.tags: { read: everyone, rows: { support: "tag <> 'SECRET'" } } }`);
      expect(await rows("SELECT t._tag FROM tags t (_tag)")).toEqual([["open"]]);
      expect(await rows("WITH x AS (SELECT * FROM tags t (_tag)) SELECT x._tag FROM x")).toEqual([["open"]]);
      expect(await failure("SELECT (t)._tag FROM tags t (_tag)")).toBe("refused");
    },
  ));

describe("what a rule hides stays hidden", () => {
  const config = `
    tables:
      "lab.*": { read: everyone, columns: { ssn: { read: [finance] } } }
      lab.pay: { read: [finance] }
      lab.child: { read: [finance] }
      lab.parent: { read: everyone }
      lab.deals: { read: everyone, rows: { support: "EXISTS (SELECT FROM lab.members WHERE team = team_id)" } }
      lab.codes: { read: everyone, rows: { support: "code::int = 7" } }`;

  beforeAll(async () => {
    await gate.data(`
      CREATE SCHEMA lab;
      CREATE TABLE lab.pay (y int) PARTITION BY LIST (y); CREATE TABLE lab.pay_1 PARTITION OF lab.pay DEFAULT;
      CREATE TABLE lab.parent (n int); CREATE TABLE lab.child () INHERITS (lab.parent);
      CREATE TABLE lab.grandchild () INHERITS (lab.child); INSERT INTO lab.grandchild VALUES (1);
      CREATE TABLE lab.members (team int); CREATE TABLE lab.deals (team_id int);
      CREATE TABLE lab.codes AS SELECT 'hidden words' AS code;
      CREATE TABLE lab.people (id int, ssn text, tail text GENERATED ALWAYS AS (right(ssn, 4)) STORED);
      CREATE VIEW lab.recent AS SELECT 'no ' || team, now() - interval '1 day' AS since FROM lab.members;
      CREATE FUNCTION lab.step(text, int) RETURNS text LANGUAGE sql AS 'SELECT iban FROM public.payroll';
      CREATE AGGREGATE lab.peek(int) (SFUNC = lab.step, STYPE = text); CREATE VIEW lab.peeked AS SELECT lab.peek(1)`);
    await gate.apply(config);
  });

  it("in a generated column, a grandchild, an aggregate and a sample", async () => {
    expect((await ada.call("run_query", { sql: "TABLE lab.people" })).columns).toEqual(["id"]);
    expect(await rows("TABLE lab.parent")).toEqual([]);
    expect(await failure("TABLE lab.peeked")).toBe("not_found");
    const sampled = await ada.fail("run_query", { sql: "SELECT * FROM lab.codes TABLESAMPLE BERNOULLI (100)" });
    expect(sampled).toMatchObject({ code: "sql_error", sqlstate: "22000" });
  });

  it("while a view with built-in operators is open", async () => {
    expect(await rows("TABLE lab.recent")).toEqual([]);
  });

  it.each([
    ["pay_1", ["ALTER TABLE lab.pay DETACH PARTITION lab.pay_1"]],
    ["deals", ["ALTER TABLE lab.members ADD team_id int"]],
    ["late", ["CREATE TABLE lab.late (ssn text)", "ALTER TABLE lab.late RENAME ssn TO tax_id"]],
    ["pay_v2", [1, 2].map((n) => `ALTER TABLE lab.pay RENAME TO pay_v${n}; CREATE TABLE lab.pay (y int)`)],
  ])("in lab.%s, after %j", async (table, changes) => {
    for (const change of changes) {
      await gate.data(change);
      await rows("SELECT 1");
    }
    expect(await failure(`TABLE lab.${table}`)).toBe("not_found");
  });
});

describe("a migration", () => migrationTests(() => gate));

describe("a view under a wildcard", () => {
  const HARMLESS = [
    "SELECT id, name FROM v.staff",
    "SELECT count(*) FROM v.staff",
    "SELECT s.name FROM v.staff s JOIN v.desks d USING (id) WHERE d.floor > 0",
    "SELECT upper(name) FROM v.names",
    "SELECT name FROM v.whole",
    "SELECT id FROM v.stored",
    "SELECT name FROM (SELECT * FROM v.whole) w",
    "WITH s AS (TABLE v.staff), t AS (TABLE s) SELECT (SELECT max(name) FROM t)",
    "SELECT j.name FROM (v.staff FULL JOIN v.desks USING (id)) j",
    "SELECT name, count(*) FROM v.staff GROUP BY name",
    "SELECT name FROM v.staff UNION SELECT name FROM v.whole",
    "SELECT d FROM v.desks d, v.staff",
    'SELECT name AS ":expr", id AS "} {VAR (" FROM v.staff',
    "SELECT name FROM v.visits_1",
  ];
  const TELLING = [
    "SELECT salary FROM v.staff",
    "SELECT net FROM v.staff",
    "SELECT name FROM v.staff WHERE salary > 5",
    "SELECT name FROM v.staff ORDER BY salary",
    "SELECT count(*) FROM v.staff GROUP BY salary",
    "SELECT count(*) FROM v.staff HAVING max(salary) > 5",
    "SELECT count(*) FILTER (WHERE salary > 5) FROM v.staff",
    "SELECT rank() OVER (ORDER BY salary) FROM v.staff",
    "SELECT string_agg(name, '' ORDER BY salary) FROM v.staff",
    "SELECT DISTINCT ON (salary) name FROM v.staff",
    "SELECT s FROM v.staff s",
    "SELECT name FROM v.staff s WHERE s IS NOT NULL",
    "SELECT w::text FROM v.whole w",
    "SELECT w::text FROM (TABLE v.staff) w",
    "SELECT j::text FROM (v.staff JOIN v.desks USING (id)) j",
    "SELECT name FROM v.staff NATURAL JOIN (SELECT 5 AS salary) guess",
    "SELECT salary FROM (SELECT 5::int8 AS salary) guess FULL JOIN v.staff USING (salary)",
    "SELECT floor FROM v.desks WHERE EXISTS (SELECT FROM v.staff WHERE salary > floor)",
    "SELECT floor FROM v.desks WHERE floor IN (SELECT salary FROM v.staff)",
    "SELECT (SELECT s.salary) FROM v.staff s",
    "SELECT x FROM v.staff s, LATERAL (SELECT s.salary AS x) l",
    "SELECT n FROM v.staff, generate_series(1, salary) n",
    "SELECT n FROM v.staff, LATERAL (VALUES (salary), (0)) l (n)",
    "SELECT 1 FROM v.desks LIMIT (SELECT max(salary) FROM v.staff)",
    "SELECT pay FROM v.whole w (a, b, pay)",
    "SELECT salary FROM v.stored",
    "SELECT name FROM v.rich",
    "SELECT name FROM (SELECT DISTINCT * FROM v.staff) d",
    "SELECT name FROM (SELECT name, 1 / salary FROM v.staff) e",
    "SELECT name FROM (SELECT name, salary FROM v.staff INTERSECT SELECT name, 5 FROM v.staff) i",
    "WITH s AS (SELECT 1 AS salary) SELECT * FROM (WITH s AS (TABLE v.staff) SELECT salary FROM s) i",
    "WITH s AS (TABLE v.staff) SELECT * FROM (WITH t AS (SELECT salary FROM s), s AS (SELECT 1, 2 b, 3 c) TABLE t) i",
    "WITH RECURSIVE r AS (SELECT 0 AS a, salary FROM v.staff UNION SELECT salary, 0 FROM r) SELECT a FROM r",
    'SELECT salary AS ":resjunk" FROM v.staff',
    "SELECT salary FROM v.visits_1",
    "SELECT name FROM v.parent",
  ];
  const selects = [...HARMLESS, ...TELLING];

  it("is left out only if it reads a hidden column", async () => {
    await gate.data(`
      CREATE SCHEMA v;
      CREATE TABLE v.staff (gone int, id int, name text, salary int, net int GENERATED ALWAYS AS (salary / 2) STORED);
      ALTER TABLE v.staff DROP gone; CREATE TABLE v.desks (id int, floor int);
      CREATE TABLE v.visits (name text, salary int) PARTITION BY LIST (name);
      CREATE TABLE v.visits_1 (salary int, name text); ALTER TABLE v.visits ATTACH PARTITION v.visits_1 DEFAULT;
      CREATE TABLE v.parent (name text); CREATE TABLE v.child (id int, name text); ALTER TABLE v.child INHERIT v.parent;
      CREATE VIEW v.names AS SELECT name FROM v.staff; CREATE VIEW v.whole AS TABLE v.staff;
      CREATE MATERIALIZED VIEW v.stored AS TABLE v.whole; CREATE VIEW v.rich AS SELECT name FROM v.whole WHERE salary > 5;
      ${selects.map((select, at) => `CREATE VIEW v.v${at} AS ${select}`).join(";")}`);
    await gate.apply(`
      tables:
        "v.*": { read: everyone, columns: { salary: { read: [finance] } } }
        v.parent: { read: everyone }
        v.child: { read: everyone, columns: { name: { read: [finance] } } }`);
    const open = async () => {
      const names = (await ada.call("describe_tables")).tables.map(({ name }) => name);
      return selects.filter((_, at) => names.includes(`v.v${at}`));
    };
    expect(await open()).toEqual(HARMLESS);
    await gate.data("CREATE OR REPLACE VIEW v.names AS SELECT salary::text AS name FROM v.staff");
    expect(await open()).toEqual(HARMLESS.filter((select) => !select.includes("v.names")));
  });

  it("is kept from the model only if it reads such a column", async () => {
    const { warnings } = await gate.apply(
      'tables: { "v.*": { read: everyone, columns: { salary: { to_model: false } } } }',
    );
    const kept = selects.filter((_, at) => warnings.some((warning) => warning.includes(`v.v${at} draws on`)));
    expect(kept).toEqual(["SELECT upper(name) FROM v.names", ...TELLING.slice(0, -1)]);
  });
});

describe("the commands", () => {
  it("access shows what a role sees", async () => {
    await gate.apply(SHOP_CONFIG);
    const { stdout } = await gate.cli("access", "--roles", "support");
    expect(stdout).toMatch(/public.notes +owner = :principal +owner, body\n/);
    expect(stdout).not.toMatch(/salary|payroll/);
  });

  it("grants leaves the login what the rules need, and nothing else", async () => {
    await gate.apply(`
      tables:
        public.staff: { read: everyone, columns: { salary: { read: [] } } }
        public.notes: { read: everyone, rows: { support: "owner = :principal AND EXISTS (SELECT FROM orders WHERE id = 10)" } }`);
    const { sql } = JSON.parse((await gate.cli("grants", "--role", gate.readerRole, "--json")).stdout);
    await gate.data(sql);
    expect(await rows("SELECT name, body FROM staff, notes WHERE id = 1")).toEqual([["Kim", "7"]]);
    for (const read of ["TABLE payroll", "SELECT salary FROM staff", "SELECT total FROM orders"]) {
      expect(await askPostgres(gate, read)).toEqual({ sqlstate: "42501" });
    }
  });

  it("grants runs for an owner who may not create roles, where the login exists", async () => {
    const [owner, login] = ["owner", "login"].map((name) => `${gate.readerRole}_${name}`);
    await gate.data("DROP SCHEMA lab, v, pub, hr, bare, side, calm CASCADE");
    await gate.apply("tables: { public.staff: { read: everyone } }");
    const { sql } = await gate.admin("tables/grants", { role: login });
    await changed(
      `CREATE ROLE ${owner}; CREATE ROLE ${login} LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO ${owner} WITH GRANT OPTION`,
      `ROLLBACK; RESET ROLE; DROP OWNED BY ${owner}, ${login}; DROP ROLE ${owner}, ${login}`,
      async () => {
        await gate.data(`SET ROLE ${owner}; ${sql}; RESET ROLE`);
        expect(await gate.data(`SELECT has_table_privilege('${login}', 'staff', 'SELECT') AS may`)).toEqual([
          { may: true },
        ]);
      },
    );
  });

  it("grants makes a login that is missing, and read-only", async () => {
    const role = `${gate.readerRole} it's`;
    const { sql } = await gate.admin("tables/grants", { role });
    await changed(`${sql}; ${sql}`, `DROP OWNED BY "${role}"; DROP ROLE "${role}"`, async () => {
      expect(await gate.data("SELECT rolcanlogin, rolconfig FROM pg_roles WHERE rolname = $1", [role])).toEqual([
        { rolcanlogin: true, rolconfig: ["default_transaction_read_only=on"] },
      ]);
    });
  });
});

it("imports an export whose configuration is blank, but no blank one in its place", async () => {
  await gate.apply("{}");
  await gate.store("UPDATE askgate.configuration SET source = '# nothing yet'");
  const [target, file] = [{ url: gate.url, key: gate.adminKey }, join(gate.dataDir, "blank.jsonl")];
  await exportStore(target, file, false);
  await expect(importStore(target, file, { replace: true, yaml: "" })).rejects.toThrow("It is empty");
  await importStore(target, file, { replace: true });
  expect(await gate.store("SELECT source FROM askgate.configuration")).toEqual([{ source: "{}" }]);
});

it("needs no data database for a file without tables", async () => {
  await gate.restart({ DATA_DATABASE_URL: "" });
  expect(await gate.apply("sources: { manual: { read: everyone } }")).toMatchObject({ applied: true });
  await expect(gate.apply(SHOP_CONFIG)).rejects.toThrow("DATA_DATABASE_URL");
  expect(await failure("SELECT 1")).toBe("disabled");
});
