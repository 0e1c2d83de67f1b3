import { parseEnv } from "node:util";
import { guessableSecrets } from "../../shared/doctor/secrets.ts";
import { isPostgresUrl } from "../../shared/store/database.ts";
import { warn } from "../output.ts";
import { isForWorker, isKnownSetting, type Settings, settingsWhere } from "../settings.ts";
import { readTextFile } from "../text-file.ts";

export interface GivenSettings {
  worker: Settings;
  /** The names among them that the file did not give. */
  fromEnvironment: string[];
  /** The file's login and account, for wrangler. */
  cloudflare: Settings;
}

/** The file outranks the environment. An empty value counts as none. */
export async function readSettings(file: string | undefined): Promise<GivenSettings> {
  const inFile = file === undefined ? {} : (parseEnv(await readTextFile(file)) as Settings);
  const forCloudflare = (name: string): boolean => name.startsWith("CLOUDFLARE_");
  const unknown = Object.keys(inFile).filter((name) => !isKnownSetting(name) && !forCloudflare(name));
  // A line without `=` is read as part of the next name, and may be a secret.
  const shown = unknown.map((name) => (/^[A-Z][A-Z_]*$/.test(name) ? name : "a line that is not NAME=value"));
  if (shown.length > 0) warn(`Ignored in ${file}: ${shown.join(", ")}.`);

  const worker = settingsWhere({ ...process.env, ...inFile }, isForWorker);
  return {
    worker,
    fromEnvironment: Object.keys(worker).filter((name) => !(name in inFile)),
    cloudflare: settingsWhere(inFile, forCloudflare),
  };
}

/** What rules a deployment out. No message repeats a value. */
export function settingProblems(settings: Settings): string[] {
  const problems = ["DATABASE_URL", "DATA_DATABASE_URL"].map((name) => {
    const url = settings[name];
    if (!url)
      return name === "DATABASE_URL" && `${name} is not set. Set it to the connection string of a Neon database.`;
    const host = hostOf(url);
    if (!host) return `${name} is not a Postgres URL with a user, a host and a database.`;
    // The driver would send the password to whatever answers at api.<the host's domain>.
    const reachable = host.endsWith(".neon.tech") || settings.ASKGATE_NEON_ENDPOINT;
    return (
      !reachable && `${name} is not a Neon database. A Worker reaches no other, except through ASKGATE_NEON_ENDPOINT.`
    );
  });
  if (/[^!-~]|'/.test(settings.ASKGATE_ADMIN_KEY ?? "")) {
    problems.push(
      "ASKGATE_ADMIN_KEY has a space, a quote or a character outside ASCII. Leave it out to have one made.",
    );
  }
  for (const name of guessableSecrets(settings)) {
    problems.push(`${name} is short enough to guess. Make it longer, or leave it out to have one made.`);
  }
  return problems.filter((problem) => typeof problem === "string");
}

function hostOf(url: string): string | undefined {
  return isPostgresUrl(url) && URL.canParse(url) ? new URL(url).hostname : undefined;
}

/** Where Neon's name for a region is not the cloud's own. */
const REGION_NAMES: Record<string, string> = { gwc: "germanywestcentral" };

/** The cloud region of a Neon database, as Cloudflare's placement spells it. */
export function regionOf(databaseUrl: string | undefined): string | null {
  const [, region, cloud] = /\.([a-z0-9-]+)\.(aws|azure)\.neon\.tech$/.exec(hostOf(databaseUrl ?? "") ?? "") ?? [];
  return region ? `${cloud}:${REGION_NAMES[region] ?? region}` : null;
}
