import type { Embedder } from "../../../models/embedder.ts";
import { estimateTokens } from "../../../models/provider.ts";
import { keyOf, type TextEntry } from "../../staging/texts.ts";
import { topicOf } from "../cache.ts";
import { findThemes } from "../themes/find-themes.ts";
import { namingTokens } from "../themes/names.ts";
import { type Answerer, type SemanticJob, tokensOf, type Values } from "./answerer.ts";
import { corpusOf, embedEntries, inKeyOrder, storedVector, unembedded, vectorOf } from "./embedding.ts";

export function similarityAnswerer(job: SemanticJob, embedder: Embedder, operator: number, query: string): Answerer {
  async function similarities(entries: TextEntry[], vector: Float32Array): Promise<Values> {
    const scores = await job.vectors.scores(
      entries.map(({ key }) => key),
      vector,
    );
    return new Map([...scores].map(([key, score]) => [key, Math.fround(Math.min(1, Math.max(-1, score)))]));
  }
  return {
    async recall(entries) {
      const vector = await storedVector(job, query);
      const known: Values = vector ? await similarities(entries, vector) : new Map();
      const unseen = await unembedded(
        job,
        entries.filter(({ key }) => !known.has(key)),
      );
      return { known, unseen, tokens: tokensOf(unseen) + (vector ? 0 : estimateTokens(query)) };
    },
    async answer(entries, pages, values) {
      const vector = await vectorOf(job, embedder, query);
      const { embedded, failed } = await embedEntries(job, embedder, entries, pages, () =>
        job.ledger.noteJudged(operator),
      );
      for (const [key, value] of await similarities(embedded, vector)) values.set(key, value);
      for (const key of failed) values.set(key, undefined);
    },
  };
}

/** A theme for each text, in key order. One that could not be embedded has -1. */
interface StoredThemes {
  names: string[];
  themes: number[];
}

export function clusterAnswerer(job: SemanticJob, embedder: Embedder, operator: number, k: number): Answerer {
  const { chat, cache, ledger } = job;
  const topic = topicOf(`${chat?.model} ${embedder.model}`, { k });
  const keyOfAll = (sorted: TextEntry[]): Promise<string> => keyOf(sorted.map(({ key }) => key).join());
  const valuesOf = (sorted: TextEntry[], { names, themes }: StoredThemes): Values =>
    new Map(sorted.map(({ key }, place) => [key, names[themes[place] ?? -1]]));
  return {
    takesAll: true,
    startsOver: true,
    async recall(entries) {
      const sorted = inKeyOrder(entries);
      const [stored] = (await cache.read<StoredThemes>(topic, [await keyOfAll(sorted)])).values();
      if (stored) return { known: valuesOf(sorted, stored), unseen: [], tokens: 0 };
      const unseen = await unembedded(job, entries);
      return {
        known: new Map(),
        unseen,
        tokens: tokensOf(unseen) + (chat ? namingTokens(Math.min(k, entries.length)) : 0),
      };
    },
    async answer(entries, pages, values) {
      const sorted = inKeyOrder(entries);
      const { embedded } = await embedEntries(job, embedder, sorted, pages, () => ledger.noteJudged(operator));
      const { names, themeOf } = await findThemes(corpusOf(job, embedded, pages), k, chat);
      const byKey = new Map(embedded.map(({ key }, place) => [key, themeOf[place]]));
      const found = { names, themes: sorted.map(({ key }) => byKey.get(key) ?? -1) };
      await cache.write([[topic, await keyOfAll(sorted), found]]);
      for (const [key, value] of valuesOf(sorted, found)) values.set(key, value);
    },
  };
}
