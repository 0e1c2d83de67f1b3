import { readMigrations } from "../../local/database/migrations.ts";
import { withHyperdrive, withWrangler } from "../../local/worker/wrangler.ts";
import { plural } from "../../shared/core/words.ts";
import { type Settings, settingsWhere } from "../io/settings.ts";
import { buildOnly } from "./cloudflare.ts";
import { hyperdriveName } from "./hyperdrive.ts";
import { type GivenSettings, settingProblems } from "./settings.ts";

export interface Plan extends GivenSettings {
  name: string;
  region: string | null;
  unset: string[];
  /** The address to test and to save, if not the one that Cloudflare gives. */
  url: string | undefined;
  /** DATA_DATABASE_URL, if the Worker is to reach it through Hyperdrive. */
  hyperdriveUrl: string | undefined;
}

export interface DryRun {
  dry_run: true;
  name: string;
  region: string | null;
  steps: string[];
  /** Names only. */
  settings: string[];
  missing: string[];
  /** What would stop a real run. */
  problems: string[];
  bundle: string;
}

/** Besides the store, which is required. */
const USUAL_SETTINGS: Record<string, string> = {
  DATA_DATABASE_URL: "there will be no tables",
  OPENAI_API_KEY: "search will go by keywords, and a chat model will need a provider of its own",
};

export function namespaceTitle({ name }: Plan): string {
  return `${name}-oauth-kv`;
}

export function placementOf({ region }: Plan): { placement?: { region: string } } {
  return region ? { placement: { region } } : {};
}

/** Hyperdrive alone holds the password of the database that it reaches. */
export function secretsOf({ worker, hyperdriveUrl }: Plan): Settings {
  return settingsWhere(worker, (name) => !(hyperdriveUrl && name === "DATA_DATABASE_URL"));
}

/** Each setting's name, and whether a stray variable of the shell gave it. */
export function describeSettings({ worker, fromEnvironment }: Plan): string {
  const names = Object.keys(worker).sort();
  const described = names.map((name) => (fromEnvironment.includes(name) ? `${name} (from the environment)` : name));
  return described.join(", ") || "none";
}

/** Builds the bundle, and asks nothing of Cloudflare or the databases. */
export async function dryRun(plan: Plan): Promise<DryRun> {
  const { name, region, worker, unset, url, hyperdriveUrl } = plan;
  const bundle = await withWrangler({}, async (wrangler) => {
    await wrangler.configure({ name, ...placementOf(plan), ...(hyperdriveUrl && (await withHyperdrive("new"))) });
    return buildOnly(wrangler);
  });
  const toMake = ["ASKGATE_ADMIN_KEY", "ASKGATE_SECRET"].filter((secret) => !worker[secret]);
  const steps = [
    `Apply whichever of the ${plural((await readMigrations()).length, "migration")} the store lacks.`,
    `Find or make the KV namespace ${namespaceTitle(plan)}.`,
    hyperdriveUrl && `Point the Hyperdrive ${hyperdriveName(name)} at DATA_DATABASE_URL, with query caching off.`,
    toMake.length > 0 && `Make, unless the Worker has them: ${toMake.join(", ")}.`,
    `Upload the Worker ${name}, placed ${region ? `near ${region}` : "near each caller"}.`,
    `Store as its secrets: ${describeSettings({ ...plan, worker: secretsOf(plan) })}.`,
    unset.length > 0 && `Discard the stored values of: ${unset.join(", ")}.`,
    "Run the smoke test: health, doctor and an MCP call.",
  ].filter((step) => typeof step === "string");
  const given = (setting: string): boolean =>
    Boolean(worker[setting] || (setting === "OPENAI_API_KEY" && worker.OPENAI_BASE_URL));
  const missing = ["DATABASE_URL", ...Object.keys(USUAL_SETTINGS)].filter((setting) => !given(setting));
  const settings = Object.keys(worker).sort();
  const problems = settingProblems(worker, url, hyperdriveUrl);
  return { dry_run: true, name, region, steps, settings, missing, problems, bundle };
}

export function describeDryRun({ steps, missing, problems, bundle }: DryRun): string {
  const notes = missing.flatMap((name) =>
    USUAL_SETTINGS[name] ? `${name} is not set. Unless the Worker has it already, ${USUAL_SETTINGS[name]}.` : [],
  );
  return [
    "A real run would:",
    ...steps.map((step, index) => `  ${index + 1}. ${step}`),
    `The bundle builds: ${bundle}.`,
    ...notes,
    ...problems.map((problem) => `Mend first: ${problem}`),
    "Nothing was changed.",
  ].join("\n");
}
