import { own } from "../../core/json.ts";
import type { Origin, Origins } from "../catalog/origins.ts";
import type { Relation } from "../catalog/types.ts";
import { keyOf } from "../names.ts";
import { isPutInPlace, stillFresh } from "./builds.ts";
import { entriesOf } from "./entries.ts";
import { lineage } from "./lineage.ts";
import { type Bindings, decide, keptFromModel, type Policy } from "./policy.ts";
import { isAttachedAgain, isRolledBack, lastOpenStates } from "./rollbacks.ts";
import { keptFromSuggestions, type Route, renamedAmong, routesIn, whyMoreOpen } from "./routes.ts";

/**
 * The bindings after a change in the database: whatever it would have made more open is closed.
 * Objects are compared by id, so it does not matter how many steps the change took. And as no change opens anything,
 * no run of changes does.
 */
export function followChange(before: Policy, after: Policy, origins: Origins): Bindings {
  const { bindings } = before;
  const { relations } = after.catalog;
  const [earlier, current] = [routesIn(before), routesIn(after)];
  const entries = entriesOf(after.config.tables);
  const fresh = new Set(bindings.fresh);
  const schemasOf = schemasByTable(relations, origins);

  const isBuild = ({ relation: old, isSame }: Origin, place: Relation, schemas = new Set([place.schema])): boolean =>
    isSame &&
    fresh.has(old.oid) &&
    isPutInPlace({ relation: old, entry: entries.for(old) }, { relation: place, entry: entries.for(place) }, schemas);

  /** Undefined if one of the origin's routes showed all that `to` does. */
  function whyWider(relation: Relation, origin: Origin, to: Route): string | undefined {
    const table = to.via.relation;
    const isOwn = table === relation;
    if (isOwn ? isRolledBack(bindings, to.via, origins) : isAttachedAgain(bindings, origin, to)) return undefined;
    if (isBuild(origin, table, isOwn ? undefined : schemasOf.get(table.oid))) return undefined;
    const remembered = isOwn && own(bindings.closed, keyOf(origin.relation));
    if (remembered) return remembered;
    const reasons = earlier.of(origin.relation).map((from) => {
      // A build brings its own partitions along.
      if (!isOwn && isBuild({ ...origin, relation: from.via.relation }, table, schemasOf.get(table.oid)))
        return undefined;
      const sameTable = isOwn
        ? from.via.relation === origin.relation
        : origins.of(table).some((candidate) => candidate.relation === from.via.relation);
      // A change in a table that it was already part of is checked on that table's own route.
      if (!isOwn && sameTable && (to.shielded || !from.shielded)) return undefined;
      return whyMoreOpen({ from, to, origin, sameTable, bindings });
    });
    return reasons.includes(undefined) ? undefined : (reasons[0] ?? "it was part of a table that nobody could read");
  }

  const closed = closedNames(bindings, relations, origins);
  const joined = new Map<number, string>();
  for (const relation of relations) {
    for (const to of current.of(relation)) {
      const reason = origins
        .of(relation)
        .map((origin) => whyWider(relation, origin, to))
        .find(Boolean);
      if (reason && to.via.relation === relation) closed[keyOf(relation)] = reason;
      else if (reason) joined.set(to.via.relation.oid, `it has the rows of ${keyOf(relation)}, and ${reason}`);
    }
  }
  // Close the views over it too: naming one did not approve the new rows.
  for (const { relation, shown } of current.decisions) {
    const reason = [...shown].map((oid) => joined.get(oid)).find(Boolean);
    if (reason) closed[keyOf(relation)] ??= reason;
  }
  // This counts the closures, which keep a view from the model while its table is renamed aside, as in a dbt build.
  for (const now of decide(after, { whyClosed: (relation) => own(closed, keyOf(relation)) })) {
    if (now.relation.kind !== "materialized view") continue;
    const origin = origins.of(now.relation).find(({ isSame }) => isSame);
    const old = origin && earlier.of(origin.relation)[0]?.via;
    if (old?.exposesValues && !now.exposesValues) closed[keyOf(now.relation)] ??= keptFromSuggestions(old);
    // Without `uses`, as release 0.1.0 stored it, it only counted as reading every column.
    if (old?.relation.uses && keptFromModel(old) && !keptFromModel(now)) {
      closed[keyOf(now.relation)] = `it drew on ${old.exposesToModel}, which is kept from the model`;
    }
  }

  return {
    ...after.bindings,
    closed,
    lastOpen: lastOpenStates({ ...earlier, bindings }, { ...current, closed }, origins),
    closedEntries: { ...changedInputs(after, origins, isBuild), ...bindings.closedEntries },
    fresh: stillFresh(bindings, relations, origins, { before: earlier.of, after: current.of }),
  };
}

/** The name of a closed table that was dropped stays closed to new tables, since a restore may bring it back. */
function closedNames({ closed }: Bindings, relations: Relation[], origins: Origins): Bindings["closed"] {
  const followed = new Set(
    relations.flatMap((now) => origins.of(now).flatMap(({ relation }) => [keyOf(relation), keyOf(now)])),
  );
  return Object.fromEntries(Object.entries(closed).filter(([key]) => !followed.has(key)));
}

/** Where each table is, and those that were already part of it. */
function schemasByTable(relations: Relation[], origins: Origins): Map<number, Set<string>> {
  const schemas = new Map(relations.map(({ oid, schema }) => [oid, new Set([schema])]));
  for (const relation of relations) {
    if (!origins.of(relation).some((origin) => origin.relation.parents)) continue;
    for (const parent of relation.parents ?? []) schemas.get(parent)?.add(relation.schema);
  }
  return schemas;
}

/** The entries whose row rules would read another table or column than before, under the same name. */
function changedInputs(
  { catalog, bindings }: Policy,
  origins: Origins,
  isBuild: (origin: Origin, place: Relation) => boolean,
): Bindings["closedEntries"] {
  const { byKey } = lineage(catalog.relations);
  const changesIn = (table: string, names: string[]): string[] => {
    const now = byKey.get(table);
    if (!now) return [];
    return origins.of(now).flatMap((origin) => {
      if (isBuild(origin, now)) return [];
      if (keyOf(origin.relation) !== table) return `its row rule reads ${table}, which was ${keyOf(origin.relation)}`;
      const renamed = renamedAmong(names, origin.relation.columns, now.columns, origin);
      return renamed ? `in ${table}, its row rule uses the ${renamed}` : [];
    });
  };
  const changes = Object.entries(bindings.rowRules).flatMap(([key, byRole]) =>
    Object.values(byRole)
      .flatMap(({ reads, names }) => reads.flatMap((table) => changesIn(table, names)))
      .map((reason) => [key, reason]),
  );
  return Object.fromEntries(changes);
}
