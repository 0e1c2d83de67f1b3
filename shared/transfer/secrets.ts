import { decrypt, encrypt } from "../crypto.ts";
import { GateError } from "../errors.ts";
import type { Page } from "./format.ts";

/* The target has another ASKGATE_SECRET, so webhook secrets travel without this one's encryption. */

const [STORED, CARRIED] = ["encrypted", "secret"];

const SECRETS_SECTION = "webhook_secrets";

/** Leaves out those that an earlier ASKGATE_SECRET encrypted, which serve no purpose here either. */
export function revealSecrets(page: Page, masterSecret: string | undefined): Promise<Page> {
  return convert(page, STORED, CARRIED, (webhook, cell) => decrypt(required(masterSecret), webhook, cell));
}

export function concealSecrets(page: Page, masterSecret: string | undefined): Promise<Page> {
  if (page.section === SECRETS_SECTION) required(masterSecret);
  return convert(page, CARRIED, STORED, (webhook, cell) => encrypt(required(masterSecret), webhook, cell));
}

async function convert(
  page: Page,
  from: string,
  to: string,
  change: (webhook: string, cell: string) => Promise<string | undefined>,
): Promise<Page> {
  if (page.section !== SECRETS_SECTION) return page;
  const [owner, at] = [page.columns.indexOf("webhook"), page.columns.indexOf(from)];
  const rows: Page["rows"] = [];
  for (const row of page.rows) {
    const changed = await change(row[owner] ?? "", row[at] ?? "");
    if (changed !== undefined) rows.push(row.with(at, changed));
  }
  return { ...page, columns: page.columns.with(at, to), rows };
}

function required(masterSecret: string | undefined): string {
  if (masterSecret) return masterSecret;
  throw new GateError("disabled", "Webhook secrets need the ASKGATE_SECRET setting. Set it, and try again.");
}
