"""A tenant's whole life through Outpost's Python SDK, which checks answers against its models."""

from datetime import UTC, datetime, timedelta

import pytest
from support.client import BASE_PATH
from support.signatures import assert_default_signature
from support.waiting import wait_until

TENANT = "acme"


def connect(server, credential):
    from outpost_sdk import Outpost  # Late, because it is heavy.

    return Outpost(server_url=server.url + BASE_PATH, api_key=credential)


def ids(models):
    return [model.id for model in models]


def read_catalog(sdk):
    assert sdk.health.check().status == "healthy"
    assert sdk.topics.list() == ["user.created", "user.deleted"]
    assert sdk.schemas.list_destination_types()[0].type == "webhook"
    assert sdk.schemas.get_destination_type(type_="webhook").config_fields[0].key == "url"


def create_tenant(sdk):
    assert sdk.tenants.upsert(tenant_id=TENANT).id == TENANT
    sdk.tenants.upsert(tenant_id=TENANT, body={"metadata": {"plan": "pro"}})
    assert sdk.tenants.get(tenant_id=TENANT).metadata == {"plan": "pro"}
    assert ids(sdk.tenants.list(request={}).models) == [TENANT]
    assert "theme=dark" in sdk.tenants.get_portal_url(tenant_id=TENANT, theme="dark").redirect_url


def create_destination(destinations, url):
    body = {"type": "webhook", "topics": "*", "config": {"url": url}}
    created = destinations.create(tenant_id=TENANT, body=body)
    named = {"tenant_id": TENANT, "destination_id": created.id}
    assert destinations.disable(**named).disabled_at
    assert destinations.enable(**named).disabled_at is None
    changes = {
        "type": "webhook",
        "topics": ["user.created"],
        "credentials": {"rotate_secret": True},
    }
    destinations.update(**named, body=changes)
    destination = destinations.get(**named)
    assert destination.credentials.previous_secret == created.credentials.secret
    listed = destinations.list(tenant_id=TENANT, type_="webhook", topics=["user.created"])
    assert ids(listed) == [created.id]
    return destination


def wait_for_attempts(sdk, count):
    query = {"dir": "asc", "include": ["event.data", "response_data", "destination"]}
    wait_until(lambda: len(sdk.attempts.list(request=query).models) >= count, f"{count} attempts")
    return sdk.attempts.list(request=query).models


def publish_and_retry(sdk, destination_id):
    event = {"tenant_id": TENANT, "topic": "user.created", "eligible_for_retry": False}
    event |= {"data": {"name": "Zoë"}}
    first = sdk.publish(request=event | {"metadata": {"source": "sdk"}})
    assert first.destination_ids == [destination_id]
    assert sdk.publish(request=event | {"id": first.id}).duplicate

    (failed,) = wait_for_attempts(sdk, 1)
    assert (failed.status, failed.code, failed.event.data) == ("failed", "500", event["data"])
    assert failed.destination.id == destination_id
    assert sdk.retry(request={"event_id": first.id, "destination_id": destination_id}).success
    _, retried = wait_for_attempts(sdk, 2)
    assert (retried.status, retried.manual, retried.attempt_number) == ("success", True, 2)

    second = sdk.publish(request=event)
    wait_for_attempts(sdk, 3)
    return first.id, second.id


def read_log(sdk, destination_id, first, second):
    page = sdk.events.list(request={"limit": 1, "time": {"gte": datetime(2020, 1, 1, tzinfo=UTC)}})
    next_page = sdk.events.list(request={"limit": 1, "next_cursor": page.pagination.next_cursor})
    assert ids(page.models + next_page.models) == [second, first]
    assert sdk.events.get(event_id=first).metadata == {"source": "sdk"}

    named = {"tenant_id": TENANT, "destination_id": destination_id}
    (failure,) = sdk.destinations.list_attempts(request=named | {"status": "failed"}).models
    assert sdk.attempts.get(attempt_id=failure.id).event_id == first
    assert sdk.destinations.get_attempt(**named, attempt_id=failure.id).code == "500"


def read_metrics(metrics):
    now, day = datetime.now(UTC), timedelta(days=1)
    query = {"time": {"start": now - day, "end": now + day}, "measures": ["count"]}
    hours = metrics.get_event_metrics(request=query | {"granularity": "1h"}).data
    assert sum(hour.metrics["count"] for hour in hours) == 2
    rows = metrics.get_attempt_metrics(request=query | {"dimensions": ["status"]}).data
    counts = {row.dimensions["status"]: row.metrics["count"] for row in rows}
    assert counts == {"failed": 1, "success": 2}


def delete_everything(sdk, destination_id):
    from outpost_sdk.errors import NotFoundError

    named = {"tenant_id": TENANT, "destination_id": destination_id}
    assert sdk.destinations.delete(**named).success
    with pytest.raises(NotFoundError):
        sdk.destinations.get(**named)
    assert sdk.tenants.delete(tenant_id=TENANT).success
    with pytest.raises(NotFoundError):
        sdk.tenants.get(tenant_id=TENANT)


@pytest.mark.own_server(TOPICS="user.created,user.deleted")
def test_the_python_sdk_drives_a_tenant_from_creation_to_deletion(server, receiver):
    endpoint = receiver.endpoint(500, 200)
    with connect(server, server.api.token) as sdk:
        read_catalog(sdk)
        create_tenant(sdk)
        destination = create_destination(sdk.destinations, endpoint.url)
        first, second = publish_and_retry(sdk, destination.id)
        with connect(server, sdk.tenants.get_token(tenant_id=TENANT).token) as tenants_sdk:
            read_log(tenants_sdk, destination.id, first, second)
            read_metrics(tenants_sdk.metrics)
        delete_everything(sdk, destination.id)

    assert endpoint.event_ids() == [first, first, second]
    secrets = destination.credentials.secret, destination.credentials.previous_secret
    for request in endpoint.requests:
        assert_default_signature(request, *secrets)
