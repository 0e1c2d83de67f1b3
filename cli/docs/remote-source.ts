import type { Page, PageListing } from "../../shared/docs/page.ts";
import { jsonBytes, takeWithin } from "../../shared/size.ts";
import { callAdmin } from "../client.ts";
import { withRetries } from "../retry.ts";
import type { Target } from "../target.ts";

/** Well within a request's limit, and little enough to index without holding up searches. */
const BATCH_BYTES = 400_000;
const PAGES_REMOVED_AT_ONCE = 50;

/** A source as the server holds it. */
export class RemoteSource {
  readonly #target: Target;
  readonly #source: string;
  #batch: Page[] = [];
  #batchBytes = 0;

  constructor(target: Target, source: string) {
    this.#target = target;
    this.#source = source;
  }

  /** Each page's hash by its path, and whether any rule gives the source readers. */
  async list(): Promise<{ hashes: Map<string, string>; readable: boolean }> {
    const hashes = new Map<string, string>();
    for (let after = ""; ; ) {
      const { pages, more, readable } = await this.#call<PageListing>("list-pages", { after });
      for (const { path, hash } of pages) hashes.set(path, hash);
      if (!more) return { hashes, readable };
      after = pages.at(-1)?.path ?? after;
    }
  }

  /** Small pages wait for a full batch, or for `flush`. */
  async put(page: Page): Promise<void> {
    const bytes = jsonBytes(page);
    if (bytes > BATCH_BYTES) return this.#putInParts(page);
    if (this.#batchBytes + bytes > BATCH_BYTES) await this.flush();
    this.#batch.push(page);
    this.#batchBytes += bytes;
  }

  async flush(): Promise<void> {
    const pages = this.#batch.splice(0);
    this.#batchBytes = 0;
    if (pages.length > 0) await this.#call("publish-pages", { pages });
  }

  async removePages(paths: string[]): Promise<void> {
    for (let start = 0; start < paths.length; start += PAGES_REMOVED_AT_ONCE) {
      await this.#call("remove-pages", { paths: paths.slice(start, start + PAGES_REMOVED_AT_ONCE) });
    }
  }

  /** Page by page first, so that no one transaction has a whole manual to delete. */
  async remove(): Promise<{ pages: number }> {
    const { hashes } = await this.list();
    await this.removePages([...hashes.keys()]);
    await this.#call("remove-source", {});
    return { pages: hashes.size };
  }

  async #putInParts({ passages, ...page }: Page): Promise<void> {
    let parts = 0;
    for (let rest = passages; rest.length > 0; parts++) {
      const taken = takeWithin(rest, BATCH_BYTES);
      await this.#call("stage-part", { path: page.path, hash: page.hash, part: parts, passages: taken });
      rest = rest.slice(taken.length);
    }
    await this.#call("publish-parts", { page, parts });
  }

  #call<Reply>(operation: string, body: object): Promise<Reply> {
    return withRetries(() => callAdmin<Reply>(this.#target, `docs/${operation}`, { source: this.#source, ...body }));
  }
}
