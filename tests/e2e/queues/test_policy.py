"""What becomes of each kind of message, on each broker."""

import json
from contextlib import closing
from datetime import datetime

import pytest
from support.client import pluck
from support.intake import GAVE_UP, WILL_BE_REDELIVERED, Intake
from support.postgres import postgres_url
from support.server import Server
from support.waiting import assert_stays, wait_until

# A killed consumer's messages come back only when their leases end.
LEASE_PATIENCE_SECONDS = 120


@pytest.fixture(params=["rabbitmq", "service_bus", "sqs", "pubsub"])
def new_queue(request):
    return request.getfixturevalue(f"new_{request.param}_queue")


@pytest.fixture
def start(new_queue, unstarted_server, receiver):
    def start(queue=None, **settings):
        settings = {"PUBLISH_REDELIVERY_BACKOFF": "false"} | settings
        return Intake(unstarted_server, queue or new_queue(), receiver, **settings)

    return start


def numbered(intake, numbers):
    return [intake.body(data={"n": n}) for n in numbers]


def delivered_ids_by_number(intake):
    found = {}
    for request in list(intake.endpoint.requests):
        found.setdefault(json.loads(request.body)["n"], set()).add(request.event_id)
    return found


def wait_for_numbers(intake, count):
    def all_there():
        return set(delivered_ids_by_number(intake)) == set(range(count))

    wait_until(all_there, f"{count} events", timeout=LEASE_PATIENCE_SECONDS)


def assert_given_up(intake, *bodies):
    intake.wait_for_brokers_dead_letters(*(bodies if intake.queue.can_reject else []))
    intake.wait_until_drained()


def test_good_messages_are_delivered_and_acknowledged(start):
    intake = start()
    intake.queue.send(*numbered(intake, range(50)), intake.body(tenant_id="unknown"))
    wait_for_numbers(intake, 50)
    intake.wait_until_drained()
    assert intake.endpoint.count() == len(set(intake.endpoint.event_ids())) == 50
    assert intake.letters() == intake.queue.dead_lettered() == []


def test_invalid_messages_are_rejected_on_sight_or_else_counted(start):
    intake = start(PUBLISH_MAX_REDELIVERIES=2)
    errors = {
        b"not JSON": "invalid JSON",
        intake.body(data=[1]): "data must be a valid JSON object",
        intake.body(tenant_id=None): "tenant_id is required",
        intake.body(topic=None): "topic is required",
    }
    intake.queue.send(*errors, attributes={"origin": "billing"})
    letters = intake.wait_for_letters(len(errors), "dead")
    assert_given_up(intake, *errors)

    assert {letter["body"].encode() for letter in letters} == set(errors)
    for letter in letters:
        assert letter["reason"] == "invalid"
        assert errors[letter["body"].encode()] in letter["error"]
        assert letter["attributes"]["origin"] == "billing"
    each = [0] if intake.queue.can_reject else [1, 2, 3]
    expected = sorted(each * len(errors))
    assert sorted(intake.wait_for_failures(len(expected))) == expected
    assert intake.endpoint.count() == 0


@pytest.mark.parametrize("cap", [0, 2])
def test_a_failing_message_is_given_up_on_one_failure_past_the_cap(start, cap):
    intake = start(PUBLISH_MAX_REDELIVERIES=cap)
    body = intake.failing_body()
    intake.queue.send(body)
    letters = intake.wait_for_letters(1, "dead")
    assert_given_up(intake, body)
    assert pluck(letters, "reason", "body") == [("failed", body.decode())]
    assert intake.wait_for_failures(cap + 1) == list(range(1, cap + 2))


def test_an_oversized_message_is_kept_and_never_redelivered(start):
    intake = start(MAX_EVENT_SIZE_BYTES=1000)
    body = intake.body(data={"text": "x" * 100_000})
    intake.queue.send(body)
    (letter,) = intake.wait_for_letters(1, "dead")
    assert_given_up(intake, body)
    assert (letter["reason"], letter["size"]) == ("too_large", len(body))
    assert intake.api.get(f"/dead-letters/{letter['id']}").expect(200)["body"] == body.decode()
    assert intake.wait_for_failures(1) == [0]


def test_redeliveries_back_off_until_a_deploy_adds_the_topic(start):
    intake = start(PUBLISH_REDELIVERY_BACKOFF="true")
    intake.queue.send(intake.failing_body())
    intake.wait_for_failures(3)
    times = [
        datetime.fromisoformat(line["time"]) for line in intake.server.logged(WILL_BE_REDELIVERED)
    ]
    assert (times[1] - times[0]).total_seconds() > 0.9
    assert (times[2] - times[1]).total_seconds() > 1.9
    intake.wait_for_letters(1, "redelivering")

    intake.allow_new_topic()
    intake.endpoint.wait()
    intake.wait_until_drained()
    assert intake.letters() == intake.queue.dead_lettered() == []


def test_a_lower_limit_of_the_brokers_fires_first_and_we_keep_a_copy(start, new_queue):
    limit = new_queue().lowest_delivery_limit
    intake = start(new_queue(delivery_limit=limit), PUBLISH_MAX_REDELIVERIES=limit + 5)
    body = intake.failing_body()
    intake.queue.send(body)
    intake.wait_for_brokers_dead_letters(body)
    assert intake.wait_for_failures(limit) == list(range(1, limit + 1))
    assert pluck(intake.letters(), "status", "body") == [("redelivering", body.decode())]


