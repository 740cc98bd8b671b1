"""The faults of a soak. Each is a context manager, and lasts as long as its block."""

import threading
import time
from collections.abc import Callable
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial

from support.modes import LEASE_SECONDS
from support.shims import STORE_LOG

TICK_SECONDS = 0.1
HICCUP_SECONDS = 1


@dataclass
class Fault:
    name: str
    begin: Callable
    seconds: float = 1.5
    is_upset: bool = False  # It can lose the outcome of an attempt.


@contextmanager
def _killed(node, receivers):
    with receivers.hanging():  # So that it dies with work in its hands.
        time.sleep(0.5)
        node.crash()
    try:
        yield
    finally:
        node.start()


def of_node(node, receivers):
    return [
        Fault("a node is killed", partial(_killed, node, receivers), is_upset=True),
        Fault("a node is frozen", lambda: node.process.frozen(), LEASE_SECONDS + 1.5, True),
    ]


def of_peers(receivers, queue):
    return [Fault("receivers are down", receivers.down), Fault("RabbitMQ restarts", queue.outage)]


def of_disk(disk):
    return [
        Fault("the disk is full", disk.full),
        Fault("the disk stalls", disk.stalled),
        Fault("a sync fails", lambda: nullcontext(disk.fail_once("sync", STORE_LOG)), 0.5),
    ]


def of_services(postgres, redis):
    return [
        Fault("PostgreSQL restarts", postgres.stopped, is_upset=True),
        Fault("PostgreSQL crashes", postgres.crashed, is_upset=True),
        # Which is what a hosted one does as its disk fills.
        Fault("PostgreSQL turns read-only", postgres.read_only, is_upset=True),
        Fault("Redis restarts empty", redis.stopped),
    ]


def plan(chance, rounds, of_nodes, others):
    """Yields the faults that happen together. In odd rounds each kind comes alone, and in even
    ones each of the others comes with a fault of a node."""
    for number in range(1, rounds + 1):
        if number % 2:
            steps = [[fault] for fault in chance.choice(of_nodes) + others]
        else:
            steps = [[chance.choice(chance.choice(of_nodes)), fault] for fault in others]
        yield from chance.sample(steps, len(steps))


@contextmanager
def noting_hiccups(records):
    """A machine that stops for a while is like a frozen node, and counts as an upset too."""
    stopping = threading.Event()

    def watch():
        last = time.monotonic()
        while not stopping.wait(TICK_SECONDS):
            if (now := time.monotonic()) - last > HICCUP_SECONDS:
                records.upsets.append((last, now + LEASE_SECONDS))
            last = now

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()
