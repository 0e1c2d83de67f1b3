import { afterAll, beforeAll, expect, it } from "vitest";
import tools from "../fixtures/surface/tools.json" with { type: "json" };
import { type Gate, startGate } from "../support/gate.ts";

/** Add to this list, and never take from it. */
const ROUTES = [
  ...["", "/private", "/tables", "/docs", "/memory"].map((part) => `POST /mcp${part}`),
  ...Object.keys(tools).flatMap((name) => [`POST /mcp/${name}`, `POST /tools/${name}`]),
  "POST /hooks/any",
  "GET /openapi.json",
  "GET /health",
];

let gate: Gate;
beforeAll(async () => {
  gate = await startGate();
});
afterAll(() => gate?.stop());

async function isServed(route: string): Promise<boolean> {
  const [method, path] = route.split(" ");
  const headers = { authorization: `Bearer ${gate.adminKey}` };
  const response = await fetch(gate.url + path, { method, headers, redirect: "manual" });
  return !(await response.text()).includes("No such route") && response.status !== 405;
}

it("no promised route is gone", async () => {
  const madeUp = ["POST /mcp/never", "GET /mcp"];
  const missing: string[] = [];
  for (const route of [...ROUTES, ...madeUp]) if (!(await isServed(route))) missing.push(route);
  expect(missing).toEqual(madeUp);
});
