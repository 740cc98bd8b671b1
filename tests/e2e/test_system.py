"""The operator's views of the whole deployment, and finding tenants."""

import pytest
from support.behaviours import hang
from support.client import ids, pluck
from support.tenant import unique
from support.waiting import wait_until

AN_HOUR = 3_600_000_000
ONE_AN_HOUR = {"rate_limit": {"count": 1, "per_seconds": 3600}}


def wait_for_backlog(api, **counts):
    def counted():
        backlog = api.get("/system/backlog").expect(200)
        return counts.items() <= backlog.items() and backlog

    return wait_until(counted, f"a backlog of {counts}")


def wait_for_trouble(api, **counts):
    def found():
        groups = api.get("/system/destinations").expect(200)
        return all(groups[name]["count"] == count for name, count in counts.items()) and groups

    return wait_until(found, f"{counts} destinations in trouble")


@pytest.mark.core
@pytest.mark.own_server(RETRY_SCHEDULE=3600)
def test_the_backlog_counts_each_unfinished_delivery_once(server, api, tenant):
    wait_for_backlog(api, size=0, oldest_accepted_at=None, truncated=False)
    tenant.add_webhook().attempt_once()
    paused, failing, hanging = (tenant.add_webhook(answer) for answer in (200, 500, hang))
    paused.pause()
    for _ in range(4):
        tenant.publish(destination_id=paused.id, ordering_key="key")
    tenant.publish(destination_id=failing.id)
    tenant.publish(destination_id=hanging.id, delay_seconds=3600)
    hanging.deliver()

    backlog = wait_for_backlog(api, size=7, in_progress=1, due=1, later=2, blocked=3)
    assert backlog["oldest_accepted_at"] == paused.health()["oldest_waiting_at"]
    server.crash()  # A clean stop would wait for the attempt that hangs.


@pytest.mark.core
@pytest.mark.own_server(RETRY_SCHEDULE=3600)
def test_the_worst_destinations_come_with_their_reasons(server, stored, api, new_tenant, dead_url):
    wait_for_trouble(api, parked=0, failing=0, behind=0)
    tenant, resting = new_tenant(), new_tenant()
    worse, bad, cured = (tenant.add_webhook(*answers) for answers in ([500], [404], [500, 200]))
    for webhook in [bad, worse, worse, cured, cured]:
        webhook.attempt_once()
    parked = tenant.add_webhook(url=dead_url, delivery_policy={"circuit_breaker": {"failures": 1}})
    parked.attempt_once()
    limited, paused = tenant.add_webhook(delivery_policy=ONE_AN_HOUR), tenant.add_webhook()
    limited.attempt_once()
    paused.pause()
    resting.add_webhook()
    api.put(f"{resting.path}/pause").expect(200)
    resting.publish()
    for webhook in [limited, limited, paused]:
        tenant.publish(destination_id=webhook.id)
    wait_for_backlog(api, due=4, in_progress=0)

    server.stop()
    stored.sql(f"UPDATE waiting SET due = due - {AN_HOUR}")
    server.start()
    groups = wait_for_trouble(api, parked=1, failing=2, behind=1)
    fields = ["tenant_id", "id", "reason", "consecutive_failures", "backlog"]
    assert {name: pluck(groups[name]["worst"], *fields) for name in groups if name != "as_of"} == {
        "parked": [(tenant.id, parked.id, "circuit_open", 1, 0)],
        "failing": [
            (tenant.id, worse.id, "attempts_failing", 2, 0),
            (tenant.id, bad.id, "attempts_failing", 1, 0),
        ],
        "behind": [(tenant.id, limited.id, "rate_limit", 0, 2)],
    }
    last, worst = worse.attempts()[-1], groups["failing"]["worst"][0]
    assert worst["last_failure"] == {k: last[k] for k in ["time", "event_id", "code", "cause"]}
    assert (worst["since"], worst["target"]) == (
        worse.attempts()[0]["time"],
        worse.created["target"],
    )

    parked.disable()
    worse.delete()
    (disabled,) = [
        found
        for found in wait_for_trouble(api, parked=0)["failing"]["worst"]
        if found["id"] != bad.id
    ]
    assert (disabled["id"], disabled["reason"]) == (parked.id, "destination_disabled")
    parked.enable()
    wait_for_trouble(api, parked=0, failing=1)


@pytest.mark.own_server
def test_only_ten_of_the_worst_are_listed(api, tenant):
    for _ in range(12):
        tenant.add_webhook(500)
    tenant.publish(eligible_for_retry=False)
    assert len(wait_for_trouble(api, failing=12)["failing"]["worst"]) == 10


@pytest.mark.core
def test_tenants_are_found_by_any_part_of_their_id(api, new_tenant):
    mark = unique("x").replace("_", "")
    names = ["-Acme_1", "-acme%1", "-acme!1", "-acmex1", "-Ärger\\"]
    for name in names:
        new_tenant(mark + name)

    def search(text):
        page = api.get("/tenants", search=text).expect(200)
        assert page["count"] == len(page["models"])
        return {found.removeprefix(mark) for found in ids(page["models"])}

    assert search(mark[:12]) == set(names)
    assert search(f"{mark[4:]}-ACME") == set(names[:4])
    for name in names:
        assert search(mark + name) == {name}
    assert search(f"{mark}%") == set()
    assert len({*ids(api.all_models("/tenants", search=mark, limit=2))}) == len(names)
    api.get("/tenants", search="x" * 513).expect_error(400, naming="search")


@pytest.mark.embedded
def test_a_lone_node_lists_itself_and_its_store(server, api):
    answer = api.get("/system/nodes").expect(200)
    (node,) = answer["nodes"]
    assert node["name"].endswith(f":{server.port}")
    assert (node["self"], node["silent"], node["report"]["service"]) == (True, False, "all")
    assert node["report"]["workers"] == api.get("/healthz").expect(200)["workers"]
    assert answer["dependencies"] == [{"name": "sqlite", "status": "healthy"}]
