"""The `kafka` destination, against librdkafka's mock cluster and a scripted broker."""

import json
import signal
import struct
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from brokers.kafka_script import API_VERSIONS, METADATA, PRODUCE, array, string
from support.load import publish_many
from support.peers import Certificate
from support.ports import UNRESOLVABLE_ORIGIN, ReservedPort
from support.tenant import TOPIC
from support.waiting import assert_stays, wait_until

from brokers.kafka import (
    KafkaDestination,
    assert_delivered,
    assert_failed,
    fnv1a_partition,
    try_kafka,
)

ALLOWLIST = "DESTINATIONS_PRIVATE_ADDRESS_ALLOWLIST"
LOGIN = {"username": "writer", "password": "a-long-password"}


@pytest.fixture
def dead_port():
    with closing(ReservedPort()) as port:
        yield port.number


def test_it_is_stored_trimmed_and_shown_masked(tenant):
    brokers = " 127.0.0.1:9092 , 127.0.0.1"
    created = try_kafka(tenant, brokers, credentials=LOGIN, sasl_mechanism="plain").expect(201)
    assert created["config"] == {
        "brokers": "127.0.0.1:9092,127.0.0.1",
        "topic": "events",
        "sasl_mechanism": "plain",
        "tls": "false",
    }
    assert created["credentials"] == {"username": "writer", "password": "a-lo***********"}
    assert created["target"] == "127.0.0.1:9092 / events"


@pytest.mark.parametrize(
    ("change", "naming"),
    [
        ({"brokers": ""}, "config.brokers is required"),
        ({"brokers": " , "}, "config.brokers .*invalid"),
        ({"brokers": "ssl://127.0.0.1:9092"}, "config.brokers .*invalid"),
        ({"brokers": "127.0.0.1:65536"}, "config.brokers .*invalid"),
        ({"brokers": "127.0.0.1," * 17}, "config.brokers must name at most 16"),
        ({"brokers": "127.0.0.1,127.0.0.2"}, "config.brokers must resolve to a public"),
        ({"topic": "two words"}, "config.topic .*pattern"),
        ({"tls": "yes"}, "config.tls .*invalid"),
        ({"sasl_mechanism": ""}, "config.sasl_mechanism is required"),
        ({"sasl_mechanism": "gssapi"}, "config.sasl_mechanism .*invalid"),
        ({"sasl_mechanism": "plain"}, "username is required.*password is required"),
        ({"sasl_mechanism": "plain", "credentials": LOGIN | {"password": "a\0b"}}, "password"),
        ({"partition_key_template": "data.["}, "config.partition_key_template"),
    ],
)
def test_bad_settings_are_refused(tenant, change, naming):
    try_kafka(tenant, **{"brokers": "127.0.0.1"} | change).expect_error(422, naming=naming)


def test_a_record_is_the_payload_with_the_metadata_as_headers(api, tenant, mock_kafka):
    topic = mock_kafka.new_topic()
    fields = {"delivery_metadata": {"region": "eu", "blank": ""}}
    destination = KafkaDestination(tenant, mock_kafka.brokers, topic, fields=fields)
    payload = '{"b": 1.10,  "a": "é"}'.encode()
    event_id = api.post("/publish", tenant.event_bytes(payload)).expect(202)["id"]
    assert_delivered(destination.wait_for_attempt(event_id))

    (record,) = mock_kafka.read(topic)
    assert (record.key(), record.value()) == (event_id.encode(), payload)
    assert record.headers()[0] == ("content-type", b"application/json")
    metadata = {name: value.decode() for name, value in record.headers()[1:]}
    assert metadata.pop("timestamp").endswith("Z")
    assert metadata == {"event-id": event_id, "topic": TOPIC, "region": "eu", "blank": ""}


def test_each_event_arrives_once_in_the_partition_that_fnv1a_gives(tenant, mock_kafka):
    topic = mock_kafka.new_topic()
    KafkaDestination(tenant, mock_kafka.brokers, topic)
    event_ids = publish_many(tenant, 200)
    tenant.wait_for_attempts(200, status="success")
    records = mock_kafka.read(topic)
    assert sorted(record.key().decode() for record in records) == event_ids
    for record in records:
        assert record.partition() == fnv1a_partition(record.key(), mock_kafka.PARTITIONS)


