"""Publishing, and what then arrives."""

import json

import pytest
from support.behaviours import answer, hang, hang_up, redirect
from support.differences import ABSENT, Differs, Like, other_status
from support.signatures import assert_default_signature, assert_standard_signature
from support.times import PAST, from_now
from support.twins import DESTINATIONS
from support.waiting import wait_until

from brokers import aws_targets

pytestmark = pytest.mark.outpost(TOPICS="user.created,user.deleted", TOPICS_ALLOW_WILDCARDS="true")

SECRET = {"secret": "whsec_c2VjcmV0IG9mIHRoZSB0ZXN0"}
EVENT = b'{"tenant_id":"acme","topic":"*","data":%b}'
WEBHOOK = "DESTINATIONS_WEBHOOK_"


def test_bad_events(both):
    for body in [None, b"{", b"[]", b"{}", {"tenant_id": "acme"}, {"data": {}}]:
        both.post("/publish", body)
    both.post("/publish", b"null", Differs("Error details", "body.(message|data)"))
    both.add_webhook("hook")
    for data in [None, [], "text", 5, {}]:
        both.publish(data=data)
    for topic in [None, "", "other", "user.*", "*", 5]:
        both.publish(topic=topic)
    for fields in [{"tenant_id": ""}, {"tenant_id": 5}, {"id": 5}, {"id": ""}, {"unknown": 1}]:
        both.publish(**fields)
    for fields in [{"metadata": {"n": 1}}, {"metadata": []}, {"metadata": {"n": None}}]:
        both.publish(**fields)
    for fields in [{"eligible_for_retry": "yes"}, {"eligible_for_retry": None}]:
        both.publish(**fields)
    both.publish(Differs("Error details", "body.message"), time="yesterday")
    for metadata in [{"a b": "c"}, {"a": "line\nbreak"}]:
        both.publish(other_status("Metadata unfit for a header", 202, 422), metadata=metadata)
    both.publish(other_status("Ids and topics", 202, 422), id="x" * 513)
    both.publish(other_status("Body size", 202, 413), data={"text": "x" * 1_100_000})
    for data in [b'{"a":"\xff"}', rb'{"a":"\ud800"}']:
        both.post("/publish", EVENT % data, other_status("Strict JSON", 202, 422))


def test_matching_and_duplicates(both):
    both.publish(tenant_id="nobody")
    both.publish(id="once")
    for name, topics in {"all": ["*"], "users": ["user.*"], "gone": ["user.deleted"]}.items():
        both.add_webhook(name, topics=topics)
    both.add_webhook("off", disabled_at=PAST)
    for topic in ["user.created", "user.deleted", "*"]:
        both.publish(topic=topic)
    for name in ["users", "gone", "off", "missing"]:
        both.publish(destination_id=name)
    both.publish(id="once")
    both.publish(id="once", topic="user.deleted")
    both.put("/tenants/other")
    both.add_webhook("hook", tenant="/tenants/other")
    both.publish(Differs("Duplicates", "duplicate", True, False), id="once", tenant_id="other")


DATA = {"n": 5, "s": "hello", "none": None, "list": [1, "a"], "map": {"a": 1, "b": {"c": True}}}
DATA |= {"items": [{"sku": "x", "n": 1}, {"sku": "y", "n": 2}]}
OPERANDS = [5, 6, "hello", "he", "lo", None, True, False, [1], [5, "hello"], ["he"], {"a": 1}]
NUMBERS_AND_TEXT = [5, 6, "hello", "z"]
CONDITIONS = [
    *OPERANDS,
    *({operator: value} for operator in ["$eq", "$neq"] for value in OPERANDS),
    *({operator: v} for operator in ["$gt", "$gte", "$lt", "$lte"] for v in NUMBERS_AND_TEXT),
    *({operator: v} for operator in ["$in", "$nin"] for v in [[5, "hello"], [None], "ell", 1]),
    *({operator: v} for operator in ["$startsWith", "$endsWith"] for v in ["he", ["x", "lo"]]),
    *({"$exist": value} for value in [True, False]),
    {"$or": [5, "a", {"a": 1}]},
    {"sku": "x", "n": 2},
    {"sku": "y", "n": {"$gt": 1}},
]


