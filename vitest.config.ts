import { availableParallelism, totalmem } from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import { LATE_OPTIMISING } from "./test/support/command.ts";

const SLOW =
  /\/(dev|crash|deploy|limits|outages|sample|console|datasets|rules|equivalence|countries|background)\.test\.ts$/;

/** A slow file that started last would run on alone. Vitest knows the durations only after a first run. */
class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (SLOW.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/global-setup.ts",
    setupFiles: "test/support/file-setup.ts",
    sequence: { sequencer: SlowFirst },
    // A process loads and compiles the modules once, for all the files that it runs.
    isolate: false,
    execArgv: [LATE_OPTIMISING],
    // More than the cores, since many tests wait for a timer. A file can take 2 GB, and each has a pool of connections.
    maxWorkers: Math.max(1, Math.min(2 * availableParallelism(), Math.floor(totalmem() / 2e9), 6)),
    testTimeout: 60_000,
    hookTimeout: 180_000,
  },
});
