import type { Caller } from "../../access/caller.ts";
import { GateError } from "../../errors.ts";
import { databaseOutage, postgresError } from "../../store/failures.ts";
import { FINGERPRINT } from "../catalog/introspect.ts";
import { livePolicy, storedPolicy, type TableSource } from "../catalog/stored.ts";
import type { Catalog } from "../catalog/types.ts";
import type { Policy } from "../rules/policy.ts";
import { type ParsedRead, parseRead } from "../sql/parse.ts";
import { type Plan, planRead } from "../sql/plan.ts";
import { textOf } from "../sql/source.ts";
import { type Survey, survey } from "../sql/survey.ts";
import { type Viewpoint, visibleCatalog } from "../visible.ts";
import { QUERY_CANCELED, runAs, type Statement } from "./batch.ts";
import { queryFailure, ruleFailure, unattributedFailure } from "./failures.ts";
import { decodeRows, type FetchedRow, type Row, selectRows, type Window } from "./rows.ts";

export interface ReadRequest extends Viewpoint {
  sql: string;
  window: Window;
  /** Whether later pages of an ordered query may be asked for. */
  paged?: boolean;
}

export interface ReadResult {
  columns: string[];
  columnTypes: string[];
  rows: Row[];
  /** The query has rows past these. */
  hasMore: boolean;
  /** It has a top-level ORDER BY. */
  ordered: boolean;
}

const MOST_ATTEMPTS = 3;

/**
 * Runs a caller's SQL behind both walls, in one wait.
 * It is planned on the stored catalog, and neither its rows nor its error count until that is known to be current.
 */
export async function readRows(source: TableSource, caller: Caller, request: ReadRequest): Promise<ReadResult> {
  const parsed = await parseRead(request.sql);
  const read = { ...parsed, survey: survey(parsed) };
  let policy = storedPolicy(source) ?? (await livePolicy(source));
  for (let attempts = 1; attempts <= MOST_ATTEMPTS; attempts++) {
    const outcome = await attempt(source, caller, request, read, policy).catch((error: unknown) => {
      if (error instanceof GateError && !["timeout", "unavailable"].includes(error.code)) return error;
      throw error;
    });
    if (outcome !== "stale" && !(outcome instanceof GateError)) return outcome;

    const live = await livePolicy(source, policy.catalog);
    if (outcome instanceof GateError && live.catalog === policy.catalog) throw outcome;
    policy = live;
  }
  throw new GateError("unavailable", "The database's tables are being changed. Try again shortly.", { retry_after: 2 });
}

async function attempt(
  { data }: TableSource,
  caller: Caller,
  request: ReadRequest,
  read: ParsedRead & { survey: Survey },
  policy: Policy,
): Promise<ReadResult | "stale"> {
  const ordered = read.select.sortClause !== undefined;
  const plan = planRead(read, policy, visibleCatalog(policy, caller, request), {
    paged: ordered && request.paged === true,
  });
  const planned = (tail: string): Statement => ({
    sql: textOf(plan.pieces) + tail,
    params: plan.projections.some(({ usesPrincipal }) => usesPrincipal) ? [caller.principal] : [],
  });
  const run = (statements: Statement[]): ReturnType<typeof runAs> => runAs(data, caller, plan.searchPath, statements);

  const [shape, fetched, live] = await run([
    planned(`SELECT * FROM ${plan.name} LIMIT 0`),
    planned(selectRows(plan.name, request.window)),
    // Last, when the query's locks keep its tables from changing.
    { sql: `SELECT ${FINGERPRINT}` },
  ]).catch(async (error: unknown) => {
    const failure = queryFailure(error, plan, read.source);
    const checks = rulesChecks(plan, failure, caller);
    if (checks.length > 0) {
      // A second sample would hold other rows, and so prove nothing.
      if (plan.projections.some(({ reference }) => reference.sample)) throw unattributedFailure();
      await run(checks).catch((ruleError: unknown) => {
        const outage = databaseOutage(ruleError, "data database");
        if (outage) throw outage;
        const sqlstate = postgresError(ruleError)?.code;
        throw sqlstate === QUERY_CANCELED ? unattributedFailure() : ruleFailure(sqlstate);
      });
    }
    throw failure;
  });
  if (!shape || !fetched || live?.rows[0]?.[0] !== policy.catalog.fingerprint) return "stale";

  const typeOids = shape.fields.map(({ dataTypeID }) => dataTypeID);
  const rows = decodeRows(fetched.rows as FetchedRow[], typeOids);
  return {
    columns: shape.fields.map(({ name }) => name),
    columnTypes: typeOids.map((oid) => typeName(oid, policy.catalog)),
    rows,
    hasMore: fetched.rows.length > rows.length,
    ordered,
  };
}

/**
 * An error without a position does not say whose expression raised it, and a rule's could quote a hidden row.
 * These run the rules alone: if they pass, the error was the caller's own.
 */
function rulesChecks({ projections }: Plan, failure: unknown, { principal }: Caller): Statement[] {
  const isPlaced = !(failure instanceof GateError) || failure.code !== "sql_error" || failure.details.position;
  return projections
    .filter(({ reference }) => !isPlaced && reference.table.limits.fenced)
    .map(({ query, usesPrincipal }) => ({
      sql: `SELECT count(*) FROM (${textOf(query)}) visible`,
      params: usesPrincipal ? [principal] : [],
    }));
}

function typeName(oid: number, { builtinTypes, types }: Catalog): string {
  const own = types.find((type) => type.oid === oid || type.arrayOid === oid);
  // What is left is a table's row type.
  return own ? `${own.sql}${own.oid === oid ? "" : "[]"}` : (builtinTypes[oid] ?? "record");
}
