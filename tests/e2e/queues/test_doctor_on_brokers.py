"""`postern doctor`, on the publish queue and the operator's sink."""

import pytest
from brokers.google_cloud import PROJECT
from support.doctor import Checkup

pytestmark = pytest.mark.embedded

NAME_SETTINGS = {
    "rabbitmq": "PUBLISH_RABBITMQ_QUEUE",
    "service_bus": "PUBLISH_AZURE_SERVICEBUS_TOPIC",
    "sqs": "PUBLISH_AWS_SQS_QUEUE",
}


@pytest.mark.parametrize("broker", NAME_SETTINGS)
def test_the_queue_is_found_and_no_message_is_taken(request, unstarted_server, broker):
    queue = request.getfixturevalue(f"new_{broker}_queue")(delivery_limit=1)
    queue.send(b"waiting")
    Checkup(unstarted_server, **queue.settings).expect("ok", "publish queue")
    assert (queue.depth(), queue.dead_lettered()) == (1, [])
    absent = queue.settings | {NAME_SETTINGS[broker]: "absent"}
    Checkup(unstarted_server, **absent).expect("FAIL", "publish queue", "(?i)absent|no such")


def test_pubsub_is_asked_only_for_permissions(unstarted_server, google, new_pubsub_queue):
    queue, key = new_pubsub_queue(), google.accounts.key_file("operator")
    queue.send(b"waiting")
    settings = google.settings | queue.names
    settings |= {
        "PUBLISH_GCP_PUBSUB_SERVICE_ACCOUNT_CREDENTIALS": key,
        "OPERATOR_EVENTS_GCP_PUBSUB_PROJECT_ID": PROJECT,
        "OPERATOR_EVENTS_GCP_PUBSUB_TOPIC_ID": "absent",
        "OPERATOR_EVENTS_GCP_PUBSUB_CREDENTIALS": key,
    }
    checkup = Checkup(unstarted_server, **settings).expect("ok", "publish queue", "consume")
    checkup.expect("FAIL", "operator sink", "no absent, or the account lacks pubsub.topics.publish")
    Checkup(unstarted_server, **queue.settings).expect("warn", "publish queue", "emulator")
    assert queue.deliveries() == [0]


def test_a_sink_on_rabbitmq(unstarted_server, rabbitmq):
    def check(exchange):
        sink = {"SERVER_URL": rabbitmq.url, "EXCHANGE": exchange}
        return Checkup(
            unstarted_server, **{f"OPERATOR_EVENTS_RABBITMQ_{k}": v for k, v in sink.items()}
        )

    check(rabbitmq.new_exchange()).expect("ok", "operator sink")
    check("absent").expect("FAIL", "operator sink", "absent")


def test_a_sink_on_sqs(unstarted_server, aws):
    def check(secret):
        sink = {
            "QUEUE_URL": queue.url,
            "ACCESS_KEY_ID": aws.admin["key"],
            "SECRET_ACCESS_KEY": secret,
        }
        settings = {f"OPERATOR_EVENTS_AWS_SQS_{name}": value for name, value in sink.items()}
        return Checkup(unstarted_server, AWS_EC2_METADATA_DISABLED="true", **settings)

    queue = aws.new_queue()
    check(aws.admin["secret"]).expect("ok", "operator sink")
    check("wrong").expect("FAIL", "operator sink", "signature is wrong")
