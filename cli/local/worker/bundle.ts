import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFile, mkdtemp, readdir, readFile, rm, symlink } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { text } from "node:stream/consumers";
import type { WorkerOptions } from "miniflare";
import { parse } from "smol-toml";
import { installFolder } from "../paths.ts";

interface WranglerConfig {
  name: string;
  main: string;
  compatibility_date: string;
  compatibility_flags?: string[];
  vars?: Record<string, string>;
  kv_namespaces?: { binding: string }[];
  durable_objects?: { bindings: { name: string; class_name: string }[] };
}

const QUIET_AND_OFFLINE = {
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_SEND_ERROR_REPORTS: "false",
  WRANGLER_HIDE_BANNER: "true",
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
};

/** Builds the Worker into `outDir`, exactly as a deployment would. */
export async function bundleWorker(outDir: string, signal?: AbortSignal): Promise<void> {
  // wrangler writes beside its configuration and reads any .env there, so it gets a mirror of the install folder.
  const mirror = await mkdtemp(join(tmpdir(), "askgate-build-"));
  try {
    for (const entry of await readdir(installFolder, { withFileTypes: true })) {
      if (entry.name.startsWith(".")) continue;
      const [from, to] = [join(installFolder, entry.name), join(mirror, entry.name)];
      if (!entry.isFile()) await symlink(from, to, "junction");
      else if (["wrangler.toml", "tsconfig.json", "package.json"].includes(entry.name)) await copyFile(from, to);
    }
    await rm(outDir, { recursive: true, force: true });
    const wrangler = createRequire(import.meta.url).resolve("wrangler");
    const env = { ...process.env, ...QUIET_AND_OFFLINE, CLOUDFLARE_ENV: undefined, WRANGLER_LOG_PATH: mirror };
    const args = [wrangler, "deploy", "--dry-run", "--config", "wrangler.toml", "--outdir", outDir];
    signal?.throwIfAborted();
    const child = spawn(process.execPath, args, { cwd: mirror, env, stdio: ["ignore", "ignore", "pipe"] });
    // wrangler can outlive a SIGTERM.
    signal?.addEventListener("abort", () => child.kill("SIGKILL"));
    const [problems, [code]] = await Promise.all([text(child.stderr), once(child, "exit")]);
    if (code !== 0) throw new Error(`The Worker could not be built.\n${problems}`);
  } finally {
    await rm(mirror, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Describes a built Worker to Miniflare, with the bindings that wrangler.toml declares. */
export async function workerOptions(bundleDir: string, settings: Record<string, string>): Promise<WorkerOptions> {
  const config = parse(await readFile(join(installFolder, "wrangler.toml"), "utf8")) as unknown as WranglerConfig;
  const main = basename(config.main).replace(/\.ts$/, ".js");
  const files = await readdir(bundleDir, { recursive: true });
  const modules = (pattern: RegExp, type: "CompiledWasm" | "Text" | "Data") =>
    files.filter((file) => pattern.test(file)).map((file) => ({ type, path: join(bundleDir, file) }));
  const durableObjects = (config.durable_objects?.bindings ?? []).map(({ name, class_name }) => [
    name,
    { className: class_name, useSQLite: true },
  ]);
  return {
    name: config.name,
    compatibilityDate: config.compatibility_date,
    compatibilityFlags: config.compatibility_flags,
    modulesRoot: bundleDir,
    modules: [
      { type: "ESModule", path: join(bundleDir, main) },
      ...modules(/\.wasm$/, "CompiledWasm"),
      ...modules(/\.(txt|html|sql|css)$/, "Text"),
      ...modules(/\.bin$/, "Data"),
    ],
    durableObjects: Object.fromEntries(durableObjects),
    kvNamespaces: config.kv_namespaces?.map(({ binding }) => binding),
    bindings: { ...config.vars, ...settings },
  };
}
