import type { Caller, Json } from "../../test/support/caller.ts";

/** Sends the call again for as long as its work is running. */
export async function untilDone(caller: Caller, tool: string, args: Json): Promise<Json> {
  for (;;) {
    const result = await caller.call(tool, args);
    if (result.status !== "running") return result;
  }
}
