import { setTimeout as sleep } from "node:timers/promises";
import type { Caller } from "../test/support/caller.ts";
import type { ChatRequest } from "../test/support/scripted-provider.ts";
import { startSchemagate } from "./peers/schemagate.ts";
import { printHead, printRow } from "./support/report.ts";
import { AMPLE_QUOTAS, distantDataUrl, onRealPostgres, startDistantGate } from "./support/setup.ts";
import { race, showTimes } from "./support/timing.ts";

/* semantic_query on 200 rows beside schemagate's, with one scripted provider behind both. */

const CALL_MS = 300;
const ROUNDS = { warmUps: 3, rounds: 15 };
const ROWS = 200;
const MATCHES = 20;
/** Cloudflare queues a request's further subrequests while this many wait for an answer. workerd alone does not. */
const CLOUDFLARE_CONNECTIONS = 6;

const MESSAGES = `
  CREATE TABLE messages AS
  SELECT id, 'About my order ' || id || ': ' || CASE id % ${ROWS / MATCHES} WHEN 0 THEN 'please send a refund.' ELSE 'when does it ship?' END AS text
  FROM generate_series(1, ${ROWS}) id`;

export const run = (): Promise<void> =>
  onRealPostgres(async (cleanup) => {
    const config = `tables: { public.messages: { read: signed-in } }\n${AMPLE_QUOTAS}`;
    const env = { ASKGATE_SEMANTIC: "1", ASKGATE_EMBED_MODEL: "none" };
    const gate = await startDistantGate({ sql: MESSAGES, config, env }, cleanup);
    const { provider } = gate;
    const askgate = gate.caller(await gate.key({ principal: "bench:speed" }));
    const schemagate = await startSchemagate(await distantDataUrl(gate, cleanup), { provider }, cleanup);

    const filter = async (caller: Caller, round: number, atOnce = ROWS): Promise<void> => {
      provider.onChat = slowModel(atOnce);
      const query = { sql: "SELECT id, text FROM messages ORDER BY id", column: "text", max_rows: ROWS };
      const result = await caller.call("semantic_query", { ...query, criterion: `Wants money back (${round})` });
      if (result.judged !== ROWS || result.row_count !== MATCHES) throw new Error(`Wrong: ${JSON.stringify(result)}`);
    };
    const contenders = {
      schemagate: (round: number) => filter(schemagate, round),
      askgate: (round: number) => filter(askgate, round),
      "askgate, six calls at once": (round: number) => filter(askgate, -1 - round, CLOUDFLARE_CONNECTIONS),
      "askgate, asked the same again": () => filter(askgate, 0),
    };
    const times = await race(contenders, ROUNDS);
    printHead(`${ROWS} rows, ${CALL_MS} ms a model call`, "p50 / p95 (ms)", "Times faster than schemagate");
    for (const [name, own] of Object.entries(times)) {
      printRow(name, showTimes(own), (times.schemagate.p50 / own.p50).toFixed(1));
    }
  });

function slowModel(atOnce: number): (request: ChatRequest) => Promise<string | object> {
  const answered: Promise<unknown>[] = [];
  return (request) => {
    const turn = Promise.resolve(answered[answered.length - atOnce]).then(() => sleep(CALL_MS, answer(request)));
    answered.push(turn);
    return turn;
  };
}

/** askgate sends JSON and wants JSON. schemagate sends numbered lines, and wants the numbers of those that match. */
function answer({ messages, response_format }: ChatRequest): string | object {
  const prompt = messages.at(-1)?.content ?? "";
  if (!response_format) return prompt.match(/^\d+(?=\. .*refund)/gm)?.join(", ") ?? "NONE";
  const { rows }: { rows: { id: string; text: string }[] } = JSON.parse(prompt);
  return { answers: rows.map(({ id, text }) => ({ id, match: text.includes("refund"), quote: null })) };
}
