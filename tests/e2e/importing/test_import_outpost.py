"""`postern import outpost`, on data written in Outpost's formats."""

import json
import re
import time
from contextlib import closing

import pytest
from brokers.hookdeck import token_for
from support.client import ids, pluck
from support.jobs import deliveries, wait_for_delivery
from support.outpost_data import (
    LONG_AGO,
    RETRY_QUEUE,
    SECRET,
    OutpostData,
    encrypt,
    escape,
    now_ms,
    rfc3339,
    start_import,
)
from support.postgres import postgres_url
from support.programs import start
from support.recount import SECOND, ask, last_seq, watermark
from support.redis import Redis, RedisCluster
from support.server import Server
from support.signatures import assert_default_signature
from support.stored import Stored
from support.times import unix
from support.vendor_proxy import VendorProxy
from support.waiting import assert_stays, wait_until

pytestmark = pytest.mark.embedded

HOUR = 3600
URL = "http://127.0.0.1:9/never-called"
ON_HOLD = ("retrying", "import_not_finalized")


@pytest.fixture
def redis():
    with closing(Redis()) as redis:
        yield redis


@pytest.fixture(scope="module")
def database(shared_postgres):
    return shared_postgres.new_database()


@pytest.fixture
def old(shared_postgres, database, redis):
    return OutpostData(shared_postgres, database, [redis])


@pytest.fixture
def stored_in_target(target, shared_postgres):
    return Stored(target, None if "DATA_DIR" in target.settings else shared_postgres)


def run_import(server, old, *flags):
    """Returns its report, with single spaces."""
    return re.sub(" +", " ", start_import(server, old, *flags).expect_exit(0).stdout)


def states(api, event_id):
    found = deliveries(api, event_id)
    return {one["destination_id"]: (one["state"], one["reason"]) for one in found}


def destinations(api, tenant):
    return {one["id"]: one for one in api.get(f"/tenants/{tenant}/destinations").expect(200)}


def write_tenants(old, url):
    old.put_tenant("acme", metadata='{"plan":"gold"}', updated_at=(LONG_AGO + 5) * 1000)
    old.put_destination("acme", "hook", url, "the secret", delivery_metadata=encrypt({"via": "x"}))
    old.put_destination(
        "acme",
        "off",
        URL,
        topics=["a,b", "c"],
        filter={"data": {"n": 1}},
        metadata='{"team":"ops"}',
        disabled_at="2023-11-15T00:00:00+01:00",
        credentials=encrypt({"secret": "s", "custom_headers": '{"x-token":"0123456789"}'}),
    )
    old.put_destination("acme", "gone", URL)
    old.delete_destination("acme", "gone")
    old.put_destination("acme", "a}:tenant", URL)
    old.put_tenant("deleted")
    old.delete_tenant("deleted")
    # An interrupted migration to escaped names, beside a tenant whose id is such a name.
    old.put_tenant("org:1")
    old.put_tenant("org:1", spell=escape)
    old.put_destination("org:1", "a:b", URL, "stale")
    old.put_destination("org:1", "a:b", URL, "fresh", spell=escape, updated_at=now_ms())
    old.put_destination("org:1", "unmoved", URL)
    old.put_tenant("org%3A1", spell=escape)


def check_tenants(api):
    assert sorted(ids(api.all_models("/tenants"))) == ["acme", "org%3A1", "org:1"]
    acme = api.get("/tenants/acme").expect(200)
    assert acme["metadata"] == {"plan": "gold"}
    assert (unix(acme["created_at"]), unix(acme["updated_at"])) == (LONG_AGO, LONG_AGO + 5)
    found = destinations(api, "acme")
    assert sorted(found) == ["a}:tenant", "hook", "off"]
    assert pluck([found["off"]], "topics", "filter", "metadata", "disabled_at") == [
        (["a,b", "c"], {"data": {"n": 1}}, {"team": "ops"}, "2023-11-14T23:00:00Z")
    ]
    assert "x-token" in found["off"]["credentials"]["custom_headers"]
    found = destinations(api, "org:1")
    assert sorted(found) == ["a:b", "unmoved"]
    assert found["a:b"]["credentials"] == {"secret": "fresh"}
    assert destinations(api, "org%253A1") == {}


