"""Holding a server to an amount of memory. A sanitized one needs far more, and is let off."""

import resource
from contextlib import contextmanager

from support.shims import sanitizer_runtimes
from support.usage import peak_memory_bytes, reserved_memory_bytes

KIB, MIB = 1 << 10, 1 << 20
ALLOWANCE = 512 * MIB


def cap_memory(server):
    """From now on it aborts if it reserves more than the allowance."""
    if not sanitizer_runtimes():
        cap = reserved_memory_bytes(server.process) + ALLOWANCE
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, resource.RLIM_INFINITY))


@contextmanager
def growing_by_less_than(size, server):
    before = peak_memory_bytes(server.process)
    yield
    growth = peak_memory_bytes(server.process) - before
    assert growth < size or sanitizer_runtimes(), f"it grew by {growth // MIB} MiB"
