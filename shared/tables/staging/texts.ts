/* How the data database names a text, so that a verdict can be found without the text leaving it. */

/** The most of one text that the model reads. */
export const MAX_TEXT_LENGTH = 12_000;

/** One distinct text that a question is put to. */
export interface TextEntry {
  /** Of the whole text. */
  key: string;
  /** Of the model, the question and what the model reads. Verdicts are stored under it. */
  digest: string;
  bytes: number;
  isCut: boolean;
  /** What the model reads, if there was room to bring it along. */
  text?: string;
}

const sha256 = (text: string): string => `pg_catalog.sha256(pg_catalog.convert_to(${text}, 'UTF8'))`;

export function keySql(text: string): string {
  return `pg_catalog.left(pg_catalog.encode(${sha256(text)}, 'base64'), 22)`;
}

/** The same as `digestOf`, since Postgres and JavaScript write a JSON string alike. */
export function digestSql(prefix: string, text: string): string {
  return `pg_catalog.encode(${sha256(`(${prefix}) || pg_catalog.to_json(${text})::text || ']'`)}, 'hex')`;
}
