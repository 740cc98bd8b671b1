"""Creating, reading and changing destinations of every type. None is sent anything."""

import pytest
from support.differences import ABSENT, Differs, Like, other_status
from support.times import PAST, from_now
from support.twins import DESTINATIONS, TENANT

pytestmark = pytest.mark.outpost(
    TOPICS="user.created,user.deleted,order.paid",
    TOPICS_ALLOW_WILDCARDS="true",
    MAX_DESTINATIONS_PER_TENANT=200,
)

URL = "http://127.0.0.1:9/hook"
WEBHOOK = {"type": "webhook", "topics": ["*"], "config": {"url": URL}}
HOOK = f"{DESTINATIONS}/hook"
AWS_KEYS = {"key": "AKIAEXAMPLEKEY", "secret": "short"}
LOGIN = {"username": "user", "password": "a long password"}
BUS = "Endpoint=sb://acme.servicebus.windows.net/;SharedAccessKeyName=k;SharedAccessKey=dummy"
WORDING = Differs("Error details", "body.message")
MORE_DETAILS = Differs("Error details", "body.data")
UNDELIVERABLE = other_status("Destinations that could never work", 201, 422)
TYPES = {
    "aws_sqs": ({"queue_url": "https://sqs.eu-west-1.amazonaws.com/123456789012/q"}, AWS_KEYS),
    "aws_kinesis": ({"stream_name": "events", "region": "eu-west-1"}, AWS_KEYS),
    "aws_s3": ({"bucket": "events", "region": "eu-west-1"}, AWS_KEYS),
    "gcp_pubsub": (
        {"project_id": "project", "topic": "events"},
        {"service_account_json": '{"type":"service_account"}'},
    ),
    "azure_servicebus": ({"name": "events"}, {"connection_string": BUS}),
    "rabbitmq": ({"server_url": "127.0.0.1:9", "exchange": "events"}, LOGIN),
    "kafka": ({"brokers": "127.0.0.1:9", "topic": "events", "sasl_mechanism": "plain"}, LOGIN),
}


def create(both, *expected, token=None, **fields):
    return both.post(DESTINATIONS, WEBHOOK | fields, *expected, token=token)


def create_typed(both, kind, *expected, credentials=None, **config):
    usual_config, usual_credentials = TYPES[kind]
    parts = {
        "config": usual_config | config,
        "credentials": usual_credentials | (credentials or {}),
    }
    return create(both, *expected, type=kind, **parts)


def test_creating(both):
    create(both)
    create(both, id="hook", filter={"data": {"n": {"$gt": 1}}}, metadata={"a": 1, "b": None})
    create(both, id="hook")
    create(both, id="a b:é", delivery_metadata={"team": "billing", "n": 2.5}, unknown=1)
    create(both, filter={}, metadata={}, delivery_metadata={}, credentials={})
    create(both, filter=None, metadata=None, delivery_metadata=None, credentials=None)
    for field in ["created_at", "updated_at", "disabled_at"]:
        for value in [PAST, "2020-01-02T03:04:05.678Z", from_now(days=3), None]:
            create(both, **{field: value})
        for value in ["yesterday", 5]:
            create(both, WORDING, **{field: value})
        in_utc = Differs("Times", r"\w+_at", "2020-01-02T05:04:05+02:00", PAST)
        create(both, in_utc, **{field: "2020-01-02T05:04:05+02:00"})
        create(both, token=both.token(), **{field: PAST})
    dropped = Differs("Unknown keys", "config.other", "x", ABSENT)
    create(both, dropped, config={"url": URL, "other": "x"})
    create(both, credentials={"other": "x"})


def test_bad_bodies(both):
    for body in [None, b"{", b"[]", b"{}", {"type": "webhook"}, {"topics": ["*"]}]:
        both.post(DESTINATIONS, body)
    both.post(DESTINATIONS, b"null", WORDING, MORE_DETAILS)
    for fields in [{"type": "pigeon"}, {"type": ""}, {"type": 1}, {"id": 1}, {"config": []}]:
        create(both, **fields)
    for fields in [{"filter": []}, {"filter": "x"}, {"metadata": "x"}, {"credentials": 1}]:
        create(both, **fields)
    for url in [None, "", "nowhere", "ftp://127.0.0.1/", "http://127.0.0.1/a b", 5, "http://"]:
        create(both, config={"url": url})
    create(both, config=None)
    create(both, UNDELIVERABLE, config={"url": "http://127.0.0.1:port/"})
    create(both, other_status("Body size", 422, 201), metadata={"note": "x" * 20_000})
    create(both, other_status("Body size", 422, 413), metadata={"note": "x" * 1_100_000})
    create(both, other_status("Filters", 201, 422), filter={"data": {"$regex": "a"}})
    create(
        both, other_status("Metadata unfit for a header", 201, 422), delivery_metadata={"a b": "c"}
    )


