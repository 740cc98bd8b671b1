"""A customer sets up and looks after destinations, in a real browser."""

import json
import re

import pytest
from playwright.sync_api import expect
from support import programs
from support.portal import button, link, open_portal

BIG = "9007199254740993"


def add(page):
    button(page, "Add destination").click()


def saved(page):
    button(page, "Save changes").click()
    expect(page.get_by_text("Changes saved.")).to_be_visible()


def revealed_secret(page):
    button(page, "Reveal").click()
    return page.get_by_text(re.compile("^whsec_")).inner_text()


def assert_snippets_verify(page, secret, request, tmp_path):
    """Runs the code that the portal offers, on the request and on a forgery."""
    button(page, "How to verify").click()
    code = page.get_by_role("dialog").locator("pre")
    secret, headers, body = map(json.dumps, [secret, request.headers, request.body.decode()])
    (tmp_path / "verify.mjs").write_text(
        f"{code.inner_text()}\nconst check = (body) => verify({secret}, {headers}, body);\n"
        f"console.log(check({body}), check('forged'), verify({secret}, {{}}, {body}));"
    )
    assert programs.run("node", ["verify.mjs"], tmp_path) == "true false false"

    page.get_by_label("Python").check()
    expect(code).to_contain_text("def verify")
    module = {}
    exec(code.inner_text(), module)
    bodies = [request.body, b"forged"]
    verdicts = [module["verify"](json.loads(secret), request.headers, one) for one in bodies]
    assert verdicts == [True, False]
    button(page, "Close").click()


def test_from_nothing_to_a_verified_webhook_and_a_new_secret(page, tenant, receiver, tmp_path):
    endpoint = receiver.endpoint()
    open_portal(page, tenant)
    expect(page.get_by_text("No destinations yet")).to_be_visible()
    link(page, "Add destination").click()
    link(page, "Webhook").click()

    url, topics = page.get_by_label("URL"), page.get_by_role("group", name="Topics")
    page.get_by_label("Selected topics").check()
    add(page)
    expect(url).to_have_accessible_description(re.compile("^URL is required"))
    expect(url).to_be_focused()
    expect(topics).to_contain_text("Choose at least one topic.")
    page.get_by_label("Topic names").fill(" order.paid \n\norder.sent")
    url.fill("example")
    add(page)
    expect(url).to_have_accessible_description(re.compile("^URL is not in the expected format"))

    url.fill(f" {endpoint.url} ")
    page.get_by_label("Filter").fill('{"data": {"id": {"$near": 1}}}')
    add(page)
    expect(page.get_by_label("Filter")).to_have_accessible_description(
        re.compile(r"operator \$near")
    )
    page.get_by_label("Filter").fill(f'{{"data": {{"id": {BIG}}}}}')
    add(page)
    expect(page.get_by_role("heading", name=endpoint.url)).to_be_visible()
    expect(page.get_by_role("figure", name="filter")).to_contain_text(BIG)
    (made,) = tenant.destinations()
    assert made["topics"] == ["order.paid", "order.sent"]
    assert made["filter"] == {"data": {"id": int(BIG)}}

    button(page, "Send test event").click()
    expect(page.get_by_text("Delivered", exact=True)).to_be_visible()
    link(page, endpoint.url).click()
    expect(page.get_by_text("Healthy")).to_be_visible()
    assert made["credentials"]["secret"] not in page.content()
    secret = revealed_secret(page)
    assert_snippets_verify(page, secret, endpoint.wait(), tmp_path)

    button(page, "Rotate").click()
    button(page, "Rotate secret").click()
    expect(page.get_by_text("also signed with the previous secret until")).to_be_visible()
    credentials = tenant.destinations()[0]["credentials"]
    assert credentials["previous_secret"] == secret != credentials["secret"]
    expect(page.get_by_text(credentials["secret"])).to_be_visible()

    button(page, "Rotate").click()
    page.get_by_label("Keep signing").select_option("Not at all")
    button(page, "Rotate secret").click()
    expect(page.get_by_text("also signed with the previous secret")).to_be_hidden()
    assert not tenant.destinations()[0]["credentials"].get("previous_secret")


