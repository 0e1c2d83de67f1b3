import { type Random, randomFrom } from "../../core/random.ts";
import { Audit } from "./audit.ts";
import { BANDS, bandOf, type Plan, planAudit } from "./audit-plan.ts";
import { type Embeddings, NONE, type Outcome, type Question } from "./question.ts";
import { Scorer } from "./scorer.ts";

/*
 * The cascade judges the texts that its scorer doubts most, then fixes a guess for each of the others, and audits the
 * guesses at random until it has proved, for every label, that
 *
 *     precision:   wrongly given                                      ≤ (1 - accuracy) × given
 *     recall:      (1 - accuracy) × wrongly given + accuracy × missed ≤ (1 - accuracy) × given
 *
 * Each such claim has its own audit and its own part of the risk. A judged text takes its verdict, so it is no longer an
 * error. An undecided one counts as missed for every label.
 */

const RISK = 0.05;
/** Recall gets the rest, since it is the dearer to prove. */
const PRECISION_SHARE = 0.05;
const ROUND = 100;
/** A round of search judges up to this share of what has been judged so far. */
const SEARCH_STEP = 0.2;
/** A round of audit draws this share of its plan, and the next one plans again. */
const AUDIT_STEP = 0.35;
/** Fewer doubtful texts than this are judged in a round of audit. */
const WORTH_A_SEARCH = 100;

export interface CascadeOptions extends Question {
  embeddings: Embeddings;
  /** Above 0 and below 1. */
  accuracy: number;
}

/** Both are by place. */
export interface Cascaded {
  outcomes: Outcome[];
  /** True where the outcome is a guess, which must never be stored as a verdict. */
  inferred: boolean[];
}

/** With 95% probability, the precision and recall of all labels reach `accuracy`, against judging every text. */
export async function cascade(options: CascadeOptions): Promise<Cascaded> {
  const { embeddings, known = new Map<number, Outcome>() } = options;
  const run = new Run(options);
  const allKnown = known.size === embeddings.corpus.size;
  if (!allKnown) await run.finish();
  // Putting a verdict in place of a guess can only raise precision and recall.
  for (const [place, outcome] of known) if (outcome !== undefined || allKnown) run.settle(place, outcome);
  return { outcomes: run.outcomes, inferred: run.inferred };
}

/** For a dry run: about how many of `texts` are judged, if a twentieth of them get each label and embeddings show which. */
export function expectedJudged(texts: number, accuracy: number, labels = 1): number {
  const given = texts * Math.min(0.05, 1 / labels);
  const audited = -Math.expm1((-1.5 * Math.log(labels / RISK)) / ((1 - accuracy) * given));
  const searched = Math.min(texts, 3 * ROUND + labels * given * accuracy ** 4);
  return Math.round(searched + (texts - searched) * audited);
}

/** That the errors of one label, by these weights, come to at most `(1 - accuracy) × given`. */
interface Claim {
  label: number;
  wronglyGiven: number;
  missed: number;
  audit: Audit;
}

/** A claim that is not proved yet. */
interface Open {
  claim: Claim;
  plan: Plan;
  /** By place. BANDS for a text that has no bearing on the claim. */
  bands: Uint8Array;
}

class Run {
  readonly outcomes: Outcome[];
  readonly inferred: boolean[];
  private unjudged: number[];
  private undecided = 0;
  private guessesFixed = false;
  private readonly claims: Claim[];
  private readonly random: Random;
  private readonly scorer: Scorer;

  constructor(private readonly options: CascadeOptions) {
    const { corpus, labels } = options.embeddings;
    this.outcomes = Array(corpus.size).fill(NONE);
    this.inferred = Array(corpus.size).fill(true);
    this.unjudged = [...this.outcomes.keys()];
    const { accuracy } = options;
    const audit = (share: number): Audit => new Audit((share * RISK) / labels.length);
    this.claims = labels.flatMap((_, label) => [
      { label, wronglyGiven: 1, missed: 0, audit: audit(PRECISION_SHARE) },
      { label, wronglyGiven: 1 - accuracy, missed: accuracy, audit: audit(1 - PRECISION_SHARE) },
    ]);
    this.random = randomFrom(options.seed);
    this.scorer = new Scorer(options.embeddings, randomFrom(options.seed + 1));
  }

  async finish(): Promise<void> {
    await this.judge(this.first(ROUND, this.random));
    while (this.unjudged.length > 0) {
      if (!this.guessesFixed) this.guess();
      const open = this.claims.flatMap((claim) => this.open(claim) ?? []);
      if (open.length === 0) return;
      const searching = open.filter(({ plan }) => plan.whole >= WORTH_A_SEARCH || plan.stake === 0);
      await (searching.length > 0 ? this.search(searching) : this.audit(open));
    }
  }

