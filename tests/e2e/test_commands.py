"""The command line: help, `serve --dev` and `listen`."""

import json
import os
import re
import shutil
from contextlib import closing

import pytest
from support.client import ids
from support.ports import accepts_connections
from support.postern import BINARY, Postern
from support.process import Process
from support.server import BASE_SETTINGS
from support.tenant import Tenant
from support.waiting import wait_until

SECRET = "whsec_" + "c2VjcmV0" * 4


def test_help_names_the_commands_and_the_settings(tmp_path):
    text = Postern("--help", cwd=tmp_path).expect_exit(0).stdout
    text += Postern("serve", "--help", cwd=tmp_path).expect_exit(0).stdout
    assert [w for w in ["serve", "listen", "config", "RETRY_SCHEDULE"] if w not in text] == []
    assert list(tmp_path.iterdir()) == []


def test_the_version_is_the_one_in_the_user_agent(tmp_path, tenant):
    version = tenant.add_webhook().deliver().headers["user-agent"].removeprefix("Postern/")
    assert version in Postern("--version", cwd=tmp_path).expect_exit(0).stdout.split()


@pytest.mark.parametrize("arguments", [["frobnicate"], ["serve", "--frobnicate"]])
def test_an_unknown_command_or_flag_is_refused_by_name(unstarted_server, arguments):
    assert "frobnicate" in unstarted_server.command(*arguments).expect_refusal()


@pytest.mark.parametrize(("redirection", "status"), [("> /dev/full", 1), ("| true", 0)])
def test_output_that_is_lost_is_a_failure_unless_its_reader_left(tmp_path, redirection, status):
    shell = Process(
        ["bash", "-o", "pipefail", "-c", f'"$0" manual {redirection}', BINARY], tmp_path
    )
    assert shell.wait() == status
    assert ("cannot write" in shell.stderr) == bool(status)


def start_dev(server):
    """Returns a client with the key that it printed."""
    server.start("--dev", **dict.fromkeys(BASE_SETTINGS) | {"API_PORT": 0})
    return server.api.using(server.process.wait_for(r"Bearer ([\w-]+)", "stdout")[1])


@pytest.mark.embedded
def test_dev_mode_needs_no_settings_and_really_delivers_its_sample(unstarted_server, receiver):
    server = unstarted_server
    api = start_dev(server)
    assert server.url in server.process.stdout
    assert not accepts_connections(server.port, "127.0.0.3")
    api.using(None).get("/topics").expect_error(401)

    attempt = wait_until(lambda: api.models("/attempts"), "the sample's attempt")[0]
    assert attempt["status"] == "success"
    server.process.wait_for(attempt["event_id"], "stdout")
    assert Tenant(api, receiver).add_webhook().attempt_once()["status"] == "success"


@pytest.mark.embedded
def test_dev_mode_keeps_its_key_and_data_and_delivers_again(unstarted_server):
    server = unstarted_server
    api = start_dev(server)
    (first,) = wait_until(lambda: api.models("/attempts"), "the sample's attempt")
    server.stop()
    assert start_dev(server).token == api.token
    assert first["event_id"] in ids(api.models("/events"))
    event = {"tenant_id": first["tenant_id"], "data": {"from": "the second run"}}
    assert len(api.post("/publish", event).expect(202)["destination_ids"]) == 1
    server.process.wait_for("the second run", "stdout")


@pytest.mark.embedded
@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_curl_line_that_dev_mode_prints_works(unstarted_server):
    server = unstarted_server
    start_dev(server)
    line = server.process.wait_for(r"curl (?:.*\\\n)*.*[^\\\n]\n", "stdout")[0]
    curl = Process(["sh", "-c", line], server.directory, {"PATH": os.environ["PATH"]})
    assert curl.wait() == 0
    server.process.wait_for(json.loads(curl.stdout)["id"], "stdout")


@pytest.mark.parametrize(
    "mode",
    [
        "default",
        pytest.param(
            "standard", marks=pytest.mark.own_server(DESTINATIONS_WEBHOOK_MODE="standard")
        ),
    ],
)
def test_listen_prints_each_webhook_and_checks_its_signature(tmp_path, tenant, mode):
    with closing(Postern("listen", "--port", "0", "--secret", SECRET, cwd=tmp_path)) as listener:
        url = listener.wait_for(r"http://127\.0\.0\.1:\d+")[0]
        genuine = tenant.add_webhook(url=url, credentials={"secret": SECRET})
        assert genuine.attempt_once(id="event_1", data={"says": "hello"})["status"] == "success"
        for pattern in ["event_1", "hello", r"\bvalid\b"]:
            listener.wait_for(pattern, "stdout")
        assert not re.search("(?i)invalid|not valid", listener.stdout)

        assert tenant.add_webhook(url=url).attempt_once()["code"] == "401"
        listener.wait_for("(?i)invalid|not valid", "stdout")
