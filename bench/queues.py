"""Measures RabbitMQ as a publish queue and as a destination."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from network import LOOPBACK
from plan import Bench
from processes import BenchError
from rabbitmq import RabbitMQ, unstarted_broker
from report import Result
from subjects import Outpost, Postern, Subject
from to_broker import (
    Target,
    measure_destination,
    record_targets,
    record_webhook_rate,
    subjects_of_run,
)
from tools import TENANTS, Sink, command_line
from trial import Trial

FILL, DRAIN, DELETE = range(3)  # bench-queue's actions.
TOPIC = "order.paid"
POISON_PERIOD = 10
OUTPOST_SHARE = 12  # It gets this many times fewer messages, to take about as long.

BARE = "bare consumer"
RATE = "drained events/s"
POISONED_RATE = "good events/s, with 10% poison"


class Queue(Target):
    """It has the topic's name, so that the default exchange routes a destination's events to it."""

    description = "a classic RabbitMQ queue, persistent and confirmed"

    def __init__(self, build: Path, broker: RabbitMQ) -> None:
        self.url = broker.url
        self._build = build
        self._broker = broker
        self._next_number = 0

    def run(self, action: int, **options: int) -> float:
        command = command_line(self._build / "bench-queue", action=action, **options)
        env = {"AMQP_URL": self.url, "QUEUE": TOPIC}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        if done.returncode != 0:
            raise BenchError(done.stderr.strip())
        return float(done.stdout)

    def fill(self, count: int, *, poison: bool = False) -> float:
        first, self._next_number = self._next_number, self._next_number + count
        return self.run(FILL, count=count, first_number=first, tenants=TENANTS, poison=poison)

    def destination(self) -> dict[str, object]:
        return {
            "type": "rabbitmq",
            "config": {"server_url": f"{LOOPBACK}:{self._broker.port}"},
            "credentials": {"username": "guest", "password": "guest"},
        }

    def bare_rate(self, count: int) -> float:
        """With the headers that a delivery has, since the broker pays for each."""
        return self.run(FILL, count=count, as_delivered=True)

    def count(self) -> int:
        return int(
            self._broker.evaluate(
                f'{{ok, Q}} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<"{TOPIC}">>)),'
                "proplists:get_value(messages, rabbit_amqqueue:info(Q, [messages]))"
            )
        )

    def reset(self) -> None:
        self.run(DELETE)
        self.run(FILL)


@contextlib.contextmanager
def _new_queue(bench: Bench) -> Iterator[Queue]:
    with unstarted_broker(bench.scratch) as broker:
        broker.start()
        yield Queue(bench.build, broker)


@contextlib.contextmanager
def _frozen(subject: Subject) -> Iterator[None]:
    os.kill(subject.server.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(subject.server.pid, signal.SIGCONT)


def _drain(bench: Bench, kind: type[Subject], queue: Queue) -> dict[str, float]:
    count = bench.plan.broker_messages
    settings: dict[str, object] = {
        "TOPICS": TOPIC,
        "PUBLISH_RABBITMQ_SERVER_URL": queue.url,
        "PUBLISH_RABBITMQ_QUEUE": TOPIC,
    }
    if kind is Outpost:
        count //= OUTPOST_SHARE
        settings["PUBLISH_MAX_CONCURRENCY"] = 256

    with (
        Sink(bench.build, bench.plan.hosts) as sink,
        bench.started(kind, sink, range(TENANTS), **settings) as subject,
    ):

        def rate(count: int, *, poison: bool = False) -> float:
            subject.settle()
            sink.reset()
            with _frozen(subject):
                queue.fill(count, poison=poison)
            started_at = time.monotonic()
            good = count - count // POISON_PERIOD if poison else count
            return good / (Trial(bench.build, subject).receive(sink, good).last_at - started_at)

        rate(count // 10)
        figures = {RATE: rate(count), POISONED_RATE: rate(count, poison=True)}
        subject.server.stop(signal.SIGKILL)  # Failing messages would keep it busy for ever.
        return figures


def from_rabbitmq(bench: Bench, result: Result) -> None:
    plan = bench.plan
    result.description = (
        f"{plan.broker_messages:,} persistent 1 KiB events, from a full classic queue to webhooks;"
        " half of the poison is invalid, and half has an unknown topic"
    )
    with _new_queue(bench) as queue:
        for run in range(plan.runs):
            print(f"  run {run + 1} of {plan.runs}", file=sys.stderr)
            queue.reset()
            queue.fill(plan.broker_messages)
            result.record(BARE, {RATE: queue.run(DRAIN, count=plan.broker_messages)})
            for kind in subjects_of_run(bench, run):
                queue.reset()
                result.record(kind.name, _drain(bench, kind, queue))
            record_webhook_rate(bench, result)

    record_targets(result, RATE, BARE)
    clean, poisoned = (result.median(rate, Postern.name) for rate in (RATE, POISONED_RATE))
    if clean and poisoned:
        result.at_least("rate with poison, ratio to without", poisoned / clean, 0.5)


def to_rabbitmq(bench: Bench, result: Result) -> None:
    with _new_queue(bench) as queue:
        measure_destination(bench, result, queue)
