"""Traces, metrics and logs over OTLP. Every server here is given a collector of the test's own."""

import base64
import json
import socket
from contextlib import ExitStack, closing

import grpc
import pytest
from google.protobuf import json_format
from google.rpc import error_details_pb2, status_pb2
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.metrics.v1 import metrics_pb2
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from support.behaviours import answer
from support.collector import REQUESTS, Export, Exports, GrpcCollector, HttpCollector, attributes
from support.intake import Intake
from support.scrapes import Scrape, wait_for_metric
from support.server import API_KEY
from support.tenant import TOPIC, Tenant
from support.waiting import wait_until

TRACE_ID, PARENT_ID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
TRACEPARENT = f"00-{TRACE_ID}-{PARENT_ID}-01"
RECEIVE, START, DELIVER = (f"EventTracer.{n}" for n in ("Receive", "StartDelivery", "Deliver"))
PUBLISH = "POST /api/v1/publish"


@pytest.fixture
def new_collector():
    with ExitStack() as collectors:
        yield lambda kind, *args: collectors.enter_context(closing(kind(*args)))


@pytest.fixture(params=[GrpcCollector, HttpCollector])
def collector(request, new_collector):
    return new_collector(request.param)


@pytest.fixture
def http_collector(new_collector):
    return new_collector(HttpCollector)


def settings_for(url, protocol=None, **changes):
    return {
        "OTEL_SERVICE_NAME": "hooks",
        "OTEL_EXPORTER_OTLP_ENDPOINT": url,
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "OTEL_BSP_SCHEDULE_DELAY": 10,
        "OTEL_BLRP_SCHEDULE_DELAY": 10,
        "OTEL_METRIC_EXPORT_INTERVAL": 50,
    } | changes


@pytest.fixture
def server(unstarted_server):
    return unstarted_server


@pytest.fixture
def start(server, receiver):
    """Starts the server, and returns a tenant."""

    def start(collector, **changes):
        server.start(**settings_for(collector.url, collector.protocol, **changes))
        return Tenant(server.api, receiver)

    return start


def publish_traced(tenant, traceparent=TRACEPARENT, **fields):
    headers = {"traceparent": traceparent}
    return tenant.api.request("POST", "/publish", tenant.event(**fields), headers).expect(202)


def points(metric):
    return getattr(metric, metric.WhichOneof("data")).data_points


def values(metric):
    return [(attributes(point), point.as_int) for point in points(metric)]


def wait_for_fresh_reading(collector):
    """One that was taken after this call: the next to arrive may be on its way already."""
    seen = len(collector.of("metrics"))
    wait_until(lambda: len(collector.of("metrics")) >= seen + 2, "two more exports")
    return collector.readings()[-1]


def check_trace(exports, event, webhook):
    (call,), (receipt,), (queued,), (attempt,) = (
        exports.wait_for_spans(name, 1) for name in (PUBLISH, RECEIVE, START, DELIVER)
    )
    chain = [call, receipt, queued, attempt]
    assert {span.trace_id.hex() for span in chain} == {TRACE_ID}
    parents = [bytes.fromhex(PARENT_ID), *(span.span_id for span in chain[:-1])]
    assert [span.parent_span_id for span in chain] == parents
    assert all(10**18 < span.start_time_unix_nano <= span.end_time_unix_nano for span in chain)
    assert (call.kind, attempt.kind) == (Span.SPAN_KIND_SERVER, Span.SPAN_KIND_CLIENT)
    assert attributes(call)["http.response.status_code"] == 202
    assert attributes(queued)["destination_id"] == webhook.id
    wanted = {"event_id": event["id"], "destination_id": webhook.id, "attempt_number": 1}
    assert wanted.items() <= attributes(attempt).items()


