import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

/* Peers are installed from their registries on first use, each into a folder of its own, outside our dependencies. */

const FOLDER = process.env.ASKGATE_BENCH_PEERS || join(homedir(), ".cache/askgate/peers");

const execute = promisify(execFile);

/** Gives the `node_modules` folder that holds the packages. */
export async function fromNpm(...packages: string[]): Promise<string> {
  const flags = ["--omit=optional", "--ignore-scripts", "--no-audit", "--no-fund"];
  const folder = await once(packages, (prefix) =>
    execute("npm", ["install", "--prefix", prefix, ...flags, ...packages]),
  );
  return join(folder, "node_modules");
}

/** Gives the Python that has the packages. */
export async function fromPypi(...packages: string[]): Promise<string> {
  const folder = await once(packages, async (environment) => {
    await execute("python3", ["-m", "venv", environment]);
    await execute(join(environment, "bin/pip"), ["install", "--quiet", "--no-compile", ...packages]);
  });
  return join(folder, "bin/python");
}

async function once(packages: string[], install: (folder: string) => Promise<unknown>): Promise<string> {
  const folder = join(
    FOLDER,
    packages
      .join("+")
      .replace(/[^\w.+]+/g, "-")
      .replace(/^-/, ""),
  );
  const marker = join(folder, "installed");
  if (existsSync(marker)) return folder;
  console.error(`Installing ${packages.join(" and ")} into ${folder}`);
  await mkdir(folder, { recursive: true });
  await install(folder);
  await writeFile(marker, "");
  return folder;
}