def test_the_key_comes_from_the_template_or_else_is_the_id(tenant, mock_kafka):
    topic = mock_kafka.new_topic()
    destination = KafkaDestination(
        tenant, mock_kafka.brokers, topic, partition_key_template="data.customer"
    )
    destination.attempt_once(data={"customer": "cus_1"})
    fallback = destination.attempt_once(data={})["event_id"]
    keys = {record.key().decode(): json.loads(record.value()) for record in mock_kafka.read(topic)}
    assert keys == {"cus_1": {"customer": "cus_1"}, fallback: {}}


def test_success_waits_for_all_replicas_to_acknowledge(tenant, scripted_kafka):
    gate = scripted_kafka.hold(PRODUCE)
    destination = KafkaDestination(tenant, scripted_kafka.address)
    event_id = destination.publish()
    wait_until(lambda: PRODUCE in scripted_kafka.heads, "the record to arrive")
    assert_stays(tenant.attempts, [], seconds=0.2)
    gate.set()
    assert_delivered(destination.wait_for_attempt(event_id))
    (request,) = scripted_kafka.produced
    assert struct.unpack_from(">h", request, 2) == (-1,)  # acks=all


@pytest.mark.parametrize(
    ("error", "code", "advice"),
    [
        (10, "message_too_large", "max.message.bytes"),
        (19, "kafka_error", "min.insync.replicas"),
        (29, "kafka_error", "may not write"),
    ],
)
def test_a_refusal_fails_the_attempt_and_not_the_next(tenant, scripted_kafka, error, code, advice):
    destination = KafkaDestination(tenant, scripted_kafka.address)
    scripted_kafka.error = error
    assert_failed(destination.attempt_once(), code, advice)
    scripted_kafka.error = 0
    assert_delivered(destination.attempt_once())


def test_a_cluster_out_of_reach_is_named(tenant, dead_port):
    refusing = KafkaDestination(tenant, f"127.0.0.1:{dead_port}")
    assert_failed(refusing.attempt_once(), "connection_refused", f"127.0.0.1:{dead_port}")
    unknown = KafkaDestination(tenant, urlsplit(UNRESOLVABLE_ORIGIN).hostname)
    assert_failed(unknown.attempt_once(), "dns_error", "does not resolve")


def test_a_seed_that_is_down_is_passed_over(tenant, scripted_kafka, dead_port):
    brokers = f"127.0.0.1:{dead_port},{scripted_kafka.address}"
    assert_delivered(KafkaDestination(tenant, brokers).attempt_once())


def test_an_advertised_broker_must_pass_the_guard(tenant, scripted_kafka, new_scripted_kafka):
    private = new_scripted_kafka("127.0.0.2")
    scripted_kafka.brokers = [private.endpoint]
    attempt = KafkaDestination(tenant, scripted_kafka.address).attempt_once()
    assert_failed(attempt, "address_not_allowed", ALLOWLIST)
    assert private.accepted == []


@pytest.mark.own_server
def test_every_connection_goes_through_the_proxy(server, tenant, proxy, new_scripted_kafka):
    seed, leader = new_scripted_kafka(), new_scripted_kafka()
    seed.brokers = leader.brokers
    server.restart(DESTINATIONS_PROXY_URL=proxy.url())
    destination = KafkaDestination(tenant, seed.address)
    event_id = destination.publish()
    server.process.wait_for("delivery.postponed.*cannot reach the proxy")
    assert seed.accepted == []

    proxy.start()
    assert_delivered(destination.wait_for_attempt(event_id))
    for broker in [seed, leader]:
        line = f"CONNECT {broker.address} "
        assert broker.accepted
        wait_until(lambda b=broker, t=line: proxy.process.output.count(t) == len(b.accepted), line)


@pytest.mark.own_server
def test_tls_is_verified_for_each_broker(server, tenant, tmp_path, certificate, new_scripted_kafka):
    server.restart(SSL_CERT_FILE=certificate.path, **{ALLOWLIST: "127.0.0.0/30"})
    trusted = new_scripted_kafka(certificate=certificate)
    assert_delivered(KafkaDestination(tenant, trusted.address, tls="true").attempt_once())

    stranger = new_scripted_kafka(certificate=Certificate(tmp_path))
    attempt = KafkaDestination(tenant, stranger.address, tls="true").attempt_once()
    assert_failed(attempt, "tls_error", "certificate was refused")

    misnamed = new_scripted_kafka("127.0.0.2", certificate)
    trusted.brokers = misnamed.brokers
    attempt = KafkaDestination(tenant, trusted.address, tls="true").attempt_once()
    assert_failed(attempt, "tls_error", "address mismatch")
    assert stranger.heads == misnamed.heads == []


