import type { Audience, Config, TableRule } from "../../config/schema.ts";
import { own } from "../../json.ts";
import type { Catalog, Relation } from "../catalog/types.ts";
import { keyOf } from "../names.ts";
import { functionIsAllowed } from "../sql/allowlist.ts";
import { type Entry, entriesOf } from "./entries.ts";
import { lineage } from "./lineage.ts";

/** What the rules referred to when they were applied, so that a later rename is noticed. */
export interface Bindings {
  /** By OID, as each was first seen: at `apply`, or since. */
  tables: Record<number, BoundTable>;
  /** By entry, then by role. */
  rowRules: Record<string, Record<string, BoundRowRule>>;
}

interface BoundTable {
  /** Its entry's key. */
  entry?: string;
  /** The entries' keys of the tables that it was part of. Empty text for a table without one. */
  above?: string[];
  /** The number of each column that its entry names. */
  columns: Record<string, number>;
}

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

export const NO_BINDINGS: Bindings = { tables: {}, rowRules: {} };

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
  /** Why its entry does not hold until the next `apply`. */
  closed?: string;
  /** Something that it shows or draws on, and that is more restricted than itself. */
  exposes?: string;
  /** A column of another relation that it may show, and that must not reach the model. */
  exposesToModel?: string;
  /** The tables that inherit from it and have entries of their own. */
  ruledChildren: Decision[];
  /** The relations whose rows it shows, by OID, itself included. */
  shown: Set<number>;
}

/** One decision for each relation but partitions, which are read through their table. */
export function decide(policy: Policy): Decision[] {
  const { config, catalog } = policy;
  const entries = entriesOf(config.tables);
  const whyClosed = closures(policy, entries.all);
  const { shownBy, ancestorsOf } = lineage(catalog.relations);
  const decisions = new Map<number, Decision>();
  for (const relation of catalog.relations) {
    const entry = entries.for(relation);
    decisions.set(relation.oid, {
      relation,
      entry,
      closed: entry && whyClosed(relation, entry),
      ruledChildren: [],
      shown: shownBy(relation),
    });
  }

  for (const decision of decisions.values()) {
    const audience = decision.entry?.rule.read ?? [];
    const { shown } = decision;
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
      decision.exposes ??= source ? restriction(source, audience) : "a system catalog or askgate's own store";
      decision.exposesToModel ??= source && withheldColumn(source);
    }
  }
  return [...decisions.values()].filter(({ relation }) => !relation.partition);
}

/** Whether its entry holds: a wildcard does not cover what would expose something more restricted. */
export function isOpen({ entry, closed, exposes }: Decision): boolean {
  return entry !== undefined && !closed && (entry.named !== undefined || !exposes);
}

/** A view cannot tell which of its columns a withheld one went into, so its entry has to speak for them. */
export function keptFromModel({ entry, closed, exposesToModel }: Decision): boolean {
  const saysWhich = entry?.named && Object.values(entry.rule.columns ?? {}).some((rule) => "to_model" in rule);
  return Boolean(closed || (exposesToModel && !saysWhich));
}

/** Gives the reason, if any, why something that a rule depends on is no longer where it was. */
function closures({ catalog, bindings }: Policy, entries: Entry[]): (of: Relation, entry: Entry) => string | undefined {
  const relations = new Map(catalog.relations.map((relation) => [keyOf(relation), relation]));
  const lost = entries.flatMap(({ named }) => (named && !relations.has(keyOf(named)) ? [named] : []));
  const lacks = (table: string, columns: string[]): string | undefined => {
    const present = relations.get(table)?.columns;
    if (!present) return `the table ${table} is gone`;
    const column = columns.find((wanted) => !present.some(({ name }) => name === wanted));
    return column && `the column ${column} of ${table} is gone`;
  };

  return (relation, { key, rule, named }) => {
    const bound = bindings.tables[relation.oid];
    if (!named) {
      const neighbour = lost.find(({ schema }) => schema === relation.schema);
      if (neighbour) return `the table ${keyOf(neighbour)} is gone, and may be here under another name`;
      if (bound?.entry && bound.entry !== key) return `it was under the entry ${bound.entry} before it was renamed`;
      if (!relation.parents && bound?.above?.some((above) => above !== key)) {
        return "it was part of a table under another entry";
      }
    }
    for (const [name, number] of Object.entries(bound?.columns ?? {})) {
      const now = relation.columns.find((column) => column.number === number);
      if (now && now.name !== name) return `its column ${name} is now named ${now.name}`;
    }
    const reasons = [lacks(keyOf(relation), Object.keys((named ? rule.columns : bound?.columns) ?? {}))];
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
}

/** How `source` keeps something from a member of `audience`, if it does. */
function restriction({ relation, entry, closed }: Decision, audience: Audience): string | undefined {
  const name = keyOf(relation);
  if (!entry || closed || !includes(entry.rule.read, audience)) return name;
  if (entry.rule.rows) return `rows of ${name} that a row rule hides`;
  if (relation.rowSecurity) return `rows of ${name} that row-level security hides`;
  return columnWhere(relation, entry.rule, ({ read }) => read !== undefined && !includes(read, audience));
}

function withheldColumn({ relation, entry, closed }: Decision): string | undefined {
  return closed ? keyOf(relation) : entry && columnWhere(relation, entry.rule, ({ to_model }) => to_model === false);
}

type ColumnRule = NonNullable<TableRule["columns"]>[string];

function columnWhere(relation: Relation, rule: TableRule, test: (column: ColumnRule) => boolean): string | undefined {
  const column = relation.columns.find(({ name }) => test(own(rule.columns, name) ?? {}));
  return column && `${keyOf(relation)}.${column.name}`;
}

function includes(wider: Audience, narrower: Audience): boolean {
  if (wider === "everyone") return true;
  if (wider === "signed-in") return narrower !== "everyone";
  return Array.isArray(narrower) && narrower.every((role) => wider.includes(role));
}
