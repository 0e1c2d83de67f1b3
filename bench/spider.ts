import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { finishEmbedding } from "../cli/embedding.ts";
import type { Selection } from "../shared/tables/selection/select.ts";
import type { Caller } from "../test/support/caller.ts";
import { startGate } from "../test/support/gate.ts";
import { dataset } from "../test/support/optional.ts";
import { startSchemagate } from "./peers/schemagate.ts";
import { printHead, printRow } from "./support/report.ts";
import { AMPLE_QUOTAS, distantDataUrl, onRealPostgres } from "./support/setup.ts";

/*
 * select_schema on Spider's development questions, with the tables of all its databases in one. Of the questions'
 * databases in alphabetical order, the first, third and so on tuned the ranking; the others are held out.
 */

const DEPTHS = [3, 5, 10];

interface Question {
  db_id: string;
  question: string;
  tables: string[];
}

interface Outcome {
  question: Question;
  /** How far down the list one must read to have every needed table. */
  depth: number;
}

export async function run(): Promise<void> {
  const folder = dataset("spider");
  if (!folder) return console.log("Skipped: the Spider data set is missing.");
  const lines = (await readFile(join(folder, "questions.jsonl"), "utf8")).trim().split("\n");
  const questions = lines.map((line): Question => JSON.parse(line));
  const databases = [...new Set(questions.map(({ db_id }) => db_id))].sort();
  const isHeldOut = ({ db_id }: Question): boolean => databases.indexOf(db_id) % 2 === 1;

  await onRealPostgres(async (cleanup) => {
    const gate = await startGate({
      sql: await readFile(join(folder, "schema.sql"), "utf8"),
      config: `tables: { "*.*": { read: signed-in } }\n${AMPLE_QUOTAS}`,
      models: "real",
      env: { ASKGATE_CHAT_MODEL: "none" },
    });
    cleanup.add(() => gate.stop());
    await finishEmbedding({ url: gate.url, key: gate.adminKey });
    const dataUrl = await distantDataUrl(gate, cleanup);
    const contenders = {
      askgate: async () => gate.caller(await gate.key({ principal: "bench:spider" })),
      "schemagate with all-MiniLM-L6-v2": () => startSchemagate(dataUrl, { sentenceModel: true }, cleanup),
      "schemagate as installed by default": () => startSchemagate(dataUrl, {}, cleanup),
    };
    const titles = ["all", "held out"].flatMap((part) => DEPTHS.map((depth) => `k = ${depth}, ${part}`));
    printHead("Every needed table among the first k", ...titles);
    for (const [name, start] of Object.entries(contenders)) {
      const caller = await start();
      const all: Outcome[] = [];
      for (const question of questions) all.push({ question, depth: await depthNeeded(caller, question) });
      printRow(name, ...shares(all), ...shares(all.filter(({ question }) => isHeldOut(question))));
    }
  });
}

async function depthNeeded(caller: Caller, { db_id, question, tables }: Question): Promise<number> {
  const request = { question, top_k: Math.max(...DEPTHS), expand_foreign_keys: false };
  const { objects, notes = [] }: Selection = await caller.call("select_schema", request);
  if (notes.length > 0) throw new Error(`The ranking was not at its best: ${notes.join(" ")}`);
  return Math.max(...tables.map((table) => objects.indexOf(`${db_id}.${table}`) + 1 || Infinity));
}

function shares(outcomes: Outcome[]): string[] {
  const percent = (k: number): number => (100 * outcomes.filter(({ depth }) => depth <= k).length) / outcomes.length;
  return DEPTHS.map((k) => `${percent(k).toFixed(1)}%`);
}
