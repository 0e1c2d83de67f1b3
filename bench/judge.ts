import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { dataset } from "../test/support/optional.ts";
import { withLocalJudge } from "./support/local-judge.ts";

/* The local judge on Banking77's test split. */

const CRITERIA = {
  lost_or_stolen_card: "reports a lost or stolen card",
  request_refund: "the customer wants a refund",
  change_pin: "Does the customer want to change their PIN?",
  card_swallowed: "says that an ATM kept their card",
  age_limit: "a question about age limits",
};
const POSITIVES = 24;

interface Example {
  text: string;
  label: string;
}

export async function run(): Promise<void> {
  const folder = dataset("banking77");
  if (!folder) return;
  const examples = parse<Example>(await readFile(join(folder, "test.csv")), { columns: true });
  await withLocalJudge(async ({ model, ask }) => {
    console.log("| Model | Criterion | Precision | Recall | Rows a second |\n|---|---|---|---|---|");
    for (const [turn, [intent, criterion]] of Object.entries(CRITERIA).entries()) {
      const rows = sample(examples, intent, turn);
      const started = performance.now();
      const answers = await ask(
        { task: "filter", criterion },
        rows.map(({ text }) => text),
      );
      const kept = rows.filter((_, row) => answers[row].match);
      const speed = (rows.length * 1000) / (performance.now() - started);
      const right = kept.filter(({ label }) => label === intent).length;
      const cells = [model, criterion, share(right, kept.length), share(right, POSITIVES), speed.toFixed(1)];
      console.log(`| ${cells.join(" | ")} |`);
    }
  });
}

/** The intent's first rows, and one row of every other intent: a different one at each turn. */
function sample(examples: Example[], intent: string, turn: number): Example[] {
  return [...new Set(examples.map(({ label }) => label))].flatMap((label) => {
    const rows = examples.filter((example) => example.label === label);
    return label === intent ? rows.slice(0, POSITIVES) : rows.slice(turn, turn + 1);
  });
}

function share(part: number, whole: number): string {
  return `${whole === 0 ? "-" : (part / whole).toFixed(2)} (${part}/${whole})`;
}
