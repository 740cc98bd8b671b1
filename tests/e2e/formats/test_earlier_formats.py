"""Every store that a version of Postern has written can be opened by this one."""

import json
import time

import pytest
from support.behaviours import Gate
from support.signatures import assert_default_signature, assert_standard_signature

from formats.archive import FIXTURES, SINK_PATH, record_path, restore

pytestmark = pytest.mark.embedded

SAVED = sorted((path.stem, int(path.parent.name)) for path in FIXTURES.glob("*/*.json"))
TWO_DAYS = 2 * 86_400  # By then all that was waiting is due.
HOW_TO_CHANGE = "add a migration, and run `make fixtures`"


def as_known_to(earlier, answer):
    """The answer without the fields that have been added since."""
    if isinstance(earlier, dict) and isinstance(answer, dict):
        return {key: as_known_to(earlier[key], answer[key]) for key in earlier if key in answer}
    if isinstance(earlier, list) and isinstance(answer, list) and len(earlier) == len(answer):
        return list(map(as_known_to, earlier, answer))
    return answer


def assert_delivered(endpoint, secrets, events):
    endpoint.wait(len(events))
    for request, event in zip(endpoint.requests, events, strict=True):
        assert (request.event_id, request.body.decode()) == (event["id"], event["body"])
        assert_default_signature(request, *secrets)
        assert_standard_signature(request, *secrets)


@pytest.mark.parametrize(("kind", "version"), SAVED)
def test_it_gives_the_same_answers_and_delivers_what_was_waiting(
    new_store, version, receiver, clock
):
    with new_store() as store:
        server, record = store.server, json.loads(record_path(store, version).read_text())
        gate = Gate()
        endpoints = {path: receiver.at(path, gate) for path in record["waiting"]}
        sink = receiver.at(SINK_PATH)
        restore(store, version)

        offset = record["written_at"] - int(time.time())
        clock.set_off_by(offset)
        server.start()
        for path, earlier in record["answers"].items():
            assert as_known_to(earlier, server.api.get(path).expect(200)) == earlier, path
        assert server.api.post("/publish", record["duplicate"]).expect(202)["duplicate"]

        gate.open()
        server.stop()
        clock.set_off_by(offset + TWO_DAYS)
        server.start()
        for path in record["paused"]:
            server.api.put(f"{path}/resume").expect(200)
        for path, owed in record["waiting"].items():
            assert_delivered(endpoints[path], **owed)
        assert sink.wait().json == record["alert"]


@pytest.mark.parametrize("kind", ["embedded", "postgres"])
def test_the_schema_changes_only_by_a_migration_that_has_a_fixture(new_store, kind):
    with new_store() as fresh:
        fresh.server.start()
        fresh.server.stop()
        schema, latest = fresh.schema(), fresh.version()

    for version in range(1, latest + 1):
        assert (kind, version) in SAVED, "run `make fixtures`"
        with new_store() as store:
            restore(store, version)
            store.server.start()
            store.server.stop()
            assert store.schema() == schema, HOW_TO_CHANGE
