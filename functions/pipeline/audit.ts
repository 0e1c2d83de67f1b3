import { type Call, recordCall } from "../../shared/audit/record.ts";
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
  session.defer(recordCall(store, { requestId, principal, keyId, roles, durationMs: Date.now() - startedAt, ...call }));
}
