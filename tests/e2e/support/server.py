"""A Postern server under test."""

import json
import resource
import signal
from contextlib import contextmanager

from support.client import Client
from support.postern import Postern

API_KEY = "api-key-of-the-test-suite"
JWT_SECRET = "jwt-secret-of-the-test-suite"
AES_SECRET = "aes-secret-of-the-test-suite"

BASE_SETTINGS = {
    "API_HOST": "127.0.0.1",
    "API_PORT": 0,
    "API_KEY": API_KEY,
    "API_JWT_SECRET": JWT_SECRET,
    "AES_ENCRYPTION_SECRET": AES_SECRET,
    "DESTINATIONS_PRIVATE_ADDRESS_ALLOWLIST": "127.0.0.1",
    "RETRY_SCHEDULE": "1,1",
    # Long, so that only a test that asks for a timeout meets one.
    "DELIVERY_TIMEOUT_SECONDS": 120,
}


class Server:
    """Keeps its store and its settings from one start to the next. None unsets a setting."""

    def __init__(self, directory, store_settings=None):
        self.directory = directory
        self.data_dir = directory / "store"
        self.settings = BASE_SETTINGS | (store_settings or {"DATA_DIR": self.data_dir})
        self.process = None
        self.port = None
        self.api = Client(self, API_KEY)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return [json.loads(line) for line in self.process.stderr.splitlines()]

    def logged(self, message):
        return [line for line in self.log if line["msg"] == message]

    def command(self, *arguments, **changes):
        """Runs any subcommand with this server's settings, changed for this once."""
        return Postern(*arguments, cwd=self.directory, settings=self.settings | changes)

    def refusal(self, **changes):
        """Returns why it will not start with these settings."""
        return self.command("serve", **changes).expect_refusal()

    def start(self, *flags, **changes):
        self.settings |= changes
        self.process = self.command("serve", *flags)
        listening = self.process.wait_for(r'"msg":"listening".*"url":"https?://127\.0\.0\.1:(\d+)"')
        self.port = int(listening[1])

    def stop(self):
        """Returns the process, which has exited cleanly."""
        process, self.process = self.process, None
        process.close()
        return process

    def crash(self):
        process, self.process = self.process, None
        process.kill()
        process.expect_exit(-signal.SIGKILL)

    def restart(self, **changes):
        self.stop()
        self.start(**changes)

    @contextmanager
    def writes_failing(self):
        """As on a full disk."""
        soft, hard = resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (0, hard))
        try:
            yield
        finally:
            resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (soft, hard))

    @contextmanager
    def lent(self):
        """For sharing: a crash fails the test that caused it, and not all that follow."""
        if not self.process:
            self.start()
        yield self
        if not self.process.running:
            self.stop()
            raise AssertionError("the shared server exited")

    def close(self):
        if self.process:
            print(self.stop().output)  # pytest shows it beside a failure.
