"""Measures libpostern-amqp's delayed publishing against two other ways to fill a queue."""

import subprocess
import sys
from pathlib import Path

from plan import Bench
from processes import BenchError
from rabbitmq import unstarted_broker
from report import Result

RATE = "confirmed messages/s"
PLAIN, DELAYED, REDECLARED = MODES = ("plain", "delayed", "declare and await each")
WINDOW = 1000
SERIAL_SHARE = 25  # The slow way gets this many times fewer messages, to take about as long.


def _publish(build: Path, url: str, mode: str, count: int) -> float:
    serial = mode == REDECLARED
    command = [build / "bench-amqp", "--mode", MODES.index(mode)]
    command += ["--count", count // SERIAL_SHARE if serial else count]
    command += ["--window", 1 if serial else WINDOW]
    done = subprocess.run(
        list(map(str, command)), env={"AMQP_URL": url}, capture_output=True, text=True
    )
    if done.returncode != 0:
        raise BenchError(done.stderr.strip())
    return float(done.stdout)


def amqp(bench: Bench, result: Result) -> None:
    build, runs, count = bench.build, bench.plan.amqp_runs, bench.plan.amqp_messages
    result.description = (
        f"{count:,} persistent 1 KiB messages to a classic RabbitMQ queue, {WINDOW:,} at a time"
    )
    with unstarted_broker(bench.scratch) as broker:
        broker.start()
        for mode in MODES:  # Erlang loads its code on first use.
            _publish(build, broker.url, mode, count // 5)
        for run in range(runs):
            # Each takes its turn at going first, in case one leaves the broker with work to do.
            for mode in MODES[run % len(MODES) :] + MODES[: run % len(MODES)]:
                print(f"  run {run + 1} of {runs}: {mode}", file=sys.stderr)
                result.record(mode, {RATE: _publish(build, broker.url, mode, count)})

    for peer, limit in ((PLAIN, 0.9), (REDECLARED, 5)):
        ratio = result.compare(RATE, DELAYED, peer)
        result.at_least(f"delayed rate, ratio to {peer}", ratio, limit)
