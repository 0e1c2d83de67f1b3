import { documentTerms } from "../../search/tokenize.ts";
import type { VisibleCatalog } from "../visible.ts";
import type { Clues } from "./clues.ts";
import { columnKeywords, indexedText, schemaWords } from "./entries.ts";
import type { Bridge, Joins } from "./joins.ts";
import type { Ranked } from "./rank.ts";

const MAX_NAMED_COLUMNS = 4;
/** In standard deviations above the average table. */
const CLOSE = 1;

export interface ReasonContext {
  visible: VisibleCatalog;
  questionTerms: string[];
  /** The keys of the tables in the result, best first. */
  selected: string[];
  declared: Joins;
  likely: Joins;
  bridges: Bridge[];
  clues: Clues;
}

/** Why a table is in the result. */
export function reasonFor({ table, closeness = 0 }: Ranked, context: ReasonContext): string {
  const { visible, questionTerms, selected, declared, likely, bridges, clues } = context;
  if (table.unfilled) return "a materialized view that is not filled, so it cannot be read";
  const bridge = bridges.find(({ key }) => key === table.key);
  if (bridge) return `bridge between ${bridge.between.join(" and ")}`;

  const matches = (text: string): boolean => {
    const { frequencies } = documentTerms(text);
    return questionTerms.some((term) => frequencies.has(term));
  };
  const columns: string[] = [];
  for (const column of table.columns) {
    if (matches(columnKeywords(column, visible)) && columns.push(column.name) === MAX_NAMED_COLUMNS) break;
  }
  const [joined, guessed] = [declared, likely].map((joins) => selected.find((key) => joins.get(table.key)?.has(key)));
  const columnsOf = (found: { table: string; column: string }[]): string =>
    [...new Set(found.filter((one) => one.table === table.key).map(({ column }) => column))]
      .sort()
      .slice(0, MAX_NAMED_COLUMNS)
      .join(", ");
  const [withValues, withPaths] = [clues.values, clues.paths].map(columnsOf);
  const term = clues.glossary.find(({ tables }) => tables.includes(table.key))?.term;
  const reasons = [
    matches(table.name) && "name matches",
    matches(schemaWords(table)) && "schema name matches",
    matches(indexedText(table.description)) && "description matches",
    columns.length > 0 && `matching columns: ${columns.join(", ")}`,
    withValues && `matching values in: ${withValues}`,
    withPaths && `matching JSON keys in: ${withPaths}`,
    term && `the glossary's "${term}" uses it`,
    clues.queries.some(({ tables }) => tables.includes(table.key)) && "a known query reads it",
    closeness >= CLOSE && "close in meaning",
    joined ? `joins ${joined}` : guessed && `may join ${guessed}, going by column names`,
  ];
  return reasons.filter(Boolean).join("; ") || "no clear match; the next best";
}
