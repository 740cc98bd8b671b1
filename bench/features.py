"""What batches, order, waiting work, retention and replays cost, beside Postern without them."""

import time
from dataclasses import replace

import usage
from plan import HOUR_MS, Bench
from processes import BenchError
from report import Result
from subjects import Postern
from tools import TENANTS, Load, Sink, tenant_id
from trial import RATE, Delivered, Trial

ACCEPTED = "accepted events/s"
BATCH_SIZES = (100, 1000)
KEYS = 1000
IDLE_SECONDS = 7


def _batch_figures(run: Delivered) -> dict[str, float]:
    rates = {figure: run.figures()[figure] for figure in (ACCEPTED, RATE)}
    return rates | {"longest wait for delivery ms": run.received.max_ms}


def batches(bench: Bench, result: Result) -> None:
    single = Load(bench.plan.latency_ms, connections=4)
    batched = {f"batches of {size:,}": replace(single, batch=size) for size in BATCH_SIZES}
    result.description = "batches beside single events, over 4 connections"
    for kind in bench.turns(Postern):
        for name, load in ({"single": single} | batched).items():
            result.record(name, _batch_figures(bench.measure(kind, load)))
    flood = replace(single, batch=BATCH_SIZES[0], duration_ms=bench.plan.flood_ms)
    for kind in bench.turns(Postern, runs=bench.plan.backlog_runs):
        result.record("a flood", _batch_figures(bench.measure(kind, flood)))
    for name in batched:
        result.at_least(f"{name}, ratio to single", result.compare(ACCEPTED, name, "single"), 5)


def ordering(bench: Bench, result: Result) -> None:
    result.description = f"{KEYS:,} ordering keys beside none"
    usual = bench.load(bench.plan.latency_ms)
    spreads = {
        "in one destination": replace(usual, tenants=1, keys=KEYS),
        f"in {KEYS:,} destinations": replace(usual, tenants=KEYS, keys=1),
    }
    for spread, ordered in spreads.items():
        figure = f"{RATE}, {spread}"
        for kind in bench.turns(Postern):
            for name, load in {"unordered": replace(ordered, keys=0), "ordered": ordered}.items():
                result.record(name, {figure: bench.measure(kind, load).rate})
        ratio = result.compare(figure, "ordered", "unordered")
        result.at_least(f"rate {spread}, ratio to unordered", ratio, 0.5)


def _idle_figures(postern: Postern, when: str) -> dict[str, float]:
    time.sleep(IDLE_SECONDS)  # The indexes are filled a few seconds behind.
    before = postern.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    return {
        f"RSS MB, {when}": usage.resident_mb(postern.server_pids()),
        f"CPU ms in {IDLE_SECONDS} s, {when}": 1000 * (postern.cpu_seconds() - before),
    }


def _hold_back(bench: Bench, how: str) -> dict[str, float]:
    load = bench.load(HOUR_MS, count=bench.plan.held_back)
    with Sink(bench.build, 1) as sink, bench.started(Postern, sink, range(TENANTS)) as postern:
        trial = Trial(bench.build, postern)
        for tenant in range(TENANTS if how == "paused" else 0):
            postern.call("PUT", f"/tenants/{tenant_id(tenant)}/pause")
        published = trial.publish(replace(load, delay_seconds=86400 * (how == "scheduled")))
        if how == "delivered":
            trial.receive(sink, published.accepted)
        figures = {ACCEPTED: published.accepted / published.seconds}
        figures |= _idle_figures(postern, "idle")
        postern.shut_down()
        postern.launch()
        figures |= _idle_figures(postern, "restarted")
        if how != "delivered" and sink.report().requests:
            raise BenchError(f"{how} events were delivered")
        return figures


def held_back(bench: Bench, result: Result) -> None:
    result.description = f"{bench.plan.held_back:,} deliveries waiting, beside as many delivered"
    for _ in bench.turns(Postern, runs=bench.plan.backlog_runs):
        for how in ("delivered", "scheduled", "paused"):
            result.record(how, _hold_back(bench, how))
    for when in ("idle", "restarted"):
        figure = f"RSS MB, {when}"
        base = result.median(figure, "delivered")
        for how in ("scheduled", "paused"):
            result.at_most(f"{figure}, {how}", result.median(figure, how), base and base + 10)


def _deliver_past_the_limit(bench: Bench, **settings: object) -> dict[str, float]:
    plan = bench.plan
    with (
        Sink(bench.build, plan.hosts) as sink,
        bench.started(Postern, sink, range(TENANTS), **settings) as postern,
    ):
        trial = Trial(bench.build, postern)
        trial.deliver(sink, bench.load(HOUR_MS, count=1000 * plan.retained_mb), settle=False)
        run = trial.deliver(sink, bench.load(2 * plan.throughput_ms), settle=False)
        return {RATE: run.rate, "MB on disk at the end": postern.stored_mb()}


def retention(bench: Bench, result: Result) -> None:
    megabytes = bench.plan.retained_mb
    result.description = f"at full load, once the history has passed a limit of {megabytes} MB"
    for _ in bench.turns(Postern):
        result.record("keeping", _deliver_past_the_limit(bench))
        limit = megabytes * 1_000_000
        result.record("removing", _deliver_past_the_limit(bench, LOG_RETENTION_MAX_BYTES=limit))
    result.at_least("rate, ratio to keeping", result.compare(RATE, "removing", "keeping"), 0.75)


def _leave_skipped(bench: Bench, postern: Postern, trial: Trial, tenant: int) -> None:
    path = f"/tenants/{tenant_id(tenant)}/destinations"
    (destination,) = postern.call("GET", path)
    postern.call("PUT", f"{path}/{destination['id']}/disable")
    trial.publish(bench.load(HOUR_MS, count=bench.plan.held_back, first_tenant=tenant, tenants=1))
    postern.call("PUT", f"{path}/{destination['id']}/enable")
    time.sleep(IDLE_SECONDS)


def replay(bench: Bench, result: Result) -> None:
    plan, p99 = bench.plan, "p99 ms"
    live = bench.load(plan.latency_ms, rate=1000)
    result.description = f"{live.rate:,} live events/s, beside a replay of {plan.held_back:,}"
    with (
        Sink(bench.build, 1) as sink,
        Sink(bench.build, 1, first_host=1) as replayed,
        bench.started(Postern, sink, range(TENANTS)) as postern,
    ):
        postern.add_tenants(replayed, range(TENANTS, TENANTS + 1))
        trial = Trial(bench.build, postern)
        _leave_skipped(bench, postern, trial, TENANTS)
        trial.deliver(sink, replace(live, duration_ms=plan.warm_up_ms))
        for _ in bench.turns(Postern):
            result.record("alone", {p99: trial.deliver(sink, live).received.p99_ms})
            job = postern.call("POST", "/replays", {"tenant_id": tenant_id(TENANTS)})
            replayed.reset()
            beside, sent = trial.deliver(sink, live, settle=False), replayed.report()
            postern.call("DELETE", f"/replays/{job['id']}")
            if not sent.events:
                raise BenchError("nothing was replayed, so nothing was tested")
            rate = sent.events / (sent.last_at - sent.first_at)
            result.record("replaying", {p99: beside.received.p99_ms, "replayed events/s": rate})
            postern.settle()
    result.at_most("p99, ratio to alone", result.compare(p99, "replaying", "alone"), 2)
