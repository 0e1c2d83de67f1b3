import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { importMemory } from "../cli/memory/import.ts";
import { randomFrom } from "../shared/core/random.ts";
import { type Gate, startGate } from "../test/support/gate.ts";
import { SCRIPTED_DIMENSIONS } from "../test/support/scripted-provider.ts";
import { fromNpm } from "./peers/install.ts";
import { withoutIndexes } from "./support/bulk.ts";
import { nameOf, writeGraph } from "./support/made-up-graph.ts";
import { word } from "./support/random.ts";
import { printHead, printRow } from "./support/report.ts";
import { onRealPostgres } from "./support/setup.ts";
import { race, showTimes } from "./support/timing.ts";

/* `semantic_search` with `expand: 1` against the reference server's `search_nodes`, on the same made-up graph. */

const OBJECTS = Number(process.env.ASKGATE_BENCH_OBJECTS || 100_000);
const ROUNDS = { warmUps: 3, rounds: 30 };
const MEMORY = "scale";
const PEER = "@modelcontextprotocol/server-memory";

export const run = (): Promise<void> =>
  onRealPostgres(async (cleanup) => {
    const server = join(await fromNpm(`${PEER}@2026.8.31`), PEER, "dist/index.js");
    const gate = await startGate();
    cleanup.add(() => gate.stop());
    const file = join(gate.dataDir, "graph.jsonl");
    await writeGraph(file, OBJECTS);
    await load(gate, file);

    const peer = new Client({ name: "askgate-bench", version: "0" });
    cleanup.add(() => peer.close());
    const env = { MEMORY_FILE_PATH: file };
    await peer.connect(new StdioClientTransport({ command: process.execPath, args: [server], env, stderr: "ignore" }));
    await compare(gate, peer);
  });

/** The text goes in through the import. The made-up vectors go straight into the store. */
async function load(gate: Gate, file: string): Promise<void> {
  await gate.restart({ ASKGATE_EMBED_MODEL: "none" });
  const startedAt = performance.now();
  const { objects, relationships } = await importMemory({ url: gate.url, key: gate.adminKey }, MEMORY, file);
  const seconds = Math.round((performance.now() - startedAt) / 1_000);
  console.log(`Imported ${objects} objects and ${relationships} relationships in ${seconds} s, without vectors.`);

  await withoutIndexes(gate.store, [`search_vectors_${SCRIPTED_DIMENSIONS}`], () =>
    gate.store(`
      CREATE TEMPORARY TABLE topics AS
        SELECT id, ARRAY(SELECT random() - 0.5 FROM generate_series(1, ${SCRIPTED_DIMENSIONS}) WHERE id IS NOT NULL)::vector AS direction
        FROM generate_series(0, 999) AS id;
      UPDATE askgate.search_vectors SET model = 'scripted-embed', embedding = first.direction + second.direction
      FROM topics first, topics second WHERE first.id = entry_id % 1000 AND second.id = entry_id / 1000 % 1000`),
  );
  await gate.restart();
}

async function compare(gate: Gate, peer: Client): Promise<void> {
  const caller = gate.caller(gate.adminKey);
  const kinds = {
    "A name": (round: number) => nameOf(Math.floor(randomFrom(round)() * OBJECTS)),
    "A word": (round: number) => word(100 + Math.floor(randomFrom(round)() * 2_000)),
  };
  printHead("Query", "askgate p50 / p95 (ms)", "Reference server p50 / p95 (ms)", "Times faster at p50");
  for (const [kind, queryOf] of Object.entries(kinds)) {
    const contenders = {
      async ours(round: number) {
        const query = queryOf(round);
        const { hits, note } = await caller.call("semantic_search", { memory: MEMORY, query, expand: 1 });
        const isPoor = note || hits.length < 10 || hits[0].relationships.length === 0;
        if (isPoor) throw new Error(`A poor answer for ${query}. ${note}`);
      },
      async theirs(round: number) {
        const { isError } = await peer.callTool({ name: "search_nodes", arguments: { query: queryOf(round) } });
        if (isError) throw new Error(`The reference server failed on ${queryOf(round)}.`);
      },
    };
    const { ours, theirs } = await race(contenders, ROUNDS);
    printRow(kind, showTimes(ours), showTimes(theirs), (theirs.p50 / ours.p50).toFixed(1));
  }
}
