"""The limits on requests and on receivers' answers, at their edge and one past it."""

import json
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pytest
from support.behaviours import answer, then_hang_up
from support.client import Response
from support.destination import try_destination

from limits.memory import KIB, MIB, cap_memory

DAY = 86_400
HEADER_OVERHEAD = 32


@pytest.fixture(scope="module")
def module_server(new_server, tmp_path_factory):
    with closing(new_server(tmp_path_factory.mktemp("limits"))) as server:
        server.settings |= {
            "TOPICS_ALLOW_WILDCARDS": "true",
            "DESTINATIONS_ALLOW_CUSTOM_ENDPOINTS": "true",
        }
        yield server


@pytest.fixture
def server(module_server):
    """One for them all, as these leave nothing behind."""
    with module_server.lent() as server:
        cap_memory(server)
        yield server


def names(count, form="n{}"):
    return [form.format(number) for number in range(count)]


def entries(count):
    return dict.fromkeys(names(count), "v")


def map_of_size(size):
    return {"k": "v" * (size - 1)}


def nested(depth):
    return b'{"a":' * depth + b"1" + b"}" * depth


def filter_of_size(size):
    return {"id": "x" * (size - len('{"id":""}'))}


def get_with_head_of_size(tenant, size):
    target, name = "/healthz", "X"
    value = "x" * (size - len(target) - len(name) - HEADER_OVERHEAD)
    with closing(tenant.api.connect()) as connection:
        connection.putrequest("GET", target, skip_host=True, skip_accept_encoding=True)
        connection.putheader(name, value)
        connection.endheaders()
        return Response(connection.getresponse())


def publish_densest_event(tenant, size):
    """Nothing takes more memory to parse than an array of digits."""
    count = (size - len(tenant.event_bytes(b'{"a":[0]}'))) // 2
    body = tenant.event_bytes(b'{"a":[%b0]}' % (b"0," * count))
    return tenant.api.post("/publish", body.ljust(size))


def publish_batch(tenant, count=1, size=0):
    body = json.dumps({"events": [tenant.event()] * count}).encode()
    return tenant.api.post("/publish/batch", body.ljust(size))


def put_tenant(tenant, **fields):
    return tenant.api.put(tenant.path, fields)


def put_policy(tenant, **policy):
    return put_tenant(tenant, delivery_policy=policy)


def add_destinations(tenant, count):
    while len(tenant.destinations()) < count - 1:
        tenant.add_webhook()
    return tenant.try_webhook()


def add_key_template(tenant, template):
    config = {"stream_name": "s", "region": "us-east-1", "endpoint": tenant.receiver.origin}
    config["partition_key_template"] = template
    return try_destination(tenant, "aws_kinesis", config, {"key": "dummy", "secret": "dummy"})


def add_kafka_brokers(tenant, count):
    brokers = ",".join([f"127.0.0.1:{tenant.receiver.port}"] * count)
    config = {"brokers": brokers, "topic": "t", "sasl_mechanism": "plain"}
    return try_destination(tenant, "kafka", config, {"username": "dummy", "password": "dummy"})


def list_deliveries(tenant, limit):
    return tenant.api.get(f"{tenant.add_webhook().path}/deliveries", limit=limit)


def preview_replay(tenant, topics):
    since = {"gte": "2024-01-01"}
    body = {"tenant_id": tenant.id, "time": since, "topics": topics, "dry_run": True}
    return tenant.api.post("/replays", body)


def count_events(tenant, seconds):
    end = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    query = {"time[start]": "2024-01-01T00:00:00Z", "time[end]": end.isoformat()}
    return tenant.api.get("/metrics/events", granularity="1s", measures="count", **query)


class Limit(NamedTuple):
    edge: int
    call: Callable  # Of a tenant and an amount.
    naming: str  # What the refusal must mention.
    status: int = 422