def try_filter(both, condition, *expected, **fields):
    both.patch(f"{DESTINATIONS}/hook", {"filter": condition})
    replies = [
        side.server.api.post("/publish", {"tenant_id": "acme", "topic": "*", "data": DATA} | fields)
        for side in both.sides
    ]
    matches = [{"matches": bool(reply.expect(202)["destination_ids"])} for reply in replies]
    both.compare(f"filter {condition}", matches, *expected)


def test_filters(both):
    both.add_webhook("hook")
    for field in [*DATA, "missing"]:
        for condition in CONDITIONS:
            try_filter(both, {"data": {field: condition}})
    for operator in ["$or", "$and"]:
        try_filter(both, {operator: [{"data": {"n": 5}}, {"topic": "other"}]})
    try_filter(both, {"$not": {"metadata": {"a": "b"}}}, metadata={"a": "b"})
    try_filter(both, {"time": {"$lt": "2021-01-01T00:00:00Z"}}, time=PAST)
    try_filter(
        both, {"data": {"$or": [{"n": 5}], "s": "other"}}, Differs("Filters", "matches", True)
    )
    try_filter(both, {"data": {"n": {"$not": 6}}}, Differs("Filters", "matches", False))
    late = Differs("Filters", "matches", False)
    try_filter(both, {"time": {"$lt": PAST}}, late, time="2020-01-02T04:00:00+02:00")


def test_a_private_address(both):
    both.postern.server.restart(
        DESTINATIONS_BLOCK_PRIVATE_ADDRESSES=None, DESTINATIONS_PRIVATE_ADDRESS_ALLOWLIST=None
    )
    body = {"type": "webhook", "topics": "*", "config": {"url": both.receiver.origin}}
    both.post(DESTINATIONS, body, other_status("Private addresses", 201, 422))


def test_a_webhook(both):
    endpoints = both.add_webhook(
        "hook",
        credentials=SECRET
        | {"previous_secret": "old", "previous_secret_invalid_at": from_now(days=3)},
        config={"custom_headers": {"Authorization": "Bearer mine", "x_team": "billing"}},
        delivery_metadata={"region": "eu", "source": "destination"},
    )
    both.publish(id="first", metadata={"source": "event", "Mixed-Case": "é", "empty": ""})
    for request in both.compare_webhooks(endpoints, 1):
        assert_default_signature(request, SECRET["secret"], "old")

    both.post(
        "/publish", EVENT % r'{"z":1.50,"a":[1e3,"é\u00e9"],"z":12345678901234567890}'.encode()
    )
    both.compare_webhooks(endpoints, 2)
    both.post("/publish", EVENT % b'{ "a": "<&>" }')
    as_sent = Differs("Payload bytes", "content", r'{"a":"\u003c\u0026\u003e"}', '{ "a": "<&>" }')
    both.compare_webhooks(
        endpoints, 3, as_sent, Differs("Payload bytes", "content-length|x-outpost-signature")
    )
    both.publish(metadata={"event-id": "forged"})
    both.compare_webhooks(endpoints, 4, Differs("System headers", "x-outpost-event-id", "forged"))


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param(settings, marks=pytest.mark.outpost(HTTP_USER_AGENT="Acme", **settings))
        for settings in [
            {WEBHOOK + "HEADER_PREFIX": "x-acme-", WEBHOOK + "SIGNATURE_ALGORITHM": "hmac-sha1"},
            {WEBHOOK + "HEADER_PREFIX": " ", WEBHOOK + "SIGNATURE_ENCODING": "base64"},
            {WEBHOOK + "TOPIC_HEADER_NAME": "", WEBHOOK + "SIGNATURE_HEADER_NAME": "X-Sig"},
            {WEBHOOK + "DISABLE_DEFAULT_TIMESTAMP_HEADER": "true", "IDGEN_EVENT_PREFIX": "evt_"},
            {"DESTINATIONS_INCLUDE_MILLISECOND_TIMESTAMP": "true"},
            {
                WEBHOOK + "SIGNATURE_CONTENT_TEMPLATE": "{{.EventID}}.{{.Topic | upper}}.{{.Body}}",
                WEBHOOK + "SIGNATURE_HEADER_TEMPLATE": "{{range .Signatures}}v1={{.}};{{end}}",
            },
        ]
    ],
    ids=lambda settings: ",".join(settings).replace(WEBHOOK, ""),
)
def test_webhook_settings(both, settings):
    endpoints = both.add_webhook("hook", credentials=SECRET)
    both.publish(id="event", metadata={"source": "event"})
    both.compare_webhooks(endpoints, 1)
    both.publish(tenant_id="nobody")


