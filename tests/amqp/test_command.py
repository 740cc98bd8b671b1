"""`postern amqp publish`."""

import subprocess
import time

import pytest
from support.postern import BINARY, SANITIZER_REPORT
from support.waiting import PATIENCE_SECONDS

COMMAND = [BINARY, "amqp", "publish"]


def publish(text, *arguments, status=0, env=None):
    done = subprocess.run(
        [*COMMAND, *arguments],
        input=text,
        env=env or {},
        capture_output=True,
        timeout=PATIENCE_SECONDS,
    )
    output = (done.stdout + done.stderr).decode()
    assert done.returncode == status and not SANITIZER_REPORT.search(output), output
    return output


@pytest.fixture
def to_queue(broker, queue):
    return ["--url", broker.url, "--routing-key", queue]


@pytest.mark.parametrize(
    "text",
    [b"a\n b\n", b"a\r\n b\r\n", b"a\n b", b"\n\r\na\n\n b\n\n", b"\xef\xbb\xbfa\n b\n"],
    ids=["plain", "crlf", "no final newline", "empty lines", "byte order mark"],
)
def test_each_line_is_a_message(to_queue, peer, queue, text):
    assert publish(text, *to_queue).startswith("2 confirmed, ")
    assert peer.drain(queue) == [b"a", b" b"]


def test_many_lines_and_long_ones(to_queue, peer, queue):
    long = bytes(range(14, 256)) * 12_000
    assert publish(long + b"\n" + b"line\n" * 20_000, *to_queue) == "20001 confirmed, no delay\n"
    assert peer.get(queue).body == long
    assert peer.depth(queue) == 20_000
    peer.channel.queue_delete(queue)


@pytest.mark.parametrize("size", [2**24 + 1, 2**25])
def test_a_huge_line_is_refused_by_its_number(to_queue, size):
    output = publish(b"a\n\n" + b"x" * size + b"\n", *to_queue, status=1)
    assert "1 confirmed" in output and "line 3" in output


def test_lines_go_out_as_they_come(to_queue, peer, queue):
    with subprocess.Popen([*COMMAND, *to_queue], stdin=subprocess.PIPE, bufsize=0) as command:
        command.stdin.write(b"first\nsec")
        assert peer.get(queue).body == b"first"
        command.stdin.write(b"ond\n")
        assert peer.get(queue).body == b"second"
    assert command.returncode == 0


def test_a_delay_is_kept(broker, peer, queue, exchange):
    sent = time.monotonic()
    arguments = ["--exchange", exchange, "--routing-key", "key", "--delay", "50ms"]
    assert publish(b"x\n", *arguments, env={"AMQP_URL": broker.url}) == "1 confirmed, rung 1s\n"
    assert 1 <= peer.get(queue).at - sent <= 10


def test_it_prints_the_rung(to_queue):
    rungs = {"45s": "1m", "1m30s": "5m", "0.5h": "30m", "1h": "1h", "1000.5ms": "5s"}
    for delay, rung in rungs.items():
        assert publish(b"", *to_queue, "--delay", delay) == f"0 confirmed, rung {rung}\n"
    for delay in ("0", "-5s"):
        assert publish(b"", *to_queue, "--delay", delay) == "0 confirmed, no delay\n"


def test_it_fails_unless_all_are_confirmed(broker, peer):
    full = peer.new_queue(max_length=2, overflow="reject-publish")
    output = publish(b"1\n2\n3\n", "--url", broker.url, "--routing-key", full, status=1)
    assert "2 confirmed" in output and "line 3: the broker would not take" in output
    output = publish(b"1\n", "--url", broker.url, "--routing-key", "absent", status=1)
    assert "0 confirmed" in output and "no queue" in output


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "--routing-key are required"),
        (["--routing-key", "k", "--delay", "61m"], "delay too long"),
        (["--routing-key", "k", "--delay", "45"], "such as 500ms"),
        (["--routing-key", "k", "--delay", "1e3s"], "such as 500ms"),
        (["--routing-key", "k", "--delay"], "needs a value"),
        (["--routing-key", "k", "extra"], 'unexpected "extra"'),
        (["--uri=amqp://user:s3cret@127.0.0.1"], "--uri is not an option"),
    ],
)
def test_bad_arguments(stand_in, arguments, complaint):
    output = publish(b"", "--url", stand_in.url, *arguments, status=1)
    assert complaint in output and "s3cret" not in output
    assert stand_in.accepted == 0
