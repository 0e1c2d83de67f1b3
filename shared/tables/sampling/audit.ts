/*
 * An upper bound on the total weight of the errors among fixed guesses, which holds at every round at once.
 *
 * A round has a stake d, and draws each text independently with a chance p. Both may depend on all that was seen before.
 * A wrong guess of weight w that is still unseen contributes the factor
 *
 *     exp(d w) × (1 - (1 - exp(-d w)) / p)   if it is drawn, and   exp(d w)   if not.
 *
 * Its mean is 1, and it is positive as long as p > 1 - exp(-d w). So the product over all errors and rounds is a
 * martingale, and by Ville's inequality it ever reaches 1 / risk with a probability of at most `risk`. Its logarithm is
 * `stakes × total - debt`, in which only the total is unknown: a total that would take it that far is ruled out.
 */
export class Audit {
  private found = 0;
  private stakes = 0;
  private debt = 0;
  private stake = 0;

  constructor(private readonly risk: number) {}

  /** A round that is not drawn at random has a stake of 0. */
  startRound(stake: number): void {
    this.stake = stake;
    this.stakes += stake;
    this.debt += stake * this.found;
  }

  recordError(weight: number, chance: number): void {
    this.found += weight;
    this.debt -= Math.log1p(Math.expm1(-this.stake * weight) / chance);
  }

  /** The evidence, in nats, that is still needed to show that the unseen errors weigh at most `allowed`. None, if 0 or less. */
  lacking(allowed: number): number {
    return -Math.log(this.risk) - (this.stakes * (this.found + allowed) - this.debt);
  }
}
