import * as z from "zod";
import { QuantisedGraph } from "../convert/quantised-graph.ts";
import type { WeightIndex } from "../convert/weights.ts";

/* DeBERTa v3 with a classifier on top, as one ONNX graph for a padded batch. */

/** Only the layers' matrices are large enough to gain from integers. */
export const UNQUANTISED = /LayerNorm|bias$|embeddings|^pooler|^classifier/;

export const debertaConfig = z.object({
  hidden_size: z.int(),
  num_attention_heads: z.int(),
  num_hidden_layers: z.int(),
  layer_norm_eps: z.number(),
  position_buckets: z.int(),
  max_position_embeddings: z.int(),
  position_biased_input: z.literal(false),
  share_att_key: z.literal(true),
  label2id: z.object({ entailment: z.literal(0), not_entailment: z.literal(1) }),
});
export type DebertaConfig = z.infer<typeof debertaConfig>;

/**
 * Attention adds three scores: of one token for another, and of each of the two for the distance between them.
 * `distances` lists the buckets in use. `pairs` and `mirroredPairs` say, for each two tokens, where the first's and the
 * second's score for their distance lies among all scores of tokens for distances.
 */
export function debertaGraph(config: DebertaConfig, weights: WeightIndex): Uint8Array {
  const graph = new DebertaGraph(config, weights);
  const ids = graph.input("ids", "int64", ["prompts", "tokens"]);
  const mask = graph.input("mask", "float32", ["prompts", 1, 1, "tokens"]);
  const distances = graph.input("distances", "int32", ["distances"]);
  const pairs = graph.input("pairs", "int32", ["tokens", "tokens"]);
  const mirroredPairs = graph.input("mirroredPairs", "int32", ["tokens", "tokens"]);
  const scale = graph.float(1 / Math.sqrt((3 * config.hidden_size) / config.num_attention_heads));

  const allDistances = graph.reshape(graph.floats("deberta.encoder.rel_embeddings.weight"), [
    1,
    -1,
    config.hidden_size,
  ]);
  const projectDistances = graph.dense(graph.norm(allDistances, "deberta.encoder"));
  const words = graph.op("Gather", [graph.weight("deberta.embeddings.word_embeddings.weight"), ids]);
  let hidden = graph.norm(graph.cast(words, "float32"), "deberta.embeddings");

  for (let index = 0; index < config.num_hidden_layers; index++) {
    const layer = `deberta.encoder.layer.${index}`;
    const project = graph.dense(hidden);
    const heads = (name: string, from = project): string => graph.heads(from(`${layer}.attention.self.${name}_proj`));
    const forDistances = (tokens: string, name: string, places: string): string => {
      const scores = graph.dot(tokens, graph.op("Gather", [heads(name, projectDistances), distances], { axis: 2 }));
      return graph.op("Gather", [graph.reshape(scores, [0, 0, -1]), places], { axis: 2 });
    };
    const [queries, keys] = [heads("query"), heads("key")];
    const scores = graph.op("Sum", [
      graph.dot(queries, keys),
      forDistances(queries, "key", pairs),
      forDistances(keys, "query", mirroredPairs),
    ]);
    const shares = graph.op("Softmax", [graph.op("Add", [graph.op("Mul", [scores, scale]), mask])]);
    const attended = graph.transpose(graph.op("MatMul", [shares, heads("value")]), [0, 2, 1, 3]);
    hidden = graph.addOutput(hidden, graph.reshape(attended, [0, 0, -1]), `${layer}.attention.output`);
    const widened = graph.op("Gelu", [graph.dense(hidden)(`${layer}.intermediate.dense`)]);
    hidden = graph.addOutput(hidden, widened, `${layer}.output`);
  }

  const first = graph.reshape(graph.op("Gather", [hidden, graph.integers([0])], { axis: 1 }), [0, -1]);
  graph.output("logits", graph.exactDense(graph.op("Gelu", [graph.exactDense(first, "pooler.dense")]), "classifier"));
  return graph.serialize();
}

class DebertaGraph extends QuantisedGraph {
  constructor(
    private readonly config: DebertaConfig,
    weights: WeightIndex,
  ) {
    super(weights);
  }

  floats(name: string): string {
    return this.cast(this.weight(name), "float32");
  }

  norm(value: string, part: string): string {
    const inputs = [value, this.floats(`${part}.LayerNorm.weight`), this.floats(`${part}.LayerNorm.bias`)];
    return this.op("LayerNormalization", inputs, { epsilon: { float: this.config.layer_norm_eps } });
  }

  dense(value: string): (matrix: string) => string {
    const project = this.linear(value);
    return (matrix) => this.op("Add", [project(matrix), this.floats(`${matrix}.bias`)]);
  }

  exactDense(value: string, matrix: string): string {
    return this.op("Gemm", [value, this.floats(`${matrix}.weight`), this.floats(`${matrix}.bias`)], { transB: 1 });
  }

  heads(value: string): string {
    return this.transpose(this.reshape(value, [0, 0, this.config.num_attention_heads, -1]), [0, 2, 1, 3]);
  }

  dot(left: string, right: string): string {
    return this.op("com.microsoft.FusedMatMul", [left, right], { transB: 1 });
  }

  addOutput(hidden: string, value: string, part: string): string {
    return this.norm(this.op("Add", [hidden, this.dense(value)(`${part}.dense`)]), part);
  }
}
