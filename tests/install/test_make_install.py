"""A clone, and what `make install` makes of it."""

import os
import pty
import re
import select
import subprocess

from commands import deliver_an_event, run
from processes import unprivileged_account
from support.waiting import wait_until


def serve_from(program, home, receiver):
    secrets = home / "data/secrets.env"
    deliver_an_event(
        [program, "serve"], home, receiver, secrets.read_text, **unprivileged_account()
    )


def test_a_clone_runs_from_any_folder(clone, installed, home, receiver):
    serve_from(clone / "build/postern", home, receiver)


def test_the_installed_program_needs_no_clone(installed, without_clone, home, receiver):
    serve_from(installed / "bin/postern", home, receiver)


def test_everything_is_under_the_prefix(installed):
    assert [path.name for path in installed.parents[1].iterdir()] == ["opt"]
    for name in ["lib/libpostern-amqp.so.0", "include/postern/amqp.h", "share/postern/postern.env"]:
        assert (installed / name).is_file()
    unit = (installed / "lib/systemd/system/postern.service").read_text()
    assert "ExecStart=/opt/postern/bin/postern serve" in unit


def test_the_manual_formats_without_a_warning(installed):
    assert run("groff", "-man", "-ww", "-z", installed / "share/man/man1/postern.1") == ""


def test_fish_completes(installed):
    def complete(line):
        script = installed / "share/fish/vendor_completions.d/postern.fish"
        offers = run("fish", "--no-config", "-c", f"source {script}; complete -C '{line}'")
        return [offer.split("\t")[0] for offer in offers.splitlines()]

    assert complete("postern doc") == ["doctor"]
    assert complete("postern dead-letters pu") == ["purge"]
    assert complete("postern replay --ten") == ["--tenant"]
    assert "--tenant" not in complete("postern dead-letters replay --")


def test_zsh_completes(installed, home):
    terminal, shell_side = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], shell_side)
    env = {"PATH": os.environ["PATH"], "HOME": home, "TERM": "vt100"}
    shell = subprocess.Popen(["zsh", "-fi"], env=env, start_new_session=True, **streams)
    shown = bytearray()

    def type_and_see(keys, pattern):
        def is_shown():
            while select.select([terminal], [], [], 0)[0]:
                shown.extend(os.read(terminal, 4096))
            return re.search(pattern.encode(), shown)

        os.write(terminal, keys.encode())
        wait_until(is_shown, f"{pattern} to be shown")

    try:
        set_up = f"fpath+={installed}/share/zsh/site-functions; autoload compinit; compinit -u"
        type_and_see(set_up + '; postern() { echo "<$*>" }; echo $((6*7))\n', r"42\r")
        type_and_see("postern dead\tpu\t--al\t\n", "<dead-letters purge --all>")
        type_and_see("postern amq\tp\t--at\t\n", "<amqp publish --at-least-once>")
    finally:
        shell.kill()
        shell.wait()
        os.close(terminal)
        os.close(shell_side)