@pytest.mark.outpost(DESTINATIONS_WEBHOOK_MODE="standard")
def test_standard_mode(both):
    both.add_webhook("generated", topics=["other"])
    for secret in ["plain", "whsec_", "whsec_!"]:
        both.patch(f"{DESTINATIONS}/generated", {"credentials": {"secret": secret}})
    endpoints = both.add_webhook("hook", credentials=SECRET, delivery_metadata={"region": "eu"})
    both.publish(id="event", metadata={"source": "event"})
    requests = [endpoint.wait() for endpoint in endpoints]
    for request in requests:
        assert_standard_signature(request, SECRET["secret"])
    timed = dict.fromkeys(["webhook-timestamp", "webhook-signature"])
    both.compare("headers", [request.headers | timed for request in requests])


@pytest.mark.outpost(DELIVERY_TIMEOUT_SECONDS=2, DESTINATIONS_WEBHOOK_MAX_RESPONSE_BODY_BYTES=100)
def test_outcomes(both, dead_url, receiver):
    def attempt(name, behaviour, *expected, **config):
        both.add_webhook(name, behaviour, config=config)
        both.publish(id=name, destination_id=name, eligible_for_retry=False)
        both.wait_for_attempts(1, event_id=name)
        both.get("/attempts", *expected, event_id=name, include="response_data")

    for status in [200, 201, 400, 410, 429, 500]:
        attempt(str(status), answer(status, '{"é":"<&>"}'.encode()))
    both.get(f"{DESTINATIONS}/410", Differs("410 Gone", "disabled_at", None, "<now>"))
    attempt("empty", 204)
    attempt("long", answer(200, b"x" * 101))
    attempt("refused", 200, url=dead_url)
    exact = Differs("Failure codes", "code", "network_error", Like("tls_error|connection_reset"))
    attempt("tls", 200, exact, url=receiver.origin.replace("http", "https"))
    attempt("slow", hang)
    attempt("closed", hang_up, exact)
    unfollowed = (
        Differs("Redirects", "code", "200", "307"),
        Differs("Redirects", r"0.status|response_data.\w+"),
    )
    attempt("moved", redirect(307, receiver.endpoint().url), *unfollowed)


def test_retries(both):
    def wait_and_compare(count):
        both.wait_for_attempts(count)
        both.compare_webhooks(endpoints, count)
        both.get("/attempts")

    retry = {"event_id": "event", "destination_id": "hook"}
    endpoints = both.add_webhook("hook", 500, 500, 500, 200, credentials=SECRET)
    both.publish(id="event")
    wait_and_compare(3)
    for count, token in [(4, None), (5, both.token())]:
        both.post("/retry", retry, token=token)
        wait_and_compare(count)

    for body in [None, b"{", {}, {"event_id": "event"}, retry | {"event_id": 5}]:
        both.post("/retry", body)
    both.post("/retry", retry | {"event_id": "missing"})
    both.post("/retry", retry | {"destination_id": "missing"})
    both.put("/tenants/other")
    both.post("/retry", retry, token=both.token("/tenants/other"))
    for change in [{"topics": ["user.deleted"]}, {"disabled_at": PAST}]:
        both.patch(f"{DESTINATIONS}/hook", change)
        both.post("/retry", retry)
    both.delete(f"{DESTINATIONS}/hook")
    both.post("/retry", retry, other_status("Retrying to a deleted destination", 500, 404))


