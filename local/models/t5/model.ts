import { join } from "node:path";
import type { Tokenizer } from "@huggingface/tokenizers";
import type { InferenceSession } from "onnxruntime-node";
import { installModel } from "../convert/install.ts";
import { type Hub, hubJson } from "../hub.ts";
import { floatsOf, inBatches, loadTokenizer, openSession, type Steps, Tensor } from "../runtime.ts";
import { decoderGraph, encoderGraph, type T5Config, t5Config, UNQUANTISED } from "./graphs.ts";

const START = 0;
const END = 1;
const MASKED = -1e9;
/** Attention costs the square of this, and smaller batches leave the matrix kernels underused. */
const BATCH_TOKENS = 384;
const MAX_CHOICE_TOKENS = 48;

/** A batch of prompts and what has been answered so far. It never changes, so that answers can branch from it. */
interface DecoderState {
  /** For each prompt, the logits of the next token. */
  logits: Float32Array[];
  /** Goes on by one token for each prompt. */
  next(tokens: number[]): Promise<DecoderState>;
}

interface Choice {
  answer: string;
  tokens: number[];
}

/** An answer, and its log-probability. */
interface Picked {
  answer: string;
  confidence: number;
}

/** A Flan-T5 model. */
export class T5 {
  private constructor(
    private readonly config: T5Config,
    private readonly tokenizer: Tokenizer,
    private readonly encoder: InferenceSession,
    private readonly decoder: InferenceSession,
  ) {}

  static async load(hub: Hub, repo: string): Promise<T5> {
    const config = t5Config.parse(await hubJson(hub, repo, "config.json"));
    const folder = await installModel(hub, repo, UNQUANTISED, {
      "encoder.onnx": (weights) => encoderGraph(config, weights),
      "decoder.onnx": (weights) => decoderGraph(config, weights),
    });
    return new T5(
      config,
      await loadTokenizer(hub, repo),
      await openSession(join(folder, "encoder.onnx")),
      await openSession(join(folder, "decoder.onnx")),
    );
  }

  /** For each prompt, the log-odds that its answer starts with yes and not with no. */
  yesOrNo(prompts: string[]): Steps<number[]> {
    const weight = (logits: Float32Array, words: string): number =>
      Math.log(this.encode(words).reduce((sum, token) => sum + Math.exp(logits[token] ?? 0), 0));
    return inBatches(
      prompts.map((prompt) => this.encodePrompt(prompt)),
      BATCH_TOKENS,
      async (batch) =>
        (await this.start(batch)).logits.map((logits) => weight(logits, "yes Yes") - weight(logits, "no No")),
    );
  }

  /** The greedy answer to each prompt among its own choices. It is empty where there are none. */
  pick(questions: { prompt: string; choices: string[] }[]): Steps<Picked[]> {
    // Choices share most of their words, and no token crosses a space.
    const words = new Map<string, number[]>();
    const encodeWord = (word: string): number[] => {
      const tokens = words.get(word) ?? this.encode(word);
      words.set(word, tokens);
      return tokens;
    };
    const choicesOf = (index: number): Choice[] =>
      (questions[index]?.choices ?? [])
        .map((answer) => ({ answer, tokens: [...answer.split(/\s+/).flatMap(encodeWord), END] }))
        .filter(({ tokens }) => tokens.length <= MAX_CHOICE_TOKENS);
    return inBatches(
      questions.map(({ prompt }) => this.encodePrompt(prompt)),
      BATCH_TOKENS,
      (batch, indexes) => this.follow(batch, indexes.map(choicesOf)),
    );
  }

  /** The greedy answer to a prompt. */
  async *generate(prompt: string, maxTokens: number): Steps<{ text: string; tokens: number; ended: boolean }> {
    const tokens: number[] = [];
    for (let state = await this.start([this.encodePrompt(prompt)]); ; ) {
      const chosen = state.logits.map(argmax);
      tokens.push(...chosen);
      const ended = chosen[0] === END;
      if (ended || tokens.length >= maxTokens) {
        return {
          text: this.tokenizer.decode(tokens, { skip_special_tokens: true }).trim(),
          tokens: tokens.length,
          ended,
        };
      }
      yield;
      state = await state.next(chosen);
    }
  }

  /** The space keeps a "</s>" in a user's text from being read as the end of the prompt. */
  encode(text: string): number[] {
    const plain = text.replace(/<(?=\/s>|pad>|extra_id_)/g, "< ");
    return this.tokenizer.encode(plain, { add_special_tokens: false }).ids;
  }

  private encodePrompt(text: string): number[] {
    return [...this.encode(text), END];
  }

