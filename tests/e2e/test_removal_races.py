"""Retention and erasure, stopped halfway while something else happens."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.behaviours import Gate
from support.brake import braked, wait_for_lock_wait
from support.client import ids
from support.jobs import Job, publish_many, skip_many
from support.server import Server
from support.shims import INDEX_LOG, STORE_LOG, Disk
from support.waiting import wait_until

pytestmark = pytest.mark.own_server


def retry(_tenant, webhook, event_id):
    """Returns how many deliveries it revived."""
    response = webhook.try_retry(event_id)
    assert response.status in (202, 404), response
    return int(response.status == 202)


def replay(tenant, _webhook, _event_id):
    return Job(tenant.api, "/replays", tenant_id=tenant.id).finish()


either_revival = pytest.mark.parametrize("revive", [retry, replay])


@pytest.fixture
def gate():
    return Gate()


@pytest.fixture
def expired(server, tenant, stored, gate):
    """A tenant, its webhook and an event that it skipped long ago. The server is stopped."""
    webhook = tenant.add_webhook(gate)
    (event_id,) = skip_many(tenant, webhook, 1)
    server.restart()  # Which leaves the indexes with nothing to catch up on.
    server.stop()
    stored.age_events()
    return tenant, webhook, event_id


def assert_sent_and_only_then_removed(expired, stored, gate):
    _, webhook, event_id = expired
    assert webhook.endpoint.wait().event_id == event_id
    assert stored.count("events") == stored.count("pending") == 1
    gate.open()
    wait_until(lambda: stored.history_rows() == 0, "every row to go")


@pytest.mark.embedded
@either_revival
def test_an_event_that_is_revived_after_it_was_chosen_stays(server, expired, stored, gate, revive):
    disk = Disk(server.data_dir, server.directory)
    with disk.stalled(["sync"], [INDEX_LOG]):
        server.start(LOG_RETENTION_DAYS=1, **disk.settings)
        disk.wait_for_held_call()
        assert revive(*expired) == 1
    wait_until(lambda: server.api.delete("/tenants/none?erase=true").status == 200, "the cleaner")
    assert_sent_and_only_then_removed(expired, stored, gate)


@pytest.mark.cluster
@either_revival
def test_a_revival_that_is_not_yet_committed_keeps_its_event(server, expired, stored, gate, revive):
    server.start()
    stored.sql("INSERT INTO tallies VALUES ('lapsed', 1, 1)")  # Which goes at the end of a pass.
    with ThreadPoolExecutor() as pool, closing(Server(server.directory, server.settings)) as other:
        with braked(stored, "AFTER INSERT ON deliveries") as wait:
            revived = pool.submit(revive, *expired)
            wait()
            other.start(LOG_RETENTION_DAYS=1)
            wait_until(lambda: stored.count("tallies WHERE key = 'lapsed'") == 0, "a pass")
        assert revived.result() == 1
        assert_sent_and_only_then_removed(expired, stored, gate)


@pytest.mark.cluster
@either_revival
def test_a_revival_that_comes_too_late_leaves_nothing_behind(server, expired, stored, revive):
    with ThreadPoolExecutor() as pool, braked(stored, "BEFORE DELETE ON events") as wait:
        server.start(LOG_RETENTION_DAYS=1)
        wait()
        revived = pool.submit(revive, *expired)
        wait_for_lock_wait(stored)
    assert revived.result() == 0
    assert stored.history_rows() == stored.count("pending") == 0


@pytest.fixture
def mixed_history(server, tenant, stored):
    """Returns the ids of the old events that still wait, among many that do not."""
    live, paused = tenant.add_webhook(), tenant.add_webhook()
    paused.pause()
    waiting = []
    for _ in range(4):
        publish_many(tenant, 25, destination_id=live.id, data={"text": "x" * 50_000})
        waiting += publish_many(tenant, 2, destination_id=paused.id)
    live.wait_for_attempts(100)
    server.restart()
    server.stop()
    stored.age_events()
    return sorted(waiting)


@pytest.mark.embedded
def test_kill_9_between_the_two_files_loses_and_leaves_nothing(
    server, tenant, stored, mixed_history
):
    disk = Disk(server.data_dir, server.directory)
    before = stored.count("events")
    with ThreadPoolExecutor() as pool, disk.stalled(["sync"], [STORE_LOG]):
        starting = pool.submit(server.start, LOG_RETENTION_DAYS=1, **disk.settings)
        disk.let_calls_through_until(lambda: stored.count("leaving_events"))
        starting.result()
        with disk.stalled(["write"], [INDEX_LOG]):
            disk.let_calls_through_until(lambda: stored.count("events") < before)
            server.crash()
    assert stored.count("events") < stored.count("events_by_id") == before

    server.start()
    wait_until(lambda: stored.count("events_by_id") == len(mixed_history), "the rest to go")
    assert sorted(ids(tenant.events())) == mixed_history
    assert stored.count("waiting") == len(mixed_history)
    assert stored.count("attempts") == stored.count("attempts_by_event") == 0


@pytest.mark.cluster
def test_kill_9_in_the_middle_of_an_erasure_leaves_nothing(server, tenant, stored, mixed_history):
    server.start()
    with ThreadPoolExecutor() as pool, braked(stored, "AFTER DELETE ON attempts") as wait:
        pool.submit(server.api.delete, f"{tenant.path}?erase=true")
        wait()
        server.crash()
    assert stored.count("events") > 0
    server.start()
    wait_until(lambda: server.logged("tenant erased"), "the erasure to end")
    assert stored.history_rows() == stored.count("pending") == 0


@pytest.mark.cluster
def test_a_publish_that_is_stored_after_the_erasure_goes_at_the_last_look(server, tenant, stored):
    tenant.add_webhook().pause()
    with ThreadPoolExecutor() as pool, braked(stored, "AFTER INSERT ON events") as wait:
        late = pool.submit(tenant.try_publish)
        wait()
        server.api.delete(f"{tenant.path}?erase=true")
        wait_until(lambda: server.logged("tenant erased"), "the erasure to end")
    late.result()
    server.stop()
    stored.sql("UPDATE erasures SET ended_at = ended_at - 60000000")
    server.start()
    wait_until(lambda: stored.count("erasures") == 0, "the last look")
    assert stored.history_rows() == stored.count("pending") == 0
