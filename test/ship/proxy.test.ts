import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { startLocalModels } from "../../cli/models/provider.ts";
import { runCommand } from "../support/command.ts";

/** Notes where it is asked to tunnel to, and refuses. Plain requests get askgate's kind of answer. */
async function startProxy() {
  const tunnels: string[] = [];
  const server = createServer((_request, response) => {
    response.writeHead(200, { "content-type": "application/json" }).end('{"ok": true, "findings": []}');
  });
  server.on("connect", (request, socket) => {
    tunnels.push(String(request.url));
    socket.end("HTTP/1.1 502 Bad Gateway\r\n\r\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, tunnels, env: { https_proxy: url, http_proxy: url, no_proxy: "" } };
}

test("commands go through the proxy, except to loopback", async () => {
  const { url, tunnels, env } = await startProxy();
  const runs = ["https://askgate.invalid", url].map((target) => runCommand(["doctor", "--url", target], { env }));
  expect((await Promise.all(runs)).map(({ code }) => code)).toEqual([1, 0]);
  expect(tunnels).toEqual(["askgate.invalid:443"]);
});

test("models download through the proxy", async () => {
  const { tunnels, env } = await startProxy();
  const cache = mkdtempSync(join(tmpdir(), "askgate-models-"));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(cache, { recursive: true });
  });
  const hub = { ASKGATE_MODEL_CACHE: cache, HF_ENDPOINT: "https://hub.invalid", HF_HUB_OFFLINE: "" };
  for (const [name, value] of Object.entries({ ...env, ...hub })) vi.stubEnv(name, value);
  const models = await startLocalModels({ secret: "secret", embeddings: true, judge: false, log: () => {} });
  expect(await models.embedModel).toBeNull();
  await models.stop();
  expect(tunnels).toContain("hub.invalid:443");
});