  /** At each step, takes the likeliest token with which some choice goes on. */
  private async *follow(prompts: number[][], choices: Choice[][]): Steps<Picked[]> {
    const answers = choices.map((left) => ({ left, confidence: left.length > 0 ? 0 : -Infinity }));
    let state = await this.start(prompts);
    for (let step = 0; ; step++) {
      const chosen = answers.map((answer, row) => {
        const logits = state.logits[row];
        const allowed = answer.left.flatMap(({ tokens }) => tokens[step] ?? []);
        if (!logits || allowed.length === 0) return END;
        const token = allowed.reduce((best, next) => ((logits[next] ?? 0) > (logits[best] ?? 0) ? next : best));
        answer.left = answer.left.filter(({ tokens }) => tokens[step] === token);
        answer.confidence += logProbability(logits, token);
        return token;
      });
      if (chosen.every((token) => token === END)) {
        return answers.map(({ left, confidence }) => ({ answer: left[0]?.answer ?? "", confidence }));
      }
      yield;
      state = await state.next(chosen);
    }
  }

  private async start(prompts: number[][]): Promise<DecoderState> {
    const ids = Int32Array.from(prompts.flat());
    const size = ids.length;
    const promptMask = new Float32Array(prompts.length * size).fill(MASKED);
    const tokenMask = new Float32Array(size * size).fill(MASKED);
    const buckets = new Int32Array(size * size);
    const bucketAt = Int32Array.from({ length: 2 * size }, (_, index) => this.encoderBucket(index - size));
    let from = 0;
    for (const [row, { length }] of prompts.entries()) {
      promptMask.fill(0, row * size + from, row * size + from + length);
      for (let token = from; token < from + length; token++) {
        tokenMask.fill(0, token * size + from, token * size + from + length);
        buckets.set(bucketAt.subarray(size - token, 2 * size - token), token * size);
      }
      from += length;
    }
    const encoded = await this.encoder.run({
      ids: new Tensor(ids),
      mask: new Tensor(tokenMask, [size, size]),
      buckets: new Tensor(buckets, [size, size]),
    });
    const nothing = new Tensor(new Float32Array(0), [prompts.length, this.config.num_heads, 0, this.config.d_kv]);
    const past = this.decoder.inputNames.filter((name) => name.startsWith("past.")).map((name) => [name, nothing]);
    const context = { ...encoded, mask: new Tensor(promptMask, [prompts.length, size]), ...Object.fromEntries(past) };
    return this.decode(
      context,
      prompts.map(() => START),
      1,
    );
  }

  private async decode(context: InferenceSession.FeedsType, tokens: number[], steps: number): Promise<DecoderState> {
    const { relative_attention_num_buckets: count } = this.config;
    const buckets = Int32Array.from({ length: steps }, (_, step) => this.bucket(steps - 1 - step, count));
    const outputs = await this.decoder.run({
      ...context,
      ids: new Tensor(Int32Array.from(tokens)),
      buckets: new Tensor(buckets, [1, steps]),
    });
    const logits = floatsOf(outputs, "logits");
    const vocabulary = logits.length / tokens.length;
    const past = Object.entries(outputs).flatMap(([name, value]) =>
      name.startsWith("next.") ? [[name.replace("next.", "past."), value]] : [],
    );
    return {
      logits: tokens.map((_, row) => logits.subarray(row * vocabulary, (row + 1) * vocabulary)),
      next: (chosen) => this.decode({ ...context, ...Object.fromEntries(past) }, chosen, steps + 1),
    };
  }

  /** The encoder looks both ways, and gives half of the buckets to each. */
  private encoderBucket(offset: number): number {
    const half = this.config.relative_attention_num_buckets / 2;
    return (offset > 0 ? half : 0) + this.bucket(Math.abs(offset), half);
  }

  /** Near distances have a bucket each; far ones share buckets on a log scale. */
  private bucket(distance: number, count: number): number {
    const exact = count / 2;
    if (distance < exact) return distance;
    const share = Math.log2(distance / exact) / Math.log2(this.config.relative_attention_max_distance / exact);
    return Math.min(count - 1, exact + Math.floor(share * exact));
  }
}

function argmax(logits: Float32Array): number {
  let best = 0;
  for (let token = 1; token < logits.length; token++) if ((logits[token] ?? 0) > (logits[best] ?? 0)) best = token;
  return best;
}

function logProbability(logits: Float32Array, token: number): number {
  const largest = logits[argmax(logits)] ?? 0;
  let sum = 0;
  for (let index = 0; index < logits.length; index++) sum += Math.exp((logits[index] ?? 0) - largest);
  return (logits[token] ?? 0) - largest - Math.log(sum);
}
