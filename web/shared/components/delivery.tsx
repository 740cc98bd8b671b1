// Deliveries and their attempts, in plain words.
import { api, path } from "../api";
import { formatLatency, sentence } from "../format";
import { memberText } from "../json";
import { useLoad } from "../load";
import type { Attempt, Delivery, DeliveryState } from "../models";
import { JsonView } from "./code";
import { Async, Notice, type Tone } from "./states";
import { Badge, Facts, Id, Time } from "./values";

const STATES: Record<DeliveryState, [label: string, tone: Tone]> = {
  queued: ["Queued", "info"],
  scheduled: ["Scheduled", "info"],
  retrying: ["Retrying", "warn"],
  delivered: ["Delivered", "good"],
  failed: ["Failed", "bad"],
  skipped: ["Skipped", "neutral"],
  cancelled: ["Cancelled", "neutral"],
};

const HELD_FOR: Record<string, string> = {
  paused: "Held until deliveries are resumed.",
  import_not_finalized: "Held until a migration is complete.",
  rate_limit: "Held by the destination’s rate limit.",
  max_concurrency: "Held until the destination has finished with earlier requests.",
  circuit_open: "Held until the destination can be reached again.",
  earlier_event_with_same_ordering_key: "Held behind an earlier event with its ordering key.",
};

const REASONS: Record<string, string> = {
  ...HELD_FOR,
  in_progress: "Being sent now.",
  backlog: "Due, and waiting its turn.",
  no_retry_left: "It will not be retried automatically.",
  destination_gone: "The destination answered 410 Gone, and so was disabled.",
  parked_too_long: "The destination could not be reached for too long.",
  destination_disabled: "Not sent, because the destination was disabled.",
  destination_deleted: "Not sent, because the destination was deleted.",
  never_attempted: "It had not been sent when the log was moved here.",
  cancelled: "Cancelled before it was delivered.",
};

export function isUnfinished({ state }: Delivery): boolean {
  return state === "queued" || state === "scheduled" || state === "retrying";
}

export function describeState({ state, reason }: Delivery): [label: string, tone: Tone] {
  return reason && reason in HELD_FOR ? ["Held", "info"] : STATES[state];
}

export function DeliveryBadge({ of, count }: { of: Delivery; count?: number }) {
  const [label, tone] = describeState(of);
  return <Badge tone={tone}>{count ? `${count} ${label.toLowerCase()}` : label}</Badge>;
}

/** Why it stands where it does, and what comes next. Nothing for one that was delivered. */
export function Outlook({ of: { state, reason, next_attempt_at: next } }: { of: Delivery }) {
  if (reason) return <>{REASONS[reason] ?? sentence(reason.replaceAll("_", " "))}</>;
  if (!next) return null;
  return (
    <>
      {state === "retrying" ? "Next retry " : "Will be sent "}
      <Time at={next} isRelative /> (<Time at={next} isShort />
      ).
    </>
  );
}

export function AttemptBadge({ of: { status, code } }: { of: Attempt }) {
  const word = status === "success" ? "OK" : "Failed";
  const isHttp = /^\d+$/.test(code ?? "");
  return (
    <Badge tone={status === "success" ? "good" : "bad"}>{isHttp ? `${code} ${word}` : word}</Badge>
  );
}

export function describeNumber({ attempt_number, manual }: Attempt): string {
  return `Attempt ${attempt_number}${manual ? ", manual" : ""}`;
}

/** A webhook's is its body. Other types have only a few fields. */
async function loadResponse({ id, tenant_id }: Attempt): Promise<string> {
  const text = await api.getText(path`/attempts/${id}`, { tenant_id, include: "response_data" });
  const body = (JSON.parse(text) as Attempt).response_data?.body;
  return typeof body === "string" ? body : (memberText(text, "response_data") ?? "");
}

/** How one attempt went, with what the destination answered. */
export function AttemptDetail({ attempt }: { attempt: Attempt }) {
  const response = useLoad(() => loadResponse(attempt), [attempt.id]);
  return (
    <div class="stack">
      {attempt.cause && <Notice tone="bad">{sentence(attempt.cause)}</Notice>}
      <Facts
        of={[
          ["Attempt id", <Id key="id" value={attempt.id} what="attempt id" />],
          ["Time", <Time key="time" at={attempt.time} />],
          ["Result", attempt.code && <code>{attempt.code}</code>],
          ["Took", formatLatency(attempt.latency_ms)],
        ]}
      />
      <h3>Response</h3>
      <Async of={response}>
        {(text) =>
          text ? <JsonView what="response" text={text} /> : <p class="muted">No body.</p>
        }
      </Async>
    </div>
  );
}
