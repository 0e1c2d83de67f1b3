import type { QuotaLimits, Quotas } from "../config/schema.ts";
import type { Caller } from "./caller.ts";
import type { Counter } from "./counters.ts";

/** Counters that live in one Durable Object. */
export interface Account {
  /** Names that object, so it is part of the stored format. */
  id: string;
  /** How a refusal speaks of it. */
  title: string;
  requests: Counter[];
  tokens: Counter[];
}

const DEFAULT_LIMITS = {
  anonymous: { requests_per_minute: 30, requests_per_day: 2_000, model_tokens_per_day: 20_000 },
  signedIn: { requests_per_minute: 120, requests_per_day: 10_000, model_tokens_per_day: 500_000 },
  totalTokensPerDay: 5_000_000,
};

/** All anonymous callers together get this part of the total budget. */
const ANONYMOUS_SHARE = 0.1;

/** The most generous of the caller's roles that set the limit wins; where none does, the default holds. */
export function limitFor(quotas: Quotas, caller: Caller, name: keyof QuotaLimits): number {
  if (caller.principal === null) return quotas.anonymous?.[name] ?? DEFAULT_LIMITS.anonymous[name];
  const byRole = Object.entries(quotas.roles ?? {})
    .filter(([role]) => caller.roles.includes(role))
    .flatMap(([, limits]) => limits[name] ?? []);
  return byRole.length > 0 ? Math.max(...byRole) : (quotas.default?.[name] ?? DEFAULT_LIMITS.signedIn[name]);
}

/** The caller's own account. An admin has no limits of its own, so that no configuration can lock the operator out. */
export function callerAccount(quotas: Quotas, caller: Caller, network: string): Account {
  const counter = (name: keyof QuotaLimits, period: Counter["period"]): Counter[] =>
    caller.admin ? [] : [{ name, period, limit: limitFor(quotas, caller, name) }];
  return {
    id: `principal/${caller.principal ?? `anon:${network}`}`,
    title: caller.principal === null ? "The anonymous quota" : `The quota of ${caller.principal}`,
    requests: [...counter("requests_per_minute", "minute"), ...counter("requests_per_day", "day")],
    tokens: counter("model_tokens_per_day", "day"),
  };
}

/** A day's model tokens for all callers together, and for the anonymous ones among them. */
export function tokenBudgets(quotas: Quotas): { total: number; anonymous: number } {
  const total = quotas.total?.model_tokens_per_day ?? DEFAULT_LIMITS.totalTokensPerDay;
  return { total, anonymous: Math.floor(total * ANONYMOUS_SHARE) };
}

/** The operator's bill. It counts no requests, so that no single object stands on every request's path. */
export function totalAccount(quotas: Quotas, caller: Caller): Account {
  const { total: limit, anonymous } = tokenBudgets(quotas);
  const tokens: Counter[] = [{ name: "model_tokens_per_day", period: "day", limit }];
  if (caller.principal === null) {
    tokens.push({ name: "anonymous_model_tokens_per_day", period: "day", limit: anonymous });
  }
  return { id: "total", title: "This server's total budget", requests: [], tokens };
}

/** Those that pay for a call's tokens: the credential's, that of whom it calls for, and the total budget. */
export function accountsOf(quotas: Quotas, credential: Caller, caller: Caller, network: string): Account[] {
  const payers = caller.principal === credential.principal ? [credential] : [credential, caller];
  return [...payers.map((payer) => callerAccount(quotas, payer, network)), totalAccount(quotas, caller)];
}
