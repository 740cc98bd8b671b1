"""What is particular to consuming from RabbitMQ."""

import pytest
from brokers.rabbit import MAX_MESSAGE_SIZE, ROUTING_KEY, RabbitQueue
from support.intake import Intake
from support.tenant import unique
from support.waiting import wait_until

PREFETCH = 4
slow = pytest.mark.slow_broker
KINDS = ["classic", pytest.param("quorum", marks=slow)]


@pytest.fixture
def start(unstarted_server, receiver):
    return lambda queue, **settings: Intake(unstarted_server, queue, receiver, **settings)


def as_new_user(rabbit, **permissions):
    user = unique("user")
    rabbit.add_user(user, "password", **permissions)
    return user, {"PUBLISH_RABBITMQ_SERVER_URL": f"amqp://{user}:password@{rabbit.server}"}


def failing_bodies(intake, count):
    return [intake.failing_body(data={"n": n}) for n in range(count)]


def delivered_numbers(intake):
    return {request.json["n"] for request in list(intake.endpoint.requests)}


@pytest.mark.parametrize("kind", KINDS)
def test_parked_messages_come_back_alone_and_still_find_a_direct_dlx(any_rabbitmq, start, kind):
    queue = RabbitQueue(any_rabbitmq, kind=kind)
    neighbour = any_rabbitmq.new_queue(queue.exchange)
    ours = r"^postern\.delay\."
    either = f"{ours}|^{queue.name}$"
    _, login = as_new_user(any_rabbitmq, configure=ours, write=either, read=either)
    intake = start(queue, PUBLISH_MAX_CONCURRENCY=PREFETCH, PUBLISH_MAX_REDELIVERIES=1, **login)

    bodies = failing_bodies(intake, 20)
    properties = {"correlation_id": "order-7", "timestamp": 1700000000, "user_id": "guest"}
    queue.send(*bodies, attributes={"origin": "billing", "path": [1, {"a": True}]}, **properties)
    intake.wait_for_brokers_dead_letters(*bodies)
    intake.wait_until_drained()

    sent_ids = [(body, each.message_id) for _, each, body in any_rabbitmq.take_all(neighbour)]
    dead = queue.dead_messages()
    assert sorted((body, each.message_id) for _, each, body in dead) == sorted(sent_ids)
    assert any("x-postern-due" in each.headers for _, each, _ in dead)
    for method, each, _ in dead:
        assert method.routing_key == ROUTING_KEY
        assert (each.correlation_id, each.timestamp) == ("order-7", 1700000000)
        assert each.headers["origin"] == "billing"
    assert sorted(intake.wait_for_failures(40)) == [1] * 20 + [2] * 20
    for letter in intake.wait_for_letters(20, "dead"):
        assert letter["attributes"]["routing_key"] == ROUTING_KEY
        assert letter["attributes"]["path"] == '[1,{"a":true}]'


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("single", [False, pytest.param(True, marks=slow)])
def test_with_parking_forbidden_good_messages_still_get_by(any_rabbitmq, start, kind, single):
    queue = RabbitQueue(any_rabbitmq, kind=kind, arguments={"x-single-active-consumer": single})
    _, login = as_new_user(any_rabbitmq, configure="^$", write="^$")
    intake = start(queue, PUBLISH_MAX_CONCURRENCY=PREFETCH, **login)
    queue.send(*failing_bodies(intake, 10 * PREFETCH), intake.body())
    intake.endpoint.wait(timeout=300)  # On 3.10 a single active consumer's successor starts late.
    intake.server.process.wait_for(r"cannot park.*configure\W+permission")

    intake.allow_new_topic()
    intake.wait_until_drained()
    intake.endpoint.wait(10 * PREFETCH + 1)
    assert len(set(intake.endpoint.event_ids())) == 10 * PREFETCH + 1
    assert queue.dead_lettered() == []


def test_parking_does_not_restart_a_count_that_the_broker_has_begun(any_rabbitmq, start):
    queue = RabbitQueue(any_rabbitmq, delivery_limit=2)
    intake = start(queue, PUBLISH_MAX_CONCURRENCY=PREFETCH)
    intake.server.stop()
    bodies = failing_bodies(intake, 3 * PREFETCH)
    queue.send(*bodies)
    channel = any_rabbitmq.channel
    taken = [wait_until(lambda: channel.basic_get(queue.name)[0], "a message") for _ in bodies]
    for each in taken:
        channel.basic_reject(each.delivery_tag)
    intake.server.start()
    intake.wait_for_brokers_dead_letters(*bodies)
    assert not any("x-postern-due" in each.headers for _, each, _ in queue.dead_messages())


