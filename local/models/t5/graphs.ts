import * as z from "zod";
import { QuantisedGraph } from "../convert/quantised-graph.ts";
import type { WeightIndex } from "../convert/weights.ts";

/*
 * T5 v1.1 as two ONNX graphs. The prompts of a batch lie end to end, with no padding, and a mask keeps them apart.
 * The decoder takes one token for each prompt, and the keys and values of the tokens before it.
 */

/** These are looked up or multiplied head by head, which the integer kernels cannot do. */
export const UNQUANTISED = /layer_norm|relative_attention_bias|EncDecAttention\.[kv]\.|^shared\./;

export const t5Config = z.object({
  d_model: z.int(),
  d_kv: z.int(),
  num_heads: z.int(),
  num_layers: z.int(),
  num_decoder_layers: z.int(),
  layer_norm_epsilon: z.number(),
  relative_attention_num_buckets: z.int(),
  relative_attention_max_distance: z.int(),
  feed_forward_proj: z.literal("gated-gelu"),
  tie_word_embeddings: z.literal(false),
});
export type T5Config = z.infer<typeof t5Config>;

export function encoderGraph(config: T5Config, weights: WeightIndex): Uint8Array {
  const graph = new T5Graph(config, weights);
  const buckets = graph.input("buckets", "int32", ["tokens", "tokens"]);
  const mask = graph.input("mask", "float32", ["tokens", "tokens"]);
  const bias = graph.op("Add", [graph.transpose(graph.positionBias("encoder", buckets), [2, 0, 1]), mask]);
  let hidden = graph.embed(graph.input("ids", "int32", ["tokens"]));
  for (let block = 0; block < config.num_layers; block++) {
    const layer = `encoder.block.${block}.layer`;
    const project = graph.linear(graph.norm(hidden, `${layer}.0.layer_norm`));
    const heads = (name: string, order: number[]): string =>
      graph.transpose(graph.splitHeads(project(`${layer}.0.SelfAttention.${name}`)), order);
    const attended = graph.attend(heads("q", [1, 0, 2]), heads("k", [1, 2, 0]), heads("v", [1, 0, 2]), bias);
    hidden = graph.addHeads(hidden, graph.transpose(attended, [1, 0, 2]), `${layer}.0.SelfAttention.o`);
    hidden = graph.addFeedForward(hidden, `${layer}.1`);
  }
  graph.output("states", graph.norm(hidden, "encoder.final_layer_norm"));
  return graph.serialize();
}

export function decoderGraph(config: T5Config, weights: WeightIndex): Uint8Array {
  const { num_heads, d_kv, d_model } = config;
  const graph = new T5Graph(config, weights);
  const states = graph.input("states", "float32", ["tokens", d_model]);
  const statesAsKeys = graph.transpose(states, [1, 0]);
  const mask = graph.input("mask", "float32", ["prompts", "tokens"]);
  const buckets = graph.input("buckets", "int32", [1, "steps"]);
  const bias = graph.transpose(graph.positionBias("decoder", buckets), [2, 0, 1]);
  let hidden = graph.embed(graph.input("ids", "int32", ["prompts"]));
  for (let block = 0; block < config.num_decoder_layers; block++) {
    const layer = `decoder.block.${block}.layer`;
    const project = graph.linear(graph.norm(hidden, `${layer}.0.layer_norm`));
    const heads = (name: string): string =>
      graph.reshape(project(`${layer}.0.SelfAttention.${name}`), [-1, num_heads, 1, d_kv]);
    const withPast = (name: string): string => {
      const past = graph.input(`past.${block}.${name}`, "float32", ["prompts", num_heads, "past", d_kv]);
      const all = graph.op("Concat", [past, heads(name)], { axis: 2 });
      graph.output(`next.${block}.${name}`, all);
      return all;
    };
    const attended = graph.attend(heads("q"), graph.transpose(withPast("k"), [0, 1, 3, 2]), withPast("v"), bias);
    hidden = graph.addHeads(hidden, attended, `${layer}.0.SelfAttention.o`);

    // Projecting the one query, not every state into a key and a value, gives the same result for far less work.
    const cross = `${layer}.1.EncDecAttention`;
    const perHead = (name: string): string => graph.weight(`${cross}.${name}.weight`, [num_heads, d_kv, d_model]);
    const query = graph.splitHeads(graph.linear(graph.norm(hidden, `${layer}.1.layer_norm`))(`${cross}.q`));
    const wideQuery = graph.op("MatMul", [graph.transpose(query, [1, 0, 2]), perHead("k")]);
    const mixedStates = graph.attend(wideQuery, statesAsKeys, states, mask);
    const read = graph.op("com.microsoft.FusedMatMul", [mixedStates, perHead("v")], { transB: 1 });
    hidden = graph.addHeads(hidden, graph.transpose(read, [1, 0, 2]), `${cross}.o`);
    hidden = graph.addFeedForward(hidden, `${layer}.2`);
  }
  graph.output("logits", graph.linear(graph.norm(hidden, "decoder.final_layer_norm"))("lm_head"));
  return graph.serialize();
}

class T5Graph extends QuantisedGraph {
  constructor(
    private readonly config: T5Config,
    weights: WeightIndex,
  ) {
    super(weights);
  }

  embed(ids: string): string {
    return this.op("Gather", [this.weight("shared.weight"), ids]);
  }

  positionBias(stack: string, buckets: string): string {
    const table = this.weight(`${stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight`);
    return this.op("Gather", [table, buckets]);
  }

  norm(value: string, name: string): string {
    const attributes = { axis: -1, epsilon: { float: this.config.layer_norm_epsilon } };
    return this.op("SimplifiedLayerNormalization", [value, this.weight(`${name}.weight`)], attributes);
  }

  splitHeads(value: string): string {
    return this.reshape(value, [-1, this.config.num_heads, this.config.d_kv]);
  }

  attend(queries: string, transposedKeys: string, values: string, bias: string): string {
    const scores = this.op("Add", [this.op("MatMul", [queries, transposedKeys]), bias]);
    return this.op("MatMul", [this.op("Softmax", [scores]), values]);
  }

  addHeads(hidden: string, heads: string, matrix: string): string {
    const joined = this.reshape(heads, [-1, this.config.num_heads * this.config.d_kv]);
    return this.op("Add", [hidden, this.linear(joined)(matrix)]);
  }

  addFeedForward(hidden: string, layer: string): string {
    const project = this.linear(this.norm(hidden, `${layer}.layer_norm`));
    const gate = this.op("Gelu", [project(`${layer}.DenseReluDense.wi_0`)], { approximate: "tanh" });
    const gated = this.op("Mul", [gate, project(`${layer}.DenseReluDense.wi_1`)]);
    return this.op("Add", [hidden, this.linear(gated)(`${layer}.DenseReluDense.wo`)]);
  }
}
