"""Metrics equal a plain recount, wherever their rows are kept at the time."""

import shutil
from random import Random

import pytest
from support.recount import (
    DAY,
    DIMENSIONS,
    HOUR,
    LENGTHS,
    MINUTE,
    SECOND,
    History,
    ask,
    last_seq,
    now,
    random_event,
    seed,
    watermark,
)
from support.waiting import wait_until

pytestmark = pytest.mark.own_server

GRANULARITIES = [
    "1s",
    "7s",
    "60s",
    "1m",
    "7m",
    "1h",
    "5h",
    "24h",
    "1d",
    "3d",
    "1w",
    "3w",
    "1M",
    "5M",
]
MOST_BUCKETS = 40
ALL_TIME = (-3650 * DAY, 36_500 * DAY)
SERVER, TENANT, QUEUE = "012"
BATCH_SEQS = 65_536
EVERY_QUEUES_TURN = 32 * BATCH_SEQS  # A gap in the seqs, over which each queue is moved.


def moments():
    """One within reach of each width, one past those that expire, and two that are odd."""
    return [now() - age for age in (10 * MINUTE, 3 * DAY, 60 * DAY, -2 * DAY)] + [-400 * DAY]


def near(random, moment):
    time = moment + int(random.gauss(0, random.choice([3 * SECOND, 3 * MINUTE, 3 * HOUR, DAY])))
    return time - time % random.choice([1, 1, 1, SECOND, MINUTE, HOUR, DAY])


def scattered(random, around, count, tenant_id=None):
    return [
        random_event(random, near(random, random.choice(around)), tenant_id) for _ in range(count)
    ]


def check_at_random(history, api, random, around, count):
    counted = 0
    for _ in range(count):
        kind, moment = random.choice(list(DIMENSIONS)), random.choice(around)
        start, last = sorted(near(random, moment) for _ in range(2))
        end = last + random.choice([1, SECOND, DAY])
        fitting = [
            each
            for each in GRANULARITIES
            if end - start < MOST_BUCKETS * int(each[:-1]) * LENGTHS.get(each[-1], 30 * DAY)
        ]
        granularity = random.choice([None, *fitting[:3], fitting[-1]])
        dimensions = random.sample(DIMENSIONS[kind], random.choice([0, 0, 1, 2]))
        filters = {
            name: [row[name] for row in random.sample(history.rows["attempts"], 2)]
            for name in random.sample(DIMENSIONS[kind], random.choice([0, 0, 1, 2]))
        }
        counted += history.check(api, kind, start, end, granularity, dimensions, **filters)
    assert counted > count


def check_totals(history, api):
    for kind, dimensions in DIMENSIONS.items():
        assert history.check(api, kind, *ALL_TIME)
        history.check(api, kind, *ALL_TIME, None, dimensions)


def start_and_roll_up(server, stored, **settings):
    last = last_seq(stored)
    server.start(**settings)
    wait_until(lambda: watermark(stored) >= last, "the roll-ups")


def publish_now(history, tenant, count):
    """These stay above the watermark."""
    webhook = tenant.add_webhook(200)
    for _ in range(count):
        tenant.publish(topic="user.created")
    history.add_logged(tenant.events(destination_id=webhook.id), webhook.wait_for_attempts(count))


@pytest.mark.core
def test_any_query_equals_a_recount(server, api, new_tenant, stored):
    random, history, around = Random(1), History(), moments()
    server.stop()
    seed(stored, history, scattered(random, around, 600))
    seed(stored, history, scattered(random, around, 200), gap=BATCH_SEQS)
    seed(stored, history, scattered(random, around, 60), gap=EVERY_QUEUES_TURN)
    start_and_roll_up(server, stored)
    publish_now(history, new_tenant("acme"), 3)
    assert watermark(stored) < last_seq(stored)
    assert set(stored.sql("SELECT scope FROM rollups")) == {SERVER, TENANT, QUEUE}
    check_totals(history, api)
    check_at_random(history, api, random, around, 100)


def test_a_busy_server_rolls_up_by_itself_and_whole_buckets_need_no_log(server, tenant, stored):
    webhook = tenant.add_webhook()
    server.api.post("/publish/batch", {"events": [tenant.event()] * 700}).expect(200)
    webhook.endpoint.wait(700)
    wait_until(lambda: watermark(stored) >= 700, "the roll-ups")
    wait_until(lambda: stored.count("attempts") == 700, "every attempt")
    server.stop()
    start_and_roll_up(server, stored)
    server.stop()
    stored.sql("DELETE FROM attempts")
    server.start()
    start = now() // HOUR * HOUR - HOUR
    for api in (server.api, tenant.own_api()):
        for granularity in (None, "1m", "1h"):
            rows = ask(api, "attempts", start, start + 3 * HOUR, granularity).expect(200)["data"]
            assert sum(row["metrics"]["count"] for row in rows) == 700


def test_endless_topics_are_set_aside_in_parts(server, api, stored):
    random, history, time = Random(2), History(), now() - MINUTE
    server.stop()
    for batch in range(2):
        event, _ = random_event(random, time, "acme")
        events = [(event | {"topic": f"{batch}.{n}.".ljust(500, "x")}, []) for n in range(1200)]
        seed(stored, history, events, gap=BATCH_SEQS)
    start_and_roll_up(server, stored)
    assert stored.count("rollups WHERE scope = 0 AND width = 3 AND part > 0") == 2
    assert history.check(api, "events", *ALL_TIME, None, ["topic"]) == 2400


