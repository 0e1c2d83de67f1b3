import { sql } from "drizzle-orm";
import { boolean, check, index, json, primaryKey, text, timestamp } from "drizzle-orm/pg-core";
import { askgate } from "../namespace.ts";
import { anyVector } from "./search.ts";

/** What is known of the data database: one row. */
export const dataCatalog = askgate.table(
  "data_catalog",
  {
    singleton: boolean().primaryKey().default(true),
    /** Replaced whenever a call finds that the database has changed. */
    catalog: json(),
    /** What the table rules referred to when they were applied, and what later changes have closed. */
    bindings: json(),
  },
  (table) => [check("data_catalog_singleton", sql`${table.singleton}`)],
);

/** What the model said of a text, for one principal. The text itself is not kept. */
export const verdicts = askgate.table(
  "verdicts",
  {
    principal: text().notNull(),
    /** A hash of the caller's roles, the model and the question, and then one of the text. */
    digest: text().notNull(),
    verdict: json().notNull(),
    expiresAt: timestamp({ withTimezone: true }).notNull(),
  },
  (table) => [primaryKey({ columns: [table.principal, table.digest] }), index("verdicts_expiry").on(table.expiresAt)],
);

/** The embedding of a row's text, for one principal. It expires as a verdict does, and the text is not kept. */
export const textVectors = askgate.table(
  "text_vectors",
  {
    principal: text().notNull(),
    /** Its name, and then the caller's roles. */
    model: text().notNull(),
    /** A hash of the text. */
    key: text().notNull(),
    /** Of unit length. */
    embedding: anyVector().notNull(),
    expiresAt: timestamp({ withTimezone: true }).notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.principal, table.model, table.key] }),
    index("text_vectors_expiry").on(table.expiresAt),
  ],
);
