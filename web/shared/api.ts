import { learnTime } from "./clock";
import { config } from "./config";

const DEADLINE_MS = 30_000;

/** A list repeats its name. Whatever is undefined or empty is left out. */
export type Query = Record<string, string | number | boolean | string[] | undefined>;

export class ApiError extends Error {
  /** `status` is 0 when the server gave no answer. */
  constructor(
    readonly status: number,
    message: string,
    readonly details: string[] = [],
  ) {
    super(message);
  }
}

export const isNotFound = (error: unknown): boolean =>
  error instanceof ApiError && error.status === 404;

let credential = "";
let onRefused = (): void => {};

/** Sets the bearer token of every later call, and what to do when the server refuses it. */
export function authenticate(bearer: string, refused: () => void): void {
  credential = bearer;
  onRefused = refused;
}

/** A template tag that percent-encodes what it is given: path`/tenants/${id}`. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export function withQuery(target: string, query: Query = {}): string {
  const parameters = new URLSearchParams();
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) {
      if (value !== undefined && value !== "") parameters.append(name, String(value));
    }
  }
  const text = parameters.toString();
  return text ? `${target}?${text}` : target;
}

function readError(status: number, text: string): ApiError {
  try {
    const { message, data } = JSON.parse(text);
    return new ApiError(status, String(message), Array.isArray(data) ? data : []);
  } catch {
    return new ApiError(status, `the server answered with status ${status}`); // From a proxy.
  }
}

/** Gives the reply's text. A body that is a string is sent as it is. */
async function send(method: string, target: string, body?: object | string): Promise<string> {
  let response: Response;
  let text: string;
  try {
    const sentAt = Date.now();
    response = await fetch(`${config.prefix}/api/v1${target}`, {
      method,
      headers: { Authorization: `Bearer ${credential}`, "Content-Type": "application/json" },
      body: typeof body === "object" ? JSON.stringify(body) : body,
      cache: "no-store",
      signal: AbortSignal.timeout(DEADLINE_MS),
    });
    learnTime(response.headers.get("Date"), sentAt);
    text = await response.text();
  } catch {
    throw new ApiError(0, "the server could not be reached");
  }
  if (response.status === 401) onRefused();
  if (!response.ok) throw readError(response.status, text);
  return text;
}

const call =
  (method: string) =>
  async <T>(target: string, body?: object | string): Promise<T> =>
    JSON.parse(await send(method, target, body));

/** Targets are under /api/v1. Every call ends with its reply or an ApiError. */
export const api = {
  get: <T>(target: string, query?: Query) => call("GET")<T>(withQuery(target, query)),
  /** For a reply with a user's JSON in it: see memberText(). */
  getText: (target: string, query?: Query) => send("GET", withQuery(target, query)),
  post: call("POST"),
  put: call("PUT"),
  patch: call("PATCH"),
  delete: call("DELETE"),
};