def test_topics(both):
    good = ["*", ["user.created"] * 2, ["user.*", "user.created"], ["order.paid", "*.created"]]
    for topics in [
        *good,
        [],
        None,
        "user.created",
        ["other"],
        ["*", "order.paid"],
        ["x.*"],
        [1],
        1,
    ]:
        create(both, topics=topics)
    both.get(TENANT)


@pytest.mark.outpost(MAX_DESTINATIONS_PER_TENANT=2)
def test_any_topic_and_the_limit(both):
    for topics in [["user.*"], [], ["anything"], ["*"], ["one too many"]]:
        create(both, topics=topics)


def test_listing(both):
    for second, topics in enumerate([["*"], ["user.*"], ["user.created", "order.paid"]]):
        create(both, id=f"hook{second}", topics=topics, created_at=f"2020-01-01T00:00:0{second}Z")
    create_typed(both, "rabbitmq")
    queries = ["", "type=webhook", "type=rabbitmq&type=kafka", "type[0]=rabbitmq", "type=pigeon"]
    queries += ["topics=*", "topics[]=user.created", "topics=user.created&topics=order.paid"]
    for query in [*queries, "topics=user.created,order.paid", "type=webhook&topics=user.deleted"]:
        both.get(f"{DESTINATIONS}?{query}")


def test_patching(both):
    create(both, id="hook", metadata={"a": "1"}, delivery_metadata={"a": "1"})
    bodies = [None, b"{", b"[]", {}, {"type": "webhook"}, {"type": "kafka"}, {"id": "other"}]
    bodies += [{"topics": topics} for topics in [["order.paid"], None, [], ["other"], "*"]]
    bodies += [{"filter": f} for f in [{"topic": "a"}, {}, {"id": "b"}, None, 5]]
    for field in ["metadata", "delivery_metadata"]:
        bodies += [{field: value} for value in [{"b": 2}, {"a": None}, {}, None, []]]
    bodies += [{"config": c} for c in [{"url": URL + "2"}, {"url": "x"}, {"url": None}, {}, None]]
    bodies += [{"disabled_at": at} for at in [PAST, from_now(days=3), None]]
    for body in [*bodies, {"created_at": PAST}]:
        both.patch(HOOK, body)
        both.get(HOOK)
    both.patch(HOOK, {"disabled_at": "yesterday"}, WORDING)


def test_switching_and_deleting(both):
    create(both, id="hook", created_at=PAST)
    for action in ["enable", "disable", "disable", "enable"]:
        both.put(f"{HOOK}/{action}")
    both.delete(HOOK)
    for path in [HOOK, f"{DESTINATIONS}/never"]:
        both.get(path)
        both.patch(path, {})
        both.put(f"{path}/enable")
        both.put(f"{path}/disable")
        both.delete(path)
    create(both, id="hook")


def test_secrets(both):
    until = {"previous_secret_invalid_at": from_now(days=3)}
    old = {"previous_secret": "old"}
    mine = {"secret": "mine"}
    good = [mine, mine | old | until, mine | old | {"previous_secret_invalid_at": PAST}]
    bad = [
        old,
        until,
        mine | old,
        mine | until,
        mine | old | {"previous_secret_invalid_at": "soon"},
    ]
    forbidden_first = Differs("Error details", "body.data.0", postern=Like("is forbidden"))
    token = both.token()
    for number, credentials in enumerate([*good, *bad, {"rotate_secret": True}]):
        create(both, credentials=credentials)
        create(
            both, *[forbidden_first] * (credentials in bad), credentials=credentials, token=token
        )
        for caller in [None, token]:
            name = f"hook{number}{bool(caller)}"
            create(both, id=name, credentials={"secret": "first"})
            both.patch(f"{DESTINATIONS}/{name}", {"credentials": credentials}, token=caller)
    create(both, id="hook", credentials={"secret": "first"})
    both.patch(HOOK, {"credentials": {"secret": "first"}}, token=token)
    both.patch(HOOK, {"credentials": {"secret": None}}, token=token)
    for flag in [False, "no", "yes", "ON", 1]:
        both.patch(HOOK, {"credentials": {"rotate_secret": flag, "secret": "second"} | until})
    both.patch(HOOK, {"credentials": None}, other_status("Losing a secret", 200, 422))


def test_custom_headers(both):
    for headers in ['{"X-A":"1"}', {"X-A": "1", "X-B": "2"}, "{}", "", "{", "[]", '{"X-A":1}']:
        create(both, config={"url": URL, "custom_headers": headers})
    for headers in [{"a b": "1"}, {"-a": "1"}, {"Host": "x"}, {"USER-AGENT": "x"}, {"X-A": ""}]:
        create(both, config={"url": URL, "custom_headers": headers})
    create(both, UNDELIVERABLE, config={"url": URL, "custom_headers": {"Transfer-Encoding": "x"}})
    unsorted = Differs("Objects stored as text", "custom_headers", postern='{"B":"2","A":"1"}')
    create(both, unsorted, config={"url": URL, "custom_headers": {"B": "2", "A": "1"}})
    secret = Differs("Custom headers", "credentials.custom_headers", ABSENT)
    create(both, secret, credentials={"custom_headers": {"X-Key": "0123456789"}})
    create(both, id="hook", config={"url": URL, "custom_headers": {"X-A": "1"}})
    merged = Differs("Custom headers", "custom_headers", '{"X-B":"2"}', '{"X-A":"1","X-B":"2"}')
    both.patch(HOOK, {"config": {"custom_headers": {"X-B": "2"}}}, merged)
    both.patch(HOOK, {"config": {"custom_headers": None}})


