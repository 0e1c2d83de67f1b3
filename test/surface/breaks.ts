import { isDeepStrictEqual } from "node:util";
import type { Json } from "../support/caller.ts";

type Direction = "input" | "output";

const LOWER_BOUNDS = ["minimum", "exclusiveMinimum", "minLength", "minItems"];
const UPPER_BOUNDS = ["maximum", "exclusiveMaximum", "maxLength", "maxItems"];
const OTHER_CONSTRAINTS = ["pattern", "format", "multipleOf", "const", "uniqueItems", "oneOf", "allOf", "not"];

/** How `now` would break a program written against `recorded`. Both map a tool's name to its record. */
export function toolBreaks(recorded: Json, now: Json): string[] {
  return Object.entries<Json>(recorded).flatMap(([name, tool]) => {
    if (!now[name]) return [`${name} is gone`];
    return [
      ...["family", "wrapsResult"].flatMap((key) => (tool[key] === now[name][key] ? [] : `${name} changed its ${key}`)),
      ...schemaBreaks(tool.input, now[name].input, "input", `${name} input`),
      ...schemaBreaks(tool.output, now[name].output, "output", `${name} output`),
    ];
  });
}

/** An input has to take all that it took, and an output has to give all that it gave, in the same types. */
function schemaBreaks(before: Json, now: Json, direction: Direction, path: string): string[] {
  const problems = direction === "input" ? inputProblems(before, now) : outputProblems(before, now);
  const inner = (key: string, old: Json, current: Json) =>
    current === undefined ? [`${path}.${key} is gone`] : schemaBreaks(old, current, direction, `${path}.${key}`);
  return [
    ...problems.filter(Boolean).map((problem) => `${path} ${problem}`),
    ...missingFrom(now.enum ?? before.enum, before.enum).map((value) => `${path} lost the value ${value}`),
    ...Object.entries(before.properties ?? {}).flatMap(([key, old]) => inner(key, old, now.properties?.[key])),
    ...["items", "additionalProperties"].flatMap((key) =>
      typeof before[key] === "object" ? inner("*", before[key], now[key] || {}) : [],
    ),
  ];
}

function inputProblems(before: Json, now: Json): (string | false)[] {
  const changed = (key: string) => !isDeepStrictEqual(before[key], now[key]);
  return [
    !covers(now, before) && "changed its type",
    changed("default") && "changed its default",
    now.enum && !before.enum && "takes only some values",
    now.additionalProperties === false && changed("additionalProperties") && "refuses other keys",
    ...missingFrom(before.required, now.required).map((key) => `newly requires ${key}`),
    ...LOWER_BOUNDS.map((key) => now[key] > (before[key] ?? -Infinity) && `raised its ${key}`),
    ...UPPER_BOUNDS.map((key) => now[key] < (before[key] ?? Infinity) && `lowered its ${key}`),
    ...OTHER_CONSTRAINTS.map((key) => key in now && changed(key) && `has a new ${key}`),
  ];
}

function outputProblems(before: Json, now: Json): (string | false)[] {
  const optional = missingFrom(now.required, before.required).filter((key) => now.properties?.[key]);
  return [!covers(before, now) && "changed its type", ...optional.map((key) => `may lack ${key}`)];
}

/** Whether `wide` allows every type that `narrow` does. */
function covers(wide: Json, narrow: Json): boolean {
  const allowed = typesOf(wide);
  const allows = (type: string) => allowed.includes(type) || (type === "integer" && allowed.includes("number"));
  return allowed.includes("any") || typesOf(narrow).every(allows);
}

function typesOf(schema: Json): string[] {
  return schema.anyOf?.flatMap(typesOf) ?? [schema.type ?? "any"].flat();
}

export function missingFrom(list: string[] = [], wanted: string[] = []): string[] {
  return wanted.filter((item) => !list.includes(item));
}
