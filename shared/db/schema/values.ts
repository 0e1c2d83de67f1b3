import { boolean, index, integer, text, timestamp } from "drizzle-orm/pg-core";
import { askgate } from "../namespace.ts";
import { byteOrderedText } from "./search.ts";

/** One sample of some columns of one of the operator's tables. */
export const valueSamples = askgate.table("value_samples", {
  id: integer().primaryKey().generatedAlwaysAsIdentity(),
  /** Says which columns, of which version of which table. */
  name: text().notNull().unique("value_samples_name"),
  /** Of what was found, so that the same is not written again. Null until the sample is first taken. */
  digest: text(),
  /** The table failed to answer, or took too long. */
  failed: boolean().notNull().default(false),
  staleAt: timestamp({ withTimezone: true }).notNull().defaultNow(),
});

/** The sampled values of one column that have one spelling key. They only propose: no caller is shown one from here. */
export const sampledValues = askgate.table(
  "sampled_values",
  {
    sampleId: integer()
      .notNull()
      .references(() => valueSamples.id, { onDelete: "cascade" }),
    columnNumber: integer().notNull(),
    key: byteOrderedText().notNull(),
    texts: text().array().notNull(),
  },
  (table) => [index("sampled_values_key").on(table.key), index("sampled_values_sample").on(table.sampleId)],
);
