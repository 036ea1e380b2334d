"""A client of a real server, and a page in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.serving import serving

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 60_000


@pytest.fixture
def api(learned):
    with serving(learned) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session, since Playwright holds the main thread's event loop."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("the browser tests need chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails on a console error, or on a request to another server.

    The browser logs each answer of 4xx as an error, so `refused` names the statuses to expect.
    """
    contexts, errors = [], []

    def open_page(client, path="/", refused=(), **options):
        site = str(client.base_url)

        def heard(message):
            expected = any(f"status of {status}" in message.text for status in refused)
            if message.type == "error" and not expected:
                errors.append(f"{message.text} {message.location}")

        contexts.append(browser.new_context(base_url=site, reduced_motion="reduce", **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", heard)
        page.on("pageerror", errors.append)
        page.on("request", lambda request: site in request.url or errors.append(request.url))
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
