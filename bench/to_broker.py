"""Measures delivery to a broker, beside a bare client's rate on the same broker."""

import sys
import time
from abc import ABC, abstractmethod
from dataclasses import replace

from plan import Bench
from report import Result
from subjects import Gateway, Outpost, Postern, Subject
from tools import Load, Sink
from trial import RATE, STALL_SECONDS, Trial

BARE = "bare client"
WEBHOOK_RATE = "events/s to webhooks"


class Target(ABC):
    """A queue or topic on a broker that is running."""

    description: str  # Such as "a classic RabbitMQ queue".

    @abstractmethod
    def destination(self) -> dict[str, object]:
        """The type, config and credentials of a destination that leads there."""

    @abstractmethod
    def bare_rate(self, count: int) -> float:
        """Sends that many 1 KiB messages with a bare client. Those acknowledged each second."""

    @abstractmethod
    def count(self) -> int:
        """How many messages have arrived. Only its growth between resets matters."""

    @abstractmethod
    def reset(self) -> None:
        """Before each run: clears away whatever of the last one could slow the broker."""


def subjects_of_run(bench: Bench, run: int) -> list[type[Subject]]:
    """Outpost has only the last: it takes long to start, and is too far off to need a median."""
    wanted = (Postern, Outpost) if run == bench.plan.runs - 1 else (Postern,)
    return [kind for kind in bench.programs if kind in wanted]


def record_webhook_rate(bench: Bench, result: Result) -> None:
    """In every run, since the machine's speed drifts from one to the next."""
    load = bench.load(bench.plan.broker_ms, count=bench.plan.broker_messages)
    result.record(Postern.name, {WEBHOOK_RATE: bench.measure(Postern, load).rate})


def record_targets(result: Result, rate: str, bare: str) -> None:
    """Postern is to reach 70% of the bare client's rate, or of its own to webhooks if lower."""
    rates, ratio = result.figures[rate], f"ratio to the lower of the {bare}'s and webhooks'"
    webhook_rates = result.figures[WEBHOOK_RATE][Postern.name]
    for ours, *limits in zip(rates[Postern.name], rates[bare], webhook_rates, strict=True):
        result.record(Postern.name, {ratio: ours / min(limits)})
    result.at_least(ratio, result.median(ratio, Postern.name), 0.7)


def _deliver(subject: Gateway, trial: Trial, target: Target, load: Load) -> float:
    before = target.count()
    published = trial.publish(load)
    arrived, progress_at = 0, time.monotonic()
    while arrived < published.accepted:
        subject.server.check_running()
        if (count := target.count() - before) > arrived:
            arrived, progress_at = count, time.monotonic()
        elif time.monotonic() - progress_at > STALL_SECONDS:
            raise subject.server.failure(f"delivered {arrived:,} of {published.accepted:,} events")
        if arrived < published.accepted:
            time.sleep(0.05)
    return published.accepted / (progress_at - published.started_at)


def _measure(bench: Bench, kind: type[Subject], target: Target) -> float:
    load = bench.load(bench.plan.broker_ms, count=bench.plan.broker_messages, tenants=1)
    with Sink(bench.build, 1) as unused, bench.started(kind, unused, range(0)) as subject:
        subject.put_tenants(range(1))
        subject.add_destinations([(0, target.destination())])
        trial = Trial(bench.build, subject)
        _deliver(subject, trial, target, replace(load, count=load.count // 20))
        target.reset()
        return _deliver(subject, trial, target, load)


def measure_destination(bench: Bench, result: Result, target: Target) -> None:
    plan = bench.plan
    result.description = (
        f"1 KiB events from HTTP to {target.description}; Outpost waits for no acknowledgement"
    )
    target.reset()
    target.bare_rate(plan.broker_messages // 10)  # Brokers load their code on first use.
    for run in range(plan.runs):
        print(f"  run {run + 1} of {plan.runs}", file=sys.stderr)
        target.reset()
        result.record(BARE, {RATE: target.bare_rate(plan.broker_messages)})
        for kind in subjects_of_run(bench, run):
            target.reset()
            result.record(kind.name, {RATE: _measure(bench, kind, target)})
        record_webhook_rate(bench, result)
    record_targets(result, RATE, BARE)
