import type { Statement } from "../../db/database.ts";
import type { Catalog, Relation } from "./types.ts";

/** Postgres gives the objects that it ships lower OIDs than this. */
export const FIRST_USER_OID = 16384;

export const SERVER = "(pg_catalog.pg_control_system()).system_identifier::text";

export const USER_RELATION = `c.oid >= ${FIRST_USER_OID} AND c.relpersistence <> 't'
  AND c.relkind IN ('r', 'p', 'v', 'm', 'f', 'c')`;

/** Few enough rows for Postgres to hash in its default `work_mem`, by its own estimate. */
export const IS_SMALL = "(c.relkind IN ('r', 'm') AND NOT c.relhassubclass AND c.reltuples <= 50000)";

const CONNECTION = `${SERVER}, current_user, current_database(), current_setting('server_version_num')`;

const sum = (hash: string, table: string, filter: string): string =>
  `coalesce((SELECT sum(${hash}) FROM pg_catalog.${table} WHERE ${filter}), 0)`;

/** Any change to a catalog row gives it a new `xmin`. */
const versions = (table: string, id: string, filter = `${id} >= ${FIRST_USER_OID}`, content = "xmin::text"): string =>
  sum(`hashtextextended(${content}, ${id}::int8)`, table, filter);

/* Roles belong to the whole server, where others may come and go all day. Only the login's own count. */
const MEMBERSHIPS = versions("pg_auth_members", "roleid", "pg_has_role(member, 'MEMBER')");
const DEFAULT_SETTINGS = versions(
  "pg_db_role_setting",
  "setrole",
  `(setrole = 0 OR pg_has_role(setrole, 'MEMBER'))
   AND setdatabase IN (0, (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()))`,
);

const COLUMN_ID = "(attrelid::int8 * 65536 + attnum)";

/** One index scan, which is quicker to plan and to run than a join. */
const ofRelations = (column: string): string => `${column} = ANY (ARRAY(SELECT oid FROM relations))`;

/**
 * Changes with anything in the catalog. Relations go by content, since TRUNCATE and REFRESH also touch their rows,
 * and temporary tables are left out, so that a busy database does not look like a changing one.
 */
export const FINGERPRINT = `(
  WITH relations AS MATERIALIZED (
    SELECT oid, ROW(relname, relnamespace, relowner, relacl, relrowsecurity, relispartition, relispopulated,
      ${IS_SMALL})::text AS content
    FROM pg_catalog.pg_class c WHERE ${USER_RELATION})
  SELECT md5(ROW(${CONNECTION},
    (SELECT sum(hashtextextended(content, oid::int8)) FROM relations),
    ${versions("pg_attribute", COLUMN_ID, `attnum > 0 AND ${ofRelations("attrelid")}`)},
    ${versions("pg_attrdef", "oid", ofRelations("adrelid"))},
    ${versions("pg_constraint", "oid", ofRelations("conrelid"))},
    ${versions("pg_constraint", "oid", "conrelid = 0")},
    ${versions("pg_namespace", "oid", "nspname !~ '^pg_'")},
    ${versions("pg_type", "oid", `oid >= ${FIRST_USER_OID} AND typrelid = 0 AND typcategory <> 'A'`)},
    ${versions("pg_description", "objoid")}, ${versions("pg_inherits", "inhrelid")}, ${versions("pg_rewrite", "oid")},
    ${versions("pg_enum", "oid")}, ${versions("pg_proc", "oid")}, ${versions("pg_operator", "oid")},
    ${versions("pg_cast", "oid")}, ${MEMBERSHIPS}, ${DEFAULT_SETTINGS})::text))`;

/*
 * A query checks less than the fingerprint: the names, and some objects by OID. Each has a version, and versions add up.
 */

const RELATION_NAME = `hashnameextended(relname,
  hashoidextended(relnamespace, oid::int8 * 1048576 + relkind::int * 4096 + relnatts * 2 + relrowsecurity::int))`;

/**
 * Of all that decides what a name means. It has every relation's name and number of columns, so that any query notices
 * a new table or column under its first name, which the rules hold it to.
 */
export const NAMES_VERSION = [
  `hashtextextended(concat(${CONNECTION}), 0)::numeric`,
  sum(RELATION_NAME, "pg_class", `reltype >= ${FIRST_USER_OID} AND relpersistence <> 't'`),
  versions(
    "pg_namespace",
    "oid",
    "NOT starts_with(nspname, 'pg_')",
    "concat(xmin, has_schema_privilege(oid, 'USAGE'))",
  ),
  DEFAULT_SETTINGS,
  versions("pg_inherits", "inhrelid", "true"),
  versions("pg_proc", "oid"),
  versions("pg_operator", "oid"),
].join(" + ");

const COLUMN = "concat(xmin, has_column_privilege(attrelid, attnum, 'SELECT'))";

/** `oids` is what `=` compares with: one OID, or `ANY` of several. A table's definition counts as 0. */
export const versionOf = {
  columns: (oids: string): string => versions("pg_attribute", COLUMN_ID, `attrelid = ${oids} AND attnum > 0`, COLUMN),
  definition: (oids: string): string => versions("pg_rewrite", "oid", `ev_class = ${oids} AND ev_type = '1'`),
  type: (oids: string): string => versions("pg_type", "oid", `oid = ${oids}`),
};

/** A statement whose one value is `expected`, unless the catalog is out of date. */
export interface CatalogCheck extends Statement {
  expected: string;
}

/** The rules also follow the columns and definitions of relations that nobody queries, at least this often. */
const FULL_CHECK_MS = 10_000;

let lastFullCheck = 0;

/** Checks the names, and these relations' columns, grants and definitions. Without `relations`, it checks everything. */
export function catalogCheck(catalog: Catalog, relations: Relation[] | undefined): CatalogCheck {
  if (!relations || Date.now() - lastFullCheck >= FULL_CHECK_MS) {
    lastFullCheck = Date.now();
    return { sql: `SELECT ${FINGERPRINT}`, expected: catalog.fingerprint };
  }
  const views = relations.filter(({ kind }) => kind.endsWith("view"));
  // Each term takes longer to plan than to run, so an empty one is left out.
  const terms = [
    { of: versionOf.columns, objects: relations },
    { of: versionOf.definition, objects: views },
    { of: versionOf.type, objects: catalog.types },
  ].filter(({ objects }) => objects.length > 0);
  const parts = [catalog, ...relations, ...catalog.types];
  return {
    sql: `SELECT (${[NAMES_VERSION, ...terms.map(({ of }, at) => of(`ANY ($${at + 1}::oid[])`))].join(" + ")})::text`,
    params: terms.map(({ objects }) => objects.map(({ oid }) => oid)),
    expected: String(parts.reduce((total, { version = "0" }) => total + BigInt(version), 0n)),
  };
}
