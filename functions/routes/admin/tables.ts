import { firstConfig } from "../../../shared/tables/init/first-config.ts";
import { explainFailure, liveCatalog, livePolicy } from "../../../shared/tables/policy-store.ts";
import {
  type AccessReport,
  accessRequest,
  type GrantsReport,
  grantsRequest,
  type InitReport,
  initRequest,
} from "../../../shared/tables/reports.ts";
import { grantsFor } from "../../../shared/tables/rules/grants.ts";
import type { Policy } from "../../../shared/tables/rules/policy.ts";
import { ruleWarnings } from "../../../shared/tables/rules/warnings.ts";
import { visibleCatalog } from "../../../shared/tables/visible.ts";
import type { Session } from "../../pipeline/session.ts";
import { dataDatabaseOf } from "../../services/stores.ts";
import { type Operations, operation } from "./route.ts";

export function currentPolicy({ env, store, config, defer }: Session): Promise<Policy> {
  return livePolicy({ data: dataDatabaseOf(env, defer), store, config, stored: null });
}

export function policyWarnings(policy: Policy): string[] {
  return ruleWarnings(policy).map(({ message, path }) => `${String(path.at(-1))}: ${message}`);
}

export const tables: Operations = {
  "POST /tables/init": operation(initRequest, async ({ read }, { env, defer }): Promise<InitReport> => {
    const data = dataDatabaseOf(env, defer);
    return { yaml: await firstConfig(data, await liveCatalog(data), read).catch(explainFailure) };
  }),
  "POST /tables/access": operation(accessRequest, async ({ roles, anonymous }, session): Promise<AccessReport> => {
    const policy = await currentPolicy(session);
    const visible = visibleCatalog(policy, { principal: anonymous ? null : "someone", roles, admin: false });
    return {
      tables: [...visible.tables.values()].map(({ key, kind, columns, limits }) => ({
        name: key,
        kind,
        columns: columns.map(({ name }) => name),
        rows: limits.rows?.map(({ text }) => text) ?? null,
      })),
      warnings: policyWarnings(policy),
    };
  }),
  "POST /tables/grants": operation(
    grantsRequest,
    async ({ role }, session): Promise<GrantsReport> => ({ sql: grantsFor(await currentPolicy(session), role) }),
  ),
};
