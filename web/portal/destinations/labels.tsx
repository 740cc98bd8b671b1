// How a destination is named and summed up, wherever it appears.
import { path } from "../../shared/api";
import type { Tone } from "../../shared/components/states";
import { Badge } from "../../shared/components/values";
import { plural } from "../../shared/format";
import type { Destination } from "../../shared/models";
import { Link } from "../../shared/router";
import { type DestinationType, useAccount } from "../account";

export const pageOf = (id: string): string => path`/destinations/${id}`;

export function nameOf({ metadata, target, id }: Destination): string {
  return metadata?.name || target || id;
}

export function useType(name: string | null): DestinationType | undefined {
  return useAccount().types.find(({ type }) => type === name);
}

export function describeTopics(topics: string[]): string {
  if (topics.includes("*")) return "All topics";
  return topics.length === 1 ? String(topics[0]) : plural(topics.length, "topic");
}

/** As an image, an operator's own SVG can run nothing. A mask lets it take the text's colour. */
export function TypeIcon({ type }: { type?: DestinationType }) {
  const svg = type?.icon ?? "";
  const image = `url("data:image/svg+xml,${encodeURIComponent(svg)}")`;
  return (
    <span class="type-icon" aria-hidden="true">
      <span class={svg.includes("currentColor") ? "masked" : ""} style={{ "--image": image }} />
    </span>
  );
}

function statusOf({ disabled_at, health }: Destination): [label: string, tone: Tone] {
  if (disabled_at) return ["Disabled", "neutral"];
  if (health?.paused) return ["Paused", "warn"];
  if (health?.circuit_breaker === "open") return ["Unreachable", "bad"];
  if (health?.consecutive_failures) return ["Failing", "bad"];
  return health?.last_success_at ? ["Healthy", "good"] : ["Ready", "info"];
}

export function StatusBadge({ of }: { of: Destination }) {
  const [label, tone] = statusOf(of);
  return <Badge tone={tone}>{label}</Badge>;
}

/** The log outlives a destination, and then has only its id. */
export function DestinationName({ id, isLink }: { id: string; isLink?: boolean }) {
  const destination = useAccount().destinations.find((one) => one.id === id);
  if (!destination) return <span class="muted">{id} (deleted)</span>;
  return isLink ? <Link to={pageOf(id)}>{nameOf(destination)}</Link> : nameOf(destination);
}
