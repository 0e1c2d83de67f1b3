import pMap from "p-map";
import type { Caller } from "../../access/caller.ts";
import { log } from "../../core/log.ts";
import type { Database, Statement } from "../../db/database.ts";
import { databaseOutage, postgresError } from "../../db/failures.ts";
import { runAs } from "../batch.ts";
import { catalogCheck } from "../catalog/fingerprint.ts";
import { type Policy, relatedTo } from "../rules/policy.ts";

const STATEMENT_MS = 1_500;
/** No further table is begun this long after the first. */
const BATCH_MS = 4_000;
const PARALLEL_RETRIES = 4;

/** With the last three, a table's first rows are the same whichever columns are read, and whoever else is scanning. */
const SETTINGS = `SELECT set_config('statement_timeout', '${STATEMENT_MS}', true),
  set_config('synchronize_seqscans', 'off', true), set_config('enable_indexonlyscan', 'off', true),
  set_config('max_parallel_workers_per_gather', '0', true)`;

/** Whose reads these are, and under which rules. */
export interface Reader {
  data: Database;
  policy: Policy;
  caller: Pick<Caller, "principal" | "roles">;
}

/** A statement that gives one row, or none once its batch has taken too long. */
export interface Read extends Statement {
  /** The keys of the tables that it reads. */
  tables: string[];
}

/** For a read's WHERE. Postgres tests it before anything else. */
export const IN_TIME = `statement_timestamp() < transaction_timestamp() + interval '${BATCH_MS} ms'`;

/** `unknown` is for what is not the read's own fault: an outage, a change of schema, or a lack of time. */
export type Outcome = unknown[] | "failed" | "unknown";

/**
 * Runs reads that a call can do without, in one wait. If one fails, each is tried by itself.
 * Their errors go to nobody, since one can quote a hidden row.
 */
export async function tryReads(reader: Reader, reads: Read[], deadline = Date.now() + BATCH_MS): Promise<Outcome[]> {
  if (reads.length === 0) return [];
  const { data, policy, caller } = reader;
  const keys = reads.flatMap(({ tables }) => tables);
  const check = catalogCheck(policy.catalog, relatedTo(keys, policy));
  try {
    // The check is last, when the reads' locks keep their tables from changing.
    const results = await runAs(data, caller, policy.catalog.searchPath, [{ sql: SETTINGS }, ...reads, check]);
    const isCurrent = results.at(-1)?.rows[0]?.[0] === check.expected;
    return reads.map((_, at) => (isCurrent && results[at + 1]?.rows[0]) || "unknown");
  } catch (error) {
    const cause = postgresError(error);
    if (!cause) throw error;
    if (databaseOutage(error, "data database")) return reads.map(() => "unknown");
    if (reads.length === 1) {
      log("warn", "values_not_read", { sqlstate: cause.code });
      return ["failed"];
    }
    const alone = async (read: Read): Promise<Outcome> =>
      (Date.now() < deadline && (await tryReads(reader, [read]))[0]) || "unknown";
    return pMap(reads, alone, { concurrency: PARALLEL_RETRIES });
  }
}
