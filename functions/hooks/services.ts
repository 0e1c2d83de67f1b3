import type { Vault } from "../../shared/hooks/secrets.ts";
import { askObject } from "../../shared/objects.ts";
import type { Env } from "../env.ts";
import { storeOf } from "../services/stores.ts";

export function vaultOf(env: Env): Vault {
  return { store: storeOf(env), masterSecret: env.ASKGATE_SECRET };
}

/** Call before adding work for them, so that a crash in between cannot strand it. */
export async function wakeWebhooks(env: Env, names: string[]): Promise<void> {
  await askObject("Webhook events cannot be queued", () =>
    Promise.all(names.map((name) => env.WEBHOOK_WORKER.getByName(name).wake(name))),
  );
}
