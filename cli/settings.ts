export type Settings = Record<string, string>;

const WORKER_SETTING = /^((DATA_)?DATABASE_URL|OPENAI_(API_KEY|BASE_URL)|SCHEMAGATE_MCP_SEMANTIC|ASKGATE_.+)$/;

/** What the commands, the local models and the tests read. */
const LOCAL_SETTING = /^ASKGATE_(URL|KEY|MODEL_CACHE|LOCAL_JUDGE|DATASETS|TEST_.+|BENCH_.+)$/;

export function isKnownSetting(name: string): boolean {
  return WORKER_SETTING.test(name);
}

export function isForWorker(name: string): boolean {
  return isKnownSetting(name) && !LOCAL_SETTING.test(name);
}

/** An empty value counts as none. */
export function settingsWhere(values: NodeJS.ProcessEnv, wanted: (name: string) => boolean): Settings {
  return Object.fromEntries(Object.entries(values).filter(([name, value]) => value && wanted(name))) as Settings;
}
