"""Receivers as they are in the world: slow, behind TLS, or failing for a while."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from plan import Bench
from processes import BenchError, fresh_folder
from report import Result
from subjects import Postern
from tools import TENANTS, Sink
from trial import RATE, Trial

DELAY_MS = 200
IN_FLIGHT = "in flight, median"
LOW_IN_FLIGHT = "in flight, lowest tenth"
TLS_HOSTS = 2000
FAILING_PERCENT = 80
LIVE_RATE, LIVE_TENANTS = 1000, 100


def _overload(bench: Bench, fan_out: int) -> dict[str, float]:
    """Publishers that wait for their answers slow down with the server, so there are many."""
    load = replace(bench.load(bench.plan.overload_ms), connections=4 * bench.plan.connections)
    with (
        Sink(bench.build, bench.plan.hosts, delay_ms=DELAY_MS, fan_out=fan_out) as sink,
        bench.started(Postern, sink, range(TENANTS)) as postern,
        ThreadPoolExecutor(1) as background,
    ):
        trial = Trial(bench.build, postern)
        sink.reset()
        publishing = background.submit(trial.publish, load)
        samples = []
        while not wait([publishing], timeout=0.05).done:
            samples.append(sink.report())
        published, at_the_end = publishing.result(), sink.report()
        received = trial.receive(sink, published.accepted)

        steady = samples[len(samples) // 3 :]  # Before that, windows and connections are opening.
        in_flight = [sample.unanswered for sample in steady]
        delivered = steady[-1].events - steady[0].events
        return {
            IN_FLIGHT: statistics.median(in_flight),
            LOW_IN_FLIGHT: statistics.quantiles(in_flight, n=10)[0],
            "in flight, most": max(in_flight),
            "accepted deliveries/s": fan_out * published.accepted / published.seconds,
            "deliveries/s under overload": delivered / (steady[-1].last_at - steady[0].last_at),
            "backlog at its end": received.events - at_the_end.events,
            "seconds to drain it": received.last_at - at_the_end.last_at,
            "peak RSS MB": trial.peak_mb(),
            "duplicates": received.duplicates,
        }


def slow_receivers(bench: Bench, result: Result) -> None:
    """To keep 5,000 in flight for 200 ms each is to deliver 25,000 a second."""
    result.description = f"overload, while {TENANTS:,} tenants' receivers take {DELAY_MS} ms"
    fan_outs = {f"fan-out {fan_out}": fan_out for fan_out in (1, 5)}
    for _ in bench.turns(Postern):
        for name, fan_out in fan_outs.items():
            result.record(name, _overload(bench, fan_out))
    for name in fan_outs:
        result.at_least(f"{IN_FLIGHT}, {name}", result.median(IN_FLIGHT, name), 5000)


def _cold_then_warm(bench: Bench, authority_file: Path | None) -> dict[str, float]:
    load = bench.load(bench.plan.shape_ms, tenants=TLS_HOSTS)
    trust = {"SSL_CERT_FILE": authority_file} if authority_file else {}
    with (
        Sink(bench.build, TLS_HOSTS, authority_file=authority_file) as sink,
        bench.started(Postern, sink, range(TLS_HOSTS), **trust) as postern,
    ):
        trial = Trial(bench.build, postern)
        cold = trial.deliver(sink, load)
        warm = trial.deliver(sink, replace(load, duration_ms=bench.plan.latency_ms))
    return warm.figures() | {
        "new connections": warm.received.new_connections,
        f"{RATE}, cold": cold.rate,
        "p99 ms, cold": cold.received.p99_ms,
        "new connections, cold": cold.received.new_connections,
    }


def tls(bench: Bench, result: Result) -> None:
    result.description = f"{TLS_HOSTS:,} hosts with a certificate each; cold is with no connection"
    with fresh_folder(bench.scratch, "authority") as folder:
        for _ in bench.turns(Postern):
            result.record("http", _cold_then_warm(bench, None))
            result.record("https", _cold_then_warm(bench, folder / "authority.pem"))
    for figure in (RATE, f"{RATE}, cold"):
        result.compare(figure, "https", "http")


def _storm(bench: Bench) -> dict[str, float]:
    plan = bench.plan
    outage_ms = plan.overload_ms + 2 * plan.latency_ms // 3
    second = bench.load(1000, rate=LIVE_RATE, first_tenant=TENANTS, tenants=LIVE_TENANTS)
    with (
        Sink(bench.build, 1, outage_ms=outage_ms, outage_percent=FAILING_PERCENT) as failing,
        Sink(bench.build, 1, first_host=1) as healthy,
        bench.started(Postern, failing, range(TENANTS), RETRY_SCHEDULE=1) as postern,
        ThreadPoolExecutor(1) as background,
    ):
        postern.add_tenants(healthy, range(TENANTS, TENANTS + LIVE_TENANTS))
        live, burst = Trial(bench.build, postern), Trial(bench.build, postern)
        live.deliver(healthy, second)
        alone = live.deliver(healthy, replace(second, duration_ms=plan.shape_ms)).received

        failing.reset()
        published = burst.publish(bench.load(plan.overload_ms))
        due_at = published.started_at + outage_ms / 1000
        time.sleep(max(due_at - time.monotonic(), 0))
        tried = failing.report()
        if tried.requests < published.accepted:
            raise BenchError("retries fell due before all the first attempts had been made")

        draining = background.submit(burst.receive, failing, published.accepted)
        beside = [live.deliver(healthy, second, settle=False).received]
        while not draining.done():
            beside.append(live.deliver(healthy, second, settle=False).received)
        drained = draining.result()
        return {
            "accepted events/s, while failing": published.accepted / published.seconds,
            "retries": drained.refused,
            "drained retries/s": drained.refused / (drained.last_at - due_at),
            "live p99 ms, alone": alone.p99_ms,
            "live p50 ms, in the worst second": max(each.p50_ms for each in beside),
            "live p99 ms, in the worst second": max(each.p99_ms for each in beside),
            "peak RSS MB": burst.peak_mb(),
            "duplicates": drained.duplicates,
        }


def retry_storm(bench: Bench, result: Result) -> None:
    result.description = (
        f"{FAILING_PERCENT}% of a burst fails and falls due within one second,"
        f" beside {LIVE_RATE:,} live events/s for other tenants"
    )
    for kind in bench.turns(Postern):
        result.record(kind.name, _storm(bench))
