"""Real Chromium, as fixtures. A test fails if its pages throw, break their content security
policy, or ask another host for anything."""

from contextlib import closing
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from processes import find_program

from support.waiting import PATIENCE_SECONDS

DESKTOP = {"width": 1280, "height": 860}
PHONE = {"width": 375, "height": 740}

# Chromium calls its maker as it starts. With these, no name resolves and nothing is tried.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Visitor:
    """A browser profile of its own, and what went wrong in it."""

    def __init__(self, browser):
        self.context = browser.new_context(viewport=DESKTOP, timezone_id="UTC")
        self.context.set_default_timeout(PATIENCE_SECONDS * 1000)
        self.context.on("weberror", lambda thrown: self.faults.append(str(thrown.error)))
        self.context.on("console", self._note_message)
        self.context.on("request", self._note_request)
        self.faults = []
        self.origins = set()  # Of every request.

    def _note_message(self, message):
        # An API's refusal is logged as an error too, and is the page's to handle.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def _note_request(self, request):
        url = urlsplit(request.url)
        self.origins.add(f"{url.scheme}://{url.netloc}")
        if url.hostname != "127.0.0.1":
            self.faults.append(f"asked for {request.url}")

    def close(self):
        self.context.close()


def fits_its_window(page):
    return page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture(scope="module")
def browser():
    """Not for the session, since no other event loop can run on this thread meanwhile."""
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=find_program("chromium"), args=FLAGS)
        with closing(chromium):
            yield chromium


@pytest.fixture
def visitor(browser):
    with closing(Visitor(browser)) as visitor:
        yield visitor
    assert visitor.faults == []


@pytest.fixture
def page(visitor):
    return visitor.context.new_page()
