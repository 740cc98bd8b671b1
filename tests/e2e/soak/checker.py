"""Judges a soak by what its publishers and receivers wrote down. It never asks the server.

Times are in seconds, by one monotonic clock."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

RETRY_WAIT = 1
CLOCK_TOLERANCE = 0.01  # The server plans by the wall clock.


@dataclass
class Publication:
    """Events that share a key are published in the order of their records."""

    event_id: str
    destinations: tuple[str, ...]
    body: bytes
    key: str | None = None
    is_accepted: bool = False  # By a 202, or by the broker's confirm.


@dataclass(frozen=True)
class Arrival:
    destination: str
    event_id: str
    body: bytes
    time: float  # Before it was answered.
    status: int | None  # None if it got no answer.
    retry_after: int = 0

    @property
    def is_success(self):
        return self.status == 200


@dataclass
class Records:
    publications: list[Publication] = field(default_factory=list)
    arrivals: list[Arrival] = field(default_factory=list)
    # The (start, end) of each fault that can lose an outcome. Only then may an attempt be made
    # again at once, or a copy of an event that has ended be sent late.
    upsets: list[tuple[float, float]] = field(default_factory=list)

    def was_upset(self, start, end):
        return any(first <= end and start <= last for first, last in self.upsets)


@dataclass
class Verdict:
    faults: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    counts: Counter = field(default_factory=Counter)

    def __str__(self):
        lines = [f"{count:>8} {name}" for name, count in sorted(self.counts.items())]
        for kind, cases in self.faults.items():
            lines.append(f"{len(cases):>8} {kind.upper()}, such as {cases[0]}")
        return "\n".join(lines)


def _histories(records):
    """The arrivals of each delivery, by (destination, event id), earliest first."""
    histories = defaultdict(list)
    for arrival in sorted(records.arrivals, key=lambda arrival: arrival.time):
        histories[arrival.destination, arrival.event_id].append(arrival)
    return histories


def _accepted_deliveries(records):
    return [(d, p) for p in records.publications if p.is_accepted for d in p.destinations]


def _check_losses(records, histories, verdict):
    verdict.counts["events accepted"] = sum(p.is_accepted for p in records.publications)
    for destination, publication in _accepted_deliveries(records):
        if not any(a.is_success for a in histories[destination, publication.event_id]):
            verdict.faults["lost"].append(f"{publication.event_id} at {destination}")


def _check_contents(records, verdict):
    sent = {(d, p.event_id): p.body for p in records.publications for d in p.destinations}
    for arrival in records.arrivals:
        if sent.get((arrival.destination, arrival.event_id)) != arrival.body:
            verdict.faults["not as published"].append(arrival.event_id)


def _keeps_order(records, earlier, later):
    began = later[0].time
    has_ended = any(arrival.is_success and arrival.time < began for arrival in earlier)
    late_copies = [arrival.time for arrival in earlier if arrival.time > began]
    return has_ended and all(records.was_upset(time, time) for time in late_copies)


def _check_order(records, histories, verdict):
    queues = defaultdict(list)
    for destination, publication in _accepted_deliveries(records):
        if publication.key:
            queues[destination, publication.key].append((destination, publication.event_id))
    for deliveries in queues.values():
        for earlier, later in pairwise(deliveries):
            verdict.counts["pairs checked for order"] += 1
            if histories[later] and not _keeps_order(records, histories[earlier], histories[later]):
                verdict.faults["out of order"].append(f"{later[1]} and {earlier[1]} at {later[0]}")


def _check_retries(records, histories, verdict):
    for history in histories.values():
        for failure, retry in pairwise(history):
            # With no answer, a kept connection may have been stale, and is replaced at once.
            if failure.is_success or failure.status is None:
                continue
            verdict.counts["retries checked"] += 1
            waited = retry.time - failure.time
            if waited >= max(RETRY_WAIT, failure.retry_after) - CLOCK_TOLERANCE:
                continue
            if records.was_upset(failure.time, retry.time):
                verdict.counts["failed attempts repeated after a fault"] += 1
            else:
                verdict.faults["early"].append(f"{retry.event_id}, after {waited:.3f} s")


def _count_duplicates(histories, verdict):
    for history in histories.values():
        successes = sum(arrival.is_success for arrival in history)
        verdict.counts["deliveries"] += min(successes, 1)
        verdict.counts["duplicates"] += max(successes - 1, 0)


def check(records):
    verdict, histories = Verdict(), _histories(records)
    _check_losses(records, histories, verdict)
    _check_contents(records, verdict)
    _check_order(records, histories, verdict)
    _check_retries(records, histories, verdict)
    _count_duplicates(histories, verdict)
    return verdict
