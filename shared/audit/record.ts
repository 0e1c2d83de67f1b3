import { sql } from "drizzle-orm";
import type { ErrorCode } from "../errors.ts";
import { log } from "../log.ts";
import { type Store, textArray } from "../store/database.ts";
import { auditLog } from "../store/schema/access.ts";
import { dropExpired } from "./retention.ts";

/** The action of embedding stored text, and who pays for it where no caller does. */
export const INDEXING = { action: "embed", principal: "admin:indexer" } as const;

export interface Call {
  requestId: string;
  /** Null when anonymous. */
  principal: string | null;
  keyId?: string | null;
  actingAs?: string | null;
  roles: string[];
  action: string;
  outcome: "ok" | ErrorCode;
  durationMs: number;
  modelTokens?: number;
}

/** Logs and stores who did what, at what cost. Arguments and results are never kept. */
export async function recordCall(store: Store, call: Call): Promise<void> {
  const { requestId, principal, keyId = null, actingAs = null, action, outcome, durationMs, modelTokens = 0 } = call;
  log("info", "call", { request_id: requestId, principal, action, outcome, ms: durationMs, tokens: modelTokens });
  await store.execute(sql`
    WITH ${dropExpired}
    INSERT INTO ${auditLog} (request_id, principal, key_id, acting_as, roles, action, outcome, duration_ms, model_tokens)
    VALUES (${requestId}, ${principal}, ${keyId}, ${actingAs}, ${textArray(call.roles)}, ${action}, ${outcome},
            ${durationMs}, ${modelTokens})`);
}
