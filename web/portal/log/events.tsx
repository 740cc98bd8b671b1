import { path } from "../../shared/api";
import { DeliveryBadge, describeState, Outlook } from "../../shared/components/delivery";
import { EventStory, loadEvent } from "../../shared/components/event_story";
import { Search, Segmented } from "../../shared/components/form";
import { Card, Heading } from "../../shared/components/shell";
import { Async } from "../../shared/components/states";
import { type Column, Pager, type Pages, Table, usePages } from "../../shared/components/table";
import { Time } from "../../shared/components/values";
import { REFRESH_MS, useLoad } from "../../shared/load";
import type { Delivery, PublishedEvent } from "../../shared/models";
import { changeQuery } from "../../shared/router";
import { destinationTarget, useTenantId } from "../account";
import { DestinationName } from "../destinations/labels";
import {
  DestinationFilter,
  NothingFound,
  PeriodFilter,
  TopicFilter,
  useFilter,
  useTimeRange,
} from "./filters";
import { ReplayButton } from "./replay";

const STATES = [
  { value: "", label: "All" },
  { value: "pending", label: "Pending" },
  { value: "failed", label: "Failed" },
  { value: "skipped", label: "Skipped" },
  { value: "cancelled", label: "Cancelled" },
];

interface Row extends Pick<PublishedEvent, "id" | "topic" | "time"> {
  deliveries: Delivery[];
}

interface ListedDelivery extends Delivery {
  event: Pick<PublishedEvent, "id" | "topic" | "time">;
}

export const eventPageOf = (id: string): string => path`/events/${id}`;

/** One badge for each way that its deliveries stand, with a count if there are several. */
function Outcomes({ deliveries }: { deliveries: Delivery[] }) {
  const groups = new Map<string, [Delivery, number]>();
  for (const delivery of deliveries) {
    const [label] = describeState(delivery);
    groups.set(label, [delivery, (groups.get(label)?.[1] ?? 0) + 1]);
  }
  if (!groups.size) return <span class="muted">Not sent</span>;
  return (
    <span class="badges">
      {[...groups].map(([label, [delivery, count]]) => (
        <DeliveryBadge
          key={label}
          of={delivery}
          count={deliveries.length > 1 ? count : undefined}
        />
      ))}
    </span>
  );
}

function columnsFor(destinationId: string): Column<Row>[] {
  const shown = ({ deliveries }: Row) =>
    deliveries.filter((one) => !destinationId || one.destination_id === destinationId);
  const outlook: Column<Row> = {
    title: "Detail",
    class: "grow wide muted",
    cell: (row) => shown(row).map((one) => <Outlook key={one.destination_id} of={one} />),
  };
  const id: Column<Row> = {
    title: "Id",
    class: "grow wide muted",
    cell: ({ id }) => <code>{id}</code>,
  };
  return [
    { title: "Topic", class: "grow name", cell: ({ topic }) => topic || "(no topic)" },
    { title: "Status", cell: (row) => <Outcomes deliveries={shown(row)} /> },
    ...(destinationId ? [outlook] : []),
    id,
    { title: "Time", class: "number muted", cell: ({ time }) => <Time at={time} isShort /> },
  ];
}

interface ListProps<Model> {
  pages: Pages<Model>;
  destinationId: string;
  rowOf: (model: Model) => Row;
}

function EventTable<Model>({ pages, destinationId, rowOf }: ListProps<Model>) {
  return (
    <Card isFlush>
      <Async of={pages}>
        {({ models }) =>
          models.length ? (
            <Table
              label="Events"
              columns={columnsFor(destinationId)}
              rows={models.map(rowOf)}
              keyOf={({ id, time }) => `${time} ${id}`}
              linkOf={({ id }) => eventPageOf(id)}
            />
          ) : (
            <NothingFound what="events" hasMore={Boolean(pages.next)} />
          )
        }
      </Async>
      <Pager of={pages} />
    </Card>
  );
}

function AllEvents({ destinationId }: { destinationId: string }) {
  const filter = useFilter();
  const { query, extra } = useTimeRange();
  const id = filter("id");
  const pages = usePages<Row>(
    "/events",
    // A destination's own list leaves out what it skipped, which a search must find.
    {
      ...query,
      tenant_id: useTenantId(),
      id,
      topic: filter("topic"),
      destination_id: id ? "" : destinationId,
      include: "deliveries",
    },
    { refreshMs: REFRESH_MS, extra },
  );
  return <EventTable pages={pages} destinationId={destinationId} rowOf={(row) => row} />;
}

function EventsInState({ destinationId: id, state }: { destinationId: string; state: string }) {
  const target = `${destinationTarget({ tenant_id: useTenantId(), id })}/deliveries`;
  const pages = usePages<ListedDelivery>(target, { state }, { refreshMs: REFRESH_MS });
  const rowOf = (delivery: ListedDelivery) => ({ ...delivery.event, deliveries: [delivery] });
  return <EventTable pages={pages} destinationId={id} rowOf={rowOf} />;
}

/** Deliveries are kept by destination, so a state can be asked for only along with one. */
export function EventBrowser(props: { destinationId?: string }) {
  const filter = useFilter();
  const destinationId = props.destinationId ?? filter("destination");
  const state = destinationId && filter("state");
  return (
    <>
      <div class="filters">
        {!props.destinationId && <DestinationFilter />}
        {destinationId && (
          <Segmented
            label="State"
            options={STATES}
            value={state}
            onChange={(chosen) => changeQuery({ state: chosen })}
          />
        )}
        {!state && (
          <>
            <Search
              label="Search by event id"
              value={filter("id")}
              onSearch={(id) => changeQuery({ id })}
            />
            <TopicFilter />
            <PeriodFilter />
          </>
        )}
      </div>
      {destinationId && !state && (
        <p class="hint">Events from while it was disabled are listed only under Skipped.</p>
      )}
      {state ? (
        <EventsInState destinationId={destinationId} state={state} />
      ) : (
        <AllEvents destinationId={destinationId} />
      )}
    </>
  );
}

export function EventsPage() {
  return (
    <>
      <Heading title="Events" actions={<ReplayButton />}>
        What has happened, and whether it has reached you.
      </Heading>
      <EventBrowser />
    </>
  );
}

export function EventPage({ id }: { id: string }) {
  const tenantId = useTenantId();
  const event = useLoad(() => loadEvent(id, tenantId), [id]);
  return (
    <>
      <Heading title={event.data?.topic || "Event"} back={{ to: "/events", label: "Events" }} />
      <Async of={event}>
        {(loaded) => (
          <EventStory event={loaded} destinationOf={(id) => <DestinationName id={id} isLink />} />
        )}
      </Async>
    </>
  );
}
