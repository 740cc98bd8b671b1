// The metrics API, asked for whole buckets so that it answers from its roll-ups.
import { api, type Query } from "./api";
import { now } from "./clock";

export interface Period {
  label: string;
  granularity: string;
  bucketSeconds: number;
  buckets: number;
}

export const PERIODS = {
  "1h": { label: "1 hour", granularity: "1m", bucketSeconds: 60, buckets: 60 },
  "24h": { label: "24 hours", granularity: "1h", bucketSeconds: 3600, buckets: 24 },
  "7d": { label: "7 days", granularity: "6h", bucketSeconds: 21_600, buckets: 28 },
  "30d": { label: "30 days", granularity: "1d", bucketSeconds: 86_400, buckets: 30 },
} satisfies Record<string, Period>;

export type PeriodName = keyof typeof PERIODS;

export const PERIOD_OPTIONS = Object.entries(PERIODS).map(([value, { label }]) => ({
  value: value as PeriodName,
  label,
}));

export function periodNamed(name: string | null, otherwise: PeriodName): PeriodName {
  return PERIOD_OPTIONS.find((option) => option.value === name)?.value ?? otherwise;
}

export interface MetricsRow<Measure extends string> {
  time_bucket?: string;
  dimensions: Record<string, string>;
  metrics: Record<Measure, number | null>;
}

export interface MetricsQuery<Measure extends string> {
  period: Period;
  measures: Measure[];
  dimensions?: string[];
  filters?: Record<string, string | undefined>;
  /** One row for the whole period, and not one for each bucket. */
  inTotal?: boolean;
}

export async function loadMetrics<Measure extends string>(
  set: "attempts" | "events",
  { period, measures, dimensions, filters = {}, inTotal }: MetricsQuery<Measure>,
): Promise<MetricsRow<Measure>[]> {
  const step = period.bucketSeconds * 1000;
  const end = (Math.floor(now() / step) + 1) * step;
  const query: Query = {
    "time[start]": new Date(end - period.buckets * step).toISOString(),
    "time[end]": new Date(end).toISOString(),
    "measures[]": measures,
    "dimensions[]": dimensions,
    granularity: inTotal ? undefined : period.granularity,
  };
  for (const [name, value] of Object.entries(filters)) query[`filters[${name}]`] = value;
  return (await api.get<{ data: MetricsRow<Measure>[] }>(`/metrics/${set}`, query)).data;
}

/** The start of each row's bucket, in seconds. */
export function timesOf(rows: MetricsRow<string>[]): number[] {
  return rows.map((row) => Date.parse(row.time_bucket ?? "") / 1000);
}

export function valuesOf<Measure extends string>(rows: MetricsRow<Measure>[], measure: Measure) {
  return rows.map((row): number | null => row.metrics[measure]);
}

export function sum(values: (number | null)[]): number {
  return values.reduce<number>((total, value) => total + (value ?? 0), 0);
}
