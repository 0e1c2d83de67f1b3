import { createWriteStream, existsSync, rmSync } from "node:fs";
import { mkdtemp, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { GateError } from "../../shared/errors.ts";
import type { ExportedPage } from "../../shared/transfer/export.ts";
import type { Range, ReadRange } from "../../shared/transfer/format.ts";
import { callAdmin } from "../client.ts";
import { startProgress } from "../progress.ts";
import { withRetries } from "../retry.ts";
import type { Target } from "../target.ts";
import { lineOf, withChecksum } from "./file.ts";

/** How often what has changed is read again, before the store counts as too busy. */
const MOST_ROUNDS = 50;
const OWNER_ONLY = 0o600;

interface Contents {
  format: number;
  version: string;
  sections: { name: string; stands_alone: boolean }[];
}

/** A page on disk. */
interface Spooled {
  read: ReadRange;
  rows: number;
  path: string;
}

/** Writes the file whole or not at all, and gives the number of rows in each section. */
export async function exportStore(target: Target, path: string, force: boolean): Promise<Record<string, number>> {
  if (!force && existsSync(path)) throw new GateError("invalid_input", `${path} exists. Add --force to replace it.`);
  const contents = await callAdmin<Contents>(target, "export");
  const folder = await mkdtemp(`${path}.partial-`).catch(({ code }: NodeJS.ErrnoException) => {
    throw new GateError("invalid_input", `Cannot write ${path} (${code}). Name a file in a folder of yours.`);
  });
  // The pages hold secrets, so an interruption leaves none behind.
  const abandon = (signal: NodeJS.Signals): void => {
    rmSync(folder, { recursive: true, force: true });
    process.kill(process.pid, signal);
  };
  process.once("SIGINT", abandon).once("SIGTERM", abandon);
  try {
    const pages = (await spoolStore(target, contents, folder)).filter(({ rows }) => rows > 0);
    const whole = join(folder, "export");
    await pipeline(withChecksum(linesOf(contents, pages)), createWriteStream(whole, { mode: OWNER_ONLY, flush: true }));
    await rename(whole, path);
    const counts: Record<string, number> = {};
    for (const { read, rows } of pages) counts[read.section] = (counts[read.section] ?? 0) + rows;
    return counts;
  } finally {
    process.off("SIGINT", abandon).off("SIGTERM", abandon);
    await rm(folder, { recursive: true, force: true });
  }
}

async function* linesOf({ format, version }: Contents, pages: Spooled[]): AsyncGenerator<string> {
  yield lineOf({ askgate_export: format, version, exported_at: new Date().toISOString() });
  for (const { path } of pages) {
    yield await readFile(path, "utf8");
    await rm(path);
  }
}

async function spoolStore(target: Target, { sections }: Contents, folder: string): Promise<Spooled[]> {
  const progress = startProgress("Exporting rows");
  let [files, rowsRead] = [0, 0];

  async function spool({ section, after, through }: Range): Promise<Spooled[]> {
    const pages: Spooled[] = [];
    for (let done = false; !done; ) {
      const range = { section, after: pages.at(-1)?.read.through ?? after, through };
      const got = await withRetries(() => callAdmin<ExportedPage>(target, "export/page", range));
      const spooled = { read: got.read, rows: got.page.rows.length, path: join(folder, String(files++)) };
      await writeFile(spooled.path, lineOf(got.page), { mode: OWNER_ONLY });
      pages.push(spooled);
      rowsRead += spooled.rows;
      progress.update(rowsRead);
      done = got.done;
    }
    return pages;
  }

  async function spoolSections(alone: boolean): Promise<Spooled[]> {
    const pages: Spooled[] = [];
    for (const { name, stands_alone } of sections) {
      if (stands_alone === alone) pages.push(...(await spool({ section: name, after: null, through: null })));
    }
    return pages;
  }

  try {
    const linked = await spoolSections(false);
    for (let round = 0; round < MOST_ROUNDS; round++) {
      const ranges = linked.map(({ read }) => read);
      const { changed } = await withRetries(() => callAdmin<{ changed: number[] }>(target, "export/check", { ranges }));
      if (changed.length === 0) return [...linked, ...(await spoolSections(true))];
      for (const index of changed.toReversed()) {
        const stale = linked[index] as Spooled;
        linked.splice(index, 1, ...(await spool(stale.read)));
        await rm(stale.path);
      }
    }
    throw new GateError(
      "unavailable",
      "The store never stopped changing. Let the sync or import that is running finish, and try again.",
    );
  } finally {
    progress.end();
  }
}
