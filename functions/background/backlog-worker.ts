import { DurableObject } from "cloudflare:workers";
import { DATABASE_TIMEOUT_MS } from "../../shared/store/transport.ts";
import { reportFailure } from "../pipeline/failures.ts";
import { currentRequestId, withRequestId } from "../pipeline/request-id.ts";

/** By then, the write that followed a prompt has either committed or been given up. */
const SETTLED_MS = DATABASE_TIMEOUT_MS + 5_000;
const SHORTEST_WAIT_MS = 500;
const FIRST_RETRY_MS = 2_000;
const LONGEST_RETRY_MS = 60 * 60_000;

/**
 * Works off a backlog that lives in the store. It holds an alarm exactly while there may be work, since polling
 * would keep the database awake and billing.
 */
export abstract class BacklogWorker<Env> extends DurableObject<Env> {
  /** Does a bounded amount of work. Returns the milliseconds until there is more, or null if none is left. */
  protected abstract pass(): Promise<number | null>;

  /** Call this before adding work, so that a crash in between cannot strand it. */
  async prompt(delayMs = 0): Promise<void> {
    const due = Date.now() + delayMs;
    this.ctx.storage.kv.put("promptedAt", Date.now());
    const alarm = await this.ctx.storage.getAlarm();
    if (alarm === null || alarm > due) await this.ctx.storage.setAlarm(due);
  }

  override alarm(): Promise<void> {
    return withRequestId(`alarm-${crypto.randomUUID()}`, () => this.#work());
  }

  async #work(): Promise<void> {
    const { storage } = this.ctx;
    const startedAt = Date.now();
    // Assume that this pass will fail, since the platform retries a failed alarm only six times.
    const failures = storage.kv.get<number>("failures") ?? 0;
    storage.kv.put("failures", failures + 1);
    await storage.setAlarm(startedAt + Math.min(FIRST_RETRY_MS * 2 ** failures, LONGEST_RETRY_MS));

    let wait: number | null;
    try {
      wait = await this.pass();
    } catch (error) {
      reportFailure(error, currentRequestId());
      return;
    }
    storage.kv.delete("failures");

    const sincePrompt = startedAt - (storage.kv.get<number>("promptedAt") ?? 0);
    // The prompter's write may not have shown yet, so look again, at doubling intervals.
    if (sincePrompt < SETTLED_MS) wait = Math.min(wait ?? SETTLED_MS, Math.max(sincePrompt, SHORTEST_WAIT_MS));
    if (wait === null) await storage.deleteAlarm();
    else await storage.setAlarm(Date.now() + wait);
  }
}
