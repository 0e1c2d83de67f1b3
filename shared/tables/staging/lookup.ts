import type { FuncCall } from "libpg-query";
import type { Result, Statement } from "../../db/database.ts";
import type { OwnCalls } from "../guard/guard.ts";
import { clauseEnd, outputName } from "../paging/clauses.ts";
import type { Value } from "../query/rows.ts";
import type { AiFunction } from "../sql/allowlist.ts";
import type { SurveyedRead } from "../sql/survey.ts";
import type { Calls, Operator } from "./operators.ts";
import { entryOf, isTextSql, keySql, type ListedText, listedSql, readSql, type TextEntry } from "./texts.ts";

/*
 * The data database has none of our functions, so each call becomes a look-up in a parameter, by the hash of its text.
 * A look-up that misses gives NULL, and logs the text. So a run that logs nothing has the true answer, and any other
 * has listed just the texts that Postgres needed. A read-only transaction can write nowhere but to its own settings,
 * so those hold the log, in pieces that are short enough to copy for each entry.
 */

/** What one run knows of an operator. */
export interface Lookup {
  /** By key. An undecided text has undefined, and gives NULL. */
  values: Map<string, Value | undefined>;
  /** Which of its misses to log, where not all. */
  only?: string[];
  /** Given for a miss, in place of NULL. A `*` stands for the text's key. */
  standIn?: string;
}

export interface Miss extends TextEntry {
  operator: number;
}

export interface LogLimits {
  entries: number;
  /** Past this size, entries come without their texts. */
  textBytes: number;
}

const PIECE_BYTES = 65_536;

const TYPES: Record<AiFunction, string> = {
  ai_filter: "boolean",
  ai_classify: "text",
  ai_extract: "text",
  ai_extract_number: "numeric",
  ai_extract_date: "date",
  ai_score: "real",
  ai_similarity: "real",
  ai_cluster: "text",
};

const get = (name: string): string => `pg_catalog.current_setting('askgate.ai_${name}')`;
const set = (name: string, value: string): string => `pg_catalog.set_config('askgate.ai_${name}', ${value}, true)`;
const piece = (name: string, index: string): string => `'askgate.ai_${name}_' || ${index}`;
const getPiece = (name: string): string => `coalesce(pg_catalog.current_setting(${name}, true), '')`;
const append = (name: string, text: string): string =>
  `pg_catalog.set_config(${name}, ${getPiece(name)} || ${text}, true)`;

/** Stands for a call's first argument, which is evaluated once and stays where it is. */
const ARGUMENT = "<argument>";

function lookupSql({ id, asked }: Operator, parameter: number): string {
  const table = `$${parameter}::jsonb`;
  const [text, key] = [get("text"), get("key")];
  const mark = `' ${id}:' || ${key}`;
  const seen = piece("seen", `(pg_catalog.hashtext(${mark}) & 255)::text`);
  const listed = listedSql(key, text, `${get("bytes")}::int < ${get("text_bytes")}::int`);
  const entry = `pg_catalog.json_build_array(${id}, ${listed})::text || ','`;
  const steps = [
    append(seen, mark),
    set("entry", entry),
    append(piece("log", `(${get("bytes")}::int / ${PIECE_BYTES})::text`), get("entry")),
    set("bytes", `(${get("bytes")}::int + pg_catalog.octet_length(${get("entry")}))::text`),
    set("room", `(${get("room")}::int - 1)::text`),
  ];
  const standIn = `pg_catalog.replace(${table} ->> 'standIn', '*', ${key})`;
  return `CAST(CASE WHEN ${get("room")} = '0' THEN NULL
     WHEN ${set("text", `coalesce(${readSql(ARGUMENT)}, '')`)} IS NULL THEN NULL
     WHEN NOT ${isTextSql(text)} THEN NULL
     WHEN ${table} ? ${set("key", keySql(text))} THEN ${table} ->> ${key}
     WHEN ${table} ? 'only' AND NOT ${table} ? ('?' || ${key}) THEN NULL
     WHEN pg_catalog.strpos(${getPiece(seen)}, ${mark}) > 0 THEN ${standIn}
     ${steps.map((step) => `WHEN ${step} IS NULL THEN NULL`).join("\n")}
     ELSE ${standIn} END AS ${TYPES[asked.name]})`;
}

/** One parameter for each operator. No key is as short as the names beside them. */
export function parameterOf({ values, only, standIn }: Lookup): string {
  const known = Array.from(values, ([key, value]) => [key, value ?? null]);
  const wanted = only?.map((key) => [`?${key}`, true]) ?? [];
  const options = { only: only && true, standIn };
  return JSON.stringify({ ...Object.fromEntries([...known, ...wanted]), ...options });
}

export function startLog({ entries, textBytes }: LogLimits): Statement {
  const settings = [set("room", "$1"), set("text_bytes", "$2"), set("bytes", "'0'")];
  const blanks = ["text", "key", "entry"].map((name) => set(name, "''"));
  return {
    sql: `SELECT ${[...settings, ...blanks].join(", ")}`,
    params: [String(entries), String(textBytes)],
  };
}

export const READ_LOG: Statement = {
  sql: `SELECT ${getPiece(piece("log", "n::text"))} FROM generate_series(0, ${get("bytes")}::int / ${PIECE_BYTES}) n ORDER BY n`,
};

/** In the order in which Postgres met them. */
export function missesIn({ rows }: Result): Miss[] {
  return rows.flatMap(([piece]) => {
    const entries: [operator: number, ...ListedText][] = JSON.parse(`[${String(piece).slice(0, -1)}]`);
    return entries.map(([operator, ...listed]) => ({ operator, ...entryOf(listed) }));
  });
}

export function asLookups(read: SurveyedRead, calls: Calls): OwnCalls {
  return replacing(read, calls, (operator, firstParameter) => lookupSql(operator, firstParameter + operator.id));
}

/** For the statement that only describes the result. */
export function asTypes(read: SurveyedRead, calls: Calls): OwnCalls {
  return replacing(
    read,
    calls,
    ({ id, asked }) =>
      `CAST(CASE WHEN CAST((${ARGUMENT}) AS text) IS NULL THEN '${id}'::text END AS ${TYPES[asked.name]})`,
  );
}

function replacing(
  { source, survey }: SurveyedRead,
  calls: Calls,
  sqlFor: (operator: Operator, firstParameter: number) => string,
): OwnCalls {
  function argumentsOf({ location }: FuncCall): { name: number; first: number; comma: number; end: number } {
    const name = source.indexAt(location);
    const bracket = source.afterName(name, 1);
    const first = bracket + (source.textAt(bracket + 1) === "all" ? 2 : 1);
    return { name, first, comma: clauseEnd(source, first), end: source.afterBrackets(name) };
  }
  return {
    has: (call) => calls.has(call),
    replace(edits, firstParameter) {
      for (const [call, operator] of calls) {
        const { name, first, comma, end } = argumentsOf(call);
        const [before = "", after = ""] = sqlFor(operator, firstParameter).split(ARGUMENT);
        edits.replace(name, first, before);
        edits.replace(comma, end, after);
      }
      // A function gives its column its name, and a cast would give another.
      for (const { node } of survey.all("ResTarget")) {
        const name = node.name === undefined ? outputName(node) : undefined;
        const isOurs = name && Object.hasOwn(TYPES, name) && !("ColumnRef" in (node.val ?? {}));
        if (isOurs) edits.insert(clauseEnd(source, source.indexAt(node.location)), `AS ${name}`);
      }
    },
  };
}
