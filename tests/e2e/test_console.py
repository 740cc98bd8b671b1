"""The operator's journeys through the console, in Chromium."""

import re
from datetime import datetime, timedelta
from urllib.parse import parse_qs, quote, urlencode

import pytest
from playwright.sync_api import expect
from support.browser import PHONE, fits_its_window
from support.intake import Intake
from support.server import API_KEY, BASE_SETTINGS
from support.tenant import unique

MARKUP = "<img src=x onerror=alert(1)>"


def enter(page, server, path=""):
    page.goto(f"{server.url}/console{path}#key={quote(server.api.token)}")


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def figure(page, label):
    stat = page.locator(".stats > div").filter(has=page.get_by_text(label, exact=True))
    return stat.locator("dd")


def rows(page, table):
    return page.get_by_role("table", name=table, exact=True).locator("tbody tr")


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")


def stretch_the_last_minute(page):
    """To a day, so that its figures hold however long the test takes."""

    def stretch(route):
        path, _, text = route.request.url.partition("?")
        query = parse_qs(text)
        start, end = (datetime.fromisoformat(query[f"time[{x}]"][0]) for x in ("start", "end"))
        if end - start == timedelta(minutes=1):
            query["time[start]"] = (end - timedelta(days=1)).isoformat()
        route.continue_(url=f"{path}?{urlencode(query, doseq=True)}")

    page.route(re.compile("/api/v1/metrics/"), stretch)


def test_signing_in_and_out_by_keyboard(page, server, tenant):
    page.goto(f"{server.url}/console/nodes")
    field = page.get_by_label("API key")
    expect(field).to_be_focused()
    for wrong, why in [("nope", "not this server"), (tenant.own_api().token, "a tenant.s token")]:
        field.fill(wrong)
        field.press("Enter")
        expect(field).to_have_accessible_description(re.compile(why))
    field.fill(f" {API_KEY} ")
    field.press("Enter")
    expect(rows(page, "Nodes").first).to_contain_text(re.compile(f":{server.port}.*Healthy"))

    page.reload()
    expect(rows(page, "Dependencies").first).to_contain_text("Healthy")
    page.get_by_role("button", name="Sign out").press("Enter")
    expect(field).to_be_visible()
    assert page.evaluate("() => sessionStorage.length") == 0
    page.goto(f"{server.url}/console#key=stale")
    expect(page.get_by_text("did not accept your key")).to_be_visible()


@pytest.mark.embedded
def test_both_links_that_dev_mode_prints_work_at_a_click(page, unstarted_server):
    server, key = unstarted_server, "a key+with&signs%é"
    server.start("--dev", **dict.fromkeys(BASE_SETTINGS) | {"API_PORT": 0, "API_KEY": key})
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    stretch_the_last_minute(page)

    page.goto(server.process.wait_for(r"Console +(\S+)", "stdout")[1])
    expect(figure(page, "Events").last).to_contain_text("1 in the last")
    assert page.url == f"{server.url}/console"
    assert "signs" not in f"{asked}{server.process.stderr}"
    page.goto(server.process.wait_for(r"Portal +(\S+)", "stdout")[1])
    expect(page.get_by_role("link", name=re.compile("127.0.0.1"))).to_be_visible()


@pytest.mark.own_server(API_AUTH="none", RETRY_SCHEDULE=3600)
def test_the_overview_follows_the_traffic_and_leads_to_the_trouble(page, server, new_tenant):
    stretch_the_last_minute(page)
    page.goto(f"{server.url}/console")
    expect(heading(page, "No traffic in this period")).to_be_visible()
    expect(heading(page, "No destination is in trouble")).to_be_visible()

    tenant = new_tenant(MARKUP)
    failing = tenant.add_webhook(500, 200)
    for _ in range(3):
        tenant.add_webhook()
    tenant.publish(data={"big": 12345678901234567890123, "text": MARKUP})
    tenant.wait_for_attempts(4)
    expect(figure(page, "Error rate").first).to_have_text("25%")  # With no reload.
    page.reload()
    expect(figure(page, "Due later").first).to_have_text("1")
    expect(page.get_by_role("region", name="Attempts")).to_contain_text("4 in all")
    page.get_by_label("30d").check()
    page.get_by_role("figure", name="Attempts over time").press("ArrowLeft")
    expect(page.get_by_role("figure", name="Attempts over time")).to_contain_text("Failed")

    worst = rows(page, "Worst destinations")
    expect(worst).to_contain_text([re.compile(f"Failing{re.escape(MARKUP)}.*500")])
    page.set_viewport_size(PHONE)
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
    assert worst.bounding_box()["width"] < PHONE["width"]
    worst.get_by_role("link", name="1 failure in a row").click()
    expect(page.get_by_role("figure", name="payload")).to_contain_text("12345678901234567890123")
    expect(page.get_by_role("figure", name="payload")).to_contain_text(MARKUP)
    retrying = page.get_by_role("article").filter(has_text="Next retry")
    expect(retrying).to_contain_text("500 Failed")
    assert fits_its_window(page)
    retrying.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("article").get_by_text("Delivered")).to_have_count(4)
    assert failing.endpoint.count() == 2


