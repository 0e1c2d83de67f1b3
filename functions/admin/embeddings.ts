import { sql } from "drizzle-orm";
import { Hono } from "hono";
import { z } from "zod";
import { discardOtherModels, readMove } from "../../shared/search/move.ts";
import { queryOne, transact } from "../../shared/store/database.ts";
import { searchVectors } from "../../shared/store/schema/search.ts";
import { modelNames } from "../services/models.ts";
import { type AdminEnv, operation } from "./route.ts";

export const embeddings = new Hono<AdminEnv>();

embeddings.post(
  "/step",
  operation(z.strictObject({ namespace: z.string().optional() }), (scope, { indexing }) => indexing.step(scope)),
);

embeddings.get("/move", async (c) =>
  c.json({ model: modelNames(c.env).embed, move: (await readMove(c.var.session.store)) ?? null }),
);

embeddings.post(
  "/move",
  operation(z.strictObject({ model: z.string().trim().min(1).max(200).optional() }), ({ model }, { indexing }) =>
    indexing.reembed(model),
  ),
);

embeddings.post(
  "/move/step",
  operation(z.strictObject({}), (_input, { indexing }) => indexing.stepMove()),
);

embeddings.post(
  "/discard-other-models",
  operation(z.strictObject({}), async (_input, { env, store, indexing }) => {
    const model = modelNames(env).embed;
    if (!model) return { model, discarded: 0 };
    const { discarded } = await queryOne<{ discarded: number }>(
      store,
      sql`SELECT count(embedding)::int AS discarded FROM ${searchVectors} WHERE model <> ${model}`,
    );
    await indexing.arm();
    await transact(store, discardOtherModels(model));
    return { model, discarded };
  }),
);
