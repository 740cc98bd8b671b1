"""A real Outpost, for the tests marked `outpost`. OUTPOST is the path of its `outpost` program."""

import os
import secrets
import signal
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

from support.client import Client
from support.ports import ReservedPort, accepts_connections
from support.postgres import Postgres, postgres_url
from support.process import Process
from support.redis import Redis
from support.server import AES_SECRET
from support.tenant import unique
from support.waiting import wait_until

PROGRAM = Path(os.environ["OUTPOST"]).resolve() if os.environ.get("OUTPOST") else None

BASE_SETTINGS = {
    "AES_ENCRYPTION_SECRET": AES_SECRET,
    "LOG_LEVEL": "warn",
    "RETRY_SCHEDULE": "1,1",
    "DELIVERY_TIMEOUT_SECONDS": 120,
    "DELIVERY_MAX_CONCURRENCY": 16,
    "LOG_MAX_CONCURRENCY": 16,
    # An attempt shows in its log at once, and not ten seconds later.
    "LOG_BATCH_THRESHOLD_SECONDS": 0,
}
# No test can change these: it must call nobody but the test's own servers.
SILENCE = {"DISABLE_TELEMETRY": "true", "AWS_EC2_METADATA_DISABLED": "true"}


class OutpostClient(Client):
    talks_to_postern = False


class Outpost:
    """Used like a Server. Its `postgres` and `redis` are its own, as are its RabbitMQ queues."""

    def __init__(self, directory, rabbitmq):
        with ExitStack() as stack:
            self.postgres = stack.enter_context(closing(Postgres()))
            self.redis = stack.enter_context(closing(Redis()))
            self.port = stack.enter_context(closing(ReservedPort())).number
            self._services = stack.pop_all()
        self.directory = directory
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self._migrated = False
        self.settings = (
            BASE_SETTINGS
            | self.redis.settings
            | {
                "API_PORT": self.port,
                # It cannot be told to listen on loopback alone, so these are not to be guessed.
                "API_KEY": secrets.token_hex(),
                "API_JWT_SECRET": secrets.token_hex(),
                "POSTGRES_URL": postgres_url(self.postgres.port),
                "RABBITMQ_SERVER_URL": rabbitmq.url,
                "RABBITMQ_EXCHANGE": unique("outpost"),
                "RABBITMQ_DELIVERY_QUEUE": unique("deliveries"),
                "RABBITMQ_LOG_QUEUE": unique("logs"),
            }
        )

    @property
    def api(self):
        return OutpostClient(self, self.settings["API_KEY"])

    def _run(self, program, *arguments):
        settings = self.settings | SILENCE
        env = {name: str(value) for name, value in settings.items() if value is not None}
        return Process([PROGRAM.with_name(program), *arguments], self.directory, env)

    def start(self, **changes):
        """None unsets a setting. The first start also creates its tables."""
        self.settings |= changes
        if not self._migrated:
            migration = self._run("outpost", "migrate", "apply", "--yes")
            assert migration.wait() == 0, migration.output
            self._migrated = True
        self.process = self._run("outpost-server")
        wait_until(
            lambda: accepts_connections(self.port) or not self.process.running, "Outpost to listen"
        )
        assert self.process.running, self.process.output

    def stop(self):
        """Lets it finish what it is doing. Its stores stay up. Returns the process."""
        process, self.process = self.process, None
        process.signal(signal.SIGTERM)
        process.wait()
        return process

    def restart(self, **changes):
        self.stop()
        self.start(**changes)

    def close(self):
        with self._services:
            if self.process:
                self.process.kill()
                print(self.process.output)  # pytest shows it beside a failure.


@contextmanager
def running_outpost(directory, rabbitmq, **settings):
    with closing(Outpost(directory, rabbitmq)) as outpost:
        outpost.start(**settings)
        yield outpost


def pytest_collection_modifyitems(config, items):
    if not PROGRAM:
        needy = [item for item in items if item.get_closest_marker("outpost")]
        config.hook.pytest_deselected(items=needy)
        items[:] = [item for item in items if item not in needy]


@pytest.fixture
def outpost(request, rabbitmq, tmp_path_factory):
    """One for this test alone, started with the settings that its `outpost` marker gives."""
    settings = request.node.get_closest_marker("outpost").kwargs
    with running_outpost(tmp_path_factory.mktemp("outpost"), rabbitmq, **settings) as outpost:
        yield outpost
