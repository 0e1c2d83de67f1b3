import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { finishEmbedding } from "../cli/remote/embedding.ts";
import type { Selection } from "../shared/tables/selection/result.ts";
import { startGate } from "../test/support/gate.ts";
import { dataset } from "../test/support/optional.ts";
import { printHead, printRow } from "./support/report.ts";
import { AMPLE_QUOTAS, onRealPostgres } from "./support/setup.ts";

/*
 * Whether select_schema gives the stored values that a question's reference query compares with. Of the questions'
 * databases in alphabetical order, the first, third and so on tuned the matching; the others are held out.
 */

interface Question {
  db_id: string;
  question: string;
  values: string[];
  verbatim: boolean;
}

/** The rule lets every row through, but has the tables read as those under a row rule are. */
const RULES = {
  "No row rules": "{ read: signed-in }",
  "Every table under a row rule": '{ read: signed-in, rows: { signed-in: "1 = 1" } }',
};

export async function run(): Promise<void> {
  const folder = dataset("spider-values");
  if (!folder) return console.log("Skipped: the spider-values data set is missing.");
  const lines = (await readFile(join(folder, "questions.jsonl"), "utf8")).trim().split("\n");
  const questions = lines.map((line): Question => JSON.parse(line));
  const databases = [...new Set(questions.map(({ db_id }) => db_id))].sort();
  const heldOut = questions.filter(({ db_id }) => databases.indexOf(db_id) % 2 === 1);
  const respelt = (some: Question[]): Question[] => some.filter(({ verbatim }) => !verbatim);

  await onRealPostgres(async (cleanup) => {
    const sql = await readFile(join(folder, "data.sql"), "utf8");
    const gate = await startGate({ sql, models: "real", env: { ASKGATE_CHAT_MODEL: "none" } });
    cleanup.add(() => gate.stop());
    printHead(
      "Every needed value",
      "All",
      "Spelt differently",
      "Held out",
      "Held out, spelt differently",
      "All, in its own schema",
      "Values a question",
    );
    for (const [name, rule] of Object.entries(RULES)) {
      await gate.apply(`tables: { "*.*": ${rule} }\n${AMPLE_QUOTAS}`);
      await finishEmbedding({ url: gate.url, key: gate.adminKey });
      const caller = gate.caller(await gate.key({ principal: "bench:values" }));
      const found = new Map<Question, Selection["values"]>();
      for (const one of questions)
        found.set(one, (await caller.call("select_schema", { question: one.question })).values);
      const score = (some: Question[], inOwnSchema = false): string => {
        const right = some.filter((one) =>
          one.values.every((wanted) =>
            found
              .get(one)
              ?.some(({ table, value }) => value === wanted && (!inOwnSchema || table.startsWith(`${one.db_id}.`))),
          ),
        );
        return `${((100 * right.length) / some.length).toFixed(1)}% (${right.length}/${some.length})`;
      };
      const mean = ([...found.values()].flat().length / questions.length).toFixed(1);
      printRow(
        name,
        ...[questions, respelt(questions), heldOut, respelt(heldOut)].map((some) => score(some)),
        score(questions, true),
        mean,
      );
    }
  });
}
