import { sql } from "drizzle-orm";
import { boolean, check, integer, text } from "drizzle-orm/pg-core";
import { askgate } from "../namespace.ts";

/** Has a row while an import is unfinished. The store then serves nothing else. */
export const storeImport = askgate.table(
  "store_import",
  {
    singleton: boolean().primaryKey().default(true),
    /** The file's, so that only that file resumes. */
    checksum: text().notNull(),
    /** How many of its pages are in. */
    pages: integer().notNull().default(0),
  },
  (table) => [check("store_import_singleton", sql`${table.singleton}`)],
);
