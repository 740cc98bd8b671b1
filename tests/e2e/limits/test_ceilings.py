"""What a server holds at once, and how far it counts."""

import os
import select
import socket
import threading
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from http.client import IncompleteRead
from pathlib import Path

import pytest
from support import http2
from support.behaviours import Gate, answer, flood
from support.jobs import publish_many
from support.postern import BINARY
from support.process import Process
from support.raw_http import RawConnection
from support.recount import DAY, SECOND, ask, now
from support.scrapes import Scrape, wait_for_metric
from support.shims import Disk, Resolver
from support.tenant import Tenant
from support.waiting import PATIENCE_SECONDS, assert_stays, wait_until

from limits.memory import KIB, MIB, cap_memory, growing_by_less_than

LARGE = {"text": "x" * (MIB - KIB)}
LONG_WAIT = 600
thorough = pytest.mark.thorough


def threads_of(server):
    return [path.read_text() for path in Path(f"/proc/{server.process.pid}/task").glob("*/comm")]


@pytest.mark.embedded
@pytest.mark.own_server(MAX_EVENT_SIZE_BYTES=0)
def test_no_setting_lets_in_an_event_over_256_mib(server):
    def first_answer(size):
        with closing(RawConnection(server)) as connection:
            connection.send_publish_head("Expect: 100-continue", f"Content-Length: {size}")
            return connection.socket.recv(12)

    assert first_answer(256 * MIB) == b"HTTP/1.1 100"
    assert first_answer(256 * MIB + 1) == b"HTTP/1.1 413"


@pytest.mark.embedded
def test_a_tenants_tokens_may_have_258_requests_in_hand(unstarted_server, receiver, tmp_path):
    disk = Disk(unstarted_server.data_dir, tmp_path)
    unstarted_server.start(**disk.settings)
    cap_memory(unstarted_server)
    tenant = Tenant(unstarted_server.api, receiver)
    own_api, count = tenant.own_api(), 2 + 256 + 1
    with ThreadPoolExecutor(count) as pool, disk.stalled():
        calls = [pool.submit(own_api.put, f"{tenant.path}/pause") for _ in range(count)]
        wait(calls, PATIENCE_SECONDS, FIRST_COMPLETED)
    assert sorted(call.result().status for call in calls) == [200] * 258 + [429]


@pytest.mark.embedded
def test_clients_get_three_eighths_of_the_open_files(unstarted_server):
    server = unstarted_server
    env = {name: str(value) for name, value in server.settings.items()}
    command = ["prlimit", "--nofile=400", BINARY, "serve"]
    process = Process(command, server.directory, env | {"PATH": os.environ["PATH"]})
    with ExitStack() as stack:
        stack.callback(process.kill)
        server.port = int(process.wait_for(r"http://127\.0\.0\.1:(\d+)")[1])
        *served, waiting = (stack.enter_context(closing(RawConnection(server))) for _ in range(151))
        for connection in [*served, waiting]:
            connection.send(b"GET /livez HTTP/1.1\r\n\r\n")
        for connection in served:
            connection.response().expect(200)
        process.wait_for("too many are open")
        with pytest.raises(BlockingIOError):
            os.read(waiting.socket.fileno(), 1)
        served[0].close()
        waiting.response().expect(200)


@thorough
def test_bodies_in_memory_come_to_32_mib(server, tenant):
    body, may_finish = tenant.event_bytes(b"{}").ljust(MIB), threading.Event()

    def publish(_):
        with closing(RawConnection(server)) as connection:
            connection.send_publish_head(f"Content-Length: {MIB}")
            connection.send(body[:-1])
            may_finish.wait()
            connection.send(body[-1:])
            return connection.response().status

    threading.Timer(3, may_finish.set).start()
    with growing_by_less_than(128 * MIB, server), ThreadPoolExecutor(300) as pool:
        assert set(pool.map(publish, range(300))) == {202}


@thorough
def test_a_page_ends_at_16_mib_and_a_token_may_leave_64_mib_unread(server, tenant):
    tenant.add_webhook().disable()
    for _ in range(3):
        publish_many(tenant, 12, data=LARGE)
    sizes = [len(page["models"]) for page in server.api.pages("/events", limit=1000)]
    assert sum(sizes) == 36 and 12 <= sizes[0] <= 17

    authorization = {"Authorization": f"Bearer {tenant.own_api().token}"}

    def is_whole(response):
        try:
            return bool(response.read())
        except (IncompleteRead, ConnectionResetError):
            return False

    def leave_unread(count):
        """Returns which of them could then be read."""
        with ExitStack() as stack:
            responses = []
            for _ in range(count):
                connection = stack.enter_context(closing(server.api.connect()))
                connection.request("GET", "/api/v1/events?limit=12", headers=authorization)
                responses.append(connection.getresponse())
            return list(map(is_whole, responses))

    assert all(leave_unread(5))
    outcomes = leave_unread(5 * threads_of(server).count("intake\n") + 1)
    assert not all(outcomes) and outcomes[-1]


