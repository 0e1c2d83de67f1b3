import type { Tool } from "../../pipeline/tool.ts";
import { describeTables } from "./describe-tables.ts";
import { runQuery } from "./run-query.ts";
import { selectSchema } from "./select-schema.ts";
import { semanticCount } from "./semantic-count.ts";
import { semanticQuery } from "./semantic-query.ts";
import { semanticSql } from "./semantic-sql.ts";

export const tablesTools: Tool[] = [selectSchema, describeTables, runQuery, semanticSql, semanticCount, semanticQuery];
