"""What is measured, and Postern's target for each figure."""

import contextlib
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import usage
from processes import BenchError
from report import Result
from subjects import Nginx, Outpost, Postern, Subject
from tools import TENANTS, Load, Sink
from trial import RATE, Delivered, Trial

HOUR_MS = 3_600_000


@dataclass(frozen=True)
class Plan:
    """How much to measure. The defaults are the full benchmark."""

    runs: int = 3
    backlog_runs: int = 1  # One takes minutes.
    connections: int = 256
    hosts: int = 1  # As for nginx, which has one upstream.
    warm_up_ms: int = 1000
    throughput_ms: int = 10_000
    latency_ms: int = 6000
    shape_ms: int = 2000
    hanging_ms: int = 16_000  # Three rounds of the default 5 s timeout.
    backlog: int = 2_000_000
    hanging_backlog: int = 100_000
    retries: int = 200_000
    held_back: int = 1_000_000  # Scheduled, paused or replayed.
    retained_mb: int = 200
    imported_events: int = 300_000
    scraped_destinations: int = 100_000
    charted_attempts: int = 10_000_000
    amqp_runs: int = 15  # They are short, and the broker is uneven.
    amqp_messages: int = 30_000
    broker_messages: int = 60_000
    broker_ms: int = 10_000  # For publishing them, which a slow subject may not finish.


QUICK = Plan(
    runs=1,
    warm_up_ms=300,
    throughput_ms=2000,
    latency_ms=2000,
    shape_ms=500,
    hanging_ms=6000,
    backlog=20_000,
    hanging_backlog=10_000,
    retries=10_000,
    held_back=20_000,
    retained_mb=20,
    imported_events=20_000,
    scraped_destinations=2000,
    charted_attempts=100_000,
    amqp_runs=1,
    amqp_messages=10_000,
    broker_messages=10_000,
    broker_ms=2000,
)


@dataclass
class Bench:
    build: Path
    scratch: Path
    plan: Plan
    programs: dict[type[Subject], Path]  # The subjects that take part.
    top_rates: dict[type[Subject], float] = field(default_factory=dict)

    def turns(self, *kinds: type[Subject], runs: int = 0) -> Iterator[type[Subject]]:
        """Every subject once in each run, so that a change in the machine touches them alike."""
        runs = runs or self.plan.runs
        for run in range(1, runs + 1):
            for kind in (kind for kind in kinds if kind in self.programs):
                print(f"  run {run} of {runs}: {kind.name}", file=sys.stderr)
                yield kind

    def load(self, duration_ms: int, **shape: Any) -> Load:
        return Load(duration_ms, self.plan.connections, **shape)

    @contextlib.contextmanager
    def started(
        self, kind: type[Subject], sink: Sink, tenants: range, **settings: object
    ) -> Iterator[Any]:
        with kind(self.programs[kind], self.scratch) as subject:
            subject.start(sink, tenants, **settings)
            yield subject

    def measure(self, kind: type[Subject], load: Load, hosts: int = 0) -> Delivered:
        """Warms up a new instance, then delivers the load through it."""
        with (
            Sink(self.build, hosts or self.plan.hosts) as sink,
            self.started(kind, sink, range(load.tenants)) as subject,
        ):
            trial = Trial(self.build, subject)
            trial.deliver(sink, replace(load, duration_ms=self.plan.warm_up_ms))
            return trial.deliver(sink, load)

    def top_rate(self, kind: type[Subject]) -> float:
        """The throughput scenario's median, or one such run if that scenario was left out."""
        if kind not in self.top_rates:
            self.top_rates[kind] = self.measure(kind, self.load(self.plan.throughput_ms)).rate
        return self.top_rates[kind]


def memory_allowance_mb(connections: float | None) -> float | None:
    return None if connections is None else 256 + 0.064 * connections


def throughput(bench: Bench, result: Result) -> None:
    load = bench.load(bench.plan.throughput_ms)
    result.description = f"1 KiB events for {TENANTS:,} tenants, {load.connections} publishers"
    for kind in bench.turns(Postern, Nginx, Outpost):
        run = bench.measure(kind, load)
        result.record(kind.name, run.figures())
    for kind in bench.programs:
        if rate := result.median(RATE, kind.name):
            bench.top_rates[kind] = rate

    result.at_least("rate, ratio to nginx", result.compare(RATE, "postern", "nginx"), 1 / 3)
    result.at_least("rate, ratio to Outpost", result.compare(RATE, "postern", "outpost"), 10)
    allowance = memory_allowance_mb(result.median("open connections", "postern"))
    result.at_most("peak RSS MB", result.median("peak RSS MB", "postern"), allowance)


def latency(bench: Bench, result: Result) -> None:
    rate = 1000
    if Outpost in bench.programs:
        rate = min(rate, int(bench.top_rate(Outpost) / 2))
    result.description = f"from publish to receiver, at {rate:,} events/s in an open loop"
    for kind in bench.turns(Postern, Nginx, Outpost):
        run = bench.measure(kind, bench.load(bench.plan.latency_ms, rate=rate))
        figures = {
            "p50 ms": run.received.p50_ms,
            "p99 ms": run.received.p99_ms,
            "p99 ms until accepted": run.published.p99_ms,
        }
        result.record(kind.name, figures)
    result.at_most("p99, ratio to Outpost", result.compare("p99 ms", "postern", "outpost"), 1 / 5)


