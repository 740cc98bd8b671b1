"""Every route, called with one tenant's token and another's ids.

A route that is new is tried too. If its ids or its body are of a new kind, its test fails until
`Estate` or `NEEDS` provides them.
"""

import json
from datetime import UTC, datetime, timedelta
from string import Template
from urllib.parse import urlencode

import pytest
from support.jobs import Job
from support.routes import api_routes
from support.tenant import unique
from support.waiting import wait_until

ROUTES = api_routes()
JOB_KINDS = ["/replays", "/cancellations"]
NOW = datetime.now(UTC)
CHART = {
    "time[start]": (NOW - timedelta(days=1)).isoformat(),
    "time[end]": (NOW + timedelta(days=1)).isoformat(),
    "measures[]": "count",
    "dimensions[]": "topic",
}
# The query and the body without which a route would refuse even its rightful caller.
NEEDS = {
    "GET /metrics/events": (CHART, None),
    "GET /metrics/attempts": (CHART, None),
    "POST /retry": ({}, {"event_id": "$event_id", "destination_id": "$destination_id"}),
    "POST /replays": ({}, {"destination_id": "$destination_id", "states": ["delivered"]}),
    "POST /cancellations": ({}, {"destination_id": "$destination_id"}),
    "PATCH /tenants/{tenant_id}/destinations/{destination_id}": ({}, {"topics": ["changed"]}),
    "POST /tenants/{tenant_id}/destinations": (
        {},
        {"type": "webhook", "topics": ["other"], "config": {"url": "http://127.0.0.1:1/"}},
    ),
}
# Parameters that search, and the kind of id that each takes.
FILTERS = {"id": "event_id", "id[]": "tenant_id", "search": "tenant_id"} | {
    key: name
    for name in ["tenant_id", "destination_id", "event_id", "topic"]
    for key in [f"{name}[0]", f"filters[{name}]"]
}


class Estate:
    """A tenant with one of everything. All that it has is named by `ids` or holds its `mark`."""

    def __init__(self, tenant):
        self.tenant = tenant
        self.mark = unique("private")
        self.webhook = tenant.add_webhook(metadata={"note": self.mark})
        event = {"topic": self.mark, "data": {"note": self.mark}}
        attempt = self.webhook.attempt_once(**event)
        self.scheduled = tenant.publish(delay_seconds=3600, **event)["id"]
        nothing = {"tenant_id": tenant.id, "topics": ["none"]}
        self.jobs = [Job(tenant.own_api(), kind, **nothing) for kind in JOB_KINDS]
        for job in self.jobs:
            job.finish()
        self.ids = {
            "tenant_id": tenant.id,
            "destination_id": self.webhook.id,
            "event_id": attempt["event_id"],
            "attempt_id": attempt["id"],
            "replay_id": self.jobs[0].id,
            "cancellation_id": self.jobs[1].id,
            "dead_letter_id": unique("letter"),
            "topic": self.mark,
        }

    def state(self):
        deliveries = [
            self.tenant.api.get(f"/events/{event_id}/deliveries").expect(200)
            for event_id in [self.ids["event_id"], self.scheduled]
        ]
        tenant = self.tenant
        history = [tenant.events(), tenant.attempts(), [job.read() for job in self.jobs]]
        return tenant.read(), tenant.destinations(), deliveries, history


def requests_for(route, ids):
    """Yields (path, body): plain, and then with the ids pressed on it in each other way."""
    query, body = NEEDS.get(str(route), ({}, None))
    body = body and json.loads(Template(json.dumps(body)).substitute(ids))
    path = route.path.format(type="webhook", **ids)
    extras = [{}, {"tenant_id": ids["tenant_id"]}]
    if route.method == "GET" and "{" not in route.path:
        extras += [{key: ids[name]} for key, name in FILTERS.items()]
    for extra in extras:
        yield f"{path}?{urlencode(query | extra)}", body
    if body:
        yield f"{path}?{urlencode(query)}", body | {"tenant_id": ids["tenant_id"]}


def wait_for_job(api, path):
    wait_until(lambda: api.get(path).expect(200)["status"] != "running", "the job to end")


@pytest.fixture
def owner(tenant):
    return Estate(tenant)


def test_only_the_probes_and_the_apis_description_need_no_credential(api, owner):
    public = [route.path for route in ROUTES if route.access == "PUBLIC"]
    assert public == ["/healthz", "/livez", "/openapi.json"]
    for route in ROUTES:
        if route.access != "PUBLIC":
            path, body = next(requests_for(route, owner.ids))
            api.using(None).request(route.method, path, body).expect_error(401)


def test_no_token_opens_a_route_of_the_operators(owner, new_tenant):
    before = owner.state()
    for caller in [owner.tenant.own_api(), new_tenant().own_api()]:
        for route in ROUTES:
            if route.access == "ADMIN":
                path, body = next(requests_for(route, owner.ids))
                caller.request(route.method, path, body).expect_error(403, "forbidden")
    assert owner.state() == before


@pytest.mark.parametrize("route", [r for r in ROUTES if r.access == "TENANT"], ids=str)
def test_another_tenants_ids_are_as_good_as_none(route, owner, new_tenant):
    before = owner.state()
    made_up = {name: unique("none") for name in owner.ids}

    def statuses(ids, disguised):
        stranger = new_tenant()
        caller = stranger.own_api()
        if disguised:  # It names itself, and has chosen the same id for a destination of its own.
            ids = ids | {"tenant_id": stranger.id}
            known = stranger.add_webhook(id=ids["destination_id"]).id
        else:
            known = ""
        for path, body in requests_for(route, ids):
            response = caller.request(route.method, path, body)
            told = [value for value in owner.ids.values() if value.encode() in response.body]
            assert [value for value in told if value not in f"{path}{body}{known}"] == [], path
            if response.status == 202 and route.path in JOB_KINDS:  # A token runs one at a time.
                wait_for_job(caller, f"{route.path}/{response.expect(202)['id']}")
            yield response.status

    for disguised in [False, True]:
        assert list(statuses(owner.ids, disguised)) == list(statuses(made_up, disguised))
    assert owner.state() == before

    # Or all of that may have been refused for some other reason.
    path, body = next(requests_for(route, owner.ids))
    response = owner.tenant.own_api().request(route.method, path, body)
    assert response.status in [200, 201, 202], response
