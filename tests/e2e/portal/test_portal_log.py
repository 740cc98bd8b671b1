"""A customer finds out what happened to events, and sends them again, in a real browser."""

import json
import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect
from support.behaviours import answer
from support.browser import PHONE, fits_its_window
from support.portal import button, link, open_portal

MARKUP = """<img src="//127.0.0.1:1/x" onerror="alert(1)"><script>alert(2)</script>"""


def rows(page):
    return page.locator("tbody tr")


def search(page, text):
    box = page.get_by_role("searchbox", name="Search by")
    box.fill(text)
    box.press("Enter")


@pytest.mark.own_server(RETRY_SCHEDULE="3600")
def test_a_failure_is_seen_explained_and_retried(page, tenant):
    webhook = tenant.add_webhook(200, answer(500, b"out of coffee"), 200)
    webhook.attempt_once()
    event_id = tenant.publish(topic="order.paid", data={"total": 40})["id"]
    failure = webhook.wait_for_attempts(2)[-1]

    open_portal(page, tenant)
    expect(rows(page)).to_contain_text(re.compile("Failing.*2.*50%"))
    expect(page.get_by_role("img", name="2 attempts")).to_be_visible()
    link(page, webhook.endpoint.url).click()
    for period in ["1 hour", "7 days", "30 days"]:
        page.get_by_label(period).check()
        expect(page.locator(".stats")).to_contain_text("Events2Attempts2Error rate50%")
    chart = page.get_by_role("figure", name="Attempts over time")
    expect(chart.locator("canvas")).to_be_visible()
    chart.press("ArrowLeft")
    expect(chart).to_contain_text(re.compile(r"Succeeded \d\s*Failed \d"))

    link(page, "See why").click()
    expect(rows(page)).to_have_count(1)
    link(page, "order.paid").click()
    panel = page.get_by_role("region", name="Attempt", exact=True)
    for told in [failure["cause"][1:], "out of coffee", '"total": 40', "Next retry in"]:
        expect(panel).to_contain_text(told)

    button(panel, "Retry").click()
    expect(panel).to_contain_text("Delivered")
    link(panel, event_id).click()
    expect(page.locator("summary")).to_contain_text(
        ["200 OKAttempt 2, manual", "500 FailedAttempt 1"]
    )


def test_what_failed_or_was_skipped_is_replayed_with_progress(page, tenant):
    webhook = tenant.add_webhook(500, 500, 200)
    webhook.attempt_once(time="2020-01-01T00:00:00Z")
    failed = webhook.attempt_once()["event_id"]
    webhook.disable()
    skipped = tenant.publish()["id"]
    webhook.enable()
    webhook.pause()  # Which holds the replay up.

    open_portal(page, tenant, "/events")
    button(page, "Replay failed").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("2 deliveries will be sent again.")
    dialog.get_by_label("Include events that were skipped").uncheck()
    expect(dialog).to_contain_text("1 delivery will be sent again.")
    dialog.get_by_label("Include events that were skipped").check()
    dialog.get_by_label("Events from").select_option("Since a time…")
    dialog.get_by_label("Since", exact=True).fill("2019-12-31T23:59")
    expect(dialog).to_contain_text("3 deliveries will be sent again.")
    dialog.get_by_label("Since", exact=True).fill("2020-01-01T00:01")
    expect(dialog).to_contain_text("2 deliveries will be sent again.")
    button(dialog, "Replay").click()

    expect(page.get_by_role("progressbar", name="Replay")).to_be_visible()
    page.reload()
    expect(page.get_by_text("0 of 2 queued")).to_be_visible()
    webhook.resume()
    expect(page.get_by_text("Replay complete.")).to_be_visible()
    webhook.endpoint.wait(4)
    assert set(webhook.endpoint.event_ids()[2:]) == {failed, skipped}


