// The filters that the lists of events and attempts share. They live in the page's address.
import type { Query } from "../../shared/api";
import { now } from "../../shared/clock";
import { Button } from "../../shared/components/button";
import { type Option, Search, Select, TextInput } from "../../shared/components/form";
import { Empty } from "../../shared/components/states";
import { PERIOD_OPTIONS, PERIODS } from "../../shared/metrics";
import { changeQuery, navigate, usePlace } from "../../shared/router";
import { useAccount } from "../account";
import { nameOf } from "../destinations/labels";

const CUSTOM = "custom";

export const RECENT_OPTIONS = PERIOD_OPTIONS.map(({ value, label }) => ({
  value,
  label: `Last ${label.replace(/^1 /, "")}`,
}));

/** When a period of that name began. Undefined if there is none such. */
export function startOfLast(period: string): string | undefined {
  const found = PERIOD_OPTIONS.find(({ value }) => value === period);
  if (!found) return undefined;
  const { buckets, bucketSeconds } = PERIODS[found.value];
  return new Date(now() - buckets * bucketSeconds * 1000).toISOString();
}

/** From what a datetime-local input holds, which is in the reader's zone. */
export function instantOf(local: string): string | undefined {
  return Number.isNaN(Date.parse(local)) ? undefined : new Date(local).toISOString();
}

/** Gives the value of a filter, which is empty if it is not set. */
export function useFilter(): (name: string) => string {
  const { query } = usePlace();
  return (name) => query.get(name) ?? "";
}

/** For usePages(): a list must start again with a new period, but not as the present moves on. */
export function useTimeRange(): { query: Query; extra: () => Query } {
  const filter = useFilter();
  const period = filter("period");
  if (period !== CUSTOM) {
    return {
      query: { period },
      extra: () => ({ period: undefined, "time[gte]": startOfLast(period) }),
    };
  }
  const query = { "time[gte]": instantOf(filter("from")), "time[lt]": instantOf(filter("to")) };
  return { query, extra: () => ({}) };
}

function FilterSelect(props: { name: string; label: string; any: string; options: Option[] }) {
  const { name, label, any, options } = props;
  return (
    <Select
      aria-label={label}
      options={[{ value: "", label: any }, ...options]}
      value={useFilter()(name)}
      onChange={(value) => changeQuery({ [name]: value })}
    />
  );
}

export function DestinationFilter() {
  const options = useAccount().destinations.map((one) => ({ value: one.id, label: nameOf(one) }));
  return (
    <FilterSelect name="destination" label="Destination" any="Any destination" options={options} />
  );
}

export function TopicFilter() {
  const { topics } = useAccount();
  const topic = useFilter()("topic");
  if (!topics.length) {
    return <Search label="Topic" value={topic} onSearch={(text) => changeQuery({ topic: text })} />;
  }
  const options = topics.map((value) => ({ value, label: value }));
  return <FilterSelect name="topic" label="Topic" any="Any topic" options={options} />;
}

export function PeriodFilter() {
  const filter = useFilter();
  const options = [...RECENT_OPTIONS, { value: CUSTOM, label: "Between…" }];
  const bound = (name: string, label: string) => (
    <TextInput
      type="datetime-local"
      aria-label={label}
      value={filter(name)}
      onChange={(value) => changeQuery({ [name]: value })}
    />
  );
  return (
    <>
      <FilterSelect name="period" label="Period" any="Any time" options={options} />
      {filter("period") === CUSTOM && [bound("from", "From"), bound("to", "Until")]}
    </>
  );
}

/** `what` is plural. `hasMore` is for a page that ended before it had found any. */
export function NothingFound({ what, hasMore }: { what: string; hasMore?: boolean }) {
  const { path, query } = usePlace();
  if (hasMore)
    return <Empty title={`No recent ${what} match`}>Older ones are on the next page.</Empty>;
  if (!query.toString()) {
    return <Empty title={`No ${what} yet`}>They will appear here as they happen.</Empty>;
  }
  const clear = <Button onClick={() => navigate(path, "replace")}>Clear filters</Button>;
  return <Empty title={`No ${what} match`} icon="search" action={clear} />;
}
