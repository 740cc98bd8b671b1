"""Finished history goes by age and by size. Unfinished work stays."""

import pytest
from support.client import ids
from support.load import publish_many
from support.waiting import wait_until

pytestmark = pytest.mark.own_server


@pytest.mark.core
def test_old_events_go_whole_and_one_that_waits_goes_only_when_finished(server, tenant, stored):
    live, paused, disabled = (tenant.add_webhook() for _ in range(3))
    paused.pause()
    disabled.disable()
    tenant.publish(id="waits", destination_id=paused.id)
    live.attempt_once(id="old")
    tenant.publish(id="skipped", destination_id=disabled.id)
    server.stop()
    stored.age_events()
    stored.sql("INSERT INTO lanes (lane) VALUES (999)")
    stored.sql("INSERT INTO tallies VALUES ('lapsed', 1, 1)")
    server.start()
    live.attempt_once(id="young")

    server.restart(LOG_RETENTION_DAYS=1)
    wait_until(lambda: sorted(ids(tenant.events())) == ["waits", "young"], "the old ones to go")
    assert [attempt["event_id"] for attempt in tenant.attempts()] == ["young"]
    live.try_retry("old").expect_error(404)
    wait_until(lambda: stored.count("tallies") == 0, "the tally to go")
    assert stored.count("undelivered") == stored.count("lanes WHERE lane = 999") == 0

    paused.resume()
    assert paused.endpoint.wait().event_id == "waits"
    wait_until(lambda: ids(tenant.events()) == ["young"], "the finished one to go")


@pytest.mark.core
def test_nothing_is_left_behind_and_no_sequence_number_comes_again(server, tenant, stored):
    webhook = tenant.add_webhook()
    publish_many(tenant, 20)
    webhook.wait_for_attempts(20)
    server.stop()
    last = int(stored.sql("SELECT max(seq) FROM attempts")[0])
    stored.age_events()
    server.start(LOG_RETENTION_DAYS=1)
    wait_until(lambda: stored.history_rows() == 0, "every row to go")
    server.restart()
    assert server.logged("rebuilding the indexes") == []
    webhook.attempt_once()
    assert int(stored.sql("SELECT min(seq) FROM events")[0]) > last


@pytest.mark.core
def test_above_the_size_limit_the_oldest_go_and_the_newest_stay(server, tenant):
    webhook = tenant.add_webhook()
    names = [f"event-{number:02}" for number in range(40)]
    for name in names:
        tenant.publish(id=name, data={"padding": "x" * 100_000})
    webhook.wait_for_attempts(len(names))
    server.restart(LOG_RETENTION_MAX_BYTES=2_000_000)
    wait_until(lambda: len(tenant.events()) < 20, "half of them to go")
    kept = sorted(ids(tenant.events()))
    assert len(kept) >= 12
    assert kept == names[-len(kept) :]


@pytest.mark.embedded
def test_the_space_is_used_again(server, tenant, stored):
    webhook = tenant.add_webhook()
    sizes = []
    for _ in range(2):
        publish_many(tenant, 40, data={"padding": "x" * 100_000})
        webhook.wait_for_attempts(40)
        server.stop()
        sizes.append((server.data_dir / "postern.db").stat().st_size)
        stored.age_events()
        server.start(LOG_RETENTION_DAYS=1)
        wait_until(lambda: stored.history_rows() == 0, "every row to go")
    assert sizes[1] < sizes[0] * 1.1


@pytest.mark.embedded
def test_a_removal_cut_short_between_the_two_files_is_finished_at_start(server, tenant, stored):
    webhook = tenant.add_webhook()
    for name in ("removed", "only-listed"):
        webhook.attempt_once(id=name)
    server.restart()
    server.stop()
    before = stored.history_rows()
    stored.sql(
        "INSERT INTO leaving_events SELECT seq, id, tenant_id, time, matched_ids FROM events"
    )
    stored.sql(
        "INSERT INTO leaving_attempts"
        " SELECT event, seq, id, tenant_id, destination_id, time FROM attempts"
    )
    stored.sql("DELETE FROM events WHERE id = 'removed'")
    stored.sql("DELETE FROM attempts WHERE event_id = 'removed'")
    server.start()
    assert stored.history_rows() == before / 2
    assert ids(tenant.events()) == ["only-listed"]
