"""The azure_servicebus destination, read back with Microsoft's client."""

import json
import re
import socket
import struct
import threading
from contextlib import closing, suppress

import pytest
from brokers.service_bus import Entity, emulator_string, key_of, signature_of
from support.destination import Destination, try_destination
from support.load import publish_many
from support.ports import UNRESOLVABLE_ORIGIN
from support.waiting import PATIENCE_SECONDS, wait_until

SENDER = key_of("sender")


@pytest.fixture(scope="module")
def shared_server(new_server, tmp_path_factory, certificate):
    """The one that these tests share trusts the stand-in, and allows emulators."""
    with closing(new_server(tmp_path_factory.mktemp("service_bus_server"))) as server:
        server.start(SSL_CERT_FILE=certificate.path, DESTINATIONS_ALLOW_CUSTOM_ENDPOINTS="true")
        yield server


@pytest.fixture
def queue(service_bus):
    return Entity(service_bus)


def fields_of(name, connection_string):
    return "azure_servicebus", {"name": name}, {"connection_string": connection_string}


def try_add(tenant, name, connection_string):
    return try_destination(tenant, *fields_of(name, connection_string))


def add_named(tenant, name, connection_string, **fields):
    return Destination(tenant, *fields_of(name, connection_string), **fields)


def add(tenant, entity, credentials=SENDER, **fields):
    return add_named(tenant, entity.name, entity.bus.secure(credentials), **fields)


def succeeds(destination, **fields):
    return destination.attempt_once(**fields)["status"] == "success"


def cause_of_failure(destination, **fields):
    attempt = destination.attempt_once(**fields)
    assert (attempt["status"], attempt["code"]) == ("failed", "ERR")
    assert attempt["response_data"] == {"error": attempt["cause"]}
    assert "-key=" not in attempt["cause"]
    return attempt["cause"]


def body_of(message):
    return b"".join(message.body)


def test_a_message_has_the_payload_and_the_metadata_and_nothing_else(tenant, service_bus):
    topic = Entity(service_bus, "audit")
    add(tenant, topic, delivery_metadata={"region": "eu"})
    data = '{ "name": "Zoë",  "n": 1.50 }'.encode()
    body = tenant.event_bytes(data)[:-1] + b',"id":"%b","metadata":{"a":"b"}}' % topic.name.encode()
    tenant.api.post("/publish", body).expect(202)
    (attempt,) = tenant.wait_for_attempts(1, include="response_data")
    assert (attempt["status"], attempt["code"]) == ("success", "OK")
    assert not attempt.get("response_data")

    (message,) = topic.read(1)
    assert body_of(message) == data
    properties = {k.decode(): v.decode() for k, v in message.application_properties.items()}
    assert properties.pop("timestamp").endswith("Z")
    assert properties == {"event-id": topic.name, "topic": "user.created", "a": "b", "region": "eu"}
    assert (message.content_type, message.message_id, message.subject) == (None, None, None)


def test_the_view_masks_the_string_and_names_the_namespace(tenant):
    namespace = UNRESOLVABLE_ORIGIN.removeprefix("http://").removesuffix(".invalid")
    text = f"Endpoint=sb://{namespace}.invalid/;{SENDER}"
    created = try_add(tenant, "orders", text).expect(201)
    assert created["target"] == f"{namespace}/orders"
    assert created["credentials"] == {"connection_string": "Endp" + "*" * (len(text) - 4)}


@pytest.mark.parametrize("name", ["", "-orders", "a/b", "orders.", "x" * 261])
def test_a_bad_name_is_refused(tenant, name):
    assert "config.name" in str(try_add(tenant, name, "anything").expect(422)["data"])


def test_a_string_that_cannot_be_read_is_taken_and_fails_each_attempt(tenant):
    destination = add_named(tenant, "orders", SENDER)
    assert destination.created["target"] == "orders"
    assert "needs an Endpoint" in cause_of_failure(destination)


def test_a_signature_is_presented_as_a_token(tenant, queue):
    destination = add(
        tenant, queue, f"{signature_of('sender', queue.name)};EntityPath={queue.name}"
    )
    assert succeeds(destination)
    assert queue.state("depth") == 1


