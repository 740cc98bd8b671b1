"""Who may call what, and that tenants never see each other."""

import time
from collections import defaultdict

import pytest
from support.client import ids
from support.routes import api_routes
from support.server import API_KEY, JWT_SECRET
from support.signatures import jwt_claims, jwt_signature, make_jwt

# test_isolation.py tries every route with no credential, and with another tenant's token and ids.
TENANT_PATH = "/tenants/{tenant_id}"
UNDER_A_TENANT = [route for route in api_routes() if route.path.startswith(TENANT_PATH)]


def call(api, route, tenant_id):
    path = route.path.format_map(defaultdict(lambda: "some-id", tenant_id=tenant_id))
    return api.request(route.method, path, {} if route.method in ["POST", "PATCH"] else None)


def claims_for(tenant, **changes):
    now = int(time.time())
    claims = {"iss": "outpost", "sub": tenant.id, "iat": now, "exp": now + 600} | changes
    return {name: value for name, value in claims.items() if value is not None}


def test_nearly_the_key_is_not_the_key(api):
    for token in ["wrong", API_KEY[:-1], API_KEY + "x"]:
        api.using(token).get("/topics").expect_error(401, "unauthorized")


def test_a_token_cannot_reach_another_tenant_or_learn_whether_it_exists(tenant, new_tenant):
    intruder = new_tenant().own_api()
    for route in UNDER_A_TENANT:
        for tenant_id in [tenant.id, "nobody"]:
            call(intruder, route, tenant_id).expect_error(403, "forbidden")


def test_a_destination_cannot_be_reached_through_another_tenants_path(tenant, new_tenant):
    tenant.add_webhook(id="some-id").attempt_once()
    intruder = new_tenant()
    for route in UNDER_A_TENANT:
        if route.path.endswith("/attempts"):
            assert call(intruder.own_api(), route, intruder.id).expect(200)["models"] == []
        elif "{destination_id}" in route.path:
            call(intruder.own_api(), route, intruder.id).expect_error(404)


def test_routes_under_an_unknown_tenant_are_404(api):
    for route in UNDER_A_TENANT:
        if str(route) != f"PUT {TENANT_PATH}":
            call(api, route, "nobody").expect_error(404, "tenant not found")


@pytest.mark.parametrize("header", [API_KEY, f"bearer {API_KEY}", f"Basic {API_KEY}", "Bearer "])
def test_only_the_bearer_scheme_is_accepted(api, header):
    api.request("GET", "/topics", headers={"Authorization": header}).expect_error(401)


def test_a_token_is_an_hs256_jwt_good_for_a_day(api, tenant):
    issued = api.get(f"{tenant.path}/token").expect(200)
    assert issued["tenant_id"] == tenant.id
    signed_part, _, signature = issued["token"].rpartition(".")
    assert signature == jwt_signature(signed_part, JWT_SECRET)
    claims = jwt_claims(issued["token"])
    assert (claims["iss"], claims["sub"]) == ("outpost", tenant.id)
    assert claims["iat"] == pytest.approx(time.time(), abs=120)
    assert claims["exp"] - claims["iat"] == 24 * 3600


def test_a_token_that_the_platform_signs_itself_is_accepted(api, tenant):
    own_api = api.using(make_jwt(claims_for(tenant), JWT_SECRET))
    assert own_api.get(tenant.path).expect(200)["id"] == tenant.id


@pytest.mark.parametrize(
    ("changes", "secret", "algorithm"),
    [
        pytest.param({}, "another secret", "HS256", id="wrong secret"),
        pytest.param({}, "", "HS256", id="empty secret"),
        pytest.param({}, JWT_SECRET, "none", id="unsigned"),
        pytest.param({}, JWT_SECRET, "RS256", id="other algorithm"),
        pytest.param({"exp": 1_000_000_000}, JWT_SECRET, "HS256", id="expired"),
        pytest.param({"exp": None}, JWT_SECRET, "HS256", id="no expiry"),
        pytest.param({"nbf": 9_000_000_000}, JWT_SECRET, "HS256", id="not yet valid"),
        pytest.param({"iss": "someone"}, JWT_SECRET, "HS256", id="other issuer"),
        pytest.param({"sub": None}, JWT_SECRET, "HS256", id="no tenant"),
        pytest.param({"sub": "nobody"}, JWT_SECRET, "HS256", id="unknown tenant"),
        pytest.param({"deployment_id": "other"}, JWT_SECRET, "HS256", id="other deployment"),
    ],
)
def test_a_flawed_token_is_refused(api, tenant, changes, secret, algorithm):
    token = make_jwt(claims_for(tenant, **changes), secret, algorithm)
    api.using(token).get("/events").expect_error(401, "unauthorized")


