"""Alerts and other operator events, as the HTTP sink gets them."""

import hashlib
import hmac
import json

import pytest
from support.destination import Destination
from support.tenant import Tenant
from support.waiting import assert_stays, wait_until

pytestmark = pytest.mark.core

SECRET = "secret-of-the-sink"
STREAK = "alert.destination.consecutive_failure"
DISABLED = "alert.destination.disabled"
RECOVERED = "alert.destination.recovered"
EXHAUSTED = "alert.attempt.exhausted_retries"
SUBSCRIPTION = "tenant.subscription.updated"
ORDER_WITHIN_AN_ATTEMPT = [STREAK, DISABLED, RECOVERED, EXHAUSTED]


def when_raised(event):
    """One attempt's events can be raised within a microsecond, and then their ids are unordered."""
    topic = event["topic"]
    rank = ORDER_WITHIN_AN_ATTEMPT.index(topic) if topic in ORDER_WITHIN_AN_ATTEMPT else -1
    return event["id"][:18], rank


class Sink:
    def __init__(self, server, receiver, *topics, **settings):
        self.endpoint = receiver.endpoint()
        self.settings = settings | {
            "OPERATOR_EVENTS_TOPICS": ",".join(topics),
            "OPERATOR_EVENTS_HTTP_URL": self.endpoint.url,
            "OPERATOR_EVENTS_HTTP_SIGNING_SECRET": SECRET,
        }
        server.start(**self.settings)
        self.server = server
        self.tenant = Tenant(server.api, receiver)

    def events(self):
        """In the order in which they were raised."""
        events = [json.loads(request.body) for request in list(self.endpoint.requests)]
        return sorted(events, key=when_raised)

    def wait_for(self, count):
        self.endpoint.wait(count)
        return self.events()

    def expect_only(self, *topics):
        events = self.wait_for(len(topics))
        assert_stays(lambda: [event["topic"] for event in self.events()], list(topics), 0.3)
        return events


@pytest.fixture
def new_sink(unstarted_server, receiver):
    return lambda *topics, **settings: Sink(unstarted_server, receiver, *topics, **settings)


def attempt(webhook, times=1):
    for _ in range(times):
        webhook.attempt_once()


def thresholds(events):
    streaks = [
        event["data"]["consecutive_failures"] for event in events if event["topic"] == STREAK
    ]
    return [(streak["current"], streak["threshold"]) for streak in streaks]


def test_attempts_are_signed_and_hold_no_secret(new_sink):
    sink = new_sink("attempt.success", "attempt.failed")
    endpoint = sink.tenant.receiver.endpoint(500, 200)
    webhook = sink.tenant.add_webhook(
        url=endpoint.url.replace("://", "://user:hunter1@") + "?token=hunter2",
        config={"custom_headers": json.dumps({"X-Token": "hunter3"})},
    )
    published = sink.tenant.publish(metadata={"a": "b"})
    failed, succeeded = sink.expect_only("attempt.failed", "attempt.success")

    for request in sink.endpoint.requests:
        signature = hmac.new(SECRET.encode(), request.body, hashlib.sha256).hexdigest()
        assert request.headers["x-outpost-signature"] == f"v0={signature}"
        assert b"hunter" not in request.body
        assert webhook.secret.encode() not in request.body
    assert set(failed) - {"deployment_id"} == {"id", "topic", "time", "tenant_id", "data"}
    data = succeeded["data"]
    assert data["tenant_id"] == succeeded["tenant_id"] == sink.tenant.id
    assert data["event"]["id"] == published["id"]
    assert (data["event"]["data"], data["event"]["metadata"]) == ({"n": 1}, {"a": "b"})
    assert (data["attempt"]["attempt_number"], data["attempt"]["code"]) == (2, "200")
    assert data["attempt"]["id"] == webhook.attempts()[1]["id"]
    assert (data["destination"]["id"], data["destination"]["topics"]) == (webhook.id, ["*"])
    assert endpoint.path in data["destination"]["config"]["url"]

    assert len(sink.server.api.models("/events")) == 1
    assert len(sink.server.api.models("/attempts")) == 2


@pytest.mark.parametrize("login", ["amqp://user:hunter1@", "amqps://user:hunter/hunter@hunter@"])
def test_a_login_pasted_into_a_brokers_address_is_left_out(new_sink, login):
    sink = new_sink("attempt.failed")
    config = {"server_url": f"{login}broker.invalid/vhost"}
    credentials = {"username": "user", "password": "hunter2"}
    Destination(sink.tenant, "rabbitmq", config, credentials).attempt_once()
    (failed,) = sink.wait_for(1)
    assert failed["data"]["destination"]["config"]["server_url"] == "****@broker.invalid/vhost"
    assert failed["data"]["event"]["metadata"] == {}
    assert "hunter" not in json.dumps(failed)


def test_each_threshold_fires_once_a_streak_and_a_success_ends_it(new_sink):
    sink = new_sink(STREAK, RECOVERED, DISABLED, ALERT_CONSECUTIVE_FAILURE_COUNT=10)
    webhook = sink.tenant.add_webhook(*[500] * 12, 200, 200, 500)
    attempt(webhook, 6)
    sink.wait_for(1)
    sink.server.restart()
    attempt(webhook, 6 + 2 + 5)
    events = sink.expect_only(*[STREAK] * 4, RECOVERED, STREAK)
    assert thresholds(events) == [(5, 50), (7, 70), (9, 90), (10, 100), (5, 50)]
    assert webhook.read()["disabled_at"] is None


