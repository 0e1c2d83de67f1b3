import { type SQL, type SQLWrapper, sql } from "drizzle-orm";
import type { Config } from "../../config/schema.ts";
import { GateError } from "../../errors.ts";
import { type Connection, jsonb, query, type Store } from "../../store/database.ts";
import { databaseOutage, postgresError } from "../../store/failures.ts";
import { dataCatalog } from "../../store/schema/tables.ts";
import { QUERY_CANCELED } from "../query/batch.ts";
import { type Bindings, NO_BINDINGS, type Policy } from "../rules/policy.ts";
import { bindTables } from "../rules/table-bindings.ts";
import { readCatalog } from "./introspect.ts";
import type { Catalog } from "./types.ts";

/** `catalog` is null too where this isolate already holds that `version` of the row. */
export type StoredCatalog = { version: string; catalog: Catalog | null; bindings: Bindings | null } | null;

/**
 * The last catalog that this isolate read, since a large one takes longer to send and parse than most queries to run.
 * It holds no rule, and like the stored one it counts only while its fingerprint is the database's.
 */
let held: { version: string; catalog: Catalog } | undefined;

/** Read anew each time that a statement is built. */
const heldVersion: SQLWrapper = { getSQL: () => sql`${held?.version ?? ""}::text` };

/** An expression, for a tool's `prefetch`. */
export const storedCatalog: SQL<StoredCatalog> = sql`(
  SELECT json_build_object('version', xmin::text, 'bindings', bindings,
                           'catalog', CASE WHEN xmin::text <> ${heldVersion} THEN catalog END)
  FROM ${dataCatalog})`;

/** The operator's tables, with what the store knew of them when the request began. */
export interface TableSource {
  data: Connection;
  store: Store;
  config: Config;
  stored: StoredCatalog;
}

export function saveBindings(catalog: Catalog | null, bindings: Bindings): SQL {
  return sql`
    INSERT INTO ${dataCatalog} (catalog, bindings) VALUES (${JSON.stringify(catalog)}::json, ${JSON.stringify(bindings)}::json)
    ON CONFLICT (singleton) DO UPDATE SET catalog = excluded.catalog, bindings = excluded.bindings`;
}

/** Costs no wait, and may be out of date: whoever acts on it must check its fingerprint. */
export function storedPolicy({ config, stored }: TableSource): Policy | undefined {
  if (stored?.catalog) held = { version: stored.version, catalog: stored.catalog };
  if (!held || held.version !== stored?.version) return undefined;
  return { config, catalog: held.catalog, bindings: stored.bindings ?? NO_BINDINGS };
}

/** The rules over the database as it is now. One wait, and one more to store a catalog that has changed. */
export async function livePolicy(source: TableSource, known = storedPolicy(source)?.catalog): Promise<Policy> {
  const catalog = await liveCatalog(source.data, known);
  const { config, store, stored } = source;
  const before = stored?.bindings ?? NO_BINDINGS;
  if (catalog === known) return { config, catalog, bindings: before };

  const bindings = { ...before, tables: bindTables(config, catalog, before.tables) };
  // If an apply or another call has written meanwhile, that stands.
  await query(store, sql`${saveBindings(catalog, bindings)} WHERE data_catalog.bindings::jsonb = ${jsonb(before)}`);
  return { config, catalog, bindings };
}

export function liveCatalog(data: Connection, known?: Catalog): Promise<Catalog> {
  return readCatalog(data, known).catch((error: unknown) => {
    if (postgresError(error)?.code === QUERY_CANCELED) {
      throw new GateError("timeout", "The data database did not list its tables in time. Try again.");
    }
    throw databaseOutage(error, "data database") ?? error;
  });
}
