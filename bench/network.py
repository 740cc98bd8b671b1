"""Keeps the benchmark on loopback. Run with a command, it does the same for that."""

import itertools
import os
import random
import shutil
import socket
import subprocess
import sys

LOOPBACK = "127.0.0.1"
PRIVATE_MARK = "BENCH_PRIVATE_NETWORK"

# Below the ephemeral range, where an outgoing connection could take a port that we just chose.
# Shuffled, so that processes which choose at the same moment choose differently.
_candidate_ports = itertools.cycle(random.sample(range(20_000, 30_000), 10_000))


def free_port() -> int:
    return next(port for port in _candidate_ports if _can_bind(port))


def _can_bind(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return False
    return True


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def is_private() -> bool:
    return PRIVATE_MARK in os.environ


def make_private() -> None:
    """Starts this program again in a network namespace of its own, where the system allows one.

    Outpost has no setting for its address and listens on every interface.
    """
    ip = shutil.which("ip", path=f"{os.defpath}:/usr/sbin:/sbin")
    if is_private() or not ip or not shutil.which("unshare"):
        return
    as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    enter = ["unshare", "--net", *as_user, "sh", "-c", f'{ip} link set lo up && exec "$@"', "sh"]
    if subprocess.run([*enter, "true"], stderr=subprocess.DEVNULL).returncode == 0:
        os.environ[PRIVATE_MARK] = "1"
        os.execvp(enter[0], [*enter, sys.executable, *sys.argv])


if __name__ == "__main__":
    make_private()
    os.execvp(sys.argv[1], sys.argv[1:])
