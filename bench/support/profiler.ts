import { setTimeout as sleep } from "node:timers/promises";
import { fetch } from "miniflare";
import type { Json } from "../../test/support/caller.ts";
import { median } from "./timing.ts";

const SAMPLE_MICROSECONDS = 250;
const READING_MS = 100;

async function inspect(inspectorUrl: string) {
  const { webSocket } = await fetch(inspectorUrl, { headers: { Upgrade: "websocket" } });
  if (!webSocket) throw new Error(`No inspector answers at ${inspectorUrl}.`);
  webSocket.accept();
  let lastId = 0;
  const waiting = new Map<number, (result: Json) => void>();
  webSocket.addEventListener("message", ({ data }) => {
    const { id, result } = JSON.parse(String(data));
    waiting.get(id)?.(result);
  });
  const send = (method: string, params = {}): Promise<Json> =>
    new Promise((resolve) => {
      waiting.set(++lastId, resolve);
      webSocket.send(JSON.stringify({ id: lastId, method, params }));
    });
  return { send, close: () => webSocket.close() };
}

/**
 * The milliseconds that a Worker's isolate runs during `work`, which is what Cloudflare meters. V8's profiler takes a
 * sample only while the isolate is entered, so this is the number of samples times the usual gap between two in a row.
 * It needs an idle machine: on a busy one, the sampler misses its turns.
 */
export async function isolateTime(inspectorUrl: string, work: () => Promise<unknown>): Promise<number> {
  const { send, close } = await inspect(inspectorUrl);
  await send("Profiler.enable");
  await send("Profiler.setSamplingInterval", { interval: SAMPLE_MICROSECONDS });
  await send("Profiler.start");
  await work();
  const { timeDeltas } = (await send("Profiler.stop")).profile;
  close();
  const unbroken = timeDeltas.filter((gap) => gap < 3 * SAMPLE_MICROSECONDS);
  return (timeDeltas.length * median(unbroken)) / 1_000;
}

/**
 * The most megabytes that a Worker's isolate holds during `work`, in its heap and in buffers. workerd has no limit, and
 * so collects garbage late, so each reading follows a collection. They come between the isolate's tasks.
 */
export async function peakMemory(inspectorUrl: string, work: () => Promise<unknown>): Promise<number> {
  const { send, close } = await inspect(inspectorUrl);
  let [peak, isDone] = [0, false];
  const working = work().finally(() => {
    isDone = true;
  });
  while (!isDone) {
    await send("HeapProfiler.collectGarbage");
    const usage = await send("Runtime.getHeapUsage");
    await sleep(READING_MS);
    peak = Math.max(peak, usage.usedSize + usage.backingStorageSize + usage.embedderHeapUsedSize);
  }
  close();
  await working;
  return peak / 2 ** 20;
}
