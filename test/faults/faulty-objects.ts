import { cp, mkdtemp, readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

export type ObjectFault = "down" | "hang" | "nonsense";

/** Headers for a request in which the objects of `binding` whose name holds `name` have that fault. */
export const objectFault = (binding: string, fault: ObjectFault, name = "") => ({
  "x-object-fault": JSON.stringify({ binding, fault, name }),
});

const WRAPPER = `
  const objectFaults = {
    down: () => Promise.reject(new Error("Network connection lost.")),
    hang: () => new Promise((resolve) => setTimeout(resolve, 600_000)),
    nonsense: async () => ({ counters: [] }),
  };
  export default {
    fetch(request, env, context) {
      const { binding, fault, name } = JSON.parse(request.headers.get("x-object-fault") ?? "{}");
      const broken = new Proxy({}, { get: () => objectFaults[fault] });
      const getByName = (wanted) => (wanted.includes(name) ? broken : env[binding].getByName(wanted));
      return WORKER.fetch(request, binding ? { ...env, [binding]: binding === "OAUTH_KV" ? broken : { getByName } } : env, context);
    },
  };`;

/** A copy of the built Worker whose entry point can swap a Durable Object or KV binding for a broken one. */
export async function bundleWithFaultyObjects(bundleDir: string): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "askgate-faulty-"));
  await cp(bundleDir, folder, { recursive: true });
  const main = join(folder, "index.js");
  const code = await readFile(main, "utf8");
  const entry = [...code.matchAll(/([\w$]+) as default\b,?/g)].at(-1);
  if (!entry) throw new Error("The bundle has no default export.");
  const rest = code.slice(0, entry.index) + code.slice(entry.index + entry[0].length);
  await writeFile(main, `${rest}\n${WRAPPER.replace("WORKER", () => entry[1])}`);
  return folder;
}
