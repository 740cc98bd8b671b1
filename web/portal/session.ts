// The tenant's token: how it arrives, where it is kept, and what happens without one.
import { authenticate } from "../shared/api";
import { config } from "../shared/config";
import { changeQuery } from "../shared/router";
import { Signal } from "../shared/signal";
import { slot } from "../shared/storage";

// Being sent away twice within this time means that the new token is no good either.
const LOOP_MS = 10_000;

const token = slot("sessionStorage", "postern.token");
const sentAwayAt = slot("sessionStorage", "postern.sent-away-at");

/** The page of the operator's that gives out a new link, if there is one. */
export const renewalUrl = config.portal.refreshUrl || config.portal.refererUrl;

/** Undefined once there is no token that the server takes. */
export const tenantId = new Signal<string | undefined>(undefined);

function subjectOf(jwt: string): string | undefined {
  try {
    const claims = (jwt.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/");
    const bytes = Uint8Array.from(atob(claims), (byte) => byte.charCodeAt(0));
    const { sub } = JSON.parse(new TextDecoder().decode(bytes));
    return typeof sub === "string" ? sub : undefined;
  } catch {
    return undefined;
  }
}

export function endSession(): void {
  token.set(null);
  tenantId.set(undefined);
  if (renewalUrl && Date.now() - Number(sentAwayAt.get()) > LOOP_MS) {
    sentAwayAt.set(String(Date.now()));
    location.replace(renewalUrl);
  }
}

/** Takes the token out of the address, so that it is not bookmarked or passed on. */
export function startSession(link: URLSearchParams): void {
  if (link.has("token")) token.set(link.get("token"));
  changeQuery({ token: undefined, theme: undefined });

  const bearer = token.get() ?? "";
  authenticate(bearer, endSession);
  tenantId.set(subjectOf(bearer));
  if (!tenantId.value) endSession();
}
