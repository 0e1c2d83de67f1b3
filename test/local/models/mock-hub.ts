import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { EMBEDDER_REPO, ENTAILMENT_REPO } from "../../../local/models/catalog.ts";
import { OnnxGraph } from "../../../local/models/convert/onnx-graph.ts";

/** Sends a body in a faulty way, once the headers have promised all of it. */
type Fault = (response: ServerResponse, body: Buffer) => void;

const half = (body: Buffer) => body.subarray(0, body.length / 2);
export const cutOff: Fault = (response, body) => response.write(half(body), () => response.socket?.end());
export const stall: Fault = (response, body) => response.write(half(body));
export const garble: Fault = (response, body) => response.end(Buffer.alloc(body.length));

/** A model hub on loopback and an empty cache, for one test. Files are named `<repo>/<file>`. */
export async function mockHub(files: Record<string, Buffer | string>) {
  const requests: string[] = [];
  const faults = new Map<string, Fault[]>();
  const server = createServer((request, response) => {
    const name = (request.url ?? "").slice(1).replace("/resolve/main", "");
    requests.push(name);
    const file = files[name];
    if (file === undefined) return void response.writeHead(403).end();
    const from = Number(request.headers.range?.match(/\d+/)?.[0] ?? 0);
    const body = Buffer.from(file).subarray(from);
    const etag = `"${createHash("sha256").update(file).digest("hex")}"`;
    response.writeHead(request.headers.range ? 206 : 200, { "content-length": body.length, etag });
    const fault = faults.get(name)?.shift();
    if (fault) fault(response, body);
    else response.end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cache = await mkdtemp(join(tmpdir(), "askgate-models-"));
  onTestFinished(async () => {
    server.close();
    server.closeAllConnections();
    await rm(cache, { recursive: true, force: true });
  });
  const env = {
    HF_ENDPOINT: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    HF_HUB_OFFLINE: "",
    ASKGATE_MODEL_CACHE: cache,
    ASKGATE_LOCAL_JUDGE: "",
  };
  return { env, cache, requests, faults };
}

/** The files of a one-layer T5 with meaningless weights: enough to be converted, loaded and run. */
export function tinyT5(repo: string, vocabularySize = 16) {
  const size = 8;
  const shapes: Record<string, number[]> = {
    "shared.weight": [vocabularySize, size],
    "lm_head.weight": [vocabularySize, size],
  };
  const stacks = {
    encoder: ["SelfAttention", "DenseReluDense"],
    decoder: ["SelfAttention", "EncDecAttention", "DenseReluDense"],
  };
  for (const [stack, layers] of Object.entries(stacks)) {
    shapes[`${stack}.final_layer_norm.weight`] = [size];
    shapes[`${stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight`] = [32, 2];
    for (const [index, layer] of layers.entries()) {
      shapes[`${stack}.block.0.layer.${index}.layer_norm.weight`] = [size];
      for (const matrix of layer === "DenseReluDense" ? ["wi_0", "wi_1", "wo"] : ["q", "k", "v", "o"]) {
        shapes[`${stack}.block.0.layer.${index}.${layer}.${matrix}.weight`] = [size, size];
      }
    }
  }
  return {
    [`${repo}/model.safetensors`]: safetensors(shapes),
    [`${repo}/config.json`]: JSON.stringify({
      d_model: size,
      d_kv: size / 2,
      num_heads: 2,
      num_layers: 1,
      num_decoder_layers: 1,
      layer_norm_epsilon: 1e-6,
      relative_attention_num_buckets: 32,
      relative_attention_max_distance: 128,
      feed_forward_proj: "gated-gelu",
      tie_word_embeddings: false,
    }),
    [`${repo}/tokenizer.json`]: TOKENIZER,
  };
}

/** The same for the two models that every judge reads with. */
export function tinyHelpers() {
  const size = 8;
  const shapes: Record<string, number[]> = {
    "deberta.embeddings.word_embeddings.weight": [16, size],
    "deberta.encoder.rel_embeddings.weight": [16, size],
    "classifier.weight": [2, size],
    "classifier.bias": [2],
  };
  const layer = "deberta.encoder.layer.0";
  const outputs = [`${layer}.attention.output`, `${layer}.output`];
  for (const part of ["deberta.embeddings", "deberta.encoder", ...outputs]) {
    shapes[`${part}.LayerNorm.weight`] = shapes[`${part}.LayerNorm.bias`] = [size];
  }
  const projections = ["query", "key", "value"].map((name) => `${layer}.attention.self.${name}_proj`);
  for (const matrix of [
    ...projections,
    ...["pooler", `${layer}.intermediate`, ...outputs].map((part) => `${part}.dense`),
  ]) {
    shapes[`${matrix}.weight`] = [size, size];
    shapes[`${matrix}.bias`] = [size];
  }
  const embedder = new OnnxGraph("");
  const [ids = ""] = ["input_ids", "attention_mask", "token_type_ids"].map((name) =>
    embedder.input(name, "int64", ["texts", "tokens"]),
  );
  embedder.output("last_hidden_state", embedder.reshape(embedder.cast(ids, "float32"), [0, 0, 1]));
  return {
    [`${EMBEDDER_REPO}/onnx/model.onnx`]: Buffer.from(embedder.serialize()),
    [`${EMBEDDER_REPO}/tokenizer.json`]: TOKENIZER,
    [`${ENTAILMENT_REPO}/model.safetensors`]: safetensors(shapes),
    [`${ENTAILMENT_REPO}/tokenizer.json`]: TOKENIZER,
    [`${ENTAILMENT_REPO}/config.json`]: JSON.stringify({
      hidden_size: size,
      num_attention_heads: 2,
      num_hidden_layers: 1,
      layer_norm_eps: 1e-7,
      position_buckets: 8,
      max_position_embeddings: 16,
      position_biased_input: false,
      share_att_key: true,
      label2id: { entailment: 0, not_entailment: 1 },
    }),
  };
}

const TOKENIZER = JSON.stringify({
  added_tokens: [],
  normalizer: null,
  pre_tokenizer: { type: "Whitespace" },
  post_processor: null,
  decoder: null,
  model: { type: "WordPiece", unk_token: "?", vocab: { "<pad>": 0, "</s>": 1, "?": 2, yes: 3, no: 4 } },
});

function safetensors(shapes: Record<string, number[]>): Buffer {
  let bytes = 0;
  const entries = Object.entries(shapes).map(([name, shape]) => {
    const start = bytes;
    bytes += shape.reduce((product, length) => product * length, 4);
    return [name, { dtype: "F32", shape, data_offsets: [start, bytes] }];
  });
  const header = Buffer.from(JSON.stringify(Object.fromEntries(entries)));
  const values = Float32Array.from({ length: bytes / 4 }, (_, index) => Math.sin(index));
  return Buffer.concat([
    Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer),
    header,
    Buffer.from(values.buffer),
  ]);
}
