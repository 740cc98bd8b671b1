"""Second opinions on our AMQP 1.0 client, from brokers that owe nothing to Proton's C or to us."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from brokers.artemis import PASSWORD, USER, Artemis
from brokers.service_bus import emulator_string
from support.destination import Destination
from support.intake import Intake
from support.load import publish_many

pytestmark = pytest.mark.slow_broker


def rabbit_string(rabbit, password="guest"):
    port = rabbit.server.rpartition(":")[2]
    return emulator_string(port, f"SharedAccessKeyName=guest;SharedAccessKey={password}")


@pytest.mark.own_server(DESTINATIONS_ALLOW_CUSTOM_ENDPOINTS="true")
def test_sending_to_rabbitmq(tenant, rabbitmq_4):
    queue = rabbitmq_4.new_queue()
    credentials = {"connection_string": rabbit_string(rabbitmq_4, "wrong")}
    destination = Destination(tenant, "azure_servicebus", {"name": queue}, credentials)
    assert "refused the credentials" in destination.attempt_once()["cause"]

    destination.update(credentials={"connection_string": rabbit_string(rabbitmq_4)})
    data = {"numbers": list(range(100_000))}
    assert destination.attempt_once(data=data)["status"] == "success"
    event_ids = publish_many(tenant, 1000)
    tenant.wait_for_attempts(1001, status="success")

    (_, _, first_body), *others = rabbitmq_4.take_all(queue)
    assert json.loads(first_body) == data
    assert sorted(properties.headers["event-id"] for _, properties, _ in others) == event_ids


def test_receiving_from_artemis(unstarted_server, receiver, tmp_path):
    """RabbitMQ will not do for this: it refuses a receiver that wants settlements confirmed."""
    queue = "events/Subscriptions/postern"
    with closing(Artemis(tmp_path, queue)) as artemis:
        artemis.wait_until_ready()
        key = f"SharedAccessKeyName={USER};SharedAccessKey={PASSWORD}"
        settings = {
            "PUBLISH_AZURE_SERVICEBUS_CONNECTION_STRING": emulator_string(artemis.port, key),
            "PUBLISH_AZURE_SERVICEBUS_TOPIC": "events",
            "PUBLISH_AZURE_SERVICEBUS_SUBSCRIPTION": "postern",
            "PUBLISH_MAX_REDELIVERIES": 1,
        }
        intake = Intake(unstarted_server, SimpleNamespace(settings=settings), receiver)
        bad = [b"not JSON", intake.failing_body()]
        large = intake.body(data={"n": 600, "text": "x" * 500_000})
        artemis.send(queue, [*bad, large, *[intake.body(data={"n": n}) for n in range(600)]])

        intake.wait_for_letters(2, "dead")
        assert sorted(artemis.take("DLQ", 2)) == sorted(bad)
        assert sorted(intake.wait_for_failures(3)) == [0, 1, 2]
        intake.endpoint.wait(601)
        numbers = [json.loads(request.body)["n"] for request in intake.endpoint.requests]
        assert sorted(numbers) == list(range(601))

        intake.server.stop()
        artemis.send(queue, [b"last"])
        assert artemis.take(queue, 1) == [b"last"]
