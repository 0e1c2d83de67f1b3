import type { ApplyReport } from "../../shared/config/changes.ts";
import { GateError } from "../../shared/errors.ts";
import { CONFIGURATION, type Page } from "../../shared/transfer/format.ts";
import { callAdmin } from "../client.ts";
import { warn } from "../output.ts";
import { startProgress } from "../progress.ts";
import { withRetries } from "../retry.ts";
import type { Target } from "../target.ts";
import { readExport } from "./file.ts";

export interface ImportOptions {
  replace: boolean;
  /** A configuration to apply in place of the export's. */
  yaml?: string;
}

export interface ImportReport {
  rows: Record<string, number>;
  /** The embedding models whose vectors came along. */
  models: string[];
  warnings: string[];
}

interface Survey extends Pick<ImportReport, "rows" | "models"> {
  checksum: string;
  sections: Record<string, string[]>;
  pages: number;
  yaml?: string;
}

/** Changes nothing until the whole file has been read, and the target has accepted its configuration. */
export async function importStore(target: Target, path: string, options: ImportOptions): Promise<ImportReport> {
  const { checksum, sections, pages, rows, models, ...survey } = await surveyExport(path);
  const yaml = options.yaml ?? survey.yaml;
  const call = <Reply>(route: string, body: object): Promise<Reply> =>
    withRetries(() => callAdmin(target, route, body));
  if (yaml !== undefined) await call("apply", { yaml, dry_run: true }).catch(explainMisfit);

  const begun = await call<{ pages: number }>("import/begin", { checksum, sections, replace: options.replace });
  if (begun.pages > 0) warn(`Resuming after page ${begun.pages} of ${pages}.`);
  const progress = startProgress("Importing pages");
  try {
    let position = 0;
    const sent = await readExport(path, async (page) => {
      if (page.section === CONFIGURATION) return;
      if (position >= begun.pages) await call("import/page", { checksum, position, page });
      progress.update(++position, pages);
    });
    if (sent !== checksum)
      throw new GateError("invalid_input", `${path} changed meanwhile. Start again with --replace.`);
    // Last, and anew: table rules are bound to the target's own data database.
    const applied = yaml === undefined ? undefined : await call<ApplyReport>("apply", { yaml });
    await call("import/finish", { checksum, pages });
    return { rows, models, warnings: applied?.warnings ?? [] };
  } catch (error) {
    if (!(error instanceof GateError)) throw error;
    const hint = "The store serves nothing until the import is done. To resume, run it again without --replace.";
    throw new GateError(error.code, error.message, { ...error.details, hint });
  } finally {
    progress.end();
  }
}

async function surveyExport(path: string): Promise<Survey> {
  const survey: Omit<Survey, "checksum"> = { sections: {}, rows: {}, models: [], pages: 0 };
  const cellsOf = ({ rows, columns }: Page, name: string): string[] =>
    rows.flatMap((row) => row[columns.indexOf(name)] ?? []);
  const progress = startProgress("Checking pages");
  const checksum = await readExport(path, (page) => {
    const { section } = page;
    survey.rows[section] = (survey.rows[section] ?? 0) + page.rows.length;
    if (section === CONFIGURATION) {
      survey.yaml = cellsOf(page, "source")[0];
      return;
    }
    survey.sections[section] = page.columns;
    if (section === "search_vectors") survey.models = [...new Set([...survey.models, ...cellsOf(page, "model")])];
    progress.update(++survey.pages);
  }).finally(progress.end);
  return { ...survey, checksum };
}

function explainMisfit(error: unknown): never {
  if (!(error instanceof GateError) || !["invalid_input", "disabled"].includes(error.code)) throw error;
  throw new GateError(
    error.code,
    `The configuration does not fit this server, so nothing was imported.\n${error.message}`,
    {
      hint: "Give the server the tables that it names, or pass another configuration with --config FILE.",
    },
  );
}
