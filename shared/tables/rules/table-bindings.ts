import type { Config } from "../../config/schema.ts";
import { own } from "../../json.ts";
import type { Catalog, Relation } from "../catalog/types.ts";
import { entriesOf } from "./entries.ts";
import type { Bindings } from "./policy.ts";

/** Adds the tables and ruled columns that are seen for the first time. What is `known` never changes. */
export function bindTables(config: Config, { relations }: Catalog, known: Bindings["tables"] = {}): Bindings["tables"] {
  const entries = entriesOf(config.tables);
  const byOid = new Map(relations.map((relation) => [relation.oid, relation]));
  const entriesAbove = ({ parents = [] }: Relation): string[] =>
    parents.flatMap((oid) => {
      const parent = byOid.get(oid);
      return parent ? [entries.for(parent)?.key ?? "", ...entriesAbove(parent)] : [];
    });

  const tables = { ...known };
  for (const relation of relations) {
    const entry = entries.for(relation);
    const before = known[relation.oid];
    const ruled = relation.columns.filter(({ name }) => own(entry?.rule.columns, name));
    tables[relation.oid] = {
      entry: before?.entry ?? entry?.key,
      above: before?.above ?? (relation.parents && entriesAbove(relation)),
      columns: { ...Object.fromEntries(ruled.map(({ name, number }) => [name, number])), ...before?.columns },
    };
  }
  return tables;
}
