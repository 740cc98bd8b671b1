"""Sending finished deliveries again, in bulk."""

import os
import pty
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing, suppress

import pytest
from support.behaviours import Gate
from support.client import ids, pluck
from support.jobs import (
    Job,
    deliveries,
    preview,
    publish_many,
    run_as_previewed,
    skip_many,
    wait_for_delivery,
)
from support.postern import BINARY
from support.waiting import PATIENCE_SECONDS, assert_stays, wait_until

REPLAYS = "/replays"
ONE_AT_A_TIME = {"max_concurrency": 1}
A_MOMENT = 0.3


def replay(tenant, api=None, **selectors):
    return Job(api or tenant.api, REPLAYS, tenant_id=tenant.id, **selectors)


def wait_until_drained(webhook):
    wait_until(lambda: webhook.health()["backlog"] == 0, "the backlog to drain")


def one_in_each_state(tenant, webhook):
    webhook.endpoint.behave(200, 500, 200)
    events = {"delivered": webhook.attempt_once(), "failed": webhook.attempt_once()}
    events = {state: attempt["event_id"] for state, attempt in events.items()}
    (events["skipped"],) = skip_many(tenant, webhook, 1)
    webhook.pause()
    events["cancelled"] = tenant.publish()["id"]
    assert Job(tenant.api, "/cancellations", tenant_id=tenant.id).finish() == 1
    webhook.resume()
    events["scheduled"] = tenant.publish(delay_seconds=3600)["id"]
    return events


@pytest.mark.parametrize(
    "states",
    [
        None,
        ["failed"],
        ["skipped"],
        ["cancelled"],
        ["delivered"],
        pytest.param(["delivered", "failed", "skipped", "cancelled"], marks=pytest.mark.core),
    ],
)
def test_it_sends_those_in_the_chosen_states_once_each(api, tenant, states):
    webhook = tenant.add_webhook()
    events = one_in_each_state(tenant, webhook)
    expected = [events[state] for state in states or ["failed", "skipped"]]

    selectors = {"states": states} if states else {}
    assert run_as_previewed(api, REPLAYS, tenant_id=tenant.id, **selectors) == len(expected)
    wait_until(lambda: webhook.health()["backlog"] == 1, "only the scheduled one to be left")
    assert sorted(webhook.endpoint.event_ids()[2:]) == sorted(expected)
    for state in states or ["failed", "skipped"]:
        last = wait_for_delivery(api, events[state], state="delivered")["last_attempt"]
        number = 2 if state in ["delivered", "failed"] else 1
        assert pluck([last], "attempt_number", "manual") == [(number, True)]


@pytest.mark.parametrize("state", ["skipped", "delivered"])
def test_selectors_narrow_it(api, new_tenant, state):
    tenant, neighbour = new_tenant(), new_tenant()
    skip_many(
        neighbour, neighbour.add_webhook(id="first"), 1, topic="a", time="2024-01-02T00:00:00Z"
    )
    first, second = tenant.add_webhook(id="first"), tenant.add_webhook()
    for webhook in [first, second]:
        for day, topic in enumerate("aabc", 1):
            skip_many(tenant, webhook, 1, topic=topic, time=f"2024-01-0{day}T00:00:00Z")
    if state == "delivered":
        assert replay(tenant).finish() == 8
        tenant.wait_for_attempts(8)

    def count(**selectors):
        return preview(api, REPLAYS, tenant_id=tenant.id, states=[state], **selectors)

    assert count() == 8
    assert count(destination_id="first") == 4
    assert count(topics=["a", "c"]) == 6
    assert count(topics=["unheard.of"]) == 0
    for bound, expected in {"gte": 6, "gt": 4, "lte": 4, "lt": 2}.items():
        assert count(time={bound: "2024-01-02"}) == expected

    before = first.endpoint.count()
    selectors = {"destination_id": "first", "topics": ["a", "c"], "states": [state]}
    job = replay(tenant, time={"gte": "2024-01-02", "lt": "2024-01-04T00:00:00Z"}, **selectors)
    assert (selectors | {"total": 1}).items() <= job.created.items()
    assert job.finish() == 1
    assert first.endpoint.wait(before + 1).headers["x-outpost-topic"] == "a"


