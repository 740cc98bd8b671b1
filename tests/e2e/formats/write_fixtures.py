"""`make fixtures`: fills a store of each kind, and saves it as the fixture of its version."""

import base64
import json
import lzma
import time
from contextlib import closing
from urllib.parse import urlencode

import pytest
from support.behaviours import answer, hang
from support.destination import Destination
from support.jobs import Job, publish_many, wait_for_delivery
from support.outpost_data import LONG_AGO, OutpostData, start_import
from support.redis import Redis
from support.tenant import Tenant
from support.times import unix
from support.waiting import wait_until

from formats.archive import ORIGIN, SINK_PATH, WRITTEN_AT, archive_path, record_path

HOUR, DAY = 3600, 86_400
ROWS_FOR_A_ROLL_UP = 1024

AWS = {"key": "dummy-key", "secret": "dummy-secret", "session": "dummy-session"}
LOGIN = {"username": "dummy", "password": "dummy-password"}
BUS = "Endpoint=sb://bus.invalid;SharedAccessKeyName=send;SharedAccessKey=dummy"
OTHER_TYPES = {
    "aws_sqs": ({"queue_url": "https://sqs.invalid/123456789012/orders"}, AWS),
    "aws_s3": ({"bucket": "orders", "region": "us-east-1", "key_template": "metadata.id"}, AWS),
    "azure_servicebus": ({"name": "orders"}, {"connection_string": BUS}),
    "rabbitmq": ({"server_url": "rabbit.invalid:5672", "exchange": "events"}, LOGIN),
    "kafka": ({"brokers": "kafka.invalid:9092", "topic": "t", "sasl_mechanism": "plain"}, LOGIN),
}


def secret_of(name):
    return "whsec_" + base64.b64encode(f"dummy secret of {name}".ljust(32).encode()).decode()


class Writer:
    """Notes what a later version must deliver, and what it must first resume."""

    def __init__(self, server, site):
        self.api = server.api
        self.site = site
        self.tenant = Tenant(self.api, site, "acme")
        self.waiting = {}
        self.paused = []
        self.jobs = []

    def webhook(self, name, *behaviours, tenant=None, credentials=None, **fields):
        self.site.at(f"/{name}", *behaviours)
        credentials = {"secret": secret_of(name)} | (credentials or {})
        return (tenant or self.tenant).add_webhook(
            url=f"{ORIGIN}/{name}", id=name, topics=[name], credentials=credentials, **fields
        )

    def publish(self, webhook, event_id, tenant=None, **fields):
        fields |= {"id": event_id, "topic": webhook.id, "data": {"of": event_id, "é": [1.5, None]}}
        assert not (tenant or self.tenant).publish(**fields)["duplicate"]
        return {"id": event_id, "body": json.dumps(fields["data"])}

    def owe(self, webhook, *events, previous_secrets=()):
        secrets = [webhook.secret, *previous_secrets]
        self.waiting[f"/{webhook.id}"] = {"secrets": secrets, "events": events}

    def pause(self, webhook):
        webhook.pause()
        self.paused.append(webhook.path)

    def start_job(self, route, webhook):
        self.jobs.append(job := Job(self.api, route, tenant_id="acme", destination_id=webhook.id))
        return job


def add_settings(w):
    policy = {"max_concurrency": 20, "timeout_seconds": 600}
    w.api.put(w.tenant.path, {"metadata": {"plan": "gold"}, "delivery_policy": policy}).expect(200)
    for kind, (config, credentials) in OTHER_TYPES.items():
        Destination(w.tenant, kind, config, credentials, id=kind, topics=["unpublished"])
    w.webhook("deleted").delete()


def add_history(w):
    plain = w.webhook(
        "plain",
        answer(200, b"thanks"),
        filter={"data": {"of": {"$exist": True}}},
        config={"custom_headers": {"X-Team": "billing"}},
        credentials={"custom_headers": {"Authorization": "Bearer dummy-token"}},
        metadata={"team": "billing"},
        delivery_metadata={"region": "eu"},
    )
    w.publish(plain, "delivered", metadata={"source": "shop"})
    plain.wait_for_attempts(1)
    plain.retry("delivered")
    plain.wait_for_attempts(2)
    w.api.post(f"{plain.path}/test").expect(202)
    plain.wait_for_attempts(3)

    gone = w.webhook("gone", 410)
    w.publish(gone, "failed")
    wait_for_delivery(w.api, "failed", state="failed")
    w.publish(gone, "skipped")

    recalled = w.webhook("recalled")
    w.publish(recalled, "cancelled", delay_seconds=HOUR)
    assert w.start_job("/cancellations", recalled).finish() == 1


