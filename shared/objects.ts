import { describeError } from "./describe-error.ts";
import { GateError } from "./errors.ts";
import { log } from "./log.ts";

const OBJECT_TIMEOUT_MS = 10_000;

/**
 * Calls a Durable Object or KV, which have no time-out. If `ask` fails or hangs, the caller is told `consequence`,
 * and nothing goes ahead without the object.
 */
export async function askObject<Result>(consequence: string, ask: () => Promise<Result>): Promise<Result> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const deadline = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error("No answer in time.")), OBJECT_TIMEOUT_MS);
  });
  try {
    return await Promise.race([ask(), deadline]);
  } catch (error) {
    log("error", "object_unreachable", { consequence, ...describeError(error) });
    throw new GateError("unavailable", `${consequence} right now. Try again shortly.`, { retry_after: 5 });
  } finally {
    if (timer !== undefined) clearTimeout(timer);
  }
}
