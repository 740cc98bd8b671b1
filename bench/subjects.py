"""The programs being compared. Each takes publish requests on a port and sends on to a sink."""

import contextlib
import json
import secrets
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any, ClassVar, Self

import services
import usage
from caller import API, Caller
from network import LOOPBACK, free_port, is_listening
from processes import BenchError, Process, fresh_folder
from tools import TENANTS, Sink, tenant_id

QUIET_CORES = 0.1
SETTLE_SECONDS = 120
CALLERS = 64


class Subject(ABC):
    """A new instance, with no data. Leaving the `with` block stops it and removes its folders."""

    name: ClassVar[str]
    signs: ClassVar[bool]
    server: Process

    def __init__(self, program: Path, scratch: Path) -> None:
        self.port = free_port()
        self.api_key = secrets.token_hex(16)
        self._program = program
        self._scratch = scratch
        self._services: list[Process] = []
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @abstractmethod
    def start(self, sink: Sink, tenants: range, **settings: object) -> None:
        """Returns once an event for any of these tenants would be sent to the sink."""

    def server_pids(self) -> list[int]:
        return usage.family(self.server.pid)

    def all_pids(self) -> list[int]:
        return usage.family(self.server.pid, *(service.pid for service in self._services))

    def cpu_seconds(self) -> float:
        return usage.cpu_seconds(self.all_pids())

    def settle(self) -> None:
        """Waits out the work that trails a delivery, such as storing and indexing its attempt."""
        interval = 0.3
        deadline = time.monotonic() + SETTLE_SECONDS
        while time.monotonic() < deadline:
            before = self.cpu_seconds()
            time.sleep(interval)
            self.server.check_running()
            if self.cpu_seconds() - before < QUIET_CORES * interval:
                return
        raise BenchError(f"{self.name} was still busy {SETTLE_SECONDS} s after its last delivery")


class Nginx(Subject):
    """The limit: one worker that passes each request on, and stores and signs nothing."""

    name = "nginx"
    signs = False

    def start(self, sink: Sink, tenants: range, **settings: object) -> None:
        folder = self._cleanup.enter_context(
            fresh_folder(self._scratch, self.name, unprivileged=True)
        )
        config = Path(__file__).with_name("nginx.conf").read_text()
        config = config.replace("@LISTEN@", f"{LOOPBACK}:{self.port}")
        (folder / "nginx.conf").write_text(config.replace("@SINK@", sink.authority()))
        command = [self._program, "-p", ".", "-c", "nginx.conf", "-e", "stderr"]
        self.server = self._cleanup.enter_context(Process(command, folder, unprivileged=True))
        self.server.wait_until(lambda: is_listening(self.port))


class Gateway(Subject):
    """A server with Outpost's API."""

    signs = True

    def add_tenants(self, sink: Sink, tenants: range) -> None:
        """Gives each of them as many webhooks as the sink expects."""
        self.put_tenants(tenants)
        for copy in range(sink.fan_out):
            self.add_destinations((tenant, sink.webhook(tenant, copy)) for tenant in tenants)

    def put_tenants(self, tenants: range) -> None:
        self._call_all([("PUT", f"/tenants/{tenant_id(tenant)}", {}) for tenant in tenants])

    def add_destinations(self, destinations: Iterable[tuple[int, dict[str, object]]]) -> None:
        """Each is for every topic, and for a different tenant, or the writes would conflict."""
        self._call_all(
            [
                ("POST", f"/tenants/{tenant_id(tenant)}/destinations", {"topics": ["*"]} | fields)
                for tenant, fields in destinations
            ]
        )

    def _common_settings(self) -> dict[str, object]:
        return {
            "API_PORT": self.port,
            "API_KEY": self.api_key,
            "API_JWT_SECRET": secrets.token_hex(16),
            "AES_ENCRYPTION_SECRET": secrets.token_hex(16),
        }

    def _serve(self, command: list[object], folder: Path, env: Mapping[str, object]) -> None:
        self.server = self._cleanup.enter_context(Process(command, folder, env))
        self.server.wait_until(self._is_healthy)

    def connect(self) -> Caller:
        return Caller(self.server, self.port, self.api_key)

    def _is_healthy(self) -> bool:
        try:
            with self.connect() as caller:
                caller.send("GET", "/healthz")
                return caller.read()[0] == HTTPStatus.OK
        except OSError:
            return False

    def call(self, method: str, path: str, body: object = None) -> Any:
        """The path follows /api/v1. Returns the answer, which must be a success."""
        with self.connect() as caller:
            return json.loads(caller.call(method, API + path, body or {}))

    def _call_all(self, calls: list[tuple[str, str, object]]) -> None:
        """The usual number go one by one, since a burst would leave its mark on idle memory."""
        count = CALLERS if len(calls) > TENANTS else 1
        with contextlib.ExitStack() as stack:
            callers = [stack.enter_context(self.connect()) for _ in range(count)]
            for first in range(0, len(calls), count):
                some = list(zip(callers, calls[first : first + count], strict=False))
                for caller, (method, path, body) in some:
                    caller.send(method, API + path, body)
                for caller, _ in some:
                    caller.read_success()


class Postern(Gateway):
    name = "postern"

    def start(self, sink: Sink, tenants: range, **settings: object) -> None:
        self._folder = self._cleanup.enter_context(fresh_folder(self._scratch, "postern"))
        self.data_dir = self._folder / "data"
        self._env = self._common_settings() | {
            "API_HOST": LOOPBACK,
            "DATA_DIR": self.data_dir,
            "DESTINATIONS_PRIVATE_ADDRESS_ALLOWLIST": "127.0.0.0/8",
        }
        self.launch(**settings)
        self.add_tenants(sink, tenants)

    def launch(self, **settings: object) -> None:
        """Runs the server on whatever data it has."""
        self._serve([self._program, "serve"], self._folder, self._env | settings)

    def stored_mb(self) -> float:
        return sum(file.stat().st_size for file in self.data_dir.iterdir()) / 1e6

    def shut_down(self) -> None:
        self.server.check_running()
        self.server.stop(signal.SIGTERM)

    def crash(self) -> None:
        self.server.check_running()
        self.server.stop(signal.SIGKILL)


class Outpost(Gateway):
    """All of its roles in one process. `outpost-server` must lie beside the `outpost` program."""

    name = "outpost"

    # Its default concurrency is 1. The largest log batches were the fastest of those tried (100 to
    # 5,000 entries, 1 or 10 s), in part because the last one is stored after the clock has stopped.
    # Deliveries fell behind at a concurrency of 32; 1,024, or a higher GOGC, gained nothing.
    TUNING: ClassVar[dict[str, object]] = {
        "LOG_LEVEL": "error",
        "DELIVERY_MAX_CONCURRENCY": 256,
        "LOG_MAX_CONCURRENCY": 1000,
        "LOG_BATCH_SIZE": 5000,
        "LOG_BATCH_THRESHOLD_SECONDS": 10,
    }

    def start(self, sink: Sink, tenants: range, **settings: object) -> None:
        env = self._common_settings() | {"DISABLE_TELEMETRY": "true"} | self.TUNING | settings
        for start_service in (services.postgres, services.redis, services.rabbitmq):
            service = self._cleanup.enter_context(start_service(self._scratch))
            self._services += service.processes
            env |= service.settings

        folder = self._cleanup.enter_context(fresh_folder(self._scratch, self.name))
        migrate = [self._program.with_name("outpost"), "migrate", "apply", "--yes"]
        Process(migrate, folder, env).finish()
        self._serve([self._program.with_name("outpost-server")], folder, env)
        self.add_tenants(sink, tenants)
