"""Every node runs retention and erasures, beside the others' traffic."""

import pytest
from support.jobs import publish_many
from support.load import at_once
from support.waiting import wait_until

pytestmark = pytest.mark.cluster

LIMIT = 1_500_000
PADDING = {"text": "x" * 10_000}


def assert_no_node_met_trouble(nodes):
    for node in nodes:
        assert "deadlock" not in node.process.stderr
        assert node.logged("cannot remove history for now") == []


@pytest.mark.slow
def test_together_they_trim_to_the_limit_once_and_keep_what_waits(cluster):
    nodes = cluster.start(3, LOG_RETENTION_MAX_BYTES=LIMIT)
    tenant = cluster.new_tenant()
    live, paused = tenant.add_webhook(), tenant.add_webhook()
    paused.pause()

    def publish(node):
        for _ in range(5):
            publish_many(tenant.via(node), 20, destination_id=live.id, data=PADDING)
            publish_many(tenant.via(node), 1, destination_id=paused.id, ordering_key="key")

    def has_settled():
        counted = "history_size WHERE counted_to >= (SELECT max(seq) FROM attempts)"
        return cluster.count(f"{counted} AND bytes <= {LIMIT}") and cluster.count("held") == 0

    at_once([lambda node=node: publish(node) for node in nodes])
    live.endpoint.wait(300)
    wait_until(has_settled, "the history to be within its limit")
    assert cluster.count("events") * len(PADDING["text"]) > LIMIT * 0.7
    assert cluster.count("attempts WHERE event NOT IN (SELECT seq FROM events)") == 0
    paused.resume()
    paused.endpoint.wait(15)
    assert len(set(live.endpoint.event_ids())) == 300
    assert_no_node_met_trouble(nodes)


def test_an_erasure_asked_of_every_node_takes_what_all_of_them_have_in_hand(cluster):
    nodes = cluster.start(3)
    doomed, other = cluster.new_tenant(), cluster.new_tenant()
    doomed.add_webhook(500)
    others = other.add_webhook()
    others.endpoint.behave(500, 200, per_event=True)
    for node in nodes:
        for tenant in (doomed.via(node), other.via(node)):
            publish_many(tenant, 30)
            publish_many(tenant, 1, ordering_key="key")

    answers = at_once([lambda n=n: n.api.delete(f"{doomed.path}?erase=true") for n in nodes])
    assert {answer.status for answer in answers} <= {200, 202}
    wait_until(lambda: cluster.count("erasures WHERE ended_at = 0") == 0, "the erasure to end")
    for table in ("events", "attempts"):
        assert cluster.count(f"{table} WHERE tenant_id = '{doomed.id}'") == 0
    wait_until(lambda: cluster.count("pending") == 0, "the other tenant's deliveries to end")
    assert cluster.count("attempts WHERE succeeded") == cluster.count("events") == 93
    assert cluster.count("heads") == cluster.count("undelivered") == 0
    assert_no_node_met_trouble(nodes)
