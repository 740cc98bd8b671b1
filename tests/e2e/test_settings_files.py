"""A file written for Outpost starts Postern, however it was saved."""

import re

import pytest

DOTENV = """\
# Outpost, production
API_KEY=key-from-the-file
TOPICS=user.created,user.deleted
RABBITMQ_SERVER_URL=amqp://guest:guest@127.0.0.1:9
LOG_BATCH_SIZE=1000
CLICKHOUSE_ADDR=
"""
YAML = """\
# Outpost, production
api_key: key-from-the-file
topics: [user.created,user.deleted]
mqs:
  rabbitmq:
    server_url: amqp://guest:guest@127.0.0.1:9
clickhouse:
  addr: ""
"""


def by_hand(text):
    lines = text.replace(",", ", ").replace("key-from-the-file", '"key-from-the-file"').splitlines()
    return "".join(f"{line}  # a note\n\n" for line in lines)


def on_windows(text):
    return "\ufeff" + text.rstrip().replace("\n", "\r\n")


def for_a_shell(text):
    pairs = (line.split("=", 1) for line in text.splitlines()[1:])
    return "".join(f"export {name}='{value}'\n" for name, value in pairs)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        pytest.param(".env", on_windows(by_hand(DOTENV)), id="dotenv on Windows"),
        pytest.param(".env", for_a_shell(DOTENV), id="dotenv for a shell"),
        pytest.param(".outpost.yaml", on_windows(by_hand(YAML)), id="YAML on Windows"),
    ],
)
def test_it_gives_the_settings_that_a_clean_one_would(unstarted_server, name, text):
    server = unstarted_server
    (server.directory / name).write_bytes(text.encode())
    server.start(API_KEY=None)
    topics = server.api.using("key-from-the-file").get("/topics").expect(200)
    assert topics == ["user.created", "user.deleted"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (YAML.replace("api_key: ", "api_key:\xa0"), ".outpost.yaml:2: .*no-break space"),
        (YAML.replace("  addr", "\xa0\xa0addr"), ".outpost.yaml:8: .*no-break space"),
        (YAML.replace('""', "127.0.0.1:9"), ".outpost.yaml:8: .*not in ClickHouse"),
    ],
    ids=["after a key", "as indentation", "ClickHouse"],
)
def test_one_that_cannot_work_is_refused_with_its_line_and_cause(unstarted_server, text, complaint):
    (unstarted_server.directory / ".outpost.yaml").write_text(text)
    assert re.search(complaint, unstarted_server.refusal())


@pytest.mark.parametrize(
    ("name", "line", "complaint"),
    [
        (".env", "TOPICS=\u201ca,b\u201d", "curly quote"),
        (".env", "API_JWT_SECRET=\u2018secret\u2019", "curly quote"),
        (".postern.yaml", "topics: [\u201ca\u201d]", "curly quote"),
        (".env", 'TOPICS=["a","b"]', "no brackets"),
        (".env", "RETRY_SCHEDULE=[5, 60]", "no brackets"),
    ],
)
def test_punctuation_does_not_slip_into_a_value(unstarted_server, name, line, complaint):
    (unstarted_server.directory / name).write_bytes(line.encode())
    assert re.search(f"{name}:1: .*{complaint}", unstarted_server.refusal(RETRY_SCHEDULE=None))


@pytest.mark.parametrize(
    ("name", "form"), [(".env", 'TOPICS="{}"'), (".postern.yaml", 'topics: "{}"')]
)
def test_plain_quotes_keep_curly_ones(unstarted_server, name, form):
    topic = "\u201ca\u201d"
    (unstarted_server.directory / name).write_bytes(form.format(topic).encode())
    unstarted_server.start()
    assert unstarted_server.api.get("/topics").expect(200) == [topic]
