"""Pause and resume, and a destination's health."""

from datetime import datetime

import pytest
from support.behaviours import Gate
from support.client import pluck
from support.pacing import numbers_sent, progress, publish_keyed, publish_plain, rate
from support.waiting import assert_stays, wait_until

MOMENT = 0.3


@pytest.mark.own_server
def test_a_pause_holds_events_through_kill_9_and_resuming_drains_them(server, tenant):
    webhook = tenant.add_webhook()
    paused = webhook.pause()
    assert webhook.pause()["paused_at"] == paused["paused_at"]
    (first, *_) = publish_keyed(tenant, ["a", "b"], range(5))
    server.crash()
    server.start()
    assert_stays(webhook.endpoint.count, 0, MOMENT)
    assert webhook.read() == paused
    assert progress(tenant, first)[1] == "paused"

    assert "paused_at" not in webhook.resume()
    assert pluck(webhook.wait_for_attempts(10), "attempt_number") == [(1,)] * 10
    assert numbers_sent(webhook.endpoint, "a") == list(range(5))


@pytest.mark.core
def test_a_tenants_pause_recalls_what_is_queued_and_covers_new_destinations(api, tenant):
    gate = Gate()
    busy = tenant.add_webhook(gate)
    publish_plain(tenant, 10)
    busy.endpoint.wait(2)
    assert api.put(f"{tenant.path}/pause").expect(200)["paused_by"] == "operator"
    gate.open()
    new = tenant.add_webhook()
    tenant.publish()
    busy.wait_for_attempts(2)
    assert_stays(lambda: (busy.endpoint.count(), new.endpoint.count()), (2, 0), MOMENT)
    assert new.health()["paused"]

    api.put(f"{tenant.path}/resume").expect(200)
    tenant.wait_for_attempts(12)
    assert (busy.endpoint.count(), new.endpoint.count()) == (11, 1)


def test_a_backlog_drains_within_the_destinations_limits(tenant):
    webhook = tenant.add_webhook(delivery_policy=rate(2, 86400))
    webhook.pause()
    publish_plain(tenant, 5)
    webhook.resume()
    webhook.endpoint.wait(2)
    assert_stays(webhook.endpoint.count, 2, MOMENT)


def test_a_token_lifts_its_own_pause_and_never_the_operators(api, tenant):
    own_api, webhook = tenant.own_api(), tenant.add_webhook()
    for path in webhook.path, tenant.path:
        assert own_api.put(f"{path}/pause").expect(200)["paused_by"] == "tenant"
        assert "paused_at" not in own_api.put(f"{path}/resume").expect(200)

    for paused, other in (webhook.path, tenant.path), (tenant.path, webhook.path):
        sent = webhook.endpoint.count()
        api.put(f"{paused}/pause").expect(200)
        tenant.publish()
        own_api.put(f"{paused}/pause").expect(200)
        own_api.put(f"{paused}/resume").expect_error(403, naming="operator")
        own_api.put(f"{other}/resume").expect(200)
        own_api.put(f"{webhook.path}/enable").expect(200)
        assert_stays(webhook.endpoint.count, sent, MOMENT)
        api.put(f"{paused}/resume").expect(200)
        webhook.endpoint.wait(sent + 1)


@pytest.mark.core
def test_health_shows_the_backlog_and_the_last_success(tenant):
    webhook = tenant.add_webhook(200, 500, delivery_policy={"retry_schedule": [86400]})
    assert webhook.health() == {
        "backlog": 0,
        "backlog_truncated": False,
        "oldest_waiting_at": None,
        "last_success_at": None,
        "consecutive_failures": 0,
        "paused": False,
        "circuit_breaker": "off",
    }
    success = webhook.attempt_once()
    publish_keyed(tenant, ["a"], range(3))
    wait_until(lambda: webhook.health()["consecutive_failures"] == 1, "the failure")

    health = webhook.health()
    assert (health["backlog"], health["last_success_at"]) == (3, success["time"])
    times = [success["time"], health["oldest_waiting_at"], webhook.attempts()[1]["time"]]
    assert sorted(times, key=datetime.fromisoformat) == times
    assert pluck(tenant.destinations(include="health"), "health") == [(health,)]


@pytest.mark.own_server
def test_health_stops_counting_a_backlog_at_its_limit(server, tenant, stored):
    webhook = tenant.add_webhook()
    webhook.pause()
    tenant.publish()
    oldest = webhook.health()["oldest_waiting_at"]

    def health_after_adding(first, last):
        server.stop()
        stored.sql(
            f"WITH RECURSIVE more (n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM more"
            f" WHERE n < {last}) INSERT INTO waiting (lane, due, event, attempts, manual_retries)"
            " SELECT lane, due + n, event + n, 0, 0"
            " FROM more, (SELECT * FROM waiting ORDER BY event LIMIT 1) published"
        )
        server.start()
        return pluck([webhook.health()], "backlog", "backlog_truncated", "oldest_waiting_at")

    assert health_after_adding(1, 99_998) == [(99_999, False, oldest)]
    assert health_after_adding(99_999, 100_001)[0][:2] == (100_000, True)
