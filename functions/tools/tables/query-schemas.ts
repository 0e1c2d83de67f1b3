import * as z from "zod";
import { LIMITS } from "../../../shared/core/limits.ts";
import { MAX_ROWS } from "../../../shared/tables/query/run-query.ts";

/* What the tools that run SQL take and give. */

export const wording = z.string().trim().min(1).max(LIMITS.queryCharacters).optional();
export const columnName = z.string().min(1).max(200);
export const cell = z.union([z.string(), z.number(), z.boolean(), z.null()]);

export const queryInput = {
  sql: z.string().min(1).max(LIMITS.sqlCharacters).describe("One PostgreSQL SELECT."),
  max_rows: z.int().min(1).max(MAX_ROWS).default(50).describe("Most rows to return."),
};

export const queryOutput = {
  sql: z.string(),
  columns: z.array(z.string()),
  column_types: z.array(z.string()),
  rows: z
    .array(z.array(cell))
    .describe("In the order of columns. Booleans, int2, int4 and finite floats are JSON values; the rest is text."),
  row_count: z.int(),
  truncated: z.boolean().describe("Rows were left out, for max_rows or the size limit."),
  notes: z.array(z.string()),
  principal: z.string().nullable().describe("Whom the query ran for. Null when anonymous."),
};

/** Of work that can go on in the background. */
export const jobOutput = {
  status: z.enum(["complete", "incomplete", "running"]),
  progress: z.object({ done: z.int(), total: z.int() }),
  sent_to_model: z.object({
    rows: z.int().describe("Distinct texts."),
    characters: z.int(),
    model: z.string().nullable(),
  }),
  usage: z.object({ calls: z.int(), input_tokens: z.int(), output_tokens: z.int() }),
};
