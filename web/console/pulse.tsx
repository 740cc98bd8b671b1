// What is happening now: the rates of the last minute, and the backlog.
import { Async } from "../shared/components/states";
import { Stat, Time } from "../shared/components/values";
import { formatCompact, formatCount, formatLatency, formatPercent, orMore } from "../shared/format";
import { REFRESH_MS, useLoad } from "../shared/load";
import { loadMetrics, type Period } from "../shared/metrics";
import { type Backlog, loadBacklog } from "./system";

const PULSE_MS = 2000;
const HIGH_ERROR_RATE = 0.05;

const LAST_MINUTE: Period = { label: "1 minute", granularity: "1s", bucketSeconds: 1, buckets: 60 };

const twoDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });

function formatRate(inLastMinute: number): string {
  const rate = inLastMinute / 60;
  return `${rate < 10 ? twoDigits.format(rate) : formatCount(rate)}/s`;
}

async function loadRecent() {
  const query = { period: LAST_MINUTE, inTotal: true };
  const [[events], [attempts]] = await Promise.all([
    loadMetrics("events", { ...query, measures: ["count"] }),
    loadMetrics("attempts", {
      ...query,
      measures: ["count", "failed_count", "p50_latency", "p95_latency"],
    }),
  ]);
  return {
    events: events?.metrics.count ?? 0,
    attempts: attempts?.metrics.count ?? 0,
    failures: attempts?.metrics.failed_count ?? 0,
    median: Math.round(attempts?.metrics.p50_latency ?? 0),
    slow: Math.round(attempts?.metrics.p95_latency ?? 0),
  };
}

function Rates({ of }: { of: Awaited<ReturnType<typeof loadRecent>> }) {
  const { events, attempts, failures, median, slow } = of;
  const lately = (count: number) => `${formatCompact(count)} in the last minute`;
  const quiet = "No recent attempts";
  return (
    <dl class="stats">
      <Stat label="Events" value={formatRate(events)} note={lately(events)} />
      <Stat label="Attempts" value={formatRate(attempts)} note={lately(attempts)} />
      <Stat
        label="Latency, p95"
        value={attempts ? formatLatency(slow) : "–"}
        note={attempts ? `Median ${formatLatency(median)}` : quiet}
      />
      <Stat
        label="Error rate"
        value={attempts ? formatPercent(failures / attempts) : "–"}
        tone={failures > attempts * HIGH_ERROR_RATE ? "bad" : undefined}
        note={attempts ? `${formatCompact(failures)} failed` : quiet}
      />
    </dl>
  );
}

function Waiting({ of }: { of: Backlog }) {
  const oldest = of.oldest_accepted_at;
  const atLeast = (count: number) => orMore(formatCount(count), of.truncated);
  return (
    <dl class="stats">
      <Stat
        label="Backlog"
        value={atLeast(of.size)}
        note={
          oldest ? (
            <>
              Oldest accepted <Time at={oldest} isRelative />
            </>
          ) : (
            "Nothing is waiting"
          )
        }
      />
      <Stat
        label="Due now"
        value={atLeast(of.due + of.in_progress)}
        note={`${formatCount(of.in_progress)} being sent`}
      />
      <Stat label="Due later" value={atLeast(of.later)} note="Retries and scheduled" />
      <Stat label="Waiting in order" value={atLeast(of.blocked)} note="Behind an earlier event" />
    </dl>
  );
}

export function Pulse() {
  const recent = useLoad(loadRecent, [], PULSE_MS);
  const backlog = useLoad(loadBacklog, [], REFRESH_MS);
  return (
    <>
      <Async of={recent}>{(figures) => <Rates of={figures} />}</Async>
      <Async of={backlog}>{(figures) => <Waiting of={figures} />}</Async>
    </>
  );
}
