"""Finding out why an event did not arrive: its deliveries, a dry run, and a test event."""

import time

import pytest
from support.behaviours import Gate
from support.client import pluck
from support.jobs import deliveries, publish_many, wait_for_delivery
from support.tenant import TOPIC, unique
from support.times import is_about
from support.waiting import wait_until


@pytest.mark.core
def test_each_delivery_has_its_state_reason_and_next_attempt(api, new_tenant):
    tenant, gate = new_tenant(), Gate()
    tenant.add_webhook(id="fine")
    tenant.add_webhook(500, id="retried", delivery_policy={"retry_schedule": [600]})
    tenant.add_webhook(500, id="spent", delivery_policy={"retry_schedule": []})
    tenant.add_webhook(410, id="gone")
    tenant.add_webhook(id="off").disable()
    tenant.add_webhook(id="paused").pause()
    tenant.add_webhook(gate, id="slow")
    tenant.add_webhook(id="elsewhere", topics=["other"])
    event_id = tenant.publish()["id"]
    tenant.wait_for_attempts(4)

    expected = {
        ("fine", "delivered", None, 1),
        ("retried", "retrying", None, 1),
        ("spent", "failed", "no_retry_left", 1),
        ("gone", "failed", "destination_gone", 1),
        ("off", "skipped", "destination_disabled", 0),
        ("paused", "queued", "paused", 0),
        ("slow", "queued", "in_progress", 0),
    }
    own, fields = tenant.own_api(), ["destination_id", "state", "reason", "attempts"]
    wait_until(lambda: set(pluck(deliveries(own, event_id), *fields)) == expected, expected)
    found = {delivery["destination_id"]: delivery for delivery in deliveries(api, event_id)}
    assert is_about(found["retried"]["next_attempt_at"], minutes=10)
    assert found["retried"]["last_attempt"]["code"] == "500"
    assert found["paused"]["next_attempt_at"] is found["paused"]["last_attempt"] is None
    new_tenant().own_api().get(f"/events/{event_id}/deliveries").expect_error(404)
    gate.open()


@pytest.mark.parametrize(
    ("reason", "policy", "fields"),
    [
        ("rate_limit", {"rate_limit": {"count": 1, "per_seconds": 3600}}, {}),
        ("max_concurrency", {"max_concurrency": 1}, {}),
        ("earlier_event_with_same_ordering_key", {}, {"ordering_key": "k"}),
    ],
)
def test_a_queued_one_says_what_holds_it_back(api, tenant, reason, policy, fields):
    gate = Gate()
    webhook = tenant.add_webhook(gate, delivery_policy=policy)
    _, second = publish_many(tenant, 2, **fields)
    webhook.endpoint.wait()
    wait_for_delivery(api, second, state="queued", reason=reason, next_attempt_at=None)
    webhook.delete()
    gate.open()
    wait_for_delivery(api, second, state="cancelled", reason="destination_deleted")


def test_a_dry_run_judges_every_destination_and_changes_nothing(api, tenant):
    webhook = tenant.add_webhook(id="yes")
    tenant.add_webhook(id="topic", topics=["other"])
    tenant.add_webhook(id="filter", filter={"data": {"n": 2}})
    tenant.add_webhook(id="off").disable()

    def dry_run(**fields):
        return api.post("/publish?dry_run=true", tenant.event(**fields)).expect(200)

    event_id = unique("event")
    assert dry_run(id=event_id) == {
        "dry_run": True,
        "destination_ids": ["yes"],
        "destinations": [
            {"id": "yes", "matches": True},
            {"id": "topic", "matches": False, "reason": "topic_not_subscribed"},
            {"id": "filter", "matches": False, "reason": "filtered_out"},
            {"id": "off", "matches": False, "reason": "destination_disabled"},
        ],
    }
    named = dry_run(destination_id="filter")
    assert named["destinations"][0]["reason"] == "another_destination_named"
    assert named["unmatched_reason"] == "filtered_out"
    unknown = dry_run(tenant_id="nobody")
    assert pluck([unknown], "destinations", "unmatched_reason") == [([], "unknown_tenant")]
    batch = api.post("/publish/batch?dry_run=true", {"events": [tenant.event()]}).expect(200)
    assert batch["results"] == [{"status": 200} | dry_run()]
    api.post("/publish?dry_run=true", tenant.event(data=1)).expect_error(422, naming="data")
    api.post("/publish?dry_run=yes", tenant.event()).expect_error(400, naming="dry_run")

    assert tenant.events() == []
    assert not tenant.publish(id=event_id)["duplicate"]
    assert webhook.endpoint.wait().event_id == event_id


def test_a_test_event_takes_the_real_path_past_topics_and_filters(api, new_tenant):
    tenant = new_tenant()
    webhook = tenant.add_webhook(500, 200, topics=["other"], filter={"data": {"n": 2}})
    tenant.add_webhook()
    path, own = f"{webhook.path}/test", tenant.own_api()

    sent = own.post(path).expect(202)
    assert sent["destination_ids"] == [webhook.id]
    request = webhook.endpoint.wait()
    assert (request.event_id, request.json) == (sent["id"], {"test": True})
    assert request.headers["x-outpost-topic"] == "postern.test"
    assert "x-outpost-signature" in request.headers
    wait_for_delivery(own, sent["id"], state="failed", attempts=1)

    own.post(path, {"topic": TOPIC}).expect(202)
    assert webhook.endpoint.wait(2).headers["x-outpost-topic"] == TOPIC
    own.post(path, {"topic": 1}).expect_error(422, naming="topic")
    new_tenant().own_api().post(path).expect_error(403)
    api.post(f"{tenant.path}/destinations/none/test").expect_error(404)
    webhook.disable()
    own.post(path).expect_error(400)


@pytest.mark.core
def test_test_events_are_limited_for_each_tenant(api, new_tenant):
    first, second = new_tenant().add_webhook(), new_tenant().add_webhook()
    for _ in range(20):
        api.post(f"{first.path}/test").expect(202)
    # The count starts again with each minute.
    before = int(time.time())
    refusal = next(r for _ in range(21) if (r := api.post(f"{first.path}/test")).status != 202)
    refusal.expect_error(429, naming="20 test events a minute")
    until_next_minute = {60 - second % 60 for second in range(before, int(time.time()) + 1)}
    assert int(refusal.headers["retry-after"]) in until_next_minute
    api.post(f"{second.path}/test").expect(202)
