import * as z from "zod";
import { listedRole, roleName } from "../config/schema.ts";

/* What the `init`, `access` and `grants` commands send and get. */

export const initRequest = z.strictObject({ read: z.array(listedRole).default([]) });

export interface InitReport {
  yaml: string;
}

export const accessRequest = z.strictObject({
  roles: z.array(roleName).default([]),
  anonymous: z.boolean().default(false),
});

export interface AccessReport {
  tables: {
    name: string;
    kind: string;
    columns: string[];
    /** A row is visible if it meets one of these. Null when every row is. */
    rows: string[] | null;
  }[];
  /** Tables that are closed or left out, and why. */
  warnings: string[];
}

export const grantsRequest = z.strictObject({ role: z.string().min(1).max(63).default("askgate_reader") });

export interface GrantsReport {
  sql: string;
}
