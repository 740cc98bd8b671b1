"""The public port: tenants' routes and nothing else."""

from collections import defaultdict
from contextlib import ExitStack, closing
from http.client import IncompleteRead
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from support.client import BASE_PATH, Client, ids
from support.ports import ReservedPort
from support.routes import api_routes
from support.server import API_KEY

PUBLIC = {"PUBLIC_HOST": "127.0.0.1", "PUBLIC_PORT": 0}


def public_port(server):
    (line,) = [line for line in server.logged("also listening") if line["port"] == "public"]
    return urlsplit(line["url"]).port


def public_api(server, token=None):
    return Client(SimpleNamespace(port=public_port(server)), token)


@pytest.mark.own_server(**PUBLIC)
def test_it_serves_tokens_and_probes_but_not_the_operator(server, tenant):
    own = public_api(server, tenant.own_api().token)
    assert tenant.try_webhook(api=own).expect(201)["tenant_id"] == tenant.id
    assert public_api(server).at_root().get("/healthz").expect(200)["status"] == "healthy"

    operator = public_api(server, API_KEY)
    for path in [tenant.path, "/tenants", "/events"]:
        operator.get(path).expect_error(401, "unauthorized")
    for api in [own, operator, public_api(server)]:
        api.post("/publish", tenant.event()).expect_error(404, "not found")
        for route in api_routes():
            if route.access == "ADMIN":
                path = route.path.format_map(defaultdict(lambda: tenant.id))
                api.request(route.method, path).expect_error(404, "not found")
        for path in ["/console", "/console/", "/console/tenants", "/metrics"]:
            assert api.at_root().get(path).status == 404, path
    assert tenant.events() == []


@pytest.mark.own_server(API_AUTH="none", **PUBLIC)
def test_it_is_never_open(server, tenant, new_tenant):
    other = new_tenant()
    for token in [None, "anything", API_KEY]:
        public_api(server, token).get("/tenants").expect_error(401, "unauthorized")
    own = public_api(server, tenant.own_api().token)
    assert ids(own.models("/tenants")) == [tenant.id]
    own.get(other.path).expect_error(403, "forbidden")


@pytest.mark.own_server(**PUBLIC)
def test_portal_links_lead_to_it_unless_there_is_a_public_url(server, api, tenant):
    def origin():
        headers = {"Host": "private.invalid:1", "X-Forwarded-Proto": "https"}
        link = api.request("GET", f"{tenant.path}/portal", headers=headers).expect(200)
        return link["redirect_url"].partition("?")[0]

    assert origin() == f"http://127.0.0.1:{public_port(server)}"
    server.restart(PUBLIC_HOST=None)
    assert origin() == f"http://private.invalid:{public_port(server)}"
    server.restart(PORTAL_PUBLIC_URL="https://hooks.invalid", **PUBLIC)
    assert origin() == "https://hooks.invalid"


@pytest.mark.own_server(**PUBLIC)
def test_replies_that_a_tenant_leaves_unread_do_not_pile_up(server, tenant, new_tenant):
    neighbour = new_tenant()
    for owner in [tenant, neighbour]:
        owner.add_webhook().pause()
        for _ in range(15):  # Four pages of these fit the limit, and five do not.
            owner.publish(data={"text": "x" * 1_000_000})

    with ExitStack() as connections:

        def ask(owner):
            connection = connections.enter_context(closing(public_api(server).connect()))
            headers = {"Authorization": f"Bearer {owner.own_api().token}"}
            connection.request("GET", f"{BASE_PATH}/events", headers=headers)
            return connection.getresponse()

        neighbours, oldest, *others = map(ask, [neighbour, *[tenant] * 5])
        with pytest.raises(IncompleteRead):
            oldest.read()
        for response in [neighbours, *others]:
            assert len(response.read()) > 15_000_000


def test_it_is_off_by_default(server):
    assert server.logged("also listening") == []


def test_a_clash_names_the_setting(unstarted_server):
    with closing(ReservedPort()) as port:
        clash = PUBLIC | {"API_PORT": port.number, "PUBLIC_PORT": port.number}
        assert "PUBLIC_PORT" in unstarted_server.refusal(**clash)
