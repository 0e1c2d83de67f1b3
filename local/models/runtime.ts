import { createRequire } from "node:module";
import { dirname } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";
import type * as Onnx from "onnxruntime-node";
import { reasonOf } from "../errors.ts";
import { type Hub, hubJson } from "./hub.ts";
import { findRuntime } from "./runtime-package.ts";

const onnx: typeof Onnx = createRequire(import.meta.url)(findRuntime() ?? "onnxruntime-node");
export const { Tensor } = onnx;

export function openSession(model: string): Promise<Onnx.InferenceSession> {
  return onnx.InferenceSession.create(model, {
    logSeverityLevel: 3,
    // Spinning threads would take the cores from the Worker and the database.
    extra: { session: { intra_op: { allow_spinning: "0" } } },
  }).catch((error: unknown) => {
    throw new Error(`${reasonOf(error)} Delete ${dirname(model)} to download it again.`);
  });
}

export async function loadTokenizer(hub: Hub, repo: string): Promise<Tokenizer> {
  return new Tokenizer(await hubJson(hub, repo, "tokenizer.json"), {});
}

/** Rows of token ids as one tensor padded with zeros, and the mask that is 1 at real tokens. */
export function padded(rows: number[][]): { ids: Onnx.Tensor; mask: Onnx.Tensor; width: number } {
  const width = Math.max(...rows.map((row) => row.length));
  const ids = new BigInt64Array(rows.length * width);
  const mask = new BigInt64Array(rows.length * width);
  rows.forEach((row, index) => {
    ids.set(row.map(BigInt), index * width);
    mask.fill(1n, index * width, index * width + row.length);
  });
  const shape = [rows.length, width];
  return { ids: new Tensor("int64", ids, shape), mask: new Tensor("int64", mask, shape), width };
}

export function floatsOf(outputs: Onnx.InferenceSession.ReturnType, name: string): Float32Array {
  const data = outputs[name]?.data;
  if (!(data instanceof Float32Array)) throw new Error(`The model has no output named ${name}.`);
  return data;
}

/** Work that yields between runs of a model, so that it can give way to other work or be dropped. */
export type Steps<Result> = AsyncGenerator<void, Result>;

/** Runs rows of similar length together, at most `budget` padded tokens at a time. Results keep the rows' order. */
export async function* inBatches<Result>(
  rows: number[][],
  budget: number,
  run: (batch: number[][], indexes: number[]) => Steps<Result[]> | Promise<Result[]>,
): Steps<Result[]> {
  const waiting = rows.map((tokens, index) => ({ tokens, index })).sort((a, b) => b.tokens.length - a.tokens.length);
  const results = new Array<Result>(rows.length);
  while (waiting[0]) {
    const batch = waiting.splice(0, Math.max(1, Math.floor(budget / waiting[0].tokens.length)));
    const running = run(
      batch.map(({ tokens }) => tokens),
      batch.map(({ index }) => index),
    );
    const outputs = running instanceof Promise ? await running : yield* running;
    batch.forEach(({ index }, position) => {
      results[index] = outputs[position] as Result;
    });
    yield;
  }
  return results;
}