def write_history(old):
    old.sql("ALTER TABLE attempts ADD latency_ms integer, ADD message_id text DEFAULT ''")
    mixed = old.event("acme", "mixed", ["hook", "off", "gone"], metadata={"source": "shop"})
    old.attempt(mixed, "hook", 1, 500, LONG_AGO + 1, response_data="null", code=None)
    old.attempt(mixed, "hook", 2, 200, LONG_AGO + HOUR, latency_ms=42, manual=True)
    old.attempt(mixed, "gone", 1, 500, LONG_AGO + 2)
    rowless = old.event("acme", "rowless", [], LONG_AGO + 1, r'{"a":"\ud83d"}', has_row=False)
    old.attempt(rowless, "hook", 0, 200, LONG_AGO + 3, destination_type="")
    old.event("acme", "lone", ["hook"], at=253_402_300_799)
    old.attempt(old.event("org:1", "mixed", ["a:b"], LONG_AGO - 1), "a:b", 1, 200, LONG_AGO + 4)
    old.event("acme", "damaged", ["hook"], data='{"cut')


def check_history(api):
    events = api.models("/events", tenant_id="acme", destination_id="hook", dir="asc")
    assert [id for id in ids(events) if id not in ("due", "later")] == ["mixed", "rowless", "lone"]
    assert ids(api.models("/events", tenant_id="org:1")) == ["mixed"]
    (mixed,) = api.models("/events", tenant_id="acme", destination_id="off")
    assert pluck([mixed], "time", "data", "metadata", "matched_destination_ids") == [
        (rfc3339(LONG_AGO), {"n": 1}, {"source": "shop"}, ["hook", "off", "gone"])
    ]
    attempts = api.models(
        "/attempts", event_id="mixed", destination_id="hook", dir="asc", include="response_data"
    )
    assert pluck(attempts, "attempt_number", "status", "manual", "latency_ms") == [
        (1, "failed", False, None),
        (2, "success", True, 42),
    ]
    assert pluck(attempts[1:], "time", "code", "response_data") == [
        (rfc3339(LONG_AGO + HOUR), "200", {"status": 200, "body": "said"})
    ]
    assert len(api.models("/attempts", event_id="rowless", destination_type="webhook")) == 1
    assert states(api, "mixed") == {
        "hook": ("delivered", None),
        "off": ("skipped", "never_attempted"),
        "gone": ("failed", "no_retry_left"),
    }


def check_metrics(api, stored):
    wait_until(lambda: watermark(stored) == last_seq(stored), "the roll-ups")
    span = ((LONG_AGO - 48 * HOUR) * SECOND, (LONG_AGO + 48 * HOUR) * SECOND)
    (events,) = ask(api, "events", *span).expect(200)["data"]
    (attempts,) = ask(api, "attempts", *span, measures=["count", "avg_latency"]).expect(200)["data"]
    assert (events["metrics"], attempts["metrics"]) == (
        {"count": 5},
        {"count": 9, "avg_latency": 42},
    )


