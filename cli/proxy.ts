import { warn } from "./output.ts";

const { env } = process;

/** Node's own `fetch` ignores HTTPS_PROXY, HTTP_PROXY and NO_PROXY. Loopback never goes through a proxy. */
export async function honourProxy(): Promise<void> {
  if (!(env.https_proxy || env.HTTPS_PROXY || env.http_proxy || env.HTTP_PROXY)) return;
  const { EnvHttpProxyAgent, setGlobalDispatcher } = await import("undici");
  const direct = env.no_proxy ?? env.NO_PROXY ?? "";
  try {
    const noProxy = direct === "*" ? direct : `localhost,127.0.0.1,[::1],${direct}`;
    setGlobalDispatcher(new EnvHttpProxyAgent({ noProxy }));
  } catch {
    warn("The proxy in HTTPS_PROXY or HTTP_PROXY is ignored. Write it as http://proxy.example.com:3128.");
  }
}