@pytest.mark.parametrize(
    ("credentials", "advice"),
    [
        (lambda name: SENDER + "x", "check SharedAccessKeyName and SharedAccessKey"),
        (lambda name: key_of("listener"), "check the key, its rights"),
        (lambda name: signature_of("sender", name, lasting=-60), "check that it has not expired"),
        (lambda name: signature_of("sender", "another"), "is for this entity"),
    ],
)
def test_wrong_credentials_fail_until_they_are_changed(tenant, queue, credentials, advice):
    destination = add(tenant, queue, credentials(queue.name))
    assert advice in cause_of_failure(destination)
    assert queue.state("depth") == 0

    destination.update(credentials={"connection_string": queue.bus.secure(SENDER)})
    assert succeeds(destination)


def test_a_missing_entity_fails_until_it_is_made(tenant, service_bus):
    destination = add_named(tenant, tenant.id, service_bus.secure(SENDER))
    assert "check that the queue, topic or subscription exists" in cause_of_failure(destination)
    service_bus.call("create", name=tenant.id)
    assert succeeds(destination)


def test_a_message_may_span_frames_but_not_pass_the_entitys_limit(tenant, queue):
    destination = add(tenant, queue)
    assert "too large" in cause_of_failure(destination, data={"text": "x" * (256 << 10)})
    data = {"numbers": list(range(30_000))}
    assert succeeds(destination, data=data)
    assert [json.loads(body_of(message)) for message in queue.read(1)] == [data]


@pytest.mark.parametrize(("answer", "words"), [("busy", "server-busy"), ("release", "not accept")])
def test_only_accepted_is_a_success(tenant, queue, answer, words):
    destination = add(tenant, queue)
    queue.call("behave", answer=answer)
    assert words in cause_of_failure(destination)


def test_sends_do_not_wait_for_each_other(tenant, queue):
    add(tenant, queue)
    queue.call("behave", gather=2)
    publish_many(tenant, 2)
    assert [attempt["status"] for attempt in tenant.wait_for_attempts(2)] == ["success"] * 2


def test_more_messages_than_the_first_credit_go_once_each_on_one_connection(tenant, queue):
    add(tenant, queue)
    publish_many(tenant, 400)
    assert {attempt["status"] for attempt in tenant.wait_for_attempts(400)} == {"success"}
    assert (queue.state("depth"), queue.state("connections")) == (400, 1)


def test_a_link_detached_while_idle_costs_no_attempt(tenant, queue):
    destination = add(tenant, queue)
    assert succeeds(destination)
    assert queue.call("detach") == 1
    wait_until(lambda: not queue.state("connections"), "the connection to close")
    assert succeeds(destination)


def test_a_link_detached_under_a_message_fails_it(tenant, queue):
    add(tenant, queue)
    queue.call("behave", answer="silent")
    tenant.publish(eligible_for_retry=False)
    wait_until(lambda: queue.state("unanswered"), "the message")
    queue.call("detach")
    assert "detach-forced" in tenant.wait_for_attempts(1)[0]["cause"]


def test_it_sends_the_heartbeats_that_are_asked_for(tenant, queue):
    destination = add(tenant, queue)
    queue.bus.call("ask_for_heartbeats", seconds=0.2)
    try:
        assert succeeds(destination)
    finally:
        queue.bus.call("ask_for_heartbeats", seconds=240)
    wait_until(lambda: queue.state("heartbeats") >= 3, "heartbeats")


@pytest.mark.own_server(DESTINATIONS_ALLOW_CUSTOM_ENDPOINTS="true", DELIVERY_TIMEOUT_SECONDS=1)
def test_silence_times_out_and_the_next_attempt_has_a_new_connection(server, tenant, queue):
    destination = add_named(tenant, queue.name, queue.bus.plain(SENDER))
    queue.call("behave", answer="silent")
    assert "within 1 s" in cause_of_failure(destination)
    wait_until(lambda: not queue.state("connections"), "the connection to close")
    queue.call("behave", answer="accept")
    wait_until(lambda: succeeds(destination), "a success")


@pytest.mark.slow_broker
@pytest.mark.own_server(DESTINATIONS_ALLOW_CUSTOM_ENDPOINTS="true")
def test_a_stop_with_sends_in_progress_loses_none(server, tenant, queue):
    add_named(tenant, queue.name, queue.bus.plain(SENDER))
    queue.call("behave", answer="silent")
    publish_many(tenant, 20)
    wait_until(lambda: queue.state("unanswered"), "messages")
    server.stop()
    queue.call("behave", answer="accept")
    server.start()
    wait_until(lambda: queue.state("depth") >= 20, "all of the messages")