def test_it_all_arrives_and_a_retry_is_sent_once_but_only_when_finalized(
    target, old, redis, receiver, stored_in_target
):
    endpoint = receiver.endpoint()
    write_tenants(old, endpoint.url)
    write_history(old)
    payload, tomorrow = '{"b": 1.0,  "a": "é"}', int(time.time()) + 24 * HOUR
    due = old.event("acme", "due", ["hook"], data=payload, metadata={"source": "shop"})
    later = old.event("acme", "later", ["hook", "gone"])
    for event, destination, number in [(due, "hook", 1), (due, "hook", 2), (later, "hook", 1)]:
        old.attempt(event, destination, number, 500, LONG_AGO + 10 + number)
    old.attempt(later, "gone", 1, 500, LONG_AGO + 10)
    old.commit()
    for _ in range(2):  # As after an upgrade to v1.11.
        old.plan_retry(due, "hook", LONG_AGO + 60)
    old.plan_retry(later, "hook", tomorrow)
    old.plan_retry(later, "gone", LONG_AGO)
    old.plan_retry(due | {"id": "unlogged"}, "hook", LONG_AGO)

    report = run_import(target, old)
    assert "Tenants: 3 added, 0 changed, 0 deleted\nDestinations: 5 added" in report
    assert "Events: 6 in Outpost, 6 added\nAttempts: 9 in Outpost, 9 added" in report
    assert re.search(r"retries: 5 in Outpost, 2 on hold, 2 taken over .*, 1 left out", report)
    assert "Left out: 1 rows" in report
    target.start()
    assert "--finalize" in target.process.stderr
    check_tenants(target.api)
    check_history(target.api)
    check_metrics(target.api, stored_in_target)
    assert states(target.api, "due") == {"hook": ON_HOLD}
    assert_stays(endpoint.count, 0, 0.3)
    target.stop()

    old.stop()
    assert "2 released" in run_import(target, old, "--finalize")
    target.start()
    assert "--finalize" not in target.process.stderr
    request = endpoint.wait()
    assert_default_signature(request, "the secret")
    assert (request.event_id, request.body) == ("due", payload.encode())
    assert request.headers["x-outpost-source"] + request.headers["x-outpost-via"] == "shopx"
    wait_for_delivery(target.api, "due", state="delivered", attempts=3)
    waiting = deliveries(target.api, "later")[0]
    assert (waiting["state"], unix(waiting["next_attempt_at"])) == ("retrying", tomorrow)
    target.stop()

    old.stop()
    assert "0 released" in run_import(target, old, "--finalize")
    assert redis.call("ACL", "LOG") == ""  # Of commands that it was refused.


