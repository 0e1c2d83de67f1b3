import pMap from "p-map";
import type { Caller } from "../../access/caller.ts";
import type { Finding } from "../../config/schema.ts";
import { GateError } from "../../core/errors.ts";
import type { Database } from "../../db/database.ts";
import { databaseOutage, postgresError } from "../../db/failures.ts";
import { runAs } from "../batch.ts";
import { planRead } from "../guard/plan.ts";
import { ownersOf, type Reference } from "../guard/resolve.ts";
import type { Policy, QueryNeeds } from "../rules/policy.ts";
import { textOf } from "../sql/source.ts";
import { type Survey, surveyRead } from "../sql/survey.ts";
import { columnName, partsOf } from "../sql/tree.ts";
import type { Read } from "../values/reads.ts";
import { ADMIN } from "../visible.ts";

const PARALLEL_RETRIES = 4;

/** A read that has Postgres check the query for this caller, without running it. Throws where the guard refuses. */
export async function trialOf(sql: string, policy: Policy, caller: Caller): Promise<Read & { needs: QueryNeeds }> {
  const read = await surveyRead(sql);
  const { pieces, name, projections, references } = planRead(read, policy, caller, { keepFences: true });
  return {
    sql: `${textOf(pieces)} SELECT count(*) FROM (TABLE ${name} OFFSET 0) shape WHERE false`,
    params: projections.some(({ usesPrincipal }) => usesPrincipal) ? [caller.principal] : [],
    tables: references.map(({ table }) => table.key),
    needs: needsOf(read.survey, references),
  };
}

/** Checks the configuration's queries as an admin, and finds what each needs. */
export async function checkQueries(
  policy: Policy,
  data: Database,
): Promise<{ needs: QueryNeeds[]; problems: Finding[] }> {
  const { config, catalog } = policy;
  // The grants are made from the applied rules, so they may not be there yet.
  const relations = catalog.relations.map((relation) => ({
    ...relation,
    columns: relation.columns.map((column) => ({ ...column, denied: undefined })),
  }));
  const granted = { ...policy, catalog: { ...catalog, relations } };
  const problems: Finding[] = [];
  const reportOn =
    (at: number) =>
    (error: unknown): undefined => {
      const problem = problemIn(error);
      if (problem) problems.push({ path: ["queries", at, "sql"], message: problem });
    };
  const trials = await Promise.all(
    (config.queries ?? []).map(({ sql }, at) => trialOf(sql, granted, ADMIN).catch(reportOn(at))),
  );
  const run = async (some: typeof trials): Promise<void> => {
    const statements = some.filter((trial) => trial !== undefined);
    if (statements.length > 0) await runAs(data, ADMIN, catalog.searchPath, statements);
  };
  await run(trials).catch(() =>
    pMap(trials, (trial, at) => run([trial]).catch(reportOn(at)), { concurrency: PARALLEL_RETRIES }),
  );
  problems.sort((a, b) => Number(a.path[1]) - Number(b.path[1]));
  return { needs: trials.map((trial) => trial?.needs ?? {}), problems };
}

function problemIn(error: unknown): string | undefined {
  if (error instanceof GateError) return [error.message, error.details.hint].filter(Boolean).join(" ");
  const cause = postgresError(error);
  if (!cause || databaseOutage(error, "data database")) throw error;
  return cause.code === "42501" ? undefined : [cause.message, cause.hint].filter(Boolean).join(". ");
}

function needsOf(survey: Survey, references: Reference[]): QueryNeeds {
  const needs = new Map(references.map(({ table }) => [table.key, new Set<string>()]));
  const add = (name: string, owners: Reference[]): void => {
    for (const { table, columns } of owners) {
      const column = columns.get(name);
      if (column) needs.get(table.key)?.add(column.name);
    }
  };
  for (const found of survey.all("ColumnRef")) add(columnName(found.node).column, ownersOf(found, references));
  for (const { node } of survey.all("JoinExpr")) for (const name of partsOf(node.usingClause)) add(name, references);
  // A whole row, or a natural join, would mean something else without one of its columns.
  const isNatural = survey.all("JoinExpr").some(({ node }) => node.isNatural);
  const rows = new Set(
    survey.all("ColumnRef").flatMap(({ node }) => (node.fields?.length === 1 ? columnName(node).column : [])),
  );
  for (const reference of references) {
    const isWhole = isNatural || (rows.has(reference.name) && !reference.columns.has(reference.name));
    for (const name of isWhole ? reference.columns.keys() : []) add(name, [reference]);
  }
  for (const { node } of survey.all("A_Indirection"))
    for (const name of partsOf(node.indirection)) add(name, references);
  return Object.fromEntries([...needs].map(([key, columns]) => [key, [...columns]]));
}