@pytest.mark.outpost(
    OPERATOR_EVENTS_TOPICS="*",
    OPERATOR_EVENTS_HTTP_SIGNING_SECRET="secret",
    RETRY_SCHEDULE="1",
    ALERT_CONSECUTIVE_FAILURE_COUNT=2,
    ALERT_AUTO_DISABLE_DESTINATION="true",
)
def test_operator_events(both, sinks):
    both.add_webhook("hook", 200, 500, config={"custom_headers": {"X-Key": "1"}})
    both.publish(id="good")
    both.wait_for_attempts(1)
    both.publish(id="bad", metadata={"a": "b"})

    def by_topic(sink):
        sink.wait(8)
        for request in sink.requests:
            assert_default_signature(request, "secret")
        events = [request.json for request in sink.requests]
        numbers = [event["data"].get("attempt", {}).get("attempt_number") for event in events]
        return {f"{e['topic']} {number}": e for e, number in zip(events, numbers, strict=True)}

    both.compare(
        "operator events",
        [*map(by_topic, sinks)],
        Differs("Operator events", "event.destination_id", "", "hook"),
        Differs("Operator events", "event.matched_destination_ids", None, ["hook"]),
        Differs("Operator events", "config.custom_headers", postern=ABSENT),
    )


def deliver_to(both, kind, configs, credentials):
    """Sends the same event to a destination that has its own config on each side."""
    theirs, ours = configs
    differing = [key for key in ours if ours[key] != theirs[key]]
    config = ours | {key: both.placeholder([theirs[key], ours[key]]) for key in differing}
    body = {"id": kind, "type": kind, "topics": "*", "config": config, "credentials": credentials}
    both.post(DESTINATIONS, body | {"delivery_metadata": {"region": "eu"}})
    both.publish(id=f"to-{kind}", destination_id=kind, metadata={"source": "event"})
    both.wait_for_attempts(1, destination_id=kind)
    both.get("/attempts", destination_id=kind, include="response_data")


def test_rabbitmq_messages(both, rabbitmq):
    exchanges = [rabbitmq.new_exchange() for _ in both.sides]
    queues = [rabbitmq.new_queue(exchange) for exchange in exchanges]
    configs = [{"server_url": rabbitmq.server, "exchange": exchange} for exchange in exchanges]
    deliver_to(both, "rabbitmq", configs, {"username": "guest", "password": "guest"})

    def message(queue):
        ((method, properties, body),) = wait_until(lambda: rabbitmq.take_all(queue), "a message")
        return vars(properties) | {"routing_key": method.routing_key, "content": body.decode()}

    both.compare("message", [*map(message, queues)], Differs("RabbitMQ", "delivery_mode", None, 2))


def sqs_message(target):
    (message,) = target.queue.messages()
    attributes = message["MessageAttributes"]
    return [message["Body"], [*attributes], json.loads(attributes["metadata"]["StringValue"])]


def kinesis_record(target):
    (record,) = target.records()
    return [record["PartitionKey"], json.loads(record["Data"])]


def s3_object(target):
    stored = target.get("to-aws_s3")
    return [stored["Body"].read().decode(), stored["ContentType"], stored["Metadata"]]


@pytest.mark.outpost(DESTINATIONS_ALLOW_CUSTOM_ENDPOINTS="true", AWS_REGION=aws_targets.REGION)
def test_aws_messages(both, aws):
    for kind, read in [
        (aws_targets.Queue, sqs_message),
        (aws_targets.Stream, kinesis_record),
        (aws_targets.Bucket, s3_object),
    ]:
        targets = [kind(aws) for _ in both.sides]
        deliver_to(both, kind.type, [target.config for target in targets], aws.admin)
        both.compare(kind.type, [*map(read, targets)])


def test_hookdeck_requests(both, hookdeck):
    source = hookdeck.new_source()
    deliver_to(both, "hookdeck", [{}, {}], {"token": source.token})
    both.compare("request", [r.headers | {"content": r.body.decode()} for r in source.requests])
