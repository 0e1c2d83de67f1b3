import { dot } from "../../core/dot.ts";
import type { Random } from "../../core/random.ts";
import { calibrate, type Forecast, type Line, LogisticRegression } from "./logistic.ts";
import type { Embeddings, Outcome } from "./question.ts";

/** Only the first dimensions are used, which bounds memory and time. Larger models put what matters most first. */
const DIMENSIONS = 512;
const MAX_EXAMPLES = 4000;
const VECTORS_A_READ = 500;
/** How far a label's own embedding is trusted before any verdict. */
const PRIOR = 6;
/** What a forecast still counts after each refit, since it speaks of an older scorer. */
const FADE = 0.6;
/** A refit costs a database wait for each label, so it waits until the examples have grown by this share for each. */
const GROWTH = 0.15;

interface Label {
  regression: LogisticRegression;
  scores: Float32Array;
  forecasts: Forecast[];
  line: Line;
}

/** Learns from verdicts how likely each text is to get each label. It only steers: no promise rests on its being right. */
export class Scorer {
  private readonly examples: Float32Array[] = [];
  private readonly outcomes: number[] = [];
  private unread: [place: number, outcome: number][] = [];
  private labels: Label[] = [];
  private centre: Float32Array = new Float32Array();
  private spread = 1;

  constructor(
    private readonly embeddings: Embeddings,
    private readonly random: Random,
  ) {}

  /** The first texts should be a random sample, since the features are centred on them. */
  async learn(places: number[], outcomes: Outcome[]): Promise<void> {
    for (const [index, place] of places.entries()) {
      const outcome = outcomes[index];
      if (outcome === undefined) continue;
      if (this.examples.length + this.unread.length < MAX_EXAMPLES) this.unread.push([place, outcome]);
      for (const [label, { scores, forecasts }] of this.labels.entries()) {
        forecasts.push({ score: scores[place] as number, match: outcome === label, weight: 1 });
      }
    }
    for (const label of this.labels) label.forecasts = label.forecasts.slice(-MAX_EXAMPLES);
    const growth = Math.min(1, GROWTH * this.embeddings.labels.length);
    if (this.unread.length > growth * this.examples.length) await this.refit();
    for (const label of this.labels) label.line = calibrate(label.forecasts);
  }

  /** Even, until there is a verdict to learn from. */
  logOdds(label: number, place: number): number {
    const learned = this.labels[label];
    return learned ? learned.line.slope * (learned.scores[place] as number) + learned.line.shift : 0;
  }

  private async refit(): Promise<void> {
    const { corpus } = this.embeddings;
    while (this.unread.length > 0) {
      const read = this.unread.splice(0, VECTORS_A_READ);
      const vectors = await corpus.vectors(read.map(([place]) => place));
      if (this.labels.length === 0) this.start(vectors);
      this.examples.push(...vectors.map((vector) => this.features(vector)));
      this.outcomes.push(...read.map(([, outcome]) => outcome));
    }
    for (const [index, label] of this.labels.entries()) {
      label.regression.fit(this.examples, (example) => this.outcomes[example] === index, this.random);
      const { weights } = label.regression;
      const direction = new Float32Array(this.embeddings.labels[index]?.length ?? 0);
      direction.set(weights.subarray(0, -1).map((weight) => weight / this.spread));
      const bias = (weights.at(-1) as number) - dot(this.centre, direction);
      label.scores = (await corpus.scores(direction)).map((score) => score + bias);
      for (const forecast of label.forecasts) forecast.weight *= FADE;
    }
  }

  /** Some models put all texts close together. Centred and scaled, every model's vectors suit the same penalty. */
  private start(vectors: Float32Array[]): void {
    const kept = vectors.map((vector) => vector.subarray(0, DIMENSIONS));
    const mean = (of: (vector: Float32Array) => number): number =>
      kept.reduce((sum, vector) => sum + of(vector), 0) / kept.length;
    this.centre = (kept[0] as Float32Array).map((_, at) => mean((vector) => vector[at] as number));
    const variance = mean((vector) => dot(vector, vector)) - dot(this.centre, this.centre);
    this.spread = variance > 1e-4 ? Math.sqrt(variance) : 1;
    this.labels = this.embeddings.labels.map((embedding) => {
      const direction = this.features(embedding).fill(0, -1);
      const length = Math.sqrt(dot(direction, direction)) || 1;
      const prior = direction.map((value) => (PRIOR * value) / length);
      return {
        regression: new LogisticRegression(prior),
        scores: new Float32Array(),
        forecasts: [],
        line: calibrate([]),
      };
    });
  }

  /** The last is a constant, whose weight is the bias. */
  private features(vector: Float32Array): Float32Array {
    const features = new Float32Array(this.centre.length + 1).fill(1);
    features.set(this.centre.map((centre, at) => ((vector[at] as number) - centre) / this.spread));
    return features;
  }
}
