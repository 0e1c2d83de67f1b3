/**
 * The distinct texts that one question is put to. Each has a place, from 0, in the order of the texts' hashes: an order
 * that is as good as random, and the same in every call. Each method is a wait, and the vectors together would not fit in memory.
 */
export interface Corpus {
  size: number;
  texts(places: number[]): Promise<string[]>;
  /** Of unit length. */
  vectors(places: number[]): Promise<Float32Array[]>;
  /** The dot product of `weights` with every text's vector, by place. */
  scores(weights: Float32Array): Promise<Float32Array>;
}
