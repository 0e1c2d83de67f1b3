import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { dataset } from "../test/support/optional.ts";
import { withLocalJudge } from "./support/local-judge.ts";
import { printHead, printRow } from "./support/report.ts";

/* The local judge on the test folds of NLU++ (banking), with its authors' questions as they wrote them. */

const FIRST_TEST_FOLD = 18;
const LABELS = 8;
const SLOTS = 4;
/** An answer is right when its words overlap the true span's by this F1. */
const MIN_OVERLAP = 0.5;

interface Example {
  fold: number;
  text: string;
  labels: string[];
  slots: Record<string, { span: string }>;
}

interface Counts {
  right: number;
  given: number;
  wanted: number;
}

export async function run(): Promise<void> {
  const folder = dataset("nlupp");
  if (!folder) return;
  const questions = JSON.parse(await readFile(join(folder, "questions.json"), "utf8"));
  const lines = (await readFile(join(folder, "texts.jsonl"), "utf8")).trim().split("\n");
  const examples = lines.map((line): Example => JSON.parse(line)).filter(({ fold }) => fold >= FIRST_TEST_FOLD);
  const texts = examples.map(({ text }) => text);

  await withLocalJudge(async ({ model, ask }) => {
    console.log(`${model}, ${texts.length} texts`);

    const labels = commonest(
      examples.flatMap(({ labels }) => labels),
      LABELS,
    );
    await printTable("Label", labels, texts.length, async (label) => {
      const answers = await ask({ task: "filter", criterion: questions.labels[label] }, texts);
      const kept = examples.filter((_, row) => answers[row].match);
      const has = ({ labels }: Example) => labels.includes(label);
      return { right: kept.filter(has).length, given: kept.length, wanted: examples.filter(has).length };
    });

    const slots = commonest(
      examples.flatMap(({ slots }) => Object.keys(slots)),
      SLOTS,
    );
    await printTable("Slot", slots, texts.length, async (slot) => {
      const answers = await ask({ task: "extract", question: questions.slots[slot] }, texts);
      const spans = examples.map(({ slots }) => slots[slot]?.span);
      return {
        right: answers.filter(({ answer }, row) => answer && spans[row] && overlap(answer, spans[row]) >= MIN_OVERLAP)
          .length,
        given: answers.filter(({ answer }) => answer !== null).length,
        wanted: spans.filter(Boolean).length,
      };
    });
  });
}

async function printTable(
  title: string,
  names: string[],
  rows: number,
  count: (name: string) => Promise<Counts>,
): Promise<void> {
  printHead(title, "Precision", "Recall", "F1", "Rows a second");
  let sum = 0;
  for (const name of names) {
    const started = performance.now();
    const counts = await count(name);
    const speed = (rows * 1000) / (performance.now() - started);
    const { right, given, wanted } = counts;
    printRow(name, `${right}/${given}`, `${right}/${wanted}`, f1(counts).toFixed(2), speed.toFixed(1));
    sum += f1(counts);
  }
  printRow("Mean", "", "", (sum / names.length).toFixed(3), "");
}

/** Ties go by the alphabet. */
function commonest(names: string[], wanted: number): string[] {
  const count = (name: string) => names.filter((each) => each === name).length;
  return [...new Set(names)].sort((a, b) => count(b) - count(a) || a.localeCompare(b)).slice(0, wanted);
}

function f1({ right, given, wanted }: Counts): number {
  return (2 * right) / (given + wanted);
}

function overlap(answer: string, span: string): number {
  const [given, left] = [answer, span].map((text): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []);
  const wanted = left.length;
  for (const word of given) if (left.includes(word)) left.splice(left.indexOf(word), 1);
  return f1({ right: wanted - left.length, given: given.length, wanted });
}
