"""What a Prometheus scrape costs, with few destinations and with many."""

import contextlib
import statistics
import time

from plan import HOUR_MS, Bench
from report import Result
from subjects import Postern
from tools import Sink
from trial import Trial

FEW_DESTINATIONS = 100
PER_TENANT = 10
SCRAPES = 2000
CPU = "CPU µs per scrape"


def _use_destinations(bench: Bench, postern: Postern, sink: Sink, count: int) -> None:
    """They get deliveries, so that the server has whatever it keeps for one in use."""
    tenants = count // PER_TENANT
    postern.add_tenants(sink, range(tenants))
    Trial(bench.build, postern).deliver(sink, bench.load(HOUR_MS, count=tenants, tenants=tenants))


def _time_scrapes(postern: Postern) -> dict[str, float]:
    waits = []
    with postern.connect() as scraper:
        cpu_before = postern.cpu_seconds()
        for _ in range(SCRAPES):
            started = time.perf_counter()
            page = scraper.call("GET", "/metrics")
            waits.append(time.perf_counter() - started)
        cpu_seconds = postern.cpu_seconds() - cpu_before
    return {
        CPU: 1e6 * cpu_seconds / SCRAPES,
        "median ms": 1000 * statistics.median(waits),
        "lines": page.count(b"\n"),
    }


def scrape(bench: Bench, result: Result) -> None:
    counts = (FEW_DESTINATIONS, bench.plan.scraped_destinations)
    few, many = (f"{count:,} destinations" for count in counts)
    result.description = f"/metrics with {few} and with {many}, all in use"
    with contextlib.ExitStack() as running:
        servers = {}
        for name, count in zip((few, many), counts, strict=True):
            sink = running.enter_context(Sink(bench.build, 1, fan_out=PER_TENANT))
            servers[name] = running.enter_context(bench.started(Postern, sink, range(0)))
            _use_destinations(bench, servers[name], sink, count)
        for _ in bench.turns(Postern):
            for name, postern in servers.items():
                result.record(name, _time_scrapes(postern))
    result.at_most(f"CPU, ratio to {few}", result.compare(CPU, many, few), 1.2)
