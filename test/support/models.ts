import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Cleanup } from "../../local/cleanup.ts";
import { EMBEDDER_REPO, ENTAILMENT_REPO, judgeRepos } from "../../local/models/catalog.ts";
import { modelCache } from "../../local/models/hub.ts";
import { startLocalModels } from "../../local/models/provider.ts";
import { missing } from "./optional.ts";
import type { ScriptedProvider } from "./scripted-provider.ts";

export type ModelChoice = "scripted" | "real" | "none";

async function loadRealModels(embeddings: boolean, judge: boolean) {
  const secret = randomBytes(24).toString("hex");
  const log: string[] = [];
  const models = await startLocalModels({ secret, embeddings, judge, log: (line) => log.push(line) });
  const [embed, chat] = await Promise.all([models.embedModel, models.chatModel]);
  const complete = (!embeddings || embed !== null) && (!judge || chat !== null);
  return { models, secret, embed, chat, complete, reason: log.at(-1) ?? "" };
}

/** By the file that each download writes last. */
function areCached(embeddings: boolean, judge: boolean): boolean {
  const has = (repo: string, file: string) => existsSync(join(modelCache(), repo, file));
  const [judgeRepo = ""] = judgeRepos(process.env.ASKGATE_LOCAL_JUDGE);
  const hasJudge = has(judgeRepo, "onnx-int8-v1/decoder.onnx") && has(ENTAILMENT_REPO, "onnx-int8-v1/model.onnx");
  return (!(embeddings || judge) || has(EMBEDDER_REPO, "onnx/model.onnx")) && (!judge || hasJudge);
}

/** Whether the real models are there: `describe.skipIf(!(await hasRealModels()))(...)`. */
export async function hasRealModels({ embeddings = true, judge = false } = {}): Promise<boolean> {
  // Only CI downloads them, which is 1.5 GB. This holds for whatever else the test file starts.
  if (!process.env.CI) process.env.HF_HUB_OFFLINE = "1";
  if (areCached(embeddings, judge)) return true;
  const { models, complete, reason } = await loadRealModels(embeddings, judge);
  await models.stop();
  if (!complete) missing("the local models", process.env.CI ? reason : "Run `npm start` once to download them.");
  return complete;
}

export async function modelSettings(
  choice: ModelChoice,
  env: Record<string, string>,
  provider: ScriptedProvider,
  cleanup: Cleanup,
): Promise<Record<string, string>> {
  if (choice === "none") return { ASKGATE_EMBED_MODEL: "none", ASKGATE_CHAT_MODEL: "none" };
  if (choice === "scripted") {
    return {
      OPENAI_BASE_URL: provider.baseUrl,
      OPENAI_API_KEY: provider.apiKey,
      ASKGATE_EMBED_MODEL: "scripted-embed",
      ASKGATE_CHAT_MODEL: "scripted-chat",
    };
  }
  const real = await loadRealModels(env.ASKGATE_EMBED_MODEL !== "none", env.ASKGATE_CHAT_MODEL !== "none");
  cleanup.add(() => real.models.stop());
  if (!real.complete) throw new Error(`The local models could not be loaded. ${real.reason}`);
  return {
    OPENAI_BASE_URL: real.models.baseUrl,
    OPENAI_API_KEY: real.secret,
    ASKGATE_EMBED_MODEL: real.embed ?? "none",
    ASKGATE_CHAT_MODEL: real.chat ?? "none",
  };
}
