import type { Audience, Config } from "../../config/schema.ts";
import { own } from "../../core/json.ts";
import { memoizeWeakly } from "../../core/memoize.ts";
import type { Catalog, Relation } from "../catalog/types.ts";
import { keyOf } from "../names.ts";
import { functionIsAllowed } from "../sql/allowlist.ts";
import { type ColumnAccess, type Inherited, includes, restrictedColumns } from "./columns.ts";
import { type Entry, entriesOf } from "./entries.ts";
import { lineage, reach } from "./lineage.ts";

/** What the rules referred to when they were applied, and what has become of it. */
export interface Bindings {
  /** By entry, then by role. */
  rowRules: Record<string, Record<string, BoundRowRule>>;
  /** Why a relation is closed until the next `apply`, by its key. */
  closed: Record<string, string>;
  /** The same for all that an entry covers. */
  closedEntries: Record<string, string>;
  /** How a closed relation stood when it was last open, by OID. */
  lastOpen: Record<number, string>;
  /** The keys of the relations that `apply` met, but for partitions and dbt's builds. */
  appliedNames: string[];
  /** By key, the columns that a wildcard has restricted in any table of that name. A rebuild may have renamed one. */
  restrictedNames: Record<string, string[]>;
  /** The relations that may be builds on the way to their place, by OID. */
  fresh: number[];
  /** For each of the configuration's `queries`. */
  queries?: QueryNeeds[];
  /** The only field that an `apply` keeps. */
  inherited: Inherited;
}

/** The tables that a query reads, by key, with the columns that it names in each. */
export type QueryNeeds = Record<string, string[]>;

export interface BoundRowRule {
  /** As the operator wrote it. */
  text: string;
  /** With every table schema-qualified, and `$1` for the principal. */
  sql: string;
  usesPrincipal: boolean;
  /** The tables that it names or guards, and the columns that it names in each. */
  needs: Record<string, string[]>;
  /** Every column name in it. */
  names: string[];
  /** The other tables that it reads. */
  reads: string[];
}

export const NO_BINDINGS: Bindings = {
  rowRules: {},
  closed: {},
  closedEntries: {},
  lastOpen: {},
  appliedNames: [],
  restrictedNames: {},
  fresh: [],
  inherited: {},
};

/** All that decides who sees what. */
export interface Policy {
  config: Config;
  catalog: Catalog;
  bindings: Bindings;
}

/** What the rules say of one relation, whoever asks. */
export interface Decision {
  relation: Relation;
  entry?: Entry;
  /** The restricted columns, by name. */
  restricted: Map<string, ColumnAccess>;
  /** Why its entry does not hold until the next `apply`. */
  closed?: string;
  /** Something that it shows or draws on, and that is more restricted than itself. */
  exposes?: string;
  /** A column of another relation that it may show, and that must not reach the model. */
  exposesToModel?: string;
  /** A column of another relation that it may show, and whose values must not be copied or suggested. */
  exposesValues?: string;
  /** The tables that inherit from it and have entries of their own. */
  ruledChildren: Decision[];
  /** The relations whose rows it shows, by OID, itself included. */
  shown: Set<number>;
}

/** The relations of these keys, with all that bear on their rules: bases, parents, children and row rules' tables. */
export function relatedTo(keys: string[], { catalog, config, bindings }: Policy): Relation[] {
  const { byOid, byKey, childrenOf } = lineage(catalog.relations);
  const named = (some: string[]): Relation[] => some.flatMap((key) => byKey.get(key) ?? []);
  const next = (relation: Relation): Relation[] => {
    const { oid, reads = [], parents = [] } = relation;
    const rules = Object.values(own(bindings.rowRules, entriesOf(config.tables).for(relation)?.key ?? "") ?? {});
    return [
      ...[...reads, ...parents, ...childrenOf(oid)].flatMap((other) => byOid.get(other) ?? []),
      ...named(rules.flatMap((rule) => rule.reads)),
    ];
  };
  return [...reach(named(keys), next)];
}

/**
 * One decision for each relation but partitions, which are read through their table.
 * `relations` is the whole catalog's, or what `relatedTo` gives.
 */
