import { existsSync } from "node:fs";
import { join } from "node:path";
import { cachePath, download, type Hub, writeAtomically } from "../hub.ts";
import { readSafetensors } from "./safetensors.ts";
import { packWeights, WEIGHTS_FILE, type WeightIndex } from "./weights.ts";

/** Change this whenever the graphs or the weights' layout change, so that caches are rebuilt. */
const FOLDER = "onnx-int8-v1";

/**
 * Converts a model while it downloads, so that the original never has to fit in memory or on disk.
 * Returns the folder that holds a file for each of the graphs.
 */
export async function installModel(
  hub: Hub,
  repo: string,
  unquantised: RegExp,
  graphs: Record<string, (weights: WeightIndex) => Uint8Array>,
): Promise<string> {
  const folder = cachePath(hub, repo, FOLDER);
  if ([WEIGHTS_FILE, ...Object.keys(graphs)].every((file) => existsSync(join(folder, file)))) return folder;
  const index: WeightIndex = {};
  const tensors = readSafetensors(download(hub, repo, "model.safetensors"));
  await writeAtomically(join(folder, WEIGHTS_FILE), packWeights(tensors, unquantised, index));
  for (const [file, graph] of Object.entries(graphs)) await writeAtomically(join(folder, file), graph(index));
  return folder;
}
