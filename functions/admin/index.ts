import { Hono } from "hono";
import { routePath } from "hono/route";
import { GateError } from "../../shared/errors.ts";
import { LIMITS } from "../../shared/limits.ts";
import { storeFailure } from "../../shared/store/failures.ts";
import { admit } from "../pipeline/admit.ts";
import { audit } from "../pipeline/audit.ts";
import { limitBody } from "../pipeline/body.ts";
import { openSession } from "../pipeline/session.ts";
import { apply } from "./apply.ts";
import { classify } from "./classify.ts";
import { docs } from "./docs.ts";
import { embeddings } from "./embeddings.ts";
import { hooks } from "./hooks.ts";
import { keys } from "./keys.ts";
import { memory } from "./memory.ts";
import type { AdminEnv } from "./route.ts";
import { tables } from "./tables.ts";
import { usage } from "./usage.ts";

/** What the commands call. */
export const admin = new Hono<AdminEnv>();

admin.use(limitBody(LIMITS.requestBytes), async (c, next) => {
  if (c.req.header("Authorization") === undefined) {
    throw new GateError("unauthorized", "This needs an admin key. Pass --key, or set ASKGATE_KEY.");
  }
  const startedAt = Date.now();
  const session = await openSession(c);
  const action = `${c.req.method} ${routePath(c, -1)}`;
  if (!session.credential.admin) {
    await admit(session, action);
    audit(session, { action, startedAt, outcome: "forbidden" });
    throw new GateError("forbidden", "This needs an admin key, and yours is not one.");
  }
  c.set("session", session);
  await next();
  const failure = c.error instanceof GateError ? c.error.code : (storeFailure(c.error)?.code ?? "internal");
  audit(session, { action, startedAt, outcome: c.error ? failure : "ok" });
});

admin.post("/apply", apply);
admin.route("/", usage);
admin.route("/keys", keys);
admin.route("/embeddings", embeddings);
admin.route("/tables", tables);
admin.route("/docs", docs);
admin.route("/memory", memory);
admin.route("/classify", classify);
admin.route("/hooks", hooks);
