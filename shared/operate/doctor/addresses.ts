import { PROVIDERS, type WorkerSettings } from "../../core/settings.ts";
import { hasPublicName, isLoopback, isSecure } from "../../core/urls.ts";
import { type Diagnosis, failure } from "./diagnosis.ts";

const ADDRESSES = [
  "OPENAI_BASE_URL",
  "ASKGATE_CHAT_BASE_URL",
  "ASKGATE_NEON_ENDPOINT",
  "ASKGATE_OAUTH_ISSUER",
  "ASKGATE_OAUTH_JWKS_URL",
] as const;

/** The addresses that a deployment at `ownUrl` cannot reach, or not safely. No finding repeats a value. */
export function addressProblems(settings: WorkerSettings, ownUrl = ""): Diagnosis[] {
  return ADDRESSES.flatMap((name) => {
    const address = settings[name];
    if (!address || (isLoopback(address) && isLoopback(ownUrl))) return [];
    const problem = (cause: string, cure: string): Diagnosis[] => [failure("settings", `${name} ${cause}.`, cure)];
    if (!/^https?:$/.test(URL.parse(address)?.protocol ?? "")) {
      return problem("is not a web address", "Write it as https://host.example.com/path.");
    }
    const isFetched = name !== "ASKGATE_OAUTH_ISSUER" || !settings.ASKGATE_OAUTH_JWKS_URL;
    if (isFetched && !hasPublicName(address)) {
      return problem("is an IP address or localhost, which a Worker cannot reach", "Give it a public host name.");
    }
    if (isSecure(address) || PROVIDERS.some(({ baseUrl, apiKey }) => name === baseUrl && !settings[apiKey])) return [];
    return problem("is plain http, where anyone on the way could read or change its keys", "Use https.");
  });
}
