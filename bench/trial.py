"""Puts load through a running subject, and refuses the figures unless every event arrived."""

import time
from dataclasses import dataclass
from pathlib import Path

import usage
from subjects import Subject
from tools import Load, Published, Received, Sink, run_load

RATE = "delivered events/s"
CPU = "CPU µs per event, with services"
STALL_SECONDS = 45  # Long enough for a first retry, which by default comes after 30 s.


@dataclass(frozen=True)
class Delivered:
    published: Published
    received: Received
    cpu_seconds: float
    peak_mb: float

    @property
    def rate(self) -> float:
        """A server that accepts faster than it delivers gains nothing by it."""
        return self.received.events / (self.received.last_at - self.published.started_at)

    @property
    def connections(self) -> int:
        return self.published.connections + self.received.peak_connections

    def figures(self) -> dict[str, float]:
        return {
            RATE: self.rate,
            "accepted events/s": self.published.accepted / self.published.seconds,
            CPU: 1e6 * self.cpu_seconds / self.received.events,
            "peak RSS MB": self.peak_mb,
            "open connections": self.connections,
            "duplicates": self.received.duplicates,
        }


class Trial:
    def __init__(self, build: Path, subject: Subject) -> None:
        self._build = build
        self._subject = subject
        self._next_number = 0

    def publish(self, load: Load) -> Published:
        subject = self._subject
        try:
            published = run_load(
                self._build, load, subject.port, subject.api_key, self._next_number
            )
        finally:
            subject.server.check_running()  # A crash explains more than the load's own error.
        self._next_number += published.accepted
        return published

    def receive(self, sink: Sink, accepted: int) -> Received:
        """Waits for as long as events keep coming, until the sink has them all."""
        server, expected = self._subject.server, accepted * sink.fan_out
        waiting_since = time.monotonic()
        while (received := sink.report()).events < expected:
            server.check_running()
            if time.monotonic() - max(waiting_since, received.last_at) > STALL_SECONDS:
                raise server.failure(f"delivered {received.events:,} of {expected:,} events")
            time.sleep(0.1)

        if strangers := received.strays + received.events - expected:
            raise server.failure(f"sent {strangers:,} requests that it should not have")
        if self._subject.signs and (unsigned := received.requests - received.signed):
            raise server.failure(f"sent {unsigned:,} requests without a signature")
        return received

    def deliver(self, sink: Sink, load: Load, *, settle: bool = True) -> Delivered:
        """Settling counts the subject's trailing work here, and keeps it out of the next load."""
        sink.reset(timed=load.rate > 0)
        cpu_before = self._subject.cpu_seconds()
        published = self.publish(load)
        received = self.receive(sink, published.accepted)
        if settle:
            self._subject.settle()
        cpu_seconds = self._subject.cpu_seconds() - cpu_before
        return Delivered(published, received, cpu_seconds, self.peak_mb())

    def peak_mb(self) -> float:
        return usage.peak_resident_mb(self._subject.server_pids())