def test_all_three_signals_arrive_under_outposts_names(collector, start):
    tenant = start(
        collector,
        OTEL_EXPORTER_OTLP_HEADERS="X-Key=a%20b%2Cc, other = d=,",
        OTEL_RESOURCE_ATTRIBUTES="team=caf%C3%A9,service.name=overruled",
    )
    webhook = tenant.add_webhook(answer(200, b"words of the receiver"))
    event = publish_traced(tenant, data={"card": "words of the payload"})
    check_trace(collector, event, webhook)
    assert not [name for name in webhook.endpoint.wait().headers if "trace" in name]

    metrics = wait_for_fresh_reading(collector)
    assert values(metrics["outpost.delivered_events"]) == [
        ({"type": "webhook", "status": "success"}, 1)
    ]
    for name in ("outpost.published_events", "outpost.eligible_events"):
        assert values(metrics[name]) == [({"topic": TOPIC}, 1)]
        assert metrics[name].sum.is_monotonic
    assert values(metrics["outpost.delivery_connections"]) == [
        ({"type": "webhook", "reused": False}, 1)
    ]
    route = {"method": "PUT", "path": "/api/v1/tenants/:tenant_id"}
    assert (route, 1) in values(metrics["outpost.api_calls"])
    assert route in [attributes(point) for point in points(metrics["outpost.api_response_latency"])]
    latency = metrics["outpost.delivery_latency"]
    (point,) = points(latency)
    assert (latency.unit, point.count, sum(point.bucket_counts)) == ("ms", 1, 1)
    bounds, bucket = [0, *point.explicit_bounds], list(point.bucket_counts).index(1)
    assert len(bounds) == len(point.bucket_counts) and {5, 7500} <= set(bounds)
    assert bounds[bucket] < point.sum <= bounds[bucket + 1]
    assert metrics["postern.attempt_duration"].unit == "s"
    assert points(metrics["process.cpu"])[0].as_double > 0

    wait_until(lambda: len(collector.logs()) >= 2, "the audit records")
    created, added = collector.logs()
    assert [log.body.string_value for log in (created, added)] == [
        "tenant created",
        "destination created",
    ]
    assert attributes(added)["destination_id"] == webhook.id
    assert {"code.function.name", "code.file.path", "code.line.number"} <= set(attributes(added))
    assert created.span_id == collector.spans("PUT /api/v1/tenants/:tenant_id")[0].span_id

    resource = attributes(collector.of("logs")[0].message.resource_logs[0].resource)
    assert (resource["service.name"], resource["team"]) == ("hooks", "café")
    for export in collector.exports:
        assert (export.headers["x-key"], export.headers["other"]) == ("a b,c", "d=")
        for private in (b"words of the", webhook.secret.encode(), API_KEY.encode()):
            assert private not in export.raw


@pytest.mark.core
def test_retries_stay_in_the_trace_across_a_restart(http_collector, start, server):
    tenant = start(http_collector, RETRY_SCHEDULE=1, OTEL_METRICS_EXPORTER="none")
    webhook = tenant.add_webhook(500, 200)
    webhook.pause()  # So that even the first attempt is read back from the store.
    publish_traced(tenant)
    (queued,) = http_collector.wait_for_spans(START, 1)
    server.restart()
    webhook.resume()

    first, second = http_collector.wait_for_spans(DELIVER, 2)
    assert first.trace_id.hex() == second.trace_id.hex() == TRACE_ID
    assert first.parent_span_id == second.parent_span_id == queued.span_id
    assert (first.status.code, attributes(first)["code"]) == (Status.STATUS_CODE_ERROR, "500")
    assert (second.status.code, attributes(second)["attempt_number"]) == (0, 2)


def test_a_queue_message_brings_its_trace(new_pubsub_queue, http_collector, server, receiver):
    settings = settings_for(http_collector.url, http_collector.protocol)
    intake = Intake(server, new_pubsub_queue(), receiver, **settings)
    intake.queue.send(intake.body(), attributes={"traceparent": TRACEPARENT})
    (attempt,) = http_collector.wait_for_spans(DELIVER, 1)
    (receipt,) = http_collector.spans(RECEIVE)
    assert (attempt.trace_id.hex(), receipt.parent_span_id.hex()) == (TRACE_ID, PARENT_ID)


def test_the_sampler_follows_the_publisher_but_never_a_tenant(http_collector, start, server):
    tenant = start(http_collector, OTEL_TRACES_SAMPLER="parentbased_always_off")
    webhook = tenant.add_webhook()
    tenant.own_api().request("GET", tenant.path, headers={"traceparent": TRACEPARENT}).expect(200)
    for unkept in (f"00-{TRACE_ID}-{PARENT_ID}-00", "nonsense"):
        publish_traced(tenant, unkept)
    webhook.wait_for_attempts(2)
    check_trace(http_collector, publish_traced(tenant), webhook)
    server.stop()
    assert len(http_collector.spans()) == 4


