// Puts each of the API's complaints beside the field that it is about.
import { ApiError } from "../../shared/api";
import { sentence } from "../../shared/format";
import type { FormField, Problems } from "./draft";

/** The path of whatever is about no field. */
export const ELSEWHERE = "";

const PLAINER: Record<string, string> = {
  "failed pattern validation": "is not in the expected format",
  "failed maxlength validation": "is too long",
  "failed invalid validation": "is not valid",
  "is forbidden": "is not allowed",
};

const COMMON_FIELDS = [
  { path: "filter", label: "The filter" },
  { path: "topics", label: "The list of topics" },
  { path: "metadata", label: "The name" },
];

function place(complaint: string, fields: FormField[]): [path: string, text: string] | undefined {
  if (complaint.endsWith("invalid topics")) return ["topics", "some of these are not known topics"];
  const [, subject = "", rest = ""] = complaint.match(/^(\S+) (.*)/s) ?? [];
  const field = [...fields, ...COMMON_FIELDS].find(
    ({ path }) => subject === path || subject.startsWith(`${path}.`),
  );
  if (!field) return undefined;
  const problem = PLAINER[rest] ?? rest;
  if (field.path === "metadata") return ["name", `${field.label} ${problem}`];
  const part = subject.slice(field.path.length + 1);
  return [field.path, `${part ? `“${part}”` : field.label} ${problem}`];
}

export function problemsOf(error: Error, fields: FormField[]): Problems {
  const details = error instanceof ApiError ? error.details : [];
  const problems: Problems = {};
  let path = ELSEWHERE;
  for (const complaint of details.length ? details : [error.message]) {
    // One that names no field explains the one before it.
    const [placed, text] = place(complaint, fields) ?? [path, complaint];
    path = placed;
    problems[path] = `${problems[path] ?? ""} ${sentence(text)}`.trim();
  }
  return problems;
}
