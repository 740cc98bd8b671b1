"""`postern doctor`, on what one machine has. The brokers are in queues/."""

import os
import socket
from contextlib import closing

import pytest
from support.behaviours import answer
from support.doctor import Checkup
from support.load import at_once
from support.peers import Certificate
from support.ports import ReservedPort
from support.postern import BINARY
from support.process import Process
from support.server import AES_SECRET, API_KEY
from support.shims import Clock

pytestmark = pytest.mark.embedded

DAY = 24 * 3600


@pytest.fixture
def check(unstarted_server):
    return lambda **changes: Checkup(unstarted_server, **changes)


def snapshot(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def test_a_new_installation_passes_and_nothing_is_made(check, tmp_path):
    checkup = check(API_KEY=None, AES_ENCRYPTION_SECRET=None)
    checkup.expect("ok", "data folder", "will be made").expect("ok", "port", "is free")
    assert not checkup.lines("FAIL")
    assert list(tmp_path.iterdir()) == []


def test_every_wrong_setting_is_named(check):
    checkup = check(API_PORT="many", RETRY_SCHEDULE="soon")
    checkup.expect("FAIL", "settings", "API_PORT").expect("FAIL", "settings", "RETRY_SCHEDULE")


def test_the_secrets_are_tried_on_the_store_whether_or_not_it_is_in_use(unstarted_server, check):
    server = unstarted_server
    with closing(ReservedPort()) as port:
        server.start(API_PORT=port.number)
        check().expect("ok", "secrets", "opens").expect("ok", "port", "running Postern")
        server.stop()
    server.settings["API_PORT"] = 0
    before = snapshot(server.data_dir)
    check(AES_ENCRYPTION_SECRET="wrong").expect("FAIL", "store", "not AES_ENCRYPTION_SECRET")
    check(AES_ENCRYPTION_SECRET=None).expect("FAIL", "secrets", "needs its secret")
    changing = check(AES_ENCRYPTION_SECRET="new", AES_ENCRYPTION_SECRET_PREVIOUS=AES_SECRET)
    changing.expect("warn", "secrets", "postern rekey")
    assert snapshot(server.data_dir) == before


def test_a_folder_or_a_disk_that_will_not_do(check, tmp_path):
    (tmp_path / "file").touch()
    check(DATA_DIR=tmp_path / "file").expect("FAIL", "data folder", "Not a directory")
    check(DISK_ALERT_FREE_BYTES=1 << 50).expect("warn", "disk", "make room")
    check(DISK_MIN_FREE_BYTES=1 << 50).expect("FAIL", "disk", "too little")


def test_a_port_that_another_program_has_is_not_told_the_key(check):
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        heard = []

        def listen():
            with stranger.accept()[0] as connection:
                heard.append(connection.recv(4096))

        checkup, _ = at_once([lambda: check(API_PORT=stranger.getsockname()[1]), listen])
    checkup.expect("FAIL", "port", "already in use; change API_HOST and API_PORT")
    assert b"/livez" in heard[0]
    assert API_KEY.encode() not in heard[0]


def test_the_certificate_must_fit_its_key_and_be_in_date(check, certificate, tmp_path):
    files = {"API_TLS_CERT_FILE": certificate.path, "API_TLS_KEY_FILE": certificate.key_path}
    check(**files).expect("ok", "TLS", "expires at")
    other = {"API_TLS_KEY_FILE": Certificate(tmp_path).key_path}
    check(**files | other).expect("FAIL", "TLS", "another certificate")
    clock = Clock(tmp_path)
    for days, finding in [(-1, "FAIL"), (1.75, "warn"), (3, "FAIL")]:
        clock.set_off_by(int(days * DAY))
        check(**files | clock.settings).expect(finding, "TLS", "renew it|check the clock")


def test_an_http_sink_is_reached_and_sent_no_event(check, receiver, dead_url):
    endpoint = receiver.endpoint(answer(405))
    check(OPERATOR_EVENTS_HTTP_URL=receiver.origin + endpoint.path).expect("ok", "operator sink")
    assert [(request.method, request.body) for request in endpoint.requests] == [("OPTIONS", b"")]
    check(OPERATOR_EVENTS_HTTP_URL=dead_url).expect("FAIL", "operator sink", "refused")


def test_the_collector_is_sent_an_empty_export(check, receiver):
    endpoint = receiver.endpoint(answer(200), answer(401))
    otel = {
        "OTEL_SERVICE_NAME": "postern",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": receiver.origin + endpoint.path,
        "OTEL_METRICS_EXPORTER": "none",
        "OTEL_LOGS_EXPORTER": "none",
    }
    check(**otel).expect("ok", "OpenTelemetry", "traces")
    check(**otel).expect("FAIL", "OpenTelemetry", "401")
    assert [request.body for request in endpoint.requests] == [b"", b""]


def test_each_proxy_must_be_up_and_take_its_password(check, proxy, dead_url):
    proxy.start(password="right")
    checkup = check(
        DESTINATIONS_PROXY_URL=proxy.url("user:right@"),
        DESTINATIONS_WEBHOOK_PROXY_URL=proxy.url("user:hunter2@"),
        HTTPS_PROXY=dead_url,
    )
    assert [line.split()[0] for line in checkup.lines("ok", "proxy")] == ["DESTINATIONS_PROXY_URL"]
    checkup.expect("FAIL", "proxy", "credentials.*DESTINATIONS_WEBHOOK_PROXY_URL")
    checkup.expect("FAIL", "proxy", "cannot reach.*HTTPS_PROXY")
    assert "hunter2" not in checkup.text


def test_a_low_limit_on_open_files(tmp_path):
    command = ["prlimit", "--nofile=1024", BINARY, "doctor"]
    host = {"API_HOST": "127.0.0.1"}
    doctor = Process(command, tmp_path, {"PATH": os.environ["PATH"], "API_PORT": "0"} | host)
    assert doctor.wait() == 0, doctor.output
    doctor.wait_for(r"warn +open files .*1024.*LimitNOFILE")
