import { forget } from "../test/shared/tables/semantic-sql/scripted.ts";
import type { Json } from "../test/support/caller.ts";
import { startGate } from "../test/support/gate.ts";
import { untilDone } from "./support/jobs.ts";
import { printHead, printRow } from "./support/report.ts";
import { AMPLE_QUOTAS, onRealPostgres } from "./support/setup.ts";

/* semantic_count on a table and on one ten times its size, with a scripted provider that answers at once. */

const SIZES = [200_000, 2_000_000];

const table = (rows: number): string => `
  CREATE TABLE t${rows} AS
  SELECT id, (ARRAY['DE', 'FR', 'US'])[id % 3 + 1] AS country,
         'About my order ' || 10000000 + id || ': ' || CASE id % 50 WHEN 0 THEN 'I want a refund now.' ELSE 'when does it ship?' END AS body
  FROM generate_series(1, ${rows}) id`;

async function seconds(work: () => Promise<unknown>): Promise<string> {
  const startedAt = performance.now();
  await work();
  return ((performance.now() - startedAt) / 1000).toFixed(1);
}

export const run = (): Promise<void> =>
  onRealPostgres(async (cleanup) => {
    const config = `tables: { "public.*": { read: signed-in } }\n${AMPLE_QUOTAS}`;
    const gate = await startGate({ sql: [...SIZES.map(table), "ANALYZE"], config, env: { ASKGATE_SEMANTIC: "1" } });
    cleanup.add(() => gate.stop());
    const caller = gate.caller(await gate.key({ principal: "bench:scale" }));

    printHead(
      "Rows",
      "True count",
      "Count",
      "Low",
      "High",
      "Tokens",
      "Seconds",
      "The same again",
      "Again, by country",
      "One scan that hashes the texts",
    );
    for (const rows of SIZES) {
      await forget(gate);
      const args = { sql: `SELECT * FROM t${rows}`, column: "body", criterion: "refund" };
      let result: Json;
      const first = await seconds(async () => {
        result = await untilDone(caller, "semantic_count", args);
      });
      const again = await seconds(() => untilDone(caller, "semantic_count", args));
      await untilDone(caller, "semantic_count", { ...args, group_by: "country" });
      const grouped = await seconds(() => untilDone(caller, "semantic_count", { ...args, group_by: "country" }));
      const scan = await seconds(() =>
        gate.data(`SET max_parallel_workers_per_gather = 0; SELECT max(md5(body)) FROM t${rows}`),
      );
      const [{ count, low, high }] = result.groups;
      printRow(
        rows,
        rows / 50,
        count,
        low,
        high,
        result.usage.input_tokens + result.usage.output_tokens,
        first,
        again,
        grouped,
        scan,
      );
    }
  });
