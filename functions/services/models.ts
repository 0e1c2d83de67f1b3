import { chatProviderIn, hasProvider, MAIN_PROVIDER, type ProviderSettings } from "../../shared/core/settings.ts";
import { type Chat, createChat } from "../../shared/models/chat.ts";
import { createEmbedder, type Embedder } from "../../shared/models/embedder.ts";
import type { Meter, Provider } from "../../shared/models/provider.ts";
import type { Env } from "./env.ts";

const DEFAULT_EMBED_MODEL = "text-embedding-3-small";
const DEFAULT_CHAT_MODEL = "gpt-6-luna";

/** Each is null when it is switched off, or there is no provider. */
export interface Models {
  embedder: Embedder | null;
  chat: Chat | null;
}

export function modelNames(env: Env): { embed: string | null; chat: string | null } {
  const available = (provider: ProviderSettings, name: string): string | null =>
    hasProvider(env, provider) && name !== "none" ? name : null;
  return {
    embed: available(MAIN_PROVIDER, env.ASKGATE_EMBED_MODEL || DEFAULT_EMBED_MODEL),
    chat: available(chatProviderIn(env), env.ASKGATE_CHAT_MODEL || DEFAULT_CHAT_MODEL),
  };
}

/** There is no way to reach a model without a meter. `embedModel` stands in for the setting, as in a move. */
export function modelsOf(env: Env, meter: Meter, embedModel: string | null = null): Models {
  const provider = (settings: ProviderSettings): Provider => ({
    baseUrl: env[settings.baseUrl] || undefined,
    apiKey: env[settings.apiKey] || undefined,
    settings,
  });
  const { embed, chat } = modelNames(env);
  return {
    embedder: embed ? createEmbedder(provider(MAIN_PROVIDER), embedModel ?? embed, meter) : null,
    chat: chat ? createChat(provider(chatProviderIn(env)), chat, meter) : null,
  };
}