def test_a_wrong_clock_in_the_browser_changes_nothing(page, server, tenant):
    tenant.add_webhook().attempt_once()
    page.clock.set_system_time("2020-01-01T00:00:00Z")
    enter(page, server, f"/tenants/{tenant.id}?period=30d")
    expect(page.get_by_role("region", name="Attempts")).to_contain_text("1 in all")
    page.get_by_role("main").get_by_role("link", name="Events").click()
    expect(rows(page, "Events")).to_contain_text(re.compile("just now| ago"))


def test_a_hidden_tab_asks_for_nothing(page, server):
    def show(is_shown):
        page.evaluate(
            """hidden => {
                Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            not is_shown,
        )

    page.clock.install()
    enter(page, server)
    expect(page.get_by_role("table").or_(page.get_by_text("None is failing"))).to_be_visible()
    show(False)
    page.evaluate(
        "() => { const real = fetch; window.calls = 0; "
        "window.fetch = (...args) => (window.calls++, real(...args)); }"
    )
    page.clock.run_for("02:00")
    assert page.evaluate("() => window.calls") == 0
    with page.expect_request("**/system/backlog"):
        show(True)
        page.clock.run_for(1000)
    assert page.evaluate("() => window.calls") > 0


@pytest.mark.own_server(PUBLIC_HOST="127.0.0.1", PUBLIC_PORT=0)
def test_a_tenant_is_found_and_its_portal_opened_without_the_key(page, server, new_tenant):
    tenant = new_tenant("a/b c")
    webhook = tenant.add_webhook()
    for number in range(30):
        new_tenant(f"newer a/b c {number}")
    enter(page, server, "/tenants")
    search(page, "no such")
    expect(heading(page, "No tenant matches")).to_be_visible()
    search(page, "C 2")
    expect(rows(page, "Tenants")).to_have_count(11)
    search(page, tenant.id)
    expect(rows(page, "Tenants").first.get_by_role("link")).to_have_text(tenant.id)
    rows(page, "Tenants").first.get_by_role("link").click()

    with page.context.expect_page() as opened:
        page.get_by_role("button", name=f"Open {webhook.id} in the portal").click()
    portal = opened.value
    expect(portal.get_by_text(webhook.id)).to_be_visible()
    assert not portal.url.startswith(server.url + "/")
    assert portal.evaluate("() => window.opener") is None


def test_an_event_is_found_by_its_id_even_if_tenants_share_it(page, server, new_tenant):
    shared_id, own_id = unique("shared/"), unique("own")
    first, second = new_tenant(), new_tenant()
    first.add_webhook().attempt_once(id=shared_id, topic="first.topic")
    second.add_webhook().attempt_once(id=shared_id, topic="second.topic")
    second.publish(id=own_id, topic="own.topic", delay_seconds=3600)

    enter(page, server, "/events")
    search(page, "nothing")
    expect(heading(page, "No event has this id")).to_be_visible()
    search(page, shared_id)
    expect(rows(page, "Events")).to_contain_text([second.id, first.id])
    page.get_by_role("link", name="first.topic").click()
    expect(heading(page, "first.topic")).to_be_visible()
    expect(page.get_by_role("article")).to_contain_text("200 OK")
    page.go_back()
    search(page, own_id)
    expect(page.get_by_role("article")).to_contain_text("Scheduled")


def test_dead_letters_are_read_replayed_and_deleted(
    page, new_pubsub_queue, unstarted_server, receiver
):
    intake = Intake(unstarted_server, new_pubsub_queue(), receiver, PUBLISH_MAX_REDELIVERIES=0)
    intake.queue.send(*[intake.failing_body(data={"n": n}) for n in range(3)], MARKUP.encode())
    intake.wait_for_letters(4, "dead")

    def replay_one():
        rows(page, "Dead letters").get_by_role("link", name="topic is invalid").first.click()
        page.get_by_role("button", name="Replay", exact=True).click()

    enter(page, intake.server, "/dead-letters")
    replay_one()
    expect(page.get_by_role("alert")).to_contain_text("Topic is invalid")

    intake.allow_new_topic()
    enter(page, intake.server, "/dead-letters")
    replay_one()
    expect(rows(page, "Dead letters")).to_have_count(3)
    page.get_by_role("button", name="Replay all").click()
    page.get_by_role("dialog").get_by_role("button", name="Replay all").click()
    expect(page.get_by_role("status")).to_have_text("2 letters replayed, 1 refused again.")
    intake.endpoint.wait(3)

    expect(rows(page, "Dead letters")).to_have_count(1)
    rows(page, "Dead letters").get_by_role("link").click()
    expect(page.get_by_role("figure", name="message")).to_have_text(MARKUP)
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(heading(page, "No dead letters")).to_be_visible()
    assert intake.letters() == []


def test_a_server_that_cannot_be_reached_is_said_to_be_so(page, server):
    page.clock.install()
    enter(page, server, "/tenants")
    page.route("**/api/v1/**", lambda route: route.abort())
    page.get_by_role("link", name="Nodes", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("could not be reached")
    page.unroute("**/api/v1/**")
    page.clock.run_for("00:05")  # It tries again by itself.
    expect(rows(page, "Nodes").first).to_be_visible()