def test_another_run_catches_up_and_keeps_what_was_done_through_postern(target, old):
    for tenant in ["acme", "deleted", "expired", "erased"]:
        old.put_tenant(tenant)
        old.put_destination(tenant, "same", URL)
    for name in ["rotated", "removed", "replaced", "enabled", "edited", "both", "dropped"]:
        old.put_destination("acme", name, URL, disabled_at=now_ms() if name == "enabled" else None)
    events = {name: old.event("acme", name, ["same"]) for name in ["won", "lost", "again"]}
    for event in events.values():
        old.attempt(event, "same", 1, 500, LONG_AGO)
    old.commit()
    retries = {name: old.plan_retry(event, "same", LONG_AGO) for name, event in events.items()}
    assert "3 on hold" in run_import(target, old)

    target.start()
    api, path = target.api, "/tenants/acme/destinations"
    api.put("/tenants/new").expect(201)
    api.delete("/tenants/erased").expect(200)
    api.delete(f"{path}/dropped").expect(200)
    api.put(f"{path}/rotated/pause").expect(200)
    for name in ["edited", "both"]:
        api.patch(f"{path}/{name}", {"credentials": {"secret": "ours"}}).expect(200)
    if "DATA_DIR" in target.settings:
        assert "in use" in start_import(target, old).expect_refusal()
        target.stop()

    old.put_tenant("acme", metadata='{"plan":"gold"}')
    old.put_tenant("late")
    old.put_tenant("erased", metadata="{}")
    old.delete_tenant("deleted")
    old.redis("DEL", "tenant:{expired}:tenant")
    old.delete_destination("acme", "removed")
    old.put_destination("acme", "enabled", URL)
    old.put_destination("acme", "replaced", URL, type="hookdeck", credentials=encrypt(None))
    for name in ["rotated", "both", "dropped"]:
        old.put_destination("acme", name, URL, "theirs")
    old.attempt(events["won"], "same", 2, 200, LONG_AGO + HOUR)
    old.attempt(events["again"], "same", 2, 500, LONG_AGO + HOUR)
    backdated = old.event("acme", "backdated", ["same"], at=LONG_AGO - 1000 * HOUR)
    old.attempt(backdated, "same", 1, 200, LONG_AGO - 1)
    old.commit()
    old.redis("ZREM", RETRY_QUEUE, retries["won"], retries["lost"])

    report = run_import(target, old)
    assert "Tenants: 1 added, 1 changed, 2 deleted, 1 kept" in report
    assert "Destinations: 0 added, 3 changed, 3 deleted, 2 kept" in report
    assert "4 in Outpost, 1 added\nAttempts: 6 in Outpost, 3 added" in report
    if not target.process:
        target.start()
    assert sorted(ids(api.all_models("/tenants"))) == ["acme", "late", "new"]
    found = destinations(api, "acme")
    assert sorted(found) == ["both", "edited", "enabled", "replaced", "rotated", "same"]
    secrets = [found[name]["credentials"]["secret"] for name in ["rotated", "edited", "both"]]
    assert secrets == ["theirs", "ours", "ours"]
    assert found["rotated"]["paused_at"]
    assert (found["enabled"]["disabled_at"], found["replaced"]["type"]) == (None, "hookdeck")
    assert len(api.models("/attempts")) == 6
    assert {name: states(api, name)["same"] for name in [*events, "backdated"]} == {
        "won": ("delivered", None),
        "lost": ("failed", "no_retry_left"),
        "again": ON_HOLD,
        "backdated": ("delivered", None),
    }


def test_another_run_does_not_bring_back_what_was_erased(target, old):
    old.put_tenant("acme")
    events = [old.event(tenant, f"of-{tenant}", ["hook"]) for tenant in ["acme", "left"]]
    for event in events:
        old.attempt(event, "hook", 1, 500, LONG_AGO)
    old.commit()
    run_import(target, old)
    target.start()
    target.api.delete("/tenants/left?erase=true")
    wait_until(lambda: ids(target.api.models("/events")) == ["of-acme"], "the erasure")
    target.stop()

    for event in events:
        old.attempt(event, "hook", 2, 500, LONG_AGO + 1)
    old.commit()
    old.plan_retry(events[1], "hook", LONG_AGO)
    assert "whose tenants have been erased" in run_import(target, old)
    target.start()
    assert ids(target.api.models("/events")) == ["of-acme"]
    assert pluck(target.api.models("/attempts"), "event_id") == [("of-acme",)] * 2


def test_a_run_that_is_killed_is_finished_by_the_next(target, old, stored_in_target):
    """The payloads are large enough for their size to end each page, and all have one time."""
    count = 60
    old.put_tenant("acme")
    old.sql(
        f"""INSERT INTO attempts SELECT 'a' || n, 'e' || n / 2, 'acme', 'hook', 'webhook', 't',
        'failed', to_timestamp({LONG_AGO}), 1 + n % 2, false, '500', NULL, to_timestamp(0), true,
        '{{"a":"' || repeat('x', 500000) || '"}}', '{{}}' FROM generate_series(0, {count - 1}) n"""
    )
    first = start_import(target, old)
    first.wait_for(rf"with their events: \d+ of {count}")
    first.kill()
    added = re.search(r"Attempts: \d+ in Outpost, (\d+) added", run_import(target, old))
    assert int(added[1]) < count
    assert [stored_in_target.count(t) for t in ["attempts", "events", "undelivered"]] == [
        60,
        30,
        30,
    ]


