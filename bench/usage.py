"""What a process and its children use, read from /proc."""

import os
from collections.abc import Iterable
from pathlib import Path

# Positions in /proc/PID/stat, counted from the field after the program's name.
PARENT = 1
CPU_TICKS = slice(11, 15)  # User and system time, then the same for children that have ended.


def _read(pid: int, name: str) -> str:
    """Empty if the process has just ended."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def _stat(pid: int) -> list[str]:
    return _read(pid, "stat").rpartition(")")[2].split()


def _megabytes(pids: Iterable[int], file: str, label: str) -> float:
    lines = (line for pid in pids for line in _read(pid, file).splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith(label)) * 1024 / 1e6


def family(*roots: int) -> list[int]:
    """These processes and all their descendants."""
    children: dict[int, list[int]] = {}
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        if stat := _stat(pid):
            children.setdefault(int(stat[PARENT]), []).append(pid)
    members = list(roots)
    for member in members:
        members.extend(children.get(member, []))
    return members


def cpu_seconds(pids: Iterable[int]) -> float:
    ticks = sum(int(field) for pid in pids for field in _stat(pid)[CPU_TICKS])
    return ticks / os.sysconf("SC_CLK_TCK")


def resident_mb(pids: Iterable[int]) -> float:
    return _megabytes(pids, "status", "VmRSS:")


def peak_resident_mb(pids: Iterable[int]) -> float:
    return _megabytes(pids, "status", "VmHWM:")


def forget_peak(pids: Iterable[int]) -> None:
    for pid in pids:
        Path(f"/proc/{pid}/clear_refs").write_text("5")


def proportional_mb(pids: Iterable[int]) -> float:
    """Counts a shared page once, where adding up resident sizes would count it for each sharer."""
    return _megabytes(pids, "smaps_rollup", "Pss:")
