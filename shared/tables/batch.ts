import type { Caller } from "../access/caller.ts";
import { LIMITS } from "../core/limits.ts";
import type { Database, Result, Statement } from "../db/database.ts";
import { quoteIdentifier } from "./names.ts";

/** The SQLSTATE of a statement that ran into its time limit. */
export const QUERY_CANCELED = "57014";

/**
 * The settings last for the transaction. They fix how SQL is read and values are written, whatever the login's defaults.
 * The seed is the session's, where a staged query leaves a fixed one.
 */
const SETTINGS = `SELECT set_config('statement_timeout', $1, true), set_config('search_path', $2, true),
  set_config('askgate.principal', $3, true), set_config('askgate.roles', $4, true),
  set_config('standard_conforming_strings', 'on', true), set_config('TimeZone', 'UTC', true),
  set_config('DateStyle', 'ISO', true), set_config('IntervalStyle', 'postgres', true),
  set_config('extra_float_digits', '1', true), set_config('bytea_output', 'hex', true), set_config('jit', 'off', true),
  setseed($5)::text`;

/** Runs the statements in one read-only transaction, under the time limit, with the caller published to Postgres. */
export async function runAs(
  data: Database,
  { principal, roles }: Pick<Caller, "principal" | "roles">,
  searchPath: string[],
  statements: Statement[],
): Promise<Result[]> {
  const path = ["pg_catalog", ...searchPath, "pg_temp"].map(quoteIdentifier).join(", ");
  const settings = {
    sql: SETTINGS,
    params: [LIMITS.sqlMilliseconds, path, principal ?? "", roles.join(","), Math.random()],
  };
  const [, ...results] = await data.batch([settings, ...statements], { readOnly: true });
  return results;
}
