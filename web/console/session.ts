// The API key. It is kept for this tab alone, and goes nowhere but into requests' headers.
import { ApiError, authenticate } from "../shared/api";
import { Signal } from "../shared/signal";
import { slot } from "../shared/storage";
import { loadNodes } from "./system";

/** "open" is a server that wants no key; "refused", one that would not take the key we had. */
type Session = "unknown" | "open" | "signed in" | "signed out" | "refused";

export const session = new Signal<Session>("unknown");

const savedKey = slot("sessionStorage", "postern.key");

/** A header is bytes, and the server has the key in UTF-8. */
const asHeader = (key: string): string => String.fromCharCode(...new TextEncoder().encode(key));

function end(state: Session): void {
  savedKey.set(null);
  authenticate("", () => {});
  session.set(state);
}

function begin(key: string): void {
  savedKey.set(key);
  authenticate(asHeader(key), () => end("refused"));
  session.set("signed in");
}

/** No page is shown before the first answer, which also tells the server's time. */
function resume(key: string): void {
  const isRefusal = (error: unknown) => error instanceof ApiError && error.status === 401;
  check(key).then(
    () => begin(key),
    (error) => (isRefusal(error) ? end("refused") : begin(key)),
  );
}

export const signOut = (): void => end("signed out");

/** Asks for something that only the operator may have, and that needs no working store. */
async function check(key: string): Promise<void> {
  authenticate(asHeader(key), () => {});
  await loadNodes();
}

export async function signIn(key: string): Promise<void> {
  try {
    await check(key);
  } catch (error) {
    const status = error instanceof ApiError && error.status;
    if (status === 401) throw new Error("that is not this server’s API key");
    if (status === 403) throw new Error("that is a tenant’s token, and not the API key");
    throw error;
  }
  begin(key);
}

/** A link carries it in the fragment, which a browser sends to no server. */
function takeKeyFromLink(): string | null {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key !== null) history.replaceState(null, "", location.pathname + location.search);
  return key;
}

export function startSession(): void {
  addEventListener("hashchange", () => {
    const key = takeKeyFromLink();
    if (key) resume(key);
  });
  const key = takeKeyFromLink() || savedKey.get();
  if (key) resume(key);
  else check("").then(() => session.set("open"), signOut);
}