LIMITS = {
    "head": Limit(32 * KIB, get_with_head_of_size, "32768", 431),
    "event": Limit(MIB, publish_densest_event, "1048576", 413),
    "batch events": Limit(1000, lambda t, n: publish_batch(t, count=n), "1000"),
    "batch bytes": Limit(16 * MIB, lambda t, n: publish_batch(t, size=n), "16777216", 413),
    "other body": Limit(MIB, lambda t, n: t.api.put(t.path, b"{}".ljust(n)), "1048576", 413),
    "query values": Limit(1000, lambda t, n: t.api.get("/events", id=names(n)), "1000", 400),
    "page of events": Limit(1000, lambda t, n: t.api.get("/events", limit=n), "limit", 400),
    "page of attempts": Limit(1000, lambda t, n: t.api.get("/attempts", limit=n), "limit", 400),
    "page of tenants": Limit(100, lambda t, n: t.api.get("/tenants", limit=n), "limit", 400),
    "page of deliveries": Limit(1000, list_deliveries, "limit", 400),
    "page of letters": Limit(1000, lambda t, n: t.api.get("/dead-letters", limit=n), "limit", 400),
    "search": Limit(512, lambda t, n: t.api.get("/tenants", search="x" * n), "search", 400),
    "time buckets": Limit(100_000, count_events, "too broad", 400),
    "JSON depth": Limit(
        512, lambda t, n: t.api.post("/publish", t.event_bytes(nested(n - 1))), "512"
    ),
    "tenant id": Limit(512, lambda t, n: t.api.put(t.path + "x" * (n - len(t.id))), "512"),
    "destination id": Limit(512, lambda t, n: t.try_webhook(id="x" * n), "id.*512"),
    "event id": Limit(512, lambda t, n: t.try_publish(id="x" * n), "id.*512"),
    "topic": Limit(512, lambda t, n: t.try_publish(topic="x" * n), "topic.*512"),
    "ordering key": Limit(512, lambda t, n: t.try_publish(ordering_key="x" * n), "key.*512"),
    "delay": Limit(730 * DAY, lambda t, n: t.try_publish(delay_seconds=n), "730"),
    "destinations": Limit(20, add_destinations, "destinations", 400),
    "topics": Limit(2000, lambda t, n: t.try_webhook(topics=names(n, "{:0500}")), "2000"),
    "patterns": Limit(100, lambda t, n: t.try_webhook(topics=names(n, "*.{}.*")), "100"),
    "subscribed topic": Limit(512, lambda t, n: t.try_webhook(topics=["x" * n]), "512"),
    "filter bytes": Limit(64 * KIB, lambda t, n: t.try_webhook(filter=filter_of_size(n)), "65536"),
    "filter depth": Limit(16, lambda t, n: t.try_webhook(filter=json.loads(nested(n))), "16"),
    "URL": Limit(
        8 * KIB, lambda t, n: t.try_webhook(f"{t.receiver.origin}/".ljust(n, "x")), "config.url"
    ),
    "custom headers": Limit(
        256, lambda t, n: t.try_webhook(config={"custom_headers": entries(n)}), "custom_headers"
    ),
    "key template bytes": Limit(KIB, lambda t, n: add_key_template(t, "a" * n), "template"),
    "key template paths": Limit(32, lambda t, n: add_key_template(t, "||".join(names(n))), "32"),
    "Kafka brokers": Limit(16, add_kafka_brokers, "brokers.*16"),
    "replay topics": Limit(100, lambda t, n: preview_replay(t, names(n)), "100"),
    "replay topic": Limit(512, lambda t, n: preview_replay(t, ["x" * n]), "512"),
    "rate count": Limit(
        10**6, lambda t, n: put_policy(t, rate_limit={"count": n, "per_seconds": 1}), "count"
    ),
    "rate period": Limit(
        DAY, lambda t, n: put_policy(t, rate_limit={"count": 1, "per_seconds": n}), "per_seconds"
    ),
    "concurrency": Limit(10**6, lambda t, n: put_policy(t, max_concurrency=n), "concurrency"),
    "timeout": Limit(DAY, lambda t, n: put_policy(t, timeout_seconds=n), "timeout"),
    "retries": Limit(100, lambda t, n: put_policy(t, retry_schedule=[1] * n), "100"),
    "retry wait": Limit(365 * DAY, lambda t, n: put_policy(t, retry_schedule=[n]), "delay"),
    "breaker failures": Limit(
        10**6, lambda t, n: put_policy(t, circuit_breaker={"failures": n}), "failures"
    ),
    "breaker age": Limit(
        365 * DAY, lambda t, n: put_policy(t, circuit_breaker={"max_age_seconds": n}), "max_age"
    ),
}

