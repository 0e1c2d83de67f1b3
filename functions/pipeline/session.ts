import type { SQL } from "drizzle-orm";
import type { Credential } from "../../shared/access/caller.ts";
import { claimOf, type FirstAdmin, identify, keyReference, type Proof } from "../../shared/access/identify.ts";
import type { Config } from "../../shared/config/schema.ts";
import type { Store } from "../../shared/store/database.ts";
import { type StoreState, storeState } from "../../shared/store/state.ts";
import type { Env } from "../env.ts";
import { networkOf } from "../floods/address.ts";
import { senderOf, unlessFlood } from "../floods/door.ts";
import { bearerProof } from "../oauth/bearer.ts";
import { type Indexing, indexingFor } from "../services/indexing.ts";
import { storeOf } from "../services/stores.ts";
import type { AppContext, AppEnv } from "./app.ts";
import { reportFailure } from "./failures.ts";

/** One HTTP request whose sender is known. */
export interface Session {
  env: Env;
  requestId: string;
  credential: Credential;
  /** Where the request came from, for anonymous quotas. */
  network: string;
  /** What repeated refusals are remembered by. */
  sender: string;
  config: Config;
  state: StoreState;
  store: Store;
  indexing: Indexing;
  /** The value of each expression that `openSession` was given. */
  prefetches: Map<SQL, unknown>;
  /** Lets `work` finish after the reply. A failure is logged. */
  defer(work: Promise<unknown>): void;
}

/** The sender is the one in the `Authorization` header, unless a form or a cookie gave another `proof`. */
export async function openSession<E extends AppEnv>(
  c: AppContext<E>,
  prefetch: SQL[] = [],
  proof?: Proof,
): Promise<Session> {
  const env: Env = c.env;
  const requestId: string = c.var.requestId;
  const store = storeOf(env);
  const claim = await claimOf(proof ?? (await bearerProof(c)), firstAdminOf(env));
  const { credential, config, prefetched } = await unlessFlood(c, claim, () =>
    identify(store, claim, [...prefetch, storeState]),
  );
  return {
    env,
    requestId,
    credential,
    network: networkOf(c),
    sender: senderOf(c, claim),
    config,
    state: prefetched.at(-1) as StoreState,
    store,
    indexing: indexingFor(env, store, config),
    prefetches: new Map(prefetch.map((expression, index) => [expression, prefetched[index]])),
    defer: (work) => c.executionCtx.waitUntil(work.catch((error) => reportFailure(error, requestId))),
  };
}

/** Names the session's key without being it, for a signed cookie or a grant. As a `Proof`, it dies with the key. */
export function keyReferenceOf({ credential, env }: Session): Promise<string> {
  return keyReference(credential, firstAdminOf(env));
}

function firstAdminOf(env: Env): FirstAdmin {
  return { key: env.ASKGATE_ADMIN_KEY, secret: env.ASKGATE_SECRET };
}