@thorough
def test_a_metrics_reply_ends_at_64_mib(new_tenant):
    tenant = new_tenant("t" * 512)
    tenant.add_webhook().disable()
    tenant.publish(topic="x" * 512)
    start = now() // SECOND * SECOND - DAY // 2
    reply = ask(tenant.api, "events", start, start + DAY, "1s", ["tenant_id", "topic"])
    assert 64 * MIB < len(reply.body) < 65 * MIB
    assert reply.expect(200)["metadata"]["truncated"]


@thorough
def test_a_metrics_query_may_hold_64_mib_of_sums(tenant):
    for _ in range(20):
        tenant.add_webhook().pause()
    for batch in range(10):
        events = [tenant.event(topic=f"{batch}.{n:0500}") for n in range(1000)]
        tenant.api.post("/publish/batch", {"events": events}).expect(200)
    span = (now() - DAY, now() + DAY)
    assert len(ask(tenant.api, "events", *span, None, ["topic"]).expect(200)["data"]) == 10_000
    refusal = ask(tenant.api, "events", *span, None, ["topic", "destination_id"])
    refusal.expect_error(400, naming="too broad")


@thorough
@pytest.mark.embedded
@pytest.mark.own_server(RETRY_SCHEDULE=3600)
def test_the_backlog_is_counted_up_to_5_million(server, stored, tenant):
    webhook = tenant.add_webhook(500)
    webhook.deliver()
    server.stop()
    stored.sql(
        "WITH RECURSIVE more (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM more WHERE n < 5000000)"
        " INSERT INTO waiting (lane, due, event, attempts, manual_retries)"
        " SELECT lane, due, event + n, 1, 0 FROM (SELECT * FROM waiting LIMIT 1), more"
    )
    server.start()
    cap_memory(server)
    backlog = server.api.get("/system/backlog").expect(200)
    assert (backlog["size"], backlog["truncated"]) == (5_000_000, True)
    (worst,) = server.api.get("/system/destinations").expect(200)["failing"]["worst"]
    for counted in [worst, webhook.health()]:
        assert (counted["backlog"], counted["backlog_truncated"]) == (100_000, True)


@pytest.mark.cluster
def test_a_thousand_other_nodes_are_listed(api, stored):
    wait_until(lambda: stored.count("nodes"), "its own report")
    stored.sql(
        "INSERT INTO nodes SELECT n, n, description, now() FROM nodes, generate_series(1, 1001) n"
    )
    assert len(api.get("/system/nodes").expect(200)["nodes"]) in (1000, 1001)  # With itself.


@thorough
@pytest.mark.own_server(DESTINATIONS_WEBHOOK_MAX_RESPONSE_BODY_BYTES=0)
def test_no_setting_keeps_an_answer_over_64_mib(tenant):
    attempt = tenant.add_webhook(flood).attempt_once()
    assert attempt["status"] == "success" and str(64 * MIB) in attempt["response_data"]["body"]


@thorough
def test_payloads_in_memory_come_to_96_mib(server, new_tenant):
    gate, tenants = Gate(), [new_tenant() for _ in range(40)]
    webhooks = [tenant.add_webhook(200, gate) for tenant in tenants]
    for webhook in webhooks:
        webhook.attempt_once()  # A destination that has answered may have the most.
    with growing_by_less_than(256 * MIB, server):  # Of 800 MiB that are waiting.
        for tenant in tenants * 20:
            tenant.publish(data=LARGE)
        gate.open()
        for webhook in webhooks:
            webhook.endpoint.wait(21, timeout=LONG_WAIT)


@thorough
def test_cached_tenants_come_to_48_mib(server, new_tenant):
    topics = [f"{n:0500}" for n in range(2000)]
    with growing_by_less_than(150 * MIB, server):
        tenants = [new_tenant() for _ in range(250)]
        for tenant in tenants:
            tenant.try_webhook(topics=topics).expect(201)
            assert tenant.publish()["unmatched_reason"] == "topic_not_subscribed"
        assert tenants[0].publish(topic=topics[0])["destination_ids"]


