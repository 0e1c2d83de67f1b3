import { sha256 } from "../../../core/crypto.ts";
import type { Embedder } from "../../../models/embedder.ts";
import { estimateTokens } from "../../../models/provider.ts";
import type { Value } from "../../query/rows.ts";
import type { TextEntry } from "../../staging/texts.ts";
import { findThemes } from "../themes/find-themes.ts";
import { namingTokens } from "../themes/names.ts";
import { type Answerer, type SemanticJob, tokensOf } from "./answerer.ts";
import { corpusOf, embedEntries, inKeyOrder, storedVector, unembedded, vectorOf } from "./embedding.ts";

type Values = Map<string, Value | undefined>;

export function similarityAnswerer(job: SemanticJob, embedder: Embedder, operator: number, query: string): Answerer {
  async function similarities(entries: TextEntry[], vector: Float32Array): Promise<Values> {
    const scores = await job.vectors.scores(
      entries.map(({ key }) => key),
      vector,
    );
    return new Map([...scores].map(([key, score]) => [key, Math.fround(Math.min(1, Math.max(-1, score)))]));
  }
  return {
    digestPrefix: "",
    async recall(entries) {
      const vector = await storedVector(job, query);
      const known: Values = vector ? await similarities(entries, vector) : new Map();
      const unseen = await unembedded(
        job,
        entries.filter(({ key }) => !known.has(key)),
      );
      return { known, unseen, tokens: tokensOf(unseen) + (vector ? 0 : estimateTokens(query)) };
    },
    async answer(entries, pages) {
      const vector = await vectorOf(job, embedder, query);
      const { embedded, failed } = await embedEntries(job, embedder, entries, pages, () =>
        job.ledger.noteJudged(operator),
      );
      const values = await similarities(embedded, vector);
      for (const key of failed) values.set(key, undefined);
      return values;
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
  const digestOf = (sorted: TextEntry[]): Promise<string> =>
    sha256(JSON.stringify([embedder.model, chat?.model, "cluster", k, sorted.map(({ key }) => key)]));
  const valuesOf = (sorted: TextEntry[], { names, themes }: StoredThemes): Values =>
    new Map(sorted.map(({ key }, place) => [key, names[themes[place] ?? -1]]));
  return {
    digestPrefix: "",
    needsAll: true,
    async recall(entries) {
      const sorted = inKeyOrder(entries);
      const [stored] = (await cache.read<StoredThemes>([await digestOf(sorted)])).values();
      if (stored) return { known: valuesOf(sorted, stored), unseen: [], tokens: 0 };
      const unseen = await unembedded(job, entries);
      return {
        known: new Map(),
        unseen,
        tokens: tokensOf(unseen) + (chat ? namingTokens(Math.min(k, entries.length)) : 0),
      };
    },
    async answer(entries, pages) {
      const sorted = inKeyOrder(entries);
      const { embedded } = await embedEntries(job, embedder, sorted, pages, () => ledger.noteJudged(operator));
      const { names, themeOf } = await findThemes(corpusOf(job, embedded, pages), k, chat);
      const byKey = new Map(embedded.map(({ key }, place) => [key, themeOf[place]]));
      const found = { names, themes: sorted.map(({ key }) => byKey.get(key) ?? -1) };
      await cache.write([[await digestOf(sorted), found]]);
      return valuesOf(sorted, found);
    },
  };
}
