import { ANONYMOUS } from "../../shared/access/caller.ts";
import type { Proof } from "../../shared/access/identify.ts";
import { GateError } from "../../shared/errors.ts";
import type { AppContext, AppEnv } from "../pipeline/app.ts";

/** What the `Authorization` header shows. */
export async function bearerProof<E extends AppEnv>(c: AppContext<E>): Promise<Proof> {
  const authorization = c.req.header("Authorization");
  if (authorization === undefined) return { verified: ANONYMOUS };
  const token = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
  if (!token) throw new GateError("unauthorized", "Send the key as `Authorization: Bearer <key>`, or send no header.");
  return { key: token };
}
