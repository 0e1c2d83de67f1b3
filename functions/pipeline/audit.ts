import { waitUntil } from "cloudflare:workers";
import type { Caller } from "../../shared/access/caller.ts";
import type { TokenMeter } from "../../shared/access/quota.ts";
import { type Call, INDEXING, recordCall } from "../../shared/audit/record.ts";
import type { Store } from "../../shared/store/database.ts";
import { sleep } from "../../shared/time.ts";
import { reportFailure } from "./failures.ts";
import { currentRequestId } from "./request-id.ts";
import type { Session } from "./session.ts";

export interface AuditedCall extends Pick<Call, "action" | "outcome" | "actingAs" | "modelTokens"> {
  startedAt: number;
  /** Where they are not the credential's. */
  roles?: string[];
}

/** Records who called what, after the reply. */
export function audit(session: Session, { startedAt, ...call }: AuditedCall): void {
  const { requestId, credential, store } = session;
  const { principal, keyId, roles } = credential;
  const record = { requestId, principal, keyId, roles, durationMs: Date.now() - startedAt, ...call };
  // Even building the statement would hold the reply up.
  session.defer(sleep(0).then(() => recordCall(store, record)));
}

interface Spend extends Pick<AuditedCall, "action" | "outcome" | "startedAt"> {
  meter: TokenMeter;
  /** Unset is the operator. */
  payer?: Caller | null;
}

/** Records model work that no tool call stands for, without holding it up. */
export function recordSpend(store: Store, { meter, payer, startedAt, ...work }: Spend): void {
  const { principal, roles } = payer ?? { principal: INDEXING.principal, roles: [] };
  const requestId = currentRequestId();
  const call = { requestId, principal, roles, durationMs: Date.now() - startedAt, modelTokens: meter.spent, ...work };
  waitUntil(recordCall(store, call).catch((error: unknown) => reportFailure(error, requestId)));
}
