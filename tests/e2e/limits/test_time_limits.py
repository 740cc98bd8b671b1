"""What takes too long is ended, and no sooner than the limit. Most run on a fast clock."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import IncompleteRead

import pytest
from support.jobs import publish_many
from support.postgres import postgres_url
from support.programs import start
from support.raw_http import RawConnection
from support.scrapes import Scrape
from support.shims import Disk, fast_clock
from support.tenant import Tenant
from support.tls_server import TlsServer
from support.waiting import wait_until

from limits.memory import KIB, MIB, cap_memory

pytestmark = pytest.mark.thorough

SPEED = 10


@pytest.fixture
def start_fast(unstarted_server):
    servers = []

    def start_one(server=unstarted_server, **settings):
        server.start(**fast_clock(SPEED), **settings)
        cap_memory(server)
        servers.append(server)
        return server

    yield start_one
    for server in servers:
        server.crash()  # A stop's own time limit would be too short.


@contextmanager
def lasting_at_least(seconds):
    """By the fast clock."""
    began = time.monotonic()
    yield
    assert (time.monotonic() - began) * SPEED >= seconds - 0.1


@pytest.mark.embedded
def test_a_handshake_gets_10_seconds(start_fast, tmp_path, certificate):
    server = start_fast(TlsServer(tmp_path, certificate))
    with lasting_at_least(10), closing(RawConnection(server)) as connection:
        connection.send(b"\x16\x03\x01")
        assert connection.socket.recv(1) == b""


@pytest.mark.embedded
def test_an_idle_client_gets_120_seconds(start_fast):
    server = start_fast()
    with lasting_at_least(120), closing(RawConnection(server)) as connection:
        connection.send(b"GET /livez HTTP/1.1\r\n\r\n")
        connection.response().expect(200)
        assert connection.socket.recv(1) == b""


@pytest.mark.embedded
def test_a_reply_must_be_read_within_60_seconds(start_fast, receiver):
    server = start_fast()
    tenant = Tenant(server.api, receiver)
    tenant.add_webhook().disable()
    publish_many(tenant, 15, data={"text": "x" * (MIB - KIB)})

    def read_after(seconds):
        with closing(server.api.connect()) as connection:
            authorization = {"Authorization": f"Bearer {server.api.token}"}
            connection.request("GET", "/api/v1/events", headers=authorization)
            response = connection.getresponse()
            time.sleep(seconds / SPEED)
            return response.read()

    assert len(read_after(20)) > 14 * MIB
    with pytest.raises(IncompleteRead):
        read_after(80)


@pytest.mark.embedded
def test_an_idle_connection_to_a_receiver_is_kept_for_90_seconds(start_fast, receiver):
    webhook = Tenant(start_fast().api, receiver).add_webhook()
    with lasting_at_least(90):
        connection = webhook.deliver().connection
        wait_until(lambda: connection.fileno() < 0, "the connection to be closed")


@pytest.mark.embedded
def test_an_export_is_tried_for_a_minute_with_10_seconds_for_each_try(start_fast):
    with socket.create_server(("127.0.0.1", 0)) as deaf, lasting_at_least(60):
        server = start_fast(
            OTEL_SERVICE_NAME="hooks",
            OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{deaf.getsockname()[1]}",
        )

        server.api.put("/tenants/audited").expect(201)

        def dropped():
            return Scrape(server.api).total("postern_otel_dropped_total", signal="logs")

        wait_until(dropped, "its log record to be given up")
        assert "10 s" in server.logged("cannot export telemetry")[0]["error"]


def with_credential_process(directory, endpoint, command):
    (directory / "config").write_text(f"[default]\ncredential_process = {command}\n")
    return {
        "AWS_CONFIG_FILE": directory / "config",
        "AWS_EC2_METADATA_DISABLED": "true",
        "PUBLISH_AWS_SQS_QUEUE": "events",
        "PUBLISH_AWS_SQS_REGION": "us-east-1",
        "PUBLISH_AWS_SQS_ENDPOINT": endpoint,
    }


@pytest.mark.embedded
def test_a_credential_process_gets_60_seconds(start_fast, tmp_path, dead_url):
    settings = with_credential_process(tmp_path, dead_url, "while echo; do /bin/sleep 1; done")
    with lasting_at_least(60):
        start_fast(**settings).process.wait_for("did not finish in time")


@pytest.mark.embedded
@pytest.mark.parametrize(("size", "outcome"), [(0, "refused"), (1, "no valid keys")])
def test_a_credential_process_may_print_64_kib(unstarted_server, tmp_path, dead_url, size, outcome):
    keys = '{"Version": 1, "AccessKeyId": "dummy", "SecretAccessKey": "dummy"}'
    (tmp_path / "keys").write_text(keys.rjust(64 * KIB + size))
    unstarted_server.start(**with_credential_process(tmp_path, dead_url, "/bin/cat keys"))
    unstarted_server.process.wait_for(outcome)


@pytest.fixture
def history_held_up(request, unstarted_server, stored, tmp_path):
    """Starts the server. Gives a context in which the events cannot be read."""
    if not stored.is_shared:
        disk = Disk(unstarted_server.data_dir, tmp_path)
        unstarted_server.start(**disk.settings)

        def stall():
            unstarted_server.restart()  # Which empties its caches.
            unstarted_server.api.get("/events/none").expect_error(404)  # Opens a connection.
            return disk.stalled(["read"], ["postern.db"])

        return stall

    @contextmanager
    def lock():
        table = f"postern_{unstarted_server.settings['DEPLOYMENT_ID']}.events"
        url = postgres_url(request.getfixturevalue("shared_postgres").port)
        statements = f"BEGIN; LOCK {table}; SELECT pg_sleep(20)"
        holder = start("psql", ["--no-psqlrc", "--command", statements, url], tmp_path)
        held = "pg_locks WHERE relation = 'events'::regclass AND mode = 'AccessExclusiveLock'"
        wait_until(lambda: stored.count(f"{held} AND granted"), "the lock")
        yield
        holder.wait()

    unstarted_server.start()
    return lock


@pytest.mark.parametrize(
    "path",
    [
        "/events?topic=another",
        "/metrics/events?measures=count"
        "&time[start]=2024-01-01T00:00:00Z&time[end]=2124-01-01T00:00:00Z",
    ],
    ids=["list", "metrics"],
)
def test_a_query_gets_10_seconds(unstarted_server, history_held_up, receiver, path):
    tenant = Tenant(unstarted_server.api, receiver)
    tenant.add_webhook().disable()
    for _ in range(3):
        publish_many(tenant, 1000)
    with ThreadPoolExecutor() as pool:
        with history_held_up():
            answer = pool.submit(tenant.api.get, path)
            time.sleep(13)
        answer.result().expect_error(400, naming="too broad")