def test_every_type_is_saved_masked_and_checked_for_its_fields(both):
    escaped = Differs("Descriptions of types", "target_url", Like("a b!"), Like("a%20b%21"))
    odd_names = {"aws_s3.bucket": [UNDELIVERABLE], "kafka.topic": [UNDELIVERABLE]}
    odd_names |= {"kafka.brokers": [UNDELIVERABLE]}
    odd_names |= {"gcp_pubsub.project_id": [escaped], "gcp_pubsub.topic": [escaped]}
    for kind, (config, credentials) in TYPES.items():
        path = f"{DESTINATIONS}/{both.pick(create_typed(both, kind), 'id')}"
        both.get(path)
        both.patch(path, {"credentials": dict.fromkeys([*credentials][1:], "changed value")})
        both.patch(path, {"config": None})
        create(both, *[MORE_DETAILS] * (kind == "kafka"), type=kind)
        for key in config:
            create_typed(both, kind, **{key: ""})
            create_typed(both, kind, *odd_names.get(f"{kind}.{key}", []), **{key: "a b!"})
        for key in credentials:
            create_typed(both, kind, credentials={key: ""})


def test_the_rules_of_each_type(both):
    welcome = other_status("Destinations that Outpost refuses", 422, 201)
    custom = other_status("Custom endpoints", 201, 422)
    for kind in ["rabbitmq", "kafka"]:
        for tls in ["true", "false", "on", True, "maybe"]:
            create_typed(both, kind, tls=tls)
    create_typed(both, "rabbitmq", welcome, tls="")
    create_typed(both, "kafka", brokers="127.0.0.1:9 , 127.0.0.1:10")
    create_typed(both, "kafka", sasl_mechanism="scram-sha-512", partition_key_template="data.id")
    create_typed(both, "kafka", welcome, sasl_mechanism="none")
    create_typed(both, "aws_s3", storage_class="glacier", key_template="join('/', [time.year])")
    create_typed(both, "aws_s3", storage_class="attic")
    create_typed(both, "aws_s3", MORE_DETAILS, key_template="data.[")
    create_typed(
        both, "aws_s3", other_status("Key templates", 201, 422), key_template="data.items[*].id"
    )
    create_typed(both, "aws_s3", welcome, region="us-gov-west-1")
    create_typed(both, "aws_s3", custom, endpoint=URL)
    create_typed(both, "aws_s3", credentials={"session": "session-token"})
    masked = Differs("Secrets in replies", "session", "session-token", "sess*********")
    create_typed(both, "aws_sqs", masked, credentials={"session": "session-token"})
    create_typed(both, "aws_sqs", custom, queue_url=URL)
    for key in ["{}", "text"]:
        create_typed(both, "gcp_pubsub", credentials={"service_account_json": key})
    external = {"service_account_json": '{"type":"external_account"}'}
    create_typed(both, "gcp_pubsub", other_status("Google keys", 201, 422), credentials=external)


def test_hookdeck_tokens(both, hookdeck):
    source, gone = hookdeck.new_source(), hookdeck.new_source()
    del hookdeck.sources[gone.id]
    for token in [source.token, "not base64", ""]:
        create(both, type="hookdeck", config={}, credentials={"token": token})
    create(both, MORE_DETAILS, type="hookdeck", config={}, credentials={"token": gone.token})


def by_key(schema):
    fields = ["config_fields", "credential_fields"]
    return schema | {part: {field["key"]: field for field in schema[part]} for part in fields}


@pytest.mark.outpost(DESTINATIONS_ALLOW_CUSTOM_ENDPOINTS="true")
def test_the_descriptions_of_the_types(both):
    def schemas(api):
        listed = api.get("/destination-types").expect(200)
        for schema in listed:
            assert api.get(f"/destination-types/{schema['type']}").expect(200) == schema
        return {schema["type"]: by_key(schema) for schema in listed}

    both.compare(
        "types",
        [schemas(side.server.api) for side in both.sides],
        Differs("Destination types", "^aws_eventbridge|^cloudflare_queues", ABSENT),
        Differs("Descriptions of types", "label|description|icon|instructions|cta"),
        Differs("Descriptions of types", "maxlength|pattern|session|endpoint", ABSENT),
        Differs("Custom headers", "credential_fields.custom_headers", ABSENT),
        Differs(
            "Destinations that Outpost refuses", r"region.pattern|^kafka.*\.(options|required)"
        ),
    )
    both.get("/destination-types/pigeon")