@pytest.mark.own_server(
    TOPICS="order.paid,order.sent,user.created",
    TOPICS_ALLOW_WILDCARDS="true",
    PORTAL_ENABLE_WEBHOOK_CUSTOM_HEADERS="true",
    PORTAL_ENABLE_DESTINATION_FILTER="false",
    DESTINATIONS_WEBHOOK_STANDARD_HEADERS="false",
    DESTINATIONS_WEBHOOK_HEADER_PREFIX="x-acme-",
    DESTINATIONS_WEBHOOK_SIGNATURE_ENCODING="base64",
)
def test_the_form_and_the_snippet_follow_the_operators_settings(page, tenant, tmp_path):
    webhook = tenant.add_webhook(
        topics=["order.paid"],
        filter={"data": {"n": 1}},
        config={"custom_headers": {"X-Old": "1"}},
        credentials={"custom_headers": {"X-Key": "a secret of some length"}},
    )
    open_portal(page, tenant, f"/destinations/{webhook.id}/settings")
    page.get_by_label("order.paid").uncheck()
    page.get_by_label("order.sent").check()
    page.get_by_label("Patterns").fill("user.*")
    page.get_by_label("Headers: name 1", exact=True).fill("X-New")
    page.get_by_role("group", name="Secret headers").get_by_role("button", name="Add").click()
    page.get_by_label("Secret headers: name 2").fill("X-Second")
    page.get_by_label("Secret headers: value 2").fill("two")
    expect(page.get_by_label("Filter")).to_have_count(0)
    saved(page)

    now = webhook.read()
    assert (now["topics"], now["filter"]) == (["order.sent", "user.*"], {"data": {"n": 1}})
    request = webhook.deliver()
    sent = {name: request.headers.get(name) for name in ["x-old", "x-new", "x-key", "x-second"]}
    assert list(sent.values()) == [None, "1", "a secret of some length", "two"]
    link(page, "Overview").click()
    assert_snippets_verify(page, revealed_secret(page), request, tmp_path)


def test_every_type_has_a_form_and_a_secret_is_kept_until_it_is_replaced(api, page, tenant):
    open_portal(page, tenant, "/new/type")
    for kind in api.get("/destination-types").expect(200):
        link(page, kind["label"]).first.click()
        expect(page.get_by_role("heading", name=f"New {kind['label']} destination")).to_be_visible()
        fields = kind["config_fields"] + kind["credential_fields"]
        wanted = {field["label"] for field in fields if field["type"] != "key_value_map"}
        shown = {text.split("\n")[0] for text in page.locator("form label").all_inner_texts()}
        assert wanted <= shown
        page.go_back()

    link(page, "RabbitMQ").click()
    page.get_by_label("Server").fill("127.0.0.1:1")
    page.get_by_label("Username").fill("guest")
    page.get_by_label("Password", exact=True).fill("first-long-password")
    page.get_by_role("checkbox", name="TLS").uncheck()
    add(page)
    link(page, "Settings").click()
    page.get_by_label("Exchange").fill("orders")
    with page.expect_request(lambda request: request.method == "PATCH") as patch:
        saved(page)
    assert patch.value.post_data_json == {"type": "rabbitmq", "config": {"exchange": "orders"}}

    expect(page.get_by_role("heading", name="orders")).to_be_visible()
    button(page, "Replace Password").click()
    page.get_by_label("Password", exact=True).fill("second-long-password")
    button(page, "Save changes").click()
    expect(page.get_by_label("Password", exact=True)).to_have_value(re.compile(r"^seco\*+$"))
    (stored,) = tenant.destinations()
    assert stored["config"] == {"server_url": "127.0.0.1:1", "tls": "false", "exchange": "orders"}


def test_pausing_disabling_and_deleting(page, tenant):
    webhook = tenant.add_webhook()
    open_portal(page, tenant, f"/destinations/{webhook.id}/settings")
    button(page, "Pause").click()
    expect(page.get_by_text("Deliveries are paused.")).to_be_visible()
    held = tenant.publish()["id"]
    tabs = page.get_by_role("navigation", name="Destination")
    link(tabs, "Events").click()
    page.get_by_label("Pending").check()
    expect(page.get_by_role("row", name=held)).to_contain_text("Held until deliveries are resumed")
    button(page, "Resume").click()
    assert webhook.endpoint.wait().event_id == held

    link(tabs, "Settings").click()
    button(page, "Disable").click()
    button(page.get_by_role("dialog"), "Disable").click()
    expect(page.get_by_text("This destination is disabled.")).to_be_visible()
    skipped = tenant.publish()["id"]
    link(tabs, "Events").click()
    page.get_by_label("Skipped").check()
    expect(page.get_by_role("row", name=skipped)).to_contain_text("the destination was disabled")

    webhook.pause()
    button(page, "Enable").click()
    expect(page.get_by_text("until your provider resumes them")).to_be_visible()
    expect(button(page, "Resume")).to_have_count(0)

    link(tabs, "Settings").click()
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_text("No destinations yet")).to_be_visible()
    assert tenant.destinations() == []


def test_the_keyboard_is_enough(page, tenant, receiver):
    def tab_to(target, then=None):
        expect(target).to_be_visible()
        for _ in range(40):
            if target.evaluate("(element) => element === document.activeElement"):
                return then and page.keyboard.press(then)
            page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {target}")

    open_portal(page, tenant)
    tab_to(button(page, "Skip to content"), "Enter")
    tab_to(link(page, "Add destination"), "Enter")
    tab_to(link(page, "Webhook"), "Enter")
    tab_to(page.get_by_label("URL"))
    page.keyboard.insert_text(receiver.endpoint().url)
    page.keyboard.press("Enter")
    tab_to(page.get_by_label("24 hours"), "ArrowRight")
    expect(page.get_by_label("7 days")).to_be_checked()

    tab_to(button(page, "Rotate"), "Enter")
    expect(page.get_by_label("Keep signing")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(button(page, "Rotate")).to_be_focused()
    assert len(tenant.destinations()) == 1
