import type { Deberta } from "../deberta/model.ts";
import type { Embeddings } from "../embedder.ts";
import type { Steps } from "../runtime.ts";
import type { T5 } from "../t5/model.ts";

/** The judge's models. Each is too small to trust alone, and they make different mistakes. */
export interface Readers {
  t5: T5;
  deberta: Deberta;
  embed: (texts: string[]) => Steps<Embeddings>;
}

export interface Scored {
  text: string;
  score: number;
}

/** Scores the texts of all groups in one go, and keeps each group's best. */
export async function* bestOfEach<Result extends Scored>(
  groups: string[][],
  score: (texts: string[]) => Steps<Result[]>,
): Steps<(Result | undefined)[]> {
  const results = yield* score(groups.flat());
  return groups.map(({ length }) => results.splice(0, length).sort((a, b) => b.score - a.score)[0]);
}

/** The cosine of two unit vectors. */
export function similarity(a: Float32Array | undefined, b: Float32Array | undefined): number {
  return a?.reduce((sum, value, index) => sum + value * (b?.[index] ?? 0), 0) ?? 0;
}
