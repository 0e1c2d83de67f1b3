import { type Account, callerAccount, totalAccount } from "../../shared/access/accounts.ts";
import type { Caller } from "../../shared/access/caller.ts";
import { actAs } from "../../shared/access/delegation.ts";
import { admitRequest, TokenMeter } from "../../shared/access/quota.ts";
import { cursorsFor } from "../../shared/cursors.ts";
import { refuseWhileImporting } from "../../shared/store/state.ts";
import { modelsOf } from "../services/models.ts";
import { countersOf } from "../services/stores.ts";
import { admit } from "./admit.ts";
import { type AuditedCall, audit } from "./audit.ts";
import { reportFailure } from "./failures.ts";
import type { Session } from "./session.ts";
import type { Tool, ToolResult } from "./tool.ts";

/**
 * The steps that every call passes, by any route: quota, validation, the tool, audit. Throws only `GateError`.
 * With `standIn`, an admin's trial is answered for that caller instead.
 */
export async function callTool(tool: Tool, given: unknown, session: Session, standIn?: Caller): Promise<ToolResult> {
  const { env, credential, network } = session;
  const { quotas } = session.config;
  const counters = countersOf(env);
  const record: AuditedCall = { action: tool.name, outcome: "ok", startedAt: Date.now() };
  // Before anything is audited, or a caller past its quota could still fill the store.
  const own = await admit(session, tool.name);
  let meter: TokenMeter | undefined;
  try {
    refuseWhileImporting(session.state);
    const call = tool.prepare(given);
    const caller: Caller =
      standIn ??
      (tool.takesCaller
        ? actAs(credential, call.named)
        : { principal: credential.principal, roles: credential.roles, admin: credential.admin });
    record.roles = caller.roles;

    const accounts: Account[] = [own];
    if (caller.principal !== credential.principal) {
      record.actingAs = caller.principal ?? "anon:";
      const delegated = callerAccount(quotas, caller, network);
      await admitRequest(counters, delegated);
      accounts.push(delegated);
    }
    meter = new TokenMeter(counters, [...accounts, totalAccount(quotas, caller)]);

    return await call.run({
      ...session,
      ...modelsOf(env, meter, session.state.servingModel),
      caller,
      cursors: cursorsFor(env.ASKGATE_SECRET, [tool.name, caller.principal, caller.roles.toSorted(), caller.admin]),
      prefetched: tool.prefetch && session.prefetches.get(tool.prefetch),
    });
  } catch (error) {
    const failure = reportFailure(error, session.requestId);
    record.outcome = failure.code;
    throw failure;
  } finally {
    audit(session, { ...record, modelTokens: meter?.spent });
  }
}
