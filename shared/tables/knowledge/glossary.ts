import type { Config, Finding } from "../../config/schema.ts";
import { didYouMean } from "../../core/suggest.ts";
import { queryTerms } from "../../search/tokenize.ts";
import type { Catalog } from "../catalog/types.ts";
import { keyOf, splitName } from "../names.ts";
import type { Wording } from "../values/phrases.ts";
import { likeness, spellingOf } from "../values/spelling.ts";
import type { VisibleCatalog } from "../visible.ts";

const MAX_TERMS = 10;
/** A plural or one slip, but not initials. */
const MIN_LIKENESS = 0.7;

export interface Term {
  term: string;
  meaning: string;
  /** By key. */
  tables: string[];
}

/** The terms that the question uses, of those whose tables are all visible. The longest come first. */
export function termsIn({ question, phrases }: Wording, { glossary = {} }: Config, visible: VisibleCatalog): Term[] {
  const asked = queryTerms(question);
  const isUsed = (name: string): boolean => {
    const [spelling, terms] = [spellingOf(name), [...queryTerms(name).keys()]];
    // "Customers who are active" uses "active customer" too.
    if (terms.length > 1 && terms.every((term) => asked.has(term))) return true;
    return phrases.some(
      (phrase) => (phrase.isLoose || phrase.words.length > 1) && likeness(phrase, spelling) >= MIN_LIKENESS,
    );
  };
  return Object.entries(glossary)
    .flatMap(([term, { meaning, synonyms = [], tables = [] }]) => {
      const keys = tables.map(tableKey);
      const applies = keys.every((key) => visible.tables.has(key)) && [term, ...synonyms].some(isUsed);
      return applies ? { term, meaning, tables: keys } : [];
    })
    .sort((a, b) => b.term.length - a.term.length)
    .slice(0, MAX_TERMS);
}

export function glossaryProblems({ glossary = {} }: Config, { relations }: Catalog): Finding[] {
  const tables = relations.filter(({ partition }) => !partition);
  const known = new Set(tables.map(keyOf));
  return Object.entries(glossary).flatMap(([term, entry]) =>
    (entry.tables ?? []).flatMap((table, at) => {
      if (known.has(tableKey(table))) return [];
      const meant = tables.find(({ name }) => name === table);
      const advice = meant ? ` Write schema.table, such as ${keyOf(meant)}.` : didYouMean(table, known);
      return { path: ["glossary", term, "tables", at], message: `There is no table "${table}".${advice}` };
    }),
  );
}

function tableKey(written: string): string {
  const [schema, name] = splitName(written);
  return schema && name ? keyOf({ schema: schema.text, name: name.text }) : "";
}