def add_waiting_work(w):
    previous = {
        "previous_secret": secret_of("old"),
        "previous_secret_invalid_at": "2025-01-01T00:00:00Z",
    }
    later = w.webhook("later", credentials=previous)
    scheduled = w.publish(later, "scheduled", delay_seconds=DAY)
    w.owe(later, scheduled, previous_secrets=[previous["previous_secret"]])

    ordered = w.webhook("ordered", 500, delivery_policy={"retry_schedule": [DAY]})
    w.owe(ordered, *(w.publish(ordered, f"ordered-{n}", ordering_key="key") for n in range(3)))
    ordered.wait_for_attempts(1)

    breaker = {"failures": 1, "max_age_seconds": 30 * DAY}
    policy = {"circuit_breaker": breaker, "retry_schedule": [DAY]}
    parked = w.webhook("parked", 503, delivery_policy=policy)
    w.owe(parked, w.publish(parked, "parked"))
    wait_until(lambda: parked.health()["circuit_breaker"] == "open", "the breaker to open")

    limited = w.webhook("limited", delivery_policy={"rate_limit": {"count": 1, "per_seconds": DAY}})
    w.publish(limited, "within-the-rate")
    limited.wait_for_attempts(1)
    w.owe(limited, w.publish(limited, "past-the-rate"))

    paused = w.webhook("paused")
    w.pause(paused)
    w.owe(paused, w.publish(paused, "paused"))

    replayed = w.webhook("replayed", 500)
    w.owe(replayed, w.publish(replayed, "replayed", eligible_for_retry=False))
    wait_for_delivery(w.api, "replayed", state="failed")
    w.pause(replayed)
    w.start_job("/replays", replayed)


def add_attempt_in_progress(w):
    """Of its own tenant, as its state depends on how soon a server takes it up again."""
    tenant = Tenant(w.api, w.site, "interrupted")
    webhook = w.webhook("interrupted", hang, tenant=tenant)
    w.owe(webhook, w.publish(webhook, "interrupted", tenant=tenant))
    w.site.at("/interrupted").wait()


def add_roll_ups_and_an_erasure(w, store):
    tenant = Tenant(w.api, w.site, "busy")
    w.webhook("busy", tenant=tenant).disable()
    for _ in range(2):
        publish_many(tenant, ROWS_FOR_A_ROLL_UP // 2, topic="busy")
    wait_until(lambda: store.stored.count("rollups"), "a roll-up")
    index = "events_by_destination" if store.stored.is_shared else "stream_blocks"
    wait_until(lambda: store.stored.count(index), "the indexes")

    erased = Tenant(w.api, w.site, "erased")
    assert w.api.delete(f"{erased.path}?erase=true").status in (200, 202)


def import_from_outpost(server, postgres):
    with closing(Redis()) as redis:
        old = OutpostData(postgres, postgres.new_database(), [redis])
        old.put_tenant("imported")
        old.put_destination("imported", "hook", f"{ORIGIN}/imported", secret_of("imported"))
        event = old.event("imported", "imported", ["hook"])
        old.attempt(event, "hook", 1, 500, LONG_AGO)
        old.commit()
        old.plan_retry(event, "hook", LONG_AGO + HOUR)
        start_import(server, old).expect_exit(0)


def questions(w):
    yield from ["/tenants", "/dead-letters", *(job.path for job in w.jobs)]
    for tenant in ("acme", "imported"):
        yield f"/tenants/{tenant}/destinations?include=health"
        yield f"/events?tenant_id={tenant}&include=deliveries"
        yield f"/attempts?tenant_id={tenant}&include=response_data"
    yield from ["/events/delivered", "/events?destination_id=busy&limit=2"]
    yield "/tenants/acme/destinations/ordered/deliveries"
    days = {"time[start]": "2023-01-01T00:00:00Z", "time[end]": "2024-02-01T00:00:00Z"}
    yield "/metrics/events?measures=count&dimensions=topic&" + urlencode(days)
    yield "/metrics/attempts?measures=count&dimensions=code&" + urlencode(days)


def lasting_answer(api, path):
    body = api.get(path).expect(200)
    if path.startswith("/metrics"):
        del body["metadata"]["query_time_ms"]
    return body


@pytest.mark.parametrize("kind", ["embedded", "postgres"])
def test_write(new_store, receiver, clock, new_pubsub_queue, shared_postgres, tmp_path):
    offset = int(unix(WRITTEN_AT) - time.time())
    clock.set_off_by(offset)
    sink, queue = receiver.at(SINK_PATH, hang), new_pubsub_queue()
    with new_store() as store:
        server = store.server
        import_from_outpost(server, shared_postgres)
        server.start(**queue.settings, PUBLISH_MAX_REDELIVERIES=0)
        w = Writer(server, receiver)
        queue.send(b"not JSON \xff", attributes={"from": "shop"})
        wait_until(lambda: server.api.models("/dead-letters") and not queue.depth(), "a letter")
        add_settings(w)
        add_history(w)
        add_roll_ups_and_an_erasure(w, store)
        add_waiting_work(w)
        add_attempt_in_progress(w)

        record = {
            "written_at": int(time.time()) + offset + 1,
            "answers": {path: lasting_answer(w.api, path) for path in questions(w)},
            "duplicate": w.tenant.event(id="delivered", topic="plain", data={"of": "again"}),
            "paused": w.paused,
            "waiting": w.waiting,
            "alert": sink.wait().json,
        }
        server.crash()
        packed = store.pack()
        empty = {table for table in store.tables() if not store.stored.count(table)}
        assert empty == set(store.unwritten_tables), "give each table a row"
        assert str(tmp_path).encode() not in packed

        archive = archive_path(store, store.version())
        archive.parent.mkdir(parents=True, exist_ok=True)
        archive.write_bytes(lzma.compress(packed))
        record_path(store, store.version()).write_text(json.dumps(record, indent=1) + "\n")
