"""Tenants, tokens and the routes that describe the server."""

import time

import pytest
from support.differences import ABSENT, Differs, Like, other_status
from support.signatures import jwt_claims, make_jwt
from support.twins import ALWAYS, DESTINATIONS, TENANT

pytestmark = pytest.mark.outpost(TOPICS="user.created,user.deleted")

D = f"{DESTINATIONS}/missing"
OPERATOR_ROUTES = [("POST", "/publish"), ("GET", f"{TENANT}/token"), ("GET", f"{TENANT}/portal")]
TENANT_ROUTES = [
    ("GET", TENANT),
    ("DELETE", TENANT),
    ("GET", DESTINATIONS),
    ("POST", DESTINATIONS),
    *((method, D) for method in ["GET", "PATCH", "DELETE"]),
    ("PUT", f"{D}/enable"),
    ("PUT", f"{D}/disable"),
    ("GET", f"{D}/attempts"),
    ("GET", f"{D}/attempts/missing"),
]
OTHER_ROUTES = [
    ("PUT", TENANT),
    ("POST", "/retry"),
    *(("GET", path) for path in ["/tenants", "/topics", "/events", "/events/missing", "/attempts"]),
    *(("GET", path) for path in ["/attempts/missing", "/metrics/events", "/metrics/attempts"]),
    *(("GET", path) for path in ["/destination-types", "/destination-types/webhook"]),
]


def test_what_always_differs(both):
    both.get(TENANT, ALWAYS["errors"], token="")
    both.put(TENANT, b"{", ALWAYS["details"])
    both.publish(ALWAYS["unmatched"])
    endpoints = both.add_webhook("hook", 500, credentials={"secret": "whsec_c2VjcmV0"})
    both.get(f"{DESTINATIONS}/hook", ALWAYS["health"])
    both.publish(id="event", eligible_for_retry=False)
    both.compare_webhooks(endpoints, 1, ALWAYS["standard"], ALWAYS["agent"])
    both.wait_for_attempts(1)
    both.get("/attempts", ALWAYS["attempt"])
    assert both.subjects_shown == {differs.subject for differs in ALWAYS.values()}


def test_a_tenants_life(both):
    both.get(TENANT)
    both.put(TENANT, {"metadata": {"plan": "pro", "seats": 5, "big": 1000000, "on": True}})
    both.put(TENANT, {"metadata": {"list": [1, "a"], "map": {"b": 1.5}, "none": None, "é": "<&>"}})
    both.put(TENANT, {"METADATA": {"a": "b"}, "unknown": 1})
    both.put(TENANT, {})
    both.put(TENANT)
    for body in [b"{", b"[]", b"null", b'{"metadata":1}', b'{"metadata":[]}', b" "]:
        both.put(TENANT, body)
    both.put(TENANT, b"{} and more", other_status("Strict JSON", 200, 422))
    both.add_webhook("one", topics=["user.deleted"])
    both.add_webhook("two", topics=["user.created", "user.deleted"])
    both.get(TENANT)
    both.add_webhook("all")
    both.get(TENANT)
    both.delete(TENANT)
    for method, path in [*TENANT_ROUTES, *OPERATOR_ROUTES[1:]]:
        both.request(method, path)
    both.put(TENANT)
    both.get(DESTINATIONS)


def test_tenant_ids(both):
    for tenant_id in ["a b", "org:1", "zo%C3%AB", "a.b@c", "%7Bx%7D", "x" * 500]:
        both.put(f"/tenants/{tenant_id.replace(' ', '%20')}")
    both.put("/tenants/a%2Fb", None, other_status("Slashes in a path", 404, 201))
    for tenant_id in ["x" * 513, "a%0Ab"]:
        both.put(f"/tenants/{tenant_id}", None, other_status("Ids and topics", 201, 422))
    for tenant_id in ["a%00b", "a%FFb"]:
        both.put(f"/tenants/{tenant_id}", None, other_status("Bytes in a URL", 201, 400))


def test_listing_tenants(both):
    both.get("/tenants", other_status("Listing tenants", 501, 200))
    paging = Differs("Listing tenants", "pagination.(order_by|dir|limit)", Like("^0?$"))
    both.get("/tenants", paging, token=both.token())
    for query in [{"limit": 0}, {"limit": 101}, {"limit": "x"}, {"dir": "up"}]:
        both.get("/tenants", **query)
    both.get("/tenants", next="a", prev="b")


def test_who_may_call_what(both):
    both.put("/tenants/other")
    own, other = both.token(), both.token("/tenants/other")
    for method, path in OPERATOR_ROUTES + TENANT_ROUTES + OTHER_ROUTES:
        both.request(method, path, token="")
        both.request(method, path, token="wrong")
    for method, path in OPERATOR_ROUTES:
        both.request(method, path, token=own)
    for method, path in TENANT_ROUTES:
        both.request(method, path, token=other)
    for scheme in ["bearer", "Basic", ""]:
        header = f"{scheme} {both.postern.server.api.token}".strip()
        both.request("GET", TENANT, headers={"Authorization": header})
    both.get(TENANT, token=own)
    both.delete("/tenants/other")
    both.get("/topics", token=other)
    for method in ["PUT", "DELETE"]:
        both.request(method, TENANT, None, other_status("A token's rights", 200, 403), token=own)


def test_each_accepts_the_others_tokens(both):
    tokens = [reply["body"]["token"] for reply in both.get(f"{TENANT}/token")]
    claims = [jwt_claims(token) for token in tokens]
    both.compare("claims", [c | {"iat": 0, "exp": c["exp"] - c["iat"]} for c in claims])
    assert both.get(TENANT, token=both.placeholder(reversed(tokens)))[0]["status"] == 200


def test_tokens_signed_by_the_operator(both):
    secret, now = both.outpost.server.settings["API_JWT_SECRET"], int(time.time())
    good = {"iss": "outpost", "sub": "acme", "exp": now + 3600}
    for change in [{}, {"exp": now - 60}, {"nbf": now + 600}, {"iss": "x"}, {"sub": "nobody"}]:
        both.get("/topics", token=make_jwt(good | change, secret))
    both.get("/topics", token=make_jwt(good, "another secret"))
    both.get("/topics", token=make_jwt(good, secret, "none"))
    for claims in [{"iss": "outpost", "sub": "acme"}, good | {"deployment_id": "another"}]:
        refused = other_status("Tokens that you sign", 200, 401)
        both.get("/topics", refused, token=make_jwt(claims, secret))


def test_portal_links(both):
    for theme in ["dark", "light", "sepia", ""]:
        both.get(f"{TENANT}/portal", theme=theme)
    secure = Differs("Portal links", "redirect_url", Like("^http:"), Like("^https:"))
    both.request("GET", f"{TENANT}/portal", None, secure, headers={"X-Forwarded-Proto": "https"})


def test_health_topics_and_unknown_routes(both):
    both.get("/healthz", Differs("Health", "workers.store", ABSENT), token="")
    both.get("/topics")
    both.get("/topics", token=both.token())
    both.get("/nothing")
    both.get("/config")
    both.post("/topics")
    both.get("/topics/", other_status("Slashes in a path", 301, 200))


@pytest.mark.outpost
def test_no_topics(both):
    both.get("/topics")
