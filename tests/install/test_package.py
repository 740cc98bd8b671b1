"""The .deb. It is unpacked, or installed over a throwaway copy of this machine's files."""

import os
import re
import shlex
from contextlib import closing

import pytest
from commands import deliver_an_event, run
from processes import unprivileged_account
from support.process import Process

SETTINGS_FILE = "/etc/postern/postern.env"
UNIT = "/usr/lib/systemd/system/postern.service"


@pytest.fixture
def unpacked(package, home):
    run("dpkg-deb", "--extract", package, home / "root")
    return home / "root"


class PrivateRoot:
    """A mount namespace, in which changes to the system's folders go to memory."""

    def __init__(self, scratch):
        script = f"""
            mount -t tmpfs tmpfs {scratch}
            for top in etc usr var; do
                mkdir {scratch}/$top {scratch}/$top.work
                mount -t overlay overlay /$top \
                    -o lowerdir=/$top,upperdir={scratch}/$top,workdir={scratch}/$top.work
            done
            mount -t tmpfs tmpfs /run  # So that the machine's own systemd is not found.
            echo ready
            exec sleep 600
        """
        self._holder = Process(["unshare", "--mount", "sh", "-ec", script], "/")
        self._holder.wait_for("ready")
        self.enter = ["nsenter", f"--target={self._holder.pid}", "--mount"]

    def run(self, *command):
        return run(*self.enter, *command)

    def close(self):
        self._holder.kill()


@pytest.fixture
def root(home):
    if os.geteuid() != 0:
        pytest.skip("a private root needs root")
    with closing(PrivateRoot(home)) as root:
        yield root


def test_unpacked_it_runs_as_an_ordinary_user(unpacked, without_clone, home, receiver):
    secrets, command = home / "data/secrets.env", [unpacked / "usr/bin/postern", "serve"]
    deliver_an_event(command, home, receiver, secrets.read_text, **unprivileged_account())


def test_it_depends_on_each_shared_library_and_credits_each_that_is_built_in(package, unpacked):
    dynamic = run("readelf", "--dynamic", unpacked / "usr/bin/postern")
    needed = re.findall(r"Shared library: \[(.*)\]", dynamic)
    depends = re.findall(
        r"(?:^|, )(\S+?)(?=[ ,\n])", run("dpkg-deb", "--field", package, "Depends")
    )
    for library in needed:
        owners = re.findall(r"(?m)^([^:]+):", run("dpkg", "--search", f"*/{library}"))
        assert set(owners) & set(depends), library

    notices = (unpacked / "usr/share/doc/postern/copyright").read_text()
    for name in ["hiredis", "llhttp", "rabbitmq", "yyjson", "preact", "uplot"]:
        is_shared = any(name in library for library in needed)
        assert is_shared or re.search(rf"(?i)includes \w*{name}, [^=]*====[^=]*copyright", notices)


def test_systemd_finds_the_unit_well_confined(unpacked):
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", f"{unpacked}{UNIT}")


def test_it_installs_serves_upgrades_and_goes(package, root, without_clone, receiver):
    root.run("dpkg", "--install", package)
    assert root.run("stat", "--format=%U:%G %a", SETTINGS_FILE, "/var/lib/postern").split("\n") == [
        "root:postern 640",
        "postern:postern 700",
        "",
    ]
    assert root.run("systemd-analyze", "verify", "--man=no", UNIT) == ""

    start = shlex.split(re.search(r"ExecStart=(.*)", root.run("cat", UNIT))[1])
    as_service = [*root.enter, "setpriv", "--reuid=postern", "--regid=postern", "--init-groups"]

    def read_secrets():
        return root.run("cat", "/var/lib/postern/secrets.env")

    deliver_an_event([*as_service, *start], "/", receiver, read_secrets)
    doctor = ["env", "API_HOST=127.0.0.1", "API_PORT=0", "postern", "doctor", "-c", SETTINGS_FILE]
    assert "opens the store" in run(*as_service, *doctor)

    root.run("sh", "-c", f"echo TOPICS=kept >>{SETTINGS_FILE}")
    root.run("dpkg", "--install", package)
    assert "TOPICS=kept" in root.run("cat", SETTINGS_FILE)

    root.run("dpkg", "--purge", "postern")
    root.run("test", "!", "-e", "/usr/bin/postern", "-a", "!", "-e", "/etc/postern")
    assert "AES_ENCRYPTION_SECRET" in read_secrets()
