"""The standard workload: its rate, latency and memory, and how it fares when receivers hang."""

import time
from dataclasses import replace

import usage
from cluster import PosternCluster
from plan import HOUR_MS, Bench
from processes import BenchError
from report import Result
from subjects import Nginx, Outpost, Postern
from tools import TENANTS, Sink
from trial import CPU, RATE, Trial

IDLE_MEMORY = "PSS MB, with services"


def memory_allowance_mb(connections: float | None) -> float | None:
    return None if connections is None else 256 + 0.064 * connections


def throughput(bench: Bench, result: Result) -> None:
    load = bench.load(bench.plan.throughput_ms)
    result.description = f"1 KiB events for {TENANTS:,} tenants, {load.connections} publishers"
    for kind in bench.turns(Postern, Nginx, Outpost):
        run = bench.measure(kind, load)
        result.record(kind.name, run.figures())
    for kind in bench.programs:
        if rate := result.median(RATE, kind.name):
            bench.top_rates[kind] = rate

    result.at_least("rate, ratio to nginx", result.compare(RATE, "postern", "nginx"), 0.45)
    result.at_least("rate, ratio to Outpost", result.compare(RATE, "postern", "outpost"), 15)
    result.at_most("CPU, ratio to Outpost", result.compare(CPU, "postern", "outpost"), 1 / 15)
    allowance = memory_allowance_mb(result.median("open connections", "postern"))
    result.at_most("peak RSS MB", result.median("peak RSS MB", "postern"), allowance)


def latency(bench: Bench, result: Result) -> None:
    rate = 1000
    if Outpost in bench.programs:
        rate = min(rate, int(bench.top_rate(Outpost) / 2))
    result.description = f"from publish to receiver, at {rate:,} events/s in an open loop"
    for kind in bench.turns(Postern, Nginx, Outpost):
        run = bench.measure(kind, bench.load(bench.plan.latency_ms, rate=rate))
        figures = {
            "p50 ms": run.received.p50_ms,
            "p99 ms": run.received.p99_ms,
            "p99 ms until accepted": run.published.p99_ms,
        }
        result.record(kind.name, figures)
    result.at_most("p99, ratio to Outpost", result.compare("p99 ms", "postern", "outpost"), 1 / 5)


def memory(bench: Bench, result: Result) -> None:
    result.description = f"idle, with {TENANTS:,} tenants"
    for kind in bench.turns(Postern, PosternCluster, Nginx, Outpost):
        with (
            Sink(bench.build, bench.plan.hosts) as sink,
            bench.started(kind, sink, range(TENANTS)) as subject,
        ):
            subject.settle()
            figures = {
                "RSS MB": usage.resident_mb(subject.server_pids()),
                IDLE_MEMORY: usage.proportional_mb(subject.all_pids()),
            }
            result.record(kind.name, figures)
    result.at_most("idle RSS MB", result.median("RSS MB", "postern"), 30)
    ratio = result.compare(IDLE_MEMORY, "postern", "outpost")
    result.at_most("idle memory with services, ratio to Outpost", ratio, 1 / 10)


def _build_and_drain_backlog(bench: Bench) -> dict[str, float]:
    plan = bench.plan
    # With no timeout in sight nothing fails, so after the crash every delivery is due at once.
    with (
        Sink(bench.build, plan.hosts, hang=True) as hanging,
        bench.started(Postern, hanging, range(TENANTS), DELIVERY_TIMEOUT_SECONDS=3600) as postern,
    ):
        trial = Trial(bench.build, postern)
        published = trial.publish(bench.load(HOUR_MS, count=plan.backlog))
        if published.accepted < plan.backlog:
            raise BenchError(f"only {published.accepted:,} events were accepted in an hour")
        waiting = {
            "accepted events/s": published.accepted / published.seconds,
            "peak RSS MB, waiting": trial.peak_mb(),
            "open connections, waiting": published.connections + hanging.report().peak_connections,
        }
        postern.crash()
        hanging.close()

        with Sink(bench.build, plan.hosts, port=hanging.port) as healthy:
            restarted_at = time.monotonic()
            postern.launch()
            received = trial.receive(healthy, published.accepted)
            return waiting | {
                "seconds to first delivery": received.first_at - restarted_at,
                "drained events/s": received.events / (received.last_at - restarted_at),
                "peak RSS MB, draining": trial.peak_mb(),
                "open connections, draining": received.peak_connections,
                "duplicates": received.duplicates,
            }


def backlog(bench: Bench, result: Result) -> None:
    result.description = f"{bench.plan.backlog:,} deliveries on disk, drained after SIGKILL"
    ratio = "drain rate, ratio to hot rate"
    for kind in bench.turns(Postern, runs=bench.plan.backlog_runs):
        hot_rate = bench.top_rate(kind)
        figures = _build_and_drain_backlog(bench)
        result.record(kind.name, figures | {ratio: figures["drained events/s"] / hot_rate})

    result.at_least(ratio, result.median(ratio, "postern"), 0.4)
    for phase in ("waiting", "draining"):
        peak = f"peak RSS MB, {phase}"
        allowance = memory_allowance_mb(result.median(f"open connections, {phase}", "postern"))
        result.at_most(peak, result.median(peak, "postern"), allowance)


def _deliver_beside_hanging(bench: Bench, rate: int) -> dict[str, float]:
    plan = bench.plan
    steady = bench.load(plan.latency_ms, rate=rate, first_tenant=TENANTS, tenants=1)
    with (
        Sink(bench.build, TENANTS, hang=True) as hanging,
        Sink(bench.build, 1, first_host=TENANTS) as healthy,
        bench.started(Postern, hanging, range(TENANTS)) as postern,
    ):
        postern.add_tenants(healthy, range(TENANTS, TENANTS + 1))
        trial = Trial(bench.build, postern)
        trial.deliver(healthy, replace(steady, duration_ms=plan.warm_up_ms))
        alone = trial.deliver(healthy, steady)

        trial.publish(bench.load(HOUR_MS, count=plan.hanging_backlog))
        hanging.reset()
        beside = trial.deliver(healthy, replace(steady, duration_ms=plan.hanging_ms), settle=False)
        hung = hanging.report()
        if not hung.requests:
            raise BenchError("postern left the hanging destinations alone, so nothing was tested")
        postern.crash()  # A clean stop would wait for them to time out.
    return {
        "p50 ms, alone": alone.received.p50_ms,
        "p99 ms, alone": alone.received.p99_ms,
        "p50 ms, beside hanging": beside.received.p50_ms,
        "p99 ms, beside hanging": beside.received.p99_ms,
        "hanging attempts begun": hung.requests,
        "hanging connections": hung.peak_connections,
    }


def isolation(bench: Bench, result: Result) -> None:
    rate = 200
    result.description = (
        f"a healthy destination at {rate} events/s, beside {TENANTS:,} that hang"
        f" on {bench.plan.hanging_backlog:,} deliveries"
    )
    for kind in bench.turns(Postern):
        result.record(kind.name, _deliver_beside_hanging(bench, rate))
    if alone := result.median("p99 ms, alone", "postern"):
        beside = "p99 ms, beside hanging"
        result.at_most(beside, result.median(beside, "postern"), max(2 * alone, alone + 10))
