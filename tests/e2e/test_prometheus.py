"""/metrics, and the dashboard and alert rules that read it."""

import json
import re
import subprocess
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from support.behaviours import Gate
from support.client import Client
from support.intake import Intake
from support.postern import REPOSITORY
from support.scrapes import Scrape, wait_for_metric
from support.tenant import TOPIC

MONITORING = REPOSITORY / "deploy/monitoring"
MAX_SERIES = 512


def promtool(*arguments, text=""):
    done = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.core
@pytest.mark.own_server(RETRY_SCHEDULE=3600, MAX_EVENT_SIZE_BYTES=1000)
def test_the_counts_are_those_of_what_happened(server, api, tenant, store_mode):
    gate = Gate()
    tenant.add_webhook(gate, topics=[TOPIC])
    tenant.add_webhook(500, topics=[TOPIC])
    tenant.add_webhook(410, topics=["leaving"])
    for _ in range(2):
        tenant.publish(id="twice")
    wait_for_metric(api, "postern_attempts_total", 1)
    wait_for_metric(api, "postern_attempts_in_flight", 1)
    gate.open()
    tenant.publish(eligible_for_retry=False)
    tenant.publish(topic="leaving")
    tenant.publish(topic="unwanted")
    tenant.publish(tenant_id="nobody")
    tenant.try_publish(data=None).expect(422)
    api.post("/publish/batch", {"events": [tenant.event(data={"x": "x" * 1000})]}).expect(200)
    api.post("/publish?dry_run=true", tenant.event()).expect(200)
    api.using("wrong").get(tenant.path).expect(401)
    wait_for_metric(api, "postern_attempts_total", 5)
    wait_for_metric(api, "postern_destinations_disabled_total", 1)
    scrape = wait_for_metric(api, "postern_deliveries_ended_total", 4)

    totals = {
        "postern_events_accepted_total": 5,
        "postern_events_duplicate_total": 1,
        "postern_attempts_in_flight": 0,
        "postern_attempt_duration_seconds_count": 5,
        "postern_attempt_lateness_seconds_count": 5,
        "postern_delivery_latency_seconds_count": 5,
        "postern_delivery_connections_total": 5,
        "postern_commit_failures_total": 0,
    }
    assert {name: scrape.total(name) for name in totals} == totals
    breakdowns = {
        ("topic", "postern_events_matched_total"): {TOPIC: 2, "leaving": 1},
        ("reason", "postern_events_unmatched_total"): {
            "topic_not_subscribed": 1,
            "unknown_tenant": 1,
        },
        ("reason", "postern_events_refused_total"): {"invalid": 1, "too_large": 1},
        ("status", "postern_attempts_total"): {"success": 2, "failed": 3},
        ("outcome", "postern_deliveries_ended_total"): {"delivered": 2, "failed": 2},
        ("status", "postern_api_errors_total"): {"401": 1, "422": 1},
    }
    assert {key: scrape.by(*key) for key in breakdowns} == breakdowns
    assert scrape.total("postern_api_calls_total", method="POST", path="/api/v1/publish") == 8
    assert scrape.total("postern_committed_changes_total") >= 10
    assert scrape.total("process_resident_memory_bytes") > 1e6
    assert 5 < scrape.total("process_open_fds") < scrape.total("process_max_fds")

    healthy = set(scrape.by("component", "postern_healthy"))
    assert {"store", "delivery"} <= healthy
    assert ("redis" in healthy) == ("REDIS_HOST" in server.settings)
    assert (scrape.total("postern_disk_free_bytes") > 0) == (store_mode == "embedded")
    assert tenant.id not in scrape.text
    promtool("check", "metrics", text=scrape.text)


@pytest.mark.own_server
def test_no_caller_can_add_series_without_end(api, tenant):
    webhook = tenant.add_webhook()
    odd = 'a "topic" \\ é'
    tenant.publish(topic=odd)
    tenant.own_api().post(f"{webhook.path}/test", {"topic": "of.the.tenant"}).expect(202)
    events = [tenant.event(topic=f"topic.{n}", delay_seconds=3600) for n in range(600)]
    api.post("/publish/batch", {"events": events}).expect(200)
    api.request("PURGE", "/no/such/route").expect(404)

    scrape = Scrape(api)
    topics = scrape.by("topic", "postern_events_matched_total")
    assert (len(topics), sum(topics.values())) == (MAX_SERIES + 1, 602)
    assert (topics[odd], topics["(test)"], topics["(other)"]) == (1, 1, 602 - MAX_SERIES)
    assert scrape.total("postern_api_calls_total", method="(other)", path="(other)") == 1
    promtool("check", "metrics", text=scrape.text)