MAPS = {
    "event metadata": lambda t, value: t.try_publish(metadata=value),
    "tenant metadata": lambda t, value: put_tenant(t, metadata=value),
    "destination metadata": lambda t, value: t.try_webhook(metadata=value),
    "delivery metadata": lambda t, value: t.try_webhook(delivery_metadata=value),
}


def check(tenant, limit):
    at_the_edge = limit.call(tenant, limit.edge)
    assert at_the_edge.status // 100 == 2, at_the_edge
    limit.call(tenant, limit.edge + 1).expect_error(limit.status, naming=limit.naming)


@pytest.mark.parametrize("limit", LIMITS.values(), ids=LIMITS)
def test_a_request_is_served_at_the_limit_and_refused_past_it(tenant, limit):
    check(tenant, limit)


@pytest.mark.parametrize("send", MAPS.values(), ids=MAPS)
def test_a_map_is_taken_at_its_limits_and_refused_past_them(tenant, send):
    check(tenant, Limit(256, lambda t, n: send(t, entries(n)), "metadata.*256"))
    check(tenant, Limit(64 * KIB, lambda t, n: send(t, map_of_size(n)), "metadata.*65536"))


def test_each_field_of_each_type_is_held_to_the_length_that_its_form_gives(api, tenant):
    def is_too_long(kind, section, key, length):
        """Alone, it makes no valid destination, so no address in it is looked up."""
        refusal = try_destination(tenant, kind, **{section: {key: "a" * length}}).expect(422)
        return any(f"{section}.{key} " in line and "maxlength" in line for line in refusal["data"])

    fields = [
        ((form["type"], section, field["key"]), field["maxlength"])
        for form in api.get("/destination-types").expect(200)
        for section, name in [("config", "config_fields"), ("credentials", "credential_fields")]
        for field in form[name]
        if "maxlength" in field
    ]
    assert len(fields) > 30
    for place, longest in fields:
        assert not is_too_long(*place, longest) and is_too_long(*place, longest + 1), place


def test_the_fullest_batch_of_the_densest_events_is_accepted(tenant):
    tenant.add_webhook(filter={"data": {"a": {"$exist": True}}}).pause()
    event = tenant.event_bytes(b'{"a":[%b0]}' % (b"0," * (MIB // 2 - 100)))
    body = b'{"events":[%b]}' % b",".join([event] * 16)
    results = tenant.api.post("/publish/batch", body).expect(200)["results"]
    assert [result["status"] for result in results] == [202] * 16


def test_a_receivers_head_is_read_up_to_64_kib(tenant):
    def attempt(size):
        head = b"HTTP/1.1 204 OK\r\nX: ".ljust(size - 4, b"x") + b"\r\n\r\n"
        return tenant.add_webhook(then_hang_up(head)).attempt_once()["status"]

    assert [attempt(64 * KIB), attempt(64 * KIB + 1)] == ["success", "failed"]


def test_a_receivers_body_is_stored_up_to_128_kib(tenant):
    def is_stored(size):
        attempt = tenant.add_webhook(answer(200, b"x" * size)).attempt_once()
        assert attempt["status"] == "success"
        return attempt["response_data"]["body"] == "x" * size

    assert is_stored(128 * KIB)
    assert not is_stored(128 * KIB + 1)
