import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, type Pair, parseDocument, visit } from "yaml";
import * as z from "zod";
import { GateError } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";
import { didYouMean } from "../core/suggest.ts";
import { type Config, configSchema, type Finding } from "./schema.ts";

export interface ConfigFile {
  config: Config;
  /** The finding as a line of text that starts with its line number. */
  locate(finding: Finding): string;
}

const MAX_PROBLEMS_SHOWN = 20;

export function rejectConfig(problems: string[]): GateError {
  const shown = problems.slice(0, MAX_PROBLEMS_SHOWN);
  if (problems.length > shown.length) shown.push(`and ${problems.length - shown.length} more`);
  return new GateError("invalid_input", ["The configuration was not applied.", ...shown].join("\n  "));
}

/** Reads the operator's YAML (or JSON), or throws an error that names each problem with its line. */
export function parseConfigFile(source: string): ConfigFile {
  const lineCounter = new LineCounter();
  const document = parseDocument(source, { lineCounter, merge: true, prettyErrors: false, stringKeys: true });
  const line = (offset: number): string => `line ${Math.max(1, lineCounter.linePos(offset).line)}`;
  const locate = ({ path, message }: Finding): string =>
    [line(offsetOf(document, path)), path.map(String).join(" > "), message].filter(Boolean).join(": ");

  if (document.errors.length > 0) {
    throw rejectConfig(document.errors.map((error) => `${line(error.pos[0])}: ${error.message}`));
  }
  visit(document, {
    // Zod would drop this key, and the rule under it, without a word.
    Pair(_, { key }): void {
      if (!isScalar(key) || key.value !== "__proto__") return;
      throw rejectConfig([`${line(key.range?.[0] ?? 0)}: "__proto__" cannot be a name. Choose another.`]);
    },
  });
  if (saysNothing(document)) {
    throw rejectConfig([
      "It is empty, and would remove every rule. To do that on purpose, apply a file that holds {}.",
    ]);
  }
  const parsed = configSchema.safeParse(withoutEmptySections(plainValue(document)));
  if (!parsed.success) throw rejectConfig(parsed.error.issues.flatMap(findingsOf).map(locate));
  return { config: parsed.data, locate };
}

/** Release 0.1.0 took a file that says nothing for `{}`, so its exports can hold one. */
export function exportedConfig(source: string): string {
  return saysNothing(parseDocument(source)) ? "{}" : source;
}

/** It has no value, or only the headings of sections: more likely a lost file than a wish. */
function saysNothing({ contents }: Document): boolean {
  const isNull = (node: unknown): boolean => node === null || (isScalar(node) && node.value === null);
  const isHeading = ({ key, value }: Pair): boolean => String(key) in configSchema.shape && isNull(value);
  return isNull(contents) || (isMap(contents) && contents.items.length > 0 && contents.items.every(isHeading));
}

function plainValue(document: Document): unknown {
  try {
    return document.toJS();
  } catch (error) {
    // An alias is resolved only here, and a bare `*.*` reads as one.
    throw rejectConfig([`${error instanceof Error ? error.message : error}. Put a name that starts with * in quotes.`]);
  }
}

/** A section whose entries are all commented out reads as null. Deeper down, a null could hide a lost rule. */
function withoutEmptySections(value: unknown): unknown {
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([section, entries]) => [section, entries ?? undefined]));
}

function findingsOf(issue: z.core.$ZodIssue): Finding[] {
  if (issue.code === "unrecognized_keys") {
    const known = keysAt(configSchema, issue.path);
    return issue.keys.map((key) => ({
      path: [...issue.path, key],
      message: `Unknown key.${didYouMean(key, known) || ` Expected one of ${known.join(", ")}.`}`,
    }));
  }
  const message = issue.code === "invalid_key" ? issue.issues[0]?.message : undefined;
  return [{ path: issue.path, message: message ?? issue.message }];
}

function keysAt(schema: unknown, path: PropertyKey[]): string[] {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) return keysAt(schema.unwrap(), path);
  if (schema instanceof z.ZodRecord) return keysAt(schema.valueType, path.slice(1));
  if (schema instanceof z.ZodArray) return keysAt(schema.element, path.slice(1));
  if (!(schema instanceof z.ZodObject)) return [];
  return path.length === 0 ? Object.keys(schema.shape) : keysAt(schema.shape[String(path[0])], path.slice(1));
}

/** Where the deepest part of `path` that the file has begins. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const item = isSeq(node) ? node.items[Number(step)] : undefined;
    const start = pair?.key ?? item;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
    node = pair?.value ?? item;
  }
  return offset;
}
