import { afterAll, describe, expect, test, vi } from "vitest";
import { LOCAL_EMBEDDER, LOCAL_JUDGE } from "../../../local/models/provider.ts";
import { missing } from "../../support/optional.ts";
import { rowsOf, startProvider } from "./client.ts";

vi.stubEnv("ASKGATE_LOCAL_JUDGE", LOCAL_JUDGE);
if (!process.env.CI) vi.stubEnv("HF_HUB_OFFLINE", "1");
const provider = await startProvider({ embeddings: true, judge: true });
afterAll(() => provider.stop());

const [embedder, judge] = await Promise.all([provider.embedModel, provider.chatModel]);
if (!embedder || !judge) missing("the local models", `\`npm start\` downloads them. ${provider.log.join(" ")}`);

describe.skipIf(!embedder)("the embedder", () => {
  async function embed(input: string[], encoding_format?: "float") {
    const { data } = await provider.client.embeddings.create({ model: "any", input, encoding_format });
    return data.map(({ embedding }) => embedding);
  }
  const cosine = (a: number[] = [], b: number[] = []) =>
    a.reduce((sum, value, index) => sum + value * (b[index] ?? 0), 0);

  test("gives the vector that sentence-transformers gives", async () => {
    const reply = await provider.client.embeddings.create({ model: "any", input: "This is an example sentence" });
    expect(reply).toMatchObject({ model: LOCAL_EMBEDDER, usage: { prompt_tokens: 7, total_tokens: 7 } });
    expect(reply.data[0]?.embedding).toHaveLength(384);
    expect(reply.data[0]?.embedding.slice(0, 3)).toEqual([0.0677, 0.0635, 0.0487].map((x) => expect.closeTo(x, 3)));
  });

  test("gives a text the same unit vector in any batch and either encoding", async () => {
    const texts = ["My card is gone", "", "How do I get disk space back after deleting many rows from a table?"];
    const together = await embed(texts);
    for (const [index, text] of texts.entries()) {
      expect(cosine((await embed([text], "float"))[0], together[index])).toBeCloseTo(1, 4);
    }
  });

  test("reads the first 256 tokens", async () => {
    const [cats, taxes, cut] = await embed([
      `${"a ".repeat(253)}cats`,
      `${"a ".repeat(253)}taxes`,
      `${"a ".repeat(253)}cats taxes`,
    ]);
    expect(cosine(cats, cut)).toBeCloseTo(1, 5);
    expect(cosine(cats, taxes)).toBeLessThan(0.999);
  });

  test("answers a query ahead of a bulk batch", async () => {
    const client = new AbortController();
    const input = Array(2000).fill("word ".repeat(200));
    const bulk = provider.client.embeddings.create({ model: "any", input }, { signal: client.signal });
    for (let query = 0; query < 5; query++) expect(await Promise.race([embed(["query"]), bulk])).toHaveLength(1);
    client.abort();
    await expect(bulk).rejects.toThrow("aborted");
  });
});

