// The list of attempts, with the chosen one beside it.
import { useEffect, useRef } from "preact/hooks";
import { api, isNotFound, path } from "../../shared/api";
import { JsonView } from "../../shared/components/code";
import {
  AttemptBadge,
  AttemptDetail,
  DeliveryBadge,
  describeNumber,
  Outlook,
} from "../../shared/components/delivery";
import { loadEvent, RetryButton, useDeliveries } from "../../shared/components/event_story";
import { Search, Segmented } from "../../shared/components/form";
import { Icon } from "../../shared/components/icon";
import { Card, Heading } from "../../shared/components/shell";
import { Async } from "../../shared/components/states";
import { type Column, Pager, Table, usePages } from "../../shared/components/table";
import { toastError } from "../../shared/components/toast";
import { Facts, Time } from "../../shared/components/values";
import { formatLatency, sentence } from "../../shared/format";
import { REFRESH_MS, useLoad } from "../../shared/load";
import type { Attempt } from "../../shared/models";
import { changeQuery, Link, match, navigate, usePlace } from "../../shared/router";
import { useTenantId } from "../account";
import { DestinationName } from "../destinations/labels";
import { eventPageOf } from "./events";
import {
  DestinationFilter,
  NothingFound,
  PeriodFilter,
  TopicFilter,
  useFilter,
  useTimeRange,
} from "./filters";
import { ReplayButton } from "./replay";

const STATUSES = [
  { value: "", label: "All" },
  { value: "success", label: "Succeeded" },
  { value: "failed", label: "Failed" },
];

const COLUMNS = {
  topic: { title: "Topic", class: "grow name", cell: ({ event }) => event?.topic || "(no topic)" },
  result: { title: "Result", cell: (attempt) => <AttemptBadge of={attempt} /> },
  destination: {
    title: "Destination",
    class: "grow wide",
    cell: ({ destination_id }) => <DestinationName id={destination_id} />,
  },
  cause: {
    title: "Cause",
    class: "grow wide muted",
    cell: ({ cause }) => cause && sentence(cause),
  },
  latency: { title: "Took", class: "number wide muted", cell: (a) => formatLatency(a.latency_ms) },
  time: { title: "Time", class: "number muted", cell: ({ time }) => <Time at={time} isShort /> },
} satisfies Record<string, Column<Attempt>>;

function Standing({ attempt }: { attempt: Attempt }) {
  const { event_id, destination_id, tenant_id } = attempt;
  const delivery = useDeliveries(event_id, tenant_id).data?.find(
    (one) => one.destination_id === destination_id,
  );
  const now = delivery && (
    <>
      <DeliveryBadge of={delivery} /> <Outlook of={delivery} />
    </>
  );
  return (
    <Facts
      of={[
        [
          "Event",
          <Link key="event" to={eventPageOf(event_id)}>
            <code>{event_id}</code>
          </Link>,
        ],
        ["Destination", <DestinationName key="to" id={destination_id} isLink />],
        ["Delivery", now ?? "…"],
      ]}
    />
  );
}

function Payload({ of: { event_id, tenant_id } }: { of: Attempt }) {
  const event = useLoad(() => loadEvent(event_id, tenant_id), [event_id]);
  return <Async of={event}>{({ payload }) => <JsonView what="payload" text={payload} />}</Async>;
}

function Panel({ id, listLink }: { id: string; listLink: string }) {
  const tenant_id = useTenantId();
  const loaded = useLoad(() => api.get<Attempt>(path`/attempts/${id}`, { tenant_id }), [id]);
  const panel = useRef<HTMLElement>(null);
  useEffect(() => panel.current?.focus(), [id]);
  const attempt = loaded.data;
  return (
    <section ref={panel} class="card panel" aria-label="Attempt" tabIndex={-1}>
      <header>
        {attempt && <AttemptBadge of={attempt} />}
        <h2 class="grow">{attempt ? describeNumber(attempt) : "Attempt"}</h2>
        {attempt && <RetryButton of={attempt} />}
        <Link to={listLink} class="button quiet square" label="Close">
          <Icon name="close" />
        </Link>
      </header>
      <div class="body stack">
        <Async of={loaded}>
          {(found) => (
            <>
              <Standing attempt={found} />
              <AttemptDetail attempt={found} />
              <h3>Payload</h3>
              <Payload of={found} />
            </>
          )}
        </Async>
      </div>
    </section>
  );
}

/** An id is an attempt's, which is then opened, or else an event's. */
async function search(base: string, tenant_id: string, id: string): Promise<void> {
  try {
    if (id) {
      await api.get(path`/attempts/${id}`, { tenant_id });
      return navigate(base + path`/${id}`);
    }
  } catch (error) {
    if (!isNotFound(error)) return toastError(error as Error);
  }
  changeQuery({ event: id });
}

/** The list is at `base`, and each attempt below it. */
export function AttemptBrowser({ base, destinationId }: { base: string; destinationId?: string }) {
  const place = usePlace();
  const filter = useFilter();
  const tenant_id = useTenantId();
  const { query, extra } = useTimeRange();
  const pages = usePages<Attempt>(
    "/attempts",
    {
      ...query,
      tenant_id,
      status: filter("status"),
      topic: filter("topic"),
      event_id: filter("event"),
      destination_id: destinationId ?? filter("destination"),
      include: "event",
    },
    { refreshMs: REFRESH_MS, extra },
  );
  const [chosen] = match("/:id", place.path.slice(base.length)) ?? [];
  const filters = place.query.toString() && `?${place.query}`;
  const { topic, result, destination, cause, latency, time } = COLUMNS;
  const extras = chosen ? [] : [...(destinationId ? [] : [destination]), cause, latency];
  return (
    <>
      <div class={chosen ? "filters wide" : "filters"}>
        <Segmented
          label="Result"
          options={STATUSES}
          value={filter("status")}
          onChange={(status) => changeQuery({ status })}
        />
        <Search
          label="Search by event or attempt id"
          value={filter("event")}
          onSearch={(id) => search(base, tenant_id, id)}
        />
        {!destinationId && <DestinationFilter />}
        <TopicFilter />
        <PeriodFilter />
      </div>
      <div class={chosen && "with-panel"}>
        <Card isFlush>
          <Async of={pages}>
            {({ models }) =>
              models.length ? (
                <Table
                  label="Attempts"
                  columns={[topic, result, ...extras, time]}
                  rows={models}
                  keyOf={({ id }) => id}
                  linkOf={({ id }) => base + path`/${id}` + filters}
                  isCurrent={({ id }) => id === chosen}
                />
              ) : (
                <NothingFound what="attempts" hasMore={Boolean(pages.next)} />
              )
            }
          </Async>
          <Pager of={pages} />
        </Card>
        {chosen && <Panel id={chosen} listLink={base + filters} />}
      </div>
    </>
  );
}

export function AttemptsPage() {
  return (
    <>
      <Heading title="Attempts" actions={<ReplayButton />}>
        Each try at delivering an event, and the answer that it got.
      </Heading>
      <AttemptBrowser base="/attempts" />
    </>
  );
}
