// Charts of throughput, latency and errors, for all tenants or for one.
import { Chart, type Series } from "../shared/components/chart";
import { Segmented } from "../shared/components/form";
import { Card } from "../shared/components/shell";
import { Async, Empty } from "../shared/components/states";
import { formatCount, formatLatency, formatPercent } from "../shared/format";
import { REFRESH_MS, useLoad } from "../shared/load";
import { loadMetrics, PERIODS, type Period, sum, timesOf, valuesOf } from "../shared/metrics";
import { changeQuery, usePlace } from "../shared/router";

const SLOW_REFRESH_MS = 60_000;
const USUAL_PERIOD = "1h";

/** Only the server as a whole has roll-ups finer than a minute. */
const SERVER_PERIODS: Record<string, Period> = {
  "5m": { label: "5 minutes", granularity: "5s", bucketSeconds: 5, buckets: 60 },
  ...PERIODS,
};

const MEASURES = [
  "count",
  "successful_count",
  "failed_count",
  "error_rate",
  "p50_latency",
  "p95_latency",
  "p99_latency",
] as const;

async function loadTraffic(period: Period, tenant_id?: string) {
  const query = { period, filters: { tenant_id } };
  const [events, attempts] = await Promise.all([
    loadMetrics("events", { ...query, measures: ["count"] }),
    loadMetrics("attempts", { ...query, measures: [...MEASURES] }),
  ]);
  return { events, attempts };
}

function Charts({ events, attempts }: Awaited<ReturnType<typeof loadTraffic>>) {
  const times = timesOf(attempts);
  const published = valuesOf(events, "count");
  const [tried, failed] = [sum(valuesOf(attempts, "count")), valuesOf(attempts, "failed_count")];
  if (!sum(published) && !tried) {
    return (
      <Card>
        <Empty title="No traffic in this period">Events show here as they are published.</Empty>
      </Card>
    );
  }

  // With no attempt there is no latency or error rate, which is not the same as zero.
  const measured = (measure: (typeof MEASURES)[number], scale = 1) =>
    attempts.map(({ metrics }) => (metrics.count ? (metrics[measure] ?? 0) * scale : null));
  const outcomes: Series[] = [
    { label: "Succeeded", tone: "good", values: valuesOf(attempts, "successful_count") },
    { label: "Failed", tone: "bad", values: failed },
  ];
  const latencies: Series[] = [
    { label: "Median", tone: "info", values: measured("p50_latency") },
    { label: "p95", tone: "warn", values: measured("p95_latency") },
    { label: "p99", tone: "neutral", values: measured("p99_latency") },
  ];
  const total = (text: string) => <span class="muted">{text}</span>;
  return (
    <div class="columns">
      <Card title="Events" actions={total(`${formatCount(sum(published))} in all`)}>
        <Chart
          label="Events over time"
          kind="bars"
          times={timesOf(events)}
          series={[{ label: "Published", tone: "info", values: published }]}
        />
      </Card>
      <Card title="Attempts" actions={total(`${formatCount(tried)} in all`)}>
        <Chart label="Attempts over time" kind="bars" times={times} series={outcomes} />
      </Card>
      <Card title="Latency">
        <Chart
          label="Latency over time"
          kind="lines"
          times={times}
          series={latencies}
          format={formatLatency}
        />
      </Card>
      <Card
        title="Error rate"
        actions={tried > 0 && total(`${formatPercent(sum(failed) / tried)} overall`)}
      >
        <Chart
          label="Error rate over time"
          kind="lines"
          times={times}
          series={[{ label: "Failed", tone: "bad", values: measured("error_rate", 100) }]}
          format={(percent) => formatPercent(percent / 100)}
        />
      </Card>
    </div>
  );
}

export function Traffic({ tenantId }: { tenantId?: string }) {
  const periods: Record<string, Period> = tenantId ? PERIODS : SERVER_PERIODS;
  const asked = usePlace().query.get("period");
  const names = Object.keys(periods);
  const name = names.find((name) => name === asked) ?? USUAL_PERIOD;
  const period = periods[name] as Period;
  const traffic = useLoad(
    () => loadTraffic(period, tenantId),
    [name, tenantId],
    period.bucketSeconds <= 60 ? REFRESH_MS : SLOW_REFRESH_MS,
  );
  return (
    <section class="stack" aria-label="Traffic">
      <div class="row apart">
        <h2>Traffic</h2>
        <Segmented
          label="Period"
          options={names.map((name) => ({ value: name, label: name }))}
          value={name}
          onChange={(period) => changeQuery({ period })}
        />
      </div>
      <Async of={traffic}>{(rows) => <Charts {...rows} />}</Async>
    </section>
  );
}
