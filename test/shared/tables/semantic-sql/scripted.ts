import type { Json } from "../../../support/caller.ts";
import type { Gate } from "../../../support/gate.ts";
import type { ChatRequest } from "../../../support/scripted-provider.ts";

/* A scripted model that goes by the letter, and the same rules as plain SQL functions. */

function answerTo({ task, criterion, question, type, labels }: Json, text: string) {
  if (task === "filter") return { quote: null, match: text.includes(criterion) };
  if (task === "score") return { score: ((text.length + criterion.length) % 8) / 8 };
  if (task === "classify")
    return { label: labels.find(({ name }) => text.includes(name))?.name ?? null, confidence: 1 };
  if (task === "name") return { name: null };
  const pattern = { number: /for (\d+)/, date: /(\d{4}-\d\d-\d\d)/ }[type] ?? new RegExp(`${question} (\\w+)`);
  return { quote: null, answer: pattern.exec(text)?.[1] ?? null };
}

export const askedIn = (request: ChatRequest): Json => JSON.parse(request.messages.at(-1)?.content ?? "");

export function byTheLetter(request: ChatRequest) {
  const asked = askedIn(request);
  const answersTo = (text: string) =>
    asked.questions
      ? Object.fromEntries(asked.questions.map((one) => [one.key, answerTo(one, text)]))
      : answerTo(asked, text);
  return { answers: asked.rows.map(({ id, text }) => ({ id, ...answersTo(text) })) };
}

const FUNCTIONS = {
  "ai_filter(t text, c text) RETURNS boolean": "strpos(t, c) > 0",
  "ai_score(t text, c text) RETURNS real": "((length(btrim(t)) + length(c)) % 8 / 8.0)::real",
  "ai_classify(t text, ls text[]) RETURNS text":
    "(SELECT l FROM unnest(ls) WITH ORDINALITY u (l, n) WHERE strpos(t, l) > 0 ORDER BY n LIMIT 1)",
  "ai_extract(t text, q text) RETURNS text": "substring(t FROM q || ' (\\w+)')",
  "ai_extract_number(t text, q text) RETURNS numeric": "substring(t FROM 'for (\\d+)')::numeric",
  "ai_extract_date(t text, q text) RETURNS date": "substring(t FROM '\\d{4}-\\d\\d-\\d\\d')::date",
};

export const PLAIN_FUNCTIONS = `CREATE SCHEMA plain; ${Object.entries(FUNCTIONS)
  .map(
    ([head, body]) =>
      `CREATE FUNCTION plain.${head} LANGUAGE sql IMMUTABLE AS $$ SELECT CASE WHEN btrim(t) <> '' THEN ${body} END $$;`,
  )
  .join("\n")}`;

export const chatsOf = ({ provider }: Gate): Json[] =>
  provider.requests.filter(({ kind }) => kind === "chat").map(({ body }) => askedIn(body));

/** Every text that the chat model was sent, as often as it was. */
export const textsSent = (gate: Gate): string[] => chatsOf(gate).flatMap(({ rows }) => rows.map(({ text }) => text));

export const NO_LIMITS = {
  default: { requests_per_minute: 100_000, requests_per_day: 1_000_000, model_tokens_per_day: 100_000_000 },
  anonymous: { requests_per_minute: 100_000, model_tokens_per_day: 10_000_000 },
  total: { model_tokens_per_day: 1_000_000_000 },
};

/** As if nothing had been asked yet. */
export async function forget(gate: Gate): Promise<void> {
  await gate.store("DELETE FROM askgate.verdicts; DELETE FROM askgate.text_vectors");
  gate.provider.reset();
  gate.provider.onChat = byTheLetter;
}
