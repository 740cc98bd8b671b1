"""`postern import postern`: from the embedded store to PostgreSQL."""

import pytest
from support.behaviours import hang
from support.client import ids
from support.jobs import Job, deliveries, skip_many, wait_for_delivery
from support.pacing import numbers_sent, publish_keyed
from support.signatures import assert_default_signature
from support.stored import Stored
from support.tenant import Tenant

pytestmark = pytest.mark.embedded

# Each is made again on PostgreSQL, from the tables that move or as nodes start.
OF_THE_INDEX_FILE = ("progress", "leaving_", "stream_blocks", "events_by_", "attempts_by_")
ONLY_ON_POSTGRES = {"migrations", "owners", "nodes", "history_size", "taken_ids"}
ONLY_EMBEDDED = {"store", "sqlite_sequence", "probe", "held"}
RENAMED = {"waiting": "deliveries"}
# What no quick request leaves behind.
PLANTED = [
    "INSERT INTO dead_letters VALUES ('letter', 'key', 1, 2, 1, 'rabbitmq', 'invalid', 'bad JSON',"
    " 'message', '', '{}', x'ff00fe')",
    "INSERT INTO rollups VALUES (0, 3, 0, 0, '', 1, x'00')",
    "INSERT INTO tallies VALUES ('key', 3, 9e18)",
    "INSERT INTO erasures VALUES ('erased', 1, 0, 0, 0)",
    "INSERT INTO import_notes VALUES ('subject', 'key', 'value')",
]


def move(server, postgres_settings, *flags):
    return server.command("import", "postern", *flags, **postgres_settings)


def check_every_table(embedded, shared):
    """A table that is added to a store fails this, until it moves or is listed above."""
    here = set(embedded.sql("SELECT name FROM main.sqlite_schema WHERE type = 'table'"))
    indexes = embedded.sql("SELECT name FROM indexes.sqlite_schema WHERE type = 'table'")
    there = set(shared.sql("SELECT tablename FROM pg_tables WHERE schemaname = current_schema"))
    assert [name for name in indexes if not name.startswith(OF_THE_INDEX_FILE)] == []
    moved = {name: RENAMED.get(name, name) for name in here - ONLY_EMBEDDED}
    assert there - ONLY_ON_POSTGRES == {*moved.values(), "events_by_destination"}
    for name, new_name in moved.items():
        assert shared.count(new_name) == embedded.count(name) > 0, name
        columns = embedded.sql(f"SELECT name FROM pragma_table_info('{name}')")
        shared.sql(f"SELECT {', '.join(columns)} FROM {new_name} LIMIT 0")


def test_everything_moves_and_the_waiting_work_goes_on(
    unstarted_server, receiver, postgres_settings, shared_postgres
):
    server = unstarted_server
    server.start(REPLAY_RATE_LIMIT=1)
    tenant = Tenant(server.api, receiver)
    ordered, failing, replayed, off = (tenant.add_webhook() for _ in range(4))
    tenant.add_webhook().delete()
    off.disable()
    ordered.deliver(id="chosen")
    failing.endpoint.behave(500)
    failing.update(delivery_policy={"retry_schedule": [3600]})
    retried = failing.deliver().event_id
    scheduled = tenant.publish(destination_id=ordered.id, delay_seconds=3600)["id"]
    skipped = skip_many(tenant, replayed, 40)
    failing.wait_for_attempts(1)
    ordered.wait_for_attempts(1)
    for webhook in [failing, replayed]:
        webhook.disable()
    ordered.endpoint.behave(hang, 200)
    publish_keyed(tenant, ["a"], range(3))
    ordered.endpoint.wait(2)
    for webhook in [failing, replayed]:
        webhook.enable()

    def snapshot():
        return (
            tenant.read(),
            tenant.destinations(),
            tenant.events(destination_id=ordered.id),
            failing.attempts(include="response_data"),
            failing.health(),
            [deliveries(server.api, event_id) for event_id in [retried, scheduled]],
        )

    before = snapshot()
    assert "in use" in move(server, postgres_settings).expect_refusal()
    job = Job(server.api, "/replays", tenant_id=tenant.id, destination_id=replayed.id)
    server.crash()
    embedded = Stored(server)
    for statement in PLANTED:
        embedded.sql(statement)

    move(server, postgres_settings, "--dry-run").expect_exit(0)
    assert "postern import postern" in server.refusal(**postgres_settings)
    move(server, postgres_settings).expect_exit(0)
    assert "is not empty" in move(server, postgres_settings).expect_refusal()
    server.settings |= postgres_settings
    shared = Stored(server, shared_postgres)
    check_every_table(embedded, shared)
    last_lane = int(embedded.sql("SELECT seq FROM sqlite_sequence")[0])

    server.start(REPLAY_RATE_LIMIT=1000)
    assert snapshot() == before
    assert_default_signature(ordered.endpoint.wait(5), ordered.secret)
    assert numbers_sent(ordered.endpoint, "a") == [0, 0, 1, 2]
    job.finish()
    for event_id in skipped:
        wait_for_delivery(server.api, event_id, state="delivered")
    assert tenant.publish(id="chosen")["duplicate"]
    assert ids(server.api.models("/dead-letters")) == ["letter"]
    assert server.api.get("/dead-letters/letter").expect(200)["body_base64"] == "/wD+"
    tenant.add_webhook().deliver()
    assert int(shared.sql("SELECT max(lane) FROM destinations")[0]) > last_lane


def test_generated_secrets_are_pointed_to_and_an_unknown_table_stops_it(
    unstarted_server, postgres_settings
):
    server = unstarted_server
    server.start(AES_ENCRYPTION_SECRET=None)
    server.api.put("/tenants/acme").expect(201)
    server.stop()
    assert "postern import postern" in server.refusal(**postgres_settings)
    assert (
        "postern import postern"
        in server.command("doctor", **postgres_settings).expect_exit(1).output
    )
    another = postgres_settings | {"AES_ENCRYPTION_SECRET": "another"}
    assert "secrets.env" in move(server, another).expect_refusal()
    assert "POSTGRES_URL" in move(server, {}).expect_refusal()

    Stored(server).sql("CREATE TABLE novelty (n)")
    assert "cannot be moved: novelty" in move(server, postgres_settings).expect_refusal()
    Stored(server).sql("DROP TABLE novelty")
    assert "secrets.env" in move(server, postgres_settings).expect_exit(0).stdout
    server.start("--config", server.data_dir / "secrets.env", **postgres_settings)
    server.api.get("/tenants/acme").expect(200)
