"""The scheduler is on time, and costs next to nothing while there is nothing to do."""

import time

import pytest
from support.behaviours import answer
from support.cluster import AN_HOUR_MS
from support.waiting import assert_stays, wait_until

pytestmark = pytest.mark.cluster

SLOW_SWEEP_SECONDS = 60


@pytest.mark.redis
def test_a_retry_scheduled_by_one_node_is_on_time_on_another_that_sleeps(cluster):
    delay = 3
    # With a lease this long, nothing but the retry itself wakes the sleeper.
    cluster.settings |= {"RETRY_VISIBILITY_TIMEOUT_SECONDS": 3600, "RETRY_SCHEDULE": delay}
    scheduler, sleeper = cluster.start(2, RETRY_POLL_BACKOFF_MS=AN_HOUR_MS)
    webhook = cluster.new_tenant().add_webhook(500, 200)
    first = webhook.deliver()
    wait_until(lambda: cluster.count("waiting"), "the retry to be stored")
    assert_stays(webhook.endpoint.count, 1, seconds=1)
    scheduler.crash()  # A clean stop would arm every lane again.
    retry = webhook.endpoint.wait(2)
    assert sleeper.sent(webhook.endpoint) == [first.event_id]
    assert delay <= retry.arrived - first.arrived < 1.1 * delay + 2


def start_idle_node(cluster, **settings):
    """It has worked, a retry is waiting far off, and its lease has run out."""
    (node,) = cluster.start(1, RETRY_VISIBILITY_TIMEOUT_SECONDS=1, **settings)
    webhook = cluster.new_tenant().add_webhook(answer(503, headers={"Retry-After": 3600}))
    webhook.deliver()
    webhook.wait_for_attempts(1)
    wait_until(lambda: cluster.count("owners") == 0, "the lease to run out")
    assert_stays(lambda: cluster.count("waiting"), 1, seconds=0.5)
    return node


def probe_health(node, seconds):
    assert_stays(lambda: node.is_healthy() and node.api.get("/livez").status, 200, seconds)


def assert_one_command_per_interval(redis, node, interval, seconds):
    started = time.monotonic()
    redis.call("CONFIG", "RESETSTAT")
    probe_health(node, seconds)
    counts = redis.command_counts()
    elapsed = time.monotonic() - started
    del counts["config|resetstat"]
    assert set(counts) <= {"zrange"}
    assert seconds // (1.25 * interval) <= counts.get("zrange", 0) <= elapsed // interval + 1


@pytest.mark.redis
@pytest.mark.parametrize(
    ("settings", "interval"),
    [
        ({"RETRY_POLL_BACKOFF_MS": 250, "RETRY_SCHEDULE": 60}, 0.25),
        ({"RETRY_POLL_BACKOFF_MS": AN_HOUR_MS, "RETRY_SCHEDULE": 1}, 3600),
        ({"RETRY_SCHEDULE": "60,1"}, 1),
    ],
    ids=["short", "long, and not clamped", "automatic"],
)
def test_an_idle_node_costs_one_redis_command_per_interval(cluster, redis, settings, interval):
    assert_one_command_per_interval(redis, start_idle_node(cluster, **settings), interval, 4)


@pytest.mark.redis
@pytest.mark.slow
def test_the_default_interval_is_thirty_seconds(cluster, redis):
    node = start_idle_node(cluster, RETRY_SCHEDULE=None)
    assert_one_command_per_interval(redis, node, 30, 80)


def test_an_idle_node_and_its_health_probes_leave_postgres_alone(cluster, relay):
    node = start_idle_node(cluster, RETRY_POLL_BACKOFF_MS=100)
    before = relay.relayed_bytes
    probe_health(node, 3)
    assert relay.relayed_bytes == before > 0


@pytest.mark.slow
def test_postgres_sees_only_the_slow_sweep(cluster, relay):
    node = start_idle_node(cluster)
    last_work = relay.commit_times[-1]
    relay.commit_times.clear()
    probe_health(node, SLOW_SWEEP_SECONDS + 10)
    assert len(relay.commit_times) == 4  # The leases, the lanes, and two for steps of the clock.
    assert relay.commit_times[0] - last_work >= SLOW_SWEEP_SECONDS
