import { LIMITS } from "../../core/limits.ts";
import type { Database } from "../../db/database.ts";
import {
  FINGERPRINT,
  FIRST_USER_OID,
  IS_SMALL,
  NAMES_VERSION,
  SERVER,
  USER_RELATION,
  versionOf,
} from "./fingerprint.ts";
import type { Catalog } from "./types.ts";

const DEFAULT_COLLATION = 100;

const USER_SCHEMA = "n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', 'askgate')";

const inExtension = (table: string, oid: string): string =>
  `EXISTS (SELECT FROM pg_depend WHERE classid = '${table}'::regclass AND objid = ${oid} AND deptype = 'e')`;

/** Of the function `p`: it is declared to compute from its arguments alone, or known to, but for a setting. */
const PURE = `(NOT p.prosecdef AND (p.provolatile = 'i'
  OR (p.provolatile = 's' AND coalesce(p.probin, '') ~ '(^|/)(unaccent|pg_trgm)$')))`;

const FUNCTION_NAME = `json_build_object(
  'schema', (SELECT nspname FROM pg_namespace WHERE oid = p.pronamespace), 'name', p.proname)`;

/** The OIDs that a stored expression holds in `fields`. Unlike pg_depend, this also finds what Postgres ships. */
const oidsIn = (tree: string, fields: string): string =>
  `SELECT DISTINCT found[1]::oid FROM regexp_matches(${tree}::text, ':(?:${fields}) ([1-9][0-9]*)', 'g') found`;

/** Callers may use every built-in operator, so the functions behind those do not count. */
const impureAmong = (oids: string): string =>
  `(SELECT json_agg(${FUNCTION_NAME}) FROM pg_proc p WHERE p.oid = ANY (ARRAY(${oids})) AND NOT ${PURE}
    AND (p.oid >= ${FIRST_USER_OID} OR p.oid NOT IN (SELECT oprcode FROM pg_operator WHERE oid < ${FIRST_USER_OID})))`;

const comment = (column: string): string =>
  `(SELECT description FROM pg_description
    WHERE objoid = c.oid AND classoid = 'pg_class'::regclass AND objsubid = ${column})`;

const columnNames = (relation: string, numbers: string): string =>
  `to_jsonb(ARRAY(SELECT (SELECT attname FROM pg_attribute WHERE attrelid = ${relation} AND attnum = number)
                  FROM unnest(${numbers}) number))`;

const VIEW_TREE = "(SELECT ev_action FROM pg_rewrite WHERE ev_class = c.oid AND rulename = '_RETURN')";

/** An aggregate is always marked immutable, so its steps are what count. */
const VIEW_FUNCTIONS = `${oidsIn(VIEW_TREE, "funcid|opfuncid|winfnoid")}
  UNION SELECT unnest(ARRAY[aggtransfn, aggfinalfn, aggmtransfn, aggmfinalfn])::oid FROM pg_aggregate
  WHERE aggfnoid::oid = ANY (ARRAY(${oidsIn(VIEW_TREE, "aggfnoid|winfnoid")})) AND aggfnoid::oid >= ${FIRST_USER_OID}`;

