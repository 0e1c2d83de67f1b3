import { randomBytes } from "node:crypto";
import type { Cleanup } from "../../local/cleanup.ts";
import { LOCAL_JUDGE, startLocalModels } from "../../local/models/provider.ts";
import { CHAT_PROVIDER, hasProvider, MAIN_PROVIDER } from "../../shared/core/settings.ts";
import { warn } from "../io/output.ts";
import type { Settings } from "../io/settings.ts";

/** The Worker's settings at the two stages of a start. */
export interface ModelSettings {
  /** As soon as embeddings work. The judge may still be downloading. */
  early: Promise<Settings>;
  settled: Promise<Settings>;
}

/** Starts a local model for each that `given` has no provider for. Returns `given`, plus their address, key and names. */
export async function startModels(given: Settings, cleanup: Cleanup): Promise<ModelSettings> {
  const hostedChat = hasProvider(given, CHAT_PROVIDER);
  const embeddings = given.ASKGATE_EMBED_MODEL !== "none";
  const judge = given.ASKGATE_CHAT_MODEL !== "none" && !hostedChat;
  if (hasProvider(given, MAIN_PROVIDER) || !(embeddings || judge)) {
    return { early: Promise.resolve(given), settled: Promise.resolve(given) };
  }
  for (const [name, isLocal] of Object.entries({ ASKGATE_EMBED_MODEL: embeddings, ASKGATE_CHAT_MODEL: judge })) {
    if (isLocal && given[name]) {
      warn(`${name} needs OPENAI_API_KEY or OPENAI_BASE_URL. Without a provider, the local model is used.`);
    }
  }

  const secret = randomBytes(24).toString("hex");
  const starting = new AbortController();
  cleanup.add(() => starting.abort());
  const local = await startLocalModels({ secret, embeddings, judge, log: warn, signal: starting.signal });
  cleanup.add(() => local.stop());

  // With a local judge, row text never leaves this machine.
  const semantic: Settings = judge && !given.SCHEMAGATE_MCP_SEMANTIC ? { ASKGATE_SEMANTIC: "1" } : {};
  const settings = async (chatModel: string | null | Promise<string | null>): Promise<Settings> => ({
    ...semantic,
    ...given,
    OPENAI_BASE_URL: local.baseUrl,
    OPENAI_API_KEY: secret,
    ASKGATE_EMBED_MODEL: (await local.embedModel) ?? "none",
    ...(!hostedChat && { ASKGATE_CHAT_MODEL: (await chatModel) ?? "none" }),
  });
  return { early: settings(judge ? LOCAL_JUDGE : null), settled: settings(local.chatModel) };
}
