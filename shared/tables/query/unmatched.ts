import { distance } from "fastest-levenshtein";
import type { Caller } from "../../access/caller.ts";
import { cutToLength, shortened, takeWithin } from "../../core/size.ts";
import type { Database } from "../../db/database.ts";
import { quoteIdentifier, quoteLiteral } from "../names.ts";
import { partsOf } from "../sql/tree.ts";
import { IN_TIME, type Read, tryReads } from "../values/reads.ts";
import { initialsOf, likeness, type Spelling, shareOf, spellingOf } from "../values/spelling.ts";
import { FEW_VALUES, firstRows, MAX_VALUE_LENGTH, overVisibleRows, valuesNear } from "../values/statements.ts";
import { type Search, searchesIn } from "./literals.ts";
import type { ReadResult } from "./read.ts";

const MAX_TEXTS = 5;
const MAX_SUGGESTIONS = 5;
const SEARCHED_ROWS = 50_000;
const MIN_NEARNESS = 0.4;
const MAX_NOTE_BYTES = 4_000;

const AGGREGATE = /^(count|sum|avg|min|max|bool_and|bool_or|every|\w+_agg|percentile_\w+|stddev\w*)$/;

type Wanted = Omit<Search, "texts"> & { text: string };

/** Says which of the query's texts their columns do not hold. It costs a wait only where the result suggests one. */
export async function unmatchedNotes(data: Database, caller: Caller, read: ReadResult): Promise<string[]> {
  const wanted = suspects(read).slice(0, MAX_TEXTS);
  const reads = wanted.map((one) => readOf(one, caller));
  const outcomes = await tryReads({ data, policy: read.resolved.policy, caller }, reads);
  const notes = wanted.flatMap((one, at) => {
    const held = Array.isArray(outcomes[at]) && (outcomes[at][0] as string[] | null);
    return held && held.length > 0 ? noteOn(one, held) : [];
  });
  return takeWithin([...new Set(notes)], MAX_NOTE_BYTES);
}

/** Every text where nothing was found or counted, and the rest of a list of which only some came back. */
function suspects({ resolved, rows, columns, hasMore }: ReadResult): Wanted[] {
  if (hasMore) return [];
  const { all } = resolved.survey;
  const sumsUp =
    all("FuncCall").some(({ node }) => AGGREGATE.test(partsOf(node.funcname).at(-1) ?? "")) ||
    all("SubLink").some(({ node }) => node.subLinkType === "EXISTS_SUBLINK" && columns.length === 1);
  const isNothing = (value: unknown): boolean => !value || /^0(\.0*)?$/.test(String(value));
  const foundNothing =
    rows.length === 0 || (sumsUp && columns.some((_, at) => rows.every(({ values }) => isNothing(values[at]))));
  const isShown = (text: string): boolean => rows.some(({ values }) => values.includes(text));
  return searchesIn(resolved).flatMap(({ texts, ...search }) =>
    foundNothing || (texts.length > 1 && texts.some(isShown))
      ? texts.filter((text) => !isShown(text)).map((text) => ({ ...search, text }))
      : [],
  );
}

/** Gives null if the column holds the text, and else some of what it does hold. */
function readOf({ table, column, fold, operator, text }: Wanted, caller: Caller): Read {
  const given = spellingOf(cutToLength(text, MAX_VALUE_LENGTH));
  const phrases = [given.joined, given.joined.slice(0, 2), initialsOf(given), ...given.words].map((one) =>
    one.toWellFormed(),
  );
  // Only a plain comparison cannot fail, so only that may meet a hidden row, and use an index.
  const isPlain = operator === "=" && !fold && !column.isArray && !column.virtual;
  const statement = overVisibleRows(table, caller, (rows, bind) => {
    const test = column.isArray ? `${bind(text)} = ANY (cell)` : `${fold ?? ""}(cell) ${operator} ${bind(text)}`;
    return `${firstRows(rows, [column], table.limits.fenced ? table.primaryKey : [], SEARCHED_ROWS)}
      SELECT CASE WHEN NOT EXISTS (
          SELECT FROM (SELECT ${quoteIdentifier(column.name)} FROM ${rows} ${isPlain ? "" : "OFFSET 0"}) visible (cell) WHERE ${test})
        THEN ${valuesNear(column, bind(phrases))} END
      WHERE ${IN_TIME}`;
  });
  return { ...statement, tables: [table.key] };
}

function noteOn({ table, column, fold, operator, text }: Wanted, held: string[]): string {
  const start = cutToLength(text, MAX_VALUE_LENGTH);
  const spellings = [spellingOf(start), spellingOf(start.toUpperCase())];
  const nearest = held
    .map((value) => ({ value, score: Math.max(...spellings.map((given) => nearness(given, spellingOf(value)))) }))
    .filter(({ score }) => score >= MIN_NEARNESS)
    .sort((a, b) => b.score - a.score)
    .slice(0, MAX_SUGGESTIONS)
    .map(({ value }) => value);
  const name = `${table.key}.${column.name}`;
  const verb = operator === "=" ? "is" : "is like";
  const miss = `No value of ${fold ? `${fold}(${name})` : name} ${verb} ${quoteLiteral(shortened(text, MAX_VALUE_LENGTH))}.`;
  const list = (values: string[]): string => values.map(quoteLiteral).join(", ");
  if (nearest.length > 0) return `${miss} The nearest that it holds: ${list(nearest)}.`;
  return held.length <= FEW_VALUES ? `${miss} It holds ${list(held.toSorted())}.` : miss;
}

/** Looser than a question's match, since the text is known to be meant for this column. */
function nearness(given: Spelling, stored: Spelling): number {
  const [a, b] = [given.joined, stored.joined];
  const share = Math.max(
    shareOf(given, stored),
    shareOf(stored, given),
    a && b.startsWith(a) ? a.length / b.length : 0,
  );
  const byEdits = 1 - distance(a, b) / Math.max(a.length, b.length, 1);
  return Math.max(likeness(given, stored), share && 0.4 + 0.2 * share, byEdits > 0.5 ? 0.75 * byEdits : 0);
}
