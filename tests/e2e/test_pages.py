"""How the pages of the portal and the console, and their files, are served."""

import gzip
import re

import pytest

LARGEST_GZIPPED_SCRIPT = 150_000


def fetch(server, path, method="GET", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return server.api.using(None).at_root().request(method, path, headers=headers)


def files_of(server, path):
    """Its style sheet and its script."""
    return re.findall(r'(?:href|src)="(/[^"]+)"', fetch(server, path).body.decode())


def policy_of(server, path):
    policy = fetch(server, path).headers["content-security-policy"]
    return {name: sources for name, *sources in map(str.split, policy.split(";"))}


def test_any_path_that_is_not_a_file_or_the_apis_gives_a_page(server):
    for path in ["/", "/?token=x", "/new/topics", "/events/order.17", "/consoles"]:
        assert "/assets/portal-" in files_of(server, path)[1]
    for path in ["/console", "/console/", "/console/tenants/example.com"]:
        assert "/assets/console-" in files_of(server, path)[1]
    for path in ["/api", "/api/v2/x", "/favicon.ico", "/assets", "/assets/portal.js", "/livez/x"]:
        fetch(server, path).expect_error(404)
    fetch(server, "/", "POST").expect_error(404)


def test_a_page_may_load_nothing_from_elsewhere_and_is_not_kept(server):
    for path, ancestors in [("/", "'self'"), ("/console", "'none'")]:
        policy = policy_of(server, path)
        assert policy["default-src"] == ["'none'"]
        assert policy["script-src"] == policy["style-src"] == policy["connect-src"] == ["'self'"]
        assert policy["img-src"] == ["'self'", "data:"]
        assert policy["frame-ancestors"] == [ancestors]
        headers = fetch(server, path).headers
        assert headers["cache-control"] == "no-store"
        assert headers["referrer-policy"] == "no-referrer"
        assert headers["x-content-type-options"] == "nosniff"


def test_files_are_gzipped_for_those_who_ask_and_cached_for_good(server):
    for path, kind in zip(files_of(server, "/"), ["text/css", "text/javascript"], strict=True):
        plain = fetch(server, path, Accept_Encoding="br, gzip;q=0")
        packed = fetch(server, path, Accept_Encoding="br, gzip;q=0.5")
        assert "content-encoding" not in plain.headers
        assert packed.headers["content-encoding"] == "gzip"
        assert gzip.decompress(packed.body) == plain.body
        assert plain.headers.get_content_type() == kind
        assert "immutable" in plain.headers["cache-control"]
        assert fetch(server, path, If_None_Match=plain.headers["etag"]).status == 304
        assert fetch(server, path, If_None_Match='"another"').status == 200


def test_the_scripts_of_both_stay_small(server):
    scripts = [files_of(server, path)[1] for path in ["/", "/console"]]
    sizes = [len(fetch(server, script, Accept_Encoding="gzip").body) for script in scripts]
    assert sum(sizes) <= LARGEST_GZIPPED_SCRIPT


@pytest.mark.own_server(
    PORTAL_LOGO="https://cdn.example.com/a logo;.png?v=2",
    PORTAL_LOGO_DARK="data:image/png;base64,AAAA",
    PORTAL_FAVICON_URL="/icon.png",
    PORTAL_REFERER_URL="https://app.example.com:8443/settings",
)
def test_only_the_operators_images_and_site_are_let_in(server):
    policy = policy_of(server, "/")
    assert policy["img-src"] == ["'self'", "data:", "https://cdn.example.com/a%20logo%3B.png"]
    assert policy["frame-ancestors"] == ["'self'", "https://app.example.com:8443"]
    assert policy_of(server, "/console")["frame-ancestors"] == ["'none'"]

    server.restart(PORTAL_FRAME_ANCESTORS="https://*.example.com, http://localhost:3000/")
    ancestors = policy_of(server, "/")["frame-ancestors"]
    assert ancestors == ["'self'", "https://*.example.com", "http://localhost:3000"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PORTAL_REFERER_URL", "javascript:alert(1)"),
        ("PORTAL_LOGO", "logo.png"),
        ("PORTAL_BRAND_COLOR", "6122E7"),
        ("PORTAL_FORCE_THEME", "blue"),
        ("PORTAL_FRAME_ANCESTORS", "*"),
    ],
)
def test_a_mistyped_setting_stops_start_up(unstarted_server, name, value):
    assert name in unstarted_server.refusal(**{name: value})


@pytest.mark.own_server(PORTAL_PUBLIC_URL="https://example.com/my/hooks")
def test_a_path_prefix_works_whether_or_not_the_proxy_removes_it(server, tenant):
    link = server.api.get(f"{tenant.path}/portal").expect(200)["redirect_url"]
    assert link.startswith("https://example.com/my/hooks/?token=")
    assert files_of(server, "/my/hooks/events") == files_of(server, "/events")
    script = files_of(server, "/")[1]
    assert script.startswith("/my/hooks/assets/")
    assert fetch(server, script).body == fetch(server, script.removeprefix("/my/hooks")).body
    server.api.at_root().get(f"/my/hooks/api/v1{tenant.path}").expect(200)
    fetch(server, f"/my/hooks/api/v1{tenant.path}").expect_error(401)
