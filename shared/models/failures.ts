import { type ErrorCode, GateError } from "../core/errors.ts";
import { MAIN_PROVIDER, type ProviderSettings } from "../core/settings.ts";

/** Why a model call failed, as far as that decides what to do next. */
export type ProviderFault =
  /** The account has no credit, or has reached a spending limit. */
  | "billing"
  | "key"
  /** No such model at that address. */
  | "model"
  /** A rate limit. */
  | "busy"
  | "too_long"
  | "filtered"
  /** The model does not take one of the options that we chose for it. */
  | "option"
  | "rejected"
  | "down"
  | "nonsense"
  | "loading"
  | "timeout";

export class ProviderError extends GateError {
  readonly fault: ProviderFault;

  constructor(fault: ProviderFault, message: string, retryAfter?: number, code: ErrorCode = "unavailable") {
    super(code, message, retryAfter === undefined ? {} : { retry_after: retryAfter });
    this.fault = fault;
  }
}

export function isFault(error: unknown, ...faults: ProviderFault[]): error is ProviderError {
  return error instanceof ProviderError && faults.includes(error.fault);
}

/** Further calls would fail too: until the operator acts, or the rate limit ends. */
export function stopsAllCalls(error: unknown): error is ProviderError {
  return isFault(error, "billing", "key", "model", "busy");
}

export function unusableReply({ provider }: CalledModel): ProviderError {
  const { baseUrl } = provider.settings ?? MAIN_PROVIDER;
  const message = `The model provider's reply made no sense. If that lasts, ask the operator to check ${baseUrl}.`;
  return new ProviderError("nonsense", message, RETRY_AFTER_SECONDS);
}

/** The model that was called, and the settings that name it and its provider. */
export interface CalledModel {
  name: string;
  setting: "ASKGATE_CHAT_MODEL" | "ASKGATE_EMBED_MODEL";
  provider: { settings?: ProviderSettings };
}

/** An HTTP error. Without a status, nothing answered. */
export interface ProviderRefusal {
  status?: number;
  code?: unknown;
  type?: unknown;
  param?: unknown;
  message?: unknown;
  retryAfterMs?: number;
}

const RETRY_AFTER_SECONDS = 5;
const BILLING = /insufficient_quota|credit_balance_exhausted|(usage|spend)_limit_exceeded|billing_/;
const TOO_LONG =
  /too (large|long)|context[ _](length|size|window)|maximum (input|context|number of tokens)|max.* tokens per request/i;
/** Gemini says this with a 400. */
const BAD_KEY = /API key (not valid|expired)|pass a valid API key/i;
const WORKERS_AI = { dailyAllocationUsed: 3036, noSuchModel: 5007 };
const OPTION = /max_(completion_)?tokens|reasoning_effort|temperature/;

/** The provider's own words are only matched, never passed on: they may quote a key or the text that was sent. */
export function explainRefusal(refusal: ProviderRefusal, model: CalledModel): ProviderError {
  const { status, code, type, param, message, retryAfterMs } = refusal;
  const retryAfter = retryAfterMs === undefined ? RETRY_AFTER_SECONDS : Math.max(1, Math.ceil(retryAfterMs / 1000));
  const { baseUrl, apiKey } = model.provider.settings ?? MAIN_PROVIDER;
  const kind = `${type} ${code}`;

  if (status === undefined) {
    const advice = `If that lasts, ask the operator to check ${baseUrl}.`;
    return new ProviderError("down", `The model provider cannot be reached. ${advice}`, retryAfter);
  }
  // These two codes are the local provider's, whose messages are written for callers.
  if (code === "model_loading" && typeof message === "string") return new ProviderError("loading", message);
  if (code === "model_unavailable" && typeof message === "string") {
    return new ProviderError("model", message, undefined, "disabled");
  }
  if (status === 402 || code === WORKERS_AI.dailyAllocationUsed || BILLING.test(kind)) {
    const cause = "The model provider's account is out of credit, or has reached its spending limit.";
    return new ProviderError("billing", `${cause} Ask the operator to check its billing.`);
  }
  if (status === 404 || code === "model_not_found" || code === WORKERS_AI.noSuchModel) {
    const cause = `The model provider has no model "${model.name}" for this key.`;
    return new ProviderError("model", `${cause} Ask the operator to check ${model.setting} and ${baseUrl}.`);
  }
  if (status === 401 || status === 403 || (status === 400 && BAD_KEY.test(`${message}`))) {
    const cause = `The model provider refused the key (status ${status}).`;
    return new ProviderError("key", `${cause} Ask the operator to check ${apiKey}.`);
  }
  if (status === 429) {
    return new ProviderError("busy", `The model provider is limiting calls. Try again in ${retryAfter} s.`, retryAfter);
  }
  // By its words and not its status, since llama.cpp says this with a 500.
  if (status === 413 || TOO_LONG.test(`${kind} ${message}`)) {
    return new ProviderError("too_long", "The text is longer than the model can read. Send less.");
  }
  if (code === "content_filter")
    return new ProviderError("filtered", "The provider's content filter refused the text.");

  const answered = `The model provider answered with status ${status}.`;
  if (status >= 500 || status === 408 || status === 409) {
    return new ProviderError("down", `${answered} Try again shortly.`, retryAfter);
  }
  const advice = `If that lasts, ask the operator to check ${model.setting}.`;
  return new ProviderError(OPTION.test(`${param} ${message}`) ? "option" : "rejected", `${answered} ${advice}`);
}
