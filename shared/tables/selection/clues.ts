import type { Term } from "../knowledge/glossary.ts";
import type { Contents } from "../values/facts.ts";
import { type Lookup, pathKey, pathTerms, type Sample } from "../values/samples.ts";
import type { CloseQuery } from "./known-queries.ts";
import { type NamedValue, namedAmong, type StoredValue } from "./named-values.ts";
import type { Asked } from "./question.ts";

/** What points to tables besides their names and comments. */
export interface Clues {
  values: NamedValue[];
  /** The question's terms that stand in the paths of JSON columns. */
  paths: { table: string; column: string; term: string }[];
  glossary: Term[];
  queries: CloseQuery[];
}

type ContentClues = Pick<Clues, "values" | "paths">;

/** What the samples propose. It decides only which tables are read. */
export function proposedBy({ hits }: Lookup, samples: Sample[], { wording, terms, visible }: Asked): ContentClues {
  const values = new Map<string, StoredValue>();
  const paths: Clues["paths"] = [];
  for (const [at, number, key, texts] of hits) {
    const table = samples[at]?.table.key;
    const column = samples[at]?.columns.find((candidate) => candidate.number === number)?.name;
    if (table === undefined || column === undefined) continue;
    const term = terms.find((candidate) => pathKey(candidate) === key);
    if (term) paths.push({ table, column, term });
    for (const value of texts) values.set(`${at} ${number} ${value}`, { table, column, value });
  }
  return { values: namedAmong([...values.values()], wording, visible), paths };
}

/** What the caller's own view holds. Only this is shown, or moves a rank. */
export function confirmedBy(contents: Map<string, Contents>, { wording, terms, visible }: Asked): ContentClues {
  const values = [...contents].flatMap(([table, { found }]) =>
    [...found].flatMap(([column, texts]) => texts.map((value) => ({ table, column, value }))),
  );
  const paths = [...contents].flatMap(([table, facts]) =>
    [...facts.paths].flatMap(([column, found]) =>
      pathTerms(found).flatMap((term) => (terms.includes(term) ? { table, column, term } : [])),
    ),
  );
  return { values: namedAmong(values, wording, visible), paths };
}