ONE_TOPIC = array([]) + bytes(4) + struct.pack(">ih", 1, 0) + string(b"events") + b"\0"
LED_BY_101 = [struct.pack(">h4i", 0, n, n, 0, 0) for n in range(101)]


@pytest.mark.parametrize(
    ("api_key", "reply", "advice"),
    [
        (API_VERSIONS, struct.pack(">hi", 0, -1), "malformed"),
        (METADATA, ONE_TOPIC + struct.pack(">i", -1), "malformed"),
        (METADATA, ONE_TOPIC + struct.pack(">i", 2049), "more than 2048 partitions"),
        (METADATA, ONE_TOPIC + array(LED_BY_101), "more than 100 brokers"),
        (API_VERSIONS, struct.pack(">hi6h", 0, 2, PRODUCE, 0, 2, METADATA, 0, 1), "too old"),
        (METADATA, bytes(300_000), "larger than 256 KiB"),
    ],
    ids=["versions", "negative count", "partitions", "leaders", "old", "size"],
)
def test_a_broken_reply_fails_the_attempt(tenant, scripted_kafka, api_key, reply, advice):
    scripted_kafka.replies[api_key] = reply
    attempt = KafkaDestination(tenant, scripted_kafka.address).attempt_once()
    assert_failed(attempt, "kafka_error", advice)


@pytest.mark.own_server(DELIVERY_TIMEOUT_SECONDS=2)
def test_nothing_is_sent_once_its_attempt_has_timed_out(tenant, new_scripted_kafka):
    brokers = {api: new_scripted_kafka() for api in [API_VERSIONS, METADATA, PRODUCE]}
    gates = [broker.hold(api) for api, broker in brokers.items()]
    for broker in brokers.values():
        KafkaDestination(tenant, broker.address)
    # Too large for a broker's buffer, so the rest of it is left in the sender's.
    tenant.publish(eligible_for_retry=False, data={"given-up": "x" * 30_000})
    assert {attempt["code"] for attempt in tenant.wait_for_attempts(3)} == {"timeout"}

    for gate in gates:
        gate.set()
    wait_until(lambda: not any(b.connections for b in brokers.values()), "the connections to end")
    tenant.publish()
    tenant.wait_for_attempts(3, status="success")
    for broker in brokers.values():
        assert broker.produced
        assert not any(b"given-up" in request for request in broker.produced)


@pytest.mark.own_server
def test_a_stop_lets_records_in_progress_finish(server, tenant, scripted_kafka):
    gate = scripted_kafka.hold(PRODUCE)
    destination = KafkaDestination(tenant, scripted_kafka.address)
    event_id = destination.publish()
    wait_until(lambda: PRODUCE in scripted_kafka.heads, "the record to arrive")
    server.process.signal(signal.SIGTERM)
    wait_until(lambda: server.api.get("/healthz").status == 503, "the drain to begin")
    gate.set()
    server.process.expect_exit(0)
    server.start()
    assert_delivered(destination.wait_for_attempt(event_id))
    assert len(scripted_kafka.produced) == 1


@pytest.mark.slow_broker
@pytest.mark.own_server(MAX_DESTINATIONS_PER_TENANT=100)
def test_a_stop_gives_back_records_that_hang_at_any_stage(server, tenant, new_scripted_kafka):
    brokers = {api: new_scripted_kafka() for api in [API_VERSIONS, METADATA, PRODUCE]}
    gates = [broker.hold(api) for api, broker in brokers.items()]
    for broker in brokers.values():
        for _ in range(20):  # More than have room, so some are still waiting for it.
            KafkaDestination(tenant, broker.address)
    tenant.publish()
    wait_until(lambda: all(api in b.heads for api, b in brokers.items()), "each to hang")
    assert "attempts unfinished" in server.stop().stderr
    for gate in gates:
        gate.set()
    server.start()
    assert {attempt["code"] for attempt in tenant.wait_for_attempts(60)} == {"OK"}
