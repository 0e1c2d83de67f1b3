import fc from "fast-check";
import { afterAll, beforeAll, expect, it } from "vitest";
import { finishEmbedding } from "../../../cli/remote/embedding.ts";
import { SAMPLE_ROWS } from "../../../shared/tables/values/statements.ts";
import type { Caller, Json } from "../../support/caller.ts";
import { type Gate, startGate } from "../../support/gate.ts";

/* Every answer must stay as it is, to the letter, when what is hidden from the caller is really removed. */

const TABLES = ["shops", "depots", "clients"];
const COLUMNS = ["city", "tier", "tags", "extra"];
const PRINCIPAL = "okta:o'neil";
const RUNS = Number(process.env.ASKGATE_TEST_RUNS ?? 8);
const QUOTAS = { default: { requests_per_minute: 100_000 } };

/**
 * In `clients`, other people's rows come first, fill a whole sample, give `tier` many values and `extra` other usual
 * keys. They also hold more near misses of the caller's cities than any list has room for. The caller has too
 * many cities there for the DDL to list, so only a search finds one.
 */
const create = (table: string, at: number) => `
  CREATE TABLE ${table} (id int PRIMARY KEY, owner text, city text, tier text CHECK (tier <> 'none'), tags text[], extra jsonb);
  INSERT INTO ${table} SELECT g, 'okta:bo',
    (ARRAY['Osl' || chr(97 + g % 26), 'Oslo ' || g % 300, 'Lisboa', 'Sao Paolo'])[g % 4 + 1], 'golden ' || g % 40,
    ARRAY['sci fi', 'rare'], '{"diagnosis": "x", "courier": 1}'
  FROM generate_series(1, ${at === 2 ? SAMPLE_ROWS + 50 : 30 * at + 5}) g;
  INSERT INTO ${table} SELECT 20000 + g, 'okta:o''neil', (ARRAY['Oslo', 'São Paulo', 'Lisbon'])[(g + ${at}) % 3 + 1],
    (ARRAY['Gold', 'Silver'])[g % 2 + 1], ARRAY['Sci-Fi'], jsonb_build_object('courier', jsonb_build_object('fleet', g))
  FROM generate_series(1, ${at + 2}) g;
  INSERT INTO ${table} (id, owner, city) SELECT 30000 + g, 'okta:o''neil', 'Hamlet ' || g
  FROM generate_series(1, ${at === 2 ? 1_100 : 0}) g;`;

const QUESTIONS = [
  "Who is in Oslo?",
  "golden sci-fi clients in sao paulo or Lisboa",
  "each courier's fleet, by diagnosis",
  "tier of the regulars in each city",
];
const SQLS = TABLES.flatMap((table) => [
  `SELECT count(*) FROM ${table} WHERE city = 'oslo' OR city = 'Lisboa'`,
  `SELECT id FROM ${table} WHERE tier IN ('gold', 'golden 1') AND 'sci fi' = ANY (tags) AND id < 0`,
  `SELECT id FROM ${table} WHERE city LIKE 'Sao Pao%' AND id < 0`,
  `SELECT home_city FROM ${table}`,
  `SELECT nothing FROM all_${table}`,
]);
const GLOSSARY = {
  regular: { meaning: "Buys often", tables: ["public.clients"] },
  tier: { meaning: "A rank", tables: ["public.shops", "public.depots"] },
};
/** More than are shown, and all close to the last question. */
const QUERIES = TABLES.flatMap((table) =>
  ["tier", "city"].map((column) => ({ table, column, question: `${column} of the regulars in each of the ${table}` })),
);

const audience = fc.constantFrom("signed-in", ["red"], ["red", "blue"], ["blue"]);
const rule = fc.record(
  {
    read: audience,
    columns: fc.dictionary(fc.constantFrom(...COLUMNS), fc.record({ read: audience }), { maxKeys: 2 }),
    rows: fc.constantFrom(
      { red: "owner = :principal", blue: "true" },
      { red: "id > 20000" },
      { red: "true" },
      { blue: "true" },
    ),
    secured: fc.constant(true),
  },
  { requiredKeys: ["read", "columns"] },
);
const allowed = (who) => !Array.isArray(who) || who.includes("red");

let gate: Gate;
let caller: Caller;
beforeAll(async () => {
  gate = await startGate();
  caller = gate.caller(await gate.key({ principal: PRINCIPAL, roles: ["red"] }));
});
afterAll(() => gate?.stop());

