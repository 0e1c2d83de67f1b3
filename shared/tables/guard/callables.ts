import type { FuncCall, TypeName } from "libpg-query";
import type { UserType } from "../catalog/types.ts";
import { findTable, keyOf, type QualifiedName, quoteIdentifier } from "../names.ts";
import { AI_FUNCTIONS, CATALOG_TYPES, functionIsAllowed, TYPES } from "../sql/allowlist.ts";
import { nodeAs, partsOf } from "../sql/tree.ts";
import { typesWithin } from "../visible.ts";
import type { Guard } from "./guard.ts";

/** Whether a caller may run this function: it is allowed by name, or comes with an extension and only computes. */
export function mayCall(called: QualifiedName, { policy }: Guard): boolean {
  const { schema, name } = called;
  const isPure = policy.catalog.functions.some((own) => own.pure && own.schema === schema && own.name === name);
  return isPure || functionIsAllowed(called, policy.config);
}

/** Refuses every function, type and collation that is not allowed, and pins the others to the schema that was checked. */
export function checkCallables(guard: Guard): void {
  const { source, survey, policy } = guard;
  for (const { node } of survey.all("FuncCall")) if (!guard.ownCalls?.has(node)) checkFunction(node, guard);
  for (const type of survey.types) checkType(type, guard);

  for (const { node } of survey.all("SQLValueFunction")) {
    if (!/TIME|DATE/.test(node.op ?? "")) {
      throw source.fail("refused", "The session's login and schema are not shown. Call whoami instead.", node.location);
    }
  }
  for (const { node } of survey.all("RangeTableSample")) {
    if (!/^(pg_catalog\.)?(system|bernoulli)$/.test(partsOf(node.method).join("."))) {
      throw source.fail("refused", "TABLESAMPLE takes only SYSTEM or BERNOULLI.", node.location);
    }
  }
  const collations = survey.all("CollateClause").map(({ node }) => node);
  for (const { collname, location } of [
    ...collations,
    ...survey.all("ColumnDef").map(({ node }) => node.collClause ?? {}),
  ]) {
    const schema = partsOf(collname).at(-2) ?? "pg_catalog";
    if (schema !== "pg_catalog" && !policy.catalog.searchPath.includes(schema)) {
      throw source.fail("refused", "A collation must be built in, or on the search path.", location);
    }
  }
}

function checkFunction(call: FuncCall, guard: Guard): void {
  const { policy, source, edits } = guard;
  const parts = partsOf(call.funcname);
  const [name = "", schema] = parts.toReversed();
  const allowedIn = (candidate: string): boolean =>
    mayCall({ schema: candidate, name }, guard) || (candidate === "pg_catalog" && isHarmlessUse(name, call, guard));
  const schemas = policy.catalog.searchPath.filter((candidate) =>
    policy.catalog.functions.some((own) => own.schema === candidate && own.name === name),
  );
  const chosen = (schema === undefined ? ["pg_catalog", ...schemas] : [schema]).find(allowedIn);
  if (chosen === undefined && AI_FUNCTIONS.some((own) => own === parts.join("."))) {
    throw source.fail("refused", `${name} works only in semantic_sql. Send this query to that tool.`, call.location);
  }
  if (chosen === undefined) {
    throw source.fail("refused", `The function ${parts.join(".")} is unknown or not allowed.`, call.location, {
      hint: "Postgres's own functions for computing with values are allowed. The operator can allow others.",
    });
  }
  // Left to itself, Postgres would pick the overload that fits best, wherever it is.
  if (schema === undefined && (chosen !== "pg_catalog" || !schemas.every(allowedIn))) {
    edits.insert(source.indexAt(call.location), `${quoteIdentifier(chosen)}.`);
  }
}

function isHarmlessUse(name: string, call: FuncCall, { select, survey }: Guard): boolean {
  // With two arguments, the second is SQL.
  if (name === "ts_rewrite") return call.args?.length === 3;
  if (name !== "pg_typeof") return false;
  // Anywhere else its regtype could meet a string, which Postgres would then look up as a name.
  const results = select.targetList?.map((item) => nodeAs(item, "ResTarget")?.val) ?? [];
  const casts = survey.all("TypeCast").filter(({ node }) => partsOf(node.typeName?.names).join(".") === "text");
  return [...results, ...casts.map(({ node }) => node.arg)].some((node) => nodeAs(node, "FuncCall") === call);
}

export function mayCastTo(type: UserType, guard: Guard): boolean {
  const calls = typesWithin([type.oid], guard.policy.catalog).flatMap((part) =>
    part.fromExtension ? [] : (part.calls ?? []),
  );
  return guard.visible().types.includes(type) && calls.every((called) => mayCall(called, guard));
}

function checkType({ names, location }: TypeName, guard: Guard): void {
  const { source, edits } = guard;
  const parts = partsOf(names);
  const [name = "", schema] = parts.toReversed();
  if ((schema ?? "pg_catalog") === "pg_catalog") {
    if (TYPES.has(name.replace(/^_/, ""))) return;
    if (CATALOG_TYPES.has(name)) throw source.fail("refused", `A cast to ${name} reads the catalog.`, location);
  }

  guard.needsFullCheck = true;
  const visible = guard.visible();
  const types = new Map(visible.types.map((candidate) => [keyOf(candidate), candidate]));
  const type = findTable({ schema, name }, { tables: types, searchPath: visible.searchPath });
  const table = findTable({ schema, name }, visible);
  // A table's row type has all its columns, hidden or not.
  const found = type ?? (table?.limits.hidesColumns ? undefined : table);
  if (!found) {
    throw source.fail("sql_error", `type "${parts.join(".")}" does not exist`, location, { sqlstate: "42704" });
  }
  if (type && !mayCastTo(type, guard)) {
    const message = `A cast to ${parts.join(".")} runs a function that is not allowed. Cast to its base type instead.`;
    throw source.fail("refused", message, location);
  }
  if (schema === undefined) edits.insert(source.indexAt(location), `${quoteIdentifier(found.schema)}.`);
}
