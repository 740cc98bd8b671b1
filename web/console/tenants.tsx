import { api, path, withQuery } from "../shared/api";
import { Search } from "../shared/components/form";
import { Card, Heading } from "../shared/components/shell";
import { Async, Empty } from "../shared/components/states";
import { type Column, Table, usePages } from "../shared/components/table";
import { Badge, Facts, Time } from "../shared/components/values";
import { formatCount, plural } from "../shared/format";
import { useLoad } from "../shared/load";
import type { Destination, Listing, Tenant } from "../shared/models";
import { changeQuery, Link, usePlace } from "../shared/router";
import { PortalButton, tenantPath } from "./links";
import { PagedList } from "./paged_list";
import { Traffic } from "./traffic";

function PauseBadge({ of: { paused_by } }: { of: Tenant | Destination }) {
  return paused_by ? <Badge tone="warn">Paused by the {paused_by}</Badge> : null;
}

const TENANT_COLUMNS: Column<Tenant>[] = [
  {
    title: "Tenant",
    class: "grow prose",
    cell: (tenant) => (
      <>
        {tenant.id} <PauseBadge of={tenant} />
      </>
    ),
  },
  {
    title: "Destinations",
    class: "number wide",
    cell: (tenant) => formatCount(tenant.destinations_count),
  },
  { title: "Created", class: "number wide", cell: (tenant) => <Time at={tenant.created_at} /> },
  { title: "Portal", class: "number", cell: ({ id }) => <PortalButton tenantId={id} isSmall /> },
];

function NoTenants({ search }: { search: string }) {
  return search ? (
    <Empty title="No tenant matches" icon="search">
      No id contains “{search}”.
    </Empty>
  ) : (
    <Empty title="No tenants yet">
      Create one with <code>PUT /api/v1/tenants/ID</code>.
    </Empty>
  );
}

export function TenantsPage() {
  const search = usePlace().query.get("search") ?? "";
  const pages = usePages<Tenant>("/tenants", { search });
  // "acme" must not be lost among a thousand newer ids that contain it.
  const exact = useLoad(
    async () => (search ? (await api.get<Listing<Tenant>>("/tenants", { id: search })).models : []),
    [search],
  );
  const pinned = pages.previous ? [] : (exact.data ?? []);
  const count = pages.data?.count;
  return (
    <>
      <Heading
        title="Tenants"
        actions={
          <Search
            label="Any part of an id"
            value={search}
            onSearch={(search) => changeQuery({ search })}
          />
        }
      >
        {count === undefined ? "\u00a0" : plural(count, "tenant")}
      </Heading>
      <PagedList of={pages} ifEmpty={<NoTenants search={search} />}>
        {(models) => (
          <Table
            label="Tenants"
            columns={TENANT_COLUMNS}
            rows={[...pinned, ...models.filter(({ id }) => id !== pinned[0]?.id)]}
            keyOf={({ id }) => id}
            linkOf={({ id }) => tenantPath(id)}
          />
        )}
      </PagedList>
    </>
  );
}

function DestinationBadge({ of }: { of: Destination }) {
  if (of.disabled_at) return <Badge tone="neutral">Disabled</Badge>;
  return of.paused_by ? <PauseBadge of={of} /> : <Badge tone="good">Enabled</Badge>;
}

const DESTINATION_COLUMNS: Column<Destination>[] = [
  {
    title: "Destination",
    class: "grow",
    cell: ({ id, target }) => (
      <>
        <div>{target}</div>
        <div class="muted">{id}</div>
      </>
    ),
  },
  { title: "Type", class: "wide", cell: ({ type }) => type },
  { title: "Topics", class: "grow wide", cell: ({ topics }) => topics.join(", ") },
  { title: "State", cell: (destination) => <DestinationBadge of={destination} /> },
  {
    title: "Portal",
    class: "number",
    cell: ({ tenant_id, id }) => <PortalButton tenantId={tenant_id} destinationId={id} isSmall />,
  },
];

function Destinations({ tenantId }: { tenantId: string }) {
  const destinations = useLoad(
    () => api.get<Destination[]>(path`/tenants/${tenantId}/destinations`),
    [tenantId],
  );
  return (
    <Card title="Destinations" isFlush>
      <Async of={destinations}>
        {(rows) =>
          rows.length ? (
            <Table
              label="Destinations"
              columns={DESTINATION_COLUMNS}
              rows={rows}
              keyOf={({ id }) => id}
            />
          ) : (
            <Empty title="No destinations">The tenant can add one in its portal.</Empty>
          )
        }
      </Async>
    </Card>
  );
}

export function TenantPage({ id }: { id: string }) {
  const tenant = useLoad(() => api.get<Tenant>(tenantPath(id)), [id]);
  const { data } = tenant;
  // A tenant that has been deleted still has its events.
  const actions = (
    <>
      <Link to={withQuery("/events", { tenant: id })} class="button">
        Events
      </Link>
      {data && <PortalButton tenantId={id} />}
    </>
  );
  return (
    <>
      <Heading
        title={id}
        back={{ to: "/tenants", label: "Tenants" }}
        badge={data && <PauseBadge of={data} />}
        actions={actions}
      >
        {data && (
          <>
            Created <Time at={data.created_at} />
          </>
        )}
      </Heading>
      <Async of={tenant}>
        {({ metadata }) => (
          <>
            <Destinations tenantId={id} />
            <Traffic tenantId={id} />
            {metadata && (
              <Card title="Metadata">
                <Facts of={Object.entries(metadata)} />
              </Card>
            )}
          </>
        )}
      </Async>
    </>
  );
}
