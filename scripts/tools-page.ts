// Writes docs/tools.md from the tools' definitions. Usage: npm run docs:tools
import { writeFileSync } from "node:fs";
import { tools } from "../functions/tools/index.ts";
import { toolsPage } from "./tools-markdown.ts";

writeFileSync(new URL("../docs/tools.md", import.meta.url), toolsPage(tools));
