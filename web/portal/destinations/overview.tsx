import { Chart } from "../../shared/components/chart";
import { JsonView } from "../../shared/components/code";
import { Segmented } from "../../shared/components/form";
import { Card } from "../../shared/components/shell";
import { Async, Empty } from "../../shared/components/states";
import { Facts, Id, Stat, Time } from "../../shared/components/values";
import { formatCount, formatLatency, formatPercent, orMore } from "../../shared/format";
import { useLoad } from "../../shared/load";
import {
  loadMetrics,
  PERIOD_OPTIONS,
  PERIODS,
  type Period,
  periodNamed,
  sum,
  timesOf,
  valuesOf,
} from "../../shared/metrics";
import type { Destination } from "../../shared/models";
import { changeQuery, Link, usePlace } from "../../shared/router";
import type { EditableDestination } from "../form/draft";
import { pageOf, useType } from "./labels";
import { SigningSecret } from "./secret";

/** For health and metrics, which cost the server more than a page of the log does. */
export const SLOW_REFRESH_MS = 15_000;

async function loadTraffic({ tenant_id, id }: Destination, period: Period) {
  const filters = { tenant_id, destination_id: id };
  const [buckets, [overall], [events]] = await Promise.all([
    loadMetrics("attempts", {
      period,
      filters,
      measures: ["successful_count", "failed_count", "p50_latency", "p95_latency"],
    }),
    loadMetrics("attempts", { period, filters, measures: ["p95_latency"], inTotal: true }),
    loadMetrics("events", { period, filters, measures: ["count"], inTotal: true }),
  ]);
  const good = valuesOf(buckets, "successful_count");
  const bad = valuesOf(buckets, "failed_count");
  return {
    times: timesOf(buckets),
    good,
    bad,
    attempts: sum(good) + sum(bad),
    median: valuesOf(buckets, "p50_latency"),
    slow: valuesOf(buckets, "p95_latency"),
    slowOverall: overall?.metrics.p95_latency ?? null,
    events: events?.metrics.count ?? 0,
  };
}

type Traffic = Awaited<ReturnType<typeof loadTraffic>>;

function Figures({ destination, traffic }: { destination: Destination; traffic: Traffic }) {
  const { events, attempts, slowOverall } = traffic;
  const failed = sum(traffic.bad);
  const backlog = destination.health?.backlog ?? 0;
  const pending = <Link to={`${pageOf(destination.id)}/events?state=pending`}>See which</Link>;
  return (
    <dl class="stats">
      <Stat label="Events" value={formatCount(events)} />
      <Stat label="Attempts" value={formatCount(attempts)} />
      <Stat
        label="Error rate"
        value={attempts ? formatPercent(failed / attempts) : "–"}
        tone={failed ? "bad" : undefined}
        note={failed > 0 && `${formatCount(failed)} failed`}
      />
      <Stat
        label="Response time"
        value={formatLatency(slowOverall)}
        note={slowOverall !== null && "95th percentile"}
      />
      <Stat
        label="Pending now"
        value={orMore(formatCount(backlog), destination.health?.backlog_truncated)}
        note={backlog > 0 && pending}
      />
    </dl>
  );
}

function Charts({ traffic: { times, good, bad, median, slow, attempts } }: { traffic: Traffic }) {
  if (!attempts) {
    return (
      <Card>
        <Empty title="No attempts in this period">Send a test event to try this destination.</Empty>
      </Card>
    );
  }
  return (
    <div class="columns">
      <Card title="Attempts">
        <Chart
          label="Attempts over time"
          kind="bars"
          times={times}
          series={[
            { label: "Succeeded", tone: "good", values: good },
            { label: "Failed", tone: "bad", values: bad },
          ]}
        />
      </Card>
      <Card title="Response time">
        <Chart
          label="Median and 95th percentile of response time"
          kind="lines"
          times={times}
          format={formatLatency}
          series={[
            { label: "Median", tone: "info", values: median },
            { label: "95th percentile", tone: "warn", values: slow },
          ]}
        />
      </Card>
    </div>
  );
}

function Details({ destination }: { destination: EditableDestination }) {
  const { id, config, topics, filter, health, created_at } = destination;
  const fields = useType(destination.type)?.config_fields ?? [];
  const settings = fields
    .filter(({ type }) => type !== "key_value_map")
    .map(({ label, key }): [string, string | undefined] => [label, config[key]]);
  const lastSuccess = health?.last_success_at;
  return (
    <Card title="Details">
      <Facts
        of={[
          ["Id", <Id key="id" value={id} what="destination id" />],
          ...settings,
          ["Topics", topics.includes("*") ? "All" : topics.join(", ")],
          ["Last success", lastSuccess ? <Time at={lastSuccess} isRelative /> : "None yet"],
          ["Added", <Time key="added" at={created_at} />],
          ["Filter", filter && <JsonView what="filter" text={filter} />],
        ]}
      />
    </Card>
  );
}

export function Overview({ destination }: { destination: EditableDestination }) {
  const period = periodNamed(usePlace().query.get("period"), "24h");
  const traffic = useLoad(
    () => loadTraffic(destination, PERIODS[period]),
    [destination.id, period],
    SLOW_REFRESH_MS,
  );
  return (
    <>
      <Segmented
        label="Period"
        options={PERIOD_OPTIONS}
        value={period}
        onChange={(chosen) => changeQuery({ period: chosen })}
      />
      <Async of={traffic}>
        {(loaded) => (
          <>
            <Figures destination={destination} traffic={loaded} />
            <Charts traffic={loaded} />
          </>
        )}
      </Async>
      <div class="columns">
        <Details destination={destination} />
        {destination.type === "webhook" && <SigningSecret destination={destination} />}
      </div>
    </>
  );
}