@thorough
def test_an_http2_connection_carries_256_requests(tenant, tls_peer):
    rounds = []

    def answer_in_rounds(connection):
        """Each doubles the destination's window."""
        peer = http2.Http2(connection, {http2.MAX_CONCURRENT_STREAMS: 1000})
        while streams := [peer.next_request()]:
            while connection.pending() or select.select([connection], [], [], 0.2)[0]:
                streams.append(peer.next_request())
            rounds.append(len(streams))
            for stream in streams:
                peer.answer(stream)

    peer = tls_peer(answer_in_rounds, protocols=["h2"])
    webhook = tenant.add_webhook(origin=peer.origin)
    webhook.pause()
    for _ in range(3):
        publish_many(tenant, 1000)
    webhook.resume()
    wait_until(lambda: sum(rounds) == 3000, "every request", LONG_WAIT)
    assert max(rounds) == 256 and len(peer.connections) > 1


@pytest.mark.embedded
def test_sixteen_of_a_hosts_addresses_are_tried(unstarted_server, receiver, tmp_path):
    server, port = unstarted_server, receiver.port
    server.start(
        **Resolver(tmp_path).settings, DESTINATIONS_PRIVATE_ADDRESS_ALLOWLIST="127.0.0.0/8"
    )
    tenant = Tenant(server.api, receiver)
    with ExitStack() as refusing:
        for host in range(2, 18):
            refusing.enter_context(socket.socket()).bind((f"127.0.0.{host}", port))
        webhooks = [tenant.add_webhook(origin=f"http://{n}.many.test:{port}") for n in (16, 17)]
        assert [hook.attempt_once()["code"] for hook in webhooks] == ["200", "connection_refused"]


@thorough
@pytest.mark.embedded
def test_4096_names_are_looked_up_at_once_and_the_rest_spend_no_attempt(
    unstarted_server, receiver, stored, tmp_path
):
    server, resolver, hosts = unstarted_server, Resolver(tmp_path), 4100
    server.start(
        **resolver.settings,
        DESTINATIONS_BLOCK_PRIVATE_ADDRESSES="false",
        DELIVERY_TIMEOUT_SECONDS=1,
    )
    tenants = [Tenant(server.api, receiver) for _ in range(hosts // 20)]
    for number, tenant in enumerate(tenants * 20):
        tenant.add_webhook(origin=f"http://h{number}.hanging.test:{receiver.port}")
    with resolver.hanging():
        for tenant in tenants:
            tenant.publish(eligible_for_retry=False)
        wait_until(lambda: stored.count("attempts") >= 4096, "the lookups", LONG_WAIT)
        assert_stays(lambda: stored.count("attempts"), 4096, seconds=3)
    wait_until(lambda: stored.count("attempts") == hosts, "the rest", LONG_WAIT)
    server.crash()  # A sanitizer's last look at so many threads would outlast a stop.


@pytest.mark.embedded
def test_log_records_past_their_queue_are_dropped_and_counted(unstarted_server, receiver):
    server = unstarted_server
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        server.start(
            OTEL_SERVICE_NAME="hooks",
            OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{deaf.getsockname()[1]}",
            OTEL_EXPORTER_OTLP_TIMEOUT=3_600_000,
            OTEL_BLRP_MAX_QUEUE_SIZE=5,
        )
        for _ in range(20):
            Tenant(server.api, receiver)
        assert Scrape(server.api).total("postern_otel_dropped_total", signal="logs") >= 20 - 2 * 5


@pytest.mark.embedded
def test_a_collectors_answer_is_read_up_to_64_kib(unstarted_server, receiver):
    """Each rejects a record, which can be known only by reading it."""

    def rejection(size):
        return answer(200, b"\x0a\x02\x08\x01".ljust(size, b"\0"))

    collector = receiver.endpoint(rejection(64 * KIB), rejection(64 * KIB + 1))
    server = unstarted_server
    server.start(
        OTEL_SERVICE_NAME="hooks",
        OTEL_EXPORTER_OTLP_PROTOCOL="http/protobuf",
        OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=collector.url,
        OTEL_TRACES_EXPORTER="none",
        OTEL_METRICS_EXPORTER="none",
        OTEL_BLRP_SCHEDULE_DELAY=1,
    )
    for outcome in ["dropped", "exported"]:
        Tenant(server.api, receiver)
        wait_for_metric(server.api, f"postern_otel_{outcome}_total", 1, signal="logs")
