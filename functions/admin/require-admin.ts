import type { MiddlewareHandler } from "hono";
import { matchedRoutes, routePath } from "hono/route";
import { GateError } from "../../shared/errors.ts";
import { storeFailure } from "../../shared/store/failures.ts";
import { admit } from "../pipeline/admit.ts";
import { type AuditedCall, audit } from "../pipeline/audit.ts";
import { openSession, type Session } from "../pipeline/session.ts";
import type { AdminEnv } from "./route.ts";

/** Lets only an admin through, and audits the request either way. */
export const requireAdmin: MiddlewareHandler<AdminEnv> = async (c, next) => {
  if (c.req.header("Authorization") === undefined) {
    throw new GateError("unauthorized", "This needs an admin key. Pass --key, or set ASKGATE_KEY.");
  }
  const startedAt = Date.now();
  const session = await openSession(c);
  const route =
    matchedRoutes(c).find(({ method, path }) => method !== "ALL" && !path.endsWith("*"))?.path ?? routePath(c);
  const action = `${c.req.method} ${route}`;
  await refuseUnlessAdmin(session, { action, startedAt });
  c.set("session", session);
  await next();
  const failure = c.error instanceof GateError ? c.error.code : (storeFailure(c.error)?.code ?? "internal");
  audit(session, { action, startedAt, outcome: c.error ? failure : "ok" });
};

/** A refusal spends a request first, so that it cannot fill the audit trail. */
export async function refuseUnlessAdmin(session: Session, call: Omit<AuditedCall, "outcome">): Promise<void> {
  if (session.credential.admin) return;
  await admit(session, call.action);
  audit(session, { ...call, outcome: "forbidden" });
  throw new GateError("forbidden", "This needs an admin key, and yours is not one.");
}
