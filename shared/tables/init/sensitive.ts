import type { Column, Relation } from "../catalog/types.ts";

/* Each pattern is tried on a column's name as lower-case words between underscores. */

const words = (list: string): RegExp => new RegExp(`_(${list.trim().split(/\s+/).join("|")})(e?s)?_`);

const SECRET = words(`
  [a-z]*pass_?(word|wd|phrase|code)[a-z]* pass pw pwd? secret token credential salt hash digest otp totp mfa pin cv[vc]
  (api|access|private|secret|signing|encryption|license|auth)_?key (recovery|reset|backup|security)_?(code|answer)
  session_?(id|key) cookie`);

const PERSONAL = words(`
  [a-z]*e_?mail(address)? [a-z]*phone(number|no)? mobile tel fax [a-z]*address addr street post(al)?_?code zip(code)?
  birth[a-z]* dateofbirth dob ssn social_?security passport (national|tax)_?(id|number|no) drivers?_?licen[cs]e
  iban (account|card|routing|cc)_?(number|num|no) credit_?card bank_?account salary salaries wage compensation income
  ip ipaddress latitude longitude photo picture gender sex race ethnicity religion diagnosis medical`);

/** Such as `address_id`, `email_verified_at` and `input_tokens`, which only speak of such a thing. */
const ABOUT = /(?<!_(session|national|tax|passport))_(id|at|count|type|status|tokens)_$/;

/** Why a column should start hidden, going by its name alone. */
export function sensitivityOf(column: Column, relation: Relation): "secret" | "personal" | undefined {
  const sources = relation.columns.filter(({ name }) => column.generatedFrom?.includes(name));
  const inherited = sources.map((source) => sensitivityOf(source, relation)).find(Boolean);
  if (inherited) return inherited;
  const name = `_${column.name}_`
    .replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/gu, "_")
    .toLowerCase()
    .replace(/[^a-z]+/g, "_");
  if (column.type === "boolean" || (ABOUT.test(name) && !/^(text|char|json)/.test(column.type))) return undefined;
  return SECRET.test(name) ? "secret" : PERSONAL.test(name) ? "personal" : undefined;
}