def test_it_disables_at_the_count_and_enabling_starts_afresh(new_sink):
    sink = new_sink(
        STREAK, DISABLED, ALERT_CONSECUTIVE_FAILURE_COUNT=2, ALERT_AUTO_DISABLE_DESTINATION="true"
    )
    webhook = sink.tenant.add_webhook(500)
    attempt(webhook, 2)
    assert webhook.read()["disabled_at"]
    events = sink.expect_only(STREAK, STREAK, DISABLED)
    assert thresholds(events) == [(1, 50), (2, 100)]
    assert events[2]["data"]["reason"] == "consecutive_failure"
    assert events[2]["data"]["disabled_at"] == events[2]["data"]["destination"]["disabled_at"]

    webhook.enable()
    assert webhook.health()["consecutive_failures"] == 0
    attempt(webhook)
    assert webhook.read()["disabled_at"] is None
    assert thresholds(sink.wait_for(4))[-1] == (1, 50)


@pytest.mark.own_server(ALERT_CONSECUTIVE_FAILURE_COUNT=1, ALERT_AUTO_DISABLE_DESTINATION="true")
def test_disabling_needs_no_sink_and_an_empty_count_turns_it_off(server, tenant):
    first, second = tenant.add_webhook(500), tenant.add_webhook(500)
    attempt(first)
    assert first.read()["disabled_at"]
    server.restart(ALERT_CONSECUTIVE_FAILURE_COUNT="")
    attempt(second, 2)
    assert second.read()["disabled_at"] is None


def test_a_410_is_reported_as_a_disabling(new_sink):
    sink = new_sink(DISABLED)
    attempt(sink.tenant.add_webhook(410))
    assert sink.expect_only(DISABLED)[0]["data"]["reason"] == "destination_gone"


@pytest.mark.parametrize(("window", "alerts"), [(3600, 1), (0, 3), ("", 0)])
def test_exhausted_retries_are_reported_once_a_window(new_sink, window, alerts):
    sink = new_sink(EXHAUSTED, RETRY_SCHEDULE=1, ALERT_EXHAUSTED_RETRIES_WINDOW_SECONDS=window)
    webhook = sink.tenant.add_webhook(500)
    attempt(webhook)  # One that was never to be retried has exhausted nothing.
    for _ in range(3):
        sink.tenant.publish()
    webhook.wait_for_attempts(7)
    events = sink.expect_only(*[EXHAUSTED] * alerts) if alerts else sink.events()
    assert [event["data"]["attempt"]["attempt_number"] for event in events] == [2] * alerts


def test_a_change_of_topics_or_count_is_reported(new_sink):
    sink = new_sink(SUBSCRIPTION)
    webhook = sink.tenant.add_webhook(topics=["a"])
    webhook.update(metadata={"no": "change"})
    webhook.disable()
    webhook.update(topics=["b", "a"])
    webhook.delete()
    keys = ["previous_topics", "topics", "previous_destinations_count", "destinations_count"]
    events = sink.expect_only(*[SUBSCRIPTION] * 3)
    assert [[event["data"][key] for key in keys] for event in events] == [
        [[], ["a"], 0, 1],
        [["a"], ["a", "b"], 1, 1],
        [["a", "b"], [], 1, 0],
    ]


def test_they_outlast_an_outage_and_a_crash_and_keep_their_ids(new_sink):
    sink = new_sink("attempt.success")
    sink.endpoint.behave(503)
    webhook = sink.tenant.add_webhook()
    attempt(webhook, 8)
    sink.endpoint.wait()
    sink.server.crash()
    refused = {event["id"] for event in sink.events()}
    sink.endpoint.behave(200)
    sink.endpoint.requests.clear()
    sink.server.start()

    def attempt_by_event_id():
        found = {event["id"]: event["data"]["attempt"]["id"] for event in sink.events()}
        return len(found) >= 8 and found

    found = wait_until(attempt_by_event_id, "every operator event")
    assert sorted(found.values()) == sorted(made["id"] for made in webhook.attempts())
    assert refused <= set(found)


@pytest.mark.cluster
def test_nodes_count_one_streak_together(new_sink, new_server, tmp_path):
    sink = new_sink(STREAK, ALERT_CONSECUTIVE_FAILURE_COUNT=100)
    webhook = sink.tenant.add_webhook(500)
    other = new_server(tmp_path)
    other.start(**sink.server.settings)
    try:
        for _ in range(60):
            for node in (sink.server, other):
                sink.tenant.via(node).publish(eligible_for_retry=False)
        webhook.wait_for_attempts(120)
        events = sink.expect_only(*[STREAK] * 4)
    finally:
        other.close()
    assert sorted(thresholds(events)) == [(50, 50), (70, 70), (90, 90), (100, 100)]


def test_a_sink_that_is_no_url_stops_start_up(unstarted_server):
    refusal = unstarted_server.refusal(OPERATOR_EVENTS_HTTP_URL="example")
    assert "OPERATOR_EVENTS_HTTP_URL" in refusal
