"""A client of a real server, and a page in a real browser."""

import shutil
from contextlib import ExitStack

import pytest

from gistdex import Index
from tests.web.serving import serving

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 40_000  # The first map or classifier learns its topics.


@pytest.fixture
def serve():
    """Starts servers, which last until the test's pages have closed."""
    with ExitStack() as servers:
        yield lambda index, **access: servers.enter_context(serving(index, **access))


@pytest.fixture
def api(learned, serve):
    return serve(learned)


@pytest.fixture(scope="module")
def reading_api(planted_path, tmp_path_factory):
    """One server for the tests that only read, or whose writes must all be refused."""
    path = shutil.copytree(planted_path, tmp_path_factory.mktemp("served") / "learned.gdx")
    with Index.open(path) as index, serving(index) as client:
        version = index.version()
        yield client
        assert index.version() == version


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session, since Playwright holds the main thread's event loop."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("the browser tests need chromium on PATH")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def visit(browser, serve):
    """Opens a page. The test fails on a console error, or on a request to another server.

    The browser logs each failed request as an error, so `expected` has words of those to allow.
    """
    contexts, errors = [], []

    def open_page(client, path="/", expected=(), **options):
        site = str(client.base_url)

        def heard(message):
            if message.type == "error" and not any(str(word) in message.text for word in expected):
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