def test_an_erased_tenants_topics_leave_the_parts_that_were_set_aside(server, api, stored):
    random, history, time = Random(6), History(), now() - MINUTE

    def events(tenant_id, topics):
        event, attempts = random_event(random, time, tenant_id)
        return [(event | {"topic": topic}, []) for topic in topics] + [(event, attempts)]

    def holding(text):
        find = "position('{}' IN cells)" if stored.is_shared else "instr(cells, CAST('{}' AS BLOB))"
        return stored.count(f"rollups WHERE {find.format(text)} > 0")

    server.stop()
    many = [f"{n}.".ljust(500, "x") for n in range(1200)]
    seed(
        stored, history, events("zenith", [*many, "common"]) + events("acme", ["private", "common"])
    )
    start_and_roll_up(server, stored)
    assert stored.count("rollups WHERE scope = 0 AND part > 0") >= 3
    assert holding("private") and holding("xxx")

    for erased, (tenant_id, topic) in enumerate([("acme", "private"), ("zenith", "xxx")], 1):
        assert history.check(api, "events", *ALL_TIME, None, ["topic"]) > 1200
        assert api.delete(f"/tenants/{tenant_id}?erase=true").status in (200, 202)
        wait_until(lambda n=erased: len(server.logged("tenant erased")) == n, "the erasure")
        history.drop(tenant_id)
        assert not holding(topic)
    assert stored.count("rollups") == 0


@pytest.mark.core
def test_an_erased_tenant_leaves_no_trace_and_its_namesake_keeps_its_own(server, api, stored):
    random, history, around = Random(3), History(), moments()
    server.stop()
    seed(stored, history, scattered(random, around, 150))
    seed(stored, history, scattered(random, around, 50), gap=EVERY_QUEUES_TURN)
    old_until = last_seq(stored)
    history.drop("acme")
    seed(stored, history, scattered(random, around, 20, "acme"))
    start_and_roll_up(server, stored)
    server.stop()
    stored.sql(f"INSERT INTO erasures VALUES ('acme', {now()}, {old_until}, 0, 0)")
    server.start()
    wait_until(lambda: server.logged("tenant erased"), "the erasure")
    check_totals(history, api)
    check_at_random(history, api, random, around, 30)
    for moment in (now() - 10 * MINUTE, around[3]):
        history.check(api, "events", moment - MINUTE, moment + MINUTE, "1s")

    for tenant_id in ("acme", "zenith", "caf%C3%A9"):
        assert api.delete(f"/tenants/{tenant_id}?erase=true").status in (200, 202)
    wait_until(lambda: len(server.logged("tenant erased")) == 4, "the erasures")
    assert stored.count("rollups") == 0


@pytest.mark.core
@pytest.mark.own_server(LOG_RETENTION_MAX_BYTES=1)
def test_rows_too_few_for_a_batch_are_counted_before_they_are_removed(tenant, stored):
    webhook = tenant.add_webhook()
    for _ in range(3):
        tenant.publish()
    webhook.endpoint.wait(3)
    wait_until(lambda: stored.count("events") == 0, "retention")
    start = now() // HOUR * HOUR - HOUR
    for kind in DIMENSIONS:
        (row,) = ask(tenant.own_api(), kind, start, start + 3 * HOUR).expect(200)["data"]
        assert row["metrics"]["count"] == 3


def test_roll_ups_outlive_the_log_and_then_expire(server, api, stored):
    random, history, today = Random(4), History(), now() // DAY * DAY
    ages = {"minutes": 2, "hours": 30, "days": 100, "nothing": 500}
    server.stop()
    for days in ages.values():
        events = [random_event(random, today - days * DAY + n * MINUTE, "acme") for n in range(9)]
        seed(stored, history, events, accepted_at=today - 3 * DAY)
    server.start(LOG_RETENTION_DAYS=1)
    wait_until(lambda: stored.count("events") == 0, "retention")

    def count(kept, length):
        start = today - ages[kept] * DAY
        rows = ask(api, "events", start, start + length).expect(200)["data"]
        return rows[0]["metrics"]["count"] if rows else 0

    wait_until(lambda: stored.count("rollups WHERE scope = 0 AND width = 3") == 3, "expiry")
    assert (count("minutes", MINUTE), count("minutes", HOUR)) == (1, 9)
    assert (count("hours", MINUTE), count("hours", HOUR)) == (0, 9)
    assert (count("days", HOUR), count("days", DAY)) == (0, 9)
    assert count("nothing", DAY) == 0
    assert history.check(api, "attempts", today - 200 * DAY, today, "1M", ["destination_id"])


@pytest.mark.embedded
def test_a_restored_backup_gives_the_same_metrics(server, api, stored, tmp_path):
    random, history, around = Random(5), History(), moments()[:2]
    server.stop()
    seed(stored, history, scattered(random, around, 50), accepted_at=now() - 10 * DAY)
    seed(stored, history, scattered(random, around, 50))
    server.start(LOG_RETENTION_DAYS=9)
    wait_until(lambda: stored.count("events") == 50, "retention")
    server.command("backup", tmp_path / "copy.db").expect_exit(0)
    server.stop()
    for file in server.data_dir.glob("*.db*"):
        file.unlink()
    shutil.copy(tmp_path / "copy.db", server.data_dir / "postern.db")
    server.start()
    check_totals(history, api)