export function decide(
  policy: Policy,
  { relations = policy.catalog.relations, whyClosed = closures(policy) } = {},
): Decision[] {
  const { config, bindings } = policy;
  const entries = entriesOf(config.tables);
  const { shownBy, ancestorsOf, columnsReadBy } = lineage(relations);
  const decisions = new Map<number, Decision>();
  for (const relation of relations) {
    const entry = entries.for(relation);
    decisions.set(relation.oid, {
      relation,
      entry,
      restricted: restrictedColumns(relation, entry?.rule, bindings.inherited),
      closed: whyClosed(relation, entry),
      ruledChildren: [],
      shown: shownBy(relation),
    });
  }

  for (const decision of decisions.values()) {
    const audience = decision.entry?.rule.read ?? [];
    const { shown } = decision;
    let read: Map<number, Set<string>> | undefined;
    const columnOf = (
      { relation, restricted }: Decision,
      test: (access: ColumnAccess) => boolean,
    ): string | undefined => {
      const names = [...restricted].filter(([, access]) => test(access)).map(([name]) => name);
      if (names.length > 0) read ??= columnsReadBy(decision.relation);
      const name = names.find((candidate) => read?.get(relation.oid)?.has(candidate));
      return name && `${keyOf(relation)}.${name}`;
    };
    for (const oid of [...shown, ...ancestorsOf(shown)]) {
      const source = decisions.get(oid);
      const call = source?.relation.calls?.find(
        (called) => !functionIsAllowed(called, config) && keyOf(called) !== "pg_catalog.current_setting",
      );
      if (call) decision.exposes ??= `the function ${keyOf(call)}`;
      if (source === decision || (source?.relation.partition && !source.entry?.named)) continue;
      if (source?.entry?.named && shown.has(oid) && !decision.relation.reads) {
        decision.ruledChildren.push(source);
        continue;
      }
      if (!source) {
        decision.exposes ??= "a system catalog or askgate's own store";
        continue;
      }
      decision.exposes ??=
        restriction(source, audience) ??
        columnOf(source, ({ readers }) => !readers.every((reader) => includes(reader, audience)));
      decision.exposesToModel ??= source.closed ? keyOf(source.relation) : columnOf(source, ({ toModel }) => !toModel);
      decision.exposesValues ??= source.closed
        ? keyOf(source.relation)
        : columnOf(source, ({ noValues }) => !!noValues);
    }
  }
  return [...decisions.values()].filter(({ relation }) => !relation.partition);
}

/** Whether its entry holds: a wildcard does not cover what would expose something more restricted. */
export function isOpen({ entry, closed, exposes }: Decision): boolean {
  return entry !== undefined && !closed && (entry.named !== undefined || !exposes);
}

/** A view cannot tell which of its columns a withheld one went into, so its entry must set `to_model` itself. */
export function keptFromModel({ entry, closed, exposesToModel }: Decision): boolean {
  const saysWhich = entry?.named && Object.values(entry.rule.columns ?? {}).some((rule) => "to_model" in rule);
  return Boolean(closed || (exposesToModel && !saysWhich));
}

/** Gives the reason, if any, why something that a rule depends on is no longer where it was. */
const closures = memoizeWeakly(({ config, catalog, bindings }: Policy) => {
  const relations = lineage(catalog.relations).byKey;
  const lost = entriesOf(config.tables).all.flatMap(({ named }) =>
    named && !relations.has(keyOf(named)) ? [named] : [],
  );
  const lacks = (table: string, columns: string[]): string | undefined => {
    const present = relations.get(table)?.columns;
    if (!present) return `the table ${table} is gone`;
    const column = columns.find((wanted) => !present.some(({ name }) => name === wanted));
    return column && `the column ${column} of ${table} is gone`;
  };

  return (relation: Relation, entry?: Entry): string | undefined => {
    const remembered = own(bindings.closed, keyOf(relation)) ?? (entry && own(bindings.closedEntries, entry.key));
    if (remembered || !entry) return remembered;
    const { key, rule, named } = entry;
    const neighbour = !named && lost.find(({ schema }) => schema === relation.schema);
    if (neighbour) return `the table ${keyOf(neighbour)} is gone, and may be here under another name`;
    const expected = named ? Object.keys(rule.columns ?? {}) : (own(bindings.restrictedNames, keyOf(relation)) ?? []);
    const reasons = [lacks(keyOf(relation), expected)];
    for (const role of Object.keys(rule.rows ?? {})) {
      const rowRule = own(own(bindings.rowRules, key), role);
      if (!rowRule) return "its row rules were never checked";
      for (const table of [keyOf(relation), ...rowRule.reads]) reasons.push(lacks(table, rowRule.needs[table] ?? []));
      for (const [table, columns] of Object.entries(rowRule.needs)) {
        // A new column could capture a name that meant another table's.
        const gained = relations
          .get(table)
          ?.columns.find(({ name }) => rowRule.names.includes(name) && !columns.includes(name));
        if (gained) return `${table} has gained a column ${gained.name}, a name that its row rule uses`;
      }
    }
    return reasons.find(Boolean);
  };
});

/** How `source` keeps rows from a member of `audience`, if it does. */
function restriction({ relation, entry, closed }: Decision, audience: Audience): string | undefined {
  const name = keyOf(relation);
  if (!entry || closed || !includes(entry.rule.read, audience)) return name;
  if (entry.rule.rows) return `rows of ${name} that a row rule hides`;
  return relation.rowSecurity && `rows of ${name} that row-level security hides`;
}
