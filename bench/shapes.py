"""The standard workload with one thing changed, in both modes.

Each subject starts once, and each shape has tenants and a sink of its own.
"""

import contextlib
import sys
import time
from dataclasses import dataclass, replace

from cluster import PosternCluster
from plan import Bench, Plan
from report import Result
from subjects import Gateway, Nginx, Outpost, Postern, Subject
from tools import TENANTS, Load, Sink
from trial import Trial

KIB = 1024
DELIVERIES_PER_MS = 40  # Without a cap, 2 s of fanned-out events could take a minute to deliver.

# The load generator's order passes the first. It fails each of the others at its last condition.
FILTERS: list[dict[str, object]] = [
    {"currency": {"$in": ["EUR", "USD"]}, "total": {"$gte": 100}, "items": {"quantity": 4}},
    {"status": "paid", "total": {"$lt": 100}},
    {"status": "paid", "customer": {"address": {"country": {"$in": ["FR", "ES", "IT"]}}}},
    {"currency": "EUR", "items": {"sku": {"$startsWith": "GIFT-"}}},
    {"$or": [{"status": "refunded"}, {"customer": {"email": {"$endsWith": "@example.org"}}}]},
]


@dataclass(frozen=True)
class Shape:
    payload_size: int = KIB
    random_ids: bool = False
    tenants: int = TENANTS
    hosts: int = 0  # As the plan says.
    fan_out: int = 1
    filtered: bool = False
    on_outpost: bool = True  # Not where it would take minutes.


def _shapes(plan: Plan) -> dict[str, Shape]:
    """Those that leave the most behind come last. Fan-out keeps the number of destinations."""
    return {
        "100 B": Shape(payload_size=100),
        "random ids": Shape(random_ids=True),
        "one tenant": Shape(tenants=1),
        "many hosts": Shape(hosts=TENANTS),
        "filters": Shape(filtered=True),
        "fan-out 5": Shape(fan_out=5, tenants=TENANTS // 5, on_outpost=False),
        "fan-out 20": Shape(fan_out=20, tenants=TENANTS // 20, on_outpost=False),
        "many tenants": Shape(tenants=plan.many_tenants, on_outpost=False),
        "64 KiB": Shape(payload_size=64 * KIB),
        "1 MiB": Shape(payload_size=1023 * KIB, on_outpost=False),  # The limit is on the body.
    }


NAMES = list(_shapes(Plan()))


def _add_tenants(gateway: Gateway, sink: Sink, shape: Shape, tenants: range) -> None:
    if not shape.filtered:
        gateway.add_tenants(sink, tenants)
        return
    gateway.put_tenants(tenants)
    for copy, condition in enumerate(FILTERS):
        only = {"filter": {"data": condition}}
        gateway.add_destinations((tenant, sink.webhook(tenant, copy) | only) for tenant in tenants)


class Tour:
    """Running subjects, which go through the shapes together."""

    def __init__(self, bench: Bench, running: contextlib.ExitStack) -> None:
        self._bench = bench
        self._upstream = running.enter_context(Sink(bench.build, 1))  # nginx has no other.
        self._subjects: dict[type[Subject], tuple[Subject, Trial]] = {}
        self._next_tenant = 0
        for kind in (Postern, PosternCluster, Nginx, Outpost):
            if kind in bench.programs:
                subject = running.enter_context(bench.started(kind, self._upstream, range(0)))
                self._subjects[kind] = subject, Trial(bench.build, subject)

    def measure(self, name: str, shape: Shape, result: Result) -> None:
        bench, plan = self._bench, self._bench.plan
        tenants = range(self._next_tenant, self._next_tenant + shape.tenants)
        self._next_tenant = tenants.stop
        load = bench.load(
            plan.shape_ms,
            payload_size=shape.payload_size,
            random_ids=shape.random_ids,
            first_tenant=tenants.start,
            tenants=shape.tenants,
        )
        kinds = [kind for kind in self._subjects if shape.on_outpost or kind is not Outpost]
        with contextlib.ExitStack() as receiving:
            sinks = dict.fromkeys(kinds, self._upstream)
            for kind in kinds:
                subject, _ = self._subjects[kind]
                if isinstance(subject, Gateway):
                    sink = Sink(bench.build, shape.hosts or plan.hosts, fan_out=shape.fan_out)
                    sinks[kind] = receiving.enter_context(sink)
                    began = time.monotonic()
                    _add_tenants(subject, sink, shape, tenants)
                    if shape.tenants > TENANTS:
                        rate = shape.tenants / (time.monotonic() - began)
                        result.record(kind.name, {"tenants created/s, with a webhook each": rate})
                self._deliver(kind, sinks[kind], replace(load, duration_ms=plan.warm_up_ms))
            for kind in bench.turns(*kinds):
                result.record(kind.name, {name: self._deliver(kind, sinks[kind], load)})

    def _deliver(self, kind: type[Subject], sink: Sink, load: Load) -> float:
        if sink.fan_out > 1:
            deliveries = DELIVERIES_PER_MS * load.duration_ms
            load = replace(load, count=deliveries // sink.fan_out)
        _, trial = self._subjects[kind]
        return trial.deliver(sink, load).rate


def shapes(bench: Bench, result: Result) -> None:
    plan = bench.plan
    result.description = (
        f"deliveries/s, with one thing changed; many is {TENANTS:,} hosts or"
        f" {plan.many_tenants:,} tenants, and one of {len(FILTERS)} filters holds"
    )
    with contextlib.ExitStack() as running:
        tour = Tour(bench, running)
        for name, shape in _shapes(plan).items():
            if name not in (plan.shapes or NAMES):
                continue
            print(f"  {name}", file=sys.stderr)
            tour.measure(name, shape, result)
            for peer in (Nginx, Outpost):
                for mode in (Postern, PosternCluster):
                    result.compare(name, mode.name, peer.name)
