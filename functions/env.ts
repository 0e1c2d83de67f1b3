import type { Quota } from "../shared/access/quota-object.ts";
import type { BacklogWorker } from "./background/backlog-worker.ts";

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
  OAUTH_KV: KVNamespace;
  QUOTA: DurableObjectNamespace<Quota>;
  INDEXER: DurableObjectNamespace<BacklogWorker<Env>>;
  WEBHOOK_WORKER: DurableObjectNamespace<BacklogWorker<Env> & { wake(webhook: string): Promise<void> }>;
}
