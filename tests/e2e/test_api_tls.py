"""HTTPS on the server's own ports."""

import re
import shutil
import socket
import ssl
from contextlib import closing

import pytest
from support.client import Client
from support.peers import Certificate
from support.ports import ReservedPort
from support.server import API_KEY
from support.tls_server import TlsServer
from support.waiting import PATIENCE_SECONDS

pytestmark = pytest.mark.embedded


@pytest.fixture(scope="module")
def server(tmp_path_factory, certificate):
    with closing(TlsServer(tmp_path_factory.mktemp("tls"), certificate)) as server:
        server.start(MAX_EVENT_SIZE_BYTES=8 << 20)
        yield server


@pytest.fixture
def new_certificate(tmp_path_factory):
    return lambda *subject: Certificate(tmp_path_factory.mktemp("certificate"), *subject)


@pytest.fixture
def own(tmp_path, new_certificate):
    with closing(TlsServer(tmp_path, new_certificate())) as server:
        yield server


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


def presented(server):
    anything = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anything.check_hostname, anything.verify_mode = False, ssl.CERT_NONE
    with server.connect(trust=anything) as connection:
        return ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True))


def test_an_event_larger_than_any_buffer_goes_in_and_comes_out_whole(api, tenant):
    data = {"text": "".join(f"{n:07}" for n in range(1_000_000))}
    request = tenant.add_webhook().deliver(data=data)
    assert request.json == api.get(f"/events/{request.event_id}").expect(200)["data"] == data


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_pipelined_requests_are_answered_and_the_end_is_announced(server, certificate, version):
    trust = ssl.create_default_context(cafile=certificate.path)
    trust.maximum_version = version
    with server.connect(trust=trust) as connection:
        connection.suppress_ragged_eofs = False
        connection.sendall(b"GET /livez HTTP/1.1\r\n\r\n" * 1000)  # More than one record holds.
        connection.sendall(b"GET /api/v1/topics HTTP/1.0\r\n\r\n")
        statuses = re.findall(rb"HTTP/1.1 (\d+)", read_to_end(connection))
    assert statuses == [b"200"] * 1000 + [b"401"]


def test_a_client_is_told_to_continue_or_why_not(server, tenant):
    head = "POST /api/v1/publish HTTP/1.1\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n"
    body = tenant.event_bytes(b"{}")
    with server.connect() as connection:
        connection.sendall((head % (API_KEY, len(body)) + "Expect: 100-continue\r\n\r\n").encode())
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        assert connection.recv(1000).startswith(b"HTTP/1.1 202")
        connection.sendall((head % (API_KEY, 9 << 20) + "\r\n").encode() + bytes(1 << 20))
        assert read_to_end(connection).startswith(b"HTTP/1.1 413")


def test_plain_http_is_told_to_use_https(server):
    Client(server, API_KEY).get("/topics").expect_error(400, naming="https://")


def test_handshakes_that_stall_or_make_no_sense_hold_up_nobody(server, tenant):
    address = ("127.0.0.1", server.port)
    with socket.create_connection(address) as stalled:
        stalled.sendall(b"\x16\x03\x01\x02\x00\x01")
        with socket.create_connection(address, PATIENCE_SECONDS) as babbling:
            babbling.sendall(b"\xff" * 5)
            assert b"HTTP" not in read_to_end(babbling)
        tenant.add_webhook().deliver()


def test_portal_links_use_https(server, api, tenant):
    assert api.get(f"{tenant.path}/portal").expect(200)["redirect_url"].startswith(server.url)


def test_the_public_port_has_tls_too_and_a_stop_waits_for_no_handshake(own):
    own.start(PUBLIC_HOST="127.0.0.1", PUBLIC_PORT=0)
    (line,) = own.logged("also listening")
    own.api.put("/tenants/acme").expect(201)
    link = own.api.get("/tenants/acme/portal").expect(200)["redirect_url"]
    assert line["url"].startswith("https://")
    assert link.startswith(line["url"])
    with own.connect(int(line["url"].rpartition(":")[2])) as idle:
        idle.sendall(b"GET /livez HTTP/1.1\r\n\r\n")
        assert idle.recv(1000).startswith(b"HTTP/1.1 200")
        with socket.create_connection(("127.0.0.1", own.port)):
            own.stop()


def test_a_renewed_certificate_is_used_once_its_key_is_there_too(own, new_certificate):
    own.start()
    first, renewed = own.settings["API_TLS_CERT_FILE"].read_text(), new_certificate()
    with closing(own.api.connect()) as earlier:
        own.api.request("GET", "/topics", connection=earlier).expect(200)

        shutil.copyfile(renewed.path, own.settings["API_TLS_CERT_FILE"])
        assert presented(own) == first
        own.process.wait_for("keeping the earlier TLS certificate.*another certificate")
        renewed.key_path.rename(own.settings["API_TLS_KEY_FILE"])
        assert presented(own) == renewed.path.read_text()
        own.api.request("GET", "/topics", connection=earlier).expect(200)


def test_files_that_cannot_be_used_stop_start_up_with_the_cause(own, new_certificate, tmp_path):
    other = new_certificate()
    assert "another certificate" in own.refusal(API_TLS_KEY_FILE=other.key_path)
    assert "No such file" in own.refusal(API_TLS_CERT_FILE=tmp_path / "absent.pem")
    assert "must be PEM" in own.refusal(API_TLS_KEY_FILE=None)
    assert "without API_TLS_CERT_FILE" in own.refusal(API_TLS_CERT_FILE=None)


def test_commands_reach_their_own_server_whatever_its_certificate_names(own, new_certificate):
    named, both = new_certificate("DNS:hooks.example.com"), own.directory / "both.pem"
    both.write_text(named.path.read_text() + named.key_path.read_text())
    with closing(ReservedPort()) as port:
        own.start("--dev", API_PORT=port.number, API_TLS_CERT_FILE=both, API_TLS_KEY_FILE=None)
        own.process.wait_for("hello", "stdout")
        own.command("dead-letters", "list").expect_exit(0)
        replay = own.command("replay", "--tenant", "demo", "--dry-run").expect_exit(0)
        assert "would be replayed" in replay.stdout

        impostor = own.command("dead-letters", "list", API_TLS_CERT_FILE=new_certificate().path)
        assert "certificate was refused" in impostor.expect_refusal()
