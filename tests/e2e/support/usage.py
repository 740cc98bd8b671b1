"""What a process costs, as Linux counts it."""

import re
from pathlib import Path


def _field(status_file, name):
    return int(re.search(rf"(?m)^{name}:\s+(\d+)", status_file.read_text())[1])


def peak_memory_bytes(process):
    return 1024 * _field(Path(f"/proc/{process.pid}/status"), "VmHWM")


def reserved_memory_bytes(process):
    """What RLIMIT_DATA limits."""
    return 1024 * _field(Path(f"/proc/{process.pid}/status"), "VmData")


def context_switches(process):
    """Of all its threads: both sleeping often and never sleeping raise this."""
    return sum(
        _field(status_file, f"{kind}_ctxt_switches")
        for status_file in Path(f"/proc/{process.pid}/task").glob("*/status")
        for kind in ["voluntary", "nonvoluntary"]
    )
