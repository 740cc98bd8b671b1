"""Each node can tell of the others."""

import pytest
from support.client import pluck
from support.waiting import wait_until

pytestmark = pytest.mark.cluster


def roster(node):
    """Returns the nodes that it lists, by their ports."""
    nodes = node.api.get("/system/nodes").expect(200)["nodes"]
    by_port = {int(found["name"].rpartition(":")[2]): found for found in nodes}
    assert len(by_port) == len(nodes)
    return by_port


def dependencies(node):
    found = node.api.get("/system/nodes").expect(200)["dependencies"]
    return dict(pluck(found, "name", "status"))


@pytest.mark.redis
def test_nodes_are_listed_until_they_stop_or_are_long_silent(cluster):
    asked, other = cluster.start_split()
    assert {port: (n["report"]["service"], n["self"]) for port, n in roster(asked).items()} == {
        asked.port: ("api", True),
        other.port: ("delivery", False),
    }

    other.crash()
    assert not roster(asked)[other.port]["silent"]
    cluster.sql("UPDATE nodes SET seen_at = seen_at - interval '5 minutes'")
    assert roster(asked)[other.port]["silent"]
    other.start()
    assert not roster(asked)[other.port]["silent"]

    cluster.sql("INSERT INTO nodes VALUES ('old', 'gone:1', '{}', now() - interval '2 hours')")
    other.stop()
    assert list(roster(asked)) == [asked.port]


@pytest.mark.redis
def test_a_lost_redis_shows_in_every_nodes_report(cluster, redis):
    asked, other = cluster.start(2, RETRY_POLL_BACKOFF_MS=100)
    assert dependencies(asked) == {"postgresql": "healthy", "redis": "healthy"}

    def statuses():
        return {node["report"]["status"] for node in roster(asked).values()}

    with redis.stopped():
        wait_until(lambda: statuses() == {"degraded"}, "both to report it")
        assert dependencies(asked) == {"postgresql": "healthy", "redis": "degraded"}
        assert roster(asked)[other.port]["report"]["workers"]["redis"] == {"status": "degraded"}
    wait_until(lambda: statuses() == {"healthy"}, "both to report its return")


@pytest.mark.own_postgres
def test_without_postgres_a_node_still_tells_of_itself(cluster, postgres):
    asked, _ = cluster.start(2)
    with postgres.stopped():
        assert not asked.api.get("/system/nodes").expect(200)["complete"]
        assert list(roster(asked)) == [asked.port]
        assert dependencies(asked)["postgresql"] == "failed"
        asked.api.get("/system/backlog").expect_error(503)