def test_the_log_is_paged_filtered_and_searched(api, page, tenant):
    webhook = tenant.add_webhook()
    events = [tenant.event(id=f"evt_{n}", topic=f"t{n % 10}") for n in range(29)]
    events.append(tenant.event(id="old", time="2020-01-01T12:00:00Z"))
    api.post("/publish/batch", {"events": events}).expect(200)
    attempt = webhook.wait_for_attempts(30)[0]

    open_portal(page, tenant, "/events")
    expect(rows(page)).to_have_count(25)
    button(page, "Next").click()
    expect(rows(page)).to_have_count(5)
    page.get_by_label("Period").select_option("Last 24 hours")
    button(page, "Next").click()
    expect(rows(page)).to_have_count(4)
    page.get_by_role("searchbox", name="Topic").fill("t3")
    page.keyboard.press("Enter")
    expect(rows(page)).to_have_count(3)
    search(page, "old")
    button(page, "Clear filters").click()
    expect(rows(page)).to_have_count(25)
    page.get_by_label("Period").select_option("Between…")
    page.get_by_label("Until").fill("2020-01-02T00:00")
    expect(rows(page)).to_contain_text([re.compile("Deliveredold")])
    expect(rows(page)).to_have_count(1)

    link(page, "Attempts").click()
    search(page, " evt_7 ")
    expect(rows(page)).to_have_count(1)
    search(page, attempt["id"])
    expect(page.get_by_role("region", name="Attempt", exact=True)).to_contain_text(attempt["id"])


def test_what_users_wrote_stays_text_to_the_last_digit_even_on_a_phone(api, page, new_tenant):
    tenant = new_tenant(f"é/{new_tenant().id}?")
    long = MARKUP + "W" * 80
    response = answer(500, long.encode(), {"Content-Type": "text/html"})
    webhook = tenant.add_webhook(response, id="a/b.c?<i>", metadata={"name": long})
    numbers = ["123456789012345678901234567890", "-9007199254740993", "1.10", "1e2"]
    data = f'{{"b":[{",".join(numbers)}],"2":{json.dumps(long)},"1":{{"data":{{}}}},"b":"\\"}},"}}'
    fields = tenant.event(id="e/1.<b>#", topic=long, metadata={"note": long}, data="DATA")
    fields["eligible_for_retry"] = False
    api.post("/publish", json.dumps(fields).replace('"DATA"', data).encode()).expect(202)
    (attempt,) = webhook.wait_for_attempts(1)

    page.set_viewport_size(PHONE)
    destination = f"/destinations/{quote(webhook.id, safe='')}"
    event = f"/events/{quote(fields['id'], safe='')}"
    pages = ["/", destination, "/events", "/attempts", f"{destination}/deliveries/{attempt['id']}"]
    for path in [*pages, f"{destination}/settings", event]:
        open_portal(page, tenant, path)
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.get_by_label("Loading")).to_have_count(0)
        assert page.locator("main :is(img, script, i)").count() == 0
        assert fits_its_window(page), path

    expect(page.get_by_role("figure", name="response")).to_have_text(long)
    shown = page.get_by_role("figure", name="payload").inner_text()
    assert re.sub(r'\n *|(?<=":) ', "", shown) == data


def test_a_page_that_cannot_load_says_so_and_can_be_tried_again(page, tenant):
    page.route("**/api/v1/events/none?*", lambda route: route.abort())
    open_portal(page, tenant, "/events/none")
    expect(page.get_by_role("alert")).to_contain_text("The server could not be reached.")
    page.unroute("**/api/v1/events/none?*")
    button(page, "Try again").click()
    expect(page.get_by_role("heading", name="Event not found")).to_be_visible()

    open_portal(page, tenant, "/nowhere")
    expect(page.get_by_role("heading", name="There is no such page")).to_be_visible()


def test_a_large_and_deep_payload_is_shown_whole(page, tenant):
    tenant.add_webhook()
    deep = "[" * 400 + "1" + "]" * 400
    data = f'{{"deep":{deep},"text":"{"é" * 50_000}","list":[{"7," * 20_000}9007199254740993]}}'
    event = tenant.api.post("/publish", tenant.event_bytes(data.encode())).expect(202)
    open_portal(page, tenant, f"/events/{event['id']}")
    shown = page.get_by_role("figure", name="payload").text_content()
    assert "".join(shown.split()) == data