def test_a_dry_run_writes_nothing_and_names_what_will_differ(unstarted_server, old):
    old.put_tenant("acme")
    old.put_tenant("bad\x1b[2J")
    cases = {
        "private": ({"config": '{"url":"http://127.0.0.2/"}'}, "public address"),
        "siblings": ({"filter": {"data": {"$or": [{"a": 1}], "b": 2}}}, "must now hold too"),
        "operator": ({"filter": {"data": {"$ref": 1}}}, "unknown operator $ref"),
        "pattern": ({"topics": ["user.*"]}, "TOPICS_ALLOW_WILDCARDS"),
        "unsigned": ({"credentials": encrypt(None)}, "no signing secret"),
        "posing": ({"delivery_metadata": encrypt({"Topic": "x"})}, "no longer replace"),
        "mcp": ({"type": "mcp"}, "not imported: Postern has no destination type mcp"),
        "locked": ({"credentials": encrypt({}, "another")}, "not imported: its secrets"),
    }
    for name, (fields, _) in cases.items():
        old.put_destination("acme", name, URL, **fields)
    old.put_destination("acme", "fine", URL, filter={"data": {"a": {"$gt": 1}}})
    old.attempt(old.event("acme", "e", ["fine"]), "fine", 1, 200, LONG_AGO)
    old.commit()

    report = run_import(unstarted_server, old, "--dry-run")
    findings = dict(re.findall(r"tenant acme, destination (\w+): (.*)", report))
    assert sorted(findings) == sorted(cases)
    for name, (_, words) in cases.items():
        assert words in findings[name]
    assert "tenant bad?[2J: not imported" in report
    assert "Attempts: 1 in Outpost\n" in report
    assert not unstarted_server.data_dir.exists()

    report = run_import(unstarted_server, old)
    assert "Tenants: 1 added, 0 changed, 0 deleted\nDestinations: 7 added" in report
    assert dict(re.findall(r"tenant acme, destination (\w+): (.*)", report)) == findings


@pytest.mark.parametrize("target", ["postgres"], indirect=True)
def test_no_attempt_is_added_to_an_event_that_is_being_removed(
    request, target, stored_in_target, old, tmp_path
):
    old.put_tenant("acme")
    event = old.event("acme", "e", ["hook"], at=time.time())
    old.attempt(event, "hook", 1, 200, time.time())
    old.commit()
    run_import(target, old)
    old.attempt(event, "hook", 2, 200, time.time())
    old.commit()

    removal = f"""SET search_path = postern_{target.settings["DEPLOYMENT_ID"]};
        DELETE FROM attempts; DELETE FROM events_by_destination; DELETE FROM events;
        DO 'BEGIN WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted) LOOP
            PERFORM pg_sleep(0.01); END LOOP; END'"""
    remover = start("psql", ["-Xc", removal, target.settings["POSTGRES_URL"]], tmp_path)
    request.addfinalizer(remover.kill)
    wait_until(lambda: stored_in_target.count("events WHERE xmax <> 0"), "the removal")
    run_import(target, old)
    assert remover.wait() == 0
    assert stored_in_target.count("attempts") == 2
    assert stored_in_target.count("attempts a JOIN events e ON e.seq = a.event") == 2


def test_no_token_is_sent_to_hookdeck(unstarted_server, old, tmp_path):
    old.put_tenant("acme")
    credentials = encrypt({"token": token_for("src_1")})
    old.put_destination("acme", "relay", URL, type="hookdeck", credentials=credentials)
    old.commit()
    asked = []
    with closing(VendorProxy(tmp_path, {"api.hookdeck.com": asked.append})) as proxy:
        unstarted_server.settings |= proxy.settings
        report = run_import(unstarted_server, old)
    assert "Destinations: 1 added" in report
    assert ("relay" in report, asked) == (False, [])


