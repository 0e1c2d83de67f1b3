import type { FuncCall } from "libpg-query";
import type { Policy } from "../rules/policy.ts";
import type { Edits } from "../sql/source.ts";
import type { SurveyedRead } from "../sql/survey.ts";
import type { VisibleCatalog } from "../visible.ts";
import type { Reference } from "./resolve.ts";

/** The calls that askgate answers itself. Their arguments are checked like the rest of the query. */
export interface OwnCalls {
  has(call: FuncCall): boolean;
  /** Puts askgate's SQL in their place, which may use parameters from this number on. */
  replace(edits: Edits, firstParameter: number): void;
}

/** One query, on its way through the checks and rewrites. */
export interface Guard extends SurveyedRead {
  policy: Policy;
  /** All that the caller may see. Only a query that needs it pays for it. */
  visible(): VisibleCatalog;
  references: Reference[];
  edits: Edits;
  ownCalls?: OwnCalls;
  /** Set by a decision that rests on more than names and columns: keys, casts, or which types there are. */
  needsFullCheck?: boolean;
}
