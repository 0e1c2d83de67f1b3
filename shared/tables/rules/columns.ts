import type { Audience, TableRule } from "../../config/schema.ts";
import { own } from "../../core/json.ts";
import { type Origins, successorIn } from "../catalog/origins.ts";
import type { Catalog, Relation } from "../catalog/types.ts";
import { keyOf } from "../names.ts";
import { entriesOf } from "./entries.ts";
import type { Policy } from "./policy.ts";

export interface ColumnAccess {
  /** Beyond its table's audience, a caller must be in each of these. */
  readers: Audience[];
  toModel: boolean;
  /** Its values are never copied or suggested. */
  noValues?: true;
}

/** What columns took from those that they were generated from: by table, then by column. */
export type Inherited = Record<string, Record<string, ColumnAccess>>;

export const UNRESTRICTED: ColumnAccess = { readers: [], toModel: true };

export function includes(wider: Audience, narrower: Audience): boolean {
  if (wider === "everyone") return true;
  if (wider === "signed-in") return narrower !== "everyone";
  return Array.isArray(narrower) && narrower.every((role) => wider.includes(role));
}

/** The columns that some reader of the table may not see, send to the model or have suggested, by name. */
export function restrictedColumns(
  relation: Relation,
  rule: TableRule | undefined,
  inherited: Inherited,
): Map<string, ColumnAccess> {
  const kept = own(inherited, keyOf(relation));
  if (!rule?.columns && !kept) return new Map();
  const accessOf = (name: string, sources: string[] = []): ColumnAccess => {
    // A generated column gives away its sources, so it follows their rules where it has none of its own.
    const taken = strictest([own(kept, name), ...sources.map((source) => accessOf(source))]);
    const { read, to_model = taken.toModel, values = !taken.noValues } = own(rule?.columns, name) ?? {};
    return strictest([{ readers: read ? [read] : taken.readers, toModel: to_model, noValues: !values || undefined }]);
  };
  return new Map(
    onlyRestricted(relation.columns.map(({ name, generatedFrom }) => [name, accessOf(name, generatedFrom)])),
  );
}

/**
 * Adds what the generated columns take from their sources. A column keeps its values when it loses its expression, or
 * when its table is copied, so this stays with its name.
 */
export function withGenerated(inherited: Inherited, { config, catalog }: Omit<Policy, "bindings">): Inherited {
  const entries = entriesOf(config.tables);
  return mergeInherited(inherited, catalog.relations, (relation) => {
    const restricted = restrictedColumns(relation, entries.for(relation)?.rule, inherited);
    return relation.columns.flatMap(({ name, generatedFrom }): NamedAccess[] =>
      generatedFrom ? [[name, strictest(generatedFrom.map((source) => restricted.get(source)))]] : [],
    );
  });
}

/** What a column inherited also follows it through a rename. */
export function followInherited(policy: Policy, after: Catalog, origins: Origins): Inherited {
  const before = withGenerated(policy.bindings.inherited, policy);
  return mergeInherited(before, after.relations, (relation) =>
    origins.of(relation).flatMap((origin) => {
      const kept = own(before, keyOf(origin.relation));
      if (!kept) return [];
      const successor = successorIn(relation.columns, origin);
      return origin.relation.columns.flatMap((old): NamedAccess[] => {
        const [now, access] = [successor(old), own(kept, old.name)];
        return now && access ? [[now.name, access]] : [];
      });
    }),
  );
}

/** What an `apply` keeps: the restrictions of columns that are no longer generated, and have no rule of their own. */
export function stillInherited({ config, catalog, bindings }: Policy): Inherited {
  const entries = entriesOf(config.tables);
  const tables = catalog.relations.flatMap((relation) => {
    const kept = own(bindings.inherited, keyOf(relation));
    const columns = relation.columns.flatMap(({ name, generatedFrom }): NamedAccess[] => {
      const access = own(kept, name);
      if (!access || generatedFrom) return [];
      const { read, to_model, values } = own(entries.for(relation)?.rule.columns, name) ?? {};
      const left = { readers: read ? [] : access.readers, toModel: to_model !== undefined || access.toModel };
      return onlyRestricted([[name, { ...left, noValues: values === undefined ? access.noValues : undefined }]]);
    });
    return columns.length > 0 ? [[keyOf(relation), Object.fromEntries(columns)]] : [];
  });
  return Object.fromEntries(tables);
}

type NamedAccess = [name: string, access: ColumnAccess];

function mergeInherited(known: Inherited, relations: Relation[], more: (of: Relation) => NamedAccess[]): Inherited {
  const changed = relations.flatMap((relation) => {
    const kept = new Map(Object.entries(own(known, keyOf(relation)) ?? {}));
    for (const [name, access] of onlyRestricted(more(relation))) kept.set(name, strictest([kept.get(name), access]));
    return kept.size > 0 ? [[keyOf(relation), Object.fromEntries(kept)]] : [];
  });
  return { ...known, ...Object.fromEntries(changed) };
}

function onlyRestricted(columns: NamedAccess[]): NamedAccess[] {
  return columns.filter(([, { readers, toModel, noValues }]) => readers.length > 0 || !toModel || noValues);
}

function strictest(all: (ColumnAccess | undefined)[]): ColumnAccess {
  const readers = all.flatMap((access) => access?.readers ?? []).filter((audience) => audience !== "everyone");
  return {
    readers: [...new Map(readers.map((audience) => [JSON.stringify(audience), audience])).values()],
    toModel: all.every((access) => access?.toModel !== false),
    ...(all.some((access) => access?.noValues) && { noValues: true }),
  };
}
