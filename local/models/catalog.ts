export const LOCAL_EMBEDDER = "all-MiniLM-L6-v2";
export const LOCAL_JUDGE = judgeName("flan-t5-base");

/** There is only one: vectors of different models cannot be compared. */
export const EMBEDDER_REPO = `Xenova/${LOCAL_EMBEDDER}`;

/** Every judge reads with this model and the embedder, beside its Flan-T5. */
export const ENTAILMENT_REPO = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0";

const DEFAULT_JUDGES = ["flan-t5-base", "flan-t5-small"];
const JUDGES = ["flan-t5-large", ...DEFAULT_JUDGES];

/** Stored verdicts are keyed by this name, so it must change when the judge would answer differently. */
export function judgeName(t5: string): string {
  return `${t5}+deberta`;
}

/** The repositories of the judges to try, in order. A model chosen by name has no fallback. */
export function judgeRepos(chosen: string | undefined): string[] {
  const names = chosen
    ? JUDGES.filter((name) => [name, `google/${name}`, judgeName(name)].includes(chosen))
    : DEFAULT_JUDGES;
  if (names.length === 0) throw new Error(`ASKGATE_LOCAL_JUDGE is "${chosen}"; use one of ${JUDGES.join(", ")}`);
  return names.map((name) => `google/${name}`);
}
