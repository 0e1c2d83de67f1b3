import { sha256 } from "../../core/crypto.ts";

/* How the data database names a text, so that a verdict can be found without the text leaving it. */

/** The most of one text that the model reads. */
export const MAX_TEXT_LENGTH = 12_000;

/** One distinct text that a question is put to. */
export interface TextEntry {
  /** A hash of what the model reads. */
  key: string;
  bytes: number;
  isCut: boolean;
  /** What the model reads, if there was room to bring it along. */
  text?: string;
}

/** How much text is read from the database at a time. */
export const PAGE_BYTES = 4_000_000;

const NOT_BLANK = String.raw`'[^\s\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]'`;

/** Not for a blank one. The pattern takes longer than a scan, so a plain first character decides where it can. */
export function isTextSql(text: string): string {
  return `(pg_catalog.ascii(${text}) BETWEEN 33 AND 126 OR ${text} ~ ${NOT_BLANK})`;
}

const KEY_LENGTH = 32;

/** What the model reads of a value. */
export function readSql(value: string): string {
  const text = `CAST((${value}) AS text) COLLATE pg_catalog."C"`;
  return String.raw`pg_catalog.left(pg_catalog.btrim(${text}, E' \t\n\013\f\r'), ${MAX_TEXT_LENGTH})`;
}

export function keySql(text: string): string {
  return `pg_catalog.left(pg_catalog.encode(pg_catalog.sha256(pg_catalog.convert_to(${text}, 'UTF8')), 'hex'), ${KEY_LENGTH})`;
}

/** The same as `keySql` gives. */
export async function keyOf(text: string): Promise<string> {
  return (await sha256(text)).slice(0, KEY_LENGTH);
}

/** Selects a `ListedText`. */
export function listedSql(key: string, text: string, withText: string): string {
  return `${key}, pg_catalog.octet_length(${text}), pg_catalog.length(${text}) = ${MAX_TEXT_LENGTH}, CASE WHEN ${withText} THEN ${text} END`;
}

export type ListedText = [key: string, bytes: number, isCut: boolean, text: string | null];

export function entryOf([key, bytes, isCut, text]: ListedText): TextEntry {
  return { key, bytes, isCut, text: text ?? undefined };
}