@pytest.mark.own_server(DEPLOYMENT_ID="blue")
def test_a_token_names_its_deployment(tenant):
    own_api = tenant.own_api()
    assert jwt_claims(own_api.token)["deployment_id"] == "blue"
    own_api.get(tenant.path).expect(200)


def test_a_token_dies_with_its_tenant(api, tenant):
    own_api = tenant.own_api()
    api.delete(tenant.path).expect(200)
    for path in [tenant.path, "/events", "/attempts", "/tenants"]:
        own_api.get(path).expect_error(401, "unauthorized")


def test_a_token_manages_its_own_destinations(tenant):
    own_api = tenant.own_api()
    path = f"{tenant.path}/destinations/{tenant.try_webhook(api=own_api).expect(201)['id']}"
    assert own_api.patch(path, {"topics": ["a"]}).expect(200)["topics"] == ["a"]
    assert own_api.put(f"{path}/disable").expect(200)["disabled_at"]
    enabled, read = own_api.put(f"{path}/enable").expect(200), own_api.get(path).expect(200)
    assert enabled | {"health": read["health"]} == read
    own_api.delete(path).expect(200)
    assert own_api.get(f"{tenant.path}/destinations").expect(200) == []


def test_a_token_lists_only_its_own_tenant(tenant, new_tenant):
    page = tenant.own_api().get("/tenants", id=new_tenant().id).expect(200)
    assert (ids(page["models"]), page["count"]) == ([tenant.id], 1)


def test_a_token_sees_only_its_own_events_and_attempts(tenant, new_tenant):
    other = new_tenant()
    mine, theirs = tenant.add_webhook().attempt_once(), other.add_webhook().attempt_once()
    own_api = tenant.own_api()
    for path, key in [("/events", "event_id"), ("/attempts", "id")]:
        assert ids(own_api.models(path)) == [mine[key]]
        assert ids(own_api.models(path, tenant_id=tenant.id)) == [mine[key]]
        assert own_api.models(path, destination_id=theirs["destination_id"]) == []
        own_api.get(f"{path}/{mine[key]}").expect(200)
        own_api.get(f"{path}/{theirs[key]}").expect_error(404)
        assert own_api.get(f"{path}/{theirs[key]}", tenant_id=other.id).status in [403, 404]


@pytest.mark.parametrize("path", ["/events", "/attempts"])
@pytest.mark.parametrize(
    "query", ["tenant_id=x", "tenant_id[]=x", "tenant_id[0]=x", "tenant_id={own}&tenant_id=x"]
)
def test_a_token_cannot_ask_for_another_tenants_log(tenant, path, query):
    tenant.own_api().get(f"{path}?{query.format(own=tenant.id)}").expect_error(
        403, "tenant_id query parameter does not match authenticated tenant"
    )


def test_a_token_retries_only_its_own_events(tenant, new_tenant):
    other = new_tenant()
    mine, theirs = tenant.add_webhook(id="same"), other.add_webhook(id="same")
    event_id = theirs.attempt_once()["event_id"]
    mine.try_retry(event_id, tenant.own_api()).expect_error(404, "event not found")
    theirs.retry(event_id, other.own_api())
    theirs.endpoint.wait(2)
    assert mine.endpoint.count() == 0


@pytest.mark.own_server(API_AUTH="none", API_KEY=None)
def test_authentication_is_off_only_when_asked(api):
    assert api.using(None).put("/tenants/acme").expect(201)["id"] == "acme"


@pytest.mark.own_server(API_AUTH="none")
def test_on_an_open_server_a_token_is_still_its_tenants(api, tenant, new_tenant):
    new_tenant()
    assert ids(tenant.own_api().models("/tenants")) == [tenant.id]
    expired = make_jwt(claims_for(tenant, exp=1_000_000_000), JWT_SECRET)
    api.using(expired).get("/tenants").expect_error(401)
    for other in ["anything", make_jwt(claims_for(tenant), "a gateway's secret")]:
        assert len(api.using(other).models("/tenants")) == 2
