import { useEffect } from "preact/hooks";
import { api, path } from "../shared/api";
import { Button } from "../shared/components/button";
import { EventStory, type FullEvent, loadEvent } from "../shared/components/event_story";
import { Search } from "../shared/components/form";
import { Heading } from "../shared/components/shell";
import { Async, Empty } from "../shared/components/states";
import { type Column, Table, usePages } from "../shared/components/table";
import { Time } from "../shared/components/values";
import { formatCount } from "../shared/format";
import { REFRESH_MS, useLoad } from "../shared/load";
import type { Destination, PublishedEvent } from "../shared/models";
import { changeQuery, navigate, usePlace } from "../shared/router";
import { eventPath, PortalButton, TenantLink } from "./links";
import { PagedList } from "./paged_list";

const COLUMNS: Column<PublishedEvent>[] = [
  {
    title: "Event",
    class: "grow",
    cell: ({ id, topic }) => (
      <>
        <div>{topic || "No topic"}</div>
        <div class="muted">{id}</div>
      </>
    ),
  },
  {
    title: "Tenant",
    class: "grow own-line",
    cell: ({ tenant_id }) => <TenantLink id={tenant_id} />,
  },
  {
    title: "Destinations",
    class: "number wide",
    cell: (event) => formatCount(event.matched_destination_ids.length),
  },
  { title: "Time", class: "number", cell: ({ time }) => <Time at={time} isRelative /> },
];

const pathOf = ({ id, tenant_id }: PublishedEvent) => eventPath(id, tenant_id);

function NoEvents({ id }: { id: string }) {
  return id ? (
    <Empty title="No event has this id" icon="search">
      It may have been removed by retention, or have matched no destination. Such an event is kept
      only with <code>STORE_UNMATCHED_EVENTS=true</code>.
    </Empty>
  ) : (
    <Empty title="No events yet">Each shows here as soon as it is accepted.</Empty>
  );
}

export function EventsPage() {
  const { query } = usePlace();
  const [id, tenant_id] = [query.get("id") ?? "", query.get("tenant") ?? ""];
  const pages = usePages<PublishedEvent>("/events", { id, tenant_id }, { refreshMs: REFRESH_MS });

  // An id that only one event has leads straight to its story.
  const [found, other] = pages.data?.models ?? [];
  const onlyMatch = id && found && !other && !pages.previous ? pathOf(found) : undefined;
  useEffect(() => {
    if (onlyMatch) navigate(onlyMatch, "replace");
  }, [onlyMatch]);

  const actions = (
    <>
      {tenant_id && <Button onClick={() => changeQuery({ tenant: "" })}>Show all tenants</Button>}
      <Search label="Event id" value={id} onSearch={(id) => changeQuery({ id })} />
    </>
  );
  return (
    <>
      <Heading title="Events" actions={actions}>
        {tenant_id ? (
          <>
            Of <TenantLink id={tenant_id} />
          </>
        ) : (
          "Of all tenants"
        )}
        , newest first
      </Heading>
      <PagedList of={pages} ifEmpty={<NoEvents id={id} />}>
        {(models) => (
          <div class="folding">
            <Table
              label="Events"
              columns={COLUMNS}
              rows={models}
              keyOf={(event) => `${pathOf(event)} ${event.time}`}
              linkOf={pathOf}
            />
          </div>
        )}
      </PagedList>
    </>
  );
}

function Story({ event }: { event: FullEvent }) {
  // Without them, as when the tenant has been deleted, their ids have to do.
  const { data: destinations } = useLoad(
    () => api.get<Destination[]>(path`/tenants/${event.tenant_id}/destinations`),
    [event.tenant_id],
  );
  const nameOf = (id: string) => (
    <span title={id}>{destinations?.find((found) => found.id === id)?.target || id}</span>
  );
  return <EventStory event={event} destinationOf={nameOf} />;
}

export function EventPage({ id }: { id: string }) {
  const tenantId = usePlace().query.get("tenant") ?? undefined;
  const event = useLoad(() => loadEvent(id, tenantId), [id, tenantId]);
  const { data } = event;
  return (
    <>
      <Heading
        title={data?.topic || "Event"}
        back={{ to: "/events", label: "Events" }}
        actions={data && <PortalButton tenantId={data.tenant_id} />}
      >
        {data && (
          <>
            For <TenantLink id={data.tenant_id} />
          </>
        )}
      </Heading>
      <Async of={event}>{(found) => <Story event={found} />}</Async>
    </>
  );
}
