"""A disk, a resolver and a clock that misbehave for one server only, by way of LD_PRELOAD."""

import os
import re
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from support.postern import BINARY
from support.waiting import wait_until

SHIMS = BINARY.parent / "tests/shims"
STORE_LOG, INDEX_LOG = "postern.db-wal", "index.db-wal"
ANY_FILE = "any"


@cache
def sanitizer_runtimes():
    libraries = subprocess.run(["ldd", BINARY], capture_output=True, text=True, check=True).stdout
    return re.findall(r"/\S+/lib[at]san\.so\S*", libraries)


def _preload(library):
    """A sanitizer's runtime must be loaded first."""
    assert library.exists(), f"{library} is missing: `make unit-tests` builds it"
    return {"LD_PRELOAD": " ".join([*sanitizer_runtimes(), str(library)])}


class _Shim:
    """A process that is started with `settings` has it."""

    def __init__(self, name, scratch):
        self._controls = Path(tempfile.mkdtemp(prefix=name, dir=scratch))
        self.settings = _preload(SHIMS / f"{name}.so") | {"SHIM_CONTROLS": self._controls}

    @contextmanager
    def _requested(self, *names):
        with ExitStack() as stack:
            for name in names:
                (self._controls / name).touch()
                stack.callback((self._controls / name).unlink)
            yield


class Disk(_Shim):
    """Holds one folder. A `call` is "read", "write" or "sync"."""

    def __init__(self, folder, scratch):
        super().__init__("disk", scratch)
        self.settings["SHIM_DISK"] = folder.resolve()

    def start_journal(self):
        """Returns its path."""
        journal = self._controls / "journal"
        journal.touch()
        return journal

    def fail_once(self, call, name):
        """Returns a function that says whether that has happened."""
        request = self._controls / f"fail.{call}.{name}"
        request.touch()
        return lambda: not request.exists()

    def full(self):
        return self._requested(f"full.write.{ANY_FILE}")

    def stalled(self, calls=("write", "sync"), names=(ANY_FILE,)):
        return self._requested(*(f"stall.{call}.{name}" for call in calls for name in names))

    def wait_for_held_call(self):
        return wait_until(lambda: next(self._controls.glob("held.*"), None), "the disk to be used")

    def let_calls_through_until(self, condition):
        """One at a time. The call at which the condition is true stays held."""
        while (held := self.wait_for_held_call()) and not condition():
            held.unlink()


class Resolver(_Shim):
    """Every name under .test is 127.0.0.1. For N.many.test, that is the last of N addresses."""

    def __init__(self, scratch):
        super().__init__("resolver", scratch)

    def hanging(self):
        """For the names under .hanging.test."""
        return self._requested("hang")


def _faketime():
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    # Or ASan's allocator reads the clock, whose library allocates, and they may deadlock.
    options = "allocator_release_to_os_interval_ms=-1:" + os.getenv("ASAN_OPTIONS", "")
    return _preload(library) | {"NO_FAKE_STAT": 1, "ASAN_OPTIONS": options}


def fast_clock(speed):
    """Settings with which every clock of a process runs that many times as fast."""
    return _faketime() | {"FAKETIME": f"+0 x{speed}", "FAKETIME_DONT_FAKE_MONOTONIC": 0}


class Clock:
    """The wall clock alone, as when it is set by hand or by NTP."""

    def __init__(self, scratch):
        self._file = scratch / "clock-offset"
        self.set_off_by(0)
        self.settings = _faketime() | {
            "FAKETIME_TIMESTAMP_FILE": self._file,
            "FAKETIME_NO_CACHE": 1,
            "FAKETIME_DONT_FAKE_MONOTONIC": 1,
        }

    def set_off_by(self, seconds):
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{seconds:+}\n")
        draft.rename(self._file)
