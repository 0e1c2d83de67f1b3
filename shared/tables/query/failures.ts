import type { Caller } from "../../access/caller.ts";
import { GateError } from "../../core/errors.ts";
import { LIMITS } from "../../core/limits.ts";
import { log } from "../../core/log.ts";
import { shortened } from "../../core/size.ts";
import type { Statement } from "../../db/database.ts";
import { databaseOutage, postgresError } from "../../db/failures.ts";
import { QUERY_CANCELED } from "../batch.ts";
import type { Plan } from "../guard/plan.ts";
import { columnHint } from "../guard/resolve.ts";
import { type Source, textOf } from "../sql/source.ts";

const MAX_MESSAGE_LENGTH = 1_000;

/** Out of memory or temporary space. */
const TOO_BIG = new Set(["53200", "53400"]);

/** Postgres's error about a planned read, as its caller may see it. */
export function queryFailure(error: unknown, plan: Plan, source: Source): unknown {
  const cause = postgresError(error);
  const sqlstate = cause?.code ?? "";
  if (TOO_BIG.has(sqlstate)) return new GateError("too_large", "The query needs too much memory. Make it smaller.");
  const outage = databaseOutage(error, "data database");
  if (outage || !cause) return outage ?? error;

  if (sqlstate === QUERY_CANCELED || sqlstate === "55P03") {
    const limit = LIMITS.sqlMilliseconds / 1000;
    return new GateError("timeout", `The query ran into its time limit of ${limit} s. Filter earlier, or join less.`);
  }
  if (sqlstate === "25006") return new GateError("refused", "This query would write. Send one that only reads.");

  // These would tell a name that exists but is closed from one that does not, or name what a view is made of.
  const looksUpName = sqlstate === "42704" && /get_ts_|regconfigin|regdictionaryin/.test(cause.routine ?? "");
  if (sqlstate === "42501" || sqlstate === "3F000" || looksUpName) {
    log("warn", "query_denied", { sqlstate });
    return new GateError("not_found", "Something that this query needs does not exist, or is not open to you.");
  }

  const position = cause.position ? source.positionIn(plan.pieces, Number(cause.position)) : undefined;
  const inProjection = position === undefined && Number(cause.position) > 0 && plan.projections.length > 0;
  if (inProjection) return ruleFailure(sqlstate);
  const hint =
    [cause.detail, cause.hint].filter(Boolean).join(" ") ||
    (sqlstate === "42703" ? columnHint(cause.message, plan.references) : "");
  return new GateError("sql_error", shortened(cause.message, MAX_MESSAGE_LENGTH), {
    sqlstate,
    position,
    hint: shortened(hint, MAX_MESSAGE_LENGTH) || undefined,
  });
}

/** For a query that Postgres takes as it was written, but not as it was rewritten. */
export function cannotBeStaged(error: unknown): GateError {
  const message =
    "This query's ai_ calls cannot be staged where they stand. Compute them in a WITH query, and select from that.";
  return new GateError("refused", message, { sqlstate: postgresError(error)?.code });
}

/** The error itself could quote the rule, or a row that it hides. */
function ruleFailure(sqlstate: string | undefined): GateError {
  log("error", "row_rule_failed", { sqlstate });
  return new GateError("disabled", "A table in this query cannot be read, because its rule fails. Tell the operator.");
}

/**
 * An error without a position does not say whose expression raised it, and a rule's could quote a hidden row.
 * This runs the rules alone: if they pass, the error was the caller's own.
 */
export async function checkRules(
  { projections }: Plan,
  { principal }: Caller,
  run: (statements: Statement[]) => Promise<unknown>,
): Promise<void> {
  const checks = projections
    .filter(({ reference }) => reference.table.limits.fenced)
    .map(({ query, usesPrincipal }) => ({
      sql: `SELECT count(*) FROM (${textOf(query)}) visible`,
      params: usesPrincipal ? [principal] : [],
    }));
  if (checks.length === 0) return;
  const message = "The query failed on a row, as a bad cast or a division by zero would. Filter by a key to see why.";
  const unattributed = new GateError("sql_error", message, { sqlstate: "22000" });
  // A second sample would hold other rows, and so prove nothing.
  if (projections.some(({ reference }) => reference.sample)) throw unattributed;
  await run(checks).catch((error: unknown) => {
    const sqlstate = postgresError(error)?.code;
    throw (
      databaseOutage(error, "data database") ?? (sqlstate === QUERY_CANCELED ? unattributed : ruleFailure(sqlstate))
    );
  });
}
