// Checks that imports point one way. Usage: tsx .ci/check-imports.ts [project folder]
import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";

const LAYERS = ["functions", "cli", "shared"];
const SUBJECTS = ["tables", "docs", "memory", "classify", "hooks"];
const RELATIVE_IMPORT = /\b(?:from|import)\s*\(?\s*["'`](\.\.?\/[^"'`]+)["'`]/g;

function brokenRule(importer: string, imported: string): string | undefined {
  const [fromLayer, fromPart] = importer.split("/");
  const [toLayer = "", toPart = ""] = imported.split("/");
  if (["package.json", "migrations/meta/_journal.json"].includes(imported)) return undefined;
  if (toLayer !== fromLayer && toLayer !== "shared") return `${fromLayer} may not import ${toLayer}`;
  if (fromLayer === "shared" && SUBJECTS.includes(toPart) && fromPart !== toPart) {
    return `nothing else in shared may import shared/${toPart}`;
  }
  return undefined;
}

const root = process.argv[2] ?? ".";
const files = LAYERS.flatMap((layer) =>
  readdirSync(join(root, layer), { recursive: true, encoding: "utf8" })
    .filter((name) => /\.[jt]sx?$/.test(name))
    .map((name) => posix.join(layer, name.replaceAll("\\", "/"))),
);
const problems = files.flatMap((file) =>
  [...readFileSync(join(root, file), "utf8").matchAll(RELATIVE_IMPORT)].flatMap(([, specifier = ""]) => {
    const rule = brokenRule(file, posix.join(posix.dirname(file), specifier));
    return rule ? [`${file} imports ${specifier}: ${rule}`] : [];
  }),
);

console.log(problems.join("\n") || `Imports point the right way in ${files.length} files.`);
process.exitCode = problems.length > 0 ? 1 : 0;
