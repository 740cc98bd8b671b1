import { Card } from "../shared/components/shell";
import { Async, Empty, type Tone } from "../shared/components/states";
import { type Column, Table } from "../shared/components/table";
import { Badge, Time } from "../shared/components/values";
import { formatCount, orMore, plural, sentence } from "../shared/format";
import { REFRESH_MS, useLoad } from "../shared/load";
import { Link } from "../shared/router";
import { eventPath, PortalButton, TenantLink } from "./links";
import {
  loadTroubles,
  TROUBLES,
  type Trouble,
  type TroubledDestination,
  type Troubles,
} from "./system";

type Row = TroubledDestination & { trouble: Trouble };

const BADGES: Record<Trouble, [label: string, tone: Tone]> = {
  parked: ["Parked", "bad"],
  failing: ["Failing", "bad"],
  behind: ["Behind", "warn"],
};

const DELAYS: Record<string, string> = {
  rate_limit: "Held by its rate limit.",
  max_concurrency: "Held by its limit on concurrency.",
  backlog: "It takes events more slowly than they come.",
};

function Reason({ of: { trouble, reason, last_failure, ...row } }: { of: Row }) {
  if (trouble === "behind" || !last_failure) {
    return <div>{DELAYS[reason] ?? sentence(reason.replaceAll("_", " "))}</div>;
  }
  return (
    <>
      <div>{sentence(last_failure.cause || last_failure.code)}</div>
      <div class="muted">
        {reason === "destination_disabled" && "Disabled after "}
        <Link to={eventPath(last_failure.event_id, row.tenant_id)}>
          {plural(row.consecutive_failures, "failure")} in a row
        </Link>
      </div>
    </>
  );
}

const COLUMNS: Column<Row>[] = [
  {
    title: "State",
    cell: ({ trouble }) => <Badge tone={BADGES[trouble][1]}>{BADGES[trouble][0]}</Badge>,
  },
  {
    title: "Destination",
    class: "grow",
    cell: (row) => (
      <>
        <div>
          <TenantLink id={row.tenant_id} />
        </div>
        <div class="muted" title={row.id}>
          {row.target || row.id}
        </div>
      </>
    ),
  },
  { title: "Reason", class: "grow prose own-line", cell: (row) => <Reason of={row} /> },
  { title: "Since", class: "wide", cell: ({ since }) => <Time at={since} isRelative /> },
  {
    title: "Backlog",
    class: "number wide",
    cell: (row) => orMore(formatCount(row.backlog), row.backlog_truncated),
  },
  {
    title: "Portal",
    class: "number",
    cell: (row) => <PortalButton tenantId={row.tenant_id} destinationId={row.id} isSmall />,
  },
];

function summarise(troubles: Troubles): string {
  return TROUBLES.filter((trouble) => troubles[trouble].count)
    .map((trouble) => `${formatCount(troubles[trouble].count)} ${trouble}`)
    .join(", ");
}

function Worst({ of }: { of: Troubles }) {
  const rows = TROUBLES.flatMap((trouble) => of[trouble].worst.map((row) => ({ ...row, trouble })));
  if (!rows.length) {
    return (
      <Empty title="No destination is in trouble" icon="check">
        None is failing, parked or behind.
      </Empty>
    );
  }
  return (
    <div class="folding">
      <Table
        label="Worst destinations"
        columns={COLUMNS}
        rows={rows}
        keyOf={({ trouble, tenant_id, id }) => JSON.stringify([trouble, tenant_id, id])}
      />
    </div>
  );
}

export function WorstDestinations() {
  const troubles = useLoad(loadTroubles, [], REFRESH_MS);
  const summary = troubles.data && <span class="muted">{summarise(troubles.data)}</span>;
  return (
    <Card title="Worst destinations" actions={summary} isFlush>
      <Async of={troubles}>{(found) => <Worst of={found} />}</Async>
    </Card>
  );
}
