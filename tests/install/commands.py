"""Running tools, and the main job."""

import os
import re
import signal
import subprocess
from types import SimpleNamespace

from support.client import Client
from support.process import Process
from support.tenant import Tenant

SETTINGS = {
    "PATH": os.environ["PATH"],
    "API_HOST": "127.0.0.1",
    "API_PORT": "0",
    "DESTINATIONS_PRIVATE_ADDRESS_ALLOWLIST": "127.0.0.1",
}


def run(*command):
    """Returns all that it printed, once it has succeeded."""
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=3600
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def deliver_an_event(command, cwd, receiver, read_secrets, **account):
    """Starts a server, checks that it delivers and serves the portal, and stops it."""
    server = Process(command, cwd, SETTINGS, **account)
    try:
        port = int(server.wait_for(r'"msg":"listening".*?:(\d+)"')[1])
        with open(f"/proc/{server.pid}/status") as status:
            assert not re.search(r"Uid:\s+0\b", status.read())
        key = re.search(r"API_KEY=(\w+)", read_secrets())[1]
        api = Client(SimpleNamespace(port=port), key)
        assert Tenant(api, receiver).add_webhook().deliver(data={"n": 7}).json == {"n": 7}
        assert b"<script" in api.at_root().get("/").body
        server.signal(signal.SIGTERM)
        assert server.wait() == 0, server.output
    finally:
        server.kill()
