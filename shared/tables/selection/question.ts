import { STOP_WORDS } from "../../search/stop-words.ts";
import { queryTerms } from "../../search/tokenize.ts";
import type { Wording } from "../values/phrases.ts";
import type { VisibleCatalog } from "../visible.ts";

const MAX_COMPOUNDS = 64;

/** A question, and the tables that it is asked of. */
export interface Asked {
  wording: Wording;
  terms: string[];
  visible: VisibleCatalog;
}

/** Its terms, and each two neighbouring words as one, since Postgres folds an unquoted InvoiceLine to `invoiceline`. */
export function termsOf(question: string): string[] {
  const words = question.toLowerCase().match(/[\p{L}\p{M}]+/gu) ?? [];
  const compounds = words.flatMap((word, index) => {
    const next = words[index + 1];
    return next && !STOP_WORDS.has(word) && !STOP_WORDS.has(next) ? word + next : [];
  });
  const joined = queryTerms(compounds.slice(0, MAX_COMPOUNDS).join(" "));
  return [...new Set([...queryTerms(question).keys(), ...joined.keys()])];
}