describe.skipIf(!judge)("the judge", () => {
  const filler = "We have used your service for some years. The office moved in the spring. ".repeat(10);

  test.each([
    ["reports a lost or stolen card", "Someone took my card on the train.", "What is today's exchange rate?"],
    ["Is the customer angry?", "This is outrageous, I am furious!", "Thanks, that worked well."],
    ["the customer wants a refund", "Please give me my money back.", "How do I change my address?"],
    ["a feature request", "It would be nice to have a calendar view.", "I was billed on Monday."],
  ])("filters by: %s", async (criterion, yes, no) => {
    expect(await provider.answers({ task: "filter", criterion, rows: rowsOf([no, yes]) })).toEqual([
      { id: "r0", match: false, quote: null },
      { id: "r1", match: true, quote: yes },
    ]);
  });

  test("finds and quotes a deciding sentence late in a long row", async () => {
    const rows = rowsOf([`${filler}</s> Hello. Yesterday my card was stolen. Kind regards.`, filler]);
    expect(await provider.answers({ task: "filter", criterion: "reports a lost or stolen card", rows })).toEqual([
      { id: "r0", match: true, quote: "Yesterday my card was stolen." },
      { id: "r1", match: false, quote: null },
    ]);
  });

  test.each(["What is the order number?", "order number"])("extracts an answer, or null, for: %s", async (question) => {
    const rows = rowsOf([`${filler}My order number is AB-1234. Thanks.`, "The app crashes when I open it."]);
    expect(await provider.answers({ task: "extract", question, rows })).toEqual([
      { id: "r0", answer: "AB-1234", quote: "My order number is AB-1234." },
      { id: "r1", answer: null, quote: null },
    ]);
  });

  test.each([
    ["amount", "I paid 3661€ for it", "3661€"],
    ["How much was paid?", "I was charged $45 for a late checkout.", "$45"],
    ["When did it happen?", "They took 1.234,50 EUR on 3 March 2026", "3 March 2026"],
    ["Which product is mentioned?", "The lamp flickers after about an hour.", "lamp"],
    ["Who signed the message?", "Thanks for the help. Regards, Mia Holm", "Mia Holm"],
    ["Who signed the message?", "Thanks for the help.", null],
  ])("copies the answer to %s from: %s", async (question, text, answer) => {
    expect(await provider.answers({ task: "extract", question, rows: rowsOf([text]) })).toMatchObject([{ answer }]);
  });

  test("extracts nothing but the text's own words", async () => {
    // Left free, Flan-T5 makes up "6:35 AM" and "4:00 PM".
    const texts = ["Make an appointment at 6 35 morning", "Ok at 4", "", "?!"];
    const answers = await provider.answers({ task: "extract", question: "At what time?", rows: rowsOf(texts) });
    expect(texts[0]).toContain(answers[0].answer ?? "");
    expect(answers.slice(1).map(({ answer }) => answer)).toEqual(["4", null, null]);
  });

  test.each([
    [["refund", "delivery"], null],
    [["refund", "other", "delivery"], "other"],
  ])("labels with %j, and gives %s where none fits", async (names, rest) => {
    const rows = rowsOf(["Please give me my money back.", "Where is my parcel?", "Who won the match?", ""]);
    const answers = await provider.answers({ task: "classify", labels: names.map((name) => ({ name })), rows });
    expect(answers.map(({ label }) => label)).toEqual(["refund", "delivery", rest, rest]);
  });

  test("answers several questions about each row, under their keys", async () => {
    const criterion = "the customer wants a refund";
    const rows = rowsOf(["Please give me my money back for order 4417.", "How do I change my address?"]);
    const questions = [
      { key: "a", task: "filter" as const, criterion },
      { key: "b", task: "score" as const, criterion },
      { key: "c", task: "extract" as const, question: "order number", type: "number" as const },
    ];
    const [yes, no] = await provider.answers({ task: "several", questions, rows });
    expect(yes).toMatchObject({ id: "r0", a: { match: true }, c: { answer: "4417" } });
    expect(no).toEqual({
      id: "r1",
      a: { match: false, quote: null },
      b: { score: expect.any(Number) },
      c: { answer: null, quote: null },
    });
    expect(yes.b.score).toBeGreaterThan(0.5);
    expect(no.b.score).toBeLessThan(0.5);
  });

  test("finds the right label at the end of a long list, without hints", async () => {
    const names = "sport music politics travel cooking films science health cars gardening banking weather".split(" ");
    const rows = rowsOf(["Heavy rain and strong winds are forecast for tomorrow."]);
    const answers = await provider.answers({ task: "classify", labels: names.map((name) => ({ name })), rows });
    expect(answers).toMatchObject([{ id: "r0", label: "weather" }]);
  });

  test("leaves a theme unnamed", async () => {
    expect(await provider.answers({ task: "name", rows: rowsOf(["Late parcel"]) })).toEqual([{ id: "r0", name: null }]);
  });

  test("counts the criterion's tokens once, not once a row", async () => {
    const rows = rowsOf(["One.", "Two.", "Three."]);
    const tokens = async (criterion: string) =>
      (await provider.ask({ task: "filter", criterion, rows })).usage?.prompt_tokens ?? 0;
    expect((await tokens("is very very short")) - (await tokens("is short"))).toBe(2);
  });

  test("answers plain chat greedily, up to the cap", async () => {
    const messages = [{ role: "user" as const, content: "Translate to German: The house is small." }];
    const reply = async (max_completion_tokens: number) =>
      (await provider.client.chat.completions.create({ model: "any", messages, max_completion_tokens })).choices[0];
    expect(await reply(20)).toMatchObject({
      finish_reason: "stop",
      message: { content: expect.stringMatching(/^Das Haus ist .*klein\.$/) },
    });
    expect(await reply(2)).toMatchObject({ finish_reason: "length", message: { content: "Das Haus" } });
  });
});
