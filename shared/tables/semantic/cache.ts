import { type SQL, sql } from "drizzle-orm";
import type { PgTable } from "drizzle-orm/pg-core";
import { sha256 } from "../../core/crypto.ts";
import { log } from "../../core/log.ts";
import { query, type Store, textArray, transact } from "../../db/database.ts";
import { postgresError } from "../../db/failures.ts";
import { verdicts } from "../../db/schema/tables.ts";
import { inBatches } from "../../models/batches.ts";
import type { Question } from "../../models/tasks.ts";

const MAX_SWEPT = 1_000;
const READ_AT_ONCE = 10_000;

export const expiry: SQL = sql`now() + interval '24 hours'`;

export function sweep(table: PgTable): SQL {
  return sql`DELETE FROM ${table} WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM ${table} WHERE expires_at <= now() LIMIT ${MAX_SWEPT} FOR UPDATE SKIP LOCKED))`;
}

export function inChunks<Item>(items: Item[], size: number): Item[][] {
  return inBatches(items, { rows: size, tokens: Infinity }, () => 0);
}

/** A digest is the hash of a JSON list: the model, the task, the question and the text. This is all before the text. */
export function digestPrefix(model: string, task: string, question: unknown): string {
  return `${JSON.stringify([model, task, question]).slice(0, -1)},`;
}

export function digestPrefixOf(model: string, question: Question): string {
  if (question.task === "classify") return digestPrefix(model, question.task, question.labels);
  if (question.task !== "extract") return digestPrefix(model, question.task, question.criterion);
  return digestPrefix(model, question.type ?? question.task, question.question);
}

export function digestOf(prefix: string, text: string): Promise<string> {
  return sha256(`${prefix}${JSON.stringify(text)}]`);
}

/** One principal's verdicts, by digest. A digest is made from the text, so the cache can only repeat what was shown. */
export interface VerdictCache {
  read<Stored>(digests: string[]): Promise<Map<string, Stored>>;
  write(fresh: [digest: string, verdict: object][]): Promise<void>;
}

/** Anonymous callers cannot be told apart, so a hit would tell one what another has asked. */
const NO_CACHE: VerdictCache = { read: async () => new Map(), write: async () => {} };

export function verdictCache(store: Store, principal: string | null): VerdictCache {
  if (principal === null) return NO_CACHE;
  return {
    async read<Stored>(digests: string[]) {
      const found = new Map<string, Stored>();
      for (const some of inChunks(digests, READ_AT_ONCE)) {
        const rows = await query<{ digest: string; verdict: Stored }>(
          store,
          sql`SELECT digest, verdict FROM ${verdicts}
              WHERE principal = ${principal} AND digest = ANY (${textArray(some)}) AND expires_at > now()`,
        );
        for (const { digest, verdict } of rows) found.set(digest, verdict);
      }
      return found;
    },
    async write(given) {
      const fresh = new Map(given);
      if (fresh.size === 0) return;
      const values = [...fresh.values()].map((verdict) => JSON.stringify(verdict));
      await transact(store, [
        // In order of digest, so that two calls at once cannot deadlock.
        sql`INSERT INTO ${verdicts} (principal, digest, verdict, expires_at)
            SELECT ${principal}, digest, verdict::json, ${expiry}
            FROM unnest(${textArray([...fresh.keys()])}, ${textArray(values)}) AS fresh (digest, verdict) ORDER BY digest
            ON CONFLICT (principal, digest) DO UPDATE SET verdict = excluded.verdict, expires_at = excluded.expires_at`,
        sweep(verdicts),
        // The verdicts are paid for, so the caller gets them all the same.
      ]).catch((error: unknown) => log("error", "verdicts_not_kept", { sqlstate: postgresError(error)?.code }));
    },
  };
}
