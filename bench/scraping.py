"""What a Prometheus scrape costs, with few destinations and with many."""

import contextlib
import http.client
import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from network import LOOPBACK
from processes import BenchError
from report import Result
from scenarios import HOUR_MS, Bench
from subjects import Postern
from tools import Sink, tenant_id
from trial import STALL_SECONDS, Trial

FEW_DESTINATIONS = 100
PER_TENANT = 10
CREATORS = 8
SCRAPES = 2000
CPU = "CPU µs per scrape"


class Caller:
    """Keeps its connection, as a scraper does."""

    def __init__(self, postern: Postern) -> None:
        self._connection = http.client.HTTPConnection(LOOPBACK, postern.port, timeout=30)
        self._headers = {"Authorization": f"Bearer {postern.api_key}"}

    def call(self, method: str, path: str, body: object = None) -> bytes:
        encoded = None if body is None else json.dumps(body).encode()
        self._connection.request(method, path, encoded, self._headers)
        response = self._connection.getresponse()
        if response.status >= http.HTTPStatus.MULTIPLE_CHOICES:
            raise BenchError(f"{method} {path} was answered with {response.status}")
        return response.read()

    def close(self) -> None:
        self._connection.close()


def _add_tenants(postern: Postern, sink: Sink, tenants: range) -> None:
    with contextlib.closing(Caller(postern)) as api:
        for tenant in tenants:
            path, url = f"/api/v1/tenants/{tenant_id(tenant)}", f"http://{sink.authority(tenant)}/"
            api.call("PUT", path)
            webhook = {"type": "webhook", "topics": ["*"], "config": {"url": url}}
            for _ in range(PER_TENANT):
                api.call("POST", f"{path}/destinations", webhook)


def _use_destinations(bench: Bench, postern: Postern, sink: Sink, count: int) -> None:
    """Each gets a delivery, so that the server has whatever it keeps for one in use."""
    tenants = count // PER_TENANT
    with ThreadPoolExecutor(CREATORS) as creators:
        shares = [range(first, tenants, CREATORS) for first in range(CREATORS)]
        list(creators.map(lambda share: _add_tenants(postern, sink, share), shares))
    Trial(bench.build, postern).publish(bench.load(HOUR_MS, count=tenants, tenants=tenants))
    deadline = time.monotonic() + STALL_SECONDS
    while (requests := sink.report().requests) < count:
        if time.monotonic() > deadline:
            raise BenchError(f"only {requests:,} of {count:,} destinations got their event")
        time.sleep(0.1)
    postern.settle()


def _time_scrapes(postern: Postern) -> dict[str, float]:
    waits = []
    with contextlib.closing(Caller(postern)) as scraper:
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
            sink = running.enter_context(Sink(bench.build, 1))
            servers[name] = running.enter_context(bench.started(Postern, sink, range(0)))
            _use_destinations(bench, servers[name], sink, count)
        for _ in bench.turns(Postern):
            for name, postern in servers.items():
                result.record(name, _time_scrapes(postern))
    result.at_most(f"CPU, ratio to {few}", result.compare(CPU, many, few), 1.2)
