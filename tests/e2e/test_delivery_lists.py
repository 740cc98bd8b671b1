"""Finding the deliveries that have not arrived, and how each event's stand."""

import pytest
from support.behaviours import Gate
from support.client import pluck
from support.waiting import wait_until

# One more than a page of the list will pass over.
MANY = 20_001


def listed(api, webhook, **query):
    return api.all_models(f"{webhook.path}/deliveries", **query)


def event_ids(deliveries):
    return [delivery["event"]["id"] for delivery in deliveries]


@pytest.mark.core
def test_pending_ones_come_soonest_first_and_then_those_behind_a_key(tenant):
    webhook, other = tenant.add_webhook(), tenant.add_webhook()
    webhook.pause()
    other.pause()
    later = tenant.publish(delay_seconds=3600)["id"]
    plain = [tenant.publish(topic="order.paid")["id"] for _ in range(2)]
    head, *behind = [tenant.publish(ordering_key="k")["id"] for _ in range(4)]

    for limit in [1, 2, 4, 100]:
        found = listed(tenant.own_api(), webhook, limit=limit)
        assert event_ids(found) == [*plain, head, later, *behind]
    assert found[0] == {
        "event": {"id": plain[0], "topic": "order.paid", "time": found[0]["event"]["time"]},
        "destination_id": webhook.id,
        "state": "queued",
        "reason": "paused",
        "next_attempt_at": None,
        "attempts": 0,
    }
    assert found[3]["state"] == "scheduled"


def test_one_that_is_being_sent_is_pending(api, tenant):
    gate = Gate()
    webhook = tenant.add_webhook(gate)
    event_id = webhook.deliver().event_id
    found = listed(api, webhook, state="pending")
    assert (event_ids(found), found[0]["reason"]) == ([event_id], "in_progress")
    gate.open()
    wait_until(lambda: listed(api, webhook) == [], "it to be delivered")


@pytest.mark.core
def test_those_that_ended_undelivered_are_listed_by_state_newest_first(api, tenant):
    webhook = tenant.add_webhook(200, 500)
    _, failed = [webhook.attempt_once()["event_id"] for _ in range(2)]
    webhook.disable()
    skipped = [tenant.publish()["id"] for _ in range(3)]

    assert event_ids(listed(api, webhook, state="skipped", limit=2)) == skipped[::-1]
    found = listed(api, webhook, state="failed")
    assert event_ids(found) == [failed]
    assert pluck(found, "state", "reason", "attempts") == [("failed", "no_retry_left", 1)]
    assert listed(api, webhook, state="cancelled") == listed(api, webhook) == []


@pytest.mark.own_server
def test_a_page_ends_early_rather_than_search_on(api, tenant):
    webhook = tenant.add_webhook(500)
    failed = webhook.attempt_once()["event_id"]
    webhook.disable()
    for sent in range(0, MANY, 1000):
        api.post("/publish/batch", {"events": [tenant.event()] * min(1000, MANY - sent)}).expect(
            200
        )
    pages = api.pages(f"{webhook.path}/deliveries", state="failed")
    assert [event_ids(page["models"]) for page in pages] == [[], [failed]]


def test_what_the_list_cannot_do_is_refused(api, tenant):
    path = f"{tenant.add_webhook().path}/deliveries"
    api.get(path, state="delivered").expect_error(422, naming="state")
    api.get(path, next="x").expect_error(400, "invalid cursor")
    api.get(path, limit=1001).expect_error(400, naming="limit")
    api.get(path, dir="asc").expect_error(400, naming="one order")
    api.get(f"{tenant.path}/destinations/none/deliveries").expect_error(404)


def test_a_list_of_events_can_include_their_deliveries(api, tenant):
    working, paused, disabled = [tenant.add_webhook() for _ in range(3)]
    paused.pause()
    disabled.disable()
    tenant.publish()
    working.wait_for_attempts(1)
    for client in [api, tenant.own_api()]:
        (event,) = client.models("/events", tenant_id=tenant.id, include="deliveries")
        assert set(pluck(event["deliveries"], "destination_id", "state", "reason")) == {
            (working.id, "delivered", None),
            (paused.id, "queued", "paused"),
            (disabled.id, "skipped", "destination_disabled"),
        }
    assert "deliveries" not in tenant.events()[0]
