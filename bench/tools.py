"""Drives the two C programs: the load generator and the sink."""

import json
import os
import subprocess
from dataclasses import asdict, dataclass
from ipaddress import IPv4Address
from pathlib import Path
from typing import Self

from network import LOOPBACK, free_port
from processes import BenchError

TENANTS = 1000


def tenant_id(number: int) -> str:
    """The name that bench-load gives this tenant."""
    return f"tenant_{number:06}"


def command_line(program: Path, **options: int) -> list[str]:
    pairs = ((f"--{name.replace('_', '-')}", str(int(value))) for name, value in options.items())
    return [str(program), *(word for pair in pairs for word in pair)]


@dataclass(frozen=True)
class Load:
    """bench-load's options. It stops at the duration or the count, whichever comes first."""

    duration_ms: int
    connections: int
    count: int = 10_000_000
    rate: int = 0  # Closed loop.
    payload_size: int = 1024
    first_tenant: int = 0
    tenants: int = TENANTS
    random_ids: bool = False
    keys: int = 0
    delay_seconds: int = 0
    batch: int = 0


@dataclass(frozen=True)
class Published:
    """Percentiles are of the time until the answer. Instants are on time.monotonic()'s clock."""

    accepted: int
    refused: int
    connections: int
    started_at: float
    seconds: float
    p50_ms: float
    p99_ms: float
    max_ms: float


@dataclass(frozen=True)
class Received:
    """Percentiles are of the time from publishing an event to its first receipt. With fan-out, an
    event counts once for each of its destinations."""

    requests: int
    signed: int
    events: int
    duplicates: int
    refused: int
    strays: int
    unanswered: int
    new_connections: int
    peak_connections: int
    first_at: float
    last_at: float
    p50_ms: float
    p99_ms: float
    max_ms: float


def _schedule(pid: int, *, timed: bool) -> None:
    """The tools share the subject's cores. At full load, one that interrupted it for every request
    would cost it more than the tool's own work. But a latency must be timed without delay."""
    os.sched_setscheduler(pid, os.SCHED_OTHER if timed else os.SCHED_BATCH, os.sched_param(0))


def run_load(build: Path, load: Load, port: int, api_key: str, first_number: int) -> Published:
    command = command_line(
        build / "bench-load", port=port, first_number=first_number, **asdict(load)
    )
    with subprocess.Popen(
        command, env={"API_KEY": api_key}, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        try:
            _schedule(child.pid, timed=load.rate > 0)
            figures, complaints = child.communicate()
        finally:
            child.kill()
    if child.returncode != 0:
        raise BenchError(complaints.strip())
    published = Published(**json.loads(figures))
    # A refused event might still arrive, and would then hide a lost one in the sink's count.
    if published.refused:
        raise BenchError(f"{published.refused:,} events were refused; {complaints.strip()}")
    return published


class Sink:
    """A receiver on one port of `hosts` consecutive loopback addresses.

    Given an authority file, it serves HTTPS and writes there the certificate to trust. Any other
    option is one of bench-sink's.
    """

    def __init__(
        self,
        build: Path,
        hosts: int,
        *,
        first_host: int = 0,
        port: int = 0,
        fan_out: int = 1,
        authority_file: Path | None = None,
        **options: int,
    ) -> None:
        self.port = port or free_port()
        self.fan_out = fan_out
        self._scheme = "https" if authority_file else "http"
        self._addresses = [IPv4Address(LOOPBACK) + first_host + i for i in range(hosts)]
        options.update(port=self.port, first_host=first_host, hosts=hosts, fan_out=fan_out)
        self._child = subprocess.Popen(
            command_line(build / "bench-sink", **options),
            env={"AUTHORITY_FILE": authority_file} if authority_file else {},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.report()  # It answers once it is listening.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._child.returncode is None:
            self._child.communicate()

    def authority(self, tenant: int = 0) -> str:
        return f"{self._addresses[tenant % len(self._addresses)]}:{self.port}"

    def webhook(self, tenant: int, copy: int) -> dict[str, object]:
        """A destination. Nothing should come to one whose `copy` is `fan_out` or more."""
        url = f"{self._scheme}://{self.authority(tenant)}/webhooks/{tenant}/{copy}"
        return {"type": "webhook", "config": {"url": url}}

    def report(self) -> Received:
        return self._ask(b"report\n")

    def reset(self, *, timed: bool = False) -> None:
        _schedule(self._child.pid, timed=timed)
        self._ask(b"reset\n")

    def _ask(self, command: bytes) -> Received:
        assert self._child.stdin and self._child.stdout
        self._child.stdin.write(command)
        self._child.stdin.flush()
        if not (line := self._child.stdout.readline()):
            raise BenchError("bench-sink has exited")
        return Received(**json.loads(line))
