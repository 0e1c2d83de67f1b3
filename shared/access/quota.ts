import { GateError } from "../core/errors.ts";
import { callBinding, callBindingOnce } from "../db/platform.ts";
import type { Account } from "./accounts.ts";
import type { Counter, CounterState, CountersOf } from "./counters.ts";

const UNCHECKED = "Quotas cannot be checked";

/** Counts one request, or throws `quota_exceeded`. */
export async function admitRequest(countersOf: CountersOf, account: Account): Promise<void> {
  await take(countersOf, account, account.requests, 1);
}

export async function readQuota(countersOf: CountersOf, account: Account): Promise<CounterState[]> {
  const counters = [...account.requests, ...account.tokens];
  return callBinding(UNCHECKED, async () => checked(await countersOf(account.id).read(counters), counters.length));
}

/** Takes nothing. Throws `quota_exceeded` unless each account has that many tokens left. */
export async function requireTokens(
  countersOf: CountersOf,
  accounts: Account[],
  amount: number,
  hint: string,
): Promise<void> {
  const checks = accounts
    .filter(({ tokens }) => tokens.length > 0)
    .map(async (account) => {
      const short = (await readQuota(countersOf, { ...account, requests: [] })).find(
        ({ used, limit }) => used + amount > limit,
      );
      return short && exceeded(account, short, amount, hint);
    });
  const refusal = (await Promise.all(checks)).find(Boolean);
  if (refusal) throw refusal;
}

/** Pays for model calls from a list of accounts. With none, it only counts. */
export class TokenMeter {
  /** Tokens so far. */
  spent = 0;
  readonly #countersOf: CountersOf;
  readonly #accounts: Account[];

  constructor(countersOf: CountersOf, accounts: Account[]) {
    this.#countersOf = countersOf;
    this.#accounts = accounts;
  }

  /** Reserves `estimate` from every account, runs `call`, and settles on what it really used. */
  async spend<Result extends { tokens: number }>(estimate: number, call: () => Promise<Result>): Promise<Result> {
    const reserved = new Map<string, CounterState[]>();
    let used = 0;
    try {
      for (const account of this.#accounts) {
        reserved.set(account.id, await take(this.#countersOf, account, account.tokens, estimate));
      }
      const result = await call();
      used = result.tokens;
      return result;
    } catch (error) {
      // The provider may well bill a call that we stopped waiting for.
      if (error instanceof GateError && error.code === "timeout") used = estimate;
      throw error;
    } finally {
      this.spent += used;
      await Promise.all([...reserved].map(([account, counters]) => this.#settle(account, counters, used - estimate)));
    }
  }

  async #settle(account: string, counters: CounterState[], difference: number): Promise<void> {
    if (counters.length === 0 || difference === 0) return;
    // The answer is paid for, so it is not thrown away: the estimate stands.
    await failClosed(() => this.#countersOf(account).adjust(counters, difference)).catch(() => {});
  }
}

async function take(
  countersOf: CountersOf,
  account: Account,
  counters: Counter[],
  amount: number,
): Promise<CounterState[]> {
  if (counters.length === 0) return [];
  const taken = await failClosed(async () => {
    const reply = await countersOf(account.id).take(counters, amount);
    if ("counters" in reply) checked(reply.counters, counters.length);
    else checked([reply.exceeded], 1);
    return reply;
  });
  if ("counters" in taken) return taken.counters;
  throw exceeded(account, taken.exceeded, amount);
}

function exceeded(
  account: Account,
  { name, limit, used, resetsAt }: CounterState,
  amount: number,
  hint?: string,
): GateError {
  const shortfall = used < limit ? `has ${limit - used} left, and this call needs about ${amount}` : "is used up";
  return new GateError(
    "quota_exceeded",
    `${account.title} for ${name} (${limit}) ${shortfall}. It resets at ${new Date(resetsAt).toISOString()}.`,
    { retry_after: Math.max(1, Math.ceil((resetsAt - Date.now()) / 1000)), ...(hint && { hint }) },
  );
}

/** A quota that cannot be checked admits nothing. A change whose reply was lost may have counted, so it is not repeated. */
function failClosed<Result>(ask: () => Promise<Result>): Promise<Result> {
  return callBindingOnce(UNCHECKED, ask);
}

function checked(states: CounterState[], count: number): CounterState[] {
  const isSound = ({ used, resetsAt }: CounterState): boolean => Number.isFinite(used) && Number.isFinite(resetsAt);
  if (states.length !== count || !states.every(isSound)) throw new Error("The reply made no sense.");
  return states;
}
