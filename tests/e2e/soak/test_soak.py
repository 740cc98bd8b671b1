"""`make soak`. docs/reliability.md says what it does and proves."""

import os
import random
import time
from contextlib import ExitStack, closing

import pytest
from support.cluster import Cluster, Node
from support.modes import LEASE_SECONDS, Services
from support.postgres import Postgres
from support.shims import Disk
from support.tenant import Tenant
from support.waiting import wait_until

from soak import faults
from soak.checker import RETRY_WAIT, Records, check
from soak.publishers import Publishers
from soak.receivers import Receivers

pytestmark = pytest.mark.thorough

SEED = int(os.environ.get("SOAK_SEED", 1))
ROUNDS = int(os.environ.get("SOAK_ROUNDS", 6))
PLANTED_FAULTS = {"lost", "out of order", "early"} if os.environ.get("SOAK_PLANTED") else set()

TENANTS, DESTINATIONS_PER_TENANT = 3, 2
EVENTS_BETWEEN_FAULTS = 20  # From each publisher.
# More than the slow sweep, which is the last resort for work that a dead node left.
PATIENCE_SECONDS = 150


@pytest.fixture
def queue(new_rabbitmq_queue):
    return new_rabbitmq_queue()


@pytest.fixture
def deployment(store_mode, queue, receiver, tmp_path):
    """Gives the running nodes, and the faults of whatever they store on."""
    retries = ",".join([str(RETRY_WAIT)] * 100)
    settings = queue.settings | {"RETRY_SCHEDULE": retries, "DELIVERY_TIMEOUT_SECONDS": 3}
    with ExitStack() as stack:
        if store_mode == "embedded":
            disk = Disk(tmp_path / "store", tmp_path)
            settings |= disk.settings | {"DATA_DIR": tmp_path / "store"}
            node = stack.enter_context(closing(Node(tmp_path, settings)))
            node.start()
            yield [node], faults.of_disk(disk)
        else:
            postgres = stack.enter_context(closing(Postgres()))
            services = stack.enter_context(closing(Services(store_mode, postgres)))
            cluster = stack.enter_context(closing(Cluster(services, tmp_path, receiver)))
            yield cluster.start(3, **settings), faults.of_services(postgres, services.redis)


def wait_for_recovery(nodes, publishers):
    wait_until(lambda: all(node.is_healthy() for node in nodes), "health", PATIENCE_SECONDS)
    goals = {each: each.accepted + EVENTS_BETWEEN_FAULTS for each in publishers.each}
    wait_until(
        lambda: all(each.accepted >= goal for each, goal in goals.items()),
        "every publisher's events to be accepted",
        PATIENCE_SECONDS,
    )


def suffer(together, nodes, publishers, records):
    print(" and ".join(fault.name for fault in together), flush=True)
    began = time.monotonic()
    with ExitStack() as stack:
        for fault in together:
            stack.enter_context(fault.begin())
        time.sleep(max(fault.seconds for fault in together))
    wait_for_recovery(nodes, publishers)
    if any(fault.is_upset for fault in together):
        records.upsets.append((began, time.monotonic() + (LEASE_SECONDS if len(nodes) > 1 else 0)))


def wait_for_the_end(webhooks, queue):
    """The server says only when to stop. What it has lost, it no longer counts as backlog."""

    def is_over():
        time.sleep(0.2)
        return queue.depth() == 0 and not any(hook.health()["backlog"] for hook in webhooks)

    wait_until(is_over, "every delivery to end", PATIENCE_SECONDS)


def test_soak(deployment, queue, receiver, store_mode):
    print(f"\nSOAK_SEED={SEED} SOAK_ROUNDS={ROUNDS}, {store_mode}")
    nodes, store_faults = deployment
    records = Records()
    receivers = Receivers(records, SEED)
    audiences, webhooks = {}, []
    for number in range(TENANTS):
        tenant = Tenant(nodes[0].api, receiver)
        audiences[tenant] = tuple(f"hook-{number}-{n}" for n in range(DESTINATIONS_PER_TENANT))
        webhooks += [receivers.add_to(tenant, name) for name in audiences[tenant]]

    of_nodes = [faults.of_node(node, receivers) for node in nodes]
    others = store_faults + faults.of_peers(receivers, queue)
    with faults.noting_hiccups(records):
        with Publishers(records, SEED, nodes, audiences, queue) as publishers:
            wait_for_recovery(nodes, publishers)
            for together in faults.plan(random.Random(SEED), ROUNDS, of_nodes, others):
                suffer(together, nodes, publishers, records)
        with receivers.behaving():
            wait_for_the_end(webhooks, queue)

    verdict = check(records)
    print(verdict)
    assert set(verdict.faults) == PLANTED_FAULTS
    assert verdict.counts["pairs checked for order"] and verdict.counts["retries checked"]
    for node in nodes:
        node.stop()  # Its log is shown only after a failure.
