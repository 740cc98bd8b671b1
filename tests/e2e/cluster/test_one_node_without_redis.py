"""One node is cut off from Redis, and still reaches PostgreSQL."""

import pytest
from support.relay import Relay
from support.traffic import Traffic
from support.waiting import wait_until

pytestmark = [pytest.mark.cluster, pytest.mark.redis]


def test_it_and_the_others_deliver_each_event_exactly_once(cluster, redis, keep_open):
    relay = keep_open(Relay(redis.port))
    (other,) = cluster.start(1)
    (lonely,) = cluster.start(1, REDIS_PORT=relay.port)
    with Traffic(cluster, [other, lonely], pause=0.2) as traffic:
        traffic.flow(count=5)
        with relay.cut():
            wait_until(lambda: lonely.health() == (200, {"redis": "degraded"}), "it to notice")
            traffic.flow(count=10)
            traffic.wait_for_delivery(traffic.accepted_ids())
            assert other.is_healthy()
        wait_until(lonely.is_healthy, "it to be back")
        traffic.flow(count=5)
    assert traffic.refusals == {}
    traffic.assert_exactly_once()


@pytest.mark.slow
def test_the_retries_that_only_it_knew_of_outlive_it(cluster, redis, keep_open):
    relay = keep_open(Relay(redis.port))
    (lonely,) = cluster.start(1, REDIS_PORT=relay.port, RETRY_SCHEDULE=3)
    webhook = cluster.new_tenant().add_webhook(500, 200)
    cluster.start(1)
    with relay.cut():
        webhook.deliver()
        webhook.wait_for_attempts(1)
        lonely.crash()
        webhook.endpoint.wait(2, timeout=60 + 30)  # By the other's slow sweep.