const RELATIONS = `
  SELECT json_agg(json_build_object(
    'oid', c.oid::int8, 'schema', n.nspname, 'name', c.relname, 'comment', ${comment("0")},
    'kind', CASE c.relkind WHEN 'r' THEN 'table' WHEN 'p' THEN 'partitioned table' WHEN 'v' THEN 'view'
                           WHEN 'm' THEN 'materialized view' ELSE 'foreign table' END,
    'version', (${versionOf.columns("c.oid")} + ${versionOf.definition("c.oid")})::text,
    'small', nullif(${IS_SMALL}, false), 'unfilled', nullif(NOT c.relispopulated, false),
    -- The row that ties a relation to its type is written once.
    'createdIn', (
      SELECT xmin::text FROM pg_depend WHERE classid = 'pg_type'::regclass AND objid = c.reltype AND deptype = 'i'),
    'rowSecurity', nullif(c.relrowsecurity, false), 'partition', nullif(c.relispartition, false),
    'parents', (SELECT json_agg(inhparent::int8) FROM pg_inherits WHERE inhrelid = c.oid),
    'columns', (
      SELECT coalesce(json_agg(json_build_object(
        'name', attname, 'number', attnum, 'type', format_type(atttypid, atttypmod), 'typeOid', atttypid::int8,
        'collation', CASE WHEN attcollation NOT IN (0, ${DEFAULT_COLLATION}) THEN attcollation::int8 END,
        'notNull', nullif(attnotnull, false), 'comment', ${comment("attnum")},
        'generatedFrom', CASE WHEN attgenerated <> '' THEN (
          SELECT ${columnNames("adrelid", `ARRAY(${oidsIn("adbin", "varattno")})::int[]`)}
          FROM pg_attrdef WHERE adrelid = c.oid AND adnum = attnum) END,
        'virtual', nullif(attgenerated = 'v', false),
        'denied', nullif(NOT (has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, attnum, 'SELECT')), false)
      ) ORDER BY attnum), '[]')
      FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND NOT c.relispartition),
    'columnNumbers', CASE WHEN c.relispartition THEN (
      SELECT json_agg(own.attnum ORDER BY root.attnum) FROM pg_attribute root JOIN pg_attribute own USING (attname)
      WHERE root.attrelid = (SELECT pg_partition_root(c.oid)) AND own.attrelid = c.oid
        AND root.attnum > 0 AND NOT root.attisdropped) END,
    'primaryKey', (SELECT ${columnNames("conrelid", "conkey")} FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'),
    'uniqueKeys', (
      SELECT json_agg(${columnNames("conrelid", "conkey")}) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'u'),
    -- A key that was declared on the partitions is shown on their table.
    'foreignKeys', (
      SELECT json_agg(DISTINCT jsonb_build_object(
        'columns', ${columnNames("conrelid", "conkey")}, 'targetColumns', ${columnNames("confrelid", "confkey")},
        'target', coalesce(pg_partition_root(confrelid)::oid, confrelid)::int8))
      FROM pg_constraint
      WHERE contype = 'f' AND conrelid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))),
    'reads', (SELECT json_agg(oid::int8) FROM (${oidsIn(VIEW_TREE, "relid")}) source (oid) WHERE oid <> c.oid),
    'hasSqlValue', nullif(${VIEW_TREE}::text LIKE '%{SQLVALUEFUNCTION %', false),
    'definitionBytes', octet_length(${VIEW_TREE}::text), 'calls', ${impureAmong(VIEW_FUNCTIONS)}
  ) ORDER BY n.nspname, c.relname)
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE ${USER_RELATION} AND c.relkind <> 'c' AND ${USER_SCHEMA}`;

const DOMAIN_CHECKS = "(SELECT string_agg(conbin::text, ' ') FROM pg_constraint WHERE contypid = t.oid)";

const TYPES = `
  SELECT json_agg(json_build_object(
    'oid', t.oid::int8, 'schema', n.nspname, 'name', t.typname, 'sql', format_type(t.oid, NULL),
    'version', ${versionOf.type("t.oid")}::text,
    'arrayOid', t.typarray::int8, 'fromExtension', nullif(${inExtension("pg_type", "t.oid")}, false),
    'labels', (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid),
    'base', CASE t.typtype WHEN 'd' THEN format_type(t.typbasetype, t.typtypmod) END,
    'checks', (SELECT json_agg(pg_get_constraintdef(oid) ORDER BY conname) FROM pg_constraint WHERE contypid = t.oid),
    'fields', (
      SELECT json_agg(json_build_object('name', attname, 'type', format_type(atttypid, atttypmod)) ORDER BY attnum)
      FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped),
    'parts', (
      SELECT json_agg(part::int8) FROM (
        SELECT t.typbasetype UNION SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
        UNION SELECT unnest(ARRAY[rngsubtype, rngtypid]) FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
      ) parts (part) WHERE part NOT IN (0, t.oid)),
    'calls', ${impureAmong(
      `${oidsIn(DOMAIN_CHECKS, "funcid|opfuncid")} UNION SELECT castfunc FROM pg_cast WHERE casttarget = t.oid`,
    )}
  ) ORDER BY t.oid)
  FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
  WHERE t.oid >= ${FIRST_USER_OID} AND t.typarray <> 0 AND ${USER_SCHEMA}
    AND (t.typrelid = 0 OR (SELECT relkind FROM pg_class WHERE oid = t.typrelid) = 'c')`;

