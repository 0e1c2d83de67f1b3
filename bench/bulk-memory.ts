import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { runCommand } from "../test/support/command.ts";
import { startGate } from "../test/support/gate.ts";
import { madeUpFolder } from "./docs/made-up-folder.ts";
import { writeGraph } from "./support/made-up-graph.ts";
import { printHead, printRow } from "./support/report.ts";
import { onRealPostgres, scratchFolder } from "./support/setup.ts";
import { builtWorker, startWorkerd } from "./support/workerd.ts";

/* The memory that `docs sync` and `memory import` take, in the command and in the Worker, at ten times the input. */

const PAGES = [300, 3_000];
const OBJECTS = [5_000, 50_000];

/** Loaded into the command. What a full collection leaves of the heap is what the command really holds. */
const REPORTER = `
  import { GCProfiler } from "node:v8";
  import { isMainThread } from "node:worker_threads";
  const profiler = new GCProfiler();
  if (isMainThread) profiler.start(), process.on("exit", () => {
    const full = profiler.stop().statistics.filter(({ gcType }) => gcType === "MarkSweepCompact");
    const held = Math.max(...full.map(({ afterGC }) => afterGC.heapStatistics.usedHeapSize));
    console.error(JSON.stringify([process.resourceUsage().maxRSS / 1e3, held / 1e6]));
  });`;

export async function run(): Promise<void> {
  if (process.platform !== "linux") return console.log("Skipped: it reads the Worker's memory from Linux's /proc.");
  await onRealPostgres(async (cleanup) => {
    const gate = await startGate({ models: "none" });
    cleanup.add(() => gate.stop());
    const worker = await builtWorker(gate.settings, cleanup);

    async function measure(name: string, files: string[], args: string[]): Promise<void> {
      const workerd = await startWorkerd([worker], cleanup);
      const NODE_OPTIONS = `--import data:text/javascript,${encodeURIComponent(REPORTER)}`;
      const env = { ASKGATE_URL: workerd.url, ASKGATE_KEY: gate.adminKey, NODE_OPTIONS };
      const { code, stderr } = await runCommand(args, { env });
      if (code !== 0) throw new Error(`${name} failed: ${stderr}`);
      const sizes = await Promise.all(files.map(async (file) => (await stat(file)).size / 1e6));
      const command: number[] = JSON.parse(stderr.trim().split("\n").at(-1) ?? "");
      const megabytes = [sizes.reduce((sum, size) => sum + size), ...command, workerd.peakMegabytes()];
      printRow(name, ...megabytes.map(Math.round));
      await workerd.stop();
    }

    printHead("Megabytes", "Input", "The command's peak", "Of that, live heap", "workerd's peak");
    for (const pages of PAGES) {
      const folder = await madeUpFolder(pages, cleanup);
      const files = (await readdir(folder)).map((file) => join(folder, file));
      await measure(`docs sync, ${pages} pages`, files, ["docs", "sync", `manual${pages}`, folder]);
    }
    for (const objects of OBJECTS) {
      const file = join(await scratchFolder(cleanup), "graph.jsonl");
      await writeGraph(file, objects);
      await measure(`memory import, ${objects} objects`, [file], ["memory", "import", `graph${objects}`, file]);
    }
  });
}
