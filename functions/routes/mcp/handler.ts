import {
  type CallToolResult,
  createMcpHandler,
  type Tool as McpTool,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { Handler } from "hono";
import { GateError } from "../../../shared/core/errors.ts";
import { tryExactJson } from "../../../shared/core/exact-json.ts";
import { isRecord } from "../../../shared/core/json.ts";
import { VERSION } from "../../../shared/core/version.ts";
import type { AppEnv } from "../../pipeline/app.ts";
import { authenticate } from "../../pipeline/authenticate.ts";
import { callTool, startEarly } from "../../pipeline/call-tool.ts";
import { Flood } from "../../pipeline/floods.ts";
import type { Session } from "../../pipeline/session.ts";
import type { Tool, Watcher } from "../../pipeline/tool.ts";
import { reportFailure } from "../../services/failures.ts";
import { instructionsFor } from "./instructions.ts";

/* The only file that knows the MCP SDK. */

/** The tool list and the instructions follow the credential and the configuration, and a change holds at once. */
const UNCACHED = { ttlMs: 0, cacheScope: "private" } as const;

/** Serves `tools` without state, to clients of revision 2026-07-28 and of the 2025 revisions. */
export function mcpHandler(tools: Tool[], { signedInOnly = false } = {}): Handler<AppEnv> {
  return async (c) => {
    if (signedInOnly && c.req.header("Authorization") === undefined) {
      throw new GateError("unauthorized", "This endpoint needs a credential. Send `Authorization: Bearer <key>`.");
    }
    const body = await c.req.text();
    // Undefined leaves the SDK to answer with its parse error.
    const parsedBody = tryExactJson(body);
    const calls = callsIn(parsedBody);
    const prefetch = tools.flatMap((tool) => (calls.some(({ name }) => name === tool.name) && tool.prefetch) || []);

    const onExpected = (expected: Session): void => {
      const [call] = Array.isArray(parsedBody) ? [] : calls;
      const tool = tools.find(({ name }) => name === call?.name);
      if (tool) startEarly(tool, call?.arguments, expected);
    };
    const session = await authenticate(c, { prefetch, onExpected }).catch(reportFailure);
    // Clients sign in on an HTTP 401 and back off on a 429. Other failures are results, which the agent reads.
    if (session instanceof Flood || (session instanceof GateError && session.code === "unauthorized")) throw session;

    const request = new Request(c.req.url, { method: "POST", headers: c.req.raw.headers, body });
    return createMcpHandler(() => serverFor(tools, session, calls)).fetch(request, { parsedBody });
  };
}

/** The low-level server, since the pipeline does the validation and words the errors. */
function serverFor(tools: Tool[], session: Session | GateError, calls: SentCall[]): Server {
  const listed = session instanceof GateError ? [] : tools.filter((tool) => tool.listed?.(session) ?? true);
  const server = new Server(
    { name: "askgate", version: VERSION },
    {
      capabilities: { tools: { listChanged: false } },
      instructions: instructionsFor(listed.map(({ name }) => name)),
      cacheHints: { "tools/list": UNCACHED, "server/discover": UNCACHED },
    },
  );
  server.setRequestHandler("tools/list", () => {
    if (session instanceof GateError) {
      throw new ProtocolError(ProtocolErrorCode.InternalError, session.message, session.body);
    }
    return { tools: listed.map(listing) };
  });
  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
    const tool = tools.find(({ name }) => name === params.name);
    if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, "Unknown tool. Call tools/list.");
    if (session instanceof GateError) return failed(session);
    // The SDK's copy lacks an argument named `__proto__`. Only a batch that repeats an id has to make do with it.
    const [sent, another] = calls.filter(({ id }) => id === mcpReq.id);
    return callTool(tool, (sent && !another ? sent : params).arguments, session, {
      onProgress: progressSender(mcpReq),
    }).then(
      (result): CallToolResult => ({
        content: [{ type: "text", text: JSON.stringify(result) }],
        structuredContent: tool.wrapsResult ? { result } : result,
      }),
      failed,
    );
  });
  return server;
}

/** Undefined unless the client has asked for progress, which must rise with each message. */
function progressSender({ _meta, notify }: ServerContext["mcpReq"]): Watcher["onProgress"] {
  const progressToken = _meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let sent = -1;
  return ({ done, total }) => {
    if (done <= sent || total === 0) return;
    sent = done;
    // The client may have gone.
    notify({ method: "notifications/progress", params: { progressToken, progress: done, total } }).catch(() => {});
  };
}

function failed(error: GateError): CallToolResult {
  return { isError: true, content: [{ type: "text", text: JSON.stringify(error.body) }] };
}

function listing({ name, title, description, annotations, wrapsResult, schemas }: Tool): McpTool {
  const { input, output } = schemas();
  const outputSchema = wrapsResult ? { type: "object", properties: { result: output }, required: ["result"] } : output;
  return { name, title, description, annotations, inputSchema: input, outputSchema } as McpTool;
}

interface SentCall {
  id: unknown;
  name?: unknown;
  arguments?: unknown;
}

/** Revision 2025-03-26 allows a batch of messages. */
function callsIn(body: unknown): SentCall[] {
  return [body]
    .flat()
    .flatMap((message) =>
      isRecord(message) && message.method === "tools/call" && isRecord(message.params)
        ? { ...message.params, id: message.id }
        : [],
    );
}
