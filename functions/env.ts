import type { Quota } from "../shared/access/quota-object.ts";
import type { BacklogWorker } from "./background/backlog-worker.ts";
import type { GuestList } from "./floods/guest-list.ts";

/** The Worker's settings and bindings. docs/configuration.md explains each setting. */
export interface Env {
  DATABASE_URL?: string;
  DATA_DATABASE_URL?: string;
  OPENAI_API_KEY?: string;
  OPENAI_BASE_URL?: string;
  ASKGATE_EMBED_MODEL?: string;
  ASKGATE_CHAT_MODEL?: string;
  ASKGATE_SEMANTIC?: string;
  SCHEMAGATE_MCP_SEMANTIC?: string;
  ASKGATE_ADMIN_KEY?: string;
  ASKGATE_SECRET?: string;
  ASKGATE_NEON_ENDPOINT?: string;
  ASKGATE_ALLOWED_ORIGINS?: string;
  ASKGATE_OAUTH_ISSUER?: string;
  ASKGATE_OAUTH_AUDIENCE?: string;
  ASKGATE_OAUTH_JWKS_URL?: string;
  ASKGATE_OAUTH_PREFIX?: string;
  ASKGATE_OAUTH_ROLES_CLAIM?: string;
  ASKGATE_OAUTH_SCOPES?: string;
  OAUTH_KV: KVNamespace;
  QUOTA: DurableObjectNamespace<Quota>;
  GUEST_LIST: DurableObjectNamespace<GuestList>;
  INDEXER: DurableObjectNamespace<BacklogWorker<Env>>;
  WEBHOOK_WORKER: DurableObjectNamespace<BacklogWorker<Env> & { wake(webhook: string): Promise<void> }>;
}

/** The items of a setting that is a list, separated by commas or spaces. */
export function listSetting(setting: string | undefined): string[] {
  return setting?.split(/[\s,]+/).filter(Boolean) ?? [];
}
