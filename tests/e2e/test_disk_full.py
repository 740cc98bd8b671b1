"""A full disk gives 503, never a false 202, and needs no restart."""

import json
import shutil
import subprocess

import pytest
from support.behaviours import Gate
from support.client import ids, pluck
from support.load import Load
from support.tenant import Tenant
from support.waiting import assert_stays, wait_until

pytestmark = [pytest.mark.embedded, pytest.mark.own_server]


@pytest.fixture
def small_disk(tmp_path_factory):
    directory = tmp_path_factory.mktemp("disk")
    command = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", directory]
    if subprocess.run(command, capture_output=True).returncode != 0:
        pytest.skip("this user may not mount a tmpfs")
    yield directory
    subprocess.run(["umount", "--lazy", directory], check=True)


def is_wholly_healthy(api):
    return json.loads(api.get("/healthz").body)["status"] == "healthy"


def wait_for_health(api, status):
    wait_until(lambda: api.get("/healthz").status == status, f"/healthz to be {status}")


def test_writes_get_503_reads_go_on_and_health_returns_by_itself(server, api, tenant):
    webhook = tenant.add_webhook()
    webhook.attempt_once(id="before")
    with server.writes_failing():
        tenant.try_publish(id="refused").expect_error(503)
        tenant.try_publish(id="refused").expect_error(503)
        api.put("/tenants/newcomer").expect_error(503)
        webhook.try_update(topics=["other"]).expect_error(503)
        webhook.try_retry("before").expect_error(503)
        assert api.get("/healthz").expect(503)["status"] == "failed"
        assert api.at_root().get("/livez").status == 200
        assert ids(tenant.events()) == ["before"]
    wait_for_health(api, 200)

    api.get("/tenants/newcomer").expect_error(404)
    assert webhook.read() == webhook.created
    assert tenant.publish(id="refused")["duplicate"] is False
    webhook.wait_for_attempts(2)
    assert webhook.endpoint.event_ids() == ["before", "refused"]


def test_an_outcome_that_cannot_be_stored_yet_is_kept_and_not_sent_again(server, api, tenant):
    gate = Gate()
    webhook = tenant.add_webhook(gate)
    webhook.deliver()
    with server.writes_failing():
        gate.open()
        wait_for_health(api, 503)
        assert_stays(webhook.attempts, [], seconds=0.5)
    assert pluck(webhook.wait_for_attempts(1), "attempt_number", "status") == [(1, "success")]
    assert webhook.endpoint.count() == 1


def test_a_retry_that_falls_due_meanwhile_is_made_afterwards(server, tenant):
    webhook = tenant.add_webhook(500, 200)
    tenant.publish()
    webhook.wait_for_attempts(1)
    with server.writes_failing():
        assert_stays(lambda: server.process.running, True)
    assert webhook.wait_for_attempts(2)[1]["status"] == "success"


def test_every_202_given_as_a_real_disk_fills_is_honoured(small_disk, unstarted_server, receiver):
    server = unstarted_server
    server.start(DATA_DIR=small_disk / "store")
    tenant = Tenant(server.api, receiver)
    webhook = tenant.add_webhook()
    (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free - (2 << 20)))

    load = Load(tenant, 2000, data={"padding": "x" * 10_000})
    refusals = load.interruptions()
    assert load.accepted
    assert {refusal.status for refusal in refusals} == {503}

    (small_disk / "ballast").unlink()
    wait_until(lambda: is_wholly_healthy(server.api), "full health")
    webhook.wait_for_attempts(len(load.accepted))
    assert sorted(webhook.endpoint.event_ids()) == sorted(load.accepted)
    assert webhook.attempt_once()["status"] == "success"


def test_a_low_disk_alerts_then_refuses_events_while_deliveries_go_on(
    small_disk, unstarted_server, receiver
):
    server, sink = unstarted_server, receiver.endpoint()
    server.start(
        DATA_DIR=small_disk / "store",
        DISK_ALERT_FREE_BYTES=40 << 20,
        DISK_MIN_FREE_BYTES=20 << 20,
        OPERATOR_EVENTS_TOPICS="alert.storage.low",
        OPERATOR_EVENTS_HTTP_URL=sink.url,
    )
    tenant = Tenant(server.api, receiver)
    webhook = tenant.add_webhook()
    webhook.pause()
    (small_disk / "ballast").write_bytes(bytes(30 << 20))
    tenant.publish()
    assert json.loads(sink.wait(1).body)["data"]["refusing_events"] is False
    tenant.publish()

    (small_disk / "more").write_bytes(bytes(20 << 20))
    webhook.update(metadata={"any": "write"})
    assert json.loads(sink.wait(2).body)["data"]["refusing_events"] is True
    refusal = tenant.try_publish()
    refusal.expect_error(503)
    assert refusal.headers["retry-after"]
    assert server.api.get("/healthz").expect(200)["workers"]["disk-space"]["status"] == "degraded"
    webhook.resume()
    webhook.wait_for_attempts(2)

    (small_disk / "more").unlink()
    wait_until(lambda: is_wholly_healthy(server.api), "full health")
    webhook.deliver()
    assert sink.count() == 2
    assert len(server.logged("the disk is running low")) == 1
