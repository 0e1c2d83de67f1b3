import type { Caller } from "../../access/caller.ts";
import type { Statement } from "../../db/database.ts";
import { rowFilter } from "../guard/projection.ts";
import { quoteIdentifier, quoteQualified } from "../names.ts";
import type { VisibleTable } from "../visible.ts";
import type { ValueColumn } from "./columns.ts";

/* The SQL that reads values. Every bound applies after the caller's row rule, so a hidden row takes nobody's place. */

export const SAMPLE_ROWS = 10_000;
export const MAX_VALUE_LENGTH = 80;
export const FEW_VALUES = 20;
const SAMPLE_BYTES = 64_000;
const NEAR_VALUES = 200;

const JSON_LIMITS = { documents: 200, bytes: 100_000, nodes: 20_000, depth: 4, keys: 50, items: 3, paths: 30 };
/** What `json` can hold and `jsonb` may refuse: a NUL, half of a character, or a huge exponent. */
const NOT_FOR_JSONB = String.raw`'\\u(0000|d[89a-f])|[:,[]\s*-?[0-9.]+e[-+]?[0-9]{4}'`;
/** A usual path is in one of this many documents, or more. */
const USUAL_ONE_IN = 20;

/** A null step is an array's items. */
export type JsonPath = [steps: (string | null)[], types: string[]];

/** Makes a value a parameter, and gives the SQL for it. */
export type Bind = (value: unknown) => string;

/** `write` gets the table with the condition on its visible rows, to follow FROM. */
export function overVisibleRows(
  table: VisibleTable,
  { principal }: Pick<Caller, "principal">,
  write: (rows: string, bind: Bind) => string,
): Statement {
  const params: unknown[] = table.limits.rows?.some((rule) => rule.usesPrincipal) ? [principal] : [];
  const { rule, children } = rowFilter(table);
  const sql = write(`${quoteQualified(table)} WHERE ${rule}${children}`, (value) => `$${params.push(value)}`);
  return { sql, params };
}

/** A CTE, `seen`, of the first rows. Its LIMIT also keeps what reads it away from hidden rows. */
export function firstRows(rows: string, columns: ValueColumn[], order: string[] = [], count = SAMPLE_ROWS): string {
  const names = columns.length > 0 ? `(${columns.map(nameOf).join(", ")})` : "";
  const orderBy = order.length > 0 ? `ORDER BY ${order.map(quoteIdentifier).join(", ")}` : "";
  const list = columns.map(({ name }) => quoteIdentifier(name)).join(", ");
  return `WITH seen ${names} AS MATERIALIZED (SELECT ${list} FROM ${rows} ${orderBy} LIMIT ${count})`;
}

const nameOf = ({ number }: ValueColumn): string => `c${number}`;

function cellsOf(column: ValueColumn): string {
  const cells = column.isArray ? `unnest(${nameOf(column)})` : nameOf(column);
  const limit = column.isArray ? `LIMIT ${5 * SAMPLE_ROWS}` : "";
  return `(SELECT ${cells} FROM seen ${limit}) cells (cell) WHERE cell IS NOT NULL`;
}

/** A long text is cut to one character too many. Compared by bytes, whatever the column's collation. */
function textsOf(column: ValueColumn, limit = "ALL"): string {
  return `(SELECT substr(cell::text COLLATE "C", 1, ${MAX_VALUE_LENGTH + 1}) AS v FROM ${cellsOf(column)} LIMIT ${limit}) texts`;
}

const IS_SHORT = `length(v) <= ${MAX_VALUE_LENGTH}`;

/** The commonest short values, up to a size. */
export function commonValues(column: ValueColumn): string {
  return `to_json(ARRAY(
    SELECT v FROM (
      SELECT v, sum(octet_length(v)) OVER (ORDER BY count(*) DESC, v) AS bytes FROM ${textsOf(column)}
      WHERE ${IS_SHORT} GROUP BY v) counted
    WHERE bytes <= ${SAMPLE_BYTES} ORDER BY v))`;
}

/** Up to one more than few. Null where the first rows already hold too many. */
export function fewValues(column: ValueColumn): string {
  return `CASE WHEN (SELECT count(DISTINCT v) FROM ${textsOf(column, "100")}) <= ${FEW_VALUES}
    THEN to_json(ARRAY(SELECT v FROM ${textsOf(column)} GROUP BY v ORDER BY v LIMIT ${FEW_VALUES + 1})) END`;
}

/** Those of the values that the column holds. */
export function valuesAmong(column: ValueColumn, values: string): string {
  return `to_json(ARRAY(SELECT DISTINCT v FROM ${textsOf(column)} WHERE v = ANY (${values}::text[]) ORDER BY v))`;
}

/** A short list that has the values spelt like one of the `phrases`, if it can. Those are lower case and unspaced. */
export function valuesNear(column: ValueColumn, phrases: string): string {
  const ends = (side: string): string =>
    `${side}(plain, 3) IN (SELECT ${side}(phrase, 3) FROM unnest(${phrases}::text[]) phrase)`;
  return `to_json(ARRAY(
    SELECT v FROM (
      SELECT v, count(*) AS n, translate(lower(v COLLATE "default"), ' -_.,''/&()', '') AS plain,
             lower(left(v, 1) || left(split_part(v, ' ', 2), 1)) COLLATE "default" AS initials
      FROM ${textsOf(column)} WHERE ${IS_SHORT} GROUP BY v) counted
    ORDER BY plain = ANY (${phrases}::text[]) DESC,
      (${ends("left")})::int + (${ends("right")})::int + (initials = ANY (${phrases}::text[]))::int DESC, n DESC, v
    LIMIT ${NEAR_VALUES}))`;
}

/** The usual paths to plain values in the first documents, as `JsonPath`s. */
export function usualPaths(column: ValueColumn): string {
  const { documents, bytes, nodes, depth, keys, items, paths } = JSON_LIMITS;
  const when = (type: string): string => `CASE jsonb_typeof(node) WHEN '${type}' THEN node END`;
  return `(
    WITH RECURSIVE documents AS (
      SELECT row_number() OVER () AS id, cell::jsonb AS node
      FROM (SELECT cell FROM ${cellsOf(column)} LIMIT ${documents}) first
      WHERE CASE WHEN pg_column_size(cell) <= ${bytes} THEN cell::text COLLATE "C" !~* ${NOT_FOR_JSONB} END),
    walk AS (
      SELECT id, '{}'::text[] COLLATE "C" AS path, node FROM documents
      UNION ALL
      SELECT id, array_append(path, step.key), step.value FROM walk, LATERAL (
        (SELECT key, value FROM jsonb_each(${when("object")}) WHERE length(key) <= ${MAX_VALUE_LENGTH} LIMIT ${keys})
        UNION ALL (SELECT NULL, value FROM jsonb_array_elements(${when("array")}) LIMIT ${items})) step
      WHERE cardinality(path) < ${depth})
    SELECT json_agg(json_build_array(path, types) ORDER BY path) FROM (
      SELECT path, array_agg(DISTINCT type) AS types
      FROM (SELECT id, path, jsonb_typeof(node) AS type FROM walk LIMIT ${nodes}) found
      WHERE type <> 'null' AND (type NOT IN ('object', 'array') OR cardinality(path) = ${depth}) AND path <> '{}'
      GROUP BY path HAVING count(DISTINCT id) * ${USUAL_ONE_IN} >= (SELECT count(*) FROM documents)
      ORDER BY count(DISTINCT id) DESC, cardinality(path), path LIMIT ${paths}) usual)`;
}