@pytest.mark.core
def test_it_goes_through_many_steps_and_leaves_out_what_came_later(api, tenant):
    webhook = tenant.add_webhook()
    old = publish_many(tenant, 60) + skip_many(tenant, webhook, 60)
    wait_until_drained(webhook)
    # Those that the disabling overtook were skipped, and so have not been sent yet.
    sent = webhook.endpoint.count()
    webhook.pause()
    still_waiting = tenant.publish()["id"]
    job = replay(tenant, states=["delivered", "skipped"])
    later = tenant.publish()["id"]
    assert_stays(lambda: job.read()["done"], 0, A_MOMENT)

    webhook.resume()
    assert job.finish() == job.created["total"] == 120
    wait_until_drained(webhook)
    assert sorted(webhook.endpoint.event_ids()[sent:]) == sorted([*old, still_waiting, later])


@pytest.mark.core
@pytest.mark.own_server
def test_it_goes_on_after_a_crash(server, tenant):
    gate = Gate()
    webhook = tenant.add_webhook(gate, delivery_policy={"max_concurrency": 5})
    event_ids = skip_many(tenant, webhook, 30)
    job = replay(tenant)
    webhook.endpoint.wait()
    assert 0 < job.read()["done"] < 30

    server.crash()
    server.start()
    gate.open()
    assert job.finish() == 30
    wait_until_drained(webhook)
    assert sorted(pluck(webhook.attempts(), "event_id")) == [(id,) for id in sorted(event_ids)]
    assert set(webhook.endpoint.event_ids()) == set(event_ids)


@pytest.mark.own_server(REPLAY_RATE_LIMIT=20)
def test_all_replays_share_a_rate_that_no_request_can_hurry(new_tenant):
    tenants = [new_tenant(), new_tenant()]
    for tenant in tenants:
        skip_many(tenant, tenant.add_webhook(), 8)
    started = time.monotonic()
    jobs = [replay(tenant, tenant.own_api()) for tenant in tenants]
    own = tenants[0].own_api()

    def hurry():
        own.post(REPLAYS, {"topics": ["unheard.of"]})
        return all(job.read()["done"] == 8 for job in jobs)

    wait_until(hurry, "both replays")
    assert time.monotonic() - started >= 15 / 20


def test_a_live_event_does_not_wait_for_a_replay_to_a_limited_destination(tenant):
    gate = Gate()
    webhook = tenant.add_webhook(gate, delivery_policy=ONE_AT_A_TIME)
    skip_many(tenant, webhook, 15)
    job = replay(tenant)
    webhook.endpoint.wait()
    assert_stays(lambda: job.read()["done"] <= 2, True, A_MOMENT)

    live = tenant.publish()["id"]
    gate.open()
    webhook.endpoint.wait(16)
    assert webhook.endpoint.event_ids().index(live) <= 2


def test_what_a_stopped_one_has_not_reached_stays_as_it_was(server, api, tenant):
    gate = Gate()
    webhook = tenant.add_webhook(gate, delivery_policy=ONE_AT_A_TIME)
    skip_many(tenant, webhook, 10)
    job = replay(tenant)
    job.wait_for_progress()
    stopped = job.stop()
    assert stopped["status"] == "stopped"

    gate.open()
    wait_until_drained(webhook)
    assert_stays(webhook.endpoint.count, stopped["done"], A_MOMENT)
    assert job.stop() == stopped
    wait_until(lambda: job.id in ids(server.logged("replay stopped")), "the audit record")
    assert preview(api, REPLAYS, tenant_id=tenant.id) == 10 - stopped["done"] > 0


@pytest.mark.parametrize("whole_tenant", [False, True])
def test_a_destination_made_again_under_the_same_id_gets_none_of_it(api, tenant, whole_tenant):
    gate = Gate()
    old = tenant.add_webhook(gate, id="same", delivery_policy=ONE_AT_A_TIME)
    skip_many(tenant, old, 10)
    job = replay(tenant, destination_id="same")
    old.endpoint.wait()
    if whole_tenant:
        api.delete(tenant.path).expect(200)
        api.put(tenant.path).expect(201)
    else:
        old.delete()
    new = tenant.add_webhook(id="same")
    gate.open()

    assert job.finish() < 10
    every_state = ["failed", "skipped", "cancelled", "delivered"]
    assert run_as_previewed(api, REPLAYS, tenant_id=tenant.id, states=every_state) == 0
    live = new.deliver().event_id
    assert_stays(new.endpoint.event_ids, [live], A_MOMENT)


