"""Cancelling waiting work, in bulk."""

import pytest
from support.behaviours import Gate
from support.client import pluck
from support.jobs import Job, deliveries, preview, publish_many, run_as_previewed, wait_for_delivery
from support.waiting import wait_until

CANCELLATIONS = "/cancellations"
LATE_RETRY = {"retry_schedule": [3600]}


def cancel(tenant, **selectors):
    return run_as_previewed(tenant.api, CANCELLATIONS, tenant_id=tenant.id, **selectors)


def state_of(api, event_id):
    (delivery,) = deliveries(api, event_id)
    return delivery["state"]


@pytest.mark.parametrize(
    "states", [pytest.param(None, marks=pytest.mark.core), ["queued"], ["scheduled"], ["retrying"]]
)
def test_it_ends_those_in_the_chosen_states(api, tenant, states):
    webhook = tenant.add_webhook(500, delivery_policy=LATE_RETRY)
    events = {"retrying": tenant.publish()["id"]}
    webhook.wait_for_attempts(1)
    webhook.pause()
    events |= {
        "queued": tenant.publish()["id"],
        "scheduled": tenant.publish(delay_seconds=999)["id"],
    }

    chosen = states or list(events)
    selectors = {"states": states} if states else {}
    assert cancel(tenant, **selectors) == len(chosen)
    for state, event_id in events.items():
        expected = ("cancelled", "cancelled") if state in chosen else (state, "paused")
        assert pluck(deliveries(api, event_id), "state", "reason") == [expected]
    assert cancel(tenant, **selectors) == 0


def test_selectors_narrow_it_and_the_rest_is_delivered(api, tenant):
    first, second = tenant.add_webhook(), tenant.add_webhook()
    api.put(f"{tenant.path}/pause").expect(200)
    events = [
        tenant.publish(topic=topic, time=f"2024-01-0{day}T00:00:00Z")["id"]
        for day, topic in enumerate("aabc", 1)
    ]
    assert cancel(tenant, destination_id=first.id, topics=["a"], time={"gt": "2024-01-01"}) == 1
    assert cancel(tenant, topics=["b", "c"], time={"lte": "2024-01-03"}) == 2

    api.put(f"{tenant.path}/resume").expect(200)
    wait_until(lambda: first.health()["backlog"] == second.health()["backlog"] == 0, "the rest")
    assert set(first.endpoint.event_ids()) == {events[0], events[3]}
    assert set(second.endpoint.event_ids()) == {events[0], events[1], events[3]}


@pytest.mark.core
def test_it_recalls_what_is_queued_in_memory_and_the_retries_of_what_is_under_way(api, tenant):
    gate = Gate(500)
    webhook = tenant.add_webhook(gate, delivery_policy=LATE_RETRY)
    event_ids = publish_many(tenant, 20)
    webhook.endpoint.wait()
    assert cancel(tenant) == 20

    gate.open()
    wait_until(lambda: webhook.health()["backlog"] == 0, "all to end")
    assert {state_of(api, event_id) for event_id in event_ids} == {"cancelled"}
    assert webhook.endpoint.count() <= 2, "only a destination's first window was under way"


@pytest.mark.core
def test_none_behind_a_cancelled_head_slips_out_and_the_key_goes_on(api, tenant):
    webhook = tenant.add_webhook(500, 200, delivery_policy=LATE_RETRY)
    head = tenant.publish(topic="junk", ordering_key="k")["id"]
    webhook.wait_for_attempts(1)
    for _ in range(2):
        publish_many(tenant, 600, topic="junk", ordering_key="k")
    good = publish_many(tenant, 2, ordering_key="k")

    assert cancel(tenant, topics=["junk"]) == 1201
    wait_for_delivery(api, good[1], state="delivered")
    assert webhook.endpoint.event_ids() == [head, *good]


@pytest.mark.own_server
def test_the_operator_can_cancel_for_every_tenant_and_a_token_for_its_own(api, new_tenant):
    tenants = [new_tenant() for _ in range(3)]
    for tenant in tenants:
        tenant.add_webhook()
        for topic in ["junk", "good"]:
            publish_many(tenant, 2, topic=topic, delay_seconds=3600)
    own = tenants[0].own_api()
    own.post(CANCELLATIONS, {"tenant_id": tenants[1].id}).expect_error(403)
    assert run_as_previewed(own, CANCELLATIONS) == 4

    job = Job(api, CANCELLATIONS, topics=["junk"])
    assert job.finish() == 4
    own.get(job.path).expect_error(404)
    assert [preview(api, CANCELLATIONS, tenant_id=tenant.id) for tenant in tenants] == [0, 2, 2]


@pytest.mark.own_server
def test_it_goes_on_after_a_crash(server, api, tenant):
    webhooks = [tenant.add_webhook() for _ in range(10)]
    publish_many(tenant, 1000, delay_seconds=3600)
    job = Job(api, CANCELLATIONS, tenant_id=tenant.id)
    server.crash()
    server.start()
    assert job.finish() == 10_000
    assert [webhook.health()["backlog"] for webhook in webhooks] == [0] * 10
