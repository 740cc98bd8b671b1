import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { formatCompact } from "../format";
import { useSignal } from "../signal";
import { theme } from "../theme";
import type { Tone } from "./states";

const HEIGHT = 180;
const DAY_SECONDS = 86_400;
const WHOLE_STEPS = Array.from({ length: 12 }, (_, power) =>
  [1, 2, 5].map((n) => n * 10 ** power),
).flat();

type Values = (number | null)[];

export interface Series {
  label: string;
  tone: Tone;
  values: Values;
}

interface ChartProps {
  label: string;
  /** Bars are stacked, the first lowest. */
  kind: "bars" | "lines";
  /** Evenly spaced, in seconds. */
  times: number[];
  series: Series[];
  format?: (value: number) => string;
}

const stepOf = (times: ArrayLike<number>): number => (times[1] ?? 0) - (times[0] ?? 0) || 1;

/** Whole days are UTC's, and would be given the wrong date in a zone behind it. */
function formatBucket(time: number, step: number, detail: "axis" | "legend"): string {
  const date = { month: "short", day: "numeric" } as const;
  const clock = { timeStyle: step < 60 ? "medium" : "short", hourCycle: "h23" } as const;
  const at = new Date(time * 1000);
  if (step >= DAY_SECONDS) return at.toLocaleDateString("en", { ...date, timeZone: "UTC" });
  const [day, hour] = [at.toLocaleDateString("en", date), at.toLocaleTimeString("en", clock)];
  if (detail === "legend") return `${day}, ${hour}`;
  return step > 3600 ? day : hour;
}

/** Each bar is drawn from the axis, so the tallest goes first and the others cover its foot. */
function stack(series: Series[]): Values[] {
  let totals: number[] = [];
  const tops = series.map(({ values }) => {
    totals = values.map((value, i) => (value ?? 0) + (totals[i] ?? 0));
    return totals;
  });
  return tops.reverse();
}

function options(props: ChartProps, box: HTMLElement, onPoint: (index?: number) => void) {
  const { kind, series, format = formatCompact } = props;
  const style = getComputedStyle(box);
  const colour = (name: string) => style.getPropertyValue(`--${name}`);
  const axis = {
    stroke: colour("muted"),
    font: `11px ${style.fontFamily}`,
    ticks: { show: false },
  };
  const drawn = (kind === "bars" ? series.toReversed() : series).map(({ tone }): uPlot.Series => {
    const stroke = colour(`${tone}-mark`);
    return kind === "bars"
      ? {
          fill: stroke,
          width: 0,
          points: { show: false },
          paths: uPlot.paths.bars?.({ size: [0.7] }),
        }
      : { stroke, width: 2, points: { show: true, size: 4, fill: stroke } };
  });
  return {
    width: box.clientWidth,
    height: HEIGHT,
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    hooks: { setCursor: [(plot) => onPoint(plot.cursor.idx ?? undefined)] },
    scales: {
      x: {
        time: false,
        range: ({ data: [times] }, min, max) => [min - stepOf(times) / 2, max + stepOf(times) / 2],
      },
      y: { range: (_plot, _min, max) => [0, Math.max((max ?? 0) * 1.1, 4)] },
    },
    axes: [
      {
        ...axis,
        size: 28,
        grid: { show: false },
        splits({ data: [times], width }) {
          const stride = Math.ceil((times.length * 90) / width);
          const labelled = stepOf(times) === DAY_SECONDS / 4 ? Math.ceil(stride / 4) * 4 : stride;
          return Array.from(times).filter((_, i) => i % labelled === Math.floor(labelled / 2));
        },
        values: ({ data: [times] }, splits) =>
          splits.map((time) => formatBucket(time, stepOf(times), "axis")),
      },
      {
        ...axis,
        size: 54,
        space: 36,
        incrs: WHOLE_STEPS,
        grid: { stroke: colour("line"), width: 1 },
        values: (_plot, splits) => splits.map(format),
      },
    ],
    series: [{}, ...drawn],
  } satisfies uPlot.Options;
}

/** The legend reads out the bucket under the pointer, or the one that the arrow keys reach. */
export function Chart(props: ChartProps) {
  const { label, kind, times, series, format = formatCompact } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const [point, setPoint] = useState<number | undefined>(undefined);
  const data = (): uPlot.AlignedData => [
    times,
    ...(kind === "bars" ? stack(series) : series.map(({ values }) => values)),
  ];

  const shape = [useSignal(theme), kind, ...series.map(({ tone }) => tone)].join();
  useEffect(() => {
    const element = box.current as HTMLElement;
    const made = new uPlot(options(props, element, setPoint), data(), element);
    const watcher = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: HEIGHT }),
    );
    watcher.observe(element);
    plot.current = made;
    return () => {
      watcher.disconnect();
      made.destroy();
    };
  }, [shape]);
  useEffect(() => plot.current?.setData(data()), [times, series]);

  function move(event: KeyboardEvent) {
    const by = Number(event.key === "ArrowRight") - Number(event.key === "ArrowLeft");
    const time = times[point === undefined ? times.length - 1 : point + by];
    if (by && time) plot.current?.setCursor({ left: plot.current.valToPos(time, "x"), top: 0 });
  }

  const time = point === undefined ? undefined : times[point];
  const reading = (value?: number | null) => (typeof value === "number" ? format(value) : "–");
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys read it.
    <figure class="chart" aria-label={label} tabIndex={0} onKeyDown={move}>
      <figcaption aria-live="polite">
        {series.map(({ label, tone, values }) => (
          <span key={label} class={`key ${tone}`}>
            {label} {point !== undefined && <b>{reading(values[point])}</b>}
          </span>
        ))}
        {time && <span class="when">{formatBucket(time, stepOf(times), "legend")}</span>}
      </figcaption>
      <div ref={box} class="plot" />
    </figure>
  );
}

/** Successes, with failures stacked on them, as small as a word. */
export function Sparkline({ label, good, bad }: { label: string; good: Values; bad: Values }) {
  const tallest = Math.max(1, ...good.map((value, i) => (value ?? 0) + (bad[i] ?? 0)));
  const height = (value?: number | null) => (value ? Math.max((value / tallest) * 22, 1.5) : 0);
  const bars = (bar: (i: number) => [from: number, length: number]) =>
    good.map((_, i) => `M${i * 5 + 2} ${24 - bar(i)[0]}v${-bar(i)[1]}`).join("");
  return (
    <svg class="sparkline" viewBox={`0 0 ${good.length * 5} 24`} role="img" aria-label={label}>
      <path class="neutral" d={bars(() => [0, 1])} />
      <path class="good" d={bars((i) => [0, height(good[i])])} />
      <path class="bad" d={bars((i) => [height(good[i]), height(bad[i])])} />
    </svg>
  );
}
