import { GateError } from "../../../core/errors.ts";
import { LIMITS } from "../../../core/limits.ts";
import { ProviderError, stopsAllCalls } from "../../../models/failures.ts";
import type { Value } from "../../query/rows.ts";
import { digestPrefix, inChunks } from "../cache.ts";
import { type Answerer, type SemanticJob, tokensOf } from "./answerer.ts";

type Stored = { label: string | null };

export async function classifierAnswerer(job: SemanticJob, operator: number, name: string): Promise<Answerer> {
  const { cache, ledger, chat, embedder } = job;
  const { version, label } = await job.labeller(name);
  return {
    digestPrefix: digestPrefix(`${chat?.model} ${embedder?.model}`, "classifier", [name, version]),
    async recall(entries) {
      const stored = await cache.read<Stored>(entries.map(({ digest }) => digest));
      const known = new Map<string, Value | undefined>();
      for (const { key, digest } of entries) {
        if (stored.has(digest) || ledger.undecided(operator).has(key)) known.set(key, stored.get(digest)?.label);
      }
      const unseen = entries.filter(({ key }) => !known.has(key));
      // Each is embedded, and the unsure ones go to the chat model with examples.
      return { known, unseen, tokens: tokensOf(unseen) * (Number(embedder !== null) + Number(chat !== null)) };
    },
    async answer(entries, pages) {
      const values = new Map<string, Value | undefined>();
      for await (const page of pages(entries)) {
        for (const some of inChunks(page, LIMITS.classifiedTexts)) {
          const outcomes = await label(some.map(({ text }) => text));
          const fresh: [string, Stored][] = [];
          for (const [index, entry] of some.entries()) {
            const outcome = outcomes[index] ?? null;
            ledger.noteSent(entry);
            if (outcome instanceof GateError) {
              if (endsWork(outcome)) continue;
              ledger.undecided(operator).add(entry.key);
              [ledger.problem, ledger.failure] = [outcome.message, outcome];
              values.set(entry.key, undefined);
            } else {
              ledger.noteJudged(operator);
              values.set(entry.key, outcome);
              fresh.push([entry.digest, { label: outcome }]);
            }
          }
          await cache.write(fresh);
          const stop = outcomes.find((outcome) => outcome instanceof GateError && endsWork(outcome));
          if (stop) throw stop;
        }
      }
      return values;
    },
  };
}

/** As against a failure that the text may have caused. */
function endsWork(failure: GateError): boolean {
  const isUnpaid = !(failure instanceof ProviderError) && failure.code !== "unavailable";
  return isUnpaid || failure.code === "timeout" || stopsAllCalls(failure);
}