  settle(place: number, outcome: Outcome): void {
    this.outcomes[place] = outcome;
    this.inferred[place] = false;
  }

  private guess(): void {
    for (const place of this.unjudged) {
      let [guess, best] = [NONE, 0];
      for (let label = 0; label < this.options.embeddings.labels.length; label++) {
        const logOdds = this.scorer.logOdds(label, place);
        if (logOdds > best) [guess, best] = [label, logOdds];
      }
      this.outcomes[place] = guess;
    }
  }

  private open(claim: Claim): Open | undefined {
    const { label, missed, audit } = claim;
    const given = this.outcomes.reduce((sum: number, outcome) => (outcome === label ? sum + 1 : sum), 0);
    const allowed = (1 - this.options.accuracy) * given - missed * this.undecided;
    const lacking = audit.lacking(allowed);
    if (lacking <= 0) return undefined;
    const bands = new Uint8Array(this.outcomes.length).fill(BANDS);
    const sizes: number[] = Array(BANDS).fill(0);
    let worst = 0;
    for (const place of this.unjudged) {
      const weight = this.weight(place, claim);
      if (weight === 0) continue;
      worst += weight;
      const wrong = (this.outcomes[place] === label ? -1 : 1) * this.scorer.logOdds(label, place);
      // A light error matters about as much as a less likely one.
      const band = bandOf(wrong + Math.log(weight));
      bands[place] = band;
      sizes[band] = (sizes[band] as number) + 1;
    }
    return worst <= allowed ? undefined : { claim, bands, plan: planAudit(sizes, allowed, lacking) };
  }

  /** Judges the most doubtful texts, which removes errors and teaches the scorer, but proves nothing. */
  private async search(open: Open[]): Promise<void> {
    const wanted = open.reduce((sum, { plan }) => sum + plan.whole, 0);
    const size = Math.max(ROUND, Math.min(wanted, SEARCH_STEP * (this.outcomes.length - this.unjudged.length)));
    const mostDoubt = (place: number): number =>
      open.reduce((least, { bands }) => Math.min(least, bands[place] as number), BANDS) + this.random();
    for (const { audit } of this.claims) audit.startRound(0);
    await this.judge(this.first(size, mostDoubt));
  }

  private async audit(open: Open[]): Promise<void> {
    this.guessesFixed = true;
    const chances = new Float64Array(this.outcomes.length);
    const drawn = Math.max(...open.map(({ plan }) => plan.drawn));
    const step = Math.max(AUDIT_STEP, ROUND / drawn);
    for (const { audit } of this.claims) audit.startRound(0);
    for (const { claim, plan, bands } of open) {
      // The step has no limit when few texts are left to draw.
      const stake = Math.min(1, step * plan.stake);
      claim.audit.startRound(stake);
      for (const place of this.unjudged) {
        const band = bands[place] as number;
        if (band === BANDS) continue;
        const rate = band < plan.firstSampled ? Infinity : (plan.rates[band] as number);
        chances[place] = Math.max(chances[place] as number, -Math.expm1(-stake * this.weight(place, claim) * rate));
      }
    }
    await this.judge(
      this.unjudged.filter((place) => this.random() < (chances[place] as number)),
      chances,
    );
  }

  /** What the guess at `place` weighs, should it be wrong. */
  private weight(place: number, { label, wronglyGiven, missed }: Claim): number {
    return this.outcomes[place] === label ? wronglyGiven : missed;
  }

  private async judge(places: number[], chances?: Float64Array): Promise<void> {
    if (places.length === 0) return;
    const verdicts = await this.options.judge(places);
    for (const [index, place] of places.entries()) {
      const verdict = verdicts[index];
      for (const claim of this.guessesFixed ? this.claims : []) {
        const { label, audit } = claim;
        const wrong = verdict === undefined || (verdict === label) !== (this.outcomes[place] === label);
        if (wrong) audit.recordError(this.weight(place, claim), chances?.[place] ?? 1);
      }
      if (verdict === undefined) this.undecided++;
      this.settle(place, verdict);
    }
    this.unjudged = this.unjudged.filter((place) => this.inferred[place]);
    if (this.unjudged.length > 0) await this.scorer.learn(places, verdicts);
  }

  /** The unjudged places with the smallest keys. */
  private first(count: number, keyOf: (place: number) => number): number[] {
    const keys = Float64Array.from(this.unjudged, keyOf);
    const limit = keys.toSorted()[Math.floor(count)] ?? Infinity;
    return this.unjudged.filter((_, index) => (keys[index] as number) < limit);
  }
}
