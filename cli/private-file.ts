import { renameSync, writeFileSync } from "node:fs";

/** The file appears whole, and only its owner can read it. */
export function writePrivateFile(file: string, text: string): void {
  writeFileSync(`${file}.draft`, text, { mode: 0o600 });
  renameSync(`${file}.draft`, file);
}
