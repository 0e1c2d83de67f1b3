import { readFileSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import type { Json } from "../support/caller.ts";

/**
 * Compares `now` with the record of that name. With ASKGATE_TEST_RECORD=1 it then becomes the record, so that what was
 * added is held to the promise too. A breaking change is never recorded.
 */
export function expectNoBreaks(name: string, now: Json, breaks: (recorded: Json, now: Json) => string[]): void {
  const file = new URL(`../fixtures/surface/${name}.json`, import.meta.url);
  expect(breaks(JSON.parse(readFileSync(file, "utf8")), now)).toEqual([]);
  if (process.env.ASKGATE_TEST_RECORD) writeFileSync(file, `${withLeavesOnOneLine(now)}\n`);
}

function withLeavesOnOneLine(value: Json): string {
  return JSON.stringify(value, null, 2).replace(/[{[]\n[^{}[\]]*[}\]]/g, (leaf) => leaf.replace(/\n */g, " "));
}
