import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Command } from "commander";
import { GateError } from "../shared/errors.ts";

/** A running askgate, and the key to call it with. */
export interface Target {
  url: string;
  key: string | undefined;
  /** The MCP route that the address was given with, such as `/mcp/docs`. */
  mcpPath?: string;
}

const MCP_PATH = /(\/mcp(\/\w+)?)?\/*$/;

/** The deployment that the flags or the environment name, or else the local server of the data folder. */
export async function targetOf(command: Command): Promise<Target> {
  const options = command.optsWithGlobals<{ url?: string; key?: string; data: string }>();
  const key = options.key ?? (process.env.ASKGATE_KEY || undefined);
  // A flag outranks the environment, so --data is never taken for the deployment in ASKGATE_URL.
  const namesFolder = command.getOptionValueSourceWithGlobals("data") === "cli";
  const url = options.url ?? (namesFolder ? undefined : process.env.ASKGATE_URL);
  if (url) return { url: baseUrl(url), key, mcpPath: MCP_PATH.exec(url)?.[1] };

  const local = await readServerFile(options.data);
  const keyIsForDeployment = options.key === undefined && Boolean(process.env.ASKGATE_URL);
  return { url: baseUrl(local.url), key: keyIsForDeployment ? local.adminKey : (key ?? local.adminKey) };
}

/** People paste the MCP endpoint as often as the site's address. */
function baseUrl(url: string): string {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new GateError("invalid_input", `"${url}" is not a URL. Write it as https://askgate.example.com.`);
  }
  return url.replace(MCP_PATH, "");
}

async function readServerFile(folder: string): Promise<{ url: string; adminKey: string }> {
  try {
    return JSON.parse(await readFile(join(folder, "server.json"), "utf8"));
  } catch {
    throw new GateError("unavailable", `No local server is ready in ${folder}.`, {
      hint: "Start one with `askgate dev` and let it finish loading, or pass --url and --key.",
    });
  }
}