def memory(bench: Bench, result: Result) -> None:
    result.description = f"idle, with {TENANTS:,} tenants"
    for kind in bench.turns(Postern, Outpost):
        with (
            Sink(bench.build, bench.plan.hosts) as sink,
            bench.started(kind, sink, range(TENANTS)) as subject,
        ):
            subject.settle()
            figures = {
                "RSS MB": usage.resident_mb(subject.server_pids()),
                "PSS MB, with services": usage.proportional_mb(subject.all_pids()),
            }
            result.record(kind.name, figures)
    result.at_most("idle RSS MB", result.median("RSS MB", "postern"), 30)


def _build_and_drain_backlog(bench: Bench) -> dict[str, float]:
    plan = bench.plan
    # With no timeout in sight nothing fails, so after the crash every delivery is due at once.
    with (
        Sink(bench.build, plan.hosts, hang=True) as hanging,
        bench.started(Postern, hanging, range(TENANTS), DELIVERY_TIMEOUT_SECONDS=3600) as postern,
    ):
        trial = Trial(bench.build, postern)
        published = trial.publish(bench.load(HOUR_MS, count=plan.backlog))
        if published.accepted < plan.backlog:
            raise BenchError(f"only {published.accepted:,} events were accepted in an hour")
        waiting = {
            "accepted events/s": published.accepted / published.seconds,
            "peak RSS MB, waiting": trial.peak_mb(),
            "open connections, waiting": published.connections + hanging.report().peak_connections,
        }
        postern.crash()
        hanging.close()

        with Sink(bench.build, plan.hosts, port=hanging.port) as healthy:
            restarted_at = time.monotonic()
            postern.launch()
            received = trial.receive(healthy, published.accepted)
            return waiting | {
                "seconds to first delivery": received.first_at - restarted_at,
                "drained events/s": received.events / (received.last_at - restarted_at),
                "peak RSS MB, draining": trial.peak_mb(),
                "open connections, draining": received.peak_connections,
                "duplicates": received.duplicates,
            }


def backlog(bench: Bench, result: Result) -> None:
    result.description = f"{bench.plan.backlog:,} deliveries on disk, drained after SIGKILL"
    ratio = "drain rate, ratio to hot rate"
    for kind in bench.turns(Postern, runs=bench.plan.backlog_runs):
        hot_rate = bench.top_rate(kind)
        figures = _build_and_drain_backlog(bench)
        result.record(kind.name, figures | {ratio: figures["drained events/s"] / hot_rate})

    result.at_least(ratio, result.median(ratio, "postern"), 0.4)
    for phase in ("waiting", "draining"):
        peak = f"peak RSS MB, {phase}"
        allowance = memory_allowance_mb(result.median(f"open connections, {phase}", "postern"))
        result.at_most(peak, result.median(peak, "postern"), allowance)


def _deliver_beside_hanging(bench: Bench, rate: int) -> dict[str, float]:
    plan = bench.plan
    steady = bench.load(plan.latency_ms, rate=rate, first_tenant=TENANTS, tenants=1)
    with (
        Sink(bench.build, TENANTS, hang=True) as hanging,
        Sink(bench.build, 1, first_host=TENANTS) as healthy,
        bench.started(Postern, hanging, range(TENANTS)) as postern,
    ):
        postern.add_tenants(healthy, range(TENANTS, TENANTS + 1))
        trial = Trial(bench.build, postern)
        trial.deliver(healthy, replace(steady, duration_ms=plan.warm_up_ms))
        alone = trial.deliver(healthy, steady)

        trial.publish(bench.load(HOUR_MS, count=plan.hanging_backlog))
        hanging.reset()
        beside = trial.deliver(healthy, replace(steady, duration_ms=plan.hanging_ms), settle=False)
        hung = hanging.report()
        if not hung.requests:
            raise BenchError("postern left the hanging destinations alone, so nothing was tested")
        postern.crash()  # A clean stop would wait for them to time out.
    return {
        "p50 ms, alone": alone.received.p50_ms,
        "p99 ms, alone": alone.received.p99_ms,
        "p50 ms, beside hanging": beside.received.p50_ms,
        "p99 ms, beside hanging": beside.received.p99_ms,
        "hanging attempts begun": hung.requests,
        "hanging connections": hung.peak_connections,
    }


def isolation(bench: Bench, result: Result) -> None:
    rate = 200
    result.description = (
        f"a healthy destination at {rate} events/s, beside {TENANTS:,} that hang"
        f" on {bench.plan.hanging_backlog:,} deliveries"
    )
    for kind in bench.turns(Postern):
        result.record(kind.name, _deliver_beside_hanging(bench, rate))
    if alone := result.median("p99 ms, alone", "postern"):
        beside = "p99 ms, beside hanging"
        result.at_most(beside, result.median(beside, "postern"), max(2 * alone, alone + 10))


def shapes(bench: Bench, result: Result) -> None:
    result.description = "delivered events/s, with one thing changed from the throughput scenario"
    usual, hosts = bench.load(bench.plan.shape_ms), bench.plan.hosts
    variants = {
        "100 B": (replace(usual, payload_size=100), hosts),
        "64 KiB": (replace(usual, payload_size=64 * 1024), hosts),
        "random ids": (replace(usual, random_ids=True), hosts),
        "one tenant": (replace(usual, tenants=1), hosts),
        f"{TENANTS:,} hosts": (usual, TENANTS),
    }
    for name, variant in variants.items():
        for kind in bench.turns(Postern, Nginx):
            result.record(kind.name, {name: bench.measure(kind, *variant).rate})
        result.compare(name, "postern", "nginx")