async function answersUnder(rules: Json[], isKept = (_table: string, _column?: string) => true): Promise<Json> {
  const tables = TABLES.flatMap((name, at) => {
    const { read, columns, rows } = rules[at];
    const kept = Object.entries(columns).filter(([column]) => isKept(name, column));
    return isKept(name) ? [[`public.${name}`, { read, columns: Object.fromEntries(kept), rows }]] : [];
  });
  const glossary = Object.entries(GLOSSARY).filter(([, term]) => term.tables.every((key) => isKept(key.slice(7))));
  const queries = QUERIES.filter(({ table, column }) => isKept(table, column)).map(({ table, column, question }) => ({
    question,
    sql: `SELECT ${column} FROM ${table}`,
  }));
  const config = {
    tables: Object.fromEntries(tables),
    glossary: Object.fromEntries(glossary),
    queries,
    quotas: QUOTAS,
  };
  await gate.apply(JSON.stringify(config));
  await finishEmbedding({ url: gate.url, key: gate.adminKey });
  const ask = (tool: string, args: Json) => caller.call(tool, args).catch(({ request_id, ...error }) => error);
  const answers = { selections: [], descriptions: [], results: [] };
  for (const question of QUESTIONS) answers.selections.push(await ask("select_schema", { question, top_k: 2 }));
  for (const table of TABLES) answers.descriptions.push(await ask("describe_tables", { names: [table] }));
  for (const sql of SQLS) answers.results.push(await ask("run_query", { sql }));
  return answers;
}

it("gives the same values, keys, hints, counts, terms, queries and ranks without what is hidden", {
  timeout: RUNS * 40_000,
}, async () => {
  const seen: string[] = [];
  const holds = fc.asyncProperty(fc.tuple(rule, rule, rule), async (rules) => {
    const policies = TABLES.filter((_, at) => rules[at].secured).map(
      (table) => `ALTER TABLE ${table} ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON ${table} USING (owner = current_setting('askgate.principal', true));`,
    );
    await gate.data(`DROP TABLE IF EXISTS ${TABLES}; ${TABLES.map(create).join("")} ${policies.join("")} ANALYZE`);
    const before = await answersUnder(rules);

    const isKept = (table: string, column = "id") => {
      const { read, columns } = rules[TABLES.indexOf(table)];
      return allowed(read) && allowed(columns[column]?.read);
    };
    const removals = TABLES.flatMap((table, at) => {
      if (!isKept(table)) return `DROP TABLE ${table}`;
      const { rows, secured } = rules[at];
      const shown = rows ? (rows.red ?? "false").replace(":principal", () => `$$${PRINCIPAL}$$`) : "true";
      return [
        `DELETE FROM ${table} WHERE NOT (${shown}) ${secured ? "OR owner = 'okta:bo'" : ""}`,
        ...COLUMNS.filter((column) => !isKept(table, column)).map((column) => `ALTER TABLE ${table} DROP ${column}`),
      ];
    });
    await gate.data(`${removals.join(";")}; ANALYZE`);
    expect(await answersUnder(rules, isKept)).toEqual(before);
    seen.push(JSON.stringify(before));
  });
  const ruled = { read: ["red", "blue"], columns: {}, rows: { red: "owner = :principal", blue: "true" } };
  const narrowed = { read: "signed-in", columns: { city: { read: ["blue"] }, extra: { read: ["blue"] } } };
  const hidden = { read: ["blue"], columns: {} };
  const open = { read: ["red"], columns: {} };
  const examples = [
    [[hidden, narrowed, ruled]],
    [[open, hidden, narrowed]],
    [[narrowed, open, { ...open, secured: true }]],
  ];
  await fc.assert(holds, { seed: 20_261_230, numRuns: RUNS + 1, endOnFailure: true, examples });

  // The caller's own rows, which stand behind a whole sample of hidden ones.
  expect(seen[0]).toContain('{"table":"public.clients","column":"city","value":"São Paulo"}');
  expect(seen[0]).toContain("values: 'Gold', 'Silver'");
  for (const sign of [
    "$.courier.fleet number",
    "The nearest that it holds",
    " rows",
    "Buys often",
    "SELECT tier FROM",
    "Did you mean",
  ]) {
    expect(seen.filter((answers) => answers.includes(sign)).length, sign).toBeGreaterThan(1);
  }
  expect(JSON.stringify(gate.provider.requests)).not.toMatch(/Silver|Lisbon|Paolo|São|okta|rare/);
});