@pytest.mark.own_server(DESTINATIONS_ALLOW_CUSTOM_ENDPOINTS="true")
def test_by_default_it_needs_tls_a_trusted_certificate_and_a_public_address(server, tenant, queue):
    plain, secure = add_named(tenant, queue.name, queue.bus.plain(SENDER)), add(tenant, queue)
    assert "certificate" in cause_of_failure(secure)

    server.restart(
        DESTINATIONS_ALLOW_CUSTOM_ENDPOINTS=None, DESTINATIONS_PRIVATE_ADDRESS_ALLOWLIST=None
    )
    for destination, text, words in [
        (plain, queue.bus.plain(SENDER), "forbidden"),
        (secure, queue.bus.secure(SENDER), "DESTINATIONS_PRIVATE_ADDRESS_ALLOWLIST"),
    ]:
        assert words in str(try_add(tenant, queue.name, text).expect(422)["data"])
        assert words in cause_of_failure(destination)
    assert queue.state("depth") == 0


def frame(descriptor, *fields, is_sasl=False):
    items = b"".join(fields)
    body = struct.pack(">BBBBII", 0, 0x53, descriptor, 0xD0, 4 + len(items), len(fields)) + items
    return struct.pack(">IBBH", 8 + len(body), 2, is_sasl, 0) + body


NULL, TRUE, FALSE, ZERO, NAME = b"\x40", b"\x41", b"\x42", b"\x43", b"\xa1\x01x"
LOGGED_IN = (
    b"AMQP\3\1\0\0"
    + frame(0x40, b"\xa3\x05PLAIN", is_sasl=True)
    + frame(0x44, b"\x50\0", is_sasl=True)
    + b"AMQP\0\1\0\0"
)
BEGUN = LOGGED_IN + frame(0x10, NAME) + frame(0x11, NULL, ZERO, ZERO, ZERO)
BILLIONS_OF_NULLS = b"\xf0\0\0\0\x05\xff\xff\xff\xff\x40"


def cause_against(tenant, talk):
    """Why an attempt fails at a server that does that with the connection, and then ends it."""

    def serve():
        with listener.accept()[0] as connection, suppress(OSError):
            talk(connection)
            connection.shutdown(socket.SHUT_WR)
            while connection.recv(4096):
                pass

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE_SECONDS)
        threading.Thread(target=serve, daemon=True).start()
        text = emulator_string(listener.getsockname()[1], SENDER)
        return cause_of_failure(add_named(tenant, "orders", text))


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "does not speak AMQP"),
        (LOGGED_IN[:20], "was lost"),
        (LOGGED_IN + frame(0x10, NAME, *[NULL] * 6, BILLIONS_OF_NULLS), "does not speak AMQP"),
        (BEGUN + frame(0x12, NAME, ZERO, FALSE), "attached a link unasked"),
        (BEGUN + frame(0x13, NULL, ZERO, ZERO, ZERO, ZERO), "no such handle"),
        (BEGUN + frame(0x17), "ended the session"),
        (BEGUN + frame(0x18), "closed the connection"),
    ],
    ids=["http", "cut", "array", "link", "flow", "end", "close"],
)
def test_a_broken_server_fails_the_attempt(tenant, script, words):
    assert words in cause_against(tenant, lambda connection: connection.sendall(script))


def read_until(connection, pattern):
    heard = b""
    while not (found := re.search(pattern, heard, re.DOTALL)):
        heard += connection.recv(4096) or pytest.fail("it hung up")
    return found


def test_a_server_cannot_answer_one_message_over_and_over(tenant):
    """Each answer may cover every message in flight, so a few bytes would buy a lot of work."""
    many, our_channel, target = b"\x52\x64", b"\x60\0\0", b"\0\x53\x29\xc0\x04\x01" + NAME
    received = frame(0x15, TRUE, ZERO, many, FALSE, b"\0\x53\x23\xc0\x03\x02" + ZERO + b"\x44")

    def talk(connection):
        connection.sendall(LOGGED_IN + frame(0x10, NAME))
        link = read_until(connection, rb"\x53\x12.*?(\xa1\x24.{36})")[1]
        connection.sendall(
            frame(0x11, our_channel, ZERO, many, many)
            + frame(0x12, link, ZERO, TRUE, NULL, NULL, NULL, target)
            + frame(0x13, ZERO, many, ZERO, many, ZERO, ZERO, many)
        )
        read_until(connection, b"event-id")
        connection.sendall(received * 100)

    assert "over and over" in cause_against(tenant, talk)
