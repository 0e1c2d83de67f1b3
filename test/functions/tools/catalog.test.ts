import { readFileSync } from "node:fs";
import { countTokens } from "gpt-tokenizer";
import { describe, expect, it } from "vitest";
import { tools } from "../../../functions/tools/index.ts";
import { toolsPage } from "../../../scripts/tools-markdown.ts";
import { AI_FUNCTIONS } from "../../../shared/tables/sql/allowlist.ts";
import type { Json } from "../../support/caller.ts";

const MAX_TOKENS = 5_500;
/** No unions, references or dialect: one client or another refuses each of those. */
const PORTABLE_KEYWORDS = `type description default enum properties required additionalProperties items
  minimum maximum minLength maxLength minItems maxItems`.split(/\s+/);

const READS_ROWS = ["semantic_query", "semantic_sql", "semantic_count"];

const names = tools.map(({ name }) => name);

/** `schema` and every schema within it, but for `{}`, which is any value. */
function schemasIn(schema: Json): Json[] {
  const inner = [...Object.values<Json>(schema.properties ?? {}), schema.items, schema.additionalProperties];
  return [schema, ...inner.filter((one) => Object.keys(one ?? {}).length > 0).flatMap(schemasIn)];
}

describe.each(tools)("$name", (tool) => {
  const { input, output } = tool.schemas();

  it("has a name that every client takes, and a title", () => {
    // Cursor allows 60 characters, the server's name included.
    expect(tool.name).toMatch(/^[a-z][a-z_]{2,39}$/);
    expect(tool.title).toMatch(/^[A-Z]/);
  });

  it("says what a call costs, and names a sibling", () => {
    expect(tool.description).toMatch(/\bCosts one request\b/);
    expect(names.filter((name) => name !== tool.name && tool.description.includes(name))).not.toEqual([]);
  });

  it("names no tool or argument that does not exist", () => {
    const known = [...names, ...Object.keys(input.properties ?? {}), "as_of", "quota_exceeded", ...AI_FUNCTIONS];
    expect(known).toEqual(expect.arrayContaining(tool.description.match(/\b[a-z]+(_[a-z]+)+\b/g) ?? []));
  });

  it("has a plain input schema, with every argument described", () => {
    expect(input.type).toBe("object");
    for (const [name, argument] of Object.entries<Json>(input.properties ?? {})) {
      expect(argument.description, name).toMatch(/^\S+ .+\.$/);
    }
    for (const schema of schemasIn(input)) {
      expect(PORTABLE_KEYWORDS).toEqual(expect.arrayContaining(Object.keys(schema)));
      expect(schema.type).toMatch(/^(string|integer|number|boolean|array|object)$/);
      expect(schema.default).not.toBeNull();
      if (schema.properties) expect(schema.additionalProperties).toBe(false);
      if (schema.type === "array") expect(schema.items).toHaveProperty("type");
    }
  });

  it("has an output schema that stands alone, and leaves room for new keys", () => {
    expect(output.type).toBe("object");
    expect(JSON.stringify(output)).not.toMatch(/"\$\w+":|"additionalProperties":false/);
  });

  it("has the annotations that its work calls for", () => {
    expect(tool.annotations).toEqual({
      readOnlyHint: !["remember", "forget"].includes(tool.name),
      destructiveHint: tool.name === "forget",
      idempotentHint: !READS_ROWS.includes(tool.name),
      openWorldHint: [...READS_ROWS, "classify"].includes(tool.name),
    });
  });
});

describe("the catalog", () => {
  it("repeats no name or title", () => {
    expect(new Set(names).size).toBe(tools.length);
    expect(new Set(tools.map(({ title }) => title)).size).toBe(tools.length);
  });

  it(`takes at most ${MAX_TOKENS} tokens of an agent's context`, () => {
    const shown = tools.map(({ name, description, schemas }) => ({ name, description, inputSchema: schemas().input }));
    expect(countTokens(JSON.stringify(shown))).toBeLessThanOrEqual(MAX_TOKENS);
  });

  it("is what docs/tools.md shows", () => {
    expect(readFileSync("docs/tools.md", "utf8"), "Run `npm run docs:tools`.").toBe(toolsPage(tools));
  });
});
