import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { GateError } from "../../../shared/core/errors.ts";
import { randomFrom } from "../../../shared/core/random.ts";
import { createChat } from "../../../shared/models/chat.ts";
import type { Meter } from "../../../shared/models/provider.ts";
import { findThemes } from "../../../shared/tables/semantic/themes/find-themes.ts";
import { namingTokens } from "../../../shared/tables/semantic/themes/names.ts";
import { corpusOf } from "../../support/corpus.ts";
import { bagOfWords, type ScriptedProvider, startScriptedProvider } from "../../support/scripted-provider.ts";

const byWords = (texts: string[]) => corpusOf(texts, (place) => Float32Array.from(bagOfWords(texts[place] ?? "")));

const SUBJECTS = ["The deliveries are arriving late", "I want my invoices refunded", "Its batteries keep dying"];
const TICKETS = Array.from({ length: 60 }, (_, place) => `${SUBJECTS[place % 3]} ${place}`);

/** Text `n` is of theme `n % themes`. */
function planted(size: number, themes: number, dimensions: number, text = "text") {
  const noise = (seed: number) => {
    const random = randomFrom(seed);
    return new Float32Array(dimensions).map(() => random() - 0.5);
  };
  const centres = Array.from({ length: themes }, (_, theme) => noise(-1 - theme));
  return corpusOf(Array(size).fill(text), (place) => {
    const vector = noise(place).map((value, at) => 0.7 * value + centres[place % themes][at]);
    const length = Math.hypot(...vector);
    return vector.map((value) => value / length);
  });
}

it.each([
  [5_000, 30, 384],
  [300, 7, 3_072],
  [50, 5, 70],
])("finds the themes planted in %i texts, %i of them in %i dimensions", async (size, k, dimensions) => {
  const corpus = planted(size, k, dimensions);
  const read: number[] = [];
  const vectors = (places: number[]) => {
    read.push(places.length);
    return corpus.vectors(places);
  };
  const { names, themeOf } = await findThemes({ ...corpus, vectors }, k, null);
  expect([new Set(names).size, new Set(themeOf).size]).toEqual([k, k]);
  expect(themeOf).toEqual(themeOf.map((_, place) => themeOf[place % k]));
  expect(Math.max(...read)).toBeLessThanOrEqual(500);
});

it("gives the same themes again, even where there are none to find", async () => {
  const corpus = planted(300, 300, 384);
  expect(await findThemes(corpus, 9, null)).toEqual(await findThemes(corpus, 9, null));
});

it.each([
  [[], 3, []],
  [["Broken lamp"], 200, ["broken, lamp"]],
  [["Broken lamp", "broken LAMP", "Late parcel"], 5, ["broken, lamp", "late, parcel"]],
  [["12", "it is"], 2, ["other", "other (2)"]],
  [["The lamps", "Lamps broke", "A lamp"], 1, ["lamps, broke"]],
])("names %j, at k = %i, %j", async (texts, k, expected) => {
  const { names, themeOf } = await findThemes(byWords(texts), k, null);
  expect(names.toSorted()).toEqual(expected);
  expect([themeOf.length, new Set(themeOf).size]).toEqual([texts.length, expected.length]);
});

describe("with a chat model", () => {
  let provider: ScriptedProvider;
  let reserved = 0;
  const meter: Meter = {
    spend(estimate, call) {
      reserved += estimate;
      return call();
    },
  };
  const chat = (paying = meter) => createChat(provider, "namer", paying);
  const nameBy = (name: (text: string) => unknown) => {
    provider.onChat = ({ messages }) => ({
      answers: JSON.parse(messages[1].content).rows.map(({ id, text }) => ({ id, name: name(text) })),
    });
  };
  async function namesOfSubjects() {
    const { names, themeOf } = await findThemes(byWords(TICKETS), 3, chat());
    return SUBJECTS.map((_, place) => names[themeOf[place]]);
  }
  beforeAll(async () => {
    provider = await startScriptedProvider();
  });
  beforeEach(() => provider.reset());
  afterAll(() => provider.stop());

  it("takes its names in one request, and keywords where it gives none", async () => {
    nameBy((text) => (text.includes("late") ? " Late\ndelivery\u0000" : text.includes("invoices") ? null : 7));
    expect(await namesOfSubjects()).toEqual(["Late delivery", "want, invoices, refunded", "batteries, keep, dying"]);
    expect(provider.requests).toHaveLength(1);
    expect(provider.requests[0].body.messages[0].content).not.toContain("deliveries");
  });

  it("makes its names short and distinct", async () => {
    nameBy(() => "Complaint ".repeat(50));
    const names = await namesOfSubjects();
    expect(new Set(names).size).toBe(3);
    for (const name of names) expect(name).toMatch(/^Complaint.{0,75}$/);
  });

  it("uses keywords when the provider fails", async () => {
    provider.failNext(Infinity, 401);
    expect((await namesOfSubjects())[0]).toBe("deliveries, arriving, late");
  });

  it("lets a spent quota through", async () => {
    const spent = { spend: () => Promise.reject(new GateError("quota_exceeded", "Spent.")) };
    await expect(findThemes(byWords(TICKETS), 3, chat(spent))).rejects.toMatchObject({ code: "quota_exceeded" });
  });

  it.each([1, 20, 200])("names %i themes of long texts in few requests, within the estimate", async (k) => {
    nameBy(() => "A name");
    reserved = 0;
    await findThemes(planted(6 * k, k, 64, "many long words ".repeat(700)), k, chat());
    expect(provider.requests.length).toBeLessThanOrEqual(13);
    expect(namingTokens(k) / reserved).toSatisfy((ratio: number) => ratio >= 1 && ratio < 1.5);
  });
});
