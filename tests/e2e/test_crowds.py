"""More clients than there is room for, and no file descriptors left."""

import resource
import socket
from contextlib import ExitStack, closing

import pytest
from support.server import Server
from support.tls_server import TlsServer
from support.waiting import PATIENCE_SECONDS

pytestmark = pytest.mark.embedded

CROWD = 2000
HALF_A_HELLO = b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03"
HALF_A_HEAD = b"POST /api/v1/publish HTTP/1.1\r\nHost: 127.0"


@pytest.fixture(params=["plain", "tls"])
def server(request, tmp_path, certificate):
    is_secure = request.param == "tls"
    with closing(TlsServer(tmp_path, certificate) if is_secure else Server(tmp_path)) as server:
        server.start()
        yield server


@pytest.fixture
def room_for_a_crowd():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < 4 * CROWD:
        pytest.skip("the limit on open files is too low")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS)


def test_thousands_of_silent_and_slow_clients_keep_nobody_out(server, tenant, room_for_a_crowd):
    is_secure, webhook = isinstance(server, TlsServer), tenant.add_webhook()
    with ExitStack() as crowd:
        for n in range(CROWD):
            if is_secure and n % 20 == 0:
                crowd.enter_context(server.connect()).sendall(HALF_A_HEAD)
            elif n % 2:
                crowd.enter_context(connect(server)).send(
                    HALF_A_HELLO if is_secure else HALF_A_HEAD
                )
            else:
                crowd.enter_context(connect(server))
        webhook.deliver()
        server.stop()


def test_with_no_descriptor_left_it_waits_and_spends_no_attempt(server, tenant):
    webhook, pid = tenant.add_webhook(), server.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    with closing(server.api.connect()) as earlier:

        def publish(**fields):
            event = tenant.event(**fields)
            return server.api.request("POST", "/publish", event, connection=earlier)

        publish(destination_id="none").expect(202)  # From now on the tenant is in memory.
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        with connect(server):
            server.process.wait_for("not accepting connections for now.*Too many open files")
            event = publish().expect(202)
            server.process.wait_for("postponed")
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    assert webhook.endpoint.wait().event_id == event["id"]
    assert [attempt["status"] for attempt in webhook.wait_for_attempts(1)] == ["success"]