def test_a_lower_cap_of_ours_fires_first(start, new_queue):
    intake = start(new_queue(delivery_limit=10), PUBLISH_MAX_REDELIVERIES=1)
    body = intake.failing_body()
    intake.queue.send(body)
    intake.wait_for_letters(1, "dead")
    assert_given_up(intake, body)
    assert intake.wait_for_failures(2) == [1, 2]


def test_failing_messages_do_not_stall_good_ones(start):
    intake = start(PUBLISH_REDELIVERY_BACKOFF="true", PUBLISH_MAX_CONCURRENCY=10)
    intake.queue.send(*[intake.failing_body(data={"n": n}) for n in range(40)])
    intake.queue.send(*numbered(intake, range(20)))
    wait_for_numbers(intake, 20)
    intake.wait_for_letters(40, "redelivering")


def assert_waits_out(intake, store_outage):
    failing, invalid = intake.failing_body(), b"not JSON"
    with store_outage:
        intake.queue.send(intake.body(), failing, invalid)
        wait_until(lambda: intake.api.get("/healthz").status == 503, "the store to fail")
        wait_until(lambda: intake.queue.depth() == 3, "the broker to count them")
        assert_stays(lambda: (intake.failures(), intake.queue.dead_lettered()), ([], []), 3)
        assert (intake.queue.depth(), intake.endpoint.count()) == (3, 0)
    intake.endpoint.wait()
    intake.wait_for_letters(2, "dead")
    assert_given_up(intake, failing, invalid)
    assert max(intake.wait_for_failures(2)) == 1
    assert intake.endpoint.count() == 1


@pytest.mark.embedded
def test_while_the_store_is_down_nothing_is_acknowledged_or_counted(start):
    intake = start(PUBLISH_MAX_REDELIVERIES=0)
    assert_waits_out(intake, intake.server.writes_failing())


@pytest.mark.cluster
@pytest.mark.parametrize(
    "fault", ["stopped", pytest.param("read_only", marks=pytest.mark.slow_broker)]
)
def test_while_postgres_is_down_nothing_is_acknowledged_or_counted(
    new_queue, own_postgres, tmp_path, receiver, fault
):
    with closing(Server(tmp_path, {"POSTGRES_URL": postgres_url(own_postgres.port)})) as server:
        intake = Intake(server, new_queue(), receiver, PUBLISH_MAX_REDELIVERIES=0)
        assert_waits_out(intake, getattr(own_postgres, fault)())


@pytest.mark.cluster
@pytest.mark.redis
def test_redis_counts_failures_only_and_without_it_none_is_counted(start, own_redis):
    intake = start(PUBLISH_MAX_REDELIVERIES=1, **own_redis.settings)
    with own_redis.stopped():
        intake.queue.send(intake.failing_body(), intake.body())
        intake.endpoint.wait()
        intake.wait_for_failures(4)
        assert set(intake.failures()) == {0}
        intake.wait_for_letters(1, "redelivering")
        intake.server.stop()

    intake.server.start(PUBLISH_MAX_REDELIVERIES=-1)
    intake.queue.send(intake.body())
    intake.endpoint.wait(2)
    intake.wait_for_failures(2)
    prefix = f"{intake.server.settings['DEPLOYMENT_ID']}:publishmq:failures:"
    (key,) = own_redis.call("KEYS", f"{prefix}*").split()
    assert int(own_redis.call("GET", key)) >= 2
    assert 86_000 < int(own_redis.call("TTL", key)) <= 86_400

    intake.server.restart(PUBLISH_MAX_REDELIVERIES=1)
    intake.wait_for_letters(1, "dead")
    wait_until(lambda: intake.server.logged(GAVE_UP), "it to give up")
    assert own_redis.call("EXISTS", key) == "0"


@pytest.mark.slow_broker
def test_a_killed_server_loses_nothing_and_events_keep_their_ids(start):
    intake = start()
    count = 600
    for first in range(0, count, 200):
        intake.queue.send(*numbered(intake, range(first, first + 100)))
        with intake.server.process.frozen():
            intake.queue.send(*numbered(intake, range(first + 100, first + 200)))
        intake.server.crash()
        intake.server.start()
    wait_for_numbers(intake, count)
    intake.wait_until_drained(timeout=LEASE_PATIENCE_SECONDS)
    assert all(len(ids) == 1 for ids in delivered_ids_by_number(intake).values())
    assert len(intake.tenant.events()) == count


@pytest.mark.slow_broker
def test_it_reconnects_after_the_broker_restarts_mid_stream(start):
    intake = start()
    with intake.server.process.frozen():
        intake.queue.send(*numbered(intake, range(300)))
    with intake.queue.outage():
        intake.wait_for_health("degraded")
        assert intake.api.get("/healthz").status == 200
    intake.queue.send(*numbered(intake, range(300, 400)))
    wait_for_numbers(intake, 400)
    intake.wait_for_health("healthy")
    intake.wait_until_drained(timeout=LEASE_PATIENCE_SECONDS)
    assert len(intake.tenant.events()) == 400
