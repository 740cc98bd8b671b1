// Code that verifies what this server really sends, with nothing but a standard library.
import { config, type Signature } from "../../shared/config";
import type { Destination } from "../../shared/models";

export type Language = "node" | "python";
type Snippets = Record<Language, string>;

export const LANGUAGES: { value: Language; label: string }[] = [
  { value: "node", label: "Node.js" },
  { value: "python", label: "Python" },
];

const BASE64_SECRET = /^(whsec_)?([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}(==|[A-Za-z0-9+/]=))?$/;

function standard(prefix: string): Snippets {
  const [id, timestamp, signature] = ["id", "timestamp", "signature"].map((name) =>
    JSON.stringify(prefix.toLowerCase() + name),
  );
  return {
    node: `import { createHmac, timingSafeEqual } from "node:crypto";

export function verify(secret, headers, rawBody) {
  const id = headers[${id}];
  const timestamp = headers[${timestamp}];
  // An old request may be a replay.
  if (!(Math.abs(Date.now() / 1000 - timestamp) < 300)) return false;

  const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64");
  const mac = createHmac("sha256", key).update(\`\${id}.\${timestamp}.\`).update(rawBody);
  const expected = Buffer.from(\`v1,\${mac.digest("base64")}\`);
  return (headers[${signature}] ?? "")
    .split(" ")
    .map((text) => Buffer.from(text))
    .some((given) => given.length === expected.length && timingSafeEqual(given, expected));
}`,
    python: `import base64, hmac, time

def verify(secret: str, headers, raw_body: bytes) -> bool:
    event_id = headers.get(${id}, "")
    timestamp = headers.get(${timestamp}, "")
    # An old request may be a replay.
    if not timestamp.isdecimal() or abs(time.time() - int(timestamp)) > 300:
        return False

    key = base64.b64decode(secret.removeprefix("whsec_"))
    mac = hmac.digest(key, f"{event_id}.{timestamp}.".encode() + raw_body, "sha256")
    expected = b"v1," + base64.b64encode(mac)
    given = headers.get(${signature}, "").encode().split()
    return any(hmac.compare_digest(one, expected) for one in given)`,
  };
}

function isPlain({ contentTemplate, headerTemplate, secretEncoding }: Signature): boolean {
  return (
    contentTemplate === "{{.Body}}" &&
    headerTemplate === 'v0={{.Signatures | join ","}}' &&
    secretEncoding === "raw"
  );
}

function plain({ header, hash, encoding }: Signature): Snippets {
  const name = JSON.stringify(header.toLowerCase());
  return {
    node: `import { createHmac, timingSafeEqual } from "node:crypto";

export function verify(secret, headers, rawBody) {
  const expected = Buffer.from(createHmac("${hash}", secret).update(rawBody).digest("${encoding}"));
  return (headers[${name}] ?? "")
    .replace(/^v0=/, "")
    .split(",")
    .map((text) => Buffer.from(text))
    .some((given) => given.length === expected.length && timingSafeEqual(given, expected));
}`,
    python: `import ${encoding === "hex" ? "" : "base64, "}hmac

def verify(secret: str, headers, raw_body: bytes) -> bool:
    mac = hmac.digest(secret.encode(), raw_body, "${hash}")
    expected = ${encoding === "hex" ? "mac.hex().encode()" : "base64.b64encode(mac)"}
    given = headers.get(${name}, "").removeprefix("v0=").encode().split(b",")
    return any(hmac.compare_digest(one, expected) for one in given)`,
  };
}

/** Beside the server's own signature, the standard one is left out where it would not work. */
function getsStandardHeaders({ config: settings, credentials }: Destination): boolean {
  const customHeaders = `${settings.custom_headers}${credentials.custom_headers}`;
  const isOverridden = /"webhook-(id|timestamp|signature)":/i.test(customHeaders);
  return BASE64_SECRET.test(credentials.secret ?? "") && !isOverridden;
}

/** Undefined if the operator's templates call for other code. */
export function snippetsFor(destination: Destination): Snippets | undefined {
  const { standardPrefix, own } = config.signing;
  if (standardPrefix !== undefined && (!own || getsStandardHeaders(destination))) {
    return standard(standardPrefix);
  }
  return own && isPlain(own) ? plain(own) : undefined;
}
