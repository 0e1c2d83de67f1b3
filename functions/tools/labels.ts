import * as z from "zod";
import { labelName } from "../../shared/config/schema.ts";
import { dictionary } from "../../shared/core/dictionary.ts";
import { GateError } from "../../shared/core/errors.ts";

/** Each label with its description. A plain list of names is read too. */
export const labelsInput = z.preprocess(
  (given) =>
    Array.isArray(given) && given.every((name) => typeof name === "string")
      ? Object.fromEntries(given.map((name) => [name, ""]))
      : given,
  dictionary(z.string(), z.string().max(1_000)),
);

export function checkedLabels(labels: Record<string, string>, most: number): Record<string, string> {
  const names = Object.keys(labels);
  if (names.length > most)
    throw new GateError("too_large", `\`labels\` is over the limit of ${most} labels. Send fewer.`);
  const problem = z.array(labelName).safeParse(names).error?.issues[0];
  if (problem) throw new GateError("invalid_input", `\`labels\`: ${problem.message}`);
  return labels;
}