def test_full_batches_leave_at_once_and_the_rest_at_shutdown(http_collector, start, server):
    collector = http_collector
    never = dict.fromkeys(
        ["OTEL_BSP_SCHEDULE_DELAY", "OTEL_BLRP_SCHEDULE_DELAY", "OTEL_METRIC_EXPORT_INTERVAL"],
        3_600_000,
    )
    tenant = start(collector, OTEL_BSP_MAX_EXPORT_BATCH_SIZE=50, **never)
    tenant.api.post("/publish/batch", {"events": [tenant.event()] * 120}).expect(200)
    collector.wait_for_spans(RECEIVE, 99)
    assert (len(collector.spans()), collector.logs(), collector.readings()) == (100, [], [])
    server.stop()
    assert len(collector.wait_for_spans(RECEIVE, 120)) == 120
    wait_until(lambda: collector.logs() and collector.readings(), "the other signals")


def test_deltas_add_up(http_collector, start):
    tenant = start(http_collector, OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE="Delta")

    def counts():
        return [reading["postern.events_accepted"] for reading in http_collector.readings()]

    for _ in range(2):
        tenant.publish()
        wait_for_fresh_reading(http_collector)
    assert counts()[0].sum.aggregation_temporality == metrics_pb2.AGGREGATION_TEMPORALITY_DELTA
    deltas = [points(metric)[0] for metric in counts()]
    assert sum(point.as_int for point in deltas) == 2
    assert deltas[1].start_time_unix_nano == deltas[0].time_unix_nano


def aborting(code, retry_delay_ms=None):
    def abort(context):
        if retry_delay_ms:
            info, status = error_details_pb2.RetryInfo(), status_pb2.Status(code=code.value[0])
            info.retry_delay.FromMilliseconds(retry_delay_ms)
            status.details.add().Pack(info)
            context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
        context.abort(code, "not now")

    return abort


def test_only_what_may_pass_is_tried_again_and_losses_are_counted(collector, start, server):
    partial = ExportTraceServiceResponse(partial_success={"rejected_spans": 1}).SerializeToString()
    if collector.protocol == "grpc":
        codes = grpc.StatusCode
        passing = [aborting(codes.UNAVAILABLE), aborting(codes.RESOURCE_EXHAUSTED, 10)]
        final = [aborting(codes.RESOURCE_EXHAUSTED), aborting(codes.INTERNAL), lambda _: partial]
    else:
        passing, final = [(503, b""), (429, b"")], [(400, b""), (500, b""), (200, partial)]
    collector.answers += passing
    tenant = start(collector, OTEL_EXPORTER_OTLP_COMPRESSION="gzip")
    wait_for_metric(server.api, "postern_otel_exported_total", 1, signal="traces")
    assert not collector.answers

    for dropped, refusal in enumerate(final, 1):
        collector.answers.append(refusal)
        tenant.read()
        scrape = wait_for_metric(server.api, "postern_otel_dropped_total", dropped, signal="traces")
    assert scrape.total("postern_otel_exported_total", signal="traces") == 1
    assert server.logged("cannot export telemetry")[0]["signal"] == "traces"


@pytest.mark.parametrize(("protocol", "is_hanging"), [("grpc", True), ("http", False)])
def test_a_lost_collector_holds_up_nothing(server, receiver, dead_url, protocol, is_hanging):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}" if is_hanging else dead_url
        limits = {"OTEL_EXPORTER_OTLP_TIMEOUT": 3_600_000, "OTEL_BSP_MAX_QUEUE_SIZE": 20}
        server.start(**settings_for(url, protocol, **limits))
        tenant = Tenant(server.api, receiver)
        webhook = tenant.add_webhook()
        tenant.api.post("/publish/batch", {"events": [tenant.event()] * 100}).expect(200)
        webhook.wait_for_attempts(100)
        scrape = Scrape(server.api)
        assert scrape.total("postern_otel_dropped_total", signal="traces") >= 300 - 2 * 21
        assert scrape.total("postern_otel_exported_total") == 0
        server.stop()


