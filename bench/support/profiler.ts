import { fetch } from "miniflare";
import { median } from "./timing.ts";

const SAMPLE_MICROSECONDS = 250;

/**
 * The milliseconds that a Worker's isolate runs during `work`, which is what Cloudflare meters. V8's profiler takes a
 * sample only while the isolate is entered, so this is the number of samples times the usual gap between two in a row.
 * It needs an idle machine: on a busy one, the sampler misses its turns.
 */
export async function isolateTime(inspectorUrl: string, work: () => Promise<unknown>): Promise<number> {
  const { webSocket } = await fetch(inspectorUrl, { headers: { Upgrade: "websocket" } });
  if (!webSocket) throw new Error(`No inspector answers at ${inspectorUrl}.`);
  webSocket.accept();
  let lastId = 0;
  const send = (method: string, params = {}): Promise<{ profile: { timeDeltas: number[] } }> =>
    new Promise((resolve) => {
      const id = ++lastId;
      webSocket.addEventListener("message", ({ data }) => {
        const message = JSON.parse(String(data));
        if (message.id === id) resolve(message.result);
      });
      webSocket.send(JSON.stringify({ id, method, params }));
    });

  await send("Profiler.enable");
  await send("Profiler.setSamplingInterval", { interval: SAMPLE_MICROSECONDS });
  await send("Profiler.start");
  await work();
  const { timeDeltas } = (await send("Profiler.stop")).profile;
  webSocket.close();
  const unbroken = timeDeltas.filter((gap) => gap < 3 * SAMPLE_MICROSECONDS);
  return (timeDeltas.length * median(unbroken)) / 1_000;
}