def test_it_ends_where_its_destination_is_disabled(api, tenant):
    webhook = tenant.add_webhook(500)
    failed = webhook.attempt_once()["event_id"]
    webhook.pause()
    job = replay(tenant)
    webhook.disable()
    assert job.finish() == 0
    assert pluck(deliveries(api, failed), "state") == [("failed",)]
    api.post(REPLAYS, {"tenant_id": tenant.id, "destination_id": webhook.id}).expect_error(400)


def test_it_probes_a_parked_destination_that_has_nothing_else_waiting(tenant):
    breaker = {"circuit_breaker": {"failures": 1}}
    webhook = tenant.add_webhook(503, 200, delivery_policy=breaker)
    failed = webhook.attempt_once()["event_id"]
    assert replay(tenant).finish() == 1
    assert webhook.endpoint.wait(2).event_id == failed


def test_ordered_events_are_replayed_in_order(tenant):
    webhook = tenant.add_webhook()
    event_ids = skip_many(tenant, webhook, 30, ordering_key="k")
    assert replay(tenant).finish() == 30
    webhook.endpoint.wait(30)
    assert webhook.endpoint.event_ids() == event_ids


def test_two_at_once_send_each_delivery_once(tenant):
    webhook = tenant.add_webhook()
    event_ids = skip_many(tenant, webhook, 50)
    webhook.pause()
    jobs = [replay(tenant), replay(tenant)]
    webhook.resume()
    assert sum(job.finish() for job in jobs) == 50
    wait_until_drained(webhook)
    assert Counter(webhook.endpoint.event_ids()) == Counter(event_ids)


def test_a_token_runs_one_at_a_time_and_reaches_only_its_own(api, new_tenant):
    tenant, neighbour = new_tenant(), new_tenant()
    own, other = tenant.own_api(), neighbour.own_api()
    webhook = tenant.add_webhook()
    skip_many(tenant, webhook, 2)
    webhook.pause()

    job = Job(own, REPLAYS)
    assert pluck([job.created], "tenant_id", "total") == [(tenant.id, 2)]
    own.post(REPLAYS, {}).expect_error(409)
    assert preview(own, REPLAYS) == 2
    assert run_as_previewed(other, REPLAYS) == 0
    other.post(REPLAYS, {"tenant_id": tenant.id}).expect_error(403)
    other.post(REPLAYS, {"destination_id": webhook.id}).expect_error(404)
    for response in [other.get(job.path), other.delete(job.path)]:
        response.expect_error(404, "job not found")
    api.get(f"/cancellations/{job.id}").expect_error(404)

    operators = replay(tenant)
    own.delete(operators.path).expect_error(403)
    job.stop()
    Job(own, REPLAYS).stop()
    operators.stop()


@pytest.mark.embedded
@pytest.mark.own_server
def test_only_finished_jobs_are_forgotten_after_thirty_days(server, api, tenant):
    tenant.add_webhook().pause()
    running, old, recent = replay(tenant), replay(tenant), replay(tenant)
    old.stop()
    recent.stop()
    server.stop()
    with closing(sqlite3.connect(server.data_dir / "postern.db")) as store, store:
        for job, days in [(running, 31), (old, 31), (recent, 29)]:
            change = "UPDATE jobs SET updated_at = updated_at - ? * 86400000000 WHERE id = ?"
            store.execute(change, (days, job.id))
    server.start()
    replay(tenant)
    assert [api.get(job.path).status for job in [running, old, recent]] == [200, 404, 200]