def test_accepting_a_message_keeps_the_letter_of_its_twin_that_the_broker_dropped(rabbitmq, start):
    queue = RabbitQueue(rabbitmq)
    intake = start(queue)
    queue.send(*[intake.failing_body()] * 2, message_id=None)
    intake.wait_for_letters(2, "redelivering")
    intake.server.stop()
    wait_until(lambda: rabbitmq.channel.basic_get(queue.name, auto_ack=True)[0], "one to drop")
    intake.server.start(TOPICS=None)
    intake.wait_until_drained()
    assert len(intake.letters()) == 1


@slow
def test_a_broker_that_blocks_publishers_still_hears_our_acks(any_rabbitmq, start):
    queue = RabbitQueue(any_rabbitmq)
    intake = start(queue, PUBLISH_MAX_CONCURRENCY=PREFETCH)
    failing = failing_bodies(intake, 3 * PREFETCH)
    good = [intake.body(data={"n": n}) for n in range(50)]
    intake.server.stop()
    queue.send(*failing, *good)
    with any_rabbitmq.short_of_memory():
        intake.server.start()
        intake.endpoint.wait(50)
        wait_until(lambda: queue.depth() == len(failing), "the acks to be heard")


@slow
def test_a_stop_hands_back_what_is_held_and_what_is_being_parked(any_rabbitmq, start):
    queue = RabbitQueue(any_rabbitmq)
    intake = start(queue, PUBLISH_MAX_CONCURRENCY=PREFETCH)
    intake.server.stop()
    queue.send(*failing_bodies(intake, 10))
    with any_rabbitmq.short_of_memory():
        intake.server.start()
        intake.wait_for_failures(PREFETCH)
        intake.server.stop()
    intake.server.start()
    intake.allow_new_topic()
    wait_until(lambda: delivered_numbers(intake) == set(range(10)), "every event")
    intake.wait_until_drained()


@slow
def test_the_largest_messages_arrive_whole(any_rabbitmq, start):
    queue = RabbitQueue(any_rabbitmq)
    intake = start(queue)
    bodies = [letter * MAX_MESSAGE_SIZE for letter in [b"a", b"b", b"c"]]
    queue.send(*bodies, intake.body())
    assert [letter["size"] for letter in intake.wait_for_letters(3, "dead")] == [*map(len, bodies)]
    intake.wait_for_brokers_dead_letters(*bodies)
    intake.endpoint.wait()


@slow
@pytest.mark.parametrize("kind", ["classic", "quorum"])
def test_a_killed_broker_loses_neither_parked_messages_nor_the_stream(any_rabbitmq, start, kind):
    queue = RabbitQueue(any_rabbitmq, kind=kind)
    intake = start(queue, PUBLISH_MAX_CONCURRENCY=PREFETCH)
    queue.send(*failing_bodies(intake, 30))
    wait_until(queue.parked, "a message to be parked")
    queue.send(*[intake.body(data={"n": n}) for n in range(30, 1000)])
    any_rabbitmq.kill_and_restart()
    # A holding queue that was made just before the kill never answers again, which costs time.
    good = set(range(30, 1000))
    wait_until(lambda: delivered_numbers(intake) == good, "the good events", timeout=300)
    intake.allow_new_topic()
    wait_until(lambda: len(delivered_numbers(intake)) == 1000, "the rest", timeout=300)
    assert len(intake.tenant.events()) == 1000


def test_it_waits_for_its_queue_over_tls_and_through_a_proxy(rabbitmq, start, proxy, certificate):
    proxy.start(password="right")
    queue = RabbitQueue(rabbitmq)
    intake = start(
        queue,
        PUBLISH_RABBITMQ_SERVER_URL=f"amqps://guest:guest@{rabbitmq.tls_server}",
        PUBLISH_PROXY_URL=proxy.url("user:right@"),
        SSL_CERT_FILE=certificate.path,
    )
    proxy.process.wait_for(f"CONNECT {rabbitmq.tls_server}")
    assert not [line for line in intake.server.log if line["level"] == "error"]

    rabbitmq.channel.queue_delete(queue.name)
    intake.wait_for_health("degraded")
    intake.server.process.wait_for(f"no queue '{queue.name}'")
    rabbitmq.channel.queue_declare(queue.name, durable=True)
    rabbitmq.channel.basic_publish("", queue.name, intake.body())
    intake.endpoint.wait()
    intake.wait_for_health("healthy")


def test_a_wrong_setting_is_named(unstarted_server):
    url = "amqp://user:hunter2@127.0.0.1:1"
    assert "PUBLISH_RABBITMQ_QUEUE" in unstarted_server.refusal(PUBLISH_RABBITMQ_SERVER_URL=url)
    refusal = unstarted_server.refusal(
        PUBLISH_RABBITMQ_SERVER_URL=f"{url}?heartbeat=5", PUBLISH_RABBITMQ_QUEUE="events"
    )
    assert "PUBLISH_RABBITMQ_SERVER_URL" in refusal
    assert "hunter2" not in refusal
