import type { Config } from "../../../shared/config/schema.ts";
import { chatProviderIn } from "../../../shared/core/settings.ts";
import { isOnTheWeb } from "../../../shared/core/urls.ts";
import { addressProblems } from "../../../shared/operate/doctor/addresses.ts";
import { type Diagnosis, failure, fine, problemsOr, warning } from "../../../shared/operate/doctor/diagnosis.ts";
import { guessableSecrets } from "../../../shared/operate/doctor/secrets.ts";
import type { Env } from "../env.ts";
import { modelNames } from "../models.ts";
import { hasDataDatabase } from "../stores.ts";

/** What can be told without asking anyone. */
export function checkSettings(env: Env, config: Config, ownUrl: string): Diagnosis[] {
  const missing = (name: string, effect: string, value: string): Diagnosis =>
    failure("settings", `${name} is not set, so ${effect}.`, `Set ${name} to ${value}, and run \`askgate deploy\`.`);
  const { embed, chat } = modelNames(env);
  const wantsModels = env.ASKGATE_EMBED_MODEL !== "none" || env.ASKGATE_CHAT_MODEL !== "none";
  const semantic = env.ASKGATE_SEMANTIC || env.SCHEMAGATE_MCP_SEMANTIC;

  return problemsOr(fine("settings", "Nothing is missing."), [
    !env.DATABASE_URL && missing("DATABASE_URL", "there is no store", "the connection string of a Neon database"),
    !env.ASKGATE_SECRET && missing("ASKGATE_SECRET", "paging and webhooks fail", "a long random text"),
    !hasDataDatabase(env) && {
      ...missing("DATA_DATABASE_URL", "there are no tables", "a login that can only read your tables"),
      status: Object.keys(config.tables).length > 0 ? "fail" : "warn",
    },
    wantsModels &&
      !embed &&
      !chat &&
      warning(
        "settings",
        "Neither OPENAI_API_KEY nor OPENAI_BASE_URL is set, so there are no models, and search uses keywords only.",
        "Set your provider's, or set ASKGATE_EMBED_MODEL and ASKGATE_CHAT_MODEL to none.",
      ),
    chat !== null &&
      !embed &&
      env.ASKGATE_EMBED_MODEL !== "none" &&
      warning(
        "settings",
        "Only the chat model has a provider, so search uses keywords only.",
        "Set OPENAI_API_KEY or OPENAI_BASE_URL for embeddings, or set ASKGATE_EMBED_MODEL to none.",
      ),
    semantic === "1" &&
      !chat &&
      warning(
        "settings",
        "ASKGATE_SEMANTIC is 1, but there is no chat model, so only ai_similarity, ai_cluster and classifiers can read rows.",
        `Set ${chatProviderIn(env).apiKey} and ASKGATE_CHAT_MODEL, or unset ASKGATE_SEMANTIC.`,
      ),
    ...(isOnTheWeb(ownUrl) ? addressProblems(env) : []),
    ...guessableSecrets(env).map((name) =>
      warning("settings", `${name} is short enough to guess.`, "Replace it with the output of `openssl rand -hex 32`."),
    ),
  ]);
}
