import type { ComponentChildren } from "preact";
import { api } from "../../shared/api";
import { Sparkline } from "../../shared/components/chart";
import { Icon } from "../../shared/components/icon";
import { Card, Heading } from "../../shared/components/shell";
import { Async, Empty } from "../../shared/components/states";
import { type Column, Table } from "../../shared/components/table";
import { formatCompact, formatPercent, orMore, plural } from "../../shared/format";
import { useLoad } from "../../shared/load";
import { loadMetrics, PERIODS, sum } from "../../shared/metrics";
import type { Destination } from "../../shared/models";
import { Link } from "../../shared/router";
import { tenantTarget, useTenantId } from "../account";
import { describeTopics, nameOf, pageOf, StatusBadge, TypeIcon, useType } from "./labels";
import { SLOW_REFRESH_MS } from "./overview";

interface Traffic {
  good: number[];
  bad: number[];
}

const DAY = PERIODS["24h"];
const NO_TRAFFIC: Traffic = { good: Array(DAY.buckets).fill(0), bad: [] };

async function loadTraffic(tenant_id: string): Promise<Map<string, Traffic>> {
  const rows = await loadMetrics("attempts", {
    period: DAY,
    measures: ["successful_count", "failed_count"],
    dimensions: ["destination_id"],
    filters: { tenant_id },
  });
  const byDestination = new Map<string, Traffic>();
  for (const { dimensions, metrics } of rows) {
    const id = dimensions.destination_id ?? "";
    const traffic = byDestination.get(id) ?? { good: [], bad: [] };
    traffic.good.push(metrics.successful_count ?? 0);
    traffic.bad.push(metrics.failed_count ?? 0);
    byDestination.set(id, traffic);
  }
  return byDestination;
}

function Summary({ destination }: { destination: Destination }) {
  const type = useType(destination.type);
  const name = nameOf(destination);
  return (
    <div class="summary">
      <TypeIcon type={type} />
      <div>
        <div class="name">{name}</div>
        <div class="muted">
          {name === destination.target ? (type?.label ?? destination.type) : destination.target}
          {" · "}
          {describeTopics(destination.topics)}
        </div>
      </div>
    </div>
  );
}

function columnsWith(traffic?: Map<string, Traffic>): Column<Destination>[] {
  const cell =
    (show: (day: Traffic, total: number) => ComponentChildren) =>
    ({ id }: Destination) => {
      const day = traffic && (traffic.get(id) ?? NO_TRAFFIC);
      return day ? show(day, sum(day.good) + sum(day.bad)) : "–";
    };
  return [
    { title: "Destination", class: "grow", cell: (row) => <Summary destination={row} /> },
    { title: "Status", cell: (row) => <StatusBadge of={row} /> },
    {
      title: "Last 24 hours",
      class: "wide",
      cell: cell((day, total) => <Sparkline label={plural(total, "attempt")} {...day} />),
    },
    { title: "Attempts", class: "number wide", cell: cell((_, total) => formatCompact(total)) },
    {
      title: "Error rate",
      class: "number wide",
      cell: cell((day, total) => (total ? formatPercent(sum(day.bad) / total) : "–")),
    },
    {
      title: "Pending",
      class: "number wide",
      cell: ({ health }) => orMore(formatCompact(health?.backlog ?? 0), health?.backlog_truncated),
    },
  ];
}

function AddButton() {
  return (
    <Link to="/new" class="button primary">
      <Icon name="plus" />
      Add destination
    </Link>
  );
}

export function DestinationList() {
  const tenantId = useTenantId();
  const target = `${tenantTarget(tenantId)}/destinations`;
  const destinations = useLoad(
    () => api.get<Destination[]>(target, { include: "health" }),
    [target],
    SLOW_REFRESH_MS,
  );
  const traffic = useLoad(() => loadTraffic(tenantId), [tenantId], SLOW_REFRESH_MS);
  return (
    <>
      <Heading title="Destinations" actions={!!destinations.data?.length && <AddButton />}>
        Where your events are sent.
      </Heading>
      <Card isFlush>
        <Async of={destinations}>
          {(rows) =>
            rows.length ? (
              <Table
                label="Destinations"
                columns={columnsWith(traffic.data)}
                rows={rows}
                keyOf={({ id }) => id}
                linkOf={({ id }) => pageOf(id)}
              />
            ) : (
              <Empty title="No destinations yet" icon="send" action={<AddButton />}>
                Add a webhook, a queue or a stream, and events will arrive there as they happen.
              </Empty>
            )
          }
        </Async>
      </Card>
    </>
  );
}
