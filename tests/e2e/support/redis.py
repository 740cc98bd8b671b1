"""Real Redis servers, which keep nothing on disk."""

import re
import shutil
from contextlib import contextmanager

from support.ports import ReservedPort
from support.programs import run, start, start_listening, unprivileged_directory
from support.waiting import wait_until


class Redis:
    def __init__(self, *options):
        self._directory = unprivileged_directory("redis")
        self._port = ReservedPort()
        self.port = self._port.number
        self.settings = {"REDIS_HOST": "127.0.0.1", "REDIS_PORT": self.port}
        self._options = ["--bind", "127.0.0.1", "--port", self.port, "--save", "", *options]
        self._start()

    def _start(self):
        self._process = start_listening("redis-server", self._options, self._directory, self.port)

    def call(self, *words):
        return run("redis-cli", ["-e", "-p", self.port, *words], self._directory)

    def key_names(self):
        return sorted(self.call("KEYS", "*").split())

    def command_counts(self):
        """As the server counts them, less the INFO that asks."""
        counts = re.findall(r"cmdstat_(\S+):calls=(\d+)", self.call("INFO", "commandstats"))
        return {name: int(count) for name, count in counts if name != "info"}

    def error_kinds(self):
        return set(re.findall(r"errorstat_(\w+)", self.call("INFO", "errorstats")))

    @contextmanager
    def monitored(self):
        """Gives a process that prints every command."""
        monitor = start("redis-cli", ["-p", self.port, "MONITOR"], self._directory)
        try:
            monitor.wait_for("OK")
            yield monitor
        finally:
            monitor.kill()

    @contextmanager
    def stopped(self):
        """It comes back empty."""
        self._process.kill()
        try:
            yield
        finally:
            self._start()

    def hung(self):
        return self._process.frozen()

    def close(self):
        self._process.kill()
        self._port.close()
        shutil.rmtree(self._directory)


class RedisCluster:
    """Two masters, of which the first starts with every slot unless they are split."""

    def __init__(self):
        self._bus_ports = [ReservedPort(), ReservedPort()]
        self.first, self.second = self.masters = [
            Redis("--cluster-enabled", "yes", "--cluster-port", port.number)
            for port in self._bus_ports
        ]

    def form(self, is_split=False):
        def is_formed(master):
            info = master.call("CLUSTER", "INFO")
            return "cluster_state:ok" in info and "cluster_known_nodes:2" in info

        self.first.call("CLUSTER", "ADDSLOTSRANGE", 0, 8191)
        (self.second if is_split else self.first).call("CLUSTER", "ADDSLOTSRANGE", 8192, 16383)
        address = ["127.0.0.1", self.second.port, self._bus_ports[1].number]
        self.first.call("CLUSTER", "MEET", *address)
        wait_until(lambda: all(map(is_formed, self.masters)), "the cluster to form")

    @contextmanager
    def moving_keys(self):
        """Inside, the first master answers ASK for the keys that it had. Afterwards, MOVED."""
        keys = self.first.key_names()
        (slot,) = {self.first.call("CLUSTER", "KEYSLOT", key) for key in keys}
        first_id, second_id = (master.call("CLUSTER", "MYID") for master in self.masters)
        self.second.call("CLUSTER", "SETSLOT", slot, "IMPORTING", first_id)
        self.first.call("CLUSTER", "SETSLOT", slot, "MIGRATING", second_id)
        self.first.call("MIGRATE", "127.0.0.1", self.second.port, "", 0, 5000, "KEYS", *keys)
        yield
        for master in [self.second, self.first]:
            master.call("CLUSTER", "SETSLOT", slot, "NODE", second_id)

    def close(self):
        for part in self.masters + self._bus_ports:
            part.close()
