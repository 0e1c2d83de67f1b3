import type { Audience } from "../../config/schema.ts";
import { own } from "../../core/json.ts";
import { type Origin, successorIn } from "../catalog/origins.ts";
import type { Column, Relation } from "../catalog/types.ts";
import { keyOf } from "../names.ts";
import { type ColumnAccess, includes, UNRESTRICTED } from "./columns.ts";
import { lineage } from "./lineage.ts";
import { type Bindings, type Decision, decide, isOpen, keptFromModel, type Policy } from "./policy.ts";

/** A way to a relation's rows: through itself, or through a table that it is part of. */
export interface Route {
  via: Decision;
  /** The columns of the relation itself, not of `via`. */
  columns: Column[];
  /** A child table between the two has its own entry. */
  shielded: boolean;
}

/** The decisions here leave out every closure, since some of those pass by themselves. */
export function routesIn(policy: Policy): { decisions: Decision[]; of(relation: Relation): Route[] } {
  const decisions = decide(policy, { whyClosed: () => undefined });
  const byOid = new Map(decisions.map((decision) => [decision.relation.oid, decision]));
  const { ancestorsOf, columnsOf } = lineage(policy.catalog.relations);
  return {
    decisions,
    of: (relation) =>
      [relation.oid, ...ancestorsOf(new Set([relation.oid]))]
        .flatMap((oid) => byOid.get(oid) ?? [])
        .map((via) => ({
          via,
          columns: columnsOf(relation),
          shielded: via.ruledChildren.some(({ shown }) => shown.has(relation.oid)),
        })),
  };
}

export interface Step {
  from: Route;
  to: Route;
  origin: Origin;
  /** Whether both go through one table. */
  sameTable: boolean;
  /** The bindings before the change. */
  bindings: Bindings;
}

/** How `to` could show anyone, or the model, something that `from` did not. */
export function whyMoreOpen(step: Step): string | undefined {
  const { from, to, sameTable } = step;
  const stays = sameTable && from.via.entry?.key === to.via.entry?.key && from.shielded === to.shielded;
  return (stays ? lostRestriction(step) : movedToWiderEntry(step)) ?? widerColumn(step) ?? changedRowRule(step);
}

/** A table or a materialized view keeps its rows when it stops drawing on something restricted. */
function lostRestriction({ from: { via: old }, to: { via: now }, origin }: Step): string | undefined {
  if (!origin.isSame || now.relation.kind === "view") return undefined;
  if (!isOpen(old) && isOpen(now)) return `it drew on ${old.exposes}, which is more restricted`;
  if (!now.relation.reads && old.exposesValues && !now.exposesValues) return keptFromSuggestions(old);
  const reachesModel = !now.relation.reads && keptFromModel(old) && !keptFromModel(now);
  return reachesModel ? `it drew on ${old.exposesToModel}, which is kept from the model` : undefined;
}

export function keptFromSuggestions({ exposesValues }: Decision): string {
  return `it drew on ${exposesValues}, which is kept from suggestions`;
}

function movedToWiderEntry({ from, to, origin, sameTable, bindings }: Step): string | undefined {
  const [old, now] = [from.via, to.via];
  const was = `it was ${old.relation === origin.relation ? "" : "part of "}${keyOf(old.relation)}`;
  if (own(bindings.closed, keyOf(old.relation))) return `${was}, which was closed`;
  if (keptFromModel(old) && !keptFromModel(now)) return `${was}, which was kept from the model`;
  if (!now.entry) return undefined;
  if (!now.relation.reads && old.exposesValues && !now.exposesValues) return keptFromSuggestions(old);
  if (!old.entry) return `${was}, which no entry covered`;

  const { read, rows } = now.entry.rule;
  const kept = old.entry.rule.rows;
  const showsMoreRows = kept && (!rows || Object.entries(rows).some(([role, text]) => own(kept, role) !== text));
  const losesRowSecurity = !sameTable && old.relation.rowSecurity;
  const isWider = from.shielded || !isOpen(old) || !includes(old.entry.rule.read, read) || showsMoreRows;
  return isWider || losesRowSecurity ? `${was}, which was more restricted` : undefined;
}

function widerColumn({ from, to, origin }: Step): string | undefined {
  const successor = successorIn(to.columns, origin);
  const [before, after] = [accessThrough(from.via), accessThrough(to.via)];
  const audience: Audience = to.via.entry?.rule.read ?? [];
  for (const old of from.columns) {
    const { readers, toModel, noValues } = before(old.name);
    if (readers.length === 0 && toModel && !noValues) continue;
    const now = successor(old);
    if (!now) {
      // Its values may have been copied to another column first.
      const isRuled = own(from.via.entry?.rule.columns, old.name) !== undefined;
      if (isRuled && !to.columns.some(({ name }) => name === old.name)) return `its column ${old.name} is gone`;
      continue;
    }
    const access = after(now.name);
    const holds = (earlier: Audience): boolean => [audience, ...access.readers].some((one) => includes(earlier, one));
    const lost =
      (!readers.every(holds) && "hidden") ||
      (!toModel && access.toModel && "kept from the model") ||
      (noValues && !access.noValues && "kept from suggestions");
    if (lost && now.name !== old.name) return `its column ${old.name} is now named ${now.name}`;
    if (lost) return `its column ${old.name} was ${lost} in ${keyOf(from.via.relation)}`;
  }
  return undefined;
}

/** A parent shows only the columns that it has itself. */
function accessThrough({ relation, restricted }: Decision): (name: string) => ColumnAccess {
  const names = new Set(relation.columns.map(({ name }) => name));
  return (name) => (names.has(name) ? (restricted.get(name) ?? UNRESTRICTED) : { readers: [[]], toModel: false });
}

function changedRowRule({ from, to, origin, bindings }: Step): string | undefined {
  if (!from.via.entry?.rule.rows || !to.via.entry) return undefined;
  const names = Object.values(own(bindings.rowRules, to.via.entry.key) ?? {}).flatMap((rule) => rule.names);
  const renamed = renamedAmong(names, from.columns, to.columns, origin);
  return renamed && `its row rule uses the ${renamed}`;
}

/** A column that lost or took one of these names. */
export function renamedAmong(names: string[], before: Column[], after: Column[], origin: Origin): string | undefined {
  const successor = successorIn(after, origin);
  for (const old of before) {
    const { name } = successor(old) ?? old;
    if (name !== old.name && (names.includes(name) || names.includes(old.name))) {
      return `column ${names.includes(old.name) ? old.name : name}, and ${old.name} was renamed to ${name}`;
    }
  }
  return undefined;
}
