"""One long run of the standard workload: what is slower or larger at the end than after a tenth."""

import shutil
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import queries
import usage
from cluster import PosternCluster
from plan import HOUR_MS, Bench
from processes import BenchError
from queries import KEYED, SCANNING, Query, Sample
from report import Result
from subjects import Nginx, Postern
from tools import TENANTS, Sink, tenant_id
from trial import CPU, RATE, Trial

FIRST, LAST = "first tenth", "last tenth"
BYTES_PER_EVENT = 3000
STARTS = 5
CORRECTED = "rate, ratio to nginx before and after"
PEAK, START_UP, WORST = "peak RSS MB", "ms to start and answer", "worst ms of any filter"
BESIDE = "rate beside the worst filter, ratio to alone"


class Growth:
    def __init__(self, bench: Bench, postern: Postern, sink: Sink, events: int) -> None:
        self._bench, self._postern, self._sink = bench, postern, sink
        self._trial = Trial(bench.build, postern)
        self._tenth = bench.load(HOUR_MS, count=events // 10)
        self._short = bench.load(bench.plan.shape_ms)

    def add_tenth(self) -> float:
        return self._trial.deliver(self._sink, self._tenth, settle=False).rate

    def measure_tenth(self) -> dict[str, float]:
        """The machine's speed drifts over so long a run, so nginx gauges it on either side."""
        pids = self._postern.server_pids()
        self._postern.settle()
        gauged = self._gauge()
        usage.forget_peak(pids)
        run = self._trial.deliver(self._sink, self._tenth)
        figures = {
            RATE: run.rate,
            CPU: run.figures()[CPU],
            "seconds of trailing work": time.monotonic() - run.received.last_at,
            PEAK: run.peak_mb,
            "RSS MB afterwards": usage.resident_mb(pids),
            "duplicates": run.received.duplicates,
        }
        if gauged := gauged + self._gauge():
            figures[CORRECTED] = run.rate / statistics.mean(gauged)
        return figures

    def _gauge(self) -> list[float]:
        turns = self._bench.turns(Nginx, runs=1)
        return [self._bench.measure(kind, self._short).rate for kind in turns]

    def time_start_up(self) -> dict[str, float]:
        times = []
        for _ in range(STARTS):
            self._postern.shut_down()
            started = time.perf_counter()
            self._postern.launch()
            self._postern.call("GET", f"/events?tenant_id={tenant_id(0)}&limit=1")
            times.append(1000 * (time.perf_counter() - started))
        return {START_UP: statistics.median(times)}

    def time_queries(self) -> dict[str, float]:
        postern = self._postern
        postern.settle()
        samples = queries.take_samples(postern)
        every = KEYED | SCANNING
        timings = {name: queries.time_query(postern, every[name], samples) for name in every}
        worst = max(SCANNING, key=lambda name: timings[name].worst_ms)
        return {f"ms for {name}": timing.median_ms for name, timing in timings.items()} | {
            WORST: timings[worst].worst_ms,
            "filters that met the time limit": sum(timing.gave_up for timing in timings.values()),
            **self._publish_beside(SCANNING[worst], samples[0]),
        }

    def _short_rate(self) -> float:
        return self._trial.deliver(self._sink, self._short, settle=False).rate

    def _publish_beside(self, query: Query, sample: Sample) -> dict[str, float]:
        done = threading.Event()

        def keep_asking() -> None:
            with self._postern.connect() as caller:
                while not done.is_set():
                    queries.ask(caller, query, sample)

        self._short_rate()  # The server has just restarted.
        before = self._short_rate()
        with ThreadPoolExecutor(1) as background:
            asking = background.submit(keep_asking)
            try:
                beside = self._short_rate()
            finally:
                done.set()
            asking.result()
        alone = (before + self._short_rate()) / 2
        return {"rate beside the worst filter": beside, BESIDE: beside / alone}


def _grow(bench: Bench, result: Result, kind: type[Postern], events: int) -> None:
    if shutil.disk_usage(bench.scratch).free < events * BYTES_PER_EVENT:
        raise BenchError(f"{bench.scratch} needs {events * BYTES_PER_EVENT / 1e9:.0f} GB free")
    with (
        Sink(bench.build, bench.plan.hosts) as sink,
        Sink(bench.build, 1, outage_ms=HOUR_MS, outage_percent=100) as failing,
        bench.started(kind, sink, range(TENANTS)) as postern,
    ):
        queries.plant_rare_values(postern, failing)
        run = Growth(bench, postern, sink, events)

        def stop_and_measure(tenth: str) -> None:
            for step in (run.measure_tenth, run.time_start_up, run.time_queries):
                print(f"  {tenth}: {step.__name__}", file=sys.stderr)
                result.record(tenth, step())

        stop_and_measure(FIRST)
        for tenth in range(2, 10):
            rate = run.add_tenth()
            print(f"  tenth {tenth}: {rate:,.0f} events/s", file=sys.stderr)
            result.record("between", {RATE: rate})
        stop_and_measure(LAST)


def _judge(result: Result) -> None:
    def change(figure: str) -> float | None:
        first, last = result.median(figure, FIRST), result.median(figure, LAST)
        return last / first if first and last else None

    result.at_least("rate, last over first", change(RATE), 0.8)
    result.at_least("the same, corrected by nginx", change(CORRECTED), 0.8)
    result.at_most("peak RSS, last over first", change(PEAK), 1.1)
    result.at_most("start-up, last over first", change(START_UP), 2)
    for name in KEYED:
        result.at_most(f"{name}, last over first", change(f"ms for {name}"), 2)
    result.at_most(WORST, result.median(WORST, LAST), 1.1 * queries.TIME_LIMIT_MS)
    result.at_least(BESIDE, result.median(BESIDE, LAST), 0.9)


def _measure(bench: Bench, result: Result, kind: type[Postern], events: int) -> None:
    result.description = f"the first and the last tenth of {events:,} events, for {kind.name}"
    if kind in bench.programs:
        _grow(bench, result, kind, events)
        _judge(result)


def growth(bench: Bench, result: Result) -> None:
    _measure(bench, result, Postern, bench.plan.growth)


def cluster_growth(bench: Bench, result: Result) -> None:
    _measure(bench, result, PosternCluster, bench.plan.cluster_growth)
