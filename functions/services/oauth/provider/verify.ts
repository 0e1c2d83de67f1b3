import { errors, type JWTPayload, jwtVerify } from "jose";
import type { Credential } from "../../../../shared/access/caller.ts";
import { credentialFromClaims } from "../../../../shared/access/claims.ts";
import { GateError } from "../../../../shared/core/errors.ts";
import type { Env } from "../../env.ts";
import { resourcesCovering } from "../resources.ts";
import { type ProviderSettings, providerSettings } from "./settings.ts";
import { signingKeys } from "./signing-keys.ts";

/** Public-key signatures only, whatever a token's header asks for. */
const ALGORITHMS = [
  "RS256",
  "RS384",
  "RS512",
  "PS256",
  "PS384",
  "PS512",
  "ES256",
  "ES384",
  "ES512",
  "EdDSA",
  "Ed25519",
];
const CLOCK_TOLERANCE_SECONDS = 5;

export async function verifyJwt(env: Env, token: string, url: URL): Promise<Credential> {
  const settings = providerSettings(env);
  const claims = await verifiedClaims(settings, token, url);
  return { ...credentialFromClaims(claims, settings), expiresAt: ((claims.exp ?? 0) + CLOCK_TOLERANCE_SECONDS) * 1000 };
}

async function verifiedClaims(settings: ProviderSettings, token: string, url: URL): Promise<JWTPayload> {
  try {
    const { payload } = await jwtVerify(token, signingKeys(settings), {
      algorithms: ALGORITHMS,
      issuer: settings.issuer,
      audience: settings.audiences.length > 0 ? settings.audiences : resourcesCovering(url),
      requiredClaims: ["exp"],
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
    });
    return payload;
  } catch (error) {
    if (error instanceof GateError) throw error;
    throw new GateError("unauthorized", `This token ${faultOf(error)}. Sign in again.`);
  }
}

function faultOf(error: unknown): string {
  if (error instanceof errors.JWTExpired) return "has expired";
  if (error instanceof errors.JWTClaimValidationFailed) return `has a wrong or missing "${error.claim}" claim`;
  return "is not signed by this server's identity provider";
}
