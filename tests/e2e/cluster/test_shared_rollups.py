"""Roll-ups with several nodes, whose rows commit out of order."""

from functools import partial
from random import Random

import pytest
from support.load import at_once
from support.postgres import postgres_url
from support.programs import start
from support.recount import HOUR, History, ask, insert_statements, now, random_event, watermark
from support.waiting import assert_stays, wait_until

pytestmark = pytest.mark.cluster

ENOUGH_TO_WAKE = 1024
HELD_OPEN = "pg_stat_activity WHERE wait_event = 'PgSleep' AND query LIKE '%{}%'"


def drawn_and_inserted(history, random, first_seq, count):
    """Statements for rows whose seqs are drawn from the sequence as a node would."""
    events = [random_event(random, now(), "acme") for _ in range(count)]
    history.add(events)
    statements, last = insert_statements(events, first_seq, now())
    draw = f"SELECT count(nextval('history')) FROM generate_series({first_seq}, {last})"
    return "; ".join([draw, *statements]), last


@pytest.mark.core
def test_the_watermark_waits_for_a_lower_seq_that_commits_later(cluster, postgres, tmp_path):
    (node,) = cluster.start(1)
    node.stop()
    random, history = Random(1), History()
    early, last = drawn_and_inserted(history, random, 1, 5)
    # The server ends the sleep, and not the transaction around it.
    pause = "DO $$ BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN END $$"
    script = f"SET search_path = {cluster.schema}; {early}; {pause}"
    held_open = HELD_OPEN.format(cluster.schema)
    slow = start("psql", ["-Xc", script, postgres_url(postgres.port)], tmp_path)
    try:
        wait_until(lambda: cluster.count(held_open), "the slow transaction")
        late, last = drawn_and_inserted(history, random, last + 1, 5)
        cluster.sql(late)
        node.start()
        assert_stays(lambda: watermark(cluster), 0, seconds=0.5)
    finally:
        cluster.sql(f"SELECT pg_cancel_backend(pid) FROM {held_open}")
        assert slow.wait() == 0, slow.output
    wait_until(lambda: watermark(cluster) == last, "the roll-ups")
    assert history.check(node.api, "events", now() - HOUR, now() + HOUR) == 10
    history.check(node.api, "attempts", now() - HOUR, now() + HOUR, None, ["tenant_id"])


@pytest.mark.core
def test_nodes_that_roll_up_together_count_each_row_once(cluster):
    nodes = cluster.start(3)
    tenant = cluster.new_tenant()
    tenant.add_webhook().pause()
    batch = {"events": [tenant.event()] * (ENOUGH_TO_WAKE // 2)}
    posts = at_once([partial(node.api.post, "/publish/batch", batch) for node in nodes * 2])
    assert [post.status for post in posts] == [200] * len(posts)

    def counts_hold_and_are_rolled_up():
        is_rolled_up = cluster.count(f"events WHERE seq > {watermark(cluster)}") < ENOUGH_TO_WAKE
        for node in nodes:
            for api in (node.api, tenant.via(node).own_api()):
                (row,) = ask(api, "events", now() - HOUR, now() + HOUR).expect(200)["data"]
                assert row["metrics"]["count"] == len(nodes) * ENOUGH_TO_WAKE
        return is_rolled_up

    wait_until(counts_hold_and_are_rolled_up, "the roll-ups")
