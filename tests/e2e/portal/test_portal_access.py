"""How a customer gets into the portal, and how the operator makes it their own."""

import re

import pytest
from playwright.sync_api import expect
from support.behaviours import answer
from support.portal import button, link, open_portal, portal_link
from support.signatures import make_jwt

LOGO = b'<svg xmlns="http://www.w3.org/2000/svg" width="60" height="20"/>'


def html(text):
    return answer(200, text.encode(), {"Content-Type": "text/html"})


def theme_of(page):
    return page.locator("html")


def test_the_token_leaves_the_address_and_lasts_as_long_as_the_tab(server, visitor, page, tenant):
    page.goto(portal_link(tenant, theme="dark"))
    expect(page.get_by_text("No destinations yet")).to_be_visible()
    assert page.url == f"{server.url}/"
    expect(theme_of(page)).to_have_attribute("data-theme", "dark")
    button(page, "Use the light theme").click()
    page.reload()
    expect(page.get_by_text("No destinations yet")).to_be_visible()
    expect(theme_of(page)).to_have_attribute("data-theme", "light")
    expect(page.get_by_text("Powered by Postern")).to_be_visible()

    other_tab = visitor.context.new_page()
    other_tab.goto(server.url)
    expect(other_tab.get_by_text("This link is missing or has expired")).to_be_visible()
    other_tab.close()
    tenant.api.delete(tenant.path).expect(200)
    page.reload()
    expect(page.get_by_text("This link is missing or has expired")).to_be_visible()
    assert visitor.origins == {server.url}


@pytest.mark.own_server
def test_it_wears_the_operators_brand_under_their_path_and_in_their_frame(
    server, visitor, page, tenant, receiver
):
    logo = receiver.endpoint(answer(200, LOGO, {"Content-Type": "image/svg+xml"}))
    site, refresh = receiver.endpoint(), receiver.endpoint()
    server.restart(
        PORTAL_PUBLIC_URL="https://example.com/my/hooks/",
        PORTAL_ORGANIZATION_NAME='A&B <"Co">',
        PORTAL_LOGO="/unused.png",
        PORTAL_LOGO_DARK=f"{logo.url}?v=1",
        PORTAL_FAVICON_URL=logo.url,
        PORTAL_BRAND_COLOR="#ffd500",
        PORTAL_FORCE_THEME="dark",
        PORTAL_REFERER_URL=site.url,
        PORTAL_REFRESH_URL=refresh.url,
        PORTAL_DISABLE_OUTPOST_BRANDING="true",
    )
    address = portal_link(tenant, theme="light").replace("https://example.com", server.url)
    page.goto(address)
    expect(page.get_by_role("img", name='A&B <"Co">')).to_have_js_property("naturalWidth", 60)
    expect(link(page, "Add destination")).to_have_css("background-color", "rgb(255, 213, 0)")
    expect(theme_of(page)).to_have_attribute("data-theme", "dark")
    expect(link(page, 'Back to A&B <"Co">')).to_have_attribute("href", site.url)
    expect(page.locator("link[rel=icon]")).to_have_attribute("href", logo.url)
    expect(page.get_by_role("button", name="theme")).to_have_count(0)
    expect(page.get_by_text("Postern")).to_have_count(0)
    link(page, "Events").click()
    page.reload()
    expect(page.get_by_text("No events yet")).to_be_visible()
    assert page.url == f"{server.url}/my/hooks/events"
    assert visitor.origins == {server.url, receiver.origin}
    assert not any("referer" in request.headers for request in logo.requests)

    site.behave(html(f'<iframe src="{address}" width="900" height="600"></iframe>'))
    page.goto(site.url)
    expect(page.frame_locator("iframe").get_by_text("No destinations yet")).to_be_visible()

    # A refused token leads to the operator for a new one, but not round in circles.
    refused = re.sub(r"(token=[^&]*)", r"\1x", address)
    refresh.behave(answer(302, headers={"Location": refused}))
    page.goto(refused, wait_until="commit")
    refresh.wait()
    expect(link(page, "Get a new link")).to_have_attribute("href", refresh.url)


def test_no_other_site_may_frame_it(visitor, page, tenant, receiver):
    stranger = receiver.endpoint(html(f'<iframe src="{portal_link(tenant)}"></iframe>'))
    with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
        page.goto(stranger.url)
    page.close()
    visitor.faults.clear()


def test_a_link_may_lead_to_any_page(page, tenant):
    webhook = tenant.add_webhook()
    open_portal(page, tenant, f"/destinations/{webhook.id}/deliveries?status=failed")
    expect(page.get_by_label("Failed")).to_be_checked()
    assert page.url.endswith("/deliveries?status=failed")


@pytest.mark.own_server(API_AUTH="none")
def test_on_an_open_server_it_shows_one_tenant_whatever_its_token(server, page, new_tenant):
    own, other = new_tenant(), new_tenant()
    attempts = [
        tenant.add_webhook(500, id="same").attempt_once(id="same", topic=topic)
        for tenant, topic in [(own, "own.topic"), (other, "other.topic")]
    ]
    token = make_jwt({"sub": own.id}, "a secret that has been replaced")

    page.goto(f"{server.url}?token={token}")
    expect(page.get_by_role("img", name="1 attempt", exact=True)).to_be_visible()
    page.goto(f"{server.url}/destinations/same")
    expect(page.locator(".stats")).to_contain_text("Events1Attempts1Error")
    for path in ["/events/same", "/events", "/attempts"]:
        page.goto(server.url + path)
        expect(page.locator("main")).to_contain_text("own.topic")
        assert "other.topic" not in page.content()
    button(page, "Replay failed").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 delivery will be sent again.")
    page.goto(f"{server.url}/attempts/{attempts[1]['id']}")
    expect(page.get_by_role("heading", name="Attempt not found")).to_be_visible()