def test_grpc_over_mutual_tls(new_collector, certificate, start, server):
    collector = new_collector(GrpcCollector, certificate)
    start(collector)
    wait_until(lambda: server.logged("cannot export telemetry"), "the refusal")
    assert "certificate" in server.logged("cannot export telemetry")[0]["error"]
    server.restart(
        OTEL_EXPORTER_OTLP_ENDPOINT=collector.url.removeprefix("https://"),
        OTEL_EXPORTER_OTLP_PROTOCOL=None,
        OTEL_EXPORTER_OTLP_CERTIFICATE=certificate.path,
        OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE=certificate.path,
        OTEL_EXPORTER_OTLP_CLIENT_KEY=certificate.key_path,
    )
    wait_until(collector.readings, "metrics")


def test_an_endpoint_for_one_signal_turns_the_others_off(http_collector, start, server):
    own = f"{http_collector.url}/as/given/logs"
    # Should the rule fail, the others would print, and not look for a collector on localhost.
    start(
        http_collector,
        OTEL_EXPORTER_OTLP_ENDPOINT=None,
        OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=own,
        OTEL_EXPORTER="console",
        OTEL_LOGS_EXPORTER="otlp",
    )
    wait_until(http_collector.logs, "the audit record")
    assert server.stop().stdout == ""
    assert [export.path for export in http_collector.exports] == ["/as/given/logs"]


def with_ids_in_base64(node):
    """Where OTLP's JSON differs from protobuf's own."""
    for key in {"traceId", "spanId", "parentSpanId"} & set(node):
        node[key] = base64.b64encode(bytes.fromhex(node[key])).decode()
    return node


def test_the_console_gets_otlp_json(server, receiver, dead_url):
    server.start(**settings_for(dead_url, OTEL_EXPORTER="stdout"))
    tenant = Tenant(server.api, receiver)
    webhook = tenant.add_webhook()
    event = publish_traced(tenant)
    webhook.wait_for_attempts(1)
    server.process.wait_for(r"(?s)^(?=.*Tracer\.Deliver)(?=.*delivered_events)(?=.*resourceLogs)")

    printed = Exports()
    signals = {"resourceSpans": "traces", "resourceMetrics": "metrics", "resourceLogs": "logs"}
    for line in server.stop().stdout.splitlines():
        document = json.loads(line, object_hook=with_ids_in_base64)
        signal = signals[next(iter(document))]
        message = json_format.ParseDict(document, REQUESTS[signal]())
        printed.exports.append(Export(signal, "", {}, message, b""))
    check_trace(printed, event, webhook)
    assert points(printed.readings()[-1]["outpost.delivery_latency"])[0].count == 1
    assert printed.logs()[0].body.string_value == "tenant created"


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("OTEL_PROTOCOL", "http/json", "must be grpc"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "ftp://127.0.0.1", "must be an http or https URL"),
        ("OTEL_EXPORTER_OTLP_LOGS_HEADERS", "Bearer hunter2", "name=value"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "key=hunter2%0D%0A", "a header may not"),
        ("OTEL_EXPORTER_OTLP_CERTIFICATE", "absent.pem", "absent.pem"),
        ("OTEL_TRACES_SAMPLER_ARG", "50%", "from 0 to 1"),
    ],
)
def test_a_wrong_setting_stops_start_up(server, dead_url, name, value, complaint):
    settings = settings_for(dead_url, OTEL_TRACES_SAMPLER="traceidratio") | {name: value}
    refusal = server.refusal(**settings)
    assert name in refusal and complaint in refusal and "hunter2" not in refusal


def test_what_the_server_does_by_itself_is_audited_too(http_collector, start, receiver):
    sink = receiver.endpoint()
    tenant = start(
        http_collector,
        OPERATOR_EVENTS_TOPICS="alert.destination.disabled",
        OPERATOR_EVENTS_HTTP_URL=sink.url,
    )
    webhook = tenant.add_webhook(410)
    tenant.publish()
    wait_until(lambda: len(http_collector.logs()) >= 4, "the audit records")
    records = {log.body.string_value: attributes(log) for log in http_collector.logs()}
    assert records["destination disabled"]["destination_id"] == webhook.id
    assert records["opevent delivered"]["opevent_id"] == sink.wait().json["id"]
