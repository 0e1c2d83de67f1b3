import type { Caller } from "../../access/caller.ts";
import { GateError } from "../../core/errors.ts";
import { trialOf } from "../knowledge/check-queries.ts";
import type { Policy } from "../rules/policy.ts";
import { valueColumns } from "../values/columns.ts";
import { type Contents, contentsFrom, type Inspection, planInspections } from "../values/facts.ts";
import { type Outcome, type Reader, tryReads } from "../values/reads.ts";
import { SAMPLE_ROWS } from "../values/statements.ts";
import type { CloseQuery } from "./known-queries.ts";
import type { StoredValue } from "./named-values.ts";
import type { Asked } from "./question.ts";
import type { Findings } from "./table-index.ts";

/** This many of the best tables are read before any other. */
const FIRST_TABLES = 10;
/** Of the tables that have no sample for the caller, this many of the best are searched for values. */
const MAX_UNSAMPLED = 10;

/** The very best are searched as well, if they are small, for what has come since their sample. */
const FRESH = { tables: 3, rows: 1_000 };

interface Prospects {
  /** The ranking without what the samples propose, and with it. */
  plain: { keys: string[]; selected: string[] };
  hoped: { selected: string[] };
  values: StoredValue[];
}

/** The tables that may end up in the result or hold a value, the most needed first. */
export function inspectionsFor(
  { plain, hoped, values }: Prospects,
  { samples, lookup }: Findings,
  { wording, visible }: Asked,
  policy: Policy,
): Inspection[] {
  const sampled = new Set(samples.map(({ table }) => table.key));
  const failed = new Set(lookup.failed.map((at) => samples[at]?.table.key));
  const unsampled: string[] = [];
  for (const key of plain.keys) {
    const table = visible.tables.get(key);
    // A view may be slow, so it is run only where it is likely to be wanted.
    const isWorthIt = table && !sampled.has(key) && table.kind !== "view" && valueColumns(table, policy).length > 0;
    if (isWorthIt && unsampled.push(key) === MAX_UNSAMPLED) break;
  }
  const phrases = [...new Set(wording.phrases.filter(({ isLoose }) => isLoose).map(({ joined }) => joined))];
  const keys = new Set([
    ...hoped.selected.slice(0, FIRST_TABLES),
    ...values.map(({ table }) => table),
    ...unsampled,
    ...hoped.selected,
    ...plain.selected,
  ]);
  return [...keys].flatMap((key, place): Inspection | [] => {
    const table = visible.tables.get(key);
    if (!table || failed.has(key)) return [];
    if (!sampled.has(key)) return { table, near: { phrases, maxRows: SAMPLE_ROWS } };
    const proposed = values.filter((one) => one.table === key);
    return { table, proposed, near: place < FRESH.tables ? { phrases, maxRows: FRESH.rows } : undefined };
  });
}

export interface Confirmation {
  contents: Map<string, Contents>;
  /** The queries that this caller could run, and those that it could not. Of any other, nothing was learnt. */
  passed: CloseQuery[];
  broken: CloseQuery[];
}

/** Reads the tables and tries the queries as the caller, in one wait. */
export async function confirm(
  reader: Reader & { caller: Caller },
  inspections: Inspection[],
  queries: CloseQuery[],
): Promise<Confirmation> {
  const tried = await Promise.all(
    queries.map(({ sql }) =>
      trialOf(sql, reader.policy, reader.caller).catch((error: unknown) => {
        if (!(error instanceof GateError)) throw error;
      }),
    ),
  );
  const trials = tried.flatMap((trial) => trial ?? []);
  const plans = planInspections(reader, inspections);
  const outcomes = await tryReads(reader, [...trials, ...plans]);
  const those = (test: (outcome: Outcome | undefined) => boolean): CloseQuery[] =>
    queries.filter((_, at) => {
      const trial = tried[at];
      return test(trial ? outcomes[trials.indexOf(trial)] : "failed");
    });
  return {
    contents: contentsFrom(plans, outcomes.slice(trials.length)),
    passed: those(Array.isArray),
    broken: those((outcome) => outcome === "failed"),
  };
}
