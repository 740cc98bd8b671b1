"""The manual page and bash's completion, against what --help says. tests/install has the rest."""

import re
import subprocess

import pytest
from support.postern import BINARY


def postern(*arguments):
    return subprocess.check_output([BINARY, *arguments], text=True)


@pytest.fixture(scope="module")
def flags_by_command():
    commands = re.findall(r"(?m)^  ([a-z-]+) ", postern())
    assert {"serve", "doctor", "import"} <= set(commands)
    return {name: re.findall(r"(?m)^  (?:-\w, )?(--\S+)", postern(name, "-h")) for name in commands}


@pytest.fixture(scope="module")
def complete():
    script = postern("completion", "bash")

    def complete(line):
        words = line.split(" ")
        ask = f"""
            compopt() {{ echo FILES; }}
            COMP_WORDS=("$@") COMP_CWORD={len(words) - 1}
            _postern postern "{words[-1]}" "{words[-2]}"
            echo "${{COMPREPLY[@]}}"
        """
        command = ["bash", "-c", script + ask, "bash", *words]
        return subprocess.check_output(command, text=True).split()

    return complete


def test_the_manual_has_every_command_flag_and_setting(flags_by_command):
    page = postern("manual").replace("\\-", "-")
    for command, flags in flags_by_command.items():
        section = page.split(f"\n.SS {command}\n")[1].split("\n.S")[0]
        assert [flag for flag in flags if flag not in section] == []
    settings = re.findall(r"(?m)^  ([A-Z_]+)\b", postern("--help"))
    assert "API_KEY" in settings
    assert [name for name in settings if f"\\fB{name}" not in page] == []


def test_bash_completes_commands_verbs_flags_and_paths(complete, flags_by_command):
    assert complete("postern ") == list(flags_by_command)
    for command, flags in flags_by_command.items():
        assert complete(f"postern {command} --") == [*flags, "--help"]
    assert complete("postern dead-letters re") == ["replay"]
    assert complete("postern dead-letters replay re") == []
    assert complete("postern serve --config ") == complete("postern backup ") == ["FILES"]
    assert complete("postern replay --tenant ") == []