def test_a_cluster_is_read_whole_and_other_deployments_are_left_out(
    unstarted_server, shared_postgres, database
):
    with closing(RedisCluster()) as cluster:
        cluster.form(is_split=True)
        old = OutpostData(shared_postgres, database, cluster.masters, "blue")
        for number in range(20):
            tenant, spell = f"org:{number}", escape if number % 2 else str
            old.put_tenant(tenant, spell=spell)
            old.put_destination(tenant, "hook", URL, spell=spell)
        assert all(master.key_names() for master in cluster.masters)
        for tenant in ["org:1", "of-green"]:
            event = old.event(tenant, tenant, ["hook"])
            old.attempt(event, "hook", 1, 500, LONG_AGO)
        old.commit()
        old.plan_retry(event | {"id": "org:1", "tenant_id": "org:1"}, "hook", LONG_AGO)

        alone = start_import(unstarted_server, old, "--source", "REDIS_CLUSTER_ENABLED=false")
        assert "set REDIS_CLUSTER_ENABLED=true" in alone.expect_refusal()
        report = run_import(unstarted_server, old)
    assert "Tenants: 20 added, 0 changed, 0 deleted\nDestinations: 20 added" in report
    assert "Attempts: 2 in Outpost, 1 added\nPending retries: 1 in Outpost, 1 on hold" in report


def test_a_wrong_source_is_refused_before_it_does_harm(unstarted_server, old):
    def refusal(*flags):
        return start_import(unstarted_server, old, *flags).expect_refusal()

    assert "has no Outpost tenants" in refusal()
    old.put_tenant("acme")
    old.put_destination("acme", "hook", URL)
    assert "is not the secret" in refusal("--source", "AES_ENCRYPTION_SECRET=wrong")
    elsewhere = old.settings["POSTGRES_URL"].replace(old.database, "template1")
    assert "has no Outpost log" in refusal("--source", f"POSTGRES_URL={elsewhere}")
    assert "--source takes" in refusal("--source", "API_KEY=x")
    assert not unstarted_server.data_dir.exists()

    old.settings["AES_ENCRYPTION_SECRET"] = None
    assert "--source AES_ENCRYPTION_SECRET_FILE=" in refusal()
    (unstarted_server.directory / "secret").write_text(f"{SECRET}\n")
    run_import(unstarted_server, old, "--source", "AES_ENCRYPTION_SECRET_FILE=secret")
    old.settings["AES_ENCRYPTION_SECRET"] = SECRET
    old.redis("DEL", "tenant:{acme}:tenant")
    old.put_tenant("stranger")
    assert "none was deleted" in refusal()
    assert "acme" in Stored(unstarted_server).sql("SELECT id FROM tenants")


def test_it_will_not_finalize_while_outpost_polls_its_retries(unstarted_server, old):
    old.put_tenant("acme")
    old.plan_retry({"id": "e", "tenant_id": "acme"}, "hook", LONG_AGO)
    command = start_import(unstarted_server, old, "--finalize")
    wait_until(lambda: old.redis("ZCARD", RETRY_QUEUE) and not command.running, "it to give up")
    assert "Outpost is still polling" in command.expect_refusal()


def test_outposts_own_settings_are_enough_and_a_server_says_what_is_missing(
    tmp_path, old, shared_postgres, redis
):
    old.put_tenant("acme")
    old.put_destination("acme", "hook", URL)
    settings = redis.settings | {"POSTGRES_URL": postgres_url(shared_postgres.port, old.database)}
    settings["AES_ENCRYPTION_SECRET"] = SECRET
    (tmp_path / ".env").write_text("".join(f"{n}={json.dumps(v)}\n" for n, v in settings.items()))
    with closing(Server(tmp_path, {"AES_ENCRYPTION_SECRET": None})) as server:
        server.start()
        assert "holds Outpost data that has not been imported" in server.process.stderr
        server.command("import", "outpost", "--finalize").expect_exit(0)
        assert list(destinations(server.api, "acme")) == ["hook"]
        server.restart()
        assert "Outpost" not in server.process.stderr
