import type { Finding } from "../../config/schema.ts";
import { own } from "../../core/json.ts";
import { keyOf, splitName } from "../names.ts";
import { stillInherited } from "./columns.ts";
import { type Entry, entriesOf } from "./entries.ts";
import { type Decision, decide, isOpen, keptFromModel, type Policy } from "./policy.ts";

/** Where the rules do something that the operator may not expect, table by table. */
export function ruleWarnings(policy: Policy): Finding[] {
  const { config, catalog } = policy;
  const entries = entriesOf(config.tables).all;
  const unmatched = entries.filter(({ named, covers }) => !named && !catalog.relations.some(covers));
  const inherited = stillInherited(policy);
  const formerlyGenerated = ({ relation, entry }: Decision): string[] =>
    Object.entries((entry && own(inherited, keyOf(relation))) ?? {}).map(([column, { readers, toModel }]) => {
      const setting = readers.length > 0 ? "read" : toModel ? "values" : "to_model";
      return `${keyOf(relation)}.${column} was generated from a restricted column, and stays as restricted. Give it its own ${setting} to settle it.`;
    });
  return [
    ...unmatched.map(({ key }) => ({ path: ["tables", key], message: "This matches no table yet." })),
    ...decide(policy).flatMap((decision) =>
      [...warningsAbout(decision), ...formerlyGenerated(decision), ...overlappingWildcards(decision, entries)].map(
        (message) => ({
          path: ["tables", decision.entry?.key ?? ""],
          message,
        }),
      ),
    ),
  ];
}

/** Where neither of two wildcards is a special case of the other, only the length of their keys decides. */
function overlappingWildcards({ relation, entry }: Decision, entries: Entry[]): string[] {
  if (!entry || entry.named) return [];
  const [schema = "", name = ""] = splitName(entry.key).map(({ text }) => text);
  return entries
    .filter((other) => other !== entry && other.covers(relation) && !other.covers({ schema, name }))
    .map(({ key }) => `${keyOf(relation)} also matches ${key}, which does not apply. Name the table to settle it.`);
}

function warningsAbout(decision: Decision): string[] {
  const { relation, entry, closed, exposes, exposesToModel } = decision;
  const name = keyOf(relation);
  if (!entry) return [];
  if (closed) return [`${name} is closed until the next apply: ${closed}.`];
  if (!isOpen(decision)) {
    return [`${name} is left out, as it draws on ${exposes}, which is more restricted. Name it to expose it.`];
  }
  const unreadable = relation.columns.length > 0 && relation.columns.every(({ denied }) => denied);
  return [
    exposes && `${name} draws on ${exposes}, which is more restricted. Naming it exposes what it shows.`,
    keptFromModel(decision) &&
      `${name} draws on ${exposesToModel}, so the semantic tools cannot read it. To allow that, name it and set to_model on its columns.`,
    unreadable && `The login cannot read ${name}, so nobody sees it. \`askgate grants\` prints the SQL that lets it.`,
  ].filter((warning) => typeof warning === "string");
}