const FUNCTIONS = `
  SELECT json_agg(overloads) FROM (
    SELECT n.nspname AS schema, p.proname AS name, bool_and(${PURE} AND ${inExtension("pg_proc", "p.oid")}) AS pure
    FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
    WHERE p.oid >= ${FIRST_USER_OID} AND n.nspname !~ '^pg_' GROUP BY 1, 2
  ) overloads`;

const OPERATORS = `
  SELECT json_agg(DISTINCT jsonb_build_object('schema', n.nspname, 'name', o.oprname, 'calls',
    CASE WHEN NOT (${inExtension("pg_operator", "o.oid")} OR (${PURE} AND greatest(o.oprleft, o.oprright) >= ${FIRST_USER_OID}))
         THEN ${FUNCTION_NAME} END))
  FROM pg_operator o JOIN pg_proc p ON p.oid = o.oprcode JOIN pg_namespace n ON n.oid = o.oprnamespace
  WHERE o.oid >= ${FIRST_USER_OID}`;

const CATALOG_IF_CHANGED = `
  SELECT json_strip_nulls(json_build_object(
    'fingerprint', fingerprint, 'server', ${SERVER}, 'database', current_database(), 'login', current_user,
    'version', (${NAMES_VERSION})::text,
    'schemas', ARRAY(SELECT nspname FROM pg_namespace n WHERE ${USER_SCHEMA}),
    'searchPath', array_remove(current_schemas(false), 'pg_catalog'),
    'keywords', ARRAY(SELECT word FROM pg_get_keywords() WHERE catcode <> 'U'),
    'relations', coalesce((${RELATIONS}), '[]'), 'types', coalesce((${TYPES}), '[]'),
    'functions', coalesce((${FUNCTIONS}), '[]'), 'operators', coalesce((${OPERATORS}), '[]'),
    'builtinTypes', (
      SELECT json_object_agg(oid, format_type(oid, NULL)) FROM pg_type WHERE oid < 10000 AND typname !~ '^_?pg_[^l]'),
    'fieldFunctions', ARRAY(
      SELECT DISTINCT proname FROM pg_proc
      WHERE pronamespace = 'pg_catalog'::regnamespace AND (provolatile <> 'i' OR proname ~ '^pg_')
        AND 1 BETWEEN pronargs - pronargdefaults AND pronargs AND proargtypes[0] <> 'internal'::regtype)
  )) AS catalog
  FROM (SELECT ${FINGERPRINT} AS fingerprint OFFSET 0) live WHERE fingerprint <> $1`;

/** The live catalog, in one wait. While `known` is still true, that is what comes back. */
export async function readCatalog(data: Database, known?: Catalog): Promise<Catalog> {
  const [, result] = await data.batch(
    [
      {
        sql: "SELECT set_config('statement_timeout', $1, true), set_config('jit', 'off', true)",
        params: [LIMITS.sqlMilliseconds],
      },
      { sql: CATALOG_IF_CHANGED, params: [known?.fingerprint ?? ""] },
    ],
    { readOnly: true },
  );
  return (result?.rows[0]?.[0] ?? known) as Catalog;
}
