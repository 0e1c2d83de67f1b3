import { setTimeout as sleep } from "node:timers/promises";
import { callsOf, startCompany } from "../test/faults/company.ts";

/* Real work of every kind, and then an hour by the clock, with the alarms left to workerd. */

const MINUTE_MS = 60_000;
/** For the background workers to finish, and to make sure that they have missed nothing. */
const SETTLING_MINUTES = 2;
const IDLE_MINUTES = 60;

export async function run(): Promise<void> {
  const { gate, signIn, call, deliver } = await startCompany();
  try {
    const key = await signIn(1);
    await gate.admin("classify/examples", { classifier: "tickets", examples: [{ text: "It broke", label: "bug" }] });
    const replies = [];
    for (const [tool, args] of Object.entries(callsOf(1))) replies.push(await call(key, tool, args));
    replies.push(await deliver(JSON.stringify({ text: "I want a refund" })));
    const failed = replies.find(({ error }) => error);
    if (failed) throw new Error(`The work failed: ${JSON.stringify(failed)}`);

    const workedUntil = performance.now();
    const idleFrom = workedUntil + SETTLING_MINUTES * MINUTE_MS;
    console.log(`Worked. Now waiting for ${SETTLING_MINUTES + IDLE_MINUTES} minutes.`);
    await sleep((SETTLING_MINUTES + IDLE_MINUTES) * MINUTE_MS);

    const times = gate.databaseRequests.map(({ startedAt }) => startedAt).filter((at) => at > workedUntil);
    const settling = times.filter((at) => at < idleFrom);
    const seconds = Math.round(((settling.at(-1) ?? workedUntil) - workedUntil) / 1_000);
    console.log(`After the work: ${settling.length} database requests, the last of them at ${seconds} s.`);
    console.log(`In the idle hour: ${times.length - settling.length}.`);
    if ((await call(key, "whoami")).error) throw new Error("The Worker did not live through the hour.");
  } finally {
    await gate.stop();
  }
}
