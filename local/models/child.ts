/* The entry point of a model's process: it loads the first model that works, then serves its parent. */
import { basename } from "node:path";
import { reasonOf } from "../errors.ts";
import { useProxyFromEnv } from "../proxy.ts";
import { EMBEDDER_REPO, judgeName, judgeRepos } from "./catalog.ts";
import { loadEmbedder } from "./embedder.ts";
import { type Hub, hubFromEnv } from "./hub.ts";
import { loadJudge } from "./judge.ts";
import type { FromChild, Role, Roles, ToChild } from "./model-process.ts";
import type { Steps } from "./runtime.ts";
import { Scheduler } from "./scheduler.ts";

interface Loader<R extends Role> {
  repos: () => string[];
  name: (model: string) => string;
  load: (hub: Hub, repo: string) => Promise<(input: Roles[R]["input"]) => Steps<Roles[R]["output"]>>;
  msPerCharacter: number;
}

const loaders: { [R in Role]: Loader<R> } = {
  embedder: { repos: () => [EMBEDDER_REPO], name: (model) => model, load: loadEmbedder, msPerCharacter: 0.1 },
  judge: {
    repos: () => judgeRepos(process.env.ASKGATE_LOCAL_JUDGE),
    name: judgeName,
    load: loadJudge,
    msPerCharacter: 0.7,
  },
};

async function serve<R extends Role>(role: R): Promise<void> {
  const loader: Loader<R> = loaders[role];
  let lastProgress = "";
  const hub = hubFromEnv((step, done) => {
    const percent = Math.floor(done * 100);
    if (lastProgress !== `${step} ${percent}`) send({ type: "progress", step, percent });
    lastProgress = `${step} ${percent}`;
  });

  for (const repo of loader.repos()) {
    const name = loader.name(basename(repo));
    const run = await loader.load(hub, repo).catch((error: unknown) => {
      send({ type: "problem", message: `${name} could not be loaded: ${reasonOf(error)}` });
    });
    if (!run) continue;
    const scheduler = new Scheduler<Roles[R]["output"]>();
    process.on("message", (message: ToChild<R>) => {
      const { id } = message;
      if (message.type === "drop") return scheduler.drop(id);
      scheduler.add(id, {
        steps: run(message.input),
        cost: JSON.stringify(message.input).length * loader.msPerCharacter,
        settle: (outcome) =>
          send(
            "error" in outcome
              ? { type: "failed", id, reason: reasonOf(outcome.error) }
              : { type: "done", id, ...outcome },
          ),
      });
    });
    return send({ type: "ready", name });
  }
  send({ type: "unavailable" });
}

function send(message: FromChild<Role>): void {
  // Sending fails only when the parent is gone, which ends this process anyway.
  process.send?.(message, undefined, undefined, () => {});
}

// The channel closes however the parent ends. Ctrl-C reaches the parent too, and it decides when models stop.
process.on("disconnect", () => process.exit());
process.on("SIGINT", () => {});
if (!process.connected) process.exit();

await useProxyFromEnv();
await serve(process.argv[3] as Role).catch((error: unknown) => {
  send({ type: "problem", message: reasonOf(error) });
  send({ type: "unavailable" });
});