BAD_SELECTORS = [
    ({"tenant_id": ""}, "tenant_id"),
    ({"tenant_id": 1}, "tenant_id"),
    ({"tenant_id": "a\0b"}, "tenant_id"),
    ({"destination_id": ""}, "destination_id"),
    ({"destination_id": ["d"]}, "destination_id"),
    ({"topic": "a"}, "topic is unknown"),
    ({"topics": "a"}, "topics"),
    ({"topics": []}, "topics"),
    ({"topics": [1]}, "topics"),
    ({"topics": ["a" * 513]}, "topics"),
    ({"topics": ["a"] * 101}, "topics"),
    ({"states": []}, "states"),
    ({"states": "failed"}, "states"),
    ({"states": ["lost"]}, "states"),
    ({"states": ["failed", "queued"]}, "states"),
    ({"time": "2024-01-01"}, "time"),
    ({"time": {"gte": "yesterday"}}, "time.gte"),
    ({"time": {"lt": 1704067200}}, "time.lt"),
    ({"time": {"lte": "2024-02-30"}}, "time.lte"),
    ({"time": {"from": "2024-01-01"}}, "time.from"),
    ({"time": {"gte": "2024-01-02", "lte": "2024-01-01"}}, "time"),
    ({"time": {"gt": "2024-01-01", "lt": "2024-01-01"}}, "time"),
    ({"time": {}}, "time"),
    ({"time": {"gte": None}}, "time.gte"),
    ({"dry_run": "yes"}, "dry_run"),
    *(
        ({name: None}, f"{name} must not be null")
        for name in ["tenant_id", "destination_id", "time", "topics", "states", "dry_run"]
    ),
]


@pytest.mark.parametrize("route", [REPLAYS, "/cancellations"])
def test_bad_selectors_are_refused_by_name(api, tenant, route):
    for selectors, field in BAD_SELECTORS:
        api.post(route, {"tenant_id": tenant.id} | selectors).expect_error(422, naming=field)
    api.post(route, {"destination_id": "d"}).expect_error(422, naming="tenant_id is required")
    for body in [b"", b"[]", b"{"]:
        api.post(route, body).expect_error(422)
    api.post(f"{route}?dry_run=1", {"tenant_id": tenant.id}).expect_error(400, naming="dry_run")
    api.post(route, {"tenant_id": "nobody"}).expect_error(404, "tenant not found")
    api.post(route, {"tenant_id": tenant.id, "destination_id": "none"}).expect_error(404)
    api.get(f"{route}/none").expect_error(404)


@pytest.mark.parametrize("given", [{}, {"time": {"lt": "2024-01-01"}, "topics": ["a"]}])
def test_the_selectors_that_a_job_shows_can_be_sent_again(tenant, given):
    def selectors_of(job):
        return {
            name: job.created[name] for name in job.created.keys() & {"time", "topics", "states"}
        }

    shown = selectors_of(replay(tenant, **given))
    assert shown.keys() == given.keys() | {"states"}
    assert selectors_of(replay(tenant, **shown)) == shown


def command(server, *arguments):
    return server.command("replay", *arguments, API_PORT=server.port)


def test_the_command_previews_and_runs_one(server, tenant):
    webhook = tenant.add_webhook()
    for topic in "abc":
        skip_many(tenant, webhook, 2, topic=topic)
    flags = ["--tenant", tenant.id, "--destination", webhook.id, "--topic", "a", "--topic", "b"]
    flags += ["--state", "skipped", "--since", "2020-01-01", "--before", "2999-01-01"]

    counted = command(server, *flags, "--dry-run").expect_exit(0)
    assert counted.stdout == "4 deliveries would be replayed\n"
    lines = command(server, *flags).expect_exit(0).stdout.splitlines()
    assert lines[1:] == [f"[{'#' * 30}] 4 of 4 queued"]
    webhook.endpoint.wait(4)
    assert "tenant_id is required" in command(server).expect_refusal()


def test_the_command_redraws_its_bar_on_a_terminal(server, tenant):
    webhook = tenant.add_webhook()
    skip_many(tenant, webhook, 4)
    webhook.pause()
    job = replay(tenant)
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def shows(text):
        with suppress(BlockingIOError):
            shown.extend(os.read(screen, 4096))
        return text.encode() in shown

    arguments = [BINARY, "replay", "--follow", job.id, "--url", server.url]
    env = {"API_KEY": server.api.token}
    child = subprocess.Popen(arguments, cwd=server.directory, env=env, stdout=terminal)
    try:
        wait_until(lambda: shows(f"\r[{'-' * 30}] 0 of 4 queued\r["), "an empty bar, twice")
        webhook.resume()
        wait_until(lambda: shows(f"\r[{'#' * 30}] 4 of 4 queued\r\n"), "a full bar")
        assert child.wait(PATIENCE_SECONDS) == 0
    finally:
        child.kill()
        os.close(screen)
        os.close(terminal)
