import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { type Gate, startGate } from "../test/support/gate.ts";
import { dataset } from "../test/support/optional.ts";
import { printHead, printRow } from "./support/report.ts";
import { AMPLE_QUOTAS, onRealPostgres } from "./support/setup.ts";
import { race, showTimes } from "./support/timing.ts";

/* What sampling costs: Pagila alone, and with one large table. No model takes part, so none evens the times out. */

const CONFIG = `tables: { "public.*": { read: signed-in } }\n${AMPLE_QUOTAS}`;

const LARGE_TABLE = `
  CREATE TABLE public.page_views AS
  SELECT g AS id, md5(g::text) AS visit, 'Visitor ' || g AS visitor, (ARRAY['web', 'ios', 'android'])[g % 3 + 1] AS channel,
    jsonb_build_object('screen', jsonb_build_object('width', g % 2000)) AS details
  FROM generate_series(1, 2000000) g;
  ANALYZE public.page_views`;

export async function run(): Promise<void> {
  const folder = dataset("pagila");
  if (!folder) return console.log("Skipped: the Pagila data set is missing.");
  const pagila = await Promise.all(["schema.sql", "data.sql"].map((file) => readFile(join(folder, file), "utf8")));

  await onRealPostgres(async (cleanup) => {
    const gates: Gate[] = [];
    for (const sql of [pagila, [...pagila, LARGE_TABLE]]) {
      const gate = await startGate({ sql, config: CONFIG, models: "none" });
      cleanup.add(() => gate.stop());
      gates.push(gate);
    }
    const callers = await Promise.all(gates.map(async (gate) => gate.caller(await gate.key({ principal: "bench:a" }))));
    const steps = {
      async "apply, with nothing sampled yet"(at: number) {
        await gates[at].store("TRUNCATE askgate.value_samples CASCADE");
        await gates[at].apply(CONFIG);
      },
      "apply again": (at: number) => gates[at].apply(CONFIG),
      select_schema: (at: number) =>
        callers[at].call("select_schema", { question: "page views of sci-fi films on android" }),
    };
    printHead("p50 / p95 in ms", "Pagila", "With 2,000,000 rows more", "Ratio");
    for (const [name, step] of Object.entries(steps)) {
      const { alone, large } = await race({ alone: () => step(0), large: () => step(1) }, { warmUps: 1, rounds: 9 });
      printRow(name, showTimes(alone), showTimes(large), (large.p50 / alone.p50).toFixed(2));
    }
  });
}
