import { z } from "zod";
import { listedMemory, listMemories, writtenSlugs } from "../../../shared/memory/listing.ts";
import { defineTool } from "../../pipeline/tool.ts";
import { note, READING_TOOL } from "./common.ts";

export const listMyMemories = defineTool({
  ...READING_TOOL,
  name: "list_my_memories",
  title: "List my memories",
  description:
    "List the memories that you can read, with their sizes and whether you may write or approve. Then use recall or " +
    "semantic_search on one. Costs one request.",
  prefetch: writtenSlugs,
  input: z.object({}),
  output: z.object({ memories: z.array(listedMemory), note }),
  run: (_input, { store, config, caller, prefetched }) => listMemories(store, config, caller, prefetched),
});
