import { type Handler, Hono } from "hono";
import { GateError } from "../shared/errors.ts";
import { LIMITS } from "../shared/limits.ts";
import { VERSION } from "../shared/version.ts";
import { doctor } from "./admin/doctor.ts";
import { admin } from "./admin/index.ts";
import { pages } from "./console/index.ts";
import { announceChanges } from "./floods/changes.ts";
import { receiveEvent } from "./hooks/receive.ts";
import { mcpHandler } from "./mcp.ts";
import { oauthRoutes, pointToSignIn } from "./oauth/index.ts";
import { openApiDocument } from "./openapi.ts";
import type { AppEnv } from "./pipeline/app.ts";
import { discardUnread, limitBody } from "./pipeline/body.ts";
import { errorResponse, reportFailure } from "./pipeline/failures.ts";
import { checkOrigin } from "./pipeline/origin.ts";
import { withRequestId } from "./pipeline/request-id.ts";
import { toolHandler } from "./pipeline/tool-handler.ts";
import { tools } from "./tools/index.ts";

export { Quota } from "../shared/access/quota-object.ts";
export { Indexer } from "./background/indexer.ts";
export { WebhookWorker } from "./background/webhook-worker.ts";
export { GuestList } from "./floods/guest-list.ts";

const app = new Hono<AppEnv>({ strict: false });

app.use(async (c, next) => {
  c.set("requestId", crypto.randomUUID());
  await withRequestId(c.var.requestId, next);
  c.header("X-Request-Id", c.var.requestId);
});
app.use(discardUnread, checkOrigin, pointToSignIn);
app.on("POST", ["/admin/*", "/console/*"], announceChanges);

app.get("/health", (c) => c.json({ status: "ok", version: VERSION }));
app.get("/openapi.json", (c) => c.json(openApiDocument(tools, new URL(c.req.url).origin)));
// Apart from the other admin routes, since it has to answer while the store does not.
app.route("/admin/doctor", doctor);
app.route("/admin", admin);
app.route("/", pages);

function post(path: string, handler: Handler<AppEnv>, mostBytes: number = LIMITS.requestBytes): void {
  app.post(path, limitBody(mostBytes), handler);
  app.all(path, (c) => c.json(new GateError("invalid_input", "Use POST.").body, 405, { Allow: "POST" }));
}

const mcpRoutes = new Map([
  ["/mcp", mcpHandler(tools)],
  ["/mcp/private", mcpHandler(tools, { signedInOnly: true })],
]);
for (const [family, members] of Map.groupBy(tools, (tool) => tool.family)) {
  if (family) mcpRoutes.set(`/mcp/${family}`, mcpHandler(members));
}
for (const tool of tools) {
  mcpRoutes.set(`/mcp/${tool.name}`, mcpHandler([tool]));
  post(`/tools/${tool.name}`, toolHandler(tool));
}
for (const [path, handler] of mcpRoutes) post(path, handler);
app.route("/", oauthRoutes([...mcpRoutes.keys()]));
post("/hooks/:name", receiveEvent, LIMITS.webhookBytes);

app.notFound(() => errorResponse(new GateError("not_found", "No such route. MCP is at /mcp; see also /openapi.json.")));
app.onError((error, c) => errorResponse(reportFailure(error, c.var.requestId)));

export default app;