@pytest.mark.own_server(METRICS_PORT=0)
def test_it_takes_the_key_or_a_port_with_nothing_else_on_it(server, api, tenant):
    api.using(None).at_root().get("/metrics").expect_error(401)
    tenant.own_api().at_root().get("/metrics").expect_error(403)

    (line,) = server.logged("also listening")
    address = urlsplit(line["url"])
    assert address.hostname == "127.0.0.1"
    scraper = Client(SimpleNamespace(port=address.port), None)
    assert Scrape(scraper).total("postern_build_info") == 1
    scraper.using(api.token).get(tenant.path).expect_error(404)
    scraper.using(api.token).post("/publish", tenant.event()).expect_error(404)


@pytest.mark.redis
@pytest.mark.cluster
@pytest.mark.own_server(SERVICE="delivery")
def test_a_node_that_only_delivers_can_be_scraped(api):
    wait_for_metric(api, "postern_healthy", 1, component="delivery")


@pytest.mark.embedded
@pytest.mark.own_server
def test_a_store_that_cannot_be_written_shows(server, api, tenant):
    tenant.add_webhook()
    with server.writes_failing():
        tenant.try_publish().expect(503)
        scrape = wait_for_metric(api, "postern_healthy", 0, component="store")
    assert scrape.total("postern_commit_failures_total") >= 1
    assert scrape.by("reason", "postern_events_refused_total") == {"unavailable": 1}
    wait_for_metric(api, "postern_healthy", 1, component="store")


def test_the_queue_and_its_dead_letters_show(new_pubsub_queue, unstarted_server, receiver):
    intake = Intake(unstarted_server, new_pubsub_queue(), receiver, PUBLISH_MAX_REDELIVERIES=0)
    intake.queue.send(intake.body(), intake.failing_body())
    wait_for_metric(intake.api, "postern_queue_messages_total", 2, verdict="ack")
    scrape = wait_for_metric(intake.api, "postern_queue_messages_in_hand", 0)
    assert scrape.by("reason", "postern_dead_letters_total") == {"failed": 1}
    assert scrape.total("postern_healthy", component="publish_queue") == 1


def dashboard_queries():
    dashboard = json.loads((MONITORING / "dashboard.json").read_text())
    return [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", [])]


def test_all_that_is_shipped_names_metrics_that_exist(api):
    types = Scrape(api).types
    existing = {name for name, kind in types.items() if kind != "histogram"} | {
        name + suffix
        for name, kind in types.items()
        for suffix in ("_bucket", "_sum", "_count")
        if kind == "histogram"
    }

    def named_in(path):
        return set(re.findall(r"\b(?:postern|process)_[a-z_]+", path.read_text()))

    for name in ("dashboard.json", "alerts.yml", "alerts_test.yml"):
        named = named_in(MONITORING / name)
        assert named and named <= existing
    assert named_in(REPOSITORY / "docs/monitoring.md") - existing <= set(types)
    assert set(types) <= named_in(REPOSITORY / "docs/monitoring.md")


def test_the_dashboards_queries_parse(tmp_path):
    queries = [query.replace("$__rate_interval", "1m") for query in dashboard_queries()]
    rules = [{"record": f"panel:{n}", "expr": query} for n, query in enumerate(queries)]
    assert rules
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yml")


def test_each_alert_fires_when_it_should():
    promtool("check", "rules", MONITORING / "alerts.yml")
    promtool("test", "rules", MONITORING / "alerts_test.yml")
    declared = re.findall(r"alert: (\w+)", (MONITORING / "alerts.yml").read_text())
    tested = re.findall(r'alertname="(\w+)"', (MONITORING / "alerts_test.yml").read_text())
    assert set(declared) == set(tested)
