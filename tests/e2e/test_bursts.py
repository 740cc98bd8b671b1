"""Batches that come faster than a node can send them."""

import pytest
from support.behaviours import Gate
from support.jobs import preview, run_as_previewed
from support.scrapes import Scrape
from support.waiting import wait_until

pytestmark = [pytest.mark.own_server, pytest.mark.embedded]

EVENTS, MOST_BURSTS = 1000, 20


def stashed(api):
    return Scrape(api).total("postern_deliveries_stashed_total")


def burst(tenant):
    """Publishes until some deliveries have been stashed. Returns each event's data by its id."""
    sent = {}
    for _ in range(MOST_BURSTS):
        events = [tenant.event(data={"n": len(sent) + n}) for n in range(EVENTS)]
        results = tenant.api.post("/publish/batch", {"events": events}).expect(200)["results"]
        sent |= {result["id"]: event["data"] for result, event in zip(results, events, strict=True)}
        if stashed(tenant.api):
            return sent
    pytest.fail("nothing was stashed")


def unfinished(tenant):
    return preview(tenant.api, "/cancellations", tenant_id=tenant.id)


def test_each_delivery_arrives_once_with_its_own_payload(tenant):
    webhooks = [tenant.add_webhook() for _ in range(8)]
    sent = burst(tenant)
    for webhook in webhooks:
        webhook.endpoint.wait(len(sent))
    wait_until(lambda: unfinished(tenant) == 0, "all to be recorded")
    for webhook in webhooks:
        assert webhook.endpoint.count() == len(sent)
        assert {request.event_id: request.json for request in webhook.endpoint.requests} == sent


@pytest.mark.parametrize("ending", ["crash", "stop"])
def test_none_is_lost_when_the_node_goes(server, tenant, ending):
    gate = Gate()
    webhooks = [tenant.add_webhook(gate) for _ in range(8)]
    sent = burst(tenant)
    gate.open()
    getattr(server, ending)()
    server.start()
    for webhook in webhooks:
        wait_until(lambda w=webhook: set(w.endpoint.event_ids()) == set(sent), "all to arrive")


def test_a_cancellation_on_its_heels_lets_none_out(tenant):
    gate = Gate()
    webhooks = [tenant.add_webhook(gate) for _ in range(20)]
    sent = burst(tenant)
    cancelled = run_as_previewed(tenant.api, "/cancellations", tenant_id=tenant.id)
    assert cancelled == len(sent) * len(webhooks)
    gate.open()
    wait_until(lambda: not any(webhook.health()["backlog"] for webhook in webhooks), "all to end")
    most = max(webhook.endpoint.count() for webhook in webhooks)
    assert most <= 2, "only a destination's first window was under way"


def test_an_erasure_on_its_heels_lets_none_out(server, tenant, new_tenant):
    gate = Gate()
    webhooks = [tenant.add_webhook(gate) for _ in range(20)]
    burst(tenant)
    assert server.api.delete(f"{tenant.path}?erase=true").status in (200, 202)
    wait_until(lambda: server.logged("tenant erased"), "the erasure to end")
    gate.open()
    new_tenant().add_webhook().attempt_once()
    assert max(webhook.endpoint.count() for webhook in webhooks) <= 2
    assert tenant.events() == []
