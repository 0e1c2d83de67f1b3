import { GateError } from "../../core/errors.ts";
import type { Chat } from "../../models/chat.ts";
import type { Meter } from "../../models/provider.ts";
import type { TextEntry } from "../staging/texts.ts";

export interface Progress {
  done: number;
  total: number;
}

/** The work is to stop here, and may go on later from what is stored. */
export class Paused extends GateError {
  constructor() {
    super("timeout", "The model did not get through the texts in time.");
  }
}

/** Whether a job should answer with what it has, because it can neither go on now nor try again. */
export function mayCutShort(error: unknown, { resumes }: { resumes: boolean }): error is GateError {
  if (!(error instanceof GateError)) return false;
  return error.code === "quota_exceeded" || (!resumes && (error.code === "timeout" || error.code === "unavailable"));
}

/** What one job has done. It outlasts a pause, but not a restart, and no answer depends on it. */
export class Ledger {
  progress: Progress = { done: 0, total: 0 };
  /** When the rows were last read, as `Date.now()` counts. */
  readAt = 0;
  /** The first one that was made, before anything was spent. */
  estimate?: { texts: number; model_tokens: number };
  /** Why the model last left a text undecided, if that is known. */
  problem?: string;
  /** The provider's last failure. */
  failure?: GateError;
  /** The result for a caller who cannot wait any longer. */
  running?: () => Promise<object>;
  readonly #judged = new Map<number, number>();
  readonly #undecided = new Map<number, Set<string>>();
  readonly #sent = new Set<string>();
  #characters = 0;
  #calls = 0;
  #tokens = 0;
  #outputTokens = 0;

  judged(operator: number): number {
    return this.#judged.get(operator) ?? 0;
  }

  get hasJudged(): boolean {
    return this.#judged.size > 0;
  }

  noteJudged(operator: number): void {
    this.#judged.set(operator, this.judged(operator) + 1);
    this.progress.total = Math.max(this.progress.total, ++this.progress.done);
  }

  /** By key. These are not asked again in this job. */
  undecided(operator: number): Set<string> {
    const keys = this.#undecided.get(operator) ?? new Set();
    this.#undecided.set(operator, keys);
    return keys;
  }

  noteSent({ key, text = "" }: TextEntry): void {
    if (!this.#sent.has(key)) this.#characters += text.length;
    this.#sent.add(key);
  }

  get sent(): { rows: number; characters: number } {
    return { rows: this.#sent.size, characters: this.#characters };
  }

  get usage(): { calls: number; input_tokens: number; output_tokens: number } {
    return { calls: this.#calls, input_tokens: this.#tokens - this.#outputTokens, output_tokens: this.#outputTokens };
  }

  /** Counts every call that `meter` pays for. */
  counting(meter: Meter): Meter {
    return {
      spend: (estimate, call) =>
        meter.spend(estimate, async () => {
          this.#calls++;
          const result = await call();
          this.#tokens += result.tokens;
          return result;
        }),
    };
  }

  /** Tells the output among those tokens. */
  countingOutput(chat: Chat): Chat {
    return {
      ...chat,
      ask: async (request) => {
        const reply = await chat.ask(request);
        this.#outputTokens += reply.outputTokens;
        return reply;
      },
    };
  }
}
