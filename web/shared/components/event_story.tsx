// All that is known of one event: what it held, where it went, and how each attempt ended.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { api, path } from "../api";
import { now } from "../clock";
import { formatLatency } from "../format";
import { memberText } from "../json";
import { REFRESH_MS, useLoad } from "../load";
import type { Attempt, Delivery, PublishedEvent } from "../models";
import { ActionButton } from "./button";
import { JsonView } from "./code";
import {
  AttemptBadge,
  AttemptDetail,
  DeliveryBadge,
  describeNumber,
  isUnfinished,
  Outlook,
} from "./delivery";
import { Icon } from "./icon";
import { Card } from "./shell";
import { Async, Empty } from "./states";
import { Pager, usePages } from "./table";
import { Facts, Id, Time } from "./values";

const SOON_MS = 700;

export interface FullEvent extends PublishedEvent {
  /** Its data, byte for byte. */
  payload: string;
}

export interface FullDelivery extends Delivery {
  attempts: number;
  last_attempt: Attempt | null;
}

/** With the API key, `tenantId` tells apart tenants that share an event id. */
export async function loadEvent(id: string, tenantId?: string): Promise<FullEvent> {
  const text = await api.getText(path`/events/${id}`, { tenant_id: tenantId });
  return { ...JSON.parse(text), payload: memberText(text, "data") ?? "" };
}

function isImminent(delivery: Delivery): boolean {
  const next = delivery.next_attempt_at;
  return isUnfinished(delivery) && next !== null && Date.parse(next) < now() + REFRESH_MS;
}

/** Follows them closely while an attempt is about to be made. */
export function useDeliveries(eventId: string, tenant_id: string) {
  type Reply = { deliveries: FullDelivery[] };
  return useLoad(
    async () =>
      (await api.get<Reply>(path`/events/${eventId}/deliveries`, { tenant_id })).deliveries,
    [eventId, tenant_id],
    (deliveries) => (deliveries.some(isImminent) ? SOON_MS : REFRESH_MS),
  );
}

export function RetryButton({
  of,
}: {
  of: Pick<Attempt, "event_id" | "destination_id" | "tenant_id">;
}) {
  const { event_id, destination_id, tenant_id } = of;
  return (
    <ActionButton
      icon="retry"
      action={() => api.post("/retry", { event_id, destination_id, tenant_id })}
      done="The event is being sent again."
    >
      Retry
    </ActionButton>
  );
}

function AttemptRow({ attempt, isLatest }: { attempt: Attempt; isLatest: boolean }) {
  const [isOpen, setOpen] = useState(isLatest);
  return (
    <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name="forward" />
        <AttemptBadge of={attempt} />
        <span class="grow">{describeNumber(attempt)}</span>
        <span class="muted wide">{formatLatency(attempt.latency_ms)}</span>
        <span class="muted">
          <Time at={attempt.time} isRelative />
        </span>
      </summary>
      {isOpen && <AttemptDetail attempt={attempt} />}
    </details>
  );
}

function Attempts({ last }: { last: Attempt }) {
  const { tenant_id, event_id, destination_id } = last;
  const pages = usePages<Attempt>("/attempts", {
    tenant_id,
    event_id,
    destination_id,
    "time[lte]": last.time, // So that a new attempt is a new query.
  });
  return (
    <div class="attempts">
      <Async of={pages}>
        {({ models }) =>
          models.map((attempt) => (
            <AttemptRow key={attempt.id} attempt={attempt} isLatest={attempt.id === last.id} />
          ))
        }
      </Async>
      <Pager of={pages} />
    </div>
  );
}

interface StoryProps {
  event: FullEvent;
  /** How to name a destination, perhaps with a link. */
  destinationOf: (id: string) => ComponentChildren;
}

function DeliveryCard({ event, destinationOf, delivery }: StoryProps & { delivery: FullDelivery }) {
  const { destination_id, last_attempt, state, reason } = delivery;
  const canRetry = state !== "scheduled" && state !== "queued" && reason !== "destination_deleted";
  return (
    <article class="card delivery">
      <header>
        <DeliveryBadge of={delivery} />
        <h2 class="grow">{destinationOf(destination_id)}</h2>
        {canRetry && (
          <RetryButton of={{ event_id: event.id, tenant_id: event.tenant_id, destination_id }} />
        )}
      </header>
      <p class="outlook">
        <Outlook of={delivery} />
      </p>
      {last_attempt && <Attempts last={last_attempt} />}
    </article>
  );
}

export function EventStory(props: StoryProps) {
  const { event } = props;
  const deliveries = useDeliveries(event.id, event.tenant_id);
  return (
    <div class="columns">
      <div class="stack">
        <Card title="Event">
          <Facts
            of={[
              ["Id", <Id key="id" value={event.id} what="event id" />],
              ["Topic", event.topic],
              ["Time", <Time key="time" at={event.time} />],
              ["Scheduled for", event.deliver_at && <Time at={event.deliver_at} />],
              ["Ordering key", event.ordering_key],
              ["Retries", event.eligible_for_retry ? "" : "Only by hand"],
            ]}
          />
          <h3>Payload</h3>
          <JsonView what="payload" text={event.payload} />
          {event.metadata && <h3>Metadata</h3>}
          {event.metadata && <Facts of={Object.entries(event.metadata)} />}
        </Card>
      </div>
      <section class="stack" aria-label="Deliveries">
        <Async of={deliveries}>
          {(all) =>
            all.length ? (
              all.map((one) => <DeliveryCard key={one.destination_id} {...props} delivery={one} />)
            ) : (
              <Card>
                <Empty title="Not sent anywhere">No destination matched this event.</Empty>
              </Card>
            )
          }
        </Async>
      </section>
    </div>
  );
}
