"""Creating, reading, listing and deleting tenants."""

from functools import partial

import pytest
from support.client import ids
from support.load import at_once
from support.tenant import unique
from support.times import is_about, unix

pytestmark = pytest.mark.core


def test_put_creates_a_tenant_and_then_updates_it(api):
    tenant_id = unique("tenant")
    created = api.put(f"/tenants/{tenant_id}").expect(201)
    assert list(created) == ["id", "destinations_count", "topics", "created_at", "updated_at"]
    assert (created["id"], created["destinations_count"], created["topics"]) == (tenant_id, 0, [])
    assert is_about(created["created_at"])

    updated = api.put(f"/tenants/{tenant_id}", {"metadata": {"plan": "pro"}}).expect(200)
    assert updated["metadata"] == {"plan": "pro"}
    assert updated["created_at"] == created["created_at"]
    assert unix(updated["updated_at"]) >= unix(created["updated_at"])
    assert api.get(f"/tenants/{tenant_id}").expect(200) == updated


def test_put_replaces_metadata_whole(api, tenant):
    api.put(tenant.path, {"metadata": {"a": "1"}}).expect(200)
    assert api.put(tenant.path, {"metadata": {"b": "2"}}).expect(200)["metadata"] == {"b": "2"}
    assert "metadata" not in api.put(tenant.path).expect(200)
    assert "metadata" not in api.put(tenant.path, b"null\n").expect(200)


def test_metadata_values_become_strings(api, tenant):
    given = {"flag": True, "small": 1.5, "large": 1000000, "none": None, "list": [1, "a"]}
    stored = {"flag": "true", "small": "1.5", "large": "1e+06", "none": "", "list": '[1,"a"]'}
    assert api.put(tenant.path, {"metadata": given}).expect(200)["metadata"] == stored


@pytest.mark.parametrize("name", ["org:1", "a b", "a/b", "zoë", "100%", "a+b", "'; --", "{x}"])
def test_an_id_may_hold_any_printable_text(new_tenant, name):
    tenant = new_tenant(unique(name))
    webhook = tenant.add_webhook(id=name)
    assert (tenant.read()["id"], webhook.read()["id"]) == (tenant.id, name)
    assert webhook.attempt_once()["tenant_id"] == tenant.id


def test_a_tenant_sums_up_its_destinations_disabled_ones_included(tenant):
    tenant.add_webhook(topics=["c", "a"])
    tenant.add_webhook(topics=["b", "a"]).disable()
    assert (tenant.read()["destinations_count"], tenant.read()["topics"]) == (2, ["a", "b", "c"])
    everything = tenant.add_webhook(topics="*")
    assert (tenant.read()["destinations_count"], tenant.read()["topics"]) == (3, ["*"])
    everything.delete()
    assert (tenant.read()["destinations_count"], tenant.read()["topics"]) == (2, ["a", "b", "c"])


def test_deleting_a_tenant_takes_its_destinations_and_leaves_its_log(api, tenant):
    attempt = tenant.add_webhook().attempt_once()
    assert api.delete(tenant.path).expect(200) == {"success": True}
    api.get(tenant.path).expect_error(404, "tenant not found")
    api.delete(tenant.path).expect_error(404, "tenant not found")
    assert api.models("/tenants", id=tenant.id) == []
    assert tenant.publish()["unmatched_reason"] == "unknown_tenant"
    assert ids(tenant.attempts()) == [attempt["id"]]

    assert api.put(tenant.path).expect(201)["destinations_count"] == 0
    assert tenant.publish()["unmatched_reason"] == "no_destinations"


def test_concurrent_puts_create_a_tenant_once(api):
    responses = at_once([partial(api.put, f"/tenants/{unique('tenant')}")] * 8)
    assert sorted(response.status for response in responses) == [200] * 7 + [201]


@pytest.mark.own_server
def test_the_list_holds_twenty_newest_first_and_counts_them_all(api, new_tenant):
    tenants = [new_tenant(f"tenant_{number:02}") for number in range(22)]
    tenants[-1].add_webhook(topics=["a"])
    page = api.get("/tenants").expect(200)
    assert page["models"] == [tenant.read() for tenant in reversed(tenants[2:])]
    assert page["count"] == 22
    assert (page["pagination"]["limit"], page["pagination"]["dir"]) == (20, "desc")


def test_the_portal_link_carries_a_token_and_a_known_theme(server, api, tenant):
    link = api.get(f"{tenant.path}/portal", theme="dark").expect(200)
    assert link["tenant_id"] == tenant.id
    token = link["redirect_url"].removeprefix(f"{server.url}?token=").removesuffix("&theme=dark")
    assert link["redirect_url"] == f"{server.url}?token={token}&theme=dark"
    assert api.using(token).get(tenant.path).expect(200)["id"] == tenant.id
    unthemed = api.get(f"{tenant.path}/portal", theme="pink").expect(200)
    assert "theme=" not in unthemed["redirect_url"]


@pytest.mark.own_server(PORTAL_PUBLIC_URL="https://localhost:8443")
def test_the_portal_link_uses_the_public_url_when_there_is_one(api, tenant):
    link = api.get(f"{tenant.path}/portal").expect(200)
    assert link["redirect_url"].startswith("https://localhost:8443?token=")
