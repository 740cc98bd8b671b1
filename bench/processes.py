"""Starts the benchmark's processes, and makes sure that they end."""

import contextlib
import os
import pwd
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import usage

START_SECONDS = 120
STOP_SECONDS = 15
LOG_TAIL_BYTES = 2000


class BenchError(Exception):
    """A run went wrong, so its figures would mean nothing."""


def find_program(name: str, *folder_patterns: str) -> Path:
    """Prefers the given folders: what Debian puts on the path is a wrapper, or nothing."""
    for pattern in folder_patterns:
        if matches := sorted(Path("/").glob(f"{pattern.lstrip('/')}/{name}")):
            return matches[-1]
    if found := shutil.which(name):
        return Path(found)
    raise BenchError(f"{name} is not installed")


@contextlib.contextmanager
def fresh_folder(parent: Path, name: str, *, unprivileged: bool = False) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=f"bench-{name}-", dir=parent) as folder:
        if unprivileged and (account := unprivileged_account()):
            os.chown(folder, account["user"], account["group"])
        yield Path(folder)


def unprivileged_account() -> dict[str, Any]:
    """Popen's arguments for giving up root; none if we are an ordinary user already."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class Process:
    """A program that runs in its own folder, logs there, and sees only the settings it is given."""

    def __init__(
        self,
        command: Sequence[object],
        folder: Path,
        env: Mapping[str, object] | None = None,
        *,
        unprivileged: bool = False,
        stop_signal: signal.Signals = signal.SIGTERM,
    ) -> None:
        self.name = Path(str(command[0])).name
        self._log = folder / f"{self.name}.log"
        self._stop_signal = stop_signal
        settings = {"PATH": os.environ["PATH"], "HOME": folder, "LANG": "C.UTF-8", **(env or {})}
        with self._log.open("ab") as log:
            self._child = subprocess.Popen(
                [str(word) for word in command],
                cwd=folder,
                env={name: str(value) for name, value in settings.items()},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **(unprivileged_account() if unprivileged else {}),
            )
        self.pid = self._child.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(self._stop_signal)

    def check_running(self) -> None:
        if self._child.poll() is not None:
            raise self.failure(f"exited with status {self._child.returncode}")

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        began = time.monotonic()
        while not is_ready():
            self.check_running()
            if (waited := time.monotonic() - began) > START_SECONDS:
                raise self.failure(f"was not ready in {START_SECONDS} s")
            time.sleep(min(waited / 20, 0.02))  # Often at first, since start-up is timed.

    def finish(self) -> None:
        """Waits for a one-off command to succeed."""
        with self:
            self.wait_until(lambda: self._child.poll() == 0)

    def stop(self, how: signal.Signals) -> None:
        """Signals the program, then kills whatever is left of it and of its children."""
        if self._child.poll() is not None:
            return
        with contextlib.ExitStack() as stack:
            for pid in usage.family(self.pid):
                with contextlib.suppress(ProcessLookupError):
                    # Unlike an id, a descriptor cannot come to mean another process meanwhile.
                    stack.callback(_kill, os.pidfd_open(pid))
            self._child.send_signal(how)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(STOP_SECONDS)
        self._child.wait()

    def failure(self, what: str) -> BenchError:
        """The log goes with the folder, so the error keeps its end."""
        tail = self._log.read_bytes()[-LOG_TAIL_BYTES:].decode(errors="replace")
        return BenchError(f"{self.name} {what}\n{tail}".rstrip())


def _kill(pidfd: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(pidfd, signal.SIGKILL)
    ending = select.poll()
    ending.register(pidfd, select.POLLIN)
    ending.poll()  # Until then it still holds its ports and files.
    os.close(pidfd)
