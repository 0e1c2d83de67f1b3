import * as z from "zod";
import type { Audience } from "../config/schema.ts";

/** Whom a call is answered for. */
export interface Caller {
  /** Null when anonymous. */
  principal: string | null;
  roles: string[];
  admin: boolean;
}

/** What a request proved. */
export interface Credential extends Caller {
  keyId: string | null;
  delegate: boolean;
  /** When an identity provider's token ends, as `Date.now()` counts. */
  expiresAt?: number;
}

export const ANONYMOUS: Credential = { principal: null, roles: [], admin: false, keyId: null, delegate: false };

export const principalName = z
  .string()
  .regex(/^[^\s\p{C}]{1,200}$/u, "A principal looks like okta:jdoe: at most 200 characters, without spaces.")
  .refine((principal) => !/^(anon|hook):/i.test(principal), "The prefixes anon: and hook: are reserved.");

/** An admin belongs to every audience. Nobody else belongs to one that the configuration leaves out. */
export function allows(audience: Audience | undefined, caller: Caller): boolean {
  if (caller.admin || audience === "everyone") return true;
  if (audience === "signed-in") return caller.principal !== null;
  return audience?.some((role) => caller.roles.includes(role)) ?? false;
}
