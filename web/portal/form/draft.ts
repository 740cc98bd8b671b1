// A destination as its form holds it, and the request that a form's changes add up to.
import { config } from "../../shared/config";
import { isJson, joinPieces, layOut } from "../../shared/json";
import type { Destination } from "../../shared/models";
import type { DestinationType, FieldSchema } from "../account";

export interface EditableDestination extends Destination {
  /** JSON, as text so that its numbers keep their digits. Empty if there is none. */
  filter: string;
}

export interface FormField extends FieldSchema {
  section: "config" | "credentials";
  /** Such as "config.url", which is how the API's errors name it. */
  path: string;
}

export type Header = [name: string, value: string];

/** By path. Besides the type's fields there are "name", "topics" and "filter". */
export type Draft = Record<string, string | Header[] | string[]>;
export type Problems = Record<string, string>;

export function fieldsOf(type: DestinationType): FormField[] {
  const within = (section: FormField["section"], fields: FieldSchema[]) =>
    fields.map((field) => ({ ...field, section, path: `${section}.${field.key}` }));
  return [
    ...within("config", type.config_fields),
    ...within("credentials", type.credential_fields),
  ].filter(({ key }) => key !== "custom_headers" || config.portal.offersHeaders);
}

function startingValue(field: FormField, saved?: Destination): string | Header[] {
  const text = (saved ? saved[field.section][field.key] : field.default) ?? "";
  if (field.type === "key_value_map") return Object.entries<string>(JSON.parse(text || "{}"));
  return field.type === "checkbox" ? String(text === "true" || text === "on") : text;
}

export function draftOf(fields: FormField[], saved?: EditableDestination): Draft {
  return {
    ...Object.fromEntries(fields.map((field) => [field.path, startingValue(field, saved)])),
    name: saved?.metadata?.name ?? "",
    topics: saved?.topics ?? ["*"],
    filter: joinPieces(layOut(saved?.filter ?? "")),
  };
}

function filledIn(headers: Header[]): Header[] {
  return headers
    .map(([name, value]): Header => [name.trim(), value.trim()])
    .filter(([name, value]) => name || value);
}

/** What the server would not be able to say, or would have to be sent nonsense to say. */
export function checkDraft(fields: FormField[], draft: Draft): Problems {
  const problems: Problems = {};
  for (const { path, label, required, type } of fields) {
    const value = draft[path];
    if (required && value === "") problems[path] = `${label} is required.`;
    if (type !== "key_value_map") continue;
    const names = filledIn(value as Header[]).map(([name]) => name.toLowerCase());
    if (new Set(names).size < names.length) problems[path] = "Two of these have the same name.";
  }
  if (!draft.topics?.length) problems.topics = "Choose at least one topic.";
  const filter = String(draft.filter).trim();
  if (filter && !(isJson(filter) && filter.startsWith("{"))) {
    problems.filter = "The filter must be a JSON object. Check its quotes, commas and braces.";
  }
  return problems;
}

/** The server merges headers by name, so one that has gone has to be named. */
function headerChanges(now: Header[], before: Header[]): Record<string, string | null> {
  const kept = filledIn(now);
  const gone = before.filter(([old]) => !kept.some(([n]) => n.toLowerCase() === old.toLowerCase()));
  return Object.fromEntries([...gone.map(([name]) => [name, null]), ...kept]);
}

function valueToSend(field: FormField, draft: Draft, saved?: Draft): unknown {
  const value = draft[field.path] ?? "";
  if (typeof value !== "string") {
    const changes = headerChanges(value as Header[], (saved?.[field.path] ?? []) as Header[]);
    return Object.keys(changes).length ? changes : undefined;
  }
  // A password may end with a space. Anything else that does was pasted with it.
  const text = field.key === "password" ? value : value.trim();
  return text || (saved ? null : undefined);
}

/** Given what is saved, only what differs from it is sent, so that nothing else is overwritten. */
export function bodyOf(type: DestinationType, draft: Draft, saved?: Draft): string {
  const differs = (path: string) => JSON.stringify(draft[path]) !== JSON.stringify(saved?.[path]);
  const sections: Record<string, Record<string, unknown>> = {};
  for (const field of fieldsOf(type).filter(({ path }) => differs(path))) {
    sections[field.section] = {
      ...sections[field.section],
      [field.key]: valueToSend(field, draft, saved),
    };
  }
  const name = String(draft.name).trim();
  const metadata: Record<string, string | null> = { name: name || null };
  const body = JSON.stringify({
    type: type.type,
    ...sections,
    topics: differs("topics") ? draft.topics : undefined,
    metadata: (saved ? differs("name") : name) ? metadata : undefined,
  });
  const filter = String(draft.filter).trim() || "null";
  return differs("filter") ? `${body.slice(0, -1)},"filter":${filter}}` : body;
}
