import { readdir } from "node:fs/promises";
import { availableParallelism, cpus } from "node:os";

const files = await readdir(new URL(".", import.meta.url));
const available = files.filter((file) => file.endsWith(".ts") && file !== "run.ts").map((file) => file.slice(0, -3));
const asked = process.argv.slice(2);

if (asked.some((name) => !available.includes(name))) {
  console.error(`Usage: npm run bench -- [NAME...]\nNames: ${available.join(", ")}. Without one, all but idle run.`);
  process.exit(1);
}

console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}`);
// `idle` takes an hour, so it runs only when named.
for (const name of asked.length > 0 ? asked : available.filter((each) => each !== "idle")) {
  console.log(`\n## ${name}\n`);
  const benchmark: { run(): Promise<void> } = await import(`./${name}.ts`);
  await benchmark.run();
}
