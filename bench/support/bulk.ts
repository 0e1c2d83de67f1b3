type Run = (sql: string) => Promise<Record<string, string>[]>;

/** Building an index once is many times quicker than keeping it up while `load` writes. */
export async function withoutIndexes(run: Run, names: string[], load: () => Promise<unknown>): Promise<void> {
  const definitions: string[] = [];
  for (const name of names) {
    const [found] = await run(`SELECT pg_get_indexdef('askgate.${name}'::regclass) AS definition`);
    definitions.push(`${found?.definition}`);
    await run(`DROP INDEX askgate.${name}`);
  }
  await load();
  await run(`SET maintenance_work_mem = '1GB'; ${definitions.join("; ")}; RESET maintenance_work_mem`);
  await run("VACUUM ANALYZE");
}
