// Small ways to show a value.
import type { ComponentChildren } from "preact";
import { formatRelative, formatShortTime, formatTime } from "../format";
import { CopyButton } from "./button";
import type { Tone } from "./states";

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

interface TimeProps {
  at: string;
  isRelative?: boolean;
  /** For a column of them. */
  isShort?: boolean;
}

export function Time({ at, isRelative, isShort }: TimeProps) {
  const absolute = isShort ? formatShortTime : formatTime;
  return (
    <time dateTime={at} title={at}>
      {isRelative ? formatRelative(at) : absolute(at)}
    </time>
  );
}

export function Id({ value, what = "id" }: { value: string; what?: string }) {
  return (
    <span class="id">
      <code>{value}</code>
      <CopyButton text={value} what={what} />
    </span>
  );
}

/** Those with no value are left out. */
export function Facts({ of }: { of: [name: string, value: ComponentChildren][] }) {
  return (
    <dl class="facts">
      {of
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

interface StatProps {
  label: string;
  value: ComponentChildren;
  tone?: Tone;
  note?: ComponentChildren;
}

/** Goes in a <dl class="stats">. */
export function Stat({ label, value, tone, note }: StatProps) {
  return (
    <div class={tone}>
      <dt>{label}</dt>
      <dd class="figure">{value}</dd>
      {note && <dd class="muted">{note}</dd>}
    </div>
  );
}
