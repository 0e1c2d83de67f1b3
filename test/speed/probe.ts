import { join } from "node:path";
import { Miniflare, Response, type WorkerOptions } from "miniflare";
import type { Json } from "../support/caller.ts";

/* The built Worker, with everything that it asks of others counted, and alarms that ring only when told to. */

const HOUR_MS = 3_600_000;

/** Runs in workerd, around the bundle. */
const WRAPPER = `
  import * as askgate from "./index.js";

  const realNow = Date.now;
  const objects = new Map();
  let calls = 0;

  const counted = (env) => Object.fromEntries(Object.entries(env).map(([binding, namespace]) => {
    if (!OBJECT_BINDINGS.includes(binding)) return [binding, namespace];
    const getByName = (name) => {
      objects.set(binding + "/" + name, { binding, name });
      const call = (method) => (...args) => (calls++, namespace.getByName(name)[method](...args));
      return new Proxy({}, { get: (_, method) => (method === "then" ? undefined : call(method)) });
    };
    return [binding, { getByName }];
  }));

  const probed = (Original) => class extends Original {
    constructor(state, env) { super(state, counted(env)); }
    // A caller waits for that one's work.
    alarm() { return Original === askgate.SemanticWorker ? super.alarm() : this.ctx.storage.setAlarm(Date.now() + ${HOUR_MS}); }
    async ring(aheadMs) {
      const due = await this.ctx.storage.getAlarm();
      if (due === null || due > realNow() + aheadMs) return due !== null;
      calls++;
      await this.ctx.storage.deleteAlarm();
      Date.now = () => realNow() + aheadMs;
      try { await super.alarm(); } finally { Date.now = realNow; }
      return (await this.ctx.storage.getAlarm()) !== null;
    }
  };

  export default {
    async fetch(request, env, context) {
      const { pathname } = new URL(request.url);
      if (pathname === "/probe/calls") return Response.json(calls);
      if (pathname !== "/probe/ring") return askgate.default.fetch(request, counted(env), context);
      const { aheadMs, spared } = await request.json();
      const armed = [];
      for (const [id, { binding, name }] of objects) {
        if (binding !== spared && (await env[binding].getByName(name).ring(aheadMs))) armed.push(id);
      }
      return Response.json(armed);
    },
  };`;

export interface Subrequest {
  to: "database" | "model";
  body: string;
  reply?: string;
}

export type Probe = Awaited<ReturnType<typeof startProbe>>;

export async function startProbe(worker: WorkerOptions) {
  const objects = Object.entries(worker.durableObjects ?? {}) as [string, { className: string }][];
  const exports = objects.map(([, { className }]) => `export const ${className} = probed(askgate.${className});`);
  const contents = WRAPPER.replace("OBJECT_BINDINGS", JSON.stringify(objects.map(([binding]) => binding)));
  const { modules, modulesRoot } = worker as Json;
  const entry = { type: "ESModule", path: join(modulesRoot, "probe.js"), contents: contents + exports.join("\n") };

  async function outboundService(request: Json): Promise<Response> {
    const body = await request.text();
    const subrequest: Subrequest = { to: request.url.endsWith("/sql") ? "database" : "model", body };
    probe.subrequests.push(subrequest);
    await probe.beforeEach(subrequest);
    const response = await fetch(request.url, { method: request.method, headers: [...request.headers], body });
    subrequest.reply = await response.text();
    return new Response(subrequest.reply, { status: response.status, headers: { "content-type": "application/json" } });
  }

  const options = {
    ...worker,
    modules: [entry, ...modules],
    outboundService,
    host: "127.0.0.1",
    cf: false,
    handleRuntimeStdio: (...outputs: NodeJS.ReadableStream[]) => outputs.map((output) => output.resume()),
  };
  const miniflare = new Miniflare(options);
  const ask = async (path: string, body = {}): Promise<Json> =>
    (await fetch(`${probe.url}/probe/${path}`, { method: "POST", body: JSON.stringify(body) })).json();

  const probe = {
    url: (await miniflare.ready).origin,
    subrequests: [] as Subrequest[],
    /** A subrequest goes on once this has resolved. */
    beforeEach: (_: Subrequest): unknown => undefined,
    /** Calls of Durable Objects and their alarms, since the last start. */
    objectCalls: (): Promise<number> => ask("calls"),
    /** Runs the background workers' alarms as if two hours had passed. Gives the workers that are armed again. */
    ringWorkers: (): Promise<string[]> => ask("ring", { aheadMs: 2 * HOUR_MS, spared: "QUOTA" }),
    /** The same for every object, two days on. */
    ringAll: (): Promise<string[]> => ask("ring", { aheadMs: 48 * HOUR_MS }),
    /** A new process, so a cold isolate, at a new `url`. */
    async restart() {
      await miniflare.setOptions(options);
      probe.url = (await miniflare.ready).origin;
    },
    stop: () => miniflare.dispose(),
  };
  return probe;
}
