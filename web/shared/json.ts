// JSON handled as text. JSON.parse would round big numbers, reorder keys and drop repeated ones.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]:,]|[^\s"{}[\]:,]+/g;
// Past this depth lines are indented no further, or the result would grow with its square.
const DEEPEST_INDENT = 24;

export interface Piece {
  kind: "key" | "string" | "number" | "word" | "plain";
  text: string;
}

const opens = (token?: string) => token === "{" || token === "[";
const closes = (token?: string) => token === "}" || token === "]";

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** The text of the value at `keys`, exactly as the valid JSON object has it. */
export function memberText(json: string, ...keys: string[]): string | undefined {
  const [key, ...deeper] = keys;
  if (key === undefined) return json;
  const quoted = JSON.stringify(key);
  let depth = 0;
  let previous = "";
  let start: number | undefined;
  for (const { 0: token, index } of json.matchAll(TOKEN)) {
    if (depth === 1 && start !== undefined && (token === "," || token === "}")) {
      return memberText(json.slice(start, index).trim(), ...deeper);
    }
    if (depth === 1 && token === ":" && previous === quoted) start = index + 1;
    depth += Number(opens(token)) - Number(closes(token));
    previous = token;
  }
  return undefined;
}

function kindOf(token: string, next?: string): Piece["kind"] {
  if (token.startsWith('"')) return next === ":" ? "key" : "string";
  if (/^[-\d]/.test(token)) return "number";
  return /^[a-z]/.test(token) ? "word" : "plain";
}

/** Lays out valid JSON. Only the space between its tokens changes. */
export function layOut(json: string): Piece[] {
  const tokens = json.match(TOKEN) ?? [];
  let depth = 0;
  return tokens.map((token, i) => {
    const next = tokens[i + 1];
    const lineBreak = () => `\n${"  ".repeat(Math.min(depth, DEEPEST_INDENT))}`;
    let text = token === ":" ? ": " : token;
    if (opens(token)) depth++;
    if (token === "," || (opens(token) && !closes(next))) text += lineBreak();
    if (closes(token)) depth--;
    if (closes(token) && !opens(tokens[i - 1])) text = lineBreak() + token;
    return { kind: kindOf(token, next), text };
  });
}

export function joinPieces(pieces: Piece[]): string {
  return pieces.map((piece) => piece.text).join("");
}
