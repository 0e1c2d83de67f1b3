import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { randomFrom } from "../../shared/core/random.ts";
import { word, zipf } from "./random.ts";

const WORDS = 30_000;

export const nameOf = (index: number): string => `n${index.toString(36).padStart(4, "0")}k`;

/** In the reference memory server's format, with an observation and two relationships to each object. */
export function writeGraph(file: string, objects: number): Promise<void> {
  return pipeline(lines(objects), createWriteStream(file));
}

/** Words and relationships' targets follow Zipf's law. */
function* lines(objects: number): Generator<string> {
  const random = randomFrom(1);
  const sentence = (): string => Array.from({ length: 12 }, () => word(zipf(random, WORDS))).join(" ");
  for (let index = 0; index < objects; index++) {
    const entity = { name: nameOf(index), entityType: `class${index % 20}`, observations: [sentence()] };
    yield `${JSON.stringify({ type: "entity", ...entity })}\n`;
  }
  for (let index = 0; index < objects * 2; index++) {
    const relation = { from: nameOf(index >> 1), to: nameOf(zipf(random, objects)), relationType: `type${index % 5}` };
    yield `${JSON.stringify({ type: "relation", ...relation })}\n`;
  }
}
