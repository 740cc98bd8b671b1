"""Changing the secrets of a cluster, node by node."""

from contextlib import contextmanager

import pytest
from support.load import at_once
from support.postgres import postgres_url
from support.programs import start
from support.server import AES_SECRET, JWT_SECRET
from support.tenant import Tenant
from support.waiting import wait_until

pytestmark = pytest.mark.cluster

NEW = {"AES_ENCRYPTION_SECRET": "new secret"}
BOTH = NEW | {"AES_ENCRYPTION_SECRET_PREVIOUS": AES_SECRET}


@contextmanager
def holding(cluster, postgres, folder, locking_query):
    """Keeps a transaction open after that query."""
    script = f"SET search_path = {cluster.schema}; {locking_query}; SELECT pg_sleep(600)"
    url = f"{postgres_url(postgres.port)}&application_name={cluster.schema}"
    holder = f"pg_stat_activity WHERE application_name = '{cluster.schema}'"
    psql = start("psql", ["--no-psqlrc", "--command", script, url], folder)
    try:
        wait_until(lambda: cluster.count(f"{holder} AND wait_event = 'PgSleep'"), "the lock")
        yield
    finally:
        cluster.sql(f"SELECT pg_terminate_backend(pid) FROM {holder}")
        psql.kill()


def test_nodes_on_old_and_new_settings_work_side_by_side_until_the_rekey(cluster):
    old, new = cluster.add_node(), cluster.add_node(**BOTH)
    old.start()
    new.start()
    new.process.wait_for("postern rekey")
    tenant, untouched = cluster.new_tenant(), cluster.new_tenant()
    webhooks = [tenant.via(node).add_webhook() for node in (old, new)]
    untouched.via(new).add_webhook()
    for node in (old, new):
        assert tenant.via(node).destinations() == [webhook.created for webhook in webhooks]
    assert "AES_ENCRYPTION_SECRET_PREVIOUS" in cluster.add_node(**NEW).refusal()

    new.command("rekey", AES_ENCRYPTION_SECRET="mistyped").expect_exit(0)
    tenant.via(new).try_webhook().expect_error(503)
    rekey = new.command("rekey", AES_ENCRYPTION_SECRET_PREVIOUS="mistyped")
    assert "Re-encrypted 3 destinations" in rekey.expect_exit(0).stdout

    # One that was left behind says so, and writes nothing that the others could not read.
    tenant.via(old).try_webhook().expect_error(503)
    untouched.via(old).try_publish().expect_error(503)
    old.process.wait_for("restart this node with the new AES_ENCRYPTION_SECRET")
    webhooks.append(tenant.via(new).add_webhook())
    old.restart(**NEW)
    assert tenant.via(old).destinations() == [webhook.created for webhook in webhooks]
    webhooks[0].deliver()


def test_a_rekey_that_is_killed_halfway_loses_nothing_and_can_be_run_again(
    cluster, postgres, tmp_path
):
    (node,) = cluster.start(1)
    tenant = cluster.new_tenant()
    created = [tenant.add_webhook().created for _ in range(3)]
    node.stop()
    node.settings |= BOTH
    with holding(cluster, postgres, tmp_path, "SELECT 1 FROM destinations LIMIT 1 FOR UPDATE"):
        rekey = node.command("rekey")
        wait_until(lambda: cluster.count("destinations WHERE key_id = 2") == 2, "all but one")
        rekey.kill()
    assert "AES_ENCRYPTION_SECRET_PREVIOUS" in cluster.add_node(**NEW).refusal()
    node.start()
    assert tenant.destinations() == created

    # An edit that chose the old key long ago must be waited for.
    with holding(cluster, postgres, tmp_path, "SELECT 1 FROM keys WHERE id = 1 FOR KEY SHARE"):
        rekey = node.command("rekey")
        waiting = "pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%FROM keys%'"
        wait_until(lambda: cluster.count(waiting), "it to wait")
    assert "Re-encrypted 1 destination." in rekey.expect_exit(0).stdout
    node.restart(AES_ENCRYPTION_SECRET_PREVIOUS=None)
    assert tenant.destinations() == created


@pytest.mark.redis
def test_a_sender_that_was_left_behind_spends_no_attempt(cluster, receiver):
    (sender,), (api,) = (
        cluster.start(1, SERVICE="delivery"),
        cluster.start(1, SERVICE="api", **BOTH),
    )
    api.command("rekey").expect_exit(0)
    tenant = Tenant(api.api, receiver)
    webhook = tenant.add_webhook()
    event = tenant.publish()
    sender.process.wait_for("restart this node with the new AES_ENCRYPTION_SECRET")
    sender.restart(**NEW)
    assert webhook.endpoint.wait().event_id == event["id"]
    assert [attempt["status"] for attempt in webhook.wait_for_attempts(1)] == ["success"]


def test_rekey_makes_no_store_where_there_is_none(cluster):
    assert "no store" in cluster.add_node(**BOTH).command("rekey").expect_refusal()
    assert not cluster.count(f"pg_namespace WHERE nspname = '{cluster.schema}'")


def test_tokens_pass_on_every_node_when_the_new_secret_is_accepted_before_it_signs(cluster):
    accepts = cluster.add_node(API_JWT_SECRET_PREVIOUS="new secret")
    signs = cluster.add_node(API_JWT_SECRET="new secret", API_JWT_SECRET_PREVIOUS=JWT_SECRET)
    at_once([accepts.start, signs.start])
    tenant = cluster.new_tenant()
    for issuer, checker in [(accepts, signs), (signs, accepts)]:
        checker.api.using(tenant.via(issuer).own_api().token).get(tenant.path).expect(200)
