/** Every setting that the Worker reads. docs/configuration.md explains each. */
export const WORKER_SETTINGS = [
  "DATABASE_URL",
  "DATA_DATABASE_URL",
  "OPENAI_API_KEY",
  "OPENAI_BASE_URL",
  "ASKGATE_EMBED_MODEL",
  "ASKGATE_CHAT_MODEL",
  "ASKGATE_CHAT_API_KEY",
  "ASKGATE_CHAT_BASE_URL",
  "ASKGATE_SEMANTIC",
  "SCHEMAGATE_MCP_SEMANTIC",
  "ASKGATE_ADMIN_KEY",
  "ASKGATE_SECRET",
  "ASKGATE_NEON_ENDPOINT",
  "ASKGATE_ALLOWED_ORIGINS",
  "ASKGATE_OAUTH_ISSUER",
  "ASKGATE_OAUTH_AUDIENCE",
  "ASKGATE_OAUTH_JWKS_URL",
  "ASKGATE_OAUTH_PREFIX",
  "ASKGATE_OAUTH_ROLES_CLAIM",
  "ASKGATE_OAUTH_SCOPES",
] as const;

export type WorkerSettings = Partial<Record<(typeof WORKER_SETTINGS)[number], string>>;

/** The names of the two settings that give a model provider. Either is enough, and neither is used with another's. */
export const MAIN_PROVIDER = { baseUrl: "OPENAI_BASE_URL", apiKey: "OPENAI_API_KEY" } as const;
export const CHAT_PROVIDER = { baseUrl: "ASKGATE_CHAT_BASE_URL", apiKey: "ASKGATE_CHAT_API_KEY" } as const;
export const PROVIDERS = [MAIN_PROVIDER, CHAT_PROVIDER];
export type ProviderSettings = (typeof PROVIDERS)[number];

export function hasProvider(settings: WorkerSettings, { baseUrl, apiKey }: ProviderSettings): boolean {
  return Boolean(settings[baseUrl] || settings[apiKey]);
}

export function chatProviderIn(settings: WorkerSettings): ProviderSettings {
  return hasProvider(settings, CHAT_PROVIDER) ? CHAT_PROVIDER : MAIN_PROVIDER;
}
