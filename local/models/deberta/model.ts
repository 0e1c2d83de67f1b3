import { join } from "node:path";
import type { Tokenizer } from "@huggingface/tokenizers";
import type { InferenceSession } from "onnxruntime-node";
import { installModel } from "../convert/install.ts";
import { type Hub, hubJson } from "../hub.ts";
import { floatsOf, inBatches, loadTokenizer, openSession, padded, type Steps, Tensor } from "../runtime.ts";
import { type DebertaConfig, debertaConfig, debertaGraph, UNQUANTISED } from "./graph.ts";

const START = 1;
const SEPARATOR = 2;
const MASKED = -1e9;
const BATCH_TOKENS = 384;

/** A DeBERTa v3 model that was trained to say whether a text entails a statement. */
export class Deberta {
  private constructor(
    private readonly config: DebertaConfig,
    private readonly tokenizer: Tokenizer,
    private readonly session: InferenceSession,
  ) {}

  static async load(hub: Hub, repo: string): Promise<Deberta> {
    const config = debertaConfig.parse(await hubJson(hub, repo, "config.json"));
    const folder = await installModel(hub, repo, UNQUANTISED, {
      "model.onnx": (weights) => debertaGraph(config, weights),
    });
    return new Deberta(config, await loadTokenizer(hub, repo), await openSession(join(folder, "model.onnx")));
  }

  /** For each pair, the log-odds that the text entails the statement. */
  entails(pairs: { text: string; statement: string }[]): Steps<number[]> {
    const prompts = pairs.map(({ text, statement }) => [
      START,
      ...this.encode(text),
      SEPARATOR,
      ...this.encode(statement),
      SEPARATOR,
    ]);
    return inBatches(prompts, BATCH_TOKENS, (batch) => this.run(batch));
  }

  /** The space keeps a "[SEP]" in a user's text from being read as its end. */
  private encode(text: string): number[] {
    const plain = text.replace(/\[(?=(CLS|SEP|PAD|MASK)\])/g, "[ ");
    return this.tokenizer.encode(plain, { add_special_tokens: false }).ids;
  }

  private async run(prompts: number[][]): Promise<number[]> {
    const { ids, width } = padded(prompts);
    const mask = new Float32Array(ids.size).fill(MASKED);
    for (const [row, { length }] of prompts.entries()) mask.fill(0, row * width, row * width + length);
    const distances = Int32Array.from({ length: 2 * width - 1 }, (_, index) => this.bucket(index - width + 1));
    const places = (owner: (from: number, to: number) => number) => {
      const data = Int32Array.from({ length: width * width }, (_, index) => {
        const [from, to] = [Math.floor(index / width), index % width];
        return owner(from, to) * distances.length + from - to + width - 1;
      });
      return new Tensor(data, [width, width]);
    };
    const outputs = await this.session.run({
      ids,
      mask: new Tensor(mask, [prompts.length, 1, 1, width]),
      distances: new Tensor(distances),
      pairs: places((from) => from),
      mirroredPairs: places((_, to) => to),
    });
    const logits = floatsOf(outputs, "logits");
    return prompts.map((_, row) => (logits[2 * row] ?? 0) - (logits[2 * row + 1] ?? 0));
  }

  /** Near distances have a bucket each; far ones share buckets on a log scale. */
  private bucket(offset: number): number {
    const { position_buckets: count, max_position_embeddings: farthest } = this.config;
    const exact = count / 2;
    const distance = Math.abs(offset);
    if (distance <= exact) return count + offset;
    const share = Math.log(distance / exact) / Math.log((farthest - 1) / exact);
    return count + Math.sign(offset) * Math.min(count - 1, exact + Math.ceil(share * (exact - 1)));
  }
}
