import { type SQL, sql } from "drizzle-orm";
import type { Config } from "../config/schema.ts";
import { configFrom, storedConfig } from "../config/stored.ts";
import { secretsMatch, sha256, sign } from "../crypto.ts";
import { GateError } from "../errors.ts";
import { queryOne, type Store } from "../store/database.ts";
import { ANONYMOUS, type Credential } from "./caller.ts";
import { activeCredential, looksLikeKey } from "./keys.ts";

const FIRST_ADMIN: Credential = { principal: "admin:root", roles: [], admin: true, keyId: null, delegate: false };

/** What a request shows. A `keyReference` is no secret, so it must come from something that this server signed or kept. */
export type Proof = { key: string } | { keyReference: string } | { verified: Credential };

/** The settings behind the one key that has no row. */
export interface FirstAdmin {
  key: string | undefined;
  secret: string | undefined;
}

export interface Identity {
  credential: Credential;
  config: Config;
  /** The values of the `prefetch` expressions, in order. */
  prefetched: unknown[];
}

export interface IdentityRequest {
  proof: Proof;
  firstAdmin: FirstAdmin;
  prefetch: SQL[];
}

/** Reads the caller and the configuration in one wait. Neither is cached, so a change holds from the next request. */
export async function identify(store: Store, { proof, firstAdmin, prefetch }: IdentityRequest): Promise<Identity> {
  const { known, lookUp = sql`NULL` } = await resolve(proof, firstAdmin);
  const row = await queryOne<{ credential: Credential | null; config: Config | null; prefetched: unknown[] }>(
    store,
    sql`SELECT ${lookUp} AS credential,
               ${storedConfig} AS config,
               json_build_array(${sql.join(prefetch, sql`, `)}) AS prefetched`,
  );
  const credential = known ?? row.credential;
  if (!credential) throw badKey();
  return { credential, config: configFrom(row.config), prefetched: row.prefetched };
}

export function bearerProof(authorization: string | undefined): Proof {
  if (authorization === undefined) return { verified: ANONYMOUS };
  const key = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
  if (!key) throw new GateError("unauthorized", "Send the key as `Authorization: Bearer <key>`, or send no header.");
  return { key };
}

/** A key's id. The first admin key has none, and gets a fingerprint that changes with it. */
export async function keyReference(credential: Credential, { key, secret }: FirstAdmin): Promise<string> {
  if (credential.keyId) return credential.keyId;
  if (credential !== FIRST_ADMIN) throw new GateError("forbidden", "This needs an askgate key.");
  if (!secret) throw new GateError("disabled", "Signing in needs the ASKGATE_SECRET setting. Set it, and try again.");
  return `root_${await sign(secret, JSON.stringify(["first admin", key]))}`;
}

async function resolve(proof: Proof, firstAdmin: FirstAdmin): Promise<{ known?: Credential; lookUp?: SQL }> {
  if ("verified" in proof) return { known: proof.verified };
  if ("key" in proof) {
    if (firstAdmin.key && (await secretsMatch(proof.key, firstAdmin.key))) return { known: FIRST_ADMIN };
    if (looksLikeKey(proof.key)) return { lookUp: activeCredential("hash", await sha256(proof.key)) };
  } else if (proof.keyReference.startsWith("key_")) {
    return { lookUp: activeCredential("id", proof.keyReference) };
  } else if (firstAdmin.key && proof.keyReference === (await keyReference(FIRST_ADMIN, firstAdmin))) {
    return { known: FIRST_ADMIN };
  }
  throw badKey();
}

function badKey(): GateError {
  return new GateError("unauthorized", "This key is unknown, expired or revoked. Ask the operator for a new one.");
}
