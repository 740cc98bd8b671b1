"""The cut-over of docs/importing.md, from a real Outpost."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.client import pluck
from support.jobs import wait_for_delivery
from support.server import Server
from support.signatures import assert_default_signature
from support.tenant import Tenant
from support.waiting import wait_until

TENANTS = int(os.environ.get("IMPORTED_TENANTS", "50000"))
CONNECTIONS = 4
PATIENCE_SECONDS = 600
RETRY_SECONDS = 20  # Time enough to stop Outpost first.
SOURCE_SETTINGS = ["POSTGRES_URL", "REDIS_HOST", "REDIS_PORT", "AES_ENCRYPTION_SECRET"]
# What Outpost's API shows of an attempt, and Postern's must too.
ATTEMPT_FIELDS = ["id", "event_id", "destination_id", "status", "code", "attempt_number", "manual"]


def add_tenants(api, numbers, url):
    """Returns each one's destination, as it was created."""
    body = {"type": "webhook", "topics": ["*"], "config": {"url": url}}
    created = {}
    with closing(api.connect()) as connection:
        for path in (f"/tenants/bulk_{number}" for number in numbers):
            api.request("PUT", path, connection=connection).expect(201)
            answer = api.request("POST", f"{path}/destinations", body, connection=connection)
            created[path] = answer.expect(201)
    return created


def start_import(server, outpost, *flags):
    lines = [f"{name}={outpost.settings[name]}\n" for name in [*SOURCE_SETTINGS, "RETRY_SCHEDULE"]]
    (server.directory / "outpost.env").write_text("".join(lines))
    command = server.command("import", "outpost", "--from", "outpost.env", *flags)
    command.wait(PATIENCE_SECONDS)
    return command


def check_destinations(api, created):
    fields = ["id", "type", "topics", "config", "credentials", "disabled_at"]
    assert api.get("/tenants").expect(200)["count"] == len(created) + 1
    with closing(api.connect()) as connection:
        for path, destination in created.items():
            found = api.request("GET", f"{path}/destinations", connection=connection).expect(200)
            assert pluck(found, *fields) == pluck([destination], *fields)


@pytest.mark.outpost(RETRY_SCHEDULE=f"1,{RETRY_SECONDS},1")
def test_a_retry_that_was_pending_there_is_delivered_here_with_the_same_secret(
    outpost, receiver, tmp_path, postgres_settings
):
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        shares = [range(first, TENANTS, CONNECTIONS) for first in range(CONNECTIONS)]
        parts = pool.map(lambda share: add_tenants(outpost.api, share, receiver.origin), shares)
        created = {path: destination for part in parts for path, destination in part.items()}
    tenant = Tenant(outpost.api, receiver)
    webhook = tenant.add_webhook()
    tenant.add_webhook(topics=["earlier"]).attempt_once(topic="earlier")

    stores = {"embedded": None, "postgres": postgres_settings}
    servers = [Server(tmp_path / name, settings) for name, settings in stores.items()]
    for server in servers:
        server.directory.mkdir()
        assert f"{TENANTS + 1} added" in start_import(server, outpost).expect_exit(0).stdout

    secrets = [webhook.rotate_secret(), webhook.secret]
    deleted, _ = created.popitem()
    outpost.api.delete(deleted).expect(200)
    webhook.endpoint.behave(500)
    event_id = tenant.publish(data={"b": 1, "a": "é"}, metadata={"source": "shop"})["id"]
    history = tenant.wait_for_attempts(3)
    wait_until(lambda: outpost.redis.call("ZCARD", "rsmq:deliverymq-retry") == "1", "the retry")
    refused = start_import(servers[0], outpost, "--finalize")
    assert "Outpost is still polling" in refused.expect_refusal()
    outpost.stop()
    assert webhook.endpoint.count() == 2
    theirs = webhook.endpoint.requests[-1]
    webhook.endpoint.behave(200)

    for count, server in enumerate(servers, 3):
        assert "1 released" in start_import(server, outpost, "--finalize").expect_exit(0).stdout
        with closing(server):
            server.start()
            ours = webhook.endpoint.wait(count)
            assert ours.arrived - theirs.arrived > RETRY_SECONDS - 1
            assert_default_signature(ours, *secrets)
            for name in ["x-outpost-event-id", "x-outpost-signature", "x-outpost-source"]:
                assert ours.headers[name] == theirs.headers[name]
            wait_for_delivery(server.api, event_id, state="delivered", attempts=3)
            imported = tenant.via(server).attempts()[:-1]
            assert pluck(imported, *ATTEMPT_FIELDS) == pluck(history, *ATTEMPT_FIELDS)
            check_destinations(server.api, created)
