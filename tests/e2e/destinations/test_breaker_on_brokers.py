"""A broker that asks for less has answered, so only one that is down opens the circuit breaker."""

import json
from contextlib import closing

import pytest
from brokers.google_pubsub import refusal
from brokers.service_bus import Entity, key_of
from support.behaviours import answer
from support.destination import Destination
from support.tenant import TOPIC

pytestmark = pytest.mark.embedded

AWS_KEYS = {"key": "AKIAEXAMPLEEXAMPLE", "secret": "secret-of-the-test"}
REFUSED_RECORD = {"Records": [{"ErrorCode": "ProvisionedThroughputExceededException"}]}


@pytest.fixture(scope="module")
def shared_server(new_server, tmp_path_factory):
    with closing(new_server(tmp_path_factory.mktemp("breaker"))) as server:
        server.start(DESTINATIONS_ALLOW_CUSTOM_ENDPOINTS="true", CIRCUIT_BREAKER_FAILURES=1)
        yield server


def breaker_after_a_failure(tenant, *fields):
    destination = Destination(tenant, *fields)
    assert destination.attempt_once()["status"] == "failed"
    return destination.read()["health"]["circuit_breaker"]


@pytest.mark.parametrize(
    ("status", "body", "state"),
    [
        (200, REFUSED_RECORD, "closed"),
        (400, {"__type": "ThrottlingException"}, "closed"),
        (503, {"__type": "SlowDown"}, "closed"),
        (429, {}, "closed"),
        (503, {"__type": "ServiceUnavailable"}, "open"),
    ],
)
def test_aws(tenant, receiver, status, body, state):
    endpoint = receiver.endpoint(answer(status, json.dumps(body).encode()))
    config = {"stream_name": "orders", "region": "us-east-1", "endpoint": endpoint.url}
    assert breaker_after_a_failure(tenant, "aws_kinesis", config, AWS_KEYS) == state


@pytest.mark.parametrize(
    ("code", "state"), [("RESOURCE_EXHAUSTED", "closed"), ("UNAVAILABLE", "open")]
)
def test_pubsub(tenant, google, code, state):
    google.pubsub.faults["publish"].append(refusal(code, "Wait."))
    config = {"project_id": "shop", "topic": "orders", "endpoint": google.emulator}
    key = {"service_account_json": "unused"}
    assert breaker_after_a_failure(tenant, "gcp_pubsub", config, key) == state


def test_service_bus(tenant, service_bus):
    queue = Entity(service_bus)
    queue.call("behave", answer="busy")
    fields = {"name": queue.name}, {"connection_string": service_bus.plain(key_of("sender"))}
    assert breaker_after_a_failure(tenant, "azure_servicebus", *fields) == "closed"


def test_rabbitmq(tenant, rabbitmq):
    exchange = rabbitmq.new_exchange()
    rabbitmq.new_queue(exchange, TOPIC, {"x-max-length": 0, "x-overflow": "reject-publish"})
    config = {"server_url": rabbitmq.server, "exchange": exchange}
    login = {"username": "guest", "password": "guest"}
    assert breaker_after_a_failure(tenant, "rabbitmq", config, login) == "closed"
