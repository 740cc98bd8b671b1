"""How much to measure, and on which subjects."""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from subjects import Subject
from tools import Load, Sink
from trial import Delivered, Trial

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
    shapes: tuple[str, ...] = ()  # All of them.
    many_tenants: int = 100_000
    growth: int = 10_000_000
    cluster_growth: int = 2_000_000
    overload_ms: int = 6000
    flood_ms: int = 60_000  # Of batches: long after a node has stopped taking them ahead.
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
    many_tenants=2000,
    growth=100_000,
    cluster_growth=50_000,
    overload_ms=2000,
    flood_ms=2000,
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
