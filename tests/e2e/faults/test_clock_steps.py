"""The wall clock is set by an hour or a year, either way, while the server runs."""

import pytest
from support.behaviours import Gate
from support.client import pluck
from support.jobs import Job, deliveries, publish_many, skip_many, wait_for_delivery
from support.shims import Clock
from support.tenant import Tenant
from support.waiting import assert_stays, wait_until

HOUR, YEAR = 3600, 365 * 24 * 3600
RETRY_WAIT = 2


def steps(*seconds):
    """The first is quick enough for every run."""
    rest = [pytest.param(step, marks=pytest.mark.thorough) for step in seconds[1:]]
    return pytest.mark.parametrize("step", [seconds[0], *rest])


@pytest.fixture
def clock(tmp_path):
    return Clock(tmp_path)


@pytest.fixture
def server(unstarted_server, clock):
    unstarted_server.start(**clock.settings, RETRY_SCHEDULE=RETRY_WAIT)
    return unstarted_server


def wait_for_sweep(webhook, count):
    """In a cluster, a step is noticed by the slow sweep at the latest."""
    return webhook.endpoint.wait(count, timeout=60 + 30)


@steps(YEAR, HOUR)
@pytest.mark.parametrize("is_ahead", [False, True], ids=["forward", "back"])
def test_attempts_limits_and_order_go_on_and_nothing_times_out(tenant, clock, step, is_ahead):
    clock.set_off_by(step if is_ahead else 0)
    gate = Gate()
    slow = tenant.add_webhook(gate)
    limited = tenant.add_webhook(delivery_policy={"rate_limit": {"count": 5, "per_seconds": 1}})
    slow.deliver()
    event_ids = publish_many(tenant, 8, destination_id=limited.id, ordering_key="key")
    limited.endpoint.wait(5)

    clock.set_off_by(0 if is_ahead else step)
    event_ids.append(tenant.publish(destination_id=limited.id, ordering_key="key")["id"])
    gate.open()
    assert pluck(slow.wait_for_attempts(1), "status") == [("success",)]
    wait_for_sweep(limited, len(event_ids))
    assert limited.endpoint.event_ids() == event_ids


@steps(YEAR, HOUR)
def test_a_retry_planned_by_a_clock_that_was_ahead_comes_once_it_is_put_right(tenant, clock, step):
    webhook = tenant.add_webhook(500, 200)
    clock.set_off_by(step)
    first = webhook.deliver(ordering_key="key")
    webhook.wait_for_attempts(1)
    clock.set_off_by(0)
    later = tenant.publish(ordering_key="key")
    wait_for_sweep(webhook, 3)
    assert webhook.endpoint.event_ids() == [first.event_id, first.event_id, later["id"]]
    assert webhook.endpoint.requests[1].arrived - first.arrived >= RETRY_WAIT


def test_the_same_when_it_is_put_right_while_the_server_is_down(server, tenant, clock):
    failing, paused = tenant.add_webhook(500, 200), tenant.add_webhook()
    clock.set_off_by(YEAR)
    event_id = paused.attempt_once()["event_id"]
    paused.pause()
    backlog = publish_many(tenant, 2, destination_id=paused.id, ordering_key="key")
    tenant.publish(destination_id=paused.id, delay_seconds=HOUR)
    failing.deliver()
    failing.wait_for_attempts(1)
    server.stop()
    clock.set_off_by(0)
    server.start()
    paused.resume()
    failing.endpoint.wait(2)
    paused.endpoint.wait(3)
    paused.retry(event_id)
    paused.endpoint.wait(4)
    assert paused.endpoint.event_ids() == [event_id, *backlog, event_id]


@pytest.mark.thorough
@pytest.mark.parametrize("step", [HOUR, YEAR])
def test_a_scheduled_event_goes_by_the_clock_and_never_before_it(tenant, clock, step):
    webhook = tenant.add_webhook()
    webhook.attempt_once()
    tenant.publish(delay_seconds=RETRY_WAIT)
    clock.set_off_by(-step)
    assert_stays(webhook.endpoint.count, 1, 2 * RETRY_WAIT)
    clock.set_off_by(0)
    wait_for_sweep(webhook, 2)


@pytest.mark.thorough
@pytest.mark.cluster
def test_a_node_whose_clock_alone_is_behind_brings_no_retry_forward(server, tenant, clock):
    webhook = tenant.add_webhook(500, delivery_policy={"retry_schedule": [HOUR]})
    event_id = webhook.deliver().event_id
    planned = wait_for_delivery(server.api, event_id, state="retrying")["next_attempt_at"]
    clock.set_off_by(-YEAR)
    server.restart()
    assert_stays(lambda: deliveries(server.api, event_id)[0]["next_attempt_at"], planned)


@pytest.mark.thorough
@pytest.mark.parametrize("step", [pytest.param(-YEAR, marks=pytest.mark.embedded), YEAR])
def test_a_replay_and_retention_lose_no_unfinished_work(unstarted_server, receiver, clock, step):
    server = unstarted_server
    server.start(**clock.settings, LOG_RETENTION_DAYS=30, REPLAY_RATE_LIMIT=10)
    tenant = Tenant(server.api, receiver)
    paused = tenant.add_webhook()
    paused.pause()
    waiting = publish_many(tenant, 5)
    skipped = skip_many(tenant, paused, 5)

    clock.set_off_by(step)
    waiting += publish_many(tenant, 1)
    if step > 0:
        wait_until(lambda: len(tenant.events()) == len(waiting), "what is finished to expire")
    job = Job(server.api, "/replays", tenant_id=tenant.id)
    paused.resume()
    expected = waiting + (skipped if step < 0 else [])
    assert job.finish() == len(expected) - len(waiting)
    wait_for_sweep(paused, len(expected))
    assert sorted(paused.endpoint.event_ids()) == sorted(expected)
