"""The HTTP that real clients and proxies speak, and the HTTP that they should not."""

import json
import re
from contextlib import ExitStack, closing

import pytest
from support.raw_http import RawConnection


@pytest.fixture
def connect(server):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(RawConnection(server)))


def read_to_end(connection):
    return b"".join(iter(lambda: connection.socket.recv(65536), b""))


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"nonsense\r\n\r\n", 400),
        (b"GET /healthz HTTP/1.1\r\nBad Name: x\r\n\r\n", 400),
        (b"POST /x HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
        (b"GET /healthz HTTP/1.1\r\nCookie: " + b"x" * 33_000 + b"\r\n\r\n", 431),
    ],
    ids=["request line", "header name", "two lengths", "large head"],
)
def test_a_request_that_is_not_http_gets_a_json_error(connect, sent, status):
    connection = connect()
    connection.send(sent)
    head, body = read_to_end(connection).split(b"\r\n\r\n")
    assert int(head.split()[1]) == json.loads(body)["status"] == status


def test_pipelined_requests_are_answered_in_order(connect):
    connection = connect()
    connection.send(
        b"HEAD /livez HTTP/1.1\r\n\r\n"
        b"POST /api/v1/publish HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}"
        b"GET /api/nowhere HTTP/1.0\r\n\r\n"
    )
    assert re.findall(rb"HTTP/1.1 (\d+)", read_to_end(connection)) == [b"200", b"401", b"404"]


def test_an_offer_of_http2_is_declined_and_a_client_that_asks_is_told_to_continue(connect, tenant):
    webhook, connection, body = tenant.add_webhook(), connect(), tenant.event_bytes(b"{}")
    connection.send_publish_head(
        "Connection: Upgrade",
        "Upgrade: h2c",
        "Expect: 100-continue",
        f"Content-Length: {len(body)}",
    )
    assert connection.socket.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    connection.send(body)
    assert connection.response().expect(202)["destination_ids"] == [webhook.id]


def test_bodies_that_were_promised_and_never_sent_hold_up_nobody(connect, tenant):
    stalled = [connect() for _ in range(100)]
    for connection in stalled:
        connection.send_publish_head("Content-Length: 1000000")
    tenant.publish(data={"text": "x" * 500_000})

    # Had that waited for them, they would have timed out by now.
    stalled[0].send(tenant.event_bytes(b"{}").ljust(1_000_000))
    stalled[0].response().expect(202)


def test_large_bodies_beyond_the_memory_budget_wait_their_turn(connect, tenant):
    body = tenant.event_bytes(b"{}").ljust(1_000_000)
    connections = [connect() for _ in range(50)]
    for connection in connections:
        connection.send_publish_head(f"Content-Length: {len(body)}")
        connection.send(body[:40_000])
    for connection in connections:
        connection.send(body[40_000:])
        connection.response().expect(202)
